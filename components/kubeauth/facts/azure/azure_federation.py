"""What Azure accepts of a managed identity and its federated credentials."""

import re

from kubeauth.facts import go_texts
from kubeauth.facts.values import matching

TOKEN_LIFETIMES = range(3600, 86401)
AKS_ISSUER = re.compile(r"https://[\w.-]*oic\.prod-aks\.azure\.\w+/.*")
CREDENTIAL_NAME = re.compile(r"[A-Za-z0-9][\w-]{2,119}", re.ASCII)

resource_group = matching(
    r"[^\s/]{1,90}", "the name of a resource group", "Give the name alone, not the resource id."
)
location = matching(r"[A-Za-z][A-Za-z0-9 ]*", "an Azure region", "Write it like 'westeurope'.")
identity_name = matching(
    r"[A-Za-z0-9][\w-]{2,127}",
    "the name of a managed identity",
    "Use 3 to 128 letters, digits, '-' and '_', starting with a letter or digit.",
)
# The provider adds eight characters.
auto_named_identity = matching(
    r"[A-Za-z0-9][\w-]{0,119}",
    "usable in the name of a managed identity",
    "Use up to 120 letters, digits, '-' and '_', or give identity_name.",
)
audience = matching(r"[!-)+-~]{1,600}", "an audience", "Give up to 600 characters, without spaces or '*'.")
_issuer = matching(
    r"(?=.{1,600}\Z)https://[\w.-]+(:\d+)?(/[^\s?#*]*)?",
    "the URL of an OIDC issuer",
    "Give the cluster's oidc_issuer_profile.issuer_url, which starts with https://.",
)


def issuer(value: object) -> str:
    """Entra compares exactly. AKS's tokens end it with a slash; another cluster's may or may not."""
    url = _issuer(value)
    return f"{url.rstrip('/')}/" if AKS_ISSUER.fullmatch(url) else url


def is_token_lifetime(seconds: str) -> bool:
    return (go_texts.integer(seconds) or 0) in TOKEN_LIFETIMES


def digest(value: str) -> str:
    import hashlib

    return hashlib.sha256(value.encode()).hexdigest()[:8]


def credential_name(key: str) -> str:
    """A key may hold anything, and the name is shorter and blind to case."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", key).strip("-")[:100]
    return f"{readable}-{digest(key)}".lstrip("-")
