"""Edits of tokens, from a stack that the release deployed."""

import base64

import pytest

from exports import Result
from interruptions import Tripwire


@pytest.mark.both_clis
def test_a_bootstrap_token_is_changed_in_place(edits, clients, live):
    def declared(keywords):
        return f"pulumi.export('token', kubernetes.BootstrapTokenSecret('join', {keywords}).token)"

    def secret(token):
        found = live("secret", f"bootstrap-token-{token[:6]}", "kube-system")
        data = found and {key: base64.b64decode(value).decode() for key, value in found["data"].items()}
        return found and (found["metadata"]["uid"], data)

    edits.release(declared("ttl='1h', description='old', groups=['system:bootstrappers:a'], signing=True"))
    token = edits.program.outputs()["token"]
    uid, first = secret(token)
    steps = edits.up(declared("ttl='48h', description='new', groups=['system:bootstrappers:a']"))
    assert {step[:2] for step in steps} == {("update", "Offset"), ("create", "SecretPatch")}
    now, data = secret(token)
    assert (now, data["description"], data["usage-bootstrap-signing"]) == (uid, "new", "false")
    assert data["expiration"] > first["expiration"]

    edits.up(declared("never_expires=True"), preview=True)
    now, data = secret(token)
    assert (now, data["expiration"], data["description"]) == (uid, "", "")
    user = clients.whoami(clients.kubeconfig_for({"token": token}))
    assert set(user["groups"]) == {"system:bootstrappers", "system:authenticated"}
    assert token[7:] not in edits.program.pulumi("stack", "export")
    report = Result(edits.program.pulumi("stack", "export", "--show-secrets"))
    assert {each.rule for each in report.report.findings if each.severity == "error"} == set()

    edits.up(declared("rotation=2, description='third'"))
    renewed = edits.program.outputs()["token"]
    assert (secret(token), secret(renewed)[1]["description"]) == (None, "third")
    assert clients.whoami(clients.kubeconfig_for({"token": renewed}))
    edits.destroy()
    assert secret(renewed) is None


@pytest.mark.both_clis
@pytest.mark.parametrize(
    "written",
    [
        *(pytest.param(each, marks=pytest.mark.thorough) for each in ("secrets", "serviceaccounts")),
        "serviceaccounts kubeauth-rotation-2",
    ],
)
@pytest.mark.thorough
def test_a_rotation_that_is_killed_can_be_finished(edits, sandbox, live, written):
    with Tripwire(sandbox.layout) as tripwire:

        def declared(rotation):
            return f"""
                provider = k8s.Provider("it", kubeconfig={tripwire.kubeconfig!r})
                kubernetes.ServiceAccountAccess(
                    "ci", namespace=NS, service_account="ci", rotation={rotation}, never_expiring_token=True,
                    permissions={{"read": {{"cluster_role": "view"}}}},
                    opts=ResourceOptions(providers=[provider]),
                )
            """

        edits.release(declared(1))
        before = live("serviceaccount", "ci")["metadata"]["uid"]
        tripwire.kill_update(edits.write(declared(2)), *written.split())
        edits.up(declared(2))
        account = live("serviceaccount", "ci")
        assert account["metadata"]["uid"] != before
        assert account["secrets"] == [{"name": "kubeauth-rotation-2"}]
        edits.up(declared(3))
        assert live("serviceaccount", "ci")["metadata"]["uid"] not in (before, account["metadata"]["uid"])
        edits.destroy()
        assert live("serviceaccount", "ci") is None
        tripwire.shutdown()
