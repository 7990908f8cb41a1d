"""What can be wrong with a kubeconfig, and how a finding points into one."""

import re
from typing import Any

from kubeauth.check.answers import NO, Answer
from kubeauth.check.findings import Rule, rule
from kubeauth.check.graph.cluster_access.providers import ProviderLogin
from kubeauth.check.values import Known, Value
from kubeauth.facts.azure import kubelogin
from kubeauth.facts.azure.azure_roles import GUID
from kubeauth.facts.kubernetes import kubeconfig

UNAUTHORIZED = "the server has asked for the client to provide credentials (401)"
INTERACTIVE = rule(
    "kubeconfig-interactive-login",
    "error",
    "The kubeconfig's login waits for a person to sign in",
    symptom="An unattended run waits at: To sign in, use a web browser to open the page ...",
    fix="Use the spn, workloadidentity, msi or azurecli login. If only people deploy this stack, waive this.",
)
SERVER_ID = rule(
    "kubeconfig-server-id",
    "error",
    "kubelogin asks for a token for another audience than AKS",
    symptom=UNAUTHORIZED,
    fix=f"Give --server-id {kubelogin.AKS_SERVER_ID}, which is the same in every cloud.",
)
EXEC_API = rule(
    "kubeconfig-exec-api",
    "error",
    "The exec plugin has an apiVersion or interactiveMode that the client refuses",
    symptom="exec plugin: invalid apiVersion; or: interactiveMode must be specified",
    fix=f"Use {kubeconfig.EXEC_API_GROUP}/v1beta1; or v1 with an interactiveMode, if the plugin speaks it.",
)
INVALID = rule(
    "kubeconfig-invalid",
    "error",
    "The kubeconfig is incomplete, or is for another cluster",
    symptom=f"unable to load Kubernetes client configuration; or {UNAUTHORIZED}",
    fix="Give a kubeconfig whose current context names this cluster and a user, "
    "with all that the user's login needs.",
)
STATIC_TOKEN = rule(
    "kubeconfig-expiring-credential",
    "error",
    "The kubeconfig holds a credential that expires",
    symptom=f"A later refresh or destroy, which uses the stored one, fails: {UNAUTHORIZED}.",
    fix="Use an exec plugin, which gets a new token each time.",
)
_PUBLIC = re.compile(r"[a-z][a-z-]{0,19}|v\d\w{0,8}")


def require(
    login: ProviderLogin, answer: Answer, path: str, expected: str, actual: str, broken: Rule = INVALID
) -> Answer:
    """If the answer is no, blames that path in the kubeconfig."""
    at = login.provider.kubeconfig
    return answer.otherwise(broken, at=at.within(path), expected=expected, actual=actual)


def fault(login: ProviderLogin, path: str, expected: str, actual: str, broken: Rule = INVALID) -> Answer:
    return require(login, NO, path, expected, actual, broken)


def quoted(part: Value[Any]) -> str:
    """Any part of a kubeconfig may be a secret, so only what has the form of something public is shown."""
    is_public = GUID.fullmatch(part.spelled) or _PUBLIC.fullmatch(part.spelled)
    return part.shown if is_public or not isinstance(part, Known) else "something else"
