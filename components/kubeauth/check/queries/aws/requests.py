"""Decides one request, as IAM joins a principal's policies, its limits and a resource's own policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from kubeauth.check.answers import NO, Answer, yes_if
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.guesses import OPEN_CONDITION, Guesses, decide
from kubeauth.check.placeholders import doubt_about
from kubeauth.check.queries.aws.naming import Accounts, placeholders_of
from kubeauth.check.queries.aws.principals import ANYONE, Principal, tags_in
from kubeauth.check.queries.aws.statements import (
    ANY_SERVICE,
    SECRET,
    VARIABLE,
    Statement,
    for_action,
    is_from_a_secret,
)
from kubeauth.check.queries.aws.targets import Target, Targets, whole_of
from kubeauth.check.queries.realms import Reason
from kubeauth.facts.aws.arn_patterns import FILLER
from kubeauth.facts.aws.iam import POLICY_VERSION
from kubeauth.facts.aws.iam_conditions import like
from kubeauth.facts.aws.iam_evaluation import Decision, Request, evaluate

Context = Mapping[str, str | Sequence[str]]
"""The keys are in lower case."""
Found = tuple[Statement, Reason]
How = Literal["anyone", "name", "account"]
"""By which a resource's policy names a principal, from the strongest."""
HOWS: tuple[How, ...] = ("anyone", "name", "account")
_MANY = 8


class Verdict(NamedTuple):
    answer: Answer
    own: Reason | None = None
    """The principal's policy that allows it."""
    resources: Reason | None = None
    """The resource's policy that does."""

    @property
    def path(self) -> list[Reason]:
        return [each for each in (self.own, self.resources) if each]


REFUSED = Verdict(NO)


def may(graph: Graph, principal: Principal, action: str, arn: str, context: Context | None = None) -> Verdict:
    """Yes or no only if it is so for each resource that the ARN may name."""
    targets = graph.part(Targets).at(arn)
    if not targets[1:]:
        return Call(graph, principal, action, arn, targets[0], context or {}).verdict()
    verdicts = [Call(graph, principal, action, arn, each, context or {}).verdict() for each in targets]
    open_ones = [each for each in verdicts if not each.answer.is_no]
    if not open_ones or all(each.answer.is_yes for each in verdicts):
        return verdicts[0]
    if open_ones[0].answer.is_unknown:
        return open_ones[0]
    other = next(each for each in targets[::-1] if each)
    doubt = f"whether that is {other.title} is not known: {doubt_about(other.arn + arn)}"
    return open_ones[0]._replace(answer=Answer("unknown", (doubt,)))


def does(graph: Graph, action: str, principal: Principal, target: Target) -> Verdict:
    return Call(graph, principal, action, target.arn, target).verdict()


@dataclass(eq=False)
class Call:
    graph: Graph
    principal: Principal
    action: str
    arn: str
    target: Target | None
    given: Context = field(default_factory=dict)
    lacking: tuple[str, ...] = ()
    """How the keys start that the request is known not to have."""

    def __post_init__(self) -> None:
        self._key = self.action.lower()
        self._policed = self.target if self.target and self.target.has_a_say(self._key) else None
        self._own = for_action(self.principal.policies, self._key)
        self._resources = for_action(self._policed.policies, self._key) if self._policed else []
        self._asked: dict[str, str] = {}
        self._verdict = REFUSED

    def verdict(self) -> Verdict:
        if not (self._own or self._resources or self.principal.may_gain):
            return REFUSED
        answer = self._explained(decide(placeholders_of(self.graph), self._is_allowed, self.is_open))
        return REFUSED if answer.is_no else self._verdict._replace(answer=answer)

    def holds(self, statement: Statement, condition: dict[str, Any]) -> Answer:
        """One of a statement's conditions, by itself."""

        def ask(guesses: Guesses) -> bool:
            return self._fits(statement, {"Action": "*", "Resource": "*", "Condition": condition}, guesses)

        return self._explained(decide(placeholders_of(self.graph), ask, self.is_open))

    @cached_property
    def context(self) -> Context:
        keys: dict[str, str | Sequence[str]] = dict(self.principal.context)
        if self.target:
            keys |= dict.fromkeys(("aws:resourceaccount", "s3:resourceaccount"), self.target.account)
        for key, value in self._tags[0].items():
            keys |= {start + key.lower(): value for start in self._tag_keys}
        return keys | dict(self.given)

    def is_open(self, key: str) -> bool:
        """Whether the real request may have the key, or have it otherwise."""
        if key in self.context:
            return placeholders_of(self.graph).is_in(str(self.context[key]))
        if key.startswith(self._tag_keys):
            return self._tags[1]
        return not (self.principal.lacks(key) or key.startswith(self.lacking))

    def how_named(self, statement: Statement, guesses: Guesses) -> How | None:
        principal, named = self.principal, statement.named
        same = self.graph.part(Accounts).same
        how: How | None = None
        if named.is_anyone:
            how = "anyone"
        elif self._is_named(statement, guesses):
            how = "name"
        elif principal.noun != "service" and principal.subject != ANYONE:
            accounts = [principal.account] if principal.account in named.accounts else named.accounts
            if any(_holds(guesses, (e, principal.account), same(e, principal.account)) for e in accounts):
                how = "account"
        if not statement.is_negated("Principal"):
            return how
        if how is None or (
            how != "anyone" and not statement.is_allow and self._misses_exemption(how, guesses)
        ):
            return "anyone"
        return None

    @cached_property
    def _tags(self) -> tuple[dict[str, str], bool]:
        return ({}, True) if not self.target or self.target.tags is None else tags_in(self.target.tags)

    @cached_property
    def _tag_keys(self) -> tuple[str, str]:
        return "aws:resourcetag/", f"{self._key.partition(':')[0]}:resourcetag/"

    def _is_allowed(self, guesses: Guesses) -> bool:
        principal, target = self.principal, self._policed
        own = self._allowing(self._own, guesses)
        if own is None and principal.may_gain and guesses.guess("allows", principal.may_gain):
            own = Reason("may have a policy that allows it", principal.subject.resource)
        admitted = self._admitting(guesses)
        if own is None and principal.is_guest and principal.subject.kind not in ("AwsRole", "AwsUser"):
            own = Reason("")  # it has no policies, or may write its own
        if not (admitted if principal.is_guest else own or admitted):
            return False
        limits = [for_action(each, self._key) for each in principal.limits]
        is_within = all(self._allowing(each, guesses) for each in limits)
        strongest = next(filter(admitted.__contains__, HOWS), None)
        if own and is_within and (admitted or self._needs_no_grant(guesses)):
            is_needed = principal.is_guest or (target and target.must_allow) or not self._is_at_home.is_yes
            verdict = Verdict(
                NO, own if own.text else None, admitted[strongest] if strongest and is_needed else None
            )
        elif strongest in ("anyone", "name") and _holds(guesses, "home", self._is_at_home):
            # Only a grant to a role's own ARN stays within the role's limits.
            if not (is_within or strongest == "anyone" or principal.noun == "user"):
                return False
            verdict = Verdict(NO, None, admitted[strongest])
        else:
            return False
        if self._is_denied(limits, guesses):
            return False
        self._verdict = verdict
        return True

    def _needs_no_grant(self, guesses: Guesses) -> bool:
        """Whether the principal's own policies are enough, where the resource's is not seen to allow it."""
        target, is_at_home = self._policed, _holds(guesses, "home", self._is_at_home)
        if target and target.hidden:
            return (is_at_home and not target.must_allow) or guesses.guess("admits", target.hidden.text)
        if target and target.is_declared:
            return is_at_home and not target.must_allow
        if self._key.startswith("iam:") or self.arn == "*":
            return is_at_home
        needs_policy = self._key.startswith(("kms:", "sts:")) and FILLER not in self.arn
        if is_at_home and not needs_policy:
            return True
        title = target.title if target else "the resource"
        return guesses.guess("admits", f"the policy of {title} must allow it too, and is not in the inputs")

    @cached_property
    def _is_at_home(self) -> Answer:
        """A resource that is not in the inputs is taken to be, unless its ARN shows otherwise."""
        same, own = self.graph.part(Accounts).same, self.principal.account
        if self.target:
            return same(self.target.account, own)
        named = "".join(self.arn.split(":")[4:5]).replace("aws", "")
        return yes_if(not named or not same(named, own).is_no)

    def _is_denied(self, limits: list[list[Found]], guesses: Guesses) -> bool:
        principal, target = self.principal, self._policed
        own = (each for found in (self._own, *limits) for each, _ in found if not each.is_allow)
        theirs = (each for each, _ in self._resources if not each.is_allow)
        return (
            any(self._applies(each, guesses) for each in own)
            or any(self.how_named(each, guesses) and self._applies(each, guesses) for each in theirs)
            or bool(principal.may_lose and guesses.guess("denies", principal.may_lose))
            or bool(target and target.hidden and guesses.guess("refuses", target.hidden.text))
        )

    def _allowing(self, found: list[Found], guesses: Guesses) -> Reason | None:
        for statement, reason in found:
            if statement.is_allow and self._applies(statement, guesses):
                return Reason(
                    f"{reason.text}, which allows {self._summary(statement, reason)}", reason.resource
                )
        return None

    def _admitting(self, guesses: Guesses) -> dict[How, Reason]:
        found: dict[How, Reason] = {}
        for statement, reason in self._resources:
            is_for_it = self._policed and self.principal.may_be_meant(statement, self._policed)
            how = self.how_named(statement, guesses) if statement.is_allow and is_for_it else None
            if how and how not in found and self._applies(statement, guesses):
                whom = {"anyone": "anyone", "name": "it", "account": "its account"}[how]
                found[how] = Reason(
                    f"{reason.text} allows {whom} {self._summary(statement, reason)}", reason.resource
                )
        return found

    def _is_named(self, statement: Statement, guesses: Guesses) -> bool:
        principal, named = self.principal, statement.named.subjects
        if (value := named.get(principal.known_as)) is not None:
            if principal.noun == "service" and not value.is_literal:
                return guesses.guess(
                    value.spelled, f"which service it is for is not known: {doubt_about(value.spelled)}"
                )
            is_session = ":assumed-role/" in value.spelled and principal.identity is not None
            return not is_session or guesses.guess(value.spelled, "it depends on the name of the session")
        if principal.subject.name == ANY_SERVICE or (
            statement.is_allow and not statement.is_negated("Principal")
        ):
            return False  # a step leads to the one that it may be
        placeholders = placeholders_of(self.graph)
        undeclared = (value for subject, value in named.items() if not subject.resource)
        return any(
            _holds(guesses, each.spelled, placeholders.same(each.spelled, principal.arn))
            for each in undeclared
        )

    def _misses_exemption(self, how: How, guesses: Guesses) -> bool:
        """Whether a Deny applies although its NotPrincipal lists the principal."""
        if self.principal.boundary:
            return True
        if how == "name" and self.principal.noun != "role":
            return False
        doubt = (
            "a Deny with NotPrincipal spares a role only if it lists its session too; use aws:PrincipalArn"
        )
        return guesses.guess("NotPrincipal", doubt)

    def _applies(self, statement: Statement, guesses: Guesses) -> bool:
        """But for its principals."""
        patterns, is_negated = self._narrowed(statement), statement.is_negated("Resource")
        if not (patterns or is_negated):
            return False
        if is_negated and any(map(self._has_unset_variable, patterns if statement.has_variables else ())):
            doubt = "AWS does not say what a NotResource means whose variable has no value"
            if guesses.guess(statement, doubt):
                return False
        elements = {
            **(statement.action_element(self._key) or {}),
            "NotResource" if is_negated else "Resource": patterns,
            "Condition": statement.body.get("Condition", {}),
        }
        return self._fits(statement, elements, guesses)

    def _has_unset_variable(self, pattern: str) -> bool:
        names = (each[1].strip().lower() for each in VARIABLE.finditer(pattern) if each[2] is None)
        return any(":" in each and each not in self.context and not self.is_open(each) for each in names)

    def _fits(self, statement: Statement, elements: dict[str, Any], guesses: Guesses) -> bool:
        if elements == {"Action": "*", "Resource": ["*"], "Condition": {}}:
            return True
        self._asked |= statement.keys
        version = {"Version": POLICY_VERSION} if statement.has_variables else {}
        policy = {**version, "Statement": [{"Effect": "Allow", **elements}]}
        context = {key: self.context[key] for key in statement.keys if key in self.context}
        return evaluate([policy], Request(self.action, self.arn, context, doubt=guesses)) is Decision.ALLOW

    def _narrowed(self, statement: Statement) -> list[str]:
        """Those of its resources that are still to be evaluated.

        Two declared resources are never one, though the placeholders in their ARNs could be equal.
        """
        placeholders, targets, left = placeholders_of(self.graph), self.graph.part(Targets), []
        is_declared, is_vague = targets.exactly(self.arn) is not None, placeholders.is_in(self.arn)
        for each in statement.resources:
            has_variable = statement.has_variables and "$" in each
            if not has_variable and like(each, self.arn, None):
                return ["*"]
            if is_declared and targets.exactly(each):
                part = each.removeprefix(whole_of(each))
                is_open = has_variable or placeholders.is_in(part)
                left += [each] if is_open and whole_of(each) == whole_of(self.arn) else []
            elif has_variable or is_vague or placeholders.is_in(each):
                left.append(each)
        return left

    def _summary(self, statement: Statement, reason: Reason) -> str:
        fitting = (each for each in statement.actions if like(each.lower(), self._key, None))
        action = self.action if statement.is_negated("Action") else next(fitting, self.action)
        if statement.is_negated("Resource") or statement.body.keys().isdisjoint(("Resource", "NotResource")):
            return action
        if is_from_a_secret(reason):
            return f"{action} on {SECRET}"
        patterns = statement.resources
        pattern = next((each for each in patterns if like(each, self.arn, self.variables)), patterns[0])
        return f"{action} on {self.graph.part(Targets).stable(pattern)}"

    @cached_property
    def variables(self) -> dict[str, Sequence[str]]:
        return {key: [each] if isinstance(each, str) else each for key, each in self.context.items()}

    def _explained(self, answer: Answer) -> Answer:
        if OPEN_CONDITION not in answer.doubts:
            return answer
        keys = [each for key, each in self._asked.items() if key not in self.context and self.is_open(key)]
        doubt = f"it depends on {', '.join(keys[:_MANY])}, which only the real request decides"
        return replace(
            answer, doubts=tuple(doubt if each == OPEN_CONDITION else each for each in answer.doubts)
        )


def _holds(guesses: Guesses, question: object, answer: Answer) -> bool:
    return guesses.guess(question, answer.reason) if answer.is_unknown else answer.is_yes
