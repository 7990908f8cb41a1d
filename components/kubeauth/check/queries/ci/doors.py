"""Each place where a cloud admits CI tokens, in one shape."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from kubeauth.check.answers import NO, YES, Answer, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.azure.identities import Identities
from kubeauth.check.graph.ci.aws import CiRole, ci_roles
from kubeauth.check.graph.ci.azure import ci_credentials
from kubeauth.check.graph.ci.google import CiProvider, Member, Pools, ci_members
from kubeauth.check.graph.ci.subjects import GITHUB, System
from kubeauth.check.graph.ci.tokens import Claims, Test
from kubeauth.check.placeholders import Placeholders
from kubeauth.check.queries.aws import subjects as aws
from kubeauth.check.queries.azure import subjects as azure
from kubeauth.check.queries.google import subjects as google
from kubeauth.check.queries.realms import Reason
from kubeauth.check.queries.subjects import Subject
from kubeauth.facts.aws.arns import OidcProvider
from kubeauth.facts.ci import github


class Door(NamedTuple):
    system: System
    issuer: str
    texts: Sequence[str]
    """What the test compares a token's claims with."""
    test: Test
    target: Subject
    reason: Reason
    is_open: Answer = YES
    """Whether the rest of the way holds, whichever token comes."""


def doors(graph: Graph) -> list[Door]:
    found = (*_of_aws(graph), *_of_azure(graph), *_of_google(graph))
    return [each for each in found if not _is_misspelt(each)]


def _is_misspelt(door: Door) -> bool:
    is_literal = not Placeholders().is_in(door.issuer)
    return is_literal and door.system is GITHUB and not github.ANY_ISSUER.fullmatch(door.issuer)


def _of_aws(graph: Graph) -> Iterator[Door]:
    for gate in graph.part(ci_roles):
        role = aws.of_identity(graph, gate.role)
        reason = Reason(f"can assume the role {role.name}, which trusts its token", gate.resource)
        for provider, system in gate.systems.items():
            test = partial(gate.admits_for_any_audience, provider, accepted=_audiences(gate, provider))
            yield Door(
                system, f"https://{provider.issuer}", gate.texts, test, role, reason, _exists(gate, provider)
            )


def _audiences(gate: CiRole, provider: OidcProvider) -> list[str]:
    """Those that the provider accepts. None, unless all are known."""
    declared = gate.registration(provider)
    listed = declared.audiences.each() if declared else []
    return [each.spelled for each in listed] if all(each.is_literal for each in listed) else []


def _exists(gate: CiRole, provider: OidcProvider) -> Answer:
    if gate.role.account.equals(provider.account).is_no:
        return NO
    if gate.registration(provider):
        return YES
    return unknown(
        f"the OIDC provider for {provider.issuer} is not in the inputs; add the stack that declares it"
    )


def _of_azure(graph: Graph) -> Iterator[Door]:
    for each in graph.part(ci_credentials):
        if each.system and (owner := graph.part(Identities).owners.get(each.credential)):
            identity = azure.of_identity(graph, owner.item)
            reason = Reason(f"can log in as {identity.name}, by a federated credential", each.resource)
            issuer = each.credential.issuer.spelled
            yield Door(each.system, issuer, each.texts, each.has_subject, identity, reason, owner.answer)


def _of_google(graph: Graph) -> Iterator[Door]:
    for member in graph.part(ci_members):
        principal = google.of_principal(graph, member.grant.member)
        for gate in graph.part(Pools).around[member]:
            if gate.system:
                reason = Reason(f"can log in through the provider {gate.provider.id.shown}", gate.resource)
                is_open = gate.is_in_pool(member) & ~gate.provider.disabled.is_on()
                texts, test = [*gate.texts, member.value], partial(_is_member, gate, member)
                yield Door(gate.system, gate.provider.issuer.spelled, texts, test, principal, reason, is_open)


def _is_member(gate: CiProvider, member: Member, claims: Claims) -> Answer:
    return gate.includes(member, claims) & gate.passes(claims)
