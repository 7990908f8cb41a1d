"""Whatever the AWS components make works, and stops working when one link is changed."""

import json

import pulumi
import pulumi_aws as aws
import pulumi_kubernetes as kubernetes
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exports import Stack, expect
from kubeauth.aws import EksProvider, ExternalDnsWithRole, IrsaRole, PodIdentityRole, create_oidc_provider
from kubeauth.check.adapters.pulumi.aws_previews import OIDC_PROVIDER
from kubeauth.testing import check
from transformed import check_transformed

READ = {"Action": "s3:GetObject", "Resource": "*"}
# None is "default", nor a word that a changed link is looked for by.
names = st.from_regex(r"z([a-z0-9-]{0,12}[a-z0-9])?", fullmatch=True)
setups = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["irsa", "no webhook", "pod identity", "moving", "target"]),
        "region": st.sampled_from(["eu-west-1", "cn-north-1", "us-gov-west-1"]),
        "cluster": st.sampled_from(["declared", "looked up"]),
        "provider": st.booleans(),
        "namespace": names,
        "service_account": names,
        "service_account_mode": st.sampled_from(["create", "patch", "external"]),
        "path": st.sampled_from([None, "/a/b/"]),
    }
)


def platform(cluster="declared", provider=True):
    """The cluster's ARN, its OIDC provider's, and the options that deploy to it."""
    if cluster == "declared":
        found = aws.eks.Cluster("c", name="prod", role_arn="x", vpc_config={"subnet_ids": []})
    else:
        found = aws.eks.get_cluster_output(name="prod")
    aws.eks.Addon("agent", cluster_name=found.name, addon_name="eks-pod-identity-agent")
    oidc = create_oidc_provider("oidc", issuer_url=found.identities[0].oidcs[0].issuer)
    there = EksProvider("eks", cluster_name=found.name).provider if provider else None
    return found.arn, oidc.arn, there


def declare(setup):
    cluster_arn, oidc_arn, there = platform(setup["cluster"], setup["provider"])
    kind, direct = setup["kind"], pulumi.ResourceOptions(provider=there)
    shared = {key: setup[key] for key in ("namespace", "service_account", "service_account_mode", "path")}
    shared |= {"statements": [READ], "opts": pulumi.ResourceOptions(providers=[there] if there else [])}
    if kind in ("irsa", "no webhook"):
        identity = IrsaRole("api", oidc_provider_arn=oidc_arn, **shared)
    else:
        other = aws.Provider("data", allowed_account_ids=["999999999999"], region=setup["region"])
        identity = PodIdentityRole(
            "api",
            cluster_arn=cluster_arn,
            irsa_oidc_provider_arn=oidc_arn if kind == "moving" else None,
            target_provider=other if kind == "target" else None,
            **shared,
        )
    if setup["service_account_mode"] == "external":
        marks = {} if kind == "no webhook" else identity.annotations
        metadata = {"name": setup["service_account"], "namespace": setup["namespace"], "annotations": marks}
        kubernetes.core.v1.ServiceAccount("own", metadata=metadata, opts=direct)
    container, volumes = {"name": "a", "image": "a"}, []
    if kind == "no webhook":
        container |= {"env": identity.pod_env, "volume_mounts": [identity.pod_volume_mount]}
        volumes = [identity.pod_volume]
    kubernetes.core.v1.Pod(
        "pod",
        metadata={"namespace": identity.namespace, "labels": identity.pod_labels},
        spec={
            "service_account_name": identity.service_account_name,
            "containers": [container],
            "volumes": volumes,
        },
        opts=direct,
    )


def outcome(setup, transformation=None):
    config = {"aws:region": setup["region"], "aws:allowedAccountIds": ["111122223333"]}
    return check_transformed(lambda: declare(setup), transformation, config)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(setups)
def test_every_setup_works(setup):
    verdicts, checked = outcome(setup)
    assert verdicts == {"works"}, checked.logins
    # Nothing shows who may enter a cluster that is only looked up.
    checked.assert_clean(allow_unknown=setup["cluster"] == "looked up")


def changing(kind, name, key, old, new):
    """Replaces text in one property of one resource."""

    def swap(value):
        assert old in json.dumps(value), value
        return json.loads(json.dumps(value).replace(old, new))

    def transformation(resource):
        if resource.type_.rpartition(":")[2] == kind and resource.name == name:
            resource.props[key] = pulumi.Output.from_input(resource.props[key]).apply(swap)
            return pulumi.ResourceTransformationResult(resource.props, resource.opts)
        return None

    return transformation


def links(setup):
    namespace, account, kind = setup["namespace"], setup["service_account"], setup["kind"]
    trust = ("Role", "api", "assume_role_policy")
    found = [("Pod", "pod", "spec", f'_name": "{account}"', '_name": "other0"')]
    if kind in ("irsa", "no webhook"):
        found += [
            (*trust, f":{namespace}:{account}", f":{namespace}0:{account}"),
            (*trust, f":{namespace}:{account}", f":{namespace}:{account}0"),
            (*trust, "WithWebIdentity", ""),
            (*trust, "sts.amazonaws.com", "sts.example.com"),
            ("OpenIdConnectProvider", "oidc", "client_id_lists", "sts.", "other."),
        ]
    else:
        found += [
            (*trust, "sts:TagSession", "sts:SetContext"),
            (*trust, "pods.eks", "ec2"),
            (*trust, "cluster/prod", "cluster/test"),
            (*trust, f'namespace\\":\\"{namespace}', 'namespace\\":\\"0'),
            (*trust, f'account\\":\\"{account}', 'account\\":\\"0'),
            ("PodIdentityAssociation", "api", "service_account", account, f"{account}0"),
            ("PodIdentityAssociation", "api", "namespace", namespace, f"{namespace}0"),
            ("PodIdentityAssociation", "api", "cluster_name", "prod", "test"),
            ("Addon", "agent", "addon_name", "pod-identity", "node-monitoring"),
        ]
    if kind == "no webhook":
        found += [
            ("Pod", "pod", "spec", "sts.amazonaws.com", "vault"),
            ("Pod", "pod", "spec", '"path": "token"', '"path": "jwt"'),
            ("Pod", "pod", "spec", ":role/", ":role/other/"),
        ]
    if kind == "target":
        found += [
            ("Role", "api-target", "assume_role_policy", "sts:TagSession", "sts:SetContext"),
            ("RolePolicy", "api-assume", "policy", "sts:TagSession", "sts:SetContext"),
        ]
    return found


@settings(max_examples=20, derandomize=True, deadline=None)
@given(setups)
@pytest.mark.thorough
def test_every_changed_link_is_found(setup):
    for link in links(setup):
        verdicts, checked = outcome(setup, changing(*link))
        # A pod that runs as another account leaves the account's own login whole.
        is_found = checked.findings if link[3].startswith("_name") else "works" not in verdicts
        # And one that loses its association on the way to Pod Identity still has IRSA.
        is_found = is_found or (
            setup["kind"] == "moving" and link[0] == "PodIdentityAssociation" and verdicts - {"works"}
        )
        assert is_found, (link, checked.logins)


@pytest.mark.parametrize("moving", [False, True])
@pytest.mark.parametrize("hop", [False, True])
def test_external_dns_on_pod_identity_works(moving, hop):
    def program():
        cluster_arn, oidc_arn, there = platform()
        ExternalDnsWithRole(
            "dns",
            cluster_arn=cluster_arn,
            oidc_provider_arn=oidc_arn if moving else None,
            owner_id="a",
            zones=[{"id": "Z1", "domain": "example.com"}],
            zones_provider=aws.Provider("zones", allowed_account_ids=["999999999999"]) if hop else None,
            opts=pulumi.ResourceOptions(providers=[there]),
        )

    checked = check(program)
    checked.assert_clean()
    assert "Pod Identity" in {each["kind"] for each in checked.logins}


def own_token(path="/t/token", audience="sts.amazonaws.com", volume=None, annotated=True):
    stack = Stack("irsa-pod-default-sa")
    variables = {"AWS_ROLE_ARN": stack.out("Role/scanner", "arn"), "AWS_WEB_IDENTITY_TOKEN_FILE": path}
    spec = ("Deployment", "spec", "template", "spec")
    stack.set(
        *spec, "containers", 0, "env", [{"name": name, "value": value} for name, value in variables.items()]
    )
    stack.set(*spec, "containers", 0, "volumeMounts", [{"name": "t", "mountPath": "/t/"}])
    projected = {"projected": {"sources": [{"serviceAccountToken": {"path": "token", "audience": audience}}]}}
    stack.set(*spec, "volumes", [{"name": "t", **(volume or projected)}])
    return stack if annotated else stack.set("ServiceAccount", "metadata", "annotations", {})


@pytest.mark.parametrize("annotated", [True, False])
@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({}, "works"),
        ({"audience": "vault"}, "fails error:irsa-audience-mismatch"),
        ({"audience": None}, "unknown"),
        ({"volume": {"emptyDir": {}}}, "unknown"),
        ({"path": "/var/run/secrets/kubernetes.io/serviceaccount/token"}, "unknown"),
        ({"path": "/t/jwt"}, "unknown warning:irsa-token-not-projected"),
        ({"path": "/tmp/token"}, "unknown warning:irsa-token-not-projected"),
    ],
)
def test_a_pod_that_projects_its_own_token(keywords, expected, annotated):
    expect(expected, own_token(**keywords, annotated=annotated))


def test_only_the_webhook_fills_its_own_path():
    path = "/var/run/secrets/eks.amazonaws.com/serviceaccount/token"
    expect("works", own_token(path))
    expect("unknown warning:irsa-token-not-projected", own_token(path, annotated=False))


@pytest.mark.parametrize(
    ("url", "rules", "verdict"),
    [
        ("https://id.example.com:6443", ["irsa-oidc-provider-port"], "fails"),
        ("https://id.example.com/6443", [], "works"),
    ],
)
def test_an_issuer_with_a_port(url, rules, verdict):
    def program():
        oidc = aws.iam.OpenIdConnectProvider("oidc", url=url, client_id_lists=["sts.amazonaws.com"])
        IrsaRole("api", oidc_provider_arn=oidc.arn, namespace="shop", service_account="api")

    checked = check(program)
    assert [each["rule"] for each in checked.findings] == rules
    assert [each["verdict"] for each in checked.logins] == [verdict]


def test_a_port_that_iam_has_accepted_is_only_a_warning():
    inputs = {"url": "id.example.com:8443"}
    outputs = {"arn": "arn:aws:iam::111122223333:oidc-provider/id.example.com:8443"}
    stack = Stack("irsa-trust-action").add(OIDC_PROVIDER, "other", inputs, outputs)
    expect("works warning:irsa-oidc-provider-port", stack)
