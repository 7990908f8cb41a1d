"""Which subject of one side is which of the other, also after a rename."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from kubeauth.check.model.clusters import DeclaredCluster
from kubeauth.check.model.kubernetes import ServiceAccount, Workload
from kubeauth.check.queries.diff import places
from kubeauth.check.queries.diff.sides import Pairing, Side, are_stages
from kubeauth.check.queries.kubernetes.subjects import Key
from kubeauth.check.queries.realms import Right
from kubeauth.check.queries.subjects import Subject

_REALMS = {"Aws": "aws", "Azure": "azure", "Google": "google", "Ci": "ci"}
"""By the start of a kind. Any other is Kubernetes'."""
# A user or a group under another name is somebody else.
_RENAMABLE = (
    "AwsRole",
    "AzureIdentity",
    "AzurePrincipal",
    "GoogleServiceAccount",
    "ServiceAccount",
    "CiJob",
    "Unknown",
)
_WORD = re.compile(r"[\w+=.@-]+")
_NAMES_AN_IDENTITY = re.compile(r"role[/ ]|service ?account|identit|@", re.I)
_AROUND_A_LABEL = re.compile(r"([()]|: )")
_NOT_A_REAL_NAME = re.compile(r"[$(?]")
_DEPTH = 4
"""How far apart two renamed subjects may be, and still be told by their neighbours."""


class Identity(NamedTuple):
    kind: str
    namespace: str
    name: str
    place: str
    input: str = ""
    """Only where a side has two subjects that agree in the rest."""


class Named(NamedTuple):
    side: Side
    subject: Subject


class Identities:
    def __init__(self, old: Side, new: Side):
        self.old, self.new = old, new
        self._labels = {side: {each.label for each in side.run.sources} for side in (old, new)}
        self._place_names: dict[tuple[Side, str], str] = {}
        self.renamed_places: list[tuple[str, str]] = []
        self._places = self._joined_places()
        self.of = self._identities()
        """For each side, by listed subject."""
        self._new_names: dict[str, str] = {}
        self.renamed: list[tuple[Subject, Subject]] = []
        self._follow_renames()

    def place(self, side: Side, realm: str, within: str) -> str:
        name = self._place_name(side, within)
        return self._places[realm].get(name, name)

    def built_in(self, side: Side) -> dict[Subject, Identity]:
        """Those that are not listed on this side, such as a controller, and that the other side names."""
        named = {*self.of[self.old if side is self.new else self.new].values()} - {*self.of[side].values()}
        unlisted = (each for each in side.access.subjects if not (each.is_listed or each.stands_for))
        found = ((each, self._identity(side, each)) for each in unlisted if isinstance(each.key, Key))
        return {subject: own for subject, own in found if own in named}

    def as_renamed(self, text: str) -> str:
        """A text of the old side, with the new names of the identities in it."""
        return _with_names(text, self._new_names)

    def _place_name(self, side: Side, within: str) -> str:
        if (side, within) not in self._place_names:
            parts = _AROUND_A_LABEL.split(within) if within not in self._labels[side] else [within]
            relative = (side.relative(each) if each in self._labels[side] else each for each in parts)
            self._place_names[side, within] = "".join(relative)
        return self._place_names[side, within]

    def _joined_places(self) -> Mapping[str, Mapping[str, str]]:
        sides = self.old, self.new
        loose = {"", *(name for side in sides for name in _labels_of_places(side))}
        old, new = map(self._place_names_by_realm, sides)
        found: dict[str, Mapping[str, str]] = defaultdict(dict)
        for realm in {*old, *new}:
            names, may_trade = old[realm] | new[realm], realm != "kubernetes"
            firm = {each for each in names - loose if not _NOT_A_REAL_NAME.search(each)}
            if are_stages(*sides) and not may_trade:
                firm = set()  # one of them may know the cluster only by its provider
            if names != firm and (old[realm] != new[realm] or (may_trade and len(names) > 1)):
                before = self._contents(self.old, realm, old[realm])
                after = self._contents(self.new, realm, new[realm])
                found[realm] = places.joined(before, after, firm, may_trade=may_trade)
        left, arrived = (
            one["kubernetes"] - other["kubernetes"] - {"", "."} for one, other in ((old, new), (new, old))
        )
        self.renamed_places += Pairing(sorted(left), sorted(arrived)).by(found["kubernetes"].get)
        return found

    def _place_names_by_realm(self, side: Side) -> dict[str, set[str]]:
        homes = {(_realm_of(each.kind), each.within) for each in side.access.subjects if each.is_listed}
        found = defaultdict(set)
        for realm, within in homes | {(each.realm, each.within) for _, each in side.rights}:
            found[realm].add(self._place_name(side, within))
        return found

    def _contents(self, side: Side, realm: str, names: set[str]) -> places.Contents:
        """What every cluster has tells none from another, and is left out."""
        found: dict[str, set[Hashable]] = {each: set() for each in names}
        for each in side.access.subjects:
            if each.is_listed and each.resource and _realm_of(each.kind) == realm:
                found[self._place_name(side, each.within)] |= {
                    each.title,
                    places.Label((each.title, side.input_of(each.resource))),
                }
        for subject, right in (each for each in side.rights if each[1].realm == realm):
            cause = next((each.resource for each in right.path if each.resource), None)
            if cause and (subject.is_listed or right.path[0].resource):  # not a role that one could bind
                labels = map(places.Label, ((right, cause.ref), (cause.ref, side.input_of(cause))))
                found[self._place_name(side, right.within)] |= {(subject.title, right), *labels}
        return found

    def _identity(self, side: Side, subject: Subject) -> Identity:
        place = self.place(side, _realm_of(subject.kind), subject.within)
        return Identity(subject.kind, subject.namespace, subject.name, place)

    def _identities(self) -> dict[Side, dict[Subject, Identity]]:
        found = {
            side: {each: self._identity(side, each) for each in side.access.subjects if each.is_listed}
            for side in (self.old, self.new)
        }
        counts = Counter((side, own, each.within) for side in found for each, own in found[side].items())
        repeated = {own for (_, own, _), count in counts.items() if count > 1}
        for side, named in found.items() if repeated else ():
            for subject, own in named.items():
                if own in repeated and subject.resource:
                    named[subject] = own._replace(input=side.input_of(subject.resource))
        return found

    def _follow_renames(self) -> None:
        lasting = {*self.of[self.old].values()} & {*self.of[self.new].values()}
        lone = Pairing(*(self._without_partner(side, lasting) for side in (self.old, self.new)))
        blanks = {each.subject.name: "" for each in (*lone.old, *lone.new) if _is_renamable(each)}

        @cache
        def surroundings(side: Side, subject: Subject, depth: int, is_forward: bool) -> int:
            if (own := self.of[side].get(subject)) in lasting:
                return hash(own)
            reach = side.access.reach
            steps = (reach.leaving if is_forward else reach.arriving).get(subject, ()) if depth else ()
            others = (each.target if is_forward else each.source for each in steps)
            beyond = frozenset(surroundings(side, each, depth - 1, is_forward) for each in others)
            is_nameless = not own or subject.name in blanks
            return hash((subject.kind, "" if is_nameless else _with_names(subject.name, blanks), beyond))

        def users(named: Named) -> Hashable:
            side, subject = named
            return subject.namespace, self.of[side][subject].place, surroundings(side, subject, _DEPTH, False)

        def used(named: Named, *rest: Hashable) -> Hashable:
            titles = frozenset(each.safe_title for each in _workloads(named))
            return (users(named), titles, *rest) if _is_renamable(named) else None

        def running(named: Named) -> Hashable:
            """A name prefix, or another name for a release, renames the workloads too."""
            programs = frozenset(map(_program, _workloads(named)))
            is_known = programs and None not in programs and _is_renamable(named)
            return (users(named), programs, access(named)) if is_known else None

        def access(named: Named) -> Hashable:
            texts = frozenset(_with_names(text_of(each), blanks) for each in _rights(named))
            return texts, surroundings(*named, _DEPTH, True)

        lone.by(lambda each: used(each, access(each)))
        lone.by(lambda each: used(each, each.subject.resource and each.subject.resource.ref))
        lone.by(used, _have_the_same_rights)
        lone.by(running)
        self.renamed = [
            (old.subject, new.subject) for old, new in lone.pairs if old.subject.name != new.subject.name
        ]
        for before, after in self.renamed:
            addresses = ([each for each in one.aliases if "@" in each] for one in (before, after))
            self._new_names |= {before.name: after.name, **dict(zip(*addresses, strict=False))}

        def with_new_names(named: Named) -> Identity:
            """A cluster calls a role's sessions by the role's name."""
            own = self.of[named.side][named.subject]
            return own._replace(name=self.as_renamed(own.name)) if named.side is self.old else own

        lone.by(lambda each: None if each.subject.name in blanks else with_new_names(each))
        for old, new in lone.pairs:
            self.of[self.old][old.subject] = self.of[self.new][new.subject]

    def _without_partner(self, side: Side, lasting: set[Identity]) -> list[Named]:
        own = self.of[side]
        return [
            Named(side, each)
            for each in sorted((each for each in own if own[each] not in lasting), key=own.__getitem__)
        ]


def text_of(right: Right) -> str:
    return "\n".join([right.realm, " ".join(right.actions), right.resource, right.condition])


@cache
def _realm_of(kind: str) -> str:
    return next((realm for start, realm in _REALMS.items() if kind.startswith(start)), "kubernetes")


def _labels_of_places(side: Side) -> Iterable[str]:
    """The names that say only where or how a place is declared."""
    yield from (side.relative(each.label) for each in side.run.sources)
    yield from (each.stack for each in side.run.sources if each.kind == "manifests")  # an overlay's folder
    clusters = side.run.graph.all(DeclaredCluster)
    yield from (each.resource.name for each in clusters if not each.cluster.name.is_literal)


def _with_names(text: str, names: Mapping[str, str]) -> str:
    """A bucket may have a role's name, and is another bucket under a new one."""
    if not (names and _NAMES_AN_IDENTITY.search(text)):
        return text
    return _WORD.sub(lambda word: names.get(word[0], word[0]), text)


def _is_renamable(named: Named) -> bool:
    subject = named.subject
    is_declared = subject.resource is not None and not subject.resource.external
    is_used = subject.kind != "ServiceAccount" or bool(_workloads(named))
    return subject.kind in _RENAMABLE and (is_declared or subject.kind == "Unknown") and is_used


def _workloads(named: Named) -> Sequence[Workload]:
    graph = named.side.run.graph
    account = graph.about(named.subject.resource, ServiceAccount)
    return graph.objects.workloads_of(account) if account else ()


def _program(workload: Workload) -> Hashable:
    """What its containers run, or None if the input does not show that."""
    lines = [
        [each.body["image"], *each.body["command"].each(), *each.body["args"].each()]
        for each in workload.all_containers
    ]
    if lines and all(word.is_literal for line in lines for word in line):
        return workload.kind, tuple(tuple(word.spelled for word in line) for line in lines)
    return None


def _rights(named: Named) -> list[Right]:
    return named.side.access.rights(named.subject)


def _have_the_same_rights(old: Named, new: Named) -> bool:
    def is_within(ours: list[Right], theirs: list[Right]) -> bool:
        return not any(each.beyond([one for one in theirs if type(one) is type(each)]) for each in ours)

    before, after = _rights(old), _rights(new)
    return bool(before) and is_within(before, after) and is_within(after, before)
