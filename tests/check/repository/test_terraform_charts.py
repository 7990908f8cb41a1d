"""Charts that a `helm_release` installs."""

import json

import pytest

from gitops_files import CHART
from support import CANARY
from terraform_files import EKS_ROLE, write

CLOUD = (
    EKS_ROLE
    + """resource "aws_eks_cluster" "other" { name = "dev" }
provider "helm" {
  kubernetes { host = aws_eks_cluster.main.endpoint }
}
"""
)
RELEASE = r"""resource "helm_release" "api" {
  name      = "api"
  namespace = "shop"
  chart     = "${path.module}/../chart"
  values    = []
  set = [
    { name = "serviceAccount.annotations.eks\\.amazonaws\\.com/role-arn", value = aws_iam_role.api.arn },
  ]
}
"""
TEMPLATE = "chart/templates/a.yaml"
TRIMMING = CHART[TEMPLATE].replace(".Release.Name", '.Release.Name | trimSuffix "-"')
REMOTE = ('"${path.module}/../chart"', '"app"\n  repository = "https://charts.example.com"')


def setting(name, value):
    return "set = [", f'set = [{{ name = "{name}", value = {value} }},'


@pytest.fixture
def check(checkout, renderers):
    def run(*swaps, template=CHART[TEMPLATE]):
        files = {"infra/main.tf": CLOUD, "infra/api.tf": RELEASE}
        for old, new in zip(swaps[::2], swaps[1::2], strict=True):
            files = {name: each.replace(old, new) for name, each in files.items()}
        write(checkout.folder, {**CHART, TEMPLATE: template, **files})
        done = checkout.check(".")
        done.irsa = [each["verdict"] for each in done.accounts if "aws_iam_role" not in each["resource"]]
        done.errors = [each for each in done.findings if each["severity"] == "error"]
        return done

    return run


def test_a_local_chart_is_part_of_the_root(check):
    done = check()
    assert (done.irsa, done.errors, done.roots) == (["works"], [], {"infra": "read"})


@pytest.mark.parametrize(
    ("swaps", "rule"),
    [
        (('name      = "api"', 'name = "web"'), "irsa-subject-mismatch"),
        (('namespace = "shop"', ""), "irsa-subject-mismatch"),
        (("main.endpoint", "other.endpoint"), "irsa-trust-principal"),
        (("\\\\.", "."), "helm-annotation-ignored"),
    ],
)
def test_faults(check, swaps, rule):
    [error] = check(*swaps).errors
    assert error["rule"] == rule


def test_a_value_is_blamed_where_the_release_sets_it(check):
    [error] = check("aws_iam_role.api.arn }", '"api" }').errors
    assert (error["file"], error["line"]) == ("infra/api.tf", 7)


@pytest.mark.parametrize(
    ("swaps", "condition"),
    [
        (("= []", '= [file("missing.yaml")]'), "true"),
        (("= []", '= []\n  postrender { binary_path = "x" }'), "true"),
        (('name      = "api"', "name = var.open"), "true"),
        (setting("create", "var.open"), ".Values.create"),
        (
            (*setting("env", "var.open"), '= "shop"', "= var.open", ":shop:", ":${var.open}:"),
            'ne .Values.env "a"',
        ),
    ],
)
def test_what_cannot_be_told_is_unknown(check, swaps, condition):
    done = check(*swaps, template=f"{{{{ if {condition} }}}}\n{CHART[TEMPLATE]}{{{{ end }}}}\n")
    assert (done.irsa, done.errors) == (["unknown"], [])
    assert "(ref-" not in done.out


def test_one_variable_on_both_ends_agrees(check):
    assert check('= "shop"', "= var.open", ":shop:", ":${var.open}:").irsa == ["works"]


def test_a_sensitive_value_stays_out(check):
    done = check(
        "values    = []",
        f'set_sensitive = [{{ name = "serviceAccount.name", value = "{CANARY}-" }}]',
        template=TRIMMING,
    )
    assert done.irsa != ["works"]
    assert CANARY not in done.out


def test_a_chart_outside_the_repository_is_not_read(check, tmp_path):
    write(tmp_path, CHART)
    done = check("/../chart", "/../../chart")
    assert done.irsa == ["unknown"]
    assert "no folder in the repository" in json.dumps(done.notes)


@pytest.mark.parametrize(("name", "verdict"), [('"api"', "works"), ('"web"', "fails"), ('""', "unknown")])
def test_a_remote_chart_is_taken_to_be_conventional(check, name, verdict):
    assert check(*REMOTE, *setting("serviceAccount.name", name)).irsa == [verdict]


def test_a_remote_charts_values_can_keep_its_pods_from_the_webhook(check):
    label = r"podLabels.eks\\.amazonaws\\.com/skip-pod-identity-webhook"
    done = check(*REMOTE, *setting("serviceAccount.name", '"api"'), *setting(label, '"yes"'))
    assert done.irsa == ["unknown"]
    assert "irsa-shadowed" in json.dumps(done.findings)
