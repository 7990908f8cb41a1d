"""NodePassword under the real engine and API server. These hold on the real Kubernetes plugin too."""

import json
import re

import pytest

from demo.clients import CommandFailed
from interruptions import Tripwire
from kubeauth.cli import main
from kubeauth.live.cluster import path
from nodes import FACTORY_HASH, USER, Kubelets, Node
from support import REPOSITORY

STORE, HASH = ("secrets", "console-password-"), ("secrets", "console-hash-")
ACCOUNT, ROLL_OUT, PUBLISH = ("serviceaccounts",), ("daemonsets",), ("configmaps",)
CLEAN_UP = ("secrets/console-hash-",)


class Site:
    """A stack with the component, and its nodes."""

    def __init__(self, program, namespace, kubelets, tripwire):
        self.program, self.cluster, self.namespace = program, kubelets.cluster, namespace
        self.kubelets, self.tripwire, self.nodes = kubelets, tripwire, kubelets.nodes

    def declare(self, **keywords):
        self.program.write(f"""
            from kubeauth.kubernetes import NodePassword
            console = NodePassword("console", user={USER!r}, namespace={self.namespace!r}, **{keywords!r})
            pulumi.export("password", console.password)
        """)

    def stored(self):
        selector = "app.kubernetes.io/component=password"
        secrets = self.cluster.items(path("v1", "secrets", self.namespace), labelSelector=selector)
        names = [each["metadata"]["name"] for each in secrets]
        return {name: self.kubelets.secret_data(name)["password"] for name in names}

    def current(self):
        pointer = self.cluster.find(path("v1", "configmaps", self.namespace, "console-current"))
        return pointer and self.stored()[pointer["data"]["secret"]]

    def on_nodes(self):
        """Each node's password. Fails unless it is in a Secret."""
        self.kubelets.settle()
        stored = set(self.stored().values())
        found = [next(filter(node.accepts, stored), None) for node in self.nodes]
        assert [each is None for each in found] == [node.hash == FACTORY_HASH for node in self.nodes]
        return found

    def kill_at(self, step, **keywords):
        before = self.current()
        self.declare(**keywords)
        self.tripwire.kill_update(self.program, *step)
        found = self.on_nodes()
        if step in (PUBLISH, CLEAN_UP):
            assert set(found) == {self.current()}
        else:
            assert self.current() == before
        return found

    def fail(self, message, *flags, **keywords):
        before = self.current()
        self.declare(**keywords)
        with pytest.raises(CommandFailed, match=message) as caught:
            self.program.pulumi("up", "--yes", "--skip-preview", *flags)
        said = str(caught.value)
        assert [each for each in ("Traceback", "integrity", *self.stored().values()) if each in said] == []
        assert self.current() == before
        assert self.program.outputs().get("password") not in set(self.stored().values()) - {before}
        return self.on_nodes()

    def converge(self, **keywords):
        self.declare(**keywords)
        self.program.up()
        password = self.program.outputs()["password"]
        # Not after a wait: the nodes have it by the time the update ends.
        assert all(node.accepts(password) for node in self.nodes)
        assert self.current() == password
        return password

    def run_from_docs(self, marker):
        blocks = re.findall(
            r"```sh\n(.*?)```", (REPOSITORY / "docs/guides/node-passwords.md").read_text(), re.S
        )
        (script,) = [each for each in blocks if marker in each]
        return self.program.clients.run("sh", "-ec", script.replace("node-admin", self.namespace))


@pytest.fixture
def site(sandbox, clients, program, namespace, tmp_path):
    nodes = [Node(tmp_path, pool="a"), Node(tmp_path, pool="a")]
    with Tripwire(sandbox.layout) as tripwire, Kubelets(sandbox, namespace, nodes) as kubelets:
        clients.env["KUBECONFIG"] = str(clients.file(tripwire.kubeconfig))
        yield Site(program, namespace, kubelets, tripwire)
        tripwire.shutdown()


@pytest.mark.thorough
def test_a_first_update_killed_at_each_step_converges_and_leaves_no_daemon_set_behind(site, tmp_path, capsys):
    # These are made side by side, and any may reach the state first. Only a new generation is written again.
    for step, rotation in ((ACCOUNT, 9), (STORE, 8), (HASH, None)):
        assert site.kill_at(step, rotation=rotation) == [None, None]
    assert None not in site.kill_at(ROLL_OUT)
    site.kill_at(PUBLISH, rotation=1)
    password = site.converge(rotation=1)
    assert site.program.planned() == set()

    site.nodes.append(Node(tmp_path))
    assert site.on_nodes() == [password] * 3

    export = tmp_path / "export.json"
    export.write_text(site.program.pulumi("stack", "export", "--show-secrets"))
    assert main(["check", str(export), "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["findings"] == []

    site.program.pulumi("destroy", "--yes", "--skip-preview")
    site.program.clients.kubectl("wait", "--for=delete", "daemonset/console", f"--namespace={site.namespace}")
    assert site.on_nodes() == [site.run_from_docs("base64decode")] * 3 == [password] * 3


@pytest.mark.thorough
def test_rotations_killed_at_each_step_and_followed_by_other_changes_lose_no_password(site):
    first = site.converge(rotation=1)
    assert site.kill_at(STORE, rotation=2) == site.kill_at(HASH, rotation=3) == [first, first]

    # A stalled rotation, then another: three generations are in use or current at once.
    site.nodes[0].down = True
    _, stalled = site.kill_at(ROLL_OUT, rotation=4)
    site.nodes[0].down, site.nodes[1].down = False, True
    newest, kept = site.kill_at(ROLL_OUT, rotation=5)
    assert kept == stalled
    assert len({first, stalled, newest}) == 3
    site.run_from_docs("delete secret")
    assert site.on_nodes() == [newest, stalled]

    # The settings change that derails other controllers.
    site.nodes[1].down = False
    assert site.kill_at(PUBLISH, rotation=5, node_selector={"pool": "a"}) == [newest, newest]
    site.kill_at(CLEAN_UP, rotation=5, node_selector={"pool": "a"})

    # Killed and taken back: the program is again what the state last saw of the DaemonSet.
    site.kill_at(ROLL_OUT, rotation=5, node_selector={"pool": "b"})
    assert site.converge(rotation=5, node_selector={"pool": "a"}) == newest
    assert all(node.pod for node in site.nodes)
    site.run_from_docs("delete secret")
    assert set(site.stored().values()) == {newest}


@pytest.mark.thorough
def test_nothing_is_published_while_a_node_is_down_or_none_is_selected(site):
    stalls = ("failed to fully initialize", "--continue-on-error")
    site.nodes[0].down = True
    assert site.fail(*stalls, timeout="1s")[0] is None
    site.nodes[0].down = False
    first = site.converge()

    site.nodes[0].down = True
    old, pending = site.fail(*stalls, rotation=2, timeout="1s")
    assert old == first != pending
    site.nodes[0].down = False

    elsewhere = {"rotation": 3, "node_selector": {"pool": "b"}}
    site.fail("stays pending: no node is selected", "--continue-on-error", **elsewhere)
    for node in site.nodes:
        node.labels["pool"] = "b"
    site.kubelets.settle()
    third = site.converge(**elsewhere)

    site.declare(rotation=4, node_selector={"pool": "c"}, allow_no_nodes=True)
    site.program.up()
    assert site.on_nodes() == [third, third]
    assert site.current() != third
