"""Vault's Kubernetes auth: the role exists at that mount, and is bound to the account."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kubeauth.check.answers import NO, YES, Answer, any_of, unknown
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.logins import Login, Unreached
from kubeauth.check.graph.operators.logins import UseLogin
from kubeauth.check.graph.operators.uses import Use, given
from kubeauth.check.graph.operators.vault import Request, mount_of, request_of, roles_by_name
from kubeauth.check.model.vault import VaultRole
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.proofs import LoginKind, step
from kubeauth.check.resources import Resource
from kubeauth.check.rules.operators.identities import account_is_found
from kubeauth.check.values import Hidden, Value
from kubeauth.facts.addons.programs import CERT_MANAGER

MISMATCH = rule(
    "vault-role-mismatch",
    "error",
    "The Vault role does not admit the service account that asks for it",
    symptom="403: service account name not authorized; namespace not authorized; or invalid audience.",
    fix="Bind the role to the account's name and namespace, and ask for it at its mount, with its audience.",
)
_USUAL_AUDIENCE = re.compile(r"://|kubernetes|k3s|rke2|^api$")


@dataclass(eq=False)
class VaultLogin(UseLogin[Use]):
    @classmethod
    def follows(cls, use: Use) -> bool:
        return use.cloud == "vault"

    @cached_property
    def request(self) -> Request:
        return request_of(self.use)

    @property
    def namesakes(self) -> list[VaultRole]:
        name = self.request.role
        return self.graph.part(roles_by_name).get(name.spelled.lower(), []) if name.is_definite else []

    @cached_property
    def roles(self) -> dict[VaultRole, Answer]:
        """Those that it may get, each with whether it is at the mount. Never no."""
        mount = self.request.mount.or_else("kubernetes")
        found = {each: mount_of(each.mount).equals(mount) for each in self.namesakes}
        return {role: answer for role, answer in found.items() if not answer.is_no}


@step("operator's account", at=lambda login: login.use.asker)
def account_is_known(login: VaultLogin) -> Answer:
    return account_is_found(login)


@step("Vault role", at=lambda login: next(iter(login.roles), None))
def role_is_at_the_mount(login: VaultLogin) -> Answer:
    if login.roles:
        return any_of(login.roles.values())
    if not login.namesakes:
        return unknown("the role in Vault is only referred to; add the stack that declares it")
    near = login.namesakes[0]
    # Another cluster's mount may have a role of the same name, and an injector its own default.
    blamed = NO.otherwise(MISMATCH, at=login.request.mount, expected=near.mount.shown, also=[near.resource])
    return blamed.certain_if(False)


@step("Vault binding", at=lambda login: next(iter(login.roles), None))
def role_admits_the_account(login: VaultLogin) -> Answer:
    if not login.roles or not login.account.is_named:
        raise Unreached
    answer = any_of(_admits(login, each) for each in login.roles)
    has_rival = ANY_TEXT in login.graph.part(roles_by_name)
    return answer.certain_if(all(each.is_yes for each in login.roles.values()) and not has_rival)


def _admits(login: VaultLogin, role: VaultRole) -> Answer:
    account, audiences = login.account, login.request.audiences
    is_near = _lists(role.namespaces, account.namespace)
    if given(role.namespace_selector):
        is_near = is_near.or_doubt("the role also selects namespaces by their labels")
    answer = login.blame(_lists(role.accounts, account.name), MISMATCH, role.accounts, account.name.shown)
    answer &= login.blame(is_near, MISMATCH, role.namespaces, account.namespace.shown)
    if not given(role.audience):
        return answer
    has_it, is_whole = (
        audiences.includes(role.audience),
        given(audiences) and login.use.program is not CERT_MANAGER,
    )
    # The usual audiences are URLs or the API server's name. An agent may also be given a token of its own.
    if not is_whole and (_USUAL_AUDIENCE.search(role.audience.spelled) or not role.audience.is_literal):
        has_it = has_it.or_doubt(f"whether its token has the audience {role.audience.shown} is not known")
    expected = f"one that it asks for, which is {audiences.shown}"
    return answer & login.blame(has_it, MISMATCH, role.audience, expected).certain_if(bool(is_whole))


def _lists(patterns: Value[Any], name: Value[str]) -> Answer:
    """A pattern may have a `*` at its start and at its end."""

    def fits(pattern: Value[str]) -> Answer:
        text, core = pattern.spelled, pattern.spelled.strip("*")
        if text == core or isinstance(pattern, Hidden):
            return pattern.equals(name)
        if not core:
            return YES
        if not (pattern.is_literal and name.is_literal):
            return unknown(f"whether {pattern.shown} admits {name.shown} is not known")
        tests = {(True, True): str.__contains__, (True, False): str.endswith, (False, True): str.startswith}
        return YES if tests[text.startswith("*"), text.endswith("*")](name.spelled, core) else NO

    return any_of(map(fits, patterns.each()))


@dataclass(eq=False)
class ExpectedVaultLogin(Login):
    """A role that no input asks for."""

    role: VaultRole

    @classmethod
    def find(cls, graph: Graph) -> Iterator["ExpectedVaultLogin"]:
        asked = {role for login in VaultLogin.all(graph) for role in login.namesakes}
        yield from (cls(graph, each) for each in graph.all(VaultRole) if each not in asked)

    @property
    def resource(self) -> Resource:
        return self.role.resource


@step("Vault client")
def role_is_asked_for(login: ExpectedVaultLogin) -> Answer:
    return unknown("no input asks for it; add the store, the issuer or the pod with the agent that does")


VAULT = LoginKind(
    "Vault", VaultLogin, (account_is_known, role_is_at_the_mount, role_admits_the_account), rank=2
)
EXPECTED_VAULT = LoginKind("Vault", ExpectedVaultLogin, [role_is_asked_for], rank=2)
