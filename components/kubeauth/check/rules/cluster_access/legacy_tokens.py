"""Service account token Secrets."""

from collections.abc import Iterator

from kubeauth.check.answers import NOT_NEEDED, Answer, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.kubernetes.token_secrets import LegacyTokenLogin
from kubeauth.check.proofs import LoginKind, audit, step
from kubeauth.check.rules.workloads.accounts import account_exists
from kubeauth.check.values import Hidden, part_of
from kubeauth.facts.kubernetes.account_tokens import INVALID_SINCE_LABEL, SECRET_TYPE

ETERNAL = rule(
    "legacy-token-secret",
    "warning",
    "The Secret holds a service account token that never expires",
    symptom="None: a copy of it works for ever, for any audience.",
    fix="Use ServiceAccountAccess and `kubeauth token`; for a pod, projected_token().",
)
UNUSABLE = rule(
    "legacy-token-unusable",
    "error",
    "A service account token Secret is set up wrongly, or has been invalidated",
    symptom="The controller deletes the Secret at once, or the token gets 401 Unauthorized.",
    fix="Name an account of the same namespace in the annotation, and create it first. "
    "An invalid-since label switches the token off.",
)


@audit(LegacyTokenLogin.all)
def token_expires(graph: Graph, login: LegacyTokenLogin) -> Answer:
    kind = login.secret.body["type"]
    return (~kind.equals(SECRET_TYPE)).otherwise(ETERNAL, at=kind, expected="a token with an expiry")


@step("Secret")
def secret_gets_a_token(login: LegacyTokenLogin) -> Iterator[Answer]:
    secret, name = login.secret, login.account_name
    kind, label = secret.body["type"], secret.labels[INVALID_SINCE_LABEL]
    yield kind.equals(SECRET_TYPE).otherwise(UNUSABLE, at=kind, expected=repr(SECRET_TYPE))
    is_valid = ~login.has_metadata("labels", INVALID_SINCE_LABEL)
    yield is_valid.otherwise(UNUSABLE, at=label, expected="nothing", actual="the label")
    if not isinstance(name, Hidden):
        is_named = name.is_set().otherwise(UNUSABLE, at=name, expected="the name of a service account")
        yield is_named.certain_if(secret.is_whole)


@step("service account", at=lambda login: login.account)
def account_is_declared(login: LegacyTokenLogin) -> Answer:
    name = login.account.name
    return (
        name.doubt
        if isinstance(name, Hidden)
        else account_exists(login.graph, login.account, login.account_name)
    )


@step("order")
def account_comes_first(login: LegacyTokenLogin) -> Answer:
    secret, account = login.resource, login.account.resource
    is_to_be_created = account.source is secret.source and secret.source.is_planned
    if not (is_to_be_created and login.account.is_declared):
        return NOT_NEEDED
    return (
        yes_if(account in secret.awaited())
        .otherwise(
            UNUSABLE,
            at=part_of(secret, "depends_on"),
            expected="the service account",
            actual="nothing, so the Secret may come first",
            also=[account],
        )
        .certain_if(False)
    )


LEGACY_TOKEN = LoginKind(
    "service account token",
    LegacyTokenLogin,
    steps=(secret_gets_a_token, account_is_declared, account_comes_first),
)
