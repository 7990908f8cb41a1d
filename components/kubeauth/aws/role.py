"""The IAM role of a workload and its permissions, however the pod logs in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, TypedDict

import pulumi
import pulumi_aws as aws
from pulumi import Input, Output

from kubeauth.aws.grant import Grant
from kubeauth.aws.role_edits import ATTACHMENT, NAMED_ROLE, keep_shared_attachments, refuse_new_path
from kubeauth.component import plain_grants
from kubeauth.component.bases.identity import WorkloadIdentity
from kubeauth.component.children import Children
from kubeauth.component.declaration import Check
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import is_pending
from kubeauth.facts import values
from kubeauth.facts.aws import arns, iam
from kubeauth.facts.values import Invalid


class PolicyStatement(TypedDict, total=False):
    """A statement as IAM spells it. `Effect` defaults to `Allow`."""

    Sid: Input[str]
    Effect: Input[str]
    Action: Input[str | Sequence[Input[str]]]
    NotAction: Input[str | Sequence[Input[str]]]
    Resource: Input[str | Sequence[Input[str]]]
    NotResource: Input[str | Sequence[Input[str]]]
    Condition: Mapping[str, Mapping[str, Any]]


class WorkloadRole(WorkloadIdentity):
    role_arn: Output[str]
    role_name: Output[str]
    role: aws.iam.Role
    """Child. The IAM role."""
    policy: aws.iam.RolePolicy | None
    """Child. The inline policy, with `statements` and `grants`."""
    attachments: dict[str, aws.iam.RolePolicyAttachment]
    """Child. The attachments of managed policies, by key."""


def role_settings(keywords: Keywords, name: str, **given: object) -> dict[str, Any]:
    """Keywords for aws.iam.Role, from those of a component."""
    if given.get("role_name") is None:
        keywords.plain("name", name, iam.auto_named_role)
    parsers: dict[str, Any] = {
        "role_name": iam.role_name,
        "path": iam.role_path,
        "description": iam.role_description,
        "permissions_boundary": arns.policy_arn,
        "max_session_duration": iam.session_seconds,
    }
    return {
        key.removeprefix("role_"): keywords.optional(key, value, parsers[key]) if key in parsers else value
        for key, value in given.items()
    }


def declare_role(
    name: str,
    children: Children,
    key: str,
    trust_policy: Input[str],
    settings: Mapping[str, Any],
    provider: pulumi.ProviderResource | None = None,
) -> aws.iam.Role:
    checks: list[Check] = [NAMED_ROLE, refuse_new_path]
    opts = _keeping_name(children, key, settings.get("name"), provider, checks, path=settings.get("path"))
    return aws.iam.Role(name, assume_role_policy=trust_policy, **settings, opts=opts)


def declare_policy(
    name: str,
    children: Children,
    key: str,
    role: aws.iam.Role,
    policy: Input[str],
    provider: pulumi.ProviderResource | None = None,
) -> aws.iam.RolePolicy:
    return aws.iam.RolePolicy(
        name, role=role.name, policy=policy, opts=_keeping_name(children, key, None, provider, ())
    )


def _keeping_name(
    children: Children,
    key: str,
    name: object,
    provider: pulumi.ProviderResource | None,
    checks: Sequence[Check],
    **keep: object,
) -> pulumi.ResourceOptions:
    named = name is not None or children.overrides(key, "name")
    names: dict[str, object] = (
        {} if named or children.overrides(key, "namePrefix") else {"name": None, "namePrefix": None}
    )
    # The provider would delete a named one first, even where its successor has another name.
    return children.options(
        key, keep=names | keep, provider=provider, delete_before_replace=False, checks=checks
    )


@dataclass(frozen=True)
class Permissions:
    inline_policy: Input[str] | None
    managed_policies: Mapping[str, Input[str]]

    @classmethod
    def parse(
        cls,
        keywords: Keywords,
        name: str,
        partition: Input[str],
        *,
        grants: object,
        statements: object,
        managed_policy_arns: object,
        quota: object,
    ) -> "Permissions":
        granted = keywords.plain("grants", grants, partial(_grants, keywords))
        own = [] if _is_empty(statements) else keywords.parse("statements", statements, _statements)
        parts = [each.statements_in(partition) for each in granted if not _is_empty(each.statements)]
        inline_policy = None
        if parts or not _is_empty(statements):
            keywords.plain("name", name, iam.auto_named_policy)
            keyword = "grants" if parts else "statements"
            inline_policy = keywords.derive(keyword, _inline, own, parts)
            keywords.derive(keyword, _refuse_other_partitions, [own, *parts], partition)
        managed = {key: arn for each in granted for key, arn in each.managed_policies_in(partition).items()}
        managed |= _managed_policies(keywords, managed_policy_arns)
        keyword = "managed_policy_arns"
        if len(managed) > keywords.plain("managed_policy_quota", quota, values.whole_number(1)):
            keywords.refuse(
                keyword,
                f"has {len(managed)} policies, and the quota is {quota}",
                "Merge some; or if your account's quota is higher, give it as managed_policy_quota.",
            )
        keywords.derive(keyword, _refuse_repeats, list(managed.values()))
        return cls(
            inline_policy,
            {key: keywords.derive(keyword, _in_partition, arn, partition) for key, arn in managed.items()},
        )

    @property
    def child_keys(self) -> list[str]:
        attachments = [f"attachments/{key}" for key in self.managed_policies]
        return attachments if self.inline_policy is None else ["policy", *attachments]

    def declare(
        self,
        name: str,
        children: Children,
        role: aws.iam.Role,
        provider: pulumi.ProviderResource | None = None,
    ) -> tuple[aws.iam.RolePolicy | None, dict[str, aws.iam.RolePolicyAttachment]]:
        attachments = {
            key: aws.iam.RolePolicyAttachment(
                f"{name}/{key}",
                role=role.name,
                policy_arn=arn,
                opts=children.options(f"attachments/{key}", provider=provider, checks=[ATTACHMENT]),
            )
            for key, arn in self.managed_policies.items()
        }
        keep_shared_attachments(children.component, provider)
        if self.inline_policy is None:
            return None, attachments
        return declare_policy(name, children, "policy", role, self.inline_policy, provider), attachments


def _is_empty(given: object) -> bool:
    return given is None or (isinstance(given, list | tuple) and not given)


def _grants(keywords: Keywords, value: object) -> list[Grant]:
    given = value.items() if isinstance(value, Mapping) else enumerate(values.sequence(value))
    grants: list[Any] = [plain_grants.made(keywords, f"grants[{at!r}]", each, Grant) for at, each in given]
    if not all(isinstance(each, Grant) for each in grants):
        raise Invalid(
            "holds something that is not a grant",
            "Give what the functions of kubeauth.aws.grants and kubeauth.aws.addons return, "
            "or one function's name with its arguments, like {'sqs_send': {'queue_arn': ...}}; "
            "IAM statements go in statements.",
        )
    return grants


def _statements(value: object) -> list[iam.Statement]:
    parsed = values.list_of(iam.statement, allow_empty=True)(value)
    if not parsed:
        raise Invalid(
            "is an Output of no statements, and IAM has no empty policy",
            "Give a plain list, with Outputs in it.",
        )
    return parsed


def _inline(own: Sequence[iam.Statement], granted: Sequence[Sequence[iam.Statement]]) -> str:
    statements = list(own)
    for each in chain.from_iterable(granted):
        if each not in statements:
            statements.append(each)
    iam.check_inline_policy(statements, "Move some into a managed policy.")
    return iam.document(statements)


def _refuse_other_partitions(parts: Sequence[Sequence[iam.Statement]], partition: str) -> None:
    for each in chain.from_iterable(parts):
        for resource in values.as_list(each.get("Resource", [])):
            if resource != "*" and arns.partition_of(resource) in arns.PARTITIONS:
                _in_partition(resource, partition)


def _managed_policies(keywords: Keywords, given: object) -> dict[str, Input[str]]:
    """ARNs by the key that names their attachment.

    None depends on a position, nor a plain ARN's on how it was given.
    """
    keyword = "managed_policy_arns"
    if not isinstance(given, Mapping) and is_pending(given):
        keywords.refuse(
            keyword,
            "holds an Output, which cannot name its attachment",
            "Give a dict with a stable key for each, like {'reports': policy.arn}.",
        )
    entries = (
        given.items()
        if isinstance(given, Mapping)
        else enumerate(keywords.plain(keyword, given, values.sequence))
    )
    by_key = {}
    for key, value in entries:
        arn = keywords.parse(f"{keyword}[{key!r}]", value, arns.policy_arn)
        by_key[f"{arns.account_of(arn)}/{arn.rpartition('/')[2]}" if isinstance(arn, str) else str(key)] = arn
    return by_key


def _refuse_repeats(policy_arns: list[str]) -> None:
    for arn in policy_arns:
        if policy_arns.count(arn) > 1:
            raise Invalid("is given twice, so removing either would detach it", "Give it once.", culprit=arn)


def _in_partition(arn: str, partition: str) -> str:
    if arns.partition_of(arn) != partition:
        raise Invalid(
            "is in another partition than the role",
            "Start both ARNs alike.",
            culprit=arn,
            suggestion=f"arn:{partition}:{arn.split(':', 2)[-1]}",
        )
    return arn
