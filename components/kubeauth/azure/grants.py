"""Permissions for an AzureWorkloadIdentity, each on the narrowest scope. For a wider one, use `role`."""

from collections.abc import Sequence

from pulumi import Input

from kubeauth.azure.assignments import Grant
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.azure import azure_dns, azure_roles

__all__ = [
    "dns_edit",
    "event_hub_receive",
    "event_hub_send",
    "key_use",
    "registry_pull",
    "registry_push",
    "role",
    "secret_read",
    "service_bus_receive",
    "service_bus_send",
    "storage_queue_receive",
    "storage_queue_send",
    "storage_read",
    "storage_write",
]

_ACCOUNT = ("account_id", azure_roles.resource_id("a storage account", azure_roles.STORAGE_ACCOUNT))
_VAULT = ("key_vault_id", azure_roles.resource_id("a Key Vault", azure_roles.KEY_VAULT))
# The parent's keyword and parser, the path below it, and the name's keyword and parser.
_PARTS = {
    "container": (*_ACCOUNT, "blobServices/default/containers", azure_roles.container_name),
    "queue": (*_ACCOUNT, "queueServices/default/queues", azure_roles.queue_name),
    "secret": (*_VAULT, "secrets", azure_roles.vault_object_name),
    "key": (*_VAULT, "keys", azure_roles.vault_object_name),
}


def storage_read(account_id: Input[str], container: Input[str]) -> Grant:
    """List and read the blobs of one container."""
    return _on_part("storage_read", "Storage Blob Data Reader", account_id, "container", container)


def storage_write(account_id: Input[str], container: Input[str]) -> Grant:
    """List, read, write and delete the blobs of one container."""
    return _on_part("storage_write", "Storage Blob Data Contributor", account_id, "container", container)


def storage_queue_send(account_id: Input[str], queue: Input[str]) -> Grant:
    """Add messages to one queue of a storage account."""
    return _on_part("storage_queue_send", "Storage Queue Data Message Sender", account_id, "queue", queue)


def storage_queue_receive(account_id: Input[str], queue: Input[str]) -> Grant:
    """Peek at, take and delete the messages of one queue of a storage account."""
    name = "Storage Queue Data Message Processor"
    return _on_part("storage_queue_receive", name, account_id, "queue", queue)


def secret_read(key_vault_id: Input[str], secret: Input[str]) -> Grant:
    """Read one secret, by its name, of a vault that uses Azure RBAC."""
    return _on_part("secret_read", "Key Vault Secrets User", key_vault_id, "secret", secret)


def key_use(key_vault_id: Input[str], key: Input[str]) -> Grant:
    """Encrypt, decrypt, sign, verify, wrap and unwrap with one key of a vault that uses Azure RBAC.

    Azure's role can also back the key up and change its settings, which includes disabling it.
    """
    return _on_part("key_use", "Key Vault Crypto User", key_vault_id, "key", key)


def service_bus_send(entity_id: Input[str]) -> Grant:
    """Send to one queue or topic."""
    parse = azure_roles.resource_id("a queue or a topic", azure_roles.BUS_QUEUE, azure_roles.BUS_TOPIC)
    scope = _keywords("service_bus_send").parse("entity_id", entity_id, parse)
    return Grant(scope, azure_roles.role("Azure Service Bus Data Sender"))


def service_bus_receive(entity_id: Input[str]) -> Grant:
    """Receive from one queue, or from one subscription of a topic."""
    parse = azure_roles.resource_id(
        "a queue or a topic's subscription", azure_roles.BUS_QUEUE, azure_roles.BUS_SUBSCRIPTION
    )
    scope = _keywords("service_bus_receive").parse("entity_id", entity_id, parse)
    return Grant(scope, azure_roles.role("Azure Service Bus Data Receiver"))


def event_hub_send(hub_id: Input[str]) -> Grant:
    """Send to one event hub."""
    parse = azure_roles.resource_id("an event hub", azure_roles.EVENT_HUB)
    scope = _keywords("event_hub_send").parse("hub_id", hub_id, parse)
    return Grant(scope, azure_roles.role("Azure Event Hubs Data Sender"))


def event_hub_receive(entity_id: Input[str]) -> Grant:
    """Receive from one event hub, or through one of its consumer groups."""
    parse = azure_roles.resource_id(
        "an event hub or a consumer group", azure_roles.EVENT_HUB, azure_roles.CONSUMER_GROUP
    )
    scope = _keywords("event_hub_receive").parse("entity_id", entity_id, parse)
    return Grant(scope, azure_roles.role("Azure Event Hubs Data Receiver"))


def registry_pull(
    registry_id: Input[str], *, repositories: Input[Sequence[Input[str]]] | None = None
) -> Grant:
    """Pull from a registry. Give `repositories` if it has repository permissions (ABAC), and only then."""
    name = "AcrPull" if repositories is None else "Container Registry Repository Reader"
    return _on_registry("registry_pull", name, registry_id, repositories, ["read"])


def registry_push(
    registry_id: Input[str], *, repositories: Input[Sequence[Input[str]]] | None = None
) -> Grant:
    """Like `registry_pull`, and push."""
    name = "AcrPush" if repositories is None else "Container Registry Repository Writer"
    return _on_registry("registry_push", name, registry_id, repositories, ["read", "write"])


def dns_edit(zone_id: Input[str]) -> Grant:
    """Change the records of one public or private DNS zone. Azure's role can also delete the zone."""
    scope = _keywords("dns_edit").parse("zone_id", zone_id, azure_dns.zone_id)
    return Grant(
        scope, lift(lambda id: azure_roles.role(azure_dns.ROLES[azure_dns.Zone(id).provider]), scope)
    )


def role(scope: Input[str], role: Input[str], *, condition: Input[str] | None = None) -> Grant:
    """Any role on any scope. Give the role's GUID, its definition's id, or a common built-in role's name."""
    keywords = _keywords("role")
    return Grant(
        keywords.parse("scope", scope, azure_roles.scope),
        keywords.parse("role", role, azure_roles.role),
        keywords.optional("condition", condition, values.text),
    )


def _keywords(function: str) -> Keywords:
    return Keywords.of_function(f"grants.{function}")


def _on_part(function: str, role: str, parent_id: Input[str], keyword: str, name: Input[str]) -> Grant:
    keywords = _keywords(function)
    parent_keyword, parse_parent, path, parse_name = _PARTS[keyword]
    parent = keywords.parse(parent_keyword, parent_id, parse_parent)
    # Hidden, because a likely slip is to give a secret's value for its name.
    part = keywords.parse(keyword, name, parse_name, secret=keyword == "secret")
    return Grant(lift("{}/{}/{}".format, parent, path, part), azure_roles.role(role))


def _on_registry(
    function: str, role: str, registry_id: Input[str], repositories: object, verbs: Sequence[str]
) -> Grant:
    keywords = _keywords(function)
    parse = azure_roles.resource_id("a container registry", azure_roles.REGISTRY)
    named = keywords.optional("repositories", repositories, values.set_of(azure_roles.repository))
    return Grant(
        keywords.parse("registry_id", registry_id, parse),
        azure_roles.role(role),
        None if named is None else lift(azure_roles.repository_condition, named, verbs),
    )
