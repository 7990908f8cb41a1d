"""What the Azure components make checks clean, and a change to any one link is found."""

import copy
import json

import pulumi
import pulumi_kubernetes as k8s
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pulumi_azure_native import containerservice, dns, privatedns

from azure_ids import ACCOUNT, VAULT, zone
from exports import GONE, Result, Stack, expect
from kubeauth.azure import AksKubeloginProvider, AzureExternalDns, AzureWorkloadIdentity, grants
from kubeauth.testing import check, worker
from support import CANARY, REPOSITORY

KIND = "Azure workload identity"
GUID = "00000000-0000-4000-8000-000000000000"
NAMES = st.from_regex(r"[a-z]([a-z0-9-]{0,10}[a-z0-9])?", fullmatch=True)
CASES = st.fixed_dictionaries(
    {
        "namespace": NAMES.filter(lambda name: name != "external-dns"),
        "account": NAMES,
        "mode": st.sampled_from(["create", "patch"]),
        "others": st.lists(NAMES.map("other.{}".format), max_size=3, unique=True),
        "zones": st.lists(NAMES.map("{}.example".format), min_size=1, max_size=3, unique=True),
        "below": st.sampled_from(["", "apps."]),
        "private": st.booleans(),
        "declared": st.booleans(),
        "sources": st.sampled_from([["service", "ingress"], ["crd"], ["gateway-httproute", "node"]]),
    }
)
PLAIN = {
    "namespace": "shop",
    "account": "api",
    "mode": "create",
    "others": [],
    "zones": ["a.example"],
    "below": "",
    "private": False,
    "declared": True,
    "sources": ["ingress"],
}


def zone_id(case, name, group="data"):
    if not case["declared"]:
        return zone(name, "privateDnsZones" if case["private"] else "dnszones")
    if case["private"]:
        return privatedns.PrivateZone(name, resource_group_name=group, private_zone_name=name).id
    return dns.Zone(name, resource_group_name=group, zone_name=name).id


def program(case, then=lambda shared: None, **dns_keywords):
    def declare():
        cluster = containerservice.ManagedCluster(
            "aks",
            resource_group_name="platform",
            resource_name_="prod",
            oidc_issuer_profile={"enabled": True},
            security_profile={"workload_identity": {"enabled": True}},
            aad_profile={"managed": True},
        )
        aks = AksKubeloginProvider("aks", resource_group_name="platform", cluster_name="prod")
        on_aks = pulumi.ResourceOptions(provider=aks.provider)
        shared = {
            "oidc_issuer_url": cluster.oidc_issuer_profile.issuer_url,
            "resource_group_name": "ids",
            "opts": pulumi.ResourceOptions(providers=[aks.provider]),
        }
        api = AzureWorkloadIdentity(
            "api",
            namespace=case["namespace"],
            service_account=case["account"],
            service_account_mode=case["mode"],
            also_trust=[{"service_account": each} for each in case["others"]],
            grants={"db": grants.secret_read(VAULT, "db"), "files": grants.storage_read(ACCOUNT, "files")},
            **shared,
        )
        for each in case["others"]:
            metadata = {"name": each, "namespace": api.namespace, "annotations": api.annotations}
            k8s.core.v1.ServiceAccount(each, metadata=metadata, opts=on_aks)
        k8s.core.v1.Pod(
            "api",
            metadata={"namespace": api.namespace, "labels": api.pod_labels},
            spec={"service_account_name": api.service_account_name, "containers": [{"name": "api"}]},
            opts=on_aks,
        )
        zones = [{"id": zone_id(case, name), "domain": case["below"] + name} for name in case["zones"]]
        made = AzureExternalDns(
            "dns", owner_id="prod", zones=zones, sources=case["sources"], **shared, **dns_keywords
        )
        if dns_keywords.get("role_only"):
            k8s.helm.v3.Release(
                "dns",
                chart="external-dns",
                repository_opts={"repo": "https://kubernetes-sigs.github.io/external-dns/"},
                values=made.helm_values,
                opts=on_aks,
            )
        then(shared)

    return declare


class Declared(Stack):
    def __init__(self, program):
        document = worker.declare(program, "test", {}, {"stacks": [], "resources": []})
        self.resources = json.loads(json.dumps(document["deployment"]["resources"]))


POD = ("Deployment", "spec", "template")


def in_file(**changes):
    def change(stack):
        path = (*POD, "metadata", "annotations", "kubeauth/azure.json")
        return stack.set(*path, json.dumps(json.loads(stack.out(*path)) | changes))

    return change


def breaks(case):
    """Each link, with what the check says when it is changed."""
    credential, first = "FederatedIdentityCredential/api/main", case["zones"][0]
    account = "ServiceAccountPatch/api" if case["mode"] == "patch" else "ServiceAccount/api"
    annotations = (account, "metadata", "annotations")
    on_zone = f"RoleAssignment/dns/zones/{case['below'] if case['declared'] else ''}{first}"
    denied, lost = "fails error:external-dns-permission", "fails error:external-dns-no-identity"
    yield "fails error:azure-subject-mismatch", lambda s: s.set(credential, "subject", "system:other")
    yield "fails error:azure-issuer-mismatch", lambda s: s.set(credential, "issuer", "https://other/")
    yield "fails error:azure-audience-mismatch", lambda s: s.set(credential, "audiences", ["other"])
    yield "fails error:azure-subject-mismatch", lambda s: s.remove(credential)
    yield (
        "fails error:azure-workload-identity-disabled",
        lambda s: s.set("ManagedCluster", "securityProfile", GONE),
    )
    yield (
        "fails error:azure-tenant-mismatch",
        lambda s: s.set(*annotations, "azure.workload.identity/tenant-id", GUID),
    )
    yield (
        "fails error:azure-client-id-mismatch",
        lambda s: s.set(
            *annotations,
            "azure.workload.identity/client-id",
            s.out("UserAssignedIdentity/api", "principalId"),
        ),
    )
    yield (
        "fails error:azure-client-id-mismatch",
        lambda s: s.set(
            "RoleAssignment/api/db", "principalId", s.out("UserAssignedIdentity/api", "clientId")
        ),
    )
    yield "fails error:azure-pod-label-missing", lambda s: s.set("Pod", "metadata", "labels", GONE)
    yield "fails error:azure-pod-label-missing", lambda s: s.set(*POD, "metadata", "labels", GONE)
    yield "fails error:external-dns-rbac", lambda s: s.set("ClusterRole", "rules", [])
    yield denied, lambda s: s.remove(on_zone)
    yield denied, lambda s: s.swap(on_zone, f"/{first}", "/other.test")
    yield denied, lambda s: s.set(on_zone, "principalId", GUID)
    yield (
        denied,
        lambda s: s.set(on_zone, "roleDefinitionId", s.out("RoleAssignment/api/db", "roleDefinitionId")),
    )
    other_kind = "azure" if case["private"] else "azure-private-dns"
    yield (
        denied,
        lambda s: s.swap(
            "Deployment", s.out(*POD, "spec", "containers", 0, "args", 0), f"--provider={other_kind}"
        ),
    )
    yield denied, in_file(resourceGroup="")
    yield "unknown warning:external-dns-no-zone", in_file(resourceGroup="other")
    yield "unknown warning:external-dns-no-zone", in_file(subscriptionId=GUID)
    yield "unknown", lambda s: s.remove("RoleAssignment/dns/list")
    yield "unknown", in_file(aadClientId=GUID)
    yield "unknown", in_file(cloud="AzureChinaCloud")
    yield "fails error:azure-tenant-mismatch", in_file(tenantId=GUID)
    yield lost, in_file(useWorkloadIdentityExtension=False)
    yield "unknown", in_file(useWorkloadIdentityExtension="true")
    yield lost, lambda s: s.swap("Deployment", "/etc/kubernetes", "/etc/other")
    yield lost, lambda s: s.set(*POD, "metadata", "annotations", GONE)
    if case["below"]:
        yield (
            "unknown warning:external-dns-no-zone",
            lambda s: s.swap("Deployment", "--zone-name-filter", "--x"),
        )
    else:
        yield (
            denied,
            lambda s: s.swap("Deployment", f"={first}", "=other.test").swap(
                "Deployment", f"=/{first}", "=/other.test"
            ),
        )


# Without shrinking, which would take minutes: each example starts two programs.
@settings(max_examples=6, derandomize=True, deadline=None, database=None, phases=[Phase.generate])
@given(CASES)
@pytest.mark.thorough
def test_it_works_until_any_one_link_is_changed(case):
    checked = check(program(case))
    assert checked.findings == []
    verdicts = [each["verdict"] for each in checked.logins if each["kind"] == KIND]
    assert verdicts == ["works"] * (2 + len(case["others"]))
    stack = Declared(program(case))
    expect("works", stack)
    for outcome, change in breaks(case):
        expect(outcome, change(copy.deepcopy(stack)))


def test_helm_values_work_and_need_their_mount():
    stack = Declared(program(PLAIN, role_only=True))
    assert expect("works", stack).verdicts(KIND) == ["works"] * 2
    expect("fails error:external-dns-no-identity", stack.set("Release", "values", "extraVolumeMounts", GONE))


@pytest.mark.parametrize(
    ("outcome", "mount", "source"),
    [
        ("works", {"mountPath": "/etc/kubernetes/"}, {}),
        ("works", {"mountPath": "/etc/kubernetes/azure.json", "subPath": "azure.json"}, {}),
        ("works", {"mountPath": "/etc"}, {"items": [{"key": "azure.json", "path": "kubernetes/azure.json"}]}),
        ("fails error:external-dns-no-identity", {"mountPath": "/etc"}, {}),
        ("fails error:external-dns-no-identity", {"mountPath": "/etc/kubernetes/azure.json"}, {}),
        ("unknown", {"mountPath": "/etc/kubernetes"}, {"secretName": "elsewhere"}),
    ],
)
def test_azure_json_from_a_secret(outcome, mount, source):
    stack = Declared(program(PLAIN))
    text = stack.out(*POD, "metadata", "annotations", "kubeauth/azure.json")
    stack.add_object("Secret", "external-dns/azure", stringData={"azure.json": text})
    stack.set(*POD, "spec", "volumes", [{"name": "v", "secret": {"secretName": "azure", **source}}])
    expect(outcome, stack.set(*POD, "spec", "containers", 0, "volumeMounts", [{"name": "v", **mount}]))


@pytest.mark.parametrize(
    ("group", "findings"), [("data", {("error", "external-dns-shared-owner")}), ("other", set())]
)
def test_one_owner_id_may_serve_namesakes_in_two_groups(group, findings):
    def second(shared):
        zones = [{"id": zone("a.example").replace("/data/", f"/{group}/")}]
        AzureExternalDns("second", owner_id="prod", namespace="second", zones=zones, **shared)

    assert Result(Declared(program(PLAIN, second))).findings == findings


@pytest.mark.parametrize(
    ("outcome", "child"),
    [("works", "other.a.example"), ("fails error:external-dns-permission", "eu.apps.a.example")],
)
def test_a_child_zone_needs_a_role_only_if_records_go_there(outcome, child):
    expect(outcome, Declared(program(PLAIN | {"below": "apps."}, lambda _: zone_id(PLAIN, child))))


def test_nothing_of_azure_json_is_quoted():
    stack = in_file(tenantId=CANARY)(Declared(program(PLAIN)))
    assert CANARY not in json.dumps(expect("fails error:azure-tenant-mismatch", stack).json)


def test_an_audience_that_the_pod_projects_itself_is_no_error():
    stack = Declared(program(PLAIN)).set("FederatedIdentityCredential/api/main", "audiences", ["own"])
    volume = {"projected": {"sources": [{"serviceAccountToken": {"audience": "own"}}]}}
    expect("unknown", stack.set("Pod", "spec", "volumes", [volume]))


def test_the_example_leaves_only_the_switch_of_its_looked_up_cluster_in_doubt():
    checked = check(REPOSITORY, stack="aks")
    reasons = [each["reason"] for each in checked.logins if each["kind"] != "provider"]
    assert (checked.findings, len(reasons)) == ([], 2)
    assert all(each.startswith("cluster: it is only read") and each.count(": ") == 1 for each in reasons)
