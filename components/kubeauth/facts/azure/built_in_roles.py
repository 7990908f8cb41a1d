"""The actions of the services that Kubernetes workloads use most, and the built-in roles that give them."""

import re
from typing import NamedTuple

from kubeauth.facts.actions import listed

CHECKED = "2026-08-22"
"""The day of Azure's role definitions that the roles were held against."""


class Permission(NamedTuple):
    """One entry of a role. What it excepts, another entry or role may still give."""

    actions: tuple[str, ...] = ()
    not_actions: tuple[str, ...] = ()
    data_actions: tuple[str, ...] = ()
    not_data_actions: tuple[str, ...] = ()
    condition: str = ""


def _actions(text: str) -> tuple[str, ...]:
    words = listed(text.replace("RWD", "{read,write,delete}"))
    return tuple(each if each.startswith("*") else f"Microsoft.{each}" for each in words)


_VAULT, _STORAGE, _REGISTRY = "KeyVault/vaults", "Storage/storageAccounts", "ContainerRegistry/registries"
_AKS, _IDENTITY = "ContainerService/managedClusters", "ManagedIdentity/userAssignedIdentities"
_CONTAINERS, _QUEUES = _STORAGE + "/blobServices/containers", _STORAGE + "/queueServices/queues"
_TABLES, _DELEGATE = (
    _STORAGE + "/tableServices/tables",
    _STORAGE + "/blobServices/generateUserDelegationKey/action",
)
_RECORDS = "A,AAAA,CNAME,MX,PTR,SOA,SRV,TXT"
_WORKLOADS = (
    "apps/daemonsets,apps/deployments,apps/replicasets,apps/statefulsets,autoscaling/horizontalpodautoscalers,"
    "batch/cronjobs,batch/jobs,configmaps,endpoints,events,extensions/daemonsets,extensions/deployments,"
    "extensions/ingresses,extensions/networkpolicies,extensions/replicasets,networking.k8s.io/ingresses,"
    "networking.k8s.io/networkpolicies,persistentvolumeclaims,pods,policy/poddisruptionbudgets,"
    "replicationcontrollers,serviceaccounts,services"
)
_OBSERVED = (
    "apps/controllerrevisions,discovery.k8s.io/endpointslices,events.k8s.io/events,limitranges,"
    "metrics.k8s.io/nodes,metrics.k8s.io/pods,namespaces,resourcequotas"
)


def _below(parent: str, text: str) -> str:
    return "".join(f" {parent}/{word} " for word in text.split())


ACTIONS = _actions(
    "Authorization/{locks,policyAssignments,roleAssignments,roleDefinitions}/RWD "
    "Compute/{disks,snapshots,virtualMachines,virtualMachineScaleSets}/RWD "
    "Compute/virtualMachines/{runCommand,start,restart,deallocate}/action Management/managementGroups/RWD "
    "Resources/{deployments,subscriptions/resourceGroups}/RWD Resources/subscriptions/read "
    "{EventHub,ServiceBus}/namespaces/{,authorizationRules/}RWD "
    "{EventHub,ServiceBus}/namespaces/authorizationRules/{listkeys,regenerateKeys}/action "
    "EventHub/namespaces/eventhubs/{,consumergroups/}RWD ServiceBus/namespaces/{queues,topics}/RWD "
    "ServiceBus/namespaces/topics/subscriptions/RWD "
    "Network/virtualNetworks/{,subnets/}{read,write,delete,join/action} "
    "Network/{loadBalancers,networkSecurityGroups,publicIPAddresses,routeTables}/RWD "
    "Network/{dnsZones,privateDnsZones}/{read,write,delete,all/read,recordsets/read} "
    "{App/containerApps,Cache/redis,Search/searchServices,Web/sites}/RWD Sql/servers/{,databases/}RWD "
    "DBfor{MySQL,PostgreSQL}/flexibleServers/RWD OperationalInsights/workspaces/RWD "
    "{CognitiveServices/accounts,DocumentDB/databaseAccounts}/{read,write,delete,listKeys/action} "
    "Network/dnsZones/{CAA,NS}/RWD"
    + _below("Network/{dnsZones,privateDnsZones}", "{" + _RECORDS + "}/RWD")
    + _below(_VAULT, "RWD accessPolicies/write deploy/action {keys,secrets}/{read,write}")
    + _below(_STORAGE, "RWD {listKeys,regenerateKey,listAccountSas,listServiceSas}/action")
    + _below(_STORAGE, "{blob,file,queue,table}Services/{read,write} fileServices/shares/RWD")
    + f"{_CONTAINERS}/RWD {_QUEUES}/RWD {_TABLES}/RWD {_DELEGATE}"
    + _below(_REGISTRY, "RWD pull/read push/write artifacts/delete {listCredentials,importImage}/action")
    + _below(_AKS, "{,agentPools/}RWD listCluster{Admin,User,MonitoringUser}Credential/action")
    + _below(_AKS, "{accessProfiles/listCredential,runCommand,rotateClusterCertificates,start,stop}/action")
    + _below(_IDENTITY, "{,federatedIdentityCredentials/}RWD {assign,revokeTokens}/action")
)
DATA_ACTIONS = _actions(
    "{EventHub,ServiceBus}/namespaces/messages/{send,receive}/action Insights/{Metrics,Telemetry}/Write "
    "CognitiveServices/accounts/OpenAI/deployments/{chat/completions,completions,embeddings}/action "
    "Dashboard/grafana/ActAsGrafana{Admin,Editor,Viewer}/action Search/searchServices/indexes/documents/RWD "
    "AppConfiguration/configurationStores/keyValues/RWD Monitor/accounts/data/metrics/read"
    + _below(_VAULT, "{certificates,keys,secrets}/{delete,backup/action,purge/action,recover/action}")
    + _below(_VAULT, "{certificates,keys,secrets}/{restore,update}/action")
    + _below(_VAULT, "{certificates,keys}/{read,create/action,import/action}")
    + _below(_VAULT, "secrets/{getSecret,readMetadata,setSecret}/action")
    + _below(_VAULT, "keys/{decrypt,encrypt,release,rotate,sign,unwrap,verify,wrap}/action")
    + _below(_VAULT, "certificatecas/RWD certificatecontacts/write keyrotationpolicies/{read,write}")
    + _below(_CONTAINERS, "blobs/RWD blobs/tags/{read,write} blobs/{add,filter,move,runAsSuperUser}/action")
    + _below(
        _CONTAINERS, "blobs/{deleteBlobVersion,manageOwnership,modifyPermissions,permanentDelete}/action"
    )
    + _below(_QUEUES, "messages/RWD messages/{add,process}/action")
    + _below(_TABLES, "entities/RWD entities/{add,update}/action")
    + _below(_STORAGE, "fileServices/fileshares/files/RWD")
    + _below(_REGISTRY, "catalog/read repositories/{content,metadata}/RWD")
    + _below(
        _AKS, "{configmaps,namespaces,pods,secrets,serviceaccounts,apps/deployments}/RWD pods/exec/action"
    )
)


class Role(NamedTuple):
    name: str
    permission: Permission


def _role(name: str, actions: str = "", data: str = "", but: str = "", but_data: str = "") -> Role:
    return Role(name, Permission(_actions(actions), _actions(but), _actions(data), _actions(but_data)))


_GROUPS = "Resources/subscriptions/resourceGroups/read"
_LOOKS = f"Authorization/*/read Insights/alertRules/* {_GROUPS}"
_MANAGES = f"{_LOOKS} Resources/deployments/* Support/*"
_HEALTH = _MANAGES + " ResourceHealth/availabilityStatuses/read"
_VAULTS = " KeyVault/{checkNameAvailability,deletedVaults,locations/*,vaults/*,operations}/read"
_IN_AKS = "Authorization/*/read Resources/subscriptions/{,operationresults/,resourceGroups/}read"
_AKS_USER = f" {_AKS}/listClusterUserCredential/action"
_ENTITIES = "ServiceBus/*/{queues,topics,topics/subscriptions}/read"
_SECRETS = _VAULT + "/secrets/{getSecret,readMetadata}/action"
_REPOSITORIES = _REGISTRY + "/repositories/{content,metadata}"
_FILES, _GRAFANA = _STORAGE + "/fileServices/fileshares/files", "Dashboard/grafana/ActAsGrafana"
_INDEXES, _OPENAI = "Search/searchServices/indexes", "CognitiveServices/accounts/OpenAI"
_AKS_ROLE = "Azure Kubernetes Service"
ROLES = {
    "8e3af657-a8ff-443c-a75c-2fe8c4bcb635": _role("Owner", "*"),
    "b24988ac-6180-42a0-ab88-20f7382dd24c": _role(
        "Contributor",
        "*",
        but="Authorization/{*/Delete,*/Write,elevateAccess/Action} Compute/galleries/share/action "
        "{Blueprint/blueprintAssignments,Purview/consents}/{write,delete} "
        "Resources/deploymentStacks/manageDenySetting/action Subscription/{cancel,enable}/action",
    ),
    "acdd72a7-3385-48ef-bd42-f606fba81ae7": _role("Reader", "*/read"),
    "18d7d88d-d35e-4fb5-a5c3-7773c20a72d9": _role(
        "User Access Administrator", "*/read {Authorization,Support}/*"
    ),
    "f58310d9-a9f6-439a-9e8d-f62e7b41a168": _role(
        "Role Based Access Control Administrator",
        "*/read Authorization/roleAssignments/{write,delete} Support/*",
    ),
    "f1a07417-d97a-45cb-824c-7a7467783830": _role(
        "Managed Identity Operator", _MANAGES + _below(_IDENTITY, "*/read */assign/action")
    ),
    "e40ec5ca-96e0-45a2-b4ff-59039f2c2b59": _role(
        "Managed Identity Contributor",
        _MANAGES + _below(_IDENTITY, "{,federatedIdentityCredentials/}RWD revokeTokens/action"),
    ),
    "7e559ce2-48d7-4b27-9128-fa1b247f1308": _role(
        "Managed Identity Federated Identity Credential Contributor",
        f"{_LOOKS} Resources/deployments/*" + _below(_IDENTITY, "read federatedIdentityCredentials/RWD"),
    ),
    "4d97b98b-1d4f-4787-a291-c67834d212e7": _role("Network Contributor", f"{_HEALTH} Network/*"),
    "befefa01-2a29-4197-83a8-272ff33ce314": _role("DNS Zone Contributor", f"{_HEALTH} Network/dnsZones/*"),
    "b12aa53e-6015-4669-85d0-8515ebb3ae7f": _role(
        "Private DNS Zone Contributor",
        _MANAGES + " Network/privateDns{Zones,OperationResults,OperationStatuses}/* "
        "Network/virtualNetworks/{read,join/action}",
    ),
    "f25e0fa2-a7c8-4377-a976-54943a77a395": _role(
        "Key Vault Contributor",
        f"{_MANAGES} KeyVault/*",
        but="KeyVault/{locations/deletedVaults/purge/action,hsmPools/*,managedHsms/*}",
    ),
    "00482a5a-887f-4fb3-b363-3b7fe8e74483": _role(
        "Key Vault Administrator", _MANAGES + _VAULTS, f"{_VAULT}/*"
    ),
    "21090545-7ca7-4776-b22c-e363652d74d2": _role(
        "Key Vault Reader",
        f"{_LOOKS} Support/* {_VAULTS}",
        _below(_VAULT, "*/read secrets/readMetadata/action"),
    ),
    "4633458b-17de-408a-b874-0445c86b69e6": _role("Key Vault Secrets User", data=_SECRETS),
    "b86a8fe4-44ce-4948-aee5-eccb2c155cd7": _role(
        "Key Vault Secrets Officer", _MANAGES + _VAULTS, f"{_VAULT}/secrets/*"
    ),
    "12338af0-0e69-4776-bea7-57ae8d297424": _role(
        "Key Vault Crypto User",
        data=_below(_VAULT, "keys/read keys/{update,backup,encrypt,decrypt,wrap,unwrap,sign,verify}/action"),
    ),
    "14b46e9e-c2b7-41b4-b07b-48a6ebf60603": _role(
        "Key Vault Crypto Officer", _MANAGES + _VAULTS, _VAULT + "/{keys,keyrotationpolicies}/*"
    ),
    "e147488a-f6f5-4113-8e2d-b22465e65bf6": _role(
        "Key Vault Crypto Service Encryption User",
        "EventGrid/eventSubscriptions/RWD",
        _VAULT + "/keys/{read,wrap/action,unwrap/action}",
    ),
    "db79e9a7-68ee-4b58-9aeb-b90e7c24fcba": _role(
        "Key Vault Certificate User", data=_SECRETS + _below(_VAULT, "{certificates,keys}/read")
    ),
    "a4417e6f-fecd-4de8-b567-7b0420556985": _role(
        "Key Vault Certificates Officer",
        _MANAGES + _VAULTS,
        _VAULT + "/certificate{s/*,cas/*,contacts/write}",
    ),
    "7f951dda-4ed3-4680-a7ca-43fe172d538d": _role("AcrPull", f"{_REGISTRY}/pull/read"),
    "8311e382-0749-4cb8-b61a-304f252e45ec": _role("AcrPush", _REGISTRY + "/{pull/read,push/write}"),
    "c2f4ef07-c644-48eb-af81-4b1b4947fb11": _role("AcrDelete", f"{_REGISTRY}/artifacts/delete"),
    "b93aa761-3e63-49ed-ac28-beffa264f7ac": _role(
        "Container Registry Repository Reader", data=f"{_REPOSITORIES}/read"
    ),
    "2a1e307c-b015-4ebd-883e-5b7698a07328": _role(
        "Container Registry Repository Writer", data=_REPOSITORIES + "/{read,write}"
    ),
    "2efddaa5-3f1f-4df3-97df-af3f13818f4c": _role(
        "Container Registry Repository Contributor", data=f"{_REPOSITORIES}/RWD"
    ),
    "17d1049b-9a84-46fb-8f53-869881c3d3ab": _role(
        "Storage Account Contributor",
        f"{_HEALTH} {_STORAGE}/* Insights/diagnosticSettings/* "
        "Network/virtualNetworks/subnets/joinViaServiceEndpoint/action",
    ),
    "81a9662b-bebf-436f-a333-f67b29880f12": _role(
        "Storage Account Key Operator Service Role", _STORAGE + "/{listKeys,regenerateKey}/action"
    ),
    "c12c1c16-33a1-487b-954d-41c89c60f349": _role(
        "Reader and Data Access", _STORAGE + "/{read,listKeys/action,listAccountSas/action}"
    ),
    "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1": _role(
        "Storage Blob Data Reader", f"{_CONTAINERS}/read {_DELEGATE}", f"{_CONTAINERS}/blobs/read"
    ),
    "ba92f5b4-2d11-453d-a403-e96b0029c9fe": _role(
        "Storage Blob Data Contributor",
        f"{_CONTAINERS}/RWD {_DELEGATE}",
        _below(_CONTAINERS, "blobs/RWD blobs/{add,move}/action"),
    ),
    "b7e6dc6d-f1e8-4753-8033-0f276bb0955b": _role(
        "Storage Blob Data Owner", f"{_CONTAINERS}/* {_DELEGATE}", f"{_CONTAINERS}/blobs/*"
    ),
    "db58b8e5-c6ad-4a2a-8342-4190687cbf4a": _role("Storage Blob Delegator", _DELEGATE),
    "19e7f393-937e-4f77-808e-94535e297925": _role(
        "Storage Queue Data Reader", f"{_QUEUES}/read", f"{_QUEUES}/messages/read"
    ),
    "974c5e8b-45b9-4653-ba55-5f855dd0fb88": _role(
        "Storage Queue Data Contributor",
        f"{_QUEUES}/RWD",
        _below(_QUEUES, "messages/RWD messages/process/action"),
    ),
    "c6a89b2d-59bc-44d0-9896-0f6e12d7b80a": _role(
        "Storage Queue Data Message Sender", data=f"{_QUEUES}/messages/add/action"
    ),
    "8a0f0c08-91a1-4084-bc3d-661d67233fed": _role(
        "Storage Queue Data Message Processor", data=_QUEUES + "/messages/{read,process/action}"
    ),
    "76199698-9eea-4c19-bc75-cec21354c6b6": _role(
        "Storage Table Data Reader", f"{_TABLES}/read", f"{_TABLES}/entities/read"
    ),
    "0a9a7e1f-b9d0-4cc4-a60d-0319b160aaa3": _role(
        "Storage Table Data Contributor",
        f"{_TABLES}/RWD",
        _below(_TABLES, "entities/RWD entities/{add,update}/action"),
    ),
    "090c5cfd-751d-490a-894a-3ce6f1109419": _role(
        "Azure Service Bus Data Owner", "ServiceBus/*", "ServiceBus/*"
    ),
    "69a216fc-b8fb-44d8-bc22-1f3c2cd27a39": _role(
        "Azure Service Bus Data Sender", _ENTITIES, "ServiceBus/*/send/action"
    ),
    "4f6d3b9b-027b-4f4c-9142-0e5a2a2247e0": _role(
        "Azure Service Bus Data Receiver", _ENTITIES, "ServiceBus/*/receive/action"
    ),
    "f526a384-b230-433a-b45c-95f59c4a2dec": _role("Azure Event Hubs Data Owner", "EventHub/*", "EventHub/*"),
    "2b629674-e913-4c01-ae53-ef4638d8f975": _role(
        "Azure Event Hubs Data Sender", "EventHub/*/eventhubs/read", "EventHub/*/send/action"
    ),
    "a638d3c7-ab3a-418d-83e6-5f17a39d4fde": _role(
        "Azure Event Hubs Data Receiver",
        "EventHub/*/eventhubs/consumergroups/read",
        "EventHub/*/receive/action",
    ),
    "516239f1-63e1-4d78-a4de-a74fb236a071": _role(
        "App Configuration Data Reader", data="AppConfiguration/configurationStores/*/read"
    ),
    "5ae67dd6-50cb-40e7-96ff-dc2bfa4b606b": _role(
        "App Configuration Data Owner",
        data="AppConfiguration/configurationStores/*/{read,write,delete,action}",
    ),
    "aba4ae5f-2193-4029-9191-0cb91df5e314": _role(
        "Storage File Data SMB Share Reader", data=f"{_FILES}/read"
    ),
    "0c867c2a-1d8c-454a-a3db-ab2ea1bdc8bb": _role(
        "Storage File Data SMB Share Contributor", data=f"{_FILES}/RWD"
    ),
    "b8eda974-7b85-4f76-af95-65846b26df6d": _role(
        "Storage File Data Privileged Reader",
        data=f"{_FILES}/read {_STORAGE}/fileServices/readFileBackupSemantics/action",
    ),
    "69566ab7-960f-475b-8e7c-b3118f30c6bd": _role(
        "Storage File Data Privileged Contributor",
        data=_below(_FILES, "RWD modifypermissions/action")
        + _below(_STORAGE, "fileServices/{read,write}FileBackupSemantics/action"),
    ),
    "22926164-76b3-42b3-bc55-97df8dab3e41": _role("Grafana Admin", data=f"{_GRAFANA}Admin/action"),
    "a79a5197-3a5c-4973-a920-486035ffd60f": _role("Grafana Editor", data=f"{_GRAFANA}Editor/action"),
    "60921a7e-fef1-4a43-9b16-a26c52ad4769": _role("Grafana Viewer", data=f"{_GRAFANA}Viewer/action"),
    "1407120a-92aa-4202-b7e9-c0e197c71c8f": _role(
        "Search Index Data Reader", data=f"{_INDEXES}/documents/read"
    ),
    "8ebe5a00-799e-43f5-93ac-243d3dce84a7": _role(
        "Search Index Data Contributor",
        data=_INDEXES + "/{documents/*,contentSecurity/elevatedOperations/read}",
    ),
    "a97b65f3-24c7-4388-baec-2e87135dc908": _role(
        "Cognitive Services User",
        "CognitiveServices/{*/read,accounts/listkeys/action} ResourceHealth/availabilityStatuses/read "
        "Support/* Insights/{alertRules,diagnosticSettings,logDefinitions,metricdefinitions,metrics}/read "
        "Resources/{deployments/operations,subscriptions}/read "
        "Resources/subscriptions/{operationresults,resourceGroups}/read",
        "CognitiveServices/*",
        but_data=_below(
            "CognitiveServices/accounts",
            "AIServices/agents/endpoints/UserIdentityImpersonation/action "
            "{OpenAI/fine-tunes-deployments,AIServices/fine_tuning_deployments}/write",
        ),
    ),
    "5e0bd9bd-7b93-4f28-af87-19fc36ad61bd": _role(
        "Cognitive Services OpenAI User",
        "CognitiveServices/*/read Authorization/role{Assignments,Definitions}/read",
        _below(
            _OPENAI,
            "*/read {assistants,responses}/* engines/{completions,search,generate}/action "
            "deployments/{audio,search,completions,realtime,embeddings}/action "
            "deployments/{,extensions/}chat/completions/action "
            "images/generations/action video/generations/*/{action,delete}",
        ),
        but_data=f"{_OPENAI}/stored-completions/read",
    ),
    "5bd9cd88-fe45-4216-938b-f97437e15450": _role(
        "DocumentDB Account Contributor",
        f"{_HEALTH} DocumentDb/databaseAccounts/* "
        "Network/virtualNetworks/subnets/joinViaServiceEndpoint/action",
    ),
    "9980e02c-c2be-4d73-94e8-173b1dc7cf3c": _role(
        "Virtual Machine Contributor",
        _HEALTH
        + " Compute/{availabilitySets,cloudServices,locations,virtualMachines,virtualMachineScaleSets}/* "
        "Compute/disks/RWD Compute/hostgroups/{,hosts/}write {DevTestLab/schedules,SqlVirtualMachine}/* "
        "SerialConsole/serialPorts/connect/action Storage/storageAccounts/{read,listKeys/action} "
        "Network/{locations,networkInterfaces}/* Network/{loadBalancers,virtualNetworks}/read "
        "Network/{applicationGateways/backendAddressPools,virtualNetworks/subnets}/join/action "
        "Network/loadBalancers/{backendAddressPools,inboundNatPools,inboundNatRules,probes}/join/action "
        "Network/{networkSecurityGroups,publicIPAddresses}/{read,join/action} RecoveryServices/locations/* "
        + _below(
            "RecoveryServices/Vaults",
            "{,backupPolicies/}{read,write} usages/read backupFabrics/backupProtectionIntent/write "
            "backupFabrics/protectionContainers/protectedItems/{*/read,read,write}",
        ),
    ),
    "3913510d-42f4-4e42-8a64-420c390055eb": _role(
        "Monitoring Metrics Publisher",
        f"Insights/Register/Action Support/* {_GROUPS}",
        "Insights/{Metrics,Telemetry}/Write",
    ),
    "b0d8363b-8ddd-447d-831f-62ca05bff136": _role(
        "Monitoring Data Reader", data="Monitor/accounts/data/metrics/read"
    ),
    "43d0d8ad-25c7-4714-9337-8ba259a9fe05": _role(
        "Monitoring Reader", "*/read OperationalInsights/workspaces/search/action Support/*"
    ),
    "4abbcc35-e782-43d8-92c5-2d3f1bd2253f": _role(
        f"{_AKS_ROLE} Cluster User Role", f"{_AKS}/read {_AKS_USER}"
    ),
    "0ab0b1a8-8aac-4efd-b8c2-3ee1fb270be8": _role(
        f"{_AKS_ROLE} Cluster Admin Role",
        _below(_AKS, "read {listClusterAdminCredential,accessProfiles/listCredential,runCommand}/action"),
    ),
    "ed7f3fbd-7b88-4dd4-9017-9adb7ce333f8": _role(
        f"{_AKS_ROLE} Contributor Role",
        _LOOKS + " Resources/deployments/* "
        "ContainerService/{locations,managedClusters,managedclustersnapshots,snapshots,deploymentSafeguards}/*",
    ),
    "b1ff04bb-8a4e-4dc4-8eb5-8693973ce19b": _role(
        f"{_AKS_ROLE} RBAC Cluster Admin", _IN_AKS + _AKS_USER, f"{_AKS}/*"
    ),
    "3498e952-d568-435e-9b2c-8d77e338d7f7": _role(
        f"{_AKS_ROLE} RBAC Admin",
        _IN_AKS + _AKS_USER,
        f"{_AKS}/*",
        but_data=_AKS + "/{namespaces,resourcequotas}/{write,delete}",
    ),
    "a7ffa36f-339b-4b5c-8bdf-e2c188b2c0eb": _role(
        f"{_AKS_ROLE} RBAC Writer",
        _IN_AKS,
        _below(_AKS, f"{{{_WORKLOADS},secrets}}/* {{{_OBSERVED}}}/read coordination.k8s.io/leases/RWD"),
    ),
    "7f6c6a51-bcf8-42ba-9220-52d62157d7db": _role(
        f"{_AKS_ROLE} RBAC Reader", _IN_AKS, _below(_AKS, f"{{{_WORKLOADS},{_OBSERVED}}}/read")
    ),
}
"""By the GUID of each one's definition."""


def names_by_guid(names: str) -> dict[str, str]:
    """Of the roles that fit a regular expression."""
    return {guid: role.name for guid, role in ROLES.items() if re.fullmatch(names, role.name)}


VAULT_OPERATIONS = {
    "secrets": {"get": "getSecret/action", "list": "readMetadata/action", "set": "{setSecret,update}/action"},
    "keys": {"get": "read", "list": "read", "wrapkey": "wrap/action", "unwrapkey": "unwrap/action"},
    "certificates": {"get": "read", "list": "read"},
}
"""The data actions that an access policy's operation equals, where they are called otherwise."""


def vault_actions(items: str, operation: str) -> tuple[str, ...]:
    """`items` is a key of VAULT_OPERATIONS. `all` leaves out purging."""
    start = f"Microsoft.{_VAULT}/{items}/"
    if operation == "all":
        return tuple(each for each in DATA_ACTIONS if each.startswith(start) and "/purge/" not in each)
    usual = "delete" if operation == "delete" else f"{operation}/action"
    named = listed(start + VAULT_OPERATIONS[items].get(operation, usual))
    return tuple(each for each in named if each in DATA_ACTIONS)
