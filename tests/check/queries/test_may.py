"""`may` and `can_assume`, as a policy test asks them."""

import traceback

import pytest

from aws_estates import AWAY, DATA, PODS, Estate, allow, arn, to, token, trusting
from azure_ids import VAULT
from cloud_grants import Azure
from kubeauth.check.queries.access import Access
from kubeauth.check.reports.access import what_can
from kubeauth.check.resources import InputError
from kubeauth.testing import check
from support import CANARY
from terraform_files import write

GET, REPORT = "s3:GetObject", f"{DATA}/1"
READ, ASSUME = allow(GET, f"{DATA}/*"), ["sts:AssumeRole", "sts:TagSession"]


@pytest.fixture
def account(tmp_path):
    def of(export, name="shop/api"):
        (tmp_path / "stack.json").write_text(str(export))
        return check(tmp_path / "stack.json").account(name)

    return of


def api(*statements):
    return Estate().cluster().role("api", *statements, trust=[token("shop:api")]).account("shop/api")


def test_a_buckets_policy_and_a_second_role_count(account):
    assert not account(api()).may(GET, REPORT)
    assert account(api().bucket("data", to(arn("api"), READ))).may(GET, REPORT)
    assert account(api().role("second", READ, trust=[trusting(arn("api"))])).may(GET, REPORT)


def test_a_misspelt_action_is_an_error(account):
    with pytest.raises(InputError, match=GET):
        account(api()).may("s3:GetObjet", REPORT)


def test_an_account_that_only_a_trust_names_can_be_asked_about(account):
    estate = api().role("worker", READ, trust=[token("shop:worker")])
    worker = account(estate, "shop/worker")
    assert worker.may(GET, REPORT)
    assert [bool(worker.can_assume(each)) for each in ("AwsRole/worker", "api")] == [True, False]


def test_an_association_goes_through_its_first_role(account):
    estate = Estate().cluster().role("far", trust=[trusting(arn("first"), ASSUME)], account=AWAY)
    estate.role("first", allow(ASSUME), READ, trust=[PODS])
    pod = account(estate.associate("shop/api", "first", targetRoleArn=arn("far", AWAY)))
    assert pod.can_assume("first")
    assert pod.can_assume("far")
    assert not pod.may(GET, REPORT)


def test_an_azure_identity_counts(account):
    pod = account(Azure().vault(True).trust("api", "shop/api").assign("api", "Key Vault Secrets User", VAULT))
    assert pod.may("Microsoft.KeyVault/vaults/secrets/getSecret/action", "shop/secrets/db")
    assert [bool(pod.can_assume(each)) for each in ("api", "AzureIdentity/ops")] == [True, False]
    with pytest.raises(LookupError, match="apl"):
        pod.can_assume("apl")


SOURCE = f"""
variable "hush" {{
  sensitive = true
  default   = "{CANARY}"
}}
resource "aws_s3_bucket" "data" {{ bucket = var.hush }}
resource "aws_iam_role_policy_attachment" "far" {{
  role       = var.hush
  policy_arn = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"
}}
resource "aws_lambda_permission" "far" {{
  function_name = "job"
  action        = "lambda:InvokeFunction"
  principal     = "arn:aws:iam::{AWAY}:role/far-${{var.hush}}"
}}
resource "kubernetes_service_account" "api" {{
  metadata {{
    name      = "api"
    namespace = "shop"
  }}
}}
"""
EXPECTATION = f'[[expect]]\nwho_can = "{GET} {CANARY[:-1]}"\nonly = []\n'


@pytest.mark.parametrize(
    "slip",
    [
        lambda folder: check(folder).account("shop/api").may(GET, CANARY[:-1]),
        lambda folder: check(folder).who_can(GET, CANARY[:-1]),
        lambda folder: check(folder).who_can(GET, "*").assert_always("AwsRole/nobody"),
        lambda folder: what_can(check(folder)._run.graph.part(Access), "AwsRole/nobody"),
        lambda folder: check(write(folder, {"kubeauth.toml": EXPECTATION})),
    ],
)
def test_a_suggestion_shows_no_secret(tmp_path, slip):
    with pytest.raises(InputError, match=r"\[secret\]") as raised:
        slip(write(tmp_path, SOURCE))
    assert CANARY not in "".join(traceback.format_exception(raised.value))


def test_a_reason_speaks_of_terraform(tmp_path):
    reasons = [each["reason"] for each in check(write(tmp_path, SOURCE)).who_can(GET, "*").subjects]
    assert any(each.endswith("add the root that declares it") for each in reasons)
