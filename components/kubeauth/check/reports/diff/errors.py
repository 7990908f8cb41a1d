"""The errors that the new side has and the old side lacks."""

import re
from collections.abc import Hashable
from typing import NamedTuple

from kubeauth.check.findings import Fault
from kubeauth.check.queries.diff.identities import Identities
from kubeauth.check.queries.diff.logins import Inputs, Proved
from kubeauth.check.queries.diff.sides import Pairing, Side
from kubeauth.check.reports.expectations import Offence
from kubeauth.check.reports.report import Report
from kubeauth.check.resources import Resource

_REFERENCE = re.compile(r"\(ref-\d+-")


class Error(NamedTuple):
    """A fault in one login, or in none. One more login behind an old fault is a new error."""

    side: Side
    fault: Fault
    login: Resource | None

    @property
    def blamed(self) -> Resource:
        return self.fault.resources[0]

    @property
    def own(self) -> Resource:
        return self.login or self.blamed


def paired(
    reports: dict[Side, Report], identities: Identities, inputs: Inputs, logins: Pairing[Proved]
) -> Pairing[Error]:
    found = Pairing(*(_errors(side, reports[side]) for side in (identities.old, identities.new)))
    if not (found.old and found.new):
        return found
    # What a resource stands for, whatever it is called.
    same: dict[Resource, Hashable] = {
        subject.resource: own
        for named in identities.of.values()
        for subject, own in named.items()
        if subject.resource
    }
    same |= {each.proof.resource: number for number, pair in enumerate(logins.pairs) for each in pair}

    def at(each: Error, resource: Resource) -> Hashable:
        return each.fault.rule, inputs.of(each.side, resource), resource.ref

    def values(each: Error) -> Hashable:
        return each.fault.rule, *(
            _REFERENCE.sub("", text) for text in (each.fault.expected, each.fault.actual)
        )

    def standing_for(each: Error, *rest: Hashable) -> Hashable:
        return (each.fault.rule, same[each.own], *rest) if each.own in same else None

    def relabelled(each: Error) -> Hashable:
        """Of a resource that stands for nothing that we can follow, or whose partner is not known."""
        is_loose = inputs.is_only_on(each.side, each.own) and not each.login
        return (inputs.of(each.side, each.own), each.fault.path, values(each)) if is_loose else None

    def moved(each: Error) -> Hashable:
        is_loose = inputs.may_have_moved(each.side, each.own)
        return (each.own.name, values(each), same.get(each.own)) if is_loose else None

    def offence(each: Error) -> Hashable:
        cause = each.fault.cause
        if not isinstance(cause, Offence):
            return None
        return each.fault.rule, cause.asked, cause.can, identities.of[each.side].get(cause.subject)

    found.by(offence)
    # One binding may offend for two users.
    offences = found.set_aside(lambda each: offence(each) is not None)
    found.by(lambda each: (at(each, each.own), each.fault.path, values(each)))
    found.by(lambda each: standing_for(each, values(each)))
    found.by(lambda each: (at(each, each.own), each.fault.path))
    found.by(standing_for)
    found.by(relabelled)
    found.by(moved)
    found.old += offences.old
    found.new += offences.new
    return found


def _errors(side: Side, report: Report) -> list[Error]:
    return [
        Error(side, each.fault, login)
        for each in report.standing
        if each.fault.severity == "error"
        for login in each.logins or [None]
    ]
