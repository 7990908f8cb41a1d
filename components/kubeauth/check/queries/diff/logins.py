"""Which input and which login of one side is which of the other."""

from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from kubeauth.check.graph.ci.logins import CiLogin, ExpectedCiLogin
from kubeauth.check.graph.cluster_access.aks_access import AksAccess
from kubeauth.check.graph.cluster_access.eks_access import EksAccess
from kubeauth.check.graph.cluster_access.gke_access import GkeAccess
from kubeauth.check.graph.cluster_access.members import MemberLogin
from kubeauth.check.graph.cluster_access.nodes import NodeLogin
from kubeauth.check.graph.cluster_access.providers import ProviderLogin
from kubeauth.check.graph.logins import Login, Unreached
from kubeauth.check.proofs import Proof
from kubeauth.check.queries.aws import subjects as aws
from kubeauth.check.queries.azure import subjects as azure
from kubeauth.check.queries.diff import places
from kubeauth.check.queries.diff.identities import Identities
from kubeauth.check.queries.diff.sides import Pairing, Side
from kubeauth.check.queries.google import subjects as google
from kubeauth.check.resources import Resource

_PRINCIPALS = {EksAccess: aws, AksAccess: azure, GkeAccess: google}
_LABELLED = (ProviderLogin, CiLogin, ExpectedCiLogin)
"""Their titles are labels, which a change may rename."""


class Inputs:
    def __init__(self, old: Side, new: Side):
        self._other = {old: new, new: old}
        contents = {side: _contents(side) for side in (old, new)}
        self._names = places.joined(contents[old], contents[new])
        self._has_rival = cache(lambda side, source: any(map(source.is_another_stack_of, side.run.sources)))
        self._refs = {
            side: {(self.named(side, each.label), ref) for each in side.run.sources for ref in each.by_ref}
            for side in (old, new)
        }

    def named(self, side: Side, label: str) -> str:
        """The same for both sides."""
        return self._names.get(name := side.relative(label), name)

    def of(self, side: Side, resource: Resource) -> str:
        return self.named(side, resource.source.label)

    def is_only_on(self, side: Side, resource: Resource) -> bool:
        """Whether its input has none of that name on the other side."""
        return (self.of(side, resource), resource.ref) not in self._refs[self._other[side]]

    def may_have_moved(self, side: Side, resource: Resource) -> bool:
        """To or from another input. What leaves one overlay or stack for another has not just moved."""
        return self.is_only_on(side, resource) and not self._has_rival(side, resource.source)


def _contents(side: Side) -> dict[str, set[Hashable]]:
    found: dict[str, set[Hashable]] = defaultdict(set)
    for source in side.run.sources:
        found[side.relative(source.label)].update(source.by_ref)
    for proof in side.run.proofs:
        found[side.input_of(proof.resource)].add((proof.title,))
    return found


class Proved(NamedTuple):
    side: Side
    proof: Proof

    @property
    def login(self) -> Login | None:
        return next(iter(self.side.run.logins.get(self.proof, ())), None)


def paired(identities: Identities, inputs: Inputs) -> Pairing[Proved]:
    sides = identities.old, identities.new
    found = Pairing(*([Proved(side, each) for each in side.run.proofs] for side in sides))
    new_names = {old.name: new.name for old, new in identities.renamed}

    clusters = {
        subject.resource: own.place
        for named in identities.of.values()
        for subject, own in named.items()
        if subject.kind == "ServiceAccount"
    }

    def home(each: Proved) -> str:
        return inputs.of(each.side, each.proof.resource)

    def new_title(each: Proved) -> str:
        title = each.proof.title
        start, slash, name = title.rpartition("/")
        renamed = start + slash + new_names[name] if name in new_names else identities.as_renamed(title)
        return renamed if each.side is identities.old else title

    def member(each: Proved) -> Hashable:
        login = each.login
        if isinstance(login, MemberLogin | NodeLogin):
            with suppress(Unreached):
                subject = _PRINCIPALS[type(login.access)].of_principal(login.graph, login.access.principal)
                if identity := identities.of[each.side].get(subject):
                    return home(each), each.proof.kind, identity
        return None

    def moved(each: Proved) -> Hashable:
        is_loose = inputs.may_have_moved(each.side, each.proof.resource)
        return (each.proof.kind, each.proof.title, clusters.get(each.proof.resource)) if is_loose else None

    def labelled(each: Proved, *rest: Hashable) -> Hashable:
        return (type(each.login).__name__, *rest) if isinstance(each.login, _LABELLED) else None

    found.by(lambda each: (home(each), each.proof.title, each.proof.resource.ref, each.proof.kind))
    found.by(lambda each: (home(each), each.proof.title, each.proof.resource.ref))
    found.by(lambda each: (home(each), each.proof.title, each.proof.kind))
    found.by(lambda each: (home(each), new_title(each), each.proof.kind))
    found.by(member)
    found.by(moved)
    found.by(lambda each: labelled(each, home(each), _aim(each.login), each.proof.verdict))
    found.by(lambda each: labelled(each, home(each), _aim(each.login)))
    found.by(lambda each: labelled(each, home(each), each.proof.resource.ref))
    return found


def _aim(login: Login | None) -> Hashable:
    """What it logs in to, or as whom."""
    if isinstance(login, CiLogin):
        return login.name.spelled if login.name.is_literal else login.name.shown
    if isinstance(login, ProviderLogin):
        cloud, cluster = None, login.cluster
        with suppress(Unreached):  # it has no credentials
            cloud = login.cloud
        return cloud, cluster.name.spelled if cluster and cluster.name.is_literal else None
    return None
