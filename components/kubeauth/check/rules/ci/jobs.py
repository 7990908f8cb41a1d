"""What holds for a CI job on every cloud: it gets a token, and some trigger's token is admitted."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from kubeauth.check.answers import NO, YES, Answer, all_of, any_of, holds, unknown, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph.ci import subjects
from kubeauth.check.graph.ci.logins import CiLogin, ExpectedCiLogin
from kubeauth.check.graph.ci.subjects import System
from kubeauth.check.graph.ci.tokens import Attempt
from kubeauth.check.model.ci import CiTrust
from kubeauth.check.placeholders import ANY_TEXT, doubt_about
from kubeauth.check.proofs import step
from kubeauth.check.values import Value

_REFUSED = (
    "AWS: Not authorized to perform sts:AssumeRoleWithWebIdentity. Azure: AADSTS700213, No matching "
    "federated identity record. Google: Permission 'iam.serviceAccounts.getAccessToken' denied."
)
NO_TOKEN = rule(
    "ci-token-missing",
    "error",
    "The CI job has no permission to get an OIDC token",
    symptom="Could not load credentials from any providers; or Unable to get ACTIONS_ID_TOKEN_REQUEST_URL.",
    fix="On GitHub, add `id-token: write` to the permissions. A job's own permissions replace the "
    "workflow's, and the caller of a reusable workflow needs it too. On GitLab, give the job id_tokens.",
)
SUBJECT = rule(
    "ci-subject-mismatch",
    "error",
    "The CI job's token has a subject or claim that the cloud does not trust",
    symptom=_REFUSED,
    fix="Trust the subject that the job has. On GitHub, the subject of a job with an environment, or for a "
    "pull request, names that and not the branch.",
)
DEAD_SUBJECT = rule(
    "ci-subject-impossible",
    "error",
    "The cloud trusts a subject that no CI token can have",
    symptom=_REFUSED,
    fix="Write the subject as the CI system does. Only StringLike on AWS and a flexible credential on Azure "
    "take * as a wildcard.",
)
ISSUER = rule(
    "ci-issuer-mismatch",
    "error",
    "The cloud trusts another issuer than that of the CI job's token",
    symptom=_REFUSED,
    fix="Name the issuer exactly, with no slash at its end.",
)
AUDIENCE = rule(
    "ci-audience-mismatch",
    "error",
    "The cloud does not accept the audience of the CI job's token",
    symptom="AWS: Incorrect token audience, or Not authorized. Azure: AADSTS700212. Google: The audience in "
    "ID Token does not match the expected audience.",
    fix="Make the audience that the job asks for and the one that the cloud expects agree.",
)
SOME_TRIGGERS = rule(
    "ci-trigger-refused",
    "warning",
    "The CI job can log in on some of its triggers, but not on others",
    symptom="The job works when it is tried, and fails on a pull request, a tag or another branch.",
    fix="Keep the job from those triggers with a filter or a condition, or trust their subjects too.",
)
OPEN = rule(
    "ci-trust-open",
    "error",
    "A CI job in a stranger's repository can log in",
    symptom="None: anyone can create a repository whose jobs are admitted.",
    fix="Spell out your owner and the slash after it, as in repo:acme/*. On Google, test the owner in the "
    "attribute condition.",
)


@step("token")
def job_gets_token(login: CiLogin[Any]) -> Answer:
    job = login.job
    answer = job.token.equals("write")
    if answer.is_no and job.may_do_without and not (login.link and login.gate.texts):
        return unknown("it asks for no token here, and may have credentials that the pipeline does not show")
    expected = "id-token: write" if job.system == "github" else "id_tokens"
    blamed = answer.otherwise(
        NO_TOKEN, at=job.token, expected=expected, actual=job.token.spelled, also=job.called
    )
    return blamed.certain_if(not job.may_do_without)


@step("job")
def job_is_declared(login: ExpectedCiLogin) -> Answer:
    return unknown(
        "no job in the inputs is known to use it; check it with the repository that has the pipeline"
    )


def not_declared(name: Value[str]) -> Answer:
    if name.is_literal:
        return unknown(f"{name.shown} is not in the inputs; add the stack that declares it")
    return unknown(doubt_about(name.spelled))


def shown(attempts: Iterable[Attempt]) -> str:
    """Their subjects."""
    return " or ".join(
        list(dict.fromkeys(repr(each.claims["sub"].replace(ANY_TEXT, "*")) for each in attempts))[:3]
    )


def can_be_a_subject(system: System, at: Value[Any], text: str, *, wildcards: bool) -> Answer:
    if "*" in text and not wildcards:
        return NO.otherwise(DEAD_SUBJECT, at=at, expected="no wildcard, as the comparison is exact")
    is_possible = subjects.is_subject(system, text, at.placeholders)
    return yes_if(is_possible).otherwise(DEAD_SUBJECT, at=at, expected=system.example)


def on_some_trigger(
    login: CiLogin[Any],
    attempts: Sequence[Attempt],
    blame: Callable[[Sequence[Attempt]], Answer],
    flaws: Answer = YES,
) -> Answer:
    """It fails only if no trigger can log in.

    :param blame: Gives the fault for attempts that were all refused.
    :param flaws: What is wrong with the trust whichever job uses it, and is thus the cause.
    """
    by_trigger: dict[str, list[Attempt]] = {}
    for each in attempts:
        by_trigger.setdefault(each.run.trigger, []).append(each)
    whole = any_of(each.answer for each in attempts)
    if whole.is_no:
        if flaws.is_no:
            return flaws if login.is_linked else unknown("what it may name has a fault of its own")
        return _refusal(login, sorted(attempts, key=lambda each: not each.run.is_sure), blame)
    answers = {
        trigger: any_of(NO if each.is_narrow else each.answer for each in some)
        for trigger, some in by_trigger.items()
    }
    refused = [trigger for trigger, answer in answers.items() if answer.is_no]
    certain = [each for each in refused if any(one.run.is_sure for one in by_trigger[each])]
    if certain and login.is_linked:
        theirs = shown(one for each in certain for one in by_trigger[each][:1])
        return NO.otherwise(
            SOME_TRIGGERS,
            at=login.name,
            expected=f"a trust in {theirs} too",
            actual=f"none for {', '.join(certain)}",
            also=[login.gate.resource, *login.job.called],
        )
    answer = all_of([whole, *(each for each in answers.values() if not each.is_no)])
    return holds(f"but not on {', '.join(refused)}, if it runs then") if answer.is_yes and refused else answer


def _may_be_a_slip(login: CiLogin[Any], template: tuple[str, ...], blamed: Answer) -> bool:
    """Whether a subject that needs this template is as likely to be the default one, written wrongly."""
    if any(login.graph.about(one, CiTrust) for each in blamed.faults for one in each.resources):
        return False
    if template == tuple(login.system.template[:1]):  # under StringLike, it has lost its `:*`
        return any("Like" in each.path for each in blamed.faults)
    return {*template} <= {*login.system.template, "environment", "ref"}


def _refusal(
    login: CiLogin[Any], attempts: Sequence[Attempt], blame: Callable[[Sequence[Attempt]], Answer]
) -> Answer:
    template = next((each.template for each in attempts if each.template), ())
    blamed = blame(attempts)
    if template and not _may_be_a_slip(login, template, blamed):
        return unknown(f"it holds only if the repository's subjects are made of {', '.join(template)}")
    # A remote's URL and an environment's name work in any case. A token has that of the settings.
    names = {f"environment:{each.claims['environment']}" for each in attempts if "environment" in each.claims}
    names |= set() if login.job.is_name_exact else {login.repository}
    texts = " ".join(login.gate.texts)
    is_by_case = any(each not in texts and each.lower() in texts.lower() for each in names)
    is_alone = all(each.is_refused for each in login.alternatives)
    answer = blamed.certain_if(login.is_linked and is_alone and not template and not is_by_case)
    faults = (each._replace(resources=(*each.resources, *login.job.called)) for each in answer.faults)
    return replace(answer, faults=tuple(faults))
