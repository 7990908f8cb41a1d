from collections.abc import Mapping

import pulumi
from pulumi import Input, Output
from pulumi_azure_native import authorization, containerservice, keyvault, managedidentity

from kubeauth.azure.assignments import Assignments, Grant
from kubeauth.component.children import Child
from kubeauth.component.earlier_state import Record
from kubeauth.component.key_guards import EncryptionKeyComponent, GuardedChildren, fixed
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import after, lift
from kubeauth.facts import values
from kubeauth.facts.azure import aks_keys, azure_federation, azure_roles
from kubeauth.facts.values import Invalid

_LONGEST_RETENTION = 90
_MOST_GENERATIONS = 500  # so that a date, given by mistake, does not make millions of keys
_FIXED_IN_VAULT = (
    "location",
    "resourceGroupName",
    "vaultName",
    # These replace nothing, but in an adopted vault Azure refuses a change, or it ends someone's access.
    "properties.accessPolicies",
    "properties.enableRbacAuthorization",
    "properties.sku",
    "properties.softDeleteRetentionInDays",
    "properties.tenantId",
)
# Resource Manager only creates a key, and answers an update with the key as it was.
_FIXED_IN_KEY = ("keyName", "properties", "resourceGroupName", "tags", "vaultName")
_identity_id = azure_roles.resource_id(
    "a user-assigned identity", "Microsoft.ManagedIdentity/userAssignedIdentities/NAME"
)


class AksEncryptionKey(EncryptionKeyComponent):
    """A locked Key Vault with the keys for an AKS cluster's Secrets, and the control plane's role on it.

    :param resource_group_name: The vault's resource group.
    :param identity_id: The resource id of the cluster's user-assigned identity.
    :param generation: Raise it by one to rotate. Every earlier key stays valid. Default: 1.
    :param private: Whether the vault is closed to the internet. The cluster then needs API Server VNet
        Integration. Default: `False`.
    :param vault_name: The vault's exact name. Default: `name` and a random suffix. One that is deployed or
        adopted keeps its name.
    :param location: The vault's region. Default: the provider's, or else the resource group's. One that is
        deployed or adopted keeps its region.
    :param tags: The vault's tags. Default: none.
    :param release: Lifts Pulumi's protection, so that a later update can delete the vault and its lock. Purge
        protection stays. Default: `False`.
    :param children: Options, overrides and adoption for `vault`, `keys/GENERATION`, `grants/keys`,
        `grants/private-link` and `lock`. Default: none.
    """

    cluster_config: "containerservice.AzureKeyVaultKmsArgsDict"
    """The `azure_key_vault_kms` of the cluster's `security_profile`."""
    key_id: Output[str]
    """The current key's URL, with its version. Whatever uses it waits for the roles."""
    vault: keyvault.Vault
    """Child. The Key Vault."""
    key: keyvault.Key
    """Child. The current key."""
    keys: dict[int, keyvault.Key]
    """Child. Every key, by generation."""
    assignments: dict[str, authorization.RoleAssignment]
    """Child. The roles of the cluster's identity on the vault."""
    lock: authorization.ManagementLockByScope
    """Child. Keeps the vault from being deleted."""

    _CLUSTER_TYPE = "azure-native:containerservice:ManagedCluster"
    _KEY_TYPE = "azure-native:keyvault:Key"
    _DROPPABLE_TYPES = (_KEY_TYPE, "azure-native:authorization:RoleAssignment")

    def __init__(
        self,
        name: str,
        *,
        resource_group_name: Input[str],
        identity_id: Input[str],
        generation: int = 1,
        private: bool = False,
        vault_name: Input[str] | None = None,
        location: Input[str] | None = None,
        tags: Input[Mapping[str, Input[str]]] | None = None,
        release: bool = False,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:AksEncryptionKey", name, opts)
        keywords = self._keywords
        if vault_name is None:
            keywords.plain("name", name, aks_keys.auto_named_vault)
        group = keywords.parse("resource_group_name", resource_group_name, azure_federation.resource_group)
        identity_id = keywords.parse("identity_id", identity_id, _identity_id)
        generation = keywords.plain("generation", generation, values.whole_number(1, _MOST_GENERATIONS))
        private = keywords.plain("private", private, values.flag)
        vault_name = keywords.optional("vault_name", vault_name, aks_keys.vault_name)
        location = keywords.optional("location", location, azure_federation.location)
        tags = keywords.optional("tags", tags, values.string_map)
        generations = range(1, generation + 1)
        roles = {"keys": aks_keys.AKS_KEY_ROLE}
        if private:
            roles["private-link"] = aks_keys.AKS_PRIVATE_LINK_ROLE
        child_keys = [*(f"keys/{each}" for each in generations), *(f"grants/{each}" for each in roles)]
        parts = GuardedChildren(keywords, children, ["vault", *child_keys, "lock"], release)

        invoke = pulumi.InvokeOutputOptions(parent=self)
        firewall = {} if parts.overrides("vault", "properties") else {"properties.networkAcls": None}
        self.vault = keyvault.Vault(
            name,
            resource_group_name=group,
            vault_name=vault_name,
            location=location,
            properties={
                "tenant_id": authorization.get_client_config_output(opts=invoke).tenant_id,
                "sku": {"family": "A", "name": keyvault.SkuName.STANDARD},
                "enable_rbac_authorization": True,
                "enable_soft_delete": True,
                "enable_purge_protection": True,
                "soft_delete_retention_in_days": _LONGEST_RETENTION,
                "public_network_access": "Disabled" if private else "Enabled",
            },
            tags=tags,
            opts=parts.options("vault", keep=firewall, own=fixed(*_FIXED_IN_VAULT)),
        )
        stays = [
            parts.unchanged("resource_group_name", group, self.vault.id.apply(_group_of), str.lower),
            parts.unchanged("vault_name", vault_name, self.vault.name, str.lower),
        ]
        if location is not None:
            stays.append(parts.unchanged("location", location, self.vault.location.apply(str), _folded))
        vault_id: Output[str] = after(self.vault.id, *stays)
        in_vault: Output[str] = after(self.vault.name, *stays)

        # A released key goes with its vault: deleting it alone needs a role that the deployer may lack.
        key_options = fixed(*_FIXED_IN_KEY).merge(pulumi.ResourceOptions(retain_on_delete=parts.released))
        self.keys = {
            each: keyvault.Key(
                f"{name}/{each}",
                resource_group_name=group,
                vault_name=in_vault,
                key_name=f"etcd-{each}",
                properties={"kty": "RSA", "key_size": 2048, "key_ops": list(aks_keys.AKS_OPERATIONS)},
                opts=parts.options(f"keys/{each}", own=key_options),
            )
            for each in generations
        }
        self.key = self.keys[generation]
        # On the vault, which holds nothing else: a new key works at once, and so does the previous one.
        grants = {key: Grant(vault_id, azure_roles.role(role)) for key, role in roles.items()}
        self.assignments = Assignments(keywords, "identity_id", grants).declare(
            name, parts, _principal_of(keywords, identity_id, invoke)
        )
        # Last in and first out, since it also stops the deletion of the roles.
        locked: list[pulumi.Resource] = [*self.keys.values(), *self.assignments.values()]
        self.lock = authorization.ManagementLockByScope(
            name,
            scope=vault_id,
            lock_name="aks-encryption-key",
            level="CanNotDelete",
            notes="An AKS cluster's Secrets are encrypted with the keys in this vault.",
            opts=parts.options("lock", depends_on=locked, own=fixed("lockName", "scope")),
        )
        self.key_id = after(self.key.key_uri_with_version, *self.assignments.values(), self.lock)
        self.cluster_config = {
            "enabled": True,
            "key_id": self.key_id,
            "key_vault_network_access": "Private" if private else "Public",
        }
        if private:
            self.cluster_config["key_vault_resource_id"] = vault_id
        self.register_outputs({"keyId": self.key_id})

    def _key_id(self, key: Record) -> str:
        return str(key.output("keyUriWithVersion") or "")


def _group_of(id: str) -> str:
    return id.strip("/").split("/")[3]


def _folded(location: str) -> str:
    return location.lower().replace(" ", "")


def _principal_of(keywords: Keywords, id: Input[str], opts: pulumi.InvokeOutputOptions) -> Input[str]:
    """Looked up, since a preview of any update of the identity forgets its own `principal_id`."""
    found = managedidentity.get_user_assigned_identity_output(
        resource_group_name=lift(_group_of, id),
        resource_name=lift(lambda each: each.rpartition("/")[2], id),
        opts=opts,
    )
    return keywords.derive("identity_id", _if_same_subscription, id, found.id, found.principal_id)


def _if_same_subscription(given_id: str, found_id: str, principal_id: str) -> str:
    if given_id.strip("/").lower() != found_id.strip("/").lower():
        raise Invalid(
            "is in another subscription than the provider's", "Give the component a provider for that one."
        )
    return principal_id
