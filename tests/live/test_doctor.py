"""Managed clusters, which the sandbox is not: a stand-in serves the objects of a stack, at any address."""

import base64
import copy
import json
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from doctoring import account, deployment, doctor, pod_spec
from exports import Stack
from kubeauth.check import inputs
from kubeauth.cli import main
from kubeauth.facts.aws import irsa
from kubeauth.live.cluster import Cluster
from kubeauth.live.errors import ApiError
from support import REPOSITORY

TUNNEL = "https://127.0.0.1:8443"
BEFORE, ANNOTATED, AFTER = (f"2026-01-0{day}T00:00:00Z" for day in "123")


@dataclass
class Served:
    folder: object
    issuer: str = "https://issuer.example"
    objects: list = field(default_factory=list)
    refusals: dict = field(default_factory=dict)
    """The status, by resource."""

    def add(self, namespace, *objects):
        for each in copy.deepcopy(objects):
            metadata = each["metadata"]
            keys = {f"f:{key}": {} for key in metadata.get("annotations", ())}
            write = {"time": ANNOTATED, "fieldsV1": {"f:metadata": {"f:annotations": keys}}}
            given = {"namespace": namespace, "creationTimestamp": BEFORE, "managedFields": [write]}
            self.objects.append(each | {"metadata": given | metadata})

    def deploy(self, stack):
        for each in stack.resources:
            if each["type"].startswith("kubernetes:"):
                self.add("", each["inputs"] | {"kind": each["type"].rpartition(":")[2]})

    def answer(self, path, query):
        if path.startswith("/.well-known"):
            return {"issuer": self.issuer}
        *_, scope, namespace, resource = path.split("/")
        if status := self.refusals.get(resource):
            raise ApiError(f"It answered {status}.", status, {})
        key, _, wanted = (query.get("fieldSelector") or "").partition("=")
        items = [
            each
            for each in self.objects
            if resource in (f"{each['kind'].lower()}s", f"{each['kind'].lower()}es")
            and (scope != "namespaces" or each["metadata"]["namespace"] == namespace)
            and {"type": each.get("type"), "metadata.name": each["metadata"]["name"]}.get(key, wanted)
            == wanted
            and not (key == "status.phase!" and "status" in each)
        ]
        return {"items": copy.deepcopy(items)}

    def file(self, content):
        file = self.folder / f"{len(list(self.folder.iterdir()))}.json"
        file.write_text(str(content))
        return file

    def kubeconfig(self, server):
        config = {
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it"}}],
            "clusters": [{"name": "it", "cluster": {"server": server}}],
        }
        return json.dumps(config)

    def doctor(self, *inputs, server=TUNNEL, flags=()):
        clients = SimpleNamespace(env={}, file=self.file)
        return doctor(clients, *flags, *map(self.file, inputs), kubeconfig=self.kubeconfig(server))


@pytest.fixture
def served(tmp_path, monkeypatch):
    served = Served(tmp_path)
    monkeypatch.setattr(Cluster, "request", lambda _, __, path, query, **___: served.answer(path, query))
    return served


def running(pair):
    """A working stack, and the issuer of its cluster."""
    stack = Stack(pair)
    if pair.startswith("gke"):
        place = [stack.out("Cluster", key) for key in ("project", "location", "name")]
        return stack, "https://container.googleapis.com/v1/projects/{}/locations/{}/clusters/{}".format(
            *place
        )
    if pair.startswith(("aks", "sec-csi")):
        return stack, stack.out("ManagedCluster", "oidcIssuerProfile", "issuerURL")
    return stack, stack.out("Cluster", "identities", 0, "oidcs", 0, "issuer")


def pod(of, variables=None, created=AFTER, owner=None, metadata=None, **more):
    owners = [{"kind": "ReplicaSet", "name": f"{owner}-5d8f"} if owner else {"kind": "Kafka", "name": of}]
    known = {"name": f"{of}-0", "creationTimestamp": created, "ownerReferences": owners}
    return {"kind": "Pod", "metadata": known | (metadata or {}), "spec": pod_spec(of, variables, **more)}


def injected(arn):
    return {irsa.ROLE_VARIABLE: arn, irsa.TOKEN_VARIABLE: irsa.TOKEN_FILE}


@pytest.mark.parametrize(
    "pair", ["aks-pod-label-missing", "sec-csi-class-namespace", "gke-node-metadata", "irsa-trust-action"]
)
def test_a_cluster_is_known_by_its_issuer_at_any_address(served, pair):
    stack, served.issuer = running(pair)
    served.deploy(stack)
    found = served.doctor(stack)
    assert (list(found.verdicts.values()), found.rules) == (["works"], [])


def test_a_class_that_the_cluster_lacks_is_missing_unless_classes_cannot_be_read(served):
    stack, served.issuer = running("sec-csi-class-namespace")
    served.deploy(stack.remove("SecretProviderClass"))
    found = served.doctor(stack)
    assert (found.verdicts, found.rules) == ({"tickets": "fails"}, ["cluster-object-missing"])
    served.refusals["secretproviderclasses"] = 403
    found = served.doctor(stack)
    assert (found.verdicts, found.rules) == ({"tickets": "unknown"}, [])
    assert "secretproviderclasses" in found.reason("tickets")


def test_a_gke_cluster_is_not_taken_for_another_with_its_address(served):
    stack, issuer = running("gke-node-metadata")
    served.deploy(stack)
    served.issuer = issuer.replace("projects/", "projects/other-")
    assert served.doctor(stack, server=stack.out("Cluster", "endpoint")).verdicts == {"indexer": "unknown"}


def test_another_clusters_role_does_not_blame_a_namesake_behind_a_tunnel(served):
    stack, issuer = running("irsa-trust-action")
    served.issuer = issuer[:-4] + "0000"
    namespace = stack.out("ServiceAccount", "metadata", "namespace")
    served.add(namespace, account("catalog"), deployment("catalog", "catalog"))
    found = served.doctor(stack)
    assert (found.verdicts, found.rules) == ({}, [])


def test_a_stack_that_uses_the_same_tunnel_shows_drift(served):
    stack, served.issuer = running("irsa-trust-action")
    stack.remove("Cluster")
    stack.set("kubernetes", "kubeconfig", served.kubeconfig(TUNNEL))
    served.add(stack.out("ServiceAccount", "metadata", "namespace"), account("default"))
    assert served.doctor(stack).rules == ["account-drifted"]


def test_a_malformed_resource_of_an_input_is_reported(served):
    stack, served.issuer = running("irsa-trust-action")
    served.deploy(stack)
    stack.add("aws:eks/nodeGroup:NodeGroup", "odd", {"clusterName": ["a"]})
    assert served.doctor(stack).rules == ["check-incomplete"]


def test_what_is_only_planned_is_refused(served):
    stack, served.issuer = running("irsa-trust-action")
    served.deploy(stack)
    steps = [{"op": "update", "urn": each["urn"], "newState": each} for each in stack.resources]
    (served.folder / "Pulumi.yaml").write_text("name: shop\nruntime: python\n")
    for found in (served.doctor(json.dumps({"steps": steps})), served.doctor(flags=[served.folder])):
        assert (found.status, found.out) == (2, "")
        assert "may not be deployed" in found.err


def test_of_terraform_only_the_state_is_taken(served):
    cases = REPOSITORY / "tests/cases/terraform"
    for planned in ("source", "first-plan.json"):
        assert "may not be deployed" in served.doctor(flags=[cases / planned]).err
    served.issuer = "https://oidc.eks.eu-west-1.amazonaws.com/id/FEDCBA9876543210FEDCBA9876543210"
    for name in ("api", "worker"):
        served.add(
            "tf-shop", account(name, {irsa.ROLE_ANNOTATION: f"arn:aws:iam::123456789012:role/tf-{name}"})
        )
    logins = json.loads(served.doctor(flags=[cases / "state.json"]).out)["logins"]
    assert {each["name"]: each["verdict"] for each in logins} == {
        "tf-shop/api": "works",
        "tf-shop/worker": "fails",
    }


def test_pod_identity_needs_the_agent_in_the_cluster_and_not_only_in_the_stack(served):
    stack, served.issuer = running("podid-chain-tagsession")
    served.deploy(stack)
    one = ["-n", stack.out("ServiceAccount", "metadata", "namespace")]
    assert "no DaemonSet eks-pod-identity-agent" in served.doctor(stack).reason("runner")
    served.add("kube-system", deployment("eks-pod-identity-agent", "default") | {"kind": "DaemonSet"})
    assert served.doctor(stack).verdicts == served.doctor(stack, flags=one).verdicts == {"runner": "works"}
    served.refusals["daemonsets"] = 403
    assert "list daemonsets.apps in the namespace kube-system" in served.doctor(stack, flags=one).out


def test_a_healthy_cluster_raises_no_alarm(served):
    arn, own = (f"arn:aws:iam::111122223333:role/{name}" for name in ("api", "own"))
    client, other = (f"{digit * 8}-0000-4000-8000-{digit * 12}" for digit in "12")
    label, token = {"azure.workload.identity/use": "true"}, {"AZURE_FEDERATED_TOKEN_FILE": "/t"}
    with_sidecar = pod("api", injected(own), owner="api")
    with_sidecar["spec"]["containers"] += pod_spec("api", injected(arn))["containers"]
    proxy = {"token-id": "abcdef", "description": "Proxy for managing TTL for the kubeadm-certs secret"}
    served.add(
        "kube-system",
        *(account(name, {irsa.ROLE_ANNOTATION: arn}) for name in ("default", "api")),
        pod("default", metadata={"annotations": {"kubernetes.io/config.mirror": "1"}}),
        deployment("api", "api"),
        with_sidecar,
        # Azure's webhook gives a token to each labelled pod, which may have a client id in its settings.
        account("keda"),
        deployment("keda", "keda", label),
        pod("keda", token | {"AZURE_CLIENT_ID": ""}, owner="keda", metadata={"labels": label}),
        account("kafka", {"azure.workload.identity/client-id": client}),
        pod("kafka", token | {"AZURE_CLIENT_ID": other}, metadata={"labels": label}),
        {
            "kind": "Secret",
            "type": "bootstrap.kubernetes.io/token",
            "metadata": {"name": "bootstrap-token-abcdef"},
            "data": {key: base64.b64encode(value.encode()).decode() for key, value in proxy.items()},
        },
    )
    assert served.doctor().rules == []


def test_an_operators_pod_with_an_earlier_role_or_audience_is_found(served):
    arn, earlier = (f"arn:aws:iam::111122223333:role/{name}" for name in ("api", "earlier"))
    served.add(
        "shop",
        account("role", {irsa.ROLE_ANNOTATION: arn}),
        pod("role", injected(earlier), BEFORE),
        account("audience", {irsa.ROLE_ANNOTATION: arn, irsa.AUDIENCE_ANNOTATION: "new"}),
        pod("audience", injected(arn), BEFORE, volumes=[irsa.token_volume("old")]),
        account("same", {irsa.ROLE_ANNOTATION: arn, irsa.AUDIENCE_ANNOTATION: "new"}),
        pod("same", injected(arn), BEFORE, volumes=[irsa.token_volume("new")]),
    )
    assert served.doctor().verdicts == {"role": "fails", "audience": "fails", "same": "unknown"}


def test_a_binding_is_not_blamed_for_an_account_that_was_not_read(served):
    binding = {
        "kind": "RoleBinding",
        "metadata": {"name": "api"},
        "roleRef": {"kind": "ClusterRole", "name": "view"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "staging", "name": "api"}],
    }
    served.add("shop", account("api"))
    served.add("staging", binding)
    assert served.doctor().rules == ["binding-grants-nothing"]
    served.add("staging", account("api"))
    assert served.doctor(flags=["-n", "shop"]).rules == []


def token_secret(name, **labels):
    metadata = {
        "name": name,
        "resourceVersion": "1",
        "creationTimestamp": "2020-01-01T00:00:00Z",
        "annotations": {"kubernetes.io/service-account.name": "ci"},
        "labels": {f"kubernetes.io/legacy-token-{key.replace('_', '-')}": day for key, day in labels.items()},
    }
    return {"kind": "Secret", "type": "kubernetes.io/service-account-token", "metadata": metadata}


def test_an_invalidated_token_fails_only_if_something_still_wants_it(served):
    served.add(
        "ci",
        account("ci"),
        token_secret("retired", invalid_since="2025-01-01", last_used="2023-01-01"),
        token_secret("tried", invalid_since="2025-01-01", last_used="2025-01-01"),
        token_secret("mounted", invalid_since="2025-01-01"),
        pod("ci", volumes=[{"name": "t", "secret": {"secretName": "mounted"}}]),
    )
    assert served.doctor().verdicts == {"tried": "fails", "mounted": "fails"}


def test_a_finished_pod_keeps_its_token_since_an_operator_may_run_the_next(served):
    finished = pod("ci", volumes=[{"name": "t", "secret": {"secretName": "nightly"}}])
    served.add("ci", account("ci"), token_secret("nightly"), finished | {"status": {"phase": "Succeeded"}})
    assert [each["state"] for each in served.doctor(flags=["tokens"]).json["tokens"]] == ["in-use"]


@pytest.mark.parametrize("topic", [[], ["tokens"]])
def test_a_misspelt_namespace_or_a_busy_server_is_no_clean_report(served, topic):
    served.add("shop", account("default"))
    misspelt = served.doctor(flags=[*topic, "-n", "shpo"])
    assert (misspelt.status, "no namespace 'shpo'" in misspelt.err) == (2, True)
    served.refusals["pods"] = 429
    busy = served.doctor(flags=topic)
    assert (busy.status, busy.out, busy.err) == (2, "", "kubeauth: It answered 429.\n")


def test_a_name_alone_does_not_tie_an_association_to_the_cluster(served):
    stack, served.issuer = running("podid-chain-tagsession")
    served.deploy(stack)
    served.add("kube-system", deployment("eks-pod-identity-agent", "default") | {"kind": "DaemonSet"})
    arguments = ["eks", "get-token", "--cluster-name", stack.out("Cluster", "name")]
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "aws", "args": arguments}
    config = json.loads(served.kubeconfig(TUNNEL)) | {"users": [{"name": "it", "user": {"exec": plugin}}]}
    config["contexts"][0]["context"]["user"] = "it"
    clients = SimpleNamespace(env={}, file=served.file)
    found = doctor(clients, served.file(stack.remove("Cluster")), kubeconfig=json.dumps(config))
    assert found.verdicts == {"runner": "unknown"}
    assert "another AWS account" in found.reason("runner")


@pytest.mark.parametrize("pair", ["irsa-trust-action", "aks-pod-label-missing"])
def test_an_account_is_not_blamed_for_lacking_another_clusters_identity(served, pair):
    stack, _ = running(pair)
    served.deploy(copy.deepcopy(stack).set("ServiceAccount", "metadata", "annotations", {}))
    assert set(served.doctor(stack).rules) <= {"account-drifted"}


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_for_a_terminal(served, monkeypatch, capsys, is_terminal):
    stack, served.issuer = running("irsa-trust-action")
    served.deploy(stack)
    monkeypatch.setattr(inputs, "_LONG_JSON", 1000)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    main(["doctor", f"--kubeconfig={served.file(served.kubeconfig(TUNNEL))}", str(served.file(stack))])
    told = capsys.readouterr().err
    steps = ["MB)", "reading serviceaccounts", "following the logins"]
    assert [each for each in steps if each in told] == (steps if is_terminal else [])
    assert bool(told) == is_terminal
