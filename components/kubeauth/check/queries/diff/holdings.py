"""All that each subject of a side may do, as a set of numbered rights."""

import operator
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from kubeauth.check.queries.diff.closure import bits, closure, key_of, set_of
from kubeauth.check.queries.diff.identities import Identities, Identity, text_of
from kubeauth.check.queries.diff.sides import Side
from kubeauth.check.queries.kubernetes.sites import Site, Sites
from kubeauth.check.queries.realms import Right, Step
from kubeauth.check.queries.subjects import Subject

_Kind = tuple[str, str]
"""A place and a realm."""
_FEW = 64
"""A right is held against so many others at once."""


class Level(NamedTuple):
    """Which steps and rights count."""

    is_certain: bool
    is_direct: bool

    def has(self, step: Step) -> bool:
        return (step.answer.is_yes or not self.is_certain) and (step.is_direct or not self.is_direct)


DIRECT, CERTAIN, POSSIBLY_DIRECT, POSSIBLE = LEVELS = (
    Level(True, True),
    Level(True, False),
    Level(False, True),
    Level(False, False),
)
Holding = tuple[int, ...]
"""A set of rights for each of LEVELS."""
NOTHING: Holding = (0,) * len(LEVELS)


def union(first: Holding, second: Holding) -> Holding:
    return tuple(map(int.__or__, first, second))


class Rights:
    """Those of both sides, numbered from the widest on. The same right in another place is another."""

    def __init__(self, identities: Identities):
        sides, place = (identities.old, identities.new), cache(identities.place)
        met: dict[tuple[str, Right], int] = {}
        old, new = (
            [
                met.setdefault((place(side, each.realm, each.within), each), len(met))
                for _, each in side.rights
            ]
            for side in sides
        )
        keys = list(met)
        ranks = [(-right.breadth, text_of(right), place) for place, right in keys]
        order = sorted(range(len(keys)), key=ranks.__getitem__)
        self.all = [keys[each][1] for each in order]
        numbers = {each: number for number, each in enumerate(order)}
        if identities.renamed:
            added = {ranks[each][1:]: numbers[each] for each in {*new} - {*old}}
            for each in {*old} - {*new}:
                _, text, home = ranks[each]
                if (renamed := identities.as_renamed(text)) != text:
                    numbers[each] = added.get((renamed, home), numbers[each])
        self.own: dict[Side, dict[Subject, list[tuple[int, Right]]]] = {}
        for side, found in zip(sides, (old, new), strict=True):
            own = self.own[side] = defaultdict(list)
            for (subject, right), each in zip(side.rights, found, strict=True):
                own[subject].append((numbers[each], right))
        kinds = [(keys[each][0], keys[each][1].realm) for each in order]
        peers: dict[_Kind, list[int]] = defaultdict(list)
        for number, kind in enumerate(kinds):
            peers[kind].append(number)
        sets = {kind: set_of(some) for kind, some in peers.items()}
        self.peers = [sets[each] for each in kinds]
        """For each, the set of those that may give a part of it."""
        self._kinds = kinds
        self._beneath = {side: _beneath(side, identities, sets) for side in sides}
        self._parts: dict[tuple[Right, bytes, int], list[Right]] = {}
        self._covers: dict[int, tuple[int, int]] = {}

    def beyond(self, number: int, part: Right, others: int) -> list[Right]:
        """What the set `others` leaves of this part of a right."""
        return self._beyond(part, others & self.peers[number], 0, 1 << len(self.all).bit_length())

    def beyond_its_cluster(
        self, side: Side, level: Level, number: int, part: Right, held: int
    ) -> list[Right]:
        """What `held` leaves of a right in an overlay, by the rights in the cluster beneath it."""
        beneath = self._beneath[side].get((self._kinds[number], level.is_certain), 0)
        return self._beyond(part, held & beneath, 0, 1 << len(self.all).bit_length())

    def _beyond(self, part: Right, others: int, first: int, width: int) -> list[Right]:
        """Large sets differ from subject to subject in few members, so their halves are asked about again."""
        if not others:
            return [part]
        key = part, key_of(others), first
        if key not in self._parts:
            if others.bit_count() <= _FEW:
                found = part.beyond([self.all[first + each] for each in bits(others)])
            else:
                half = width // 2
                found = self._beyond(part, others & ((1 << half) - 1), first, half)
                found = [
                    rest for each in found for rest in self._beyond(each, others >> half, first + half, half)
                ]
            self._parts[key] = found
        return self._parts[key]

    def not_given_by(self, number: int, rights: int) -> int:
        """The set `rights`, without those that this one gives alone."""
        tried, given = self._covers.get(number, (0, 0))
        for each in bits(rights & self.peers[number] & ~tried):
            given |= (not self.all[each].beyond([self.all[number]])) << each
        self._covers[number] = tried | rights, given
        return rights & ~given


def _beneath(side: Side, identities: Identities, sets: dict[_Kind, int]) -> dict[tuple[_Kind, bool], int]:
    """The rights in the sites beneath each site: those that certainly are, and those that may be."""

    def kind(side: Side, site: Site) -> _Kind:
        return identities.place(side, "kubernetes", site.name), "kubernetes"

    other = identities.old if side is identities.new else identities.new
    lasting = {kind(other, each) for each in other.run.graph.part(Sites).all}
    found: dict[tuple[_Kind, bool], int] = defaultdict(int)
    for site in side.run.graph.part(Sites).all:
        own = kind(side, site)
        for lower, answer in (each for each in site.beneath.items() if kind(side, each[0]) != own):
            for is_certain in (True, False) if answer.is_yes else () if own in lasting else (False,):
                found[own, is_certain] |= sets.get(kind(side, lower), 0)
    return found


def holdings(side: Side, identities: Identities, rights: Rights) -> dict[Identity, Holding]:
    """Also of the built-in subjects that only the other side names."""
    subjects = side.access.subjects
    numbers = {each: number for number, each in enumerate(subjects)}
    certain, possible = [0] * len(subjects), [0] * len(subjects)
    for subject, own in rights.own[side].items():
        node = numbers[subject]
        possible[node] = set_of([number for number, _ in own])
        is_certain = all(right.answer.is_yes for _, right in own)
        certain[node] = (
            possible[node] if is_certain else set_of([n for n, right in own if right.answer.is_yes])
        )
    edges: dict[Level, list[tuple[int, int]]] = {each: [] for each in LEVELS}
    for step in side.access.reach.steps:
        level = Level(step.answer.is_yes, step.is_direct)
        edges[level].append((numbers[step.source], numbers[step.target]))

    def reached(level: Level) -> Sequence[int]:
        targets: list[list[int]] = [[] for _ in subjects]
        for own in (each for each in LEVELS if all(map(operator.ge, each, level))):
            for source, target in edges[own]:
                targets[source].append(target)
        return closure(certain if level.is_certain else possible, targets)

    by_level = [reached(DIRECT), reached(CERTAIN)]
    is_plain = certain == possible and not edges[POSSIBLY_DIRECT]
    by_level.append(by_level[0] if is_plain else reached(POSSIBLY_DIRECT))
    by_level.append(by_level[1] if is_plain and not edges[POSSIBLE] else reached(POSSIBLE))
    found: dict[Identity, Holding] = {}
    for subject, identity in (identities.of[side] | identities.built_in(side)).items():
        held = tuple(each[numbers[subject]] for each in by_level)
        found[identity] = union(held, found[identity]) if identity in found else held
    return found
