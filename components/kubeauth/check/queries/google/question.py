"""Who has a permission of Google on a resource."""

import re
from collections.abc import Hashable, Iterator

from kubeauth.check.answers import NO, YES, Answer, any_of, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.model import gcp
from kubeauth.check.model.gcp import GoogleAccount, GoogleResource, Grant, Target
from kubeauth.check.queries import cloud_names, cloud_questions
from kubeauth.check.queries.google import targets
from kubeauth.check.queries.google.holdings import Holding, Holdings, Permit
from kubeauth.check.queries.google.rights import GoogleRight
from kubeauth.check.queries.google.targets import CONTAINERS, Targets, key_of
from kubeauth.check.queries.realms import Asked, Holder, Right
from kubeauth.check.resources import InputError
from kubeauth.check.values import ABSENT, Value
from kubeauth.facts import actions, values
from kubeauth.facts.gcp import gke
from kubeauth.facts.gcp.google_resources import KINDS, OBJECT, is_about
from kubeauth.facts.gcp.predefined_roles import PERMISSIONS

_IN_BUCKET = re.compile(
    r"gs://([\w.-]+)(?:/(.*))?|projects/_/buckets/([\w.-]+)(?:/(?:objects|managedFolders)/(.+))?"
)
_PATH = re.compile(r"(?:folders|organizations)/\d+|projects/[^/\s*]+(?:/[A-Za-z]+/[^/\s*]+)*")
_BY_COLLECTION = {each.collection: kind for kind, each in KINDS.items()}
_PLACES = ("locations", "regions", "zones", "keyRings")
_FORM = (
    "Give a name like 'gs://BUCKET', 'projects/PROJECT/secrets/NAME' or 'projects/PROJECT', "
    "the name or address of a declared resource, or '*'."
)


class GoogleQuestion:
    def __init__(self, graph: Graph, asked: Asked):
        self._graph, self._targets = graph, graph.part(Targets)
        permits = dict.fromkeys(each.permit.permissions for each in graph.part(Holdings).all)
        known = dict.fromkeys([*PERMISSIONS, *(one for each in permits for one in sorted(each))])
        self._pattern, self._meant = cloud_questions.actions_meant(asked.action, known, "a permission")
        self._is_any_part = asked.target.endswith("*")
        self._target = None if asked.target == "*" else self._parsed(asked.target)
        kind = self._target.kind if self._target else ""
        if self._meant and not any(is_about(each, kind) for each in self._meant):
            raise InputError(
                f"{asked.action} is not a permission on a resource such as {asked.target!r}. Ask about one "
                "of its own kind, or about what holds it."
            )
        self._given: dict[Permit, list[tuple[str, Answer]]] = {}
        self._placed: dict[Hashable, tuple[Answer, Answer]] = {}

    def holders(self) -> Iterator[Holder]:
        for each in self._graph.part(Holdings).all:
            if not (answer := self._answer(each)).is_no:
                yield Holder(each.subject, answer, [each.reason])

    def notes(self) -> list[str]:
        if self._target is None or self._target.resource:
            return []
        is_object = self._target.kind == OBJECT
        whole = Target(gcp.BUCKET, self._target.within[0]) if is_object else self._target
        named = [each.target for each in self._graph.all(GoogleResource)]
        named += (each.target for each in self._graph.all(Grant))
        named += map(targets.of_account, self._graph.all(GoogleAccount))
        alike = list({key_of(each): each for each in named if each.kind == whole.kind}.values())
        if any(not self._targets.holds(each, whole).is_no for each in alike):
            return []
        return cloud_questions.unnamed(self._targets.shown(whole), map(self._targets.shown, alike))

    def may_be_given_by(self, right: Right) -> bool:
        return isinstance(right, GoogleRight) and not self._answer(right.holding).is_no

    def _answer(self, holding: Holding) -> Answer:
        if holding.permit not in self._given:
            self._given[holding.permit] = list(self._permissions_in(holding.permit))
        given, own, asked = self._given[holding.permit], holding.target, self._target
        if not given:
            return NO
        if (key := (key_of(own), own.name.is_literal or own.name.resource)) not in self._placed:
            self._placed[key] = self._place_of(own)
        is_above, is_inside = self._placed[key]
        return any_of(
            is_there & any_of(answer & holding.allows(self._graph, each, at) for each, answer in given)
            for is_there, at in ((is_above, asked or own), (is_inside, own))
            if not is_there.is_no
        )

    def _place_of(self, own: Target) -> tuple[Answer, Answer]:
        """Whether it is above what was asked about, and whether it is inside that."""
        asked = self._target
        is_above = self._targets.holds(own, asked) if asked else NO
        is_inside = NO if is_above.is_yes else self._targets.holds(asked, own) if asked else YES
        if not self._is_any_part:
            is_inside = cloud_questions.in_part(is_inside, lambda: self._targets.shown(own))
            is_inside = is_inside if is_above.is_no else is_inside & is_above
        return is_above, is_inside

    def _permissions_in(self, permit: Permit) -> Iterator[tuple[str, Answer]]:
        """Those of the question that it gives."""
        yield from ((each, YES) for each in self._meant if each in permit.permissions)
        pattern = self._pattern
        if pattern in PERMISSIONS or (
            "*" in pattern and self._meant and set(self._meant) & permit.permissions
        ):
            return
        if permit.others.endswith("*"):
            yield from [(pattern, YES)] if actions.overlap(permit.others, pattern) else []
            return
        # A predefined role may have been given a new permission of its own service.
        service = pattern.partition(".")[0]
        is_near = not self._meant and any(each.startswith(f"{service}.") for each in permit.permissions)
        is_new = "*" not in pattern or not self._meant or not set(self._meant) <= set(PERMISSIONS)
        if (permit.others and is_new) or (is_near and permit.is_predefined):
            yield pattern, unknown(f"which predefined roles have {pattern} is not known")

    def _parsed(self, typed: str) -> Target:
        # The placeholders are those of all the inputs.
        beside = next((each.role for each in self._graph.all(Grant)), ABSENT)
        text = re.sub(r"^//[\w.]+\.googleapis\.com/", "", typed)
        if stored := _IN_BUCKET.fullmatch(text):
            bucket, path = beside.instead(stored[1] or stored[3]), (stored[2] or stored[4] or "").rstrip("*")
            if "*" in path or (typed.endswith("*") and path and not path.endswith("/")):
                raise InputError(f"{typed!r} has a wildcard in a name. End it with '/*', or name one object.")
            return (
                Target(OBJECT, beside.instead(path), within=(bucket,)) if path else Target(gcp.BUCKET, bucket)
            )
        text = text.removesuffix("/*")
        if gke.ACCOUNT_EMAIL.fullmatch(text):
            return Target(gcp.SERVICE_ACCOUNT, beside.instead(text))
        if _PATH.fullmatch(text):
            return _of_path(typed, text.split("/"), beside)
        if re.match(r"[\w+]*://|/|(projects|folders|organizations)/", text):
            raise InputError(f"{typed!r} is not the name of a resource. {_FORM}")
        declared = [each.target for each in self._graph.all(GoogleResource)]
        declared += map(targets.of_account, self._graph.all(GoogleAccount))
        things = [(each, each.resource, _short_name(each)) for each in declared if each.resource]
        return cloud_questions.declared_as(text, things, _FORM)


def _short_name(target: Target) -> str:
    assert target.resource
    return cloud_names.name_or_label(target.name.map(lambda name: name.partition("@")[0]), target.resource)


def _of_path(typed: str, parts: list[str], beside: Value[str]) -> Target:
    """What is below a known kind of resource, such as a secret's version, counts as that resource."""
    pairs = list(zip(parts[::2], map(beside.instead, parts[1::2]), strict=True))
    known = [at for at, (collection, _) in enumerate(pairs) if collection in _BY_COLLECTION]
    at = known[-1] if known[-1] or not pairs[1:] else len(pairs) - 1
    collection, name = pairs[at]
    kind = _BY_COLLECTION.get(collection, f":{collection}")
    if (
        kind not in KINDS
        and (near := values.nearest(collection, _BY_COLLECTION))
        and near[:3] == collection[:3]
    ):
        raise InputError(
            f"{typed!r} has {collection!r}, which is no kind of resource. Did you mean {near!r}?"
        )
    if kind in CONTAINERS:
        return Target(kind, name, name)
    return Target(kind, name, pairs[0][1], tuple(each for before, each in pairs[:at] if before in _PLACES))
