"""Questions about one service account, for policy tests."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from kubeauth.check.engine import Run
from kubeauth.check.graph import Graph
from kubeauth.check.model.aws import IamRole
from kubeauth.check.queries import naming
from kubeauth.check.queries.access import Access
from kubeauth.check.queries.aws import subjects as aws
from kubeauth.check.queries.kubernetes import subjects as kubernetes
from kubeauth.check.queries.reach import Way
from kubeauth.check.queries.realms import Asked
from kubeauth.check.queries.subjects import Kind, Subject
from kubeauth.check.reports import access as reports
from kubeauth.check.reports import access_text
from kubeauth.check.reports.graph import tree
from kubeauth.check.reports.report import Report
from kubeauth.check.terminal import plain


@dataclass(frozen=True)
class Answer:
    """True or false. An answer that is not known is neither, and fails any assertion on it."""

    known: bool | None
    """None if it is not known."""
    explanation: str

    def __bool__(self) -> bool:
        if self.known is None:
            raise AssertionError(self.explanation)
        return self.known

    def __repr__(self) -> str:
        return self.explanation


class Account:
    """A Kubernetes service account. Its answers are those of `kubeauth who-can`, by any path."""

    def __init__(self, run: Run, report: Report, name: str, tell: Callable[[str], None]):
        self._graph, self._tell, self._subject = run.graph, tell, _account_named(run.graph, name)
        self._title = f"{self._subject.namespace}/{self._subject.name}"
        self._logins = [each for each in report.logins if each.resource is self._subject.resource]

    def can_assume(self, role: str) -> Answer:
        """Whether it can get the role, Azure identity or Google account with this name, ARN, address or URN.

        That includes a role which trusts it although no annotation names that role.
        """
        wanted = _role_named(self._graph, role)
        ways = self._graph.part(Access).who_can_become([wanted])
        title = f"role {wanted.name}" if wanted.kind == "AwsRole" else wanted.name
        return self._answer(f"can {self._title} assume {title}?", ways)

    def may(
        self, action: str, resource: str, context: Mapping[str, str | Sequence[str]] | None = None
    ) -> Answer:
        """Whether it can do this in AWS, Azure or Google Cloud. `context` gives AWS's condition keys."""
        access, asked = self._graph.part(Access), Asked.of(action, resource, context=context)
        ways = reports.discreetly(access, lambda: access.who_can(asked))
        return self._answer(f"may {self._title} call {action} on {resource}?", ways)

    def _answer(self, question: str, ways: Iterable[Way]) -> Answer:
        sources = self._graph.model.sources
        if way := next((each for each in ways if each.subject == self._subject), None):
            known = True if way.answer.is_yes else None
            lines = list(access_text.subject_lines(reports.fit_to_print(sources, reports.entry(way))))
        else:
            gaps = reports.fit_to_print(sources, reports.unread(sources))
            known, lines = None if gaps else False, [f"not checked: {plain(each)}" for each in gaps]
        if not known and self._logins:
            lines.append(tree(self._logins, colour=False))
        word = {True: "yes", False: "no", None: "not known"}[known]
        explanation = "\n".join([f"{reports.fit_to_print(sources, question)} {word}", *lines])
        self._tell(explanation)
        return Answer(known, explanation)


def _account_named(graph: Graph, name: str) -> Subject:
    """A declared one, or else one that only a trust or a binding names."""
    declared = graph.objects.accounts
    found = [each for each in declared if name in (each.title, each.resource.ref)]
    if not found and (other := _only(graph, ["ServiceAccount"], name)):
        return other
    if len(found) != 1:
        listed = "".join(f"\n  {each.safe_title}  {each.resource.ref}" for each in found or declared)
        raise LookupError(f"expected one service account {name!r}, found {len(found)} among:{listed}")
    return kubernetes.of_account(graph, found[0])


def _role_named(graph: Graph, name: str) -> Subject:
    declared = graph.all(IamRole)
    found = [
        each
        for each in declared
        if name in (each.resource.name, each.name.spelled, each.spelled_arn, each.resource.ref)
    ]
    if not found and (other := _only(graph, ["AwsRole", "AzureIdentity", "GoogleServiceAccount"], name)):
        return other
    if len(found) != 1:
        listed = "".join(f"\n  {each.resource.ref}" for each in found or declared)
        raise LookupError(f"expected one role {name!r}, found {len(found)} among:{listed}")
    return aws.of_identity(graph, found[0])


def _only(graph: Graph, kinds: Sequence[Kind], name: str) -> Subject | None:
    access = graph.part(Access)
    subjects = [each for each in access.subjects if each.kind in kinds]
    found = reports.discreetly(access, lambda: naming.matching(subjects, name))
    return found[0] if len(found) == 1 else None
