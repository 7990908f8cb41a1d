"""EKS Pod Identity."""

from collections.abc import Iterator

from kubeauth.check.answers import NO, NOT_NEEDED, YES, Answer, all_of, unknown, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.iam import Iam
from kubeauth.check.graph.aws.logins import AwsLogin
from kubeauth.check.graph.aws.pod_identity import PodIdentityLogin
from kubeauth.check.graph.aws.tokens import TokenFile, sets, token_files
from kubeauth.check.graph.aws.trust import admits_pod_identity
from kubeauth.check.graph.aws.unassociated import ExpectedPodIdentityLogin
from kubeauth.check.graph.kubernetes.environment import variable
from kubeauth.check.model.kubernetes import Container, Workload
from kubeauth.check.proofs import LoginKind, audit, step
from kubeauth.check.rules.workloads.accounts import account_is_declared, workloads_use_account
from kubeauth.check.rules.workloads.aws.associations import association_is_accepted
from kubeauth.check.rules.workloads.aws.chains import reaches_target
from kubeauth.check.rules.workloads.aws.credentials import no_access_key_comes_first
from kubeauth.check.rules.workloads.aws.eks_nodes import (
    agent_is_installed,
    nodes_may_ask,
    pods_run_on_linux_nodes,
)
from kubeauth.check.rules.workloads.aws.irsa import would_get
from kubeauth.check.rules.workloads.aws.role_policies import policies_are_deployable
from kubeauth.check.rules.workloads.aws.roles import role_exists, trust_is_readable
from kubeauth.check.rules.workloads.aws.webhook import NO_OTHERS, SHADOWED, is_projected, webhook_serves
from kubeauth.check.values import Absent, Hidden, Known
from kubeauth.facts.addons.aws import eks_webhook
from kubeauth.facts.aws import iam, irsa, pod_identity
from kubeauth.facts.aws.eks import POD_IDENTITY_SERVICE

TRUST = rule(
    "pod-identity-trust",
    "error",
    "The role does not trust EKS Pod Identity for this service account",
    symptom="AccessDeniedException: Unauthorized Exception! EKS does not have permissions to assume the "
    "associated role.",
    fix=f"Allow both sts:AssumeRole and sts:TagSession for the service {POD_IDENTITY_SERVICE}, "
    "with conditions that this account meets.",
)
MISSING = rule(
    "pod-identity-association-missing",
    "warning",
    "A role trusts EKS Pod Identity and a service account has no role, but no association joins them",
    symptom="The pod falls back to the node's role, and gets AccessDenied.",
    fix="Declare an aws.eks.PodIdentityAssociation for the role, or add the stack that does.",
)


@step("trust", at=lambda login: login.role)
def trust_admits_pods(login: PodIdentityLogin) -> Answer:
    answer = trust_is_readable(login.graph, login.role)
    for action in iam.assume_actions(tagged=login.is_tagged):
        if answer.is_yes:
            answer = _blame(admits_pod_identity(login.role, action, login.request), login, action)
    return answer


def _blame(is_admitted: Answer, login: AwsLogin, action: str) -> Answer:
    role = login.role
    also = [login.association.resource] if isinstance(login, PodIdentityLogin) else []
    expected = f"{action} for {POD_IDENTITY_SERVICE} and {login.title}"
    if not is_admitted.is_no:
        return is_admitted
    return NO.otherwise(TRUST, at=role.trust, expected=expected, actual=role.trust_summary, also=also)


@step("second hop", at=lambda login: login.final_role)
def target_role_is_reached(login: PodIdentityLogin) -> Answer:
    arn = login.association.target_role_arn
    if arn.is_set().is_no:
        return NOT_NEEDED
    return reaches_target(login.graph, login.first_session, arn, login.target_link, login.hop_context)


@step("token", at=lambda login: next(iter(login.workloads), None))
def no_own_token_comes_first(login: PodIdentityLogin) -> Answer:
    """The SDKs try a token that the pod names before they ask Pod Identity's agent."""
    answers = [webhook_serves(each, login.account, eks_webhook.POD_IDENTITY) for each in login.workloads]
    answers += [_asks_the_agent(login, each, one) for each in login.workloads for one in each.all_containers]
    own = (each for each in token_files(login.workloads, eks_webhook.IRSA) if not each.path.is_set().is_no)
    answers += [_gets_the_same_role(login, each) for each in own if sets(each.container, irsa.ROLE_VARIABLE)]
    given = token_files(login.workloads, eks_webhook.POD_IDENTITY, Known(pod_identity.AUDIENCE))
    answers += [_is_for_the_agent(each) for each in given if each.path.spelled == pod_identity.TOKEN_FILE]
    return all_of(answers) if answers else NOT_NEEDED


def _gets_the_same_role(login: PodIdentityLogin, token: TokenFile) -> Answer:
    arn, audience = token.container.variable(irsa.ROLE_VARIABLE), token.audience
    found = login.graph.part(Iam).role(arn)
    is_same = found and login.role_link and found.item is login.role
    gets_it = is_same and would_get(login.graph, login.account, login.role, audience.spelled).is_yes
    actual = f"{irsa.TOKEN_VARIABLE}, which the SDKs prefer to Pod Identity"
    return (
        is_projected(token) if gets_it else NO.otherwise(SHADOWED, at=arn, expected=NO_OTHERS, actual=actual)
    )


def _is_for_the_agent(token: TokenFile) -> Answer:
    if not (is_there := is_projected(token)).is_yes:
        return is_there
    fix = "Remove the volume: the webhook keeps it in place of its own."
    is_meant = token.audience.equals(pod_identity.AUDIENCE)
    return is_meant.otherwise(SHADOWED, at=token.audience, expected=repr(pod_identity.AUDIENCE), fix=fix)


def _asks_the_agent(login: PodIdentityLogin, workload: Workload, container: Container) -> Answer:
    rivals = [pod_identity.ECS_VARIABLE]
    if not isinstance(container.entry(irsa.ROLE_VARIABLE), Known):
        rivals.append(irsa.TOKEN_VARIABLE)
    found = [name for name in rivals if variable(login.graph, workload, container, name).is_set.is_yes]
    # A pod that was read from a cluster has what the webhook gave it.
    address, token = map(container.variable, pod_identity.AGENT_VARIABLES)
    if address.is_set().is_no or token.spelled != pod_identity.TOKEN_FILE:
        found += [name for name in pod_identity.AGENT_VARIABLES if isinstance(container.entry(name), Known)]
    # The step of the credentials answers for variables that are hidden.
    return unknown(f"{workload.safe_title} sets {found[0]}, so it may not ask the agent") if found else YES


POD_IDENTITY = LoginKind(
    "Pod Identity",
    PodIdentityLogin,
    steps=(
        account_is_declared,
        association_is_accepted,
        agent_is_installed,
        nodes_may_ask,
        pods_run_on_linux_nodes,
        role_exists,
        trust_admits_pods,
        target_role_is_reached,
        policies_are_deployable,
        workloads_use_account,
        no_own_token_comes_first,
        no_access_key_comes_first,
    ),
)


@audit(PodIdentityLogin.all)
def account_has_one_way_to_a_role(graph: Graph, login: PodIdentityLogin) -> Answer:
    arn = login.account.annotations[irsa.ROLE_ANNOTATION]
    found = graph.part(Iam).role(arn)
    if isinstance(arn, Absent) or (isinstance(login.account.annotations, Hidden) and not found):
        return YES
    # On the way to Pod Identity, one role serves both.
    is_same = found and login.role_link and found.item in login.roles[-1:]
    return yes_if(bool(is_same) and not would_get(graph, login.account, login.roles[-1]).is_no).otherwise(
        SHADOWED,
        at=arn,
        expected="one way to get a role",
        actual="a Pod Identity association too, which wins",
        also=[login.resource],
    )


@step("association")
def association_is_declared(login: ExpectedPodIdentityLogin) -> Answer:
    # Without an idle account that could be meant, the association is likely to be where the account is.
    if not login.has_idle_account:
        return unknown("none in the inputs names the role; add the stack that declares it")
    expected = "an association that names the role"
    return NO.otherwise(MISSING, at=login.role.trust, expected=expected, actual="none in the inputs")


@step("trust")
def trust_admits_expected_pods(login: ExpectedPodIdentityLogin) -> Iterator[Answer]:
    yield trust_is_readable(login.graph, login.role)
    # An association that switches the session tags off needs no sts:TagSession.
    for action in iam.assume_actions(tagged=True):
        is_admitted = admits_pod_identity(login.role, action, login.request)
        yield _blame(is_admitted, login, action).certain_if(action == iam.ASSUME_ROLE)


EXPECTED_POD_IDENTITY = LoginKind(
    "Pod Identity",
    ExpectedPodIdentityLogin,
    steps=(association_is_declared, trust_admits_expected_pods, policies_are_deployable),
)
