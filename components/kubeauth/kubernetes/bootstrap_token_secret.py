from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any

import pulumi
import pulumi_random
import pulumiverse_time
from pulumi import Input, Output
from pulumi_kubernetes.core.v1 import Secret
from pulumi_kubernetes.rbac.v1 import ClusterRoleBinding

from kubeauth.component.children import Child, Children
from kubeauth.component.keywords import Unavailable
from kubeauth.component.lineage import Component
from kubeauth.component.objects import NAMED_OBJECT
from kubeauth.component.outputs import after, lift
from kubeauth.facts import times, values
from kubeauth.facts.kubernetes import bootstrap, kubeconfig, names, rbac
from kubeauth.kubernetes.parts import node_certificates
from kubeauth.kubernetes.parts.token_changes import TokenChanges

_DEFAULT_TTL = "24h"


class BootstrapTokenSecret(Component):
    """A bootstrap token with which a node can request its certificate.

    :param token: A token to use, `[a-z0-9]{6}.[a-z0-9]{16}`. Default: generated once, kept in state.
    :param ttl: Lifetime from creation, like `"1h30m"` or `"7d"`. Default: `"24h"`.
    :param expires_at: A fixed expiry with a time zone, instead of `ttl`. Default: none.
    :param never_expires: No expiry at all. Default: False.
    :param rotation: Change it to any other value to get a new token, whose `ttl` starts again. Default: none.
    :param groups: Extra groups, each `system:bootstrappers:NAME`. RBAC is bound to these, or to this
        token alone when there are none. Default: none.
    :param description: Stored in the Secret. Default: none.
    :param signing: The token also signs `kube-public/cluster-info`. Default: False.
    :param auto_approve: Node certificate requests are approved without review. Default: False.
    :param auto_renew: Every node of the cluster may renew its own certificate. Default: False.
    :param kubeadm: Makes a token for `kubeadm join`, and the output `join_command`. kubeadm approves its
        requests even without `auto_approve`. Default: False.
    :param server: The API server's address, for `kubeconfig` and `join_command`. Default: none.
    :param certificate_authority: The cluster's CA, as PEM or base64 of it; goes with `server`. Default: none.
    :param children: Options, overrides and adoption for `secret`, `bindings/PURPOSE`, `generated_id`,
        `generated_secret` and `lifetime`. Default: none.
    """

    token: Output[str]
    """`ID.SECRET`; a secret."""
    token_id: Output[str]
    expiration: Output[str | None]
    """RFC 3339 in UTC, or None if the token never expires."""
    secret: Secret
    """Child. The Secret as it was created. Later changes to its data are made by a patch."""
    bindings: dict[str, ClusterRoleBinding]
    """Child. The bindings, by purpose: `request`, and if asked for, `approve` and `renew`."""
    generated_id: pulumi_random.RandomString | None
    """Child. The token's id, unless you give `token`."""
    generated_secret: pulumi_random.RandomPassword | None
    """Child. The token's secret part, unless you give `token`."""
    lifetime: pulumiverse_time.Offset | None
    """Child. Counts `ttl` from the token's creation."""

    def __init__(
        self,
        name: str,
        *,
        token: Input[str] | None = None,
        ttl: Input[str | timedelta] | None = None,
        expires_at: Input[str | datetime] | None = None,
        never_expires: bool = False,
        rotation: Input[str | int] | None = None,
        groups: Input[Sequence[Input[str]]] | None = None,
        description: Input[str] | None = None,
        signing: bool = False,
        auto_approve: bool = False,
        auto_renew: bool = False,
        kubeadm: bool = False,
        server: Input[str] | None = None,
        certificate_authority: Input[str] | None = None,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:BootstrapTokenSecret", name, opts)
        keywords = self._keywords
        keywords.plain("name", name, names.rbac_name)
        for keyword, switch in {
            "never_expires": never_expires,
            "signing": signing,
            "auto_approve": auto_approve,
            "auto_renew": auto_renew,
            "kubeadm": kubeadm,
        }.items():
            keywords.plain(keyword, switch, values.flag)
        if keywords.at_most_one(ttl=ttl, expires_at=expires_at, never_expires=never_expires) is None:
            ttl = _DEFAULT_TTL
        if token is not None and rotation is not None:
            keywords.refuse("rotation", "cannot renew a token that is given", "Give a new token instead.")
        given = keywords.optional("token", token, bootstrap.token, secret=True)
        seconds = keywords.optional("ttl", ttl, times.duration_seconds)
        fixed_expiry = keywords.optional("expires_at", expires_at, times.instant)
        generation = keywords.optional("rotation", rotation, values.generation)
        own_groups = keywords.parse("groups", groups, values.list_of(bootstrap.group, allow_empty=True))
        note = keywords.optional("description", description, values.any_text)
        keywords.both_or_neither(server=server, certificate_authority=certificate_authority)
        if kubeadm and server is None:
            keywords.refuse(
                "kubeadm", "needs the cluster's address", "Give server and certificate_authority."
            )
        address = keywords.optional("server", server, kubeconfig.server_url)
        ca = keywords.optional(
            "certificate_authority", certificate_authority, kubeconfig.certificate_authority, secret=True
        )
        purposes = node_certificates.purposes(approve=auto_approve, renew=auto_renew)
        keys = ["secret", *(f"bindings/{purpose}" for purpose in purposes)]
        if given is None:
            keys += ["generated_id", "generated_secret"]
        if seconds is not None:
            keys.append("lifetime")
        self._children = Children(keywords, children, keys)

        whole_token = self._declare_token(name, given, generation)
        self._declare_expiry(name, seconds, fixed_expiry, generated=given is None)
        further_groups = [bootstrap.KUBEADM_GROUP] if kubeadm else []
        all_groups = lift(lambda own: values.unique([*own, *further_groups]), own_groups)
        if not auto_approve:
            lift(self._warn_of_kubeadm_approval, all_groups)
        changes = TokenChanges()
        self.secret = Secret(
            name,
            metadata={"name": self.token_id.apply(bootstrap.secret_name), "namespace": bootstrap.NAMESPACE},
            type=bootstrap.SECRET_TYPE,
            string_data=lift(
                bootstrap.secret_data, whole_token, self.expiration, all_groups, signing or kubeadm, note
            ),
            opts=self._children.options("secret", checks=[NAMED_OBJECT, changes]),
        )
        self._declare_bindings(name, own_groups, auto_approve, auto_renew)

        self.token = after(whole_token, changes.applied(self.secret), *self.bindings.values())
        self._kubeconfig = self._join_command = None
        if address is not None:
            user = {"token": self.token}
            self._kubeconfig = Output.secret(lift(kubeconfig.render, "bootstrap", address, ca, user))
        if kubeadm:
            pins = lift(kubeconfig.public_key_pins, ca)
            self._join_command = Output.secret(lift(bootstrap.join_command, address, pins, self.token))
        self.register_outputs({"tokenId": self.token_id, "expiration": self.expiration})

    @property
    def kubeconfig(self) -> Output[str]:
        """For the kubelet's `--bootstrap-kubeconfig`; a secret."""
        if self._kubeconfig is None:
            raise Unavailable(
                f"{self._keywords.label}: kubeconfig needs server and certificate_authority. Give them."
            )
        return self._kubeconfig

    @property
    def join_command(self) -> Output[str]:
        """`kubeadm join ...` with the CA pinned; a secret."""
        if self._join_command is None:
            raise Unavailable(
                f"{self._keywords.label}: join_command needs kubeadm=True, server and certificate_authority."
            )
        return self._join_command

    def _declare_token(
        self, name: str, given: Input[str] | None, generation: Input[str] | None
    ) -> Output[str]:
        self.generated_id = self.generated_secret = None
        if given is not None:
            self.token_id = Output.unsecret(Output.from_input(given).apply(lambda token: token.split(".")[0]))
            return Output.secret(given)
        common: dict[str, Any] = {
            "special": False,
            "upper": False,
            "keepers": {"rotation": "" if generation is None else generation},
        }
        # Two resources, so that the id stays public and says nothing about the secret.
        self.generated_id = pulumi_random.RandomString(
            f"{name}-id", length=bootstrap.ID_LENGTH, **common, opts=self._children.options("generated_id")
        )
        self.generated_secret = pulumi_random.RandomPassword(
            f"{name}-secret",
            length=bootstrap.SECRET_LENGTH,
            **common,
            opts=self._children.options("generated_secret"),
        )
        self.token_id = self.generated_id.result
        return Output.secret(Output.concat(self.token_id, ".", self.generated_secret.result))

    def _declare_expiry(
        self, name: str, seconds: Input[int] | None, fixed: Input[datetime] | None, *, generated: bool
    ) -> None:
        self.lifetime = None
        expiry = fixed
        if seconds is not None:
            self.lifetime = pulumiverse_time.Offset(
                f"{name}-lifetime",
                offset_seconds=seconds,
                triggers={"token-id": self.token_id},
                opts=self._children.options("lifetime"),
            )
            expiry = self.lifetime.rfc3339.apply(times.instant)
        renewal = "change rotation" if generated else "give a token with a new id"
        if fixed is not None:
            renewal += " and move expires_at"

        def announce(moment: datetime | None) -> str | None:
            if moment is None:
                return None
            # The clock decides this warning only, never a resource.
            if moment <= datetime.now(timezone.utc):
                self._keywords.warn(
                    f"the token expired at {times.rfc3339(moment)}. For a new one, {renewal}."
                )
            return times.rfc3339(moment)

        self.expiration = Output.from_input(lift(announce, expiry))

    def _warn_of_kubeadm_approval(self, groups: list[str]) -> None:
        if bootstrap.KUBEADM_GROUP in groups:
            self._keywords.warn(
                f"kubeadm auto-approves its group {bootstrap.KUBEADM_GROUP}, so whoever holds this token "
                "can join as any node. Give auto_approve=True to confirm that."
            )

    def _declare_bindings(self, name: str, groups: Input[list[str]], approve: bool, renew: bool) -> None:
        def holders(own: list[str]) -> Any:
            # kubeadm's group is shared with its own tokens, whose rights are not ours to change.
            named = [
                rbac.subject("Group", group)
                for group in values.unique(own)
                if group != bootstrap.KUBEADM_GROUP
            ]
            return named or [rbac.subject("User", self.token_id.apply(bootstrap.user_name))]

        self.bindings = node_certificates.bindings(
            name,
            lift(holders, groups),
            approve=approve,
            renew=renew,
            options=lambda purpose: self._children.options(f"bindings/{purpose}"),
        )
