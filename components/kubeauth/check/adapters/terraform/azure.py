"""The types of the `azurerm` and `azuread` providers."""

from kubeauth.check.adapters.terraform.names import same
from kubeauth.check.inputs.declarations import Declaration
from kubeauth.check.inputs.plain import dig

_ENTRA = "azure_active_directory_role_based_access_control"


def _entra_of_version_2(cluster: Declaration) -> None:
    if nested := dig(cluster.inputs, "role_based_access_control", 0, "azure_active_directory"):
        cluster.inputs = cluster.inputs | {_ENTRA: nested}


same("provider.azurerm", "pulumi:providers:azure")
same(
    "azurerm_kubernetes_cluster data.azurerm_kubernetes_cluster",
    "azure:containerservice/kubernetesCluster:KubernetesCluster",
    one=f"{_ENTRA} identity key_management_service key_vault_secrets_provider workload_autoscaler_profile",
    first=_entra_of_version_2,
)
same(
    "azurerm_user_assigned_identity data.azurerm_user_assigned_identity",
    "azure:authorization/userAssignedIdentity:UserAssignedIdentity",
)
same(
    "azurerm_federated_identity_credential",
    "azure:armmsi/federatedIdentityCredential:FederatedIdentityCredential",
)
same("azurerm_role_assignment", "azure:authorization/assignment:Assignment")
same("azurerm_role_definition", "azure:authorization/roleDefinition:RoleDefinition")
same("azurerm_management_group", "azure:management/group:Group")
same(
    "azurerm_management_group_subscription_association",
    "azure:management/groupSubscriptionAssociation:GroupSubscriptionAssociation",
)
same(
    "azurerm_key_vault data.azurerm_key_vault",
    "azure:keyvault/keyVault:KeyVault",
    one="network_acls",
    renamed={"access_policy": "accessPolicies"},
)
same("azurerm_key_vault_access_policy", "azure:keyvault/accessPolicy:AccessPolicy")
same("azurerm_key_vault_key", "azure:keyvault/key:Key")
same("azurerm_key_vault_secret", "azure:keyvault/secret:Secret")
same("azurerm_management_lock", "azure:management/lock:Lock")
same("azurerm_dns_zone data.azurerm_dns_zone", "azure:dns/zone:Zone")
same("azurerm_private_dns_zone data.azurerm_private_dns_zone", "azure:privatedns/zone:Zone")

same("provider.azuread", "pulumi:providers:azuread")
same("azuread_application data.azuread_application", "azuread:index/application:Application")
same("azuread_application_registration", "azuread:index/applicationRegistration:ApplicationRegistration")
same(
    "azuread_service_principal data.azuread_service_principal",
    "azuread:index/servicePrincipal:ServicePrincipal",
)
same(
    "azuread_application_federated_identity_credential",
    "azuread:index/applicationFederatedIdentityCredential:ApplicationFederatedIdentityCredential",
)
same("azuread_group data.azuread_group", "azuread:index/group:Group")
same("azuread_user data.azuread_user", "azuread:index/user:User")
same("azuread_group_member", "azuread:index/groupMember:GroupMember")
