"""What a role may really do on the API server, as its access is edited."""

import json

import pytest

from demo.clients import CommandFailed
from kubeauth.facts.aws import eks_mappings, iam

POLICY = "AccessPolicyAssociation"


@pytest.fixture
def role(clients, namespace):
    trust = iam.document([{"Effect": "Allow", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole"}])
    made = clients.aws("iam").create_role(RoleName=namespace, Path="/teams/", AssumeRolePolicyDocument=trust)
    return made["Role"]["Arn"]


@pytest.fixture
def rights(clients, namespace, role):
    """Which of reading and writing pods the role may do, in the test's namespace and in `default`."""

    def ask():
        answer = clients.run("aws", "eks", "get-token", "--cluster-name", namespace, "--role-arn", role)
        kubeconfig = clients.kubeconfig_for({"token": json.loads(answer)["status"]["token"]})
        found = {}
        for key, name in {"own": namespace, "default": "default"}.items():
            listed = clients.kubectl("auth", "can-i", "--list", "-n", name, kubeconfig=kubeconfig)
            if pods := [line for line in listed.splitlines() if line.startswith("pods ")]:
                found[key] = "write" if "create" in pods[0] else "read"
        return found

    return ask


def access(name, role, level, namespaces, more=""):
    return f"aws.EksAccess({name!r}, cluster_name=NS, principal_arn={role!r}, level={level!r}, " + (
        f"namespaces={namespaces}, {more})\n"
    )


def of_eks(steps):
    return [step for step in steps if step[1] != "Sleep"]


@pytest.mark.thorough
def test_an_entry_gives_exactly_what_each_edit_says(edits, role, rights):
    edits.write(access("a", role, "edit", "[NS]")).up()
    assert rights() == {"own": "write"}

    moved = access("a", role, "edit", "['default']")
    assert of_eks(edits.up(moved)) == [("create", POLICY, "a/edit/current-scope")]
    assert rights() == {"default": "write"}
    edits.program.pulumi("up", "--yes", "--skip-preview", "--refresh")
    assert rights() == {"default": "write"}

    second = access("b", role, "view", "['default']")
    edits.write(access("renamed", role, "edit", "[NS]") + second).up()
    assert rights() == {"own": "write", "default": "read"}

    edits.write(access("renamed", role + "2", "edit", "[NS]") + second)
    with pytest.raises(CommandFailed, match=r"new name|new keys"):
        edits.program.up()
    steps = of_eks(edits.up(access("b", role, "admin", "['default']")))
    assert steps[0] == ("create", POLICY, "b/admin")
    assert "AccessEntry" not in [type for _, type, _ in steps]
    assert rights() == {"default": "write"}

    edits.destroy()
    with pytest.raises(CommandFailed, match="logged in"):
        rights()


@pytest.mark.thorough
def test_a_policy_that_somebody_else_gave_the_entry_is_left_alone(edits, role, rights):
    def add(level, more=""):
        return access("a", role, level, "['default']", f"mapping='existing-entry', {more}")

    theirs = f"""
import pulumi_aws
who, stay = dict(cluster_name=NS, principal_arn={role!r}), pulumi.ResourceOptions(retain_on_delete=True)
entry = pulumi_aws.eks.AccessEntry("theirs", **who, opts=stay)
policy = pulumi_aws.eks.AccessPolicyAssociation(
    "theirs", cluster_name=entry.cluster_name, principal_arn={role!r}, opts=stay,
    policy_arn={eks_mappings.policy_arn(role, "edit")!r},
    access_scope=dict(type="namespace", namespaces=[NS]),
)
"""
    with pytest.raises(CommandFailed, match="cannot be read"):
        edits.write(add("view")).up()
    edits.write(theirs + add("view", "opts=pulumi.ResourceOptions(depends_on=[policy])")).up()
    edits.up(add("view"))  # the stack forgets the two, and EKS keeps them
    assert rights() == {"own": "write", "default": "read"}

    edits.refused(add("edit"), "would overwrite AmazonEKSEditPolicy")
    edits.destroy()
    assert rights() == {"own": "write"}


@pytest.mark.thorough
def test_aws_auth_keeps_the_rows_of_others(edits, clients, live, role, rights):
    nodes = "# nodes\n- rolearn: arn:aws:iam::123456789012:role/node\n  groups: [system:nodes]\n"
    create = ("create", "configmap", "aws-auth", "-n", "kube-system", f"--from-literal=mapRoles={nodes}")
    source = access("a", role, "edit", "[NS]", "mapping='aws-auth'")
    source += access("b", role + "2", "view", "['default']", "mapping='aws-auth'")
    try:
        clients.kubectl(*create, "--field-manager=Terraform")
        with pytest.raises(CommandFailed, match="external-aws-auth"):
            edits.write(source).up()
        clients.kubectl("delete", "configmap", "aws-auth", "-n", "kube-system")
        clients.kubectl(*create)
        edits.up(source)
        assert rights() == {"own": "write"}
        edits.destroy()
        text = live("configmap", "aws-auth", "kube-system")["data"]["mapRoles"]
        assert text.startswith(nodes)
        assert text.count("rolearn") == 3
        assert rights() == {}
    finally:
        clients.kubectl("delete", "configmap", "aws-auth", "-n", "kube-system", "--ignore-not-found")
