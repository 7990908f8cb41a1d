"""A second hop: a role that assumes another."""

from dataclasses import replace

from kubeauth.check.answers import NO, Answer, all_of
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.guesses import Guesses, decide
from kubeauth.check.graph.aws.iam import Iam
from kubeauth.check.graph.aws.permissions import Context, Session
from kubeauth.check.graph.aws.trust import admits
from kubeauth.check.graph.links import Link
from kubeauth.check.model.aws import IamRole
from kubeauth.check.resources import Resource
from kubeauth.check.rules.workloads.aws.roles import names_role, trust_is_readable
from kubeauth.check.values import Value, part_of
from kubeauth.facts.aws import arns, iam
from kubeauth.facts.aws.iam_evaluation import Request, Role

CHAIN = rule(
    "role-chain-denied",
    "error",
    "The role that logged in may not assume the next role",
    symptom="AccessDenied: ... is not authorized to perform: sts:AssumeRole (or sts:TagSession)",
    fix="Allow the action in both the first role's policy and the second's trust. "
    "Pod Identity's session tags pass on, so it needs sts:TagSession too, "
    "in a statement without a condition on sts:ExternalId.",
)


def reaches_target(
    graph: Graph, session: Session, arn: Value[str], target: Link[IamRole] | None, context: Context
) -> Answer:
    """`target` is what `Iam.role` gives for the ARN. Without one, only the caller's side can be judged."""
    exists, users = names_role(graph, arn, target), list(filter(None, [arn.resource]))
    if target:
        return exists & may_assume(graph, session, target.item, context, users).certain_if(
            not target.is_guess
        )
    caller = session.permissions
    # Within an account, the target's trust alone can allow it.
    if arn.spelled.count(":") < 5 or not caller.role.account.equals(arns.account_of(arn.spelled)).is_no:
        return exists
    for action in iam.assume_actions(tagged=session.is_tagged):
        if caller.may(action, arn.spelled).is_no:
            return exists & caller.blame(NO, CHAIN, f"{action} on {arn.shown}", also=users)
    return exists


def may_assume(
    graph: Graph,
    session: Session,
    target: IamRole,
    context: Context,
    users: list[Resource],
) -> Answer:
    """`users` are the resources that ask for the hop."""
    if not (is_readable := trust_is_readable(graph, target)).is_yes:
        return is_readable
    answers = []
    for action in iam.assume_actions(tagged=session.is_tagged):
        has_external_id = action != iam.TAG_SESSION
        given = {**session.tags, **context}
        keys = {key: value for key, value in given.items() if has_external_id or key != iam.EXTERNAL_ID}
        answers.append(_allows(graph, session, target, Request(action, target.spelled_arn, keys), users))
        if answers[-1].is_no:
            return answers[-1]
    caller = session.permissions.role
    within = session.policy_allows(iam.ASSUME_ROLE, target.spelled_arn, context).otherwise(
        CHAIN,
        at=part_of(caller.resource, "policy"),
        expected=f"sts:AssumeRole on {target.title} in the association's session policy",
        actual="no such permission",
        also=[target.resource, *users],
    )
    return all_of([*answers, within])


def _allows(
    graph: Graph,
    session: Session,
    target: IamRole,
    request: Request,
    users: list[Resource],
) -> Answer:
    caller, action = session.permissions, request.action

    def assumes(guesses: Guesses) -> bool:
        other = graph.part(Iam).permissions(target).as_guessed(guesses)
        return caller.as_guessed(guesses).may_assume(other, replace(request, doubt=guesses))

    answer = decide(target.arn.placeholders, assumes, _is_open)
    if answer.is_no and admits(target, Role(caller.role.spelled_arn, {}).as_caller(request), _is_open).is_no:
        expected, also = f"{action} for {caller.role.title}", [caller.role.resource, *users]
        return NO.otherwise(CHAIN, at=target.trust, expected=expected, actual=target.trust_summary, also=also)
    return caller.blame(answer, CHAIN, f"{action} on {target.title}", also=[target.resource, *users])


def _is_open(key: str) -> bool:
    """Whether the real request may have this condition key, though ours lacks it."""
    return key != iam.EXTERNAL_ID.lower() and not key.startswith(("aws:requesttag/", "aws:multifactor"))
