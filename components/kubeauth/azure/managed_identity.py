"""A managed identity with its credentials and roles, whoever logs in as it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pulumi
from pulumi import Input, Output
from pulumi_azure_native import managedidentity
from pulumi_azure_native.authorization import RoleAssignment

from kubeauth.azure.assignments import Assignments
from kubeauth.azure.credentials import Credentials
from kubeauth.component.children import Children
from kubeauth.component.declaration import Declaration, resolved
from kubeauth.component.keywords import Keywords
from kubeauth.component.lineage import Component
from kubeauth.facts.azure import azure_federation
from kubeauth.facts.values import string_map

_GROUP = "resourceGroupName"
_IDS = ("client_id", "principal_id", "tenant_id")


@dataclass(frozen=True)
class IdentitySettings:
    group: Input[str]
    name: Input[str] | None
    location: Input[str] | None
    tags: Input[Mapping[str, str]] | None

    @classmethod
    def parse(
        cls,
        keywords: Keywords,
        name: str,
        group: object,
        identity_name: object,
        location: object,
        tags: object,
    ) -> "IdentitySettings":
        if identity_name is None:
            keywords.plain("name", name, azure_federation.auto_named_identity)
        return cls(
            keywords.parse("resource_group_name", group, azure_federation.resource_group),
            keywords.optional("identity_name", identity_name, azure_federation.identity_name),
            keywords.optional("location", location, azure_federation.location),
            keywords.optional("tags", tags, string_map),
        )


class ManagedIdentity(Component):
    client_id: Output[str]
    """The id that a pod or a job logs in with."""
    principal_id: Output[str]
    """The id that roles are assigned to."""
    tenant_id: Output[str]
    identity: managedidentity.UserAssignedIdentity
    """Child. The managed identity."""
    credentials: dict[str, managedidentity.FederatedIdentityCredential]
    """Child. The federated credentials, by key."""
    assignments: dict[str, RoleAssignment]
    """Child. The role assignments, by their keys in `grants`."""

    def _declare_identity(
        self,
        name: str,
        children: Children,
        settings: IdentitySettings,
        trusted: Credentials,
        audience: Input[str],
        granted: Assignments,
    ) -> dict[str, Output[str]]:
        """Returns the outputs to register."""
        self.identity = managedidentity.UserAssignedIdentity(
            name,
            resource_group_name=settings.group,
            resource_name_=settings.name,
            location=settings.location,
            tags=settings.tags,
            opts=children.options(
                "identity",
                keep={"resourceName": settings.name, "location": settings.location},
                # The provider would delete a named one first, even where its successor has another id.
                delete_before_replace=False,
                checks=[_refuse_new_location],
            ),
        )
        self.client_id, self.principal_id, self.tenant_id = _ids(self.identity)
        self.credentials = trusted.declare(name, children, settings.group, self.identity.name, audience)
        self.assignments = granted.declare(name, children, self.principal_id)
        return {"clientId": self.client_id, "principalId": self.principal_id, "tenantId": self.tenant_id}


def _refuse_new_location(identity: Declaration) -> None:
    """A group has one identity of a name, whatever its region and letter case."""
    given = [identity.value(each) for each in ("resource_name", "resource_group_name", "location")]

    async def check() -> None:
        earlier, wanted = await identity.earlier(), await resolved(given)
        if earlier is None or wanted is None:
            return
        name, group, location = wanted
        was_in = await identity.component._noted(_GROUP) or earlier.output("resourceGroupName") or group
        is_same = (_folded(earlier.output("name")), _folded(was_in)) == (_folded(name), _folded(group))
        moves = location is not None and _folded(earlier.output("location")) != _folded(location)
        if is_same and (moves or earlier.output("name") != name):
            identity.refuse(
                "would have to be deleted first, to get another location or letter case under its name",
                "Set it back, or give it another name. Then restart its pods, or update its jobs.",
            )

    identity.component._note(_GROUP, given[1])
    if given[0] is not None:
        identity.wait_for(check())


def _folded(name: object) -> str:
    return str(name).lower().replace(" ", "")


def _ids(identity: managedidentity.UserAssignedIdentity) -> list[Output[str]]:
    """A preview of an update, as of tags, forgets them, and would show every assignment as replaced."""

    async def own_or_looked_up(id: str) -> Any:
        if not id or await identity.principal_id.is_known():
            return Output.all(*(getattr(identity, key) for key in _IDS))
        parts = id.split("/")
        found = managedidentity.get_user_assigned_identity_output(
            resource_group_name=parts[4],
            resource_name=parts[-1],
            opts=pulumi.InvokeOutputOptions(parent=identity),
        )
        return found.apply(lambda each: [getattr(each, key) for key in _IDS])

    ids: Output[Any] = identity.id.apply(own_or_looked_up)
    return [ids[index] for index in range(len(_IDS))]
