"""What the real webhooks were seen to do with a pod. `make test-judges` tries many more."""

import pytest

from check.steps.test_aws import ROLE, RUNNER, associated, irsa
from check.steps.test_azure import aks
from exports import ENCRYPTED, expect
from kubeauth.facts import go_texts
from kubeauth.facts.addons.aws.eks_webhook import IRSA, POD_IDENTITY, SKIP_LABEL

EKS, AZURE = "eks.amazonaws.com/", "azure.workload.identity/"
TEMPLATE = ("Deployment", "spec", "template")
SHADOWED, NO_FILE, REFUSED = (
    f"unknown warning:irsa-{each}" for each in ("shadowed", "token-not-projected", "pod-refused")
)
OWN = {"AWS_ROLE_ARN": irsa().out(ROLE, "arn"), "AWS_WEB_IDENTITY_TOKEN_FILE": IRSA.token_file}
AGENT = dict(zip(POD_IDENTITY.variables, ("http://agent", POD_IDENTITY.token_file), strict=True))
SETTINGS = {"AWS_DEFAULT_REGION": "eu-west-1", "AWS_STS_REGIONAL_ENDPOINTS": "regional"}
TOO_LONG, AZURE_LIFETIME = {"token-expiration": str(2**32 + 1)}, "service-account-token-expiration"
ENTRA_FILE = {"AZURE_FEDERATED_TOKEN_FILE": "/var/run/secrets/azure/tokens/azure-identity-token"}


def token(audience="sts.amazonaws.com", path="token"):
    return {"projected": {"sources": [{"serviceAccountToken": {"audience": audience, "path": path}}]}}


def pod(
    make,
    env=None,
    volumes=None,
    mounts=None,
    account=None,
    annotations=None,
    labels=None,
    env_from=None,
    **spec,
):
    stack, prefix = make(), AZURE if make is aks else EKS
    container = {
        "name": "app",
        "env": [{"name": name, "value": value} for name, value in (env or {}).items()],
        "volumeMounts": [{"name": name, "mountPath": path} for name, path in (mounts or {}).items()],
    }
    if env_from:
        container["envFrom"] = [{"configMapRef": {"name": "settings"}}]
        stack.add_object(
            "ConfigMap", f"{stack.out('Deployment', 'metadata', 'namespace')}/settings", data=env_from
        )
    volumes = [{"name": name, **source} for name, source in (volumes or {}).items()]
    for key, value in {"containers": [container], "volumes": volumes, **spec}.items():
        stack.set(*TEMPLATE, "spec", key, value)
    for holder, given in {("ServiceAccount",): account, TEMPLATE: annotations}.items():
        for key, value in (given or {}).items():
            stack.set(*holder, "metadata", "annotations", prefix + key, value)
    for key, value in (labels or {}).items():
        stack.set(*TEMPLATE, "metadata", "labels", key, value)
    return stack


BY_HAND = {"env": OWN, "volumes": {"own": token()}, "mounts": {"own": IRSA.folder}}
CLIENT, TENANT = (aks().out("UserAssignedIdentity", each) for each in ("clientId", "tenantId"))
OTHER = "11111111-2222-4333-8444-555555555555"
WITHOUT_WEBHOOK = {
    "labels": {f"{AZURE}use": "false"},
    "volumes": {"own": token("api://AzureADTokenExchange")},
    "mounts": {"own": "/own"},
}
OWN_FILE = {"AZURE_FEDERATED_TOKEN_FILE": "/own/token"}
CASES = {
    "a space is part of a skipped name": ("works", irsa, {"annotations": {"skip-containers": "proxy, app"}}),
    "a skipped name in quotes": (SHADOWED, irsa, {"annotations": {"skip-containers": '"app"'}}),
    "the label that skips, with any value": (SHADOWED, associated, {"labels": {SKIP_LABEL: "false"}}),
    "that label, hidden": ("unknown", irsa, {"labels": {SKIP_LABEL: ENCRYPTED}}),
    "that label, and a token of its own": ("works", irsa, BY_HAND | {"labels": {SKIP_LABEL: "true"}}),
    "that label, and only variables": (NO_FILE, irsa, {"env": OWN, "labels": {SKIP_LABEL: "true"}}),
    "an empty audience": ("fails error:irsa-audience-mismatch", irsa, {"account": {"audience": ""}}),
    "its own variables still get the mount": ("works", irsa, {"env": OWN}),
    "also of its own volume": ("works", irsa, {"env": OWN, "volumes": {IRSA.volume_name: token()}}),
    "with the region and the endpoint they do not": (NO_FILE, irsa, {"env": OWN | SETTINGS}),
    "nor for the agent": (NO_FILE, associated, {"env": AGENT | SETTINGS}),
    "an empty address of the agent": (
        "unknown",
        associated,
        {"env": AGENT | {POD_IDENTITY.variables[0]: ""}},
    ),
    "the webhook's volume with another file": (
        NO_FILE,
        irsa,
        {"volumes": {IRSA.volume_name: token(path="a")}},
    ),
    "the webhook's volume mounted elsewhere": (NO_FILE, irsa, {"mounts": {IRSA.volume_name: "/a"}}),
    "the agent's volume with another audience": (
        SHADOWED,
        associated,
        {"volumes": {POD_IDENTITY.volume_name: token(path=POD_IDENTITY.volume_name)}},
    ),
    "a web identity without a file beside the agent": (
        SHADOWED,
        associated,
        {"env": OWN | {"AWS_ROLE_ARN": associated().out(RUNNER, "arn")}},
    ),
    "another volume in the webhook's folder": (REFUSED, irsa, BY_HAND),
    "a hidden mount": ("works", irsa, {"volumes": {"a": {"emptyDir": {}}}, "mounts": {"a": ENCRYPTED}}),
    "a lifetime past the API server's": (REFUSED, associated, {"account": TOO_LONG}),
    "the pod's comes first": (
        "works",
        irsa,
        {"account": TOO_LONG, "annotations": {"token-expiration": "60"}},
    ),
    "unless it is no number": (
        REFUSED,
        irsa,
        {"account": TOO_LONG, "annotations": {"token-expiration": "1h"}},
    ),
    "Azure trims skipped names": (
        "unknown warning:azure-pod-label-missing",
        aks,
        {"annotations": {"skip-containers": "proxy; app"}},
    ),
    "Azure's lifetime with a sign": ("works", aks, {"account": {AZURE_LIFETIME: "+3600"}}),
    "Azure takes the pod's lifetime": (
        "works",
        aks,
        {"account": {AZURE_LIFETIME: "60"}, "annotations": {AZURE_LIFETIME: "3600"}},
    ),
    "the path of an older Azure webhook": ("unknown", aks, {"env": ENTRA_FILE}),
    "that path, mounted": (
        "works",
        aks,
        {
            "env": ENTRA_FILE,
            "volumes": {"own": token("api://AzureADTokenExchange", "azure-identity-token")},
            "mounts": {"own": "/var/run/secrets/azure/tokens"},
        },
    ),
    "an empty client id beside the container's": (
        "works",
        aks,
        {"account": {"client-id": ""}, "env": {"AZURE_CLIENT_ID": CLIENT}},
    ),
    "or beside one from a ConfigMap": (
        "works",
        aks,
        {"account": {"client-id": ""}, "env_from": {"AZURE_CLIENT_ID": CLIENT}},
    ),
    "the webhook's ids hide a ConfigMap's": (
        "works",
        aks,
        {"env_from": {"AZURE_CLIENT_ID": OTHER, "AZURE_TENANT_ID": OTHER}},
    ),
    "an empty tenant": ("fails error:azure-tenant-mismatch", aks, {"account": {"tenant-id": ""}}),
    "a wrong tenant that no container gets": (
        "unknown warning:azure-tenant-mismatch",
        aks,
        {"account": {"tenant-id": OTHER}, "env": {"AZURE_TENANT_ID": TENANT}},
    ),
    "an empty tenant beside a ConfigMap's": (
        "works",
        aks,
        {"account": {"tenant-id": ""}, "env_from": {"AZURE_TENANT_ID": TENANT}},
    ),
    "a lifetime that the webhook never reads": (
        "unknown",
        aks,
        WITHOUT_WEBHOOK | {"env": OWN_FILE, "account": {AZURE_LIFETIME: "60"}},
    ),
    "a token file from a ConfigMap": ("unknown", aks, WITHOUT_WEBHOOK | {"env_from": OWN_FILE}),
    "Azure's proxy": ("works", aks, {"annotations": {"inject-proxy-sidecar": "true"}}),
    "Azure's proxy on the host's network": (
        "fails error:azure-over-limit",
        aks,
        {"annotations": {"inject-proxy-sidecar": "false"}, "hostNetwork": True},
    ),
    "Azure's proxy without a port": (
        "fails error:azure-over-limit",
        aks,
        {"annotations": {"inject-proxy-sidecar": "", "proxy-sidecar-port": "http"}},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_pod(case):
    outcome, make, parts = CASES[case]
    expect(outcome, pod(make, **parts))


@pytest.mark.parametrize(
    ("text", "record"),
    [('"a","b"', ["a", "b"]), ("a, b", ["a", " b"]), ("\na\nb", ["a"]), ('a,b"c', []), ('a,"', []), ("", [])],
)
def test_a_list_as_go_reads_it(text, record):
    assert go_texts.first_csv_record(text) == record


@pytest.mark.parametrize("text", ["", " 1", "1_0", "\u0663", str(2**63), "9" * 5000])
def test_what_is_no_number_to_go(text):
    assert go_texts.integer(text) is None
