"""The names of Pulumi's SDKs that are not public, each for a feature that cannot do without it.

No other module uses one. `import pulumi` has already loaded all that is imported here.
There is no `__all__`, which would make these names part of kubeauth's own public surface.
"""

import asyncio
import gc
import inspect
import sys
from collections.abc import Awaitable, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from types import FrameType
from typing import Any, TypeVar

import pulumi.config

# The mocks make up the result of a provider function from the type that its SDK declares.
from pulumi._types import is_output_type as is_output_type
from pulumi._types import output_type_types as output_type_types
from pulumi._types import unwrap_optional_type as unwrap_optional_type
from pulumi.resource import DependencyProviderResource, DependencyResource
from pulumi.runtime import rpc, settings, stack

# The mocks take the engine's place, and the sandbox's plugins a provider's, so both speak its protocol.
from pulumi.runtime.proto import callback_pb2 as callback_pb2
from pulumi.runtime.proto import callback_pb2_grpc as callback_pb2_grpc
from pulumi.runtime.proto import engine_pb2 as engine_pb2
from pulumi.runtime.proto import engine_pb2_grpc as engine_pb2_grpc
from pulumi.runtime.proto import plugin_pb2 as plugin_pb2
from pulumi.runtime.proto import provider_pb2 as provider_pb2
from pulumi.runtime.proto import provider_pb2_grpc as provider_pb2_grpc
from pulumi.runtime.proto import resource_pb2 as resource_pb2
from pulumi.runtime.proto import resource_pb2_grpc as resource_pb2_grpc
from pulumi.runtime.sync_await import _sync_await

T = TypeVar("T")


@contextmanager
def config_reads() -> Iterator[set[str]]:
    """The keys that `pulumi.Config` is asked for. The check names those that an ESC environment may set."""
    keys: set[str] = set()
    module: Any = pulumi.config
    read = module.get_config

    def noting(key: str) -> Any:
        keys.add(key)
        return read(key)

    module.get_config = noting
    try:
        yield keys
    finally:
        module.get_config = read


def marked_properties(properties: Mapping[str, Any]) -> Mapping[str, Any]:
    """What a remediation was given, with the marks on its secrets. No other policy is told of those."""
    from pulumi_policy.deserialize import serialize_properties

    return serialize_properties(properties)


def unknown_value_error() -> type[Exception]:
    """What a policy gets for reading a value that a preview does not know. It needs the `policy` extra."""
    from pulumi_policy.proxy import UnknownValueError

    return UnknownValueError


def has_engine() -> bool:
    """False under mocks, which have no state."""
    return isinstance(settings.get_monitor(), resource_pb2_grpc.ResourceMonitorStub)


def call_engine(function: str, *, version: str = "", **arguments: str) -> Awaitable[Any]:
    """The answer as a Struct. `invoke` would try to revive each resource that it refers to."""
    request = resource_pb2.ResourceInvokeRequest(tok=f"pulumi:pulumi:{function}", version=version)
    request.args.update(arguments)
    monitor: Any = settings.get_monitor()
    return asyncio.to_thread(lambda: getattr(monitor.Invoke(request), "return"))


def wait(pending: Awaitable[T]) -> T:
    """As the SDK waits for a provider function, for an answer that decides which resources exist."""
    return _sync_await(pending)


def is_declaring() -> bool:
    """Whether the program's own code has yet to end. Tasks run meanwhile whenever it waits."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code is not _sync_await.__code__:
        frame = frame.f_back
    # Only an SDK that can run an async program has this attribute.
    return frame is not None or not getattr(pulumi.runtime.get_root_resource(), "_outputs_registered", True)


def has_open_requests(among: Set[object] | None = None) -> bool:
    """Whether a resource or a function still waits for its inputs or for the engine. `among` holds tasks."""
    tasks = [each for each in asyncio.all_tasks() if among is None or each in among]
    return any(getattr(task.get_coro(), "__name__", "") == "rpc_wrapper" for task in tasks)


async def join_program(root: pulumi.Resource) -> None:
    """For a plugin, what the SDK does for a program before its first resource. Call it after `configure`."""
    settings.set_root_resource(root)
    await settings._load_monitor_feature_support()  # type: ignore[no-untyped-call]


def known_by_urn(urn: str) -> pulumi.Resource:
    """A resource of another process, to be a parent or a dependency."""
    resource = DependencyResource(urn)
    resource._protect = None  # which a child reads; the engine knows the value
    return resource


def hooks_of(request: Any) -> pulumi.ResourceHookBinding | None:
    """Those that another process has registered, by their names."""
    from pulumi.runtime.resource_hooks import _binding_from_proto

    return _binding_from_proto(request.resource_hooks) if request.HasField("resource_hooks") else None


def provider_at(reference: str) -> pulumi.ProviderResource:
    """From `URN::ID`. If its SDK is imported, it has its name and its settings too."""
    _, _, types, name = (urn := reference.rpartition("::")[0]).split("::", 3)
    type = types.rpartition("$")[2]
    package = rpc.get_resource_package(type.rpartition(":")[2], "")
    return package.construct_provider(name, type, urn) if package else DependencyProviderResource(reference)


async def serialized(values: Mapping[str, Any]) -> tuple[Any, dict[str, list[pulumi.Resource]]]:
    """As a Struct, with the resources that each value depends on."""
    dependencies: dict[str, list[pulumi.Resource]] = {}
    return await rpc.serialize_properties(values, dependencies), dependencies


def all_done() -> Awaitable[None]:
    """Waits for every request and every Output of this context, and raises the first error."""
    return stack.wait_for_rpcs()


def transform_last(resource: Any, transformation: pulumi.ResourceTransformation) -> None:
    """From within one of the resource's transformations: adds one after those that it inherits."""
    resource._transformations.append(transformation)


def alias_urns(resource: pulumi.Resource | None) -> list[Any]:
    """Those that it was given, as Outputs. Its children follow them, so a rename continues these too."""
    return list(getattr(resource, "_aliases", ()))


def resources_so_far() -> list[pulumi.Resource]:
    """The SDK keeps no list of them. `isinstance` would load each lazy module that it meets."""
    return [each for each in gc.get_objects() if issubclass(type(each), pulumi.Resource)]


def parents_within(resources: Iterable[pulumi.Resource]) -> dict[pulumi.Resource, pulumi.Resource]:
    """The parent of each resource that is below one of these. The SDK links only a parent to its children."""
    parents: dict[pulumi.Resource, pulumi.Resource] = {}
    pending = list(resources)
    while pending:
        parent = pending.pop()
        children = [each for each in getattr(parent, "_childResources", ()) if each not in parents]
        parents |= dict.fromkeys(children, parent)
        pending += children
    return parents


def keywords_of(resource: Any) -> list[str]:
    """Those of a provider resource's class, whose own constructor takes `**kwargs`."""
    constructor = getattr(type(resource), "_internal_init", type(resource).__init__)
    names = list(inspect.signature(constructor).parameters)[1:]
    return [name for name in names if name not in ("resource_name", "opts", "__props__")]


def as_dict(value: Any) -> Any:
    """The fields of an `...Args` instance. Anything else is left as it is."""
    fields: Mapping[str, Any] = vars(value) if hasattr(type(value), "_pulumi_input_type") else value
    return fields
