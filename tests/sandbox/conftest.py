import json
import textwrap
import uuid
from pathlib import Path

import pytest

from demo.clients import Clients, Stack
from kubeauth.sandbox import session
from real.dead_end import serving
from real.tier import Tier

PRELUDE = """\
import os
import pulumi
import pulumi_kubernetes as k8s
from pulumi import ResourceOptions

def sandbox(name):
    return os.environ["KUBEAUTH_SANDBOX_" + name]

"""
# The real plugin would wait for pods, which the sandbox does not run.
NO_WAIT_FOR_DEPLOYMENTS = """\
import pulumi

def no_wait(resource):
    if resource.type_ == "kubernetes:apps/v1:Deployment":
        metadata = resource.props["metadata"] | {"annotations": {"pulumi.com/skipAwait": "true"}}
        return pulumi.ResourceTransformationResult(resource.props | {"metadata": metadata}, resource.opts)

pulumi.runtime.register_stack_transformation(no_wait)

"""


class Program(Stack):
    """A stack whose program a test writes and rewrites."""

    def write(self, source):
        (self.folder / "__main__.py").write_text(PRELUDE + textwrap.dedent(source))
        return self

    def up(self):
        return self.pulumi("up", "--yes", "--skip-preview")

    def planned(self):
        """What a preview would do, as (operation, type, name)."""
        steps = json.loads(self.pulumi("preview", "--json"))["steps"]
        return {
            (step["op"], step["urn"].split("::")[2].rpartition(":")[2], step["urn"].split("::")[3])
            for step in steps
            if step["op"] in ("create", "update", "replace", "delete")
        }


@pytest.fixture(scope="session")
def tier(request):
    return Tier.named(request.config.getoption("--real"))


@pytest.fixture(scope="session")
def dead_end():
    with serving() as proxy:
        yield proxy


@pytest.fixture(scope="session")
def sandbox(request, tier, dead_end):
    installed = request.config.getoption("--installed-plugins")
    with session.started(print, use_installed_plugins=installed, programs_instead=tier.programs) as started:
        if tier.real_plugin:
            started.env.update(dead_end.variables)
        if tier.current_cli or not tier.real_plugin:
            request.getfixturevalue("warm")(started)
        yield started


@pytest.fixture(autouse=True)
def only_loopback(dead_end):
    yield
    assert dead_end.take_requests() == []


@pytest.fixture(scope="session")
def secret_classes(sandbox):
    """Makes the cluster accept a SecretProviderClass."""
    definition = f"--filename={Path(__file__).with_name('secret-provider-class.yaml')}"
    Clients(sandbox.env).kubectl("apply", definition)
    Clients(sandbox.env).kubectl("wait", "--for=condition=Established", definition)


@pytest.fixture(scope="session")
def example(tier, sandbox, secret_classes):
    """Makes a stack of the given example."""

    def make(name):
        stack = Stack.example(Clients(sandbox.env), name)
        if tier.real_plugin:
            program = stack.folder / "stacks" / "__main__.py"
            program.write_text(NO_WAIT_FOR_DEPLOYMENTS + program.read_text())
        return stack

    return make


@pytest.fixture
def restart_api_server(sandbox):
    """Restarts it with further flags, and after the test without them."""
    yield sandbox.control_plane.restart_api_server
    sandbox.control_plane.restart_api_server({})


@pytest.fixture
def clients(sandbox):
    return Clients(sandbox.env)


def _new_program(clients):
    folder = clients.scratch()
    (folder / "Pulumi.yaml").write_text("name: test\nruntime: python\n")
    return Program(clients, folder, f"s{uuid.uuid4().hex[:8]}")


@pytest.fixture
def program(clients):
    return _new_program(clients)


@pytest.fixture(scope="module")
def shared_program(sandbox):
    return _new_program(Clients(sandbox.env))


@pytest.fixture
def namespace(clients):
    name = f"n{uuid.uuid4().hex[:8]}"
    clients.kubectl("create", "namespace", name)
    return name
