"""What the stack's state holds, read from inside the program that is about to change it."""

import asyncio
import json
import os
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import grpc
import pulumi
from google.protobuf.json_format import MessageToDict

from kubeauth import pulumi_internals
from kubeauth.component.keywords import InputError
from kubeauth.facts.pulumi import state

_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.6)
_OWN_PROVIDER = "pulumi:providers:pulumi"
_EXPORT_SECONDS = 120


class Place(NamedTuple):
    """A URN without its stack and project."""

    types: str
    name: str

    @classmethod
    def of(cls, urn: str) -> "Place":
        _, _, types, name = urn.split("::", 3)
        return cls(types.removeprefix(f"{state.STACK}$"), name)

    @property
    def type(self) -> str:
        return self.types.rpartition("$")[2]

    @property
    def parent_types(self) -> str:
        return self.types.rpartition("$")[0]

    def child(self, type: str, name: str) -> "Place":
        return Place(f"{self.types}${type}", name)


@dataclass(frozen=True, eq=False)
class Record:
    """A resource in the state. The engine gives neither its inputs nor its options."""

    urn: str
    place: Place
    outputs: dict[str, Any]
    """With secrets in clear, so none may reach a message or an input as it is."""

    @property
    def is_ours(self) -> bool:
        """Whether a kubeauth component declared it."""
        return self.place.parent_types.rpartition("$")[2].startswith(state.COMPONENT_PREFIX)

    def is_under(self, component: Place) -> bool:
        """A component's children are named NAME or NAME/KEY."""
        is_named = f"{self.place.name}/".startswith(f"{component.name}/")
        return is_named and self.place.parent_types == component.types

    def output(self, *path: str) -> Any:
        value: Any = self.outputs
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value


class State:
    def __init__(self, records: list[Record]):
        self.by_place = {each.place: each for each in records}
        self._by_type: dict[str, list[Record]] = defaultdict(list)
        self._by_name: dict[tuple[str, str], list[Record]] = defaultdict(list)
        for each in records:
            self._by_name[each.place.type, each.place.name].append(each)
            self._by_type[each.place.type].append(each)

    def of_type(self, *types: str) -> list[Record]:
        return [each for type in types for each in self._by_type.get(type, ())]

    def named(self, type: str, name: str) -> list[Record]:
        """Under any parent."""
        return self._by_name.get((type, name), [])

    def has(self, *types: str) -> bool:
        return any(type in self._by_type for type in types)

    def first_at(self, places: list[Place]) -> Record | None:
        return next((self.by_place[each] for each in places if each in self.by_place), None)


async def read(label: str, *, is_written: bool = False) -> State:
    """Empty under mocks. `is_written` says that the stack is known to have had an update."""
    if not pulumi_internals.has_engine() or not (is_written or await _is_written()):
        return State([])
    try:
        resources = MessageToDict(await _read_outputs())["outputs"]
    except grpc.RpcError as error:
        raise InputError(
            f"{label}: the state of {_stack()} cannot be read, so this update cannot be checked "
            f"({error.details()}). Check that `pulumi stack export --stack {_stack()}` works."
        ) from None
    return State([Record(urn, Place.of(urn), _revealed(each["outputs"])) for urn, each in resources.items()])


async def read_after_refresh(before: State) -> State:
    """With `up --refresh`, the engine saves what it found only at its next write, so this causes one.

    A call for another version of the engine's own provider adds that to the state, where no one is shown it.
    """
    version = "0.0.2" if before.named(_OWN_PROVIDER, "default_0_0_1") else "0.0.1"
    root: Any = pulumi.runtime.get_root_resource()
    await pulumi_internals.call_engine("getResource", version=version, urn=await root.urn.future())
    return await read("kubeauth", is_written=True)


def skips_checkpoints() -> bool:
    return os.environ.get("PULUMI_SKIP_CHECKPOINTS", "").lower() in ("1", "true")


async def is_registered(urn: str) -> bool:
    """Whether this update has had a resource of exactly that URN."""
    return await _registered(urn) is not None


async def provider_of(urn: str) -> str:
    """That of a resource of this update, as `URN::ID`. Empty with a Pulumi CLI that does not tell."""
    return str((await _registered(urn) or {}).get("provider", ""))


async def _registered(urn: str) -> dict[str, Any] | None:
    try:
        return dict(MessageToDict(await pulumi_internals.call_engine("getResource", urn=urn)))
    except grpc.RpcError as error:
        if "unknown resource" not in str(error.details()):
            raise
    return None


async def _is_written() -> bool:
    """The CLI crashes when it is asked for the state of a local stack that has none."""
    root = pulumi.runtime.get_root_resource()
    if root is None:
        return False
    prefix = "::".join(str(await root.urn.future()).split("::")[:2])
    if pulumi.runtime.is_dry_run():
        # The engine's own provider is in every state that this module has read.
        provider = await _registered(f"{prefix}::{_OWN_PROVIDER}::default") or {}
        if provider.get("id") not in (None, "", state.UNKNOWN_TEXT):
            return True
    elif not skips_checkpoints():
        return True  # registering the root has written it
    return bool(await asyncio.to_thread(exported))


def exported() -> list[dict[str, Any]]:
    """The resources as the CLI exports them. Empty where it cannot, as for an inline program."""
    command = ["pulumi", "--non-interactive", "stack", "export", "--stack", _stack()]
    try:
        done = subprocess.run(
            command,
            env=os.environ | {"PULUMI_SKIP_UPDATE_CHECK": "true"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=_EXPORT_SECONDS,
        )
        return list((json.loads(done.stdout).get("deployment") or {}).get("resources") or ())
    except (OSError, ValueError, subprocess.SubprocessError):
        return []


async def _read_outputs() -> Any:
    """With a local backend, the read can meet a checkpoint that this very update is writing."""
    for pause in _PAUSES:
        try:
            return await pulumi_internals.call_engine("readStackResourceOutputs", stackName=_stack())
        except grpc.RpcError as error:
            if "failed to load checkpoint" not in str(error.details()):
                raise
        await asyncio.sleep(pause)
    return await pulumi_internals.call_engine("readStackResourceOutputs", stackName=_stack())


def _stack() -> str:
    # A local backend has no organizations, and in its older layout refuses a name with one.
    if pulumi.get_organization() == "organization":
        return pulumi.get_stack()
    return f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"


def _revealed(value: Any) -> Any:
    if isinstance(value, list):
        return [_revealed(each) for each in value]
    if not isinstance(value, dict):
        return value
    if value.get(state.SIGNATURE) == state.SECRET:
        return _revealed(value.get("value"))
    return {key: _revealed(each) for key, each in value.items()}
