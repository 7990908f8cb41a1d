"""Changing a resource, to get more than one was given: its policy, or the code that it runs."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from kubeauth.check.answers import YES, Answer, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.model.storage import AwsResource
from kubeauth.check.queries.aws.principals import Principal, Principals, variant
from kubeauth.check.queries.aws.requests import does, may
from kubeauth.check.queries.aws.searches import applicable, resolved
from kubeauth.check.queries.aws.statements import Held, Statement, Statements
from kubeauth.check.queries.aws.steps.pairs import Pairs
from kubeauth.check.queries.aws.targets import Targets, with_parts
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.facts.actions import listed
from kubeauth.facts.aws import catalogue, iam
from kubeauth.facts.aws.arn_patterns import FILLER, is_pattern, typical

_SETTING_POLICY = listed(
    "{dynamodb,kinesis,secretsmanager}:PutResourcePolicy {lambda,sns,sqs}:AddPermission "
    "ecr:SetRepositoryPolicy elasticfilesystem:PutFileSystemPolicy kms:PutKeyPolicy s3:PutBucketPolicy "
    "sns:SetTopicAttributes sqs:SetQueueAttributes"
)
# What each action lets its caller give itself.
_GIVES = {each: (f"{each.partition(':')[0]}:*",) for each in _SETTING_POLICY} | {
    "kms:CreateGrant": listed("kms:{Decrypt,Encrypt,GenerateDataKey*,GenerateMac,ReEncrypt*,Sign,Verify*}")
}
_ONLY_FOR_SERVICES = "kms:grantisforawsresource"
_SETTING_CODE = "lambda:UpdateFunctionCode"
_WHICH = unknown("a resource's policy may keep it from changing that policy")


def to_functions(graph: Graph) -> Iterator[Step]:
    """Whoever writes a function's code has its role."""
    principals, targets = graph.part(Principals), graph.part(Targets)
    able = {each: YES for each in principals.all.values() if each.mentions(_SETTING_CODE)}
    functions = [each for each in graph.all(AwsResource) if able and not each.role_arn.is_set().is_no]
    roles = {targets.of[each]: principals.outside(each.role_arn).subject for each in functions}
    judge, words = partial(does, graph, _SETTING_CODE), "can change the code of {}, and so use its role"
    yield from Pairs(graph, [_SETTING_CODE.lower()], list(roles), judge, words, roles).steps(able)


def to_granted(graph: Graph) -> Iterator[Step]:
    """From a principal to itself with what it can write into resources' policies. Each Deny still counts."""
    principals = graph.part(Principals)
    for caller in list(principals.all.values()):
        for number, ((reason, answer), allowed) in enumerate(_gains(graph, caller).items()):
            own = Statements(graph, {"Version": iam.POLICY_VERSION, "Statement": allowed})
            given = Held(own, Reason("then has a grant of its choice", reason.resource))
            denying = (each for each in caller.policies if each.statements.has_denials)
            granted = principals.add(variant(caller, ("granted", number), policies=[given, *denying]))
            yield Step(caller.subject, granted.subject, reason, answer)


def _gains(graph: Graph, caller: Principal) -> dict[tuple[Reason, Answer], list[dict[str, Any]]]:
    found = defaultdict(list)
    for statements, reason in caller.policies:
        for statement, action in graph.part(_granting, statements):
            patterns = (resolved(statement, each, caller.context, "*") for each in statement.resources)
            known = catalogue.named(action) or catalogue.Action(action)
            for arn in (one for each in patterns for one in applicable(graph, known, each)):
                answer = may(graph, caller, action, typical(arn)).answer & (
                    _WHICH if is_pattern(arn) else YES
                )
                if not answer.is_no:
                    why = Reason(f"{reason.text}, so it can give itself more with {action}", reason.resource)
                    allowed = {"Action": list(_GIVES[action]), "Resource": with_parts(arn)}
                    found[why, answer].append({"Effect": "Allow", **allowed})
    return found


def _granting(_: Graph, statements: Statements) -> list[tuple[Statement, str]]:
    """But for those that allow a whole service already, or all of it but some actions."""
    return [
        (each, action)
        for action in _GIVES
        for each in statements.for_action(action.lower())
        if each.is_allow
        and _ONLY_FOR_SERVICES not in each.keys
        and not each.action_element(f"{action.partition(':')[0]}:{FILLER}")
    ]
