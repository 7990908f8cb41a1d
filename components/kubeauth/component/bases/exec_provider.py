"""What the providers of all clouds share: a kubeconfig that runs a plugin, for one fixed cluster."""

import os
import re
import shutil
from collections.abc import Mapping
from typing import Any

import pulumi
import pulumi_kubernetes as kubernetes
from pulumi import Input, Output

from kubeauth.component.children import Children
from kubeauth.component.declaration import resolved
from kubeauth.component.keywords import Keywords
from kubeauth.component.lineage import Component
from kubeauth.component.outputs import later, lift
from kubeauth.component.succession import is_child
from kubeauth.facts import values
from kubeauth.facts.kubernetes import kubeconfig


class ExecProvider(Component):
    provider: kubernetes.Provider
    """Child. Pass it to your Kubernetes resources as their `provider`."""
    kubeconfig: Output[str]
    """A secret."""
    server: Output[str]
    certificate_authority: Output[str]
    """PEM text."""
    cluster_identifier: Output[str]

    def _take_address(self, keywords: Keywords, server: object, certificate_authority: object) -> None:
        self.server = Output.from_input(keywords.parse("server", server, kubeconfig.server_url))
        self.certificate_authority = Output.from_input(
            keywords.parse(
                "certificate_authority", certificate_authority, kubeconfig.certificate_authority, secret=True
            )
        )

    def _declare(
        self,
        name: str,
        *,
        context: str,
        exec_entry: Input[Mapping[str, Any]],
        identifier: Input[str],
        is_identifier_given: bool,
        namespace: Input[str] | None,
        children: object,
    ) -> None:
        """Ends the component, whose `server` and `certificate_authority` are set."""
        parts = Children(self._keywords, children, ["provider"])
        if not is_identifier_given and self._update.state.has(self.pulumi_resource_type):
            identifier = later(self._lasting(identifier)).apply(lambda chosen: chosen[0])
        self.cluster_identifier = Output.from_input(identifier)
        # The SDK does not mark a provider's kubeconfig secret.
        self.kubeconfig = Output.secret(
            lift(kubeconfig.render, context, self.server, self.certificate_authority, {"exec": exec_entry})
        )
        self.provider = kubernetes.Provider(
            name,
            kubeconfig=self.kubeconfig,
            cluster_identifier=self.cluster_identifier,
            namespace=namespace,
            opts=parts.options(
                "provider", own=pulumi.ResourceOptions(additional_secret_outputs=["kubeconfig"])
            ),
        )
        self.register_outputs({"server": self.server, "clusterIdentifier": self.cluster_identifier})

    async def _lasting(self, identifier: Input[str]) -> list[Input[str]]:
        """A new identifier replaces every resource, so another address of the same cluster keeps the old."""
        before, server = await self._noted("clusterIdentifier"), await self._noted("server")
        now = await resolved(identifier)
        if before in (None, now):
            return [identifier]
        if now is not None and not (_is_address(now) or _is_address(before)):
            return [identifier]  # another cluster, by name
        authority = await resolved(self.certificate_authority)
        is_same = server == await resolved(self.server) or (
            authority and authority == await self._earlier_authority()
        )
        if not is_same:
            return [identifier]
        # The state gives it in clear.
        return [Output.secret(before) if await Output.from_input(identifier).is_secret() else before]

    async def _earlier_authority(self) -> str | None:
        for provider in self._update.state.of_type("pulumi:providers:kubernetes"):
            if await is_child(provider, self):
                cluster = kubeconfig.active_entries(provider.output("kubeconfig"))[0]
                data = cluster.get("certificate-authority-data")
                return kubeconfig.certificate_authority(data) if data else None
        return None


def _is_address(identifier: str) -> bool:
    return re.fullmatch(r"\w+:.+:\d+", identifier) is not None


def executable(keywords: Keywords, command: object, install_hint: str) -> str:
    """A warning, not an error, if it is missing: tests and checks run on machines that never log in."""
    path = keywords.plain("command", command, _command)
    if shutil.which(path) is None:
        where = "from the program's folder" if os.sep in path else "on PATH"
        keywords.warn(f"command={path!r} is not an executable {where}. {install_hint}")
    return path


def _command(value: Any) -> str:
    if not isinstance(value, os.PathLike):
        return values.text(value)
    # Path("./kubelogin") drops the dot, and a bare name is looked for on PATH.
    path: str = os.fspath(value)
    return path if os.sep in path else f"{os.curdir}{os.sep}{path}"
