"""The plugin's work, in this process and against the mocks."""

import asyncio
import contextvars
import re
import subprocess
import sys
import time

import pulumi
import pytest

from kubeauth import aws
from kubeauth.component import earlier_state, partial_view
from kubeauth.component.earlier_state import Place, Record, State
from kubeauth.component.keywords import InputError
from kubeauth.facts.pulumi.state import OUTPUT, RESOURCE_REFERENCE, SECRET, SIGNATURE, STACK, UNKNOWN_TEXT
from kubeauth.kubernetes import EncryptionConfig
from kubeauth.provider import construction
from kubeauth.pulumi_internals import provider_pb2, resource_pb2
from kubeauth.testing import UNKNOWN, wire
from kubeauth.testing.languages import serving
from kubeauth.testing.monitor import Monitor
from kubeauth.testing.scenario import Scenario
from support import CANARY, OIDC_ARN, deploy

ACCOUNT = {"oidcProviderArn": OIDC_ARN, "namespace": "shop", "serviceAccount": "api"}
IN_PYTHON = {"oidc_provider_arn": OIDC_ARN, "namespace": "shop", "service_account": "api"}
URN = "urn:pulumi:dev::shop::"
TEAM, GROUP = "arn:aws:iam::123456789012:role/team", "11111111-1111-4111-8111-111111111111"
AKS = f"/subscriptions/{GROUP}/resourceGroups/shop/providers/Microsoft.ContainerService/managedClusters/blue"
# A component, its inputs, and the type, name, key and outputs of the child that the one named `a` has.
SHARED = {
    "aws": (
        "kubeauth:index:EksAccess",
        {"clusterName": "blue", "principalArn": TEAM},
        "aws:eks/accessEntry:AccessEntry::a",
        "entry",
        {"clusterName": "blue", "principalArn": TEAM},
    ),
    "azure": (
        "kubeauth:index:AksAccess",
        {"clusterId": AKS, "principalId": GROUP, "principalType": "Group"},
        "azure-native:authorization:RoleAssignment::a/cluster.user",
        "grants/cluster.user",
        {"scope": AKS.lower(), "principalId": GROUP},
    ),
}


def secret(value):
    return {SIGNATURE: SECRET, "value": value}


def irsa(name="api", options=None, **inputs):
    return {
        "type": "kubeauth:index:IrsaRole",
        "name": name,
        "inputs": wire.encode(ACCOUNT | inputs),
        **(options or {}),
    }


class Engine:
    def __init__(self):
        self.monitor = Monitor(Scenario("shop", "dev", False, {}, {}, {}, {}))
        self.monitor.RegisterResource(resource_pb2.RegisterResourceRequest(type=STACK, name="shop-dev"))

    def ask(self, *requests, is_mocked=True):
        """All at once. Gives the outputs of each."""

        async def main():
            asyncio.get_running_loop().set_task_factory(construction.new_task)
            asyncio.get_running_loop().set_exception_handler(lambda *_: None)
            program = construction.Program(address, is_mocked=is_mocked)
            common = {"project": "shop", "stack": "dev", "monitorEndpoint": address, "dryRun": True}
            asked = [provider_pb2.ConstructRequest(**common, **each) for each in requests]
            return [wire.decode(each.state) for each in await asyncio.gather(*map(program.construct, asked))]

        with serving.served(self.monitor, []) as address:
            return contextvars.Context().run(asyncio.run, main())

    def one(self, type):
        return self.monitor.deployment().one(type)


@pytest.fixture
def engine():
    return Engine()


@pytest.mark.parametrize(
    ("sent", "keywords"),
    [
        ({"serviceAccount": "A_pi"}, {"service_account": "A_pi"}),
        ({"maxSessionDuration": 60}, {"max_session_duration": 60}),
        ({"maxSessionDuration": 3600.5}, {"max_session_duration": 3600.5}),
        ({"alsoTrust": [{"serviceAcount": "a"}]}, {"also_trust": [{"service_acount": "a"}]}),
        ({"grants": [{"sqsSend": {"queueArn": "jobs"}}]}, {"grants": [{"sqs_send": {"queue_arn": "jobs"}}]}),
        ({"children": {"roles": {}}}, {"children": {"roles": {}}}),
        ({"namespace": secret(f"{CANARY}_")}, {"namespace": lambda: pulumi.Output.secret(f"{CANARY}_")}),
        ({"serviceAccountMode": UNKNOWN_TEXT}, {"service_account_mode": lambda: pulumi.Output.secret("")}),
    ],
)
def test_bad_input_gets_the_message_of_python(engine, sent, keywords):
    with pytest.raises(InputError) as in_python:
        deploy(aws.IrsaRole, "api", IN_PYTHON | keywords)
    with pytest.raises(InputError) as in_plugin:
        engine.ask(irsa(**sent))
    assert str(in_plugin.value) == str(in_python.value)
    assert CANARY not in str(in_plugin.value)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (irsa(rolename="a"), "'rolename' is not a known key. Did you mean 'role_name'"),
        (irsa(namespace=None), "lacks the key 'namespace'"),
        (irsa() | {"type": "kubeauth:index:IrsaRoles"}, "Did you mean 'kubeauth:index:IrsaRole'"),
        (
            irsa(children={"role": {"opts": {"parent": "a"}}}),
            r"children\['role'\].opts: 'parent' is not a known",
        ),
        (irsa(children={"role": {"opts": {"dependsOn": ["a"]}}}), "Give the resource itself"),
        (irsa(description={SIGNATURE: "c44067f5952c0a294b673a41bacd8c17", "text": "a"}), "is an asset"),
    ],
)
def test_what_only_another_language_can_get_wrong(engine, request_, message):
    with pytest.raises(InputError, match=message):
        engine.ask(request_)
    assert engine.monitor.deployment().resources == ()


def test_a_secret_or_an_unknown_deep_inside_leaves_the_rest_plain(engine):
    source = f"{URN}aws:s3/bucket:Bucket::files"
    bucket = {SIGNATURE: OUTPUT, "value": "files", "dependencies": [source]}
    grants = {"files": {"storageRead": {"bucket": bucket, "prefix": secret(f"{CANARY}/")}}}
    (outputs,) = engine.ask(irsa(grants=grants, alsoTrust={"new": {"namespace": {SIGNATURE: OUTPUT}}}))
    policy = engine.one("RolePolicy")
    assert f"files/{CANARY}/" in policy.inputs["policy"]
    assert policy.inputs.is_secret("policy")
    assert source in policy.property_dependencies["policy"]
    assert engine.one("Role").inputs["assumeRolePolicy"] is UNKNOWN
    assert outputs["serviceAccountName"] == "api"


def test_options_reach_the_component_and_its_children(engine):
    def registered(type, name, **more):
        return engine.monitor.RegisterResource(
            resource_pb2.RegisterResourceRequest(type=type, name=name, **more)
        )

    team = registered("shop:index:Team", "team").urn
    cluster, account = (
        registered(f"pulumi:providers:{each}", "own", custom=True) for each in ("kubernetes", "aws")
    )
    options = {
        "parent": team,
        "protect": True,
        "aliases": [{"spec": {"name": "old", "noParent": True}}],
        "providers": {"kubernetes": f"{cluster.urn}::{cluster.id}"},
    }
    provider = {SIGNATURE: RESOURCE_REFERENCE, "urn": account.urn, "id": account.id}
    engine.ask(irsa(options=options, children={"role": {"opts": {"provider": provider, "protect": False}}}))
    assert (engine.one("IrsaRole").parent, engine.one("IrsaRole").options.aliases) == (
        team,
        (f"{URN}kubeauth:index:IrsaRole::old",),
    )
    assert (engine.one("ServiceAccount").provider, engine.one("ServiceAccount").options.protect) == (
        cluster.urn,
        True,
    )
    assert (engine.one("Role").provider, engine.one("Role").options.protect) == (account.urn, False)


def test_it_takes_the_provider_of_a_parent_that_is_no_component(engine):
    def registered(type, **more):
        request = resource_pb2.RegisterResourceRequest(type=type, name="own", custom=True, **more)
        return engine.monitor.RegisterResource(request)

    cluster = registered("pulumi:providers:kubernetes")
    parent = registered("kubernetes:core/v1:Namespace", provider=f"{cluster.urn}::{cluster.id}")
    engine.ask(irsa(options={"parent": parent.urn}))
    assert (engine.one("ServiceAccount").provider, engine.one("Role").provider) == (cluster.urn, None)


class TestWithEarlierState:
    """The state has the component `old`, with the account shop/api."""

    OLD = f"{URN}kubeauth:index:IrsaRole$kubernetes:core/v1:ServiceAccount::old"

    @pytest.fixture(autouse=True)
    def state(self, monkeypatch):
        async def read(label):
            account = {"metadata": {"namespace": "shop", "name": "api"}}
            return State([Record(self.OLD, Place.of(self.OLD), account)])

        async def never(urn):
            return False

        monkeypatch.setattr(earlier_state, "read", read)
        monkeypatch.setattr(earlier_state, "is_registered", never)
        monkeypatch.setattr(partial_view, "_PATIENCE_SECONDS", 0.4)

    def test_an_account_of_a_component_that_has_not_turned_up_is_refused_before_anything_is_registered(
        self, engine
    ):
        with pytest.raises(InputError, match="does not tell the plugin whether it still declares that"):
            engine.ask(irsa("new"), is_mocked=False)
        assert engine.monitor.deployment().resources == ()

    def test_it_is_taken_over_from_a_component_that_has_let_it_go(self, engine):
        engine.ask(
            irsa("new"), irsa("old", serviceAccount="other", serviceAccountMode="patch"), is_mocked=False
        )
        assert engine.one("ServiceAccount").options.aliases == (self.OLD,)


class TestInWhateverOrderTheyAreAsked:
    """A program in another language asks for all its components at once."""

    @pytest.fixture
    def held(self, monkeypatch):
        records = []

        async def read(label, **_):
            return State(records)

        async def never(urn):
            return False

        monkeypatch.setattr(earlier_state, "read", read)
        monkeypatch.setattr(earlier_state, "is_registered", never)
        return lambda path, **outputs: records.append(Record(URN + path, Place.of(URN + path), outputs))

    @pytest.mark.parametrize("cloud", SHARED)
    def test_a_shared_child_stays_with_the_component_that_has_it(self, engine, held, cloud):
        type, inputs, child, key, outputs = SHARED[cloud]
        held(f"{type}${child}", **outputs)
        common = inputs | {"namespaces": ["shop"]}
        own = {"children": {key: {"opts": {"retainOnDelete": True}}}}
        engine.ask(
            {"type": type, "name": "b", "inputs": wire.encode(common | {"level": "view"})},
            {"type": type, "name": "a", "inputs": wire.encode(common | {"level": "edit"} | own)},
            is_mocked=False,
        )
        by_urn = {each.urn: each for each in engine.monitor.deployment().resources}
        assert by_urn[f"{URN}{type}${child}"].options.retain_on_delete

    @pytest.mark.parametrize(("name", "old"), [("api", "api"), ("squad-api", "team-api")])
    def test_a_component_that_may_have_moved_with_its_parent_needs_its_own_alias(
        self, engine, held, monkeypatch, name, old
    ):
        monkeypatch.setattr(partial_view, "_PATIENCE_SECONDS", 0.1)
        before = f"my:index:Team$kubeauth:index:IrsaRole::{old}"
        held("my:index:Team::team")
        held(before)
        parent = engine.monitor.RegisterResource(
            resource_pb2.RegisterResourceRequest(type="my:index:Squad", name="squad")
        ).urn
        with pytest.raises(InputError, match=re.escape(f"may have moved with its parent from {URN}{before}")):
            engine.ask(irsa(name, {"parent": parent}), is_mocked=False)
        engine.ask(irsa(name, {"parent": parent, "aliases": [{"urn": URN + before}]}), is_mocked=False)
        assert engine.one("IrsaRole").options.aliases == (URN + before,)

    def test_a_further_encryption_config_comes_after_the_one_that_exists(self, engine, held, monkeypatch):
        made, type = [], "kubeauth:index:EncryptionConfig"
        held(f"{type}::old")
        monkeypatch.setattr(EncryptionConfig, "_check", lambda self, *_: made.append(self._keywords.label))
        inputs = wire.encode({"keys": [{"name": "k1", "stage": "write"}]})
        engine.ask(
            *({"type": type, "name": each, "inputs": inputs} for each in ("new", "old")), is_mocked=False
        )
        assert made == ["EncryptionConfig 'old'", "EncryptionConfig 'new'"]


def test_the_time_that_an_import_takes_does_not_count_as_waiting(monkeypatch):
    answers = [False, True]

    async def is_open(update, record):
        time.sleep(0.02)
        return answers.pop()

    monkeypatch.setattr(partial_view, "is_open", is_open)
    monkeypatch.setattr(partial_view, "_PATIENCE_SECONDS", 0.01)
    assert contextvars.Context().run(asyncio.run, partial_view.unseen(None, ["a record"])) == []


def test_started_by_hand_it_says_how_to_use_it():
    done = subprocess.run([sys.executable, "-m", "kubeauth.provider"], capture_output=True, text=True)
    assert (done.returncode, "Other languages" in done.stderr) == (1, True)
