"""Rotations on the real engine, API server and etcd. Encrypted objects stay, so each test has its own."""

import base64
import json
import re
from collections import Counter

import pytest

from demo.clients import CommandFailed
from kubeauth.cli import main
from kubeauth.facts.kubernetes import stored_resources
from kubeauth.live import cluster, etcd
from kubeauth.sandbox import programs, session
from stand_in_kms import StandInKms
from support import CANARY

SECRETS = 12
WIDGETS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.example.com"},
    "spec": {
        "group": "example.com",
        "names": {"plural": "widgets", "kind": "Widget"},
        "scope": "Cluster",
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        ],
    },
}


@pytest.fixture
def sandbox(warm):
    with session.started(print, use_installed_plugins=False) as started:
        warm(started)
        yield started


class Operator:
    def __init__(self, sandbox, clients, program, capsys):
        self.sandbox, self.clients, self.program, self.capsys = sandbox, clients, program, capsys
        self.file = clients.scratch() / "encryption.yaml"
        self.expected = {}
        self.create(*(f"s{number:02}" for number in range(SECRETS)))

    def create(self, *names):
        data = {name: {"it": base64.b64encode(f"{CANARY}-{name}".encode()).decode()} for name in names}
        items = [
            {
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": name},
                "data": each,
                "immutable": True,
            }
            for name, each in data.items()
        ]
        self.clients.kubectl(
            "create", "-f-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        )
        self.expected |= data

    def deploy(self, keys, **keywords):
        self.program.write(
            "from kubeauth.kubernetes import EncryptionConfig\n"
            f"pulumi.export('file', EncryptionConfig('etcd', keys={keys!r}, **{keywords!r}).yaml)"
        ).up()
        self.file.write_text(self.program.outputs()["file"])

    def restart(self, file=None):
        """And reads everything: a new API server has no cache to hide behind."""
        self.sandbox.control_plane.restart_api_server({"encryption-provider-config": file or self.file})
        listed = json.loads(self.clients.kubectl("get", "secrets", "-ojson"))["items"]
        assert {each["metadata"]["name"]: each["data"] for each in listed} == self.expected

    def raw(self, prefix="/registry/secrets/"):
        """By etcd's own client: how many values start how."""
        answer = self.clients.run(
            programs.install(print) / "etcdctl",
            f"--endpoints={self.sandbox.control_plane.etcd}",
            *("get", "--prefix", prefix, "-wjson"),
        )
        stored = [base64.b64decode(each["value"]) for each in json.loads(answer)["kvs"]]
        assert not any(CANARY.encode() in each for each in stored if each.startswith(b"k8s:enc:"))
        return Counter(re.match(rb"k8s:enc:((\w+:){2}\w+):|", each)[1] or b"plain" for each in stored)

    def run(self, *arguments):
        self.capsys.readouterr()
        status = main(["keys", *map(str, arguments)])
        out, err = self.capsys.readouterr()
        hidden = [CANARY, *re.findall(r'secret: "(.*)"', self.file.read_text() if self.file.exists() else "")]
        assert [each for each in hidden if each in out + err] == []
        return status, out, err

    def keys(self, *arguments, file=None):
        address = self.sandbox.control_plane.etcd
        status, out, _ = self.run(
            "--etcd", address, "--config", file or self.file, "--format=json", *arguments
        )
        report = json.loads(out)
        assert status == (1 if report["plaintext"] or report["undecryptable"] else 0)
        report["held"] = {each["keyId"] or each["name"]: each["objects"] for each in report["keys"]}
        return report

    def rewrite(self, *arguments):
        return self.run("rewrite", "--kubeconfig", self.sandbox.layout.kubeconfig, "--yes", *arguments)


@pytest.fixture
def operator(sandbox, clients, program, capsys, monkeypatch):
    monkeypatch.setattr(etcd, "PAGE_SIZE", 7)
    monkeypatch.setattr(cluster, "PAGE_SIZE", 5)
    return Operator(sandbox, clients, program, capsys)


def key(name, stage, **more):
    return {"name": name, "stage": stage, **more}


@pytest.mark.thorough
def test_a_full_rotation_keeps_every_object_readable(operator, monkeypatch):
    assert operator.raw() == {b"plain": 12}
    operator.deploy([key("k1", "write")])
    operator.restart()
    operator.create("first")
    assert operator.keys()["held"] == {"k1": 1, "plaintext": 12}
    assert operator.rewrite()[:2] == (0, "12 rewritten, 1 current\n")
    assert operator.raw() == {b"secretbox:v1:k1": 13}

    operator.deploy(
        [key("k1", "write"), key("k2", "read")], plaintext="retired", evidence=operator.keys()["evidence"]
    )
    readable_everywhere = operator.clients.file(operator.file.read_text())
    early_evidence = operator.keys()["evidence"]

    operator.deploy([key("k1", "read"), key("k2", "write")], plaintext="retired")
    assert operator.keys()["evidence"] is None
    operator.restart()
    operator.create("second")
    assert operator.raw() == {b"secretbox:v1:k1": 13, b"secretbox:v1:k2": 1}
    # An API server that is one step behind reads what the others write.
    operator.restart(readable_everywhere)
    operator.restart()

    request, patches = cluster.Cluster.request, []

    def interrupted(self, method, *arguments, **keywords):
        if method == "PATCH":
            patches.append(method)
        if len(patches) == 8:
            raise KeyboardInterrupt
        return request(self, method, *arguments, **keywords)

    with monkeypatch.context() as patched:
        patched.setattr(cluster.Cluster, "request", interrupted)
        status, _, told = operator.rewrite()
    assert status == 130
    assert "secrets: 5 of 14" in told
    report = operator.keys()
    assert (report["held"], report["evidence"]) == ({"k2": 8, "k1": 6}, None)
    retiring = [key("k1", "retired"), key("k2", "write")]
    with pytest.raises(CommandFailed, match="evidence that is not that of step 3"):
        operator.deploy(retiring, plaintext="retired", evidence=early_evidence)

    position = re.findall(r"--after (\S+)", told)[-1]
    assert operator.rewrite("--after", position)[:2] == (0, "6 rewritten, 1 current, 7 skipped\n")
    assert operator.rewrite()[:2] == (0, "0 rewritten, 14 current\n")
    assert operator.raw() == {b"secretbox:v1:k2": 14}

    text = operator.run("--etcd", operator.sandbox.control_plane.etcd, "--config", operator.file)[1]
    assert re.search(r"^k2 +secretbox +write +14 +0\nk1 +secretbox +read +0 +0$", text, re.M)
    operator.deploy(retiring, plaintext="retired", evidence=re.search(r"Evidence: (\S+)", text)[1])
    assert '"k1"' not in operator.file.read_text()
    operator.restart()
    assert operator.program.planned() == set()

    # A backup may still need the retired key.
    operator.deploy([key("k1", "read"), key("k2", "write")], plaintext="retired")
    secrets_in = lambda file: set(re.findall(r'secret: "(.*)"', file.read_text()))  # noqa: E731
    assert secrets_in(operator.file) == secrets_in(readable_everywhere)

    wrong = re.sub(r'secret: ".{4}', 'secret: "AAAA', operator.file.read_text())
    report = operator.keys(file=operator.clients.file(wrong))
    assert (len(report["undecryptable"]), report["evidence"]) == (14, None)


@pytest.mark.thorough
def test_everything_moves_through_each_cipher_to_kms(operator, clients):
    clients.kubectl("create", "-f-", input=json.dumps(WIDGETS))
    clients.kubectl("wait", "--for=condition=Established", "crd/widgets.example.com")
    clients.kubectl("create", "-f-", input="{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}")
    clients.kubectl("create", "-f-", input="{apiVersion: v1, kind: Node, metadata: {name: n1}}")
    clients.kubectl("create", "deployment", "web", "--image=web")
    clients.kubectl("create", "ingress", "web", "--rule=example.com/=web:80")
    served = clients.kubectl("api-resources", "--verbs=list,patch", "-oname").split()
    table = {
        f"{each}.{group}".rstrip(".") for group, names in stored_resources.BUILT_IN.items() for each in names
    }
    assert {name.partition(".")[2] for name in set(served) - table} == {
        "apiextensions.k8s.io", "apiregistration.k8s.io", "events.k8s.io", "example.com"
    }  # fmt: skip

    with StandInKms(clients.scratch() / "kms.sock") as kms:

        def writing(writer, **keywords):
            providers = {"cbc": "aescbc", "gcm": "aesgcm", "vault": "kms"}
            keys = [
                key(name, "write" if name == writer else "read", provider=each)
                for name, each in providers.items()
            ]
            keys[-1]["endpoint"] = kms.endpoint
            operator.deploy(keys, resources=["*.*"], **keywords)
            operator.restart()

        writing("cbc")
        operator.create("first")
        writing("gcm")
        operator.create("second")
        writing("vault")
        operator.create("third")
        assert operator.raw() == {b"plain": 12, b"aescbc:v1:cbc": 1, b"aesgcm:v1:gcm": 1, b"kms:v2:vault": 1}
        report = operator.keys()
        assert {each["name"]: each["resources"]["secrets"] for each in report["keys"]} == {
            "vault": 1, "cbc": 1, "gcm": 1, "plaintext": 12
        }  # fmt: skip
        assert report["undecryptable"] == []
        assert {name for each in report["keys"] for name in each["resources"]} <= set(served)
        wrong = clients.file(re.sub(r'secret: ".{4}', 'secret: "AAAA', operator.file.read_text()))
        assert {"secrets/default/first", "secrets/default/second"} <= set(
            operator.keys(file=wrong)["undecryptable"]
        )

        kms.rotate("version-2")
        operator.restart()
        assert operator.rewrite("--resource=secrets")[:2] == (0, "15 rewritten, 0 current\n")
        operator.restart()
        status, _, told = operator.rewrite("--config", operator.file)
        assert status == 0, told
        before = kms.decryptions
        report = operator.keys("--ask-kms")
        assert kms.decryptions - before <= 2
        assert [name for name, objects in report["held"].items() if objects] == ["version-2"]
        assert report["unused"] == ["cbc", "gcm", "plaintext"]
        assert report["keys"][0]["resources"]["widgets.example.com"] == 1
        stored = operator.raw("/registry/")
        assert (set(stored), stored[b"plain"]) == ({b"kms:v2:vault", b"plain"}, report["notCovered"])

        retired = [key("cbc", "retired", provider="aescbc"), key("gcm", "retired", provider="aesgcm")]
        keys = [*retired, key("vault", "write", provider="kms", endpoint=kms.endpoint)]
        operator.deploy(keys, resources=["*.*"], plaintext="retired", evidence=report["evidence"])
        operator.restart()

        # The API server goes on from its cache, until its next restart.
        del kms.keys[b"version-2"]
        assert "third" in clients.kubectl("get", "secret", "third")
        assert "secrets/default/third" in operator.keys("--ask-kms")["undecryptable"]
    status, _, told = operator.run(
        "--etcd", operator.sandbox.control_plane.etcd, "--config", operator.file, "--ask-kms"
    )
    assert (status, "No KMS v2 plugin answers" in told) == (2, True)
