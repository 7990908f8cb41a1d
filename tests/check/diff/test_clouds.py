"""Access in the clouds, and from CI through a cloud into a cluster."""

import json

import pytest

from ci_files import AKS, AWS, EKS, GKE, TF, Files
from diffing import between, change, diff, is_empty, rows, transitions
from exports import Stack
from kubeauth.check import inputs
from support import REPOSITORY

CASES = REPOSITORY / "tests/cases"
BARE = AWS.swap('attachment" "deploy" {', 'attachment" "deploy" {\ncount = 0')
BUCKET = "arn:aws:s3:::payments/*"


def allowed(*statements, managed=False):
    listed = [{"Effect": "Allow", "Resource": BUCKET} | each for each in statements]
    policy = f"policy = jsonencode({json.dumps({'Version': '2012-10-17', 'Statement': listed})})"
    if not managed:
        return BARE.add(
            TF, f'resource "aws_iam_role_policy" "a" {{\nrole = aws_iam_role.deploy.name\n{policy}\n}}\n'
        )
    attached = "role = aws_iam_role.deploy.name\npolicy_arn = aws_iam_policy.b.arn"
    return BARE.add(
        "infra/b.tf",
        f'resource "aws_iam_policy" "b" {{\n{policy}\n}}\n'
        f'resource "aws_iam_role_policy_attachment" "b" {{\n{attached}\n}}\n',
    )


READS = allowed({"Action": "s3:GetObject"})


def everywhere(files, old, new):
    assert any(old in each for each in files.values())
    return Files({name: text.replace(old, new) for name, text in files.items()})


def test_a_policy_gives_access_to_all_who_can_become_the_role():
    found = diff(BARE, READS)
    subjects = ("AwsRole/deploy", "CiJob/deploy.yml:deploy", "CiTrigger/acme/shop:branch:main")
    assert rows(found.gained) == {f"{each} s3:GetObject {BUCKET}" for each in subjects}
    assert rows(diff(READS, BARE).lost) == rows(found.gained)


def test_a_wider_trust_gives_access_to_the_new_trigger_only():
    wider = READS.swap('main"]\n    }', 'main", "repo:acme/shop:pull_request"]\n    }')
    found = diff(READS, wider)
    assert (rows(found.gained), found.lost) == (
        {f"CiTrigger/acme/shop:pull_request s3:GetObject {BUCKET}"},
        [],
    )


def test_a_narrower_trust_that_is_a_pattern_loses_only_for_what_it_no_longer_admits():
    wide = READS.swap("StringEquals", "StringLike").swap("ref:refs/heads/main", "*")
    found = diff(wide, READS)
    assert found.gained == []
    assert "CiTrigger/acme/shop:pull_request" in {each["subject"] for each in found.lost}
    assert "CiJob/deploy.yml:deploy" not in {each["subject"] for each in found.lost}


def test_another_form_of_a_policy_is_no_change():
    both = allowed({"Action": ["s3:GetObject", "s3:PutObject"]})
    assert is_empty(diff(both, allowed({"Action": "s3:PutObject"}, {"Action": "s3:getobject"}, managed=True)))
    wide = allowed({"Action": "s3:*"})
    assert is_empty(diff(wide, allowed({"Action": "s3:*"}, {"Action": "s3:GetObject"})))


@pytest.mark.parametrize(
    "narrower",
    [
        [{"Action": "s3:*"}, {"Action": "s3:DeleteObject", "Effect": "Deny"}],
        [{"Action": "s3:*", "Condition": {"StringEquals": {"aws:SourceVpc": "vpc-1"}}}],
    ],
    ids=["deny", "condition"],
)
def test_to_remove_a_limit_is_a_gain(narrower):
    found = diff(allowed(*narrower), allowed({"Action": "s3:*"}))
    assert "AwsRole/deploy" in {each["subject"] for each in found.gained}
    assert found.lost == []


RENAMES = {
    "AWS": (READS, lambda files: files.swap('= "deploy"', '= "ship"').swap("role/deploy", "role/ship")),
    "EKS": (EKS, lambda files: files.swap('= "deploy"', '= "ship"').swap("role/deploy", "role/ship")),
    "AKS": (AKS, lambda files: everywhere(files, '= "deploy"', '= "ship"')),
    "GKE": (GKE, lambda files: everywhere(everywhere(files, '= "deploy"', '= "ship"'), "deploy@", "ship@")),
}


@pytest.mark.parametrize("name", RENAMES)
def test_a_renamed_identity_or_label_is_no_change(name):
    old, rename = RENAMES[name]
    found = diff(old, rename(old))
    assert is_empty(found)
    assert ["ship" in each["after"] for each in found.renamed] == [True]
    relabelled = {
        file: text.replace('" "deploy" {', '" "ci" {')
        .replace(".deploy.", ".ci.")
        .replace('" "prod" {', '" "b" {')
        .replace(".prod.", ".b.")
        for file, text in old.items()
    }
    assert is_empty(diff(old, relabelled))
    assert is_empty(
        diff(old, {file.replace("infra/", "terraform/live/"): text for file, text in old.items()})
    )


@pytest.mark.parametrize(
    ("old", "before", "after", "subject"),
    [
        (AKS, "RBAC Reader", "RBAC Writer", "AzureIdentity/deploy"),
        (GKE, "container.viewer", "container.developer", "GoogleServiceAccount/deploy"),
    ],
    ids=["Azure", "Google"],
)
def test_a_wider_role_is_a_gain_for_the_identity_and_its_job(old, before, after, subject):
    found = diff(old.swap(after, before), old)
    assert {subject, "CiJob/deploy.yml:deploy"} <= {
        each["subject"].partition("@")[0] for each in found.gained
    }
    assert [each for each in found.lost if each["action"] in ("create", "delete")] == []
    assert {each["action"] for each in found.gained} & {"create", "*", "container.pods.*"}


def test_a_renamed_role_with_more_rights_gains_only_those():
    _, rename = RENAMES["AWS"]
    found = diff(READS, rename(allowed({"Action": ["s3:GetObject", "s3:PutObject"]})))
    assert ({each["action"] for each in found.gained}, found.lost) == ({"s3:PutObject"}, [])


def test_a_bucket_that_is_renamed_with_its_role_is_another():
    old = everywhere(READS, "payments", "deploy")
    found = diff(old, everywhere(RENAMES["AWS"][1](old), ":::deploy", ":::ship"))
    assert {each["resource"] for each in found.gained} == {"arn:aws:s3:::ship/*"}


def test_one_account_is_not_hidden_by_another():
    def roots(dev, prod):
        return {"dev/a.tf": dev[TF].replace("111122223333", "444455556666"), "prod/a.tf": prod[TF]}

    found = diff(roots(READS, BARE), roots(BARE, READS))
    assert {each["subject_within"] for each in found.gained if each["direct"]} == {"111122223333"}
    assert {each["subject_within"] for each in found.lost if each["direct"]} == {"444455556666"}


def test_a_stack_is_the_same_under_other_labels():
    stack = Stack("irsa-trust-action")
    assert is_empty(between(stack, str(stack).replace('::catalog"', '::renamed"')))


@pytest.mark.parametrize("other", ["first-plan.json", "state.json", "terraform.tfstate"])
def test_source_against_its_plan_or_state(other):
    found = change(
        *(inputs.read_all([str(CASES / "terraform" / each)]) for each in ("source", other))
    ).document
    assert (found["gained"], found["lost"]) == ([], [])
    # The source takes this account's role from a variable that only the plan was given.
    assert transitions(found["logins"]) == ["tf-shop/leaky unknown fails"]
    doubted = [each for each in found["undecided"] if "leaky" not in each["subject"]]
    assert {(each["before"], each["after"]) for each in doubted} <= {("unknown", "indirect")}


@pytest.mark.parametrize("files", [EKS, AKS, GKE], ids=["EKS", "AKS", "GKE"])
def test_a_repository_against_itself(files):
    assert is_empty(diff(files, files))


@pytest.mark.parametrize(
    "case", sorted(each.parent for each in CASES.glob("repos/*/case.json")), ids=lambda each: each.name
)
def test_a_case_against_itself(case):
    assert is_empty(change(*(inputs.read_all([str(case)]) for _ in "ab")).document)


def test_another_policy_that_no_input_declares_may_give_other_access():
    def attached(name):
        body = f'role = aws_iam_role.deploy.name\npolicy_arn = "arn:aws:iam::111122223333:policy/{name}"'
        return f'resource "aws_iam_role_policy_attachment" "{name}" {{\n{body}\n}}\n'

    found = diff(BARE.add(TF, attached("reader")), BARE.add(TF, attached("admin")))
    for listed, name in ((found.gained, "admin"), (found.lost, "reader")):
        assert {(each["verdict"], each["condition"]) for each in listed} == {
            ("unknown", f"if the policy {name!r} allows it")
        }
    found = diff(BARE.add(TF, attached("reader")), READS.add(TF, attached("reader")))
    assert {each["before"] for each in (*found.gained, *found.undecided)} <= {"unknown"}
