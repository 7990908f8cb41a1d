from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import pulumi
import pulumi_aws as aws
import pulumiverse_time
from pulumi import Input, Output

from kubeauth.aws import associations
from kubeauth.aws.grant import Grant
from kubeauth.aws.role import Permissions, PolicyStatement, WorkloadRole, declare_role, role_settings
from kubeauth.aws.role_edits import path_for_both_roles
from kubeauth.aws.second_hop import assume_policy, other_account, trust_in
from kubeauth.component.bases.identity import Account, ServiceAccountMode, exact
from kubeauth.component.children import Child, Children
from kubeauth.component.keyed import MAIN, Parsers, trusted_accounts
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.component.plain_grants import PlainGrant
from kubeauth.facts import values
from kubeauth.facts.aws import arns, eks, iam, irsa, pod_identity
from kubeauth.facts.kubernetes import names

_WILDCARD_FIX = "An association names one account; list further ones in also_trust."
_TRUST_PARSERS: Parsers = {
    "cluster_arn": eks.cluster,
    "namespace": exact(names.label, _WILDCARD_FIX),
    "service_account": exact(names.subdomain, _WILDCARD_FIX),
}
_IRSA = "irsa_oidc_provider_arn"


class AssociatedAccount(TypedDict, total=False):
    """A further service account to trust and associate. What you leave out is taken from the component."""

    cluster_arn: Input[str]
    namespace: Input[str]
    service_account: Input[str]
    irsa_oidc_provider_arn: Input[str]
    """Default: the role's, unless the entry has a cluster of its own."""


class PodIdentityRole(WorkloadRole):
    """A Kubernetes service account, and an IAM role that its pods get through EKS Pod Identity.

    :param cluster_arn: The cluster's ARN. It must run the add-on `eks-pod-identity-agent`, or Auto Mode.
    :param namespace: The service account's namespace, which must exist.
    :param service_account: The service account's exact name.
    :param service_account_mode: `"create"` the service account, `"patch"` one that exists, or leave it
        `"external"`. Default: `"create"`.
    :param service_account_annotations: Annotations for the service account. Default: none.
    :param service_account_labels: Labels for the service account. Default: none.
    :param also_trust: Further service accounts to associate, in any cluster. They are not created. A list, or
        a dict with keys of your choice. Use a dict if an entry holds an Output. Default: none.
    :param trust_key: The key of `service_account` among the entries of `also_trust`. When you swap it with an
        entry, give that entry's key, so that nothing changes in the cloud. Default: `"main"`.
    :param irsa_oidc_provider_arn: To move from IRSA: takes over the IrsaRole of the same name, and keeps
        its trust and annotation for pods that have not restarted. Default: none.
    :param target_provider: For permissions in another AWS account: its provider. The component creates a
        target role there with the permissions, and pods get that role. Default: none.
    :param target_role_arn: In place of `target_provider`: a role that exists in the other AWS account.
        Default: none.
    :param target_role_name: The exact name of the role that `target_provider` creates. Default: generated.
    :param target_permissions_boundary: The ARN of that role's boundary policy. Default: none.
    :param grants: Permissions from the modules `grants` and `addons`, as a list or dict. Each can also be
        plain data: the function's name, with its arguments. Default: none.
    :param statements: The statements of an inline policy. Default: none.
    :param managed_policy_arns: Policies to attach: a list of ARNs, or a dict with keys of your choice. Use a
        dict if an ARN is an Output. Default: none.
    :param permissions_boundary: The ARN of a boundary policy. Default: none.
    :param role_name: The role's exact name. Default: `name` and a random suffix. One that is deployed or
        adopted keeps its name.
    :param path: The path of the roles. Default: `"/"`. A deployed or adopted role keeps its path.
    :param description: The role's description. Default: none.
    :param max_session_duration: Seconds, from 3600 to 43200. Default: 3600.
    :param tags: Tags for the roles and associations. Default: none.
    :param trust_policy_quota: The AWS account's quota for the characters in a trust policy. Default: 2048.
    :param managed_policy_quota: The AWS account's quota of managed policies per role. Default: 10.
    :param children: Options, overrides and adoption for `role`, `policy`, `attachments/KEY`, `association`
        (for the key `main`), `associations/KEY`, `propagation`, `target_role`, `assume_policy` and
        `service_account`. Default: none.
    """

    association: aws.eks.PodIdentityAssociation
    """Child. The association for `service_account`."""
    associations: dict[str, aws.eks.PodIdentityAssociation]
    """Child. The associations for `also_trust`."""
    propagation: pulumiverse_time.Sleep
    """Child. The wait until EKS gives new pods the role. `service_account_name` comes after it."""
    target_role: aws.iam.Role | None
    """Child. The role that `target_provider` creates."""
    assume_policy: aws.iam.RolePolicy | None
    """Child. Lets `role` assume the role in the other AWS account."""
    target_trust_policy: Output[str]
    """The trust policy that the role in `target_role_arn` needs."""

    def __init__(
        self,
        name: str,
        *,
        cluster_arn: Input[str],
        namespace: Input[str],
        service_account: Input[str],
        service_account_mode: ServiceAccountMode = "create",
        service_account_annotations: Input[Mapping[str, Input[str]]] | None = None,
        service_account_labels: Input[Mapping[str, Input[str]]] | None = None,
        also_trust: Sequence[AssociatedAccount] | Mapping[str, AssociatedAccount] | None = None,
        trust_key: str = MAIN,
        irsa_oidc_provider_arn: Input[str] | None = None,
        target_provider: aws.Provider | None = None,
        target_role_arn: Input[str] | None = None,
        target_role_name: Input[str] | None = None,
        target_permissions_boundary: Input[str] | None = None,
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
        from_irsa = irsa_oidc_provider_arn is not None
        if from_irsa:
            was = pulumi.ResourceOptions(aliases=[pulumi.Alias(type_="kubeauth:index:IrsaRole")])
            opts = pulumi.ResourceOptions.merge(opts, was)
        super().__init__("kubeauth:index:PodIdentityRole", name, opts)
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
            "cluster_arn": keywords.parse("cluster_arn", cluster_arn, eks.cluster),
            "namespace": account.namespace,
            "service_account": account.name,
            _IRSA: keywords.optional(_IRSA, irsa_oidc_provider_arn, arns.oidc_provider),
        }
        given = trusted_accounts(keywords, trust_key, also_trust, _TRUST_PARSERS, {_IRSA: arns.oidc_provider})
        trusted = {
            key: own | ({_IRSA: None} if "cluster_arn" in entry else {}) | entry
            for key, entry in given.items()
        }
        trust_policy = keywords.derive(
            "also_trust" if also_trust else _IRSA,
            pod_identity.trust_policy,
            [lift(pod_identity.Trusted, *each.values()) for each in trusted.values()],
            keywords.plain("trust_policy_quota", trust_policy_quota, values.whole_number(1)),
        )
        permissions = Permissions.parse(
            keywords,
            name,
            lift(lambda cluster: cluster.partition, own["cluster_arn"]),
            grants=grants,
            statements=statements,
            managed_policy_arns=managed_policy_arns,
            quota=managed_policy_quota,
        )
        target = other_account(
            keywords,
            f"{name}-target",
            "target",
            provider=target_provider,
            role_arn=target_role_arn,
            role_name=target_role_name,
            permissions_boundary=target_permissions_boundary,
        )
        _check_target(keywords, target_provider, target_role_arn, permissions, from_irsa=from_irsa)
        child_keys = [
            "role",
            *permissions.child_keys,
            *map(associations.child_key, trusted),
            associations.WAIT_KEY,
        ]
        if target.provider is not None:
            child_keys.append("target_role")
        if target.is_used:
            child_keys.append("assume_policy")
        parts = Children(keywords, children, [*child_keys, *account.child_keys])

        settings["path"] = path_for_both_roles(self, "target", target.settings["name"], settings["path"])
        self.role = declare_role(name, parts, "role", trust_policy, settings)
        self.role_arn, self.role_name = self.role.arn, self.role.name
        lift(_warn_of_other_account, keywords, self.role_arn, own["cluster_arn"])
        self.target_trust_policy = trust_in(self.role, None, tagged=True)
        self.target_role = target.declare(parts, self.target_trust_policy, settings)
        self.policy, self.attachments = permissions.declare(
            name, parts, self.target_role or self.role, target.provider
        )
        target_arn = self.target_role.arn if self.target_role else target.role_arn
        self.assume_policy = assume_policy(name, parts, self.role, target_arn, tagged=True)
        policies = [*self.attachments.values(), *filter(None, [self.policy, self.assume_policy])]

        made = associations.declare(
            name, parts, trusted, role_arn=self.role_arn, target_arn=target_arn, tags=tags, policies=policies
        )
        self.propagation = associations.wait_for(
            name, parts, made, role_arn=self.role_arn, target_arn=target_arn
        )
        self.association, self.associations = made.pop(trust_key), made
        marks = irsa.annotations(self.role_arn, irsa.AUDIENCE, always_audience=account.mode == "patch")
        self._bind(
            name,
            account,
            parts,
            annotations=marks if from_irsa else {},
            pod_labels={},
            ready=[self.propagation],
            outputs={"roleArn": self.role_arn},
        )


def _check_target(
    keywords: Keywords, provider: object, role_arn: object, permissions: Permissions, *, from_irsa: bool
) -> None:
    if provider is None and role_arn is None:
        return
    keyword = "target_role_arn" if provider is None else "target_provider"
    if provider is not None and from_irsa:
        keywords.refuse(
            keyword,
            "would take the permissions away from the pods that still use IRSA",
            "Finish the move first, or give target_role_arn.",
        )
    if provider is None and permissions.child_keys and not from_irsa:
        keywords.refuse(
            keyword,
            "is the role that pods get, so the permissions given here would reach no pod",
            "Give them to that role, or use target_provider.",
        )


def _warn_of_other_account(keywords: Keywords, role_arn: str | None, cluster: eks.Cluster) -> None:
    if role_arn and not role_arn.startswith(f"arn:{cluster.partition}:iam::{cluster.account}:"):
        keywords.warn(
            "the role is in another account than cluster_arn, so EKS will refuse the association. "
            "Use the cluster's account for this component, and target_provider for the other."
        )
