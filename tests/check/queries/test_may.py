"""`may` and `can_assume`, as a policy test asks them."""

import pytest

from aws_estates import AWAY, DATA, PODS, Estate, allow, arn, to, token, trusting
from azure_ids import VAULT
from cloud_grants import Azure
from kubeauth.check.resources import InputError
from kubeauth.testing import check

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
