"""Roles for the `grants` of a GkeWorkloadIdentity, each on one resource.

Name a resource by its id, which holds its project, or by its short name. A short name is looked for in
`project`, or else in the provider's project. The cluster's project is not a default.
"""

from pulumi import Input

from kubeauth.component.keywords import Keywords
from kubeauth.facts.gcp import gke, google_iam
from kubeauth.gcp.grant import Grant

__all__ = [
    "dns_edit",
    "key_use",
    "project_role",
    "pubsub_publish",
    "pubsub_receive",
    "registry_pull",
    "registry_push",
    "secret_read",
    "storage_read",
    "storage_write",
]

_PLACES = {
    "project": google_iam.project,
    "location": gke.location,
    "managed_folder": google_iam.managed_folder,
}


def storage_read(bucket: Input[str], *, managed_folder: Input[str] | None = None) -> Grant:
    """List and read the objects of a bucket, or of one managed folder in it."""
    return _storage("storage_read", "roles/storage.objectViewer", bucket, managed_folder)


def storage_write(bucket: Input[str], *, managed_folder: Input[str] | None = None) -> Grant:
    """List, read, write and delete the objects of a bucket or managed folder, but not change their access."""
    return _storage("storage_write", "roles/storage.objectUser", bucket, managed_folder)


def secret_read(
    secret: Input[str], *, project: Input[str] | None = None, location: Input[str] | None = None
) -> Grant:
    """Read the versions of a Secret Manager secret. `location` makes it a regional one."""
    kind = "secret" if location is None else "regional_secret"
    role = google_iam.SECRET_ACCESSOR
    return _grant("secret_read", kind, role, "secret", secret, project=project, location=location)


def key_use(key: Input[str]) -> Grant:
    """Encrypt and decrypt with a Cloud KMS key."""
    return _grant("key_use", "key", "roles/cloudkms.cryptoKeyEncrypterDecrypter", "key", key)


def pubsub_publish(topic: Input[str], *, project: Input[str] | None = None) -> Grant:
    """Publish to a Pub/Sub topic."""
    return _grant("pubsub_publish", "topic", "roles/pubsub.publisher", "topic", topic, project=project)


def pubsub_receive(subscription: Input[str], *, project: Input[str] | None = None) -> Grant:
    """Receive and acknowledge the messages of a Pub/Sub subscription."""
    kind, role = "subscription", "roles/pubsub.subscriber"
    return _grant("pubsub_receive", kind, role, kind, subscription, project=project)


def registry_pull(
    repository: Input[str], *, project: Input[str] | None = None, location: Input[str] | None = None
) -> Grant:
    """Read an Artifact Registry repository from a pod. The pod's own image is pulled by the node."""
    kind, role = "repository", "roles/artifactregistry.reader"
    return _grant("registry_pull", kind, role, kind, repository, project=project, location=location)


def registry_push(
    repository: Input[str], *, project: Input[str] | None = None, location: Input[str] | None = None
) -> Grant:
    """Read and write an Artifact Registry repository."""
    kind, role = "repository", "roles/artifactregistry.writer"
    return _grant("registry_push", kind, role, kind, repository, project=project, location=location)


def dns_edit(zone: Input[str], *, project: Input[str] | None = None) -> Grant:
    """Change the records of a Cloud DNS zone. Google's role can also delete it, but not list zones."""
    return _grant("dns_edit", "zone", google_iam.DNS_ADMIN, "zone", zone, project=project)


def project_role(project: Input[str], role: Input[str]) -> Grant:
    """Any role, on everything in a project."""
    parsed = Keywords.of_function("grants.project_role").parse("role", role, google_iam.role)
    return _grant("project_role", "project", parsed, "project", project)


def _storage(function: str, role: str, bucket: object, folder: object) -> Grant:
    kind = "bucket" if folder is None else "managed_folder"
    return _grant(function, kind, role, "bucket", bucket, managed_folder=folder)


def _grant(
    function: str, kind: str, role: Input[str], keyword: str, thing: object, **places: object
) -> Grant:
    # Each value goes on as it is spelled: another spelling could replace a member that is being adopted.
    keywords, spec = Keywords.of_function(f"grants.{function}"), google_iam.KINDS[kind]
    scope = {spec.keyword: keywords.parse(keyword, thing, spec.parse)}
    for name, value in places.items():
        if value is not None:
            scope[name] = keywords.parse(name, value, _PLACES[name])
    keywords.derive(keyword, google_iam.Binding.of, kind, scope, "", "")
    return Grant(kind, role, scope)
