"""Edits of attachments, members and roles, from a stack that the release deployed."""

import pytest

from kubeauth.sandbox.plugins.gcp import stored

POLICIES = """
import pulumi_aws, pulumi_gcp
document = '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]}'
one, two = (pulumi_aws.iam.Policy(each, name=f"{NS}-{each}", policy=document).arn for each in ("one", "two"))
read = gcp.grants.storage_read

def role(name="api", **keywords):
    account = {"namespace": NS, "service_account": "aws", "service_account_mode": "external"}
    return aws.IrsaRole(name, oidc_provider_arn=OIDC, **account, **{"role_name": NS, **keywords})

def google(name="api", **keywords):
    return gcp.GkeWorkloadIdentity(name, workload_pool=POOL, namespace=NS, service_account="api", **keywords)

def by_hand(role, google):
    pulumi_aws.iam.RolePolicyAttachment("mine", role=role.role_name, policy_arn=one)
    pulumi_gcp.storage.BucketIAMMember("mine", bucket="one", role=read("one").role, member=google.member)
"""


@pytest.fixture
def granted(sandbox, clients, namespace):
    """The policies of the role, and the buckets that the account may read."""

    def now(role=namespace):
        attached = clients.aws("iam").list_attached_role_policies(RoleName=role)["AttachedPolicies"]
        with stored(sandbox.layout) as google:
            bindings = [each.split()[1] for each in google["bindings"] if f"/ns/{namespace}/" in each]
        return sorted(each["PolicyName"].removeprefix(f"{namespace}-") for each in attached), bindings

    return now


def both(keys, name="api"):
    """`keys` gives `one` or `two` for each key."""
    policies = ", ".join(f"{key!r}: {thing}" for key, thing in keys.items())
    buckets = ", ".join(f"{key!r}: read({thing!r})" for key, thing in keys.items())
    role = f"role({name!r}, managed_policy_arns={{{policies}}})"
    return f"{POLICIES}made = {role}, google({name!r}, grants={{{buckets}}})\n"


ONE, ALL, NONE = (["one"], ["one"]), (["one", "two"], ["one", "two"]), ([], [])


@pytest.mark.both_clis
@pytest.mark.parametrize("preview", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_a_new_key_or_component_name_changes_nothing(edits, granted, preview):
    edits.release(both({"a": "one", "b": "two"}))
    renamed = both({"x": "one", "b": "two"})
    assert edits.write(renamed).planned() == set()
    assert edits.up(renamed, preview=preview) == []
    assert edits.up(both({"x": "one", "y": "two"}, "web"), preview=preview) == []
    assert granted() == ALL
    edits.up(both({"x": "one"}, "web"))
    assert granted() == ONE


@pytest.mark.thorough
def test_keys_that_trade_their_grants_are_refused(edits, granted):
    edits.release(both({"a": "one", "b": "two"}))
    edits.refused(both({"a": "two", "b": "one"}), "would take over what .* has now")
    edits.refused(both({"a": "two", "c": "one"}), "give both entries new keys", preview=True)
    assert granted() == ALL

    # One entry takes the grant of another, which is removed.
    edits.up(both({"a": "two"}))
    assert granted() == (["two"], ["two"])
    edits.up(both({}))
    assert granted() == NONE


@pytest.mark.both_clis
def test_a_grant_outlives_a_second_declaration_of_it(edits, granted):
    edits.release(both({"a": "one"}) + "by_hand(*made)")
    assert edits.up(both({"a": "one"})) == []
    assert granted() == ONE
    edits.up(both({}))
    assert granted() == NONE


def test_a_hand_written_grant_outlives_ours(edits, granted):
    edits.release(both({"a": "one"}) + "by_hand(*made)")
    assert edits.up(both({}) + "by_hand(*made)") == []
    assert granted() == ONE
    edits.up(both({}))
    assert granted() == NONE


@pytest.mark.slow
def test_a_hand_written_member_outlives_the_whole_component(edits, granted):
    edits.release(both({"a": "one"}) + "by_hand(*made)")
    assert edits.up(both({"a": "one"}) + "by_hand(*made)") == []
    member = next(
        inputs["member"] for urn, (_, inputs) in edits.resources().items() if urn.endswith("Member::mine")
    )
    edits.up(POLICIES + f"by_hand(role(), type('Gone', (), {{'member': {member!r}}}))")
    assert granted() == ONE


def test_a_role_is_deleted_only_after_its_successor_is_ready(edits, granted, namespace):
    def declared(keywords):
        return POLICIES + f"role(managed_policy_arns={{'a': one}}, {keywords})"

    edits.release(declared(""))
    edits.refused(declared("path='/team/'"), "would have to be deleted first.*give the role another name")
    steps = edits.up(declared("path='/team/', role_name=NS + '-next'"))
    assert [step[:2] for step in steps if step[0] != "replace"] == [
        ("create-replacement", "Role"),
        ("create-replacement", "RolePolicyAttachment"),
        ("delete-replaced", "RolePolicyAttachment"),
        ("delete-replaced", "Role"),
    ]
    assert granted(f"{namespace}-next")[0] == ["one"]


@pytest.mark.slow
def test_a_changed_grant_is_not_retained_for_the_twin_that_it_had(edits, sandbox, namespace):
    def declared(bucket):
        mine = "pulumi_gcp.storage.BucketIAMMember('mine', bucket='one', role=read('one').role, member=who)"
        return f"{POLICIES}who = google(grants={{'a': read({bucket!r})}}).member\n{mine}\n"

    edits.write(declared("one")).up()
    edits.write(declared("one")).up()
    edits.write(declared("two")).up()
    edits.destroy()
    with stored(sandbox.layout) as google:
        assert [each for each in google["bindings"] if f"/ns/{namespace}/" in each] == []


@pytest.mark.slow
def test_a_hand_written_twin_can_be_renamed_with_an_alias(edits, granted):
    def declared(rest):
        made = "made = role(managed_policy_arns={'a': one})\n"
        mine = f"pulumi_aws.iam.RolePolicyAttachment({rest}, role=made.role_name, policy_arn=one)"
        return POLICIES + made + mine

    edits.release(declared("'mine'"))
    assert edits.up(declared("'new', opts=ResourceOptions(aliases=[pulumi.Alias(name='mine')])")) == []
    assert granted()[0] == ["one"]
