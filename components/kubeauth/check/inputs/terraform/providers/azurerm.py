"""The `azurerm` provider, versions 3 and 4."""

from collections.abc import Callable

from kubeauth.check.inputs.terraform.providers import Instance, computes, placeholder
from kubeauth.check.inputs.terraform.providers._lookups import (
    Attributes,
    Part,
    declared,
    given,
    named,
    pem,
    setting,
    with_block,
)
from kubeauth.check.placeholders import MEANINGS
from kubeauth.facts.azure import azure_roles, built_in_roles

Later = Callable[[str], str]
_GROUP, _NAME = named("resource_group_name"), named()
_ROLE_IDS = {role.name.lower(): guid for guid, role in built_in_roles.ROLES.items()}
_VAULT_DOMAINS = {"china": "azure.cn", "usgovernment": "usgovcloudapi.net"}


def tenant(instance: Instance) -> str:
    """Azure's providers all take it from the same login."""
    return setting(instance, "tenant_id") or placeholder(instance.root, "provider.azurerm", "tenant")


def subscription(instance: Instance) -> str:
    return setting(instance, "subscription_id") or instance.of_provider("subscription")


def ids_of_identity(later: Later, principal: str = "principal_id") -> Attributes:
    return {"client_id": later("clientid"), principal: later("principalid")}


def issuer(later: Later) -> str:
    url = f"https://{(host := later('oidcissuerurl'))}/"
    shown = MEANINGS[host].shown.replace("oidcissuerurl", "oidc_issuer_url")
    MEANINGS[host] = MEANINGS[host]._replace(shown=shown, url=url)
    return url


def host(later: Later) -> str:
    return f"{later('fqdn')}.azmk8s.io"


def _in_group(type: str, path: str, more: Callable[[Instance, Later], Attributes] | None = None) -> None:
    """Registers the resource and its look-up. `path` is what its id has after `providers/`."""

    def id_of(instance: Instance) -> str:
        group = f"/subscriptions/{subscription(instance)}/resourceGroups/{_GROUP(instance)}"
        return f"{group}/providers/{path.replace('NAME', _NAME(instance))}"

    @computes(type)
    def resource(instance: Instance) -> Attributes:
        return {"id": id_of(instance), **(more(instance, instance.later) if more else {})}

    @computes(f"data.{type}")
    def look_up(instance: Instance) -> Attributes:
        if found := declared(instance, type, _NAME, _GROUP, subscription):
            return dict(found)
        # Two look-ups of one thing agree, and neither is known to differ from anything.
        id = id_of(instance)
        read = more(instance, lambda key: placeholder("", id.lower(), f"read-{key}")) if more else {}
        return {"id": id, **read}


def _identity(instance: Instance, later: Later) -> Attributes:
    return {**ids_of_identity(later), "tenant_id": tenant(instance)}


def _vault(instance: Instance, _: Later) -> Attributes:
    return {"vault_uri": _vault_url(instance, _NAME(instance))}


def _vault_url(instance: Instance, name: str) -> str:
    return (
        f"https://{name.lower()}.vault.{_VAULT_DOMAINS.get(setting(instance, 'environment'), 'azure.net')}/"
    )


def _cluster(instance: Instance, later: Later) -> Attributes:
    def inner(part: str) -> Attributes:
        return ids_of_identity(lambda key: later(f"{part}-{key}"), "object_id")

    def kube_config(user: str, *, has_secrets: bool = True) -> list[Attributes]:
        secrets = {
            "client_certificate": pem(later(f"{user}-certificate")),
            "client_key": pem(later(f"{user}-key"), "PRIVATE KEY"),
            "password": later(f"{user}-password"),
        }
        return [
            {
                "host": f"https://{host(later)}:443",
                "cluster_ca_certificate": pem(later("ca")),
                "username": later(user),
                **(secrets if has_secrets else dict.fromkeys(secrets, "")),
            }
        ]

    is_read = instance.address.rpartition("azurerm_kubernetes_cluster.")[0].endswith("data.")
    entra = instance.arguments.get("azure_active_directory_role_based_access_control")
    has_entra = isinstance(entra, list) and bool(entra)
    has_no_admin = not (is_read or entra or instance.arguments.get("role_based_access_control"))
    is_local_off = given(instance, "local_account_disabled") == "true"
    found = {
        "fqdn": host(later),
        **({} if is_read else {"creator_id": instance.of_provider("caller-object")}),  # not Terraform's
        "kube_config": kube_config("user", has_secrets=not has_entra),
        "kube_admin_config": [] if has_no_admin or is_local_off else kube_config("admin"),
        **with_block(
            instance, "identity", {"principal_id": later("principalid"), "tenant_id": tenant(instance)}
        ),
        **with_block(instance, "kubelet_identity", inner("kubelet"), always=True),
        **with_block(instance, "key_vault_secrets_provider", {"secret_identity": [inner("secrets")]}),
    }
    # An issuer that is there shows that the switch is on.
    return found | (
        {"oidc_issuer_url": issuer(later)} if is_read or given(instance, "oidc_issuer_enabled") else {}
    )


_in_group(
    "azurerm_user_assigned_identity", "Microsoft.ManagedIdentity/userAssignedIdentities/NAME", _identity
)
_in_group("azurerm_kubernetes_cluster", "Microsoft.ContainerService/managedClusters/NAME", _cluster)
_in_group("azurerm_key_vault", azure_roles.KEY_VAULT, _vault)
_in_group("azurerm_dns_zone", "Microsoft.Network/dnsZones/NAME")
_in_group("azurerm_private_dns_zone", azure_roles.PRIVATE_ZONE)
# What roles are often assigned on. Their ids show that such a role is not on a vault or a zone.
_in_group("azurerm_storage_account", azure_roles.STORAGE_ACCOUNT)
_in_group("azurerm_container_registry", azure_roles.REGISTRY)
_in_group("azurerm_servicebus_namespace", "Microsoft.ServiceBus/namespaces/NAME")
_in_group("azurerm_eventhub_namespace", "Microsoft.EventHub/namespaces/NAME")
_in_group("azurerm_virtual_network", "Microsoft.Network/virtualNetworks/NAME")
for _type, _path in {
    "app_configuration": "AppConfiguration/configurationStores",
    "application_gateway": "Network/applicationGateways",
    "cognitive_account": "CognitiveServices/accounts",
    "cosmosdb_account": "DocumentDB/databaseAccounts",
    "dashboard_grafana": "Dashboard/grafana",
    "disk_encryption_set": "Compute/diskEncryptionSets",
    "log_analytics_workspace": "OperationalInsights/workspaces",
    "monitor_workspace": "Monitor/accounts",
    "nat_gateway": "Network/natGateways",
    "network_security_group": "Network/networkSecurityGroups",
    "public_ip": "Network/publicIPAddresses",
    "route_table": "Network/routeTables",
}.items():
    _in_group(f"azurerm_{_type}", f"Microsoft.{_path}/NAME")


def _below(type: str, parent_key: str, collection: str) -> None:
    """Older versions take the parent's name in place of its id, and give the part another id."""

    @computes(type, f"data.{type}")
    def part(instance: Instance) -> Attributes:
        rest = f"/{collection}/{_NAME(instance)}"
        if parent := given(instance, parent_key):
            return dict.fromkeys(("id", "resource_manager_id"), parent + rest)
        name = given(instance, "storage_account_name")
        account = name and instance.find("azurerm_storage_account", lambda other: _NAME(other) == name)
        return {"resource_manager_id": account["id"] + rest} if account else {}


_below("azurerm_storage_container", "storage_account_id", "blobServices/default/containers")
_below("azurerm_storage_queue", "storage_account_id", "queueServices/default/queues")
_below("azurerm_servicebus_queue", "namespace_id", "queues")
_below("azurerm_servicebus_topic", "namespace_id", "topics")
_below("azurerm_servicebus_subscription", "topic_id", "subscriptions")
_below("azurerm_eventhub", "namespace_id", "eventhubs")


@computes("azurerm_subnet", "data.azurerm_subnet")
def subnet(instance: Instance) -> Attributes:
    group = f"/subscriptions/{subscription(instance)}/resourceGroups/{_GROUP(instance)}"
    network = f"Microsoft.Network/virtualNetworks/{named('virtual_network_name')(instance)}"
    return {"id": f"{group}/providers/{network}/subnets/{_NAME(instance)}"}


@computes("azurerm_management_group", "data.azurerm_management_group")
def management_group(instance: Instance) -> Attributes:
    name = given(instance, "name") or instance.later("name")
    return {"id": azure_roles.MANAGEMENT_GROUPS + name, "name": name}


computes("azurerm_management_group_subscription_association")(lambda _: {})


@computes("azurerm_resource_group")
def resource_group(instance: Instance) -> Attributes:
    return {"id": f"/subscriptions/{subscription(instance)}/resourceGroups/{_NAME(instance)}"}


@computes("data.azurerm_resource_group")
def read_resource_group(instance: Instance) -> Attributes:
    return dict(declared(instance, "azurerm_resource_group", _NAME, subscription) or resource_group(instance))


@computes("data.azurerm_client_config")
def client_config(instance: Instance) -> Attributes:
    return {
        "subscription_id": subscription(instance),
        "tenant_id": tenant(instance),
        "client_id": setting(instance, "client_id") or instance.of_provider("caller-client"),
        "object_id": instance.of_provider("caller-object"),
    }


@computes("data.azurerm_subscription")
def read_subscription(instance: Instance) -> Attributes:
    id = given(instance, "subscription_id") or subscription(instance)
    home = {"tenant_id": tenant(instance)} if id == subscription(instance) else {}
    return {"id": f"/subscriptions/{id}", "subscription_id": id, **home}


@computes("azurerm_role_definition")
def custom_role(instance: Instance) -> Attributes:
    guid, scope = given(instance, "role_definition_id") or instance.later("guid"), given(instance, "scope")
    id = f"{scope}/providers/Microsoft.Authorization/roleDefinitions/{guid}"
    return {"id": f"{id}|{scope}", "role_definition_id": guid, "role_definition_resource_id": id}


@computes("data.azurerm_role_definition")
def role_definition(instance: Instance) -> Attributes:
    if given(instance, "name") and (custom := declared(instance, "azurerm_role_definition", _NAME)):
        return {"id": custom["role_definition_resource_id"]}
    guid = _ROLE_IDS.get(given(instance, "name").lower()) or given(instance, "role_definition_id")
    return {"id": azure_roles.definition_id(given(instance, "scope"), guid)} if guid else {}


def _in_vault(collection: str) -> None:
    vault_id: Part = named("key_vault_id")

    def item(instance: Instance) -> Attributes:
        vault, path, version = (
            vault_id(instance),
            f"{collection}s/{_NAME(instance)}",
            instance.later("version"),
        )
        ids = {
            "resource_versionless_id": f"{vault}/{path}",
            "resource_id": f"{vault}/{path}/versions/{version}",
        }
        if "/" not in vault:
            return ids
        url = _vault_url(instance, vault.rpartition("/")[2]) + path
        return {**ids, "id": f"{url}/{version}", "versionless_id": url, "version": version}

    computes(f"azurerm_key_vault_{collection}", f"data.azurerm_key_vault_{collection}")(item)


_in_vault("key")
_in_vault("secret")


@computes("azurerm_management_lock")
def lock(instance: Instance) -> Attributes:
    scope = named("scope")(instance)
    return {"id": f"{scope}/providers/Microsoft.Authorization/locks/{_NAME(instance)}"}
