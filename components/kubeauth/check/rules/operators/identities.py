"""What every operator needs to log in to a cloud: an account, an identity for it, and each further role."""

from collections.abc import Iterator, Sequence
from typing import Any

from kubeauth.check.answers import NO, NOT_NEEDED, YES, Answer, all_of, unknown
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.irsa import IrsaLogin
from kubeauth.check.graph.aws.pod_identity import PodIdentityLogin
from kubeauth.check.graph.azure.access import Roles
from kubeauth.check.graph.kubernetes.references import is_cluster_wide, referred_accounts
from kubeauth.check.graph.logins import Unreached
from kubeauth.check.graph.operators.logins import CloudLogin, UnclearLogin, UseLogin
from kubeauth.check.graph.operators.scalers import ScalerUse
from kubeauth.check.graph.operators.stores import StoreUse
from kubeauth.check.graph.operators.uses import Use, all_uses
from kubeauth.check.model.clusters import DeclaredCluster, Place
from kubeauth.check.model.kubernetes import KubeObject
from kubeauth.check.model.storage import AwsResource, OwnPolicy
from kubeauth.check.proofs import LoginKind, audit, step
from kubeauth.check.rules.workloads.accounts import account_exists
from kubeauth.check.rules.workloads.aws.chains import CHAIN, reaches_target
from kubeauth.check.rules.workloads.aws.irsa import would_get
from kubeauth.check.rules.workloads.aws.roles import names_role
from kubeauth.check.values import Absent, Hidden, Value, part_of
from kubeauth.facts.aws import irsa
from kubeauth.facts.azure.workload_identity import AZURE_CLIENT_ANNOTATION
from kubeauth.facts.gcp.gke import GKE_ANNOTATION

NO_IDENTITY = rule(
    "operator-no-identity",
    "error",
    "The service account that a controller such as External Secrets uses has no cloud identity",
    symptom="An IAM role must be associated with service account; or AccessDenied, naming the node's role.",
    fix="Give that service account an identity. On AWS, one that is named in a serviceAccountRef needs the "
    "IRSA annotation, because a Pod Identity association serves only pods.",
)
PERMISSION = rule(
    "operator-permission",
    "error",
    "A controller such as External Secrets lacks the cloud permission that its object needs",
    symptom="AccessDenied or 403 in the object's events; it never becomes ready.",
    fix="Grant the permission to the identity that the operator uses for this object.",
)
SETTING = rule(
    "operator-setting",
    "error",
    "A store, issuer, trigger or source has a setting that keeps its controller from logging in",
    symptom="The object is refused, or never becomes ready; its status names the setting.",
    fix="Set the property to the value that the finding expects.",
)
NOT_FOUND = rule(
    "operator-reference-not-found",
    "warning",
    "A SecretStore or TriggerAuthentication is referred to by the wrong kind or namespace",
    symptom='could not get SecretStore "NAME": not found; or a scaler that finds no credentials.',
    fix="For a cluster-wide object, give the reference its kind, such as ClusterSecretStore. Otherwise "
    "declare the object in the namespace that refers to it.",
)
_ANNOTATIONS = {"aws": irsa.ROLE_ANNOTATION, "azure": AZURE_CLIENT_ANNOTATION, "gcp": GKE_ANNOTATION}
_MOST_COMPARED = 10
_SELF_FIX = (
    "Leave the role out. The operator has it already, and a role may assume itself only if it trusts itself."
)


def may_call(login: UseLogin[Any], action: str, arn: str, title: str) -> Answer:
    """On AWS. Within an account, a resource's own policy is enough, so beside one a no is only likely."""
    session, expected = login.session, f"{action} on {title}"
    answer = session.permissions.blame(session.may(action, arn), PERMISSION, expected, login.resources)
    if (owner := "".join(arn.split(":")[4:5])) and session.permissions.role.account.equals(owner).is_no:
        return answer & unknown(f"{title} is in another AWS account, whose own policy is not read")
    return answer.certain_if(
        arn == "*" or action.partition(":")[0] not in login.graph.part(with_own_policies)
    )


def has_a_role(login: UseLogin[Any], roles: Sequence[str]) -> Answer:
    """On Azure, for a resource whose id is not known. Only a role that is nowhere counts as missing."""
    identity = login.azure.identity
    answer = login.graph.part(Roles).allow(identity, (*roles, "Contributor", "Owner"), None)
    at = part_of(identity.resource, "role assignments")
    return login.blame(answer, PERMISSION, at, roles[0], "no such role").certain_if(False)


def with_own_policies(graph: Graph) -> set[str]:
    own = (each for each in graph.all(AwsResource) if not each.policy.is_set().is_no)
    arns = [*(each.owner_arn for each in graph.all(OwnPolicy)), *(each.spelled_arn for each in own)]
    return {each.split(":")[2] for each in arns}


def account_is_found(login: UseLogin[Any]) -> Answer:
    use: Use = login.use
    if isinstance(use, StoreUse) and use.reaches_out.is_yes:
        raise Unreached
    if not use.is_ambient:
        return account_exists(login.graph, login.account, use.name)
    if use.controller:
        return YES
    if use.controllers:
        return unknown(
            f"several installations of {use.program.title} may serve it; check one cluster at a time"
        )
    return unknown(f"it uses the identity of {use.program.title}; add what installs that to the inputs")


@step("operator's account", at=lambda login: login.use.asker)
def operator_finds_the_account(login: CloudLogin) -> Answer:
    return account_is_found(login)


@step("operator's identity", at=lambda login: login.use.asker)
def account_has_an_identity(login: CloudLogin) -> Answer:
    use, account = login.use, login.account
    if not login.has_keys.is_no:
        return unknown(f"{use.program.title} may log in with credentials that are not its account's")
    if login.identity:
        return YES
    if not isinstance(login.token_role, Absent):
        return _token_gets_the_role(login)
    if not (account.is_declared or account.name.spelled == "default"):
        if account_is_found(login).is_yes:
            return unknown("its service account is only referred to; add what declares it")
        raise Unreached
    if use.may_act_as_node:
        return unknown(f"{use.program.title} acts as the node, or its identity is not in the inputs")
    if not account.is_complete or account.annotations.hidden_parts or isinstance(use.identity, Hidden):
        return unknown(f"the annotations of {account.shown_title} are not all in the inputs")
    is_certain = not use.is_ambient and use.cloud != "gcp"
    if not (is_certain or any(each.cluster.cloud == use.cloud for each in login.graph.all(DeclaredCluster))):
        return unknown(f"no input gives {account.shown_title} an identity; add the stack that does")
    if use.is_ambient and account in login.graph.part(referred_accounts):
        return unknown(f"a custom resource names {account.shown_title}, and may give it an identity")
    actual = "only a Pod Identity association" if PodIdentityLogin.of(login.graph, account) else "none"
    at, expected = account.annotations[_ANNOTATIONS[use.cloud]], f"an identity for {account.shown_title}"
    # A pod may act as its node, and an association or a Google grant may be in a stack that is not given.
    return login.blame(NO, NO_IDENTITY, at, expected, actual).certain_if(is_certain)


def _token_gets_the_role(login: CloudLogin) -> Answer:
    exists = names_role(login.graph, login.token_role, login.token_link)
    if login.token_link is None:
        return exists
    audiences = login.use.settings.at("auth", "kubernetes", "serviceAccountRef", "audiences")
    if not audiences.is_set().is_no and not audiences.includes(irsa.AUDIENCE).is_yes:
        return unknown("its token has audiences of its own, which are not followed")
    return exists & would_get(login.graph, login.account, login.token_link.item, irsa.AUDIENCE)


@step("operator's role", at=lambda login: login.hop_links[-1] and login.hop_links[-1].item)
def operator_assumes_each_role(login: CloudLogin) -> Answer:
    return all_of(_hops(login)) if login.use.hops else NOT_NEEDED


def _hops(login: CloudLogin) -> Iterator[Answer]:
    use = login.use
    for number, (arn, link) in enumerate(zip(use.hops, login.hop_links, strict=True)):
        if isinstance(arn, Absent):
            yield login.blame(NO, NO_IDENTITY, arn, "the role that KEDA is to take from the workload")
            return
        session, context = login.session_after(number), use.hop_context if number == len(use.hops) - 1 else {}
        answer = reaches_target(login.graph, session, arn, link, context)
        if isinstance(use, ScalerUse) and use.tries_its_token and isinstance(login.identity, IrsaLogin):
            answer = _or_with_its_token(login, answer)
        elif link and link.item is session.permissions.role:
            also = [link.item.resource]
            answer = answer.otherwise(
                CHAIN, at=arn, expected="another role, or none", also=also, fix=_SELF_FIX
            )
        yield answer
        if answer.is_no or link is None:
            return


def _or_with_its_token(login: CloudLogin, assumes: Answer) -> Answer:
    if (link := login.hop_links[0]) is None:
        return unknown("the role that it asks for is not in the inputs; add the stack that declares it")
    role, token = link.item, would_get(login.graph, login.account, link.item)
    if not (assumes.is_no and token.is_no):
        return link.answer if token.is_yes or assumes.is_yes else unknown((assumes | token).reason)
    return NO.otherwise(
        CHAIN,
        at=role.trust,
        expected=f"a trust in {login.account.shown_subject}, or in its role with sts:AssumeRole allowed",
        actual=role.trust_summary,
        also=[*filter(None, [login.use.settings.resource]), *login.resources],
        fix="KEDA's operator logs in with its own token, even for a workload's role. Let the role trust it.",
        cause=role,
    )


@step("operator's settings", at=lambda login: login.use.asker)
def settings_are_readable(login: UnclearLogin) -> Answer:
    return unknown(f"whether {login.use.program.title} uses it is not known: {login.use.doubt}")


@audit(lambda graph: [each.asker for each in graph.part(all_uses) if each.doubt][:1])
def unclear_objects_are_named(graph: Graph, _: KubeObject) -> Iterator[Answer]:
    for use in graph.part(all_uses):
        if use.doubt:
            yield unknown(use.doubt).or_note(f"Whom {use.program.title} logs in as")


def looks_elsewhere(
    graph: Graph, by: KubeObject, kinds: tuple[str, str], kind: str, name: Value[str]
) -> Answer:
    """Of a reference that leads nowhere, where an object of either kind may have that name."""
    if not name.is_literal or name.is_unfilled or kind not in kinds:
        return YES
    for other in (each for one in kinds for each in graph.part(_some_named, one, name.spelled, by.place)):
        is_apart = not is_cluster_wide(kind) and other.namespace.equals(by.namespace).is_no
        if other.kind == kind and not is_apart:
            return YES
        if other.kind != kind or other.resource.source is by.resource.source:
            actual = f"only a {other.kind}" if other.kind != kind else "only one in another namespace"
            expected = f"a {kind} {name.shown}"
            return NO.otherwise(NOT_FOUND, at=name, expected=expected, actual=actual, also=[other.resource])
    return YES


def _some_named(graph: Graph, kind: str, name: str, place: Place) -> list[KubeObject]:
    return graph.objects.named(kind, name, place)[:_MOST_COMPARED]


OPERATOR = LoginKind(
    "operator",
    CloudLogin,
    (operator_finds_the_account, account_has_an_identity, operator_assumes_each_role),
    rank=4,
)
UNCLEAR = LoginKind("operator", UnclearLogin, [settings_are_readable], rank=5)
