"""Whether a request for a node certificate gets approved. The token itself works, so no verdict changes."""

from kubeauth.check.answers import NOT_NEEDED, Answer, any_of
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.kubernetes import rbac
from kubeauth.check.graph.nodes.bootstrap_tokens import BootstrapLogin
from kubeauth.check.model.kubernetes import KubeObject, ServiceAccount
from kubeauth.check.proofs import audit
from kubeauth.check.rules.nodes.bootstrap_tokens import is_refused
from kubeauth.check.values import part_of
from kubeauth.facts.kubernetes import bootstrap

UNAPPROVED = rule(
    "node-certificate-unapproved",
    "warning",
    "A token can request a node certificate, but nothing approves the request",
    symptom="The request stays Pending, and the node never joins.",
    fix=f"Bind the ClusterRole {bootstrap.APPROVE_ROLE} to the same subject. If a person or another "
    f"controller approves, annotate the binding with {bootstrap.APPROVAL_ANNOTATION}: {bootstrap.BY_HAND}.",
)


def _accounts_that_may_ask(graph: Graph) -> list[ServiceAccount]:
    roles = {each.body["roleRef"]["name"].spelled for each in graph.objects.of_kind("ClusterRoleBinding")}
    return graph.objects.accounts if bootstrap.REQUEST_ROLE in roles else []


@audit(_accounts_that_may_ask)
def account_is_approved(graph: Graph, account: ServiceAccount) -> Answer:
    return _is_approved(account, rbac.grants(graph, rbac.subjects_of(account), account.place))


@audit(BootstrapLogin.all)
def token_is_approved(graph: Graph, login: BootstrapLogin) -> Answer:
    if bootstrap.KUBEADM_GROUP in login.groups or is_refused(login):
        return NOT_NEEDED
    return _is_approved(login.secret, login.grants)


def _is_approved(holder: KubeObject, grants: rbac.Grants) -> Answer:
    approval = f"{bootstrap.CSR_RESOURCE}/{bootstrap.APPROVAL_SUBRESOURCE}"
    answer = grants.of_known_roles.allow("create", bootstrap.CSR_GROUP, approval)
    # A role of one's own that creates requests may be for another signer, with its own approver.
    if not (answer.is_no and (asking := grants.bound_to(bootstrap.REQUEST_ROLE))):
        return NOT_NEEDED
    notes = (each.annotations[bootstrap.APPROVAL_ANNOTATION] for each in asking)
    return any_of(each.equals(bootstrap.BY_HAND) for each in notes).otherwise(
        UNAPPROVED,
        at=part_of(asking[0].resource, "RBAC"),
        expected=f"a ClusterRoleBinding to {bootstrap.APPROVE_ROLE}",
        actual=f"only one to {bootstrap.REQUEST_ROLE}",
        also=[each.resource for each in (*asking[1:], holder)],
        cause=tuple(asking),
    )
