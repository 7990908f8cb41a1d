from collections.abc import Mapping

import pulumi
import pulumi_gcp as gcp
from pulumi import Input, Output

from kubeauth.component.children import Child
from kubeauth.component.earlier_state import Record
from kubeauth.component.key_guards import EncryptionKeyComponent, GuardedChildren, fixed
from kubeauth.component.outputs import after, lift
from kubeauth.facts import values
from kubeauth.facts.gcp import gke, gke_keys
from kubeauth.gcp.member_edits import MEMBER, keep_shared

_DAY = 86400
_LONGEST_DESTROY_SCHEDULE = 120 * _DAY
_FIXED = (
    "cryptoKeyBackend",
    "destroyScheduledDuration",
    "importOnly",
    "keyRing",
    "name",
    "purpose",
    "skipInitialVersionCreation",
    "versionTemplate",
)


class GkeEncryptionKey(EncryptionKeyComponent):
    """A Cloud KMS key for a GKE cluster's Secrets, its grant, and a lien on its project.

    :param location: The cluster's region or zone.
    :param project: The id of the key's project. Default: the provider's.
    :param project_number: That project's number. Default: it is looked up.
    :param cluster_project_number: The number of the cluster's project, whose GKE service agent is granted the
        key. Default: the key's project.
    :param rotation_days: How often Cloud KMS makes a new version, 2 to 36500. Default: 90.
    :param labels: The key's labels. Default: none.
    :param release: Lifts Pulumi's protection and the deletion policy, so that a later update can delete the
        lien and destroy the key. Default: `False`.
    :param children: Options, overrides and adoption for `key_ring`, `key`, `grant` and `lien`. Default: none.
    """

    cluster_config: "gcp.container.ClusterDatabaseEncryptionArgsDict"
    """The cluster's `database_encryption`."""
    key_id: Output[str]
    """The key's full name. Whatever uses it waits for the grant."""
    key_ring: gcp.kms.KeyRing
    """Child. Holds the key."""
    key: gcp.kms.CryptoKey
    """Child. The Cloud KMS key."""
    grant: gcp.kms.CryptoKeyIAMMember
    """Child. Lets GKE's service agent use the key."""
    lien: gcp.resourcemanager.Lien
    """Child. Keeps the key's project from being deleted."""

    _CLUSTER_TYPE = "gcp:container/cluster:Cluster"
    _KEY_TYPE = "gcp:kms/cryptoKey:CryptoKey"

    def __init__(
        self,
        name: str,
        *,
        location: Input[str],
        project: Input[str] | None = None,
        project_number: Input[str] | None = None,
        cluster_project_number: Input[str] | None = None,
        rotation_days: Input[int] = 90,
        labels: Input[Mapping[str, Input[str]]] | None = None,
        release: bool = False,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:GkeEncryptionKey", name, opts)
        keywords = self._keywords
        keywords.plain("name", name, gke_keys.auto_named_google_key)
        region = keywords.parse("location", location, gke_keys.gke_key_location)
        project = keywords.optional("project", project, gke.project_id)
        number = keywords.optional("project_number", project_number, gke.project_number)
        of_cluster = keywords.optional("cluster_project_number", cluster_project_number, gke.project_number)
        rotation_days = keywords.parse("rotation_days", rotation_days, values.whole_number(2, 36500))
        labels = keywords.optional("labels", labels, values.string_map)
        parts = GuardedChildren(keywords, children, ["key_ring", "key", "grant", "lien"], release)

        self.key_ring = gcp.kms.KeyRing(
            name,
            location=region,
            project=project,
            opts=parts.options("key_ring", own=fixed("location", "name", "project")),
        )
        home: Output[str] = after(
            parts.unchanged("project", project, self.key_ring.project),
            parts.unchanged("location", region, self.key_ring.location),
        )
        if number is None:
            invoke = pulumi.InvokeOutputOptions(parent=self)
            number = gcp.organizations.get_project_output(project_id=home, opts=invoke).number
        ring_id: Output[str] = after(self.key_ring.id, home)
        self.key = gcp.kms.CryptoKey(
            name,
            key_ring=ring_id,
            purpose="ENCRYPT_DECRYPT",
            rotation_period=lift(lambda days: f"{days * _DAY}s", rotation_days),
            destroy_scheduled_duration=f"{_LONGEST_DESTROY_SCHEDULE}s",
            deletion_policy="DELETE" if parts.released else "PREVENT",
            labels=labels,
            opts=parts.options("key", own=fixed(*_FIXED)),
        )
        self.grant = gcp.kms.CryptoKeyIAMMember(
            name,
            crypto_key_id=self.key.id,
            role=gke_keys.GKE_KEY_ROLE,
            member=lift(gke_keys.gke_agent, number if of_cluster is None else of_cluster),
            # Another spelling of the key would replace it, and deleting the old one would end the binding.
            opts=parts.options("grant", keep={"cryptoKeyId": None}, checks=[MEMBER]),
        )
        keep_shared(self)
        self.lien = gcp.resourcemanager.Lien(
            name,
            parent=Output.concat("projects/", number),
            restrictions=[gke_keys.GOOGLE_LIEN_RESTRICTION],
            origin="kubeauth",
            reason=f"This project holds the key that encrypts a GKE cluster's Secrets ({name}).",
            opts=parts.options("lien", depends_on=[self.key], own=fixed("origin", "parent", "reason")),
        )
        self.key_id = after(self.key.id, self.grant, self.lien)
        self.cluster_config = {"state": "ENCRYPTED", "key_name": self.key_id}
        self.register_outputs({"keyId": self.key_id})

    def _key_id(self, key: Record) -> str:
        return f"{key.output('keyRing')}/cryptoKeys/{key.output('name')}"
