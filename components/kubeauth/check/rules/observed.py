"""Rules for what `kubeauth doctor` sees when it tries a login. No declaration shows these."""

from kubeauth.check.findings import rule
from kubeauth.facts.kubernetes import bootstrap

_BARE_401 = "A bare 401 Unauthorized."
BOOTSTRAP_OFF = rule(
    "bootstrap-tokens-refused",
    "error",
    "The cluster accepts no bootstrap token at all",
    symptom=f"{_BARE_401} The Secret is created all the same.",
    fix="Start the API server with --enable-bootstrap-token-auth. Where you cannot, use ServiceAccountAccess "
    "with request_node_certificates=True, and `kubeauth token`.",
)
TOKEN_UNKNOWN = rule(
    "bootstrap-token-unknown",
    "error",
    "The cluster has no Secret that matches the bootstrap token",
    symptom=_BARE_401,
    fix="Copy the token again, or make a new one. The cluster deletes the Secret of an expired token; "
    f"it reads only those in {bootstrap.NAMESPACE}.",
)
FORBIDDEN = rule(
    "bootstrap-token-forbidden",
    "error",
    "The bootstrap token logs in, but may not request a node certificate",
    symptom="certificatesigningrequests.certificates.k8s.io is forbidden",
    fix=f"Bind the ClusterRole {bootstrap.REQUEST_ROLE} to one of the token's groups.",
)
PLUGIN_MISSING = rule(
    "kubeconfig-plugin-missing",
    "error",
    "The kubeconfig's exec plugin is not installed, or cannot be run",
    symptom="getting credentials: exec: executable NAME not found",
    fix="Install it on PATH, or give its path as the command.",
)
PLUGIN_FAILED = rule(
    "kubeconfig-plugin-failed",
    "error",
    "The kubeconfig's exec plugin fails to get a credential",
    symptom="getting credentials: exec: executable NAME failed with exit code 1",
    fix="Correct what the plugin complains of. Its cloud refused the login, or was not reached.",
)
OVERRIDDEN = rule(
    "kubeconfig-ambient-override",
    "warning",
    "A setting outside the kubeconfig, such as an environment variable, changes who logs in",
    symptom=f"{_BARE_401} Or a login as another identity, on this runner alone.",
    fix="Unset the variable, or pin it in the plugin's env, as AksKubeloginProvider does.",
)
TENANT = rule(
    "kubeconfig-tenant",
    "error",
    "The token is from another Entra tenant than the kubeconfig names",
    symptom=_BARE_401,
    fix="Log in to the cluster's tenant, which `az aks show --query aadProfile.tenantId` prints.",
)
REFUSED = rule(
    "kubeconfig-refused",
    "error",
    "The cluster does not accept the credential",
    symptom=_BARE_401,
    fix="Check that the cluster trusts the credential's issuer and audience, or fetch the kubeconfig again.",
)
