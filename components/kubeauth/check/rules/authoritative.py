"""IAM resources, in any cloud, that own a whole list and so remove what other resources put on it."""

from typing import Any

from kubeauth.check.answers import YES, Answer, all_of, unknown
from kubeauth.check.findings import rule
from kubeauth.check.resources import Resource
from kubeauth.check.values import Value

CONFLICT = rule(
    "iam-authoritative-conflict",
    "error",
    "An authoritative IAM resource removes access that another resource grants",
    symptom="Access comes and goes from one deploy to the next, and both deploys succeed.",
    fix="Use only additive resources (RolePolicyAttachment, RolePolicy, IAMMember), "
    "or list everything in the authoritative one.",
)
AUTHORITATIVE = rule(
    "iam-authoritative",
    "warning",
    "An authoritative IAM resource takes access away from everyone that it does not list",
    symptom="Roles and members that other stacks or tools set up lose their access.",
    fix="Use RolePolicyAttachment on AWS, and IAMMember on Google Cloud.",
)
_LISTS = {
    "all",
    "roles",
    "members",
    "policy_data",
    "policy_arns",
    "policy_names",
    "managed_policy_arns",
    "inline_policy",
}


def removed_by(is_listed: Answer, owners_list: Value[Any], grant: Resource) -> Answer:
    # Then a deploy never brings the list back to what it declares.
    if owners_list.resource and not _LISTS.isdisjoint(owners_list.resource.ignored):
        return YES
    expected = f"it to include what {grant.name} grants"
    return is_listed.otherwise(
        CONFLICT, at=owners_list, expected=expected, actual="it left out", also=[grant]
    )


def stays_granted(no_conflict: Answer) -> Answer:
    """For a step. It is a permission that comes and goes, which leaves the login in doubt."""
    return (
        all_of(
            unknown(
                f"{each.resources[0].name} removes what {each.resources[1].name} grants ({CONFLICT.name})"
            )
            for each in no_conflict.faults
        )
        if no_conflict.is_no
        else no_conflict
    )
