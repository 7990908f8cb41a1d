"""What questions about Azure and about Google have in common."""

from collections.abc import Callable, Collection, Iterable
from difflib import SequenceMatcher, get_close_matches
from itertools import islice
from typing import TypeVar

from kubeauth.check.answers import Answer, unknown
from kubeauth.check.resources import InputError, Resource
from kubeauth.facts import actions, values

T = TypeVar("T")
AS_TYPED = "!"
"""After an action, it says that the action exists although kubeauth does not know it."""
_MOST_SHOWN, _MOST_COMPARED = 5, 500
_ALIKE = 0.8  # any two of Azure's actions have much in common


def actions_meant(typed: str, known: Collection[str], what: str) -> tuple[str, list[str]]:
    """The pattern, and the known actions that it stands for. There may be none only after AS_TYPED."""
    pattern = typed.removesuffix(AS_TYPED)
    found = [each for each in known if actions.covers(pattern, each)]
    if not found and pattern == typed:
        near = values.nearest(pattern, known) or ""
        if SequenceMatcher(None, near.lower(), pattern.lower()).ratio() < _ALIKE:
            near = ""
        raise InputError(
            f"{typed!r} is not {what} that kubeauth knows. {f'Did you mean {near!r}? ' if near else ''}"
            f"If it is new, or of a service that kubeauth has no data on, write '{typed}{AS_TYPED}'."
        )
    return pattern, found


def declared_as(typed: str, things: Iterable[tuple[T, Resource, str]], form: str) -> T:
    """The thing with that address, or else with that label or name. `form` says what else to write."""
    things = list(things)
    found = [each for each in things if each[1].ref == typed] or [
        each for each in things if typed.lower() in (each[1].name.lower(), each[2].lower())
    ]
    found = [each for each in found if not each[1].external] or found
    if len(found) == 1:
        return found[0][0]
    if found:
        refs = sorted({resource.ref for _, resource, _ in found})
        advice = (
            f"Write one of: {', '.join(refs[:_MOST_SHOWN])}." if refs[1:] else "Give fewer inputs at once."
        )
        raise InputError(f"{typed!r} names {len(found)} resources. {advice}")
    near = values.nearest(typed, (each for _, resource, name in things for each in (name, resource.ref)))
    advice = f"Did you mean {near!r}? " if near else ""
    raise InputError(f"The inputs declare no resource {typed!r}. {advice}{form}")


def unnamed(shown: str, others: Iterable[str]) -> list[str]:
    """A slip in a name would otherwise look like a resource that few can use."""
    near = get_close_matches(shown, list(islice(others, _MOST_COMPARED)), 1, 0.85)
    advice = f" Did you mean {near[0]}?" if near else ""
    return [f"No input names {shown}, so grants on it are not seen.{advice}"]


def in_part(is_inside: Answer, shown: Callable[[], str]) -> Answer:
    """For a grant on something inside what was asked about."""
    return is_inside if is_inside.is_no else unknown(f"it has that only on {shown()}; ask about that")
