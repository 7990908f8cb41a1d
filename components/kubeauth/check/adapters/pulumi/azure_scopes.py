"""What Azure's roles are assigned on, and custom roles."""

import re
from collections.abc import Iterator

from kubeauth.check.adapters.registry import adapts
from kubeauth.check.answers import NO, Answer, all_of, any_of
from kubeauth.check.inputs.declarations import Declaration
from kubeauth.check.model import Thing
from kubeauth.check.model.azure import AzureResource, InManagementGroup, RoleDefinition, folded, guid_of
from kubeauth.check.resources import Keys
from kubeauth.check.values import ELSEWHERE, Known, Value
from kubeauth.facts.azure.azure_roles import MANAGEMENT_GROUPS

_ACCOUNT = "{group}/providers/Microsoft.Storage/storageAccounts/{accountName}"
_BUS = "{group}/providers/Microsoft.ServiceBus/namespaces/{name}"
# Where the id that the provider or the mocks give is not the scope. `group` is the start of that id.
_SCOPES = {
    "azure-native:eventhub:Namespace": "{group}/providers/Microsoft.EventHub/namespaces/{name}",
    "azure-native:keyvault:Secret": "{group}/providers/Microsoft.KeyVault/vaults/{vaultName}/secrets/{name}",
    "azure-native:management:ManagementGroup": MANAGEMENT_GROUPS + "{groupId}",
    "azure-native:servicebus:Namespace": _BUS,
    "azure-native:storage:BlobContainer": _ACCOUNT + "/blobServices/default/containers/{name}",
    "azure-native:storage:Queue": _ACCOUNT + "/queueServices/default/queues/{name}",
    "azure:keyvault/key:Key": "{keyVaultId}/keys/{name}",
    "azure:keyvault/secret:Secret": "{keyVaultId}/secrets/{name}",
    "azure:management/group:Group": MANAGEMENT_GROUPS + "{name}",
    "azure:servicebus/namespace:Namespace": _BUS,
    "azure:storage/container:Container": "{storageAccountId}/blobServices/default/containers/{name}",
    "azure:storage/queue:Queue": "{storageAccountId}/queueServices/default/queues/{name}",
}
_MADE_UP_TYPE = re.compile(r"/providers/Microsoft\.[a-z]")
_ONLY_GRANTS = ("Assignment", "RoleDefinition", "Credential", "AccessPolicy", "Member", "client_config")
_KEY_SWITCHES = (
    "allowSharedKeyAccess",
    "sharedAccessKeyEnabled",
    "shared_access_key_enabled",
    "localAuthEnabled",
    "local_auth_enabled",
    "localAuthenticationEnabled",
    "local_authentication_enabled",
)
_PRINCIPALS: dict[str, list[Keys]] = {
    "identity": [("identity", "principalId"), ("identity", 0, "principal_id")],
    "kubelet identity": [
        ("kubeletIdentity", "objectId"),
        ("kubeletIdentity", 0, "objectId"),
        ("identityProfile", "kubeletidentity", "objectId"),
    ],
}
_USER = "azuread:index/user:User"
_PUBLIC_SWITCHES = ("publicAccess", "containerAccessType", "container_access_type")


@adapts("azure-native:*", "azure:*", "azuread:*", "terraform:azurerm_*", "terraform:data.azurerm_*")
def resource(declared: Declaration) -> Iterator[Thing]:
    if declared.type.endswith(_ONLY_GRANTS):
        return
    id, name = declared.computed("id"), _name(declared)
    scope = _scope(declared, id, name)
    is_made_up = declared.source.kind == "program" and bool(_MADE_UP_TYPE.search(scope.spelled))
    principals = {
        title: folded(found)
        for title, paths in _PRINCIPALS.items()
        for keys in paths
        if keys[0] in declared.outputs and (found := declared.deployed.at(*keys)).is_definite
    }
    if declared.type == _USER and (own := declared.computed("objectId")).is_definite:
        principals = {"": folded(own)}
    is_scope, switches = (
        not declared.type.startswith("azuread:"),
        (_takes_keys(declared), _is_public(declared)),
    )
    yield AzureResource(declared, name, folded(id), scope, is_scope, is_made_up, principals, *switches)


@adapts("azure-native:authorization:RoleDefinition", "azure:authorization/roleDefinition:RoleDefinition")
def role_definition(declared: Declaration) -> Iterator[Thing]:
    ids = declared.computed("id"), declared["roleDefinitionId"], declared["roleDefinitionResourceId"]
    name = declared["roleName" if declared.type.startswith("azure-native:") else "name"]
    yield RoleDefinition(declared, name, list(map(guid_of, ids)), declared["permissions"])


@adapts("azure-native:management:ManagementGroup", "azure:management/group:Group")
def management_group(declared: Declaration) -> Iterator[Thing]:
    own = _scope(declared, declared.computed("id"), _name(declared))
    parent = declared["parentManagementGroupId"].or_else(declared["details"]["parent"]["id"])
    yield InManagementGroup(declared, parent, own)
    for each in declared.declared["subscriptionIds"].each():
        yield InManagementGroup(declared, own, _subscription(each))


@adapts(
    "azure-native:management:ManagementGroupSubscription",
    "azure:management/groupSubscriptionAssociation:GroupSubscriptionAssociation",
)
def association(declared: Declaration) -> Iterator[Thing]:
    group = declared["managementGroupId"].or_else(declared["groupId"].map(f"{MANAGEMENT_GROUPS}{{}}".format))
    yield InManagementGroup(declared, group.or_else(ELSEWHERE), _subscription(declared["subscriptionId"]))


def _subscription(id: Value[str]) -> Value[str]:
    return id.map(lambda text: f"/subscriptions/{text.rpartition('/')[2]}")


def _takes_keys(declared: Declaration) -> Answer:
    switches = [declared[key] for key in _KEY_SWITCHES if key in declared.inputs]
    is_off = declared["disableLocalAuth"].is_on() if "disableLocalAuth" in declared.inputs else NO
    return ~is_off & all_of(each.or_else(True).is_on() for each in switches)


def _is_public(declared: Declaration) -> Answer:
    levels = (folded(declared[key]) for key in _PUBLIC_SWITCHES if key in declared.inputs)
    return any_of(each.is_one_of(("blob", "container")) for each in levels)


def _name(declared: Declaration) -> Value[str]:
    if declared.type.startswith("azuread:"):
        return declared["userPrincipalName"].or_else(declared["displayName"])
    return declared["name"].or_else(declared["resourceName"])


def _scope(declared: Declaration, id: Value[str], name: Value[str]) -> Value[str]:
    for key in declared.outputs.keys() & {"resourceManagerId", "resource_manager_id"}:
        if (given := declared.computed(key)).is_definite:
            return given
    if not (form := _SCOPES.get(declared.type)):
        return id
    own = {"group": id.map(lambda text: text.partition("/providers/")[0]), "name": name}
    parts = {key: own[key] if key in own else declared[key] for key in re.findall(r"\{(\w+)\}", form)}
    if not all(isinstance(each, Known) for each in parts.values()):
        return id
    return id.instead(form.format_map({key: each.spelled for key, each in parts.items()}))
