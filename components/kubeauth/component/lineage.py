"""Which resource in the state a declaration continues: the one of its name, or else of an alias."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import pulumi
from pulumi import Output

from kubeauth import pulumi_internals
from kubeauth.component.earlier_state import Place, Record, State
from kubeauth.component.keywords import Keywords
from kubeauth.component.partial_view import REQUEST
from kubeauth.component.update import NotCaptured, Update
from kubeauth.facts.pulumi import state


class Lineage(NotCaptured):
    def __init__(self, update: Update, type: str, name: str, opts: pulumi.ResourceOptions | None):
        self.update, self.type, self.name = update, type, name
        self.request = REQUEST.get()
        self._parent = opts.parent if opts else None
        self._aliases: Sequence[Any] = list(opts.aliases or ()) if opts else ()
        self._places: asyncio.Future[list[Place]] | None = None

    def places(self) -> "asyncio.Future[list[Place]]":
        """Where it is about to be, and then where the engine looks for it."""
        if self._places is None:
            self._places = asyncio.ensure_future(self._find_places())
        return self._places

    async def record(self) -> Record | None:
        return self.update.state.first_at(await self.places())

    async def continues(self, record: Record) -> bool:
        if record.place.name != self.name and not self._has_aliases:
            return False
        return await self.record() is record

    @cached_property
    def _ancestors(self) -> list[pulumi.Resource]:
        """The nearest first. A component knows its own, so the list may end there."""
        if self._parent is None:
            return []
        is_ours = isinstance(self._parent, Component)
        return [self._parent] if is_ours else self.update.with_ancestors(self._parent)

    @property
    def _has_aliases(self) -> bool:
        return bool(self._aliases) or any(
            each._lineage._has_aliases if isinstance(each, Component) else pulumi_internals.alias_urns(each)
            for each in self._ancestors
        )

    async def _find_places(self) -> list[Place]:
        own = [await _place_under(self._parent, self.type, self.name)]
        own += [await self._place_of(alias) for alias in self._aliases]
        return await _with_inherited(own, self._ancestors)

    async def _place_of(self, given: Any) -> Place:
        alias: Any = await Output.from_input(given).future()
        if isinstance(alias, str):
            return Place.of(alias)
        parent = self._parent if alias.parent is ... else alias.parent
        type = self.type if alias.type_ is ... else alias.type_
        name = self.name if alias.name is ... else alias.name
        return await _place_under(parent, type, str(await Output.from_input(name).future()))


async def _with_inherited(own: list[Place], ancestors: list[pulumi.Resource]) -> list[Place]:
    if not ancestors:
        return own
    now, *before = await _places_of(ancestors[0], ancestors[1:])
    # As the engine does: a name that starts with the parent's follows that one's alias.
    inherited = [
        parent.child(each.type, parent.name + each.name.removeprefix(now.name))
        if each.name.startswith(now.name)
        else parent.child(each.type, each.name)
        for parent in before
        for each in own
    ]
    return own + inherited


async def _places_of(parent: pulumi.Resource, ancestors: list[pulumi.Resource]) -> list[Place]:
    if isinstance(parent, Component):
        return await parent._lineage.places()
    urns = [await each.future() for each in (parent.urn, *pulumi_internals.alias_urns(parent))]
    return await _with_inherited([Place.of(each) for each in urns if each], ancestors)


async def _place_under(parent: Any, type: str, name: str) -> Place:
    if parent is None:
        return Place(type, name)
    if isinstance(parent, Component):  # without waiting for the engine, which may be waiting for us
        return (await parent._lineage.places())[0].child(type, name)
    urn = parent.urn if isinstance(parent, pulumi.Resource) else Output.from_input(parent)
    place = Place.of(str(await urn.future()))
    return Place(type, name) if place.types == state.STACK else place.child(type, name)


class Component(pulumi.ComponentResource):
    """The base of every component. It knows what the stack held before this update."""

    def __init__(self, type: str, name: str, opts: pulumi.ResourceOptions | None):
        self._keywords = Keywords(self, name)
        self._update = Update.current(self._keywords.label)
        self._lineage = Lineage(self._update, type, name, opts)
        self._update.components.append(self._lineage)
        self._notes: dict[str, Any] = {}
        super().__init__(type, name, None, self._checked(opts))

    @classmethod
    async def _comes_after(
        cls, earlier: State, places: list[Place], given: Mapping[str, Any]
    ) -> list[Record]:
        """For the plugin, which is asked for components in no order: records whose own go first."""
        return []

    def _checked(self, opts: pulumi.ResourceOptions | None) -> pulumi.ResourceOptions | None:
        """A subclass can make the whole component wait here for a check of its own."""
        return opts

    def _note(self, key: str, value: Any) -> None:
        """Keeps a value among the component's outputs, for the next update to compare with."""
        self._notes[key] = value

    async def _noted(self, key: str) -> Any:
        record = await self._lineage.record()
        return record.output(key) if record else None

    def register_outputs(self, outputs: Mapping[str, Any]) -> None:
        super().register_outputs({**outputs, **self._notes})
