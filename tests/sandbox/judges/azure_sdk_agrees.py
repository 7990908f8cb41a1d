"""The real Azure SDK logs in to the stand-in for Entra ID as the identity that the component made.

Azure's webhook needs Go 1.27 and is not built, so `injected` does what its v1.6.0 was seen to do.
`make test-judges` runs this.
"""

import subprocess

import jwt

from kubeauth.facts.azure.workload_identity import AZURE_AUDIENCE, AZURE_CLIENT_ANNOTATION
from kubeauth.sandbox import api_client
from kubeauth.sandbox.layout import TENANT_ID
from real import builds
from sandbox.judges import pods

PROGRAM = """
    from kubeauth.azure import AzureWorkloadIdentity

    api = AzureWorkloadIdentity(
        "api", oidc_issuer_url=sandbox("ISSUER"), resource_group_name="ids",
        namespace="{namespace}", service_account="api",
    )
    pulumi.export("principal", api.principal_id)
"""


def principal_of(env):
    """Who the SDK logs in as, or else its error."""
    command = [builds.judge("sdk-login"), "azure"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    return done.stderr or jwt.decode(done.stdout.strip(), options={"verify_signature": False})["oid"]


def test_only_the_accounts_token_for_entra_logs_in(sandbox, dead_end, clients, program, namespace):
    program.write(PROGRAM.format(namespace=namespace)).up()
    made = api_client.request(sandbox.layout, f"/api/v1/namespaces/{namespace}/serviceaccounts/api")

    def injected(account, audience):
        return pods.loopback_only(sandbox, dead_end) | {
            "AZURE_CLIENT_ID": made["metadata"]["annotations"][AZURE_CLIENT_ANNOTATION],
            "AZURE_TENANT_ID": TENANT_ID,
            "AZURE_AUTHORITY_HOST": sandbox.layout.authority_host,
            "AZURE_FEDERATED_TOKEN_FILE": str(
                clients.file(clients.account_token(namespace, account, audience))
            ),
        }

    assert principal_of(injected("api", AZURE_AUDIENCE)) == program.outputs()["principal"]
    assert "AADSTS700212" in principal_of(injected("api", "other"))
    assert "AADSTS700213" in principal_of(injected("default", AZURE_AUDIENCE))
    assert "AADSTS7000215" in principal_of(injected("api", AZURE_AUDIENCE) | {"AZURE_CLIENT_SECRET": "old"})
