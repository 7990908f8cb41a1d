"""GKE workload identity for a service account that acts as a Google account."""

from kubeauth.check.answers import NO, NOT_NEEDED, YES, Answer, unknown
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.gcp.iam import GoogleIam
from kubeauth.check.graph.gcp.logins import IMPERSONATING, ImpersonatingLogin
from kubeauth.check.graph.logins import Unreached, reached
from kubeauth.check.model import gcp
from kubeauth.check.model.gcp import GoogleAccount, Grant, Target
from kubeauth.check.proofs import LoginKind, step
from kubeauth.check.rules.workloads.accounts import account_is_declared, workloads_use_account
from kubeauth.check.rules.workloads.annotations import is_annotated
from kubeauth.check.rules.workloads.gcp.cluster import (
    cluster_has_its_pool,
    no_key_file_comes_first,
    pods_reach_the_metadata_server,
)
from kubeauth.check.rules.workloads.gcp.grants import grants_stay
from kubeauth.check.rules.workloads.gcp.members import KIND, MEMBER, wrong_pool
from kubeauth.check.values import Hidden, part_of
from kubeauth.facts.gcp import gke

ANNOTATION = rule(
    "gke-annotation-mismatch",
    "error",
    "The service account's annotation names the wrong Google account, or none",
    symptom="404: Gaia id not found for email; or the pod acts as another identity, "
    "and gets PERMISSION_DENIED.",
    fix=f"To impersonate a Google account, put its email address in the annotation {gke.GKE_ANNOTATION}, "
    "and keep that account enabled. For roles that are granted directly, remove the annotation.",
)


@step("annotation")
def account_names_google_account(login: ImpersonatingLogin) -> Answer:
    answer, email = is_annotated(login), login.email
    if answer.is_no and not answer.faults:
        trust = login.named.trusts[0]
        blamed = answer.otherwise(
            ANNOTATION, at=email, expected=trust.target.name.shown, also=[trust.resource]
        )
        return blamed.certain_if(any(not each.chart for each in login.workloads))
    if not answer.is_yes:
        return answer
    if login.target is None:
        return NO.otherwise(
            ANNOTATION, at=email, expected="an address like NAME@PROJECT.iam.gserviceaccount.com"
        )
    if login.named.direct and not isinstance(email, Hidden):
        return NO.otherwise(
            ANNOTATION,
            at=email,
            expected="nothing, as the account has direct grants",
            actual="a Google account",
            also=[login.named.direct[0].resource],
        ).certain_if(False)
    return email.is_set() if login.named.direct else YES


@step("Google account", at=lambda login: reached(login.google_account))
def google_account_is_enabled(login: ImpersonatingLogin) -> Answer:
    if found := login.google_account:
        return found.answer & is_enabled(found.item)
    if isinstance(login.email, Hidden):
        return unknown(f"its address {login.email.reason}")
    if login.target and (other := login.graph.part(_disabled_without_address)):
        return unknown(f"it may be {other.resource.name}, which is disabled and whose address is not known")
    return NOT_NEEDED  # a grant on it shows that it exists


def _disabled_without_address(graph: Graph) -> GoogleAccount | None:
    unnamed = (each for each in graph.all(GoogleAccount) if not each.email.is_definite)
    return next((each for each in unnamed if not each.disabled.is_on().is_no), None)


def is_enabled(account: GoogleAccount) -> Answer:
    is_off = account.disabled.is_on()
    return (~is_off).otherwise(
        ANNOTATION, at=account.disabled, expected="false", actual="true", cause=account
    )


@step("trust", at=lambda login: reached(login.google_account))
def google_account_admits_it(login: ImpersonatingLogin) -> Answer:
    target, members = login.target, login.own_members
    if target is None or (isinstance(login.email, Hidden) and not target.resource):
        raise Unreached
    answer = login.iam.holds(members, IMPERSONATING, target)
    if not answer.is_no:
        return login.given_its_pool(answer & login.has_one_number)
    near = login.iam.to(members, on=target)[:3] or login.graph.part(_first_trusts, target)
    is_complete = bool(target.resource and target.resource.is_complete)
    if not (is_complete or near):
        return _names_another(login)
    first, *others = filter(None, [*(each.resource for each in near), target.resource])
    member = (
        "a grant for it"
        if login.account.is_secret
        else f"{gke.GKE_IMPERSONATION_ROLE} for {members[0].shown}"
    )
    blamed = answer.otherwise(
        MEMBER,
        at=part_of(first, "role" if near and near[0].member.is_one_of(members).is_yes else "member"),
        expected=member,
        actual="; ".join(f"{each.role.shown} for {each.member.shown}" for each in near) or "no such grant",
        also=others,
        cause=wrong_pool(login, near[0]) if near else None,
    )
    return blamed.certain_if(is_complete and login.is_cluster_certain)


def _first_trusts(graph: Graph, target: Target) -> list[Grant]:
    return [each for each in graph.part(GoogleIam).on(target) if each.subject][:3]


def _names_another(login: ImpersonatingLogin) -> Answer:
    """Of a Google account that no input declares or grants anything on."""
    for each in login.named.trusts if login.email.is_literal else ():
        if each.target.kind == gcp.SERVICE_ACCOUNT and each.member.is_one_of(login.own_members).is_yes:
            if each.target.name.is_definite and (is_it := each.target.name.equals(login.email)).is_unknown:
                return is_it
            blamed = NO.otherwise(
                ANNOTATION, at=login.email, expected=each.target.name.shown, also=[each.resource]
            )
            return blamed.certain_if(False)
    return unknown("the Google account is only referred to; add the stack that declares it and its grants")


IMPERSONATION = LoginKind(
    KIND,
    ImpersonatingLogin,
    steps=(
        account_is_declared,
        account_names_google_account,
        google_account_is_enabled,
        cluster_has_its_pool,
        pods_reach_the_metadata_server,
        google_account_admits_it,
        grants_stay,
        workloads_use_account,
        no_key_file_comes_first,
    ),
)
