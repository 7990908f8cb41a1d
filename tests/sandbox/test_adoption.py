"""The steps of docs/guides/adoption.md, with the real engine."""

import json
import sys

import pytest
from botocore.exceptions import ClientError

from demo.clients import CommandFailed
from demo.logins import ROLE_ANNOTATION, annotated_role
from kubeauth.facts.aws import iam
from kubeauth.facts.aws.iam_evaluation import Decision, Principal, Request, evaluate
from kubeauth.sandbox import stored_roles
from kubeauth.sandbox.layout import OIDC_PROVIDER

READ_ONLY = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"
SEND = {"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "*"}
CLUSTER = f"arn:aws:eks:eu-west-1:{OIDC_PROVIDER.account}:cluster/prod"


def old_trust(namespace):
    """Unlike IrsaRole's, it does not pin the audience."""
    subject = {f"{OIDC_PROVIDER.issuer}:sub": f"system:serviceaccount:{namespace}:api"}
    statement = {
        "Effect": "Allow",
        "Principal": {"Federated": OIDC_PROVIDER.arn},
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Condition": {"StringEquals": subject},
    }
    return iam.document([statement])


def component(namespace, extra, kind="IrsaRole", login='oidc_provider_arn=sandbox("OIDC_PROVIDER_ARN")'):
    return f"""
        from kubeauth.aws import {kind}
        api = {kind}(
            "api", {login}, namespace="{namespace}", service_account="api",
            statements=[{SEND}], managed_policy_arns=["{READ_ONLY}"], {extra}
        )
    """


def identity(clients, namespace):
    """What would differ after a replacement. Getting it takes a login."""
    account = json.loads(
        clients.kubectl("get", "serviceaccount", "api", f"--namespace={namespace}", "-ojson")
    )
    assert annotated_role(clients, namespace, "api")["SessionToken"]
    name = account["metadata"]["annotations"][ROLE_ANNOTATION].rpartition("/")[2]
    roles = clients.aws("iam")
    role = roles.get_role(RoleName=name)["Role"]
    return {
        "account": account["metadata"]["uid"],
        "name": name,
        "role": (role["Arn"], role["RoleId"]),
        "inline": roles.list_role_policies(RoleName=name)["PolicyNames"],
        "managed": roles.list_attached_role_policies(RoleName=name)["AttachedPolicies"],
    }


def operations(program):
    return {operation for operation, kind, _ in program.planned() if kind not in ("IrsaRole", "Stack")}


def test_hand_written_resources_are_taken_over_by_alias(clients, program, namespace):
    program.write(f"""
        import pulumi_aws as aws
        keep = ResourceOptions(protect=True)
        role = aws.iam.Role(
            "api-role", name="{namespace}", path="/shop/", opts=keep,
            assume_role_policy={old_trust(namespace)!r},
        )
        aws.iam.RolePolicy("api-send", role=role.name, policy={iam.document([SEND])!r}, opts=keep)
        aws.iam.RolePolicyAttachment("api-read", role=role.name, policy_arn="{READ_ONLY}", opts=keep)
        marks = {{"{ROLE_ANNOTATION}": role.arn}}
        metadata = {{"name": "api", "namespace": "{namespace}", "annotations": marks}}
        k8s.core.v1.ServiceAccount("api-account", metadata=metadata, opts=keep)
    """).up()
    before = identity(clients, namespace)
    children = {
        "role": {"was": "api-role"},
        "policy": {"was": "api-send"},
        "attachments/aws/AmazonS3ReadOnlyAccess": {"was": "api-read"},
        "service_account": {"was": "api-account"},
    }
    protect = "opts=ResourceOptions(protect=True)"
    for slip in (
        f"children={children | {'role': {'was': 'api'}}}",
        f"children={children}, role_name='other'",
    ):
        with pytest.raises(CommandFailed, match="protect"):
            program.write(component(namespace, f"{slip}, {protect}")).pulumi("up", "--yes")

    program.write(component(namespace, f"children={children}, {protect}"))
    assert operations(program) == {"update"}
    program.up()
    assert identity(clients, namespace) == before
    assert ":aud" in json.dumps(stored_roles.load(clients.aws("iam"), namespace).trust)
    program.write(component(namespace, protect))
    assert program.planned() == set()


@pytest.mark.thorough
def test_resources_outside_pulumi_are_taken_over_by_import(tier, clients, program, namespace):
    roles = clients.aws("iam")
    made = roles.create_role(RoleName=namespace, Path="/shop/", AssumeRolePolicyDocument=old_trust(namespace))
    roles.put_role_policy(RoleName=namespace, PolicyName="send", PolicyDocument=iam.document([SEND]))
    roles.attach_role_policy(RoleName=namespace, PolicyArn=READ_ONLY)
    here = f"--namespace={namespace}"
    clients.kubectl("create", "serviceaccount", "api", here)
    clients.kubectl("annotate", "serviceaccount", "api", here, f"{ROLE_ANNOTATION}={made['Role']['Arn']}")
    before = identity(clients, namespace)

    # The sandbox's CLI imports only what is as the program says, so the trust changes in a second step.
    later = [] if tier.current_cli else ["assumeRolePolicy"]
    children = f"""children={{
        "role": {{"import_id": "{namespace}", "opts": ResourceOptions(ignore_changes={later})}},
        "policy": {{"import_id": "{namespace}:send"}},
        "attachments/aws/AmazonS3ReadOnlyAccess": {{"import_id": "{namespace}/{READ_ONLY}"}},
        }}, service_account_mode="patch" """
    with pytest.raises(CommandFailed, match=r"may not be replaced|inputs to import do not match"):
        program.write(component(namespace, f"{children}, role_name='other'")).up()
    program.write(component(namespace, children)).pulumi("up", "--yes")
    assert identity(clients, namespace) == before
    program.write(component(namespace, 'service_account_mode="patch"'))
    assert program.planned() == ({("update", "Role", "api")} if later else set())
    program.up()
    assert identity(clients, namespace) == before
    assert ":aud" in json.dumps(stored_roles.load(roles, namespace).trust)


@pytest.mark.thorough
def test_a_role_moves_from_irsa_to_pod_identity_with_both_logins_in_between(clients, program, namespace):
    def admits_pods(name):
        tags = {
            "eks-cluster-arn": CLUSTER,
            "kubernetes-namespace": namespace,
            "kubernetes-service-account": "api",
        }
        context = {f"aws:RequestTag/{key}": value for key, value in tags.items()}
        request = Request("sts:AssumeRole", "*", context, Principal("Service", ("pods.eks.amazonaws.com",)))
        return evaluate([stored_roles.load(clients.aws("iam"), name).trust], request) is Decision.ALLOW

    program.write(component(namespace, "")).up()
    before = identity(clients, namespace)
    assert not admits_pods(before["name"])
    moved = ("PodIdentityRole", f'cluster_arn="{CLUSTER}"')
    program.write(component(namespace, 'irsa_oidc_provider_arn=sandbox("OIDC_PROVIDER_ARN")', *moved))
    assert program.planned() == {
        ("update", "Role", "api"),
        ("create", "PodIdentityAssociation", "api"),
        ("create", "Sleep", "api"),
    }
    program.up()
    assert identity(clients, namespace) == before
    assert admits_pods(before["name"])
    program.write(component(namespace, "", *moved))
    assert program.planned() == {("update", "Role", "api"), ("update", "ServiceAccount", "api")}
    program.up()
    assert admits_pods(before["name"])
    with pytest.raises(ClientError, match="AccessDenied"):
        clients.assume_role(before["role"][0], clients.account_token(namespace, "api", "sts.amazonaws.com"))


@pytest.mark.thorough
def test_external_dns_moves_to_pod_identity_and_keeps_both_roles(program, namespace):
    source = f"""
        import pulumi_aws as aws
        from kubeauth.aws import ExternalDnsWithRole
        there = aws.Provider("zones", assume_roles=[{{"role_arn": "arn:aws:iam::999999999999:role/admin"}}])
        ExternalDnsWithRole(
            "dns", oidc_provider_arn=sandbox("OIDC_PROVIDER_ARN"), owner_id="test", zones_provider=there,
            namespace="{namespace}", create_namespace=False, zones=[{{"id": "Z1", "domain": "example.net"}}],
            skip_await=True,
        )
    """
    program.write(source).up()
    program.write(source.replace("skip_await", f'cluster_arn="{CLUSTER}", skip_await'))
    assert program.planned() == {
        ("create", "PodIdentityAssociation", "dns"),
        ("create", "Sleep", "dns"),
        ("update", "Role", "dns"),
        ("update", "Role", "dns-zones"),
        ("update", "RolePolicy", "dns-assume"),
        ("update", "Deployment", "dns"),
    }

    # In one step, and back again.
    at_once = source.replace('oidc_provider_arn=sandbox("OIDC_PROVIDER_ARN")', f'cluster_arn="{CLUSTER}"')
    for changed, association in ((at_once, "create"), (source, "delete")):
        steps = program.write(changed).planned()
        assert {each for each in steps if each[0] != "update"} == {
            (association, "PodIdentityAssociation", "dns"),
            (association, "Sleep", "dns"),
        }
        program.up()


def test_without_a_webhook_the_outputs_are_all_that_a_pod_needs(clients, program, namespace):
    pod = """
        no_wait = {"pulumi.com/skipAwait": "true"}
        k8s.core.v1.Pod(
            "api",
            metadata={"name": "api", "namespace": api.namespace, "annotations": no_wait},
            spec={
                "service_account_name": api.service_account_name,
                "automount_service_account_token": False,
                "volumes": [api.pod_volume],
                "containers": [
                    {"name": "a", "image": "a", "env": api.pod_env, "volume_mounts": [api.pod_volume_mount]}
                ],
            },
        )
    """
    program.write(component(namespace, "") + pod).up()
    spec = json.loads(clients.kubectl("get", "pod", "api", f"--namespace={namespace}", "-ojson"))["spec"]
    # As a kubelet would, under a scratch root.
    root, container = clients.scratch(), spec["containers"][0]
    source = spec["volumes"][0]["projected"]["sources"][0]["serviceAccountToken"]
    folder = root / container["volumeMounts"][0]["mountPath"].lstrip("/")
    folder.mkdir(parents=True)
    (folder / source["path"]).write_text(clients.account_token(namespace, "api", source["audience"]))
    clients.env |= {each["name"]: each["value"] for each in container["env"]}
    clients.env["AWS_WEB_IDENTITY_TOKEN_FILE"] = f"{root}{clients.env['AWS_WEB_IDENTITY_TOKEN_FILE']}"
    code = "import boto3; print(boto3.client('sts').get_caller_identity()['Arn'])"
    assert ":assumed-role/api-" in clients.run(sys.executable, "-c", code)
