"""Real etcd, kube-apiserver and kube-controller-manager, on loopback."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path

from kubeauth.facts.azure import kubelogin
from kubeauth.facts.kubernetes import kubeconfig
from kubeauth.sandbox import api_client
from kubeauth.sandbox.layout import ADMIN_GROUP, FEDERATED_ACCOUNT, FEDERATED_AUDIENCE, ISSUER, Layout
from kubeauth.sandbox.processes import Servers, listener, port_of

_CONTROLLERS = (
    "bootstrapsigner",
    "clusterrole-aggregation",
    "csrapproving",
    "csrsigning",
    "garbagecollector",
    "namespace",
    "serviceaccount",
    "serviceaccount-token",
    "tokencleaner",
)


class ControlPlane:
    def __init__(self, layout: Layout, programs: Path, servers: Servers):
        self._layout, self._programs, self._servers = layout, programs, servers
        with listener() as clients, listener() as peers:
            self.etcd, self._peer = (f"http://127.0.0.1:{port_of(each)}" for each in (clients, peers))

    def start(self, api_server_flags: Mapping[str, object]) -> None:
        layout = self._layout
        _write_admin_kubeconfig(layout)
        self._run(
            "etcd",
            {
                "data-dir": layout.folder / "etcd",
                "listen-client-urls": self.etcd,
                "advertise-client-urls": self.etcd,
                "listen-peer-urls": self._peer,
                "initial-advertise-peer-urls": self._peer,
                "initial-cluster": f"default={self._peer}",
            },
        )
        self._start_api_server(api_server_flags, "/readyz")
        self._run(
            "kube-controller-manager",
            {
                "kubeconfig": layout.kubeconfig,
                "secure-port": 0,
                "bind-address": "127.0.0.1",
                "leader-elect": "false",
                "controllers": ",".join(_CONTROLLERS),
                "cluster-signing-cert-file": layout.pki("ca.crt"),
                "cluster-signing-key-file": layout.pki("ca.key"),
                "root-ca-file": layout.pki("ca.crt"),
                "service-account-private-key-file": layout.pki("service-accounts.key"),
            },
        )
        self._servers.wait_until(
            "kube-controller-manager",
            lambda: api_client.request(layout, "/api/v1/namespaces/default/serviceaccounts/default"),
        )
        _admit_entra_identities(layout)

    def restart_api_server(self, flags: Mapping[str, object], ready: str = "/readyz") -> None:
        """On the same port and data, with `flags` over the usual ones. Waits until `ready` answers."""
        self._servers.end("kube-apiserver")
        self._start_api_server(flags, ready)

    def _start_api_server(self, flags: Mapping[str, object], ready: str) -> None:
        layout = self._layout
        self._run(
            "kube-apiserver",
            {
                "etcd-servers": self.etcd,
                "bind-address": "127.0.0.1",
                "advertise-address": "127.0.0.1",
                "secure-port": layout.api_port,
                "endpoint-reconciler-type": "none",
                "tls-cert-file": layout.pki("server.crt"),
                "tls-private-key-file": layout.pki("server.key"),
                "client-ca-file": layout.pki("ca.crt"),
                "authorization-mode": "Node,RBAC",
                "allow-privileged": "true",  # as on managed clusters; no pod runs here
                "authentication-config": _write_authentication_config(layout),
                "enable-bootstrap-token-auth": "true",
                "service-account-issuer": ISSUER,
                "service-account-jwks-uri": f"{layout.server}/openid/v1/jwks",
                "service-account-key-file": layout.pki("service-accounts.key"),
                "service-account-signing-key-file": layout.pki("service-accounts.key"),
                "service-cluster-ip-range": "10.0.0.0/24",
                **flags,
            },
        )
        self._servers.wait_until("kube-apiserver", lambda: api_client.request(layout, ready))

    def _run(self, name: str, flags: Mapping[str, object]) -> None:
        words = [f"--{flag}={value}" for flag, value in flags.items()]
        self._servers.start(name, [self._programs / name, *words])


def _write_admin_kubeconfig(layout: Layout) -> None:
    user = {
        key: base64.b64encode(layout.pki(file).read_bytes()).decode()
        for key, file in (("client-certificate-data", "admin.crt"), ("client-key-data", "admin.key"))
    }
    layout.kubeconfig.write_text(
        kubeconfig.render("sandbox", layout.server, layout.pki("ca.crt").read_text(), user)
    )


def _write_authentication_config(layout: Layout) -> Path:
    issuer = {
        "url": layout.entra_issuer,
        "audiences": [kubelogin.AKS_SERVER_ID],
        "certificateAuthority": layout.pki("ca.crt").read_text(),
    }
    claims = {"username": {"claim": "oid", "prefix": ""}, "groups": {"claim": "groups", "prefix": ""}}
    content = {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AuthenticationConfiguration",
        "jwt": [{"issuer": issuer, "claimMappings": claims}],
    }
    file = layout.folder / "authentication.json"
    file.write_text(json.dumps(content))
    return file


def _admit_entra_identities(layout: Layout) -> None:
    binding = {
        "metadata": {"name": ADMIN_GROUP},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "Group", "name": ADMIN_GROUP}],
    }
    api_client.request(layout, "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", binding)
    namespace, name = FEDERATED_ACCOUNT
    api_client.request(
        layout, f"/api/v1/namespaces/{namespace}/serviceaccounts", {"metadata": {"name": name}}
    )
    layout.federated_token_file.write_text(
        api_client.account_token(layout, namespace, name, FEDERATED_AUDIENCE)
    )
