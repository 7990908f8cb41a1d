"""What Google's grants give to whom, and the permissions with which a principal can give itself more."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from kubeauth.check.answers import NO, YES, Answer, all_of, any_of, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.gcp.iam import GoogleIam
from kubeauth.check.graph.links import Table
from kubeauth.check.model import gcp
from kubeauth.check.model.gcp import CustomRole, Grant, Target
from kubeauth.check.queries import cloud_names
from kubeauth.check.queries.google import conditions, subjects
from kubeauth.check.queries.google.denies import denies
from kubeauth.check.queries.google.targets import CONTAINERS, Targets, key_of
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.values import ABSENT, ELSEWHERE, Reference, Value
from kubeauth.facts.gcp import predefined_roles
from kubeauth.facts.gcp.google_resources import KINDS, is_about
from kubeauth.facts.gcp.predefined_roles import PERMISSIONS

_EVERYTHING = frozenset(PERMISSIONS)


class Permit(NamedTuple):
    permissions: frozenset[str]
    others: str = ""
    """Set if it has permissions that kubeauth does not know: the name of its role, or `*` for all."""
    answer: Answer = YES
    is_predefined: bool = False
    limit: str = ""
    """What narrows it, for a role that is not known."""


@dataclass(frozen=True, eq=False)
class Holding:
    subject: Subject
    member: Value[str]
    target: Target
    permit: Permit
    reason: Reason
    answer: Answer = YES
    condition: Value[Any] = ABSENT

    def allows(self, graph: Graph, permission: str, on: Target) -> Answer:
        """For one of its permissions, on its target or on a part of that."""
        if not (is_about(permission, on.kind) and is_about(permission, self.target.kind)):
            return NO
        is_met = conditions.holds(graph, self.condition, permission, on, self.target)
        return self.answer & is_met & ~denies(graph, self.member, permission, on)


class Power(NamedTuple):
    permissions: tuple[str, ...]
    """Any one of them is enough."""
    text: str
    gives: str = ""
    """The start of the permissions that it gives. Without one, it gives the service accounts."""
    answer: Answer = YES


def _on_accounts(*verbs: str) -> tuple[str, ...]:
    return tuple(f"iam.serviceAccounts.{each}" for each in verbs)


_CONTAINERS_POLICIES = tuple(f"resourcemanager.{KINDS[kind].collection}.setIamPolicy" for kind in CONTAINERS)
_POWERS = (
    Power(_on_accounts("getAccessToken", "signBlob", "signJwt"), "can get tokens for {}"),
    Power(("iam.serviceAccountKeys.create",), "can create a key for {}"),
    Power(_on_accounts("setIamPolicy"), "can let itself get tokens for {}"),
    Power(
        _on_accounts("actAs"),
        "can start a machine or a job that runs as {}",
        answer=unknown("to act as the account it must also be able to create something that runs"),
    ),
    Power(_CONTAINERS_POLICIES, "can grant itself any role there", "*"),
    *(
        Power((each,), f"can grant itself any role on the {each.split('.')[1]} there", each.partition(".")[0])
        for each in PERMISSIONS
        if each.endswith(".setIamPolicy") and not each.startswith(("resourcemanager", "iam"))
    ),
)


class Holdings:
    """Each power on each target is a subject that paths lead through. Get it with `graph.part(Holdings)`."""

    def __init__(self, graph: Graph):
        self._graph, self._iam, self._targets = graph, graph.part(GoogleIam), graph.part(Targets)
        self._custom = Table(graph.all(CustomRole), lambda each: each.names)
        self._users: dict[Hashable, Subject] = {}
        self.over_accounts: list[tuple[Subject, Target]] = []
        """Those that can become the service accounts in a target."""
        self.steps: list[Step] = []
        self.all = [one for each in graph.all(Grant) for one in self._of_grant(each)]
        self.of: dict[Subject, list[Holding]] = defaultdict(list)
        for holding in self.all:  # it grows meanwhile
            self.of[holding.subject].append(holding)
            self.steps += self._uses(holding)

    def _of_grant(self, grant: Grant) -> Iterator[Holding]:
        if grant.member.spelled.startswith("deleted:") or grant.member.is_set().is_no:
            return
        subject, is_its = subjects.of_principal(self._graph, grant.member), YES
        if isinstance(grant.member, Reference) and (found := self._iam.accounts.find(grant.member)):
            subject, is_its = subjects.of_account(self._graph, found.item), found.answer
        stays = all_of(each for _, each in self._iam.owners(grant))
        doubt = f"a binding or a policy that does not list {grant.resource.name} takes it away at each deploy"
        is_its &= stays.or_doubt(doubt)
        if remover := self._iam.revoked.get(grant):
            is_its &= unknown(f"deleting {remover.name} takes it away")
        role, permits = self._role(grant.role)
        reason = Reason(f"has {role} on {self._targets.shown(grant.target)}", grant.resource)
        for each in permits:
            yield Holding(
                subject, grant.member, grant.target, each, reason, is_its & each.answer, grant.condition
            )

    def _role(self, role: Value[str]) -> tuple[str, list[Permit]]:
        """Its name, and what it gives."""
        if permits := _predefined(role.spelled):
            return role.spelled, permits
        found = self._custom.find(role)
        if (
            found
            and (found.answer.is_yes or isinstance(role, Reference))
            and not found.item.resource.external
        ):
            own = found.item.names[0].map(lambda path: path.rpartition("/")[2])
            title = f"the custom role {cloud_names.name_or_label(own, found.item.resource)}"
            return title, [each._replace(answer=each.answer & found.answer) for each in _custom(found.item)]
        name = cloud_names.plain(role)
        limit = f"as far as {name} allows"
        if not role.is_literal:
            return name, [Permit(_EVERYTHING, "*", unknown(cloud_names.why_open(role)), limit=limit)]
        advice = "" if name.startswith("roles/") else "; add the stack that defines it"
        doubt = unknown(f"what {name} allows is not known{advice}")
        return name, [Permit(predefined_roles.most_of(role.spelled), name, doubt, limit=limit)]

    def _uses(self, holding: Holding) -> Iterator[Step]:
        """Of the powers that give the same, the first that is certain is enough."""
        target, certain = holding.target, set[str]()
        for power in self._graph.part(_powers_in, holding.permit.permissions, target.kind):
            if power.gives in certain:
                continue
            allowed = (each for each in power.permissions if each in holding.permit.permissions)
            answer = any_of(holding.allows(self._graph, each, target) for each in allowed) & power.answer
            if answer.is_no:
                continue
            certain |= {power.gives} if answer.is_yes else set()
            text = power.text.format(
                "it" if target.kind == gcp.SERVICE_ACCOUNT else "a service account there"
            )
            said = holding.reason.text
            reason = Reason(f"{said}, so it {text}" if said else text, holding.reason.resource)
            yield Step(holding.subject, self._user(power.gives, target), reason, answer)

    def _user(self, gives: str, target: Target) -> Subject:
        key = gives, key_of(target)
        if key not in self._users:
            name = f"whoever controls {self._targets.shown(target)}"
            user = self._users[key] = Subject("GooglePrincipal", name, key=key, is_listed=False)
            if gives:
                self.all.append(Holding(user, ELSEWHERE, target, _all_of(gives), Reason("")))
            else:
                self.over_accounts.append((user, target))
        return self._users[key]


def _powers_in(_: Graph, permissions: frozenset[str], kind: str) -> list[Power]:
    return [
        each
        for each in _POWERS
        if any(one in permissions and is_about(one, kind) for one in each.permissions)
    ]


@cache
def _all_of(service: str) -> Permit:
    if service == "*":
        return Permit(_EVERYTHING, "*")
    return Permit(frozenset(each for each in PERMISSIONS if each.startswith(f"{service}.")), f"{service}.*")


@cache
def _predefined(name: str) -> list[Permit]:
    if not (role := predefined_roles.predefined(name)):
        return []
    found = [Permit(role.permissions, name if role.has_others else "", is_predefined=True)]
    defaults = (
        predefined_roles.predefined(f"roles/{each}") for each in predefined_roles.DEFAULT_GRANTS.get(name, ())
    )
    if more := frozenset(one for each in defaults if each for one in each.permissions) - role.permissions:
        doubt = f"a new bucket or dataset gives that to whoever has {name}, unless its policy was changed"
        found.append(Permit(more, answer=unknown(doubt)))
    return found


def _custom(role: CustomRole) -> Iterator[Permit]:
    is_on, listed = ~role.stage.equals("DISABLED"), role.permissions.each()
    yield Permit(frozenset(each.spelled for each in listed if each.is_literal), answer=is_on)
    if vague := [each for each in listed if not each.is_literal]:
        yield Permit(_EVERYTHING, "*", is_on & unknown(cloud_names.why_open(vague[0])))
