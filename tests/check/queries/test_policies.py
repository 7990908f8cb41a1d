"""The commands, the assertions for pytest, and the same expectations in the settings file."""

import json
import re

import pytest

from kubeauth.check.resources import InputError
from kubeauth.cli import main
from kubeauth.testing import check
from support import CANARY, REPOSITORY

CLUSTER = """\
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: api
      namespace: shop
      annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/payments"}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: shop}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: runner, namespace: ci}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: reader, namespace: shop}
    rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, list]}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: reader, namespace: shop}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
    subjects: [{kind: ServiceAccount, name: api, namespace: shop}, {kind: User, name: auditor}]
"""
DEPLOYER = """\
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: deployer, namespace: shop}
rules: [{apiGroups: [batch], resources: [jobs], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: deployer, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: deployer}
subjects: [{kind: ServiceAccount, name: runner, namespace: ci}]
"""
CLOUD = """\
provider "aws" { allowed_account_ids = ["111122223333"] }
locals { issuer = replace(aws_eks_cluster.prod.identity[0].oidc[0].issuer, "https://", "") }
resource "aws_eks_cluster" "prod" {
  name = "prod"
  access_config {
    authentication_mode                         = "API"
    bootstrap_cluster_creator_admin_permissions = false
  }
}
resource "aws_iam_openid_connect_provider" "prod" {
  url            = aws_eks_cluster.prod.identity[0].oidc[0].issuer
  client_id_list = ["sts.amazonaws.com"]
}
resource "aws_iam_role" "payments" {
  name = "payments"
  assume_role_policy = jsonencode({ Statement = [{
    Effect    = "Allow"
    Action    = "sts:AssumeRoleWithWebIdentity"
    Principal = { Federated = aws_iam_openid_connect_provider.prod.arn }
    Condition = { StringEquals = { "${local.issuer}:sub" = "system:serviceaccount:shop:api" } }
  }] })
}
resource "aws_iam_role_policy" "payments" {
  role   = aws_iam_role.payments.name
  policy = jsonencode({ Statement = [
    { Effect = "Allow", Action = "s3:GetObject", Resource = "arn:aws:s3:::payments/*" }
  ] })
}
"""
UNKNOWN_ROLE = DEPLOYER.partition("---\n")[2].replace(
    "kind: Role, name: deployer", "kind: ClusterRole, name: ops"
)
UNREAD = 'module "more" { source = "example/more/aws" }\n'


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cluster.yaml").write_text(CLUSTER)
    (tmp_path / "main.tf").write_text(CLOUD)
    return tmp_path


@pytest.fixture
def run(repository, capsys):
    def running(*words):
        status = main(words)
        return status, *capsys.readouterr()

    return running


def config_maps():
    return check(".").who_can("get", "configmaps", namespace="shop")


def test_who_can_gives_each_subject_with_its_path(repository, run):
    (repository / "deployer.yaml").write_text(DEPLOYER)
    status, out, _ = run("who-can", "s3:GetObject", "arn:aws:s3:::payments/a", ".", "--format", "json")
    subjects = json.loads(out)["subjects"]
    assert status == 0
    assert [
        [each[key] for key in ("kind", "namespace", "name", "verdict", "direct")] for each in subjects
    ] == [
        ["AwsRole", None, "payments", "yes", True],
        ["ServiceAccount", "ci", "runner", "yes", False],
        ["ServiceAccount", "shop", "api", "yes", False],
    ]
    assert re.search(r"deployer\.yaml:\d+.*main\.tf:\d+", " ".join(subjects[1]["path"]))


def test_the_namespace_may_stand_where_kubectl_has_it(run):
    _, out, _ = run("who-can", "get", "configmaps", "-n", "shop", ".")
    assert "yes      ServiceAccount/shop/api\n" in out
    assert out.endswith("2 subjects can get configmaps in shop.\n")
    assert run("who-can", "get", "configmaps", "-A", ".") == run("who-can", "get", "configmaps", ".")


@pytest.mark.parametrize(
    "name", ["shop/api", "ServiceAccount/shop/api", "system:serviceaccount:shop:api", "api"]
)
def test_what_can_groups_rights_by_the_way_to_them(run, name):
    _, out, _ = run("what-can", name, ".")
    assert re.search(
        r"(?s)Directly:.*get, list on configmaps.*as AwsRole/payments:.*s3:GetObject on arn", out
    )


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (("what-can", "shop/apj"), "Did you mean 'ServiceAccount/shop/api'?"),
        (("who-can", "become", "AwsRole/payment"), "Did you mean 'AwsRole/payments'?"),
        (("who-can", "get", "pods/web/log"), "--subresource log"),
        (("who-can", "gte", "secrets"), "'get'"),
        (("who-can", "s3:GetObject", "*", "-n", "shop"), "takes no namespace"),
        (("who-can", "get", "pods", "--context", "a=b"), "Condition keys are for AWS"),
    ],
)
def test_a_slip_is_an_error(run, words, advice):
    status, out, error = run(*words, ".")
    assert (status, out) == (2, "")
    assert advice in error


def test_an_unread_input_is_told(repository, run):
    (repository / "more.tf").write_text(UNREAD)
    assert "not checked: more.tf:1: module.more" in run("who-can", "get", "secrets", ".")[1]


@pytest.mark.parametrize("words", [("who-can", "get", "configmaps", "-n", "shop"), ("what-can", "User/*")])
def test_a_name_stays_text_and_a_secret_stays_out(repository, run, words):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"a": CANARY}}
    (repository / "secret.yaml").write_text(json.dumps(secret))
    (repository / "cluster.yaml").write_text(CLUSTER.replace("auditor", f'"{CANARY}\\e[2J\\nyes"'))
    _, out, _ = run(*words, ".")
    assert r"User/[secret]\x1b[2J\nyes" in out
    assert CANARY not in out + run(*words, ".", "--format", "json")[1]


def test_assertions_that_hold(repository):
    config_maps().assert_only("shop/api", "User/auditor", "User/somebody")
    config_maps().assert_never("ci/*", "shop/web", "User/somebody", "Anyone", "CiTrigger/*:pull_request")
    config_maps().assert_always("shop/api")
    check(".").who_can("become", "AwsRole/payments").assert_only("shop/*")
    check(".").who_can("delete", "secrets", namespace="shop").assert_only()
    assert [each["name"] for each in config_maps().subjects] == ["api", "auditor"]


@pytest.mark.parametrize(
    "assertion",
    [
        lambda: config_maps().assert_only("shop/api", "User/auditor"),
        lambda: config_maps().assert_never("ci/runner", allow_unknown=True),
        lambda: check(".").who_can("become", "AwsRole/payments").assert_only("shop/*"),
    ],
)
def test_a_failure_prints_the_offending_path(repository, assertion):
    (repository / "deployer.yaml").write_text(DEPLOYER)
    with pytest.raises(
        AssertionError, match=r"(?s)Expected that .*ServiceAccount/ci/runner.*deployer\.yaml:\d"
    ):
        assertion()


def test_one_that_cannot_fails_assert_always(repository):
    with pytest.raises(AssertionError, match=r"no +ServiceAccount/shop/web"):
        config_maps().assert_always("shop/*")


@pytest.mark.parametrize(("name", "text"), [("more.yaml", UNKNOWN_ROLE), ("more.tf", UNREAD)])
def test_what_is_unknown_fails_unless_it_is_allowed(repository, name, text):
    (repository / name).write_text(text)
    config_maps().assert_never("ci/runner", allow_unknown=True)
    with pytest.raises(AssertionError, match=r"not in the inputs|not downloaded"):
        config_maps().assert_never("ci/runner")


@pytest.mark.parametrize(
    "name", ["ci/runer", "ic/*", "ServiceAccount/ci/nobody", "User/auditr", "Usr/auditor"]
)
def test_a_misspelt_subject_does_not_pass_for_one_without_access(repository, name):
    with pytest.raises(InputError, match="have no subject"):
        config_maps().assert_never(name)


def test_a_user_that_no_input_names_is_among_all_users(repository):
    (repository / "cluster.yaml").write_text(
        CLUSTER.replace("User, name: auditor", "Group, name: 'system:authenticated'")
    )
    with pytest.raises(AssertionError, match="system:authenticated"):
        config_maps().assert_never("User/somebody")


@pytest.mark.parametrize(("namespace", "rule"), [(None, "verbs"), ("shop", "resourceNames: [a], verbs")])
def test_access_to_one_namespace_or_one_name_counts_unless_it_is_allowed(repository, run, namespace, rule):
    (repository / "cluster.yaml").write_text(CLUSTER.replace("verbs", rule))
    able = check(".").who_can("get", "configmaps", namespace=namespace)
    able.assert_never("shop/api", allow_narrower=True)
    able.assert_only(allow_narrower=True)
    for assertion in (lambda: able.assert_never("shop/api"), able.assert_only):
        with pytest.raises(AssertionError, match="RoleBinding shop/reader"):
            assertion()
    with pytest.raises(AssertionError, match=r"no +ServiceAccount/shop/api"):
        able.assert_always("shop/api")
    stated = '[[expect]]\nwho_can = "get configmaps"\nnever = ["shop/api"]\n'
    for more, status in (("", 1), ("allow_narrower = true", 0)):
        (repository / "kubeauth.toml").write_text(stated + more)
        assert findings(run)[0] == status


def test_a_namespace_that_may_be_misspelt_is_pointed_out(run):
    assert "Did you mean 'shop'?" in run("who-can", "get", "configmaps", "-n", "shpo", ".")[1]
    assert "Did you mean" not in run("who-can", "get", "configmaps", "-n", "mail", ".")[1]


@pytest.mark.parametrize(
    "name", ["*:pul_request", "acme/shop:pull-request", "acme/shop", "acme/shp:branch:a"]
)
def test_a_misspelt_trigger_does_not_pass_for_one_without_access(name):
    able = check(REPOSITORY / "demo/access").who_can("become", "AwsRole/deploy")
    able.assert_never("CiTrigger/acme/shop:branch:mail", "CiTrigger/acme/blog:*", "CiTrigger/*:tag:*")
    with pytest.raises(InputError, match="have no subject"):
        able.assert_never(f"CiTrigger/{name}")


def test_the_answer_is_no_boolean(repository):
    with pytest.raises(TypeError, match="assert_only"):
        assert config_maps()


EXPECT = """\
[[expect]]
who_can = "become AwsRole/payments"
only = ["shop/*"]

[[expect]]
who_can = "get configmaps"
namespace = "shop"
always = ["shop/api"]
"""


def findings(run):
    status, out, _ = run("check", ".", "--format", "json")
    return status, [each for each in json.loads(out)["findings"] if each["rule"].startswith("expectation")]


@pytest.mark.parametrize(
    ("file", "text"),
    [("kubeauth.toml", EXPECT), ("pyproject.toml", EXPECT.replace("[[", "[[tool.kubeauth."))],
)
def test_check_enforces_the_settings_file(repository, run, file, text):
    (repository / file).write_text(text)
    assert findings(run) == (0, [])
    (repository / "deployer.yaml").write_text(DEPLOYER)
    status, [found] = findings(run)
    assert (status, found["rule"], found["file"]) == (1, "expectation-broken", "deployer.yaml")
    assert "ServiceAccount/ci/runner" in found["resources"]
    with pytest.raises(AssertionError, match="expectation-broken"):
        check(".").assert_clean(allow_warnings=True, allow_unknown=True)


@pytest.mark.parametrize(("name", "text"), [("more.yaml", UNKNOWN_ROLE), ("more.tf", UNREAD)])
def test_check_fails_on_an_undecided_expectation(repository, run, name, text):
    (repository / name).write_text(text)
    (repository / "kubeauth.toml").write_text(EXPECT)
    status, found = findings(run)
    assert (status, {each["rule"] for each in found}) == (1, {"expectation-undecided"})
    (repository / "kubeauth.toml").write_text(EXPECT.replace("only", "allow_unknown = true\nonly"))
    assert findings(run) == (0, [])


@pytest.mark.parametrize(
    ("root", "status"), [("elsewhere", 0), ("plan.json", 0), (".", 1), ("k8s", 1), ("cluster.yaml", 1)]
)
def test_an_expectation_can_be_for_one_input(repository, run, root, status):
    (repository / "elsewhere").mkdir()
    (repository / "k8s/apps").mkdir(parents=True)
    (repository / "k8s/apps/main.tf").write_text('resource "aws_iam_user" "a" { name = "a" }')
    (repository / "kubeauth.toml").write_text(
        EXPECT.replace('only = ["shop/*"]', f'only = []\ninput = "{root}"')
    )
    assert findings(run)[0] == status


def test_waiving_keeps_the_expectations(repository, run):
    (repository / "deployer.yaml").write_text(DEPLOYER)
    (repository / "kubeauth.toml").write_text(EXPECT)
    run("waive", ".", "--reason", "It is being moved")
    assert EXPECT in (repository / "kubeauth.toml").read_text()
    assert findings(run) == (0, [])


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("only", "onyl", "Did you mean 'only'?"),
        ('["shop/*"]', '"shop/*"', 'Write only = ["shop/api"]'),
        ('only = ["shop/*"]', "never = []", "expects nothing"),
        ('get configmaps"', 'get configmaps -n shop"', "The namespace has a key of its own"),
        ("configmaps", "configmapz", "'configmaps'"),
        ("AwsRole/payments", "AwsRole/payment", "Did you mean 'AwsRole/payments'?"),
        ('"shop"', '"Shop"', "Did you mean 'shop'?"),
        ('"shop"', '"shpo"', "Did you mean 'shop'?"),
        ("get configmaps", "create pods/exec", "the subresource"),
        ('namespace = "shop"', 'input = "k9s"', "has no folder 'k9s'"),
        ('namespace = "shop"', 'allow_unknown = "no"', "is not a boolean"),
        (EXPECT, '[expect]\nwho_can = "get pods"', "in two brackets"),
    ],
)
def test_a_slip_in_an_expectation_is_refused(repository, run, old, new, advice):
    (repository / "kubeauth.toml").write_text(EXPECT.replace(old, new))
    status, _, error = run("check", ".")
    assert status == 2
    assert "kubeauth.toml" in error
    assert advice in error
