"""external-dns on Azure DNS: its azure.json, zones that pass its filters, and roles on them."""

from collections.abc import Iterator

from kubeauth.check.answers import NO, Answer, unknown, yes_if
from kubeauth.check.graph.azure.access import Roles
from kubeauth.check.graph.azure.credentials import is_in_cloud
from kubeauth.check.graph.external_dns.azure import AzureDnsLogin
from kubeauth.check.graph.external_dns.zones import NOT_ALL, domain_of, overlap
from kubeauth.check.proofs import LoginKind, step
from kubeauth.check.rules.operators.external_dns.access import (
    NO_IDENTITY,
    OWN_CREDENTIALS,
    PERMISSION,
    passed_over,
)
from kubeauth.check.rules.operators.external_dns.start import START
from kubeauth.check.rules.workloads.azure.identities import is_its_tenant
from kubeauth.check.values import Absent, Hidden, Known, Reference, Value, part_of
from kubeauth.facts.addons.external_dns import is_within
from kubeauth.facts.azure.azure_dns import ROLES

_PLACE_FIX = "Give the zones' subscriptionId and resourceGroup in azure.json."
_ROLE_FIX = "Assign the role, or keep the zone out with --zone-id-filter. AzureExternalDns derives both."
_FILTER_FIX = (
    "Make the filters agree. A domain below a zone's needs --zone-name-filter=ZONE. "
    "AzureExternalDns derives them from one list."
)


@step("DNS identity", at=lambda login: login.instance)
def file_asks_for_federation(login: AzureDnsLogin) -> Answer:
    if login.federation is None:
        return unknown(OWN_CREDENTIALS)
    settings = login.instance.azure_settings
    actual = "no such file" if isinstance(settings, Absent) else "nothing"
    expected = "useWorkloadIdentityExtension: true"
    return login.federates.otherwise(NO_IDENTITY, at=settings, expected=expected, actual=actual)


@step("azure.json", at=lambda login: login.instance)
def file_says_where(login: AzureDnsLogin) -> Iterator[Answer]:
    identity, settings = login.identity, login.instance.azure_settings
    assert login.federation is not None
    # The file is often a Secret's.
    tenant = settings["tenantId"].or_else(None).named("azure.json[tenantId]")
    yield is_its_tenant(login.federation, tenant, quote=False)
    is_there = yes_if(is_in_cloud(login.graph, identity, settings["cloud"]))
    yield is_there.or_doubt("the cloud in its azure.json is not known to be its cluster's")
    for key, value in zip(("subscriptionId", "resourceGroup"), login.instance.azure_place, strict=True):
        if value.is_set().is_no:
            yield NO.otherwise(PERMISSION, at=settings, expected=key, actual="nothing", fix=_PLACE_FIX)
            return
        if not (isinstance(value, Known) and value.is_definite):
            yield unknown(f"the {key} in its azure.json is not known")


@step("zones", at=lambda login: login.instance)
def zones_are_known(login: AzureDnsLogin) -> Iterator[Answer]:
    at = login.instance.arguments
    if zone := login.misplaced:
        yield passed_over(
            at.named("resourceGroup"), zone, "the subscription and group of its zones", _PLACE_FIX
        )
        return
    yield from login.selected.values()
    for domain in login.flags.domains() or [""]:
        if any(overlap(domain_of(each.domain), domain) for each in login.selected):
            continue
        if home := next((each for each in login.in_reach if is_within(domain, each.domain.spelled)), None):
            yield passed_over(at, home, "filters that admit the zone of each domain", _FILTER_FIX)
        else:
            yield unknown(NOT_ALL)


@step("DNS reads", at=lambda login: login.identity)
def zones_may_be_listed(login: AzureDnsLogin) -> Answer:
    group = login.instance.arguments.instead(login.zone_named("").group_id)
    answer = login.graph.part(Roles).allow(login.identity, ("Reader", *_writers(login)), group)
    # Upstream's guides differ on whether a role on the zones alone lets it list them.
    return answer.or_doubt("it lists the zones of its resource group, and is not known to have Reader there")


@step("DNS writes", at=lambda login: login.identity)
def records_may_be_written(login: AzureDnsLogin) -> Iterator[Answer]:
    domains = login.flags.domains() or [""]
    # A name filter also admits the zones below its own. One that gets no records is only read.
    zones = [
        zone for zone in login.selected if any(overlap(domain_of(zone.domain), each) for each in domains)
    ]
    # Its assignments show where the zones really are, but a hidden principal id leads to none of them.
    principal = login.identity.principal_id
    is_traced = isinstance(principal, Reference) or not isinstance(principal, Hidden)
    for zone in zones:
        is_declared = zone.resource is not login.instance.resource
        title = zone.resource.name if is_declared else zone.domain.shown
        is_certain = login.selected[zone].is_yes and (is_declared or is_traced)
        yield _may_write(login, zone.id, title).certain_if(is_certain)
    if not zones:
        yield _may_write(login, None, "its zones")


def _may_write(login: AzureDnsLogin, scope: Value[str] | None, title: str) -> Answer:
    identity, roles = login.identity, _writers(login)
    answer = login.graph.part(Roles).allow(identity, roles, scope)
    if not answer.is_no:
        return answer
    return answer.otherwise(
        PERMISSION,
        at=part_of(identity.resource, "role assignments"),
        expected=f"{roles[0]} on {title}",
        actual="no such role",
        also=[*(each.resource for each in login.assignments), login.instance.resource],
        fix=_ROLE_FIX,
        cause=login,
    )


def _writers(login: AzureDnsLogin) -> tuple[str, ...]:
    return ROLES[login.provider], "Contributor", "Owner"


AZURE_DNS = LoginKind(
    "external-dns",
    AzureDnsLogin,
    [
        *START,
        file_asks_for_federation,
        file_says_where,
        zones_are_known,
        zones_may_be_listed,
        records_may_be_written,
    ],
    rank=2,
)
