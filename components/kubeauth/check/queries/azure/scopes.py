"""Azure's scopes: which holds which, and what each is called."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from kubeauth.check.answers import NO, YES, Answer, any_of, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.azure.access import covers
from kubeauth.check.model.azure import AzureResource, InManagementGroup, folded
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.queries import cloud_names
from kubeauth.check.values import ELSEWHERE, Known, Reference, Value
from kubeauth.facts.azure.azure_roles import GUID

ANY_SUBSCRIPTION = "?"
_GROUPS = ("providers", "microsoft.management", "managementgroups")
_ON_ANYTHING = ("microsoft.authorization", "microsoft.insights", "microsoft.eventgrid")
"""The providers whose actions are also on others' resources."""
_APART = ("microsoft.keyvault", "microsoft.storage")
"""Their data actions name the kind of part that they are on. Others' name only the whole."""


@dataclass(frozen=True)
class Scope:
    parts: tuple[str, ...] | None
    """Of its id, in lower case. None if it is hidden; empty for everything."""
    value: Value[str] = field(compare=False)
    origin: AzureResource | None = None
    """What a hidden one is made from."""
    is_type_made_up: bool = False

    @property
    def is_management_group(self) -> bool:
        return (self.parts or ())[:3] == _GROUPS

    @cached_property
    def type(self) -> tuple[str, ...]:
        """Like `microsoft.keyvault`, `vaults`, `secrets`. Empty above a resource, or if it is not known."""
        below = (self.parts or ())[4:]
        is_told = below[:1] == ("providers",) and "providers" not in below[1:] and not self.is_type_made_up
        found = (*below[1:2], *below[2::2]) if is_told else ()
        found = found[:2] if found[2:3] == ("repositories",) else found  # no scope to Azure itself
        return () if "(" in "".join(found) else found

    @property
    def address(self) -> list[Value[str]]:
        """Its subscription, group and name, for an index. A name counts without Pulumi's random end."""
        parts = self.parts if self.parts and self.parts[0] == "subscriptions" else ()
        found = ["".join(parts[at : at + 1]) for at in (1, 3, 7)]
        own = [self.value.instead(cloud_names.without_random_end(each) or ELSEWHERE) for each in found]
        return [*own[:2], ELSEWHERE if self.is_type_made_up else own[2]]

    def up_to(self, length: int) -> "Scope":
        return self.with_parts((self.parts or ())[:length])

    def below(self, *more: str) -> "Scope":
        return self.with_parts((*self.parts, *more)) if self.parts else self

    def with_parts(self, parts: tuple[str, ...]) -> "Scope":
        return Scope(parts, self.value.instead("/" + "/".join(parts)))

    def may_have(self, action: str, is_data: bool) -> bool:
        """Whether it, or something in it, is what the action is on. The action may have wildcards."""
        *named, _ = action.lower().partition("*")[0].split("/")
        if not named or named[0] in _ON_ANYTHING:
            return True
        is_exact = not is_data or named[0] in _APART
        own = self.type[: (3 if is_data else None) if is_exact else 2]
        is_too_short = is_exact and "*" not in action and len(named) < len(own)
        return not is_too_short and all(a == b for a, b in zip(own, named, strict=False))


EVERYTHING = Scope((), Known("/"))


class Scopes:
    """Get it with `graph.part(Scopes)`."""

    def __init__(self, graph: Graph):
        self._graph = graph
        declared = graph.all(AzureResource)
        self._by_id = {each.id.spelled: each for each in declared if each.id.is_definite}
        self.declared = {scope: each for each in declared if (scope := self.of_resource(each)).parts}
        self._labels = {
            each.name.spelled.lower(): label.lower()
            for each in declared
            if each.name.is_definite
            and (label := cloud_names.name_or_label(each.name, each.resource)) != each.name.spelled
        }
        self._parents: dict[Scope, list[Value[str]]] = defaultdict(list)
        for link in graph.all(InManagementGroup):
            self._parents[self.of(link.child)].append(link.group)

    def of(self, id: Value[str]) -> Scope:
        if declared := self._by_id.get(id.spelled.lower()):
            return self.of_resource(declared)
        sources = self._graph.model.among(id.made_from, AzureResource) if isinstance(id, Reference) else []
        return _parsed(id.or_else(ELSEWHERE), sources[0] if len(sources) == 1 else None)

    def of_resource(self, declared: AzureResource) -> Scope:
        return _parsed(declared.scope, declared, declared.is_type_made_up)

    def holds(self, outer: Scope, inner: Scope) -> Answer:
        """Whether `inner` is `outer`, or lies below it."""
        if outer.parts is None or inner.parts is None:
            hidden = outer if outer.parts is None else inner
            is_same = outer == inner and outer.value.is_definite and outer.value.equals(inner.value).is_yes
            return YES if is_same else unknown(cloud_names.why_open(hidden.value))
        if inner.parts[: len(outer.parts)] == outer.parts and outer.value.is_definite:
            return YES
        if outer.is_management_group:
            return self._is_in_group(outer, inner)
        if inner.is_management_group or not inner.parts:
            return NO
        if outer.is_type_made_up != inner.is_type_made_up and outer.parts[7:] and inner.parts[7:]:
            return self._may_be_one(outer, inner)
        if outer.value.is_literal and inner.value.is_literal:
            return NO
        is_deeper = len(outer.parts) > len(inner.parts) and ANY_TEXT not in inner.value.spelled
        return NO if is_deeper else covers(outer.value, inner.value)

    def groups_above(self, scope: Scope) -> tuple[list[Scope], bool]:
        """The management groups that the inputs put it in, and whether they lead up to the tenant's root."""
        found: list[Scope] = [scope if scope.is_management_group else scope.up_to(2)]
        while len(parents := self._parents.get(found[-1], [])) == 1 and found[-1].value.is_definite:
            if parents[0].is_set().is_no:
                return found[1:], True
            if (parent := self.of(parents[0])) in found or not parent.is_management_group:
                break
            found.append(parent)
        return found[1:], False

    def names(self, scope: Scope) -> tuple[str, ...]:
        """Its parts as they are in every format."""
        if scope.parts is None:
            owner = scope.origin.resource if scope.origin else scope.value.resource
            fallback = f"the scope that {owner.name if owner else 'a hidden value'} gives"
            return (cloud_names.plain(scope.value) if scope.value.is_definite else fallback,)
        if cloud_names.is_secret(scope.value):
            return (cloud_names.SECRET,)
        if scope.value.is_literal:
            return tuple(self._labels.get(each, each) for each in scope.parts)
        parts = list(map(scope.value.instead, scope.parts))
        names = [self._labels.get(each.spelled) or cloud_names.plain(each) for each in parts]
        if names[:1] == ["subscriptions"] and parts[1:] and not (parts[1].is_literal or parts[1].is_open):
            names[1] = ANY_SUBSCRIPTION
        return tuple(names)

    def shown(self, scope: Scope) -> str:
        names = list(self.names(scope))
        if scope.is_management_group and names[3:]:
            return f"the management group {names[3]}"
        if names[:1] != ["subscriptions"] or not names[1:]:
            return "/".join(names) or "everything"
        home = "" if names[1] == ANY_SUBSCRIPTION else f" {names[1]}"
        if len(names) < 4:
            return f"the subscription{home}"
        inside = f"{'/'.join(names[6:])} in " if names[6:] else ""
        return f"{inside}the resource group {names[3]}{home and f' of{home}'}".replace("%2f", "/")

    def _is_in_group(self, group: Scope, inner: Scope) -> Answer:
        above, is_whole = self.groups_above(inner)
        own = [inner] if inner.is_management_group else []
        answer = any_of(group.value.equals(each.value) for each in (*own, *above))
        # The root's name is the tenant's id.
        may_be_root = not group.value.is_literal or GUID.search(group.value.spelled)
        if is_whole and not may_be_root:
            return answer
        return answer.or_doubt(f"what {self.shown(group)} holds is not in the inputs")

    def _may_be_one(self, outer: Scope, inner: Scope) -> Answer:
        names = (inner.parts or ())[7::2]
        has_name = outer.value.instead((outer.parts or ())[-1]).is_one_of(names)
        is_alike = self.holds(outer.up_to(4), inner) & has_name
        return is_alike & unknown(
            "the mocks do not know the id of such a resource; check `pulumi stack export`"
        )


def _parsed(id: Value[str], origin: AzureResource | None, is_type_made_up: bool = False) -> Scope:
    parts = tuple(filter(None, id.spelled.lower().split("/")))
    if isinstance(id, Known) and parts[:1] in ((), ("subscriptions",), ("providers",)):
        return Scope(parts, id.instead("/" + "/".join(parts)), None, is_type_made_up)
    return Scope(None, folded(id), origin)
