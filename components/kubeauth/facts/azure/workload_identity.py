"""The names by which AKS ties a service account to an identity."""

AZURE_CLIENT_ANNOTATION = "azure.workload.identity/client-id"
AZURE_TENANT_ANNOTATION = "azure.workload.identity/tenant-id"
AZURE_EXPIRY_ANNOTATION = "azure.workload.identity/service-account-token-expiration"
AZURE_SKIP_ANNOTATION = "azure.workload.identity/skip-containers"
AZURE_PROXY_ANNOTATION = "azure.workload.identity/inject-proxy-sidecar"
"""Asks for the proxy with any value."""
AZURE_PROXY_PORT_ANNOTATION = "azure.workload.identity/proxy-sidecar-port"
AZURE_POD_LABEL = "azure.workload.identity/use"
AZURE_AUDIENCE = "api://AzureADTokenExchange"
SOVEREIGN_AUDIENCES = (f"{AZURE_AUDIENCE}China", f"{AZURE_AUDIENCE}USGov")
AZURE_CREDENTIAL_LIMIT = 20
AZURE_SECRET_VARIABLES = ("AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_PASSWORD")
"""With one of these, the SDKs' default chain logs in before it tries the account's token."""


def skipped_containers(annotation: str) -> list[str]:
    return [each.strip() for each in annotation.split(";")]
