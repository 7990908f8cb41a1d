"""What is put on a role: IAM's limits, and resources that undo each other."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from kubeauth.check.answers import NO, Answer, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.iam import Iam
from kubeauth.check.graph.aws.logins import AwsLogin
from kubeauth.check.model.aws import Attachment, IamRole, policy_in
from kubeauth.check.proofs import audit, step
from kubeauth.check.rules.authoritative import AUTHORITATIVE, removed_by, stays_granted
from kubeauth.check.rules.renamed_grants import none_is_revoked
from kubeauth.check.values import Known, part_of
from kubeauth.facts.aws import iam

LIMIT = rule(
    "role-over-limit",
    "error",
    "The role's policies are too large or too many for IAM",
    symptom="LimitExceeded, part of the way through the deploy.",
    fix="Split the role or its policies. If AWS has raised your quota, waive this.",
)
REPEATED = rule(
    "iam-attachment-repeated",
    "warning",
    "Two resources attach the same policy to the same role",
    symptom="Removing or replacing either detaches the policy, while the other still shows it as attached.",
    fix="Keep one. Before you remove the other, deploy it with retain_on_delete=True.",
)


@step("policies", at=lambda login: login.role)
def policies_are_deployable(login: AwsLogin) -> Iterator[Answer]:
    for role in login.roles:
        yield role_is_within_limits(login.graph, role)
        yield stays_granted(no_list_removes_a_policy(login.graph, role))
        permissions = login.graph.part(Iam).permissions(role)
        yield from none_is_revoked(login.graph, chain(permissions.attachments, permissions.inline))


@audit(IamRole)
def role_is_within_limits(graph: Graph, role: IamRole) -> Iterator[Answer]:
    # What is deployed was within the limits.
    if role.resource.external or role.resource.source.is_deployed:
        return
    permissions = graph.part(Iam).permissions(role)
    inline = [policy_in(each.document) for each in permissions.inline]
    # An exclusive list repeats the attachments.
    attached = {each.arn.spelled if each.arn.is_definite else each for each in permissions.attached}
    sizes = [
        iam.size(json.dumps(each.value)) if isinstance(each, Known) else 0 for each in (role.trust, *inline)
    ]
    for what, size, limit, is_fixed in (
        ("inline policies", sum(sizes[1:]), iam.INLINE_POLICY_LIMIT, True),
        (role.trust.path, sizes[0], iam.TRUST_POLICY_QUOTA, False),
        ("managed policies", len(attached), iam.MANAGED_POLICY_QUOTA, False),
    ):
        at, expected = part_of(role.resource, what), f"a size of at most {limit}"
        yield (
            yes_if(size <= limit)
            .otherwise(LIMIT, at=at, expected=expected, actual=str(size))
            .certain_if(is_fixed)
        )


@audit(IamRole)
def no_list_removes_a_policy(graph: Graph, role: IamRole) -> Iterator[Answer]:
    links = graph.part(Iam)
    permissions = links.permissions(role)
    for by, arn in permissions.attached:
        for owner in permissions.attachments:
            if owner.owns_roles and owner is not by:
                yield removed_by(owner.policy_arns.includes(arn), owner.policy_arns, by.resource)
        for owner in links.account_wide(arn):
            is_beside = (
                owner.resource.source is role.resource.source
                and owner.resource.provider == role.resource.provider
            )
            if owner not in permissions.attachments and (is_beside or ":aws:policy/" not in arn.spelled):
                is_listed = hidden[0].doubt if (hidden := owner.role_names.hidden_parts) else NO
                yield removed_by(is_listed, owner.role_names, by.resource)
    for policy in permissions.inline:
        for keeper in permissions.inline_lists if policy.resource is not role.resource else ():
            yield removed_by(keeper.names.includes(policy.name), keeper.names, policy.resource)


@audit(IamRole)
def no_attachment_is_repeated(graph: Graph, role: IamRole) -> Iterator[Answer]:
    by_policy: dict[object, list[Attachment]] = defaultdict(list)
    links = graph.part(Iam)
    for by, arn in links.permissions(role).attached:
        if not (by.owns_roles or by.owns_policy or by.resource.external or by.resource.guarded):
            found = links.policy(arn)
            by_policy[found.item if found else arn.spelled if arn.is_definite else by].append(by)
    for first, *others in by_policy.values():
        are_safe = all(
            each.spares_twins and each.resource.source is first.resource.source for each in (first, *others)
        )
        # One stack may be given twice, as an export and as a program.
        also = [each.resource for each in others if each.resource.ref != first.resource.ref]
        yield yes_if(not also or are_safe).otherwise(
            REPEATED,
            at=first.policy_arns,
            expected="one attachment",
            actual=str(len(also) + 1),
            also=[*also, role.resource],
        )


@audit(Attachment)
def attachment_is_additive(graph: Graph, attachment: Attachment) -> Answer:
    return yes_if(not attachment.owns_policy).otherwise(
        AUTHORITATIVE,
        at=part_of(attachment.resource, "type"),
        expected="RolePolicyAttachment",
        actual="PolicyAttachment, which is exclusive across the account",
    )
