"""What a component can know of a program in another language, which asks the plugin for one at a time.

The plugin never learns that such a program has ended, and the program may be waiting for this very component.
So a resource that has not turned up may have been dropped, or may be yet to come.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from kubeauth.component import earlier_state
from kubeauth.component.earlier_state import Record
from kubeauth.component.keywords import InputError

if TYPE_CHECKING:
    from kubeauth.component.lineage import Component
    from kubeauth.component.update import Update

_POLL_SECONDS = 0.05
_QUIET_POLLS = 3
_PATIENCE_SECONDS = 20
_UNSEEN = "and a program in another language does not tell the plugin whether it still declares that"
_IF_STILL_DECLARED = "If it does, put that resource, or its component, in this one's dependsOn."


@dataclass
class Request:
    """One component that the program has asked for."""

    tasks: set[asyncio.Future[Any]] = field(default_factory=set)
    is_declared: bool = False
    """Whether its constructor has ended."""
    doubts: int = 0
    """How many of its checks are waiting for another part of the program."""
    refusal: asyncio.Future[InputError] = field(default_factory=asyncio.Future)
    """The first that any of its tasks has raised."""

    def watch(self, task: asyncio.Future[Any]) -> None:
        self.tasks.add(task)
        task.add_done_callback(self._end)

    def _end(self, task: asyncio.Future[Any]) -> None:
        self.tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, InputError) and not self.refusal.done():
            self.refusal.set_result(error)

    async def settled(self) -> None:
        """Nothing is registered before this, so a refusal after a long wait finds nothing changed."""
        quiet = 0
        while quiet < _QUIET_POLLS:
            start = time.monotonic()
            await asyncio.sleep(_POLL_SECONDS)
            # While another component imports its SDK, this one's checks do not get far enough to doubt.
            was_idle = time.monotonic() - start < 2 * _POLL_SECONDS
            quiet = 0 if self.doubts else quiet + was_idle


REQUEST: ContextVar[Request | None] = ContextVar("request", default=None)
"""None in a Python program."""


async def is_open(update: "Update", record: Record) -> bool:
    """Whether the program may yet declare it, unseen. Never in a Python program, once that has ended."""
    if REQUEST.get() is None:
        return False
    for each in [each for each in update.components if each.request and each.request.is_declared]:
        if any(record.place == place or record.is_under(place) for place in await each.places()):
            return False
    for each in list(update.claimants):
        if await each.continues(record):
            return False
    return not await earlier_state.is_registered(record.urn)


async def unseen(update: "Update", records: list[Record]) -> list[Record]:
    """Waits for them, and gives those that are still open."""
    # Not by the clock: while another component imports its SDK, the plugin hears of nothing.
    waited, pause = 0.0, _POLL_SECONDS * _QUIET_POLLS
    with _doubting():
        while records := [each for each in records if await is_open(update, each)]:
            if waited > _PATIENCE_SECONDS:
                break
            await asyncio.sleep(pause)
            waited += pause
    return records


async def refuse_unseen(component: "Component", records: list[Record], tie: str, fix: str) -> None:
    """`tie` says what the component has to do with such a record, and `fix` what to do if it was dropped."""
    for record in await unseen(component._update, records):
        problem = f"{tie} {record.urn}, {_UNSEEN}"
        component._keywords.refuse("this component", problem, f"{_IF_STILL_DECLARED} If not, {fix}")


async def refuse_unseen_unless_retained(
    component: "Component", records: list[Record], tie: str, fix: str
) -> None:
    """A retained resource stays in the cloud whatever the program does. Only an export shows that option."""
    with _doubting():
        if records := [each for each in records if await is_open(component._update, each)]:
            exported = await asyncio.to_thread(earlier_state.exported)
            retained = {each["urn"] for each in exported if each.get("retainOnDelete")}
            await refuse_unseen(component, [each for each in records if each.urn not in retained], tie, fix)


@contextmanager
def _doubting() -> Iterator[None]:
    request = REQUEST.get() or Request()
    request.doubts += 1
    try:
        yield
    finally:
        request.doubts -= 1
