"""TypeScript programs, with the SDK that Pulumi generates from the schema."""

import json
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

import tools
from demo.clients import CommandFailed
from kubeauth.provider.names import SCHEMA_FILE
from kubeauth.testing import check
from projects import outcome
from real import builds
from sandbox.languages import guide
from support import CANARY

PACKAGES = ("@types/node@20.19.0", "ts-node@10.9.2", "typescript@5.9.3")
COMPILER = {
    "strict": True,
    "skipLibCheck": True,
    "module": "commonjs",
    "moduleResolution": "node",
    "target": "es2020",
}
START = """\
import * as pulumi from "@pulumi/pulumi";
import * as kubeauth from "@pulumi/kubeauth";

const config = new pulumi.Config();
const namespace = config.require("namespace");
const account = { oidcProviderArn: config.require("oidcProviderArn"), namespace, serviceAccount: "api" };
class Raw extends pulumi.CustomResource {}
class RawProvider extends pulumi.ProviderResource {
    constructor(type: string, name: string, inputs: pulumi.Inputs) {
        super(type, name, inputs, { version: "1.0.0" });
    }
}
"""


@pytest.fixture(scope="session")
def node_modules(tmp_path_factory):
    """With the SDK, generated and compiled."""
    folder, installed = tmp_path_factory.mktemp("node") / "node_modules", tools.node_modules(*PACKAGES)
    sdk = folder / "@pulumi/kubeauth"
    subprocess.run([builds.sdk_generator(), SCHEMA_FILE, "nodejs", sdk], check=True)
    for name in ("@pulumi/pulumi", "@types", "ts-node", "typescript"):
        (folder / name).symlink_to(installed / name)
    subprocess.run([folder / "typescript/bin/tsc", "--skipLibCheck"], cwd=sdk, check=True)
    shutil.copy(sdk / "package.json", sdk / "bin")
    return folder


class TypeScript:
    def __init__(self, stack):
        self._stack = stack

    def write(self, source, start=START):
        (self._stack.folder / "index.ts").write_text(start + textwrap.dedent(source))
        self._node("node_modules/typescript/bin/tsc", "--noEmit")
        return self

    def up(self):
        return self._inline("up")

    def planned(self):
        """The lines of a preview's summary that count changes, like `2 to create`."""
        printed = self._inline("preview")
        print(printed)
        return re.findall(r"\d+ to \w+", printed.rpartition("Resources:")[2])

    def _inline(self, operation):
        return self._node("-r", "ts-node/register/transpile-only", "inline.ts", self._stack.name, operation)

    def _node(self, *arguments):
        return self._stack.clients.run("node", *arguments, cwd=self._stack.folder)


@pytest.fixture
def typescript(stack, node_modules):
    (stack.folder / "Pulumi.yaml").write_text("name: test\nruntime: nodejs\n")
    (stack.folder / "tsconfig.json").write_text(
        json.dumps({"compilerOptions": COMPILER, "files": ["index.ts"]})
    )
    (stack.folder / "node_modules").symlink_to(node_modules)
    shutil.copy(Path(__file__).with_name("inline.ts"), stack.folder)
    return TypeScript(stack)


@pytest.mark.parametrize("language", ["go", "python"])
def test_other_sdks_can_be_generated(language, tmp_path):
    subprocess.run([builds.sdk_generator(), SCHEMA_FILE, language, tmp_path], check=True)
    assert any("kubeauth:index:IrsaRole" in each.read_text() for each in tmp_path.rglob("irsa*"))


def test_the_guides_example_logs_in(typescript, stack, logs_in):
    typescript.write(guide.example("typescript"), start="").up()
    assert logs_in() == stack.outputs()["roleArn"]
    assert typescript.planned() == []


def test_options_providers_and_unknown_values_reach_the_children(
    typescript, stack, resources, secret_classes
):
    typescript.write(f"""
        const cluster = new RawProvider("kubernetes", "cluster", {{ kubeconfig: process.env.KUBECONFIG }});
        const aws = new RawProvider("aws", "account", {{ region: "eu-west-1" }});
        const team = new pulumi.ComponentResource("my:index:Team", "team", {{}}, {{ providers: [cluster] }});
        const first = new kubeauth.IrsaRole("first", {{ ...account, serviceAccount: "first" }});
        const opts = {{ provider: aws, protect: false, retainOnDelete: true, dependsOn: [cluster] }};
        const api = new kubeauth.IrsaRole("api", {{
            ...account,
            description: pulumi.secret("{CANARY}"),
            grants: {{ hop: {{ assumeRole: {{ roleArn: first.roleArn }} }} }},
            children: {{ policy: {{ opts }} }},
        }}, {{ parent: team, protect: true }});
        const files = new kubeauth.AwsMountedSecrets("files", {{
            identity: api, region: "eu-west-1", secrets: {{ database: {{ secret: "shop/database" }} }},
        }});
        new Raw("kubernetes:core/v1:ConfigMap", "user", {{
            apiVersion: "v1", kind: "ConfigMap", metadata: {{ namespace }},
            data: {{ account: api.serviceAccountName }},
        }});
        export const volume = files.podVolume;
    """)
    assert typescript.planned() == ["15 to create"]
    typescript.up()
    named = {
        (each["type"].rpartition(":")[2], urn.rpartition("::")[2]): each for urn, each in resources().items()
    }
    role, policy, account = (named[type, "api"] for type in ("Role", "RolePolicy", "ServiceAccount"))
    assert "::my:index:Team$kubeauth:index:IrsaRole$aws:iam/role:Role::" in role["urn"]
    assert (role["protect"], policy.get("protect", False), policy["retainOnDelete"]) == (True, False, True)
    assert "pulumi:providers:aws::account::" in policy["provider"]
    assert named["Role", "first"]["urn"] in policy["propertyDependencies"]["policy"]
    for each in (account, named["SecretProviderClass", "files"]):
        assert "pulumi:providers:kubernetes::cluster::" in each["provider"]
    assert account["urn"] in named["ConfigMap", "user"]["dependencies"]
    assert stack.outputs()["volume"]["csi"]["volumeAttributes"] == {"secretProviderClass": "files"}
    assert CANARY not in stack.pulumi("stack", "export")
    assert typescript.planned() == []


@pytest.mark.parametrize("cli", ["current-cli"], indirect=True)  # the other has no hooks
def test_a_hook_of_the_component_runs(typescript, stack):
    typescript.write("""
        const hook = new pulumi.ResourceHook("note", async () => require("fs").writeFileSync("noted", ""));
        new kubeauth.IrsaRole("api", account, { hooks: { beforeCreate: [hook] } });
    """).up()
    assert (stack.folder / "noted").exists()


@pytest.mark.parametrize("cli", ["current-cli"], indirect=True)  # the other passes no aliases on
def test_the_account_stays_when_the_parent_and_the_mode_change(typescript, clients, namespace):
    def write(parent, mode, aliases):
        return typescript.write(f"""
            const aliases = [{{ type: "my:index:Team" }}];
            const parent = new pulumi.ComponentResource("my:index:{parent}", "team", {{}}, {{ aliases }});
            const inputs = {{ ...account, serviceAccountMode: "{mode}" }};
            new kubeauth.IrsaRole("api", inputs, {{ parent, aliases: {aliases} }});
        """)

    write("Team", "create", []).up()
    with pytest.raises(CommandFailed, match="may have moved with its parent") as caught:
        write("Squad", "external", []).planned()
    write("Squad", "external", re.findall(r"its parent from (urn:\S+),", str(caught.value))[:1]).up()
    assert "api" in clients.kubectl("get", "serviceaccounts", "-n", namespace, "-o=name")


@pytest.mark.parametrize("cli", ["current-cli"], indirect=True)  # the other does not tell of providers
def test_the_account_goes_to_the_cluster_of_its_parent(typescript, resources):
    typescript.write("""
        const provider = new RawProvider("kubernetes", "cluster", { kubeconfig: process.env.KUBECONFIG });
        const map = { apiVersion: "v1", kind: "ConfigMap", metadata: { namespace } };
        const parent = new Raw("kubernetes:core/v1:ConfigMap", "parent", map, { provider });
        new kubeauth.IrsaRole("api", account, { parent });
    """).up()
    (account,) = (each for each in resources().values() if each["type"].endswith(":ServiceAccount"))
    assert "pulumi:providers:kubernetes::cluster::" in account["provider"]


def test_a_grant_does_not_end_with_a_second_declaration_of_it(
    typescript, stack, refused, resources, clients, namespace
):
    role = """
        const permissions = { roleName: namespace, managedPolicyArns: [policyArn] };
        const api = new kubeauth.IrsaRole("api", { ...account, ...permissions });
    """
    mine = """
        const twin = { role: api.roleName, policyArn };
        new Raw("aws:iam/rolePolicyAttachment:RolePolicyAttachment", "mine", twin);
    """
    document = {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}],
    }
    arn = clients.aws("iam").create_policy(PolicyName=namespace, PolicyDocument=json.dumps(document))[
        "Policy"
    ]["Arn"]
    start = f"{START}const policyArn = {arn!r};\n"
    typescript.write(role + mine, start).up()
    refused(typescript.write(role, start).up, "gives a grant that would end with urn:.*::mine")
    stack.pulumi("state", "delete", "--yes", next(urn for urn in resources() if urn.endswith("::mine")))
    typescript.up()
    assert len(clients.aws("iam").list_attached_role_policies(RoleName=namespace)["AttachedPolicies"]) == 1


def test_the_check_judges_the_components(typescript, stack):
    typescript.write("""
        const url = `https://${account.oidcProviderArn.split("oidc-provider/")[1]}`;
        const issuer = { url, clientIdLists: ["sts.amazonaws.com"], arn: undefined };
        const oidc: any = new Raw("aws:iam/openIdConnectProvider:OpenIdConnectProvider", "oidc", issuer);
        const trusting = { ...account, oidcProviderArn: oidc.arn };
        const identity = new kubeauth.IrsaRole("api", trusting);
        const secrets = { database: { secret: "shop/database" } };
        new kubeauth.AwsMountedSecrets("files", { identity, region: "eu-west-1", secrets });
        new kubeauth.IrsaRole("web", { ...trusting, serviceAccount: "web", audience: "other" });
    """)
    verdicts, rules = outcome(check(stack.folder, stack=stack.name))
    assert (sorted(verdicts), rules) == (["fails", "works"], ["irsa-oidc-provider-audience"])
