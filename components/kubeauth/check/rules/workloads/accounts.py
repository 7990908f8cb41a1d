"""The steps that the logins of all clouds share: the service account exists, and its workloads use it."""

from collections.abc import Iterator

from kubeauth.check.answers import NO, NOT_NEEDED, YES, Answer, all_of, unknown
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.external_dns.instances import instances
from kubeauth.check.graph.kubernetes.near_misses import Unlinked, near_miss, rivals
from kubeauth.check.graph.logins import IdentityLogin
from kubeauth.check.graph.secrets.classes import Classes
from kubeauth.check.graph.secrets.mounts import secret_references
from kubeauth.check.model.kubernetes import ServiceAccount, Workload
from kubeauth.check.proofs import audit, step
from kubeauth.check.rules.workloads.annotations import NOT_INJECTED
from kubeauth.check.rules.workloads.projected_tokens import tokens_are_usable
from kubeauth.check.values import Value

NOT_USED = rule(
    "workload-ignores-account",
    "warning",
    "A workload does not use the service account that has an identity in its namespace",
    symptom=NOT_INJECTED,
    fix="Set serviceAccountName in the pod template.",
)
NOT_FOUND = rule(
    "account-not-found",
    "warning",
    "A service account is referred to by a name or namespace that is slightly wrong",
    symptom='error looking up service account: serviceaccount "NAME" not found; or the pod gets no identity.',
    fix="Refer to the service account by the namespace and name that it is declared with. Without "
    "metadata.name, Pulumi adds a random suffix.",
)


@step("service account")
def account_is_declared(login: IdentityLogin) -> Answer:
    account = login.account
    if account.is_presumed:
        path = account.annotations.path
        return unknown(f"it is not known whether the chart reads {path}; check `helm template`")
    if login.is_expected:
        return unknown(
            f"no input shows that {login.title} uses it; add the stack or the manifests that declare it"
        )
    if rival := login.graph.part(rivals).get(account):
        return unknown(
            f"{rival.resource.name} declares it again with another identity, "
            "and the last to be applied wins; keep one"
        )
    return account_exists(login.graph, account, login.account_name)


def account_exists(graph: Graph, account: ServiceAccount, named_at: Value[str]) -> Answer:
    # Every namespace has a default account.
    if account.is_declared or account.name.spelled == "default":
        return YES
    near = near_miss(graph, account)
    if near is None:
        return unknown("it is only referred to; add the stack or the manifests that declare it")
    expected, actual = near.shown_title, account.shown_title
    return NO.otherwise(NOT_FOUND, at=named_at, expected=expected, actual=actual, also=[near.resource])


@step("workloads", at=lambda login: next(iter(login.workloads), None))
def workloads_use_account(login: IdentityLogin) -> Answer:
    answers = [*_near_misses(login), *(tokens_are_usable(login.graph, each) for each in login.workloads)]
    return all_of(answers) if answers else NOT_NEEDED


def _near_misses(login: IdentityLogin) -> Iterator[Answer]:
    account, unlinked = login.account, login.graph.part(Unlinked)
    if workload := unlinked.missed.get(account):
        yield _misses(login.graph, workload, account)
    if workload := unlinked.ignored.get(account):
        yield _ignores(workload, account)
    if workload := login.graph.part(_untried).get(account):
        yield unknown(
            f"several roots declare this account, and {workload.resource.name} does not say which cluster "
            "it is for; check its folder with one of those roots"
        )
    if workload := unlinked.may_use(account):
        where = f" ({workload.resource.location})" if workload.resource.position else ""
        yield unknown(
            f"which account {workload.resource.name} uses is not known{where}; "
            "fill in its namespace and account, or leave it out of the check"
        )


def _untried(graph: Graph) -> dict[ServiceAccount, Workload]:
    """A mount or external-dns has further steps, which are not followed for each cluster in turn."""
    shared = graph.objects.shared
    if not shared:
        return {}
    classes = graph.part(Classes)
    users = [
        *(each.workload for each in graph.part(instances)),
        *(each for each in shared if any(volume["csi"].spelled for volume in each.volumes)),
        *(each for each in shared if classes.all and any(secret_references(each))),
    ]
    return {account: each for each in users for account in shared.get(each, ())}


@audit(lambda graph: graph.objects.workloads)
def workload_finds_its_account(graph: Graph, workload: Workload) -> Iterator[Answer]:
    unlinked = graph.part(Unlinked)
    if account := unlinked.misnamed.get(workload):
        yield _misses(graph, workload, account)
    if account := unlinked.neighbours.get(workload):
        yield _ignores(workload, account)


def _misses(graph: Graph, workload: Workload, account: ServiceAccount) -> Answer:
    return NO.otherwise(
        NOT_FOUND,
        at=workload.account_name,
        expected=account.safe_title,
        actual=graph.objects.account_of(workload).shown_title,
        also=[account.resource],
        cause=workload,
    )


def _ignores(workload: Workload, account: ServiceAccount) -> Answer:
    name = workload.account_name
    if doubt := workload.resource.doubt or account.resource.doubt:
        return unknown(doubt)
    return NO.otherwise(
        NOT_USED, at=name, expected=account.name.shown, also=[account.resource], cause=workload
    )
