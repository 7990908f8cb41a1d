"""The accounts, users, groups, pods and token Secrets of a site, filed by the power that reaches them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from kubeauth.check.answers import YES, Answer, any_of, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.kubernetes.token_secrets import LegacyTokenLogin
from kubeauth.check.model.kubernetes import KubeObject, Secret, ServiceAccount, Workload
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.queries.kubernetes import spelling, subjects
from kubeauth.check.queries.kubernetes.becoming.powers import WORKLOADS
from kubeauth.check.queries.kubernetes.grants import Grants
from kubeauth.check.queries.kubernetes.people import ACCOUNTS
from kubeauth.check.queries.kubernetes.spelling import ACCOUNT, CLUSTER, EVERY_NAMESPACE, GROUP, Name
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.resources import Resource
from kubeauth.facts.kubernetes import account_tokens

Entrance = tuple[str, str, str]
"""A table, a scope, and a name or else ""."""
WITH_TOKEN = ("pod", "pod of a new account")
AT_THE_API = ("new token Secret", "account")
"""A cloud takes neither a Secret's token nor an impersonation."""
_HOW = {
    "pod": "gets a token of ",
    "pod of a new account": "gets a token of ",
    "new token Secret": "has a Secret filled with a token of ",
    "account": "acts as ",
}


class Item(NamedTuple):
    target: Subject | Entrance
    text: str
    answer: Answer = YES
    resource: Resource | None = None


class Tables:
    def __init__(self, grants: Grants, in_cloud: Collection[Subject]):
        """`in_cloud` has the accounts that another realm's step starts at."""
        self._graph, self._site, self._people, self._in_cloud = (
            grants.graph,
            grants.site,
            grants.people,
            in_cloud,
        )
        self.twins: dict[Subject, Subject] = {}
        self.items: dict[tuple[str, str], dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
        """By table and name, then by namespace. Each item is also under the name ""."""
        self.open_namespaces: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._add_people()
        self._add_pods()
        self._add_secrets()

    def is_in_scope(self, scope: str) -> bool:
        """Whether the scope may hold anything of this site."""
        is_any_open = bool(self.open_namespaces["account", ""])
        return (
            spelling.is_wide(scope)
            or is_any_open
            or scope in self.items["account", ""]
            or scope in self._scopes
        )

    @cached_property
    def _scopes(self) -> set[str]:
        return {each.namespace.spelled for some in self._site.objects.values() for each in some}

    def add(self, table: str, namespace: str, name: str, item: Item) -> None:
        for key in {(table, ""), (table, ANY_TEXT if spelling.is_open(name) else name)}:
            self.items[key][namespace].append(item)
            if spelling.is_wide(namespace):
                self.open_namespaces[key].add(namespace)

    def _at_the_api(self, account: Subject) -> Subject:
        """The account without its cloud identity."""
        if account not in self._in_cloud:
            return account
        twin = replace(account, key=("at the API server", account.key), is_listed=False, stands_for=account)
        return self.twins.setdefault(account, twin)

    def _add_people(self) -> None:
        people = self._people
        for subject, name in people.names.items():
            self._add_person(subject, name, YES)
        for subject, name in people.unnamed.items():
            self._add_person(subject, name, YES)
        for subject, (names, doubt) in people.vague.items():
            for name in names if subject.kind == "Unknown" else ():
                self._add_person(subject, name, doubt)
        for subject in (each for each in self._in_cloud if each not in people.names):
            assert isinstance(subject.key, subjects.Key)
            item = Item(subject, "uses an account whose name it chooses")
            self.add("new account", subject.key.namespace or EVERY_NAMESPACE, "", item)

    def _add_person(self, subject: Subject, name: Name, answer: Answer) -> None:
        who = subject.name if subject.kind == "Unknown" else subject.title
        if name.kind == ACCOUNT:
            exists = answer if subject.kind == "Unknown" else self._people.exists(subject)
            for tables, target in ((WITH_TOKEN, subject), (AT_THE_API, self._at_the_api(subject))):
                for table, is_there in zip(tables, (exists, answer), strict=True):
                    self.add(table, name.namespace, name.name, Item(target, _HOW[table] + who, is_there))
            return
        item = Item(subject, f"acts as {who}", answer)
        self.add(name.kind, CLUSTER, name.name, item)
        # An admission plugin refuses a request for a certificate in that group.
        if name.kind == GROUP and subject != self._people.masters:
            self.add("certified group", CLUSTER, "", item)
        if name.kind == GROUP and name.name.startswith(f"{ACCOUNTS}:"):
            member = Item(subject, f"is then in the group {subject.name}", answer)
            self.add("members", name.name.partition(f"{ACCOUNTS}:")[2], "", member)

    def _add_pods(self) -> None:
        people = self._people
        for account, workloads in people.pods.items():
            for workload in workloads:
                self._add_workload(account, workload)
        idle = unknown("no pod in the inputs runs as it; add its workloads")
        for subject, name in people.names.items():
            if name.kind == ACCOUNT and subject not in people.pods and subject not in people.controllers:
                self.add("running pod", name.namespace, "", Item(subject, f"becomes {subject.title}", idle))
        for subject, name in people.unnamed.items():
            self.add("running pod", name.namespace, "", Item(subject, f"becomes {subject.name}"))
        for subject, (names, doubt) in people.vague.items():
            for name in (each for each in names if subject.kind == "Unknown" and each.kind == ACCOUNT):
                self.add("running pod", name.namespace, "", Item(subject, f"becomes {subject.name}", doubt))

    def _add_workload(self, account: Subject, workload: Workload) -> None:
        namespace, name = workload.namespace.spelled, workload.name.spelled
        title = (
            f"the release {workload.resource.name}"
            if workload.chart
            else subjects.title(self._graph, workload)
        )
        has_token = _mounts_token(workload, self._people.declared.get(account))
        if account in self._in_cloud:
            has_token = has_token.or_doubt(
                "its pods mount no token for the API server, but may have the cloud's"
            )
        item = Item(
            account, f"enters a pod of {title}, which runs as {account.title}", has_token, workload.resource
        )
        pod = {"Pod": name, "StatefulSet": f"{name}-0"}.get(workload.kind, "")
        self.add("running pod", namespace, "" if workload.chart else pod, item)
        if workload.kind in WORKLOADS:
            text = f"gives {title} another account"
            self.add(
                workload.kind, namespace, name, Item(("pod", namespace, ""), text, YES, workload.resource)
            )

    def _add_secrets(self) -> None:
        for secret in self._site.of_kind("Secret"):
            assert isinstance(secret, Secret)
            name = secret.annotations[account_tokens.ACCOUNT_ANNOTATION]
            if (is_token := _is_token(secret)).is_no:
                continue
            account = LegacyTokenLogin(self._graph, secret).account
            text = f"reads the token in {subjects.title(self._graph, secret)}"
            address = secret.namespace.spelled, secret.name.spelled
            changed = f"names another account in {subjects.title(self._graph, secret)}"
            item = Item(("new token Secret", address[0], ""), changed, is_token, secret.resource)
            self.add("changed token Secret", *address, item)
            subject = self._people.by_name.get(Name(ACCOUNT, account.namespace.spelled, account.name.spelled))
            if subject:
                answer = is_token & self._people.exists(subject)
                item = Item(self._at_the_api(subject), f"{text}, of {subject.title}", answer, secret.resource)
                self.add("token Secret", *address, item)
            if subject is None or name.is_open:
                doubt = unknown(f"whose token is in {secret.resource.name} is not known")
                through = "members" if name.is_literal else "new token Secret", address[0], ""
                self.add("token Secret", *address, Item(through, text, doubt, secret.resource))


def has_token_secrets(graph: Graph) -> bool:
    return not all(_is_token(each).is_no for each in graph.objects.of_kind("Secret"))


def _is_token(secret: KubeObject) -> Answer:
    name = secret.annotations[account_tokens.ACCOUNT_ANNOTATION]
    return secret.body["type"].equals(account_tokens.SECRET_TYPE) & name.is_set()


def _mounts_token(workload: Workload, account: ServiceAccount | None) -> Answer:
    setting = workload.spec["automountServiceAccountToken"]
    if account and setting.is_set().is_no:
        setting = account.body["automountServiceAccountToken"]
    sources = (each for volume in workload.volumes for each in volume["projected"]["sources"].each())
    tokens = (each["serviceAccountToken"] for each in sources)
    return setting.or_else(True).is_on() | any_of(
        each.is_set() & ~each["audience"].is_set() for each in tokens
    )
