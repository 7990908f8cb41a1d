"""Bootstrap token Secrets, judged as the API server judges them."""

import re
from collections.abc import Iterator

from kubeauth.check.answers import NO, NOT_NEEDED, Answer, unknown, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.logins import Unreached
from kubeauth.check.graph.nodes.bootstrap_tokens import USAGE, BootstrapLogin
from kubeauth.check.proofs import LoginKind, audit, outcomes, step
from kubeauth.check.values import MALFORMED as UNDECODED
from kubeauth.check.values import Hidden, Known, Value, part_of
from kubeauth.facts import times
from kubeauth.facts.kubernetes import bootstrap
from kubeauth.facts.values import Invalid

_BARE_401 = "A bare 401 Unauthorized. The API server logs the reason only at verbosity 3."
MALFORMED = rule(
    "bootstrap-token-malformed",
    "error",
    "The bootstrap token's Secret has a wrong field, so the API server ignores it",
    symptom=_BARE_401,
    fix="Correct the field: white space and case count. BootstrapTokenSecret cannot get these wrong.",
)
GROUP = rule(
    "bootstrap-token-group",
    "error",
    "One of the bootstrap token's groups is invalid, which disables the token",
    symptom=_BARE_401,
    fix="Write each group as system:bootstrappers:NAME, in a-z, 0-9, ':' and '-', "
    "with bare commas between them.",
)
EXPIRED = rule(
    "bootstrap-token-expired",
    "error",
    "The bootstrap token has expired",
    symptom=f"{_BARE_401} The token cleaner deletes the Secret.",
    fix="Make a new token. With BootstrapTokenSecret, change rotation.",
)
NO_EXPIRY = rule(
    "bootstrap-token-never-expires",
    "warning",
    "The bootstrap token never expires",
    symptom="None: whoever finds it can ask to join as a node, for ever.",
    fix="Give it an expiration.",
)
NO_RBAC = rule(
    "bootstrap-token-rbac-missing",
    "warning",
    "No binding in the inputs lets the bootstrap token request a node certificate",
    symptom="certificatesigningrequests.certificates.k8s.io is forbidden",
    fix=f"Bind the ClusterRole {bootstrap.REQUEST_ROLE} to one of the token's groups, "
    "or add the input that does.",
)
MANAGED = rule(
    "bootstrap-token-managed-cluster",
    "warning",
    "This managed control plane probably does not accept bootstrap tokens",
    symptom="A bare 401 Unauthorized, although the Secret is created.",
    fix="Use ServiceAccountAccess with request_node_certificates=True instead, "
    "and get short-lived tokens with `kubeauth token`.",
)
_NAME = re.compile(bootstrap.secret_name(f"[a-z0-9]{{{bootstrap.ID_LENGTH}}}"))
_NAMING_FIX = "Give metadata.name, exactly: without one, Pulumi adds a random suffix."


@step("Secret")
def secret_is_well_formed(login: BootstrapLogin) -> Iterator[Answer]:
    secret = login.secret
    if not secret.is_whole:
        yield unknown("it is only patched or referred to; add the stack that declares it")
        return
    # The Secret is to blame, also for a namespace that it leaves to its provider.
    yield secret.namespace.equals(bootstrap.NAMESPACE).otherwise(
        MALFORMED,
        at=secret.body["metadata"]["namespace"],
        expected=repr(bootstrap.NAMESPACE),
        actual=secret.namespace.shown,
    )
    yield _is(secret.body["type"], bootstrap.SECRET_TYPE)
    yield (~login.has_metadata("deletionTimestamp")).otherwise(
        MALFORMED,
        at=secret.body["metadata"]["deletionTimestamp"],
        expected="nothing",
        actual="that the Secret is being deleted",
    )
    for value in secret.body["stringData"].entries().values():
        if isinstance(value, Known) and isinstance(value.value, int | float):
            yield NO.otherwise(MALFORMED, at=value, expected="a string", actual="a value without quotes")
    for key, value in secret.body["data"].entries().items():
        if isinstance(value, Known) and getattr(secret.data[key], "reason", None) == UNDECODED.reason:
            yield NO.otherwise(MALFORMED, at=value, expected="base64", actual="other text")
    has_id = _has_length(login.field("token-id"), bootstrap.ID_LENGTH)
    yield has_id
    if not has_id.is_no:
        yield _is_named_for_its_id(login)
    yield _has_length(login.field("token-secret"), bootstrap.SECRET_LENGTH)
    usage = login.field(USAGE)
    shown = repr(usage.spelled if len(usage.spelled) < 8 else "[something else]")
    yield _is(usage, "true", actual=shown if isinstance(usage, Known) else None)


def _is(value: Value[str], expected: str, actual: str | None = None) -> Answer:
    return value.equals(expected).otherwise(MALFORMED, at=value, expected=repr(expected), actual=actual)


def _has_length(part: Value[str], length: int) -> Answer:
    return part.matches(re.compile(f"[a-z0-9]{{{length}}}")).otherwise(
        MALFORMED, at=part, expected=f"{length} of a-z and 0-9", actual=_described(part)
    )


def _is_named_for_its_id(login: BootstrapLogin) -> Answer:
    name, token_id = login.secret.name.named("metadata", "name"), login.field("token-id")
    if isinstance(token_id, Known):
        expected = bootstrap.secret_name(token_id.spelled)
        fits = name.equals(expected)
    else:
        expected = bootstrap.secret_name("ID")
        fits = NO if login.secret.is_auto_named else name.matches(_NAME)
    fix = _NAMING_FIX if login.secret.is_auto_named else None
    return fits.otherwise(MALFORMED, at=name, expected=repr(expected), fix=fix)


def _described(value: Value[str]) -> str:
    """Not shown: a likely slip is the whole token in the wrong field."""
    if not isinstance(value, Known):
        return "nothing"
    text = value.spelled
    flaws = {"upper case": text != text.lower(), "white space": text != text.strip()}
    return " with ".join([f"{len(text)} characters", *filter(flaws.get, flaws)])


@step("expiry")
def token_has_not_expired(login: BootstrapLogin) -> Answer:
    expiration, now = login.field("expiration").or_hidden(), login.graph.now
    if not expiration.is_set().is_yes:
        return ~expiration.is_set()
    text = expiration.spelled
    moment = bootstrap.expiry(text)
    if moment is None:
        actual = repr(text) if text[:1].isdigit() and not text.isalnum() else _described(expiration)
        return NO.otherwise(
            MALFORMED, at=expiration, expected="RFC 3339, like '2031-01-31T12:00:00Z'", actual=actual
        )
    # The mocks count a lifetime from their own clock, which says nothing of the deployed token.
    return yes_if(moment > now or not expiration.is_literal).otherwise(
        EXPIRED, at=expiration, expected=f"a time after {times.rfc3339(now)}", actual=times.rfc3339(moment)
    )


@audit(BootstrapLogin.all)
def token_expires(graph: Graph, login: BootstrapLogin) -> Answer:
    expiration = login.field("expiration")
    return expiration.is_set().otherwise(NO_EXPIRY, at=expiration, expected="a time", actual="nothing")


@step("groups")
def groups_are_valid(login: BootstrapLogin) -> Iterator[Answer]:
    listed = login.field("auth-extra-groups")
    if isinstance(listed, Hidden):
        yield listed.doubt
        return
    for group in login.groups:
        if isinstance(hidden := listed.instead(group).or_hidden(), Hidden):
            yield hidden.doubt
            continue
        try:
            bootstrap.group(group)
        except Invalid as error:
            expected = repr(error.suggestion or f"{bootstrap.EVERY_TOKEN_GROUP}:NAME")
            yield NO.otherwise(GROUP, at=listed, expected=expected, actual=repr(group[:80]))


SECRET_STEPS = (secret_is_well_formed, token_has_not_expired, groups_are_valid)


def is_refused(login: BootstrapLogin) -> bool:
    """Whether its Secret is known to be bad, so that its bindings do not matter yet."""
    return any(each.answer.is_no for each in outcomes(SECRET_STEPS, login))


@step("RBAC")
def may_request_certificate(login: BootstrapLogin) -> Answer:
    if is_refused(login):
        raise Unreached
    grants = login.grants.of_known_roles
    answer = grants.allow("create", bootstrap.CSR_GROUP, bootstrap.CSR_RESOURCE)
    if not answer.is_no:
        return answer
    if bootstrap.KUBEADM_GROUP in login.groups:
        return unknown("kubeadm binds its group itself; add `kubectl get clusterrolebindings -o yaml`")
    bound = ", ".join(each.role_name.shown for each in login.grants.each)
    return answer.otherwise(
        NO_RBAC,
        at=part_of(login.resource, "RBAC"),
        expected=f"a ClusterRoleBinding to {bootstrap.REQUEST_ROLE}",
        actual=f"only {bound}" if bound else "no binding for its groups",
        also=[each.binding.resource for each in login.grants.each],
        cause=(login.secret.place, bound, *login.groups),
    )


@step("cluster", at=lambda login: login.cluster)
def cluster_accepts_tokens(login: BootstrapLogin) -> Answer:
    cluster, place, answer = login.cluster, login.secret.place, NOT_NEEDED
    if not login.secret.is_whole:
        raise Unreached
    if cluster and cluster.cloud == "azure":
        answer = unknown("AKS accepts bootstrap tokens for its own nodes; of others, that is not known")
    elif cluster:
        answer = NO.otherwise(
            MANAGED,
            at=part_of(login.resource, "provider"),
            expected="a cluster with --enable-bootstrap-token-auth",
            actual={"aws": "EKS", "gcp": "GKE"}[cluster.cloud],
            cause=cluster,
        )
    elif place.hidden:
        answer = unknown(f"it may be one that refuses bootstrap tokens: {place.doubt}")
    if login.graph.model.running:
        answer &= unknown("`kubeauth doctor bootstrap` tells whether it accepts bootstrap tokens")
    return answer


BOOTSTRAP_TOKEN = LoginKind(
    "bootstrap token", BootstrapLogin, steps=(*SECRET_STEPS, may_request_certificate, cluster_accepts_tokens)
)
