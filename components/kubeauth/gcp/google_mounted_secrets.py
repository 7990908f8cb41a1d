from collections.abc import Mapping
from typing import TypedDict

import pulumi
from pulumi import Input

from kubeauth.component.bases.mounted_secrets import MountedSecrets, Volume
from kubeauth.component.bases.secret_entries import Entry, Kind, MountedFile, SyncedSecret, parse_secrets
from kubeauth.component.children import Child, Children
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.addons import secrets_store
from kubeauth.facts.addons import secrets_store_providers as providers
from kubeauth.facts.gcp import gke, google_iam
from kubeauth.gcp import grants, members
from kubeauth.gcp.gke_workload_identity import GkeWorkloadIdentity

# The form of the name depends on the location, and is checked with it.
_KINDS = {
    "secret": Kind(
        values.text,
        {"version": providers.google_version},
        {"project": google_iam.project, "location": gke.location},
    )
}
_NO_JSON_KEYS = "is not documented for GKE's managed driver, which might mount the whole secret instead"


class MountedSecret(TypedDict, total=False):
    """A secret of Secret Manager."""

    secret: Input[str]
    """Its id; or its name, with `project`."""
    project: Input[str]
    location: Input[str]
    """Makes it a regional secret. Default: a global one."""
    version: Input[str]
    """A number or an alias. Default: `"latest"`."""
    files: Mapping[str, MountedFile]
    """The files to write, by name. Default: one with the whole value, named after the entry's key."""
    grant: bool
    """Whether to grant read access. Give False if the identity already has it. Default: True."""


class GoogleMountedSecrets(MountedSecrets):
    """Secrets of Secret Manager as files in a pod, and the role to read exactly those.

    :param identity: The identity that the pods run as. If it impersonates a Google service account, that gets
        the role.
    :param secrets: What to mount. Each key is a file name, unless its entry has `files`.
    :param managed_driver: Use GKE's Secret Manager add-on, not the open-source driver. Default: False.
    :param sync: Kubernetes Secrets to copy files to, by name. Default: none.
    :param class_name: The exact name of the SecretProviderClass, and of the volume. Default: `name`.
    :param mount_path: The folder of the files. Default: `/mnt/secrets/CLASS_NAME`.
    :param children: Options, overrides and adoption for `secret_provider_class` and `grants/KEY`; without
        impersonation, for the key ENTRY of the identity's `also_trust`, `grants/KEY@ENTRY`. Default: none.
    """

    iam_members: dict[str, pulumi.CustomResource]
    """Child. The IAM members, by their keys in `children`."""

    def __init__(
        self,
        name: str,
        *,
        identity: GkeWorkloadIdentity,
        secrets: Mapping[str, MountedSecret],
        managed_driver: bool = False,
        sync: Mapping[str, SyncedSecret] | None = None,
        class_name: Input[str] | None = None,
        mount_path: Input[str] | None = None,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        keywords = self._begin(
            "kubeauth:index:GoogleMountedSecrets", name, identity, (GkeWorkloadIdentity,), opts
        )
        is_managed = keywords.plain("managed_driver", managed_driver, values.flag)
        entries = parse_secrets(keywords, secrets, _KINDS, no_json_keys=_NO_JSON_KEYS if is_managed else None)
        volume = Volume.parse(
            keywords, name, entries, class_name=class_name, mount_path=mount_path, sync=sync
        )
        if is_managed and volume.synced:
            keywords.refuse(
                "sync",
                "is beyond GKE's managed driver",
                "Read the files, or install the open-source driver and leave out managed_driver.",
            )
        ids = {each.key: _secret_id(keywords, each) for each in entries}
        reads = {
            f"grants/{each.key}": grants.secret_read(ids[each.key], location=each.settings["location"])
            for each in entries
            if each.is_granted
        }
        wanted = members.memberships(reads, identity._grantees)
        parts = Children(keywords, children, ["secret_provider_class", *wanted])

        # The text alone: a child cannot depend on its own component.
        owner = lift(str, self.urn.future())
        self.iam_members = {
            key: members.declare_apart(keywords, name, parts, key, each, owner)
            for key, each in wanted.items()
        }
        listed = lift(providers.google_secrets, [each.stored(ids[each.key]) for each in entries])
        self._mount(
            name,
            identity,
            volume,
            parts,
            provider=secrets_store.GKE_PROVIDER if is_managed else "gcp",
            parameters={"secrets": listed},
            grants=list(self.iam_members.values()),
        )


def _secret_id(keywords: Keywords, entry: Entry) -> Input[str]:
    at, project, location = f"{entry.at}.secret", entry.settings["project"], entry.settings["location"]
    kind = "secret" if location is None else "regional_secret"
    given = keywords.parse(at, entry.name, google_iam.KINDS[kind].parse, secret=True)
    place = {key: value for key, value in entry.settings.items() if value is not None}
    keywords.derive(at, google_iam.Binding.of, kind, {"secret_id": given, **place}, "", "")
    return keywords.derive(at, providers.google_secret_id, given, project, location)
