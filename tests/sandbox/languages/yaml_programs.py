"""YAML programs, on Pulumi's own YAML host."""

import json
import re

import pytest
import yaml

from demo.clients import CommandFailed
from kubeauth.live import context
from kubeauth.live.cluster import Cluster
from kubeauth.provider import inputs, signatures
from kubeauth.sandbox.plugins.gcp import stored
from sandbox.day_two.walk import surroundings
from sandbox.languages import guide
from support import CANARY, REPOSITORY

EVERYTHING = REPOSITORY / "tests/provider/everything"
UNSEEN = "does not tell the plugin whether it still declares that"


def written(stack, text):
    (stack.folder / "Pulumi.yaml").write_text(text.replace("name: shop\n", "name: test\n"))
    return stack


def declared(stack, **resources):
    config = {"namespace": {"type": "string"}, "oidcProviderArn": {"type": "string"}}
    return written(
        stack, yaml.dump({"name": "test", "runtime": "yaml", "config": config, "resources": resources})
    )


def component(type, options=None, **properties):
    return {"type": f"kubeauth:{type}", "properties": properties, "options": options or {}}


def irsa(**more):
    usual = {"oidcProviderArn": "${oidcProviderArn}", "namespace": "${namespace}", "serviceAccount": "api"}
    return component("IrsaRole", **usual | more)


def google(**buckets):
    grants = {key: {"storageRead": {"bucket": each}} for key, each in buckets.items()}
    return component(
        "GkeWorkloadIdentity",
        workloadPool="shop-prod.svc.id.goog",
        namespace="${namespace}",
        serviceAccount="api",
        grants=grants,
    )


@pytest.fixture
def nodes(sandbox):
    cluster = Cluster(context.load(str(sandbox.layout.kubeconfig)))
    with surroundings.rolling_out(cluster, lambda name: name.startswith("console")):
        yield


@pytest.fixture
def uid(clients, namespace):
    return lambda: clients.kubectl(
        "get", "serviceaccount", "api", "-n", namespace, "-o=jsonpath={.metadata.uid}"
    )


@pytest.fixture
def buckets(sandbox, namespace):
    def now():
        with stored(sandbox.layout) as held:
            return sorted(each.split()[1] for each in held["bindings"] if f"/ns/{namespace}/" in each)

    return now


def test_the_guides_example_logs_in(stack, logs_in):
    assert {type for _, type, _ in written(stack, guide.example("yaml")).planned()} == {
        "Stack",
        "IrsaRole",
        "Role",
        "RolePolicy",
        "ServiceAccount",
    }
    stack.up()
    assert logs_in() == stack.outputs()["roleArn"]
    assert stack.planned() == set()


@pytest.mark.parametrize("cli", ["current-cli"], indirect=True)  # the other has no `package add`
def test_the_guides_commands_find_the_package(stack, dead_end, tmp_path):
    stack.clients.env |= {
        "PULUMI_HOME": str(tmp_path),
        "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
        "PULUMI_API": dead_end.variables["http_proxy"],
    }
    commands = guide.example("sh", start="pulumi")
    assert f" {inputs.schema()['version']} " in commands
    with pytest.raises(CommandFailed, match="not found"):
        written(stack, guide.example("yaml")).pulumi("package", "add", "kubeauth")
    # This YAML host lacks the last step, which adds the generated SDK to a project.
    with pytest.raises(
        CommandFailed, match=r"(?s)Successfully generated an SDK.*method Link not implemented"
    ):
        stack.clients.run("sh", "-ec", commands, cwd=stack.folder)


def test_every_component_deploys_and_is_the_same_as_in_python(
    stack, resources, secret_classes, nodes, logs_in
):
    def in_yaml():
        return written(stack, (EVERYTHING / "Pulumi.yaml").read_text())

    def in_python():
        (stack.folder / "__main__.py").write_text((EVERYTHING / "in_python.py").read_text())
        return written(stack, "name: test\nruntime: python\n")

    stack.pulumi("config", "set", "--secret", "clientSecret", CANARY)
    printed = in_yaml().pulumi("up", "--yes", "--diff")
    types = {each["type"].rpartition(":")[2] for each in resources().values()}
    assert {each.__name__ for _, each in signatures.components()} <= types
    outputs = stack.outputs()
    assert logs_in("irsa") == outputs["roleArn"]
    assert outputs["keyConfig"]["provider"]["keyArn"].startswith("arn:aws:kms:")
    assert CANARY in outputs["kubeconfig"]
    for secret in (CANARY, outputs["token"].partition(".")[2]):
        assert secret not in printed + stack.pulumi("stack", "export")
    assert stack.planned() == set()

    assert in_python().planned() == set()
    stack.up()
    assert in_yaml().planned() == set()


def test_a_python_stack_rewritten_in_yaml_has_no_change(stack, resources):
    stack.write("""
        from kubeauth.aws import IrsaRole, grants
        config = pulumi.Config()
        read = grants.storage_read("shop-reports", prefix="daily/")
        api = IrsaRole("api", oidc_provider_arn=config.require("oidcProviderArn"), service_account="api",
            namespace=config.require("namespace"), grants=[read])
        pulumi.export("roleArn", api.role_arn)
    """).up()
    before = resources()
    written(stack, guide.example("yaml")).pulumi("up", "--yes", "--expect-no-changes")
    assert {urn: each.get("id") for urn, each in resources().items()} == {
        urn: each.get("id") for urn, each in before.items()
    }


def test_bad_input_gets_the_message_of_python(stack, refused):
    declared(stack, api=irsa()).up()
    message = "IrsaRole 'api': service_account='A_pi' is not a Kubernetes name. Did you mean 'a-pi'?"
    refused(declared(stack, api=irsa(serviceAccount="A_pi")).up, re.escape(message))
    printed = refused(
        declared(stack, api=irsa(serviceAccount={"fn::secret": f"{CANARY}_"})).up,
        "service_account is not a Kubernetes name",
    )
    assert CANARY not in printed.replace(f"fn::secret: {CANARY}_", "")  # the host quotes the program


def test_renamed_keys_change_nothing_and_swapped_ones_are_refused(stack, refused, buckets):
    declared(stack, api=google(a="one", b="two")).up()
    assert declared(stack, api=google(x="one", b="two")).planned() == set()
    stack.up()
    assert buckets() == ["one", "two"]
    refused(declared(stack, api=google(x="two", b="one")).up, "would take over what .* has now")
    declared(stack, api=google(b="two")).up()
    assert buckets() == ["two"]


def test_the_account_stays_when_the_mode_changes(stack, uid):
    declared(stack, api=irsa()).up()
    before = uid()
    for mode in ("external", "patch", "create"):
        declared(stack, api=irsa(serviceAccountMode=mode)).up()
        assert (uid(), stack.planned()) == (before, set()), mode


def test_a_role_is_not_deleted_for_a_new_path(stack, refused):
    declared(stack, api=irsa(roleName="${namespace}")).up()
    refused(
        declared(stack, api=irsa(roleName="${namespace}", path="/team/")).up, "would have to be deleted first"
    )


def test_a_renamed_component_is_refused_until_it_names_the_account(stack, refused, uid, logs_in):
    declared(stack, api=irsa()).up()
    before = uid()
    printed = refused(declared(stack, web=irsa()).up, UNSEEN)
    account = re.search(r"the same thing as (urn:\S+),", printed)[1]
    declared(stack, web=irsa(children={"service_account": {"was": account}})).up()
    assert (uid(), stack.planned()) == (before, set())
    assert "role/web" in logs_in()


def test_an_alias_renames_a_component(stack, cli, refused, resources):
    declared(stack, api=irsa()).up()
    old = next(urn for urn in resources() if urn.endswith("IrsaRole::api"))
    declared(stack, web=irsa(options={"aliases": [old]}))
    if cli == "sandbox-cli":  # which does not tell a plugin of aliases
        refused(stack.up, UNSEEN)
    else:
        stack.pulumi("up", "--yes", "--expect-no-changes")
        assert old not in resources()


def test_an_account_moves_between_components_that_are_both_declared(stack, uid, logs_in):
    declared(stack, api=irsa()).up()
    before = uid()
    declared(stack, api=irsa(serviceAccount="other", serviceAccountMode="external"), web=irsa()).up()
    assert (uid(), stack.planned()) == (before, set())
    assert "role/web" in logs_in()


def test_a_key_cannot_be_renamed_but_can_get_a_neighbour(stack, refused):
    key = component("EksEncryptionKey")
    declared(stack, blue=key).up()
    refused(declared(stack, green=key).up, "the program has dropped 'blue'")
    declared(stack, green=key, blue=component("EksEncryptionKey")).up()
    assert stack.planned() == set()


def test_components_share_an_access_entry(stack, refused, resources):
    def access(level, role="team", **more):
        principal = f"arn:aws:iam::123456789012:role/{role}"
        return component(
            "EksAccess",
            clusterName="${namespace}",
            principalArn=principal,
            level=level,
            namespaces=["shop"],
            **more,
        )

    def entries():
        return [each["id"] for each in resources().values() if each["type"].endswith(":AccessEntry")]

    declared(stack, a=access("edit"), b=access("view")).up()
    (entry,) = entries()
    assert stack.planned() == set()
    stack.up()
    assert entries() == [entry]


def test_rows_of_aws_auth_do_not_undo_each_other(stack, clients, namespace):
    def access(role):
        principal = f"arn:aws:iam::123456789012:role/{namespace}-{role}"
        return component(
            "EksAccess",
            clusterName="blue",
            principalArn=principal,
            level="view",
            namespaces=["${namespace}"],
            mapping="aws-auth",
        )

    clients.kubectl("create", "configmap", "aws-auth", "-n", "kube-system", "--from-literal=mapRoles=[]")
    try:
        declared(stack, **{role: access(role) for role in "abc"}).up()
        rows = json.loads(clients.kubectl("get", "configmap", "aws-auth", "-n", "kube-system", "-o=json"))[
            "data"
        ]
        assert sorted(each["rolearn"][-1] for each in yaml.safe_load(rows["mapRoles"])) == ["a", "b", "c"]
        assert stack.planned() == set()
    finally:
        clients.kubectl("delete", "configmap", "aws-auth", "-n", "kube-system")
