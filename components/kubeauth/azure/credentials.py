"""The federated credentials of one managed identity, each named by its key."""

from collections.abc import Mapping
from typing import TypedDict

from pulumi import Input
from pulumi_azure_native.managedidentity import FederatedIdentityCredential

from kubeauth.component.bases.identity import Account, exact
from kubeauth.component.children import Children
from kubeauth.component.keyed import Parsers, trusted_accounts
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.component.succession import Kind
from kubeauth.facts.azure import azure_federation
from kubeauth.facts.azure.workload_identity import AZURE_CREDENTIAL_LIMIT
from kubeauth.facts.kubernetes import names
from kubeauth.facts.values import Invalid

WILDCARD_FIX = "Azure matches exactly: name each account, further ones in also_trust."
_PARSERS: Parsers = {
    "oidc_issuer_url": azure_federation.issuer,
    "namespace": exact(names.label, WILDCARD_FIX),
    "service_account": exact(names.subdomain, WILDCARD_FIX),
}


class TrustedAccount(TypedDict, total=False):
    """A further service account to trust. What you leave out is taken from the component."""

    oidc_issuer_url: Input[str]
    namespace: Input[str]
    service_account: Input[str]


class _Trusts(Kind):
    naming = ("issuer", "subject")
    is_local = True


_TRUST = _Trusts()


class Credentials:
    def __init__(self, keywords: Keywords, records: Mapping[str, list[Input[str]]], what: str):
        """`records` has an issuer and a subject by key. `what` is what errors call one."""
        if len(records) > AZURE_CREDENTIAL_LIMIT:
            keywords.refuse(
                "also_trust",
                f"makes {len(records)} credentials, and an identity can have {AZURE_CREDENTIAL_LIMIT}",
                "Spread them over several identities.",
            )
        self._records = {key: records[key] for key in sorted(records)}
        keywords.derive("also_trust", _refuse_repeats, self._records, what)

    @classmethod
    def of_accounts(
        cls, keywords: Keywords, issuer: object, account: Account, trust_key: object, also_trust: object
    ) -> "Credentials":
        own = {
            "oidc_issuer_url": keywords.parse("oidc_issuer_url", issuer, azure_federation.issuer),
            "namespace": account.namespace,
            "service_account": account.name,
        }
        given = trusted_accounts(keywords, trust_key, also_trust, _PARSERS)
        trusted = {key: own | entry for key, entry in given.items()}
        records = {
            key: [
                each["oidc_issuer_url"],
                lift(names.service_account_subject, each["namespace"], each["service_account"]),
            ]
            for key, each in trusted.items()
        }
        return cls(keywords, records, "account of one cluster")

    @property
    def child_keys(self) -> list[str]:
        return [f"credentials/{key}" for key in self._records]

    def declare(
        self,
        name: str,
        children: Children,
        group: Input[str],
        identity_name: Input[str],
        audience: Input[str],
    ) -> dict[str, FederatedIdentityCredential]:
        made: dict[str, FederatedIdentityCredential] = {}
        for key, (issuer, subject) in self._records.items():
            made[key] = FederatedIdentityCredential(
                f"{name}/{key}",
                federated_identity_credential_resource_name=azure_federation.credential_name(key),
                resource_group_name=group,
                resource_name_=identity_name,
                issuer=issuer,
                subject=subject,
                audiences=[audience],
                opts=children.options(
                    f"credentials/{key}",
                    # Azure refuses concurrent writes. On all before it, since any two may be deleted.
                    depends_on=list(made.values()),
                    keep={"federatedIdentityCredentialResourceName": None},
                    # Pods need the old identity's credential until they have moved to the new one.
                    delete_before_replace=False,
                    checks=[_TRUST],
                ),
            )
        return made


def _refuse_repeats(records: Mapping[str, list[str]], what: str) -> None:
    for record in records.values():
        if len(keys := [key for key, other in records.items() if other == record]) > 1:
            raise Invalid(f"trust one {what}, which Azure refuses", "Give it once.", culprit=keys)
