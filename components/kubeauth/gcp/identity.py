"""Google roles for federated callers: their own, or those of an account that they impersonate."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pulumi
import pulumi_gcp as gcp
from pulumi import Input, Output

from kubeauth.component.children import Children
from kubeauth.component.keyed import MAIN, grants_by_key
from kubeauth.component.keywords import Keywords
from kubeauth.component.lineage import Component
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.gcp import gke
from kubeauth.facts.gcp.gke import GKE_IMPERSONATION_ROLE
from kubeauth.gcp import members
from kubeauth.gcp.grant import Grant
from kubeauth.gcp.member_edits import keep_account_if_named, made_account_before, switches_kind
from kubeauth.gcp.members import Grantee


@dataclass(frozen=True)
class Access:
    """The keywords that say what is granted and through which account, checked."""

    roles: Mapping[str, Grant]
    impersonate: bool
    email: Input[str] | None
    settings: Mapping[str, Any]

    @classmethod
    def parse(
        cls,
        keywords: Keywords,
        grants: object,
        impersonate: object,
        email: object,
        account_id: object,
        project: object,
        description: object,
    ) -> "Access":
        roles = {
            f"grants/{key}": each for key, each in grants_by_key(keywords, "grants", grants, Grant).items()
        }
        address = keywords.optional("google_account_email", email, gke.account_email)
        settings = {
            "google_account_id": keywords.optional("google_account_id", account_id, gke.account_id),
            "google_account_project": keywords.optional("google_account_project", project, gke.project_id),
            "description": keywords.optional("description", description, gke.description),
        }
        acts = keywords.plain("impersonate", impersonate, values.flag)
        _refuse_unused(keywords, acts, address, settings)
        return cls(roles, acts, address, settings)

    def child_keys(self, callers: Iterable[str]) -> list[str]:
        if not self.impersonate:
            return list(members.member_keys(self.roles, callers))
        account = ["google_account"] if self.email is None else []
        return [*members.member_keys(["impersonation"], callers), *self.roles, *account]


class GoogleIdentity(Component):
    member: Output[str]
    """The IAM member of the workload or job, for grants of your own."""
    google_account: gcp.serviceaccount.Account | None
    """Child. The Google service account, if the component creates one."""
    google_account_email: Output[str] | None
    iam_members: dict[str, pulumi.CustomResource]
    """Child. The IAM members, by their keys in `children`."""

    def _grant(
        self, name: str, children: Children, access: Access, callers: Mapping[str, Grantee], own_key: str
    ) -> None:
        self.google_account = self.google_account_email = None
        if access.impersonate:
            wanted = self._impersonate(name, children, callers, access.email, access.settings)
        else:
            wanted, self._grantees = {}, dict(callers)
        trusts = list(wanted)
        wanted |= members.memberships(access.roles, self._grantees)
        create_first: list[str] = []
        if switches_kind(self, access.impersonate):
            create_first = list(wanted)
        elif self.google_account and made_account_before(self):
            create_first = trusts
        self.iam_members = members.declare_members(self._keywords, name, children, wanted, create_first)
        self.member = Output.from_input(self._grantees[MAIN if access.impersonate else own_key].member)

    def _impersonate(
        self,
        name: str,
        children: Children,
        callers: Mapping[str, Grantee],
        email: Input[str] | None,
        settings: Mapping[str, Any],
    ) -> dict[str, members.Membership]:
        """The members that let the callers act as the Google account."""
        if email is None:
            # Nothing here derives from the pool: a replaced cluster would take the account with it.
            chosen, project = settings["google_account_id"], settings["google_account_project"]
            generated = gke.generated_account_id(name, pulumi.get_project(), pulumi.get_stack())
            self.google_account = gcp.serviceaccount.Account(
                name,
                account_id=generated if chosen is None else chosen,
                project=project,
                description=settings["description"],
                opts=children.options(
                    "google_account", keep={"accountId": chosen, "project": project, "displayName": None}
                ),
            )
            email = self.google_account.email
        else:
            keep_account_if_named(self, email)
        self.google_account_email = Output.from_input(email)
        member = lift("serviceAccount:{}".format, email)
        self._grantees = {MAIN: Grantee(member, member)}
        target = self.google_account.name if self.google_account else lift(gke.account_resource_name, email)
        return members.memberships(
            {"impersonation": Grant("account", GKE_IMPERSONATION_ROLE, {"service_account_id": target})},
            callers,
        )


def _refuse_unused(keywords: Keywords, impersonate: bool, email: object, settings: Mapping[str, Any]) -> None:
    # Not implied by these keywords: leaving out the last of them would then delete the Google account.
    for keyword, value in {"google_account_email": email, **settings}.items():
        if value is not None and not impersonate:
            keywords.refuse(keyword, "is for a Google account", "Give impersonate=True, or leave it out.")
    for keyword, value in settings.items():
        keywords.at_most_one(google_account_email=email, **{keyword: value})
