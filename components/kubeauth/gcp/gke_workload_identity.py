from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import pulumi
import pulumi_gcp as gcp
from pulumi import Input
from pulumi_random import RandomId

from kubeauth.component.bases.identity import Account, ServiceAccountMode, WorkloadIdentity, exact
from kubeauth.component.children import Child, Children
from kubeauth.component.keyed import MAIN, trusted_accounts
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.component.plain_grants import PlainGrant
from kubeauth.facts.gcp import gke
from kubeauth.facts.gcp.gke import GKE_ANNOTATION
from kubeauth.facts.kubernetes import names
from kubeauth.gcp.grant import Grant
from kubeauth.gcp.identity import Access, GoogleIdentity
from kubeauth.gcp.members import Grantee

_WILDCARD_FIX = "Name one account: Google's IAM has no patterns."
_TRUST_PARSERS = {
    "workload_pool": gke.workload_pool,
    "namespace": exact(names.label, _WILDCARD_FIX),
    "service_account": exact(names.subdomain, _WILDCARD_FIX),
}


class TrustedAccount(TypedDict, total=False):
    """A further service account to trust. What you leave out is taken from the component."""

    workload_pool: Input[str]
    project_number: Input[str]
    """The number of this pool's project; looked up if only the pool is given."""
    namespace: Input[str]
    service_account: Input[str]


@dataclass(frozen=True)
class _Trusted:
    workload: Input[gke.Workload]
    pool: Input[str]
    number: Input[str] | None


class GkeWorkloadIdentity(WorkloadIdentity, GoogleIdentity):
    """A Kubernetes service account with Google roles, granted directly or by impersonation.

    :param workload_pool: The cluster's pool, `PROJECT_ID.svc.id.goog`. It must exist: for a cluster in
        this stack, give its `workload_identity_config.workload_pool`.
    :param namespace: The service account's namespace, which must exist.
    :param service_account: The service account's exact name.
    :param service_account_mode: `"create"` the service account, `"patch"` one that exists, or leave it
        `"external"`. Default: `"create"`.
    :param service_account_annotations: Further annotations for the service account. Default: none.
    :param service_account_labels: Labels for the service account. Default: none.
    :param also_trust: Further service accounts to trust, in any pool. They are not created. A list, or a dict
        with keys of your choice. Use a dict if an entry holds an Output. Default: none.
    :param trust_key: The key of `service_account` among the entries of `also_trust`. When you swap it with an
        entry, give that entry's key, so that nothing changes in the cloud. Default: `"main"`.
    :param grants: Permissions from the module `grants`, in a dict with keys of your choice. Each can also be
        plain data: the function's name, with its arguments. Default: none.
    :param project_number: The number of the pool's project, for direct grants. Default: looked up.
    :param impersonate: Act as a Google service account, which gets the grants. Default: False.
    :param google_account_email: The address of an existing Google service account to act as. Default: one is
        made.
    :param google_account_id: The exact id of the Google service account to create. Default: `name` and a
        suffix that differs by stack. One that is deployed or adopted keeps its id.
    :param google_account_project: That Google service account's project. Default: the provider's. One that is
        deployed or adopted keeps its project.
    :param description: That Google service account's description. Default: none.
    :param children: Options, overrides and adoption for `grants/KEY`, `google_account`, `impersonation` and
        `service_account`; for a service account whose key ENTRY is not `main`, `grants/KEY@ENTRY` or
        `impersonation@ENTRY`. Default: none.
    """

    def __init__(
        self,
        name: str,
        *,
        workload_pool: Input[str | None],
        namespace: Input[str],
        service_account: Input[str],
        service_account_mode: ServiceAccountMode = "create",
        service_account_annotations: Input[Mapping[str, Input[str]]] | None = None,
        service_account_labels: Input[Mapping[str, Input[str]]] | None = None,
        also_trust: Sequence[TrustedAccount] | Mapping[str, TrustedAccount] | None = None,
        trust_key: str = MAIN,
        grants: Mapping[str, Grant | PlainGrant] | None = None,
        project_number: Input[str] | None = None,
        impersonate: bool = False,
        google_account_email: Input[str] | None = None,
        google_account_id: Input[str] | None = None,
        google_account_project: Input[str] | None = None,
        description: Input[str] | None = None,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:GkeWorkloadIdentity", name, opts)
        keywords = self._keywords
        account = Account.parse(
            keywords,
            namespace,
            service_account,
            service_account_mode,
            service_account_annotations,
            service_account_labels,
            derived_annotations=[GKE_ANNOTATION],
            wildcard_fix=_WILDCARD_FIX,
        )
        own = {
            "workload_pool": keywords.parse("workload_pool", workload_pool, gke.workload_pool),
            "namespace": account.namespace,
            "service_account": account.name,
            "project_number": keywords.optional("project_number", project_number, gke.project_number),
        }
        numbers = {"project_number": gke.project_number}
        trusted = {
            key: _trusted(keywords, f"also_trust[{key!r}]", entry, own)
            for key, entry in trusted_accounts(
                keywords, trust_key, also_trust, _TRUST_PARSERS, numbers
            ).items()
        }
        access = Access.parse(
            keywords,
            grants,
            impersonate,
            google_account_email,
            google_account_id,
            google_account_project,
            description,
        )
        parts = Children(keywords, children, [*access.child_keys(trusted), *account.child_keys])

        if impersonate:
            workloads = {key: lift(gke.Workload.member, each.workload) for key, each in trusted.items()}
            callers = {key: Grantee(each, each) for key, each in workloads.items()}
        else:
            callers = self._principals(keywords, trusted)
        self._grant(name, parts, access, callers, trust_key)
        self._bind(
            name,
            account,
            parts,
            annotations={GKE_ANNOTATION: self.google_account_email} if impersonate else {},
            pod_labels={},
            ready=self._ready(name, account),
            outputs={"member": self.member},
        )

    def _ready(self, name: str, account: Account) -> list[pulumi.Resource]:
        granted: list[pulumi.Resource] = list(self.iam_members.values())
        if account.mode != "external" or not granted:
            return granted
        # A member is deleted before it is replaced, and with it whatever has an input made from it.
        # So a workload's inputs are made from this, which only waits for the members.
        opts = pulumi.ResourceOptions(parent=self, depends_on=granted, protect=False)
        return [RandomId(f"{name}/granted", byte_length=1, opts=opts)]

    def _principals(self, keywords: Keywords, trusted: Mapping[str, _Trusted]) -> dict[str, Grantee]:
        looked_up: dict[object, Input[str]] = {}

        def number_of(pool: Input[str]) -> Input[str]:
            key = pool if isinstance(pool, str) else id(pool)
            if key not in looked_up:
                project = gcp.organizations.get_project_output(
                    project_id=lift(gke.project_of_pool, pool), opts=pulumi.InvokeOptions(parent=self)
                )
                looked_up[key] = keywords.parse("project_number", project.number, gke.project_number)
            return looked_up[key]

        return {
            key: Grantee(
                lift(
                    gke.Workload.principal,
                    each.workload,
                    number_of(each.pool) if each.number is None else each.number,
                ),
                lift(gke.Workload.member, each.workload),
            )
            for key, each in trusted.items()
        }


def _trusted(keywords: Keywords, at: str, entry: Mapping[str, Any], own: Mapping[str, Any]) -> _Trusted:
    if "project_number" in entry and "workload_pool" not in entry:
        keywords.refuse(f"{at}.project_number", "has no pool to go with", "Give workload_pool too.")
    fields = {**own, **entry}
    return _Trusted(
        lift(gke.Workload, *(fields[each] for each in _TRUST_PARSERS)),
        fields["workload_pool"],
        (entry if "workload_pool" in entry else own).get("project_number"),
    )
