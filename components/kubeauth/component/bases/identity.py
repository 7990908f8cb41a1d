"""What every workload identity has, on any cloud: a service account, and what a pod needs to use it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import pulumi
from pulumi import Input, Output
from pulumi_kubernetes.core.v1 import ServiceAccount, ServiceAccountPatch

from kubeauth.component import accounts
from kubeauth.component.children import Children
from kubeauth.component.keywords import Keywords
from kubeauth.component.lineage import Component
from kubeauth.component.objects import NAMED_OBJECT
from kubeauth.component.outputs import after, lift
from kubeauth.facts import values
from kubeauth.facts.kubernetes import names
from kubeauth.facts.values import Invalid

ServiceAccountMode = Literal["create", "patch", "external"]
parse_mode = values.one_of(get_args(ServiceAccountMode))


@dataclass(frozen=True)
class Account:
    """The keywords that all identities share, checked."""

    namespace: Input[str]
    name: Input[str]
    mode: str
    annotations: Input[dict[str, str]]
    labels: Input[dict[str, str]] | None

    @classmethod
    def parse(
        cls,
        keywords: Keywords,
        namespace: object,
        name: object,
        mode: object,
        annotations: object,
        labels: object,
        *,
        derived_annotations: Collection[str] = (),
        wildcard_fix: str = "Name one account.",
    ) -> "Account":
        def further_annotations(value: object) -> dict[str, str]:
            given = values.string_map(value)
            for key in given:
                if key in derived_annotations:
                    raise Invalid("is derived from the identity", "Leave it out.", culprit=key)
            return given

        return cls(
            keywords.parse("namespace", namespace, exact(names.label, wildcard_fix)),
            keywords.parse("service_account", name, exact(names.subdomain, wildcard_fix)),
            keywords.plain("service_account_mode", mode, parse_mode),
            keywords.parse(
                "service_account_annotations", {} if annotations is None else annotations, further_annotations
            ),
            keywords.optional("service_account_labels", labels, values.string_map),
        )

    @property
    def child_keys(self) -> list[str]:
        return [] if self.mode == "external" else ["service_account"]


def exact(parse: Callable[[object], str], fix: str) -> Callable[[object], str]:
    def parse_exact(value: object) -> str:
        if isinstance(value, str) and ("*" in value or "?" in value):
            raise Invalid("has a wildcard", fix)
        return parse(value)

    return parse_exact


class WorkloadIdentity(Component):
    """The base of the identities. A workload written against it runs on any cloud."""

    namespace: Output[str]
    service_account_name: Output[str]
    """A workload that uses this waits for the service account and the identity's permissions."""
    annotations: Output[dict[str, str]]
    """The annotations that a service account needs in order to use the identity."""
    pod_labels: Output[dict[str, str]]
    """The labels that a pod template needs in order to use the identity."""
    service_account: ServiceAccount | ServiceAccountPatch | None
    """Child. None if the mode is `"external"`."""

    def _bind(
        self,
        name: str,
        account: Account,
        children: Children,
        *,
        annotations: Input[Mapping[str, Any]],
        pod_labels: Mapping[str, str],
        ready: Sequence[pulumi.Resource],
        outputs: Mapping[str, Any],
    ) -> None:
        """Declares the account once `ready` exist, and ends the component.

        `annotations` may hold Outputs; a preview then still shows which annotations there will be.
        """
        marks = _joined(account.annotations, annotations)
        self.annotations = Output.from_input(marks).apply(dict)
        self.pod_labels = Output.from_input(dict(pod_labels))
        self.namespace = Output.from_input(account.namespace)
        self.service_account = None
        metadata: Any = {"name": account.name, "namespace": account.namespace}
        if account.labels is not None:
            metadata["labels"] = account.labels
        if account.mode == "create":
            opts = children.options("service_account", depends_on=ready, checks=accounts.CREATED)
            self.service_account = ServiceAccount(name, metadata=metadata | {"annotations": marks}, opts=opts)
        elif account.mode == "patch":
            # Deleting a patch applies an empty one, which creates the account if it is gone.
            retained = pulumi.ResourceOptions(retain_on_delete=True)
            opts = children.options("service_account", depends_on=ready, own=retained, checks=[NAMED_OBJECT])
            # Without force, an annotation that another tool wrote is a conflict.
            forced = _joined({"pulumi.com/patchForce": "true"}, marks)
            self.service_account = ServiceAccountPatch(
                name, metadata=metadata | {"annotations": forced}, opts=opts
            )
        if account.mode != "create":
            accounts.leave_in_cluster(self, also_patched=account.mode == "external")
        self.service_account_name = after(
            account.name, *([self.service_account] if self.service_account else ready)
        )
        self.register_outputs(
            {
                **outputs,
                "namespace": account.namespace,
                "serviceAccountName": self.service_account_name,
                "annotations": marks,
                "podLabels": dict(pod_labels),
            }
        )


def _joined(first: Any, second: Any) -> Any:
    """Waits for a map that is an Output, but not for the Outputs in a plain one."""
    if not isinstance(first, Mapping):
        return lift(lambda resolved: _joined(resolved, second), first)
    if not isinstance(second, Mapping):
        return lift(lambda resolved: _joined(first, resolved), second)
    return {**first, **second}
