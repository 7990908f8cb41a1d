"""Finds who may do an action to which role or user, without trying every pair.

Principals whose policies say the same about the action form a class, and are tried once for all.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from kubeauth.check.answers import YES, Answer, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.queries.aws.naming import placeholders_of
from kubeauth.check.queries.aws.principals import TAG, Principal, Principals
from kubeauth.check.queries.aws.requests import Verdict
from kubeauth.check.queries.aws.searches import resolved
from kubeauth.check.queries.aws.statements import PRINCIPAL_ARN, Held, Statement, for_action
from kubeauth.check.queries.aws.targets import Index, Target, Targets
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.check.queries.subjects import Subject
from kubeauth.facts.aws.arn_patterns import FILLER, is_pattern

_OWN_KEYS = (PRINCIPAL_ARN, "aws:username", TAG)
_SPARE_TRIALS = 3000
_TOO_MANY = unknown("too many principals may become too many others to try each pair")


@dataclass
class Pairs:
    graph: Graph
    actions: Sequence[str]
    """In lower case: all that `judge` asks about. The first is the one that matters."""
    targets: Sequence[Target]
    judge: Callable[[Principal, Target], Verdict]
    words: str
    """What the caller can do, with a `{}` for the target."""
    gives: Mapping[Target, Subject] | None = None
    """Whom it then is, if not the target itself."""

    def __post_init__(self) -> None:
        self._principals, self._index = self.graph.part(Principals), Index(self.targets)
        self._is_target = set(self.targets)
        self._vague = [each for each in self.targets if placeholders_of(self.graph).is_in(each.arn)]
        self._trust = {each: self._trust_of(each) for each in self.targets}
        self._open = [each for each in self.targets if any(one.is_for_anyone for one in self._trust[each])]
        self._spare = _SPARE_TRIALS + 2 * len(self.targets)

    def steps(self, callers: Mapping[Principal, Answer]) -> Iterator[Step]:
        """Each caller comes with what else it needs."""
        classes: dict[Hashable, list[tuple[Principal, Answer]]] = defaultdict(list)
        for caller, answer in callers.items() if self.targets else ():
            for plain, doubt in self._readings(caller):
                classes[self._class_of(plain)].append((plain, answer & doubt))
        needs_all = False
        for members in sorted(classes.values(), key=len, reverse=True):
            if self._spare > 0 or not self._is_wide(members[0][0]):
                yield from self._of_class(members)
            else:
                needs_all = True
                yield from (Step(each.subject, self._gate(), Reason(""), _TOO_MANY) for each, _ in members)
        for target in self.targets if needs_all else ():
            yield self._to(self._gate(), target, Verdict(YES))

    def pair(self, caller: Principal, target: Target, needs: Answer = YES) -> Iterator[Step]:
        verdict = self.judge(caller, target)
        if not verdict.answer.is_no:
            gate = self._gate(caller.subject, target)
            yield Step(caller.subject, gate, verdict.own or Reason(""), needs)
            yield self._to(gate, target, verdict)

    def _of_class(self, members: list[tuple[Principal, Answer]]) -> Iterator[Step]:
        first = members[0][0]
        if not members[1:]:
            for target in self._reached_by(first):
                yield from self.pair(first, target, members[0][1])
            return
        gate, is_used = self._gate(first), False
        nobody = replace(first, subject=gate, arn=f"{first.arn.partition('/')[0]}/{FILLER}", identity=None)
        for target in self._reached_by(first):
            is_picky = any(map(_tells_apart, self._trust[target]))
            if is_picky and self._spare > 0:
                self._spare -= len(members)
                yield from (step for each, needs in members for step in self.pair(each, target, needs))
                continue
            verdict = Verdict(_TOO_MANY) if is_picky else self.judge(nobody, target)
            is_used |= not verdict.answer.is_no
            yield self._to(gate, target, verdict)
        for each, needs in members if is_used else ():
            allowing = (reason for one, reason in for_action(each.policies, self.actions[0]) if one.is_allow)
            own = next(allowing, Reason(""))
            yield Step(each.subject, gate, own, needs)

    def _readings(self, caller: Principal) -> Iterator[tuple[Principal, Answer]]:
        """With its known policies, and with all that the others could allow."""
        if not (caller.may_gain or caller.may_lose):
            yield caller, YES
            return
        known = replace(caller, may_gain="", may_lose="")
        yield known, unknown(caller.may_lose) if caller.may_lose else YES
        if caller.may_gain:
            reason = Reason("may have a policy that allows it", caller.subject.resource)
            everything = Held(self._principals.everything, reason)
            yield replace(known, policies=[everything, *known.policies]), unknown(caller.may_gain)

    def _class_of(self, caller: Principal) -> Hashable:
        parts = (caller.policies, caller.boundary, caller.session_policy)
        said = [[one for action in self.actions for one, _ in for_action(each, action)] for each in parts]
        if any(key.startswith(_OWN_KEYS) for part in said for each in part for key in each.keys):
            return caller
        texts = [sorted({self._text(each) for each in part}) for part in said]
        return caller.account, caller.noun, caller.passes_tags, *map(bool, parts[1:]), json.dumps(texts)

    def _text(self, statement: Statement) -> str:
        """What it says about the actions."""
        actions = [statement.action_element(each) for each in self.actions]
        rest = {
            key: each for key, each in statement.body.items() if key not in ("Sid", "Action", "NotAction")
        }
        return json.dumps([actions, rest], sort_keys=True)

    def _patterns(self, caller: Principal) -> Iterator[str]:
        for statement, _ in for_action(caller.policies, self.actions[0]):
            if statement.is_allow:
                spelled = ["*"] if statement.is_negated("Resource") else statement.resources
                yield from (resolved(statement, each, caller.context, "*") for each in spelled)

    def _is_wide(self, caller: Principal) -> bool:
        loose, exactly = placeholders_of(self.graph).as_pattern, self.graph.part(Targets).exactly
        return bool(self._open) or any(
            is_pattern(loose(e)) and not exactly(e) for e in self._patterns(caller)
        )

    def _reached_by(self, caller: Principal) -> list[Target]:
        found, targets = dict.fromkeys(self._open), self.graph.part(Targets)
        for pattern in self._patterns(caller):
            if is_pattern(pattern):
                loose = placeholders_of(self.graph).as_pattern(pattern)
                found |= dict.fromkeys([*self._index.fitting(loose), *self._vague])
            else:
                found |= dict.fromkeys(
                    each for each in targets.at(pattern) if each and each in self._is_target
                )
        self._spare -= max(0, len(found) - 2)
        return list(found)

    def _trust_of(self, target: Target) -> list[Statement]:
        actions = filter(target.has_a_say, self.actions)
        return [each for action in actions for each, _ in for_action(target.policies, action)]

    def _gate(self, *key: object) -> Subject:
        return Subject("Unknown", self.words, key=(self.actions[0], *key), is_listed=False)

    def _to(self, gate: Subject, target: Target, verdict: Verdict) -> Step:
        text = self.words.format(target.title)
        because = f": {verdict.resources.text}" if verdict.resources else ""
        reason = Reason(
            text + because.replace(f"the trust policy of {target.title}", "its trust policy"),
            target.thing.resource,
        )
        subject = self.gives[target] if self.gives else self._principals.at(target).subject
        return Step(gate, subject, reason, verdict.answer)


def _tells_apart(statement: Statement) -> bool:
    """Whether it may treat two principals of one account differently, other than by admitting one by name."""
    tests = [each for each in statement.conditions if each.key.lower().startswith(_OWN_KEYS)]
    if not statement.is_allow or statement.is_negated("Principal"):
        return bool(tests or statement.named.subjects)
    return any(each.key.lower() != PRINCIPAL_ARN or "Not" in each.operator for each in tests)
