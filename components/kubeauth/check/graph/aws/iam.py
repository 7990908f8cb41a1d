"""IAM roles, each with the policies that are put on it, and OIDC providers."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.parts import Parts
from kubeauth.check.graph.aws.permissions import Document, Permissions, Policies, Unread
from kubeauth.check.graph.links import Link, Table, guess
from kubeauth.check.model.aws import (
    Attachment,
    IamIdentity,
    IamRole,
    InlinePolicy,
    InlinePolicyList,
    ManagedPolicy,
    OidcProvider,
    RolePart,
    policy_in,
)
from kubeauth.check.placeholders import ANY_TEXT, REFERENCE, VARIABLE_DOUBT, doubt_of_references
from kubeauth.check.resources import Resource
from kubeauth.check.values import NOT_YET, Hidden, Known, Value
from kubeauth.facts.aws import managed_policies

P = TypeVar("P", bound=Policies)
_AWS_MANAGED = re.compile(r"arn:([\w-]+):iam::aws:policy/(?:.*/)?(.+)", re.S)


class Iam:
    def __init__(self, graph: Graph):
        self._unread = graph.model.unread
        roles = graph.all(IamRole)
        self._by_arn = Table(roles, lambda role: [role.arn])
        self.parts = Parts(roles, graph.all(RolePart), "role")
        self._by_name = self.parts.by_name
        self._by_resource_name = {role.resource.name: role for role in reversed(roles)}
        self.policies = Table(graph.all(ManagedPolicy), lambda each: [each.arn, each.id])
        self.oidc_providers = Table(graph.all(OidcProvider), lambda each: [each.issuer])
        self._permissions: dict[IamRole, Permissions] = {}
        self._account_wide = defaultdict(list)
        for part in graph.all(RolePart):
            if isinstance(part, Attachment) and part.owns_policy and part.policy_arns.is_definite:
                self._account_wide[part.policy_arns.spelled].append(part)

    def role(self, arn: Value[str]) -> Link[IamRole] | None:
        found = self._by_arn.find(arn)
        if found or not isinstance(arn, Known):
            return found
        named = self._by_name.named(arn.spelled.rpartition("/")[2])
        alike = [each for each in named if arn.equals(each.spelled_arn).is_unknown]
        if len(alike) != 1:
            return None
        # A preview knows a new role's name and path, but not its ARN.
        if ANY_TEXT in alike[0].spelled_arn:
            return guess(alike[0], f"the role's ARN {NOT_YET.reason}")
        if REFERENCE.search(alike[0].account.spelled):
            return guess(alike[0], "it may be in another AWS account, as its own input names none")
        return None if arn.is_definite else guess(alike[0], VARIABLE_DOUBT)

    def policy(self, arn: Value[str]) -> Link[ManagedPolicy] | None:
        """One whose account and name are not known may be spelled like any other, even like AWS's own."""
        found = self.policies.find(arn)
        is_loose = found and found.is_guess and doubt_of_references(found.item.arn.spelled)
        return None if is_loose and found and found.item.arn.spelled != arn.spelled else found

    def namesake(self, name: str) -> IamRole | None:
        """A role of that name, or one whose name is that with a suffix that the deploy added."""
        return next(iter(self._by_name.named(name)), None) or self._by_resource_name.get(name)

    def account_wide(self, policy_arn: Value[str]) -> list[Attachment]:
        """Those that detach the policy from every role that they do not list."""
        return self._account_wide.get(policy_arn.spelled, [])

    def permissions(self, role: IamRole) -> Permissions:
        if role not in self._permissions:
            self._permissions[role] = self.gather(Permissions(role), role, self.parts.on(role))
        return self._permissions[role]

    def gather(self, found: P, identity: IamIdentity, parts: Iterable[RolePart | Unread]) -> P:
        """Fills `found` with the identity's policies."""
        if not identity.resource.is_complete:
            kind = identity.spelled_arn.split(":", 5)[5].partition("/")[0]
            reason = (
                f"the {kind} may have policies that are not in the inputs; add the stack that declares it"
            )
            found.unread.append(Unread(reason))
        if reason := self._unread.get(identity.spelled_arn, ""):
            found.unread.append(Unread(reason))
        self.add_parts(found, parts)
        if not identity.boundary.is_set().is_no:
            limits = Policies()
            self._add_managed(limits, identity.resource, identity.boundary)
            found.boundary = limits.unread[0] if limits.unread else limits.policies[0]
        return found

    def add_parts(self, found: Policies, parts: Iterable[RolePart | Unread]) -> None:
        for part in parts:
            if isinstance(part, Unread):
                found.unread.append(part)
            elif isinstance(part, InlinePolicy):
                found.inline.append(part)
                _add_document(found, part)
            elif isinstance(part, InlinePolicyList):
                found.inline_lists.append(part)
            elif isinstance(part, Attachment):
                found.attachments.append(part)
                for arn in part.policy_arns.each():
                    self._add_managed(found, part.resource, arn)

    def _add_managed(self, to: Policies, user: Resource, arn: Value[str]) -> None:
        if found := self.policy(arn):
            _add_document(to, found.item)
        elif reason := self._unread.get(arn.spelled):
            to.unread.append(Unread(reason))
        elif own := _AWS_MANAGED.fullmatch(arn.spelled):
            if published := managed_policies.named(own[2], own[1]):
                to.policies.append(Document(user, published.document, own[2]))
            else:
                reason = f"AWS's policy {user.show(own[2])} is not in kubeauth's copy of them; upgrade moto"
                to.unread.append(Unread(reason, name=user.show(own[2])))
        else:
            end = arn.instead(arn.spelled.rpartition("/")[2])
            name = user.show(end.spelled) if end.is_literal else ""
            to.unread.append(Unread(f"the policy {arn.shown} is not in the inputs; add its stack", name=name))


def _add_document(to: Policies, policy: InlinePolicy | ManagedPolicy) -> None:
    resource, document = policy.resource, policy_in(policy.document)
    if isinstance(document, Known):
        to.policies.append(Document(resource, document.value, name=policy.name))
    else:
        why = document.reason if isinstance(document, Hidden) else "cannot be read"
        to.unread.append(Unread(f"the policy of {resource.name} {why}"))
