"""For people."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import get_args

from kubeauth.check.findings import Finding
from kubeauth.check.proofs import Proof
from kubeauth.check.reports import coverage, namesakes
from kubeauth.check.reports.report import Report
from kubeauth.check.resources import Kind
from kubeauth.check.terminal import painted, plain

_BREAK = re.compile(r"([:,;]? )")
_MANY_ROOTS, _MANY_LINES, _FEW_LOGINS = 10, 20, 3


def render(report: Report, colour: bool = False, every_link: bool = False) -> str:
    blocks = [finding(each, colour) for each in report.findings]
    accepted, logins, lines = set(report.accepted), report.logins, []
    titles = namesakes.titles(logins, always=_is_large(report))
    if _is_large(report) and (working := report.count()["works"]) > _MANY_LINES:
        logins = [each for each in logins if each.verdict != "works"]
        lines = [f"{painted('works  ', 'works', colour)}  {working:,} logins; `kubeauth graph` shows each"]
    lines += [
        f"{painted(f'{login.verdict:<7}', login.verdict, colour)}  {plain(titles[login])}"
        + "".join(f"\n         {plain(line)}" for line in explanation)
        + (" (waived)" if login in accepted else "")
        for login, explanation in (_with_steps(logins) if every_link else _with_reasons(logins, accepted))
    ]
    lines += gaps(report, colour)
    end = "\n".join([*_roots(report), summary(report, colour)])
    return "\n\n".join([*blocks, *filter(None, ["\n".join(lines)]), end]) + "\n"


def gaps(report: Report, colour: bool = False) -> list[str]:
    notes, others = report.notes, report.passed_over
    if _is_large(report):
        notes, others = _first(_joined(notes, report)), _first(others)
    lines = [f"{painted('not checked', 'unknown', colour)}: {plain(note)}" for note in notes]
    return lines + [f"passed over: {plain(each)}" for each in others]


def _is_large(report: Report) -> bool:
    return sum(not each.within for each in report.inputs) > _MANY_ROOTS


def _joined(notes: list[str], report: Report) -> list[str]:
    """What is said of many roots, such as that helm is missing, is said once."""
    labels = {each.path for each in report.inputs}
    alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for note in notes:
        parts = _BREAK.split(note)
        at = next((number for number, part in enumerate(parts) if part in labels), len(parts))
        alike["".join(parts[:at]), "".join(parts[at + 1 :])] += parts[at : at + 1]
    return [f"{start}{coverage.some_of(roots)}{end}" for (start, end), roots in alike.items()]


def _first(lines: list[str]) -> list[str]:
    rest = len(lines) - _MANY_LINES
    return [*lines[:_MANY_LINES], f"{rest:,} more, which --format json lists"] if rest > 1 else lines


def _roots(report: Report) -> list[str]:
    """Only where a search may have found them."""
    roots = [each for each in report.inputs if not each.within]
    counts = Counter(each.status for each in roots)
    if not roots[1:] or {each.kind for each in roots} <= set(get_args(Kind)):
        return []
    return [f"Roots: {counts['read']} read, {counts['partly read']} partly read, {counts['unread']} unread."]


def _with_steps(logins: list[Proof]) -> Iterator[tuple[Proof, list[str]]]:
    for login in logins:
        steps = ((each.verdict, each.name, each.answer.reason) for each in login.steps)
        yield login, [f"{verdict:<7}  {name}{reason and ': '}{reason}" for verdict, name, reason in steps]


def _with_reasons(logins: list[Proof], accepted: set[Proof]) -> Iterator[tuple[Proof, list[str]]]:
    """A reason that several logins in a row share is given once, after the last."""
    for _, alike in groupby(logins, lambda each: (each.verdict, each.reason, each in accepted)):
        *others, last = alike
        reason = [] if last.verdict == "works" else [last.reason]
        if len(others) < _FEW_LOGINS:
            yield from ((each, reason) for each in (*others, last))
        else:
            yield from ((each, []) for each in others)
            yield last, [f"for all {len(others) + 1:,}, {each}" for each in reason]


def finding(found: Finding, colour: bool = False) -> str:
    rows = [("at", str(found.position))] if found.position else []
    rows += [("in", coverage.some_of(found.inputs))] if found.inputs else []
    rows += [
        *(("resource" if number == 0 else "", ref) for number, ref in enumerate(found.resources)),
        ("property", found.path),
        ("expected", found.expected),
        ("actual", found.actual),
        ("at run time", found.rule.symptom),
        ("fix", found.fix),
    ]
    head = f"{painted(found.severity, found.severity, colour)}[{found.rule.name}]: {found.rule.summary}"
    return "\n".join([head, *(f"  {label:<11}  {plain(str(value))}" for label, value in rows)])


def summary(report: Report, colour: bool = False) -> str:
    counts = report.count()
    findings = ", ".join(
        f"1 {kind}" if counts[kind] == 1 else f"{counts[kind]} {kind}s" for kind in ("error", "warning")
    )
    waived = f", {len(report.waived)} waived" if report.waived else ""
    logins = (
        f"{counts['works']} work, {counts['fails']} fail, {counts['unknown']} unknown"
        if report.logins
        else painted("none found", "unknown", colour)
    )
    return f"Logins: {logins}. Findings: {findings}{waived}."
