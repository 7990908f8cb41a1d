"""Azure identities, their federated credentials, and what grants them access.

Azure ignores letter case in ids and names, so those are in lower case here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kubeauth.check.answers import Answer
from kubeauth.check.model import Thing
from kubeauth.check.values import ELSEWHERE, Value


def guid_of(definition_id: Value[str]) -> Value[str]:
    """The classic provider's own id for a role definition is `ID|SCOPE`."""
    return definition_id.map(lambda id: id.partition("|")[0].rpartition("/")[2].lower())


def folded(value: Value[Any]) -> Value[str]:
    return value.map(str.lower)


@dataclass(eq=False)
class AzureResource(Thing):
    """Anything in Azure or in Entra ID, for questions and paths to name."""

    name: Value[str]
    """In its own letter case."""
    id: Value[str]
    scope: Value[str]
    """Its id as Azure's roles take it. A provider or the mocks may give it another."""
    is_scope: bool
    """False for what is in Entra ID."""
    is_type_made_up: bool
    """The mocks do not know what its id has between its resource group and its name."""
    principals: Mapping[str, Value[str]]
    """The object ids of the identities that Azure makes for it, by what they are called.

    A user has its own id here, under an empty name.
    """
    takes_keys: Answer
    """No if only Entra's tokens give access to its data."""
    is_public: Answer
    """Whether it is a container that asks for anonymous reads."""


@dataclass(eq=False)
class InManagementGroup(Thing):
    """Both are ids."""

    group: Value[str]
    """Absent for the tenant's root."""
    child: Value[str]
    """A subscription, or another management group."""


@dataclass(eq=False)
class RoleDefinition(Thing):
    name: Value[str]
    guids: Sequence[Value[str]]
    """What the id in an assignment of it may end with."""
    permissions: Value[Any]
    """Each with `actions`, `notActions`, `dataActions` and `notDataActions`."""


@dataclass(eq=False)
class AzureIdentity(Thing):
    """A managed identity or an application."""

    client_id: Value[str]
    principal_id: Value[str]
    """An application's is that of its service principal, which the graph sets."""
    tenant_id: Value[str]
    ids: Sequence[Value[str]]
    """By which a credential or a cluster names it."""
    is_application: bool

    @property
    def title(self) -> str:
        return f"identity {self.resource.name}"


@dataclass(eq=False)
class ServicePrincipal(Thing):
    client_id: Value[str]
    object_id: Value[str]
    application_tenant_id: Value[str]


@dataclass(eq=False)
class FederatedCredential(Thing):
    identity_id: Value[str]
    issuer: Value[str]
    subject: Value[str]
    audiences: Value[Any]
    """One or a list."""
    name: Value[str]


@dataclass(eq=False)
class RoleAssignment(Thing):
    principal_id: Value[str]
    principal_type: Value[str]
    role: Value[str]
    """Its name, or the id of one that is not a known built-in role."""
    scope: Value[str]
    condition: Value[str]


@dataclass(eq=False)
class AksFederation(Thing):
    """The switches of an AKS cluster that workload identity needs."""

    has_issuer: Value[bool]
    has_webhook: Value[bool]
    version: Value[str]


@dataclass(eq=False)
class Vault(Thing):
    name: Value[str]
    id: Value[str]
    tenant_id: Value[str]
    uses_roles: Value[bool]
    """If not, it uses access policies."""


@dataclass(eq=False)
class VaultPart(Thing):
    vault_name: Value[str]
    """It does not count if the vault's own resource declares this."""


@dataclass(eq=False)
class AccessPolicy(VaultPart):
    object_id: Value[str]
    application_id: Value[str]
    operations: Mapping[str, Value[list[str]]]
    """For `secrets`, `keys` and `certificates`."""
    vault_id: Value[str] = ELSEWHERE


@dataclass(eq=False)
class VaultItem(VaultPart):
    kind: str
    """`secret` or `key`."""
    name: Value[str]
    enabled: Value[bool]
