"""A CI job that logs in to Google through a workload identity pool."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from kubeauth.check.answers import NO, YES, Answer, all_of, any_of, unknown, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph.ci.google import (
    PROVIDER_NAME,
    SUBJECT,
    ExpectedGoogleCiLogin,
    GoogleCiLogin,
    Pools,
    ci_providers,
)
from kubeauth.check.graph.ci.tokens import Attempt, is_issuer, issuer_of
from kubeauth.check.graph.gcp.logins import IMPERSONATING
from kubeauth.check.graph.logins import Unreached
from kubeauth.check.model.ci import IdentityPool
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.proofs import LoginKind, step
from kubeauth.check.rules.ci import clusters, jobs
from kubeauth.check.rules.ci.google_pools import mapping_is_whole, member_is_possible
from kubeauth.check.values import Absent
from kubeauth.facts.ci import clouds

PROVIDER = rule(
    "ci-pool-provider",
    "error",
    "The CI job names a Google pool provider that is malformed, missing or disabled",
    symptom='invalid_target: The target service indicated by the "audience" parameters is invalid.',
    fix="Give the name of an enabled provider: projects/NUMBER/locations/global/workloadIdentityPools/POOL/"
    "providers/PROVIDER. The project's id does not work in place of its number.",
)
CONDITION = rule(
    "ci-attribute-condition",
    "error",
    "The attribute condition of Google's pool provider refuses the CI job's token",
    symptom="unauthorized_client: The given credential is rejected by the attribute condition.",
    fix="Make the attribute condition true for the job's claims. The comparison is case-sensitive.",
)
_GRANT = f"Grant {IMPERSONATING[0]} on the Google account to a member that includes the job."
_ANY_PROVIDER = f"{clouds.google_pool(ANY_TEXT, ANY_TEXT)}/providers/{ANY_TEXT}"


@step("pool provider", at=lambda login: login.gate)
def provider_exists(login: GoogleCiLogin) -> Answer:
    name = login.name
    match = PROVIDER_NAME.fullmatch(name.spelled)
    if name.equals(_ANY_PROVIDER).is_no or (name.is_literal and not match):
        return NO.otherwise(PROVIDER, at=name, expected="a provider's full name")
    if match and name.instead(match[1]).is_literal and not match[1].isdecimal():
        return NO.otherwise(PROVIDER, at=name, expected="the project's number", actual="its id")
    is_settled = login.link is not None and login.link.answer.is_yes
    if not is_settled and (other := login.other_number) is not None and other.resource:
        # Either may be the wrong one, or the job may mean a project that is not in the inputs.
        expected = f"the project's number as {other.resource.name} has it, {other.shown}"
        fix = "Use one number for the project. `gcloud projects describe PROJECT_ID` prints it."
        blamed = NO.otherwise(PROVIDER, at=name, expected=expected, also=[other.resource], fix=fix)
        return blamed.certain_if(False)
    if not login.link:
        for each in login.graph.part(ci_providers) if match and name.is_literal else ():
            own = each.provider
            if (
                each.system is login.system
                and match
                and (own.pool_id.equals(match[2]) | own.id.equals(match[3])).is_yes
            ):
                expected = f"the name of {each.resource.name}"
                return NO.otherwise(PROVIDER, at=name, expected=expected, also=[each.resource]).certain_if(
                    False
                )
        return jobs.not_declared(name)
    own = login.gate.provider
    pools = (each for each in login.graph.all(IdentityPool) if each.resource.source is own.resource.source)
    switches = [own.disabled, *(each.disabled for each in pools if not each.id.equals(own.pool_id).is_no)]
    is_on = all_of((~each.is_on()).otherwise(PROVIDER, at=each, expected="false") for each in switches)
    return login.link.answer if is_on.is_yes else login.link.answer & is_on.certain_if(login.is_linked)


@step("issuer", at=lambda login: login.gate)
def issuer_is_the_jobs(login: GoogleCiLogin) -> Answer:
    issuer = login.gate.provider.issuer
    answer = is_issuer(login.job, issuer.map(lambda url: url.rstrip("/")))
    return answer.otherwise(jobs.ISSUER, at=issuer, expected=repr(issuer_of(login.job))).certain_if(
        login.is_linked
    )


@step("audience", at=lambda login: login.gate)
def audience_is_accepted(login: GoogleCiLogin) -> Answer:
    listed, asked = login.gate.provider.audiences, login.job.audiences
    defaults = clouds.google_audiences(login.name.spelled)
    asked = login.name.instead(defaults[0]) if isinstance(asked, Absent) else asked
    accepted = listed.or_else(list(defaults))
    answer = any_of(map(accepted.includes, asked.each()))
    return answer.otherwise(jobs.AUDIENCE, at=accepted, expected=asked.shown).certain_if(login.is_linked)


@step("attribute condition", at=lambda login: login.gate)
def condition_admits_job(login: GoogleCiLogin) -> Answer:
    """The triggers that it refuses, among others that it admits, are the next step's to report."""
    gate, attempts = login.gate, login.attempts
    if (flaws := mapping_is_whole(login.graph, gate)).is_no:
        return flaws if login.is_linked else unknown("what it may name has a fault of its own")
    if (answer := any_of(each.answer for each in attempts)).is_no:
        at = gate.provider.condition
        return jobs.on_some_trigger(
            login,
            attempts,
            lambda some: NO.otherwise(CONDITION, at=at, expected=f"one that holds for {jobs.shown(some)}"),
        )
    subjects = [gate.mapped(each.claims).get(SUBJECT) for each in attempts]
    is_long = all(
        isinstance(each, str) and len(each.partition("(")[0]) > clouds.GOOGLE_SUBJECT_LIMIT
        for each in subjects
    )
    is_short = yes_if(not is_long).otherwise(
        CONDITION,
        at=gate.provider.mapping[SUBJECT],
        expected=f"a subject of at most {clouds.GOOGLE_SUBJECT_LIMIT} bytes",
        fix="Map google.subject to a shorter claim, such as assertion.repository.",
    )
    return answer & is_short.certain_if(login.is_linked)


@step("member", at=lambda login: next(iter(login.members), None))
def member_includes_job(login: GoogleCiLogin) -> Answer:
    if all(each.answer.is_no for each in login.attempts):
        raise Unreached
    flawed = {each: member_is_possible(login.graph, each) for each in login.members}
    if not flawed and not (login.account and login.account.item.resource.is_complete):
        return unknown("no grant to the pool's identities is in the inputs; add the stack that has them")
    flaws = all_of(flawed.values())
    answer = jobs.on_some_trigger(login, login.as_member, lambda some: _blame(login, some), flaws)
    if login.account and not login.account.is_guess:
        disabled = login.account.item.disabled
        answer &= (~disabled.is_on()).otherwise(
            PROVIDER, at=disabled, expected="false", fix="Enable the account."
        )
    return answer


def _blame(login: GoogleCiLogin, refused: Sequence[Attempt]) -> Answer:
    gate, claims = login.gate, refused[0].claims
    account = [login.account.item.resource] if login.account else []
    is_sure = login.target is not None and (login.email.is_literal or bool(account))
    if not login.members:
        expected = f"an account on which the pool has {IMPERSONATING[0]}"
        blamed = NO.otherwise(
            jobs.SUBJECT, at=login.job.identity, expected=expected, also=account, fix=_GRANT
        )
        return blamed.certain_if(is_sure and account[0].source is gate.resource.source)
    for each in (each for each in login.members if not gate.includes(each, claims).is_no):
        blamed = NO.otherwise(jobs.SUBJECT, at=each.grant.role, expected=repr(IMPERSONATING[0]), fix=_GRANT)
        return blamed.certain_if(is_sure)
    mapped = gate.mapped(claims)
    near = max(
        login.members, key=lambda each: SequenceMatcher(None, each.value, str(mapped.get(each.key))).ratio()
    )
    own = mapped.get(near.key)
    expected = (
        f"one that ends in {own.replace(ANY_TEXT, '*')!r}"
        if isinstance(own, str)
        else f"one for {jobs.shown(refused)}"
    )
    blamed = NO.otherwise(jobs.SUBJECT, at=near.grant.member, expected=expected, also=[gate.resource])
    is_by_case = (
        isinstance(own, str)
        and own != near.value
        and own == near.value.lower()
        and own.endswith(login.repository)
    )
    return blamed.certain_if(is_sure and (login.job.is_name_exact or not is_by_case))


@step("member")
def member_can_include(login: ExpectedGoogleCiLogin) -> Iterator[Answer]:
    yield member_is_possible(login.graph, login.member)
    providers = login.graph.part(Pools).around[login.member]
    yield (
        YES
        if providers
        else unknown("its pool has no provider in the inputs; add the stack that declares it")
    )


GOOGLE = LoginKind(
    "CI to Google",
    GoogleCiLogin,
    steps=(
        jobs.job_gets_token,
        provider_exists,
        issuer_is_the_jobs,
        audience_is_accepted,
        condition_admits_job,
        member_includes_job,
        clusters.member_gets_into_gke,
    ),
)
EXPECTED_GOOGLE = LoginKind(
    "CI to Google", ExpectedGoogleCiLogin, steps=(jobs.job_is_declared, member_can_include)
)
