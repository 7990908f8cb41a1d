"""Questions about RBAC: how they are read, and the ways by which one subject becomes another."""

import pytest

import asking
from ci_files import Files
from exports import secret
from kubeauth.check.reports import access as reports
from kubeauth.check.resources import InputError
from rbac_objects import RBAC, account, binding, deployment, export, given, kube, manifests, pod, role
from rbac_paths import BASE, PATHS, QUESTION, RUNNER, may, of_rbac
from support import CANARY

API, WEB, ATTACKER = (f"ServiceAccount/{each}" for each in ("shop/api", "shop/web", RUNNER))
READS = [account("shop/api"), given("shop/api", "shop/reader", "get secrets")]


def crd(plural, kind, scope="Namespaced"):
    names = {"plural": plural, "kind": kind, "shortNames": [plural[:3]]}
    spec = {"group": "example.com", "scope": scope, "names": names}
    return kube("CustomResourceDefinition", f"{plural}.example.com", spec=spec)


def answers(question, *objects):
    return asking.answers(asking.access_in(manifests(*objects)), question)


def report(question, *objects):
    return reports.who_can(asking.access_in(manifests(*objects)), asking.asked(question))


@pytest.mark.parametrize("name", PATHS)
def test_a_way_to_become_another_and_its_near_miss(name):
    works, misses = PATHS[name]
    assert asking.who_can(QUESTION, export(BASE, works))[ATTACKER] == "yes, indirect"
    assert ATTACKER not in answers(QUESTION, BASE, misses)


@pytest.mark.parametrize(
    "objects",
    [
        may("create pods/exec"),  # no pod is known to run as shop/api
        may("patch statefulsets.apps"),
        may("create rollouts.argoproj.io"),
        may("create mutatingwebhookconfigurations.admissionregistration.k8s.io", within=""),
        [pod("shop/api-0", "api"), may("create pods/exec web-1234")],
        [pod("shop/api-0", "api"), may("get nodes/proxy one", within="")],
        [binding("vault/later", "db-reader", "jobs/later"), may("create pods", within="jobs")],
        may(of_rbac("bind", "clusterroles"), of_rbac("patch", "rolebindings"), within="vault"),
        may(of_rbac("escalate,patch", "roles", "another"), within="vault"),
        [kube("ConfigMap", "kube-system/aws-auth"), may("patch configmaps aws-auth", within="kube-system")],
    ],
)
def test_a_way_that_needs_what_no_input_shows_is_unknown(objects):
    assert answers(QUESTION, BASE, objects)[ATTACKER] == "unknown, indirect"


def test_powers_of_its_own_and_of_its_group_add_up():
    objects = [
        BASE,
        may("create secrets"),
        given("Group:system:serviceaccounts:ci", "shop/all", "list secrets"),
    ]
    found = asking.who_can(QUESTION, export(objects))
    assert found[ATTACKER] == "yes, indirect"
    assert "Group/system:serviceaccounts:ci" not in found


def test_a_path_leads_through_a_controller_that_is_not_listed():
    [subject] = report("delete nodes", account(RUNNER), may("create pods", within="kube-system"))["subjects"]
    assert subject["title"] == ATTACKER
    assert "the built-in ClusterRoleBinding system:controller:" in subject["path"][-1]


def test_what_can_does_not_list_each_controller_of_one_that_can_become_the_administrator():
    access = asking.access_in(manifests(account(RUNNER), may("create pods", within="kube-system")))
    [subject] = reports.what_can(access, RUNNER)["subjects"]
    indirect = [(each["resource"], each["as"]) for each in subject["can"] if not each["direct"]]
    controller = "ServiceAccount/kube-system/clusterrole-aggregation-controller"
    assert indirect == [("everything in the whole cluster", controller), ("the path /*", controller)]


def test_the_nodes_are_listed_once_a_binding_names_them():
    assert answers("get secrets", given("Group:system:nodes", "all", "get secrets")) == {
        "Group/system:nodes": "yes"
    }


def test_a_role_that_is_declared_twice_with_other_rules_proves_nothing():
    objects = given("User:ann", "all", "get secrets,pods"), role("all", "get pods")
    assert answers("get secrets", objects) == {"User/ann": "unknown"}
    assert answers("get secrets", objects[0], objects[0]) == {"User/ann": "yes"}


def test_an_account_that_only_a_workload_uses_is_a_subject():
    objects = deployment("shop/web", ""), given("Group:system:serviceaccounts:shop", "all", "get nodes")
    assert answers("get nodes", objects)["ServiceAccount/shop/default"] == "yes"


@pytest.mark.parametrize(
    "target", ["deploy", "Deployment", "deployment.apps", "deployments.v1.apps", "wid", "Widget.example.com"]
)
def test_a_type_has_the_names_that_kubectl_knows(target):
    objects = (
        crd("widgets", "Widget"),
        given("shop/api", "shop/a", "get deployments.apps", "get widgets.example.com"),
    )
    assert answers(f"get {target} -n shop", objects) == {API: "yes"}


@pytest.mark.parametrize(
    ("question", "advice"),
    [
        ("gte secrets", "'get'"),
        ("exec pods", "--subresource exec"),
        ("list /metrics", "no verb 'list'"),
        ("get secrts", "'secrets'"),
        ("get deployments.app", "'deployments.apps'"),
        ("get secrets.apps", "'secrets'"),
        ("get roles.rbac.authorisation.k8s.io", f"'roles.{RBAC}'"),
        ("get widgts.example.com", "'widgets.example.com'"),
        ("get zzz", "with its group"),
        ("get pods --subresource logs", "'log'"),
    ],
)
def test_a_slip_is_refused(question, advice):
    with pytest.raises(InputError, match=advice):
        answers(question, crd("widgets", "Widget"), given("shop/api", "shop/a", "gte secrts"))


def test_a_type_that_is_not_declared_is_taken_on_trust():
    objects = binding("shop/a", "view", "shop/web"), given("shop/api", "shop/b", "get *.example.com")
    question = "get widgets.example.com -n shop"
    assert asking.who_can(question, export(objects)) == {API: "yes", WEB: "unknown"}
    assert "taken on trust" in report(question, objects)["notes"][0]
    assert answers(question, objects, crd("widgets", "Widget")) == {API: "yes"}
    assert answers(question, objects, crd("widgets", "Widget", "Cluster")) == {}


def test_a_question_without_a_namespace_or_a_name_says_who_has_less():
    found = report("get secrets", READS, given("shop/web", "one", "get secrets db"))
    assert found["subjects"] == []
    assert "1 subject has it in single ones: shop. Ask with -n." in found["notes"][0]
    assert "only for single names: db" in found["notes"][1]


def test_a_missing_role_is_unknown_unless_the_inputs_create_its_namespace():
    dangling = binding("shop/a", "gone", "shop/api", kind="Role")
    assert answers("get pods -n shop", dangling) == {API: "unknown"}
    found = report("get pods -n shop", dangling, kube("Namespace", "shop"))
    assert found["subjects"] == []
    assert "RoleBinding shop/a" in found["limits"][-1]


def test_a_built_in_binding_comes_back_unless_that_is_turned_off():
    emptied = binding("system:public-info-viewer", "system:public-info-viewer")
    assert answers("get /version", emptied)["Group/system:unauthenticated"] == "yes"
    emptied["metadata"]["annotations"] = {"rbac.authorization.kubernetes.io/autoupdate": "false"}
    assert "Group/system:unauthenticated" not in answers("get /version", emptied)


def test_a_namespace_that_is_left_open_may_be_any():
    objects = [account("api"), binding("all", "view", "shop/api"), binding("other", "view", "shop/web")]
    found = answers("get pods", objects, account("worker"))
    assert found == {API: "yes", WEB: "yes", "ServiceAccount/(no-namespace)/api": "unknown"}


def test_a_variable_in_a_binding_may_be_those_that_it_fits():
    objects = [
        *map(account, ("shop/api-dev", "shop/web", "ci/api-dev")),
        binding("all", "view", "shop/api-${ENV}"),
    ]
    found = answers("get pods", objects)
    assert [title for title, verdict in found.items() if verdict == "unknown"] == [f"{API}-dev"]


def overlays(**objects):
    files = {f"{name}/all.yaml": manifests(each) for name, each in objects.items()}
    return Files(
        files
        | {f"{name}/kustomization.yaml": "resources: [all.yaml]" for name in objects if name != "shared"}
    )


def places(question, files):
    subjects = reports.who_can(asking.access_in(files), asking.asked(question))["subjects"]
    return {(each["title"], (each["within"] or "").rpartition("/")[2], each["verdict"]) for each in subjects}


def test_overlays_are_kept_apart():
    runner = [account("shop/api"), account(RUNNER)]
    files = overlays(dev=[runner, may("create pods")], prod=[runner, READS[1]], shared=account("ops/agent"))
    assert places("get secrets -n shop", files) == {(API, "prod", "yes")}


def test_what_overlays_share_counts_in_each():
    shared = [
        account(RUNNER),
        may("create pods"),
        binding("all", "view", "Group:system:serviceaccounts:shop"),
    ]
    files = overlays(dev=account("shop/api"), prod=READS, shared=shared)
    assert places("get secrets -n shop", files) == {(API, "prod", "yes"), (ATTACKER, "", "yes")}
    assert {(API, "dev", "yes"), (API, "prod", "yes")} <= places("get pods", files)


def test_stacks_of_one_project_are_kept_apart():
    access = asking.access_in(export(account(RUNNER), may("create pods")), export(READS, stack="prod"))
    assert asking.answers(access, "get secrets -n shop") == {API: "yes"}


@pytest.mark.parametrize(
    ("chart", "values", "listed"),
    [
        ("external-dns", "{}", {"ServiceAccount/dns/external-dns": "unknown"}),
        ("external-dns", "{ rbac = { create = false } }", {}),
        ("unheard-of", "{}", {"Unknown/the accounts of the release dns": "unknown"}),
    ],
)
def test_a_chart_that_is_not_rendered_may_bind_its_accounts_to_anything(chart, values, listed):
    release = f"""resource "helm_release" "dns" {{
      name = "external-dns"
      namespace = "dns"
      repository = "https://kubernetes-sigs.github.io/external-dns"
      chart = "{chart}"
      values = [yamlencode({values})]
    }}"""
    assert asking.who_can("delete nodes", Files({"main.tf": release})) == listed


def rights(*objects):
    access = asking.access_in(manifests(account("shop/api"), objects))
    [subject] = [each for each in access.subjects if each.title == API]
    return access.rights(subject)


def gained(old, new):
    before = rights(old)
    return {(rest.actions, rest.resource) for each in rights(new) for rest in each.beyond(before)}


def test_the_same_access_in_another_form_is_no_gain():
    joined = given("shop/api", "shop/a", "get,list pods,deployments.apps")
    split = [
        given("shop/api", f"shop/{verb}", f"{verb} pods", f"{verb} deployments.apps")
        for verb in ("get", "list")
    ]
    assert gained(joined, split) == gained(split, joined) == set()
    for wider in (given("shop/api", "a", "* *.*"), binding("shop/a", "view", "shop/api")):
        assert gained(wider, joined) == set()
        assert gained(joined, wider)
    named = given("shop/api", "shop/a", "get pods web", "get,list deployments.apps")
    assert gained(named, joined) == {(("get", "list"), "pods in shop")}


def test_a_role_binding_gives_no_right_to_what_is_in_no_namespace():
    objects = role("a", "get nodes,pods", "get /metrics"), binding("shop/a", "a", "shop/api")
    assert [each.resource for each in rights(*objects)] == ["pods in shop"]


TERRAFORM = """
resource "kubernetes_service_account_v1" "a" {
  metadata { name = "api" }
}
resource "kubernetes_cluster_role_v1" "part" {
  metadata {
    name   = "part"
    labels = { tier = "a" }
  }
  rule {
    verbs          = ["get"]
    api_groups     = [""]
    resources      = ["secrets"]
    resource_names = ["db"]
  }
  rule {
    verbs             = ["get"]
    non_resource_urls = ["/metrics"]
  }
}
resource "kubernetes_cluster_role_v1" "sum" {
  metadata { name = "sum" }
  aggregation_rule {
    cluster_role_selectors {
      match_labels = { tier = "a" }
      match_expressions {
        key      = "tier"
        operator = "NotIn"
        values   = ["b"]
      }
    }
  }
}
resource "kubernetes_cluster_role_binding_v1" "a" {
  metadata { name = "a" }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = kubernetes_cluster_role_v1.sum.metadata[0].name
  }
  subject {
    kind = "ServiceAccount"
    name = kubernetes_service_account_v1.a.metadata[0].name
  }
}
"""


@pytest.mark.parametrize(
    ("question", "verdict"), [("get secrets/db", "yes"), ("get /metrics", "yes"), ("get pods", None)]
)
def test_terraforms_own_blocks_are_read_alike(question, verdict):
    assert (
        asking.who_can(question, Files({"main.tf": TERRAFORM})).get("ServiceAccount/default/api") == verdict
    )


def test_a_secret_name_reaches_no_answer():
    named = binding("shop/a", "edit", "User:ann", "shop/api")
    named["subjects"][0]["name"] = named["subjects"][1]["namespace"] = secret(CANARY)
    found = reports.who_can(asking.access_in(export(named)), asking.asked("get pods -n shop"))
    assert "User/[secret]" in [each["title"] for each in found["subjects"]]
    assert CANARY not in str(found)
