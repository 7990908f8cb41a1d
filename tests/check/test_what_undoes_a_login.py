"""Set-ups in which every name agrees and the pod may still not log in, and sound ones that look odd."""

import cProfile
import json
import pstats

import pytest

from check.steps.test_aws import ENV, ROLE, associated, irsa, role_alone
from check.steps.test_azure import IDENTITY, aks
from check.steps.test_external_dns import WRITER
from cloud_stacks import CLASS, GRANT, POD, aws_mount, azure_dns, gke
from exports import ENCRYPTED, NOW, Result, expect, policy, secret
from kubeauth.check import engine, inputs
from kubeauth.check.waivers import Waiver
from kubeauth.facts.aws import pod_identity
from kubeauth.facts.aws.irsa import ACTION, SKIP_ANNOTATION, dual_stack_issuer

SHADOWED = "unknown warning:irsa-shadowed"
ADDRESS, TOKEN = pod_identity.AGENT_VARIABLES
AZURE_SKIP = "azure.workload.identity/skip-containers"


@pytest.mark.parametrize(
    ("make", "variables", "outcome"),
    [
        (irsa, {"AWS_PROFILE": "dev"}, "unknown"),
        (irsa, {"AWS_PROFILE": ""}, "works"),
        (irsa, {"AWS_ACCESS_KEY": "a"}, SHADOWED),
        (irsa, {ADDRESS: "a"}, "works"),
        (associated, {"AWS_SHARED_CREDENTIALS_FILE": "/keys"}, "unknown"),
        (associated, {ADDRESS: "a"}, "unknown"),
        (associated, {TOKEN: pod_identity.TOKEN_FILE}, "unknown"),
        (associated, {ADDRESS: "a", TOKEN: pod_identity.TOKEN_FILE}, "works"),
        (associated, {pod_identity.ECS_VARIABLE: "/a"}, "unknown"),
        (associated, {"AWS_WEB_IDENTITY_TOKEN_FILE": "/token"}, "unknown"),
        (gke, {"CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE": "/key.json"}, "unknown"),
        (aks, {"AZURE_FEDERATED_TOKEN_FILE": "/token"}, "unknown"),
    ],
)
def test_a_variable_that_may_lead_elsewhere(make, variables, outcome):
    expect(outcome, make().set(*ENV, [{"name": name, "value": value} for name, value in variables.items()]))


@pytest.mark.parametrize(
    ("make", "annotations", "outcome"),
    [
        (irsa, {SKIP_ANNOTATION: "app"}, "unknown"),
        (irsa, {SKIP_ANNOTATION: "proxy"}, "works"),
        (irsa, {SKIP_ANNOTATION: "app", "kubectl.kubernetes.io/default-container": "proxy"}, "works"),
        (associated, {SKIP_ANNOTATION: "app,proxy"}, SHADOWED),
        (aks, {AZURE_SKIP: "app"}, "unknown"),
        (aks, {AZURE_SKIP: "proxy"}, "works"),
    ],
)
def test_a_container_that_the_webhook_skips(make, annotations, outcome):
    stack = make().set(*POD, "containers", [{"name": "app"}, {"name": "proxy"}])
    expect(outcome, stack.set(*POD[:-1], "metadata", "annotations", annotations))


def again(stack, key, old="", new=""):
    twin = json.loads(json.dumps(stack[key]).replace(old, new))
    stack.resources.append(twin | {"urn": f"{stack[key]['urn']}-again"})
    return stack


def test_an_account_that_is_declared_again_with_another_identity():
    expect("unknown", again(aks(), "ServiceAccount", "azure.workload.identity/client-id", "team"))
    stack, name = irsa(), irsa().out(ROLE, "name")
    stack = again(again(stack, ROLE, name, "other"), "ServiceAccount", name, "other")
    assert Result(stack).verdicts() == ["unknown", "unknown"]
    assert Result(again(irsa(), "ServiceAccount")).verdicts() == ["works", "works"]


KEY = "automountServiceAccountToken"


@pytest.mark.parametrize(
    ("of_account", "of_pod", "outcome"),
    [
        (False, None, "fails error:external-dns-rbac"),
        (True, False, "fails error:external-dns-rbac"),
        (False, True, "works"),
    ],
)
def test_external_dns_needs_the_api_servers_token(of_account, of_pod, outcome):
    expect(
        outcome,
        azure_dns(WRITER)(aks()).set("ServiceAccount", KEY, of_account).set(*POD, KEY, of_pod),
    )


def test_irsa_brings_its_own_token():
    expect("works", irsa().set(*POD, KEY, False))


PROVIDER = irsa().out("OpenIdConnectProvider", "arn")
ISSUER = PROVIDER.partition("/")[2]
SUB, AUD, SHOP = f"{ISSUER}:sub", f"{ISSUER}:aud", "system:serviceaccount:shop:"
GITHUB = "token.actions.githubusercontent.com"


def trusting(issuer=ISSUER, effect="Allow", **condition):
    principal = {"Federated": PROVIDER.replace(ISSUER, issuer)}
    return {"Effect": effect, "Action": ACTION, "Principal": principal, "Condition": condition}


OURS, WIDE = trusting(StringEquals={SUB: f"{SHOP}catalog"}), trusting(StringLike={SUB: f"{SHOP}*"})
SOUND_TRUSTS = {
    "GitHub's audience beside it": [
        OURS,
        trusting(GITHUB, StringEquals={f"{GITHUB}:sub": "repo:a/b:pull_request", f"{GITHUB}:aud": "github"}),
    ],
    "a pattern for the audience": [trusting(StringLike={SUB: f"{SHOP}catalog", AUD: "sts.*"})],
    "a pattern and a name": [trusting(**OURS["Condition"], **WIDE["Condition"])],
    "a pattern that a Deny narrows": [WIDE, trusting(effect="Deny", StringNotLike={SUB: f"{SHOP}c*"})],
    "a pattern for the prefix": [trusting(StringLike={SUB: "*:shop:catalog"})],
}


@pytest.mark.parametrize("case", SOUND_TRUSTS)
def test_a_sound_role_without_its_account_gets_no_finding(case):
    expect("unknown", role_alone().set(ROLE, "assumeRolePolicy", policy(*SOUND_TRUSTS[case])))


def test_a_clusters_second_issuer_starts_no_login_of_its_own():
    second = dual_stack_issuer(ISSUER)
    trust = policy(OURS, trusting(second, StringEquals={f"{second}:sub": f"{SHOP}catalog"}))
    expect("works", irsa().set(ROLE, "assumeRolePolicy", trust))


@pytest.mark.parametrize(
    "make",
    [
        lambda: irsa().set("Deployment", "metadata", "namespace", secret("zq9")),
        lambda: associated().set("PodIdentityAssociation", "namespace", secret("zq9")),
        lambda: associated().set("ServiceAccount", "metadata", "namespace", secret("zq9")),
        lambda: aws_mount().set("Deployment", "metadata", "namespace", secret("zq9")),
        lambda: irsa().set("Deployment", "metadata", "name", secret("zq9")).set(*ENV, ENCRYPTED),
        lambda: aws_mount().set(CLASS, "metadata", "name", secret("zq9")),
        lambda: aws_mount().set(
            *POD, "volumes", 0, "csi", "volumeAttributes", "secretProviderClass", secret("zq9")
        ),
        lambda: (
            gke()
            .remove("ServiceAccount", "Deployment")
            .set(GRANT, "member", secret("serviceAccount:example-search.svc.id.goog[index/zq9]"))
        ),
    ],
)
def test_a_secret_part_of_a_name_is_not_shown(make):
    report = json.dumps(Result(make()).json)
    assert "[secret]" in report
    assert "zq9" not in report


def test_a_secret_variable_does_not_hide_its_workloads_name():
    stack = irsa().set(*ENV, [{"name": "AWS_PROFILE", "value": secret("catalog-reader")}])
    assert "shop/catalog sets AWS_PROFILE" in json.dumps(Result(stack).json)


def test_a_hidden_principal_may_be_the_wrong_id():
    def assigning(kind):
        assignment = {"principalId": ENCRYPTED, "principalType": kind, "scope": aks()[IDENTITY]["id"]}
        return aks().add("azure-native:authorization:RoleAssignment", "other", assignment)

    expect("unknown", assigning("ServicePrincipal"))
    expect("works", assigning("Group"))


@pytest.mark.parametrize("name", ["runner", "runner-again"])
def test_a_waiver_on_either_of_two_associations_holds(name):
    stack = again(associated(), "PodIdentityAssociation")
    waiver = Waiver("pod-identity-association-invalid", f"*:PodIdentityAssociation::{name}", "Known")
    assert not Result(stack, waivers=[waiver]).findings


@pytest.mark.parametrize(("is_sample", "verdict"), [(False, "unknown"), (True, "works")])
def test_a_workload_in_doubt_is_not_blamed_for_its_account(is_sample, verdict):
    source = inputs.parse(str(irsa().set(*POD, "serviceAccountName", "default")), "input")
    [workload] = (each for each in source.resources if each.type.endswith(":Deployment"))
    workload.doubt, workload.is_sample = "an overlay may change it", is_sample
    run = engine.follow([source], NOW)
    [proof] = (each for each in run.proofs if each.kind == "IRSA")
    assert (proof.verdict, run.faults) == (verdict, [])
    assert not any(each.answer.faults for each in proof.steps)


def test_a_finding_on_a_vault_has_the_path_of_its_property():
    kms = {"enabled": True, "keyVaultNetworkAccess": "Private"}
    kms["keyId"] = f"https://{aks().out('Vault', 'name')}.vault.azure.net/keys/etcd/1"
    found = Result(aks().set("ManagedCluster", "securityProfile", "azureKeyVaultKms", kms)).json["findings"]
    assert "securityProfile.azureKeyVaultKms.keyVaultResourceId" in [each["property"] for each in found]


def many_volumes(size):
    stack = aws_mount()
    volumes = [stack.out(*POD, "volumes", 0) | {"name": f"v{number}"} for number in range(size)]
    mounts = [{"name": each["name"], "mountPath": f"/{each['name']}"} for each in volumes]
    return stack.set(*POD, "volumes", volumes).set(*POD, "containers", 0, "volumeMounts", mounts)


def many_projects(size):
    stack = gke()
    for project in (f"shop-{number}" for number in range(size)):
        grant = {"role": "roles/viewer", "members": ["user:a"]}
        on_secret = grant | {"project": project, "secretId": "db"}
        on_account = grant | {"serviceAccountId": f"app@{project}.iam.gserviceaccount.com"}
        stack.add("gcp:secretmanager/secretIamBinding:SecretIamBinding", project, on_secret)
        stack.add("gcp:serviceaccount/iAMBinding:IAMBinding", project, on_account)
    return stack


@pytest.mark.parametrize("shape", [many_volumes, many_projects])
def test_calls_grow_with_the_input(shape):
    def calls(size):
        text = str(shape(size))
        with cProfile.Profile() as profile:
            Result(text)
        return pstats.Stats(profile).total_calls

    calls(1)
    assert calls(200) < 10 * calls(20)
