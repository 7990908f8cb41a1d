import hashlib
import json
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import pulumi
from pulumi import Input, Output, ResourceOptions
from pulumi_kubernetes.apps.v1 import DaemonSet, DaemonSetPatch
from pulumi_kubernetes.core.v1 import ConfigMapPatch, Secret, ServiceAccount
from pulumi_random import RandomPassword, RandomString

from kubeauth.component.children import Child, Children
from kubeauth.component.keywords import InputError
from kubeauth.component.lineage import Component
from kubeauth.component.outputs import lift
from kubeauth.facts import shadow, times, values
from kubeauth.facts.kubernetes import daemon_sets, names
from kubeauth.kubernetes.parts import node_password_pod as pod

_PASSWORD_LENGTH = 32
_LINUX = {"kubernetes.io/os": "linux"}
_FIELD_MANAGER = "pulumi.com/patchFieldManager"
_CHILDREN = (
    "password",
    "secret",
    "service_account",
    "salt",
    "hash_secret",
    "manager",
    "daemon_set",
    "pointer",
)
_RETAINED = ResourceOptions(retain_on_delete=True)
_image = values.matching(r"[a-z0-9][-\w.:/@]*", "an image", f"Give one like {pod.IMAGE!r}.")


class NodePassword(Component):
    """A password for a Linux user on the nodes, which an interrupted rotation cannot lose.

    :param user: A Linux user that exists on every selected node.
    :param namespace: An existing namespace that admits pods with a host path. It holds the passwords.
    :param rotation: Any change to it makes a new password, even a change back. Default: none.
    :param node_selector: Labels of the nodes, whatever their taints. Default: every Linux node.
    :param image: An image with `sh`, `grep` and the `chpasswd` of shadow-utils. Default: Debian 12, slim.
    :param timeout: How long an update waits for the nodes, like `"30m"`. Default: `"10m"`.
    :param allow_no_nodes: Make the new password current although no node is selected, as in a pool that is
        scaled to zero. Default: False.
    :param children: Options and overrides for `password`, `secret`, `service_account`, `salt`,
        `hash_secret`, `manager`, `daemon_set` and `pointer`. Default: none.
    """

    password: Output[str]
    """The current password; a secret."""
    secret_name: Output[str]
    """The name of the Secret with the current `username` and `password`."""
    secret: Secret
    """Child. The newest password, which may not be on every node yet. Earlier ones stay in the cluster."""
    hash_secret: Secret
    """Child. The password's hash, for the DaemonSet."""
    service_account: ServiceAccount
    """Child. The DaemonSet's service account, which also owns it."""
    daemon_set: DaemonSetPatch
    """Child. Sets the password on each node."""
    pointer: ConfigMapPatch
    """Child. `NAME-current`, whose key `secret` names the Secret with the current password."""

    def __init__(
        self,
        name: str,
        *,
        user: Input[str],
        namespace: Input[str],
        rotation: Input[str | int] | None = None,
        node_selector: Input[Mapping[str, Input[str]]] | None = None,
        image: Input[str] | None = None,
        timeout: Input[str | timedelta] | None = None,
        allow_no_nodes: bool = False,
        children: Mapping[str, Child] | None = None,
        opts: ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:NodePassword", name, opts)
        keywords = self._keywords
        self._name = keywords.plain("name", name, names.label)
        self._allow_no_nodes = keywords.plain("allow_no_nodes", allow_no_nodes, values.flag)
        self._namespace = keywords.parse("namespace", namespace, names.label)
        user = keywords.parse("user", user, shadow.user_name)
        generation = keywords.optional("rotation", rotation, values.generation)
        selector = keywords.optional("node_selector", node_selector, values.string_map)
        seconds = keywords.optional("timeout", timeout, times.duration_seconds)
        settings = (
            user,
            keywords.parse("image", pod.IMAGE if image is None else image, _image),
            lift(lambda own: {**_LINUX, **(own or {})}, selector),
        )
        self._options = Children(keywords, children, _CHILDREN).options

        generated = RandomPassword(
            f"{name}-password",
            length=_PASSWORD_LENGTH,
            special=False,  # it is typed at consoles, with any keyboard layout
            keepers={"rotation": "" if generation is None else generation, "user": user},
            opts=self._options("password"),
        )
        password: Output[str] = Output.secret(generated.result)
        # Auto-named, so that a replacement is a further Secret, and so that one which a killed update
        # left out of the state is not in the way.
        self.secret = Secret(
            f"{name}-password",
            metadata=self._metadata("password"),
            type="kubernetes.io/basic-auth",
            immutable=True,
            string_data={"username": user, "password": password},
            opts=self._options("secret", own=_RETAINED),
        )
        stored_as = _name_of(self.secret)
        self._declare_roll_out(password, stored_as, settings, seconds)
        self._declare_pointer(stored_as)

        # From the pointer's outputs: a URN resolves even if --continue-on-error skips the resource.
        self.secret_name = self.pointer.data.apply(self._published)
        self.password = Output.secret(self.secret_name.apply(lambda _: password))
        self.register_outputs({"secretName": self.secret_name})

    def _declare_roll_out(
        self,
        password: Output[str],
        stored_as: Output[str],
        settings: tuple[Any, Any, Any],
        seconds: Input[int] | None,
    ) -> None:
        name = self._name
        self.service_account = ServiceAccount(
            name,
            metadata=self._metadata("roll-out"),
            automount_service_account_token=False,
            opts=self._options("service_account"),
        )
        account = _name_of(self.service_account)
        uid = self.service_account.metadata.apply(lambda metadata: metadata.uid)
        owners = [{"apiVersion": "v1", "kind": "ServiceAccount", "name": account, "uid": uid}]
        salt = RandomString(
            f"{name}-salt",
            length=shadow.SALT_LENGTH,
            special=False,
            keepers={"for": stored_as},
            opts=self._options("salt"),
        )
        self.hash_secret = Secret(
            f"{name}-hash",
            metadata=self._metadata("hash", ownerReferences=owners),
            immutable=True,
            string_data={
                pod.HASH_KEY: lift(shadow.sha512_crypt, password, salt.result),
                # A change of settings renames this Secret. So if it is killed and then taken back, the
                # DaemonSet still differs from the state, and is applied again.
                "settings": lift(_fingerprint, stored_as, *settings),
            },
            opts=self._options("hash_secret"),
        )
        # Kept in the state: a re-run owns what a killed update applied, and another stack gets a conflict.
        manager = RandomString(
            f"{name}-manager", length=8, special=False, upper=False, opts=self._options("manager")
        )
        self._manager = Output.concat("kubeauth-", manager.result)
        annotations: dict[str, Input[str]] = {_FIELD_MANAGER: self._manager}
        if seconds is not None:
            annotations[daemon_sets.TIMEOUT] = lift(str, seconds)
        labels = self._labels("roll-out")
        spec: Any = {
            "selector": {"matchLabels": labels},
            # The pods serve nothing, and one node that is down must not hold up the others.
            "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "100%"}},
            "template": {
                "metadata": {"labels": labels},
                "spec": pod.pod_spec(*settings, account, _name_of(self.hash_secret)),
            },
        }
        # A patch creates or updates. After a kill during the first wait, a DaemonSet with a fixed name
        # would already exist, and an auto-named one would stay behind and set its password for ever.
        # A patch cannot delete, so the object goes with the account that owns it.
        self.daemon_set = DaemonSetPatch(
            name,
            metadata=self._metadata("roll-out", name=name, annotations=annotations, ownerReferences=owners),
            spec=spec,
            opts=self._options("daemon_set", own=_RETAINED),
        )

    def _declare_pointer(self, stored_as: Output[str]) -> None:
        # Read at every update, since the state does not learn of nodes that joined later.
        live = DaemonSet.get(f"{self._name}-live", self.daemon_set.id, ResourceOptions(parent=self))
        current: Input[str] = stored_as
        if not pulumi.runtime.is_dry_run():
            current = lift(self._rolled_out, stored_as, self._problem(self.daemon_set), self._problem(live))
        annotations = {_FIELD_MANAGER: self._manager, "pulumi.com/patchForce": "true"}
        # A patch again: a ConfigMap would be deleted and created for each change. It outlives the stack,
        # as the password on the nodes does.
        self.pointer = ConfigMapPatch(
            f"{self._name}-current",
            metadata=self._metadata("pointer", name=f"{self._name}-current", annotations=annotations),
            data={"secret": current},
            opts=self._options("pointer", own=_RETAINED, depends_on=[self.daemon_set]),
        )

    def _rolled_out(self, stored_as: str, then: str | None, now: str | None) -> str:
        """The provider's wait is not enough: it ends at once if no node is eligible, or under skipAwait."""
        if then and now:
            raise InputError(
                f"{self._keywords.label}: the password in the Secret {stored_as} stays pending: {now}."
            )
        return stored_as

    def _problem(self, daemon_set: Any) -> Input[str | None]:
        return lift(self._unfinished, daemon_set.metadata, daemon_set.status.apply(_as_the_api_spells))

    def _unfinished(self, metadata: Mapping[str, Any] | None, status: Mapping[str, Any]) -> str | None:
        if metadata is None:  # under --continue-on-error, what failed or was skipped may have no outputs
            return "the roll-out failed"
        if not status:  # only under mocks
            return None
        if reason := daemon_sets.unfinished(metadata["generation"], status):
            return f"{reason}. Look at the pods of the DaemonSet {self._name}, then run `pulumi up` again"
        if not daemon_sets.eligible_nodes(status) and not self._allow_no_nodes:
            return (
                "no node is selected. Correct node_selector, or run `pulumi up` again once a node has "
                "joined. For a pool that may be empty, give allow_no_nodes=True"
            )
        return None

    def _published(self, pointer: Mapping[str, str] | None) -> str:
        if not pointer:
            self._keywords.refuse("password", "was not published", "Run `pulumi up` again.")
        return pointer["secret"]

    def _labels(self, part: str) -> dict[str, str]:
        return {
            "app.kubernetes.io/name": "node-password",
            "app.kubernetes.io/instance": self._name,
            "app.kubernetes.io/component": part,
        }

    def _metadata(self, part: str, **further: Any) -> Any:
        return {"namespace": self._namespace, "labels": self._labels(part), **further}


def _name_of(resource: Secret | ServiceAccount) -> Output[str]:
    return resource.metadata.apply(lambda metadata: str(metadata.name))


def _fingerprint(*settings: object) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


def _as_the_api_spells(status: Mapping[str, Any] | None) -> dict[str, Any]:
    return {
        re.sub("_(.)", lambda match: match[1].upper(), key): value for key, value in (status or {}).items()
    }
