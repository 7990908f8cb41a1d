from collections.abc import Mapping
from typing import TypedDict
from weakref import WeakKeyDictionary

import pulumi
from pulumi import Input
from pulumi_azure_native.authorization import RoleAssignment

from kubeauth.azure import grants
from kubeauth.azure.assignments import Assignments, Grant
from kubeauth.azure.azure_workload_identity import AzureWorkloadIdentity
from kubeauth.component.bases.mounted_secrets import MountedSecrets, Volume
from kubeauth.component.bases.secret_entries import Entry, Kind, MountedFile, SyncedSecret, parse_secrets
from kubeauth.component.children import Child, Children
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.facts.addons import secrets_store_providers as providers
from kubeauth.facts.azure import azure_roles, kubelogin
from kubeauth.facts.azure.workload_identity import AZURE_AUDIENCE, SOVEREIGN_AUDIENCES
from kubeauth.facts.values import Invalid

_KINDS = dict.fromkeys(
    providers.AZURE_TYPES, Kind(azure_roles.vault_object_name, {"version": providers.azure_version})
)
_vault_id = azure_roles.resource_id("a Key Vault", azure_roles.KEY_VAULT)
# The scopes and roles of each identity, by who assigns it.
_ASSIGNED: WeakKeyDictionary[AzureWorkloadIdentity, dict[str, list[Input[str]]]] = WeakKeyDictionary()


class MountedSecret(TypedDict, total=False):
    """A secret, a key or a certificate, by its name in the vault."""

    secret: Input[str]
    """Under a certificate's name, this is the certificate with its private key."""
    key: Input[str]
    """Instead, the public part of a key."""
    certificate: Input[str]
    """Instead, a certificate without its private key."""
    version: Input[str]
    """Default: the current one."""
    files: Mapping[str, MountedFile]
    """The files to write, by name. Default: one with the whole value, named after the entry's key."""
    grant: bool
    """Whether to grant read access. Give False if the identity already has it. Default: True."""


class AzureMountedSecrets(MountedSecrets):
    """Secrets, keys and certificates of a Key Vault as files in a pod, and the roles to read exactly those.

    :param identity: The identity that the pods run as.
    :param key_vault_id: The vault's resource id. It must use Azure RBAC, unless nothing is granted here.
    :param secrets: What to mount. Each key is a file name, unless its entry has `files`.
    :param cloud: The vault's cloud, like `"AzureChinaCloud"`. Default: the one the provider is set up for.
    :param sync: Kubernetes Secrets to copy files to, by name. Default: none.
    :param class_name: The exact name of the SecretProviderClass, and of the volume. Default: `name`.
    :param mount_path: The folder of the files. Default: `/mnt/secrets/CLASS_NAME`.
    :param children: Options, overrides and adoption for `secret_provider_class` and `grants/KEY`.
        Default: none.
    """

    assignments: dict[str, RoleAssignment]
    """Child. The role assignments, by their keys in `secrets`."""

    def __init__(
        self,
        name: str,
        *,
        identity: AzureWorkloadIdentity,
        key_vault_id: Input[str],
        secrets: Mapping[str, MountedSecret],
        cloud: Input[str] | None = None,
        sync: Mapping[str, SyncedSecret] | None = None,
        class_name: Input[str] | None = None,
        mount_path: Input[str] | None = None,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        keywords = self._begin(
            "kubeauth:index:AzureMountedSecrets", name, identity, (AzureWorkloadIdentity,), opts
        )
        keywords.derive("identity", _check_audience, keywords, identity._audience)
        vault = keywords.parse("key_vault_id", key_vault_id, _vault_id)
        entries = parse_secrets(keywords, secrets, _KINDS, no_json_keys="is beyond Azure's provider")
        volume = Volume.parse(
            keywords, name, entries, class_name=class_name, mount_path=mount_path, sync=sync
        )
        parameters = {
            "clientID": identity.client_id,
            "tenantID": identity.tenant_id,
            "keyvaultName": lift(lambda id: id.rpartition("/")[2], vault),
            "objects": lift(providers.azure_objects, [each.stored() for each in entries]),
        }
        if cloud is not None:
            parameters["cloudName"] = keywords.parse("cloud", cloud, kubelogin.cloud)
        wanted = {each.key: _read(vault, each) for each in entries if each.is_granted}
        _refuse_shared(keywords, identity, wanted)
        granted = Assignments(keywords, "secrets", wanted)
        parts = Children(keywords, children, ["secret_provider_class", *granted.child_keys])

        self.assignments = granted.declare(name, parts, identity.principal_id)
        self._mount(
            name,
            identity,
            volume,
            parts,
            provider="azure",
            parameters=parameters,
            grants=list(self.assignments.values()),
        )


def _check_audience(keywords: Keywords, audience: str) -> None:
    if audience in SOVEREIGN_AUDIENCES:
        # Which one AKS's own add-on uses in those clouds is not known.
        keywords.warn(
            "the identity accepts only its cloud's audience, and the upstream provider logs in with "
            f"{AZURE_AUDIENCE!r} in every cloud. If the mount fails with AADSTS700212, leave out audience."
        )
    elif audience != AZURE_AUDIENCE:
        raise Invalid(
            "is an audience that the mount cannot use: "
            f"Azure's provider always logs in with {AZURE_AUDIENCE!r}",
            "Leave out the AzureWorkloadIdentity's audience.",
            culprit=audience,
        )


def _read(vault: Input[str], entry: Entry) -> Grant:
    if entry.kind == "secret":
        return grants.secret_read(vault, entry.name)
    return grants.role(lift("{}/{}s/{}".format, vault, entry.kind, entry.name), "Key Vault Certificate User")


def _refuse_shared(keywords: Keywords, identity: AzureWorkloadIdentity, wanted: Mapping[str, Grant]) -> None:
    """Azure has a role on a scope once. If it were shared, its owner could end the other's access."""
    assigned = _ASSIGNED.setdefault(
        identity,
        {
            f"the identity's grants[{key!r}]": [each.scope, each.role]
            for key, each in identity._grants.items()
        },
    )
    for key, grant in wanted.items():
        keywords.derive(f"secrets[{key!r}]", _refuse_same, grant.scope, grant.role, dict(assigned))
        assigned[f"secrets[{key!r}] of {keywords.label}"] = [grant.scope, grant.role]


def _refuse_same(scope: str, role: str, assigned: Mapping[str, list[str]]) -> None:
    for holder, theirs in assigned.items():
        if azure_roles.granted(scope, role) == azure_roles.granted(*theirs):
            raise Invalid(
                f"needs the same assignment as {holder}, and Azure refuses a second",
                "Give it once, with several files; or have it in the identity's grants, "
                "and set 'grant': False wherever it is mounted.",
            )
