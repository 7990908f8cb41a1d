"""Who holds which rules in a site, and where: by declared and built-in bindings, and by charts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from kubeauth.check.answers import YES, Answer, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.kubernetes import rbac
from kubeauth.check.graph.kubernetes.rbac_rules import Policy
from kubeauth.check.graph.kubernetes.roles import Roles, is_restored
from kubeauth.check.model.kubernetes import KubeObject, Release
from kubeauth.check.placeholders import ANY_TEXT, NAMESPACE_DOUBT, UNSET_NAMESPACE
from kubeauth.check.queries.kubernetes import subjects
from kubeauth.check.queries.kubernetes.people import IMPLICIT_GROUPS, People
from kubeauth.check.queries.kubernetes.sites import Site, Sites
from kubeauth.check.queries.kubernetes.spelling import ACCOUNT, CLUSTER, GROUP, USER, Name, fit, is_open
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.resources import Resource
from kubeauth.check.values import Value
from kubeauth.facts.kubernetes import built_in, user_roles


@dataclass(frozen=True, eq=False, slots=True)
class Grant:
    policy: Policy
    scope: str
    by: str
    """What gives it, such as "RoleBinding shop/api"."""
    what: str
    """Such as "the Role shop/reader"."""
    resource: Resource | None = None
    answer: Answer = YES
    role: tuple[str, str] | None = None
    """The kind and the name of a binding's."""
    is_everyones: bool = False

    @property
    def reason(self) -> Reason:
        return Reason(f"{self.by} gives it {self.what}", self.resource)


class Opaque(Policy):
    """That of something which the inputs do not show. Two of them need not give the same."""


@cache
def everything() -> Policy:
    return Policy.of([*user_roles.EVERYTHING, {"verbs": ["*"], "nonResourceURLs": ["*"]}])


def anything(doubt: str) -> Opaque:
    return Opaque([each._replace(answer=unknown(doubt)) for each in everything().rules])


class Grants:
    """Get it with `graph.part(Grants, site)`."""

    def __init__(self, graph: Graph, site: Site):
        self.graph, self.site = graph, site
        self.people = People(graph, site)
        self.of: dict[Subject, list[Grant]] = defaultdict(list)
        self.steps: list[Step] = []
        """The direct ones that lead to its users and groups."""
        self.roles: dict[tuple[str, str, str], list[tuple[KubeObject, Answer]]] = defaultdict(list)
        """The declared ones, by kind, namespace and name."""
        for home, answer in {site: YES, **site.beneath}.items():
            here = set(self.roles)
            for role in home.of_kind(*rbac.ROLES):
                if (key := (role.kind, role.namespace.spelled, role.name.spelled)) not in here:
                    self.roles[key].append((role, answer))
        self._roles = Roles(
            graph, (each for key, found in self.roles.items() if not key[1] for each, _ in found)
        )
        self._bindings: dict[Subject, list[KubeObject]] = defaultdict(list)
        self.claimed: dict[tuple[KubeObject, object], Subject] = {}
        """The subjects of bindings that refer to a cloud's principal, by their keys."""
        self.dangling: dict[KubeObject, None] = {}
        """The bindings whose Role is taken not to exist."""
        self.missing: dict[KubeObject, tuple[str, str, str]] = {}
        """Those whose role may be declared elsewhere, each with that role's key."""
        self._followed: dict[KubeObject, list[Grant]] = {}

    def add_declared(self) -> None:
        for binding in self.site.of_kind(*rbac.BINDINGS):
            for entry in binding.body["subjects"].each():
                subject = self.claimed.get((binding, entry.keys)) or self.people.in_binding(binding, entry)
                if subject:
                    self._bindings[subject].append(binding)
                    self.of[subject] += self._grants_of(binding)
        self._add_built_in()
        self._add_charts()
        self._add_unread()

    def add_those_beneath(self, lower: "Grants", answer: Answer) -> None:
        for name, subject in self.people.by_name.items():
            if namesake := lower.people.by_name.get(name):
                for binding in lower._bindings.get(namesake, ()):
                    self.of[subject] += self._follow(binding, answer)
                self.steps.append(Step(namesake, subject, Reason(""), answer, is_direct=True))

    def policies(self, kind: str, namespace: str, name: str) -> list[tuple[Policy, Answer]]:
        """Those of the role with that name."""
        declared = self.roles.get((kind, namespace, name), ())
        found = [(self._roles.declared(role), answer & _as_deployed(role)) for role, answer in declared]
        whole = [role for role, _ in declared if role.is_whole and not role.resource.doubt]
        if whole[1:] and len({_words_of(each) for each in whole}) > 1:
            doubt = unknown(f"the inputs declare that {kind} twice, with other rules; remove one")
            found = [(policy, answer & doubt) for policy, answer in found]
        return found or [(each, YES) for each in [self._roles.built_in(kind, namespace, name)] if each]

    def _grants_of(self, binding: KubeObject) -> list[Grant]:
        if binding not in self._followed:
            self._followed[binding] = list(self._follow(binding, YES))
        return self._followed[binding]

    def _follow(self, binding: KubeObject, applies: Answer) -> Iterator[Grant]:
        kind, name = binding.body["roleRef"]["kind"], binding.body["roleRef"]["name"]
        scope = binding.namespace.spelled
        if not (kind.spelled or name.spelled) or (kind.spelled, scope) == ("Role", CLUSTER):
            return  # the API server refuses it, or it is a patch
        found, role_name = self._role_of(binding, kind.spelled, name)
        if not found and kind.spelled == "Role" and self._lacks_role(scope, name):
            self.dangling[binding] = None
            return
        if not found and name.is_literal:
            self.missing[binding] = kind.spelled, scope if kind.spelled == "Role" else "", name.spelled
        shown = subjects.label(self.graph, kind.spelled, role_name)
        what = f"the {kind.spelled if kind.is_literal else 'role'} {shown}"
        title, role = subjects.title(self.graph, binding), (kind.spelled, role_name.spelled)
        found = found or [(anything(rbac.policy_of_missing_role(binding).has_rules.reason), YES)]
        for policy, answer in found:
            yield Grant(
                policy, scope, title, what, binding.resource, applies & answer & _as_deployed(binding), role
            )

    def _role_of(
        self, binding: KubeObject, kind: str, name: Value[str]
    ) -> tuple[list[tuple[Policy, Answer]], Value[str]]:
        home = binding.namespace if kind == "Role" else binding.namespace.instead(None)
        if role := self.graph.objects.made_from(kind, home, name):
            home, name = role.address
        if not (name.is_definite and (home.is_definite or not home.spelled)):
            return [], name
        if found := self.policies(kind, home.spelled, name.spelled):
            return found, name
        # One of the two may leave its namespace to whoever applies it.
        role = self.graph.objects.neighbour(kind, name, binding) if kind == "Role" else None
        if role and UNSET_NAMESPACE in (role.namespace.spelled, home.spelled):
            return [(self._roles.declared(role), unknown(NAMESPACE_DOUBT))], name
        return [], name

    def _lacks_role(self, namespace: str, name: Value[str]) -> bool:
        """Whoever creates a namespace is taken to declare its Roles, unless a chart may."""
        if not (name.is_literal and namespace in self._own_namespaces):
            return False
        return not any(fit(home, namespace) and fit(own, name.spelled) for home, own in self._open_roles)

    @cached_property
    def _own_namespaces(self) -> set[str]:
        created = (each for each in self.site.of_kind("Namespace") if each.is_complete)
        found = {each.name.spelled for each in created if each.is_named and not each.resource.external}
        for release in self.graph.part(_releases).get(self.site, ()):
            found = {each for each in found if not fit(each, release.namespace.spelled)}
        return found

    @cached_property
    def _open_roles(self) -> list[tuple[str, str]]:
        return [(home, name) for _, home, name in self.roles if home and is_open(home + name)]

    def _add_built_in(self) -> None:
        for kind in rbac.BINDINGS:
            declared = {(each.namespace.spelled, each.name.spelled): each for each in self.site.of_kind(kind)}
            for (namespace, name), binding in built_in.objects(kind).items():
                own = declared.get((namespace, name))
                if own is None or is_restored(own):
                    self._add_default(binding, namespace, name)

    def _add_default(self, binding: dict[str, Any], namespace: str, name: str) -> None:
        role = kind, role_name = binding["roleRef"]["kind"], binding["roleRef"]["name"]
        home = namespace if kind == "Role" else ""
        title = f"the built-in {binding['kind']} {namespace and f'{namespace}/'}{name}"
        is_changed = (kind, home, role_name) in self.roles
        for entry in binding.get("subjects", ()):
            is_everyones = entry["name"] in IMPLICIT_GROUPS and not is_changed
            self.of[self.people.built_in(entry)] += [
                Grant(policy, namespace, title, f"the {kind} {role_name}", None, answer, role, is_everyones)
                for policy, answer in self.policies(kind, home, role_name)
            ]

    def _add_charts(self) -> None:
        """One that is not rendered may bind its own accounts to anything."""
        own: dict[Resource, dict[Subject, None]] = defaultdict(dict)
        charts: dict[Resource, str] = {}
        things = [
            *self.people.declared.items(),
            *((each, one) for each, some in self.people.pods.items() for one in some),
        ]
        for subject, thing in things:
            if thing.chart:
                own[thing.resource][subject], charts[thing.resource] = None, thing.chart
        for release in self.graph.part(_releases).get(self.site, ()):
            resource, charts[release.resource] = release.resource, release.chart
            if (~release.value("rbac.create").or_else(True).is_on()).is_yes:
                own.pop(resource, None)
            elif not own[resource]:
                own[resource][self._accounts_of(release)] = None
        for resource, accounts in own.items():
            chart = f"the chart or add-on {charts[resource]}"
            policy = anything(
                f"{chart} is not rendered, and may bind it to any role; add its `helm template`"
            )
            for account in accounts:
                self.of[account].append(
                    Grant(policy, CLUSTER, "a release", f"the roles of {chart}", resource)
                )

    def _accounts_of(self, release: Release) -> Subject:
        key = subjects.Key(self.site, "Unknown", "", release)
        name = f"the accounts of the release {release.resource.name}"
        subject = Subject("Unknown", name, key=key, within=self.site.name, resource=release.resource)
        self.people.unnamed[subject] = Name(ACCOUNT, release.namespace.spelled, ANY_TEXT)
        return subject

    def _add_unread(self) -> None:
        sources = {each.resource.source for some in self.site.objects.values() for each in some}
        doubts = [each.unread[kind] for each in sources for kind in rbac.KINDS if kind in each.unread]
        if any(each.partial for each in sources):
            doubts.append("the inputs leave out resources, which may be bindings; see what was not checked")
        if doubts:
            key = subjects.Key(self.site, "Unknown", "", "unread")
            subject = Subject(
                "Unknown", "whoever a binding that was not read names", key=key, within=self.site.name
            )
            self.people.vague[subject] = (
                [Name(each, "", ANY_TEXT) for each in (USER, GROUP)],
                unknown(min(doubts)),
            )
            self.of[subject].append(Grant(anything(min(doubts)), CLUSTER, "that binding", "its role"))


def _words_of(role: KubeObject) -> frozenset[frozenset[str]]:
    return frozenset(frozenset(each.spelled for each in rule.leaves()) for rule in role.body["rules"].each())


def _as_deployed(thing: KubeObject) -> Answer:
    return unknown(thing.resource.doubt) if thing.resource.doubt else YES


def _releases(graph: Graph) -> dict[Site, list[Release]]:
    found = defaultdict(list)
    for each in graph.all(Release):
        if not each.is_rendered:
            found[graph.part(Sites).at(graph.clusters.place_of(each.resource))].append(each)
    return found
