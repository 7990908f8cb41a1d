"""The annotation by which a service account names its identity, in any cloud."""

from collections.abc import Iterator
from dataclasses import dataclass

from kubeauth.check.answers import NO, YES, Answer, unknown
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.kubernetes.strays import Stray, strays
from kubeauth.check.graph.logins import AccountLogin, IdentityLogin
from kubeauth.check.model.kubernetes import ServiceAccount
from kubeauth.check.proofs import LoginKind, step
from kubeauth.check.values import Absent, Hidden

NOT_INJECTED = (
    "The pod gets no identity of its own: the SDK finds no credentials, or uses the node's and is denied."
)
MISSPELT = rule(
    "annotation-misspelt",
    "error",
    "The service account's identity annotation is misspelt",
    symptom=NOT_INJECTED,
    fix="Spell the annotation exactly.",
)
MISPLACED = rule(
    "annotation-misplaced",
    "error",
    "The identity annotation is on the workload or among labels, where nothing reads it",
    symptom=NOT_INJECTED,
    fix="Move it to the annotations of the pod's service account.",
)
CHART_IGNORES = rule(
    "helm-annotation-ignored",
    "error",
    "The identity annotation is under a key of the Helm values that the chart does not read",
    symptom=NOT_INJECTED,
    fix="Move it to the values for the chart's service account, usually serviceAccount.annotations, and "
    "keep its name as one key. With create: false, annotate that account yourself.",
)


def is_annotated(login: IdentityLogin) -> Answer:
    """A no blames nothing if the annotation is nowhere: the kind of login has a rule for that."""
    account, annotation = login.account, str(login.annotation)
    if isinstance(account.annotations, Hidden):
        return account.annotations.doubt
    if not isinstance(account.annotations[annotation], Absent):
        return YES
    stray = strays(login.graph, annotation).get(account)
    return _blame(stray, account, annotation) if stray else NO


def _blame(stray: Stray, account: ServiceAccount, annotation: str) -> Answer:
    if ignored := stray.ignored:
        place = f"values.{ignored.right_path}, with create: true" if ignored.right_path else "one key"
        answer = NO.otherwise(
            CHART_IGNORES, at=stray.at, expected=f"{annotation} in {place}", actual="it here"
        )
        # An undeclared account that the chart is told the name of may be annotated elsewhere.
        is_elsewhere = bool(ignored.right_path) and not (
            account.is_declared or account.name.spelled == "default"
        )
        return answer.certain_if(ignored.release.is_whole and not is_elsewhere)
    broken, expected, actual = {
        "key": (MISSPELT, repr(annotation), stray.at.instead(stray.key).shown),
        "labels": (MISPLACED, f"{annotation} in metadata.annotations", "it among the labels"),
        "workload": (MISPLACED, f"{annotation} on the service account", "it on the workload"),
    }[stray.where]
    return NO.otherwise(broken, at=stray.at, expected=expected, actual=actual).certain_if(account.is_whole)


@dataclass(eq=False)
class HiddenLogin(AccountLogin):
    """An account whose annotations are hidden, and may name an identity."""

    @classmethod
    def find(cls, graph: Graph) -> Iterator["HiddenLogin"]:
        for account in graph.objects.accounts:
            if isinstance(account.annotations, Hidden) and not IdentityLogin.of(graph, account):
                yield cls(graph, account)


@step("annotation")
def annotations_are_readable(login: HiddenLogin) -> Answer:
    hidden = login.account.annotations
    return unknown(f"whether it has an identity {hidden.reason}") if isinstance(hidden, Hidden) else YES


HIDDEN = LoginKind("service account", HiddenLogin, [annotations_are_readable], rank=1)
