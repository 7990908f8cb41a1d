"""Azure's and Google's answers are the same from a program, an export and Terraform."""

import json
from functools import cache

import pulumi_gcp as gcp
import pytest
from pulumi_azure_native import (
    containerregistry,
    containerservice,
    dns,
    eventhub,
    keyvault,
    servicebus,
    storage,
)

import terraform_files
from asking import access_in, answers
from azure_ids import ACCOUNT, GROUP
from cloud_grants import PROJECT, Azure, Google, email
from exports import NOW
from kubeauth import azure
from kubeauth import gcp as google
from kubeauth.check import engine
from kubeauth.check.queries import naming
from kubeauth.check.queries.access import Access
from kubeauth.facts.pulumi.state import UNKNOWN_TEXT
from kubeauth.testing import worker

STORAGE, VAULTS = "Microsoft.Storage/storageAccounts", "Microsoft.KeyVault/vaults"
BLOBS, MESSAGES = f"{STORAGE}/blobServices/containers/blobs", f"{STORAGE}/queueServices/queues/messages"
REGISTRIES = "Microsoft.ContainerRegistry/registries"
# For each grant: what it gives, and the other grants that give that too.
AZURE = {
    "storage-read": (f"{BLOBS}/read container", "storage-write"),
    "storage-write": (f"{BLOBS}/delete container",),
    "storage-queue-send": (f"{MESSAGES}/add/action queue",),
    "storage-queue-receive": (f"{MESSAGES}/process/action queue",),
    "secret-read": (f"{VAULTS}/secrets/getSecret/action secret",),
    "key-use": (f"{VAULTS}/keys/decrypt/action {GROUP}/providers/{VAULTS}/shop/keys/main",),
    "service-bus-send": ("Microsoft.ServiceBus/namespaces/messages/send/action orders",),
    "service-bus-receive": ("Microsoft.ServiceBus/namespaces/messages/receive/action orders",),
    "event-hub-send": ("Microsoft.EventHub/namespaces/messages/send/action clicks",),
    "event-hub-receive": ("Microsoft.EventHub/namespaces/messages/receive/action clicks",),
    "registry-pull": (f"{REGISTRIES}/pull/read images", "registry-push"),
    "registry-push": (f"{REGISTRIES}/push/write images",),
    "repository": (
        f"{REGISTRIES}/repositories/content/read {GROUP}/providers/{REGISTRIES}/shop/repositories/shop/api",
    ),
    "dns-edit": ("Microsoft.Network/dnsZones/A/write zone",),
}
NOT_IN_AZURE = (
    f"{BLOBS}/read {ACCOUNT}/blobServices/default/containers/other",
    f"{REGISTRIES}/repositories/content/read {GROUP}/providers/{REGISTRIES}/shop/repositories/shop",
    f"{VAULTS}/secrets/setSecret/action *",
    "Microsoft.Authorization/roleAssignments/write *",
)
GOOGLE = {
    "storage-read": ("storage.objects.get bucket", "storage-write"),
    "storage-write": ("storage.objects.delete bucket",),
    "folder": ("storage.objects.get gs://shared/reports/a.csv",),
    "secret-read": ("secretmanager.versions.access secret",),
    "key-use": ("cloudkms.cryptoKeyVersions.useToDecrypt key",),
    "pubsub-publish": ("pubsub.topics.publish topic",),
    "pubsub-receive": ("pubsub.subscriptions.consume subscription",),
    "registry-pull": ("artifactregistry.repositories.downloadArtifacts images", "registry-push"),
    "registry-push": ("artifactregistry.repositories.uploadArtifacts images",),
    "dns-edit": ("dns.changes.create zone",),
    "project-role": (f"cloudsql.instances.connect projects/{PROJECT}/instances/db",),
}
NOT_IN_GOOGLE = (
    "storage.objects.get gs://shared/other/a.csv",
    f"secretmanager.versions.access projects/{PROJECT}/secrets/other",
    "secretmanager.versions.add *",
    "*.setIamPolicy *",
)


def on_azure():
    grants, group = azure.grants, {"resource_group_name": "data"}
    cluster = containerservice.ManagedCluster("aks", oidc_issuer_profile={"enabled": True}, **group)
    account = storage.StorageAccount(
        "store", account_name="shop", kind="StorageV2", sku={"name": "Standard_LRS"}, **group
    )
    container = storage.BlobContainer("container", account_name=account.name, **group)
    queue = storage.Queue("queue", account_name=account.name, **group)
    settings = {
        "enable_rbac_authorization": True,
        "tenant_id": "t",
        "sku": {"family": "A", "name": "standard"},
    }
    vault = keyvault.Vault("vault", vault_name="shop", properties=settings, **group)
    secret = keyvault.Secret("secret", vault_name=vault.name, properties={}, **group)
    orders = servicebus.Queue("orders", namespace_name="bus", **group)
    clicks = eventhub.EventHub("clicks", namespace_name="hubs", **group)
    images = containerregistry.Registry("images", registry_name="shop", sku={"name": "Basic"}, **group)
    made = {
        "storage-read": grants.storage_read(account.id, container.name),
        "storage-write": grants.storage_write(account.id, container.name),
        "storage-queue-send": grants.storage_queue_send(account.id, queue.name),
        "storage-queue-receive": grants.storage_queue_receive(account.id, queue.name),
        "secret-read": grants.secret_read(vault.id, secret.name),
        "key-use": grants.key_use(vault.id, "main"),
        "service-bus-send": grants.service_bus_send(orders.id),
        "service-bus-receive": grants.service_bus_receive(orders.id),
        "event-hub-send": grants.event_hub_send(clicks.id),
        "event-hub-receive": grants.event_hub_receive(clicks.id),
        "registry-pull": grants.registry_pull(images.id),
        "registry-push": grants.registry_push(images.id),
        "repository": grants.registry_pull(images.id, repositories=["shop/api"]),
        "dns-edit": grants.dns_edit(dns.Zone("zone", zone_name="a.example", **group).id),
    }
    issuer = cluster.oidc_issuer_profile.issuer_url
    for name, grant in made.items():
        azure.AzureWorkloadIdentity(
            name,
            namespace="shop",
            service_account=name,
            oidc_issuer_url=issuer,
            grants={"it": grant},
            **group,
        )


def on_google(impersonate):
    grants, here = google.grants, {"location": "europe-west1"}
    cluster = gcp.container.Cluster("gke", project=PROJECT, enable_autopilot=True, **here)
    bucket = gcp.storage.Bucket("bucket", uniform_bucket_level_access=True, **here).name
    secret = gcp.secretmanager.Secret("secret", secret_id="db", replication={"auto": {}})
    key = gcp.kms.CryptoKey("key", key_ring=gcp.kms.KeyRing("ring", **here).id)
    topic = gcp.pubsub.Topic("topic")
    images = gcp.artifactregistry.Repository("images", repository_id="shop", format="DOCKER", **here)
    made = {
        "storage-read": grants.storage_read(bucket),
        "storage-write": grants.storage_write(bucket),
        "folder": grants.storage_read("shared", managed_folder="reports/"),
        "secret-read": grants.secret_read(secret.id),
        "key-use": grants.key_use(key.id),
        "pubsub-publish": grants.pubsub_publish(topic.name),
        "pubsub-receive": grants.pubsub_receive(gcp.pubsub.Subscription("subscription", topic=topic.id).id),
        "registry-pull": grants.registry_pull(images.id),
        "registry-push": grants.registry_push(images.name, **here),
        "dns-edit": grants.dns_edit(gcp.dns.ManagedZone("zone", dns_name="a.example.").name),
        "project-role": grants.project_role(PROJECT, "roles/cloudsql.client"),
    }
    shared = {"workload_pool": cluster.workload_identity_config.workload_pool, "impersonate": impersonate}
    for name, grant in made.items():
        google.GkeWorkloadIdentity(
            name, namespace="shop", service_account=name, grants={"it": grant}, **shared
        )


SETUPS = {
    "azure": (on_azure, AZURE, NOT_IN_AZURE, "yes, indirect"),
    "google": (lambda: on_google(False), GOOGLE, NOT_IN_GOOGLE, "yes"),
    "google account": (lambda: on_google(True), GOOGLE, NOT_IN_GOOGLE, "yes, indirect"),
}


@cache
def declared(setup):
    """As a program under mocks, as the export of a deploy that gave the same values, and as a preview."""
    config = {"gcp:project": PROJECT, "azure-native:subscriptionId": GROUP.split("/")[2]}
    document = worker.declare(SETUPS[setup][0], "test", config, {"stacks": [], "resources": []})
    export = {"version": 3, "deployment": document["deployment"]}
    preview = {"steps": list(map(created, document["deployment"]["resources"]))}
    forms = {"program": document, "export": export, "preview": preview}
    return {form: access_in(json.dumps(each)) for form, each in forms.items()}


def created(resource):
    """In a first preview, what is made from another resource is not known."""
    later = [key for key, urns in resource.get("propertyDependencies", {}).items() if urns]
    inputs = resource.get("inputs", {}) | dict.fromkeys(set(later) - {"metadata"}, UNKNOWN_TEXT)
    state = resource | {"id": None, "inputs": inputs, "outputs": {}}
    return {"op": "create", "urn": resource["urn"], "newState": state}


@pytest.mark.parametrize("form", ["program", "export"])
@pytest.mark.parametrize("setup", SETUPS)
def test_a_components_grant_gives_what_it_says_and_no_more(setup, form):
    _, granted, not_granted, verdict = SETUPS[setup]
    access = declared(setup)[form]
    assert access.graph.model.sources[0].kind == form

    def accounts(question):
        found = answers(access, question).items()
        return {
            title.split("/")[2]: each for title, each in found if title.startswith("ServiceAccount/shop/")
        }

    for name, (question, *others) in granted.items():
        assert accounts(question) == dict.fromkeys([name, *others], verdict), question
    for question in not_granted:
        assert accounts(question) == {}, question


@pytest.mark.parametrize("setup", SETUPS)
def test_a_first_preview_leaves_no_account_out(setup):
    for name, (question, *_) in SETUPS[setup][1].items():
        assert f"ServiceAccount/shop/{name}" in answers(declared(setup)["preview"], question), question


def own_rights(access):
    return {
        each.title: {held.right for held in access.what_can(each)}
        for each in access.subjects
        if each.is_listed
    }


@pytest.mark.parametrize("setup", SETUPS)
def test_a_program_and_its_export_name_the_same_rights(setup):
    program, export = (own_rights(declared(setup)[form]) for form in ("program", "export"))
    assert len(program) >= len(SETUPS[setup][1])
    assert program == export


AZURE_SOURCE = """
provider "azurerm" { subscription_id = "22222222-2222-4222-8222-222222222222" }
resource "azurerm_kubernetes_cluster" "it" {
  name                = "prod"
  resource_group_name = "data"
  oidc_issuer_enabled = true
}
resource "azurerm_user_assigned_identity" "it" {
  name                = "api"
  resource_group_name = "ids"
}
resource "azurerm_federated_identity_credential" "it" {
  parent_id = azurerm_user_assigned_identity.it.id
  issuer    = azurerm_kubernetes_cluster.it.oidc_issuer_url
  subject   = "system:serviceaccount:shop:api"
  audience  = ["api://AzureADTokenExchange"]
}
resource "azurerm_storage_account" "it" {
  name                = "shop"
  resource_group_name = "data"
}
resource "azurerm_storage_container" "files" {
  name               = "files"
  storage_account_id = azurerm_storage_account.it.id
}
resource "azurerm_management_group" "it" {
  name             = "shops"
  subscription_ids = ["22222222-2222-4222-8222-222222222222"]
}
resource "azurerm_role_definition" "it" {
  name  = "own"
  scope = azurerm_management_group.it.id
  permissions {
    data_actions     = ["Microsoft.Storage/*"]
    not_data_actions = ["*/delete"]
  }
}
resource "azurerm_role_assignment" "it" {
  principal_id       = azurerm_user_assigned_identity.it.principal_id
  role_definition_id = azurerm_role_definition.it.role_definition_resource_id
  scope              = azurerm_management_group.it.id
}
"""
GOOGLE_SOURCE = """
provider "google" { project = "shop-prod" }
resource "google_container_cluster" "it" {
  name             = "prod"
  enable_autopilot = true
}
resource "google_service_account" "it" { account_id = "api" }
resource "google_service_account_iam_member" "it" {
  service_account_id = google_service_account.it.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "serviceAccount:shop-prod.svc.id.goog[shop/api]"
}
resource "google_folder" "it" { parent = "organizations/7" }
resource "google_project" "it" {
  project_id = "shop-prod"
  folder_id  = google_folder.it.name
}
resource "google_pubsub_topic" "orders" { name = "orders" }
resource "google_project_iam_custom_role" "it" {
  role_id     = "own"
  permissions = ["pubsub.topics.publish", "pubsub.topics.delete"]
}
resource "google_cloud_identity_group" "it" {
  group_key { id = "devs@example.com" }
}
resource "google_cloud_identity_group_membership" "it" {
  group = google_cloud_identity_group.it.id
  preferred_member_key { id = google_service_account.it.email }
}
resource "google_organization_iam_member" "it" {
  org_id = "7"
  role   = "roles/pubsub.viewer"
  member = "group:devs@example.com"
}
resource "google_project_iam_member" "it" {
  role   = google_project_iam_custom_role.it.id
  member = google_service_account.it.member
}
resource "google_iam_deny_policy" "it" {
  parent = urlencode("cloudresourcemanager.googleapis.com/projects/shop-prod")
  rules {
    deny_rule {
      denied_principals  = ["principalSet://goog/public:all"]
      denied_permissions = ["pubsub.googleapis.com/topics.delete"]
    }
  }
}
"""


def of_terraform(folder, source):
    return engine.link(terraform_files.read(folder, source), NOW).graph.part(Access)


def rights_of(access, name):
    return [each for each in access.rights(naming.named(access.subjects, name)[0]) if each.answer.is_yes]


def test_azure_in_terraform(tmp_path):
    access = of_terraform(tmp_path, AZURE_SOURCE)
    expected = {"AzureIdentity/api": "yes", "ServiceAccount/shop/api": "yes, indirect"}
    assert answers(access, f"{BLOBS}/read azurerm_storage_container.files") == expected
    assert answers(access, f"{BLOBS}/delete azurerm_storage_container.files") == {}
    export = Azure().define("own", {"dataActions": ["Microsoft.Storage/*"], "notDataActions": ["*/delete"]})
    export.assign("api", "own", "/providers/Microsoft.Management/managementGroups/shops")
    assert rights_of(access, "AzureIdentity/api") == rights_of(access_in(export), "AzureIdentity/api") != []


MORE_OF_AZURE = """
data "azuread_user" "ann" { user_principal_name = "ann@example.com" }
resource "azurerm_storage_container" "old" {
  name                 = "old"
  storage_account_name = azurerm_storage_account.it.name
}
resource "azurerm_storage_container" "site" {
  name                  = "site"
  storage_account_id    = azurerm_storage_account.it.id
  container_access_type = "blob"
}
resource "azurerm_role_assignment" "more" {
  for_each = {
    ann   = data.azuread_user.ann.object_id
    nodes = azurerm_kubernetes_cluster.it.kubelet_identity[0].object_id
  }
  principal_id         = each.value
  role_definition_name = "Storage Blob Data Owner"
  scope                = azurerm_storage_container.old.resource_manager_id
}
"""


def test_azures_users_and_containers_in_terraform(tmp_path):
    access = of_terraform(tmp_path, AZURE_SOURCE + MORE_OF_AZURE)
    owners = dict.fromkeys(
        ("AzurePrincipal/ann@example.com", "AzureIdentity/kubelet identity of prod"), "yes"
    )
    assert answers(access, f"{BLOBS}/delete old") == owners
    assert answers(access, f"{BLOBS}/delete files") == {}
    assert answers(access, f"{BLOBS}/delete shop/blobServices/default/containers/old") == owners
    public = answers(access, f"{BLOBS}/read site")
    assert public["Anyone/azure"] == public["AzurePrincipal/ann@example.com"] == "unknown"
    assert "Anyone/azure" not in answers(access, f"{BLOBS}/read files")


def test_google_in_terraform(tmp_path):
    access, api = of_terraform(tmp_path, GOOGLE_SOURCE), f"GoogleServiceAccount/{email('api')}"
    expected = {api: "yes", "ServiceAccount/shop/api": "yes, indirect"}
    assert answers(access, "pubsub.topics.publish google_pubsub_topic.orders") == expected
    assert answers(access, "pubsub.topics.get orders") == expected | {
        "GooglePrincipal/group:devs@example.com": "yes"
    }
    assert answers(access, "pubsub.topics.delete orders") == {}
    export = Google().grant("api", "pubsub.publisher", project=PROJECT)
    assert rights_of(access, api) == rights_of(access_in(export), api) != []
