"""The steps of docs/guides/gcp.md on the real engine and API server; Google's IAM is the stand-in's file."""

import json
import re

import pytest

from demo.clients import CommandFailed
from kubeauth.facts.gcp.gke import GKE_ANNOTATION, GKE_IMPERSONATION_ROLE
from kubeauth.sandbox.layout import FOLDER_VARIABLE, Layout
from kubeauth.sandbox.plugins.gcp import stored

POOL = "shop-prod.svc.id.goog"
VIEWER = "roles/storage.objectViewer"


def component(
    namespace, extra="", name="api", grant="'reports': grants.storage_read('reports')", account="api"
):
    return f"""
        from kubeauth.gcp import GkeWorkloadIdentity, grants
        api = GkeWorkloadIdentity(
            "{name}", workload_pool=pulumi.Output.from_input("{POOL}"), namespace="{namespace}",
            service_account="{account}", grants={{{grant}}}, {extra}
        )
    """


def hand_written(namespace, options):
    return f"""
        import pulumi_gcp as gcp
        keep = ResourceOptions({options})
        account = gcp.serviceaccount.Account(
            "api-google", account_id="{namespace}", project="shop-prod", display_name="API", opts=keep
        )
        gcp.serviceaccount.IAMMember(
            "api-trust", service_account_id=account.name, role="{GKE_IMPERSONATION_ROLE}",
            member="serviceAccount:{POOL}[{namespace}/api]", opts=keep,
        )
        gcp.storage.BucketIAMMember(
            "api-read", bucket="reports", role="{VIEWER}", member=account.member, opts=keep
        )
        marks = {{"{GKE_ANNOTATION}": account.email}}
        metadata = {{"name": "api", "namespace": "{namespace}", "annotations": marks}}
        k8s.core.v1.ServiceAccount("api-account", metadata=metadata, opts=keep)
    """


@pytest.fixture(autouse=True)
def in_the_sandbox(clients, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, clients.env[FOLDER_VARIABLE])


def in_google(namespace):
    with stored(Layout.load()) as google:
        accounts = [each for name, each in google["accounts"].items() if namespace in name]
        return accounts, [each for each in google["bindings"] if namespace in each]


def identity(clients, namespace):
    """What would differ after a replacement."""
    shown = clients.kubectl("get", "serviceaccount", "api", f"--namespace={namespace}", "-ojson")
    metadata = json.loads(shown)["metadata"]
    accounts, bindings = in_google(namespace)
    assert [metadata["annotations"][GKE_ANNOTATION]] == [each["email"] for each in accounts]
    assert len(bindings) == 2
    return metadata["uid"], accounts, bindings


def changes(program):
    return {step for step in program.planned() if step[1] not in ("GkeWorkloadIdentity", "Stack")}


def test_hand_written_resources_are_taken_over_by_alias(clients, program, namespace):
    program.write(hand_written(namespace, "protect=True")).up()
    before = identity(clients, namespace)
    children = {
        "google_account": {"was": "api-google"},
        "impersonation": {"was": "api-trust"},
        "grants/reports": {"was": "api-read"},
        "service_account": {"was": "api-account"},
    }
    fixed = "impersonate=True, opts=ResourceOptions(protect=True)"
    program.write(component(namespace, f"children={children}, {fixed}"))
    assert changes(program) == set()
    program.up()
    assert identity(clients, namespace) == before
    program.write(component(namespace, fixed))
    assert changes(program) == set()
    program.up()
    assert program.planned() == set()


@pytest.mark.thorough
def test_resources_outside_pulumi_are_taken_over_by_import(clients, program, namespace):
    program.write(hand_written(namespace, "retain_on_delete=True")).up()
    program.pulumi("destroy", "--yes", "--skip-preview")
    before = identity(clients, namespace)
    name, member = before[1][0]["name"], before[1][0]["member"]
    trusted = f"serviceAccount:{POOL}[{namespace}/api]"
    children = {
        "google_account": {"import_id": name},
        "impersonation": {"import_id": f"{name} {GKE_IMPERSONATION_ROLE} {trusted}"},
        "grants/reports": {"import_id": f"b/reports {VIEWER} {member}"},
    }
    fixed = "impersonate=True, service_account_mode='patch'"
    program.write(component(namespace, f"children={children}, {fixed}")).pulumi("up", "--yes")
    assert identity(clients, namespace) == before
    assert changes(program.write(component(namespace, fixed))) == set()


def test_the_documented_renames_keep_a_grant(clients, program, namespace):
    external = "service_account_mode='external'"
    user = """
        k8s.core.v1.ConfigMap("user", metadata={"name": api.service_account_name, "namespace": api.namespace})
    """
    program.write(component(namespace, external) + user).up()
    before = in_google(namespace)
    assert re.fullmatch(rf"bucket reports {VIEWER} principal://.*/ns/{namespace}/sa/api", *before[1])

    rekeyed = "'daily': grants.storage_read('reports')"
    old = "ResourceOptions(aliases=[pulumi.Alias(name='api/grants/reports')])"
    alias = f"children={{'grants/daily': {{'opts': {old}}}}}"
    program.write(component(namespace, f"{external}, {alias}", grant=rekeyed) + user).up()
    assert in_google(namespace) == before

    renamed = f"{external}, opts=ResourceOptions(aliases=[pulumi.Alias(name='api')])"
    program.write(component(namespace, renamed, name="web", grant=rekeyed) + user).up()
    assert in_google(namespace) == before

    # Another spelling of the member replaces it, but not what waits for it.
    uid = ("get", "configmap", "api", f"--namespace={namespace}", "-ojsonpath={.metadata.uid}")
    first = clients.kubectl(*uid)
    program.write(component(namespace, f"{external}, project_number='42'", name="web", grant=rekeyed) + user)
    program.up()
    assert ["/projects/42/" in each for each in in_google(namespace)[1]] == [True]
    assert clients.kubectl(*uid) == first


def test_a_protected_binding_is_kept_through_a_move_and_a_new_key(program, namespace):
    external = "service_account_mode='external'"
    protected = f"{external}, opts=ResourceOptions(protect=True)"
    program.write(
        component(namespace, f"{protected}, also_trust={{'next': {{'service_account': 'web'}}}}")
    ).up()
    before = in_google(namespace)
    swapped = "trust_key='next', also_trust={'main': {'service_account': 'api'}}"
    assert changes(program.write(component(namespace, f"{protected}, {swapped}", account="web"))) == set()

    rekeyed = {"account": "web", "grant": "'daily': grants.storage_read('reports')"}
    program.write(component(namespace, f"{protected}, {swapped}", **rekeyed)).pulumi("up", "--yes")
    assert in_google(namespace) == before


def test_the_check_sees_that_renaming_a_hand_written_member_revokes_it(program, namespace):
    program.write(hand_written(namespace, "")).up()
    program.write(hand_written(namespace, "").replace('"api-read"', '"api-reports"'))
    preview = program.clients.file(program.pulumi("preview", "--json", "--show-sames"))
    with pytest.raises(CommandFailed, match="iam-grant-renamed"):
        program.clients.run("kubeauth", "check", preview)
    before = in_google(namespace)
    program.up()
    assert in_google(namespace) != before


def test_the_provider_deploys_through_the_plugin_and_no_login_replaces_anything(clients, program, namespace):
    def source(keywords):
        return f"""
            from kubeauth.gcp import GkeProvider
            gke = GkeProvider(
                "gke", project="shop-prod", location="europe-west1", cluster_name="prod",
                namespace="{namespace}", {keywords}
            )
            k8s.core.v1.ConfigMap("a", metadata={{"name": "a"}},
                opts=ResourceOptions(provider=gke.provider))
        """

    program.write(source("")).up()
    assert "configmap/a" in clients.kubectl("get", "configmaps", f"--namespace={namespace}", "-oname")
    state = program.pulumi("stack", "export", "--show-secrets")
    assert "gke-gcloud-auth-plugin" in state
    assert "eyJ" not in state
    for keywords in (
        'login="application_default", endpoint="private"',
        'impersonate_service_account="deployer@shop-prod.iam.gserviceaccount.com"',
    ):
        assert program.write(source(keywords)).planned() == {("update", "kubernetes", "gke")}
    program.up()
    program.pulumi("destroy", "--yes", "--skip-preview")
    assert "configmap/a" not in clients.kubectl("get", "configmaps", f"--namespace={namespace}", "-oname")
