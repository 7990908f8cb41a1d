"""A change as plain data that is fit to print."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kubeauth.check.engine import Followed
from kubeauth.check.findings import Fault, Finding
from kubeauth.check.queries.diff import lockouts, logins
from kubeauth.check.queries.diff.gains import Comparison
from kubeauth.check.queries.diff.logins import Inputs, Proved
from kubeauth.check.queries.diff.sides import Pairing, Side, are_stages
from kubeauth.check.reports import machine
from kubeauth.check.reports.access import Document, fit_to_print
from kubeauth.check.reports.diff import errors, rows
from kubeauth.check.reports.diff.gaps import Gap, Gaps
from kubeauth.check.reports.report import Report, report_of
from kubeauth.check.waivers import Waiver


class Checked(NamedTuple):
    side: Side
    report: Report
    waivers: Sequence[Waiver]


class Change(NamedTuple):
    document: Document
    findings: list[Finding]
    """The new errors, and the warnings about a lockout."""

    @property
    def has_new_error(self) -> bool:
        return any(each.severity == "error" for each in self.findings)

    @property
    def has_gaps(self) -> bool:
        document = self.document
        listed = (*document["gained"], *document["lost"])
        return bool(document["unread"] or document["undecided"]) or any(
            each["verdict"] != "yes" for each in listed
        )


def between(before: Checked, after: Checked, notes: Iterable[str] = ()) -> Change:
    old, new = before.side.beside(after.side), after.side.beside(before.side)
    comparison, inputs = Comparison(old, new), Inputs(old, new)
    identities = comparison.identities
    gaps = {old: Gaps(old, new, inputs), new: Gaps(new, old, inputs)}
    pairs = logins.paired(identities, inputs)
    faults = errors.paired({old: before.report, new: after.report}, identities, inputs, pairs)
    findings = _findings(after, [*_faults(faults.new), *_lockouts(pairs, inputs, gaps[new], faults.new)])
    is_staged = are_stages(old, new)
    gains = {"gained": comparison.gains(new, old), "lost": comparison.gains(old, new)}
    gained = rows.of_access(gains["gained"], "gained", gaps[old], is_staged)
    lost = rows.of_access(gains["lost"], "lost", gaps[new], is_staged)
    changed = rows.of_logins(pairs, gaps[old], gaps[new], is_staged)
    renamed = [*identities.renamed_places, *((one.title, other.title) for one, other in identities.renamed)]
    charts = sorted({*gained.charts, *lost.charts, *changed.charts})
    document = {
        "gained": gained.decided,
        "lost": lost.decided,
        "logins": changed.decided,
        "findings": [machine.finding(each) for each in findings],
        "fixed_errors": _fixed(faults.old, pairs, gaps[new]),
        "undecided": [*gained.undecided, *lost.undecided],
        "undecided_logins": changed.undecided,
        "left_out": [
            {"subject": subject.title, "within": subject.within or None, "change": change, "rights": count}
            for change, each in gains.items()
            for subject, count in each.left_out.items()
        ],
        "renamed": [{"before": one, "after": other} for one, other in renamed],
        "unread": _unread(gaps[old].all, gaps[new].all),
        "notes": [*notes, *(f"{each} is compared with its default values" for each in charts)],
        "limits": new.access.limits or old.access.limits,
    }
    return Change(fit_to_print([*old.run.sources, *new.run.sources], document), findings)


def _faults(new: Iterable[errors.Error]) -> Iterator[Fault]:
    for _, fault, login in new:
        yield fault._replace(
            resources=(*fault.resources, *filter(None, [login])),
            cause=fault.cause or (fault.resources, fault.path, fault.actual),
        )


def _lockouts(
    pairs: Pairing[Proved], inputs: Inputs, gaps: Gaps, new: Iterable[errors.Error]
) -> Iterator[Fault]:
    unwaived = {each.login for each in new}
    for before, after in pairs.pairs:
        is_waived = after.proof.verdict == "fails" and after.proof.resource not in unwaived
        if not is_waived and (found := lockouts.lockout(before, after, inputs)):
            is_hidden = after.proof.verdict != "fails" and gaps.hiding(found.through)
            yield from () if is_hidden else [found.fault(after)]


def _fixed(gone: Iterable[errors.Error], pairs: Pairing[Proved], gaps: Gaps) -> int:
    """One that can no longer be seen may still be there."""
    doubted = {old.proof.resource for old, new in pairs.pairs if new.proof.verdict == "unknown"}
    return sum(not (each.login in doubted or gaps.hiding(each.fault.resources)) for each in gone)


def _findings(after: Checked, faults: list[Fault]) -> list[Finding]:
    if not faults:
        return []
    run, rules = after.side.run, {each.rule for each in faults}
    found = report_of(Followed(run.sources, run.graph.now, faults=faults), after.waivers).findings
    return [each for each in found if each.rule in rules]


def _unread(old: Sequence[Gap], new: Sequence[Gap]) -> list[Document]:
    """Those of one side only come first."""
    lasting = {each.input for each in new}
    sided = [
        *(("new", each) for each in new if each.is_fresh),
        *(("old", each) for each in old if each.is_fresh or each.input not in lasting),
        *(("both", each) for each in new if not each.is_fresh),
    ]
    return [
        {"side": side, "path": each.path, "status": each.status, "reason": each.reason}
        for side, each in sided
    ]
