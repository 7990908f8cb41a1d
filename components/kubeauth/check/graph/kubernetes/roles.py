"""A cluster's roles, declared and built in, with the rules that aggregation gives them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

from kubeauth.check.answers import NO, YES, Answer, all_of, any_of, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.kubernetes.rbac_rules import Policy, Rule
from kubeauth.check.model.kubernetes import KubeObject
from kubeauth.check.values import ABSENT, Hidden, Known, Value
from kubeauth.facts.kubernetes import built_in

_MAY_HAVE_MORE = Hidden("may be more than a patch shows; add what declares the role")


class _Role(NamedTuple):
    """A declared role, a built-in one, or both under one name."""

    declared: KubeObject | None
    default: Value[Any]

    @property
    def bodies(self) -> list[Value[Any]]:
        return [self.declared.body, self.default] if self.declared else [self.default]

    @property
    def selectors(self) -> list[Value[Any]]:
        # A running cluster shows what the controller has aggregated.
        if self.declared and self.declared.resource.source.running:
            return []
        return [
            each for body in self.bodies for each in body["aggregationRule"]["clusterRoleSelectors"].each()
        ]

    def label(self, key: str) -> Value[str]:
        own = self.declared.labels if self.declared else ABSENT
        if not isinstance(found := own[key], Known | Hidden):
            found = self.default["metadata"]["labels"][key]
        return found

    @property
    def label_keys(self) -> list[str]:
        return [key for body in self.bodies for key in body["metadata"]["labels"].entries()]


def is_restored(declared: KubeObject) -> bool:
    """Whether the API server gives it back what its built-in namesake has."""
    is_off = declared.annotations[built_in.AUTOUPDATE].equals("false").is_yes
    return not (is_off or declared.resource.source.running)


@cache
def _default(kind: str, namespace: str, name: str) -> Value[Any]:
    found = built_in.objects(kind).get((namespace, name))
    return Known(found) if found else ABSENT


@cache
def _default_rules(default: Value[Any]) -> list[Rule]:
    return [Rule.of(each) for each in default["rules"].each()]


class Roles:
    def __init__(self, graph: Graph, cluster_roles: Iterable[KubeObject]):
        self._cluster_roles = cluster_roles
        self._policy, self._selected = cache(self._policy_of), cache(self._select)
        self._own_rules = graph.part(_rules_by_role)

    def declared(self, role: KubeObject) -> Policy:
        return self._policy(_with_default(role))

    def built_in(self, kind: str, namespace: str, name: str) -> Policy | None:
        default = _default(kind, namespace, name)
        return None if default is ABSENT else self._policy(_Role(None, default))

    def _policy_of(self, role: _Role) -> Policy:
        if not role.selectors:
            return Policy(self._own_rules(role))
        reached, pending = {role: YES}, [role]
        while pending:
            holder = pending.pop()
            for other, is_selected in self._selected(holder).items():
                answer = reached[holder] & is_selected
                if other not in reached or (answer.is_yes and not reached[other].is_yes):
                    reached[other] = answer
                    pending.append(other)
        rules = [
            rule._replace(answer=answer)
            for each, is_reached in reached.items()
            if self._own_rules(each) and not (answer := is_reached & self._keeps_own_rules(each)).is_no
            for rule in self._own_rules(each)
        ]
        return Policy(rules, is_aggregated=bool(role.selectors))

    def _keeps_own_rules(self, role: _Role) -> Answer:
        """The controller overwrites an aggregated role's rules, once it has any to write."""
        if not self._selected(role):
            return YES
        selected = self._selected(role).items()
        is_overwritten = any_of(
            answer for each, answer in selected if self._own_rules(each) and not each.selectors
        )
        return NO if is_overwritten.is_yes else unknown("aggregation may overwrite the role's own rules")

    def _select(self, role: _Role) -> dict[_Role, Answer]:
        found: dict[_Role, Answer] = {}
        for selector in role.selectors:
            for other in self._candidates(selector):
                if other != role and not (answer := all_of(_requirements(selector, other))).is_no:
                    found[other] = found.get(other, NO) | answer
        return found

    def _candidates(self, selector: Value[Any]) -> list[_Role]:
        key = next((each for each in selector["matchLabels"].entries() if Known(each).is_literal), None)
        return self._by_label["*"] if key is None else [*self._by_label[key], *self._by_label["?"]]

    @cached_property
    def _by_label(self) -> dict[str, list[_Role]]:
        """By key. All are under `*`, and those with a key that is not known are under `?`."""
        roles = [_with_default(each) for each in self._cluster_roles]
        taken = {each.declared.name.spelled for each in roles if each.declared}
        names = (name for _, name in built_in.objects("ClusterRole") if name not in taken)
        found = defaultdict(list)
        for role in (*roles, *(_Role(None, _default("ClusterRole", "", name)) for name in names)):
            for key in {"*", *(each if Known(each).is_literal else "?" for each in role.label_keys)}:
                found[key].append(role)
        return found


def _with_default(role: KubeObject) -> _Role:
    default = _default(role.kind, role.namespace.spelled, role.name.spelled)
    return _Role(role, default if default is ABSENT or is_restored(role) else ABSENT)


def _rules_by_role(graph: Graph) -> Callable[[_Role], list[Rule]]:
    """The check and the queries read each role once between them."""
    return cache(_own_rules)


def _own_rules(role: _Role) -> list[Rule]:
    rules = _default_rules(role.default)
    if (declared := role.declared) is None:
        return rules
    listed = declared.body["rules"]
    rest = [] if declared.is_whole or role.default is not ABSENT else [listed.instead(_MAY_HAVE_MORE)]
    return [*rules, *(Rule.of(each, declared) for each in (*listed.each(), *rest))]


def _requirements(selector: Value[Any], role: _Role) -> Iterator[Answer]:
    """An empty selector has none, and selects every role."""
    for key, value in selector["matchLabels"].entries().items():
        yield _meets(role, value.instead(key), "In", [value])
    for each in selector["matchExpressions"].each():
        operator = each["operator"]
        met = _meets(role, each["key"], operator.spelled, each["values"].each())
        yield met if operator.is_literal else unknown("the operator of an aggregationRule is not known")


def _meets(role: _Role, key: Value[str], operator: str, values: list[Value[str]]) -> Answer:
    if not key.is_literal:
        return unknown("a label that an aggregationRule selects by is not known")
    label = role.label(key.spelled)
    if not isinstance(label, Known | Hidden) and not all(Known(each).is_literal for each in role.label_keys):
        return unknown("a label of a ClusterRole is not known")
    exists = YES if isinstance(label, Known) else label.is_set()
    is_in = label.is_one_of(values)
    return {"In": is_in, "NotIn": ~is_in, "Exists": exists, "DoesNotExist": ~exists}.get(operator, NO)
