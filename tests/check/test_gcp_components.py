"""Whatever the Google components make works, and stops working when one link is changed."""

import json

import pulumi
import pulumi_gcp as gcp
import pulumi_kubernetes as kubernetes
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kubeauth.gcp import GkeProvider, GkeWorkloadIdentity, GoogleExternalDns, grants
from kubeauth.testing import check
from support import REPOSITORY
from transformed import check_transformed

PLACE = {"project": "shop-prod", "location": "europe-west1"}
names = st.from_regex(r"[a-z]([a-z0-9-]{0,12}[a-z0-9])?", fullmatch=True).filter(
    lambda name: name != "default"
)
setups = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["workload", "dns"]),
        "login": st.sampled_from(["direct", "new account", "own account"]),
        "autopilot": st.booleans(),
        "endpoint": st.sampled_from([None, "default", "private", "dns"]),
        "declared": st.booleans(),
        "project": st.sampled_from(["shop-prod", "shared-dns"]),
        "namespace": names,
        "service_account": names,
        "service_account_mode": st.sampled_from(["create", "patch", "external"]),
    }
)
DNS = {
    "kind": "dns",
    "login": "direct",
    "autopilot": False,
    "endpoint": "default",
    "declared": True,
    "project": "shop-prod",
    "namespace": "dns",
    "service_account": "dns",
    "service_account_mode": "create",
}
WORKLOAD = DNS | {"kind": "workload"}


def platform(autopilot=False, endpoint="default"):
    """The cluster's pool, and its provider."""
    standard = {
        "workload_identity_config": {"workload_pool": "shop-prod.svc.id.goog"},
        "node_config": {"workload_metadata_config": {"mode": "GKE_METADATA"}},
    }
    cluster = gcp.container.Cluster(
        "c", name="prod", **PLACE, **({"enable_autopilot": True} if autopilot else standard)
    )
    there = endpoint and GkeProvider("gke", cluster_name="prod", endpoint=endpoint, **PLACE).provider
    return cluster.workload_identity_config.workload_pool, there


def declare(setup):
    pool, there = platform(setup["autopilot"], setup["endpoint"])
    direct = pulumi.ResourceOptions(provider=there)
    shared = {key: setup[key] for key in ("namespace", "service_account", "service_account_mode")}
    shared |= {"workload_pool": pool, "impersonate": setup["login"] != "direct"}
    shared |= {"opts": pulumi.ResourceOptions(providers=[there] if there else [])}
    if setup["login"] == "own account":
        shared["google_account_email"] = gcp.serviceaccount.Account("own", account_id="own-account").email
    if setup["kind"] == "dns":
        zone = {"id": "main", "domain": "example.com"}
        if setup["declared"]:
            made = gcp.dns.ManagedZone("zone", dns_name="example.com.", project=setup["project"])
            zone = {"id": made.id, "domain": made.dns_name}
        identity = GoogleExternalDns(
            "api", owner_id="a", zones={"z": zone}, project=setup["project"], create_namespace=False, **shared
        )
    else:
        bucket = gcp.storage.Bucket("b", location="EU", uniform_bucket_level_access=True).name
        readable = grants.storage_read(bucket if setup["declared"] else "reports")
        identity = GkeWorkloadIdentity("api", grants={"b": readable}, **shared)
        kubernetes.core.v1.Pod(
            "pod",
            metadata={"namespace": identity.namespace, "labels": identity.pod_labels},
            spec={
                "service_account_name": identity.service_account_name,
                "containers": [{"name": "a", "image": "a", "env": [{"name": "UNUSED", "value": "/key"}]}],
            },
            opts=direct,
        )
    if setup["service_account_mode"] == "external":
        metadata = {"name": setup["service_account"], "namespace": setup["namespace"]}
        kubernetes.core.v1.ServiceAccount(
            "api", metadata=metadata | {"annotations": identity.annotations}, opts=direct
        )


def outcome(setup, transformation=None, also=lambda: None):
    return check_transformed(lambda: (declare(setup), also()), transformation, {"gcp:project": "shop-prod"})


@settings(max_examples=60, derandomize=True, deadline=None)
@given(setups)
def test_every_setup_works(setup):
    verdicts, checked = outcome(setup)
    assert verdicts == {"works"}, checked.logins
    checked.assert_clean()


def changing(kind, name, key, old, new):
    """Replaces text in one property of one resource; `kind` is the start of its class."""

    def swap(value):
        text = json.dumps(value, default=vars)
        assert old in text, value
        return json.loads(text.replace(old, new))

    def transformation(resource):
        if resource.type_.rpartition(":")[2].startswith(kind) and resource.name == name:
            resource.props[key] = pulumi.Output.from_input(resource.props[key]).apply(swap)
            return pulumi.ResourceTransformationResult(resource.props, resource.opts)
        return None

    return transformation


def links(setup):
    namespace, account = setup["namespace"], setup["service_account"]
    found = []
    if not setup["autopilot"]:
        found += [
            ("Cluster", "c", "node_config", "GKE_METADATA", "GCE_METADATA"),
            ("Cluster", "c", "project", "shop-prod", "shop-test"),
        ]
    if setup["login"] != "direct":
        trust = ("IAMMember", "api/impersonation")
        found += [
            (*trust, "member", f"[{namespace}/", f"[{namespace}0/"),
            (*trust, "member", f"/{account}]", f"/{account}0]"),
            (*trust, "member", "shop-prod", "shop-test"),
            (*trust, "role", "workloadIdentityUser", "serviceAccountUser"),
            (*trust, "service_account_id", "Accounts/", "Accounts/x"),
            ("ServiceAccount", "api", "metadata", "@shop-prod", "@shop-test"),
            ("ServiceAccount", "api", "metadata", "gcp-service-account", "service-account"),
        ]
    elif setup["kind"] == "workload":
        member = ("BucketIAMMember", "api/grants/b", "member")
        found += [
            (*member, f"/ns/{namespace}/", f"/ns/{namespace}0/"),
            (*member, f"/sa/{account}", f"/sa/{account}0"),
            (*member, "shop-prod", "shop-test"),
            (*member, "/projects/", "/projects/x"),
            (*member, "principal:", "principalSet:"),
        ]
        if setup["declared"]:
            found.append(("Bucket", "b", "uniform_bucket_level_access", "true", "false"))
    if setup["kind"] == "workload":
        return [*found, ("Pod", "pod", "spec", "UNUSED", "GOOGLE_APPLICATION_CREDENTIALS")]
    zone, listing = ("DnsManagedZoneIamMember", "api/grants/zones/z"), ("IAMMember", "api/grants/list")
    flags, home = ("Deployment", "api", "spec"), setup["project"]
    found += [
        (*zone, "role", "admin", "reader"),
        (*zone, "project", home, "other-project"),
        (*zone, "project", home, "123456"),
        (*zone, "managed_zone", "zone" if setup["declared"] else "main", "other"),
        (*zone, "member", "shop-prod", "shop-test"),
        (*listing, "role", "dns.reader", "dns.peer"),
        (*listing, "project", home, "other-project"),
        (*listing, "member", "shop-prod", "shop-test"),
        (*flags, f"--google-project={home}", "--google-project=other-project"),
        (*flags, "--zone-id-filter=", "--zone-id-filter=x"),
        (*flags, "--provider=google", "--provider=aws"),
        ("ClusterRoleBinding", "api", "subjects", "ServiceAccount", "Group"),
    ]
    if setup["login"] == "direct":
        found += [(*zone, "member", "/projects/", "/projects/9")]
    if setup["declared"]:
        found += [
            (*flags, "--domain-filter=", "--domain-filter=app."),
            (*flags, "--domain-filter=example.com", "--domain-filter=example.net"),
        ]
    return found


@pytest.mark.thorough
@settings(max_examples=12, derandomize=True, deadline=None)
@given(setups)
def test_every_changed_link_is_found(setup):
    for link in links(setup):
        verdicts, checked = outcome(setup, changing(*link))
        assert verdicts - {"works"}, (link, checked.logins)


def rules(checked):
    return {each["rule"] for each in checked.findings}


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("--google-zone-visibility=public", ({"works"}, set())),
        ("--google-zone-visibility=private", ({"unknown"}, {"external-dns-no-zone"})),
        ("--exclude-domains=example.com", ({"unknown"}, {"external-dns-no-zone"})),
        ("--exclude-domains=app.example.com", ({"works"}, set())),
        ("--regex-domain-filter=.*", ({"unknown"}, set())),
        ("--domain-filter=example.net", ({"unknown"}, set())),
        ("--zone-id-filter=1234567", ({"unknown"}, set())),
        ("--zone-id-filter=second", ({"unknown"}, set())),
    ],
)
def test_a_further_filter(flag, expected):
    added = changing("Deployment", "api", "spec", "--provider=google", f'--provider=google", "{flag}')
    verdicts, checked = outcome(DNS, added)
    assert (verdicts, rules(checked)) == expected


@pytest.mark.parametrize(
    ("zone", "expected"),
    [
        ({"name": "internal"}, set()),
        ({"name": "not-main"}, {"external-dns-permission"}),
        ({"name": "not-main", "dns_name": "example.net."}, set()),
        ({"name": "not-main", "project": "shop-test"}, set()),
        ({"name": "not-main", "peering_config": {"target_network": {"network_url": "n"}}}, set()),
    ],
)
def test_a_zone_id_filter_also_selects_a_zone_whose_name_ends_in_it(zone, expected):
    verdicts, checked = outcome(
        DNS | {"declared": False},
        also=lambda: gcp.dns.ManagedZone("other", **{"dns_name": "in.example.com."} | zone),
    )
    assert (verdicts, rules(checked)) == ({"unknown" if expected else "works"}, expected)


def test_a_bucket_with_access_control_lists_takes_only_a_google_account():
    lists = changing("Bucket", "b", "uniform_bucket_level_access", "true", "false")
    assert rules(outcome(WORKLOAD, lists)[1]) == {"gke-bucket-not-uniform"}
    outcome(WORKLOAD | {"login": "new account"}, lists)[1].assert_clean()


@pytest.mark.parametrize("impersonate", [False, True])
def test_every_grant_and_every_trusted_account_works(impersonate):
    def program():
        pool, there = platform()
        identity = GkeWorkloadIdentity(
            "api",
            workload_pool=pool,
            namespace="shop",
            service_account="api",
            impersonate=impersonate,
            also_trust=[{"workload_pool": "shop-test.svc.id.goog"}, {"namespace": "jobs"}],
            grants={
                "folder": grants.storage_write("reports", managed_folder="daily/"),
                "secret": grants.secret_read("database"),
                "key": grants.key_use("europe/ring/key"),
                "topic": grants.pubsub_publish("orders"),
                "queue": grants.pubsub_receive("orders"),
                "images": grants.registry_pull("images", location="europe"),
            },
            opts=pulumi.ResourceOptions(providers=[there]),
        )
        kubernetes.core.v1.ServiceAccount(
            "jobs",
            metadata={"name": "api", "namespace": "jobs", "annotations": identity.annotations},
            opts=pulumi.ResourceOptions(provider=there),
        )

    checked = check(program)
    checked.assert_clean()
    assert len(checked.logins) == 3


def test_the_upstream_chart_works_with_helm_values():
    def program():
        zones = [{"id": "main", "domain": "example.com"}]
        pool, _ = platform(endpoint=None)
        dns = GoogleExternalDns("dns", workload_pool=pool, owner_id="a", zones=zones, role_only=True)
        kubernetes.helm.v3.Release(
            "external-dns",
            chart="external-dns",
            version="1.21.1",
            repository_opts={"repo": "https://kubernetes-sigs.github.io/external-dns/"},
            namespace=dns.namespace,
            values=dns.helm_values,
        )

    checked = check(program)
    checked.assert_clean()
    assert len(checked.logins) == 1


def test_the_example_stack_works():
    checked = check(REPOSITORY, stack="gke")
    checked.assert_clean()
    assert len(checked.logins) == 3
