"""A site's accounts, users and groups, and the groups that the API server puts them in."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kubeauth.check.answers import YES, Answer, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.kubernetes.rbac import BINDINGS
from kubeauth.check.model.kubernetes import TEMPLATE_PATHS, KubeObject, ServiceAccount, Workload
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.queries import cloud_names
from kubeauth.check.queries.kubernetes import spelling, subjects
from kubeauth.check.queries.kubernetes.sites import Site
from kubeauth.check.queries.kubernetes.spelling import ACCOUNT, GROUP, USER, Name
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.values import ABSENT, Known, Value
from kubeauth.facts.kubernetes.bootstrap import NODES_GROUP
from kubeauth.facts.kubernetes.user_roles import MASTERS

AUTHENTICATED, UNAUTHENTICATED = "system:authenticated", "system:unauthenticated"
ACCOUNTS = "system:serviceaccounts"
IMPLICIT_GROUPS = (AUTHENTICATED, UNAUTHENTICATED, ACCOUNTS)
_ACCOUNT_USER = "system:serviceaccount:"


class People:
    def __init__(self, graph: Graph, site: Site):
        self._graph, self.site = graph, site
        self.names: dict[Subject, Name] = {}
        self.by_name: dict[Name, Subject] = {}
        self.vague: dict[Subject, tuple[list[Name], Answer]] = {}
        """Those that a binding names by an open value, each with what it may be and why that is not known."""
        self.unnamed: dict[Subject, Name] = {}
        """Accounts that exist under names which the inputs do not show."""
        self.declared: dict[Subject, ServiceAccount] = {}
        self.pods: dict[Subject, list[Workload]] = defaultdict(list)
        self.controllers: set[Subject] = set()
        self.everyone, self.anonymous, self.accounts = (self.group(each, True) for each in IMPLICIT_GROUPS)
        entries = (entry for each in site.of_kind(*BINDINGS) for entry in each.body["subjects"].each())
        named = {each["name"].spelled for each in entries}
        self.masters, self.nodes = (self.group(each, each in named) for each in (MASTERS, NODES_GROUP))
        self.bound = {self.masters, self.nodes}
        for account in site.of_kind(ACCOUNT):
            assert isinstance(account, ServiceAccount)
            self.declared[self.of_account(account)] = account
        for workload in site.of_kind(*TEMPLATE_PATHS):
            assert isinstance(workload, Workload)
            self.pods[self._account_of(workload)].append(workload)

    def of_account(self, account: ServiceAccount) -> Subject:
        return self.add_account(subjects.of_account(self._graph, account))

    def add_account(self, subject: Subject) -> Subject:
        key = subject.key
        assert isinstance(key, subjects.Key)
        name = key.name.name.spelled if isinstance(key.name, KubeObject) else str(key.name)
        return self.add(subject, Name(ACCOUNT, key.namespace, name))

    def add(self, subject: Subject, name: Name) -> Subject:
        self.names.setdefault(subject, name)
        return subject if ANY_TEXT in name.namespace + name.name else self.by_name.setdefault(name, subject)

    def group(self, name: str, is_listed: bool = False) -> Subject:
        return self.named(GROUP, Known(name), is_listed)

    def named(self, kind: str, name: Value[str], is_listed: bool = False) -> Subject:
        """A user or a group. Whoever names it first decides whether it is listed."""
        address = account_in(name) if kind == USER else None
        if address and name.is_definite:
            return self.account(*address)
        key = subjects.Key(self.site, kind, "", name.spelled)
        subject = Subject(
            "User" if kind == USER else "Group",
            cloud_names.plain(name),
            key=key,
            within=self.site.name,
            is_listed=is_listed and name.is_definite,
        )
        return self.add(subject, Name(kind, "", name.spelled))

    def account(self, namespace: Value[str], name: Value[str]) -> Subject:
        return self.add_account(subjects.account_at(self._graph, self.site, namespace, name))

    def built_in(self, entry: dict[str, str]) -> Subject:
        """The subject of a binding that every cluster has."""
        name = Name(entry["kind"], entry.get("namespace", ""), entry["name"])
        if name.kind != ACCOUNT:
            return self.named(name.kind, Known(name.name))
        subject = subjects.account_at(self._graph, self.site, Known(name.namespace), Known(name.name))
        self.controllers.add(subject)
        self.bound.add(subject)
        return self.add(replace(subject, is_listed=False), name)

    def in_binding(self, binding: KubeObject, entry: Value[Any]) -> Subject | None:
        """None for one that the API server refuses."""
        kind, name, namespace = entry["kind"], entry["name"], entry["namespace"].or_else(binding.namespace)
        if kind.spelled == ACCOUNT and not (name.is_definite and namespace.is_definite):
            account = self._graph.objects.made_from(ACCOUNT, namespace, name)
            if isinstance(account, ServiceAccount):
                return self.of_account(account)
        meant = [each for each in _meant(kind, namespace, name) if each.name]
        parts = (kind, name, namespace if any(each.kind == ACCOUNT for each in meant) else ABSENT)
        doubted = next((each for each in parts if spelling.is_open(each.spelled)), None)
        if not meant:
            return None
        if kind.is_open or any(ANY_TEXT in each.spelled for each in parts):
            title = f"whoever {subjects.title(self._graph, binding)} names"
            key = subjects.Key(self.site, "Unknown", "", (binding, entry.keys))
            subject = Subject("Unknown", title, key=key, within=self.site.name, resource=binding.resource)
        elif kind.spelled == ACCOUNT:
            subject = self.account(namespace, name)
        else:
            subject = self.named(kind.spelled, name, is_listed=True)
        if doubted is not None:
            self.vague[subject] = meant, unknown(cloud_names.why_open(doubted))
        self.bound.add(subject)
        return subject

    def exists(self, account: Subject) -> Answer:
        """Whether a pod can run as it, or a token be made for it, without creating it first."""
        declared = self.declared.get(account)
        is_there = account in self.pods or account in self.controllers or account.name == "default"
        if is_there or (declared and not declared.is_presumed):
            return YES
        return unknown(f"no input declares {account.title}; add what does, to show that it exists")

    def memberships(self) -> Iterator[Step]:
        anonymous = self.by_name.get(Name(USER, "", "system:anonymous"))
        for subject, name in list(self.names.items()):
            if subject == anonymous:
                yield _member(subject, self.anonymous)
            elif name.kind == ACCOUNT:
                yield _member(subject, self.group(f"{ACCOUNTS}:{name.namespace}"))
                yield from (_member(subject, each) for each in (self.accounts, self.everyone))
        for subject, name in self.names.items():
            if name.name.startswith(f"{ACCOUNTS}:"):
                yield _member(subject, self.accounts)
            if name.kind != ACCOUNT and subject not in (anonymous, self.anonymous):
                yield _member(subject, self.everyone)

    def _account_of(self, workload: Workload) -> Subject:
        account = self._graph.objects.account_of(workload)
        if account.is_named:
            namespace = (
                workload.namespace if spelling.is_open(account.namespace.spelled) else account.namespace
            )
            return self.account(namespace if namespace.is_definite else account.namespace, account.name)
        return self.add_account(subjects.of_account(self._graph, account))


def account_in(user: Value[str]) -> tuple[Value[str], Value[str]] | None:
    """The namespace and the name, if it is a service account's user name."""
    parts = user.spelled.removeprefix(_ACCOUNT_USER).split(":")
    is_account = user.spelled.startswith(_ACCOUNT_USER) and len(parts) == 2 and all(parts)
    return (user.instead(parts[0]), user.instead(parts[1])) if is_account else None


def _meant(kind: Value[str], namespace: Value[str], name: Value[str]) -> Iterator[Name]:
    if spelling.fit(kind.spelled, ACCOUNT) and namespace.spelled:
        yield Name(ACCOUNT, namespace.spelled, name.spelled)
    if spelling.fit(kind.spelled, GROUP):
        yield Name(GROUP, "", name.spelled)
    if spelling.fit(kind.spelled, USER):
        if address := account_in(name):
            yield Name(ACCOUNT, address[0].spelled, address[1].spelled)
            return
        yield Name(USER, "", name.spelled)
        if name.is_open and spelling.fit(name.spelled, _ACCOUNT_USER + ANY_TEXT) and "@" not in name.spelled:
            yield Name(ACCOUNT, ANY_TEXT, ANY_TEXT)


def _member(subject: Subject, group: Subject) -> Step:
    who = "has its members" if subject.kind == GROUP else "is"
    return Step(subject, group, Reason(f"{who} in the group {group.name}"), is_direct=True)
