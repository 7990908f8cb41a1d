import json
import sys
import time

import jwt
import pytest
from botocore.exceptions import ClientError
from cryptography.hazmat.primitives.asymmetric import rsa

from demo.logins import ROLE_ANNOTATION, STS_AUDIENCE, annotated_role
from kubeauth.facts.aws import iam, irsa
from kubeauth.facts.aws.iam_evaluation import Decision, Request
from kubeauth.sandbox import api_client, stored_roles
from kubeauth.sandbox.layout import OIDC_PROVIDER
from support import cases


@pytest.mark.thorough
def test_sts_agrees_with_every_known_trust_verdict(sandbox, clients):
    layout, roles, sts = sandbox.layout, clients.aws("iam"), clients.aws("sts")
    wrong = []
    for number, row in enumerate(cases("trust-verdicts")):
        namespace, account = row["namespace"], row["service_account"]
        api_client.request(layout, "/api/v1/namespaces", {"metadata": {"name": namespace}})
        api_client.request(
            layout, f"/api/v1/namespaces/{namespace}/serviceaccounts", {"metadata": {"name": account}}
        )
        trust = json.dumps(row["trust"]).replace("111122223333", OIDC_PROVIDER.account)
        arn = roles.create_role(RoleName=f"verdict-{number}", AssumeRolePolicyDocument=trust)["Role"]["Arn"]
        token = api_client.account_token(layout, namespace, account, STS_AUDIENCE)
        try:
            sts.assume_role_with_web_identity(RoleArn=arn, RoleSessionName="pod", WebIdentityToken=token)
            answer = "allowed"
        except ClientError as error:
            answer = error.response["Error"]["Code"]
        roles.delete_role(RoleName=f"verdict-{number}")
        if answer != ("allowed" if row["allowed"] else "AccessDenied"):
            wrong.append((number, answer))
    assert wrong == []


@pytest.fixture
def role_arn(clients, namespace):
    clients.kubectl("create", "serviceaccount", "api", f"--namespace={namespace}")
    trust = irsa.trust_policy(
        [irsa.Trusted(OIDC_PROVIDER, namespace, "api")], STS_AUDIENCE, iam.TRUST_POLICY_QUOTA
    )
    return clients.aws("iam").create_role(RoleName=namespace, AssumeRolePolicyDocument=trust)["Role"]["Arn"]


def test_boto3_finds_the_web_identity_as_in_a_pod(clients, namespace, role_arn):
    token_file = clients.file(clients.account_token(namespace, "api", STS_AUDIENCE))
    clients.env |= {"AWS_ROLE_ARN": role_arn, "AWS_WEB_IDENTITY_TOKEN_FILE": str(token_file)}
    code = "import boto3; print(boto3.client('sts').get_caller_identity()['Arn'])"
    assert f":assumed-role/{namespace}/" in clients.run(sys.executable, "-c", code)


def test_sts_refuses_tokens_that_aws_would(sandbox, clients, namespace, role_arn):
    good = clients.account_token(namespace, "api", STS_AUDIENCE)
    claims, header = jwt.decode(good, options={"verify_signature": False}), jwt.get_unverified_header(good)
    cluster_key = sandbox.layout.pki("service-accounts.key").read_text()
    refused = [
        (role_arn, clients.account_token(namespace, "api"), "Incorrect token audience"),
        (role_arn, jwt.encode(claims, rsa.generate_private_key(65537, 2048), headers=header), "Signature"),
        (
            role_arn,
            jwt.encode(claims | {"exp": int(time.time()) - 5}, cluster_key, headers=header),
            "ExpiredToken",
        ),
        (role_arn, jwt.encode(claims | {"iss": "https://other"}, cluster_key, headers=header), "issuer"),
        (role_arn, "not-a-token", "InvalidIdentityToken"),
        (f"{role_arn}-missing", good, "AccessDenied"),
        (role_arn.replace("role/", "role/other-path/"), good, "AccessDenied"),
        (role_arn.replace(OIDC_PROVIDER.account, "555555555555"), good, "No OpenIDConnect provider"),
    ]
    assert clients.assume_role(role_arn, good)["SessionToken"]
    for arn, token, reason in refused:
        with pytest.raises(ClientError, match=reason):
            clients.assume_role(arn, token)


def test_patching_takes_over_the_annotation_and_leaves_the_account(clients, program, namespace):
    here = f"--namespace={namespace}"
    clients.kubectl("create", "serviceaccount", "api", here)
    clients.kubectl("annotate", "serviceaccount", "api", here, f"{ROLE_ANNOTATION}=old", "owner=helm")
    program.write(f"""
        from kubeauth.aws import IrsaRole
        api = IrsaRole(
            "api", oidc_provider_arn=sandbox("OIDC_PROVIDER_ARN"), namespace="{namespace}",
            service_account="api", service_account_mode="patch", path="/shop/", tags={{"team": "shop"}},
            managed_policy_arns=["arn:aws:iam::aws:policy/AdministratorAccess"],
            permissions_boundary="arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess",
        )
        pulumi.export("role", api.role_name)
    """).up()
    assert annotated_role(clients, namespace, "api")["SessionToken"]
    role = stored_roles.load(clients.aws("iam"), program.outputs()["role"])
    assert role.decide(Request("s3:GetObject")) is Decision.ALLOW
    assert role.decide(Request("s3:PutObject")) is Decision.IMPLICIT_DENY
    program.pulumi("destroy", "--yes", "--skip-preview")
    left = json.loads(clients.kubectl("get", "serviceaccount", "api", here, "-ojson"))
    assert left["metadata"]["annotations"]["owner"] == "helm"


@pytest.mark.thorough
def test_the_second_hop_works_and_a_new_role_restarts_the_pod(clients, program, namespace):
    source = f"""
        import pulumi_aws as aws
        from kubeauth.aws import ExternalDnsWithRole
        there = aws.Provider("zones", assume_roles=[{{"role_arn": "arn:aws:iam::999999999999:role/admin"}}])
        zone = aws.route53.Zone("zone", name="example.net", opts=ResourceOptions(provider=there))

        dns = ExternalDnsWithRole(
            "dns", oidc_provider_arn=sandbox("OIDC_PROVIDER_ARN"), owner_id="test", role_name="ROLE",
            namespace="{namespace}", create_namespace=False, zones_provider=there, zones_external_id="agreed",
            zones=[{{"id": zone.zone_id, "domain": "example.net"}}],
            skip_await=True,
        )
    """

    def hop(external_id):
        """As the pod would, from what the cluster says."""
        found = clients.kubectl("get", "deployment", "external-dns", f"--namespace={namespace}", "-ojson")
        template = json.loads(found)["spec"]["template"]
        flags = dict(each.partition("=")[::2] for each in template["spec"]["containers"][0]["args"])
        keys = clients.aws("sts", annotated_role(clients, namespace, "external-dns")).assume_role(
            RoleArn=flags["--aws-assume-role"],
            RoleSessionName="pod",
            ExternalId=external_id or flags["--aws-assume-role-external-id"],
        )["Credentials"]
        zones = clients.aws("route53", keys).list_hosted_zones()["HostedZones"]
        assert [zone["Id"] for zone in zones] == [f"/hostedzone/{flags['--zone-id-filter']}"]
        return template["metadata"]["annotations"]

    program.write(source.replace("ROLE", f"{namespace}-a")).up()
    before = hop(None)
    with pytest.raises(ClientError, match="AccessDenied"):
        hop("guessed")
    program.write(source.replace("ROLE", f"{namespace}-b")).up()
    assert set(hop(None).values()).isdisjoint(before.values())
