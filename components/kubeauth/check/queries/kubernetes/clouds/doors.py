"""What the three clouds have in common."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar, TypeVar

from kubeauth.check.answers import NO, YES, Answer, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.cluster_access.access import NO_CLUSTER
from kubeauth.check.graph.kubernetes import rbac
from kubeauth.check.graph.kubernetes.rbac_rules import Policy
from kubeauth.check.model.clusters import Cloud, Cluster
from kubeauth.check.queries import cloud_names
from kubeauth.check.queries.kubernetes import subjects
from kubeauth.check.queries.kubernetes.grants import Grant, Grants, everything
from kubeauth.check.queries.kubernetes.spelling import GROUP, USER, Name
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.values import Value
from kubeauth.facts.kubernetes import built_in, user_roles
from kubeauth.facts.kubernetes.user_roles import RBAC, READ, WRITE

T = TypeVar("T")
Principals = Callable[[Graph], Iterable[tuple[Subject, Value[str]]]]
_SPECIAL = (
    *(("impersonate", "", each) for each in ("users", "groups", "serviceaccounts")),
    *((verb, RBAC, each) for verb in ("bind", "escalate") for each in ("roles", "clusterroles")),
    ("approve", "certificates.k8s.io", "signers"),
)


class Door:
    """Lets a cloud's principals into a site."""

    cloud: ClassVar[Cloud]

    def __init__(self, grants: Grants):
        self.grants, self.graph, self.site, self.people = grants, grants.graph, grants.site, grants.people
        self.title = f"the cluster {self.site.name}".strip()
        self.vague: dict[Subject, Value[str]] = {}
        """The principals whose names are hidden."""

        clusters = [
            (each.cluster, answer)
            for each, answer in {self.site: YES, **self.site.beneath}.items()
            if each.cluster
        ]
        own = (each for each in clusters if each[0].cloud == self.cloud)
        other = None, NO if clusters else unknown(NO_CLUSTER)
        found: tuple[Cluster | None, Answer] = next(own, other)
        self.cluster, self.is_there = found
        """The site's cluster or the one beneath it, and whether that is one of this cloud."""
        self.is_lowest = self.site.cluster is not None or not self.site.beneath
        """What the cloud itself grants is added only once."""

    def settings(self, kind: type[T]) -> T | None:
        return self.graph.about(self.cluster.resource if self.cluster else None, kind)

    def read_bindings(self) -> None:
        """Links the users and groups that stand for its principals, before the bindings are followed."""

    def admit(self) -> None:
        """Adds its other direct steps, and the cloud's own grants."""

    def openings(self) -> Iterable[Step]:
        """From those whom the cloud allows to let themselves in."""
        return ()

    def lead(self, principal: Subject, target: Subject, reason: Reason, answer: Answer = YES) -> None:
        if not answer.is_no:
            self.grants.steps.append(Step(principal, target, reason, answer, is_direct=True))

    def give(self, principal: Subject, grant: Grant) -> None:
        if not grant.answer.is_no:
            self.grants.of[principal].append(grant)
            self.lead(principal, self.people.everyone, Reason(f"can log in to {self.title}"), grant.answer)

    def link_vague(self, known: Iterable[tuple[Subject, Value[str]]], realm: str) -> None:
        if self.vague:
            others = [each for each in known if each[0] not in self.vague]
            self.grants.steps += cloud_names.may_be_steps(others, list(self.vague.items()), realm)

    def link_bound(self, principal_named: Callable[[str, Value[str]], tuple[Subject, Answer]]) -> None:
        """`principal_named` takes a subject's kind and name, and answers no if that is no known principal."""
        for binding in self.site.of_kind(*rbac.BINDINGS):
            for entry in (
                each for each in binding.body["subjects"].each() if each["kind"].spelled in (USER, GROUP)
            ):
                kind, name = entry["kind"].spelled, entry["name"]
                principal, answer = principal_named(kind, name)
                answer &= self.is_there
                if answer.is_no or principal.kind == "Unknown":
                    continue
                if name.is_literal or name.has_variable:
                    person = self.people.named(kind, name, is_listed=True)
                else:  # a reference, which each format spells in its own way
                    person = subjects.passage(self.site, f"{kind} of a principal", "", principal)
                    self.grants.claimed[binding, entry.keys] = self.people.add(
                        person, Name(kind, "", principal.title)
                    )
                self.lead(principal, person, Reason(f"is a {kind.lower()} of {self.title}"), answer)

    def admit_everybody(self, realm: str, principals: Principals, answer: Answer) -> None:
        """Whoever has an account in the cloud can log in. That is left out where it gives nothing more."""
        people, anybody = self.people, Subject("Unknown", f"any principal of {realm}", is_listed=False)
        if not people.vague and all(each.is_everyones for each in self.grants.of[people.everyone]):
            return
        if not (linked := self.graph.part(_linked, realm)):
            linked += [Step(each, anybody, Reason(""), is_direct=True) for each, _ in principals(self.graph)]
            self.grants.steps += linked
        self.lead(anybody, people.everyone, Reason(f"can log in to {self.title}"), answer)
        for subject, (names, doubt) in people.vague.items():
            if any(each.kind == USER for each in names):
                self.lead(
                    anybody, subject, Reason(f"may be {subject.name}", subject.resource), answer & doubt
                )


def policy_from(allows: Callable[[str, str, str], bool]) -> Policy:
    """The rules of an authorizer that is asked about a verb, a group and a resource."""
    judged = {each: allows(*each) for each in _requests()}
    on_any = [verb for verb in f"{READ} {WRITE}".split() if allows(verb, "example.com", "widgets")]
    if on_any and all(judged.values()):
        return everything()
    excepted = _rules(each for each, is_allowed in judged.items() if each[0] in on_any and not is_allowed)
    named = _rules(each for each, is_allowed in judged.items() if each[0] not in on_any and is_allowed)
    wide = Policy.of(user_roles.rules(" ".join(on_any), {"*": "*"}), excepted).rules if on_any else []
    return Policy([*wide, *Policy.of(named).rules])


def _requests() -> Iterator[tuple[str, str, str]]:
    for type in built_in.types().values():
        resources = (type.plural, *(f"{type.plural}/{each}" for each in type.subresources))
        yield from ((verb, type.group, each) for each in resources for verb in f"{READ} {WRITE}".split())
    yield from _SPECIAL


def _rules(requests: Iterable[tuple[str, str, str]]) -> list[user_roles.Rule]:
    verbs, resources = defaultdict(list), defaultdict(list)
    for verb, group, resource in requests:
        verbs[group, resource].append(verb)
    for (group, resource), own in verbs.items():
        resources[group, tuple(own)].append(resource)
    return [
        {"apiGroups": [group], "resources": some, "verbs": list(own)}
        for (group, own), some in resources.items()
    ]


def _linked(graph: Graph, realm: str) -> list[Step]:
    """The clusters of a cloud share the steps from its principals to the one that stands for all."""
    return []
