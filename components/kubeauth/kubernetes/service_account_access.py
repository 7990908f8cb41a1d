import base64
import hashlib
import json
from collections.abc import Mapping
from typing import Any

import pulumi
from pulumi import Input, Output
from pulumi_kubernetes.core.v1 import Secret, ServiceAccount
from pulumi_kubernetes.rbac.v1 import ClusterRole, ClusterRoleBinding, Role, RoleBinding

from kubeauth.component import accounts
from kubeauth.component.children import Child, Children
from kubeauth.component.keywords import Unavailable
from kubeauth.component.lineage import Component
from kubeauth.component.objects import NAMED_OBJECT
from kubeauth.component.outputs import after, lift
from kubeauth.facts import values
from kubeauth.facts.kubernetes import account_tokens, names
from kubeauth.facts.values import Invalid
from kubeauth.kubernetes.parts import node_certificates, resumed_rotation
from kubeauth.kubernetes.parts import permissions as grants
from kubeauth.kubernetes.parts.permissions import Permission


class ServiceAccountAccess(Component):
    """A service account and its RBAC for a client outside the cluster. `kubeauth token` makes its tokens.

    :param namespace: The service account's namespace, which must exist.
    :param service_account: The service account's name.
    :param permissions: What it may do, each under a key of your choice. Default: nothing.
    :param rotation: Any change to it replaces the service account, which revokes all its tokens. Default:
        none.
    :param request_node_certificates: Its tokens can request a node certificate. Default: False.
    :param auto_approve: Those requests are approved without review. Default: False.
    :param auto_renew: Every node of the cluster may renew its own certificate. Default: False.
    :param never_expiring_token: Adds a token Secret, for a client that cannot renew. Default: False.
    :param children: Options by child: `service_account`, `roles/KEY`, `bindings/KEY`,
        `node_bindings/PURPOSE`, `never_expiring_secret`. Default: none.
    """

    namespace: Output[str]
    service_account_name: Output[str]
    """Whatever uses this waits for the service account and its RBAC."""
    user_name: Output[str]
    """`system:serviceaccount:NAMESPACE:NAME`."""
    service_account: ServiceAccount
    """Child. The service account."""
    roles: dict[str, Role | ClusterRole]
    """Child. The role of each permission that has `rules`, by its key."""
    bindings: dict[str, RoleBinding | ClusterRoleBinding]
    """Child. The binding of each permission, by its key."""
    node_bindings: dict[str, ClusterRoleBinding]
    """Child. The bindings for node certificates that you asked for: `request`, `approve` and `renew`."""
    never_expiring_secret: Secret | None
    """Child. The token Secret, with `never_expiring_token`."""

    def __init__(
        self,
        name: str,
        *,
        namespace: Input[str],
        service_account: Input[str],
        permissions: Mapping[str, Permission] | None = None,
        rotation: Input[str | int] | None = None,
        request_node_certificates: bool = False,
        auto_approve: bool = False,
        auto_renew: bool = False,
        never_expiring_token: bool = False,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:ServiceAccountAccess", name, opts)
        keywords = self._keywords
        keywords.plain("name", name, names.rbac_name)
        keywords.plain("never_expiring_token", never_expiring_token, values.flag)
        keywords.plain("request_node_certificates", request_node_certificates, values.flag)
        for keyword, switch in {"auto_approve": auto_approve, "auto_renew": auto_renew}.items():
            if keywords.plain(keyword, switch, values.flag) and not request_node_certificates:
                keywords.refuse(keyword, "is for node certificates", "Give request_node_certificates=True.")
        home = keywords.parse("namespace", namespace, names.label)
        account = keywords.parse("service_account", service_account, _account_name)
        generation = keywords.optional("rotation", rotation, values.generation)
        granted = grants.parse(keywords, permissions, home)
        purposes = node_certificates.purposes(approve=auto_approve, renew=auto_renew)
        keys = [
            "service_account",
            *(key for grant in granted for key in grant.child_keys),
            *(f"node_bindings/{purpose}" for purpose in purposes if request_node_certificates),
        ]
        if never_expiring_token:
            keys.append("never_expiring_secret")
        parts = Children(keywords, children, keys)

        self._declare_account(name, home, account, generation, parts)
        subjects = [{"kind": "ServiceAccount", "namespace": home, "name": account}]
        self.roles, self.bindings, self.node_bindings = {}, {}, {}
        for grant in granted:
            role, self.bindings[grant.key] = grant.declare(name, subjects, parts, self.service_account)
            if role is not None:
                self.roles[grant.key] = role
        if request_node_certificates:
            self.node_bindings = node_certificates.bindings(
                f"{name}.node",  # no permission's key has a dot
                subjects,
                approve=auto_approve,
                renew=auto_renew,
                options=lambda purpose: parts.options(
                    f"node_bindings/{purpose}", depends_on=[self.service_account]
                ),
            )

        ready = [self.service_account, *self.bindings.values(), *self.node_bindings.values()]
        self.namespace = Output.from_input(home)
        self.service_account_name = after(account, *ready)
        self.user_name = after(lift(names.service_account_subject, home, account), *ready)
        self.never_expiring_secret = None
        if never_expiring_token:
            self.never_expiring_secret = self._token_secret(name, account, generation, parts)
            token: Any = self.never_expiring_secret.data.apply(self._token_in)
            self._token: Output[str | None] = Output.secret(after(token, *ready))
        self.register_outputs(
            {
                "namespace": self.namespace,
                "serviceAccountName": self.service_account_name,
                "userName": self.user_name,
            }
        )

    @property
    def never_expiring_token(self) -> Output[str | None]:
        """The token; a secret. In unit tests it is None, since no cluster issues it."""
        if self.never_expiring_secret is None:
            raise Unavailable(
                f"{self._keywords.label}: there is no token in state. Mint one with `kubeauth token`, "
                "or give never_expiring_token=True."
            )
        return self._token

    def _declare_account(
        self, name: str, namespace: Input[str], account: Input[str], generation: Any, parts: Children
    ) -> None:
        # Every token names the account's uid, so a new account of the same name accepts none of them.
        # The generation is kept in `secrets`, which is otherwise unused: were it in `metadata`, a
        # provider that reports changes by top-level field could not tell it from a new label.
        marker: Any = (
            None if generation is None else [{"name": lift("kubeauth-rotation-{}".format, generation)}]
        )
        replacing = pulumi.ResourceOptions(replace_on_changes=["secrets"], delete_before_replace=True)
        address: Any = {"namespace": namespace, "name": account}
        content: dict[str, Any] = {
            "metadata": address,
            "automount_service_account_token": False,
            "secrets": marker,
        }
        if deleted := resumed_rotation.interrupted(self):
            self.service_account = resumed_rotation.finish(
                self, deleted, content, parts.options("service_account")
            )
            return
        opts = parts.options("service_account", own=replacing, checks=accounts.CREATED)
        self.service_account = ServiceAccount(name, **content, opts=opts)
        resumed_rotation.keep_patch(self, content, self.service_account)

    def _token_secret(self, name: str, account: Input[str], generation: Any, parts: Children) -> Secret:
        # With the uid, the cluster does not take it for a Secret of the account that was just deleted.
        owner: Any = {
            account_tokens.ACCOUNT_ANNOTATION: account,
            account_tokens.ACCOUNT_UID_ANNOTATION: self.service_account.metadata.uid,
        }
        return Secret(
            name,
            metadata={
                "namespace": self.namespace,
                "name": lift(_secret_name, account, generation),
                "annotations": owner,
            },
            type=account_tokens.SECRET_TYPE,
            opts=parts.options("never_expiring_secret", checks=[NAMED_OBJECT]),
        )

    def _token_in(self, data: Mapping[str, str] | None) -> str | None:
        if data and "token" in data:
            return base64.b64decode(data["token"]).decode()
        if not pulumi.runtime.is_dry_run():
            self._keywords.warn("the cluster has not filled in the token yet. Run `pulumi up --refresh`.")
        return None


def _account_name(value: object) -> str:
    if value == "default":
        raise Invalid("is the account of every pod that names none", "Give the client an account of its own.")
    return names.subdomain(value)


def _secret_name(account: str, generation: str | None) -> str:
    """New with each generation: the cluster deletes the Secret with its account, unseen by Pulumi."""
    digest = hashlib.sha256(json.dumps([account, generation]).encode()).hexdigest()
    return f"never-expiring-{account[:200].rstrip('.')}-{digest[:8]}"
