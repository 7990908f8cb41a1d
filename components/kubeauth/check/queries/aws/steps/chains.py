"""One principal assumes a role, in its own account or in another."""

from collections.abc import Iterator
from functools import partial

from kubeauth.check.answers import YES, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.ci.subjects import system_of
from kubeauth.check.model.aws import IamRole, principals_of
from kubeauth.check.queries.aws.naming import placeholders_of, plain
from kubeauth.check.queries.aws.principals import ANYONE, Principal, Principals
from kubeauth.check.queries.aws.requests import Call, Context, Verdict, may
from kubeauth.check.queries.aws.statements import SECRET, Statement, for_action
from kubeauth.check.queries.aws.steps.irsa import is_for_a_cluster
from kubeauth.check.queries.aws.steps.pairs import Pairs
from kubeauth.check.queries.aws.targets import Target, Targets
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.values import Known
from kubeauth.facts.aws import iam
from kubeauth.facts.aws.arn_patterns import is_pattern

_ASSUME, _TAG = iam.ASSUME_ROLE.lower(), iam.TAG_SESSION.lower()


def _assumes(graph: Graph, given: Context, caller: Principal, role: Target) -> Verdict:
    verdict = Call(graph, caller, iam.ASSUME_ROLE, role.arn, role, given).verdict()
    if verdict.answer.is_no or not caller.passes_tags:
        return verdict
    tags = {f"aws:requesttag/{key}".lower(): value for key, value in caller.tags.items()}
    tagging = Call(graph, caller, iam.TAG_SESSION, role.arn, role, tags, (iam.EXTERNAL_ID.lower(),))
    return verdict._replace(answer=verdict.answer & tagging.verdict().answer)


def steps(graph: Graph, given: Context) -> Iterator[Step]:
    principals = graph.part(Principals)
    trusting = [
        (role, each)
        for role, each in principals.grants
        if role.noun == "role" and each.action_element(_ASSUME)
    ]
    wide = (role for role, each in trusting if each.is_for_anyone or each.named.accounts)
    only_read = (each for each in graph.part(Targets).all if each.hidden and each.noun == "role")
    roles = list(dict.fromkeys([*wide, *(each for each in only_read if each.thing.resource.external)]))
    pairs = Pairs(graph, (_ASSUME, _TAG), roles, partial(_assumes, graph, given), "can assume {}")
    yield from pairs.steps({each: YES for each in principals.all.values() if not each.is_guest})
    named = ((role, subject) for role, each in trusting for subject in _singled_out(graph, each))
    for role, subject in dict.fromkeys(named):
        for caller in principals.sessions[subject]:
            yield from pairs.pair(caller, role)
    yield from _federated(graph)


def _singled_out(graph: Graph, statement: Statement) -> Iterator[Subject]:
    yield from statement.mentioned
    yield from [ANYONE] if statement.is_for_anyone else []
    for value in statement.mentioned.values():
        if is_pattern(value.spelled):
            fitting = graph.part(Targets).fitting(placeholders_of(graph).as_pattern(value.spelled))
            yield from (
                graph.part(Principals).at(each).subject for each in fitting if each.noun in ("role", "user")
            )


def to_outside(graph: Graph) -> Iterator[Step]:
    """To roles that a policy names, and that are not in the inputs."""
    principals, targets = graph.part(Principals), graph.part(Targets)
    for caller in list(principals.all.values()):
        for statement, reason in for_action(caller.policies, _ASSUME):
            for arn in (
                statement.resources if statement.is_allow and not statement.is_negated("Resource") else ()
            ):
                if ":role/" not in arn or is_pattern(arn) or "${" in arn or targets.exactly(arn):
                    continue
                verdict = may(graph, caller, iam.ASSUME_ROLE, arn)
                if not verdict.answer.is_no:
                    role = principals.outside(Known(arn, reason.resource)).subject
                    doubt = unknown(f"the trust policy of {role.name} is not in the inputs; add its stack")
                    yield Step(caller.subject, role, verdict.own or reason, doubt)


def _federated(graph: Graph) -> Iterator[Step]:
    """The users of an identity provider that is neither a cluster nor a CI system."""
    for role in graph.all(IamRole):
        by_arn = {each.arn: each for each in role.trusted_providers}
        for statement in role.allowing:
            for name in principals_of(statement, "Federated"):
                provider, title = by_arn.get(name), name.partition("-provider/")[2] or name
                if provider and (system_of(provider.issuer) or is_for_a_cluster(graph, role, provider)):
                    continue
                if provider or not (placeholders_of(graph).is_in(title) or ":oidc-provider/" in name):
                    target = graph.part(Principals).of(role).subject
                    reason = Reason(f"can log in as the role {target.name}, which trusts it", role.resource)
                    shown = SECRET if role.resource.secrets else plain(title)
                    doubt = unknown(f"whom {shown} lets have the role is not in the inputs")
                    yield Step(Subject("AwsFederation", shown), target, reason, doubt)
