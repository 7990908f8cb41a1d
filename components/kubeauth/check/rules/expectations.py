"""The findings for an `[[expect]]` of the settings file. `reports.expectations` makes them."""

from kubeauth.check.findings import rule

BROKEN = rule(
    "expectation-broken",
    "error",
    "An access differs from what an [[expect]] table in kubeauth.toml requires",
    symptom="Somebody has access that was not meant, or is denied access that is needed.",
    fix="Change one of the steps on the path, or the expectation.",
)
UNDECIDED = rule(
    "expectation-undecided",
    "error",
    "The check could not prove an [[expect]] table in kubeauth.toml",
    symptom="Unknown: somebody may have access that was not meant, or lack access that is needed.",
    fix="Add the input that the reason asks for, or give the expectation `allow_unknown = true`.",
)
