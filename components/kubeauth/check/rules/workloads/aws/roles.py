"""IAM roles, however a pod reaches them: the role exists, and its trust policy can be read."""

from collections import Counter

from kubeauth.check.answers import NO, YES, Answer, unknown
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.iam import Iam
from kubeauth.check.graph.aws.logins import AwsLogin
from kubeauth.check.graph.links import Link
from kubeauth.check.graph.logins import Unreached
from kubeauth.check.model import StackReference
from kubeauth.check.model.aws import IamRole
from kubeauth.check.placeholders import ANY_TEXT, VARIABLE_DOUBT, doubt_of_references
from kubeauth.check.proofs import step
from kubeauth.check.values import Absent, Hidden, Known, Value
from kubeauth.facts.aws import arns
from kubeauth.facts.values import Invalid

BAD_ARN = rule(
    "role-arn-mismatch",
    "error",
    "The role ARN in an annotation, association or job is malformed, or is no role's",
    symptom="ValidationError: Request ARN is invalid; or AccessDenied, "
    "as for a role that does not trust you.",
    fix="Use the role's arn output, which has its path and its generated name.",
)
MALFORMED_TRUST = rule(
    "role-trust-malformed",
    "error",
    "The role's trust policy is not a policy document",
    symptom="MalformedPolicyDocument",
    fix="Give JSON with a Statement. Build it with Output.json_dumps if it holds Outputs.",
)
_ANY_ROLE = f"arn:{ANY_TEXT}:iam::{ANY_TEXT}:role/{ANY_TEXT}"


@step("role", at=lambda login: login.role)
def role_exists(login: AwsLogin) -> Answer:
    if isinstance(login.role_arn, Absent) and login.annotation:
        raise Unreached
    return names_role(login.graph, login.role_arn, login.role_link) & login.has_no_rival


def names_role(graph: Graph, arn: Value[str], found: Link[IamRole] | None) -> Answer:
    """`found` is what `Iam.role` gives for the ARN."""
    if found:
        return found.answer
    if isinstance(arn, Hidden):
        return unknown(f"its ARN {arn.reason}")
    if arn.is_unfilled:
        return unknown(VARIABLE_DOUBT)
    text, name = arn.spelled, arn.spelled.strip().rpartition("/")[2]
    near = graph.part(Iam).namesake(name)
    expected = f"the ARN of {near.title}" if near else "an ARN like 'arn:aws:iam::111122223333:role/NAME'"
    also = [near.resource] if near else []
    wrong = NO.otherwise(BAD_ARN, at=arn, expected=expected, also=also)
    undeclared = unknown(f"{arn.shown} is not in the inputs; add the stack that declares it")
    if (doubt := doubt_of_references(text)) and not arn.equals(_ANY_ROLE).is_no:
        return undeclared if text.startswith("arn:") else unknown(f"its ARN {doubt}")
    if not arn.is_literal and isinstance(arn, Known):
        return undeclared if not arn.is_definite or _is_role_arn(text) else wrong
    if not _is_role_arn(text):
        return wrong
    if text in graph.model.absent:
        actual = f"{arn.shown}, which IAM does not have"
        return NO.otherwise(BAD_ARN, at=arn, expected="a role that exists", actual=actual, also=also)
    if reason := graph.model.unread.get(text):
        return unknown(reason)
    if near is None:
        return undeclared
    # An account has only one role of a name, so a wrong path is certain.
    is_it = near.name.equals(name) & near.account.equals(arns.account_of(text))
    return wrong.certain_if(is_it.is_yes and near.arn.is_literal)


def _is_role_arn(text: str) -> bool:
    try:
        arns.role_arn(text)
    except Invalid:
        return False
    return True


def trust_is_readable(graph: Graph, role: IamRole) -> Answer:
    trust = role.trust
    if isinstance(trust, Hidden):
        stacks = graph.model.among(role.trust_text.made_from, StackReference)
        unanswered = ", ".join(each.name.shown for each in stacks if isinstance(each.outputs, Hidden))
        if unanswered and role.resource.source.kind == "program":
            return unknown(f"it is made from the outputs of {unanswered}; add that stack's export or folder")
        return unknown(f"it {trust.reason}")
    if not isinstance(trust, Known):
        return NO.otherwise(MALFORMED_TRUST, at=trust, expected="a policy document", actual="something else")
    return graph.part(_statements_are_accepted, role)


def _statements_are_accepted(graph: Graph, role: IamRole) -> Answer:
    statements = role.statements
    sids = Counter(sid for each in statements if isinstance(sid := each.get("Sid"), str) and sid)
    if any({"Resource", "NotResource"} & each.keys() for each in statements):
        expected, actual = "no Resource or NotResource", "one"
        fix = "Remove the Resource: a trust policy applies to its own role, and IAM refuses the element."
    elif any(each.keys().isdisjoint(("Principal", "NotPrincipal")) for each in statements):
        expected, actual = "a Principal in each statement", "a statement without one"
        fix = "Name who is trusted. Permissions belong in another policy of the role."
    elif any(count > 1 and role.trust.instead(sid).is_definite for sid, count in sids.items()):
        expected, actual, fix = "a different Sid in each statement", "one twice", "Rename or remove one."
    else:
        return YES
    refused = NO.otherwise(MALFORMED_TRUST, at=role.trust, expected=expected, actual=actual, fix=fix)
    # A statement may be built from parts that are hidden.
    return refused.certain_if(role.trust_text.is_literal or "Resource" in expected)
