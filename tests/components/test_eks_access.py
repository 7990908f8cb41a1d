import sys

import pulumi
import pulumi_aws as aws
import pytest
import yaml

from kubeauth.aws import EksAccess, EksProvider
from kubeauth.facts.aws import eks_mappings
from kubeauth.facts.values import Invalid
from kubeauth.testing import run
from support import deploy

ROLE = "arn:aws:iam::111122223333:role/teams/shop"
USUAL = {"cluster_name": "prod", "principal_arn": ROLE, "level": "edit", "namespaces": ["web", "shop"]}
NODES = "# nodes\n- rolearn: arn:aws:iam::111122223333:role/node\n  groups: [system:nodes]\n"
ROW = eks_mappings.row(ROLE)


def access(**keywords):
    return deploy(EksAccess, "team", USUAL | keywords)


def test_the_entry_keeps_the_path_and_the_policy_has_exactly_the_namespaces():
    deployment = access(namespaces=lambda: ["web", pulumi.Output.from_input("shop")])
    entry, policy = deployment.one("AccessEntry"), deployment.one("AccessPolicyAssociation")
    assert entry.inputs == {"clusterName": "prod", "principalArn": ROLE, "type": "STANDARD"}
    assert policy.inputs["accessScope"] == {"type": "namespace", "namespaces": ["shop", "web"]}
    assert policy.inputs["policyArn"] == "arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy"
    assert entry.urn in policy.dependencies


def test_cluster_wide_access_in_another_partition():
    china = ROLE.replace(":aws:", ":aws-cn:")
    deployment = access(principal_arn=china, level="cluster-admin", namespaces=None, cluster_wide=True)
    policy = deployment.one("AccessPolicyAssociation").inputs
    assert policy["accessScope"] == {"type": "cluster"}
    assert policy["policyArn"] == "arn:aws-cn:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"namespaces": None, "level": "cluster-admin"}, "namespaces is missing.*cluster_wide=True"),
        ({"level": "cluster-admin"}, "level='cluster-admin' and namespaces .*cluster_wide=True"),
        ({"principal_arn": "arn:aws:sts::111122223333:assumed-role/shop/ana"}, "No group or session"),
        ({"namespaces": []}, "namespaces is empty"),
        ({"namespaces": "shop"}, "is not a list"),
        ({"namespaces": ["*"]}, "is not a Kubernetes name"),
        ({"cluster_wide": True}, "exclude each other"),
        ({"cluster_wide": "false"}, "Give True or False"),
        ({"level": "Edit"}, "Did you mean 'edit'"),
        ({"principal_arn": "arn:aws:iam::111122223333:group/team"}, "No group or session"),
        ({"principal_arn": "arn:aws:iam::111122223333:role/aws-service-role/a/b"}, "service-linked"),
    ],
)
def test_bad_input_is_refused(keywords, message):
    with pytest.raises(pulumi.RunError, match=f"EksAccess 'team': .*{message}"):
        access(**keywords)


def test_options_for_an_entry_that_another_component_declares_get_a_warning():
    def program(owner):
        for name, level in {"a": "edit", "b": "view"}.items():
            children = {"entry": {"opts": pulumi.ResourceOptions(protect=True)}} if name == owner else None
            EksAccess(name, **USUAL | {"level": level}, children=children)

    assert run(lambda: program("a")).warnings == ()
    (warning,) = run(lambda: program("b")).warnings
    assert "children['entry'] has no effect, because EksAccess 'a' declares" in warning


def test_two_levels_share_one_entry_and_one_level_twice_is_refused():
    def program(second, **keywords):
        role = aws.iam.Role("team", assume_role_policy="{}")
        EksAccess("a", **USUAL | {"principal_arn": role.arn})
        EksAccess("b", **USUAL | {"principal_arn": role.arn, "level": second} | keywords)

    deployment = run(lambda: program("view"))
    entry = deployment.one("AccessEntry").urn
    assert [entry in each.dependencies for each in deployment.of_type("AccessPolicyAssociation")] == [
        True
    ] * 2
    with pytest.raises(pulumi.RunError, match="Give all the namespaces of that level to one"):
        run(lambda: program("edit"))
    with pytest.raises(pulumi.RunError, match="existing-entry"):
        run(lambda: program("view", cluster_name=pulumi.Output.from_input("prod")))


def test_a_provider_waits_for_its_access_and_is_not_made_from_the_policy():
    def program():
        team = EksAccess("team", **USUAL)
        EksProvider(
            "eks", cluster_name=team.cluster_name, role_arn=team.principal_arn, command=sys.executable
        )

    deployment = run(program)
    wait, policy = deployment.one("Sleep"), deployment.one("AccessPolicyAssociation")
    assert deployment.one("pulumi:providers:kubernetes").dependencies == {wait.urn}
    assert policy.urn in wait.dependencies
    assert not any(wait.property_dependencies.values())


def test_aws_auth_gets_a_row_without_the_path_whose_group_is_bound():
    deployment = access(mapping="aws-auth")
    patch = deployment.one("ConfigMapPatch")
    (row,) = yaml.safe_load(patch.inputs["data"]["mapRoles"])
    assert row["rolearn"] == "arn:aws:iam::111122223333:role/shop"
    assert patch.options.retain_on_delete
    assert [each.inputs["subjects"][0]["name"] for each in deployment.of_type("RoleBinding")] == row[
        "groups"
    ] * 2
    assert access(mapping="external-aws-auth").of_type("ConfigMapPatch") == []


@pytest.mark.parametrize("text", ["", "[]", NODES, '[{"rolearn": "a", "username": "007"}]', "  - rolearn: a"])
def test_a_row_is_added_once_and_the_others_stay(text):
    merged = eks_mappings.with_rows({"mapRoles": text, "mapUsers": "[]"}, [ROW, ROW])
    assert yaml.safe_load(merged["mapRoles"]) == [*(yaml.safe_load(text) or ()), ROW]
    assert merged["mapUsers"] == "[]"
    assert eks_mappings.with_rows(merged, [ROW]) == merged


@pytest.mark.parametrize(
    ("text", "message"),
    [("rolearn: a", "Repair it"), ("- [", "Repair it"), (f"- roleARN: {ROW['rolearn']}", "Add the group")],
)
def test_a_text_that_cannot_safely_take_the_row_is_refused(text, message):
    with pytest.raises(Invalid, match=message):
        eks_mappings.with_rows({"mapRoles": text}, [ROW])
