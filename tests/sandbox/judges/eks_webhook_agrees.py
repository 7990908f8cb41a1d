"""Generated pods go through the real API server and EKS's real webhook, and real SDKs then log in.

STS and the Pod Identity agent are stand-ins. `make test-judges` runs this.
"""

import json
import os
import random
import subprocess
from collections import Counter
from contextlib import suppress
from unittest import mock

import botocore.loaders
import botocore.session
import pytest
from botocore.exceptions import BotoCoreError, ClientError
from werkzeug import Request, Response

from demo.clients import Clients
from exports import GONE, Result, Stack
from kubeauth.facts.aws import irsa, pod_identity
from kubeauth.sandbox.cloud import cluster_tokens
from kubeauth.sandbox.layout import OIDC_PROVIDER
from real import builds
from sandbox.judges import pods

CASES = 300
MODELS = botocore.loaders.Loader()
"""Shared, as loading them takes longer than a login."""
ROLE = f"arn:aws:iam::{OIDC_PROVIDER.account}:role/judged"
PREFIX = "eks.amazonaws.com/"
AGENT_AUDIENCE = "pods.eks.amazonaws.com"
AGENT = "http://127.0.0.1:0/agent"
"""Replaced by the stand-in's address."""
# The stack that each kind of login is put into, its role, and the webhook's volume, file and audience.
KINDS = {
    "IRSA": ("irsa-trust-action", "Role/catalog", "aws-iam-token", irsa.TOKEN_FILE, irsa.AUDIENCE),
    "Pod Identity": (
        "podid-chain-tagsession",
        "Role/runner",
        "eks-pod-identity-token",
        pod_identity.TOKEN_FILE,
        AGENT_AUDIENCE,
    ),
}


def generated(kind, seed):
    """An account's annotations, and a pod template whose first container is its main one."""
    chosen = random.Random(f"{kind}{seed}")
    volume, file, audience = KINDS[kind][2:]
    folder, path = file.rsplit("/", 1)

    def some(chance, **options):
        return {key: chosen.choice(values) for key, values in options.items() if chosen.random() < chance}

    def marks(chance, **options):
        return {PREFIX + key.replace("_", "-"): value for key, value in some(chance, **options).items()}

    lifetimes = ["3600", "60", "1h", "", "+900", "4294967296", "4294967297", "9" * 20]
    annotations = marks(
        0.15,
        audience=[irsa.AUDIENCE, "other", ""],
        token_expiration=lifetimes,
        sts_regional_endpoints=["true", "false", "no"],
    )
    if kind == "IRSA" or chosen.random() < 0.2:
        annotations[irsa.ROLE_ANNOTATION] = chosen.choice([ROLE] * 20 + ["", f"{ROLE} ", "judged"])
    skipped = ["app", "proxy", "app,proxy", "proxy, app", " app", '"app"', '"proxy","app"', "app;proxy", ""]
    skipped += ['app,"', 'app,pro"xy', "proxy\napp", "\napp\n", "App"]
    metadata = {
        "annotations": marks(0.25, skip_containers=skipped) | marks(0.1, token_expiration=lifetimes),
        "labels": marks(0.05, skip_pod_identity_webhook=["true", "false", ""]),
    }
    sources = [
        {"emptyDir": {}},
        *[pods.projected(audience, path)] * 3,
        pods.projected("other", path),
        pods.projected(None, path),
        pods.projected(audience, "jwt"),
        pods.projected(irsa.AUDIENCE, "token"),
    ]
    volumes = some(0.2, **{volume: sources, "own": sources})
    pairs = [
        {irsa.ROLE_VARIABLE: ROLE, irsa.TOKEN_VARIABLE: each} for each in (irsa.TOKEN_FILE, "/own/token")
    ]
    pairs.append(dict(zip(pod_identity.AGENT_VARIABLES, (AGENT, pod_identity.TOKEN_FILE), strict=True)))

    def container(name, chance):
        variables = chosen.choice(pairs) if chosen.random() < 3 * chance else {}
        variables = variables | some(
            chance / 2,
            AWS_ROLE_ARN=[ROLE, f"{ROLE}-not", ""],
            AWS_WEB_IDENTITY_TOKEN_FILE=[irsa.TOKEN_FILE, "/own/token", ""],
            AWS_CONTAINER_CREDENTIALS_FULL_URI=[AGENT, ""],
            AWS_ACCESS_KEY_ID=["AKIAEXAMPLE", ""],
        )
        if "AWS_ACCESS_KEY_ID" in variables:
            variables["AWS_SECRET_ACCESS_KEY"] = variables["AWS_ACCESS_KEY_ID"]
        variables |= some(5 * chance, AWS_REGION=["eu-west-1"], AWS_STS_REGIONAL_ENDPOINTS=["regional"])
        places = some(6 * chance, **dict.fromkeys(volumes, (folder, "/own")))
        return {
            "name": name,
            "image": "app",
            "env": [{"name": key, "value": value} for key, value in variables.items()],
            "volumeMounts": [
                {"name": key, "mountPath": place} for place, key in {b: a for a, b in places.items()}.items()
            ],
        }

    spec = {
        "serviceAccountName": f"case-{seed}",
        "containers": [container("app", 0.1), *([container("proxy", 0.02)] if chosen.random() < 0.5 else [])],
        "volumes": [{"name": name, **source} for name, source in volumes.items()],
    }
    return annotations, {"metadata": metadata, "spec": spec}


def checked(kind, annotations, template):
    pair, role = KINDS[kind][:2]
    stack = Stack(pair)
    account = stack.out("ServiceAccount", "metadata", "name")
    annotations, template = json.loads(
        json.dumps([annotations, template]).replace(ROLE, stack.out(role, "arn"))
    )
    template["spec"]["serviceAccountName"] = account
    if kind == "Pod Identity":
        stack.set("PodIdentityAssociation", "targetRoleArn", GONE)
    stack.set("ServiceAccount", "metadata", "annotations", annotations)
    return Result(stack.set("Deployment", "spec", "template", template))


def meant_warnings(kind, annotations):
    """A wrong annotation gets one even where the containers do without it."""
    if kind == "Pod Identity" and irsa.ROLE_ANNOTATION in annotations:
        return {("warning", "irsa-shadowed")}
    is_other = annotations.get(irsa.AUDIENCE_ANNOTATION, irsa.AUDIENCE) != irsa.AUDIENCE
    return {("warning", "irsa-audience-mismatch")} if is_other else set()


@pytest.fixture(scope="module")
def role(sandbox):
    trust = irsa.trust_policy([irsa.Trusted(OIDC_PROVIDER, "*", "case-*")], irsa.AUDIENCE, 2048)
    Clients(sandbox.env).aws("iam").create_role(RoleName="judged", AssumeRolePolicyDocument=trust)


@pytest.fixture
def agent(sandbox, clients, role):
    keys = clients.aws("sts").assume_role(RoleArn=ROLE, RoleSessionName="pod")["Credentials"]
    keys |= {"Token": keys["SessionToken"], "Expiration": keys["Expiration"].isoformat()}

    @Request.application
    def answer(request):
        token = request.headers.get("Authorization")
        is_valid = token and cluster_tokens.verified_claims(sandbox.layout, token)["aud"] == [AGENT_AUDIENCE]
        return Response(json.dumps(keys)) if is_valid else Response(status=400)

    with pods.serving(answer) as url:
        yield url


@mock.patch("botocore.utils.ContainerMetadataFetcher.RETRY_ATTEMPTS", 1)
def with_botocore(env):
    failures = suppress(BotoCoreError, ClientError, OSError, ValueError)
    with mock.patch.dict(os.environ, env, clear=True), failures:
        session = botocore.session.Session()
        session.register_component("data_loader", MODELS)
        return session.create_client("sts", "us-east-1").get_caller_identity()["Arn"]
    return ""


def with_go(env):
    command = [builds.judge("sdk-login"), "aws"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    # Its own retries are off, as they make each refusal take seconds.
    return with_go(env) if "use of closed network connection" in done.stderr else done.stdout


@pytest.mark.parametrize("kind", KINDS)
def test_the_check_predicts_who_logs_in(sandbox, dead_end, namespace, agent, kind):
    layout, cases = sandbox.layout, [generated(kind, seed) for seed in range(CASES)]
    accounts = [template["spec"]["serviceAccountName"] for _, template in cases]
    for name, (annotations, _) in zip(accounts, cases, strict=True):
        pods.create(
            layout, "serviceaccounts", namespace, {"metadata": {"name": name, "annotations": annotations}}
        )

    def logins(template):
        """For each container, whether each SDK gets the role."""
        pod = pods.admitted(layout, namespace, json.loads(json.dumps(template).replace(AGENT, agent)))
        if pod is None:
            return [[False]]
        environments = (
            pods.environment(layout, pod, each) | pods.loopback_only(sandbox, dead_end)
            for each in pod["spec"]["containers"]
        )
        return [
            ["assumed-role/judged/" in sdk(env) for sdk in (with_botocore, with_go)] for env in environments
        ]

    counts, disagreements = Counter(), []
    associations = [(namespace, each) for each in accounts] if kind == "Pod Identity" else []
    with pods.eks_webhook(sandbox, dead_end, agent, associations):
        for case in cases:
            result, real = checked(kind, *case), logins(case[1])
            (verdict,), all_log_in = result.verdicts(kind) or ["none"], all(map(all, real))
            meant = meant_warnings(kind, case[0])
            counts[verdict, "logs in" if all(real[0]) else "does not"] += 1
            if (verdict == "works" and not all(real[0])) or (all_log_in and result.findings - meant):
                disagreements.append(f"{verdict} {result.findings}, but {real}: {json.dumps(case)}")
    print(kind, dict(counts))
    assert not disagreements, "\n".join(disagreements)
    assert min(counts["works", "logs in"], CASES - counts["works", "logs in"]) > CASES / 4
