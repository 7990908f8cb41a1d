"""The ways to become an Azure principal."""

from collections import defaultdict
from collections.abc import Iterator

from kubeauth.check.answers import NO, YES, Answer, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.azure.credentials import Attempt, Credentials, account_named_by, has_wrong_end
from kubeauth.check.graph.azure.identities import Identities
from kubeauth.check.graph.cluster_access.access import place_of
from kubeauth.check.graph.links import Strays
from kubeauth.check.model.access import EntraGroup, Membership
from kubeauth.check.model.azure import AzureIdentity, AzureResource, FederatedCredential
from kubeauth.check.model.clusters import Place
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.queries import cloud_accounts, cloud_names
from kubeauth.check.queries.azure import subjects
from kubeauth.check.queries.azure.grants import Grants
from kubeauth.check.queries.azure.powers import FEDERATE, Powers
from kubeauth.check.queries.azure.scopes import Scope, Scopes
from kubeauth.check.queries.kubernetes import subjects as kubernetes
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.values import Reference
from kubeauth.facts.kubernetes.names import service_account_subject

_ANY_PRINCIPAL = Subject("Unknown", "some principal of Azure", is_listed=False)
_OUTSIDER = Subject("Unknown", "some principal of Azure that is not declared", is_listed=False)
_ANY_GROUP = Subject("Unknown", "some group of Entra ID", is_listed=False)
_NO_CLUSTER = (
    "whether the account's cluster has the credential's issuer is not known; add the cluster's stack"
)


def steps(graph: Graph) -> Iterator[Step]:
    found = [*graph.part(Powers).steps, *_by_new_credential(graph), *_memberships(graph), *_namesakes(graph)]
    found += [*_federations(graph), *_to_anyone(graph)]
    yield from found
    yield from _onwards(graph, {each.target for each in found})


def _by_new_credential(graph: Graph) -> Iterator[Step]:
    scopes = graph.part(Scopes)
    users = {scope: user for (power, scope), user in graph.part(Powers).users.items() if power is FEDERATE}
    identities: Strays[tuple[Subject, Scope]] = Strays()
    for each in graph.all(AzureIdentity) if users else ():
        if not each.is_application and (declared := graph.about(each.resource, AzureResource)):
            own = scopes.of_resource(declared)
            identities.add((subjects.of_identity(graph, each), own), *own.address)
    for scope, user in users.items():
        if scope.parts is None:
            yield Step(user, _ANY_PRINCIPAL, Reason(""), unknown(cloud_names.why_open(scope.value)))
            continue
        for subject, own in identities.may_name(*scope.address):
            reason = Reason(f"{subject.name} is such an identity", subject.resource)
            yield Step(user, subject, reason, scopes.holds(scope, own))


def _memberships(graph: Graph) -> Iterator[Step]:
    for each in graph.all(Membership):
        member, group = (subjects.of_principal(graph, id) for id in (each.member, each.group))
        reason = Reason(f"is in the group {group.name}", each.resource)
        yield Step(member, group, reason, is_direct=True)
        if group.kind == "Unknown":
            yield Step(group, _ANY_GROUP, Reason(""), unknown(cloud_names.why_open(each.group)), True)


def _to_anyone(graph: Graph) -> Iterator[Step]:
    if graph.part(Grants).public:
        accounts = (kubernetes.of_account(graph, each) for each in cloud_accounts.accounts(graph))
        for each in (*dict(subjects.principals(graph)), *accounts):
            yield Step(each, subjects.ANYONE, Reason(""), is_direct=True)


def _namesakes(graph: Graph) -> Iterator[Step]:
    """One whose id is hidden may be any other."""
    everyone = subjects.principals(graph)
    known = [each for each in everyone if each[0].kind != "Unknown"]
    yield from cloud_names.may_be_steps(
        known, [each for each in everyone if each[0].kind == "Unknown"], "Azure"
    )
    for subject, id in known:
        if id.spelled == ANY_TEXT:
            yield Step(subject, _OUTSIDER, Reason(""), unknown(cloud_names.why_open(id)), is_direct=True)


def _onwards(graph: Graph, reached: set[Subject]) -> Iterator[Step]:
    """From the subjects that stand for one of many. The step to each of those has the doubt."""
    for subject, _ in subjects.principals(graph):
        is_outside = subject.resource is None or subject.kind == "Unknown"
        is_group = is_outside or graph.about(subject.resource, EntraGroup) is not None
        identity = graph.about(subject.resource, AzureIdentity)
        is_outside |= bool(identity and not identity.is_application and identity.ids[-1].is_open)
        for hub, may_be in ((_ANY_PRINCIPAL, True), (_OUTSIDER, is_outside), (_ANY_GROUP, is_group)):
            if may_be and hub in reached:
                yield Step(hub, subject, Reason(f"that may be {subject.name}"), is_direct=True)


def _federations(graph: Graph) -> Iterator[Step]:
    by_place = defaultdict(list)
    for account in cloud_accounts.accounts(graph) if graph.all(FederatedCredential) else ():
        by_place[account.place].append(account)
    opened: dict[Place, Subject] = {}
    for credential in graph.all(FederatedCredential):
        if credential.subject.equals(service_account_subject(ANY_TEXT, ANY_TEXT)).is_no:
            continue
        target, is_its = _identity_of(graph, credential)
        name = target.name if target.is_listed else "an identity"
        reason = Reason(f"can log in as {name}, whose federated credential trusts it", credential.resource)
        if not all(each.is_open or not each.is_definite for each in account_named_by(credential)):
            for source, answer in _trusted(graph, credential):
                yield Step(source, target, reason, answer & is_its)
            continue
        doubt = unknown(cloud_names.why_open(credential.subject))
        yield Step(cloud_names.hidden_subject(credential.subject, "account"), target, reason, doubt)
        for place in by_place:
            hub = opened.setdefault(place, Subject("Unknown", "any account", key=place, is_listed=False))
            yield Step(hub, target, reason, _has_issuer(graph, credential, place) & doubt)
    for place, hub in opened.items():
        yield from (Step(kubernetes.of_account(graph, each), hub, Reason("")) for each in by_place[place])


def _identity_of(graph: Graph, credential: FederatedCredential) -> tuple[Subject, Answer]:
    id = credential.identity_id
    found = graph.part(Identities).by_id(id)
    if found and (found.answer.is_yes or found.is_guess or isinstance(id, Reference)):
        return subjects.of_identity(graph, found.item), found.answer
    if id.is_open:
        return _ANY_PRINCIPAL, unknown(cloud_names.why_open(id))
    return _OUTSIDER, unknown(
        f"the identity of {credential.resource.name} is not in the inputs; add its stack"
    )


def _trusted(graph: Graph, credential: FederatedCredential) -> Iterator[tuple[Subject, Answer]]:
    """A pod can ask for a token itself, so it needs no annotation."""
    namespace, name = account_named_by(credential)
    attempt = Attempt(credential, service_account_subject(namespace.spelled, name.spelled), credential.issuer)
    has_audience = attempt.has_audience.or_doubt("its pods would need a token for the credential's audience")
    is_found = False
    for account in cloud_accounts.may_be_named(graph, namespace, name):
        answer = credential.subject.equals(account.subject)
        if not answer.is_no and not (answer := answer & _has_issuer(graph, credential, account.place)).is_no:
            is_found |= account.subject == attempt.subject
            yield kubernetes.of_account(graph, account), answer & has_audience
    if is_found or attempt.has_subject.is_no or has_wrong_end(credential.issuer):
        return
    if cluster := graph.part(Credentials).cluster_of(credential):
        source = cloud_accounts.undeclared(graph, credential, namespace, name, place_of(cluster))
        yield source, attempt.has_subject & has_audience
    elif not credential.issuer.is_literal or not graph.clusters.of_cloud("azure"):
        place = graph.clusters.place_of_input(credential.resource.source)
        yield cloud_accounts.undeclared(graph, credential, namespace, name, place), unknown(_NO_CLUSTER)
    else:  # of another cluster than the declared ones
        shown = [cloud_names.plain(each) for each in (name, namespace, credential.issuer)]
        other = Subject("ServiceAccount", shown[0], shown[1], key=credential.issuer.spelled, within=shown[2])
        yield other, unknown("it is in a cluster that is not in the inputs")


def _has_issuer(graph: Graph, credential: FederatedCredential, place: Place) -> Answer:
    credentials = graph.part(Credentials)
    if has_wrong_end(credential.issuer):
        return NO
    if not place.cluster and credentials.cluster_of(credential, place):
        return YES  # the input names no cluster, and so the issuer does
    cluster = graph.clusters.at(place, "azure")
    cluster = cluster and graph.clusters.declaration_of(cluster)
    return Attempt(credential, "", credentials.issuer_for(credential, cluster)).has_issuer.explained(
        _NO_CLUSTER
    )
