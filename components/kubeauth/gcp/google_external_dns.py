from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import pulumi
from pulumi import Input, Output
from typing_extensions import Unpack

from kubeauth.component.bases.external_dns import ExternalDns, ExternalDnsOptions, Installation, warn_of_apex
from kubeauth.component.children import Child
from kubeauth.component.keyed import entries
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.facts.addons import external_dns
from kubeauth.facts.gcp import cloud_dns, gke, google_iam
from kubeauth.gcp import grants
from kubeauth.gcp.gke_workload_identity import GkeWorkloadIdentity


class ManagedZone(TypedDict):
    id: Input[str]
    """The zone's id, or its name. It must be in `project`."""
    domain: Input[str]
    """The zone's own `dns_name`: external-dns passes over a zone if it is given only a part of it."""


class GoogleExternalDns(ExternalDns):
    """external-dns for Cloud DNS, with an identity that can change only the zones that you list.

    :param workload_pool: The cluster's pool, as on GkeWorkloadIdentity.
    :param owner_id: Marks this instance's records. It must be unique among instances.
    :param zones: The managed zones. They scope both the grants and external-dns's filters. A list or a dict.
        Use a dict if a domain is an Output or is not unique.
    :param project: The id of the zones' project. Default: the cluster's.
    :param project_number: The number of the cluster's project. Default: looked up.
    :param impersonate: Act as a Google service account, which gets the grants. Default: False.
    :param google_account_email: The address of an existing Google service account to act as. Default: one is
        made.
    :param google_account_id: The exact id of the Google service account to create. Default: generated.
    :param google_account_project: That Google service account's project. Default: the provider's.
    :param identity_children: The `children` of the identity, whose grants are `grants/list` and
        `grants/zones/KEY`. Default: none.
    :param children: Options, overrides and adoption for `namespace`, `cluster_role`, `cluster_role_binding`
        and `deployment`. Default: none.
    :param options: Those of `kubeauth.kubernetes.ExternalDnsOptions`. Default: as there.
    """

    member: Output[str]
    identity: GkeWorkloadIdentity
    """Child. The component that holds the cloud identity."""

    def __init__(
        self,
        name: str,
        *,
        workload_pool: Input[str | None],
        owner_id: Input[str],
        zones: Sequence[ManagedZone] | Mapping[str, ManagedZone],
        project: Input[str] | None = None,
        project_number: Input[str] | None = None,
        impersonate: bool = False,
        google_account_email: Input[str] | None = None,
        google_account_id: Input[str] | None = None,
        google_account_project: Input[str] | None = None,
        identity_children: Mapping[str, Child] | None = None,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
        **options: Unpack[ExternalDnsOptions],
    ):
        super().__init__("kubeauth:index:GoogleExternalDns", name, opts)
        keywords = self._keywords
        installation = Installation(
            self,
            owner_id,
            children,
            options,
            extra_argument=cloud_dns.extra_argument,
            extra_env=cloud_dns.extra_env,
        )
        settings = keywords.derive("record_types", cloud_dns.check_record_types, installation.settings)
        warn_of_apex(keywords, settings)
        pool = keywords.parse("workload_pool", workload_pool, gke.workload_pool)
        home = (
            lift(gke.project_of_pool, pool)
            if project is None
            else keywords.parse("project", project, gke.project_id)
        )
        managed = _zones(keywords, zones, home)

        self.identity = GkeWorkloadIdentity(
            name,
            workload_pool=pool,
            grants={
                # It finds its zones by listing all of the project's.
                "list": grants.project_role(home, role=google_iam.DNS_READER),
                **{
                    f"zones/{key}": grants.dns_edit(zone["name"], project=home)
                    for key, zone in managed.items()
                },
            },
            project_number=project_number,
            impersonate=impersonate,
            google_account_email=google_account_email,
            google_account_id=google_account_id,
            google_account_project=google_account_project,
            children=identity_children,
            **self._prepare(name, installation),
        )
        self.member = self.identity.member
        made = self.identity.google_account
        self._install(
            name,
            self.identity,
            lift(cloud_dns.instance, home, list(managed.values()), settings),
            # The id tells a recreated account from its namesake.
            pod_annotations={"kubeauth/member": self.member}
            | ({"kubeauth/google-account-id": made.unique_id} if made else {}),
            outputs={"member": self.member},
        )


def _zones(keywords: Keywords, given: object, project: Input[str]) -> dict[str, dict[str, Any]]:
    """By the key that names each zone's member."""
    zones: dict[str, dict[str, Any]] = {}
    for entry in entries(keywords, "zones", given, required=("id", "domain")):
        zone = entry.parsed(keywords, {"id": google_iam.KINDS["zone"].parse, "domain": external_dns.domain})
        key = entry.key or zone["domain"]
        if not isinstance(key, str):
            keywords.refuse(
                f"{entry.at}.domain",
                "is an Output, which cannot name the zone's member",
                "Give a dict with a stable key for each zone. One that was deployed in the list must get "
                "its domain as its key, like 'example.com'.",
            )
        if key in zones:
            keywords.refuse(
                f"{entry.at}.domain", "is given twice", "For two zones of one domain, give a dict with keys."
            )
        name = keywords.derive(f"{entry.at}.id", cloud_dns.zone_name, zone["id"], project)
        zones[key] = {"name": name, "domain": zone["domain"]}
    if not zones:
        keywords.refuse("zones", "is empty", "Give at least one zone.")
    return zones
