"""A CI job that assumes an IAM role."""

from collections.abc import Iterator, Sequence
from functools import partial

from kubeauth.check.answers import NO, YES, Answer, all_of, any_of, unknown, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.iam import Iam
from kubeauth.check.graph.aws.trust import tested_values
from kubeauth.check.graph.ci.aws import AwsCiLogin, CiRole, ExpectedAwsCiLogin, ci_roles
from kubeauth.check.graph.ci.tokens import Attempt, admitted_stranger
from kubeauth.check.graph.logins import Unreached
from kubeauth.check.model.aws import conditions_of, have_one_login, principals_of
from kubeauth.check.proofs import LoginKind, audit, outcomes, step
from kubeauth.check.rules.ci import clusters, jobs
from kubeauth.check.rules.workloads.aws.roles import names_role, trust_is_readable
from kubeauth.facts.aws import irsa

NOT_TRUSTED = rule(
    "ci-role-trust",
    "error",
    "The role's trust policy admits no token from the job's CI system",
    symptom=f"Not authorized to perform {irsa.ACTION}; or No OpenIDConnect provider found in your account.",
    fix=f"Allow {irsa.ACTION} for the CI system's OIDC provider in the role's own account. Name each "
    "condition key ISSUER:CLAIM, without https://, and test only claims that STS passes on.",
)


@step("role", at=lambda login: login.role)
def role_exists(login: AwsCiLogin) -> Answer:
    if login.link:
        return login.link.answer
    if login.name.is_literal and login.job.system == "github" and ":" not in login.name.spelled:
        return unknown("it gives a role's name, and the account that the action adds is not known")
    return names_role(login.graph, login.name, None)


def _subjects_are_possible(graph: Graph, gate: CiRole) -> Answer:
    """No only if none is: a list may keep one that is of no use."""
    keys = {f"{each.issuer}:sub".lower(): system for each, system in gate.systems.items()}
    answers = []
    for statement in (each for each in gate.role.allowing if principals_of(each, "Federated")):
        tests = [
            each
            for each in conditions_of(statement)
            if each.key.lower() in keys and "Not" not in each.operator
        ]
        answers.append(
            all_of(
                any_of(
                    jobs.can_be_a_subject(
                        keys[key.lower()],
                        gate.role.element(f"Condition.{operator}[sub]").instead(values),
                        str(each),
                        wildcards="Like" in operator,
                    )
                    for each in values
                )
                for operator, key, values in tests
                if "String" in operator and "IgnoreCase" not in operator and values
            )
        )
    return any_of(answers) if answers else YES


@step("trust", at=lambda login: login.role)
def trust_admits_job(login: AwsCiLogin) -> Answer:
    if not (is_readable := trust_is_readable(login.graph, login.role)).is_yes:
        return is_readable.certain_if(login.is_linked)
    if login.job.may_do_without and login.job.token.spelled != "write":
        raise Unreached
    flaws = login.graph.part(_subjects_are_possible, login.gate)
    answer = jobs.on_some_trigger(login, login.attempts, lambda refused: _blame(login, refused), flaws)
    return (
        answer & is_issuer
        if (is_issuer := login.gate.is_issuer(login.job, login.provider)).is_unknown
        else answer
    )


def _blame(login: AwsCiLogin, refused: Sequence[Attempt]) -> Answer:
    gate, job, role, issuer = login.gate, login.job, login.role, login.provider.issuer
    claims, found = min(
        ((each.claims, gate.obstacles(job, each.claims)) for each in refused), key=lambda each: len(each[1])
    )
    if not found:
        at = role.element("Effect").instead("Deny")
        return NO.otherwise(jobs.SUBJECT, at=at, expected=f"an Allow, and no Deny, for {jobs.shown(refused)}")
    element, key, values = found[0]
    prefix, _, claim = key.lower().rpartition(":")
    at = role.element(f"Condition.{element}[{claim}]" if key else element).instead(values)
    if not key:
        return NO.otherwise(
            NOT_TRUSTED, at=at, expected=repr(irsa.ACTION if element == "Action" else login.provider.arn)
        )
    if prefix != issuer.lower() or claim not in login.system.aws_claims:
        # STS has come to pass on more claims over time.
        may_pass = any(not gate.admits(job, each.claims, every_claim=True).is_no for each in refused)
        blamed = NO.otherwise(NOT_TRUSTED, at=at.instead(key), expected=f"a key like '{issuer}:sub'")
        return blamed.certain_if(not may_pass)
    if claim == "aud":
        also = [each.resource for each in [gate.registration(login.provider)] if each]
        return NO.otherwise(jobs.AUDIENCE, at=at, expected=job.audiences.shown, also=[*also, job.resource])
    expected = jobs.shown(refused) if claim == "sub" else repr(claims.get(claim, "no such test"))
    has_pattern = "Like" not in element and any("*" in str(each) for each in values)
    return NO.otherwise(
        jobs.SUBJECT, at=at, expected=expected, fix=jobs.DEAD_SUBJECT.fix if has_pattern else None
    )


@step("trust")
def trust_can_admit(login: ExpectedAwsCiLogin) -> Iterator[Answer]:
    gate, role = login.gate, login.gate.role
    yield trust_is_readable(login.graph, role)
    yield login.graph.part(_subjects_are_possible, gate)
    own = [each for each in role.allowing if principals_of(each, "Federated")]
    actions = [{"Effect": "Allow", "Principal": "*", "Action": each.get("Action", "*")} for each in own]
    at = role.element("Action").instead([each["Action"] for each in actions])
    yield gate.allows(login.provider, [""], {}, set(), actions).otherwise(
        NOT_TRUSTED, at=at, expected=repr(irsa.ACTION)
    )
    keys = [
        [each.key for each in conditions_of(one) if each.operator in ("StringEquals", "StringLike")]
        for one in own
    ]
    wrong = [[key for key in each if key.startswith("https://")] for each in keys]
    if all(wrong):
        at = role.element("Condition").instead(wrong[0][0])
        yield NO.otherwise(NOT_TRUSTED, at=at, expected=f"a key like '{login.provider.issuer}:sub'")


@step("OIDC provider", at=lambda login: login.gate.registration(login.provider))
def issuer_is_registered(login: AwsCiLogin | ExpectedAwsCiLogin) -> Answer:
    role, provider = login.gate.role, login.provider
    is_sure = isinstance(login, ExpectedAwsCiLogin) or login.is_linked
    if provider not in role.trusted_providers:
        raise Unreached
    if role.account.equals(provider.account).is_no:
        at, expected = role.element("Principal").instead(provider.arn), f"a provider in {role.account.shown}"
        return NO.otherwise(NOT_TRUSTED, at=at, expected=expected).certain_if(is_sure)
    if not (found := login.gate.registration(provider)):
        for each in login.graph.part(Iam).oidc_providers.named(f"{provider.issuer}/"):
            return NO.otherwise(jobs.ISSUER, at=each.url, expected="no slash at its end").certain_if(False)
        return unknown(
            "it is only referred to, so its audiences are not known; add the stack that declares it"
        )
    doubt = "it may be in another account than the role; give both providers allowedAccountIds"
    is_beside = found.home.account.equals(role.account) | have_one_login(found, role)
    return (is_beside | found.arn.equals(provider.arn)).or_doubt(doubt).explained(doubt)


def _trust_refuses_audience(login: AwsCiLogin) -> bool:
    [trust] = outcomes([trust_admits_job], login)
    return any(each.rule is jobs.AUDIENCE for each in trust.answer.faults)


@step("audience", at=lambda login: login.gate.registration(login.provider))
def audience_is_accepted(login: AwsCiLogin | ExpectedAwsCiLogin) -> Answer:
    role, found = login.gate.role, login.gate.registration(login.provider)
    if found is None:
        raise Unreached
    if isinstance(login, AwsCiLogin):
        asked, is_sure = login.job.audiences, login.is_linked
    else:
        tested = tested_values(role, ":aud")
        if not tested or any("*" in each for each in tested):
            return YES
        asked, is_sure = role.trust.instead(tested), len(role.allowing) == 1
    answer = any_of(map(found.audiences.includes, asked.each()))
    if answer.is_no and isinstance(login, AwsCiLogin) and _trust_refuses_audience(login):
        raise Unreached
    if found.resource.external and not found.audiences.is_set().is_yes:
        return unknown("it is only read, so its audiences are not known; add the stack that declares it")
    return answer.otherwise(
        jobs.AUDIENCE,
        at=found.audiences,
        expected=asked.shown,
        also=[role.resource],
        cause=(found, asked.shown),
    ).certain_if(is_sure)


@audit(ci_roles)
def role_admits_no_stranger(graph: Graph, gate: CiRole) -> Iterator[Answer]:
    for provider, system in gate.systems.items():
        if f"https://{provider.issuer}" == system.issuer:
            subject = admitted_stranger(system, gate.texts, partial(gate.admits_for_any_audience, provider))
            at = gate.role.element("Condition").instead(tested_values(gate.role, ":sub"))
            yield yes_if(not subject).otherwise(jobs.OPEN, at=at, expected=f"a test that refuses {subject!r}")


AWS = LoginKind(
    "CI to AWS",
    AwsCiLogin,
    steps=(
        jobs.job_gets_token,
        role_exists,
        trust_admits_job,
        issuer_is_registered,
        audience_is_accepted,
        clusters.role_gets_into_eks,
    ),
)
EXPECTED_AWS = LoginKind(
    "CI to AWS",
    ExpectedAwsCiLogin,
    steps=(jobs.job_is_declared, trust_can_admit, issuer_is_registered, audience_is_accepted),
)
