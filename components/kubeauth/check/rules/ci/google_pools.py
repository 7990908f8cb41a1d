"""Google's pool providers and their members, whichever job uses them."""

import re
from collections.abc import Iterator

from kubeauth.check.answers import NO, YES, Answer, yes_if
from kubeauth.check.expressions import without_literals
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.ci.google import SUBJECT, CiProvider, Member, Pools, ci_members, ci_providers
from kubeauth.check.graph.ci.tokens import admitted_stranger
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.proofs import audit
from kubeauth.check.rules.ci import jobs
from kubeauth.facts.ci.clouds import GOOGLE_IAM

UNMAPPED = rule(
    "ci-attribute-unmapped",
    "error",
    "A member or condition uses an attribute that Google's pool provider does not map",
    symptom="Permission 'iam.serviceAccounts.getAccessToken' denied; or the provider cannot be created.",
    fix="Add it to the provider's attribute mapping, as in attribute.repository = assertion.repository.",
)
MEMBER = rule(
    "ci-member-malformed",
    "error",
    "A Google IAM member is written so that it matches no CI job",
    symptom="Permission 'iam.serviceAccounts.getAccessToken' denied; or the grant cannot be created.",
    fix=f"Write principalSet://{GOOGLE_IAM}/POOL/attribute.NAME/VALUE or principal://{GOOGLE_IAM}/POOL/subject/"
    "SUBJECT. POOL is the pool's name, which has the project's number. A value has no wildcards.",
)


@audit(ci_providers)
def mapping_is_whole(graph: Graph, gate: CiProvider) -> Iterator[Answer]:
    provider = gate.provider
    used = re.findall(r"(?<![\w.])attribute\.\w+", without_literals(provider.condition.spelled))
    for key in (
        dict.fromkeys([SUBJECT, *used])
        if not any(map(provider.mapping.placeholders.is_in, gate.mapping))
        else ()
    ):
        actual = ", ".join(gate.mapping) or "nothing"
        blamed = yes_if(key in gate.mapping).otherwise(
            UNMAPPED, at=provider.mapping, expected=key, actual=actual
        )
        yield blamed.certain_if(key == SUBJECT or "||" not in provider.condition.spelled)


@audit(ci_providers)
def provider_admits_no_stranger(graph: Graph, gate: CiProvider) -> Iterator[Answer]:
    provider, system = gate.provider, gate.system
    if system and provider.issuer.spelled.rstrip("/") == system.issuer and provider.disabled.is_on().is_no:
        subject = admitted_stranger(system, gate.texts, gate.passes)
        wide = [each.resource for each in graph.part(Pools).of[gate] if each.rest == "*"]
        expected = f"a condition that refuses {subject!r}"
        yield yes_if(not subject).otherwise(jobs.OPEN, at=provider.condition, expected=expected, also=wide)


@audit(ci_members)
def member_is_possible(graph: Graph, member: Member) -> Answer:
    text, providers = member.grant.member, graph.part(Pools).around[member]
    is_open = text.placeholders.is_in
    if member.lack:
        return NO.otherwise(MEMBER, at=text, expected=member.lack)
    may_map = (
        member.key in each.mapping or ANY_TEXT in each.mapping or any(map(is_open, each.mapping))
        for each in providers
    )
    if not providers or not member.key.startswith("attribute.") or is_open(member.key) or any(may_map):
        return YES
    gate = providers[0]
    return NO.otherwise(
        UNMAPPED,
        at=gate.provider.mapping,
        expected=member.key,
        actual=", ".join(gate.mapping) or "nothing",
        also=[member.resource],
        cause=(gate, member.key),
    ).certain_if(gate.resource.is_complete and gate.provider.pool_id.equals(member.pool).is_yes)
