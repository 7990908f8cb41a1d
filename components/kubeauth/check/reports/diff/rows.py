"""A row for each change of access, and for each change of a login."""

from dataclasses import dataclass, field
from functools import cache

from kubeauth.check.queries.diff.gains import Gain, Gains
from kubeauth.check.queries.diff.logins import Proved
from kubeauth.check.queries.diff.sides import Pairing
from kubeauth.check.reports.access import Document, line
from kubeauth.check.reports.diff.gaps import Gap, Gaps
from kubeauth.check.resources import Resource

_OUTSIDERS = ("Anyone", "CiTrigger")
_WORST_FIRST = ("fails", "unknown", "works", None)


@dataclass
class Rows:
    decided: list[Document] = field(default_factory=list)
    undecided: list[Document] = field(default_factory=list)
    """It may be no change: one side does not show it either way."""
    charts: set[str] = field(default_factory=set)
    """Those that give the same as the other side, and are in doubt only because values may be given."""

    def is_only_a_chart(self, doubts: tuple[str, ...], resources: list[Resource | None]) -> bool:
        found = {
            each.source.label for each in resources if each and each.is_sample and doubts == (each.doubt,)
        }
        self.charts |= found
        return bool(found)


def of_access(gains: Gains, change: str, gaps: Gaps, is_staged: bool) -> Rows:
    """`gaps` are those of the side that lacks the access."""
    rows, shown = Rows(), cache(line)
    for gain in sorted(gains.listed, key=_widest_first):
        subject, right, held, _, doubted = gain
        if doubted and rows.is_only_a_chart(doubted.answer.doubts, [each.resource for each in doubted.path]):
            continue
        path = held.path
        hiding = gaps.hiding([subject.resource, *(each.resource for each in path)])
        gap = hiding or gaps.new_root
        here = "unknown" if held.answer.is_unknown else "yes" if held.way.is_direct else "indirect"
        there = "unknown" if gap or doubted else gain.otherwise
        is_certain = "unknown" not in (here, there)
        row = {
            "resource": right.resource,
            "path": [shown(each) for each in path],
            "verdict": "yes" if is_certain else "unknown",
            "direct": held.way.is_direct,
            "before": there if change == "gained" else here,
            "after": here if change == "gained" else there,
            "change": change,
            "reason": None if is_certain else _doubt(gain, gap, "old" if change == "gained" else "new"),
            "condition": right.condition or None,
            "realm": right.realm,
            "within": right.within or None,
            "subject_within": subject.within or None,
            "more_actions": max(len(right.actions) - gains.share, 0),
        }
        listed = rows.undecided if hiding or doubted or (is_staged and not is_certain) else rows.decided
        listed += [{"subject": subject.title, "action": each, **row} for each in right.actions[: gains.share]]
    return rows


def _widest_first(gain: Gain) -> tuple[object, ...]:
    is_doubtful = gain.held.answer.is_unknown or gain.otherwise == "unknown"
    is_insider = gain.subject.kind not in _OUTSIDERS
    way = gain.held.way
    return (
        is_doubtful,
        gain.otherwise != "no",
        -gain.part.breadth,
        is_insider,
        not way.is_direct,
        len(way.steps),
    )


def _doubt(gain: Gain, gap: Gap | None, other_side: str) -> str:
    if gap:
        return f"{gap.path} is {gap.status} on the {other_side} side"
    if gain.doubted:
        return f"on the {other_side} side, {gain.doubted.answer.reason}"
    answer = gain.held.answer
    return (
        answer.reason
        if answer.is_unknown
        else f"the {other_side} side has unknown access that may include it"
    )


def of_logins(pairs: Pairing[Proved], old_gaps: Gaps, new_gaps: Gaps, is_staged: bool) -> Rows:
    rows = Rows()
    found = [_alone(each, "new", new_gaps) for each in pairs.old if not _comes_with_a_format(each)]
    found += [_alone(each, "old", old_gaps) for each in pairs.new if not _comes_with_a_format(each)]
    for old, new in pairs.pairs:
        before, after = old.proof.verdict, new.proof.verdict
        if before != after and not ("fails" not in (before, after) and _is_a_sample(rows, old, new)):
            found.append(_login(new, before, after, new.proof.reason))
    for each in sorted(
        found, key=lambda each: (_WORST_FIRST.index(each["after"]), each["resource"], each["name"])
    ):
        if each["before"] != each["after"]:
            # Terraform's state has no providers.
            is_open = "unknown" in (each["before"], each["after"]) or each["kind"] == "provider"
            is_settled = is_staged and is_open and each["after"] != "fails"
            (rows.undecided if is_settled else rows.decided).append(each)
    return rows


def _comes_with_a_format(proved: Proved) -> bool:
    """Terraform and Pulumi need a provider where YAML needs none."""
    return proved.proof.kind == "provider" and proved.proof.verdict != "fails"


def _is_a_sample(rows: Rows, *sides: Proved) -> bool:
    steps = [step for each in sides for step in each.proof.open_steps]
    return len(steps) == 1 and rows.is_only_a_chart(steps[0].answer.doubts, [steps[0].resource])


def _alone(proved: Proved, other_side: str, gaps: Gaps) -> Document:
    """`gaps` are those of the side that lacks it."""
    proof, gap = proved.proof, gaps.hiding([proved.proof.resource])
    missing = "unknown" if gap else None
    doubt = f"{gap.path} is {gap.status} on the {other_side} side" if gap else None
    if other_side == "new":
        return _login(proved, proof.verdict, missing, doubt)
    return _login(proved, missing, proof.verdict, doubt or proof.reason)


def _login(proved: Proved, before: str | None, after: str | None, reason: str | None) -> Document:
    proof, place = proved.proof, proved.proof.resource.location
    return {
        "resource": proof.resource.ref,
        "before": before,
        "after": after,
        "kind": proof.kind,
        "name": proof.title,
        "reason": reason,
        "file": place and place.file,
        "line": place and place.line,
        "input": proof.resource.source.label,
    }
