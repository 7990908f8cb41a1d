"""Edits of a service account's owner, from a stack that the release deployed."""

import json

import pytest

from exports import Result

ROLE = "eks.amazonaws.com/role-arn"


def irsa(name, account, more=""):
    return (
        f"aws.IrsaRole({name!r}, oidc_provider_arn=OIDC, namespace=NS, service_account={account!r}, {more})\n"
    )


def mode(name):
    return f"service_account_mode={name!r}"


@pytest.fixture
def accounts(clients, namespace):
    def by_name():
        listed = json.loads(clients.kubectl("get", "serviceaccounts", "-n", namespace, "--output=json"))
        return {
            each["metadata"]["name"]: each
            for each in listed["items"]
            if each["metadata"]["name"] != "default"
        }

    return by_name


def uids(accounts):
    return {name: each["metadata"]["uid"] for name, each in accounts.items()}


@pytest.mark.both_clis
@pytest.mark.parametrize("preview", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_an_account_outlives_a_change_of_its_mode_or_its_owner(edits, accounts, preview):
    edits.release(
        irsa("a", "patched")
        + irsa("b", "external")
        + irsa("c", "renamed")
        + irsa("d", "handed")
        + irsa("e", "unpatched", mode("patch"))
    )
    before = accounts()
    edited = (
        irsa("a", "patched", mode("patch"))
        + irsa("b", "external", mode("external"))
        + irsa("new-c", "renamed")
        + irsa("d", "handed", mode("external"))
        + "import pulumi_aws; pulumi_aws.get_caller_identity()  # lets the others run on\n"
        + "gcp.GkeWorkloadIdentity('g', workload_pool=POOL, namespace=NS, service_account='handed')\n"
        + irsa("e", "unpatched", mode("external"))
    )
    steps = edits.up(edited, preview=preview)
    after = accounts()
    assert uids(after) == uids(before)
    assert [step for step in steps if step[0] != "update" and "Account" in step[1]] == []
    for name in ("patched", "external", "unpatched"):
        assert after[name]["metadata"]["annotations"][ROLE] == before[name]["metadata"]["annotations"][ROLE]
    assert ":role/new-c" in after["renamed"]["metadata"]["annotations"][ROLE]
    assert ROLE not in after["handed"]["metadata"].get("annotations", {})

    # The way back needs no import. Only the accounts that are created again go with the stack.
    edits.up(edited.replace(irsa("b", "external", mode("external")), irsa("b", "external")))
    assert uids(accounts()) == uids(before)
    edits.destroy()
    assert accounts().keys() == {"patched", "unpatched"}


@pytest.mark.both_clis
def test_an_update_keeps_what_others_put_on_the_account(edits, clients, namespace, accounts):
    def declared(annotations):
        return irsa("api", "api", f"service_account_annotations={annotations!r}")

    def on_account(*arguments):
        clients.kubectl(arguments[0], "serviceaccount", "api", "-n", namespace, *arguments[1:])

    def shown():
        account = accounts()["api"]
        annotations = account["metadata"]["annotations"]
        further = {key: value for key, value in annotations.items() if "/" not in key}
        return further, account["metadata"].get("labels"), account.get("imagePullSecrets")

    edits.release(declared({"ours": "1", "dropped": "1"}))
    on_account("patch", '--patch={"imagePullSecrets": [{"name": "registry"}]}')
    on_account("annotate", "theirs=1", "withdrawn=1")
    on_account("label", "team=shop")
    edits.up(declared({"ours": "2"}))
    kept = ({"team": "shop"}, [{"name": "registry"}])
    assert shown() == ({"ours": "2", "theirs": "1", "withdrawn": "1"}, *kept)
    assert Result(edits.program.pulumi("stack", "export")).findings == set()

    on_account("annotate", "--overwrite", "theirs=2", "withdrawn-")
    edits.up(declared({}))
    assert shown() == ({"theirs": "2"}, *kept)


@pytest.mark.both_clis
def test_destroying_a_patch_does_not_bring_back_its_account(edits, clients, namespace, accounts):
    clients.kubectl("create", "serviceaccount", "api", "-n", namespace)
    edits.up(irsa("api", "api", mode("patch")))
    clients.kubectl("delete", "serviceaccount", "api", "-n", namespace)
    edits.destroy()
    assert accounts() == {}


def test_a_hand_over_that_would_delete_the_account_is_refused(edits):
    edits.release(irsa("a", "one", mode("create")) + irsa("b", "two", mode("external")))
    pod = "gcp.GkeWorkloadIdentity({!r}, workload_pool=POOL, namespace=NS, service_account={!r})\n".format
    edits.up(pod("a", "one") + pod("b", "two"))
    edits.refused(pod("a", "two") + pod("b", "one"), "would take over what '[ab]' has now.*two deploys")
