"""Bindings that the API server stores, and that give the declared account nothing.

A binding may name what another stack declares, so only an object that nothing binds is a near miss.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from kubeauth.check.answers import NO, YES, Answer
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.kubernetes import rbac
from kubeauth.check.model.kubernetes import KubeObject
from kubeauth.check.proofs import audit
from kubeauth.check.values import ABSENT, Absent, Hidden, Value
from kubeauth.facts.kubernetes import bootstrap

INEFFECTIVE = rule(
    "binding-grants-nothing",
    "warning",
    "An RBAC binding names its service account or its role slightly wrongly",
    symptom="The token logs in, and its requests get 403 Forbidden.",
    fix="Use the declared kind, namespace and name. Without metadata.name, Pulumi adds a random suffix. "
    "ServiceAccountAccess derives them all.",
)
_NODE_ROLES = (bootstrap.REQUEST_ROLE, bootstrap.APPROVE_ROLE, bootstrap.RENEW_ROLE)
_BUILT_IN_ROLES = ("admin", "cluster-admin", "edit", "view")


def _bindings(graph: Graph) -> list[KubeObject]:
    return [each for each in graph.objects.of_kind(*rbac.BINDINGS) if not each.chart]


@audit(_bindings)
def role_is_found(graph: Graph, binding: KubeObject) -> Answer:
    reference = binding.body["roleRef"]
    kind, name = reference["kind"].spelled, reference["name"].spelled
    if binding.kind == "RoleBinding" and name in _NODE_ROLES:
        fix = "Use a ClusterRoleBinding: certificate requests are in no namespace."
        return NO.otherwise(
            INEFFECTIVE, at=binding.body["kind"], expected="ClusterRoleBinding", actual="RoleBinding", fix=fix
        )
    is_built_in = kind == "ClusterRole" and name in _BUILT_IN_ROLES
    if not reference["kind"].is_definite or is_built_in or _role_of(graph, binding):
        return YES
    namespace = binding.namespace if kind == "Role" else ABSENT
    near = (each for each in _unbound(graph, "Role", name, binding) if _is_off(each, namespace))
    return _misses(reference, namespace, next(near, None))


@audit(_bindings)
def accounts_are_found(graph: Graph, binding: KubeObject) -> Iterator[Answer]:
    for subject in binding.body["subjects"].each():
        kind, name = subject["kind"].spelled, subject["name"]
        namespace = subject["namespace"].or_else(binding.namespace)
        if subject.hidden_parts:
            continue
        if kind == "ServiceAccount" and not graph.objects.find(kind, namespace, name, binding.place):
            near = (each for each in _unbound(graph, kind, name.spelled, binding) if _is_off(each, namespace))
            yield _misses(subject, namespace, next(near, None))
        elif kind == "User":
            home, _, short = name.spelled.replace(":", "/").rpartition("/")
            accounts = _unbound(graph, "ServiceAccount", short, binding)
            near = (each for each in accounts if home in ("", each.namespace.spelled))
            yield _misses(subject, ABSENT, next(near, None))


def _role_of(graph: Graph, binding: KubeObject) -> KubeObject | None:
    reference = binding.body["roleRef"]
    if role := graph.part(rbac.grant_of, binding).role:
        return role
    is_namespaced = reference["kind"].spelled == "Role"
    return graph.objects.neighbour("Role", reference["name"], binding) if is_namespaced else None


def _unbound(graph: Graph, kind: str, name: str, binding: KubeObject) -> Iterator[KubeObject]:
    return (
        each for each in graph.part(_all_unbound).get((kind, name), ()) if each.place.may_be(binding.place)
    )


def _all_unbound(graph: Graph) -> dict[tuple[str, str], list[KubeObject]]:
    """Roles of both kinds, and accounts, by the name that their author would write."""
    bound = {_role_of(graph, each) for each in _bindings(graph)}
    roles = [each for each in graph.objects.of_kind("Role", "ClusterRole") if each not in bound]
    accounts = [
        each
        for each in graph.objects.accounts
        if each.name.spelled != "default"
        and not rbac.granted_to(graph, rbac.subjects_of(each)[0], each.place)
    ]
    found = defaultdict(list)
    for each in (*roles, *accounts):
        if not (each.chart or any(isinstance(part, Hidden) for part in each.address)):
            name = each.resource.name if each.is_auto_named else each.name.spelled
            found[each.kind.removeprefix("Cluster"), name].append(each)
    return found


def _is_off(namesake: KubeObject, namespace: Value[str]) -> bool:
    have_none = isinstance(namespace, Absent) and isinstance(namesake.namespace, Absent)
    return namesake.is_auto_named or (not have_none and namesake.namespace.equals(namespace).is_no)


def _misses(reference: Value[Any], namespace: Value[str], near: KubeObject | None) -> Answer:
    if near is None:
        return YES
    return NO.otherwise(
        INEFFECTIVE,
        at=reference,
        expected=_shown(near.kind, *near.address),
        actual=_shown(reference["kind"].spelled, namespace, reference["name"]),
        also=[near.resource],
    )


def _shown(kind: str, namespace: Value[str], name: Value[str]) -> str:
    return f"the {kind} {name.shown}" + ("" if isinstance(namespace, Absent) else f" in {namespace.shown}")
