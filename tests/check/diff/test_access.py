"""Who gains and who loses what in a cluster."""

import json
import os

import pytest
import yaml

import tools
from diffing import diff, is_empty, rows, run
from rbac_objects import RBAC, account, binding, export, given, pod, role
from support import REPOSITORY


def dump(*objects):
    return yaml.safe_dump_all(objects)


def reads(who):
    return binding("shop/reads", "reader", who, kind="Role")


API = account("shop/api")
READER = role("shop/reader", "get,list secrets")
BOUND = reads("shop/api")
GAIN = {"ServiceAccount/shop/api get secrets in shop", "ServiceAccount/shop/api list secrets in shop"}
BASE = {"a.yaml": dump(API, READER, BOUND, pod("shop/api", "api"))}


def between(old, new, *flags):
    return diff({"a.yaml": dump(*old)}, {"a.yaml": dump(*new)}, *flags)


def overlays(**objects):
    files = {"base/kustomization.yaml": "resources: [a.yaml]\n", "base/a.yaml": dump(API, READER)}
    for name, own in objects.items():
        files[f"envs/{name}/kustomization.yaml"] = "resources: [../../base, own.yaml]\n"
        files[f"envs/{name}/own.yaml"] = dump(account("shop/other"), *own)
    return files


def test_a_binding_gives_and_takes():
    found, back = between([API, READER], [API, READER, BOUND]), between([API, READER, BOUND], [API, READER])
    assert (rows(found.gained), found.lost, found.status) == (GAIN, [], 0)
    assert (rows(back.lost), back.gained) == (GAIN, [])
    first = found.gained[0]
    assert (first["verdict"], first["direct"], first["before"], first["after"]) == ("yes", True, "no", "yes")
    assert ("new/a.yaml:" in first["path"][0], "old/a.yaml:" in back.lost[0]["path"][0]) == (True, True)


def test_only_what_is_new_of_a_wider_right_is_gained():
    wider = role("shop/reader", "get,list,delete secrets")
    found = between([API, READER, BOUND], [API, wider, BOUND])
    assert (rows(found.gained), found.lost) == ({"ServiceAccount/shop/api delete secrets in shop"}, [])
    everywhere = [role("reader", "get,list secrets"), binding("reads", "reader", "shop/api")]
    found = between([API, READER, BOUND], [API, *everywhere])
    assert (len(found.gained), found.lost) == (2, [])


TERRAFORM = """\
resource "kubernetes_manifest" "each" {
  count    = length(local.objects)
  manifest = local.objects[count.index]
}
locals { objects = jsondecode(%s) }
"""
REWRITES = {
    "renamed": [API, role("shop/b", "get,list secrets"), binding("shop/c", "b", "shop/api", kind="Role")],
    "split": [API, role("shop/reader", "get secrets", "list secrets"), BOUND],
    "two roles": [
        API,
        *(role(f"shop/{verb}", f"{verb} secrets") for verb in ("get", "list")),
        *(binding(f"shop/{verb}", f"{verb}", "shop/api", kind="Role") for verb in ("get", "list")),
    ],
    "cluster role": [API, role("b", "get,list secrets"), binding("shop/c", "b", "shop/api")],
    "as a user": [API, READER, reads("User:system:serviceaccount:shop:api")],
    "redundant": [API, role("shop/reader", "get,list secrets", "get secrets db"), BOUND],
}
FORMS = {
    **{name: {"a.yaml": dump(*each, pod("shop/api", "api"))} for name, each in REWRITES.items()},
    "moved": {"x/a.yaml": dump(API, pod("shop/api", "api")), "x/y/b.yaml": dump(BOUND, READER)},
    "kustomize": {"k/kustomization.yaml": "resources: [a.yaml]\n", "k/a.yaml": BASE["a.yaml"]},
    "terraform": {"main.tf": TERRAFORM % json.dumps(json.dumps(list(yaml.safe_load_all(BASE["a.yaml"]))))},
}


@pytest.mark.parametrize("name", FORMS)
def test_the_same_access_in_another_form_is_no_change(name):
    assert is_empty(diff(BASE, FORMS[name]))
    assert is_empty(diff(FORMS[name], BASE))


@pytest.mark.slow
def test_a_chart_of_the_same_objects_is_no_change(monkeypatch):
    monkeypatch.setenv("PATH", f"{tools.renderers()}{os.pathsep}{os.environ['PATH']}")
    chart = {
        "c/Chart.yaml": "apiVersion: v2\nname: c\nversion: 1.0.0\n",
        "c/templates/a.yaml": BASE["a.yaml"],
    }
    assert is_empty(diff(BASE, chart))


def test_an_export_of_the_same_objects_is_no_change():
    assert is_empty(diff(BASE, str(export(API, READER, BOUND, pod("shop/api", "api")))))


def app(name, workload=None, **container):
    containers = [{"name": name, "image": "shop:1", **container}]
    own = pod(f"shop/{workload or name}", name, containers=containers)
    return [account(f"shop/{name}"), READER, reads(f"shop/{name}"), own]


@pytest.mark.parametrize("after", [app("web"), app("web", "api"), app("web", "api", image="shop:2")])
def test_an_account_is_renamed_if_its_workload_keeps_its_name_or_its_program(after):
    found = between(app("api"), after)
    assert is_empty(found)
    assert found.renamed == [{"before": "ServiceAccount/shop/api", "after": "ServiceAccount/shop/web"}]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"image": "other:1"}),
        ({}, {"command": ["sh"]}),
        ({"args": ["serve"]}, {"args": ["migrate"]}),
        ({"image": None}, {"image": None}),
    ],
)
def test_another_program_with_the_same_rights_is_another_subject(before, after):
    found = between(app("api", **before), app("web", **after))
    assert (rows(found.lost), len(found.gained), found.renamed) == (GAIN, 2, [])


def test_the_same_program_under_another_name_shows_its_new_rights():
    found = between(app("api"), [*app("web"), binding("shop/edits", "edit", "shop/web")])
    assert "ServiceAccount/shop/web delete secrets in shop" in rows(found.gained)


def test_a_name_prefix_is_a_rename():
    files = {"a.yaml": dump(*app("api")), "kustomization.yaml": "resources: [a.yaml]\n"}
    found = diff(files, files | {"kustomization.yaml": "resources: [a.yaml]\nnamePrefix: blue-\n"})
    assert is_empty(found)
    assert found.renamed == [{"before": "ServiceAccount/shop/api", "after": "ServiceAccount/shop/blue-api"}]


def test_a_user_keeps_what_every_user_has():
    common = [READER, binding("shop/all", "view", "Group:system:authenticated")]
    found = between(*([*common, reads(f"User:{each}")] for each in ("ana", "bo")))
    assert rows(found.lost) == {"User/ana get secrets in shop", "User/ana list secrets in shop"}
    assert rows(found.gained) == {"User/bo get secrets in shop", "User/bo list secrets in shop"}


def test_an_overlay_is_not_hidden_by_another():
    def places(listed):
        return {each["subject_within"] for each in listed}

    found = diff(overlays(dev=[BOUND], prod=[]), overlays(dev=[BOUND], prod=[BOUND]))
    assert (rows(found.gained), places(found.gained), found.lost) == (GAIN, {"prod"}, [])
    found = diff(overlays(dev=[BOUND], prod=[]), overlays(dev=[], prod=[BOUND]))
    assert (places(found.gained), places(found.lost)) == ({"prod"}, {"dev"})
    found = diff(overlays(prod=[BOUND]), overlays(dev=[BOUND], prod=[BOUND]))
    assert (places(found.gained), found.lost) == ({"dev"}, [])
    assert is_empty(diff(overlays(dev=[BOUND], prod=[]), overlays(test=[BOUND], prod=[])))


CLUSTER = """\
resource "aws_eks_cluster" "this" { name = "%s" }
provider "kubernetes" { host = aws_eks_cluster.this.endpoint }
"""


@pytest.mark.parametrize("names", [("dev", "prod"), ("main", "main")])
def test_a_cluster_is_not_hidden_by_another(names):
    def roots(*bound):
        both = [READER, reads("User:ana")]
        texts = (TERRAFORM % json.dumps(json.dumps(both[: 1 + each])) for each in bound)
        return {
            f"{n}/main.tf": CLUSTER % name + text
            for n, (name, text) in enumerate(zip(names, texts, strict=True))
        }

    found = diff(roots(True, False), roots(True, True))
    assert (len(found.gained), found.lost) == (2, [])
    found = diff(roots(True, False), roots(False, True))
    assert (len(found.gained), len(found.lost)) == (2, 2)


MAKER = [role("shop/maker", "create pods"), binding("shop/makes", "maker", "User:ana", kind="Role")]


def test_indirect_access_has_its_steps():
    found = between([API, READER, *MAKER], [API, READER, *MAKER, BOUND])
    indirect = [each for each in found.gained if not each["direct"]]
    assert rows(indirect) == {"User/ana get secrets in shop", "User/ana list secrets in shop"}
    assert "can create pods in shop" in indirect[0]["path"][0]
    directly = binding("shop/also", "reader", "User:ana", kind="Role")
    found = between([API, READER, *MAKER, BOUND], [API, READER, *MAKER, BOUND, directly])
    assert {(each["before"], each["after"]) for each in found.gained} == {("indirect", "yes")}


def test_the_widest_change_is_first_and_stands_for_those_within_it():
    old = [API, READER, account("mail/sender"), binding("mail/views", "view", "mail/sender")]
    new = [*old, BOUND, binding("admins", "cluster-admin", "User:zoe")]
    found = between(old, new)
    assert [each["subject"] for each in found.gained] == ["User/zoe"] * 2 + ["ServiceAccount/shop/api"] * 2
    shown = run({"a.yaml": dump(*old)}, {"a.yaml": dump(*new)}).out
    assert shown.startswith("Access gained:\n  User/zoe\n    gains * on everything")
    assert shown.endswith("\n2 subjects with more access.\n")


def test_what_is_not_known_is_marked():
    vague = binding("shop/reads", "elsewhere", "shop/api")
    found = between([API], [API, vague])
    assert {(each["verdict"], "elsewhere" in each["reason"]) for each in found.gained} == {("unknown", True)}
    assert (found.status, between([API], [API, vague], "--fail-on-unknown").status) == (0, 1)
    found = between([API, READER, BOUND], [API, READER, reads("shop/${NAME}")])
    assert (found.lost, rows(found.undecided)) == ([], GAIN)


def test_an_expectation_that_breaks_anew_is_an_error():
    def side(*users):
        expected = '[[expect]]\nwho_can = "get secrets"\nnamespace = "shop"\nonly = ["shop/api"]\n'
        more = binding(f"shop/{len(users)}", "reader", *(f"User:{each}" for each in users), kind="Role")
        return {"a.yaml": dump(API, READER, BOUND, more), "kubeauth.toml": expected}

    assert diff(side("ana", "bo"), side("ana")).status == 0
    for new in (side("bo"), side("ana", "bo")):
        [finding] = diff(side("ana"), new).findings
        assert "User/bo can" in finding["actual"]


def test_no_secret_is_shown():
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "a"},
        "stringData": {"a": "hunter2-hunter2"},
    }
    bound = reads("User:hunter2-hunter2")
    for format in ("text", "json", "markdown"):
        shown = run(
            {"a.yaml": dump(READER, bound)}, {"a.yaml": dump(READER, secret)}, f"--format={format}"
        ).out
        assert ("hunter2" in shown, "User/[secret]" in shown) == (False, True)


@pytest.mark.parametrize("title", ["reads", "shop/reads"])
def test_another_role_that_no_input_declares_may_give_other_access(title):
    old, new = (binding(title, each, "User:ana") for each in ("ops-read", "ops-admin"))
    found = between([API, old], [API, new])
    for listed, name in ((found.gained, "ops-admin"), (found.lost, "ops-read")):
        shown = {(each["verdict"], each["direct"], each["condition"]) for each in listed}
        assert shown == {("unknown", True, f"limited by the ClusterRole {name}")}
    assert is_empty(between([API, old], [API, binding(f"{title}-too", "ops-read", "User:ana")]))


def test_a_wildcard_is_the_verbs_that_its_type_has():
    def side(rule):
        return [API, role("shop/reader", rule), BOUND]

    usual = "get,list,watch,create,update,patch,delete,deletecollection"
    assert is_empty(between(side("* secrets"), side(f"{usual} secrets")))
    found = between(side(f"{usual} roles.{RBAC}"), side(f"* roles.{RBAC}"))
    assert {each["action"] for each in found.gained if each["direct"]} == {"bind", "escalate"}
    assert between(side(f"{usual} widgets.example.com"), side("* widgets.example.com")).gained


def test_an_overlay_gives_nothing_new_to_the_clusters_administrator():
    cluster = {"infra/main.tf": (REPOSITORY / "demo/access/main.tf").read_text()}
    found = diff(cluster | overlays(live=[]), cluster | overlays(live=[], test=[BOUND]))
    assert {each["subject"] for each in found.gained} == {"ServiceAccount/shop/api"}
    assert (rows(found.gained) >= GAIN, found.lost, found.undecided) == (True, [], [])


def test_the_subject_that_is_bound_comes_before_its_members():
    common = [API, READER, binding("shop/other", "view", "Group:dev")]
    found = between(common, [*common, binding("shop/all", "admin", "Group:system:authenticated")])
    assert found.gained[0]["subject"] == "Group/system:authenticated"


@pytest.mark.parametrize("who", ["Group:system:nodes", "User:system:kube-scheduler"])
def test_a_built_in_subject_gains_only_what_a_binding_gives(who):
    common = [API, pod("shop/api", "api"), role("shop/reader", "delete secrets")]
    common += given("shop/api", "shop/more", "delete configmaps")
    found = between(common, [*common, reads(who)])
    assert rows(found.gained) == {f"{who.replace(':', '/', 1)} delete secrets in shop"}


@pytest.mark.parametrize("home", ["", "shop/"])
def test_a_role_that_is_removed_under_its_binding_gives_nothing(home):
    own, bound = given("shop/api", f"{home}reader", "get secrets")
    found, back = between([API, own, bound], [API, bound]), between([API, bound], [API, own, bound])
    assert [each["verdict"] for each in (*found.lost, *back.gained)] == ["yes", "yes"]
    assert (found.gained, found.undecided, back.lost) == ([], [], [])
    chart = 'resource "helm_release" "a" {\n name = "a"\n chart = "a"\n repository = "https://a.example"\n}'
    found = diff({"a.yaml": dump(API, own, bound)}, {"a.yaml": dump(API, bound), "main.tf": chart})
    assert "yes" not in {each["verdict"] for each in found.lost}


def test_overlays_that_are_rewritten_as_terraform_are_no_change():
    own = {each: [account(f"{each}/api"), *given(f"{each}/api", f"{each}/r", "get pods")] for each in "ab"}
    old = {"base/kustomization.yaml": "resources: [a.yaml]\n", "base/a.yaml": dump(READER)}
    for name, objects in own.items():
        old[f"{name}/kustomization.yaml"] = "resources: [../base, a.yaml]\n"
        old[f"{name}/a.yaml"] = dump(*objects)
    assert is_empty(diff(old, {"main.tf": TERRAFORM % json.dumps(json.dumps([*own["a"], *own["b"]]))}))


def test_another_chart_that_is_not_rendered_may_give_other_access():
    def side(label, chart):
        body = f'name = "a"\n chart = "{chart}"\n repository = "https://a.example"'
        return {"main.tf": f'resource "helm_release" "{label}" {{\n {body}\n}}'}

    assert is_empty(diff(side("a", "foo"), side("b", "foo")))
    assert "bar" in diff(side("a", "foo"), side("a", "bar")).gained[0]["condition"]
