"""What the mounts of all clouds need: an identity, which may read the secrets."""

from kubeauth.check.answers import NO, Answer, unknown
from kubeauth.check.findings import Rule, rule
from kubeauth.check.graph.secrets.mounts import Mount, Reader
from kubeauth.check.resources import Resource
from kubeauth.check.rules.secrets.mounts import FAILED_MOUNT
from kubeauth.check.values import part_of
from kubeauth.facts.aws import irsa
from kubeauth.facts.azure.workload_identity import AZURE_AUDIENCE

IDENTITY = rule(
    "csi-identity-mismatch",
    "error",
    "The SecretProviderClass does not use the identity of the pod's service account",
    symptom=f"{FAILED_MOUNT}: An IAM role must be associated with service account; or failed to get a token.",
    fix="Give the service account an identity. On AWS, set usePodIdentity if that identity is from Pod "
    "Identity, and not otherwise. On Azure, leave usePodIdentity off and give clientID.",
)
PERMISSION = rule(
    "csi-permission",
    "error",
    "The pod's identity cannot read a secret that it mounts",
    symptom=f"{FAILED_MOUNT}: Failed to fetch secret from all regions; or 403 Forbidden.",
    fix="Let the identity read the secret, under the exact name and in the region, vault or project that "
    "the SecretProviderClass gives.",
)
AUDIENCE = rule(
    "csi-audience-mismatch",
    "error",
    "The identity does not accept the audience that the Secrets Store CSI driver logs in with",
    symptom=f"{FAILED_MOUNT}: Not authorized to perform sts:AssumeRoleWithWebIdentity; or AADSTS700212.",
    fix=f"Accept {irsa.AUDIENCE} on AWS, and {AZURE_AUDIENCE} on Azure. A mount ignores both the service "
    "account's audience annotation and the pod's own token.",
)
UNSEEN_IDENTITY = unknown("it reads with an identity that is not in the inputs, or that is not its account's")


def lacks_identity(mount: Mount) -> Answer:
    """Of a mount whose account has no login to the class's cloud."""
    account = mount.account
    is_seen = account.is_whole or account.name.spelled == "default"
    if not is_seen or mount.secret_class.resource.source.partial or account.annotations.hidden_parts:
        return UNSEEN_IDENTITY
    at = part_of(mount.resource, "service account")
    return mount.blame(NO, IDENTITY, at, "one with an identity", "one without")


def lacks_access(
    mount: Reader, answer: Answer, expected: str, holders: list[Resource], broken: Rule = PERMISSION
) -> Answer:
    at, also = part_of(holders[0], "access"), [*holders, *mount.resources]
    return answer.otherwise(broken, at=at, expected=expected, actual="no such access", also=also)
