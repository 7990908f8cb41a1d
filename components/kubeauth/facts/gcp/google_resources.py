"""The kinds of Google's resources: how each is named, and which permissions are about it."""

from functools import cache
from typing import NamedTuple

from kubeauth.facts.actions import covers

OBJECT = "storage:Object"


class ResourceKind(NamedTuple):
    called: str
    collection: str
    """Before its name, in a path."""
    permissions: tuple[str, ...]
    """The starts of those about it or its parts, its own first. After a `*`, the kinds above it."""


def _kind(called: str, collection: str, permissions: str) -> ResourceKind:
    return ResourceKind(called, collection, tuple(permissions.split()))


_IN_BUCKET = "storage.managedFolders storage.objects storage.folders storage.multipartUploads"
KINDS = {
    "organizations:": _kind("organization", "organizations", "*"),
    "folder:": _kind("folder", "folders", "* organizations"),
    "projects:": _kind("project", "projects", "* organizations folders"),
    "serviceaccount:": _kind(
        "service account", "serviceAccounts", "iam.serviceAccounts iam.serviceAccountKeys"
    ),
    "storage:Bucket": _kind("bucket", "buckets", f"storage.buckets {_IN_BUCKET}"),
    "storage:ManagedFolder": _kind("managed folder", "managedFolders", f"- {_IN_BUCKET}"),
    OBJECT: _kind("object", "objects", f"- {_IN_BUCKET}"),
    "secretmanager:Secret": _kind("secret", "secrets", "secretmanager.secrets secretmanager.versions"),
    "dns:DnsManagedZone": _kind(
        "DNS zone",
        "managedZones",
        "dns.managedZones dns.changes dns.resourceRecordSets dns.dnsKeys dns.managedZoneOperations",
    ),
    "kms:KeyRing": _kind(
        "key ring", "keyRings", "cloudkms.keyRings cloudkms.cryptoKeys cloudkms.cryptoKeyVersions"
    ),
    "kms:CryptoKey": _kind("key", "cryptoKeys", "cloudkms.cryptoKeys cloudkms.cryptoKeyVersions"),
    "pubsub:Topic": _kind("topic", "topics", "pubsub.topics"),
    "pubsub:Subscription": _kind("subscription", "subscriptions", "pubsub.subscriptions"),
    "artifactregistry:Repository": _kind(
        "repository", "repositories", "artifactregistry.repositories artifactregistry.*"
    ),
    "bigquery:Dataset": _kind("dataset", "datasets", "bigquery.datasets bigquery.tables bigquery.*"),
    "container:Cluster": _kind("cluster", "clusters", "container.clusters container.*"),
}
"""By the kind of a grant's target."""
CONDITION_TYPES = {
    "storage.buckets": "storage.googleapis.com/Bucket",
    "storage.objects": "storage.googleapis.com/Object",
    "secretmanager.secrets": "secretmanager.googleapis.com/Secret",
    "secretmanager.versions": "secretmanager.googleapis.com/SecretVersion",
    "cloudkms.keyRings": "cloudkms.googleapis.com/KeyRing",
    "cloudkms.cryptoKeys": "cloudkms.googleapis.com/CryptoKey",
}
"""The `resource.type` of a request, by the start of its permission."""


@cache
def is_about(permission: str, kind: str) -> bool:
    """Whether it is on such a resource or on its parts. To create or list such is on the parent."""
    if kind not in KINDS:
        service = kind.partition(":")[0].lower()
        return not service or permission.startswith(service) or not any(map(permission.startswith, _SERVICES))
    own, *parts = KINDS[kind].permissions
    type, _, verb = permission.rpartition(".")
    if own == "*":
        return type.removeprefix("resourcemanager.") not in parts
    if type == own:
        return verb not in ("create", "list")
    return "*" in permission or any(covers(each, type) for each in parts)


_SERVICES = {each.partition(".")[0] for kind in KINDS.values() for each in kind.permissions} | {
    "resourcemanager"
}
