"""The answer to "who can", with the assertions of a policy test."""

from collections import defaultdict
from typing import Any

from kubeauth.check.queries.access import Access
from kubeauth.check.queries.expectations import Expectation, breaches
from kubeauth.check.queries.realms import Asked
from kubeauth.check.reports import access as reports
from kubeauth.check.reports import access_text
from kubeauth.check.terminal import plain


class Subjects:
    """Those who can do one thing. In a subject's name, `*` stands for any text.

    Each assertion also fails on what is unknown, unless it is given `allow_unknown`. Where a Kubernetes
    question has no namespace or no name, a right for a single one breaks `assert_only` and `assert_never`
    too, unless they are given `allow_narrower`.
    """

    subjects: list[dict[str, Any]]
    """As in the JSON of `kubeauth who-can`."""

    def __init__(self, access: Access, asked: Asked):
        self._access, self._asked = access, asked
        self._document = reports.who_can(access, asked)
        self.subjects = self._document["subjects"]

    def assert_only(self, *subjects: str, allow_unknown: bool = False, allow_narrower: bool = False) -> None:
        """Fails if any other subject can. With no subjects, it fails if anybody can."""
        __tracebackhide__ = True
        self._assert(Expectation(self._asked, _texts(subjects), (), (), allow_unknown, allow_narrower))

    def assert_never(
        self, subject: str, *others: str, allow_unknown: bool = False, allow_narrower: bool = False
    ) -> None:
        """Fails if one of these can."""
        __tracebackhide__ = True
        never = _texts((subject, *others))
        self._assert(Expectation(self._asked, None, never, (), allow_unknown, allow_narrower))

    def assert_always(self, subject: str, *others: str, allow_unknown: bool = False) -> None:
        """Fails if one of these cannot."""
        __tracebackhide__ = True
        self._assert(Expectation(self._asked, always=_texts((subject, *others)), allow_unknown=allow_unknown))

    def _assert(self, expectation: Expectation) -> None:
        __tracebackhide__ = True
        found = [
            (each.expected, each.subject.title, each.way and reports.entry(each.way))
            for each in reports.discreetly(self._access, lambda: breaches(self._access, expectation))
        ]
        blocks: dict[str, list[str]] = defaultdict(list)
        for expected, title, entry in reports.fit_to_print(self._access.graph.model.sources, found):
            lines = access_text.subject_lines(entry) if entry else [f"no       {plain(title)}"]
            blocks[f"Expected that {expected}, but:"] += lines
        if expectation.forbids and not expectation.allow_unknown and (gaps := self._document["unread"]):
            blocks[f"It is not known who else can {self._asked.shown}:"] += map(plain, gaps)
        if blocks:
            raise AssertionError("\n".join(line for head, lines in blocks.items() for line in (head, *lines)))

    def __bool__(self) -> bool:
        raise TypeError("Use assert_only, assert_never or assert_always, or look at `subjects`.")

    def __repr__(self) -> str:
        return access_text.who_can(self._document)


def _texts(subjects: tuple[str, ...]) -> tuple[str, ...]:
    if not all(isinstance(each, str) and each.strip() for each in subjects):
        raise TypeError('Give each subject as a string of its own, like ("shop/api", "Group/admins").')
    return subjects
