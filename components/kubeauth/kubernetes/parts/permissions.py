"""What a service account may do in the cluster: a binding, and a role if it needs its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict

import pulumi
from pulumi import Input
from pulumi_kubernetes.rbac.v1 import ClusterRole, ClusterRoleBinding, Role, RoleBinding

from kubeauth.component.children import Children
from kubeauth.component.keywords import Keywords
from kubeauth.facts import values
from kubeauth.facts.kubernetes import names, rbac
from kubeauth.facts.values import Invalid


class PermissionRule(TypedDict, total=False):
    verbs: Input[Sequence[Input[str]]]
    api_groups: Input[Sequence[Input[str]]]
    resources: Input[Sequence[Input[str]]]
    resource_names: Input[Sequence[Input[str]]]
    non_resource_urls: Input[Sequence[Input[str]]]


class Permission(TypedDict, total=False):
    """One of `rules`, `role` and `cluster_role`, and where it applies."""

    rules: Input[Sequence[PermissionRule]]
    role: Input[str]
    """A Role that exists in the namespace."""
    cluster_role: Input[str]
    """A ClusterRole that exists, like `"view"`. It applies only in `namespace`, unless `cluster_wide`."""
    namespace: Input[str]
    """Default: the service account's."""
    cluster_wide: bool
    """Allow every namespace, and objects that have none. Default: False."""


@dataclass(frozen=True)
class Grant:
    """A Permission, checked."""

    key: str
    namespace: Input[str] | None
    """None for the whole cluster."""
    rules: Any = None
    role_ref: Any = None

    @property
    def child_keys(self) -> list[str]:
        if self.rules is None:
            return [f"bindings/{self.key}"]
        return [f"bindings/{self.key}", f"roles/{self.key}"]

    def declare(
        self, name: str, subjects: Any, children: Children, account: pulumi.Resource
    ) -> tuple[Role | ClusterRole | None, RoleBinding | ClusterRoleBinding]:
        wide, name = self.namespace is None, f"{name}-{self.key}"
        metadata: Any = None if wide else {"namespace": self.namespace}
        role, role_ref = None, self.role_ref
        if self.rules is not None:
            role = (ClusterRole if wide else Role)(
                name, metadata=metadata, rules=self.rules, opts=children.options(f"roles/{self.key}")
            )
            role_ref = rbac.role_ref("ClusterRole" if wide else "Role", role.metadata.name)
        # After the account: if its name turns out to be taken, its owner must not get these rights.
        opts = children.options(f"bindings/{self.key}", depends_on=[account])
        binding = ClusterRoleBinding if wide else RoleBinding
        return role, binding(name, metadata=metadata, role_ref=role_ref, subjects=subjects, opts=opts)


def parse(keywords: Keywords, given: object, own_namespace: Input[str]) -> list[Grant]:
    entries = keywords.plain("permissions", {} if given is None else given, _by_key)
    return [_grant(keywords, key, entry, own_namespace) for key, entry in entries.items()]


def _by_key(value: object) -> Mapping[str, object]:
    if not isinstance(value, Mapping):
        raise Invalid("is not a dict", "Give each permission a key, like {'read': {'cluster_role': 'view'}}.")
    values.list_of(names.label, allow_empty=True)(list(value))
    return value


def _grant(keywords: Keywords, key: str, given: object, own_namespace: Input[str]) -> Grant:
    label = f"permissions[{key!r}]"
    entry = keywords.plain(label, given, partial(values.record, optional=list(Permission.__annotations__)))
    wide = keywords.plain(f"{label}.cluster_wide", entry.get("cluster_wide", False), values.flag)
    sources = [each for each in ("rules", "role", "cluster_role") if each in entry]
    if len(sources) != 1:
        found = " and ".join(sources) or "nothing to grant"
        keywords.refuse(label, f"has {found}", "Give one of rules, role and cluster_role.")
    for narrow in ("namespace", "role"):
        if wide and narrow in entry:
            keywords.refuse(label, f"is cluster_wide, but has a {narrow}", "Leave out one of the two.")
    namespace = None if wide else own_namespace
    if "namespace" in entry:
        namespace = keywords.parse(f"{label}.namespace", entry["namespace"], names.label)
    source = sources[0]
    if source == "rules":
        rules = keywords.parse(f"{label}.rules", entry["rules"], partial(rbac.rules, cluster_wide=wide))
        return Grant(key, namespace, rules=rules)
    role = keywords.parse(f"{label}.{source}", entry[source], names.rbac_name)
    return Grant(key, namespace, role_ref=rbac.role_ref("Role" if source == "role" else "ClusterRole", role))
