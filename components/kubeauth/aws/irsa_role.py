from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

import pulumi
from pulumi import Input, Output

from kubeauth.aws.grant import Grant
from kubeauth.aws.oidc_provider import warn_of_other_account
from kubeauth.aws.role import Permissions, PolicyStatement, WorkloadRole, declare_role, role_settings
from kubeauth.component.bases.identity import Account, ServiceAccountMode, exact
from kubeauth.component.children import Child, Children
from kubeauth.component.keyed import entries
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.component.plain_grants import PlainGrant
from kubeauth.facts import values
from kubeauth.facts.aws import arns, iam, irsa
from kubeauth.facts.kubernetes import names

_WILDCARD_FIX = "Name one account here, and put patterns in also_trust_wildcards."


class TrustedAccount(TypedDict, total=False):
    """A further service account to trust. What you leave out is taken from the component."""

    oidc_provider_arn: Input[str]
    namespace: Input[str]
    service_account: Input[str]


class IrsaRole(WorkloadRole):
    """A Kubernetes service account, and an IAM role that its pods assume through IRSA.

    :param oidc_provider_arn: The ARN of the cluster's IAM OIDC provider.
    :param namespace: The service account's namespace, which must exist.
    :param service_account: The service account's exact name.
    :param service_account_mode: `"create"` the service account, `"patch"` one that exists, or leave it
        `"external"`. Default: `"create"`.
    :param service_account_annotations: Further annotations for the service account. Default: none.
    :param service_account_labels: Labels for the service account. Default: none.
    :param also_trust: Further service accounts to trust, in any cluster. They are not created. A list or a
        dict. Default: none.
    :param also_trust_wildcards: Like `also_trust`, with `*` and `?` in the names. Default: none.
    :param audience: The audience of the tokens. Default: `"sts.amazonaws.com"`.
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
    :param children: Options, overrides and adoption for `role`, `policy`, `attachments/KEY` and
        `service_account`. Default: none.
    """

    pod_volume: Output[dict[str, Any]]
    """For a cluster without the webhook: the volume with the token."""
    pod_volume_mount: Output[dict[str, Any]]
    """Its mount, for each container that uses the role."""
    pod_env: Output[list[dict[str, Any]]]
    """The variables of such a container."""

    def __init__(
        self,
        name: str,
        *,
        oidc_provider_arn: Input[str],
        namespace: Input[str],
        service_account: Input[str],
        service_account_mode: ServiceAccountMode = "create",
        service_account_annotations: Input[Mapping[str, Input[str]]] | None = None,
        service_account_labels: Input[Mapping[str, Input[str]]] | None = None,
        also_trust: Sequence[TrustedAccount] | Mapping[str, TrustedAccount] | None = None,
        also_trust_wildcards: Sequence[TrustedAccount] | Mapping[str, TrustedAccount] | None = None,
        audience: Input[str] = irsa.AUDIENCE,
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
        super().__init__("kubeauth:index:IrsaRole", name, opts)
        keywords = self._keywords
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
        account = Account.parse(
            keywords,
            namespace,
            service_account,
            service_account_mode,
            service_account_annotations,
            service_account_labels,
            derived_annotations=irsa.ANNOTATIONS,
            wildcard_fix=_WILDCARD_FIX,
        )
        own: dict[str, Any] = {
            "oidc_provider_arn": keywords.parse("oidc_provider_arn", oidc_provider_arn, arns.oidc_provider),
            "namespace": account.namespace,
            "service_account": account.name,
        }
        provider = own["oidc_provider_arn"]
        audience = self._audience = keywords.parse("audience", audience, irsa.audience)
        trust_policy = keywords.derive(
            "also_trust_wildcards" if also_trust_wildcards and not also_trust else "also_trust",
            irsa.trust_policy,
            [
                lift(irsa.Trusted, *own.values()),
                *_further_trust(keywords, "also_trust", also_trust, own, wildcards=False),
                *_further_trust(keywords, "also_trust_wildcards", also_trust_wildcards, own, wildcards=True),
            ],
            audience,
            keywords.plain("trust_policy_quota", trust_policy_quota, values.whole_number(1)),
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
        parts = Children(keywords, children, ["role", *permissions.child_keys, *account.child_keys])

        self.role = declare_role(name, parts, "role", trust_policy, settings)
        self.role_arn, self.role_name = self.role.arn, self.role.name
        warn_of_other_account(keywords, self.role_arn, provider)
        self.policy, self.attachments = permissions.declare(name, parts, self.role)
        self.pod_volume = Output.from_input(lift(irsa.token_volume, audience))
        self.pod_volume_mount = Output.from_input(irsa.token_mount())
        self.pod_env = self.role.arn.apply(irsa.environment, run_with_unknowns=True)
        self._bind(
            name,
            account,
            parts,
            # A patch must also override an audience that is already there.
            annotations=lift(
                lambda given: irsa.annotations(self.role_arn, given, always_audience=account.mode == "patch"),
                audience,
            ),
            pod_labels={},
            ready=[self.role, *self.attachments.values(), *filter(None, [self.policy])],
            outputs={"roleArn": self.role_arn},
        )


def _further_trust(
    keywords: Keywords, keyword: str, given: object, own: Mapping[str, Any], *, wildcards: bool
) -> list[Input[irsa.Trusted]]:
    parsers: dict[str, Callable[[object], Any]] = {
        "oidc_provider_arn": arns.oidc_provider,
        "namespace": names.name_pattern if wildcards else exact(names.label, _WILDCARD_FIX),
        "service_account": names.name_pattern if wildcards else exact(names.subdomain, _WILDCARD_FIX),
    }
    trust = irsa.pattern if wildcards else irsa.Trusted
    return [
        keywords.derive(entry.at, trust, *{**own, **entry.parsed(keywords, parsers)}.values())
        for entry in entries(keywords, keyword, given, optional=list(parsers))
    ]
