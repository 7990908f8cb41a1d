from collections.abc import Mapping, Sequence

import pulumi
from pulumi import Input

from kubeauth.azure.assignments import Assignments, Grant
from kubeauth.azure.credentials import WILDCARD_FIX, Credentials, TrustedAccount
from kubeauth.azure.managed_identity import IdentitySettings, ManagedIdentity
from kubeauth.component.bases.identity import Account, ServiceAccountMode, WorkloadIdentity
from kubeauth.component.children import Child, Children
from kubeauth.component.keyed import MAIN
from kubeauth.component.plain_grants import PlainGrant
from kubeauth.facts.azure import azure_federation, workload_identity
from kubeauth.facts.values import Invalid

POD_LABELS = {workload_identity.AZURE_POD_LABEL: "true"}


class AzureWorkloadIdentity(WorkloadIdentity, ManagedIdentity):
    """A Kubernetes service account, and a managed identity that its pods log in as.

    :param oidc_issuer_url: The cluster's OIDC issuer.
    :param resource_group_name: The identity's resource group.
    :param namespace: The service account's namespace, which must exist.
    :param service_account: The service account's exact name.
    :param service_account_mode: `"create"` the service account, `"patch"` one that exists, or leave it
        `"external"`. Default: `"create"`.
    :param service_account_annotations: Further annotations for the service account. Default: none.
    :param service_account_labels: Labels for the service account. Default: none.
    :param also_trust: Further service accounts to trust, in any cluster. They are not created. A list, or a
        dict with keys of your choice. Use a dict if an entry holds an Output. Default: none.
    :param trust_key: The key of `service_account` among the entries of `also_trust`. When you swap it with an
        entry, give that entry's key, so that nothing changes in the cloud. Default: `"main"`.
    :param audience: The audience of the tokens. Default: `"api://AzureADTokenExchange"`.
    :param grants: Permissions from the module `grants`, in a dict with keys of your choice. Each can also be
        plain data: the function's name, with its arguments. Default: none.
    :param identity_name: The identity's exact name. Default: `name` and a random suffix. One that is deployed
        or adopted keeps its name.
    :param location: The identity's region. Default: the provider's, or else the resource group's. One that is
        deployed or adopted keeps its region.
    :param tags: The identity's tags. Default: none.
    :param children: Options, overrides and adoption for `identity`, `credentials/KEY`, `grants/KEY` and
        `service_account`. Default: none.
    """

    def __init__(
        self,
        name: str,
        *,
        oidc_issuer_url: Input[str],
        resource_group_name: Input[str],
        namespace: Input[str],
        service_account: Input[str],
        service_account_mode: ServiceAccountMode = "create",
        service_account_annotations: Input[Mapping[str, Input[str]]] | None = None,
        service_account_labels: Input[Mapping[str, Input[str]]] | None = None,
        also_trust: Sequence[TrustedAccount] | Mapping[str, TrustedAccount] | None = None,
        trust_key: str = MAIN,
        audience: Input[str] = workload_identity.AZURE_AUDIENCE,
        grants: Mapping[str, Grant | PlainGrant] | None = None,
        identity_name: Input[str] | None = None,
        location: Input[str] | None = None,
        tags: Input[Mapping[str, Input[str]]] | None = None,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:AzureWorkloadIdentity", name, opts)
        keywords = self._keywords
        settings = IdentitySettings.parse(keywords, name, resource_group_name, identity_name, location, tags)
        audience = self._audience = keywords.parse("audience", audience, azure_federation.audience)
        account = Account.parse(
            keywords,
            namespace,
            service_account,
            service_account_mode,
            service_account_annotations,
            service_account_labels,
            derived_annotations=(
                workload_identity.AZURE_CLIENT_ANNOTATION,
                workload_identity.AZURE_TENANT_ANNOTATION,
            ),
            wildcard_fix=WILDCARD_FIX,
        )
        keywords.derive("service_account_annotations", _refuse_bad_lifetime, account.annotations)
        trusted = Credentials.of_accounts(keywords, oidc_issuer_url, account, trust_key, also_trust)
        granted = Assignments(keywords, "grants", grants)
        parts = Children(
            keywords, children, ["identity", *trusted.child_keys, *granted.child_keys, *account.child_keys]
        )

        outputs = self._declare_identity(name, parts, settings, trusted, audience, granted)
        self._grants = granted.grants
        self._bind(
            name,
            account,
            parts,
            # Without the tenant, the webhook would give the cluster's.
            annotations={
                workload_identity.AZURE_CLIENT_ANNOTATION: self.client_id,
                workload_identity.AZURE_TENANT_ANNOTATION: self.tenant_id,
            },
            pod_labels=POD_LABELS,
            ready=[self.identity, *self.credentials.values(), *self.assignments.values()],
            outputs=outputs,
        )


def _refuse_bad_lifetime(annotations: Mapping[str, str]) -> None:
    seconds = annotations.get(workload_identity.AZURE_EXPIRY_ANNOTATION)
    if seconds is not None and not azure_federation.is_token_lifetime(seconds):
        raise Invalid(
            "is out of range, so the webhook would refuse the pod",
            "Give 3600 to 86400 seconds.",
            culprit=workload_identity.AZURE_EXPIRY_ANNOTATION,
        )
