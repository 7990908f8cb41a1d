"""Generated pods go through the real API server and Azure's real webhook, and the real SDK then logs in.

Entra ID is a stand-in. `make test-judges` runs this.
"""

import json
import random
import subprocess
from collections import Counter

import jwt
import pytest

from check.steps.test_azure import aks
from exports import Result
from kubeauth.facts.azure.workload_identity import AZURE_AUDIENCE, AZURE_CLIENT_ANNOTATION, AZURE_POD_LABEL
from kubeauth.sandbox.layout import TENANT_ID
from real import builds
from sandbox.judges import pods

CASES = 500
PREFIX = "azure.workload.identity/"
OTHER_ID = "11111111-2222-4333-8444-555555555555"
PROGRAM = """
    from kubeauth.azure import AzureWorkloadIdentity

    api = AzureWorkloadIdentity(
        "api", oidc_issuer_url=sandbox("ISSUER"), resource_group_name="ids",
        namespace="{namespace}", service_account="api",
    )
    pulumi.export("principal", api.principal_id)
    pulumi.export("client", api.client_id)
"""


def generated(seed, client, tenant):
    """An account's annotations, a pod template whose first container is its main one, and a ConfigMap."""
    chosen = random.Random(seed)

    def some(chance, **options):
        return {key: chosen.choice(values) for key, values in options.items() if chosen.random() < chance}

    def marks(chance, **options):
        return {PREFIX + key.replace("_", "-"): value for key, value in some(chance, **options).items()}

    def variables(chance):
        return some(chance, AZURE_CLIENT_ID=clients, AZURE_TENANT_ID=tenants) | some(
            chance / 3, AZURE_FEDERATED_TOKEN_FILE=files, AZURE_CLIENT_SECRET=["old", ""]
        )

    def container(name, chance):
        by_hand = {
            "AZURE_CLIENT_ID": client,
            "AZURE_TENANT_ID": tenant,
            "AZURE_FEDERATED_TOKEN_FILE": files[0],
        }
        env = (by_hand if chosen.random() < chance else {}) | variables(chance)
        return {
            "name": name,
            "image": "app",
            "env": [{"name": key, "value": value} for key, value in env.items()],
            "envFrom": [{"configMapRef": {"name": "settings"}}] if chosen.random() < 2 * chance else [],
            "volumeMounts": [{"name": key, "mountPath": "/own"} for key in volumes if chosen.random() < 0.8],
        }

    clients = [client, client, client.upper(), OTHER_ID, f"{client} ", ""]
    tenants = [tenant, tenant, tenant.upper(), OTHER_ID, f"{tenant} ", ""]
    files = ["/own/token", "/var/run/secrets/azure/tokens/azure-identity-token", ""]
    lifetimes = ["3600", "86400", "+7200", "", "3599", "86401", "1h", " 3600"]
    annotations = marks(0.85, client_id=[client] * 12 + clients) | marks(0.2, tenant_id=tenants)
    annotations |= marks(0.1, service_account_token_expiration=lifetimes)
    skipped = ["app", "proxy", "app;proxy", "proxy; app", " app", "app,proxy", "App", ";", ""]
    metadata = {
        "labels": marks(0.95, use=["true"] * 20 + ["True", "false", ""]),
        "annotations": marks(0.15, skip_containers=skipped)
        | marks(0.1, service_account_token_expiration=lifetimes, inject_proxy_sidecar=["true", "false", ""])
        | marks(0.3, proxy_sidecar_port=["8080", "+80", "0", "65536", "http", ""]),
    }
    sources = [{"emptyDir": {}}, *(pods.projected(each) for each in [AZURE_AUDIENCE] * 3 + ["other", None])]
    volumes = some(0.5, own=sources)
    spec = {
        "serviceAccountName": "api",
        "hostNetwork": chosen.random() < 0.2,
        "containers": [
            container("app", 0.12),
            *([container("proxy", 0.02)] if chosen.random() < 0.5 else []),
        ],
        "volumes": [{"name": name, **source} for name, source in volumes.items()],
    }
    return annotations, {"metadata": metadata, "spec": spec}, variables(0.6)


def checked(seed):
    stack = aks()
    ids = (stack.out("UserAssignedIdentity", each) for each in ("clientId", "tenantId"))
    annotations, template, settings = generated(seed, *ids)
    stack.set("ServiceAccount", "metadata", "annotations", annotations)
    stack.add_object("ConfigMap", f"{stack.out('Namespace', 'metadata', 'name')}/settings", data=settings)
    return Result(stack.set("Deployment", "spec", "template", template))


def meant_warnings(annotations, client):
    """A wrong annotation gets one even where the containers do without it."""
    right = {
        "client-id": (client, "azure-client-id-mismatch"),
        "tenant-id": (TENANT_ID, "azure-tenant-mismatch"),
    }
    return {
        ("warning", rule)
        for key, (id, rule) in right.items()
        if annotations.get(PREFIX + key, id).lower() != id
    }


def principal_of(env):
    """Who the SDK logs in as, or else its error."""
    command = [builds.judge("sdk-login"), "azure"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    return done.stderr or jwt.decode(done.stdout.strip(), options={"verify_signature": False})["oid"]


@pytest.fixture
def made(sandbox, dead_end, program, namespace):
    program.write(PROGRAM.format(namespace=namespace)).up()
    with pods.azure_webhook(sandbox, dead_end):
        yield program.outputs()


@pytest.fixture
def logins(sandbox, dead_end, namespace):
    """Gives what each container of a pod logs in as."""
    # Where the webhook names no authority, the SDK must not fall back to the real one.
    usual = pods.loopback_only(sandbox, dead_end) | {"AZURE_AUTHORITY_HOST": sandbox.layout.authority_host}

    def attempt(template):
        pod = pods.admitted(sandbox.layout, namespace, template)
        if pod is None:
            return ["refused"]
        found = (pods.environment(sandbox.layout, pod, each) for each in pod["spec"]["containers"])
        return [principal_of(usual | each) for each in found]

    return attempt


def test_only_the_components_account_logs_in(sandbox, namespace, made, logins):
    def template(account):
        spec = {"serviceAccountName": account, "containers": [{"name": "app", "image": "app"}]}
        return {"metadata": {"labels": {AZURE_POD_LABEL: "true"}}, "spec": spec}

    stranger = {"name": "stranger", "annotations": {AZURE_CLIENT_ANNOTATION: made["client"]}}
    pods.create(sandbox.layout, "serviceaccounts", namespace, {"metadata": stranger})
    assert logins(template("api")) == [made["principal"]]
    assert "AADSTS700213" in logins(template("stranger"))[0]


def test_the_check_predicts_who_logs_in(sandbox, clients, namespace, made, logins):
    def replace(annotations, settings):
        account = {"kind": "ServiceAccount", "metadata": {"name": "api", "annotations": annotations}}
        config = {"kind": "ConfigMap", "metadata": {"name": "settings"}, "data": settings}
        objects = "".join(json.dumps({"apiVersion": "v1", **each}) for each in (account, config))
        clients.kubectl("replace", "-f-", "--validate=false", f"--namespace={namespace}", input=objects)

    pods.create(sandbox.layout, "configmaps", namespace, {"metadata": {"name": "settings"}})
    counts, disagreements = Counter(), []
    for seed in range(CASES):
        annotations, template, settings = case = generated(seed, made["client"], TENANT_ID)
        replace(annotations, settings)
        result, said = checked(seed), logins(template)
        real, verdicts = [each == made["principal"] for each in said], set(result.verdicts())
        verdict = next((each for each in ("fails", "unknown", "works") if each in verdicts), "none")
        meant = meant_warnings(annotations, made["client"])
        counts[verdict, "logs in" if real[0] else "does not"] += 1
        if (verdict == "works" and not real[0]) or (all(real) and result.findings - meant):
            disagreements.append(f"{seed}: {verdict} {result.findings}, but {real}: {json.dumps(case)}")
    print(dict(counts))
    assert not disagreements, "\n".join(disagreements)
    assert min(counts["works", "logs in"], CASES - counts["works", "logs in"]) > CASES / 4
