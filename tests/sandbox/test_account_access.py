"""ServiceAccountAccess, `kubeauth token` and `kubeauth csr` on the real API server."""

import base64
import json
import re
import subprocess
import sys
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

import jwt
import pytest
from cryptography import x509

from demo.clients import CommandFailed
from kubeauth.kubernetes import BootstrapTokenSecret, ServiceAccountAccess
from support import deploy

KUBEAUTH = Path(sys.executable).with_name("kubeauth")


@pytest.fixture
def kubeauth(sandbox, tmp_path):
    def run(*arguments, input="", status=0, **env):
        done = subprocess.run(
            [KUBEAUTH, *arguments],
            input=input,
            cwd=tmp_path,
            env=sandbox.env | env,
            capture_output=True,
            text=True,
            timeout=120,
            umask=0,
        )
        assert done.returncode == status, done.stderr
        assert not re.search("Traceback|Warning|eyJ|0123456789abcdef|PRIVATE", done.stderr)
        return done

    return run


@pytest.fixture
def csr(sandbox, kubeauth, tmp_path):
    """On a machine that has no kubeconfig."""

    def run(node, token, *arguments, status=0):
        cluster = ["--server", sandbox.layout.server, "--certificate-authority", sandbox.layout.pki("ca.crt")]
        absent = str(tmp_path / "absent")
        done = kubeauth(
            "csr", node, "-o", node, *cluster, *arguments, input=token, status=status, KUBECONFIG=absent
        )
        assert done.stdout == ""
        return done.stderr

    return run


@pytest.fixture
def declare(clients, namespace):
    """Puts what a component declares on the API server, without the engine."""

    def apply(component, name, **keywords):
        if component is ServiceAccountAccess:
            keywords |= {"namespace": namespace, "service_account": name}
        objects = [
            {
                **each.inputs,
                "metadata": {"name": f"{each.name}-{namespace}", **each.inputs.get("metadata", {})},
            }
            for each in deploy(component, name, keywords).resources
            if each.type.startswith("kubernetes:")
        ]
        clients.kubectl(
            "apply", "-f-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        )

    return apply


def is_private(file):
    return file.stat().st_mode & 0o777 == 0o600


@pytest.mark.thorough
def test_rotation_alone_revokes_every_token(clients, program, namespace, kubeauth, tmp_path):
    def update(rotation, labels):
        program.write(f"""
            from kubeauth.kubernetes import ServiceAccountAccess, projected_token
            read = {{"api_groups": [""], "resources": ["configmaps"], "verbs": ["list"]}}
            labelled = {{"overrides": {{"metadata": {{"labels": {labels}}}}}}}
            ci = ServiceAccountAccess(
                "ci", namespace="{namespace}", service_account="ci", rotation={rotation},
                permissions={{"read": {{"rules": [read]}}}}, never_expiring_token=True,
                children={{"service_account": labelled}},
            )
            pulumi.export("token", ci.never_expiring_token)
            vault = projected_token("vault", audience="vault", ttl="10m")
            container = {{"name": "a", "image": "a", "volume_mounts": [vault.pod_volume_mount]}}
            k8s.core.v1.PodTemplate(
                "pod", metadata={{"namespace": "{namespace}"}},
                template={{"spec": {{"containers": [container], "volumes": [vault.pod_volume]}}}},
            )
        """)
        return program.pulumi("up", "--yes", "--skip-preview", "--diff")

    def kubeconfigs(printed):
        eternal = program.outputs()["token"]
        assert "exp" not in jwt.decode(eternal, options={"verify_signature": False})
        visible = printed + program.pulumi("stack", "export")
        assert eternal not in visible
        assert base64.b64encode(eternal.encode()).decode() not in visible
        kubeauth("token", "ci", "-n", namespace, "--format=kubeconfig", "-o", "ci", "--force")
        tokens = (eternal, clients.account_token(namespace, "ci"))
        return [(tmp_path / "ci").read_text(), *(clients.kubeconfig_for({"token": each}) for each in tokens)]

    def works(kubeconfig):
        try:
            clients.kubectl("get", "configmaps", "-n", namespace, kubeconfig=kubeconfig)
        except CommandFailed as error:
            if not re.search("logged in|Unauthorized", str(error)):
                raise
            return False
        return True

    old = kubeconfigs(update(None, {"a": "1"}))
    assert "replace" not in update(None, {"a": "2"})
    assert all(map(works, old))
    with pytest.raises(CommandFailed, match="forbidden"):
        clients.kubectl("get", "configmaps", "-n", "default", kubeconfig=old[0])

    printed = update(2, {"a": "2"})
    assert "2 replaced" in printed
    deadline = time.monotonic() + 60  # the server remembers a login for 10 seconds
    while any(map(works, old)):
        assert time.monotonic() < deadline
        time.sleep(1)
    assert all(map(works, kubeconfigs(printed)))
    program.pulumi("refresh", "--yes", "--skip-preview")
    assert program.planned() == set()


def test_a_token_is_for_its_audience_and_needs_the_right_to_mint(
    clients, namespace, declare, kubeauth, tmp_path
):
    declare(ServiceAccountAccess, "ci")
    ci = ("token", "ci", "-n", namespace)
    said = kubeauth(*ci, "--audience=vault", "--ttl=15m", "-o", "token").stderr
    assert "Audience: vault\nLifetime: 15m" in said
    assert is_private(tmp_path / "token")
    for audience, accepted in (("vault", True), ("other", None)):
        review = {
            "apiVersion": "authentication.k8s.io/v1",
            "kind": "TokenReview",
            "spec": {"token": (tmp_path / "token").read_text(), "audiences": [audience]},
        }
        answer = json.loads(clients.kubectl("create", "-f-", "-ojson", input=json.dumps(review)))
        assert answer["status"].get("authenticated") is accepted

    as_kubeconfig = ("--format=kubeconfig", "-o", "config")
    assert "Leave out --audience" in kubeauth(*ci, "--audience=vault", *as_kubeconfig, status=2).stderr
    assert "no service account 'cd'" in kubeauth("token", "cd", "-n", namespace, "-o-", status=2).stderr
    kubeauth(*ci, *as_kubeconfig)
    assert is_private(tmp_path / "config")
    user = clients.whoami((tmp_path / "config").read_text())
    assert user["username"] == f"system:serviceaccount:{namespace}:ci"
    refused = kubeauth("token", "ci", "--kubeconfig=config", "-o", "more", status=2).stderr
    assert 'cannot create resource "serviceaccounts/token"' in refused
    assert {each.name for each in tmp_path.iterdir()} == {"token", "config"}


def test_with_bootstrap_tokens_off_and_lifetimes_capped_an_account_is_the_way_in(
    clients, namespace, declare, kubeauth, csr, restart_api_server, tmp_path
):
    token = "offoff.0123456789abcdef"
    declare(BootstrapTokenSecret, "join", token=token, auto_approve=True)
    declare(ServiceAccountAccess, "nodes", request_node_certificates=True, auto_approve=True)
    long_name = f"gke-{'a' * 59}"
    csr(long_name, f"{token}\n")
    assert clients.whoami((tmp_path / long_name).read_text())["username"] == f"system:node:{long_name}"

    restart_api_server({"enable-bootstrap-token-auth": "false", "service-account-max-token-expiration": "2h"})
    assert re.search(r"\(401\).*switched off.*ServiceAccountAccess", csr("off", token, status=2))
    minted = kubeauth("token", "nodes", "-n", namespace, "--ttl=7d", "-o-")
    claims = jwt.decode(minted.stdout, options={"verify_signature": False})
    assert claims["exp"] - claims["iat"] == 7200
    assert "Lifetime: 2h," in minted.stderr
    assert "granted 2h, not the 7d" in minted.stderr

    csr("off", minted.stdout, "--ttl=1h", "--timeout=100s")
    written = (tmp_path / "off").read_text()
    user = clients.whoami(written)
    assert (user["username"], user["groups"][0]) == ("system:node:off", "system:nodes")
    pem = base64.b64decode(json.loads(written)["users"][0]["user"]["client-certificate-data"])
    expiry = x509.load_pem_x509_certificate(pem).not_valid_after_utc
    assert expiry <= datetime.now(timezone.utc) + timedelta(hours=1)
    assert minted.stdout not in written
    assert is_private(tmp_path / "off")
    assert {each.name for each in tmp_path.iterdir()} == {long_name, "off"}


@pytest.mark.thorough
def test_pending_denied_and_forbidden_are_explained(clients, namespace, declare, csr, tmp_path):
    declare(ServiceAccountAccess, "none")
    declare(ServiceAccountAccess, "manual", request_node_certificates=True)
    assert re.search(
        r"\(403\).*node-bootstrapper", csr("a", clients.account_token(namespace, "none"), status=2)
    )
    assert "It is for vault" in csr("a", clients.account_token(namespace, "manual", "vault"), status=2)
    assert list(tmp_path.iterdir()) == []

    def pending():
        said = csr("a", clients.account_token(namespace, "manual"), "--timeout=1s", status=1)
        assert "Nothing approves it automatically" in said
        assert is_private(tmp_path / "a.pending")
        return re.search(r"kubectl certificate approve (\S+)", said)[1]

    first = pending()
    clients.kubectl("certificate", "deny", first)
    assert "was denied (KubectlDeny" in csr("a", clients.account_token(namespace, "manual"), status=1)
    second = pending()
    assert second != first
    clients.kubectl("certificate", "approve", second)
    assert "a.pending" in csr("a", "absent.0123456789abcdef", status=2)
    assert f"Going on with the request {second}" in csr("a", clients.account_token(namespace, "manual"))
    assert clients.whoami((tmp_path / "a").read_text())["username"] == "system:node:a"
    assert [each.name for each in tmp_path.iterdir()] == ["a"]
