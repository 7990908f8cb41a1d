"""Takes a pod through the API server and a webhook, and starts a container as the kubelet would."""

import json
import posixpath
import subprocess
import tempfile
import threading
import time
from base64 import b64encode
from contextlib import contextmanager
from pathlib import Path

import yaml
from werkzeug.serving import make_server

from demo.clients import Clients
from kubeauth.facts.aws import irsa
from kubeauth.facts.azure.workload_identity import AZURE_POD_LABEL
from kubeauth.sandbox import api_client
from kubeauth.sandbox.layout import TENANT_ID, Layout
from real import builds

_CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
# Of the sandbox's variables, only those that keep a client on loopback.
_ENDPOINTS = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_STS", "AWS_EC2_METADATA_DISABLED")


def create(layout: Layout, plural, namespace, body):
    return api_client.request(layout, f"/api/v1/namespaces/{namespace}/{plural}", body)


def projected(audience, path="token"):
    token = {"path": path, **({"audience": audience} if audience else {})}
    return {"projected": {"sources": [{"serviceAccountToken": token}]}}


def admitted(layout: Layout, namespace, template):
    """The pod as the API server would store it, or None if that refuses it."""
    pod = template | {"metadata": {"generateName": "pod-", **template.get("metadata", {})}}
    try:
        return create(layout, "pods?dryRun=All", namespace, pod)
    except api_client.ApiError as error:
        if "is invalid" not in str(error) and "denied the request" not in str(error):
            raise
        return None


def loopback_only(sandbox, dead_end):
    own = {"SSL_CERT_FILE": str(sandbox.layout.pki("ca.crt")), "HOME": str(sandbox.layout.folder / "nowhere")}
    return {name: sandbox.env[name] for name in _ENDPOINTS} | dead_end.variables | own


def environment(layout: Layout, pod, container):
    """The container's variables. Its tokens are in a new folder, which is put before the paths in them."""
    root, namespace = Path(tempfile.mkdtemp(dir=layout.folder / "tmp")), pod["metadata"]["namespace"]
    volumes = {each["name"]: each for each in pod["spec"]["volumes"]}
    for mount in container["volumeMounts"]:
        sources = volumes[mount["name"]].get("projected", {}).get("sources", ())
        for token in (each["serviceAccountToken"] for each in sources if "serviceAccountToken" in each):
            inside = posixpath.relpath(token["path"], mount.get("subPath", "."))
            if not inside.startswith(".."):
                file = root / mount["mountPath"].lstrip("/") / inside
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(_token(layout, pod, token.get("audience")))
    variables = {}
    for source in container.get("envFrom", ()):
        path = f"/api/v1/namespaces/{namespace}/configmaps/{source['configMapRef']['name']}"
        variables |= api_client.request(layout, path).get("data", {})
    variables |= {each["name"]: each.get("value", "") for each in container.get("env", ())}
    return {name: f"{root}{value}" if value.startswith("/") else value for name, value in variables.items()}


def _token(layout, pod, audience):
    request = {"spec": {"audiences": [audience] if audience else []}}
    path = f"serviceaccounts/{pod['spec']['serviceAccountName']}/token"
    return create(layout, path, pod["metadata"]["namespace"], request)["status"]["token"]


@contextmanager
def serving(application):
    """The URL of a WSGI application, on loopback."""
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()


@contextmanager
def eks_webhook(sandbox, dead_end, agent="", associations=()):
    """Registered by its project's own manifest. `associations` are namespaces and accounts."""
    program = builds.judge("eks-webhook")
    identities = [{"namespace": namespace, "serviceAccount": name} for namespace, name in associations]
    command = [program, f"-agent={agent}", f"-associations={json.dumps({'identities': identities})}"]
    manifest = yaml.safe_load(program.with_name("mutatingwebhook.yaml").read_text())
    with _registered(sandbox, command, loopback_only(sandbox, dead_end), manifest):
        yield


@contextmanager
def azure_webhook(sandbox, dead_end):
    """Registered by its project's own manifest, and set up for a cloud whose Entra ID is the stand-in."""
    layout, program = sandbox.layout, builds.judge("azure-webhook")
    cloud = layout.folder / "tmp" / "azure-cloud.json"
    cloud.write_text(json.dumps({"activeDirectoryEndpoint": layout.authority_host}))
    env = loopback_only(sandbox, dead_end) | {
        "AZURE_ENVIRONMENT": "AzureStackCloud",
        "AZURE_ENVIRONMENT_FILEPATH": str(cloud),
        "AZURE_TENANT_ID": TENANT_ID,
    }
    *_, manifest = yaml.safe_load_all(program.with_name("azure-wi-webhook.yaml").read_text())
    with _registered(sandbox, [program], env, manifest):
        yield


@contextmanager
def _registered(sandbox, command, env, manifest):
    """Runs a webhook that prints its URL."""
    layout = sandbox.layout
    files = {
        "kubeconfig": layout.kubeconfig,
        "certificate": layout.pki("server.crt"),
        "key": layout.pki("server.key"),
    }
    command = [*command, *(f"-{name}={file}" for name, file in files.items())]
    log = (layout.folder / "logs" / "webhook.log").open("w")
    with log, subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=log, text=True) as webhook:
        try:
            authority = b64encode(layout.pki("ca.crt").read_bytes()).decode()
            address = {"url": webhook.stdout.readline().strip(), "caBundle": authority}
            manifest["webhooks"][0] |= {"clientConfig": address, "failurePolicy": "Fail"}
            api_client.request(layout, _CONFIGURATIONS, manifest)
            _wait_for_injection(layout)
            yield
        finally:
            Clients(sandbox.env).kubectl("delete", "mutatingwebhookconfigurations", "--all")
            webhook.terminate()


def _wait_for_injection(layout):
    metadata = {"generateName": "probe-", "annotations": {irsa.ROLE_ANNOTATION: "arn"}}
    account = create(layout, "serviceaccounts", "default", {"metadata": metadata})["metadata"]["name"]
    spec = {"serviceAccountName": account, "containers": [{"name": "probe", "image": "probe"}]}
    for _ in range(300):
        pod = admitted(layout, "default", {"metadata": {"labels": {AZURE_POD_LABEL: "true"}}, "spec": spec})
        if "env" in pod["spec"]["containers"][0]:
            return
        time.sleep(0.1)
    raise TimeoutError("The API server does not call the webhook.")
