"""What Azure's role assignments and access policies give to whom."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from kubeauth.check.answers import NO, YES, Answer, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.azure.access import Vaults
from kubeauth.check.graph.azure.identities import Identities
from kubeauth.check.graph.links import Table
from kubeauth.check.model.azure import (
    AccessPolicy,
    AzureResource,
    RoleAssignment,
    RoleDefinition,
    Vault,
    folded,
    guid_of,
)
from kubeauth.check.queries import cloud_names
from kubeauth.check.queries.azure import subjects
from kubeauth.check.queries.azure.scopes import Scope, Scopes
from kubeauth.check.queries.realms import Reason
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.values import ELSEWHERE, Reference, Value
from kubeauth.facts import actions
from kubeauth.facts.azure import azure_roles, built_in_roles

VAULT = ("microsoft.keyvault", "vaults")
_READ_BLOBS = "Microsoft.Storage/storageAccounts/blobServices/containers/blobs/read"
_BY_NAME = {role.name.lower(): role for role in built_in_roles.ROLES.values()}
_REPOSITORY_VERBS = {
    "Container Registry Repository Reader": ["read"],
    "Container Registry Repository Writer": ["read", "write"],
}
Means = Literal["role", "access policy", "key"]


class Permit(NamedTuple):
    """The actions, or the data actions, of one entry of a role."""

    is_data: bool
    allowed: tuple[str, ...]
    excepted: tuple[str, ...] = ()
    answer: Answer = YES
    limit: str = ""
    """What narrows it, for a role that is not known."""

    def has(self, action: str) -> bool:
        """For a pattern, whether it has some of that."""
        is_excepted = any(actions.covers(each, action) for each in self.excepted)
        return not is_excepted and any(actions.covers(each, action) for each in self.allowed)


@dataclass(frozen=True, eq=False)
class Grant:
    subject: Subject
    scope: Scope
    permit: Permit
    reason: Reason
    answer: Answer = YES
    condition: str = ""
    means: Means = "role"


class Grants:
    """Get it with `graph.part(Grants)`."""

    def __init__(self, graph: Graph):
        self._graph, self._scopes = graph, graph.part(Scopes)
        self._definitions = Table(graph.all(RoleDefinition), lambda each: [folded(each.name), *each.guids])
        misassigned = {one for each in graph.part(Identities).misassigned.values() for one in each}
        assignments = (each for each in graph.all(RoleAssignment) if each not in misassigned)
        self.all = [one for each in assignments for one in self._of_assignment(each)]
        self.all += [one for each in graph.all(AccessPolicy) for one in self._of_policy(each)]
        self.public = [self._of_public(each) for each in graph.all(AzureResource) if not each.is_public.is_no]
        self.all += self.public
        self._unnamed_vaults = [
            each for each in graph.all(Vault) if each.name.is_open and not each.resource.external
        ]

    def counts(self, grant: Grant, action: str, at: Scope) -> Answer:
        """Whether the resource takes that kind of grant for its data."""
        if grant.means == "key":
            declared = self._scopes.declared.get(at.up_to(8))
            takes_keys = declared.takes_keys if declared else YES
            return takes_keys.or_doubt("the resource takes no keys, unless it can also switch them on")
        if not (grant.permit.is_data and action.lower().startswith("/".join(VAULT))):
            return YES
        uses_roles = self._uses_roles(grant, at)
        return uses_roles if grant.means == "role" else ~uses_roles

    def _uses_roles(self, grant: Grant, at: Scope) -> Answer:
        doubt = unknown("whether the vault uses roles or access policies is not known; add its stack")
        if at.type[:2] != VAULT or not (at.parts and at.parts[7:]):
            return YES if grant.means == "role" else doubt
        name = at.value.instead(at.parts[7])
        vaults = self._graph.part(Vaults)
        found = vaults.find(at.up_to(8).value) or vaults.find(name)
        # A look-up shows nothing until it is deployed.
        if found and (not found.item.resource.external or found.item.resource.source.is_deployed):
            return found.item.uses_roles.is_on() if found.answer.is_yes else found.answer
        may_be_declared = any(not each.name.equals(name).is_no for each in self._unnamed_vaults[:50])
        # Whoever grants something on the vault itself knows which kind it takes.
        if grant.scope.type[:2] == VAULT and grant.reason.resource and not may_be_declared:
            return YES if grant.means == "role" else NO
        return doubt

    def _holder(self, object_id: Value[str]) -> tuple[Subject, Answer]:
        if isinstance(object_id, Reference) and (
            found := self._graph.part(Identities).by_principal_id(object_id)
        ):
            return subjects.of_identity(self._graph, found.item), found.answer
        return subjects.of_principal(self._graph, object_id), YES

    def _of_assignment(self, assignment: RoleAssignment) -> Iterator[Grant]:
        subject, is_its = self._holder(assignment.principal_id.or_else(ELSEWHERE))
        (role, permits), written = self._role(assignment.role), assignment.condition
        scopes, narrowed = [self._scopes.of(assignment.scope)], ""
        repositories = azure_roles.repositories_in(written.spelled, _REPOSITORY_VERBS.get(role, []))
        if repositories and role in _REPOSITORY_VERBS and len(scopes[0].type) == 2:
            scopes = [scopes[0].below("repositories", each.replace("/", "%2f")) for each in repositories]
        elif not written.is_set().is_no:
            narrowed = f"if {' '.join(cloud_names.plain(written).split())}"
            is_its &= unknown(f"{assignment.resource.name} has a condition, which kubeauth does not evaluate")
        for scope in scopes:
            reason = Reason(f"has the role {role} on {self._scopes.shown(scope)}", assignment.resource)
            for each in permits:
                condition = "; ".join(filter(None, (narrowed, each.limit)))
                yield Grant(subject, scope, each, reason, is_its & each.answer, condition)

    def _of_public(self, container: AzureResource) -> Grant:
        scope = self._scopes.of_resource(container)
        reason = Reason(f"may read {self._scopes.shown(scope)} without logging in", container.resource)
        doubt = unknown("that holds if its storage account allows anonymous access")
        return Grant(subjects.ANYONE, scope, Permit(True, (_READ_BLOBS,)), reason, doubt)

    def _role(self, role: Value[str]) -> tuple[str, list[Permit]]:
        """Its name, and what it gives."""
        guid = guid_of(role)
        if known := _BY_NAME.get(role.spelled.lower()) or built_in_roles.ROLES.get(guid.spelled):
            own = known.permission
            permits = Permit(False, own.actions, own.not_actions), Permit(True, *own[2:4])
            return known.name, [each for each in permits if each.allowed]
        found = self._definitions.find(folded(role)) or self._definitions.find(guid)
        if found and found.answer.is_yes and not found.item.resource.external:
            name = cloud_names.name_or_label(found.item.name, found.item.resource)
            return name, self._graph.part(_custom_permits, found.item)
        name = cloud_names.plain(role if role.is_literal and "/" not in role.spelled else guid)
        doubt = (
            f"what the role {name} allows is not known; add the stack that defines it, if it is a custom one"
        )
        answer = unknown(cloud_names.why_open(role) if role.is_open else doubt)
        return name, [
            Permit(is_data, ("*",), (), answer, f"as far as the role {name} allows")
            for is_data in (False, True)
        ]

    def _of_policy(self, policy: AccessPolicy) -> Iterator[Grant]:
        subject, is_its = self._holder(policy.object_id.or_else(ELSEWHERE))
        if not policy.application_id.is_set().is_no:
            is_its &= unknown(f"{policy.resource.name} counts only when an application acts for it")
        found = self._graph.part(Vaults).holding(policy)
        if found and not found.is_guess:
            scope, is_its = self._scopes.of(found.item.id), is_its & found.answer
        else:
            scope = self._scopes.of(policy.vault_id)
        reason = Reason(f"has an access policy on {self._scopes.shown(scope)}", policy.resource)
        given: dict[Answer, list[str]] = defaultdict(list)
        for items, operations in policy.operations.items():
            for each in operations.each():
                if each.is_literal:
                    given[YES] += built_in_roles.vault_actions(items, each.spelled.lower())
                else:
                    given[unknown(cloud_names.why_open(each))].append(f"Microsoft.KeyVault/vaults/{items}/*")
        for answer, allowed in given.items():
            permit = Permit(True, tuple(dict.fromkeys(allowed)))
            yield Grant(subject, scope, permit, reason, is_its & answer, means="access policy")


def _custom_permits(_: Graph, definition: RoleDefinition) -> list[Permit]:
    keys = {False: ("actions", "notActions"), True: ("dataActions", "notDataActions")}
    return [
        permit
        for entry in definition.permissions.each()
        for is_data, (allowed, excepted) in keys.items()
        for permit in _permits(is_data, entry[allowed].each(), entry[excepted].each())
    ]


def _permits(is_data: bool, allowed: list[Value[Any]], excepted: list[Value[Any]]) -> Iterator[Permit]:
    certain = tuple(each.spelled for each in excepted if each.is_literal)
    doubts = [unknown(cloud_names.why_open(each)) for each in excepted if not each.is_literal]
    if named := tuple(each.spelled for each in allowed if each.is_literal):
        yield Permit(is_data, named, certain, doubts[0] if doubts else YES)
    if vague := [each for each in allowed if not each.is_literal]:
        yield Permit(is_data, ("*",), certain, unknown(cloud_names.why_open(vague[0])))
