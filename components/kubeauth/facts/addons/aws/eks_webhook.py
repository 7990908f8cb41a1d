"""What the webhook of EKS adds to a pod, for IRSA and for Pod Identity."""

import posixpath
from typing import Any, NamedTuple

from kubeauth.facts import go_texts
from kubeauth.facts.aws import irsa, pod_identity

SKIP_LABEL = "eks.amazonaws.com/skip-pod-identity-webhook"
"""A pod that has it, with any value, is not sent to the webhook."""
LIFETIME_ANNOTATION = "eks.amazonaws.com/token-expiration"
"""The pod's comes before the account's. One that is no number is ignored."""
SETTINGS = (("AWS_REGION", "AWS_DEFAULT_REGION"), ("AWS_STS_REGIONAL_ENDPOINTS",))
"""A container with one variable of each, and one of the login's, gets nothing: not even the token's mount."""
API_SERVER_AUDIENCE = "https://kubernetes.default.svc"
"""That of the token if the audience annotation is there and empty."""

skipped_containers = go_texts.first_csv_record


class Injection(NamedTuple):
    volume_name: str
    """A volume or a mount of this name that the pod has already is left as it is."""
    token_file: str
    variables: tuple[str, str]
    """The second names the file. A container that has one gets neither."""

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.token_file)

    @property
    def mount(self) -> dict[str, str]:
        return {"name": self.volume_name, "mountPath": self.folder}

    def volume(self, audience: object) -> dict[str, Any]:
        token = {"audience": audience, "path": posixpath.basename(self.token_file)}
        return {"name": self.volume_name, "projected": {"sources": [{"serviceAccountToken": token}]}}


IRSA = Injection(irsa.TOKEN_VOLUME, irsa.TOKEN_FILE, (irsa.ROLE_VARIABLE, irsa.TOKEN_VARIABLE))
POD_IDENTITY = Injection("eks-pod-identity-token", pod_identity.TOKEN_FILE, pod_identity.AGENT_VARIABLES)
