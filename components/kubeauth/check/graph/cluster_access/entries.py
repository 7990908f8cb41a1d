"""An EKS cluster's access entries and their policies, by principal."""

from collections import defaultdict
from collections.abc import Hashable
from typing import TypeVar

from kubeauth.check.answers import NO, Answer, unknown, yes_if
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.eks import Eks
from kubeauth.check.graph.aws.iam import Iam
from kubeauth.check.graph.cluster_access.access import NO_CLUSTER, cluster_at, place_of
from kubeauth.check.model.access import AccessEntry, AccessPolicy, Creation, EksAuthentication
from kubeauth.check.model.aws import ClusterPart, IamRole, NodeGroup
from kubeauth.check.model.clusters import Place
from kubeauth.check.values import ABSENT, ELSEWHERE, Known, Value
from kubeauth.facts.aws.eks_authentication import AWS_AUTH_MODES, ENTRY_MODES, without_path

P = TypeVar("P", bound=ClusterPart)


def role_of(graph: Graph, arn: Value[str]) -> IamRole | None:
    found = graph.part(Iam).role(arn)
    return found.item if found and found.answer.is_yes else None


def session_of(graph: Graph, arn: Value[str]) -> str:
    """As aws-auth's authenticator spells it."""
    role = role_of(graph, arn)
    return without_path(role.spelled_arn if role else arn.spelled).lower()


def role_meant(graph: Graph, arn: Value[str]) -> IamRole | None:
    """Whatever path the ARN has."""
    is_named = arn.is_definite and graph.part(_by_session).get(without_path(arn.spelled).lower())
    return role_of(graph, arn) or is_named or None


def _by_session(graph: Graph) -> dict[str, IamRole]:
    roles = sorted(graph.all(IamRole), key=lambda each: not each.resource.external)
    return {without_path(each.spelled_arn).lower(): each for each in roles}


def key_of(graph: Graph, arn: Value[str]) -> Hashable:
    """Equal for two values that are known to name one principal."""
    if role := role_of(graph, arn):
        return role
    if arn.is_definite:
        return arn.spelled
    entries = [
        each for each in graph.model.among(arn.made_from, AccessEntry) if each.resource is not arn.resource
    ]
    if len(entries) == 1 and graph.about(arn.resource, AccessPolicy) is not None:
        return key_of(graph, entries[0].principal_arn)
    return arn


def are_declared_apart(first: Hashable, second: Hashable) -> bool:
    both = (first, second)
    return first is not second and all(
        isinstance(each, IamRole) and not each.resource.external for each in both
    )


class Entries:
    """Get it with `graph.part(Entries, place)`."""

    def __init__(self, graph: Graph, place: Place):
        self._graph, cluster = graph, cluster_at(graph, place)
        self._place = place_of(cluster) if cluster and cluster.resource else place
        self.settings = graph.about(cluster.resource if cluster else None, EksAuthentication)
        self.creation = graph.about(cluster.resource if cluster else None, Creation)
        self.creator = (
            self.creation.principal.or_else(self.creation.creator.identity) if self.creation else ABSENT
        )
        self.entries: dict[Hashable, list[AccessEntry]] = defaultdict(list)
        self.policies: dict[Hashable, list[AccessPolicy]] = defaultdict(list)
        for entry in self._parts(AccessEntry):
            self.entries[key_of(graph, entry.principal_arn)].append(entry)
        for policy in self._parts(AccessPolicy):
            self.policies[key_of(graph, policy.principal_arn)].append(policy)
        self.node_roles = {key_of(graph, each.role_arn) for each in self._parts(NodeGroup)}
        """EKS maps these itself."""
        self._loose = [key for key, (first, *_) in self.entries.items() if not first.principal_arn.is_literal]
        self.strays = [
            each for key in self.policies if key not in self.entries for each in self.policies[key]
        ]
        """Policies whose entry is not known."""

    def _parts(self, kind: type[P]) -> list[P]:
        eks, place = self._graph.part(Eks), self._place
        if place.eks_login is None:
            return eks.parts(place, kind)
        name, region = place.eks_login
        namesakes = eks.parts(self._graph.clusters.place_named(Known(name)), kind)
        return [each for each in namesakes if region and each.home.region.equals(region).is_yes]

    @property
    def takes_entries(self) -> Answer:
        # EKS refuses an entry in the wrong mode, so one that exists shows the mode.
        if self.settings and self.settings.resource.is_complete:
            return self.settings.mode.is_one_of(ENTRY_MODES)
        exists = any(first.resource.source.is_deployed for first, *_ in self.entries.values())
        return yes_if(exists).or_doubt(NO_CLUSTER) | self._has_mode(ENTRY_MODES)

    @property
    def reads_aws_auth(self) -> Answer:
        return self._has_mode(AWS_AUTH_MODES)

    def _has_mode(self, modes: tuple[str, ...]) -> Answer:
        return self.settings.mode.is_one_of(modes) if self.settings else unknown(NO_CLUSTER)

    def is_for_creator(self, arn: Value[str]) -> bool:
        """Whether it stands for whoever runs the deploy."""
        return not arn.is_literal and arn.is_definite and arn.spelled == self.creator.spelled

    def may_have_other(self, arn: Value[str]) -> Answer:
        """Whether an entry that is not known to be for the principal may be. Never yes."""
        key = key_of(self._graph, arn)
        for other in self._loose if arn.is_literal else self.entries:
            theirs = self.entries[other][0].principal_arn
            is_apart = other == key or are_declared_apart(key, other) or self.is_for_creator(theirs)
            if not is_apart and not theirs.equals(arn).is_no:
                return unknown(f"the access entry of {theirs.shown} may be for the same principal")
        return self.may_have_unplaced(AccessEntry, arn)

    def may_have_unplaced(self, kind: type[AccessEntry | AccessPolicy], arn: Value[str]) -> Answer:
        name = self._place.cluster.name if self._place.cluster else ELSEWHERE
        for each in self._graph.part(_unplaced, kind) if self.settings else ():
            if not (each.cluster_name.equals(name) & each.principal_arn.equals(arn)).is_no:
                return unknown(f"which cluster {each.resource.name} is for is not known")
        return NO


def _unplaced(graph: Graph, kind: type[AccessEntry | AccessPolicy]) -> list[AccessEntry | AccessPolicy]:
    """Those whose cluster is not in the inputs under that name."""
    return [each for each in graph.all(kind) if not graph.clusters.place_named(each.cluster_name).cluster]
