from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import pulumi
import pulumi_aws as aws
from pulumi import Input, Output
from typing_extensions import Unpack

from kubeauth.aws.irsa_role import IrsaRole
from kubeauth.aws.pod_identity_role import PodIdentityRole
from kubeauth.aws.role import declare_policy
from kubeauth.aws.role_edits import path_for_both_roles
from kubeauth.aws.second_hop import assume_policy, other_account, trust_in
from kubeauth.component.bases.external_dns import ExternalDns, ExternalDnsOptions, Installation, warn_of_apex
from kubeauth.component.children import Child
from kubeauth.component.keyed import entries
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.addons import external_dns
from kubeauth.facts.aws import arns, eks, iam, route53


class HostedZone(TypedDict):
    id: Input[str]
    domain: Input[str]
    """The zone's domain, or the part of it that external-dns is to manage."""


class ExternalDnsWithRole(ExternalDns):
    """external-dns for Route 53, with a role that can change only the zones that you list.

    :param oidc_provider_arn: The ARN of the cluster's IAM OIDC provider, for IRSA. Default: none.
    :param cluster_arn: The cluster's ARN, for EKS Pod Identity. To move from IRSA, deploy once with
        `oidc_provider_arn` too. Default: none.
    :param owner_id: Marks this instance's records. It must be unique among instances.
    :param zones: The hosted zones, as a list or a dict. They scope both the role and external-dns's filters.
    :param record_names: The only names the role may change, like `app.example.com` or
        `*.apps.example.com`. Default: any in the zones.
    :param zones_provider: For zones in another account: its provider, with which a role is created there.
        Default: none.
    :param zones_role_arn: For zones in another account: a role that exists there. Default: none.
    :param zones_external_id: The external id for that role; a secret in state. Default: none.
    :param zones_role_name: The exact name of the role that `zones_provider` creates. Default: generated.
    :param zones_permissions_boundary: The ARN of that role's boundary policy. Default: none.
    :param role_name: The role's exact name. Default: `name` and a random suffix. One that is deployed or
        adopted keeps its name.
    :param path: The path of the roles. Default: `"/"`. A deployed or adopted role keeps its path.
    :param permissions_boundary: The ARN of the role's boundary policy. Default: none.
    :param tags: Tags for the roles. Default: none.
    :param region: The pod's `AWS_REGION`. Default: the EKS cluster's, or else a fixed one for the partition,
        such as `us-east-1`.
    :param identity_children: The `children` of the identity, to adopt a role that exists. Default: none.
    :param children: Options, overrides and adoption for `namespace`, `cluster_role`, `cluster_role_binding`
        and `deployment`, and for `zones_role`, `zones_role_policy` and `assume_policy`. Default: none.
    :param options: Those of `kubeauth.kubernetes.ExternalDnsOptions`. Default: as there.
    """

    role_arn: Output[str]
    zones_policy: Output[str]
    """The policy that reaches the zones; with `zones_role_arn`, the one to give that role."""
    zones_trust_policy: Output[str]
    """The trust policy that a role in the zones' account needs."""
    identity: IrsaRole | PodIdentityRole
    """Child. The component that holds the role."""
    zones_role: aws.iam.Role | None
    """Child. The role that `zones_provider` creates."""
    zones_role_policy: aws.iam.RolePolicy | None
    """Child. That role's permissions."""
    assume_policy: aws.iam.RolePolicy | None
    """Child. Lets the pod's role assume the role in the zones' AWS account."""

    def __init__(
        self,
        name: str,
        *,
        oidc_provider_arn: Input[str] | None = None,
        cluster_arn: Input[str] | None = None,
        owner_id: Input[str],
        zones: Input[Sequence[Input[HostedZone]]] | Mapping[str, HostedZone],
        record_names: Input[Sequence[Input[str]]] | None = None,
        zones_provider: aws.Provider | None = None,
        zones_role_arn: Input[str] | None = None,
        zones_external_id: Input[str] | None = None,
        zones_role_name: Input[str] | None = None,
        zones_permissions_boundary: Input[str] | None = None,
        role_name: Input[str] | None = None,
        path: Input[str] | None = None,
        permissions_boundary: Input[str] | None = None,
        tags: Input[Mapping[str, Input[str]]] | None = None,
        region: Input[str] | None = None,
        identity_children: Mapping[str, Child] | None = None,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
        **options: Unpack[ExternalDnsOptions],
    ):
        super().__init__("kubeauth:index:ExternalDnsWithRole", name, opts)
        keywords = self._keywords
        there = other_account(
            keywords,
            f"{name}-zones",
            "zones",
            provider=zones_provider,
            role_arn=zones_role_arn,
            role_name=zones_role_name,
            permissions_boundary=zones_permissions_boundary,
        )
        hop_keys = ["assume_policy"] if there.is_used else []
        if there.provider is not None:
            hop_keys += ["zones_role", "zones_role_policy"]
        installation = Installation(
            self,
            owner_id,
            children,
            options,
            extra_argument=route53.extra_argument,
            extra_env=route53.extra_env,
            further_children=hop_keys,
        )
        settings = installation.settings
        if oidc_provider_arn is None and cluster_arn is None:
            keywords.refuse(
                "oidc_provider_arn", "is missing", "Give it for IRSA, or cluster_arn for Pod Identity."
            )
        provider = keywords.optional("oidc_provider_arn", oidc_provider_arn, arns.oidc_provider)
        cluster = keywords.optional("cluster_arn", cluster_arn, eks.cluster)
        partition = lift(lambda home: home.partition, provider if cluster is None else cluster)
        hosted_zones = _zones(keywords, zones)
        statements = _zone_statements(keywords, partition, hosted_zones, record_names, settings)
        self.zones_policy = Output.from_input(lift(iam.document, statements))
        if zones_external_id is not None and not there.is_used:
            keywords.refuse(
                "zones_external_id", "has no role to go with", "Give zones_provider or zones_role_arn."
            )
        external_id = keywords.optional("zones_external_id", zones_external_id, iam.external_id, secret=True)
        if external_id is not None:
            external_id = Output.secret(external_id)
        if region is not None:
            region = keywords.parse("region", region, arns.region)
        elif cluster is not None:
            region = lift(lambda parsed: parsed.region, cluster)
        else:
            region = keywords.derive("region", route53.region_of, provider)

        role: dict[str, Any] = {
            "statements": None if there.is_used else statements,
            "role_name": role_name,
            "path": path_for_both_roles(self, "zones", there.settings["name"], path),
            "permissions_boundary": permissions_boundary,
            "tags": tags,
            "children": identity_children,
            **self._prepare(name, installation),
        }
        if oidc_provider_arn is None or cluster_arn is None:
            # Any change of login keeps the role. Given both, PodIdentityRole has this alias itself.
            other = "IrsaRole" if oidc_provider_arn is None else "PodIdentityRole"
            was = pulumi.ResourceOptions(aliases=[pulumi.Alias(type_=f"kubeauth:index:{other}")])
            role["opts"] = role["opts"].merge(was)
        login: dict[str, Input[str]] = {}
        if cluster_arn is not None:
            self.identity = PodIdentityRole(
                name, cluster_arn=cluster_arn, irsa_oidc_provider_arn=oidc_provider_arn, **role
            )
            login["kubeauth/association"] = self.identity.association.id
        elif oidc_provider_arn is not None:
            self.identity = IrsaRole(name, oidc_provider_arn=oidc_provider_arn, **role)
        self.role_arn = self.identity.role_arn

        tagged, hop = cluster is not None, installation.children
        self.zones_trust_policy = trust_in(self.identity.role, external_id, tagged=tagged)
        if external_id is not None:
            installation.hide_pod_spec()
            hop.hide_outputs("zones_role", "assumeRolePolicy")
        self.zones_role, self.zones_role_policy = there.declare(hop, self.zones_trust_policy, role), None
        if self.zones_role:
            self.zones_role_policy = declare_policy(
                there.name, hop, "zones_role_policy", self.zones_role, self.zones_policy, there.provider
            )
        hop_arn = self.zones_role.arn if self.zones_role else there.role_arn
        self.assume_policy = assume_policy(name, hop, self.identity.role, hop_arn, tagged=tagged)
        self._install(
            name,
            self.identity,
            lift(
                route53.instance,
                partition,
                hosted_zones,
                settings,
                region,
                hop_arn,
                external_id,
            ),
            # The id tells a recreated role from its namesake.
            pod_annotations={
                "kubeauth/role-arn": self.role_arn,
                "kubeauth/role-id": self.identity.role.unique_id,
                **login,
            },
            after_also=[policy for policy in (self.assume_policy, self.zones_role_policy) if policy],
            outputs={"roleArn": self.role_arn},
        )


def _zones(keywords: Keywords, given: object) -> Input[list[route53.Zone]]:
    if isinstance(given, Mapping):
        given = [each.fields for each in entries(keywords, "zones", given, required=("id", "domain"))]
    return keywords.parse("zones", given, values.list_of(_zone))


def _zone(value: object) -> route53.Zone:
    given = values.record(value, required=("id", "domain"))
    return route53.Zone(route53.zone_id(given["id"]), external_dns.domain(given["domain"]))


def _zone_statements(
    keywords: Keywords,
    partition: Input[str],
    zones: Input[list[route53.Zone]],
    record_names: object,
    settings: Input[external_dns.Settings],
) -> Input[Any]:
    writable = None
    if record_names is None:
        warn_of_apex(keywords, settings, ", or give record_names")
    else:
        given = keywords.parse("record_names", record_names, values.set_of(external_dns.record_name))
        writable = keywords.derive("record_names", route53.writable_names, given, zones, settings)
    keyword = "zones" if record_names is None else "record_names"
    return keywords.derive(keyword, route53.statements, partition, zones, writable, settings)
