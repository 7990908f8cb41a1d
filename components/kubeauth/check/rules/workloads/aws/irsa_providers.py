"""The OIDC provider through which a service account's token reaches an IAM role."""

from collections.abc import Iterator
from itertools import takewhile

from kubeauth.check.answers import NO, YES, Answer, unknown, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.iam import Iam
from kubeauth.check.graph.aws.irsa import Attempt, IrsaLogin
from kubeauth.check.graph.kubernetes.clusters import WHICH_CLUSTER
from kubeauth.check.graph.logins import Unreached
from kubeauth.check.model.aws import OidcProvider, have_one_login
from kubeauth.check.placeholders import doubt_of_references
from kubeauth.check.proofs import audit, step
from kubeauth.check.rules.workloads.aws.irsa_trust import PRINCIPAL
from kubeauth.check.values import Hidden, part_of
from kubeauth.facts.aws import irsa

PROVIDER_MISSING = rule(
    "irsa-oidc-provider-missing",
    "error",
    "The role's AWS account has no OIDC provider for the cluster's issuer",
    symptom="InvalidIdentityToken: No OpenIDConnect provider found in your account",
    fix="Declare an aws.iam.OpenIdConnectProvider for the cluster's issuer in the role's account, "
    "or add the stack that does.",
)
PROVIDER_AUDIENCE = rule(
    "irsa-oidc-provider-audience",
    "error",
    "The OIDC provider does not accept the token's audience",
    symptom="InvalidIdentityToken: Incorrect token audience",
    fix="Add the audience to the provider's client_id_lists.",
)
PROVIDER_PORT = rule(
    "irsa-oidc-provider-port",
    "error",
    "The OIDC provider's URL has a port, which IAM does not allow",
    symptom="The provider cannot be created, or STS answers InvalidIdentityToken.",
    fix=irsa.PORT_FIX,
)
PROVIDER_REPEATED = rule(
    "oidc-provider-repeated",
    "error",
    "Two OIDC providers for one issuer are declared in one AWS account",
    symptom="EntityAlreadyExists: Provider with url URL already exists.",
    fix="Declare it once, with all the audiences. Everywhere else, take its ARN or look it up by its URL.",
)


@step("issuer", at=lambda login: login.cluster and login.cluster.item)
def issuer_is_the_clusters(login: IrsaLogin) -> Answer:
    """A trust policy that names another cluster for certain is the next step's to refuse."""
    place, issuer, role = login.account.place, login.issuer, login.role
    if not issuer.is_definite:
        candidates = login.graph.clusters.candidates(place, "aws")
        if len(candidates) > 1:
            return unknown(WHICH_CLUSTER)
        if place.ambient and not candidates:
            return YES  # the cluster that the role trusts is the only one that the inputs speak of
        why = issuer.reason if isinstance(issuer, Hidden) else "is not known"
        return unknown(place.doubt or f"the cluster's issuer {why}")
    trusted = [each.issuer for each in login.providers]
    is_trusted = issuer.is_one_of(trusted)
    if not is_trusted.is_no:
        return is_trusted.explained(
            "the inputs cannot tell whether the trusted issuer is the cluster's; check `pulumi stack export`"
        )
    # The keys are served at the dual-stack address too, but STS goes by the one that the token names.
    if irsa.dual_stack_issuer(issuer.spelled) in trusted:
        expected = f"the issuer as the cluster's tokens spell it, {issuer.shown}"
    elif any(map(login.graph.part(Iam).oidc_providers.named, trusted)):
        return unknown(
            "the input does not name its cluster, and the role trusts another than the declared one"
        )
    else:
        expected = f"the only declared cluster's issuer, {issuer.shown}"
    at = role.element("Principal").instead(trusted)
    return NO.otherwise(PRINCIPAL, at=at, expected=expected, cause=(expected, at.shown)).certain_if(False)


@step("OIDC provider", at=lambda login: login.admitted[0].registration)
def issuer_is_registered(login: IrsaLogin) -> Iterator[Answer]:
    for attempt in login.admitted:
        yield _is_registered(login, attempt)


def _is_registered(login: IrsaLogin, attempt: Attempt) -> Answer:
    graph, role, provider = login.graph, attempt.role, attempt.provider
    if role.account.equals(provider.account).is_no:
        at = role.element("Principal").instead(provider.arn)
        return NO.otherwise(
            PROVIDER_MISSING, at=at, expected=f"a provider in the role's account, {role.account.shown}"
        )
    if registration := attempt.registration:
        is_beside = registration.home.account.equals(role.account) | have_one_login(registration, role)
        is_named = registration.arn.equals(provider.arn)
        doubt = "it may be in another account than the role; give both providers allowedAccountIds"
        return (is_beside | is_named).or_doubt(doubt).explained(doubt) & url_is_accepted(graph, registration)
    if provider.arn in graph.model.absent:
        at = part_of(role.resource, "url")
        return NO.otherwise(
            PROVIDER_MISSING, at=at, expected=repr(provider.arn), actual="none in IAM", cause=provider
        )
    if reason := graph.model.unread.get(provider.arn):
        return unknown(reason)
    elsewhere = [each.resource for each in graph.part(Iam).oidc_providers.named(provider.issuer)]
    cluster = (
        login.cluster.item.resource if login.cluster and login.issuer.spelled == provider.issuer else None
    )
    if not (elsewhere or (cluster and cluster.is_complete)):
        return unknown(
            "it is only referred to, so its audiences are not known; add the stack that declares it"
        )
    for each in () if elsewhere else graph.all(OidcProvider):
        if (why := doubt_of_references(each.url.spelled)) and each.issuer.equals(provider.issuer).is_unknown:
            return unknown(f"the URL of {each.resource.name} {why}")
    blamed = [*elsewhere, role.resource, *filter(None, [cluster])]
    return NO.otherwise(
        PROVIDER_MISSING,
        at=part_of(blamed[0], "url"),
        expected=f"a provider for {role.resource.show(provider.issuer)}",
        actual="one in another account" if elsewhere else "none in the inputs",
        also=blamed[1:],
        cause=provider,
    ).certain_if(False)


@step("audience", at=lambda login: login.admitted[0].registration)
def audience_is_accepted(login: IrsaLogin) -> Iterator[Answer]:
    for attempt in login.admitted:
        if attempt.registration is None:
            raise Unreached
        accepted, audience = attempt.registration.audiences, attempt.audience
        yield (
            accepted.includes(audience)
            .otherwise(
                PROVIDER_AUDIENCE,
                at=accepted,
                expected=audience.shown,
                also=[attempt.role.resource],
                cause=(attempt.registration, audience.spelled),
            )
            .certain_if(attempt.is_made)
        )


@audit(OidcProvider)
def url_is_accepted(graph: Graph, provider: OidcProvider) -> Answer:
    url = provider.url
    has_no_port = yes_if(not irsa.has_port(url.spelled))
    return has_no_port.otherwise(PROVIDER_PORT, at=url, expected="no port").certain_if(_is_new(provider))


@audit(OidcProvider)
def provider_is_the_only_one(graph: Graph, provider: OidcProvider) -> Answer:
    """Blames the one that comes second. Across inputs it only warns: one may be moving to the other."""
    if not _is_new(provider):
        return YES
    namesakes = graph.part(Iam).oidc_providers.named(provider.issuer.spelled)
    in_order = sorted(namesakes, key=_is_new)
    for other in takewhile(lambda each: each is not provider, in_order):
        if _are_rivals(provider, other):
            return NO.otherwise(
                PROVIDER_REPEATED,
                at=provider.url,
                expected="one provider for this issuer in the account",
                actual=f"a second beside {other.resource.name}",
                also=[other.resource],
                cause=other,
            ).certain_if(other.resource.source is provider.resource.source)
    return YES


def _is_new(provider: OidcProvider) -> bool:
    """IAM has accepted one that is deployed."""
    resource = provider.resource
    return not resource.external and (resource.source.kind == "program" or not provider.arn.is_literal)


def _are_rivals(first: OidcProvider, second: OidcProvider) -> bool:
    ours, theirs = first.resource, second.resource
    is_seen_twice = ours.ref == theirs.ref and ours.source.kind != theirs.source.kind  # source and state
    if theirs.external or is_seen_twice or not first.issuer.equals(second.issuer).is_yes:
        return False
    in_one_account = first.home.account.equals(second.home.account)
    # An operator's object can name its account in ways that the inputs do not show.
    if in_one_account.is_unknown and ours.source.kind != "manifests":
        return have_one_login(first, second).is_yes
    return in_one_account.is_yes
