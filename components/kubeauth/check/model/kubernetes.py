"""Kubernetes objects, as the API server would get them, whatever declares them."""

import base64
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

from kubeauth.check.answers import Answer, all_of, yes_if
from kubeauth.check.model import Thing
from kubeauth.check.model.clusters import NOWHERE, Place
from kubeauth.check.placeholders import AUTO_SUFFIX
from kubeauth.check.values import ELSEWHERE, MALFORMED, Absent, Hidden, Known, Value, hide_opaque
from kubeauth.facts.aws import irsa
from kubeauth.facts.azure import workload_identity
from kubeauth.facts.gcp import gke
from kubeauth.facts.kubernetes import names
from kubeauth.facts.pulumi import state

IDENTITY_ANNOTATIONS = (irsa.ROLE_ANNOTATION, workload_identity.AZURE_CLIENT_ANNOTATION, gke.GKE_ANNOTATION)
TEMPLATE_PATHS = {
    **dict.fromkeys(
        ("DaemonSet", "Deployment", "Job", "ReplicaSet", "Rollout", "StatefulSet"), ("spec", "template")
    ),
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
    "Pod": (),
}


@dataclass(eq=False)
class KubeObject(Thing):
    kind: str
    namespace: Value[str]
    """Absent if the kind has none."""
    name: Value[str]
    body: Value[Any]
    _: KW_ONLY
    api_version: str = ""
    is_whole: bool = True
    """False if it may have more than `body` shows."""
    is_patch: bool = False
    chart: str | None = None
    """The chart or add-on that makes it."""
    cluster_name: Value[str] | None = None
    """Set if it names its EKS cluster itself, as an add-on does."""
    place: Place = NOWHERE
    """The graph sets it."""

    @property
    def title(self) -> str:
        namespace, name = ("?" if isinstance(each, Hidden) else each.spelled for each in self.address)
        return f"{namespace}/{name}" if namespace else name

    @property
    def is_secret(self) -> bool:
        """Whether a report must not name it."""
        return any(
            each.resource and each.resource.secrets and each.shown == "[secret]" for each in self.address
        )

    @property
    def safe_title(self) -> str:
        return "[secret]" if self.is_secret else self.title

    @property
    def shown_title(self) -> str:
        return "[secret]" if self.is_secret else repr(self.title)

    @property
    def address(self) -> tuple[Value[str], Value[str]]:
        return self.namespace, self.name

    @property
    def is_named(self) -> bool:
        """Whether others can be linked to it by its namespace and name."""
        return self.name.is_definite and (self.namespace.is_definite or isinstance(self.namespace, Absent))

    @property
    def is_auto_named(self) -> bool:
        return self.annotations[state.AUTO_NAMED].is_on().is_yes or self.name.spelled.endswith(AUTO_SUFFIX)

    @property
    def is_complete(self) -> bool:
        """Whether what it lacks is a fault."""
        return self.is_whole and not self.resource.source.partial

    @cached_property
    def annotations(self) -> Value[dict[str, str]]:
        return self.body["metadata"]["annotations"]

    @property
    def labels(self) -> Value[dict[str, str]]:
        return self.body["metadata"]["labels"]


@dataclass(eq=False)
class ServiceAccount(KubeObject):
    is_declared: bool = True
    """False for one that `resource` only refers to."""
    is_presumed: bool = False
    """It exists only if a chart that is not known reads its values in the usual way."""
    name_fix: str | None = None
    """If the deploy adds a random part to its name: how to give it a fixed one."""

    @classmethod
    def referred_to(
        cls, by: Thing, namespace: Value[str], name: Value[str], place: Place
    ) -> "ServiceAccount":
        body = Absent(by.resource)
        return cls(
            by.resource,
            "ServiceAccount",
            namespace,
            name,
            body,
            is_whole=False,
            place=place,
            is_declared=False,
        )

    @property
    def subject(self) -> str:
        return names.service_account_subject(self.namespace.spelled, self.name.spelled)

    @property
    def shown_subject(self) -> str:
        return "[secret]" if self.is_secret else repr(self.subject)


@dataclass(eq=False)
class Secret(KubeObject):
    @cached_property
    def data(self) -> Value[dict[str, str]]:
        """`data`, decoded, with `stringData` over it."""
        encoded, plain = self.body["data"], self.body["stringData"]
        if hidden := [each for each in (encoded, plain) if isinstance(each, Hidden)]:
            return hidden[0]
        decoded = {key: value.map(_decoded) for key, value in encoded.entries().items()}
        return encoded.instead(decoded | {key: value.or_else("") for key, value in plain.entries().items()})


def _decoded(text: str) -> object:
    try:
        return hide_opaque(base64.b64decode(text.replace("\n", ""), validate=True).decode(errors="replace"))
    except ValueError:
        return MALFORMED


@dataclass(eq=False)
class Container:
    body: Value[Any]

    @cached_property
    def _entries(self) -> dict[str, Value[Any]]:
        return {each["name"].spelled: each for each in self.body["env"].each()}

    @cached_property
    def _open_names(self) -> list[Value[str]]:
        return [name for each in self._entries.values() if (name := each["name"]).is_open]

    def entry(self, variable: str) -> Value[Any]:
        """The variable's last entry in `env`. Hidden if one whose name is hidden may be it."""
        if variable in self._entries:
            return self._entries[variable]
        for name in self._open_names:
            if not name.equals(variable).is_no:
                return name.or_hidden()
        return Absent()

    def variable(self, name: str) -> Value[str]:
        """As `env` sets it. `graph.environment` also follows Secrets and `envFrom`."""
        entry = self.entry(name)
        if not isinstance(entry, Known):
            return entry
        is_indirect = not entry["valueFrom"].is_set().is_no or "$(" in entry["value"].spelled
        return entry["value"].instead(ELSEWHERE) if is_indirect else entry["value"].or_else("")

    @property
    def mounts(self) -> list[Value[Any]]:
        return self.body["volumeMounts"].each()


@dataclass(eq=False)
class Workload(KubeObject):
    """A pod, or something that makes pods."""

    @property
    def is_secret(self) -> bool:
        """A secret variable often repeats the workload's name, as a database's address does."""
        return list(self.resource.secrets) != ["spec"] and super().is_secret

    @cached_property
    def pod(self) -> Value[Any]:
        return self.body.at(*TEMPLATE_PATHS[self.kind])

    @cached_property
    def spec(self) -> Value[Any]:
        """That of its pods."""
        return self.pod["spec"]

    @cached_property
    def account_name(self) -> Value[str]:
        given = self.spec["serviceAccountName"]
        older = self.spec["serviceAccount"]
        return given.or_else("default" if older.is_set().is_no else older)

    @cached_property
    def containers(self) -> list[Container]:
        return [Container(each) for each in self.spec["containers"].each()]

    @cached_property
    def all_containers(self) -> list[Container]:
        return [*self.containers, *map(Container, self.spec["initContainers"].each())]

    @cached_property
    def volumes(self) -> list[Value[Any]]:
        return self.spec["volumes"].each()

    @cached_property
    def mount_names(self) -> dict[str, Value[str]]:
        """By their spelling."""
        return {mount["name"].spelled: mount["name"] for each in self.all_containers for mount in each.mounts}

    @cached_property
    def secret_mounts(self) -> list[Value[Any]]:
        """The volumes that are known to be the Secrets Store driver's, by its name or by their class."""
        return [
            each
            for each in self.volumes
            if (csi := each["csi"])["driver"].spelled.startswith("secrets-store")
            or (csi["driver"].is_open and isinstance(csi["volumeAttributes"]["secretProviderClass"], Known))
        ]

    @property
    def pod_annotations(self) -> Value[dict[str, str]]:
        return self.pod["metadata"]["annotations"]

    @property
    def pod_labels(self) -> Value[dict[str, str]]:
        return self.pod["metadata"]["labels"]

    def variable(self, name: str) -> Value[str]:
        """From the first container that may set it."""
        found = (each.variable(name) for each in self.containers)
        return next((each for each in found if not isinstance(each, Absent)), Absent())

    def keeps_main_container(self, annotation: str, split: Callable[[str], list[str]]) -> Answer:
        """Never no: only a sidecar may be meant to log in."""
        meant = self.pod_annotations["kubectl.kubernetes.io/default-container"].or_else(self.name)
        main = [each for each in self.containers if each.body["name"].equals(meant).is_yes]
        return (~self.skips(main or self.containers[:1], annotation, split)).or_doubt(
            f"{annotation} leaves the main container of {self.resource.name} without the identity"
        )

    def skips(
        self, containers: list[Container], annotation: str, split: Callable[[str], list[str]]
    ) -> Answer:
        """Whether the pod's annotation lists them all. Each webhook has its own way to `split` that."""
        listed = self.pod_annotations[annotation]
        if not isinstance(listed, Known):
            return listed.is_set()
        skipped = split(listed.spelled)
        return yes_if(bool(containers)) & all_of(each.body["name"].is_one_of(skipped) for each in containers)


@dataclass(eq=False)
class Release(Thing):
    """A Helm chart that is installed and that the inputs do not show rendered."""

    chart: str
    is_known: bool
    values: Value[Any]
    is_whole: bool
    """False if files or hidden values may set more."""
    accounts: list[ServiceAccount]
    workloads: list[Workload]
    """One for each account that the chart is known to use, whether it creates that or not."""
    version: Value[str]
    namespace: Value[str]
    is_rendered: bool
    """Its objects are declared beside it."""

    def value(self, path: str) -> Value[Any]:
        return self.values.at(*path.split("."))


@dataclass(eq=False)
class IgnoredAnnotation(Thing):
    """An identity annotation among a chart's values, where the chart does not read it."""

    annotation: str
    value: Value[Any]
    release: Release
    right_path: str | None


def kind_of(kind: str) -> type[KubeObject]:
    special: dict[str, type[KubeObject]] = {"ServiceAccount": ServiceAccount, "Secret": Secret}
    return Workload if kind in TEMPLATE_PATHS else special.get(kind, KubeObject)
