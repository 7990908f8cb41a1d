"""Policies as statements that are quick to pick by their action, with their principals linked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from kubeauth.check.graph import Graph
from kubeauth.check.model.aws import Condition, conditions_of
from kubeauth.check.queries.aws.naming import placeholders_of
from kubeauth.check.queries.aws.subjects import account_in, of_principal, of_service
from kubeauth.check.queries.realms import Reason
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.values import ABSENT, Value
from kubeauth.facts.aws.arn_patterns import is_pattern
from kubeauth.facts.aws.iam import POLICY_VERSION
from kubeauth.facts.aws.iam_conditions import like
from kubeauth.facts.aws.iam_evaluation import Policy
from kubeauth.facts.values import as_list

VARIABLE = re.compile(r"\$\{([^{},]+)(?:, *'([^']*)')?\}")
PRINCIPAL_ARN = "aws:principalarn"
CALLER_KEYS = (PRINCIPAL_ARN, "aws:principalaccount", "kms:calleraccount")
SOURCE_KEYS = ("aws:sourcearn", "aws:sourceaccount", "aws:sourceorgid", "aws:sourceorgpaths")
"""Only a service's request has these."""
SOURCE_OWNER = "aws:sourceowner"
SECRET = "[secret]"
ANY_SERVICE = "*"
_SERVICE = re.compile(r"[\w-]+")
_REQUIRES = re.compile(r"(String|Arn)(Equals|Like)")


@dataclass
class Named:
    """Whom a Principal or a NotPrincipal names."""

    is_anyone: bool = False
    subjects: dict[Subject, Value[str]] = field(default_factory=dict)
    """Roles, users and services, each as it is spelled."""
    accounts: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Statement:
    graph: Graph
    body: dict[str, Any]
    document: Value[Any]
    has_variables: bool
    """Under the older version of the language, `${...}` is plain text."""

    @property
    def is_allow(self) -> bool:
        return self.body.get("Effect") != "Deny"

    def texts(self, element: str) -> list[str]:
        return [str(each) for each in as_list(self.body.get(element, self.body.get(f"Not{element}", "*")))]

    def is_negated(self, element: str) -> bool:
        return element not in self.body and f"Not{element}" in self.body

    @cached_property
    def actions(self) -> list[str]:
        return self.texts("Action")

    @cached_property
    def resources(self) -> list[str]:
        return self.texts("Resource")

    @cached_property
    def conditions(self) -> list[Condition]:
        return list(conditions_of(self.body))

    @cached_property
    def keys(self) -> dict[str, str]:
        """Those that it tests or puts in, by their lower case."""
        texts = [*self.resources, *(str(one) for each in self.conditions for one in each.values)]
        variables = (each[0].strip() for text in texts if "$" in text for each in VARIABLE.findall(text))
        return {each.lower(): each for each in (*(one.key for one in self.conditions), *variables)}

    @cached_property
    def _action_index(self) -> tuple[set[str], list[str], list[str]]:
        placeholders, folded = placeholders_of(self.graph), [each.lower() for each in self.actions]
        vague = [each for each in folded if placeholders.is_in(each)]
        return set(folded), [each for each in folded if is_pattern(each)], vague

    def action_element(self, action: str) -> dict[str, Any] | None:
        """What is left to evaluate for that action, in lower case. None if the statement is not for it."""
        exact, patterns, vague = self._action_index
        is_listed = action in exact or any(like(each, action, None) for each in patterns)
        if vague and not is_listed:
            return {"NotAction" if self.is_negated("Action") else "Action": vague}
        return {"Action": "*"} if is_listed != self.is_negated("Action") else None

    @cached_property
    def named(self) -> Named:
        block, found = self.body.get("Principal", self.body.get("NotPrincipal")), Named()
        kinds = block if isinstance(block, dict) else {"AWS": block or []}
        for name in map(str, (*as_list(kinds.get("AWS", [])), *as_list(kinds.get("CanonicalUser", [])))):
            if name == "*":
                found.is_anyone = True
            elif account := account_in(name):
                found.accounts.append(account)
            else:
                value = self.document.instead(name)
                found.subjects[of_principal(self.graph, value)] = value
        for name in map(str, as_list(kinds.get("Service", []))):
            found.subjects[of_service(name)] = self.document.instead(name)
        return found

    @property
    def is_for_anyone(self) -> bool:
        """But for its conditions, and those that it leaves out."""
        return self.named.is_anyone != self.is_negated("Principal")

    @cached_property
    def is_public(self) -> bool:
        """For anyone, and not narrowed to services or to certain roles."""
        for operator, key, values in self.conditions if self.is_for_anyone else ():
            is_narrow = key.lower() == PRINCIPAL_ARN and not any(re.search(r"[*?$]", str(e)) for e in values)
            if _REQUIRES.fullmatch(operator) and (is_narrow or key.lower() in (*SOURCE_KEYS, SOURCE_OWNER)):
                return False
        return self.is_for_anyone

    @property
    def treats_all_alike(self) -> bool:
        """Within one account."""
        is_by_name = self.named.subjects or self.is_negated("Principal")
        return not (is_by_name or any(each.startswith(("aws:principal", "aws:user")) for each in self.keys))

    @cached_property
    def mentioned(self) -> dict[Subject, Value[str]]:
        """Those that it names, and those that its conditions single out."""
        found = {} if self.is_negated("Principal") else dict(self.named.subjects)
        accounts = [] if self.is_negated("Principal") else self.named.accounts
        for name in (*(f"arn:aws:iam::{each}:root" for each in accounts), *self.tested(*CALLER_KEYS)):
            is_account = ":" not in name
            value = self.document.instead(f"arn:aws:iam::{name}:root" if is_account else name)
            found.setdefault(of_principal(self.graph, value), value)
        if self.is_for_anyone and any(self.tested(*SOURCE_KEYS)):
            found[of_service(ANY_SERVICE)] = ABSENT
        return found

    def tested(self, *keys: str) -> Iterator[str]:
        for operator, key, values in self.conditions:
            if key.lower() in keys and operator != "Null":
                yield from map(str, values)


class Statements:
    """Those of one document."""

    def __init__(self, graph: Graph, policy: Policy, document: Value[Any] = ABSENT):
        has_variables = policy.get("Version") == POLICY_VERSION
        self.all = [Statement(graph, each, document, has_variables) for each in as_list(policy["Statement"])]
        self.has_denials = not all(each.is_allow for each in self.all)
        services = {one.partition(":")[0].lower() for each in self.all for one in each.actions}
        is_listed = all(map(_SERVICE.fullmatch, services)) and all("Action" in each.body for each in self.all)
        self._services = (
            services if is_listed and not any(map(placeholders_of(graph).is_in, services)) else None
        )
        self._by_action: dict[str, list[Statement]] = {}

    def for_action(self, action: str) -> list[Statement]:
        """`action` is in lower case."""
        if self._services is not None and action.partition(":")[0] not in self._services:
            return []
        if action not in self._by_action:
            self._by_action[action] = [each for each in self.all if each.action_element(action)]
        return self._by_action[action]


class Held(NamedTuple):
    """A policy, with the words by which a path names it."""

    statements: Statements
    reason: Reason


def is_from_a_secret(reason: Reason) -> bool:
    """Then no ARN and no value of the policy may be shown."""
    return bool(reason.resource and reason.resource.secrets)


def for_action(policies: list[Held], action: str) -> list[tuple[Statement, Reason]]:
    return [(each, reason) for statements, reason in policies for each in statements.for_action(action)]
