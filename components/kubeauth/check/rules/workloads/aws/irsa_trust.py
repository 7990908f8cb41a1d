"""The role's trust policy admits the account's token. If it does not, this finds the element to blame."""

import re
from collections.abc import Iterator

from kubeauth.check.answers import NO, Answer
from kubeauth.check.findings import rule
from kubeauth.check.graph.aws.irsa import Attempt, IrsaLogin
from kubeauth.check.graph.aws.trust import Obstacle
from kubeauth.check.model.kubernetes import ServiceAccount
from kubeauth.check.proofs import step
from kubeauth.check.rules.workloads.aws.roles import trust_is_readable
from kubeauth.facts.aws import irsa

_DENIED = f"AccessDenied: Not authorized to perform {irsa.ACTION}"
ACTION = rule(
    "irsa-trust-action",
    "error",
    "The role does not trust web identities",
    symptom=_DENIED,
    fix=f"Allow {irsa.ACTION} for the cluster's OIDC provider; "
    "sts:AssumeRole is for nodes and other roles. IrsaRole writes this policy.",
)
PRINCIPAL = rule(
    "irsa-trust-principal",
    "error",
    "The role does not trust the cluster's OIDC provider",
    symptom=_DENIED,
    fix="Set Principal.Federated to the ARN of the OIDC provider of the cluster that the account is in.",
)
CONDITION_KEY = rule(
    "irsa-condition-key",
    "error",
    "The trust policy's condition has a key that AWS never sets",
    symptom=_DENIED,
    fix="Name the keys ISSUER:sub and ISSUER:aud, where ISSUER is the issuer's URL without https://.",
)
SUBJECT = rule(
    "irsa-subject-mismatch",
    "error",
    "The role does not trust this service account",
    symptom=_DENIED,
    fix="Make the :sub condition and the account's namespace and name agree.",
)
AUDIENCE = rule(
    "irsa-audience-mismatch",
    "error",
    "The role does not accept the token's audience",
    symptom=_DENIED,
    fix=f"Set the :aud condition to {irsa.AUDIENCE}, in every partition, "
    "or to the account's audience annotation.",
)
DENY = rule(
    "irsa-trust-denied",
    "error",
    "The trust policy denies this service account",
    symptom=_DENIED,
    fix="Narrow the Deny statement.",
)


@step("trust", at=lambda login: login.role)
def trust_admits_account(login: IrsaLogin) -> Iterator[Answer]:
    is_readable = trust_is_readable(login.graph, login.role)
    yield is_readable
    for attempt in login.attempts if is_readable.is_yes else ():
        yield _blame(attempt, login.account) if attempt.answer.is_no else attempt.answer


def _blame(attempt: Attempt, account: ServiceAccount) -> Answer:
    role, provider, subject = attempt.role, attempt.provider, account.shown_subject
    obstacle = next(iter(attempt.obstacles), Obstacle("deny", "Effect", ["Deny"]))
    at, show = role.element(obstacle.element).instead(obstacle.values), role.resource.show
    broken, expected = {
        "Action": (ACTION, repr(irsa.ACTION)),
        "Principal": (PRINCIPAL, show(provider.arn)),
        "key": (CONDITION_KEY, show(f"{provider.issuer}:{'aud' if 'aud' in obstacle.element else 'sub'}")),
        "sub": (SUBJECT, subject),
        "aud": (AUDIENCE, attempt.audience.shown),
        "deny": (DENY, f"no Deny that matches {subject}"),
    }[obstacle.kind]
    # One wrong issuer, as after a cluster was replaced, is one cause for all the roles that name it.
    cause = (expected, at.shown) if broken is PRINCIPAL else None
    refused = NO.otherwise(broken, at=at, expected=expected, fix=_fix(obstacle, account), cause=cause)
    return refused.certain_if(attempt.is_made or broken not in (AUDIENCE, DENY))


def _fix(obstacle: Obstacle, account: ServiceAccount) -> str | None:
    if obstacle.kind not in ("sub", "aud"):
        return None
    trusted = [str(each) for each in obstacle.values]
    if "Like" not in obstacle.element and any(re.search(r"[*?]", each) for each in trusted):
        return "Use StringLike: other operators take * and ? literally."
    if obstacle.kind == "aud":
        return None
    if account.name_fix:
        return account.name_fix
    if any(account.subject.startswith(f"{each}-") for each in trusted) and not account.chart:
        return (
            "Give the service account and its namespace a metadata.name: without one, "
            "Pulumi adds a random suffix."
        )
    return None
