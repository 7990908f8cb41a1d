"""Who may carry out an action of Azure on a resource."""

import re
from collections.abc import Iterator

from kubeauth.check.answers import NO, YES, Answer, any_of, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.model.azure import AzureResource
from kubeauth.check.queries import cloud_names, cloud_questions
from kubeauth.check.queries.azure.grants import Grant, Grants, Permit
from kubeauth.check.queries.azure.powers import Powers
from kubeauth.check.queries.azure.rights import AzureRight
from kubeauth.check.queries.azure.scopes import EVERYTHING, Scope, Scopes
from kubeauth.check.queries.realms import Asked, Holder, Right
from kubeauth.check.resources import InputError
from kubeauth.check.values import Known
from kubeauth.facts import actions
from kubeauth.facts.azure.built_in_roles import ACTIONS, DATA_ACTIONS

_ID = re.compile(
    r"(?i)/?(providers/microsoft\.management/managementgroups/N"
    r"|subscriptions/N(/resourcegroups/N)?(/providers/\w+\.[\w.]+(/N/N)+)*)".replace("N", r"[^/\s*]+")
)
_REPOSITORY = re.compile(r"(?i)(.*/registries/[^/]+/repositories/)(.+)")
_FORM = (
    "Give an id like '/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.KeyVault/vaults/NAME', "
    "the name or address of a declared resource, or '*'."
)


class AzureQuestion:
    def __init__(self, graph: Graph, asked: Asked):
        self._graph, self._scopes = graph, graph.part(Scopes)
        known = graph.part(_known_actions)
        self._pattern, _ = cloud_questions.actions_meant(
            asked.action, {*known[False], *known[True]}, "an action"
        )
        self._meant = {
            is_data: [each for each in known[is_data] if actions.covers(self._pattern, each)]
            for is_data in known
        }
        self._is_any_part = asked.target == "*" or asked.target.endswith("/*")
        self._scope = EVERYTHING if asked.target == "*" else self._target(asked.target.removesuffix("/*"))
        meant = [(each, is_data) for is_data, found in self._meant.items() for each in found]
        if meant and not any(self._scope.may_have(*each) for each in meant):
            kind = "/".join(self._scope.type)
            raise InputError(
                f"{asked.action} is not an action on {kind}, which {asked.target!r} names. Check the type in "
                "the id, or ask about what holds it."
            )
        self._given: dict[Permit, list[tuple[str, Answer]]] = {}

    def holders(self) -> Iterator[Holder]:
        for grant in self._graph.part(Powers).grants:
            if not (answer := self._answer(grant)).is_no:
                yield Holder(grant.subject, answer, [grant.reason])

    def notes(self) -> list[str]:
        whole = self._scope.up_to(8)
        if not (whole.parts and whole.value.is_literal) or whole in self._scopes.declared:
            return []
        named = [*self._scopes.declared, *(each.scope for each in self._graph.part(Grants).all)]
        near = dict.fromkeys(each.parts[: len(whole.parts)] for each in named if each.parts)
        if whole.parts in near:
            return []
        others = (self._scopes.shown(EVERYTHING.with_parts(each)) for each in near)
        return cloud_questions.unnamed(self._scopes.shown(whole), others)

    def may_be_given_by(self, right: Right) -> bool:
        return isinstance(right, AzureRight) and not self._answer(right.grant).is_no

    def _target(self, typed: str) -> Scope:
        if named := _REPOSITORY.fullmatch(typed):
            typed = named[1] + named[2].replace("/", "%2f")
        declared = self._graph.all(AzureResource)
        if _ID.fullmatch(typed.rstrip("/")):
            # The placeholders are those of all the inputs.
            return self._scopes.of(declared[0].id.instead(typed) if declared else Known(typed))
        if typed.lower().startswith(("/", "subscriptions/", "https:")):
            raise InputError(f"{typed!r} is not the id of a resource. {_FORM}")
        things = [
            (each, each.resource, cloud_names.name_or_label(each.name, each.resource))
            for each in declared
            if each.is_scope
        ]
        is_whole = any(typed in (resource.ref, resource.name) for _, resource, _ in things)
        name, *part = [typed] if is_whole else typed.rsplit("/", typed.rpartition("::")[2].count("/"))
        if len(part) % 2:
            raise InputError(f"{typed!r} names no part of a resource. Write it like 'VAULT/secrets/NAME'.")
        scope = self._scopes.of_resource(cloud_questions.declared_as(name, things, _FORM))
        return scope.below(*map(str.lower, part)) if part else scope

    def _answer(self, grant: Grant) -> Answer:
        if grant.permit not in self._given:
            self._given[grant.permit] = list(self._actions_in(grant.permit))
        if not (given := self._given[grant.permit]):
            return NO
        is_above = self._scopes.holds(grant.scope, self._scope)
        is_inside = NO if is_above.is_yes else self._scopes.holds(self._scope, grant.scope)
        if not self._is_any_part:
            is_inside = cloud_questions.in_part(is_inside, lambda: self._scopes.shown(grant.scope))
            is_inside = is_inside if is_above.is_no else is_inside & is_above
        return grant.answer & any_of(
            is_there & self._any(grant, given, at)
            for is_there, at in ((is_above, self._scope), (is_inside, grant.scope))
            if not is_there.is_no
        )

    def _any(self, grant: Grant, given: list[tuple[str, Answer]], at: Scope) -> Answer:
        counts, is_data = self._graph.part(Grants).counts, grant.permit.is_data
        return any_of(
            answer & counts(grant, action, at)
            for action, answer in given
            if at.may_have(action, is_data) and grant.scope.may_have(action, is_data)
        )

    def _actions_in(self, permit: Permit) -> Iterator[tuple[str, Answer]]:
        """Those of the question that it gives."""
        yield from ((each, YES) for each in self._meant[permit.is_data] if permit.has(each))
        pattern = self._pattern
        if not any(self._meant.values()) and permit.has(pattern):
            # A role that spells a part of an action's name has it under the right heading.
            is_named = permit._replace(allowed=tuple(each for each in permit.allowed if each[0] != "*"))
            doubt = unknown(f"whether {pattern} is an action or a data action is not known")
            yield pattern, YES if is_named.has(pattern) and "*" not in pattern else doubt
        for each in permit.allowed if "*" in pattern else ():
            if actions.overlap(each, pattern) and permit.has(each) and not self._graph.part(_is_known, each):
                doubt = unknown(f"which actions {each} stands for is not known")
                yield each, YES if actions.covers(pattern, each) else doubt


def _known_actions(graph: Graph) -> dict[bool, list[str]]:
    """By whether they are data actions. A role's own spelling shows that an action exists."""
    known = {False: list(ACTIONS), True: list(DATA_ACTIONS)}
    for permit in dict.fromkeys(each.permit for each in graph.part(Grants).all):
        known[permit.is_data] += [each for each in (*permit.allowed, *permit.excepted) if "*" not in each]
    # One that is under the wrong heading gives nothing.
    listed = {False: set(map(str.lower, ACTIONS)), True: set(map(str.lower, DATA_ACTIONS))}
    return {
        is_data: [
            each for each in dict.fromkeys(found) if each.lower() not in listed[not is_data] - listed[is_data]
        ]
        for is_data, found in known.items()
    }


def _is_known(_: Graph, pattern: str) -> bool:
    return any(actions.covers(pattern, each) for each in (*ACTIONS, *DATA_ACTIONS))
