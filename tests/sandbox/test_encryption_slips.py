"""Slips in a program with an EncryptionConfig, on the real engine. None may change the file or lose a key."""

import base64
import json
import re

import pytest
import yaml

from demo.clients import CommandFailed

ADOPTED = base64.b64encode(b"an adopted key, of 32 bytes, ok.").decode()
OTHER = base64.b64encode(b"another key that has 32 bytes.. ").decode()
SOURCE = """
from kubeauth.kubernetes import EncryptionConfig

def key(name, stage, **more):
    return dict(name=name, stage=stage, **more)

old = key("old", "read", provider="aescbc")
made = {declaration}
if made:
    # Stands for whatever carries the file to the control plane.
    k8s.core.v1.Secret(
        "file", metadata=dict(name="file", namespace="{namespace}"), string_data=dict(file=made.yaml)
    )
    pulumi.export("file", made.yaml)
"""
DEPLOYED = '[old, key("k1", "write"), key("k2", "read")]'


def config(keys=DEPLOYED, more="", name="etcd"):
    return f'EncryptionConfig("{name}", keys={keys}, {more})'


SLIPS = {
    "first entry removed": (config('[key("k1", "write"), key("k2", "read")]'), "lacks the key 'old'"),
    "last entry removed": (config('[old, key("k1", "write")]'), "lacks the key 'k2'"),
    "entry renamed": (config('[old, key("one", "write"), key("k2", "read")]'), "lacks the key 'k1'"),
    "entries reordered": (config('[old, key("k2", "read"), key("k1", "write")]'), "'k2' where 'k1' was"),
    "reading skipped": (
        config('[old, key("k1", "read"), key("k2", "read"), key("k3", "write")]'),
        "puts 'k3' at 'write', but it is new",
    ),
    "writer retired": (
        config('[old, key("k1", "retired"), key("k2", "write")]'),
        "puts 'k1' at 'retired', but it was at 'write'",
    ),
    "retired without evidence": (config(more='plaintext="retired"'), "without evidence"),
    "type changed": (
        config('[old, key("k1", "write", provider="aesgcm"), key("k2", "read")]'),
        "changes the provider of 'k1'",
    ),
    "secret changed": (
        config(f'[dict(old, secret="{OTHER}"), key("k1", "write"), key("k2", "read")]'),
        "'old' has another secret",
    ),
    "component renamed": (config(name="other"), "holds the keys of an EncryptionConfig 'etcd'"),
    "component moved": (
        config(more='opts=ResourceOptions(parent=pulumi.ComponentResource("my:index:Cluster", "c"))'),
        "holds the keys of an EncryptionConfig 'etcd'",
    ),
}


@pytest.fixture
def stack(program, namespace, clients):
    class Deployed:
        def write(self, declaration):
            return program.write(SOURCE.format(declaration=declaration, namespace=namespace))

        def delivered(self):
            found = clients.kubectl("get", "secret", "file", "-n", namespace, "-ojsonpath={.data.file}")
            return base64.b64decode(found).decode()

        def state(self):
            return json.loads(program.pulumi("stack", "export", "--show-secrets"))["deployment"]["resources"]

        def kept(self):
            return {each["urn"]: each["outputs"] for each in self.state() if each.get("protect")}

    deployed = Deployed()
    deployed.write(config(DEPLOYED.replace("[old", f'[dict(old, secret="{ADOPTED}")')))
    assert len(program.planned()) == 8  # a first preview, which has no state to read
    program.up()
    return deployed


@pytest.mark.thorough
def test_a_slip_is_refused_before_any_file_is_emitted(stack, program):
    file, kept = stack.delivered(), stack.kept()
    secrets = re.findall(r'secret: "(.*)"', file)
    assert len(set(secrets)) == 3
    assert ADOPTED in secrets
    printed = program.pulumi("stack", "export")
    for slip, (declaration, refusal) in SLIPS.items():
        stack.write(declaration)
        with pytest.raises(CommandFailed, match=refusal) as caught:
            program.up()
        printed += str(caught.value)
        assert (stack.delivered(), stack.kept()) == (file, kept), slip
    for slip, refusal in (("writer retired", "was at 'write'"), ("component renamed", "protect")):
        stack.write(SLIPS[slip][0])
        with pytest.raises(CommandFailed, match=refusal):
            program.pulumi("up", "--yes")
    assert [each for each in (*secrets, OTHER) if each in printed] == []

    # The adopted secret is no longer in the program, and is not needed there.
    stack.write(config()).up()
    assert program.planned() == set()
    assert (stack.delivered(), program.outputs()["file"], stack.kept()) == (file, file, kept)


@pytest.mark.thorough
def test_keys_outlive_removal_and_replacement_and_follow_an_alias(stack, program, clients):
    file, kept = stack.delivered(), stack.kept()
    k1 = next(urn for urn in kept if urn.endswith("key:k1"))
    for declaration, command in (
        (config(), ["up", f"--replace={k1}"]),
        (config(), ["destroy"]),
        ("None", ["up"]),
        ("None", ["up", "--continue-on-error"]),
    ):
        stack.write(declaration)
        with pytest.raises(CommandFailed, match="protect"):
            program.pulumi(*command, "--yes", "--skip-preview")
        assert stack.kept() == kept, command

    aliased = 'opts=ResourceOptions(aliases=[pulumi.Alias(name="etcd")], protect=False)'
    stack.write(config(name="renamed", more=aliased)).up()
    assert (stack.delivered(), len(stack.kept())) == (file, len(kept))

    promoted = '[old, key("k1", "read"), key("k2", "write")]'
    further = config('[key("k1", "write")]', name="second")
    stack.write(f"[{config(promoted, name='renamed')}, {further}][0]").up()
    assert program.planned() == set()
    providers = yaml.safe_load(stack.delivered())["resources"][0]["providers"]
    before = yaml.safe_load(file)["resources"][0]["providers"]
    assert providers == [before[2], before[1], before[0], before[3]]

    # Even a key that is forced out of the state is missed, not made anew.
    file = stack.delivered()
    program.pulumi(
        "state", "delete", "--yes", "--force", "--target-dependents", k1.replace("etcd-", "renamed-")
    )
    with pytest.raises(CommandFailed, match="'k1' is missing from the stack's state"):
        program.up()
    assert stack.delivered() == file


def test_a_targeted_update_delivers_no_step_that_it_does_not_record(stack, program):
    file = stack.delivered()
    carrier = next(each["urn"] for each in stack.state() if each["urn"].endswith("Secret::file"))
    targeted = ("up", "--yes", "--skip-preview", f"--target={carrier}")
    program.pulumi(*targeted)
    stack.write(config('[old, key("k1", "read"), key("k2", "write")]'))
    with pytest.raises(CommandFailed, match=r"without --target|not specified in --target list"):
        program.pulumi(*targeted)
    assert stack.delivered() == file
