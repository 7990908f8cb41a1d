"""What a role, and a session of it, may do."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kubeauth.check.answers import YES, Answer, unknown
from kubeauth.check.findings import Rule
from kubeauth.check.graph.aws.guesses import Guesses, decide
from kubeauth.check.model.aws import Attachment, IamRole, InlinePolicy, InlinePolicyList, policy_in
from kubeauth.check.resources import Resource
from kubeauth.check.values import ABSENT, Known, Value, part_of
from kubeauth.facts.aws.iam_evaluation import Decision, Policy, Request, Role

Context = Mapping[str, str | Sequence[str]]


class Attached(NamedTuple):
    by: Attachment
    arn: Value[str]


class Unread(NamedTuple):
    """A policy whose document is not in the inputs."""

    reason: str
    may_deny: bool = True
    name: str = ""
    """That of a managed policy."""


class Document(NamedTuple):
    resource: Resource
    """What declares it; for one of AWS's own, what attaches it."""
    policy: Policy
    aws_name: str = ""
    """Set for one of AWS's own."""
    name: Value[str] = ABSENT


def everything(effect: str) -> Policy:
    return {"Statement": [{"Effect": effect, "Action": "*", "Resource": "*"}]}


@dataclass(eq=False, kw_only=True)
class Policies:
    """Those of a role, a user or a group."""

    policies: list[Document] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    boundary: Document | Unread | None = None
    inline: list[InlinePolicy] = field(default_factory=list)
    inline_lists: list[InlinePolicyList] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)

    @property
    def attached(self) -> list[Attached]:
        return [Attached(each, arn) for each in self.attachments for arn in each.policy_arns.each()]


@dataclass(eq=False)
class Permissions(Policies):
    role: IamRole

    @property
    def resources(self) -> list[Resource]:
        """Those to change if it lacks a permission."""
        return [*(each.resource for each in self.policies), self.role.resource]

    def may(self, action: str, resource: str, context: Context | None = None) -> Answer:
        def allows(guesses: Guesses) -> bool:
            request = Request(action, resource, context or {}, doubt=guesses)
            return self.as_guessed(guesses).decide(request) is Decision.ALLOW

        return decide(self.role.arn.placeholders, allows, lambda _: True)

    def blame(
        self, answer: Answer, rule: Rule, expected: str, also: Iterable[Resource] = (), cause: Hashable = None
    ) -> Answer:
        """If `answer` is no, these policies lack what is `expected`."""
        first, *others = self.resources
        at, actual = part_of(first, "policy"), "no such permission"
        return answer.otherwise(
            rule, at=at, expected=expected, actual=actual, also=[*others, *also], cause=cause
        )

    def granted_everything(self) -> "Permissions":
        """When a resource's own policy admits the role: only its denials and its limits still count."""
        return replace(self, policies=[*self.policies, Document(self.role.resource, everything("Allow"))])

    def as_guessed(self, guesses: Guesses) -> Role:
        """The role, with each policy that cannot be read taken to allow, to deny or to do neither."""
        role, documents = self.role, [each.policy for each in self.policies]
        if self.unread and guesses.guess((role, "allows"), self.unread[0].reason):
            documents.append(everything("Allow"))
        denying = [each for each in self.unread if each.may_deny]
        if denying and guesses.guess((role, "denies"), denying[0].reason):
            documents.append(everything("Deny"))
        boundary = self.boundary.policy if isinstance(self.boundary, Document) else self.boundary
        if isinstance(boundary, Unread):
            boundary = everything("Allow" if guesses.guess((role, "bounds"), boundary.reason) else "Deny")
        return Role(
            role.spelled_arn, role.trust.value if isinstance(role.trust, Known) else {}, documents, boundary
        )


@dataclass(frozen=True)
class Session:
    """A role as a pod has it."""

    permissions: Permissions
    tags: Context = field(default_factory=dict)
    """As `aws:PrincipalTag/` keys. They pass on to the next role."""
    policy: Value[str] = ABSENT
    """It narrows what the role may do."""

    @property
    def is_tagged(self) -> bool:
        return bool(self.tags)

    def may(self, action: str, resource: str, context: Context | None = None) -> Answer:
        answer = self.permissions.may(action, resource, {**self.tags, **(context or {})})
        return answer if answer.is_no else answer & self.policy_allows(action, resource, context)

    def policy_allows(self, action: str, resource: str, context: Context | None = None) -> Answer:
        if self.policy.is_set().is_no:
            return YES
        role, document = self.permissions.role, policy_in(self.policy)
        if not isinstance(document, Known):
            return unknown("the association's session policy cannot be read")
        limits = Permissions(role, policies=[Document(role.resource, document.value)])
        return limits.may(action, resource, context)

    def hop_to(self, permissions: Permissions) -> "Session":
        return Session(permissions, self.tags)
