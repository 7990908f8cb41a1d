"""An association gives a service account a session of a role."""

from collections.abc import Iterator

from kubeauth.check.answers import Answer, all_of, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.permissions import Document
from kubeauth.check.graph.aws.pod_identity import PodIdentityLogin
from kubeauth.check.model.aws import Association, IamRole, policy_in
from kubeauth.check.model.kubernetes import ServiceAccount
from kubeauth.check.proofs import UNREACHED, outcomes
from kubeauth.check.queries.aws.principals import TAG, Principal, Principals, tags_in, variant
from kubeauth.check.queries.aws.statements import for_action
from kubeauth.check.queries.aws.steps.accounts import ServiceAccounts
from kubeauth.check.queries.aws.targets import Targets
from kubeauth.check.queries.kubernetes import subjects as kubernetes
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.rules.workloads.aws import pod_identity
from kubeauth.check.rules.workloads.aws.associations import association_is_accepted
from kubeauth.check.rules.workloads.aws.eks_nodes import agent_is_installed, nodes_may_ask
from kubeauth.check.rules.workloads.aws.roles import role_exists
from kubeauth.check.values import Known, Value
from kubeauth.facts.aws import iam

# What the account's workloads do with the role does not change who can have it.
_TO_THE_ROLE = (
    association_is_accepted,
    agent_is_installed,
    nodes_may_ask,
    role_exists,
    pod_identity.trust_admits_pods,
    pod_identity.target_role_is_reached,
)


def steps(graph: Graph) -> Iterator[Step]:
    principals = graph.part(Principals)
    for login in PodIdentityLogin.all(graph):
        account, association = kubernetes.of_account(graph, login.account), login.association
        answers = [each.answer for each in outcomes(_TO_THE_ROLE, login)]
        answer = all_of([each for each in answers if each is not UNREACHED] or answers)
        if login.final_link:
            role = _session(graph, login, principals.of(login.final_role), login.final_role)
        else:
            role = principals.outside(_final_arn(association))
        if answer.is_yes and (login.is_guess or not login.final_link):
            answer = unknown(f"which role {association.resource.name} gives to which account is not known")
        yield _step(account, role, association, answer)
        if login.role_link and login.role_link is not login.final_link:
            # EKS assumes the first role for the pod, which gets none of that role's rights.
            first = variant(principals.of(login.role), "on the way")
            yield _step(account, first, association, answer)
        for other, _ in login.repeats:
            doubt = unknown("the account has several associations, of which EKS takes only one")
            yield _step(account, principals.outside(_final_arn(other)), other, doubt)
        if not login.account.is_declared:
            yield from _from_those_it_may_be(graph, login.account, account)


def _final_arn(association: Association) -> Value[str]:
    return association.target_role_arn.or_else(association.role_arn)


def _step(account: Subject, role: Principal, association: Association, answer: Answer) -> Step:
    text = f"gets the role {role.subject.name} by the Pod Identity association {association.resource.name}"
    return Step(account, role.subject, Reason(text, association.resource), answer)


def _session(graph: Graph, login: PodIdentityLogin, role: Principal, thing: IamRole) -> Principal:
    """The role itself, unless the session's tags or its policy make a difference."""
    association, principals = login.association, graph.part(Principals)
    tests_tags = any(
        key.startswith(TAG) for held in role.all_policies for e in held.statements.all for key in e.keys
    )
    may_go_on = bool(for_action(role.policies, iam.ASSUME_ROLE.lower())) or role.subject in graph.part(
        _trusted
    )
    has_policy = not association.session_policy.is_set().is_no
    if not (has_policy or tests_tags or graph.part(_resources_test_tags) or (login.is_tagged and may_go_on)):
        return role
    tags, has_others = tags_in(thing.tags)
    tags |= {key[len(TAG) :]: str(value) for key, value in login.session.tags.items()}
    session = variant(role, association, tags=tags, has_other_tags=has_others, passes_tags=login.is_tagged)
    policy = policy_in(association.session_policy)
    if isinstance(policy, Known):
        document = Document(association.resource, policy.value)
        session.session_policy = [principals.held(document, "has the session policy of {}")]
    elif has_policy:
        session.may_lose = f"the session policy of {association.resource.name} cannot be read"
    if association.tags_disabled.is_on().is_unknown:
        session.tags, session.has_other_tags, session.passes_tags = {}, True, False
    return principals.add(session)


def _trusted(graph: Graph) -> set[Subject]:
    grants = graph.part(Principals).grants
    return {each for target, statement in grants if target.noun == "role" for each in statement.mentioned}


def _resources_test_tags(graph: Graph) -> bool:
    policies = (each.statements for target in graph.part(Targets).all for each in target.policies)
    return any(key.startswith(TAG) for policy in policies for each in policy.all for key in each.keys)


def _from_those_it_may_be(graph: Graph, named: ServiceAccount, subject: Subject) -> Iterator[Step]:
    doubt = unknown(f"which account the association {named.resource.name} is for is not known")
    for each in graph.part(ServiceAccounts).fitting(*named.address):
        is_near = each.place.may_be(named.place) or not (each.place.cluster and named.place.cluster)
        if (
            each.is_declared
            and is_near
            and not each.resource.source.is_another_stack_of(named.resource.source)
        ):
            reason = Reason(f"may be the account that {named.resource.name} names", named.resource)
            yield Step(kubernetes.of_account(graph, each), subject, reason, doubt, is_direct=True)
