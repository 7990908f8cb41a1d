"""IAM roles for service accounts."""

from kubeauth.check.answers import NOT_NEEDED, Answer, all_of
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.irsa import ExpectedIrsaLogin, IrsaLogin
from kubeauth.check.graph.operators.uses import may_be_given_an_identity, uses_of
from kubeauth.check.model.aws import IamRole
from kubeauth.check.model.kubernetes import ServiceAccount
from kubeauth.check.proofs import LoginKind, outcomes, step
from kubeauth.check.rules.workloads.accounts import account_is_declared, workloads_use_account
from kubeauth.check.rules.workloads.annotations import is_annotated
from kubeauth.check.rules.workloads.aws.credentials import no_access_key_comes_first, pods_use_the_token
from kubeauth.check.rules.workloads.aws.irsa_providers import (
    audience_is_accepted,
    issuer_is_registered,
    issuer_is_the_clusters,
)
from kubeauth.check.rules.workloads.aws.irsa_trust import trust_admits_account
from kubeauth.check.rules.workloads.aws.role_policies import policies_are_deployable
from kubeauth.check.rules.workloads.aws.roles import role_exists
from kubeauth.facts.aws import irsa

ANNOTATION_MISSING = rule(
    "irsa-annotation-missing",
    "error",
    "A role trusts the service account, but the account has no annotation that names the role",
    symptom="The pod falls back to the node's role, and gets AccessDenied.",
    fix=f"Annotate the service account with {irsa.ROLE_ANNOTATION}: the role's ARN.",
)


@step("annotation")
def account_names_role(login: IrsaLogin) -> Answer:
    if login.own_roles and not login.is_injected:
        return NOT_NEEDED
    answer, role = is_annotated(login), login.trusted_by
    if answer.faults or role is None:
        return answer
    at = login.account.annotations[irsa.ROLE_ANNOTATION]
    # An operator may fetch the account's token itself, and then needs no annotation.
    own = (each for each in login.workloads if each not in login.graph.objects.shared)
    is_needed = any(not each.chart or "external-dns" in each.chart for each in own)
    uses = uses_of(login.graph, login.account, "aws")
    is_needed |= any(not (each.is_guess or each.may_act_as_node or each.identity.spelled) for each in uses)
    # Nor does an account whose association is in another stack.
    is_certain = is_needed and not (role.trusts_pod_identity or login.is_role_used)
    is_certain &= not may_be_given_an_identity(login.graph, login.account, "aws")
    blamed = answer.otherwise(
        ANNOTATION_MISSING, at=at, expected=f"the ARN of {role.title}", also=[role.resource]
    )
    return blamed.certain_if(is_certain)


TOKEN_STEPS = (issuer_is_the_clusters, trust_admits_account, issuer_is_registered, audience_is_accepted)
IRSA = LoginKind(
    "IRSA",
    IrsaLogin,
    steps=(
        account_is_declared,
        account_names_role,
        role_exists,
        *TOKEN_STEPS,
        policies_are_deployable,
        workloads_use_account,
        pods_use_the_token,
        no_access_key_comes_first,
    ),
)
EXPECTED_IRSA = LoginKind(
    "IRSA",
    ExpectedIrsaLogin,
    steps=(
        account_is_declared,
        trust_admits_account,
        issuer_is_registered,
        audience_is_accepted,
        policies_are_deployable,
    ),
)


def would_get(graph: Graph, account: ServiceAccount, role: IamRole, audience: str | None = None) -> Answer:
    """Whether the account's token is good for the role, whichever role it names."""
    return all_of(
        each.answer for each in outcomes(TOKEN_STEPS, IrsaLogin.trial(graph, account, role, audience))
    )
