"""What access to a cluster is on every cloud: a level, where it holds, and a wait until it is in effect."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeVar, get_args

import pulumi
import pulumiverse_time
from pulumi import Input, Output
from pulumi_kubernetes.rbac.v1 import ClusterRoleBinding, RoleBinding

from kubeauth.component.children import Children
from kubeauth.component.declaration import resolved
from kubeauth.component.earlier_state import Place, Record, State
from kubeauth.component.keywords import Keywords
from kubeauth.component.lineage import Component
from kubeauth.component.outputs import after, detached, is_pending
from kubeauth.facts import values
from kubeauth.facts.kubernetes import names, rbac

T = TypeVar("T")
Level = Literal["view", "edit", "admin", "cluster-admin"]
Namespaces = Sequence[Input[str]] | Mapping[str, Input[str]]
WAIT_KEY = "propagation"
EVERYWHERE = "cluster-wide"


@dataclass(frozen=True)
class Reach:
    level: str
    namespaces: dict[str, Input[str]]
    """By key. Empty for the whole cluster."""

    @classmethod
    def parse(cls, keywords: Keywords, level: object, namespaces: object, **wider: object) -> "Reach":
        """`wider` are the flags that can be given instead of namespaces."""
        known = keywords.plain("level", level, values.one_of(get_args(Level)))
        flags = {keyword: keywords.plain(keyword, flag, values.flag) for keyword, flag in wider.items()}
        keyed = keywords.plain("namespaces", namespaces, _by_key)
        if not keywords.at_most_one(namespaces=keyed or None, **flags):
            keywords.refuse(
                "namespaces",
                "is missing" if namespaces is None else "is empty",
                "Give at least one, or cluster_wide=True for the whole cluster.",
            )
        if keyed and known == "cluster-admin":
            keywords.refuse(
                "level='cluster-admin' and namespaces",
                "exclude each other",
                "Give 'admin' for these namespaces, or cluster_wide=True in their place.",
            )
        return cls(
            known, {key: keywords.parse("namespaces", each, names.label) for key, each in keyed.items()}
        )

    @property
    def places(self) -> Mapping[str, Input[str] | None]:
        return self.namespaces or {EVERYWHERE: None}

    @property
    def binding_keys(self) -> list[str]:
        return [f"bindings/{key}" for key in self.places]


def _by_key(value: object) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return {names.label(key): each for key, each in value.items()}
    listed = values.sequence(value)
    plain = values.list_of(names.label, allow_empty=True)([each for each in listed if not is_pending(each)])
    pending = filter(is_pending, listed)
    return {each: each for each in plain} | {f"output.{number}": each for number, each in enumerate(pending)}


class ClusterAccess(Component):
    bindings: dict[str, RoleBinding | ClusterRoleBinding]
    """Child. RBAC bindings, by namespace or under `cluster-wide`. Empty if cloud roles give the access."""
    propagation: pulumiverse_time.Sleep
    """Child. The wait until the access is in effect."""

    _SHARED_TYPE: ClassVar[str] = ""
    """Of the child that is declared `_once`."""
    _SHARED_NAMING: ClassVar[Sequence[tuple[str, str]]] = ()
    """The keywords that name that child, each with its output."""
    _SHARED_SUFFIX: ClassVar[str] = ""
    """How its name ends, where other children have its type."""

    @classmethod
    async def _comes_after(
        cls, earlier: State, places: list[Place], given: Mapping[str, Any]
    ) -> list[Record]:
        """The component that has the shared child keeps it, and with it the options that it gives that."""
        held = [
            each
            for each in earlier.of_type(cls._SHARED_TYPE)
            if each.is_ours and each.place.name.endswith(cls._SHARED_SUFFIX)
        ]
        for keyword, output in cls._SHARED_NAMING:
            wanted = str(await resolved(given[keyword])).lower()
            held = [each for each in held if str(each.output(output)).lower() == wanted]
        return [] if any(each.is_under(place) for each in held for place in places) else held

    def _bind(self, children: Children, reach: Reach, kind: Input[str], subject: Input[str]) -> None:
        """Pulumi names the bindings, so that a successor exists before the earlier one goes."""
        name = self._keywords.plain("its name", self.pulumi_resource_name, names.rbac_name)
        for key, namespace in reach.places.items():
            metadata: Any = None if namespace is None else {"namespace": namespace}
            subjects: Any = [{"api_group": rbac.API_GROUP, "kind": kind, "name": subject}]
            self.bindings[key] = (ClusterRoleBinding if namespace is None else RoleBinding)(
                f"{name}.{key}",
                metadata=metadata,
                role_ref=rbac.role_ref("ClusterRole", reach.level),
                subjects=subjects,
                opts=children.options(f"bindings/{key}"),
            )

    def _once(self, children: Children, child: str, declare: Callable[[], T], *naming: object) -> T:
        """For what a cloud holds once: the first component that names it declares it for all.

        Outputs count as equal only if they are one object. When that component goes, the next takes it over.
        """
        key = tuple(each if isinstance(each, str) else id(each) for each in naming)
        declared = self._update.shared[type(self)]
        if key not in declared:
            declared[key] = declare(), self._keywords.label, naming  # keeps the ids in use
        elif children.has(child):
            self._keywords.warn(
                f"children[{child!r}] has no effect, because {declared[key][1]} declares that child "
                "for both. Give it there."
            )
        first: T = declared[key][0]
        return first

    def _wait(
        self, children: Children, seconds: int, grants: Sequence[pulumi.CustomResource], *changes: Input[str]
    ) -> None:
        """Runs again whenever one of the grants is new."""
        grants = [*grants, *self.bindings.values()]
        triggers = [*(each.id for each in grants), *changes]
        self.propagation = pulumiverse_time.Sleep(
            self.pulumi_resource_name,
            create_duration=f"{seconds}s",
            triggers={str(number): detached(each) for number, each in enumerate(triggers)},
            # It holds nothing, and could not run again if it inherited the component's protection.
            opts=children.options(WAIT_KEY, depends_on=grants, own=pulumi.ResourceOptions(protect=False)),
        )

    def _in_effect(self, value: Input[T]) -> Output[T]:
        """Not made from a grant: one that is deleted first would take a provider's resources along."""
        return after(value, self.propagation)
