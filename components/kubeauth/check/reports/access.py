"""The answers of `who-can` and `what-can`, as plain data that is fit to print."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from kubeauth.check.answers import Answer
from kubeauth.check.placeholders import readable
from kubeauth.check.queries import naming
from kubeauth.check.queries.access import Access, Held
from kubeauth.check.queries.reach import Way
from kubeauth.check.queries.realms import Asked, Reason, Right
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.reports import coverage, wording
from kubeauth.check.resources import InputError, Source
from kubeauth.check.secrecy import scrubber

T = TypeVar("T")
Document = dict[str, Any]
_BROAD, _MOST_BROAD = 50, 8


def who_can(access: Access, asked: Asked) -> Document:
    subjects = [entry(each) for each in discreetly(access, lambda: access.who_can(asked))]
    return _whole(access, question=asked.shown, subjects=subjects, notes=access.notes(asked))


def what_can(access: Access, name: str) -> Document:
    def of(subject: Subject) -> Document:
        becomes = [entry(each) for each in access.whom_can_become(subject)]
        can = [held_entry(each) for each in _telling(access.what_can(subject))]
        return _subject(subject) | {"can": can, "becomes": becomes}

    subjects = discreetly(access, lambda: naming.named(access.subjects, name))
    return _whole(access, subjects=[of(each) for each in subjects])


def discreetly(access: Access, ask: Callable[[], T]) -> T:
    """The error for a slip suggests names from the inputs, and one of those may be a secret."""
    try:
        return ask()
    except InputError as error:
        message = fit_to_print(access.graph.model.sources, str(error))
    raise InputError(message)  # out here, so that it does not carry the first one along


def entry(way: Way) -> Document:
    return _subject(way.subject) | _outcome(way.answer, way.is_direct, way.path)


def unread(sources: Sequence[Source]) -> list[str]:
    """The inputs that may give more access than is shown."""
    gaps = (each for each in coverage.of(sources) if each.status != "read")
    modules = (each for each in coverage.unrelated(sources) if each.is_deployed)
    return [
        *(f"{each.path} is {each.status}: {each.reason}" for each in gaps),
        *(f"{each.path} is {each.reason}; run `terraform init`, or give the plan" for each in modules),
    ]


def line(reason: Reason) -> str:
    return f"{reason.text} ({reason.position})" if reason.position else reason.text


def fit_to_print(sources: Sequence[Source], plain: T, then: Callable[[str], str] = str) -> T:
    """Without secrets, and with each reference as it was written. `then` escapes each text."""
    texts: list[str] = []
    _mapped(plain, texts.append)
    without_secrets = scrubber(sources, texts)
    fit = {each: then(readable(without_secrets(each))) for each in set(texts)}
    changed: T = _mapped(plain, fit.__getitem__)
    return changed


def _mapped(plain: Any, change: Callable[[str], object]) -> Any:
    if isinstance(plain, dict):
        return {key: _mapped(each, change) for key, each in plain.items()}
    if isinstance(plain, list | tuple):
        return [_mapped(each, change) for each in plain]
    return change(plain) if isinstance(plain, str) else plain


def _whole(access: Access, **parts: object) -> Document:
    sources = access.graph.model.sources
    inputs = [each._asdict() for each in coverage.of(sources)]
    if wording.is_all_terraform(sources):
        parts = _for_terraform(parts)
    return fit_to_print(
        sources, {**parts, "unread": unread(sources), "limits": access.limits, "inputs": inputs}
    )


def _for_terraform(plain: Any, key: str = "") -> Any:
    if isinstance(plain, dict):
        return {name: _for_terraform(each, name) for name, each in plain.items()}
    if isinstance(plain, list):
        return [_for_terraform(each) for each in plain]
    return wording.for_terraform(plain) if plain and key == "reason" else plain


def _subject(subject: Subject) -> Document:
    place = subject.resource.location if subject.resource else None
    return {
        "kind": subject.kind,
        "namespace": subject.namespace or None,
        "name": subject.name,
        "title": subject.title,
        "within": subject.within or None,
        "resource": subject.resource and subject.resource.ref,
        "file": place and place.file,
        "line": place and place.line,
    }


def _outcome(answer: Answer, is_direct: bool, path: Iterable[Reason]) -> Document:
    return {
        "verdict": answer.verdict,
        "direct": is_direct,
        "reason": answer.reason if answer.is_unknown else None,
        "path": [line(each) for each in path],
    }


def held_entry(held: Held) -> Document:
    right, way = held
    return {
        "actions": right.actions,
        "resource": right.resource,
        "condition": right.condition or None,
        "realm": right.realm,
        "within": right.within or None,
        "as": next((each.target.title for each in way.steps[::-1] if _is_somebody(each.target)), None),
        "steps": len(way.path),
        **_outcome(held.answer, way.is_direct, held.path),
    }


def _is_somebody(subject: Subject) -> bool:
    """A built-in controller is, although it is not listed."""
    return subject.is_listed or subject.kind == "ServiceAccount"


def _detours_last(held: Held) -> tuple[bool, int]:
    """And the widest of those first. It mostly stands for all that the built-in controllers can do."""
    way = held.way
    is_detour = not (way.is_direct or way.subject.is_listed or way.subject.stands_for)
    return way.answer.is_unknown, 101 - held.right.breadth if is_detour else 0


def _telling(rights: Iterable[Held]) -> Iterator[Held]:
    """Without repeats, and without what a wide right that came earlier gives anyway."""
    seen: set[tuple[Right, str, str]] = set()
    broad: dict[tuple[type, str], list[Right]] = defaultdict(list)
    for held in sorted((each for each in rights if not each.right.is_everyones), key=_detours_last):
        right, verdict = held.right, held.answer.verdict
        is_repeat = (right, right.within, "yes") in seen or (right, right.within, verdict) in seen
        wide = broad[type(right), right.within]
        if is_repeat or (wide and not right.beyond(wide)):
            continue
        seen.add((right, right.within, verdict))
        if verdict == "yes" and right.breadth >= _BROAD:
            wide[:] = sorted([*wide, right], key=lambda each: -each.breadth)[:_MOST_BROAD]
        yield held
