"""The two sides of a change, and how the things of one are paired with those of the other."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse
from pathlib import PurePath
from typing import Generic, Protocol, TypeVar

from kubeauth.check.graph import Graph
from kubeauth.check.graph.kubernetes.rbac import ROLES
from kubeauth.check.graph.logins import Login
from kubeauth.check.model.kubernetes import Release
from kubeauth.check.proofs import Proof
from kubeauth.check.queries.access import Access
from kubeauth.check.queries.kubernetes.evaluation import Evaluation
from kubeauth.check.queries.realms import Right
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.resources import Resource, Source

T = TypeVar("T")


class Run(Protocol):
    sources: Sequence[Source]
    graph: Graph
    proofs: list[Proof]
    logins: dict[Proof, list[Login]]


@dataclass(eq=False)
class Side:
    run: Run
    root: str = "."
    """The folder or the file that was named, if the other side has another."""
    void: Collection[Resource] = ()

    @cached_property
    def access(self) -> Access:
        return Access(self.run.graph, self.void) if self.void else self.run.graph.part(Access)

    def beside(self, other: "Side") -> "Side":
        """A role that only the other side declares is nowhere else, unless a new chart may have it."""
        ours, theirs = self.run.graph, other.run.graph
        missing = ours.part(Evaluation).missing
        if not missing or _unrendered(ours) - _unrendered(theirs):
            return self
        gone = _roles(theirs) - _roles(ours) - {*theirs.part(Evaluation).missing.values()}
        return replace(self, void={each.resource for each, role in missing.items() if role in gone})

    @cached_property
    def rights(self) -> list[tuple[Subject, Right]]:
        """Each subject's own."""
        access = self.access
        return [
            (each, one) for each in access.subjects for one in access.rights(each) if not one.is_everyones
        ]

    def relative(self, path: str) -> str:
        """As the other side would spell it."""
        if path not in self._paths:
            self._paths[path] = PurePath(os.path.relpath(path, self.root)).as_posix()
        return self._paths[path]

    def input_of(self, resource: Resource) -> str:
        return self.relative(resource.source.label)

    @cached_property
    def _paths(self) -> dict[str, str]:
        return {}


def _roles(graph: Graph) -> set[tuple[str, str, str]]:
    return {(each.kind, each.namespace.spelled, each.name.spelled) for each in graph.objects.of_kind(*ROLES)}


def _unrendered(graph: Graph) -> set[str]:
    return {each.chart for each in graph.all(Release) if not each.is_rendered}


def are_stages(old: Side, new: Side) -> bool:
    """Whether one is a plan or an export, and so shows what the other leaves open."""
    before, after = (
        {each.kind for each in side.run.sources if each.by_ref} - {"manifests"} for side in (old, new)
    )
    return bool(before and after) and before != after


@dataclass
class Pairing(Generic[T]):
    old: list[T]
    new: list[T]
    """Both hold what has no partner yet."""

    def __post_init__(self) -> None:
        self.pairs: list[tuple[T, T]] = []

    def by(
        self, key: Callable[[T], Hashable], fits: Callable[[T, T], bool] | None = None
    ) -> Sequence[tuple[T, T]]:
        """Pairs those with equal keys, in their order, and returns these pairs. The key None equals none."""
        if not (self.old and self.new):
            return []
        old, new = _grouped(self.old, key), _grouped(self.new, key)
        found = [pair for each in old for pair in zip(old[each], new.get(each, ()), strict=False)]
        found = [pair for pair in found if not fits or fits(*pair)]
        taken = {id(each) for pair in found for each in pair}
        self.old, self.new = ([one for one in each if id(one) not in taken] for each in (self.old, self.new))
        self.pairs += found
        return found

    def set_aside(self, test: Callable[[T], bool]) -> "Pairing[T]":
        """Takes these out of those that wait for a partner."""
        found = Pairing([*filter(test, self.old)], [*filter(test, self.new)])
        self.old, self.new = [*filterfalse(test, self.old)], [*filterfalse(test, self.new)]
        return found


def _grouped(things: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    found = defaultdict(list)
    for each in things:
        found[key(each)].append(each)
    found.pop(None, None)
    return found
