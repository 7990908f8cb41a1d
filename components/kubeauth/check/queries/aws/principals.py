"""Whoever makes requests to AWS, with its policies and the condition keys that are known from it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.iam import Iam
from kubeauth.check.graph.aws.parts import Parts
from kubeauth.check.graph.aws.permissions import Document, Policies, Unread, everything
from kubeauth.check.model.aws import IamIdentity, IamRole, RolePart
from kubeauth.check.model.aws_users import IamGroup, IamUser, Membership, PartFor
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.queries.aws import subjects
from kubeauth.check.queries.aws.naming import Accounts, chosen_name
from kubeauth.check.queries.aws.statements import (
    SOURCE_KEYS,
    SOURCE_OWNER,
    Held,
    Statement,
    Statements,
    for_action,
)
from kubeauth.check.queries.aws.targets import Target, Targets
from kubeauth.check.queries.realms import Reason
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.values import Value
from kubeauth.facts.aws import arn_patterns, iam
from kubeauth.facts.aws.arn_patterns import FILLER
from kubeauth.facts.aws.eks import POD_IDENTITY_SERVICE
from kubeauth.facts.aws.iam_evaluation import Policy

ANYONE = Subject("Anyone", "")
SOMEBODY = Subject("Unknown", "any AWS principal", is_listed=False)
"""All lead to this one, which has what a hidden policy may give."""
_COMMONER = "anyone in the account"
TAG = "aws:principaltag/"
_KINDS: dict[type, str] = {IamRole: "role", IamUser: "user", IamGroup: "group"}
_NOUNS = {"AwsUser": "user", "AwsGroup": "user", "AwsService": "service"}
_NEVER = ("aws:principalservicename", "aws:principalservicenameslist", SOURCE_OWNER, *SOURCE_KEYS)


@dataclass(eq=False)
class Principal:
    subject: Subject
    arn: str
    account: str
    policies: list[Held] = field(default_factory=list)
    boundary: list[Held] = field(default_factory=list)
    session_policy: list[Held] = field(default_factory=list)
    may_gain: str = ""
    """Why it may have policies that allow more."""
    unread: list[str] = field(default_factory=list)
    """The names of its managed policies that the inputs lack."""
    may_lose: str = ""
    """Why it may have policies that deny."""
    tags: dict[str, str] = field(default_factory=dict)
    has_other_tags: bool = True
    """Whether a session of it may have more than `tags`."""
    passes_tags: bool = False
    """Its tags go on to a role that it assumes, which takes sts:TagSession."""
    is_guest: bool = False
    """The inputs only name it in a resource's policy, so it counts for nothing but that."""
    identity: IamIdentity | None = None
    groups: list[IamGroup] = field(default_factory=list)

    @property
    def known_as(self) -> Subject:
        return self.subject.stands_for or self.subject

    @property
    def gets_what_is_public(self) -> bool:
        return not self.is_guest or self.subject == ANYONE

    @property
    def noun(self) -> str:
        return _NOUNS.get(self.subject.kind, "role")

    @property
    def limits(self) -> list[list[Held]]:
        return [each for each in (self.boundary, self.session_policy) if each]

    @property
    def all_policies(self) -> list[Held]:
        return [*self.policies, *self.boundary, *self.session_policy]

    @property
    def has_denials(self) -> bool:
        return any(each.statements.has_denials for each in self.all_policies)

    @cached_property
    def context(self) -> dict[str, str]:
        """The keys are in lower case. The SDKs always use TLS."""
        always = {"aws:securetransport": "true", "s3:tlsversion": "1.3"}
        if self.noun == "service":
            return always | {"aws:principalisawsservice": "true"}
        keys = {
            "aws:principalarn": self.arn,
            "aws:principalaccount": self.account,
            "kms:calleraccount": self.account,
            "aws:principalisawsservice": "false",
            "aws:principaltype": "User" if self.noun == "user" else "AssumedRole",
        }
        if self.subject.kind == "AwsUser":
            keys["aws:username"] = self.arn.rpartition("/")[2]
        return always | keys | {TAG + key.lower(): value for key, value in self.tags.items()}

    def mentions(self, action: str) -> bool:
        """Whether one of its policies allows that somewhere."""
        return any(each.is_allow for each, _ in for_action(self.policies, action.lower()))

    def may_be_meant(self, grant: Statement, target: Target) -> bool:
        """A guest has only what names it."""
        is_named = self.known_as in grant.mentioned and not _is_own_account(self.subject, target)
        return not self.is_guest or self.subject == ANYONE or is_named

    def lacks(self, key: str) -> bool:
        """Whether no request of its has that key, which `context` has not."""
        if self.noun == "service":
            return key.startswith(("aws:principalorg", TAG, "aws:username", "aws:principalarn"))
        if key.startswith(TAG):
            return not self.has_other_tags
        return key in _NEVER or (key == "aws:username" and self.subject.kind == "AwsRole")


def _is_own_account(subject: Subject, target: Target) -> bool:
    """To name it in a key's policy is to leave the key to IAM, as any other resource is."""
    return subject.kind == "AwsAccount" and subject.key == target.account and target.noun != "role"


def tags_in(maps: Sequence[Value[Any]]) -> tuple[dict[str, str], bool]:
    """Those that are known, and whether there may be more."""
    found = {key: value.spelled for each in maps for key, value in each.entries().items()}
    return ({}, True) if ANY_TEXT in found else (found, False)


class Principals:
    """Steps add to them: sessions, administrators, and roles that are not in the inputs."""

    def __init__(self, graph: Graph):
        self._graph, self._iam, self._targets = graph, graph.part(Iam), graph.part(Targets)
        self._parsed: dict[int, tuple[Policy, Statements]] = {}
        self.everything = Statements(graph, everything("Allow"))
        self.has_aws_policies = False
        self.all: dict[Subject, Principal] = {}
        parts: dict[type, Parts[Any]] = {IamRole: self._iam.parts}
        for kind in _KINDS.keys() - {IamRole}:
            own = (each.part for each in graph.all(PartFor) if each.kind is kind)
            parts[kind] = Parts[Any](graph.all(kind), own, _KINDS[kind])
        for identity in sorted(graph.all(IamIdentity), key=lambda each: each.resource.external):
            self._add_declared(identity, parts[type(identity)].on(identity))
        for kind, noun in _KINDS.items():
            for name, part in parts[kind].elsewhere:
                found = Policies()
                self._iam.add_parts(found, [part])
                self._give(self._outside_named(noun, name, part), found)
        for membership in graph.all(Membership):
            self._join(membership, parts[IamUser], parts[IamGroup])

    def of(self, identity: IamIdentity) -> Principal:
        return self.all[subjects.of_identity(self._graph, identity)]

    def at(self, target: Target) -> Principal:
        assert isinstance(target.thing, IamIdentity)
        return self.of(target.thing)

    def add(self, principal: Principal) -> Principal:
        return self.all.setdefault(principal.subject, principal)

    def outside(
        self, arn: Value[str], subject: Subject | None = None, *, is_guest: bool = False
    ) -> Principal:
        """One whose policies are not in the inputs; or the declared one that the ARN names."""
        subject = subject or subjects.of_principal(self._graph, arn)
        if subject in self.all:
            return self.all[subject]
        parts = arn_patterns.fields(arn.spelled)
        spelled = arn_patterns.typical(arn.spelled) if parts else ANY_TEXT
        account = arn_patterns.typical(parts[4]) if parts else ANY_TEXT
        if subject.kind in ("AwsAccount", "AwsService"):
            spelled = f"arn:aws:iam::{account}:role/{FILLER}"
            return self.add(Principal(subject, spelled, account, is_guest=True))
        doubt = f"the policies of {subject.name} are not in the inputs; add the stack that declares it"
        return self.add(
            Principal(subject, spelled, account, may_gain=doubt, may_lose=doubt, is_guest=is_guest)
        )

    def add_guests(self) -> None:
        """Call it once the others are there, since one that also acts in the inputs is no guest."""
        for target, statement in self.grants:
            if statement.is_public:
                self.add_anyone()
            for subject, arn in statement.mentioned.items():
                if subject.name != POD_IDENTITY_SERVICE and not _is_own_account(subject, target):
                    self.outside(arn, subject, is_guest=True)

    def add_anyone(self) -> None:
        self.add(Principal(ANYONE, f"arn:aws:iam::{FILLER}:role/{FILLER}", FILLER, is_guest=True))

    @cached_property
    def sessions(self) -> dict[Subject, list[Principal]]:
        """Each with its variants. Ask once all are there."""
        found = defaultdict(list)
        for each in self.all.values():
            found[each.known_as].append(each)
        return found

    @cached_property
    def grants(self) -> list[tuple[Target, Statement]]:
        """What the resources' own policies allow."""
        held = ((target, each.statements.all) for target in self._targets.all for each in target.policies)
        return [(target, each) for target, statements in held for each in statements if each.is_allow]

    @cached_property
    def public(self) -> list[tuple[Target, Statement]]:
        found = [(target, each) for target, each in self.grants if each.is_public]
        return sorted(found, key=lambda each: bool(each[1].conditions))

    @cached_property
    def commons(self) -> dict[str, dict[Target, None]]:
        """By account, the public resources whose policies treat all alike."""
        found: dict[str, dict[Target, None]] = defaultdict(dict)
        for target, _ in self.public:
            statements = (each for held in target.policies for each in held.statements.all)
            if target.noun != "role" and all(each.is_allow or each.treats_all_alike for each in statements):
                grants = (each for held in target.policies for each in held.statements.all if each.is_public)
                found[target.account] |= {target: None} if all(e.treats_all_alike for e in grants) else {}
        return found

    def shares(self, principal: Principal) -> bool:
        """Whether it has its account's `commons` as they are. One subject then holds them for all such."""
        return bool(self.commons.get(principal.account)) and not (
            principal.is_guest or principal.may_lose or principal.has_denials
        )

    def granted(self, principal: Principal) -> list[tuple[Target, Statement]]:
        """Those of `grants` that single it out."""
        return self._granted.get(principal.known_as, [])

    def held(self, document: Document, words: str) -> Held:
        """`words` has a `{}` for the policy's name."""
        key = id(document.policy)
        self.has_aws_policies |= bool(document.aws_name)
        if key not in self._parsed:
            self._parsed[key] = document.policy, Statements(self._graph, document.policy)
        name = document.aws_name or chosen_name(document.resource, document.name) or document.resource.name
        return Held(self._parsed[key][1], Reason(words.replace("{}", name), document.resource))

    @cached_property
    def _granted(self) -> dict[Subject, list[tuple[Target, Statement]]]:
        found = defaultdict(list)
        for target, statement in self.grants:
            for each in statement.mentioned:
                found[each].append((target, statement))
        return found

    def _add_declared(self, identity: IamIdentity, parts: Iterable[RolePart | Unread]) -> None:
        subject, target = subjects.of_identity(self._graph, identity), self._targets.of[identity]
        if subject in self.all:  # this is a read of it
            found = Policies()
            self._iam.add_parts(found, [each for each in parts if isinstance(each, RolePart)])
            self._give(self.all[subject], found)
            return
        principal = self.add(Principal(subject, target.arn, target.account, identity=identity))
        if isinstance(identity, IamRole):
            self._give(principal, self._iam.permissions(identity))
        else:
            self._give(principal, self._iam.gather(Policies(), identity, parts))
        action = iam.TAG_SESSION.lower()
        is_tagged = target.hidden or any(each.statements.for_action(action) for each in target.policies)
        if not (is_tagged or identity.resource.external or isinstance(identity, IamGroup)):
            principal.tags, principal.has_other_tags = tags_in(identity.tags)

    def _give(self, principal: Principal, found: Policies) -> None:
        principal.policies += [self.held(each, "has the policy {}") for each in found.policies]
        principal.unread += [each.name for each in found.unread if each.name]
        for each in found.unread:
            principal.may_gain = principal.may_gain or each.reason
            principal.may_lose = principal.may_lose or (each.reason if each.may_deny else "")
        if isinstance(found.boundary, Unread):
            principal.may_lose = f"its boundary is not known: {found.boundary.reason}"
        elif found.boundary:
            principal.boundary = [self.held(found.boundary, "has the boundary {}")]

    def _outside_named(self, noun: str, name: Value[str], by: Any) -> Principal:
        account = self._graph.part(Accounts).of(by)
        return self.outside(name.instead(f"arn:aws:iam::{account}:{noun}/{name.spelled}"))

    def _join(self, membership: Membership, users: Parts[Any], groups: Parts[Any]) -> None:
        def named(parts: Parts[Any], names: Value[Any], noun: str) -> list[Principal | None]:
            """None for a name that may be anybody's."""
            found: list[Principal | None] = []
            for name in names.each():
                if link := parts.by_name.find(name):
                    found.append(self.of(link.item))
                else:
                    found += [self._outside_named(noun, name, membership)] if name.is_definite else []
                    found += [None] if name.is_open else []
            return found

        members, joined = named(users, membership.users, "user"), named(groups, membership.groups, "group")
        doubt = f"whom {membership.resource.name} puts in which group is not known"
        if None in members or None in joined:
            for each in map(self.of, self._graph.all(IamUser)) if None in members else filter(None, members):
                each.may_gain, each.may_lose = each.may_gain or doubt, each.may_lose or doubt
        for user in filter(None, members):
            for group in filter(None, joined):
                start = f"is in the IAM group {group.subject.name}, which "
                user.policies += [
                    Held(statements, Reason(start + reason.text, reason.resource))
                    for statements, reason in group.policies
                ]
                user.may_gain, user.may_lose = (
                    user.may_gain or group.may_gain,
                    user.may_lose or group.may_lose,
                )
                user.groups += [group.identity] if isinstance(group.identity, IamGroup) else []


def may_be_a_role(arn: Value[str]) -> bool:
    return not arn.equals(f"arn:{ANY_TEXT}:iam::{ANY_TEXT}:role/{ANY_TEXT}").is_no


def commoner(account: str) -> Subject:
    return Subject("Unknown", _COMMONER, key=account, is_listed=False)


def variant(principal: Principal, what: object, **changes: Any) -> Principal:
    """The same role or user with other rights, such as a session of it."""
    own = principal.subject
    subject = replace(own, key=(own.key, what), stands_for=principal.known_as, is_listed=False)
    return replace(principal, subject=subject, **changes)
