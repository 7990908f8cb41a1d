from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import pulumi
from pulumi import Input, Output
from typing_extensions import NotRequired, Unpack

from kubeauth.azure import grants
from kubeauth.azure.azure_workload_identity import POD_LABELS, AzureWorkloadIdentity
from kubeauth.component.bases.external_dns import ExternalDns, ExternalDnsOptions, Installation, warn_of_apex
from kubeauth.component.children import Child
from kubeauth.component.keyed import entries
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import is_pending, lift
from kubeauth.facts.azure import azure_dns, azure_federation, kubelogin
from kubeauth.facts.azure.workload_identity import AZURE_AUDIENCE


class DnsZone(TypedDict):
    id: Input[str]
    """The resource id of a public or a private zone."""
    domain: NotRequired[Input[str] | Input[Sequence[Input[str]]]]
    """The part of it that external-dns is to manage, or several. Default: all of it."""


class AzureExternalDns(ExternalDns):
    """external-dns for Azure DNS, with an identity that can change only the zones that you list.

    :param oidc_issuer_url: The cluster's OIDC issuer.
    :param resource_group_name: The identity's resource group; the zones' follows from their ids.
    :param owner_id: Marks this instance's records. It must be unique among instances.
    :param zones: Public zones, or private ones, of one resource group. They scope both the roles and
        external-dns's filters. A list or a dict. Use a dict if a zone has only Outputs.
    :param environment: The Azure cloud. Default: that of the issuer's domain, or the public one.
    :param audience: The audience of the tokens. Default: `"api://AzureADTokenExchange"`.
    :param identity_name: The identity's exact name. Default: `name` and a random suffix.
    :param location: The identity's region. Default: the provider's, or else the resource group's.
    :param tags: The identity's tags. Default: none.
    :param identity_children: The `children` of the identity, to adopt one that exists. Its grants are
        `grants/list` and `grants/zones/KEY`. Default: none.
    :param children: Options, overrides and adoption for `namespace`, `cluster_role`, `cluster_role_binding`
        and `deployment`. Default: none.
    :param options: Those of `kubeauth.kubernetes.ExternalDnsOptions`. Default: as there.
    """

    client_id: Output[str]
    identity: AzureWorkloadIdentity
    """Child. The component that holds the cloud identity."""

    def __init__(
        self,
        name: str,
        *,
        oidc_issuer_url: Input[str],
        resource_group_name: Input[str],
        owner_id: Input[str],
        zones: Sequence[DnsZone] | Mapping[str, DnsZone],
        environment: Input[str] | None = None,
        audience: Input[str] = AZURE_AUDIENCE,
        identity_name: Input[str] | None = None,
        location: Input[str] | None = None,
        tags: Input[Mapping[str, Input[str]]] | None = None,
        identity_children: Mapping[str, Child] | None = None,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
        **options: Unpack[ExternalDnsOptions],
    ):
        super().__init__("kubeauth:index:AzureExternalDns", name, opts)
        keywords = self._keywords
        installation = Installation(
            self,
            owner_id,
            children,
            options,
            extra_argument=azure_dns.extra_argument,
            extra_env=azure_dns.extra_env,
        )
        warn_of_apex(keywords, installation.settings)
        issuer = keywords.parse("oidc_issuer_url", oidc_issuer_url, azure_federation.issuer)
        cloud = (
            lift(azure_dns.cloud_of, issuer)
            if environment is None
            else keywords.parse("environment", environment, kubelogin.cloud)
        )
        ids, managed = _zones(keywords, zones)
        reachable = keywords.derive("zones", azure_dns.reachable, managed)
        instance = keywords.derive("record_types", azure_dns.instance, reachable, installation.settings)
        any_zone = lift(azure_dns.Zone, _first_known(list(ids.values())))

        self.identity = AzureWorkloadIdentity(
            name,
            oidc_issuer_url=issuer,
            resource_group_name=resource_group_name,
            audience=audience,
            grants={
                # external-dns finds its zones by listing the group.
                "list": grants.role(lift(lambda zone: zone.group_id, any_zone), "Reader"),
                **{f"zones/{key}": grants.dns_edit(id) for key, id in ids.items()},
            },
            identity_name=identity_name,
            location=location,
            tags=tags,
            children=identity_children,
            **self._prepare(name, installation),
        )
        self.client_id = self.identity.client_id
        self._install(
            name,
            self.identity,
            instance,
            pod_annotations={"kubeauth/client-id": self.client_id},
            pod_labels=POD_LABELS,
            files={azure_dns.CONFIG_FILE: lift(azure_dns.config, any_zone, cloud)},
            outputs={"clientId": self.client_id},
        )


def _zones(keywords: Keywords, zones: object) -> tuple[dict[str, Input[str]], list[Input[azure_dns.Managed]]]:
    """The ids, by the key that names each one's assignment; and what is managed of each."""
    ids, managed = {}, []
    for entry in entries(keywords, "zones", zones, required=["id"], optional=["domain"]):
        at, given = entry.at, entry.fields
        id = keywords.parse(f"{at}.id", given["id"], azure_dns.zone_id)
        domains = keywords.optional(f"{at}.domain", given.get("domain"), azure_dns.domains)
        managed.append(keywords.derive(f"{at}.domain", azure_dns.managed, id, domains))
        name = entry.key or _key_of(keywords, at, id, domains)
        if name in ids:
            keywords.refuse("zones", f"has {name!r} twice", "Give a zone once, with a list as its domain.")
        ids[name] = id
    if not ids:
        keywords.refuse("zones", "is empty", "Give at least one zone.")
    return ids, managed


def _key_of(keywords: Keywords, at: str, id: object, domains: object) -> str:
    if isinstance(id, str):
        return azure_dns.Zone(id).name
    if not isinstance(domains, list) or len(domains) != 1:
        keywords.refuse(
            at,
            "has neither a plain id nor one plain domain, to name its role assignment",
            "Give its domain, or a dict with a stable key for each zone, like {'shop': {'id': zone.id}}.",
        )
    return str(domains[0])


def _first_known(ids: Sequence[Input[str]]) -> Input[str]:
    """A zone that a preview has yet to create must not make the group's assignment look replaced."""

    async def choose() -> Output[str]:
        outputs = [Output.from_input(id) for id in ids]
        return next(iter([each for each in outputs if await each.is_known()]), outputs[0])

    plain = [id for id in ids if not is_pending(id)]
    chosen: Input[Any] = plain[0] if plain else Output.from_input(choose())
    return chosen
