"""The access that one side gives and the other does not."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Literal, NamedTuple

from kubeauth.check.queries.access import Held
from kubeauth.check.queries.diff.closure import bits, key_of
from kubeauth.check.queries.diff.holdings import (
    CERTAIN,
    DIRECT,
    LEVELS,
    NOTHING,
    POSSIBLE,
    POSSIBLY_DIRECT,
    Holding,
    Level,
    Rights,
    holdings,
    union,
)
from kubeauth.check.queries.diff.identities import Identities, Identity
from kubeauth.check.queries.diff.paths import Paths
from kubeauth.check.queries.diff.sides import Side
from kubeauth.check.queries.kubernetes.people import ACCOUNTS, AUTHENTICATED, UNAUTHENTICATED
from kubeauth.check.queries.realms import Right
from kubeauth.check.queries.subjects import Subject

Otherwise = Literal["no", "unknown", "indirect"]
"""What the other side says of the same access."""

MOST_RIGHTS, _MOST_ACTIONS = 5_000, 20_000
"""Where everyone can become everyone, a full list is as long as subjects times rights."""
_RIGHTS_OF_ONE, _ACTIONS_OF_ONE = range(2, 1_001), range(8, 2_001)
_ANONYMOUS = ("system:anonymous", UNAUTHENTICATED)
_WIDE, _MOST_WIDE, _MANY = 50, 8, 64


class Gain(NamedTuple):
    subject: Subject
    part: Right
    """What is new of the right that it holds."""
    held: Held
    otherwise: Otherwise
    doubted: Held | None
    """Set if the other side has the very same right for it, in doubt."""


class _Part(NamedTuple):
    level: Level
    number: int
    right: Right
    otherwise: Otherwise
    doubted_at: Level | None


@dataclass
class Gains:
    listed: list[Gain] = field(default_factory=list)
    """The widest of each subject."""
    left_out: dict[Subject, int] = field(default_factory=dict)
    """At most how many more rights a subject gains."""
    share: int = 0
    """How many actions of one right are worth listing."""


class Comparison:
    def __init__(self, old: Side, new: Side):
        self.identities = Identities(old, new)
        self._rights = Rights(self.identities)
        self._held = {side: holdings(side, self.identities, self._rights) for side in (old, new)}
        self._paths: dict[tuple[Side, Level], Paths] = {}
        self._subjects: dict[tuple[Side, Identity], list[Subject]] = defaultdict(list)
        for side, named in self.identities.of.items():
            for subject, identity in (named | self.identities.built_in(side)).items():
                self._subjects[side, identity].append(subject)
        self._declared = {own for (_, own), alike in self._subjects.items() if alike[0].resource}

    def gains(self, side: Side, other: Side) -> Gains:
        ours = self._held[side]
        theirs = {each: self._held[other].get(each) or self._implied(other, each) for each in ours}
        changed = sorted(
            each for each in ours if ours[each] != theirs[each] and any(_news(ours[each], theirs[each]))
        )
        demands = [[one.bit_count() for one in _news(ours[each], theirs[each])] for each in changed]
        shares = [_fair_share(each, MOST_RIGHTS, _RIGHTS_OF_ONE) for each in zip(*demands, strict=True)]
        found = Gains()
        parts: dict[tuple[bytes, ...], tuple[list[_Part], int]] = {}
        for identity in changed:
            key = tuple(map(key_of, ours[identity] + theirs[identity]))
            if key not in parts:
                parts[key] = self._parts(side, ours[identity], theirs[identity], shares)
            listed, rest = parts[key]
            for level, number, right, otherwise, doubted_at in listed:
                held = self._way(side, identity, level, number)
                assert held
                doubted = doubted_at and self._way(other, identity, doubted_at, number)
                # An outsider had what no input gives it, also before an input named it.
                is_declared = held.way.subject.resource or any(each.resource for each in held.path)
                if is_declared or identity in self._held[other]:
                    found.listed.append(Gain(held.way.subject, right, held, otherwise, doubted))
            if rest:
                found.left_out[self._subjects[side, identity][0]] = rest
        found.share = _fair_share(
            [len(each.part.actions) for each in found.listed], _MOST_ACTIONS, _ACTIONS_OF_ONE
        )
        return found

    def _way(self, side: Side, identity: Identity, level: Level, number: int) -> Held | None:
        if (side, level) not in self._paths:
            self._paths[side, level] = Paths(side.access.reach, self._rights.own[side], level)
        ways = (self._paths[side, level].between(each, number) for each in self._subjects[side, identity])
        return next(filter(None, ways), None)

    def _implied(self, side: Side, absent: Identity) -> Holding:
        """What a side gives a user or an account that it does not name, through the groups of all."""
        groups = {
            "User": [AUTHENTICATED],
            "Group": [AUTHENTICATED],
            "ServiceAccount": [AUTHENTICATED, ACCOUNTS, f"{ACCOUNTS}:{absent.namespace}"],
        }
        names = () if absent.name in _ANONYMOUS or absent in self._declared else groups.get(absent.kind, ())
        held = (self._held[side].get(Identity("Group", "", each, absent.place), NOTHING) for each in names)
        return reduce(union, held, NOTHING)

    def _parts(
        self, side: Side, ours: Holding, theirs: Holding, shares: list[int]
    ) -> tuple[list[_Part], int]:
        """Each right counts at the best level at which it is held. A wide gain stands for those within it."""
        mine, others = dict(zip(LEVELS, ours, strict=True)), dict(zip(LEVELS, theirs, strict=True))
        found: list[_Part] = []
        wide: list[int] = []
        seen = left_out = 0
        for level, pending, room in zip(LEVELS, _news(ours, theirs), shares, strict=True):
            known = seen | others[level] | (0 if level.is_certain else others[CERTAIN])
            seen |= mine[level]
            for number in (*wide, *self._widest(known, pending)):
                pending = self._rights.not_given_by(number, pending)
            while pending and room > 0:
                number = next(bits(pending))
                pending ^= 1 << number
                rest = self._rights.beyond(number, self._rights.all[number], known)
                own = (self._rights.beyond_its_cluster(side, level, number, each, seen) for each in rest)
                parts = [self._part(level, number, each, others) for some in own for each in some]
                found += parts
                room -= len(parts)
                is_plain = rest and not any(each.doubted_at for each in parts)
                known |= bool(is_plain) << number
                if is_plain and self._rights.all[number].breadth >= _WIDE and len(wide) < _MOST_WIDE:
                    wide.append(number)
                    pending = self._rights.not_given_by(number, pending)
            left_out += pending.bit_count()
        return found, left_out

    def _widest(self, held: int, pending: int) -> Iterator[int]:
        """The widest right that is held in each place. It spares asking about many, one by one."""
        while pending.bit_count() > _MANY:
            peers = self._rights.peers[next(bits(pending))]
            pending &= ~peers
            if held & peers and self._rights.all[number := next(bits(held & peers))].breadth >= _WIDE:
                yield number

    def _part(self, level: Level, number: int, right: Right, others: dict[Level, int]) -> _Part:
        otherwise: Otherwise = "no"
        if level is DIRECT and not self._rights.beyond(number, right, others[CERTAIN]):
            otherwise = "indirect"
        elif level is not POSSIBLE and not self._rights.beyond(number, right, others[POSSIBLE]):
            otherwise = "unknown"
        in_doubt = POSSIBLY_DIRECT if level.is_direct else POSSIBLE
        return _Part(level, number, right, otherwise, in_doubt if others[in_doubt] >> number & 1 else None)


def _news(ours: Holding, theirs: Holding) -> Iterator[int]:
    """For each level, the rights which we first have there, and they do not."""
    seen, certain = 0, theirs[LEVELS.index(CERTAIN)]
    for level, mine, others in zip(LEVELS, ours, theirs, strict=True):
        yield mine & ~(seen | others | (0 if level.is_certain else certain))
        seen |= mine


def _fair_share(demands: Sequence[int], total: int, shares: range) -> int:
    """The most that one may have, so that all fit. Whoever needs less leaves the rest to the others."""
    fitting = bisect_right(shares, total, key=lambda share: sum(min(each, share) for each in demands))
    return shares[max(fitting - 1, 0)]
