"""What a team expects of the answer to "who can", and where the answer differs."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from kubeauth.check.queries import naming
from kubeauth.check.queries.access import Access
from kubeauth.check.queries.reach import Way
from kubeauth.check.queries.realms import Asked
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.resources import InputError

# Nothing declares the others, so one of those is in the inputs only while it has some access.
_DECLARED_KINDS = ("ServiceAccount", "AwsRole", "AzureIdentity", "GoogleServiceAccount", "CiJob")
_EVERY_USER = "Group/system:authenticated"


class Expectation(NamedTuple):
    asked: Asked
    only: Sequence[str] | None = None
    """No other subject can. These need not be able to."""
    never: Sequence[str] = ()
    always: Sequence[str] = ()
    allow_unknown: bool = False
    allow_narrower: bool = False
    """Whether `only` and `never` let pass a right for one namespace or name, where the question has none."""

    @property
    def forbids(self) -> bool:
        return self.only is not None or bool(self.never)


class Breach(NamedTuple):
    expected: str
    subject: Subject
    way: Way | None
    """None if the subject cannot."""

    @property
    def is_certain(self) -> bool:
        return self.way is None or self.way.answer.is_yes


def breaches(access: Access, expectation: Expectation) -> list[Breach]:
    if slips := access.slips(expectation.asked):
        raise InputError(slips[0])
    found = _breaches(access, expectation)
    return [each for each in found if each.is_certain or not expectation.allow_unknown]


def _breaches(access: Access, expectation: Expectation) -> Iterator[Breach]:
    question = expectation.asked.shown

    @cache
    def able(in_part: bool) -> dict[Subject, Way]:
        return {each.subject: each for each in access.who_can(expectation.asked._replace(in_part=in_part))}

    in_part = (
        expectation.forbids and expectation.asked.realm == "kubernetes" and not expectation.allow_narrower
    )
    ways = able(in_part)
    if expectation.only is not None:
        allowed = {one for each in expectation.only for one in naming.matching(access.subjects, each)}
        expected = f"{'only ' + ', '.join(expectation.only) if expectation.only else 'nobody'} can {question}"
        yield from (Breach(expected, each, way) for each, way in ways.items() if each not in allowed)
    for pattern in expectation.never:
        meant = _forbidden(access, pattern, list(ways))
        yield from (
            Breach(f"{pattern} cannot {question}", each, ways[each]) for each in ways if each in meant
        )
    for pattern in expectation.always:
        ways = able(False)
        for each in naming.named(access.subjects, pattern):
            if each not in ways or ways[each].answer.is_unknown:
                yield Breach(f"{pattern} can {question}", each, ways.get(each))


def _forbidden(access: Access, pattern: str, able: list[Subject]) -> set[Subject]:
    """A misspelt name must not pass for one without access, and neither must one that is in a wider set."""
    kind, found = naming.kind_of(pattern), naming.matching(access.subjects, pattern)
    is_open = "*" in pattern or not found
    wider = [each for each in able if is_open and naming.may_include(each, pattern)]
    if not (found or wider) and (
        kind is None or kind in _DECLARED_KINDS or naming.is_slip(access.subjects, pattern)
    ):
        naming.named(access.subjects, pattern)
    if is_open and kind != "Anyone":
        is_user = kind in (None, "User", "Group", "ServiceAccount")
        wider += [each for each in able if each.kind in ("Anyone", "Unknown") and not found]
        wider += [each for each in able if each.title == _EVERY_USER and is_user and not found]
    return {*found, *wider}
