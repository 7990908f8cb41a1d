"""The rules that the clouds share."""

from kubeauth.check.answers import NO, Answer
from kubeauth.check.findings import rule
from kubeauth.check.model.dns import DnsZone
from kubeauth.check.values import Value

PERMISSION = rule(
    "external-dns-permission",
    "error",
    "external-dns's identity may not manage a zone that its flags select",
    symptom="AccessDenied, AuthorizationFailed or 403 in its log; no record is written in any zone.",
    fix="Grant the permission, or keep the zone out with --zone-id-filter. "
    "ExternalDnsWithRole derives both from one list.",
)
NO_IDENTITY = rule(
    "external-dns-no-identity",
    "error",
    "external-dns has no identity of its own",
    symptom="AccessDenied, naming the node's instance role; on Azure, no credentials provided.",
    fix="Annotate its service account with a role that trusts it; "
    "--aws-assume-role is only for a second hop. On Azure, set useWorkloadIdentityExtension in azure.json.",
)
NO_ZONE = rule(
    "external-dns-no-zone",
    "warning",
    "None of the declared zones passes external-dns's filters",
    symptom="It logs 'All records are already up to date', and writes nothing.",
    fix="Make the filters match a zone. A domain that is only part of a zone needs --aws-zone-match-parent. "
    "A zone in another AWS account needs --aws-assume-role.",
)
OWN_CREDENTIALS = "it logs in with credentials that are not in the inputs"


def passed_over(at: Value[str], zone: DnsZone, expected: str, fix: str | None = None) -> Answer:
    """The zone seems to be meant, and the value `at` keeps it out."""
    also = [zone.resource] if zone.resource is not at.resource else []
    return NO.otherwise(NO_ZONE, at=at, expected=expected, actual="others", also=also, fix=fix)
