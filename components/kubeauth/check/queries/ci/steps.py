"""From whoever can start a job, through the token that the job gets, to a cloud."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import permutations
from typing import Any

from kubeauth.check.answers import YES, any_of, unknown
from kubeauth.check.expressions import DEFAULT_BRANCH
from kubeauth.check.graph import Graph
from kubeauth.check.graph.ci.aws import AwsCiLogin
from kubeauth.check.graph.ci.azure import AzureCiLogin
from kubeauth.check.graph.ci.google import GoogleCiLogin
from kubeauth.check.graph.ci.logins import CiLogin
from kubeauth.check.graph.ci.subjects import System, template_of
from kubeauth.check.graph.ci.tokens import admitted_stranger
from kubeauth.check.model.ci import Run
from kubeauth.check.placeholders import Placeholders, doubt_about
from kubeauth.check.queries.ci import starts
from kubeauth.check.queries.ci.doors import Door, doors
from kubeauth.check.queries.ci.starts import Start
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.check.queries.subjects import Kind, Subject

_PLACEHOLDERS = Placeholders()
_NO_LINE = Reason("")


def _logins(graph: Graph) -> list[CiLogin[Any]]:
    return [*AwsCiLogin.all(graph), *AzureCiLogin.all(graph), *GoogleCiLogin.all(graph)]


def job_of(login: CiLogin[Any]) -> Subject:
    return Subject(
        "CiJob", login.title, key=login.resource, within=login.system.title, resource=login.resource
    )


def _trigger(start: Start) -> Subject:
    kind: Kind = "Unknown" if _PLACEHOLDERS.is_in(start.title) else "CiTrigger"
    return Subject(kind, start.title, key=start.system.title, within=start.system.title)


def _token(start: Start) -> Subject:
    """For a pattern, a token for some name that fits it."""
    return Subject("CiTrigger", start.title, key=(start.system.title, "some"), is_listed=False)


def _admitted(start: Start) -> Subject:
    """What a trust in that start takes. One that only may be such a token gets no further than this."""
    return Subject("CiTrigger", start.title, key=(start.system.title, "admitted"), is_listed=False)


def _every_token(start: Start) -> Subject:
    return Subject("CiTrigger", start.title, key=(start.system.title, "every"), is_listed=False)


def subjects(graph: Graph) -> Iterator[Subject]:
    return map(job_of, _logins(graph))


def steps(graph: Graph) -> Iterator[Step]:
    logins = _logins(graph)
    repositories = {each.system: [each.repository] for each in logins}
    every: dict[Start, None] = {}
    exceptions: dict[Start, Door] = {}
    for door in graph.part(doors):
        found = starts.admitted(door.system, door.texts, door.test, repositories.get(door.system, []))
        customised = _from_custom_subjects(door)
        every |= dict.fromkeys([*found, *customised])
        exceptions |= {each: door for each in found if found[each].is_no}
        yield from (
            Step(_admitted(each), door.target, door.reason, found[each] & door.is_open) for each in found
        )
        yield from (step for some in customised.values() for step in some)
        yield from _from_strangers(door)
        if customised or any(each.is_unknown for each in found.values()):
            yield from _from_own_claims(door, logins)
    branches = {each.name for each in every if each.kind == "branch"}
    default_branch = "master" if "master" in branches and "main" not in branches else "main"
    for login in logins:
        for run in login.job.runs:
            claims = {key: each.replace(DEFAULT_BRANCH, default_branch) for key, each in run.claims.items()}
            start, token = (starts.of_run(login.system, claims, with_environment=e) for e in (False, True))
            every |= dict.fromkeys((start, token))
            yield from _of_run(login, run, start, token)
    for start in every:
        yield Step(_every_token(start), _token(start), _NO_LINE)
        yield Step(_token(start), _admitted(start), _NO_LINE)
        if start.kind != "*":
            yield Step(_trigger(start), _token(start), Reason(f"can {start.deed}"))
    yield from _between(every, exceptions)


def _of_run(login: CiLogin[Any], run: Run, start: Start, token: Start) -> Iterator[Step]:
    answer = login.job.token.equals("write")
    if not run.is_sure:
        answer &= unknown(f"whether {login.title} runs on {run.trigger} is not known")
    own_refs = {each.claims["ref"] for each in login.job.runs}
    skips_some = start == token and "*" in start.name and not own_refs.issuperset(run.other_refs)
    doubt = unknown(f"{login.title} does not run for every branch and tag") if skips_some else YES
    reason = Reason(f"runs on {run.trigger}", login.resource)
    yield Step(job_of(login), _token(token), reason, answer)
    yield Step(job_of(login), _every_token(token), reason, answer & doubt)
    if start != token:
        if run.claims["event_name"] == "pull_request_target":
            answer &= unknown(f"whether {login.title} runs the pull request's code is not known")
        text = f"can start {login.title}, which runs in the environment {token.name}"
        yield Step(_trigger(start), _every_token(token), Reason(text, login.resource), answer)


def _from_own_claims(door: Door, logins: list[CiLogin[Any]]) -> Iterator[Step]:
    """A job's token shows more than its start does, such as the workflow."""
    for login in (each for each in logins if each.system is door.system and each.is_named_in(door.texts)):
        attempts = (each for each in login.tried(door.texts, door.test) if each.run.is_sure)
        answer = any_of(each.answer for each in attempts) & login.job.token.equals("write")
        yield Step(job_of(login), door.target, door.reason, answer & door.is_open)


def _from_strangers(door: Door) -> Iterator[Step]:
    if door.issuer == door.system.issuer and admitted_stranger(door.system, door.texts, door.test):
        reason = door.reason._replace(text=f"from a repository of their own, {door.reason.text}")
        yield Step(Subject("Anyone", door.system.title.lower()), door.target, reason, door.is_open)


def _from_custom_subjects(door: Door) -> dict[Start, list[Step]]:
    """A repository can have its subjects made of other claims, which say nothing of who starts its jobs."""
    system, by_start = door.system, defaultdict(list)
    for text in (each for each in door.texts if ":" in each and not _PLACEHOLDERS.is_in(each)):
        template = template_of(system, text)
        if template and not _is_default(system, template, text) and not door.test({"sub": text}).is_no:
            start = Start(system, text.split(":")[1] if template[0] == system.template[0] else "*", "*")
            holder = Subject("Unknown", f"a job with the subject {text}")
            doubt = unknown(f"which jobs get the subject {text!r} is not known")
            by_start[start].append(Step(_admitted(start), holder, _NO_LINE, doubt))
            by_start[start].append(Step(holder, door.target, door.reason, door.is_open))
    return by_start


def _is_default(system: System, template: tuple[str, ...], text: str) -> bool:
    """A pattern ends the template at its first wildcard."""
    is_context = "*" in text and template in (("repo", "ref"), ("repo", "environment"))
    return is_context or (
        template == tuple(system.template[: len(template)]) and ("*" in text or template == system.template)
    )


def _between(every: Collection[Start], exceptions: Mapping[Start, Door]) -> Iterator[Step]:
    """A token for main is one for some branch too, and a job that runs for every branch runs for main."""
    wide: dict[str, list[Start]] = defaultdict(list)
    for start in every:
        if _PLACEHOLDERS.is_in(start.title) or "*" in start.title:
            is_open = _PLACEHOLDERS.is_in(start.repository) or "*" in start.repository
            wide["*" if is_open else start.repository].append(start)
    for start in every:
        door = exceptions.get(start)
        counts = unknown(f"the trust of {door.target.name} makes an exception of it") if door else YES
        for other in (*wide["*"], *wide[start.repository]):
            if other != start and other.covers(start):
                yield Step(_token(start), _token(other), _NO_LINE, counts)
                yield Step(_every_token(other), _token(start), _NO_LINE)
            elif _may_meet(other, start):
                doubt = unknown(doubt_about(other.title + start.title))
                yield Step(_token(start), _admitted(other), _NO_LINE, doubt)
                yield Step(_token(other), _admitted(start), _NO_LINE, doubt)


def _may_meet(first: Start, second: Start) -> bool:
    is_alike = first.system is second.system and (
        first.kind == second.kind or "*" in (first.kind, second.kind)
    )
    titles = permutations((first.title, second.title))
    return is_alike and any(_PLACEHOLDERS.might_match(*each, wildcards=True) for each in titles)
