"""Takes the engine's place: records each registration and answers it."""

import dataclasses
import re
import threading
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pulumi
from google.protobuf.empty_pb2 import Empty

from kubeauth.facts.pulumi.state import (
    COMPONENT_PREFIX,
    RESOURCE_REFERENCE,
    SIGNATURE,
    STACK,
    STACK_REFERENCE,
    UNKNOWN_TEXT,
)
from kubeauth.pulumi_internals import engine_pb2, provider_pb2, resource_pb2
from kubeauth.testing import transforms, wire
from kubeauth.testing.deployment import UNKNOWN, Deployment, Options, Properties, Resource
from kubeauth.testing.invented import eks
from kubeauth.testing.invented.subject import MadeUp, Subject
from kubeauth.testing.scenario import Scenario

# Without these the SDK sends plain values, and holds back calls on resources that a preview has not made.
_UNSUPPORTED = ("resourcereferences", "bytestring")
_CALLS_ON_NEW_RESOURCES = "invokedependson"
_IN_NODE = re.compile(r"/node_modules/|/node:|/start\.cjs$")


class Monitor:
    """Serves as the SDK's resource monitor and as its engine; the method names are theirs."""

    construct: Callable[[Any], Any]
    """Answers a registration of one of kubeauth's components that leaves it to the plugin."""

    def __init__(self, scenario: Scenario):
        self._scenario = scenario
        self._unsupported: tuple[str, ...] = _UNSUPPORTED
        if not scenario.lenient:
            self._unsupported += (_CALLS_ON_NEW_RESOURCES,)
        self._lock = threading.Lock()
        self._resources: dict[str, Resource] = {}
        self._transforms: dict[str, list[Any]] = {}
        self._stack_transforms: list[Any] = []
        self._invoke_transforms: list[Any] = []
        self.positions: dict[str, tuple[str, int]] = {}
        self.made_up = MadeUp()
        self.errors: list[str] = []

    def deployment(self) -> Deployment:
        if self.errors:
            raise pulumi.RunError("\n".join(self.errors))
        resources = [self._resources[urn] for urn in sorted(self._resources)]
        exports = next(each.outputs for each in resources if each.type == STACK)
        return Deployment(
            tuple(each for each in resources if each.type != STACK), exports, tuple(self._scenario.warnings)
        )

    def named(self, id_or_urn: object) -> Resource | None:
        resources = list(self._resources.values())
        return next((each for each in resources if id_or_urn == (each.id or each.urn)), None)

    def made_by(self, urn: str) -> set[str]:
        """What depends on one of kubeauth's components waits for all its children."""
        if not self._resources[urn].type.startswith(COMPONENT_PREFIX):
            return {urn}
        children = [each.urn for each in list(self._resources.values()) if each.parent == urn]
        return {urn}.union(*map(self.made_by, children))

    def RegisterResource(self, request: Any) -> Any:
        urn = self._urn(request.parent, request.type, request.name)
        # The plugin registers a component a second time, without the program's transforms.
        self._transforms.setdefault(urn, [*request.transforms, *self._transforms.get(request.parent, ())])
        if request.type != STACK:
            transforms.apply([*self._transforms[urn], *self._stack_transforms], request)
        if request.remote and request.type.startswith(COMPONENT_PREFIX):
            response = self.construct(request)
            self._place(response.urn, request)
            return response
        inputs = wire.decode(request.object)
        computed: dict[str, Any] = {}
        subject = self._subject(request.type, inputs, request.provider, request.name, urn, request.importId)
        if request.custom or request.remote:
            computed = self._scenario.created(subject)
        declare = partial(self._child, urn, request.providers.get("aws", ""))
        if request.type == eks.CLUSTER_COMPONENT and not self._scenario.preview:
            computed = eks.cluster_component(subject, declare) | computed
        if request.type == eks.ADDON_COMPONENT and not self._scenario.preview:
            self._add_addon(declare, request.name, inputs)
        resource = self._record(
            urn,
            request,
            inputs,
            computed,
            custom=request.custom,
            external=False,
            property_dependencies={
                key: frozenset(each.urns) for key, each in request.propertyDependencies.items()
            },
            options=self._options(request),
        )
        known_id = resource.id if isinstance(resource.id, str) else ""
        return resource_pb2.RegisterResourceResponse(
            urn=urn, id=known_id, object=wire.encode(resource.outputs)
        )

    def ReadResource(self, request: Any) -> Any:
        urn = self._urn(request.parent, request.type, request.name)
        inputs = wire.decode(request.properties)
        computed: dict[str, Any]
        if request.id in ("", UNKNOWN_TEXT):
            computed = {"id": UNKNOWN}
        elif request.type == STACK_REFERENCE:
            computed = self._scenario.other_stack(request.id)
        else:
            subject = self._subject(request.type, inputs, request.provider, request.name, urn, request.id)
            computed = self._scenario.existing(subject)
        resource = self._record(urn, request, inputs, computed, custom=True, external=True)
        return resource_pb2.ReadResourceResponse(urn=urn, properties=wire.encode(resource.outputs))

    def RegisterResourceOutputs(self, request: Any) -> Empty:
        with self._lock:
            resource = self._resources[request.urn]
            self._resources[request.urn] = dataclasses.replace(resource, outputs=wire.decode(request.outputs))
        return Empty()

    def Invoke(self, request: Any) -> Any:
        transforms.apply_to_invoke(self._invoke_transforms, request)
        arguments = wire.decode(request.args)
        if request.tok == "pulumi:pulumi:getResource":
            found = self._resources[arguments["urn"]]
            answer = {"urn": found.urn, "id": found.id, "state": found.outputs}
            if provider := self._resources.get(found.provider or ""):
                id = provider.id if isinstance(provider.id, str) else UNKNOWN_TEXT
                answer["provider"] = f"{provider.urn}::{id}"
        else:
            answer = self._scenario.function_result(self._subject(request.tok, arguments, request.provider))
        # Newer SDKs have a response type of their own for this.
        response: Any = getattr(resource_pb2, "ResourceInvokeResponse", provider_pb2.InvokeResponse)
        return response(**{"return": wire.encode(answer)})

    def Call(self, request: Any) -> Any:
        subject = self._subject(request.tok, wire.decode(request.args), request.provider)
        result: dict[str, Any] = {"return": wire.encode(self._scenario.method_result(subject))}
        return provider_pb2.CallResponse(**result)

    def RegisterStackTransform(self, callback: Any) -> Empty:
        self._stack_transforms.append(callback)
        return Empty()

    def RegisterStackInvokeTransform(self, callback: Any) -> Empty:
        self._invoke_transforms.append(callback)
        return Empty()

    def RegisterPackage(self, request: Any) -> Any:
        return resource_pb2.RegisterPackageResponse(ref=request.name)

    def SupportsFeature(self, request: Any) -> Any:
        return resource_pb2.SupportsFeatureResponse(hasSupport=request.id.lower() not in self._unsupported)

    def GetDeploymentInfo(self, _: Any) -> Any:
        features = resource_pb2.ResourceMonitorFeature.items()
        return resource_pb2.DeploymentInfo(
            supportedFeatures=[
                number
                for name, number in features
                if not name.replace("_", "").lower().endswith(self._unsupported)
            ]
        )

    def Log(self, request: Any) -> Empty:
        if request.severity == engine_pb2.WARNING:
            self._scenario.warnings.append(request.message)
        elif request.severity == engine_pb2.ERROR:
            self.errors.append(request.message)
        return Empty()

    def RequirePulumiVersion(self, _: Any) -> Any:
        return engine_pb2.RequirePulumiVersionResponse()

    def _accept(self, _: Any) -> Empty:
        return Empty()

    RegisterResourceHook = RegisterErrorHook = SignalAndWaitForShutdown = _accept

    def _urn(self, parent: str, type: str, name: str, stack: str = "", project: str = "") -> str:
        ancestry = parent.split("::")[2] if parent else STACK
        qualified = type if ancestry == STACK else f"{ancestry}${type}"
        stack, project = stack or self._scenario.stack, project or self._scenario.project
        return f"urn:pulumi:{stack}::{project}::{qualified}::{name}"

    def _subject(
        self, type: str, inputs: Properties, provider: str, name: str = "", urn: str = "", id: str = ""
    ) -> Subject:
        explicit = self._resources.get(_provider_urn(provider) or "")
        config = explicit.inputs if explicit else self._scenario.settings_of(type.partition(":")[0])
        return Subject(type, inputs, config, name, urn, id, self.made_up)

    def _child(
        self,
        parent: str,
        provider: str,
        type: str,
        name: str,
        inputs: dict[str, Any],
        *,
        external: bool = False,
    ) -> eks.Child:
        """A resource that a remote component would have made."""
        urn, given = self._urn(parent, type, name), Properties(inputs)
        outputs = {**inputs, **self._scenario.existing(self._subject(type, given, provider, name, urn))}
        self._resources[urn] = Resource(
            urn,
            type,
            name,
            True,
            external,
            outputs["id"],
            parent,
            _provider_urn(provider),
            given,
            Properties(outputs),
        )
        return {SIGNATURE: RESOURCE_REFERENCE, "urn": urn, "id": outputs["id"]}, outputs

    def _add_addon(self, declare: eks.Declare, name: str, inputs: Properties) -> None:
        """The child of a pulumi_eks.Addon, whose `cluster` is the URN of a pulumi_eks.Cluster."""
        clusters = [
            each
            for each in list(self._resources.values())
            if each.parent == inputs.get("cluster") and each.type == "aws:eks/cluster:Cluster"
        ]
        settings = {key: value for key, value in inputs.items() if key != "cluster"}
        cluster_name = clusters[0].outputs["name"] if clusters else UNKNOWN
        declare("aws:eks/addon:Addon", name, settings | {"clusterName": cluster_name})

    def _record(
        self, urn: str, request: Any, inputs: Properties, computed: dict[str, Any], **fields: Any
    ) -> Resource:
        # As the engine does: an output is secret if its input holds one, or if it is listed.
        secret = {*(path[0] for path in inputs.secret_paths), *request.additionalSecretOutputs}
        if computed.get("secretOutputNames"):
            secret.add("outputs")
        values = {key: value for key, value in computed.items() if key != "id"}
        if fields["custom"]:
            values = {**inputs, **values}
        parent = self._resources.get(request.parent)
        resource = Resource(
            urn=urn,
            type=request.type,
            name=request.name,
            id=computed.get("id") if fields["custom"] else None,
            parent=parent.urn if parent and parent.type != STACK else None,
            provider=_provider_urn(request.provider),
            inputs=inputs,
            outputs=Properties(values, [(key,) for key in values if key in secret]),
            dependencies=frozenset(request.dependencies),
            **fields,
        )
        with self._lock:
            if urn in self._resources:
                raise pulumi.RunError(f"Duplicate resource URN {urn!r}; give it a unique name")
            self._resources[urn] = resource
        self._place(urn, request)
        return resource

    def _place(self, urn: str, request: Any) -> None:
        places = (request.sourcePosition, *(frame.pc for frame in request.stackTrace.frames))
        if place := next((each for each in places if each.uri and not _IN_NODE.search(each.uri)), None):
            self.positions[urn] = (_file_of(place.uri), place.line)

    def _options(self, request: Any) -> Options:
        def alias_urn(alias: Any) -> str:
            spec = alias.spec
            parent = "" if spec.noParent else spec.parentUrn or request.parent
            return alias.urn or self._urn(
                parent, spec.type or request.type, spec.name or request.name, spec.stack, spec.project
            )

        parent = self._resources.get(request.parent)
        inherits_protection = bool(parent and parent.options.protect) and not request.HasField("protect")
        return Options(
            protect=request.protect or inherits_protection,
            retain_on_delete=request.retainOnDelete,
            delete_before_replace=request.deleteBeforeReplace,
            ignore_changes=tuple(request.ignoreChanges),
            replace_on_changes=tuple(request.replaceOnChanges),
            additional_secret_outputs=tuple(request.additionalSecretOutputs),
            aliases=tuple(map(alias_urn, request.aliases)),
            import_id=request.importId or None,
            deleted_with=request.deletedWith or None,
        )


def _file_of(uri: str) -> str:
    path = url2pathname(urlsplit(uri).path)
    # Node's SDK takes the URL of an ES module for a relative path.
    _, is_twice, inner = path.partition("/file:")
    return url2pathname(inner) if is_twice else path


def _provider_urn(reference: str) -> str | None:
    return reference.rpartition("::")[0] or None
