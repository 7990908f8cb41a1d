"""Puts together each site's grants and steps."""

from collections import defaultdict
from collections.abc import Iterator

from kubeauth.check.answers import Answer, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.model.kubernetes import KubeObject
from kubeauth.check.queries.kubernetes import namesakes, subjects
from kubeauth.check.queries.kubernetes.becoming.tables import Tables
from kubeauth.check.queries.kubernetes.becoming.targets import Targets
from kubeauth.check.queries.kubernetes.becoming.ways import Becoming
from kubeauth.check.queries.kubernetes.clouds import aks, eks, gke
from kubeauth.check.queries.kubernetes.grants import Grant, Grants
from kubeauth.check.queries.kubernetes.sites import Site, Sites
from kubeauth.check.queries.kubernetes.spelling import ACCOUNT, CLUSTER
from kubeauth.check.queries.realms import Reason, Step, steps_of
from kubeauth.check.queries.subjects import Subject

_DOORS = (eks.EksDoor, aks.AksDoor, gke.GkeDoor)
_CLOUDS = ("aws", "azure", "google")


class Evaluation:
    """Get it with `graph.part(Evaluation)`."""

    def __init__(self, graph: Graph):
        self._graph = graph
        self._in_cloud = _with_cloud_steps(graph)
        self._done: dict[Site, tuple[Grants, Targets]] = {}
        self.steps: list[Step] = []
        self.subjects: list[Subject] = []
        self.grants: dict[Subject, list[tuple[Site, Grant]]] = defaultdict(list)
        self.dangling: list[KubeObject] = []
        self.missing: dict[KubeObject, tuple[str, str, str]] = {}
        for site in graph.part(Sites).all:
            self._evaluate(site)
        for site, (grants, targets) in self._done.items():
            self.steps += targets.steps
            self.dangling += grants.dangling
            self.missing |= grants.missing
            self.subjects += [*grants.people.names, *grants.of]
            for holder, held in grants.of.items():
                for subject in filter(None, (holder, targets.tables.twins.get(holder))):
                    self.grants[subject] += [(site, each) for each in held]

    def _evaluate(self, site: Site) -> tuple[Grants, Targets]:
        if site in self._done:
            return self._done[site]
        beneath = [(*self._evaluate(each), answer) for each, answer in site.beneath.items()]
        grants = Grants(self._graph, site)
        people = grants.people
        doors = [door for kind in _DOORS if not (door := kind(grants)).is_there.is_no]
        for door in doors:
            door.read_bindings()
        grants.add_declared()
        for door in doors:
            door.admit()
        for subject in (each for each in self._in_cloud[site] if each.kind == ACCOUNT):
            people.add_account(subject)
        grants.steps += people.memberships()
        for lower, _, answer in beneath:
            grants.add_those_beneath(lower, answer)
        grants.steps += namesakes.steps(people, [lower.people for lower, _, _ in beneath])
        targets = Targets(grants, Tables(grants, self._in_cloud[site]))
        for _, lower_targets, _ in beneath:
            doubt = unknown(
                f"whether {site.name or 'the input'} is deployed beside that account is not known"
            )
            targets.add_accounts_beneath(lower_targets, doubt)
        steps = list(_becoming(grants, targets, [each[1:] for each in beneath]))
        steps += [step for door in doors for step in door.openings()]
        steps += grants.steps
        self.steps += steps
        self.steps += [
            each._replace(source=targets.tables.twins[each.source])
            for each in steps
            if each.source in targets.tables.twins
        ]
        self._done[site] = grants, targets
        return grants, targets


def _becoming(grants: Grants, targets: Targets, beneath: list[tuple[Targets, Answer]]) -> Iterator[Step]:
    becoming = Becoming(grants, targets)
    for holder in list(grants.of):
        yield from becoming.alone(holder)
    yield from becoming.jointly(grants.steps)
    reason = Reason("is a node, and gets the tokens of its pods")
    doubt = unknown("it depends on where the pod runs")
    yield Step(grants.people.nodes, targets.entrance("running pod", CLUSTER), reason, doubt)
    for lower, answer in beneath:
        for key, source in lower.entrances.items():
            if targets.tables.is_in_scope(key[1]):
                yield Step(source, targets.entrance(*key), Reason(""), answer)
    while targets.new_holders:
        yield from becoming.alone(targets.new_holders.pop())


def _with_cloud_steps(graph: Graph) -> dict[Site, dict[Subject, None]]:
    """The accounts from which a step leads into a cloud. A trust may name one that nothing else does."""
    found: dict[Site, dict[Subject, None]] = defaultdict(dict)
    for step in (step for realm in _CLOUDS for step in graph.part(steps_of, realm)):
        if isinstance(key := step.source.key, subjects.Key):
            found[key.site][step.source] = None
    return found
