from collections.abc import Mapping, Sequence

import pulumi
import pulumi_aws as aws
from pulumi import Input, Output

from kubeauth.aws.grant import Grant
from kubeauth.aws.oidc_provider import warn_of_other_account
from kubeauth.aws.role import Permissions, PolicyStatement, declare_role, role_settings
from kubeauth.component.bases.ci_identity import (
    CiIdentity,
    FurtherJobs,
    GitHubJobs,
    GitLabJobs,
    OidcJobs,
    TrustedJobs,
)
from kubeauth.component.children import Child, Children
from kubeauth.component.outputs import lift
from kubeauth.component.plain_grants import PlainGrant
from kubeauth.facts import values
from kubeauth.facts.aws import arns, iam, irsa
from kubeauth.facts.ci import clouds, job_lines, trusts


class AwsCiIdentity(CiIdentity):
    """An IAM role that CI jobs assume with their OIDC tokens.

    :param oidc_provider_arn: The ARN of the AWS account's IAM OIDC provider for the CI system's issuer.
    :param github: The jobs of GitHub Actions to trust: a `repository`, and an `environment`, `branch`, `tag`
        or `pull_requests`. Default: none.
    :param gitlab: Instead, the jobs of GitLab CI: a `project`, and a `branch` or `tag`. Default: none.
    :param oidc: Instead, the jobs of another issuer, by their claims. Default: none.
    :param also_trust: Further jobs of the same issuer, in the form of `github`, `gitlab` or `oidc`, like
        `[{"tag": "v1"}]`. An entry takes what it leaves out, such as the repository, from that keyword. If it
        names a branch, a tag or the like, that replaces the keyword's choice of jobs. A list or a dict.
        Default: none.
    :param audience: The audience of the tokens. Default: `"sts.amazonaws.com"`.
    :param region: The AWS region that the job is set up for, in the output `workflow`. Default: the
        provider's.
    :param grants: Permissions from the modules `grants` and `addons`, as a list or dict. Each can also be
        plain data: the function's name, with its arguments. Default: none.
    :param statements: The statements of an inline policy. Default: none.
    :param managed_policy_arns: Policies to attach: a list of ARNs, or a dict with keys of your choice. Use a
        dict if an ARN is an Output. Default: none.
    :param permissions_boundary: The ARN of a boundary policy. Default: none.
    :param role_name: The role's exact name. Default: `name` and a random suffix. One that is deployed or
        adopted keeps its name.
    :param path: The role's path. Default: `"/"`. A deployed or adopted role keeps its path.
    :param description: The role's description. Default: none.
    :param max_session_duration: Seconds, from 3600 to 43200. Default: 3600.
    :param tags: The role's tags. Default: none.
    :param trust_policy_quota: The AWS account's quota for the characters in a trust policy. Default: 2048.
    :param managed_policy_quota: The AWS account's quota of managed policies per role. Default: 10.
    :param children: Options, overrides and adoption for `role`, `policy` and `attachments/KEY`.
        Default: none.
    """

    role_arn: Output[str]
    role_name: Output[str]
    role: aws.iam.Role
    """Child. The IAM role."""
    policy: aws.iam.RolePolicy | None
    """Child. The inline policy, with `statements` and `grants`."""
    attachments: dict[str, aws.iam.RolePolicyAttachment]
    """Child. The attachments of managed policies, by key."""

    def __init__(
        self,
        name: str,
        *,
        oidc_provider_arn: Input[str],
        github: GitHubJobs | None = None,
        gitlab: GitLabJobs | None = None,
        oidc: OidcJobs | None = None,
        also_trust: FurtherJobs | None = None,
        audience: Input[str] = clouds.AWS_AUDIENCE,
        region: Input[str] | None = None,
        grants: Sequence[Grant | PlainGrant] | Mapping[str, Grant | PlainGrant] | None = None,
        statements: Input[Sequence[Input[PolicyStatement]]] | None = None,
        managed_policy_arns: Sequence[str] | Mapping[str, Input[str]] | None = None,
        permissions_boundary: Input[str] | None = None,
        role_name: Input[str] | None = None,
        path: Input[str] | None = None,
        description: Input[str] | None = None,
        max_session_duration: Input[int] | None = None,
        tags: Input[Mapping[str, Input[str]]] | None = None,
        trust_policy_quota: int = iam.TRUST_POLICY_QUOTA,
        managed_policy_quota: int = iam.MANAGED_POLICY_QUOTA,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:AwsCiIdentity", name, opts)
        keywords = self._keywords
        trusted = TrustedJobs.parse(keywords, also_trust, github=github, gitlab=gitlab, oidc=oidc)
        provider = keywords.parse("oidc_provider_arn", oidc_provider_arn, arns.oidc_provider)
        issuer = lift(lambda parsed: f"https://{parsed.issuer}", provider)
        audience = keywords.parse("audience", audience, irsa.audience)
        region = keywords.optional("region", region, arns.region)
        # The role waits for the issuer to be checked.
        trust_policy = keywords.derive(
            "also_trust" if also_trust else trusted.system.keyword,
            lambda _, *rest: trusts.aws_policy(*rest),
            keywords.derive("oidc_provider_arn", trusted.system.check_issuer, issuer),
            trusted.each(trusts.for_aws, trusted.system, provider),
            provider,
            audience,
            keywords.plain("trust_policy_quota", trust_policy_quota, values.whole_number(1)),
        )
        settings = role_settings(
            keywords,
            name,
            role_name=role_name,
            path=path,
            description=description,
            permissions_boundary=permissions_boundary,
            max_session_duration=max_session_duration,
            tags=tags,
        )
        permissions = Permissions.parse(
            keywords,
            name,
            lift(lambda parsed: parsed.partition, provider),
            grants=grants,
            statements=statements,
            managed_policy_arns=managed_policy_arns,
            quota=managed_policy_quota,
        )
        parts = Children(keywords, children, ["role", *permissions.child_keys])

        self.role = declare_role(name, parts, "role", trust_policy, settings)
        self.role_arn, self.role_name = self.role.arn, self.role.name
        warn_of_other_account(keywords, self.role_arn, provider)
        self.policy, self.attachments = permissions.declare(name, parts, self.role)
        if region is None:
            region = aws.get_region_output(opts=pulumi.InvokeOptions(parent=self)).region
        self._finish(
            trusted, audience, job_lines.aws, self.role_arn, region, outputs={"roleArn": self.role_arn}
        )
