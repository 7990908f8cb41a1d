"""Each indirect path that `who-can` reports, carried out with kubectl as the account that it starts at.

The sandbox has no kubelet and no controllers for workloads. A path through a pod is taken until the API
server has stored that pod or template, or has authorized the connection and finds no node for it.
"""

import base64
import json
import re
import time
import uuid

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from api_server import administrator, applied
from demo.clients import CommandFailed
from rbac_objects import RBAC, flat, given, kube, pod, rule, token_secret
from rbac_paths import BASE, PATHS

pytestmark = pytest.mark.slow
NAMESPACES = ("ci", "shop", "vault", "night")


class Runner:
    """Its namespaces have a suffix, which it adds to whatever it is given."""

    def __init__(self, clients, send):
        self._clients, self.send, self._suffix = clients, send, uuid.uuid4().hex[:8]
        self._kubeconfig = json.loads(clients.kubeconfig_for({}))
        self.user = {}

    def own(self, text):
        return re.sub(rf"\b({'|'.join(NAMESPACES)})\b", rf"\1-{self._suffix}", text)

    def token_of(self, namespace, name, **spec):
        path = f"/api/v1/namespaces/{self.own(namespace)}/serviceaccounts/{name}/token"
        return self.send("POST", path, {"spec": spec})["status"]["token"]

    def kubectl(self, command, *more, body=None):
        self._kubeconfig["users"][0]["user"] = self.user
        words, given = [*self.own(command).split(), *more], body and self.own(json.dumps(body))
        return self._clients.kubectl(*words, kubeconfig=json.dumps(self._kubeconfig), input=given).strip()

    def until(self, command, *more, body=None):
        """The authorizer and the controllers take a moment to see a change."""
        deadline = time.monotonic() + 30
        while True:
            try:
                if output := self.kubectl(command, *more, body=body):
                    return output
            except CommandFailed as error:
                if "forbidden" not in str(error).lower() or time.monotonic() > deadline:
                    raise
            assert time.monotonic() < deadline
            time.sleep(0.2)

    def create(self, made):
        return json.loads(self.until("create --validate=false -o json -f -", body=made))

    def reads_the_secret(self, flags=""):
        return self.until(f"get secret db -n vault -o name {flags}") == "secret/db"

    def reads_as(self, **user):
        self.user = user
        return self.reads_the_secret()

    def is_let_through(self, command, answer):
        with pytest.raises(CommandFailed, match=answer):
            self.until(command)
        return True


def by_a_pod(runner):
    made = runner.create(pod("shop/mine", "api"))
    assert "serviceAccountToken" in made["spec"]["volumes"][0]["projected"]["sources"][0]
    # A kubelet would ask for this token, and mount it.
    bound = {"apiVersion": "v1", "kind": "Pod", "name": "mine"}
    return runner.reads_as(token=runner.token_of("shop", "api", boundObjectRef=bound))


def by_a_job(runner):
    template = {"spec": pod("mine", "api", restartPolicy="Never")["spec"]}
    made = runner.create(kube("Job", "shop/mine", spec={"template": template}) | {"apiVersion": "batch/v1"})
    return made["spec"]["template"]["spec"]["serviceAccountName"] == "api"


def by_a_changed_workload(runner):
    patch = json.dumps({"spec": {"template": {"spec": {"serviceAccountName": "api"}}}})
    changed = json.loads(runner.until("patch deployment web -n shop -o json -p", patch))
    return changed["spec"]["template"]["spec"]["serviceAccountName"] == "api"


def by_an_ephemeral_container(runner):
    [volume] = json.loads(runner.until("get pod api-0 -n shop -o json"))["spec"]["volumes"]
    added = {"name": "mine", "image": "sh", "volumeMounts": [{"name": volume["name"], "mountPath": "/token"}]}
    patch = json.dumps({"spec": {"ephemeralContainers": [added]}})
    command = "patch pod api-0 -n shop --subresource=ephemeralcontainers -o json -p"
    return json.loads(runner.until(command, patch))["spec"]["ephemeralContainers"][0]["volumeMounts"]


def by_a_secret(runner, name="token"):
    token = runner.until(f"get secret {name} -n shop -o jsonpath={{.data.token}}")
    return runner.reads_as(token=base64.b64decode(token).decode())


def by_a_new_secret(runner):
    runner.create(token_secret("shop/mine", "api"))
    return by_a_secret(runner, "mine")


def by_a_changed_secret(runner):
    runner.until("get secret token -n shop -o jsonpath={.data.token}")
    names = {"kubernetes.io/service-account.name": "api", "kubernetes.io/service-account.uid": None}
    patch = {"metadata": {"annotations": names}, "data": {"token": None}}
    runner.until("patch secret token -n shop -p", json.dumps(patch))
    return by_a_secret(runner)


def by_a_new_account(runner):
    runner.until("create serviceaccount later -n night")
    return runner.reads_as(token=runner.until("create token later -n night"))


def by_binding(runner, flags):
    runner.until(f"create {flags} --serviceaccount=ci:runner")
    return runner.reads_the_secret()


def by_a_cluster_binding(runner):
    reads = by_binding(runner, "clusterrolebinding runners-own --clusterrole=cluster-admin")
    runner.send("DELETE", f"/apis/{RBAC}/v1/clusterrolebindings/runners-own")
    return reads


def by_escalating(runner, role):
    runner.until(f"patch {role} -p", json.dumps({"rules": [rule("get secrets")]}))
    return runner.reads_the_secret()


def by_a_certificate(runner):
    key = ec.generate_private_key(ec.SECP256R1())
    names = [x509.NameAttribute(x509.NameOID.COMMON_NAME, "ann")]
    asked = x509.CertificateSigningRequestBuilder(x509.Name(names)).sign(key, hashes.SHA256())
    pem, name = serialization.Encoding.PEM, uuid.uuid4().hex
    spec = {"signerName": "kubernetes.io/kube-apiserver-client", "usages": ["client auth"]}
    spec["request"] = base64.b64encode(asked.public_bytes(pem)).decode()
    runner.create(
        kube("CertificateSigningRequest", name, spec=spec) | {"apiVersion": "certificates.k8s.io/v1"}
    )
    runner.until(f"certificate approve {name}")
    issued = runner.until(f"get csr {name} -o jsonpath={{.status.certificate}}")
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return runner.reads_as(
        **{"client-certificate-data": issued, "client-key-data": base64.b64encode(private).decode()}
    )


NO_NODE = "does not have a host assigned"
WAYS = {
    "a pod": by_a_pod,
    "a job": by_a_job,
    "a changed workload": by_a_changed_workload,
    "exec": lambda runner: runner.is_let_through("exec api-0 -n shop -- id", NO_NODE),
    "attach": lambda runner: runner.is_let_through("attach api-0 -n shop", NO_NODE),
    "an ephemeral container": by_an_ephemeral_container,
    "a kubelet": lambda runner: runner.is_let_through("get --raw /api/v1/nodes/none/proxy/pods", "NotFound"),
    "a token": lambda runner: runner.reads_as(token=runner.until("create token api -n shop")),
    "a token Secret": by_a_secret,
    "a new token Secret": by_a_new_secret,
    "a changed token Secret": by_a_changed_secret,
    "a new account": by_a_new_account,
    "impersonating an account": lambda runner: runner.reads_the_secret("--as=system:serviceaccount:shop:api"),
    "impersonating a user": lambda runner: runner.reads_the_secret("--as=ann"),
    "impersonating a group": lambda runner: runner.reads_the_secret("--as=bob --as-group=dba"),
    "binding a ClusterRole": lambda runner: by_binding(
        runner, "rolebinding a -n vault --clusterrole=db-reader"
    ),
    "binding a Role": lambda runner: by_binding(runner, "rolebinding a -n vault --role=db-reader"),
    "binding in the whole cluster": by_a_cluster_binding,
    "escalating a Role": lambda runner: by_escalating(runner, "role runner -n vault"),
    "escalating a ClusterRole": lambda runner: by_escalating(runner, "clusterrole runner"),
    "a certificate": by_a_certificate,
}


@pytest.mark.parametrize("name", PATHS)
def test_the_path_can_be_taken(sandbox, clients, name):
    with administrator(sandbox) as send:
        runner = Runner(clients, send)
        objects = flat([[kube("Namespace", each) for each in NAMESPACES], BASE, PATHS[name][0]])
        with applied(send, json.loads(runner.own(json.dumps(objects)))):
            runner.user = {"token": runner.token_of("ci", "runner")}
            with pytest.raises(CommandFailed, match="Forbidden"):
                runner.kubectl("get secret db -n vault")
            assert WAYS[name](runner)


def test_an_editor_of_aws_auth_can_add_an_administrator(sandbox, clients):
    """Only EKS reads it. The change is not stored, since other tests share the ConfigMap."""
    rows = json.dumps([{"rolearn": "arn:aws:iam::111122223333:role/mine", "groups": ["system:masters"]}])
    with administrator(sandbox) as send:
        runner = Runner(clients, send)
        rights = given("ci/runner", "editor", "get,patch configmaps aws-auth")
        objects = [kube("Namespace", "ci"), kube("ServiceAccount", "ci/runner"), *rights]
        path = "/api/v1/namespaces/kube-system/configmaps"
        is_new = not send("GET", f"{path}?fieldSelector=metadata.name=aws-auth")["items"]
        objects += [kube("ConfigMap", "kube-system/aws-auth")] if is_new else []
        with applied(send, json.loads(runner.own(json.dumps(objects)))):
            runner.user = {"token": runner.token_of("ci", "runner")}
            command = "patch configmap aws-auth -n kube-system --dry-run=server -o json -p"
            changed = runner.until(command, json.dumps({"data": {"mapRoles": rows}}))
            if is_new:
                send("DELETE", f"{path}/aws-auth")
    assert json.loads(changed)["data"]["mapRoles"] == rows
