"""Which cluster, account or input of one side is which of the other."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Set
from dataclasses import dataclass, field

Contents = Mapping[str, Set[Hashable]]
"""By the name of a place, what is in it."""
_NAMELESS = {"", "."}


class Label(tuple[Hashable, ...]):
    """A part of the contents that says how or where something is written. A rewrite keeps none of these."""


@dataclass(eq=False)
class _Place:
    names: set[str]
    old: set[Hashable] = field(default_factory=set)
    new: set[Hashable] = field(default_factory=set)


def joined(
    old: Contents, new: Contents, firm: Collection[str] = (), *, may_trade: bool = False
) -> dict[str, str]:
    """Gives the names of one place one name. A place goes on under the name to which its contents moved.

    :param firm: Real names, unlike a folder's. Two of them are two places.
    :param may_trade: Whether two places that both sides have are one, if something moved between them.
    """
    places = {name: _Place({name}, {*old.get(name, ())}, {*new.get(name, ())}) for name in {*old, *new}}
    lasting = old.keys() & new.keys()
    for first, second in _moves(old, new):
        one, other = places[first], places[second]
        names = one.names | other.names
        # Overlays and stacks repeat each other's contents.
        are_rivals = not (one.old.isdisjoint(other.old) and one.new.isdisjoint(other.new))
        if not (
            are_rivals or len(names.intersection(firm)) > 1 or (len(names & lasting) > 1 and not may_trade)
        ):
            places |= dict.fromkeys(names, _Place(names, one.old | other.old, one.new | other.new))
    return {name: min(each.names) for name, each in places.items()}


def _moves(old: Contents, new: Contents) -> list[tuple[str, str]]:
    """From where to where, the likeliest first."""
    unlabelled = (
        {name: {each for each in things if not isinstance(each, Label)} for name, things in side.items()}
        for side in (old, new)
    )
    likely = [*_likely(old, new), *_likely(*unlabelled)]
    left, arrived = [*old.keys() - new.keys()], [*new.keys() - old.keys()]
    is_named_now = len(left) == len(arrived) == 1 and not _NAMELESS.isdisjoint(left + arrived)
    return [*likely, (left[0], arrived[0])] if is_named_now else likely


def _likely(old: Contents, new: Contents) -> list[tuple[str, str]]:
    gone = {name: each - new.get(name, set()) for name, each in old.items()}
    come = {name: each - old.get(name, set()) for name, each in new.items()}
    arrivals = defaultdict(list)
    for name, things in come.items():
        for each in things:
            arrivals[each].append(name)
    moved = Counter((name, to) for name in gone for each in gone[name] for to in arrivals.get(each, ()))
    sizes = {(name, to): (len(gone[name]), len(come[to])) for name, to in moved}
    likely = [each for each, count in moved.items() if 2 * count >= min(sizes[each])]
    likely.sort(key=lambda each: (-moved[each], sum(sizes[each]), -_common_end(*each), sorted(each)))
    return likely


def _common_end(first: str, second: str) -> bool:
    return first.rpartition("/")[2] == second.rpartition("/")[2]
