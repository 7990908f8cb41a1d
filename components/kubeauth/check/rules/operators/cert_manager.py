"""cert-manager: an issuer may use the credentials that it means to, and those may answer a DNS challenge."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from kubeauth.check.answers import NO, NOT_NEEDED, YES, Answer, all_of, any_of, unknown, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.azure.access import Roles
from kubeauth.check.graph.kubernetes.rbac import Grant, granted_to, grants, subjects_of
from kubeauth.check.graph.kubernetes.references import is_cluster_wide
from kubeauth.check.graph.logins import Unreached
from kubeauth.check.graph.operators.controllers import Controller
from kubeauth.check.graph.operators.logins import UseLogin
from kubeauth.check.graph.operators.solvers import IssuerUse
from kubeauth.check.graph.operators.uses import Use, given
from kubeauth.check.model import gcp
from kubeauth.check.model.clusters import Place
from kubeauth.check.model.dns import HostedZone
from kubeauth.check.model.kubernetes import ServiceAccount
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.proofs import LoginKind, step
from kubeauth.check.rules.operators.identities import PERMISSION, SETTING
from kubeauth.check.rules.secrets.access import lacks_access
from kubeauth.check.values import ELSEWHERE, Absent, part_of
from kubeauth.facts.aws import arns, route53
from kubeauth.facts.azure.azure_dns import ROLES

AMBIENT = rule(
    "cert-manager-ambient-credentials",
    "error",
    "The cert-manager Issuer has no credentials, and may not use those of cert-manager's pod",
    symptom="empty credentials; perhaps you meant to enable ambient credentials?",
    fix="Make it a ClusterIssuer, or give it a serviceAccountRef. --issuer-ambient-credentials works too, "
    "but lends the identity to everyone who may create an Issuer.",
)
TOKEN_REQUEST = rule(
    "cert-manager-token-request",
    "error",
    "cert-manager may not get a token for the service account that the issuer names",
    symptom='serviceaccounts "NAME" is forbidden: cannot create resource "serviceaccounts/token"',
    fix="In the account's namespace, bind cert-manager's account to a Role that allows create on "
    "serviceaccounts/token, with the account in resourceNames.",
)
_OWN_TOKEN_CHARTS = (1, 16), (1, 21)
"""From the first of these, and before the second, the chart lets it ask for its own account's token."""
_MOST_ZONES = 20
_WHICH_ZONE = "which zone it writes is not known; give hostedZoneID, or selector.dnsZones and the zone"


@dataclass(eq=False)
class IssuerLogin(UseLogin[IssuerUse]):
    uses = IssuerUse

    @classmethod
    def follows(cls, use: Use) -> bool:
        return True


@step("ambient credentials", at=lambda login: login.use.asker)
def issuer_may_use_the_pods_identity(login: IssuerLogin) -> Answer:
    use, is_clusters = login.use, is_cluster_wide(login.use.asker.kind)
    if not use.is_ambient:
        return NOT_NEEDED
    flag, key = ("cluster-issuer", "clusterIssuer") if is_clusters else ("issuer", "issuer")
    flag, seen = f"{flag}-ambient-credentials", [each for each in use.controllers if not each.is_guess]

    def allows(controller: Controller) -> Answer:
        is_on = controller.setting(flag, f"config.{key}AmbientCredentials").or_else(is_clusters).is_on()
        has_file = given(controller.setting("config"))
        return is_on.or_doubt("cert-manager's configuration file is not followed") if has_file else is_on

    answer = any_of(map(allows, seen)) if seen else yes_if(is_clusters)
    actual = f"no credentials, and no --{flag}"
    return login.blame(answer, AMBIENT, use.settings, "credentials of its own", actual).certain_if(
        seen == [use.controller]
    )


@step("token request", at=lambda login: login.use.asker)
def controller_may_ask_for_the_token(login: IssuerLogin) -> Answer:
    use, account, controller = login.use, login.account, login.use.controller
    if use.is_ambient:
        return NOT_NEEDED
    if use.cloud == "aws" and use.identity.is_set().is_no:
        return login.blame(
            NO, SETTING, use.identity, "the role to ask for; the account's annotation is not read"
        )
    if controller is None:
        return unknown("cert-manager's own account is not known; add what installs it to the inputs")
    if not account.is_declared:
        raise Unreached
    held, namespace = (
        login.graph.part(_grants_by_namespace, controller.account, use.asker.place),
        account.namespace,
    )
    answer = grants(login.graph, [], use.asker.place, namespace).has_more
    for home in (namespace.spelled, None) if namespace.is_literal else held:
        for grant in held.get(home, ()):
            is_here = (
                YES if is_cluster_wide(grant.binding.kind) else grant.binding.namespace.equals(namespace)
            )
            answer |= is_here & grant.allows("create", "", "serviceaccounts/token", account.name.spelled)
    if account is controller.account and controller.release:
        if (version := controller.version) is None:
            answer = answer.or_doubt("whether its chart allows that depends on the version; give one")
        elif _OWN_TOKEN_CHARTS[0] <= version < _OWN_TOKEN_CHARTS[1]:
            return YES
    expected = (
        f"create on serviceaccounts/token of {account.shown_title}, for {controller.account.shown_title}"
    )
    also = [
        account.resource,
        *((each.role or each.binding).resource for each in held.get(namespace.spelled, ())),
    ]
    blamed = answer.otherwise(
        TOKEN_REQUEST, at=use.name, expected=expected, actual="no such binding", also=also
    )
    is_whole = controller.release is None or not given(controller.setting("", "extraObjects"))
    return blamed.certain_if(is_whole and not controller.is_guess and controller.account.is_named)


def _grants_by_namespace(
    graph: Graph, account: ServiceAccount, place: Place
) -> dict[str | None, list[Grant]]:
    """Under None are those that may hold in any. A controller may have one in each of thousands."""
    found = defaultdict(list)
    for grant in (each for subject in subjects_of(account) for each in granted_to(graph, subject, place)):
        home = grant.binding.namespace
        found[home.spelled if home.is_literal else None].append(grant)
    return found


@step("DNS challenge", at=lambda login: login.use.asker)
def identity_answers_the_challenge(login: IssuerLogin) -> Answer:
    solver = {"aws": _on_route53, "azure": _on_azure, "gcp": _on_google}.get(login.use.cloud)
    return all_of(solver(login)) if solver else NOT_NEEDED


def _on_route53(login: IssuerLogin) -> Iterator[Answer]:
    use, session = login.use, login.session
    named, partition = use.settings["hostedZoneID"], arns.partition_of(session.permissions.role.spelled_arn)
    record = {f"{route53.CHANGE_RECORDS}RecordTypes": ["TXT"]}

    def required(answer: Answer, expected: str) -> Answer:
        return session.permissions.blame(answer, PERMISSION, expected, login.resources)

    def writes(zone_id: str) -> Answer:
        return session.may(route53.CHANGE_RECORDS, route53.zone_arn(partition, zone_id), record)

    change = f"arn:{partition}:route53:::change/"
    yield required(session.may("route53:GetChange", change + ANY_TEXT), f"route53:GetChange on {change}*")
    if not isinstance(named, Absent):
        yield required(writes(named.spelled.rpartition("/")[2]), f"{route53.CHANGE_RECORDS} on {named.shown}")
        return
    listing = "route53:ListHostedZonesByName"
    yield required(session.may(listing, "*"), f"{listing} on '*', as the solver has no hostedZoneID")
    if not (anywhere := writes(ANY_TEXT)).is_unknown:
        yield required(anywhere, f"{route53.CHANGE_RECORDS} on the zone")
        return
    for domain in use.domains or [""]:
        declared = use.zones(HostedZone, domain) if domain else login.graph.all(HostedZone)[:_MOST_ZONES]
        zones = [each for each in declared if not each.networks.is_set().is_yes]
        answer = any_of(writes(each.id.spelled) for each in zones)
        if zones and domain:
            # It may be a namesake in another account that it finds.
            yield required(
                answer, f"{route53.CHANGE_RECORDS} on the zone of {use.asker.resource.show(domain)}"
            ).certain_if(False)
        else:
            yield YES if answer.is_yes and len(zones) == 1 else unknown(_WHICH_ZONE)


def _on_azure(login: IssuerLogin) -> Iterator[Answer]:
    settings, identity = login.use.settings, login.azure.identity
    subscription, group, zone = (
        settings[key].or_else(ELSEWHERE).spelled
        for key in ("subscriptionID", "resourceGroupName", "hostedZoneName")
    )
    scope = (
        f"/subscriptions/{subscription}/resourceGroups/{group}/providers/Microsoft.Network/dnsZones/{zone}"
    )
    roles = (ROLES["azure"], "Contributor", "Owner")
    answer = login.graph.part(Roles).allow(identity, roles, settings.instead(scope.lower()))
    yield lacks_access(login, answer, f"{roles[0]} on the solver's zone", [identity.resource], PERMISSION)


def _on_google(login: IssuerLogin) -> Iterator[Answer]:
    google, settings = login.google, login.use.settings
    project, zone = settings["project"].or_else(ELSEWHERE), settings["hostedZoneName"]
    # Without the zone's name, it lists those of the project.
    target = gcp.Target(gcp.ZONE, zone, project) if given(zone) else gcp.Target(gcp.PROJECT, project, project)
    answer = google.iam.holds(google.members, ("roles/dns.admin", "roles/editor", "roles/owner"), target)
    if not given(zone) and any(each.target.kind == gcp.ZONE for each in google.iam.to(google.members)):
        answer = answer.or_doubt("which zone it writes is not known; give hostedZoneName")
    holders = [*(each.resource for each in google.iam.to(google.members)), login.use.asker.resource]
    at, expected = part_of(holders[0], "role"), f"roles/dns.admin in {project.shown}"
    # A project is not declared, so it may have grants that no input shows.
    yield login.blame(answer, PERMISSION, at, expected, "no such grant in the inputs").certain_if(False)


ISSUER = LoginKind(
    "cert-manager",
    IssuerLogin,
    (issuer_may_use_the_pods_identity, controller_may_ask_for_the_token, identity_answers_the_challenge),
    rank=3,
)
