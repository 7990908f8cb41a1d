"""Credentials that a provider's kubeconfig gives away."""

import re
from collections.abc import Iterator

from kubeauth.check.answers import Answer
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.cluster_access.providers import ProviderLogin
from kubeauth.check.model.providers import Plugin
from kubeauth.check.proofs import audit
from kubeauth.check.rules.cluster_access.faults import fault

SECRET_IN_ARGUMENTS = rule(
    "kubeconfig-secret-in-arguments",
    "error",
    "The kubeconfig passes a secret as an argument",
    symptom="None: every process on the runner can read the secret.",
    fix="Move it to the plugin's env, and rotate it. AksKubeloginProvider does so.",
)
PLAINTEXT = rule(
    "kubeconfig-plaintext-credential",
    "error",
    "The kubeconfig holds a credential, but is not marked as secret",
    symptom="None: whoever can read the state has the credential.",
    fix="Wrap the kubeconfig in pulumi.Output.secret, and rotate the credential: "
    "older checkpoints still have it.",
)
_SECRET_FLAG = re.compile(
    r"--([\w-]*(client-secret|password|secret-access-key|access-token|api-key)|secret|token)"
)
_SECRET_VARIABLE = re.compile(r"\w*(CLIENT_SECRET|PASSWORD|SECRET_ACCESS_KEY|SECRET_KEY|_TOKEN|API_KEY)")
_SECRET_SETTING = re.compile(r"[a-z-]*(token|secret)")


@audit(ProviderLogin.all)
def credentials_stay_secret(graph: Graph, login: ProviderLogin) -> Iterator[Answer]:
    """Those of every user, since the inactive ones are stored too."""
    held = []
    for user in (each["user"] for each in login.provider.kubeconfig["users"].each()):
        plugin = Plugin(user["exec"])
        held += [key for key in ("token", "password", "client-key-data") if user[key].is_set().is_yes]
        held += filter(_SECRET_SETTING.fullmatch, user["auth-provider"]["config"].entries())
        for name in filter(_SECRET_FLAG.fullmatch, plugin.flags):
            if not (plugin.flags[name].is_set().is_no or plugin.flags[name].spelled.startswith("$")):
                held.append(name)
                yield fault(login, ".user.exec.args", "no secret", name, SECRET_IN_ARGUMENTS)
        secrets = filter(_SECRET_VARIABLE.fullmatch, plugin.variables)
        held += [name for name in secrets if not plugin.variables[name].is_set().is_no]
    if held and login.provider.is_stored_in_clear:
        actual = f"plain text with {', '.join(dict.fromkeys(held))}"
        yield fault(login, "", "a Pulumi secret", actual, PLAINTEXT)
