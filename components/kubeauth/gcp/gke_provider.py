import os
from collections.abc import Mapping
from typing import Any, Literal, get_args

import pulumi
import pulumi_gcp as gcp
from pulumi import Input, Output

from kubeauth.component.bases.exec_provider import ExecProvider, executable
from kubeauth.component.children import Child
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.gcp import gke
from kubeauth.facts.kubernetes import kubeconfig
from kubeauth.facts.values import Invalid

Endpoint = Literal["default", "private", "dns"]


class GkeProvider(ExecProvider):
    """A Kubernetes provider that logs in to a GKE cluster through gke-gcloud-auth-plugin.

    :param project: The id of the cluster's project; goes with `location` and `cluster_name`. Default: none.
    :param location: The cluster's region or zone. Default: none.
    :param cluster_name: The cluster, whose server and CA are looked up. Default: none.
    :param endpoint: Which server is looked up: the cluster's `"default"`, its `"private"` address, or its
        `"dns"` endpoint. Default: `"default"`.
    :param server: The API server's address, instead of the look-up. Default: looked up.
    :param certificate_authority: The CA, as PEM or base64 of it; goes with `server`, unless that is a DNS
        endpoint, which has a public one. Default: looked up.
    :param login: `"gcloud"` for whoever is signed in there, or `"application_default"` for Application
        Default Credentials, which need no gcloud. Default: `"gcloud"`.
    :param account: One of gcloud's accounts. Default: its active one.
    :param impersonate_service_account: The address of a Google service account that gcloud is to act as.
        Default: none.
    :param command: The plugin's name, or its path from the program's folder.
        Default: `"gke-gcloud-auth-plugin"`.
    :param cluster_identifier: While this stays the same, no change replaces the provider's resources.
        Default: `gke:PROJECT/LOCATION/NAME` or `gke:HOST:PORT`. Required if you give both `cluster_name` and
        `server`.
    :param namespace: The provider's default namespace. Default: `"default"`.
    :param children: Options, overrides and adoption for `provider`. Default: none.
    """

    def __init__(
        self,
        name: str,
        *,
        project: Input[str] | None = None,
        location: Input[str] | None = None,
        cluster_name: Input[str] | None = None,
        endpoint: Endpoint = "default",
        server: Input[str] | None = None,
        certificate_authority: Input[str] | None = None,
        login: Literal["gcloud", "application_default"] = "gcloud",
        account: Input[str] | None = None,
        impersonate_service_account: Input[str] | None = None,
        command: str | os.PathLike[str] = gke.PLUGIN,
        cluster_identifier: Input[str] | None = None,
        namespace: Input[str] | None = None,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:GkeProvider", name, opts)
        keywords = self._keywords
        names = _names(keywords, project=project, location=location, cluster_name=cluster_name)
        keywords.plain("endpoint", endpoint, values.one_of(get_args(Endpoint)))
        if server is None and (not names or certificate_authority is not None):
            keywords.refuse(
                "server" if certificate_authority is not None else "cluster_name",
                "is missing",
                "Give project, location and cluster_name, or server and certificate_authority.",
            )
        keywords.at_most_one(server=server, endpoint=endpoint != "default")
        if names and server is not None and cluster_identifier is None:
            keywords.refuse(
                "cluster_identifier",
                "is missing: the names and the server give different ones, and a change replaces everything",
                "Give the one in this provider's outputs, or any fixed text if it is new.",
            )
        keywords.plain("login", login, values.one_of(gke.LOGINS))
        gcloud_only = {"account": account, "impersonate_service_account": impersonate_service_account}
        for keyword, value in gcloud_only.items():
            if value is not None and login != "gcloud":
                keywords.refuse(
                    keyword,
                    f"is ignored by the plugin with login={login!r}",
                    "Give login='gcloud', or credentials that are that account's.",
                )
        entry = lift(
            gke.exec_entry,
            executable(keywords, command, gke.INSTALL_HINT),
            login,
            keywords.optional("account", account, gke.any_email),
            keywords.optional("impersonate_service_account", impersonate_service_account, gke.account_email),
        )

        if server is None:
            server, certificate_authority = self._look_up(keywords, names, endpoint, opts)
        address = keywords.parse("server", server, kubeconfig.server_url)
        authority = keywords.optional(
            "certificate_authority", certificate_authority, kubeconfig.certificate_authority, secret=True
        )
        self.server = Output.from_input(address)
        self.certificate_authority = Output.from_input(
            keywords.derive("certificate_authority", _trusted_authority, address, authority)
        )
        if cluster_identifier is not None:
            identifier = keywords.parse("cluster_identifier", cluster_identifier, values.text)
        elif names:
            identifier = lift(gke.identifier_by_name, *names)
        else:
            identifier = lift(gke.identifier_by_server, address)
        self._declare(
            name,
            context="gke",
            exec_entry=entry,
            identifier=identifier,
            is_identifier_given=cluster_identifier is not None,
            namespace=namespace,
            children=children,
        )

    def _look_up(
        self, keywords: Keywords, names: list[Input[str]], endpoint: str, opts: pulumi.ResourceOptions | None
    ) -> tuple[Input[str], Input[str]]:
        """The server and the cluster's CA."""
        cluster = gcp.container.get_cluster_output(
            project=names[0],
            location=names[1],
            name=names[2],
            opts=pulumi.InvokeOutputOptions(parent=self, depends_on=opts.depends_on if opts else None),
        )
        found = cluster.apply(lambda result: _address_in(result, endpoint))
        return keywords.derive("endpoint", _found_server, endpoint, found), cluster.apply(
            lambda result: _first(result, "master_auths", "cluster_ca_certificate")
        )


def _names(keywords: Keywords, **given: object) -> list[Input[str]]:
    """All three or none. The provider's defaults are not used: a change of theirs would go unnoticed."""
    if all(value is None for value in given.values()):
        return []
    for keyword, value in given.items():
        if value is None:
            keywords.refuse(keyword, "is missing", "Give project, location and cluster_name together.")
    parsers = (gke.project_id, gke.location, gke.cluster_name)
    return [keywords.parse(*each, parse) for each, parse in zip(given.items(), parsers, strict=True)]


def _first(result: Any, *path: str) -> Any:
    """A look-up gives each block as a list; an older SDK lacks some."""
    for attribute in path:
        result = getattr(result, attribute, None)
        result = next(iter(result), None) if isinstance(result, list) else result
    return result


def _address_in(cluster: Any, endpoint: str) -> Any:
    if endpoint == "dns":
        dns = _first(cluster, "control_plane_endpoints_configs", "dns_endpoint_configs")
        return _first(dns, "allow_external_traffic") and dns.endpoint
    return (
        _first(cluster, "private_cluster_configs", "private_endpoint")
        if endpoint == "private"
        else cluster.endpoint
    )


def _found_server(endpoint: str, found: str | None) -> str:
    if found:
        return found
    fix = "Check that the cluster is provisioned with one, or give server."
    if endpoint == "dns":
        fix = (
            "Set control_plane_endpoints_config.dns_endpoint_config.allow_external_traffic on the cluster. "
            "If it is set, upgrade pulumi-gcp, or give server."
        )
    raise Invalid(f"is {endpoint!r}, and the cluster has no such endpoint that admits users", fix)


def _trusted_authority(server: str, authority: str | None) -> str:
    """Empty for the runner's own roots."""
    if gke.is_dns_endpoint(server):
        return ""
    if authority is None:
        raise Invalid("is missing", "Give it: only a DNS endpoint (*.gke.goog) has a public certificate.")
    return authority
