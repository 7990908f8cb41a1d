"""Whom each power leads to. Many can become many, so paths go through a subject for each scope."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from kubeauth.check.answers import YES, Answer, any_of, unknown
from kubeauth.check.graph.cluster_access.entries import Entries
from kubeauth.check.placeholders import ANY_TEXT, doubt_about
from kubeauth.check.queries.kubernetes import spelling, subjects
from kubeauth.check.queries.kubernetes.becoming.powers import WORKLOADS
from kubeauth.check.queries.kubernetes.becoming.tables import AT_THE_API, WITH_TOKEN, Entrance, Item, Tables
from kubeauth.check.queries.kubernetes.grants import Grant, Grants, anything
from kubeauth.check.queries.kubernetes.people import ACCOUNTS
from kubeauth.check.queries.kubernetes.sites import Site
from kubeauth.check.queries.kubernetes.spelling import CLUSTER, GROUP, USER
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.values import Known
from kubeauth.facts.kubernetes import built_in

_NOT_DECLARED = unknown("it needs an account that no input declares")


class Targets:
    def __init__(self, grants: Grants, tables: Tables):
        self._grants, self.tables = grants, tables
        self._graph, self._site, self._people = grants.graph, grants.site, grants.people
        self.steps: list[Step] = []
        self.entrances: dict[Entrance, Subject] = {}
        self.new_holders: list[Subject] = []
        """The roles that somebody can bind, whose own powers are yet to be followed."""
        self._inner: dict[Entrance, Subject] = {}

    def entrance(self, table: str, scope: str, name: str = "") -> Subject:
        if (key := (table, scope, name)) not in self.entrances:
            source = self.entrances[key] = subjects.passage(self._site, *key)
            self._link(source, list(self._behind(table, scope, name)))
        return self.entrances[key]

    def add_accounts_beneath(self, lower: "Targets", doubt: Answer) -> None:
        for namespace, through in lower._declared.items():
            for table in (*WITH_TOKEN, *AT_THE_API, "running pod"):
                self.tables.add(table, namespace, ANY_TEXT, Item(through, "", doubt))

    @cached_property
    def _declared(self) -> dict[str, Subject]:
        """What leads to the declared accounts of each namespace."""
        found: dict[str, Subject] = {}
        for subject in self._people.declared:
            namespace = self._people.names[subject].namespace
            found[namespace] = subjects.passage(self._site, "declared", namespace)
            self._link(found[namespace], [Item(subject, f"becomes {subject.title}")])
        return found

    def _link(self, source: Subject, items: list[Item]) -> None:
        for target, text, answer, resource in (each for each in items if not each.answer.is_no):
            found = target if isinstance(target, Subject) else self.entrance(*target)
            self.steps.append(Step(source, found, Reason(text, resource), answer))

    def _behind(self, table: str, scope: str, name: str) -> Iterator[Item]:
        if spelling.is_open(name):
            yield _onward(table, scope, unknown(doubt_about(name)))
            if ANY_TEXT in name:
                return
        exact = list(self._listed(table, scope, name))
        yield from exact
        if name:
            doubt = unknown("a name is not known, and may be the one that its rule has")
            yield from (each._replace(answer=doubt) for each in self._listed(table, scope, ANY_TEXT))
        yield from self._others(table, scope, name, any(each.answer.is_yes for each in exact))

    def _listed(self, table: str, scope: str, name: str) -> Iterator[Item]:
        by_namespace = self.tables.items.get((table, name), {})
        near = (scope, *sorted(self.tables.open_namespaces[table, name] - {scope}))
        for namespace in by_namespace if spelling.is_wide(scope) else near:
            is_inside = spelling.holds(scope, namespace)
            if namespace.endswith("*"):  # a trust's pattern
                is_inside |= spelling.holds(namespace, scope)
            # A workload that only may be in the scope would lead out of it; `_others` has that case.
            if namespace in by_namespace and (
                is_inside.is_yes if table in WORKLOADS else not is_inside.is_no
            ):
                if (key := (table, namespace, name)) not in self._inner:
                    self._inner[key] = subjects.passage(self._site, f"each {table}", namespace, name)
                    self._link(self._inner[key], by_namespace[namespace])
                yield Item(self._inner[key], "", is_inside)

    def _others(self, table: str, scope: str, name: str, is_found: bool) -> Iterator[Item]:
        """What a table leads to beside the things that the inputs declare."""
        people = self._people
        if table in WORKLOADS and not (name and is_found):
            doubt = unknown(f"the inputs have no such {table} in that namespace to change")
            yield _onward("pod", scope, doubt)
        elif table == "running pod" and name and not is_found:
            yield _onward(table, scope, unknown("which account that pod runs as is not known"))
        elif table in (*WITH_TOKEN, *AT_THE_API):
            is_free = table in ("account", "pod of a new account")
            if is_free or not name or name == "default":
                yield _onward("members", scope, YES)
            if table in WITH_TOKEN and not (name and is_found):
                yield _onward("new account", scope, YES if is_free and not name else _NOT_DECLARED)
        elif table == "members":
            yield Item(people.accounts, f"is then in the group {ACCOUNTS}")
        elif table in (USER, GROUP):
            yield Item(people.everyone, f"is then in the group {people.everyone.name}")
        elif table in ("Role", "ClusterRole", "any rules"):
            yield from self._roles(table, scope, name)
        elif table == "certificate":
            yield from self._certificates()
        elif table == "node":
            yield Item(people.nodes, "gets a node's certificate")
        elif table == "aws-auth":
            answer = self._reads_aws_auth() & spelling.holds(scope, "kube-system")
            yield Item(people.masters, f"maps an IAM role of its own to {people.masters.name}", answer)

    def _roles(self, table: str, scope: str, name: str) -> Iterator[Item]:
        if table != "Role":
            role = name or "cluster-admin"
            text = "gives a role of its own every right" if table == "any rules" else ""
            yield self._bound("ClusterRole", "", role, scope, text)
            return
        near = self._role_names if spelling.is_wide(scope) else [scope, *self._open_homes]
        for namespace, role in ((each, role) for each in near for role in self._role_names.get(each, ())):
            answer = spelling.holds(scope, namespace) & (spelling.same(name, role) if name else YES)
            if not answer.is_no:
                yield self._bound("Role", namespace, role, namespace, "")._replace(answer=answer)

    @cached_property
    def _role_names(self) -> dict[str, dict[str, None]]:
        """By namespace."""
        found: dict[str, dict[str, None]] = defaultdict(dict)
        declared = (key[1:] for key in self._grants.roles if key[0] == "Role")
        for namespace, role in (*declared, *built_in.objects("Role")):
            found[namespace][role] = None
        return found

    @cached_property
    def _open_homes(self) -> list[str]:
        return list(filter(spelling.is_open, self._role_names))

    def _bound(self, kind: str, home: str, name: str, scope: str, text: str) -> Item:
        holder = subjects.passage(self._site, f"holder of a {kind}", scope, name)
        what = f"the {kind} {subjects.label(self._graph, kind, Known(name))}"
        if holder not in self._grants.of:
            missing = [(anything(f"{what} is not in the inputs; add it"), YES)]
            found = self._grants.policies(kind, home, name) or missing
            self._grants.of[holder] = [
                Grant(each, scope, "that change", what, None, answer) for each, answer in found
            ]
            self.new_holders.append(holder)
        return Item(holder, text or f"binds {what} to itself")

    def _certificates(self) -> Iterator[Item]:
        is_signed = unknown("EKS is documented not to sign such client certificates") if self._eks else YES
        text = "gets a client certificate in any name"
        yield from (_onward(each, CLUSTER, is_signed, text) for each in (USER, "account", "certified group"))

    @cached_property
    def _eks(self) -> dict[Site, Answer]:
        """The EKS clusters that the site is, or may be deployed to."""
        sites = {self._site: YES, **self._site.beneath}
        return {each: sites[each] for each in sites if each.cluster and each.cluster.cloud == "aws"}

    def _reads_aws_auth(self) -> Answer:
        if self._eks or not any(each.name.spelled == "aws-auth" for each in self._site.of_kind("ConfigMap")):
            modes = (
                (self._graph.part(Entries, each.places[0]), answer) for each, answer in self._eks.items()
            )
            return any_of(answer & entries.reads_aws_auth for entries, answer in modes)
        return unknown("whether the cluster reads aws-auth is not known; add its stack")


def _onward(table: str, scope: str, answer: Answer, text: str = "") -> Item:
    return Item((table, scope, ""), text, answer)
