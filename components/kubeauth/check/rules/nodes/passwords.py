"""Hand-written roll-outs of a password to nodes."""

import re
from collections import defaultdict
from collections.abc import Iterator

from kubeauth.check.answers import NO, YES, Answer, yes_if
from kubeauth.check.findings import Rule, rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.nodes.password_holders import generators, holders
from kubeauth.check.graph.nodes.password_setters import Given, Setter, setters
from kubeauth.check.model.credentials import Store
from kubeauth.check.model.kubernetes import Secret, Workload
from kubeauth.check.proofs import audit
from kubeauth.check.resources import Resource
from kubeauth.check.values import ABSENT, Absent, Known, Value, part_of
from kubeauth.facts import shadow
from kubeauth.facts.kubernetes import daemon_sets

PLAINTEXT = rule(
    "node-password-plaintext",
    "warning",
    "The nodes are given the password in plain text, and not as a hash",
    symptom="None: whoever takes over one node can read the password of all.",
    fix="Give the pods only a hash, in a Secret of its own, for `chpasswd -e`; or use NodePassword.",
)
BAD_HASH = rule(
    "node-password-bad-hash",
    "error",
    "The value that is given as the node password's hash is not a hash",
    symptom="The command succeeds. Plain text locks the account, and an empty hash removes its password.",
    fix="Give a hash such as `openssl passwd -6` prints; or use NodePassword.",
)
PUBLISHED_EARLY = rule(
    "node-password-published-early",
    "warning",
    "A rotation replaces the stored password before the nodes have the new one",
    symptom="After an interrupted rotation, the stored password does not open the nodes.",
    fix="Keep each generation in a Secret of its own with retain_on_delete, and make the current one depend "
    "on the roll-out; or use NodePassword.",
)
NOT_AWAITED = rule(
    "node-password-not-awaited",
    "warning",
    "The roll-out counts as done before the nodes have the password",
    symptom="The update succeeds and publishes a password that some nodes never got.",
    fix="Set it in an init container, or add a readiness probe that reads /etc/shadow, and let Pulumi wait.",
)
NAMESPACE_UNPROTECTED = rule(
    "node-password-namespace-unprotected",
    "warning",
    "Deleting the namespace deletes the passwords that the nodes keep",
    symptom="After a destroy, or a change of the namespace's name, no Secret holds the nodes' password.",
    fix="Give the Namespace retain_on_delete or protect.",
)
_LOCK_OR_DES = re.compile(r"[!*].*|[./0-9A-Za-z]{13}")


@audit(lambda graph: [each for each in graph.objects.workloads if not each.resource.external])
def password_is_set_safely(graph: Graph, workload: Workload) -> Iterator[Answer]:
    for setter in setters(graph, workload):
        secrets = holders(graph, setter)
        yield from _nodes_get_only_a_hash(graph, setter, secrets)
        # Manifests say nothing of order.
        if workload.resource.source.kind != "manifests":
            yield from _old_password_is_kept(setter, list(secrets))
            yield _roll_out_is_awaited(graph, setter)
            yield from (_namespace_is_kept(graph, each) for each in secrets)


def _nodes_get_only_a_hash(
    graph: Graph, setter: Setter, secrets: dict[Secret, list[str]]
) -> Iterator[Answer]:
    def blame(broken: Rule, given: Given | None, expected: str, actual: str) -> Answer:
        also = [given.secret.resource] if given and given.secret else []
        return NO.otherwise(broken, at=setter.container, expected=expected, actual=actual, also=also)

    stored = setter.stored
    if not setter.takes_hash:
        yield blame(PLAINTEXT, stored, "a hash", "a command that needs the password")
    elif stored and (instead := _instead_of_hash(graph, setter, stored.value)):
        yield blame(BAD_HASH, stored, f"a hash in {stored.address}", instead)
    else:
        for each in setter.given:
            if each.secret and each.key in secrets.get(each.secret, ()):
                yield blame(PLAINTEXT, each, "only a hash", f"also the password, in {each.address}")


def _instead_of_hash(graph: Graph, setter: Setter, value: Value[str]) -> str | None:
    field = value.map(lambda text: text.strip().rpartition(":")[2])  # it may be chpasswd's USER:HASH
    if not isinstance(field, Known):
        return None
    text = field.spelled
    if not text:
        return "nothing"
    if field.is_one_of(each.text for each in generators(graph, setter)).is_yes:
        return "the password itself"
    may_be_one = shadow.is_hash(text) or _LOCK_OR_DES.fullmatch(text) or "$(" in text
    return None if may_be_one or not field.is_literal else "other text"


def _old_password_is_kept(setter: Setter, secrets: list[Secret]) -> Iterator[Answer]:
    kept, before = set(filter(_is_one_generation, secrets)), setter.resource.awaited()
    for secret in (each for each in secrets if each not in kept):
        is_spare_copy = bool(kept) and (secret in setter.secrets or secret.resource in before)
        yield yes_if(is_spare_copy or setter.resource in secret.resource.awaited()).otherwise(
            PUBLISHED_EARLY,
            at=part_of(secret.resource, "options"),
            expected="a Secret that is retained, or that depends on the roll-out",
            actual="neither",
            also=[setter.resource],
        )


def _is_one_generation(secret: Secret) -> bool:
    if secret.resource.guarded:
        return True
    if secret.is_auto_named or isinstance(secret.body["metadata"]["name"], Absent):
        return secret.resource.source.kind == "policy"  # a policy pack is not told what is retained
    return secret.body["immutable"].is_on().is_yes and secret.name.spelled[-1:].isdigit()


def _namespace_is_kept(graph: Graph, secret: Secret) -> Answer:
    home = graph.objects.find("Namespace", ABSENT, secret.namespace, secret.place)
    if not (home and home.is_whole and secret.resource.guarded):
        return YES
    namespace = home.resource
    # A policy pack is not told what is retained, and manifests have no options.
    has_options = namespace.source.kind in ("export", "preview", "program")
    return yes_if(namespace.guarded or namespace.external or not has_options).otherwise(
        NAMESPACE_UNPROTECTED,
        at=part_of(namespace, "options"),
        expected="retain_on_delete or protect",
        actual="neither",
        also=[secret.resource],
    )


def _roll_out_is_awaited(graph: Graph, setter: Setter) -> Answer:
    publishers = graph.part(_stores_after).get(setter.resource)
    if setter.workload.kind != "DaemonSet" or not publishers:
        return YES
    skip = setter.workload.annotations[daemon_sets.SKIP_AWAIT]
    if skip.is_on().is_yes:
        return NO.otherwise(NOT_AWAITED, at=skip, expected="nothing", actual="'true'", also=publishers)
    probe = setter.container["readinessProbe"]
    return setter.gates_readiness.otherwise(
        NOT_AWAITED, at=probe, expected="a probe", actual="nothing", also=publishers
    )


def _stores_after(graph: Graph) -> dict[Resource | None, list[Resource]]:
    found = defaultdict(list)
    for store in (each.resource for each in graph.all(Store)):
        for ref in store.dependencies:
            found[store.beside(ref)].append(store)
    return found
