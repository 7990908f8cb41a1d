"""Finding the subjects that a user names."""

import difflib
from collections.abc import Callable, Iterable
from typing import get_args

from kubeauth.check.queries.subjects import Kind, Subject
from kubeauth.check.resources import InputError
from kubeauth.facts import values
from kubeauth.facts.aws.iam_conditions import like
from kubeauth.facts.aws.wildcards import Wildcard, overlap

KINDS: tuple[str, ...] = get_args(Kind)
_EVENTS = ("pull_request", "branch", "tag", "environment")
_MOST_SHOWN = 10
_SLIP = 1.01
"""In characters."""


def _names(subject: Subject) -> list[str]:
    """Those that say what it is."""
    names = [subject.title, *subject.aliases]
    if subject.kind == "ServiceAccount":
        names += [
            f"{subject.namespace}/{subject.name}",
            f"system:serviceaccount:{subject.namespace}:{subject.name}",
        ]
    return [*names, subject.kind] if subject.kind == "Anyone" else names


def _short_names(subject: Subject) -> list[str]:
    own = (subject.resource.ref, subject.resource.name) if subject.resource else ()
    return [subject.name, *own]


def matching(subjects: Iterable[Subject], pattern: str) -> list[Subject]:
    """`*` stands for any text. A short name must not fit subjects of different titles."""
    pattern, listed = _with_kind_spelled(pattern.strip()), [each for each in subjects if each.is_listed]
    fits: Callable[[str], bool] = (
        (lambda name: like(pattern, name, None)) if "*" in pattern else pattern.__eq__
    )
    if found := [each for each in listed if any(map(fits, _names(each)))]:
        return found
    found = [each for each in listed if pattern in _short_names(each)]
    titles = sorted({each.title for each in found})
    if titles[1:]:
        raise InputError(f"{pattern!r} names several subjects. Write one of: {_some(titles)}.")
    return found


def named(subjects: Iterable[Subject], pattern: str) -> list[Subject]:
    """At least one."""
    listed = [each for each in subjects if each.is_listed]
    if found := matching(listed, pattern):
        return found
    if near := nearest(listed, pattern):
        advice = f"Did you mean {near!r}?"
    else:
        titles = sorted({each.title for each in listed})
        advice = f"They have: {_some(titles)}." if titles else "They have none at all."
    raise InputError(f"The inputs have no subject {pattern!r}. {advice}")


def nearest(subjects: Iterable[Subject], pattern: str) -> str | None:
    kind, _, rest = _with_kind_spelled(pattern).partition("/")
    titles: dict[str, str] = {}
    for each in subjects:
        # A kind in common would make any two names look alike.
        if kind not in KINDS:
            titles |= dict.fromkeys([*_names(each), each.name], each.title)
        elif each.kind == kind:
            titles[each.title.partition("/")[2]] = each.title
    near = values.nearest(rest if kind in KINDS else pattern, titles)
    return titles[near] if near else None


def is_slip(subjects: Iterable[Subject], pattern: str) -> bool:
    """Whether it differs from a subject's title by no more than a typing error."""
    if kind_of(pattern) != "CiTrigger":
        return _is_near(pattern, {each.title for each in subjects})
    # Branches may be named alike, so only the repository and the event count.
    repository, *rest = pattern.split(":")
    has_event = any(like(rest[0], each, None) for each in _EVENTS) if rest else repository.endswith("*")
    known = {each.title.partition(":")[0] for each in subjects if each.kind == "CiTrigger"}
    return not has_event or (repository not in known and _is_near(repository, known))


def _is_near(text: str, others: set[str]) -> bool:
    alike = difflib.get_close_matches(text.lower(), map(str.lower, others), 1, 1 - _SLIP / len(text))
    return bool(alike) and "*" not in text


def may_include(subject: Subject, pattern: str) -> bool:
    """Whether it stands for many, as in a trust with a wildcard, and the pattern fits one of those."""
    ours = [Wildcard.ANY if each == "*" else each for each in _with_kind_spelled(pattern.strip())]
    names = (each for each in _names(subject) if "*" in each and kind_of(each) == kind_of(pattern))
    return any(overlap(ours, [Wildcard.ANY if each == "*" else each for each in name]) for name in names)


def kind_of(pattern: str) -> str | None:
    kind = _with_kind_spelled(pattern.strip()).partition("/")[0]
    return kind if kind in KINDS else None


def _with_kind_spelled(pattern: str) -> str:
    """kubectl writes `serviceaccount/api`. A namespace may be called `user`, so only that kind is folded."""
    kind, slash, rest = pattern.partition("/")
    return (
        f"ServiceAccount/{rest}"
        if slash and "/" in rest and kind.lower() in ("serviceaccount", "sa")
        else pattern
    )


def _some(titles: list[str]) -> str:
    rest = len(titles) - _MOST_SHOWN
    return ", ".join(titles[:_MOST_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")
