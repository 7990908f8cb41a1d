"""The containers use the role of their service account, and nothing that the SDKs prefer to it."""

from kubeauth.check.answers import NO, NOT_NEEDED, YES, Answer, all_of, unknown
from kubeauth.check.graph.aws.irsa import IrsaLogin
from kubeauth.check.graph.aws.logins import AwsLogin
from kubeauth.check.graph.kubernetes.environment import variable
from kubeauth.check.model.kubernetes import Container, Workload
from kubeauth.check.proofs import step
from kubeauth.check.rules.workloads.aws.webhook import NO_OTHERS, SHADOWED, is_projected, webhook_serves
from kubeauth.check.values import Known
from kubeauth.facts.addons.aws import eks_webhook
from kubeauth.facts.aws import irsa


@step("credentials", at=lambda login: next(iter(login.workloads), None))
def no_access_key_comes_first(login: AwsLogin) -> Answer:
    answers = (_has_no_key(login, each, one) for each in login.workloads for one in each.all_containers)
    return all_of(answers) if login.workloads else NOT_NEEDED


def _has_no_key(login: AwsLogin, workload: Workload, container: Container) -> Answer:
    for name in (*irsa.KEY_VARIABLES, *irsa.PROFILE_VARIABLES):
        key = variable(login.graph, workload, container, name)
        if key.is_set.is_unknown:
            return key.is_set.explained(f"{workload.safe_title} may have access keys: {key.is_set.reason}")
        if key.is_set.is_yes and name in irsa.PROFILE_VARIABLES:
            return unknown(f"{workload.safe_title} sets {name}, and that profile may come before its role")
        if key.is_set.is_yes:
            actual = f"{name}, which the SDKs prefer"
            return NO.otherwise(SHADOWED, at=key.at, expected=NO_OTHERS, actual=actual, cause=workload)
    return YES


@step("token", at=lambda login: next(iter(login.workloads), None))
def pods_use_the_token(login: IrsaLogin) -> Answer:
    if not login.workloads:
        return NOT_NEEDED
    answers = [
        is_projected(each) for each in login.token_files if each.audience is not login.injected_audience
    ]
    if not login.is_injected:
        return all_of([*answers, login.names_one_role])
    for workload in login.workloads:
        answers += [_leaves_the_role(login, each) for each in workload.all_containers]
        answers.append(webhook_serves(workload, login.account, eks_webhook.IRSA))
    return all_of(answers)


def _leaves_the_role(login: IrsaLogin, container: Container) -> Answer:
    """The webhook sets neither variable in a container that has one of the two."""
    role, file = container.entry(irsa.ROLE_VARIABLE), container.entry(irsa.TOKEN_VARIABLE)
    if isinstance(role, Known) and not login.is_its_role(container.variable(irsa.ROLE_VARIABLE)):
        actual = f"an {irsa.ROLE_VARIABLE} that may be another role's; the webhook leaves it"
        return NO.otherwise(SHADOWED, at=role, expected=NO_OTHERS, actual=actual)
    at, has_both = (role, file.is_set()) if isinstance(role, Known) else (file, ~file.is_set())
    expected = f"both {irsa.ROLE_VARIABLE} and {irsa.TOKEN_VARIABLE}, or neither"
    return has_both.otherwise(SHADOWED, at=at, expected=expected, actual="one, so the webhook adds none")
