"""All that a principal may do in its own right, in a form that does not depend on how it was written."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kubeauth.check.answers import NO, YES, Answer, all_of, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.guesses import decide
from kubeauth.check.queries.aws.actions import as_aws_spells, common_actions, may_apply
from kubeauth.check.queries.aws.coverage import AwsRight, Exclusion, Test
from kubeauth.check.queries.aws.naming import Accounts, placeholders_of, plain
from kubeauth.check.queries.aws.principals import ANYONE, SOMEBODY, Principal, Principals, commoner
from kubeauth.check.queries.aws.requests import Call
from kubeauth.check.queries.aws.searches import resolved
from kubeauth.check.queries.aws.statements import SECRET, VARIABLE, Held, Statement, is_from_a_secret
from kubeauth.check.queries.aws.steps import principal_of
from kubeauth.check.queries.aws.targets import Index, Target, Targets
from kubeauth.check.queries.realms import Reason
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.values import Known
from kubeauth.facts.aws import iam
from kubeauth.facts.aws.arn_patterns import FILLER, common, is_pattern

_MOST_SHOWN, _MOST_DENYING = 3, 24
_BY_VARIABLE = unknown("it depends on a policy variable whose value is not known")


class Part(NamedTuple):
    """A right in the making, whose ARNs still have their placeholders."""

    actions: tuple[str, ...]
    resource: str
    tests: tuple[Test, ...]
    exclusions: tuple[Exclusion, ...]
    answer: Answer
    path: tuple[Reason, ...]


def rights_of(graph: Graph, subject: Subject) -> list[AwsRight]:
    principal = principal_of(graph, subject)
    if subject == SOMEBODY:
        return list(_of_hidden_policies(graph))
    if isinstance(subject.key, str) and subject == commoner(subject.key):
        principal = Principal(subject, f"arn:aws:iam::{subject.key}:role/{FILLER}", subject.key)
    return _Rights(graph, principal).all() if principal else []


def _of_hidden_policies(graph: Graph) -> Iterator[AwsRight]:
    targets = graph.part(Targets)
    for target in targets.all:
        action = "sts:AssumeRole" if target.noun == "role" else f"{target.service}:*"
        for each in target.patterns if target.hidden else ():
            assert target.hidden
            path = [Reason(f"may be admitted by the policy of {target.title}", target.hidden.resource)]
            answer, arn = unknown(target.hidden.text), targets.stable(each)
            yield AwsRight((action,), arn, arn, realm="aws", answer=answer, path=path, spelled=each)


class _Rights:
    def __init__(self, graph: Graph, principal: Principal):
        self._graph, self._principal, self._targets = graph, principal, graph.part(Targets)
        self._placeholders = placeholders_of(graph)
        self._denials = list(self._denials_in(principal.all_policies, None))
        self._has_secret_denial = _has_secret_denial(principal.all_policies) or graph.part(_any_secret_denial)
        self._denied: dict[Target, list[Exclusion]] = {}

    def all(self) -> list[AwsRight]:
        principal, found = self._principal, list[Part]()
        own = [] if principal.is_guest else self._allowed_by(principal.policies, None)
        if principal.may_gain and not principal.is_guest:
            reason = Reason("may have a policy that is not known", principal.subject.resource)
            hidden = Part(("*",), "*", (), (), unknown(principal.may_gain), (reason,))
            own += [hidden._replace(tests=(Test.of_unread(each),)) for each in principal.unread] or [hidden]
        own = self._limited(own)
        for part in own:
            found += self._with_resources_say(part)
        for target in self._granting():
            found += self._granted_by(target, own)
        if not principal.is_guest and self._graph.part(_open_to_anyone, True):
            test, reason = Test("its trust policy", "admits", ("anyone",)), Reason("is anyone")
            found.append(
                Part((iam.ASSUME_ROLE,), "*", (test,), (), unknown("see whom it becomes"), (reason,))
            )
        if not principal.is_guest:
            found += self._from_other_accounts(own)
        merged: dict[AwsRight, AwsRight] = {}
        for right in filter(None, map(self._finished, found)):
            if right not in merged or (right.answer.is_yes and not merged[right].answer.is_yes):
                merged[right] = right
        return sorted(merged.values(), key=lambda each: (each.resource, each.actions, each.condition))

    def _granting(self) -> list[Target]:
        """Roles that trust anyone are left to one right, so that the number of rights stays linear."""
        principal, principals = self._principal, self._graph.part(Principals)
        if principal.subject == commoner(principal.account):
            return list(principals.commons[principal.account])
        found, public = principals.granted(principal), []
        if principals.shares(principal):
            public = self._graph.part(_not_shared, principal.account)
        elif principal.gets_what_is_public:
            public = self._graph.part(_open_to_anyone, False)
        roles = self._graph.part(_open_to_anyone, True) if principal.subject == ANYONE else []
        return list(dict.fromkeys([*(each for each, _ in found), *public, *roles]))

    def _with_resources_say(self, part: Part) -> list[Part]:
        """What is left of a part of its own policies once the resource's policy is asked."""
        target = self._targets.exactly(part.resource)
        if target is None:
            return [self._outside(part)]
        is_at_home = self._graph.part(Accounts).same(target.account, self._principal.account)
        asking = tuple(e for e in part.actions if target.has_a_say(e.lower()))
        silent = [part._replace(actions=tuple(e for e in part.actions if e not in asking))]
        part = self._denied_by(target, part._replace(actions=asking))
        if target.hidden:
            return [*silent, part._replace(answer=part.answer & unknown(target.hidden.text))]
        if not target.is_declared and (target.must_allow or not is_at_home.is_yes):
            doubt = unknown(f"the policy of {target.title} must allow it too, and is not in the inputs")
            return [*silent, part._replace(answer=part.answer & doubt)]
        if is_at_home.is_yes and not target.must_allow:
            return [*silent, part]
        found = self._within([part], self._allowed_by(target.policies, target), keeps_path=True)
        return [
            *silent,
            *found,
            *([] if target.must_allow else [part._replace(answer=part.answer & is_at_home)]),
        ]

    def _outside(self, part: Part) -> Part:
        """For a pattern, or a resource that is not in the inputs."""
        denying = self._graph.part(_denying, part.resource)
        if len(denying) > _MOST_DENYING:
            part = part._replace(exclusions=(*part.exclusions, self._graph.part(_all_denials, part.resource)))
        else:
            for target in denying:
                part = self._denied_by(target, part)
        service, _, account = [*part.resource.split(":")[2:5], "", "", ""][:3]
        is_away = account.isdecimal() and self._placeholders.same(account, self._principal.account).is_no
        is_assumed = any(each.lower().startswith("sts:assume") for each in part.actions)
        if is_away or (not is_pattern(part.resource) and (service == "kms" or is_assumed)):
            doubt = "the resource's own policy must allow it too, and is not in the inputs"
            return part._replace(answer=part.answer & unknown(doubt))
        return part

    def _granted_by(self, target: Target, own: list[Part]) -> Iterator[Part]:
        """What a resource's policy gives to it by its name, or to anyone."""
        principal = self._principal
        is_at_home = self._graph.part(Accounts).same(target.account, principal.account)
        for how in ("anyone", "name", *(["account"] if principal.is_guest else [])):
            parts = [self._denied_by(target, each) for each in self._allowed_by(target.policies, target, how)]
            if principal.is_guest:
                yield from parts
                continue
            alone = self._limited(parts) if how == "name" and principal.noun == "role" else parts
            yield from (each._replace(answer=each.answer & is_at_home) for each in alone)
            yield from [] if is_at_home.is_yes else self._within(own, parts, keeps_path=True)

    def _from_other_accounts(self, own: list[Part]) -> Iterator[Part]:
        """What a wide right of its own gives where another account's resource trusts its account."""
        wide = [
            each for each in own if is_pattern(each.resource) and not self._targets.exactly(each.resource)
        ]
        for target in self._graph.part(_shared).get(self._principal.account, ()) if wide else ():
            allowed = self._allowed_by(target.policies, target, "account")
            yield from (
                self._denied_by(target, each) for each in self._within(wide, allowed, keeps_path=True)
            )

    def _limited(self, parts: list[Part]) -> list[Part]:
        for limit in self._principal.limits:
            parts = self._within(parts, self._allowed_by(limit, None))
        return parts

    def _within(self, parts: list[Part], limits: list[Part], *, keeps_path: bool = False) -> list[Part]:
        return [
            Part(
                actions,
                resource,
                (*part.tests, *limit.tests),
                (*part.exclusions, *limit.exclusions),
                all_of((part.answer, limit.answer, is_both)),
                (*part.path, *limit.path) if keeps_path else part.path,
            )
            for part in parts
            for limit in limits
            if (actions := common_actions(part.actions, limit.actions))
            for resource, is_both in self._common(part.resource, limit.resource)
        ]

    def _common(self, first: str, second: str) -> list[tuple[str, Answer]]:
        if found := common(first, second):
            return [(each, YES) for each in found]
        ours, theirs = (self._loose(each) for each in (first, second))
        are_declared = self._targets.exactly(first) and self._targets.exactly(second)
        if (ours, theirs) == (first, second) or not common(ours, theirs):
            return []
        if are_declared and self._targets.exactly(first) is not self._targets.exactly(second):
            return []
        return [(first, unknown("whether two policies mean the same resource is not known"))]

    def _loose(self, text: str) -> str:
        return self._placeholders.as_pattern(VARIABLE.sub("*", text))

    def _allowed_by(self, policies: list[Held], target: Target | None, how: str | None = None) -> list[Part]:
        """`target` is given for a resource's own policy, and `how` picks the way in which that names it."""
        found = []
        for statement, reason in _statements(policies, is_allow=True):
            is_named = self._is_named(statement, target, how) if target else YES
            if is_named.is_no:
                continue
            actions, resources = as_aws_spells(tuple(statement.actions)), self._resources(statement)
            exclusions = []
            if statement.is_negated("Action"):
                exclusions, actions = [Exclusion(actions, ("*",))], ("*",)
            if statement.is_negated("Resource"):
                exclusions, resources = [*exclusions, Exclusion(("*",), resources)], ("*",)
            placed = [(each, YES) for each in resources]
            spared = (one for each in exclusions for one in each.resources)
            if statement.has_variables and any(map(VARIABLE.search, spared)):
                is_named &= _BY_VARIABLE
            if target:
                service = "sts" if target.noun == "role" else target.service
                actions = common_actions(actions, (f"{service}:*",))
                placed = [part for own in target.patterns for e in resources for part in self._common(own, e)]
                reason = Reason(f"{reason.text} allows it", reason.resource)
            for resource, is_there in placed:
                tests, holds = self._tests(statement, target or self._targets.exactly(resource))
                is_open = statement.has_variables and VARIABLE.search(resource)
                answer = all_of((is_named, is_there, holds, _BY_VARIABLE if is_open else YES))
                found.append(Part(actions, resource, tests, tuple(exclusions), answer, (reason,)))
        return [each for each in found if not each.answer.is_no]

    def _is_named(self, statement: Statement, target: Target, how: str | None) -> Answer:
        principal = self._principal
        if statement.is_allow and not principal.may_be_meant(statement, target):
            return NO
        call = Call(self._graph, principal, "", target.arn, None)
        wanted = (how,) if how else ("anyone", "name", "account")
        return decide(
            self._placeholders, lambda each: call.how_named(statement, each) in wanted, call.is_open
        )

    def _resources(self, statement: Statement) -> tuple[str, ...]:
        """A pattern with a variable that has no value fits nothing."""
        context, lacks = self._principal.context, self._principal.lacks
        found = set()
        for text in statement.resources:
            for each in VARIABLE.finditer(text) if statement.has_variables else ():
                key = each[1].strip().lower()
                if key not in context and lacks(key) and not statement.is_negated("Resource"):
                    text = text.replace(each[0], each[2]) if each[2] is not None else ""
            found |= {resolved(statement, text, context)} if text else set()
        return tuple(sorted(found))

    def _tests(self, statement: Statement, target: Target | None) -> tuple[tuple[Test, ...], Answer]:
        """The conditions that are left open, and whether all hold."""
        tests, answers = [], []
        for operator, key, values in statement.conditions:
            call = Call(self._graph, self._principal, f"{target.service}:" if target else "", "*", target)
            answers.append(call.holds(statement, {operator: {key: values}}))
            if answers[-1].is_unknown:
                spelled = (str(e).lower() if isinstance(e, bool) else str(e) for e in values)
                shown = (self._targets.stable(resolved(statement, each, call.context)) for each in spelled)
                tests.append(Test(plain(key), operator, tuple(sorted(set(shown)))))
        return tuple(tests), all_of(answers)

    def _denials_in(self, policies: list[Held], target: Target | None) -> Iterator[Exclusion]:
        for statement, _ in _statements(policies, is_allow=False):
            tests, holds = self._tests(statement, target)
            is_named = YES if holds.is_no or not target else self._is_named(statement, target, None)
            if (holds & is_named).is_no:
                continue
            tests += (Test("the Deny", "names", ("it",)),) if is_named.is_unknown else ()
            actions, resources = as_aws_spells(tuple(statement.actions)), self._resources(statement)
            negations = statement.is_negated("Action"), statement.is_negated("Resource")
            if target and not negations[1]:
                pairs = [(own, each) for own in target.patterns for each in resources]
                parts = ((each, *part) for own, each in pairs for part in self._common(own, each))
                resources = tuple(part if is_there.is_yes else each for each, part, is_there in parts)
            yield Exclusion(actions, resources, tuple(sorted(tests)), *negations)

    def _denied_by(self, target: Target, part: Part) -> Part:
        is_for_all = self._graph.part(_denies_all_alike, target)
        known = (
            self._graph.part(_shared_denials) if is_for_all and not self._principal.is_guest else self._denied
        )
        if target not in known:
            known[target] = list(self._denials_in(target.policies, target))
        found = [each for each in known[target] if any(map(each.takes_some, part.actions)) or each.is_vague]
        if self._targets.exactly(part.resource) is not target:
            found = [self._confined(each, target) if each.other_resources else each for each in found]
        return part._replace(exclusions=(*part.exclusions, *found)) if found else part

    def _confined(self, exclusion: Exclusion, target: Target) -> Exclusion:
        """A NotResource in a resource's policy says nothing of other resources."""
        spared = Test("the ARN", "is Not", tuple(map(self._targets.stable, exclusion.resources)))
        tests = (*exclusion.tests, spared)
        return exclusion._replace(resources=tuple(target.patterns), tests=tests, other_resources=False)

    def _finished(self, part: Part) -> AwsRight | None:
        principal, stable = self._principal, self._targets.stable
        resource, answer, exclusions = stable(part.resource), part.answer, set()
        for each in (*part.exclusions, *self._denials):
            near = [one for one in each.resources if self._common(part.resource, one)]
            is_vague = each.is_vague or not all(common(part.resource, one) for one in near)
            each = each._replace(resources=tuple(sorted({*map(stable, near)})))
            is_on_it = each.on_some(resource) if each.other_resources else bool(near)
            if not (is_on_it and (each.is_vague or any(map(each.takes_some, part.actions)))):
                continue
            if each.on_all(resource) and not is_vague:
                each = each._replace(resources=("*",), other_resources=False)
            exclusions.add(each)
            if is_vague or (each.tests and each.on_all(resource) and all(map(each.takes_all, part.actions))):
                answer &= unknown("a Deny may apply")
        actions = tuple(
            each
            for each in part.actions
            if may_apply(each, resource) and not any(one.removes(each, resource) for one in exclusions)
        )
        if not actions or answer.is_no:
            return None
        kept = sorted(each for each in exclusions if each.is_vague or any(map(each.takes_some, actions)))
        tests = tuple(sorted(set(part.tests)))
        if principal.may_lose:
            answer &= unknown(principal.may_lose)
        if "${unknown}" in "".join((resource, *actions)):
            answer &= unknown("a part of the statement is hidden")
        words = [f"if {' and '.join(map(str, tests))}"] if tests else []
        rest = [f"and {len(kept) - _MOST_SHOWN} more exceptions"] if kept[_MOST_SHOWN:] else []
        condition = "; ".join([*words, *map(str, kept[:_MOST_SHOWN]), *rest])
        limits = (each.reason for each in (*principal.boundary, *principal.session_policy))
        is_secret = any(map(is_from_a_secret, (*part.path, *limits)))
        return AwsRight(
            actions,
            SECRET if is_secret and resource != "*" else resource,
            resource,
            tests,
            tuple(kept),
            self._loose(part.resource) if "${" in part.resource else part.resource,
            realm="aws",
            condition=SECRET if condition and (is_secret or self._has_secret_denial) else condition,
            within=self._graph.part(Accounts).shown(principal.account) if not principal.is_guest else "",
            answer=answer,
            path=part.path,
        )


def _statements(policies: Iterable[Held], *, is_allow: bool) -> Iterator[tuple[Statement, Reason]]:
    return ((each, reason) for held, reason in policies for each in held.all if each.is_allow == is_allow)


def _has_secret_denial(policies: Iterable[Held]) -> bool:
    return any(each.statements.has_denials and is_from_a_secret(each.reason) for each in policies)


def _any_secret_denial(graph: Graph) -> bool:
    return any(_has_secret_denial(each.policies) for each in graph.part(Targets).all)


def _open_to_anyone(graph: Graph, is_role: bool) -> list[Target]:
    return [each for each, _ in graph.part(Principals).public if (each.noun == "role") == is_role]


def _not_shared(graph: Graph, account: str) -> list[Target]:
    shared = graph.part(Principals).commons[account]
    return [each for each in graph.part(_open_to_anyone, False) if each not in shared]


def _with_denials(graph: Graph) -> Index:
    """Those whose policy has a Deny that is not only against plain HTTP, as most are."""
    harmless = ({"aws:securetransport"}, {"s3:tlsversion"})
    return Index(
        target
        for target in graph.part(Targets).all
        if target.noun != "role"
        and any(set(each.keys) not in harmless for each, _ in _statements(target.policies, is_allow=False))
    )


def _denying(graph: Graph, pattern: str) -> list[Target]:
    return list(graph.part(_with_denials).fitting(pattern))


def _all_denials(graph: Graph, pattern: str) -> Exclusion:
    """One for many, so that the cost stays linear. It changes when any of them does."""
    targets, stable = graph.part(_denying, pattern), graph.part(Targets).stable
    denials = [each for target in targets for each, _ in _statements(target.policies, is_allow=False)]
    actions = {one for each in denials for one in (["*"] if each.is_negated("Action") else each.actions)}
    texts = sorted(stable(each.spelled) for one in denials for each in Known(one.body).leaves())
    digest = f"{len(targets)} resources, #{zlib.crc32(ascii(texts).encode()):x}"
    return Exclusion(
        as_aws_spells(tuple(actions)), ("*",), (Test("a Deny applies", "in the policies of", (digest,)),)
    )


def _denies_all_alike(graph: Graph, target: Target) -> bool:
    denials = [each for each, _ in _statements(target.policies, is_allow=False)]
    is_for_all = all(each.is_for_anyone and each.treats_all_alike for each in denials)
    return is_for_all and not any("kms:calleraccount" in each.keys for each in denials)


def _shared_denials(graph: Graph) -> dict[Target, list[Exclusion]]:
    return {}


def _shared(graph: Graph) -> dict[str, dict[Target, None]]:
    """By the other account that their policies name."""
    found: dict[str, dict[Target, None]] = defaultdict(dict)
    for target, statement in graph.part(Principals).grants:
        for account in statement.named.accounts:
            if account != target.account:
                found[account][target] = None
    return found
