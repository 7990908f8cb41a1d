"""For programs: JSON, SARIF 2.1.0 and GitHub's workflow commands."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kubeauth.check.findings import UNKNOWN_LOGIN, Finding, Rule
from kubeauth.check.inputs.repository import git_top
from kubeauth.check.proofs import Outcome, Proof
from kubeauth.check.reports import coverage, text
from kubeauth.check.reports.report import Report
from kubeauth.check.resources import Position
from kubeauth.check.terminal import plain

# In SARIF's messages, braces make a placeholder and square brackets a link.
_SARIF_BRACES = str.maketrans({"{": "{{", "}": "}}"})
_SARIF_BRACKETS = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]"})


def finding(found: Finding) -> dict[str, Any]:
    return {
        "rule": found.rule.name,
        "severity": found.severity,
        "resources": found.resources,
        "message": found.message,
        "property": found.path,
        "expected": found.expected,
        "actual": found.actual,
        "symptom": found.rule.symptom,
        "fix": found.fix,
        "file": found.position and found.position.file,
        "line": found.position and found.position.line,
        "inputs": found.inputs,
    }


def as_json(report: Report) -> str:
    def step(outcome: Outcome) -> dict[str, Any]:
        position = outcome.position
        return {
            "name": outcome.name,
            "answer": outcome.answer.verdict,
            "reason": outcome.answer.reason,
            "resource": outcome.resource and outcome.resource.ref,
            "file": position and position.file,
            "line": position and position.line,
        }

    logins = [
        {
            "resource": each.resource.ref,
            "verdict": each.verdict,
            "reason": each.reason,
            "kind": each.kind,
            "name": each.title,
            "file": place and place.file,
            "line": place and place.line,
            "input": each.resource.source.label,
            "steps": [step(one) for one in each.steps],
        }
        for each, place in report.places.items()
    ]
    counts = report.count()
    document = {
        "findings": [finding(each) for each in report.findings],
        "logins": logins,
        "waived": [finding(each) | {"reason": waiver.reason} for each, waiver in report.waived],
        "notes": report.notes,
        "inputs": [each._asdict() for each in report.inputs],
        "passed_over": [{"path": each.path, "reason": each.reason} for each in report.unrelated],
        "summary": {key: counts[key] for key in ("error", "warning", "works", "fails", "unknown")},
    }
    return json.dumps(document, indent=2) + "\n"


def _whole(found: Finding) -> str:
    within = f" in {coverage.some_of(found.inputs)}" if found.inputs else ""
    return (
        f"{plain(found.message)}\nResource: {plain(found.resources[0] + within)}\nAt run time: "
        f"{found.rule.symptom}\nFix: {plain(found.fix)}"
    )


def _in_repository(file: str) -> str:
    """From the top of the repository, where a forge looks for it. This one's wins over a submodule's."""
    path = Path(os.path.abspath(file))  # noqa: PTH100  a link is shown where it is
    try:
        path = path.parent.resolve() / path.name
        tops = filter(None, (git_top(Path()), git_top(path.parent)))
        return next((path.relative_to(each).as_posix() for each in tops if path.is_relative_to(each)), file)
    except (OSError, ValueError):
        return file


def _namesakes(login: Proof, report: Report) -> tuple[str, ...]:
    return (login.resource.source.label,) if login.resource.ref in report.namesakes else ()


def _undecided(login: Proof, report: Report) -> str:
    title = " in ".join([login.title, *_namesakes(login, report)])
    return plain(f"The login of {title} could not be decided. {login.reason}")


def _sarif_message(message: str) -> dict[str, str]:
    return {"text": message.translate(_SARIF_BRACES | _SARIF_BRACKETS)}


def _sarif_location(resources: Sequence[str], position: Position | None) -> dict[str, Any]:
    location: dict[str, Any] = {
        "logicalLocations": [{"fullyQualifiedName": each, "kind": "resource"} for each in resources]
    }
    if position:
        path = Path(_in_repository(position.file).encode(errors="replace").decode())
        uri = path.as_uri() if path.is_absolute() else quote(path.as_posix())
        location["physicalLocation"] = {
            "artifactLocation": {"uri": uri},
            "region": {"startLine": position.line or 1},
        }
    return location


def _sarif_flow(login: Proof) -> dict[str, Any]:
    locations = []
    for step in login.steps:
        about = step.resource or login.resource
        message = ": ".join(filter(None, [step.name, step.answer.verdict, step.answer.reason]))
        location = _sarif_location([about.ref], about.location) | {"message": _sarif_message(plain(message))}
        locations.append(
            {"location": location, "importance": "important" if step.answer.is_yes else "essential"}
        )
    title = _sarif_message(plain(f"{login.kind} {login.title}"))
    return {"message": title, "threadFlows": [{"locations": locations}]}


def as_sarif(report: Report) -> str:
    rules: dict[Rule, None] = {}
    login_by_fault = {
        (fault.rule, login.resource.ref, *_namesakes(login, report)): login
        for login in report.logins
        for step in login.steps
        for fault in step.answer.faults
    }

    def result(
        rule: Rule,
        level: str,
        message: str,
        resources: tuple[str, ...],
        position: Position | None,
        login: Proof | None,
        inputs: Sequence[str],
    ) -> dict[str, Any]:
        rules[rule] = None
        identity = (rule.name, resources, *map(_in_repository, inputs))
        return {
            "ruleId": rule.name,
            "level": level,
            "message": _sarif_message(message),
            "locations": [_sarif_location(resources, position)],
            **({"codeFlows": [_sarif_flow(login)]} if login else {}),
            "partialFingerprints": {"kubeauth/v1": hashlib.sha256(ascii(identity).encode()).hexdigest()},
        }

    def of_finding(found: Finding) -> dict[str, Any]:
        # The first stands for all the logins behind one cause.
        within = [(), *((each,) for each in found.inputs)]
        keys = ((found.rule, ref, *each) for ref in found.resources for each in within)
        login = next(filter(None, map(login_by_fault.get, keys)), None)
        return result(
            found.rule, found.severity, _whole(found), found.resources, found.position, login, found.inputs
        )

    results = [
        *map(of_finding, report.findings),
        *(
            of_finding(each) | {"suppressions": [{"kind": "external", "justification": waiver.reason}]}
            for each, waiver in report.waived
        ),
        *(
            result(
                UNKNOWN_LOGIN,
                "note",
                _undecided(each, report),
                (each.resource.ref,),
                each.resource.location,
                each,
                _namesakes(each, report),
            )
            for each in report.unknowns
        ),
    ]
    described = [
        {
            "id": rule.name,
            "shortDescription": {"text": rule.summary},
            "help": {"text": f"At run time: {rule.symptom}\nFix: {rule.fix}".translate(_SARIF_BRACES)},
        }
        for rule in rules
    ]
    notes = [
        {"level": level, "message": _sarif_message(each)}
        for level, messages in (("warning", report.notes), ("note", report.passed_over))
        for each in messages
    ]
    run = {
        "tool": {"driver": {"name": "kubeauth", "rules": described}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": results,
    }
    return (
        json.dumps(
            {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]},
            indent=2,
        )
        + "\n"
    )


def as_github(report: Report) -> str:
    def data(value: str) -> str:
        return "%0A".join(plain(line).replace("%", "%25") for line in value.split("\n"))

    def command(level: str, title: str, message: str, position: Position | None = None) -> str:
        settings = {
            "file": position and _in_repository(position.file),
            "line": position and position.line,
            "title": title,
        }
        spelled = (
            f"{key}={data(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for key, value in settings.items()
            if value
        )
        return f"::{level} {','.join(spelled)}::{data(message)}"

    lines = [
        *(command(each.severity, each.rule.name, _whole(each), each.position) for each in report.findings),
        *(
            command("notice", UNKNOWN_LOGIN.name, _undecided(each, report), each.resource.location)
            for each in report.unknowns
        ),
        *(command("notice" if report.logins else "warning", "not checked", note) for note in report.notes),
        *(command("notice", "passed over", each) for each in report.passed_over),
        text.summary(report),
    ]
    return "\n".join(lines) + "\n"
