"""One run of a program: the state that it starts from, and what it has declared so far."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import pulumi

from kubeauth import pulumi_internals
from kubeauth.component import earlier_state, partial_view
from kubeauth.component.earlier_state import Record, State

if TYPE_CHECKING:
    from kubeauth.component.lineage import Lineage

T = TypeVar("T")
_POLL_SECONDS = 0.05
_QUIET_POLLS = 4
_REGISTRATION_SECONDS = 10
_PATIENCE_SECONDS = 120
"""For a wait that the program could itself be waiting for."""
_BY_STACK: "WeakKeyDictionary[pulumi.Resource, Update]" = WeakKeyDictionary()


class NotCaptured:
    """A dynamic provider pickles what it refers to into the state. That must not be the state's secrets."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class Update(NotCaptured):
    def __init__(self, state: State):
        self.state = state
        self._refreshed: asyncio.Future[State] | None = None
        self.components: list[Lineage] = []
        self.claimants: list[Lineage] = []
        """The children that can take a resource over."""
        self.aliased: list[pulumi.ResourceTransformationArgs] = []
        """Resources with aliases, from the first component on. The engine does not tell of them."""
        self.resources: list[pulumi.Resource] = []
        """Every resource of the program is one of these, or below one."""
        self.shared: dict[object, dict[Any, Any]] = defaultdict(dict)
        """What the components of one program tell each other, by topic."""

    @classmethod
    def current(cls, label: str) -> "Update":
        root = pulumi.runtime.get_root_resource()
        if root is None:
            return cls(State([]))
        if root not in _BY_STACK:
            state = (
                pulumi_internals.wait(earlier_state.read(label))
                if pulumi_internals.has_engine()
                else State([])
            )
            # While that waited, an `apply` may have declared a component too.
            current = _BY_STACK.setdefault(root, cls(state))
            if state.by_place:
                current.resources += pulumi_internals.resources_so_far()
                pulumi.runtime.register_stack_transformation(current._watch)
        return _BY_STACK[root]

    async def refreshed(self) -> State:
        """The state with what this update's refresh has found. A preview cannot tell."""
        if pulumi.runtime.is_dry_run():
            return self.state
        if self._refreshed is None:
            self._refreshed = asyncio.ensure_future(earlier_state.read_after_refresh(self.state))
        return await self._refreshed

    async def has_still(self, record: Record) -> bool:
        """False if this update's refresh has found it gone. A preview cannot tell."""
        if pulumi.runtime.is_dry_run():
            return True
        now = await self.refreshed()
        # An alias may have moved it since.
        identity = [record.output("metadata", "uid"), record.output("uniqueId")]
        return any(
            [each.output("metadata", "uid"), each.output("uniqueId")] == identity
            for each in now.of_type(record.place.type)
        )

    def with_ancestors(self, resource: pulumi.Resource) -> list[pulumi.Resource]:
        """From the resource upwards."""
        found, parents = [resource], pulumi_internals.parents_within(self.resources)
        while found[-1] in parents:
            found.append(parents[found[-1]])
        return found

    def _watch(self, resource: pulumi.ResourceTransformationArgs) -> None:
        self.resources.append(resource.resource)
        if resource.opts.aliases:
            self.aliased.append(resource)


def _is_declaring() -> bool:
    request = partial_view.REQUEST.get()
    return not request.is_declared if request else pulumi_internals.is_declaring()


async def all_declared(or_until: Callable[[], bool] = lambda: False) -> None:
    """Waits for the end of the program's own code. What it declares in an `apply` can come later.

    In the plugin that is only the component's code. `partial_view` waits for the rest.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while _is_declaring() and not or_until() and time.monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)


async def all_registered() -> None:
    """Waits until the engine has every resource, or in the plugin the component's own.

    So no resource may wait for the caller.
    """
    quiet, request = 0, partial_view.REQUEST.get()
    while quiet < _QUIET_POLLS:
        await asyncio.sleep(_POLL_SECONDS)
        is_busy = pulumi_internals.has_open_requests(request.tasks if request else None)
        quiet = 0 if is_busy or _is_declaring() else quiet + 1


async def is_declared(record: Record) -> bool:
    """For a resource that is no component's, and so is seen only once the engine has it."""
    await all_declared()
    deadline = time.monotonic() + _REGISTRATION_SECONDS
    while not await earlier_state.is_registered(record.urn):
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(_POLL_SECONDS * _QUIET_POLLS)
    return True


async def if_in_time(pending: Awaitable[T]) -> T | None:
    future = asyncio.ensure_future(pending)
    done, _ = await asyncio.wait([future], timeout=_PATIENCE_SECONDS)
    return future.result() if done else None
