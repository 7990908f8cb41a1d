"""A right in AWS, and how much of it other rights give."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple

from typing_extensions import Self

from kubeauth.check.queries.realms import Right
from kubeauth.facts.aws import catalogue
from kubeauth.facts.aws.arn_patterns import common, covers, is_pattern
from kubeauth.facts.aws.catalogue import Action

_LEVELS = {"List": 1, "Read": 5, "Tagging": 8, "Write": 15, "Permissions management": 30}
_MOST_LISTED, _MOST_SHOWN = 20, 6
_ALLOWS = "allows"
_ACCOUNT, _REGION = "${provider.account}", "${provider.region}"


def _some(items: Sequence[str]) -> str:
    rest = len(items) - _MOST_SHOWN
    return ", ".join(items[:_MOST_SHOWN]) + (f" and {rest} more" if rest > 0 else "")


class Test(NamedTuple):
    """A condition that only the request decides."""

    key: str
    operator: str
    values: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.key} {self.operator} {_some(self.values)}"

    @classmethod
    def of_unread(cls, policy: str) -> "Test":
        return cls(f"the policy {policy}", _ALLOWS, ("it",))

    def implies(self, other: "Test") -> bool:
        if (self.key.lower(), self.operator) != (other.key.lower(), other.operator):
            return False
        fewer, more = (other, self) if "Not" in self.operator else (self, other)
        return set(fewer.values) <= set(more.values)


def imply(ours: Sequence[Test], theirs: Iterable[Test]) -> bool:
    """A policy that was not read may allow anything that is shown, but is not the same as another such."""
    if all(each.operator != _ALLOWS for each in ours):
        theirs = (each for each in theirs if each.operator != _ALLOWS)
    return all(any(one.implies(each) for one in ours) for each in theirs)


@cache
def has_action(patterns: tuple[str, ...], action: str) -> bool:
    """`action` may be a pattern, all of which must then be among them."""
    return any(covers(each.lower(), action.lower()) for each in patterns)


class Exclusion(NamedTuple):
    """What a Deny, a NotAction or a NotResource takes from a right."""

    actions: tuple[str, ...]
    resources: tuple[str, ...]
    tests: tuple[Test, ...] = ()
    other_actions: bool = False
    """It takes all but `actions`."""
    other_resources: bool = False

    def __str__(self) -> str:
        actions = f"all but {_some(self.actions)}" if self.other_actions else _some(self.actions)
        resources = f"on {'all but ' if self.other_resources else ''}{_some(self.resources)}"
        words = ["except", actions if actions != "*" else "", resources if resources != "on *" else ""]
        return " ".join(
            filter(None, [*words, f"if {' and '.join(map(str, self.tests))}" if self.tests else ""])
        )

    @property
    def is_vague(self) -> bool:
        """Whether an action of it is hidden."""
        return any("${" in each for each in self.actions)

    def takes_some(self, action: str) -> bool:
        if self.other_actions:
            return not has_action(self.actions, action)
        return any(common(each.lower(), action.lower()) for each in self.actions)

    def takes_all(self, action: str) -> bool:
        if self.other_actions:
            return not any(common(each.lower(), action.lower()) for each in self.actions)
        return has_action(self.actions, action)

    def on_some(self, resource: str) -> bool:
        if self.other_resources:
            return not any(covers(each, resource) for each in self.resources)
        return any(common(each, resource) for each in self.resources)

    def on_all(self, resource: str) -> bool:
        if self.other_resources:
            return not any(common(each, resource) for each in self.resources)
        return any(covers(each, resource) for each in self.resources)

    def removes(self, action: str, resource: str) -> bool:
        return not self.tests and self.takes_all(action) and self.on_all(resource)


@dataclass(frozen=True)
class AwsRight(Right):
    arn: str
    """Its resource, also where that is secret."""
    tests: tuple[Test, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()
    spelled: str = field(default="*", compare=False)
    """Its resource, with placeholders."""

    @cached_property
    def breadth(self) -> int:
        if "*" in self.actions:
            by_action = 60
        else:
            widths = (35 if each.endswith(":*") else _level(each) for each in self.actions)
            by_action = min(55, max(widths) + min(len(self.actions) - 1, 10))
        return by_action + (40 if self.arn == "*" else 15 if is_pattern(self.arn) else 0)

    def may_have(self, action: str) -> bool:
        return any("${" in each or covers(each.lower(), action) for each in self.actions)

    def beyond(self, others: Sequence[Self]) -> list[Self]:
        if self in others:
            return []
        wider = [each for each in others if imply(self.tests, each.tests) and each._is_on_all_of(self)]
        left: list[str] = []
        for pattern in self.actions:
            if not any(each._gives(pattern, self) for each in wider):
                left += self._missing(pattern, wider)
        return [replace(self, actions=tuple(sorted(set(left))))] if left else []

    def _missing(self, pattern: str, wider: Sequence[Self]) -> list[str]:
        known = catalogue.matching(pattern) if wider else ()
        if not known:
            return [pattern]
        held = [each.name for each in known if self._has(each)]
        missing = [each for each in held if not any(other._gives(each, self) for other in wider)]
        is_most = len(missing) == len(held) or len(missing) > max(_MOST_LISTED, len(held) // 2)
        return [pattern] if missing and is_most else _by_service(missing)

    def _has(self, action: Action) -> bool:
        is_removed = any(each.removes(action.name, self.arn) for each in self.exclusions)
        return not is_removed and applies(action.forms, self.arn)

    def _is_on_all_of(self, other: "AwsRight") -> bool:
        return covers(_placed_like(self, other), _placed_like(other, self))

    def _gives(self, action: str, to: "AwsRight") -> bool:
        """Whether it has the action, and lacks no more of it than `to` does."""
        own = (each for each in self.exclusions if each.takes_some(action) and each.on_some(to.arn))
        return has_action(self.actions, action) and all(to._lacks(action, each) for each in own)

    def _lacks(self, action: str, theirs: Exclusion) -> bool:
        own = [each for each in self.exclusions if each.takes_all(action) and imply(theirs.tests, each.tests)]
        if theirs in self.exclusions or any(each.on_all(self.arn) for each in own):
            return True
        if theirs.other_resources:
            spared = (each.resources for each in own if each.other_resources)
            return any(all(any(covers(e, one) for e in theirs.resources) for one in each) for each in spared)
        parts = (part for each in theirs.resources for part in common(each, self.arn))
        return all(any(each.on_all(part) for each in own) for part in parts)


@cache
def applies(forms: tuple[str, ...] | None, resource: str) -> bool:
    """Whether an action with these forms may apply to a resource as a right spells it."""
    if forms is None or resource == "*" or (not resource.startswith("arn:") and bool(forms)):
        return True
    parts = resource.split(":", 5)
    loose = ":".join(["*" if "${" in each else each for each in parts[:5]] + parts[5:])
    if "${unknown}" in loose or "${var." in loose.rpartition("/")[2]:
        return bool(forms)
    return any(common(form, loose) and not (form == catalogue.BUCKET and "/" in loose) for form in forms)


def _placed_like(right: AwsRight, other: AwsRight) -> str:
    """An export names the account and the region, which the source of the same stack may leave open."""
    ours, theirs = right.arn.split(":", 5), other.arn.split(":", 5)
    if len(ours) == len(theirs) == 6 and ours[4] == right.within and theirs[4] == _ACCOUNT:
        ours[4] = _ACCOUNT
    if len(ours) == len(theirs) == 6 and theirs[3] == _REGION:
        ours[3] = ours[3] if is_pattern(ours[3]) else _REGION
    return ":".join(ours)


def _level(pattern: str) -> int:
    return max((_LEVELS.get(each.level, 30) for each in catalogue.matching(pattern)), default=15)


def _by_service(actions: list[str]) -> list[str]:
    """With `service:*` for all of a service's."""
    grouped = defaultdict(list)
    for each in actions:
        grouped[each.partition(":")[0]].append(each)
    whole = {each for each, names in grouped.items() if len(names) == len(catalogue.of_service(each))}
    return [name for each, names in grouped.items() for name in ([f"{each}:*"] if each in whole else names)]
