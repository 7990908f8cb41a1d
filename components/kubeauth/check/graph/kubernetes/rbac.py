"""What RBAC lets a subject do: `grants(graph, subjects, place).allow(verb, group, resource)`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from kubeauth.check.answers import NO, YES, Answer, any_of, unknown, yes_if
from kubeauth.check.graph import Graph
from kubeauth.check.graph.kubernetes.rbac_rules import Policy
from kubeauth.check.graph.kubernetes.roles import Roles
from kubeauth.check.model.clusters import Place
from kubeauth.check.model.kubernetes import KubeObject
from kubeauth.check.placeholders import ANY_TEXT, UNSET_NAMESPACE, VALUE_DOUBT
from kubeauth.check.resources import Resource
from kubeauth.check.values import ABSENT, Hidden, Value
from kubeauth.facts.kubernetes import names, user_roles

BINDINGS = ("ClusterRoleBinding", "RoleBinding")
ROLES = ("ClusterRole", "Role")
KINDS = (*ROLES, *BINDINGS)


class Subject(NamedTuple):
    kind: str
    """`User` or `Group`. A service account is a user."""
    name: str
    """As `Value.spelled` gives it."""


AUTHENTICATED = Subject("Group", "system:authenticated")


def user_of(namespace: str, name: str) -> Subject:
    return Subject("User", names.service_account_subject(namespace, name))


def subjects_of(account: KubeObject) -> list[Subject]:
    """A service account's user, and its groups."""
    namespace, everyone = account.namespace.spelled, "system:serviceaccounts"
    groups = (Subject("Group", each) for each in (everyone, f"{everyone}:{namespace}"))
    return [user_of(namespace, account.name.spelled), *groups, AUTHENTICATED]


class Grant(NamedTuple):
    """A binding, followed to its rules."""

    binding: KubeObject
    role: KubeObject | None
    """None if it is built in, or not in the inputs."""
    policy: Policy
    applies: Answer = YES
    """Whether it is for the subject and the namespace that were asked about."""
    is_role_missing: bool = False

    @property
    def role_name(self) -> Value[str]:
        return self.binding.body["roleRef"]["name"]

    def allows(self, verb: str, group: str, resource: str, name: str | None = None) -> Answer:
        covered, rule = self.policy.judge(verb, group, resource, name)
        if self.policy.is_aggregated and self.role and (rule is None or rule.source is self.role):
            covered = unknown(
                f"other roles may be aggregated into {self.role_name.shown}; `kubeauth doctor` reads them"
            )
        elif self.policy.is_aggregated and group != "*" and not user_roles.is_own_group(group):
            covered = covered.or_doubt(f"what serves {group} may add to the role {self.role_name.shown}")
        return self.applies & covered


class _Held:
    """One subject's grants. Thousands may share a group, so each question is answered once."""

    def __init__(self, graph: Graph, subject: Subject, place: Place, namespace: Value[str]):
        self.each = [_within(each, namespace) for each in graph.part(granted_to, subject, place)]
        self.allow, self.bound_to = cache(self._allow), cache(self._bound_to)

    def _allow(
        self, skips_missing_roles: bool, verb: str, group: str, resource: str, name: str | None
    ) -> Answer:
        counted = (each for each in self.each if not (skips_missing_roles and each.is_role_missing))
        return any_of(each.allows(verb, group, resource, name) for each in counted)

    def _bound_to(self, role: str) -> list[KubeObject]:
        return [each.binding for each in self.each if (each.applies & each.role_name.equals(role)).is_yes]


def _within(grant: Grant, namespace: Value[str]) -> Grant:
    if grant.binding.kind == "ClusterRoleBinding":
        return grant
    home = grant.binding.namespace
    is_here = yes_if(namespace is not ABSENT) if home.spelled == UNSET_NAMESPACE else home.equals(namespace)
    return grant._replace(applies=grant.applies & is_here)


@dataclass(frozen=True)
class Grants:
    _held: list[_Held]
    has_more: Answer
    """Whether a binding that cannot be read may add to them. Never yes."""
    _skips_missing_roles: bool = False

    def allow(self, verb: str, group: str, resource: str, name: str | None = None) -> Answer:
        """A no means that no input grants it. `resource` may be `pods/log`; the core group is ""."""
        answers = (each.allow(self._skips_missing_roles, verb, group, resource, name) for each in self._held)
        return any_of(answers) | self.has_more

    def bound_to(self, role: str) -> list[KubeObject]:
        """The bindings that are known to give a role of that name."""
        return list(dict.fromkeys(binding for each in self._held for binding in each.bound_to(role)))

    @property
    def of_known_roles(self) -> "Grants":
        """Without roles that are named and not declared, for a rule that warns of a slip in that name."""
        return replace(self, _skips_missing_roles=True)

    @property
    def each(self) -> list[Grant]:
        """The subjects' bindings, also those in other namespaces."""
        return [grant for each in self._held for grant in each.each]

    @property
    def to_blame(self) -> list[Resource]:
        """The declared roles, then the bindings."""
        roles = (each.role for each in self.each if not each.applies.is_no)
        objects = [*roles, *(each.binding for each in self.each)]
        return list(dict.fromkeys(each.resource for each in objects if each))


def grants(graph: Graph, subjects: Iterable[Subject], place: Place, namespace: Value[str] = ABSENT) -> Grants:
    """What holds in that namespace; without one, across the cluster."""
    namespace = ABSENT if namespace.is_set().is_no else namespace
    held = [graph.part(_Held, each, place, namespace) for each in subjects]
    return Grants(held, graph.part(_has_unreadable, place, namespace is not ABSENT))


def granted_to(graph: Graph, subject: Subject, place: Place) -> list[Grant]:
    """In any namespace."""
    by_subject = graph.part(Bindings).by_subject
    start, is_vague, _ = subject.name.partition(ANY_TEXT)
    if is_vague:
        meant = [each for each in by_subject if each.kind == subject.kind and each.name.startswith(start)]
    else:
        meant = [subject]
    bindings = (each for one in meant for each in by_subject.get(one, ()) if each.place.may_be(place))
    applies = unknown(VALUE_DOUBT) if is_vague else YES
    return [graph.part(grant_of, each)._replace(applies=applies) for each in dict.fromkeys(bindings)]


def grant_of(graph: Graph, binding: KubeObject) -> Grant:
    kind, name = binding.body["roleRef"]["kind"], binding.body["roleRef"]["name"]
    home = binding.namespace if kind.spelled == "Role" else ABSENT
    role = graph.objects.find(kind.spelled, home, name, binding.place)
    role = role or graph.objects.made_from(kind.spelled, home, name)
    roles = graph.part(_roles, binding.place)
    if policy := roles.declared(role) if role else roles.built_in(kind.spelled, home.spelled, name.spelled):
        return Grant(binding, role, policy)
    is_named = not binding.body["roleRef"].hidden_parts
    return Grant(binding, None, policy_of_missing_role(binding), is_role_missing=is_named)


def policy_of_missing_role(binding: KubeObject) -> Policy:
    kind, name = binding.body["roleRef"]["kind"], binding.body["roleRef"]["name"]
    missing = name.instead(Hidden(f"names the role {name.shown}, which is not in the inputs; add it"))
    return Policy.hidden(next((each for each in (kind, name) if isinstance(each, Hidden)), missing))


def _roles(graph: Graph, place: Place) -> Roles:
    return Roles(graph, (each for each in graph.objects.of_kind("ClusterRole") if each.place.may_be(place)))


class Bindings:
    def __init__(self, graph: Graph):
        self._graph = graph
        self.by_subject: dict[Subject, list[KubeObject]] = defaultdict(list)
        self.unreadable: dict[KubeObject, Answer] = {}
        """Those with a subject that is hidden, each with the doubt."""
        for binding in graph.objects.of_kind(*BINDINGS):
            for entry in binding.body["subjects"].each():
                for subject in self._subjects(binding, entry):
                    self.by_subject[subject].append(binding)

    def _subjects(self, binding: KubeObject, entry: Value[Any]) -> Iterator[Subject]:
        kind, name, namespace = entry["kind"], entry["name"], entry["namespace"].or_else(binding.namespace)
        is_account = kind.spelled == "ServiceAccount"
        parts = (name, namespace) if is_account else (kind, name)
        hidden = [each for each in parts if isinstance(each, Hidden)]
        if (
            is_account
            and hidden
            and (account := self._graph.objects.made_from(kind.spelled, namespace, name))
        ):
            yield subjects_of(account)[0]
        elif hidden:
            self.unreadable[binding] = unknown(f"in {binding.resource.name}, {hidden[0].doubt.reason}")
        elif is_account:
            yield user_of(namespace.spelled, name.spelled)
            # `helm template` fills in a subject's namespace even where it leaves out the account's.
            if binding.resource.source.kind == "manifests":
                yield user_of(UNSET_NAMESPACE, name.spelled)
        else:
            yield Subject(kind.spelled, name.spelled)


def _has_unreadable(graph: Graph, place: Place, is_namespaced: bool) -> Answer:
    if reasons := [graph.model.unread[kind] for kind in KINDS if kind in graph.model.unread]:
        return any_of(map(unknown, reasons))
    if any(each.partial for each in graph.model.sources):
        return unknown("the inputs leave resources out; write a preview with --show-sames")
    for binding, doubt in graph.part(Bindings).unreadable.items():
        if binding.place.may_be(place) and (is_namespaced or binding.kind == "ClusterRoleBinding"):
            return doubt
    return NO
