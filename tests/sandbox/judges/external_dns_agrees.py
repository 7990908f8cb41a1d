"""The real external-dns runs as ExternalDnsWithRole deploys it, and starts where the check says it does.

Route 53 is moto, behind our own evaluator of IAM policies. `make test-judges` runs this.
"""

import itertools
import json
import subprocess
from collections import Counter

import pytest

from check.test_external_dns import CONTAINER, RBAC, deployed
from demo.clients import Clients
from exports import Result, Stack
from kubeauth.facts.addons import external_dns
from kubeauth.facts.aws.route53 import CHANGE_RECORDS
from kubeauth.sandbox import api_client
from kubeauth.sandbox.layout import OIDC_PROVIDER
from real import builds
from sandbox.judges import pods
from sandbox.judges.route53_gate import Gate

OTHER_ACCOUNT = "999999999999"
BALANCER = "shop-1.eu-west-1.elb.amazonaws.com"
# The component's keywords, in which ZONE is the zone's domain, and the names that it should then manage.
SETUPS = {
    "usual": ({}, ["ZONE", "app.ZONE", "*.apps.ZONE"]),
    "names": ({"record_names": ["ZONE", "app.ZONE", "*.apps.ZONE"]}, ["ZONE", "app.ZONE", "a.b.apps.ZONE"]),
    "wildcard": ({"record_names": ["*.apps.ZONE"]}, ["*.apps.ZONE", "a.apps.ZONE"]),
    "star": ({"record_names": ["*.ZONE"], "txt_prefix": "", "txt_wildcard_replacement": ""}, ["*.ZONE"]),
    "prefix": ({"record_names": ["app.ZONE"], "txt_prefix": "own-"}, ["app.ZONE"]),
    "suffix": ({"record_names": ["app.ZONE"], "txt_suffix": "-%{record_type}.own"}, ["app.ZONE"]),
    "part": ({"domain": "team.ZONE"}, ["team.ZONE", "app.team.ZONE"]),
    "tags": ({"extra_args": ["--aws-zone-tags=team=shop"]}, ["app.ZONE"]),
    "cname": ({"record_names": ["app.ZONE"], "extra_args": ["--aws-prefer-cname"]}, ["app.ZONE"]),
    "sources": ({"sources": ["ingress", "node", "pod"]}, ["app.ZONE"]),
    "account": ({"zones_external_id": "agreed"}, ["app.ZONE"]),
}
PROGRAM = """
    import json
    import pulumi_aws as aws
    from kubeauth.aws import ExternalDnsWithRole

    there = aws.Provider("there", assume_roles=[{{"role_arn": "arn:aws:iam::{account}:role/admin"}}])
    for name, (zone, keywords) in json.loads({setups!r}).items():
        ExternalDnsWithRole(
            name, oidc_provider_arn=sandbox("OIDC_PROVIDER_ARN"), owner_id=name, policy="sync",
            namespace="dns-" + name, zones=[zone], skip_await=True,
            zones_provider=there if name == "account" else None, **keywords,
        )
"""


def kubeconfig_of(clients, namespace, account):
    return clients.file(clients.kubeconfig_for({"token": clients.account_token(namespace, account)}))


class Instance:
    """One setup, in a zone of its own."""

    def __init__(self, name, sandbox, gate):
        self.name, self.layout, self.clients = name, sandbox.layout, Clients(sandbox.env)
        self.domain = f"{name}.example.org"
        self.keywords, self.names = json.loads(json.dumps(SETUPS[name]).replace("ZONE", self.domain))
        self.route53 = gate.in_account(
            "route53", OTHER_ACCOUNT if name == "account" else OIDC_PROVIDER.account
        )
        made = self.route53.create_hosted_zone(Name=self.domain, CallerReference=name)
        self.zone = {"id": made["HostedZone"]["Id"].split("/")[-1]}
        self.zone["domain"] = self.keywords.pop("domain", self.domain)
        self.route53.change_tags_for_resource(
            ResourceType="hostedzone", ResourceId=self.zone["id"], AddTags=[{"Key": "team", "Value": "shop"}]
        )

    def start(self, endpoints):
        """With what the Deployment, the webhook and the kubelet give its pod."""
        namespace = f"dns-{self.name}"
        path = f"/apis/apps/v1/namespaces/{namespace}/deployments/external-dns"
        pod = pods.admitted(self.layout, namespace, api_client.request(self.layout, path)["spec"]["template"])
        (container,) = pod["spec"]["containers"]
        self.env = pods.environment(self.layout, pod, container) | endpoints
        kubeconfig = kubeconfig_of(self.clients, namespace, pod["spec"]["serviceAccountName"])
        self.command = [builds.judge("external-dns"), *container["args"], f"--kubeconfig={kubeconfig}"]

    def publish(self, names, target):
        """Runs once for an Ingress with these hosts. Returns what external-dns said, if it failed."""
        metadata = {"name": self.name, "annotations": {f"{external_dns.ANNOTATION_PREFIX}target": target}}
        rules = [{"host": each} for each in names or ["elsewhere.example"]]
        ingress = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata}
        self.clients.kubectl("apply", "-f-", input=json.dumps(ingress | {"spec": {"rules": rules}}))
        done = subprocess.run(self.command, env=self.env, capture_output=True, text=True, timeout=120)
        return done.stderr if done.returncode else None

    def records(self):
        """Each name with its target; None for a TXT record."""
        found = self.route53.list_resource_record_sets(HostedZoneId=self.zone["id"])["ResourceRecordSets"]
        return {
            (each["Name"].rstrip(".").replace(r"\052", "*"), _target(each))
            for each in found
            if each["Type"] not in ("NS", "SOA")
        }


def _target(record):
    target = (
        record["AliasTarget"]["DNSName"] if "AliasTarget" in record else record["ResourceRecords"][0]["Value"]
    )
    return None if record["Type"] == "TXT" else target.rstrip(".")


@pytest.fixture(scope="module")
def gate(sandbox):
    return Gate(Clients(sandbox.env))


@pytest.fixture(scope="module")
def instances(sandbox, dead_end, gate, shared_program):
    made = {name: Instance(name, sandbox, gate) for name in SETUPS}
    setups = json.dumps({name: (each.zone, each.keywords) for name, each in made.items()})
    program = shared_program.write(PROGRAM.format(account=OTHER_ACCOUNT, setups=setups))
    program.up()
    checked = Result(program.pulumi("stack", "export", "--show-secrets"))
    assert (len(checked.verdicts()), checked.findings) == (len(SETUPS), set())
    with pods.serving(gate) as url:
        with pods.eks_webhook(sandbox, dead_end):
            for each in made.values():
                each.start(pods.loopback_only(sandbox, dead_end) | {"AWS_ENDPOINT_URL_ROUTE_53": url})
        yield made


@pytest.mark.parametrize("setup", SETUPS)
def test_it_creates_changes_and_deletes_records_under_its_role(instances, gate, setup):
    instance = instances[setup]
    gate.denied.clear()
    # Apart, since external-dns leaves a TXT record behind when an address becomes an alias.
    for targets in (["192.0.2.1", "192.0.2.2"], [BALANCER, BALANCER.replace("shop-1", "shop-2")]):
        for target in targets:
            assert instance.publish(instance.names, target) is None
            assert {each for each in instance.records() if each[1]} == {(x, target) for x in instance.names}
        gate.allowed.clear()
        assert instance.publish(instance.names, target) is None
        assert CHANGE_RECORDS not in gate.allowed
        assert instance.publish([], target) is None
        assert (instance.records(), gate.denied) == (set(), [])


def test_a_name_that_is_not_among_record_names_is_denied(instances, gate):
    instance = instances["prefix"]
    gate.denied.clear()
    assert "AccessDenied" in instance.publish([f"other.{instance.domain}"], "192.0.2.1")
    assert (instance.records(), set(gate.denied)) == (set(), {CHANGE_RECORDS})


def answer_of(step, stack):
    steps = (each for login in Result(stack).json["logins"] for each in login["steps"])
    return next(each["answer"] for each in steps if each["name"] == step)


def running(*arguments):
    stack = deployed(version="v0.21.0")(Stack("edns-zone-not-in-policy"))
    return stack.set(*CONTAINER, "args", list(arguments))


def starts(arguments, env):
    """It would wait a minute for a source that it may not read, so the first refusal ends it."""
    command = [builds.judge("external-dns"), *arguments]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as real:
        if any("is forbidden" in line for line in real.stderr):
            real.kill()
        return real.wait() == 0


READS = {
    "": ["services", "pods", "nodes"],
    "discovery.k8s.io": ["endpointslices"],
    "networking.k8s.io": ["ingresses"],
}


def test_the_check_knows_what_each_source_reads(sandbox, dead_end, clients, namespace):
    env = pods.loopback_only(sandbox, dead_end) | {"AWS_REGION": "eu-west-1"}
    env |= dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "sandbox")
    filters = [[f"--service-type-filter={each}"] for each in ("LoadBalancer", "ClusterIP", "NodePort")]
    choices = [
        *(["--source=service", *each] for each in ([], *filters, [*filters[0], *filters[1]])),
        *([f"--source={each}"] for each in ("ingress", "node", "pod")),
    ]
    counts, disagreements = Counter(), []
    for lacking in itertools.chain(*READS.values()):
        name = f"without-{lacking}"
        rules = [
            {"apiGroups": [group], "resources": [each], "verbs": ["list", "watch"]}
            for group, resources in READS.items()
            for each in resources
            if each != lacking
        ]
        api_client.request(
            sandbox.layout, f"/apis/{RBAC}/clusterroles", {"metadata": {"name": name}, "rules": rules}
        )
        clients.kubectl("create", "serviceaccount", name, f"--namespace={namespace}")
        bound = f"--clusterrole={name}", f"--serviceaccount={namespace}:{name}"
        clients.kubectl("create", "clusterrolebinding", name, *bound)
        own = [
            "--dry-run",
            "--domain-filter=example.com",
            f"--kubeconfig={kubeconfig_of(clients, namespace, name)}",
        ]
        for flags, scope in itertools.product(choices, ([], ["--namespace=dns"])):
            arguments = ["--provider=aws", *flags, *scope]
            answer = answer_of("RBAC", running(*arguments).set("ClusterRole", "rules", rules))
            counts[answer] += 1
            if answer != ("yes" if starts([*arguments, *own], env) else "no"):
                disagreements.append(f"{answer} {name}: {arguments}")
    print(dict(counts))
    assert not disagreements, "\n".join(disagreements)


FLAGS = [
    *("--dry-run", "--dry-run=true", "--dry-run=false", "--dry-run=", "--no-dry-run", "--events true"),
    *("--aws-prefer-cname=true", "--no-aws-evaluate-target-health", "--once", "--once --once"),
    *("--policy=sync", "--policy upsert-only", "--policy=delete", "--policy=", "--source=ingress"),
    *("--txt-owner-id=a", "--txt-owner-id b", "--txt-prefix=a", "--txt-suffix=b", "--txt-prefix="),
    *("--domain-filter=a.example", "--domain-filter b.example", "--interval=1m", "--interval=5m"),
    *(
        "--registry=noop",
        "--registry=none",
        "--aws-zone-type=public",
        "--aws-zone-type=",
        "--aws-zone-type=all",
    ),
    *("--log-level=debug", "--log-level=verbose", "--log-format=json", "--provider=inmemory", "--namespace="),
    *("--annotation-prefix=a.example/", "--annotation-prefix=a.example"),
]


def test_the_check_knows_which_flags_it_starts_with():
    """With a provider that is not built in, it stops once it has read its flags."""
    counts, disagreements = Counter(), []
    for flags in itertools.combinations(FLAGS, 2):
        arguments = ["--provider=inmemory", "--source=service", *" ".join(flags).split()]
        answer = answer_of("flags", running(*arguments))
        counts[answer] += 1
        if answer != ("yes" if starts(arguments, {}) else "no"):
            disagreements.append(f"{answer}: {flags}")
    print(dict(counts))
    assert not disagreements, "\n".join(disagreements)
