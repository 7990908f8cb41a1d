"""What is known of an expression that uses something which only a deploy, or a user, can give."""

import pytest

from kubeauth.check.placeholders import doubt_about, readable
from kubeauth.check.values import Hidden, value_of
from terraform_files import values

AROUND = """
    provider "aws" { region = "eu-west-1" }
    variable "name" { type = string }
    variable "url" { type = string }
    variable "on" { type = bool }
    variable "names" { type = list(string) }
    variable "app" { type = object({ namespace = string }) }
    resource "aws_eks_cluster" "main" { name = "prod" }
    resource "aws_iam_role" "api" { name = "api" }
    resource "aws_iam_role" "maybe" {
      count = var.on ? 1 : 0
      name  = "maybe"
    }
    resource "aws_iam_openid_connect_provider" "it" { url = local.issuer }
    resource "other_thing" "it" {
      size = 2
      part { name = "p" }
    }
    locals {
      issuer = aws_eks_cluster.main.identity[0].oidc[0].issuer
      arn    = aws_iam_openid_connect_provider.it.arn
    }
"""
ISSUER = "aws_eks_cluster.main.identity[0].oidc[0].issuer"
BARE = f'${{replace({ISSUER}, "https://", "")}}'
HIDDEN = object()
KNOWN = {
    "local.issuer": f"${{{ISSUER}}}",
    **dict.fromkeys(
        [
            'replace(local.issuer, "https://", "")',
            'replace(local.issuer, "/^https?:\\\\/\\\\//", "")',
            'replace(local.issuer, "/(https://)/", "")',
            'trimprefix(local.issuer, "https://")',
            'element(split("//", local.issuer), 1)',
            'split("https://", local.issuer)[1]',
            "substr(local.issuer, 8, -1)",
            "substr(local.issuer, 8, length(local.issuer))",
            "substr(local.issuer, 8, length(local.issuer) - 8)",
            "substr(local.issuer, 8, 200)",
            'regex("https://(.+)", local.issuer)[0]',
            'replace(local.arn, "/^(.*provider/)/", "")',
            'regex("^arn:aws:iam::\\\\d{12}:oidc-provider/(?P<it>.*)$", local.arn).it',
            'element(split("oidc-provider/", local.arn), 1)',
            'join("/", slice(split("/", local.arn), 1, length(split("/", local.arn))))',
            'format("oidc.eks.%s.amazonaws.com/id/%s", "eu-west-1", basename(local.issuer))',
            'keys(jsondecode(jsonencode({ (trimprefix(local.issuer, "https://")) = 1 })))[0]',
            "yamldecode(yamlencode([trimspace(aws_iam_openid_connect_provider.it.url)]))[0]",
            "base64decode(base64encode(aws_iam_openid_connect_provider.it.url))",
        ],
        BARE,
    ),
    'split(":", aws_iam_role.api.arn)[4]': "${provider.account}",
    "provider::aws::arn_parse(aws_iam_role.api.arn).resource": "role/api",
    'replace(var.url, "https://", "")': "${var.url}",
    'split(":", "shop:${var.name}")[0]': "shop",
    '"a-${lower(var.name)}"': "a-${lower(var.name)}",
    'replace("a_${var.name}", "_", "-")': "a-${replace(var.name, ...)}",
    'replace("a-${var.name}", "prod", "dev")': "${replace(var.name, ...)}",
    'split("/", "${var.url}/x")[1]': "${split(var.url, ...)[1]}",
    "var.app.namespace": "${var.app.namespace}",
    "terraform.workspace": "${terraform.workspace}",
    "other_thing.it.size": 2,
    "other_thing.it.part[0].name": "p",
    "other_thing.it.part[0].id": "${other_thing.it.part[0].id}",
    'var.on ? "a" : "a"': "a",
    '(var.on ? { a = "x", b = "1" } : { a = "x", b = "2" }).a': "x",
    'var.on ? "a" : "b"': "${var.on ? ... : ...}",
    'var.on ? {}.missing : "b"': "b",
    '{ a = { ns = "x", n = 1 }, b = { ns = "x", n = 2 } }[terraform.workspace].ns': "x",
    '{ a = "x", b = "y" }[var.name]': "${var.name ? ... : ...}",
    'try({ a = "x" }[var.name], "y")': "${...[var.name]}",
    'replace("arn:aws:iam::1:oidc-provider/${var.url}", "/^(.*provider/)/", "")': "${var.url}",
    "var.on && false": False,
    "var.on || true": True,
    'var.name == null || var.name == ""': False,
    '"a-${var.name}" == "b"': False,
    '"a-${var.name}" == "a-b"': HIDDEN,
    'try(var.name, "b")': "${var.name}",
    'try(other_thing.it.size.x, "b")': "b",
    'try(unknown_function(), "b")': "${unknown_function(...)}",
    'try(local.in_another_file, "b")': "${local.in_another_file}",
    'can(regex("^a", var.name))': HIDDEN,
    "can(aws_iam_role.api.arn)": True,
    'coalesce(null, var.name, "b")': "${var.name}",
    'coalesce(other_thing.it.note, "b")': "${coalesce(other_thing.it.note, ...)}",
    'lookup({ a = "x" }, var.name, "b")': "${...[var.name]}",
    'lookup({ (var.name) = "x" }, var.name, "b")': "x",
    'lookup({ (var.name) = "x" }, "a", "b")': "${...[var.name]}",
    'contains(["a", var.name], "a")': True,
    'contains(["a", var.name], "b")': HIDDEN,
    "var.names": HIDDEN,
    "[for each in var.names : each]": HIDDEN,
    '[for each in ["a"] : each if var.on]': HIDDEN,
    "length(var.name)": HIDDEN,
    "length(aws_iam_role.maybe)": HIDDEN,
    "length(flatten([other_thing.it.unset]))": HIDDEN,
    "one(aws_iam_role.maybe[*].name)": "maybe",
    'startswith(local.issuer, "https://")': True,
    'startswith(var.name, "a")': HIDDEN,
    'md5(lookup(merge(other_thing.it.tags, {}), "a", "b").first.second.third.fourth.fifth)': (
        "${a value made from other_thing.it.tags}"
    ),
    'regex("(a+)+$", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab")': "${regex(a value, ...)}",
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return dict(zip(KNOWN, values(tmp_path_factory.mktemp("root"), list(KNOWN), AROUND), strict=True))


@pytest.mark.parametrize("expression", KNOWN)
def test_what_is_known(found, expression):
    value = found[expression]
    shown = HIDDEN if isinstance(value, Hidden) else readable(value) if isinstance(value, str) else value
    assert shown == KNOWN[expression]


def test_the_same_expression_agrees_with_itself_and_another_does_not(tmp_path):
    expressions = ["md5(var.name)", "md5(var.name)", "md5(var.url)", "uuid()", "uuid()"]
    first, same, other, one, another = values(tmp_path, expressions, AROUND)
    assert first == same != other
    assert one != another


def test_a_document_hides_only_the_part_that_is_not_known(tmp_path):
    expressions = [
        'jsonencode({ a = var.names, b = "x" })',
        "var.name",
        '"{\\"a\\": ${var.name} ${var.url}]"',
    ]
    document, whole, broken = (value_of(each).parsed() for each in values(tmp_path, expressions, AROUND))
    assert document["b"].spelled == "x"
    assert (
        document["a"].reason
        == "depends on var.names, which has no value; give --var-file, or give it a default"
    )
    assert isinstance(whole, Hidden)
    assert isinstance(broken, Hidden)


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("upper(var.name)", "var.name, which has no value; give --var-file"),
        ("concat([var.name], var.names)[1]", "var.names, which has no value"),
        ("aws_iam_role.api.arn", "set `allowed_account_ids` in the provider block"),
        ("local.issuer", f"{ISSUER}, which is not known before the apply; check the state"),
        ("[][0]", "probe.tf:2) cannot be evaluated: the list has no such index"),
    ],
)
def test_a_reason_says_what_to_do(tmp_path, expression, reason):
    assert reason in doubt_about(values(tmp_path, [expression], AROUND)[0])
