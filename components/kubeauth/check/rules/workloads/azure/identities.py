"""The login names an identity by its client id and its tenant, and Azure accepts what is put on that."""

from collections import Counter
from collections.abc import Iterator

from kubeauth.check.answers import NO, NOT_NEEDED, YES, Answer, unknown, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.azure.credentials import Credentials, own_credentials
from kubeauth.check.graph.azure.identities import Identities
from kubeauth.check.graph.azure.logins import AzureLogin, ExpectedAzureLogin
from kubeauth.check.graph.logins import Unreached
from kubeauth.check.model.azure import AzureIdentity, FederatedCredential, RoleAssignment, folded
from kubeauth.check.proofs import audit, step
from kubeauth.check.values import Absent, Hidden, Value, part_of
from kubeauth.facts.azure.azure_federation import CREDENTIAL_NAME
from kubeauth.facts.azure.azure_roles import GUID
from kubeauth.facts.azure.workload_identity import AZURE_CLIENT_ANNOTATION, AZURE_CREDENTIAL_LIMIT

CLIENT_ID = rule(
    "azure-client-id-mismatch",
    "error",
    "An annotation, login or role assignment has the wrong id of the identity, or none",
    symptom="AADSTS700016: Application with identifier ... was not found; or, for a role, PrincipalNotFound.",
    fix=f"Put the identity's client id in the service account's annotation {AZURE_CLIENT_ANNOTATION}. "
    "Assign roles to its principal id.",
)
TENANT = rule(
    "azure-tenant-mismatch",
    "error",
    "The login names another tenant than the identity's",
    symptom="AADSTS700016: Application with identifier ... was not found in the directory",
    fix="Give the identity's tenant.",
)
LIMIT = rule(
    "azure-over-limit",
    "error",
    "A federated credential, role assignment or token lifetime breaks one of Azure's limits",
    symptom="The credential or the role assignment cannot be created, or the webhook refuses the pod.",
    fix="Give an identity at most 20 credentials, no two with the same issuer and subject. Name each with 3 "
    "to 120 letters, digits, - and _. Keep token lifetimes between 3600 and 86400 seconds.",
)


@step("identity", at=lambda login: login.identity)
def identity_exists(login: AzureLogin) -> Answer:
    given, identities = login.client_id, login.graph.part(Identities)
    if login.identity_link:
        return login.identity_link.answer
    if isinstance(given, Absent):
        raise Unreached
    if isinstance(given, Hidden):
        return unknown(f"its client id {given.reason}")
    mistaken, is_guid = identities.with_any_id(given), not given.matches(GUID).is_no
    credentials = login.graph.part(Credentials).by_subject.get(login.account.subject, ())
    trusting = (identities.owners[each].item for each in credentials)
    near = mistaken or next((each for each in trusting if each.client_id.equals(folded(given)).is_no), None)
    if is_guid and near is None:
        return unknown("it is only referred to; add the stack that declares it and its credentials")
    # The webhook passes over an empty one, so a pod that is not seen may bring its own.
    may_be_replaced = given.is_set().is_no and not login.clients and login.may_have_pods
    return NO.otherwise(
        CLIENT_ID,
        at=given,
        expected=f"the client id of {near.title}" if near else "a client id",
        actual=given.shown if mistaken or is_guid else "something that is not a GUID",
        also=[near.resource] if near else [],
    ).certain_if((bool(mistaken) or not is_guid) and not may_be_replaced)


def is_its_tenant(login: AzureLogin, tenant: Value[str], *, quote: bool = True) -> Answer:
    """Yes if none is named. Without `quote`, the finding leaves the value out."""
    if isinstance(tenant, Absent):
        return YES
    home = login.identity.tenant_id
    doubt = f"whether {tenant.path} is the identity's tenant is not known; check `pulumi stack export`"
    answer = login.graph.part(Identities).agrees(tenant, home).explained(doubt)
    if "." in tenant.spelled:  # one of its domains
        return answer.or_doubt(doubt)
    return answer.otherwise(TENANT, at=tenant, expected=home.shown, actual=None if quote else "another")


@step("limits", at=lambda login: login.identity)
def identity_is_deployable(login: AzureLogin) -> Answer:
    return credentials_are_accepted(login.graph, login.identity)


@step("limits")
def credential_is_deployable(login: ExpectedAzureLogin) -> Answer:
    identity = login.identity
    return credentials_are_accepted(login.graph, identity) if identity else _has_valid_name(login.credential)


@step("role assignments", at=lambda login: login.identity)
def roles_reach_identity(login: AzureLogin) -> Answer:
    identities, identity = login.graph.part(Identities), login.identity
    has_any = identities.assignments.get(identity) or identities.misassigned.get(identity)
    answer = assignments_are_accepted(login.graph, identity) if has_any else NOT_NEEDED
    if hidden := login.graph.part(_to_anyone):
        return answer & unknown(
            f"which id {hidden.resource.name} assigns its role to is not known; export with --show-secrets"
        )
    return answer


def _to_anyone(graph: Graph) -> RoleAssignment | None:
    """One that may be meant for any identity, under the wrong one of its ids."""
    for each in graph.part(Identities).assignments.get(None, ()):
        is_untraced = isinstance(each.principal_id, Hidden) and not each.principal_id.made_from
        is_for_people = each.principal_type.is_one_of(("User", "Group")).is_yes
        if is_untraced and each.resource.source.is_deployed and not is_for_people:
            return each
    return None


@audit(AzureIdentity)
def assignments_are_accepted(graph: Graph, identity: AzureIdentity) -> Iterator[Answer]:
    identities = graph.part(Identities)
    for each in identities.misassigned.get(identity, ()):
        expected, actual = f"the principal id of {identity.title}", "another of its ids"
        yield NO.otherwise(
            CLIENT_ID, at=each.principal_id, expected=expected, actual=actual, also=[identity.resource]
        )
    for each in identities.assignments.get(identity, ()):
        yield identities.owners[each].answer
        if not each.resource.source.is_deployed:
            fix = "Give principal_type='ServicePrincipal'. Without it, azure-native sends 'User'."
            is_right = ~each.principal_type.is_one_of(("User", "Group"))
            yield is_right.otherwise(LIMIT, at=each.principal_type, expected="'ServicePrincipal'", fix=fix)


@audit(AzureIdentity)
def credentials_are_accepted(graph: Graph, identity: AzureIdentity) -> Iterator[Answer]:
    credentials = graph.part(own_credentials, identity)
    is_few = len(credentials) <= AZURE_CREDENTIAL_LIMIT
    at, most = part_of(identity.resource, "federated credentials"), f"at most {AZURE_CREDENTIAL_LIMIT}"
    yield yes_if(is_few).otherwise(LIMIT, at=at, expected=most, actual=str(len(credentials)))
    pairs = Counter((each.issuer.spelled, each.subject.spelled) for each in credentials)
    for each in credentials:
        yield _has_valid_name(each)
        if each.issuer.is_definite and each.subject.is_definite:
            count, one = (
                pairs[each.issuer.spelled, each.subject.spelled],
                "one credential for an issuer and a subject",
            )
            yield yes_if(count == 1).otherwise(
                LIMIT, at=each.subject, expected=one, actual=str(count), also=[identity.resource]
            )
        if (
            is_few
            and (each.issuer.is_open or each.subject.is_open)
            and any(_may_repeat(graph, each, other) for other in credentials if other is not each)
        ):
            yield unknown(f"whether {each.resource.name} repeats another credential is not known")
    strays = graph.part(_of_any_identity)
    may_be_many = len(credentials) + len(strays) > AZURE_CREDENTIAL_LIMIT
    if strays and (
        may_be_many or any(_may_repeat(graph, each, other) for each in strays for other in credentials)
    ):
        yield unknown(f"which identity {strays[0].resource.name} is for is not known")


def _of_any_identity(graph: Graph) -> list[FederatedCredential]:
    return [each for each in graph.part(Identities).credentials.get(None, ()) if each.identity_id.is_open]


def _may_repeat(graph: Graph, first: FederatedCredential, second: FederatedCredential) -> bool:
    if all(graph.part(Identities).is_ours(each.subject) for each in (first, second)):
        return False  # the component refuses that
    for ours, theirs in ((first.subject, second.subject), (first.issuer, second.issuer)):
        # Two variables are there to tell two credentials apart.
        are_apart = ours.has_variable and theirs.has_variable and ours.spelled != theirs.spelled
        if are_apart or ours.equals(theirs).is_no:
            return False
    return True


def _has_valid_name(credential: FederatedCredential) -> Answer:
    name = credential.name
    is_valid = ~name.is_set() | name.matches(CREDENTIAL_NAME)
    return is_valid.otherwise(LIMIT, at=name, expected="3 to 120 letters, digits, - and _")
