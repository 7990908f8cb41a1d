import json

import pulumi
import pulumi_aws as aws
import pytest
from pulumi_kubernetes.core.v1 import ResourceRequirementsArgs, TolerationArgs

from kubeauth.aws import ExternalDnsWithRole
from kubeauth.facts.aws.iam_evaluation import Decision, Request, evaluate
from kubeauth.testing import UNKNOWN
from support import OIDC_ARN, deploy

ZONES = [{"id": "Z1", "domain": "example.com"}]
BASE = {"oidc_provider_arn": OIDC_ARN, "owner_id": "prod-blue", "zones": ZONES}
HOP = "arn:aws:iam::999999999999:role/dns"
EXPORTS = ["helm_values", "zones_policy", "zones_trust_policy", "role_arn"]


def dns(preview=False, **keywords):
    return deploy(ExternalDnsWithRole, "dns", BASE | keywords, export=EXPORTS, preview=preview)


def template(deployment):
    return deployment.one("Deployment").inputs["spec"]["template"]


def container(deployment):
    return template(deployment)["spec"]["containers"][0]


def flag(deployment, name):
    return [
        each.partition("=")[2]
        for each in container(deployment)["args"]
        if each.partition("=")[0] == f"--{name}"
    ]


def may(policy, action, zone="Z1", names=()):
    context = {"route53:ChangeResourceRecordSetsNormalizedRecordNames": names}
    request = Request(f"route53:{action}", f"arn:aws:route53:::hostedzone/{zone}", context)
    return evaluate([json.loads(policy.inputs["policy"])], request) is Decision.ALLOW


def readable(deployment):
    rules = deployment.one("ClusterRole").inputs["rules"]
    return {
        (rule["apiGroups"][0], name)
        for rule in rules
        for name in rule["resources"]
        if "list" in rule["verbs"]
    }


def test_default_flags():
    deployment = dns()
    assert container(deployment)["image"] == "registry.k8s.io/external-dns/external-dns:v0.22.0"
    assert container(deployment)["env"] == [{"name": "AWS_REGION", "value": "eu-west-1"}]
    assert container(deployment)["args"] == [
        "--provider=aws",
        "--source=service",
        "--source=ingress",
        "--policy=upsert-only",
        "--registry=txt",
        "--txt-owner-id=prod-blue",
        "--txt-prefix=extdns-%{record_type}.",
        "--annotation-prefix=external-dns.alpha.kubernetes.io/",
        "--managed-record-types=A",
        "--managed-record-types=AAAA",
        "--managed-record-types=CNAME",
        "--domain-filter=example.com",
        "--txt-wildcard-replacement=_wildcard",
        "--zone-id-filter=Z1",
        "--aws-zone-match-parent",
    ]
    assert deployment.warnings == ()


def test_the_version_changes_no_flag():
    assert container(dns(version="v0.21.0"))["args"] == container(dns())["args"]


def test_zones_scope_both_the_role_and_the_filters():
    deployment = dns(
        zones=[{"id": "/hostedzone/Z1", "domain": "Example.com."}, {"id": "Z2", "domain": "example.com"}]
    )
    assert flag(deployment, "zone-id-filter") == ["Z1", "Z2"]
    assert flag(deployment, "domain-filter") == ["example.com"]
    policy = deployment.one("RolePolicy")
    for action in ("ChangeResourceRecordSets", "ListResourceRecordSets"):
        assert [may(policy, action, zone) for zone in ("Z1", "Z2", "Z3")] == [True, True, False]
    assert may(policy, "ListHostedZones", "any")
    assert not may(policy, "DeleteHostedZone")


def test_every_link_names_the_same_account():
    deployment = dns(namespace="edge", service_account="records")
    subject = {"kind": "ServiceAccount", "name": "records", "namespace": "edge"}
    binding = deployment.one("ClusterRoleBinding").inputs
    assert binding["subjects"] == [subject]
    assert binding["roleRef"]["name"] == deployment.one("ClusterRole").inputs["metadata"]["name"]
    assert template(deployment)["spec"]["serviceAccountName"] == "records"
    assert deployment.one("Deployment").inputs["metadata"]["namespace"] == "edge"
    assert deployment.one("Namespace").inputs["metadata"]["name"] == "edge"
    assert "system:serviceaccount:edge:records" in deployment.one("Role").inputs["assumeRolePolicy"]
    assert deployment.one("Namespace").urn in deployment.one("ServiceAccount").dependencies


@pytest.mark.parametrize(
    "keywords",
    [
        {"create_namespace": False},
        {"namespace": "kube-system"},
        {"service_account_mode": "patch", "create_namespace": False},
    ],
)
def test_a_namespace_that_exists_is_not_created(keywords):
    assert dns(**keywords).of_type("Namespace") == []


@pytest.mark.parametrize(
    ("sources", "resources"),
    [
        (["ingress"], {("networking.k8s.io", "ingresses")}),
        (
            ["service"],
            {("", "services"), ("", "pods"), ("", "nodes"), ("discovery.k8s.io", "endpointslices")},
        ),
        (["crd", "node"], {("externaldns.k8s.io", "dnsendpoints"), ("", "nodes")}),
        (
            ["gateway-httproute"],
            {
                ("", "namespaces"),
                ("gateway.networking.k8s.io", "gateways"),
                ("gateway.networking.k8s.io", "httproutes"),
            },
        ),
    ],
)
def test_rbac_follows_the_sources(sources, resources):
    deployment = dns(sources=sources)
    assert readable(deployment) == resources
    assert flag(deployment, "source") == sources


def test_extra_flags_get_the_permissions_they_need():
    assert not may(dns().one("RolePolicy"), "ListTagsForResources")
    deployment = dns(extra_args=["--aws-zone-tags=a=b", "--gateway-listener-sets"])
    assert may(deployment.one("RolePolicy"), "ListTagsForResources")
    assert ("gateway.networking.k8s.io", "listenersets") in readable(deployment)


def test_one_hardened_pod_that_restarts_with_its_role():
    deployment = dns()
    spec, role = deployment.one("Deployment"), deployment.one("Role").outputs
    assert (spec.inputs["spec"]["replicas"], spec.inputs["spec"]["strategy"]) == (1, {"type": "Recreate"})
    assert container(deployment)["securityContext"]["readOnlyRootFilesystem"] is True
    assert set(template(deployment)["metadata"]["annotations"].values()) == {role["arn"], role["uniqueId"]}
    assert {
        deployment.one(kind).urn for kind in ("ServiceAccount", "RolePolicy", "ClusterRoleBinding")
    } <= spec.dependencies


@pytest.mark.parametrize(
    ("keywords", "batch"),
    [
        (
            {},
            [
                "app.example.com",
                "extdns-a.app.example.com",
                "extdns-aaaa.app.example.com",
                "extdns-cname.app.example.com",
            ],
        ),
        ({"txt_prefix": ""}, ["app.example.com", "a-app.example.com", "cname-app.example.com"]),
        ({"txt_suffix": "-own"}, ["a-app-own.example.com"]),
        ({"txt_prefix": "txt."}, ["txt.aaaa-app.example.com"]),
        ({"record_types": ["NS"]}, ["extdns-ns.app.example.com"]),
        ({}, ["x.apps.example.com", "\\052.apps.example.com", "extdns-a._wildcard.apps.example.com"]),
    ],
)
def test_record_names_admit_their_ownership_records_and_no_other(keywords, batch):
    policy = dns(record_names=["App.example.com.", "*.apps.example.com"], **keywords).one("RolePolicy")
    assert may(policy, "ChangeResourceRecordSets", names=batch)
    for other in ("www.example.com", "example.com", "x.app.example.com", "extdns-a.www.example.com"):
        assert not may(policy, "ChangeResourceRecordSets", names=[*batch, other])


def test_the_apex_is_owned_from_inside_the_zone():
    policy = dns(record_names=["example.com"]).one("RolePolicy")
    assert may(policy, "ChangeResourceRecordSets", names=["example.com", "extdns-a.example.com"])
    assert "apex" in dns(txt_prefix="txt-").warnings[0]


def test_zones_in_another_account_get_both_sides():
    def provider():
        return aws.Provider("zones", assume_roles=[{"role_arn": HOP}])

    deployment = dns(
        zones_provider=provider, zones_external_id="agreed", zones_role_name="named", path="/dns/"
    )
    own, there = deployment.one("Role", "dns"), deployment.one("Role", "dns-zones")
    assert there.outputs["arn"] == "arn:aws:iam::999999999999:role/dns/named"
    assert there.provider == deployment.one("RolePolicy", "dns-zones").provider != own.provider
    assert json.loads(there.inputs["assumeRolePolicy"])["Statement"] == [
        {
            "Effect": "Allow",
            "Principal": {"AWS": own.outputs["arn"]},
            "Action": "sts:AssumeRole",
            "Sid": own.outputs["uniqueId"],
            "Condition": {"StringEquals": {"sts:ExternalId": "agreed"}},
        }
    ]
    assert may(deployment.one("RolePolicy", "dns-zones"), "ChangeResourceRecordSets")
    assert json.loads(deployment.one("RolePolicy", "dns-assume").inputs["policy"])["Statement"] == [
        {"Effect": "Allow", "Action": "sts:AssumeRole", "Resource": there.outputs["arn"]}
    ]
    assert len(deployment.of_type("RolePolicy")) == 2
    assert flag(deployment, "aws-assume-role") == [there.outputs["arn"]]
    assert flag(deployment, "aws-assume-role-external-id") == ["agreed"]
    annotations = deployment.one("ServiceAccount").inputs["metadata"]["annotations"]
    assert annotations == {"eks.amazonaws.com/role-arn": own.outputs["arn"]}


def test_an_existing_role_in_the_zones_account_gets_its_documents_as_outputs():
    deployment = dns(zones_role_arn=HOP)
    assert HOP in deployment.one("RolePolicy").inputs["policy"]
    assert deployment.exports["role_arn"] in deployment.exports["zones_trust_policy"]
    assert "hostedzone/Z1" in deployment.exports["zones_policy"]


def test_govcloud_and_china():
    gov = dns(oidc_provider_arn="arn:aws-us-gov:iam::111122223333:oidc-provider/issuer.example.com")
    assert "--aws-prefer-cname" in container(gov)["args"]
    assert container(gov)["env"] == [{"name": "AWS_REGION", "value": "us-gov-west-1"}]
    china = dns(
        oidc_provider_arn="arn:aws-cn:iam::111122223333:oidc-provider/oidc.eks.cn-north-1.amazonaws.com.cn/id/A"
    )
    assert "arn:aws-cn:route53:::hostedzone/Z1" in china.exports["zones_policy"]


PLACEMENT = {
    "image_repository": "mirror.example.com:5000/external-dns",
    "image_pull_secrets": ["mirror"],
    "extra_args": ["--fqdn-template={{.Name}}.example.com"],
    "extra_env": {"HTTPS_PROXY": "proxy"},
    "resources": lambda: ResourceRequirementsArgs(limits={"memory": "1Gi"}),
    "node_selector": {"node_group": "system"},
    "tolerations": lambda: [
        TolerationArgs(key="a", toleration_seconds=5),
        {"key": "b", "toleration_seconds": 6},
    ],
    "affinity": {
        "pod_affinity": {
            "required_during_scheduling_ignored_during_execution": [
                {"topology_key": "zone", "label_selector": {"match_labels": {"a_b": "c"}}}
            ]
        }
    },
    "priority_class_name": "high",
}
SCHEDULED = {
    "nodeSelector": {"node_group": "system"},
    "tolerations": [{"key": "a", "tolerationSeconds": 5}, {"key": "b", "tolerationSeconds": 6}],
    "affinity": {
        "podAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": [
                {"topologyKey": "zone", "labelSelector": {"matchLabels": {"a_b": "c"}}}
            ]
        }
    },
    "priorityClassName": "high",
    "imagePullSecrets": [{"name": "mirror"}],
}


def test_room_for_the_users_own_settings():
    deployment = dns(**PLACEMENT)
    assert SCHEDULED.items() <= template(deployment)["spec"].items()
    assert container(deployment)["image"] == "mirror.example.com:5000/external-dns:v0.22.0"
    assert container(deployment)["args"][-1] == "--fqdn-template={{.Name}}.example.com"
    assert container(deployment)["resources"] == {"limits": {"memory": "1Gi"}}
    assert {"name": "HTTPS_PROXY", "value": "proxy"} in container(deployment)["env"]


def test_role_only_leaves_kubernetes_to_the_chart():
    deployment = dns(role_only=True, **PLACEMENT)
    assert [each.type for each in deployment.resources if each.type.startswith("kubernetes:")] == []
    values = deployment.exports["helm_values"]
    assert SCHEDULED.items() <= values.items()
    assert values["resources"] == {"limits": {"memory": "1Gi"}}
    assert values["serviceAccount"] == {
        "create": True,
        "name": "external-dns",
        "annotations": {"eks.amazonaws.com/role-arn": deployment.exports["role_arn"]},
    }
    assert (values["namespaceOverride"], values["txtOwnerId"], values["policy"]) == (
        "external-dns",
        "prod-blue",
        "upsert-only",
    )
    assert "--zone-id-filter=Z1" in values["extraArgs"]
    assert values["extraArgs"][-1] == '--fqdn-template={{ "{{" }}.Name}}.example.com'


def test_a_flag_that_the_chart_passes_itself_becomes_its_value():
    flags = ["--interval=5m", "--log-level=debug", "--gateway-listener-sets"]
    values = dns(role_only=True, extra_args=flags).exports["helm_values"]
    assert (values["interval"], values["logLevel"], values["enableGatewayListenerSets"]) == (
        "5m",
        "debug",
        True,
    )
    assert not set(flags) & set(values["extraArgs"])


def test_role_only_with_our_account_tells_the_chart_not_to_create_it():
    deployment = dns(role_only=True, service_account_mode="create")
    assert deployment.exports["helm_values"]["serviceAccount"]["create"] is False
    assert deployment.one("Namespace").urn in deployment.one("ServiceAccount").dependencies


def test_an_unknown_zone_leaves_the_rest_known():
    deployment = dns(
        preview=True, zones=lambda: [{"id": aws.route53.Zone("z").zone_id, "domain": "example.com"}]
    )
    assert container(deployment)["args"] is UNKNOWN
    assert deployment.one("Deployment").inputs["metadata"]["name"] == "external-dns"
    assert ("", "services") in readable(deployment)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"oidc_provider_arn": ""}, "is empty"),
        ({"owner_id": ""}, "owner_id='' is empty"),
        ({"owner_id": "a,b"}, "not an owner id"),
        ({"zones": []}, r"zones=\[\] is empty"),
        ({"zones": ["Z1"]}, "not a dict"),
        ({"zones": [{"id": "Z1"}]}, "lacks the key 'domain'"),
        ({"zones": [{"id": "*", "domain": "example.com"}]}, "not a hosted zone id"),
        ({"zones": lambda: [{"id": pulumi.Output.from_input(""), "domain": "example.com"}]}, "is empty"),
        ({"zones": [{"id": "Z1", "domain": "*.example.com"}]}, "Did you mean 'example.com'"),
        ({"sources": ["ingres"]}, "Did you mean 'ingress'"),
        ({"sources": "ingress"}, "not a list"),
        ({"policy": "upsert"}, "Did you mean 'upsert-only'"),
        ({"annotation_prefix": "external-dns.kubernetes.io"}, "not an annotation prefix"),
        ({"txt_prefix": "%{type}."}, "not a TXT prefix"),
        ({"version": "v0.19.0"}, "too old"),
        ({"version": "latest"}, "not a version"),
        ({"image_repository": "mirror.example.com/dns:v1"}, "without a tag"),
        ({"record_names": []}, "is empty"),
        ({"record_names": ["notexample.com"]}, "'notexample.com' is in none of the zones"),
        ({"record_names": ["example.com"], "txt_prefix": ""}, "is an apex"),
        ({"record_names": [f"host-{number}.example.com" for number in range(200)]}, "IAM allows 10240"),
        ({"extra_args": ["--policy=sync"]}, "Use policy"),
        ({"extra_args": ["--zone-id-filter=Z2"]}, "Use zones"),
        ({"extra_args": [f"--aws-assume-role={HOP}"]}, "zones_role_arn"),
        ({"extra_args": ["--dry-run=true"]}, "--dry-run or --no-dry-run"),
        ({"extra_args": ["--interval=1m", "--interval=5m"]}, "--interval only once"),
        ({"extra_args": ["--interval", "5m"]}, "'5m' is not a flag"),
        ({"extra_env": {"AWS_ACCESS_KEY_ID": "x"}}, "would replace the pod's role"),
        ({"zones_external_id": "agreed"}, "no role to go with"),
        ({"zones_role_arn": "dns"}, "not a role ARN"),
        ({"zones_role_arn": HOP, "zones_provider": lambda: aws.Provider("p")}, "exclude each other"),
        ({"namespace": "kube-system", "create_namespace": True}, "exists in every cluster"),
        ({"zones_provider": HOP}, "use zones_role_arn"),
        ({"zones_role_name": "dns"}, "zones_provider is missing"),
        ({"txt_prefix": "a", "txt_suffix": "b"}, "exclude each other"),
        ({"role_only": "false"}, "True or False"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(pulumi.RunError, match=f"^ExternalDnsWithRole 'dns': .*{message}"):
        dns(**keywords)
