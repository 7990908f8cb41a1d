import base64
import json
import time

import pulumi
import pytest

from demo.clients import CommandFailed
from demo.logins import request_node_certificate
from kubeauth.kubernetes import BootstrapTokenSecret
from support import cases, deploy


def declare(clients, **keywords):
    """Puts what the component declares on the API server, without the engine."""
    deployment = deploy(BootstrapTokenSecret, "join", keywords, ["token"])
    token = deployment.exports["token"]
    objects = [
        {**each.inputs, "metadata": {"name": f"{each.name}-{token[:6]}", **each.inputs.get("metadata", {})}}
        for each in deployment.resources
        if each.type.startswith("kubernetes:")
    ]
    clients.kubectl("apply", "-f-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    return clients.kubeconfig_for({"token": token})


def eventually(condition, patience=60):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.3)


@pytest.mark.thorough
def test_the_values_of_every_known_secret_are_refused_or_log_in(clients):
    outcomes = {}
    for row in cases("bootstrap-tokens"):
        data = {key: base64.b64decode(value).decode() for key, value in row["secret"]["data"].items()}
        keywords = {"token": row["token"], "description": data.get("description")}
        keywords |= {"expires_at": data["expiration"]} if data.get("expiration") else {"never_expires": True}
        keywords["groups"] = data["auth-extra-groups"].split(",") if data.get("auth-extra-groups") else []
        if not row["enable_bootstrap_token_auth"] or row["name"] == "expiration past":
            continue
        try:
            kubeconfig = declare(clients, **keywords)
        except pulumi.RunError:
            assert not row["authenticates"], row["name"]
            outcomes[row["name"]] = "refused"
            continue
        user = clients.whoami(kubeconfig)
        assert user["username"] == f"system:bootstrap:{row['token'][:6]}"
        assert not row["authenticates"] or set(user["groups"]) == set(row["groups"])
        outcomes[row["name"]] = "logs in"
    assert len(outcomes) == 60
    assert outcomes["group krustlet-bootstrapper"] == "refused"
    assert outcomes["expiration +0200"] == "logs in"


def test_approval_and_renewal_are_opt_in_and_reach_no_other_token(clients):
    approved = declare(clients, token="auto01.0123456789abcdef", auto_approve=True)
    manual = declare(clients, token="manu01.0123456789abcdef")
    node = request_node_certificate(clients, approved, "renewing")
    assert node is not None
    assert request_node_certificate(clients, manual, "waiting", patience=2) is None
    assert request_node_certificate(clients, node, "renewing", patience=2) is None
    declare(clients, token="rene01.0123456789abcdef", auto_renew=True)
    assert request_node_certificate(clients, node, "renewing") is not None


def test_kubeadm_agrees_with_the_join_command_and_the_token_signs(sandbox, clients):
    cluster = {
        "server": sandbox.layout.server,
        "certificate_authority": sandbox.layout.pki("ca.crt").read_text(),
    }
    keywords = cluster | {"token": "kubadm.0123456789abcdef", "kubeadm": True}
    ours = deploy(BootstrapTokenSecret, "join", keywords, ["join_command"]).exports["join_command"]
    theirs = clients.run("kubeadm", "token", "create", "theirs.0123456789abcdef", "--print-join-command")
    assert ours.split() == theirs.replace("theirs.", "kubadm.").split()

    declare(clients, **keywords)
    listed = [
        line.split()[3:]
        for line in clients.run("kubeadm", "token", "list").splitlines()
        if line.startswith("kubadm")
    ]
    assert listed == [["authentication,signing", "<none>", "system:bootstrappers:kubeadm:default-node-token"]]
    clients.kubectl(
        "create", "configmap", "cluster-info", "--namespace=kube-public", "--from-literal=kubeconfig=x"
    )
    eventually(
        lambda: (
            "jws-kubeconfig-kubadm" in clients.kubectl("get", "cm/cluster-info", "-nkube-public", "-ojson")
        )
    )


def token_program(keywords):
    return f"""
        from kubeauth.kubernetes import BootstrapTokenSecret
        join = BootstrapTokenSecret("join", {keywords})
        pulumi.export("token", join.token)
        pulumi.export("expiration", join.expiration)
    """


@pytest.mark.thorough
def test_an_expired_token_stays_expired_until_it_is_rotated(clients, program):
    def exists(outputs):
        return outputs["token"][:6] in clients.kubectl("get", "secrets", "--namespace=kube-system")

    program.write(token_program('ttl="2s"')).up()
    first = program.outputs()
    eventually(lambda: not exists(first))

    assert "1 deleted" in program.pulumi("refresh", "--yes", "--skip-preview")
    assert f"the token expired at {first['expiration']}" in program.up()
    assert program.outputs() == first
    with pytest.raises(CommandFailed, match="Unauthorized"):
        clients.whoami(clients.kubeconfig_for({"token": first["token"]}))

    assert "expired" not in program.write(token_program('ttl="1h", rotation=2')).up()
    second = program.outputs()
    assert set(first["token"].split(".")).isdisjoint(second["token"].split("."))
    assert clients.whoami(clients.kubeconfig_for({"token": second["token"]}))["username"].endswith(
        second["token"][:6]
    )

    program.write(token_program('ttl="1h", rotation=3')).up()
    third = program.outputs()
    assert third["expiration"] > second["expiration"]
    assert (exists(second), exists(third)) == (False, True)
