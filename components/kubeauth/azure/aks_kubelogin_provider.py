import os
from collections.abc import Mapping
from typing import Literal

import pulumi
from pulumi import Input

from kubeauth.azure import aks_cluster
from kubeauth.azure.key_vault import KeyVaultSecret, read_secret
from kubeauth.component.bases.exec_provider import ExecProvider, executable
from kubeauth.component.children import Child
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.azure import kubelogin

Login = Literal["spn", "workloadidentity", "msi", "azurecli", "azd", "devicecode", "interactive"]

_SPN_CREDENTIALS = (
    "client_secret",
    "client_secret_from_key_vault",
    "client_secret_from_env",
    "client_certificate_path",
)
_LOGIN_BY_CREDENTIAL = {**dict.fromkeys(_SPN_CREDENTIALS, "spn"), "federated_token_file": "workloadidentity"}
_SIGNED_IN_ELSEWHERE = ("azurecli", "azd")


class AksKubeloginProvider(ExecProvider):
    """A Kubernetes provider that logs in to an Entra-integrated AKS cluster through kubelogin.

    :param resource_group_name: The cluster's resource group; goes with `cluster_name`. Default: none.
    :param cluster_name: The cluster, whose server, CA and tenant are looked up. Default: none.
    :param server: The API server's address, instead of the look-up. Default: looked up.
    :param certificate_authority: The CA, as PEM or base64 of it; goes with `server`. Default: looked up.
    :param login: kubelogin's login mode. Default: `"spn"` with a secret or certificate,
        `"workloadidentity"` with a token file, otherwise `"azurecli"`.
    :param tenant_id: Default: the cluster's; for `"azurecli"`, the one that is signed in.
    :param client_id: The service principal or identity. Default: the environment's for `"workloadidentity"`,
        the system-assigned one for `"msi"`.
    :param client_id_from_key_vault: A Key Vault secret that holds the client id. Default: none.
    :param client_secret: The service principal's secret; encrypted in state. Default: none.
    :param client_secret_from_key_vault: A Key Vault secret that holds the client secret. Default: none.
    :param client_secret_from_env: Keep the secret out of the state. kubelogin then reads
        `AZURE_CLIENT_SECRET` or `AAD_SERVICE_PRINCIPAL_CLIENT_SECRET` from the environment. Default: False.
    :param client_certificate_path: The service principal's PEM or PFX file, on the machine that runs Pulumi.
        Default: none.
    :param client_certificate_password: The PFX file's password. Default: kubelogin reads it from the
        environment.
    :param federated_token_file: The token file for workload identity. Default: kubelogin reads it from the
        environment.
    :param environment: `"AzurePublicCloud"`, `"AzureChinaCloud"` or `"AzureUSGovernmentCloud"`.
        Default: the cloud that the server's domain belongs to.
    :param server_id: The audience of the token. Default: that of AKS.
    :param command: kubelogin's name, or its path from the program's folder. Default: `"kubelogin"`.
    :param exec_api_version: `"v1beta1"` or `"v1"`. Default: `"v1beta1"`.
    :param cluster_identifier: While this stays the same, no change replaces the provider's resources.
        Default: `aks:GROUP/NAME` or `aks:HOST:PORT`, in lower case. Required if you give both `cluster_name`
        and `server`.
    :param namespace: The provider's default namespace. Default: `"default"`.
    :param children: Options, overrides and adoption for `provider`. Default: none.
    """

    def __init__(
        self,
        name: str,
        *,
        resource_group_name: Input[str] | None = None,
        cluster_name: Input[str] | None = None,
        server: Input[str] | None = None,
        certificate_authority: Input[str] | None = None,
        login: Login | None = None,
        tenant_id: Input[str] | None = None,
        client_id: Input[str] | None = None,
        client_id_from_key_vault: KeyVaultSecret | None = None,
        client_secret: Input[str] | None = None,
        client_secret_from_key_vault: KeyVaultSecret | None = None,
        client_secret_from_env: bool = False,
        client_certificate_path: Input[str] | None = None,
        client_certificate_password: Input[str] | None = None,
        federated_token_file: Input[str] | None = None,
        environment: Input[str] | None = None,
        server_id: Input[str] = kubelogin.AKS_SERVER_ID,
        command: str | os.PathLike[str] = "kubelogin",
        exec_api_version: Literal["v1beta1", "v1"] = "v1beta1",
        cluster_identifier: Input[str] | None = None,
        namespace: Input[str] | None = None,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:AksKubeloginProvider", name, opts)
        keywords = self._keywords
        look_up = pulumi.InvokeOutputOptions(parent=self, depends_on=opts.depends_on if opts else None)
        named = keywords.both_or_neither(resource_group_name=resource_group_name, cluster_name=cluster_name)
        addressed = keywords.both_or_neither(server=server, certificate_authority=certificate_authority)
        if not named and not addressed:
            keywords.refuse(
                "cluster_name",
                "is missing",
                "Give resource_group_name and cluster_name, or server and certificate_authority.",
            )
        if named and addressed and cluster_identifier is None:
            keywords.refuse(
                "cluster_identifier",
                "is missing: both the names and the server could give it, "
                "and a change replaces every resource",
                "Give the value that this provider has had (see its outputs), "
                "or for a new one any fixed text.",
            )
        credential = keywords.at_most_one(
            client_secret=client_secret,
            client_secret_from_key_vault=client_secret_from_key_vault,
            client_secret_from_env=keywords.plain(
                "client_secret_from_env", client_secret_from_env, values.flag, secret=True
            ),
            client_certificate_path=client_certificate_path,
            federated_token_file=federated_token_file,
        )
        client = keywords.at_most_one(client_id=client_id, client_id_from_key_vault=client_id_from_key_vault)
        mode = _login_mode(keywords, login, credential, client, has_tenant=named or tenant_id is not None)
        if client_certificate_password is not None and client_certificate_path is None:
            keywords.refuse(
                "client_certificate_password", "has no certificate", "Give client_certificate_path."
            )
        api_version = keywords.plain("exec_api_version", exec_api_version, kubelogin.exec_api_version)
        kubelogin_path = executable(keywords, command, kubelogin.INSTALL_HINT)
        if client_secret_from_env:
            _warn_of_missing_secret(keywords)

        tenant = keywords.optional("tenant_id", tenant_id, kubelogin.entra_id)
        if named:
            group = keywords.parse("resource_group_name", resource_group_name, kubelogin.resource_name)
            cluster = keywords.parse("cluster_name", cluster_name, kubelogin.resource_name)
            # The Azure CLI refuses a tenant where it is signed in as a managed identity.
            if tenant is None and mode not in ("azurecli", "msi"):
                tenant = aks_cluster.tenant(keywords, group, cluster, look_up)
        if addressed:
            self._take_address(keywords, server, certificate_authority)
        else:
            self.server, self.certificate_authority = aks_cluster.address(keywords, group, cluster, look_up)
        # From the names if possible: a look-up is unknown in some previews, and then protects nothing.
        if cluster_identifier is not None:
            identifier = keywords.parse("cluster_identifier", cluster_identifier, values.text)
        elif named:
            identifier = lift(kubelogin.identifier_by_name, group, cluster)
        else:
            identifier = self.server.apply(kubelogin.identifier_by_server)

        if client_id_from_key_vault is not None:
            client_id = read_secret(keywords, "client_id_from_key_vault", client_id_from_key_vault, look_up)
        elif client_id is None and mode in kubelogin.INTERACTIVE_LOGINS:
            client_id = kubelogin.AKS_CLIENT_ID
        if client_secret_from_key_vault is not None:
            client_secret = read_secret(
                keywords, "client_secret_from_key_vault", client_secret_from_key_vault, look_up
            )
        identity = lift(
            kubelogin.Identity,
            mode,
            tenant,
            keywords.optional(client or "client_id", client_id, kubelogin.entra_id, secret=True),
            keywords.optional(
                credential or "client_secret", client_secret, kubelogin.client_secret, secret=True
            ),
            keywords.optional(
                "client_certificate_path", client_certificate_path, kubelogin.file_path, secret=True
            ),
            keywords.optional(
                "client_certificate_password", client_certificate_password, values.text, secret=True
            ),
            keywords.optional("federated_token_file", federated_token_file, kubelogin.file_path, secret=True),
        )
        cloud = (
            self.server.apply(kubelogin.cloud_of)
            if environment is None
            else keywords.parse("environment", environment, kubelogin.cloud)
        )
        audience = keywords.parse("server_id", server_id, kubelogin.entra_id)
        entry = lift(kubelogin.exec_entry, identity, kubelogin_path, audience, cloud, api_version)
        self._declare(
            name,
            context="aks",
            exec_entry=entry,
            identifier=identifier,
            is_identifier_given=cluster_identifier is not None,
            namespace=namespace,
            children=children,
        )


def _login_mode(
    keywords: Keywords, login: object, credential: str | None, client: str | None, *, has_tenant: bool
) -> str:
    """The login mode, once the keywords that were given are known to make up a whole identity for it."""
    implied = _LOGIN_BY_CREDENTIAL.get(credential or "")
    mode = (implied or "azurecli") if login is None else keywords.plain("login", login, kubelogin.login)
    if credential and mode != implied:
        keywords.refuse(
            credential, f"is not used by login={mode!r}", f"Leave it out, or give login={implied!r}."
        )
    if client and mode in _SIGNED_IN_ELSEWHERE:
        keywords.refuse(
            client,
            f"is not used by login={mode!r}, which is whoever is signed in on the runner",
            "Leave it out, or give a credential, login='msi' or login='workloadidentity'.",
        )
    if mode == "spn" and not credential:
        keywords.refuse("login='spn'", "has no credential", f"Give one of: {', '.join(_SPN_CREDENTIALS)}.")
    if mode == "spn" and not client:
        keywords.refuse("client_id", "is missing", "Give it, or client_id_from_key_vault.")
    if mode in ("spn", *kubelogin.INTERACTIVE_LOGINS) and not has_tenant:
        keywords.refuse("tenant_id", "is missing", "Give it, or resource_group_name and cluster_name.")
    return mode


def _warn_of_missing_secret(keywords: Keywords) -> None:
    found = [os.environ[name] for name in kubelogin.SECRET_VARIABLES if name in os.environ]
    if not (found and found[0]):
        keywords.warn(
            "client_secret_from_env is set, but the runner has no secret, so the login will fail. "
            f"Set {' or '.join(kubelogin.SECRET_VARIABLES)}; the first wins, even when empty."
        )
