"""Rules, the faults that they see, and the findings that a report makes of those."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from kubeauth.check.resources import Position, Resource

Severity = Literal["error", "warning"]


class Rule(NamedTuple):
    name: str
    severity: Severity
    """On thin evidence, an error becomes a warning."""
    summary: str
    symptom: str
    """What one would meet at run time."""
    fix: str


RULES: dict[str, Rule] = {}


def rule(name: str, severity: Severity, summary: str, *, symptom: str, fix: str) -> Rule:
    RULES[name] = Rule(name, severity, summary, symptom, fix)
    return RULES[name]


CRASHED = rule(
    "check-incomplete",
    "warning",
    "A resource could not be checked",
    symptom="Unknown: a fault in it would go unnoticed.",
    fix="Check that its properties have the types that its provider expects. If they do, "
    "report this to kubeauth.",
)
UNUSED = rule(
    "waiver-unused",
    "warning",
    "A waiver matches nothing, or has expired",
    symptom="None now; an unused waiver would hide the fault if it came back.",
    fix="Remove the waiver, or renew it.",
)
UNKNOWN_LOGIN = rule(
    "login-unknown",
    "warning",
    "A login could not be decided",
    symptom="Not known. The check never reports this rule. Name it in a waiver, so that an unknown login "
    "passes --fail-on-unknown.",
    fix="Add the input that the login's reason asks for.",
)
LOCKED_OUT = rule(
    "deployer-locked-out",
    "error",
    "The change locks out a CI job, or a Terraform or Pulumi provider, that deploys",
    symptom="The deploy succeeds, or stops halfway. The next one cannot log in, and so cannot undo it.",
    fix="Keep its way in until another one is deployed and in use. If that is now declared elsewhere, "
    "or the job is meant to stop, waive this. Only `kubeauth diff` reports it.",
)


class Fault(NamedTuple):
    """What a rule saw, once. The first resource holds the property at `path`."""

    rule: Rule
    severity: Severity
    resources: tuple["Resource", ...]
    path: str
    expected: str
    actual: str
    fix: str
    cause: Hashable = None
    """Faults of a rule with the same cause are one finding. Without one, the rest must be alike."""
    position: "Position | None" = None
    """That of the property, if it is known."""


@dataclass(frozen=True)
class Finding:
    rule: Rule
    severity: Severity
    resources: tuple[str, ...]
    path: str
    expected: str
    actual: str
    fix: str
    position: "Position | None" = None
    inputs: tuple[str, ...] = ()
    """Where other inputs have a resource of the same name too, those that it is about."""

    @property
    def message(self) -> str:
        return f"{self.rule.summary}. {self.path}: expected {self.expected}, found {self.actual}."
