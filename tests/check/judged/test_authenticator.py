"""What aws-iam-authenticator was seen to make of aws-auth. `make test-judges` compares many more."""

import pytest
import yaml

from exports import NOW, Stack
from kubeauth.check import engine
from kubeauth.check.graph.cluster_access.access import place_of
from kubeauth.check.graph.cluster_access.principals import access_of
from kubeauth.check.inputs import parse
from kubeauth.check.values import Known
from kubeauth.facts.aws import eks_mappings
from kubeauth.facts.values import Invalid

ROLE, USER = (f"arn:aws:iam::012345670123:{each}" for each in ("role/ops", "user/dev"))


def accesses(data, principals):
    stack = Stack("irsa-trust-action").set("Cluster", "accessConfig", {"authenticationMode": "CONFIG_MAP"})
    stack.add_object("ConfigMap", "kube-system/aws-auth", data=data)
    graph = engine.link([parse(str(stack), "stack")], NOW).graph
    (cluster,) = graph.clusters.of_cloud("aws")
    return {each: access_of(graph, "aws", Known(each), place_of(cluster)) for each in principals}


def roles(*rows):
    return {"mapRoles": yaml.safe_dump([{"rolearn": ROLE, **each} for each in rows])}


def users(arn, **fields):
    return {"mapUsers": yaml.safe_dump([{"userarn": arn, **fields}])}


@pytest.mark.parametrize(
    ("principal", "data", "mapped"),
    [
        (ROLE, roles({"groups": ["a"]}), ["", "a"]),
        (ROLE, roles({"username": 7, "groups": ["a", 7]}), ["", "a"]),
        (ROLE, roles({"groups": ["a"]}, {"username": "late", "groups": "b"}), ["late"]),
        (ROLE, roles({"username": "ops", "groups": {"a": "b"}}), ["ops"]),
        (ROLE, roles({"username": "role"}) | users(ROLE, username="user"), ["role"]),
        (USER, users(USER, username="system:node:{{EC2PrivateDNSName}}"), None),
        (ROLE.replace("/", "/teams/"), {"mapAccounts": "- 012345670123"}, [ROLE]),
        (ROLE, {"mapAccounts": '"012345670123"'}, None),
    ],
)
def test_the_user_and_the_groups(principal, data, mapped):
    access = accesses(data, [principal])[principal]
    assert access.gets_in.verdict == ("yes" if mapped else "no")
    assert mapped is None or [each.spelled for each in (access.user, *access.groups)] == mapped


@pytest.mark.parametrize(
    ("principal", "data"),
    [
        (ROLE, users(ROLE, groups=["a"])),
        (USER, roles({"rolearn": USER, "groups": ["a"]})),
        (ROLE, roles({"groups": eks_mappings.group(ROLE)})),
        (ROLE, {"mapUsers": f"- userarn: {ROLE}\n---\n"}),
    ],
)
def test_no_row_is_added_where_another_names_the_principal(principal, data):
    with pytest.raises(Invalid, match="this principal"):
        eks_mappings.with_rows(data, [eks_mappings.row(principal)])


def test_a_list_that_is_written_anew_keeps_the_types_of_its_values():
    text = "  - &first {rolearn: a, username: null, groups: [7, '8']}\n  - {<<: *first, rolearn: b}\n"
    merged = eks_mappings.with_rows({"mapRoles": text}, [eks_mappings.row(ROLE)])
    assert yaml.safe_load(merged["mapRoles"]) == [*yaml.safe_load(text), eks_mappings.row(ROLE)]
