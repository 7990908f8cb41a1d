"""A grant as rights: one for each type and name, whichever way its rules are written."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

from typing_extensions import Self

from kubeauth.check.answers import YES, Answer, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.kubernetes.rbac_rules import Policy, Rule, Words
from kubeauth.check.queries import cloud_names
from kubeauth.check.queries.kubernetes import requests, spelling, subjects
from kubeauth.check.queries.kubernetes.evaluation import Evaluation
from kubeauth.check.queries.kubernetes.grants import Grant, Opaque
from kubeauth.check.queries.realms import Reason, Right
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.values import Known
from kubeauth.facts.kubernetes import built_in
from kubeauth.facts.kubernetes.user_roles import RBAC, READ, WRITE

_SENSITIVE = (
    "secrets",
    "serviceaccounts",
    "serviceaccounts/token",
    "pods/exec",
    "nodes/proxy",
    "users",
    "groups",
)
_OWN_VERBS = {
    **dict.fromkeys(("users", "groups", "serviceaccounts", "uids", "userextras"), "impersonate"),
    **dict.fromkeys(("roles", "clusterroles"), "bind escalate"),
    "signers": "approve attest sign",
    "podsecuritypolicies": "use",
}
_NAMED_BY_KIND = {
    "secrets": "Secret",
    "configmaps": "ConfigMap",
    "serviceaccounts": "ServiceAccount",
    "roles": "Role",
    "clusterroles": "ClusterRole",
}


class Target(NamedTuple):
    group: str
    type: str
    """With its subresource; or a path."""
    name: str

    def covers(self, other: "Target") -> bool:
        if self.type.startswith("/") or other.type.startswith("/"):
            is_start = self.type.endswith("*") and other.type.startswith(self.type.rstrip("*"))
            return self.type == other.type or (is_start and self.type.startswith("/"))
        has_type = self.type in (other.type, "*", f"*/{other.type.partition('/')[2]}")
        return has_type and self.group in (other.group, "*") and self.name in (other.name, "")

    @property
    def verbs(self) -> list[str]:
        """What `*` stands for. An add-on may have any verb for its own types."""
        plural = self.type.partition("/")[0]
        is_built_in = (self.group, plural) in built_in.types()
        return sorted(f"{READ} {WRITE} {_OWN_VERBS.get(plural, '')}".split()) if is_built_in else ["*"]

    def __str__(self) -> str:
        if self.type.startswith("/"):
            return f"the path {self.type}"
        plural, _, subresource = self.type.partition("/")
        text = f"{plural}.{self.group}" if self.group else plural
        text = {"*.*": "everything", "*": "all core types", "?.?": "any type"}.get(text, text)
        return text + (f"/{self.name}" if self.name else "") + (f" ({subresource})" if subresource else "")


@dataclass(frozen=True)
class KubeRight(Right):
    target: Target
    scope: str
    """Fit for a report."""
    grant: Grant = field(compare=False)
    rule: Rule = field(compare=False)

    @property
    def breadth(self) -> int:
        group, type, name = self.target
        verbs = 1 if "*" in self.actions else 0.6 if set(self.actions) <= set(READ.split()) else 0.9
        is_sensitive = type in ("*", "/*", "?", *_SENSITIVE) or (group == RBAC and verbs > 0.6)
        types = 1 if group == type == "*" else 0.7 if is_sensitive else 0.3
        return max(1, round(100 * verbs * types * (0.1 if name else 1) * (0.6 if self.scope else 1)))

    @property
    def is_opaque(self) -> bool:
        return isinstance(self.grant.policy, Opaque)

    def beyond(self, others: Sequence[Self]) -> list[Self]:
        left = list(self.actions)
        for other in others:
            if other.target.covers(self.target) and _holds(other.scope, self.scope):
                verbs = self.target.verbs if left == ["*"] else left
                if (rest := [each for each in verbs if not other._gives(each, self)]) != verbs:
                    left = rest
                if not left:
                    return []
        return [replace(self, actions=tuple(left))]

    def _gives(self, verb: str, other: Self) -> bool:
        if self.condition != other.condition and self.is_opaque and other.is_opaque:
            return False
        exceptions = () if self.condition == other.condition else self.rule.unless
        is_excepted = any(each.overlaps(verb, *other.target[:2]) for each in exceptions)
        return not is_excepted and (verb in self.actions or "*" in self.actions)


def _holds(scope: str, inner: str) -> bool:
    return scope == inner or spelling.holds(scope, inner).is_yes


class _Part(NamedTuple):
    target: Target
    verbs: tuple[str, ...]
    answer: Answer
    rule: Rule
    shown: str
    is_placeless: bool


def rights(graph: Graph, subject: Subject) -> Iterator[KubeRight]:
    for site, grant in graph.part(Evaluation).grants.get(subject, ()):
        scope, where = graph.part(_scope, grant.scope)
        limit = f"limited by {grant.what}" if isinstance(grant.policy, Opaque) else ""
        paths: dict[object, list[Reason]] = {}
        for target, verbs, answer, rule, shown, is_placeless in graph.part(_parts, grant.policy, not scope):
            if rule.source not in paths:
                paths[rule.source] = path(graph, grant, rule)
            yield KubeRight(
                verbs,
                shown if is_placeless else f"{shown} {where}",
                target,
                scope,
                grant,
                rule,
                realm="kubernetes",
                condition=_exceptions(rule) if rule.unless else limit,
                within=site.name,
                answer=answer if grant.answer is YES else grant.answer & answer,
                path=paths[rule.source],
                is_everyones=grant.is_everyones,
            )


def _scope(graph: Graph, scope: str) -> tuple[str, str]:
    return subjects.label(graph, "Namespace", Known(scope)), subjects.shown_scope(graph, scope)


def path(graph: Graph, grant: Grant, rule: Rule | None) -> list[Reason]:
    source = rule.source if rule else None
    if source is None:
        return [grant.reason]
    return [grant.reason, Reason(f"{subjects.title(graph, source)} has the rule", source.resource)]


def _exceptions(rule: Rule) -> str:
    def text(each: Rule) -> str:
        targets = (
            Target(*pair, "") for pair in product(sorted(each.groups.literal), sorted(each.resources.literal))
        )
        return f"{', '.join(sorted(each.verbs.literal))} on {', '.join(map(str, targets))}"

    return f"except {'; '.join(map(text, rule.unless))}"


def _parts(graph: Graph, policy: Policy, is_cluster_wide: bool) -> list[_Part]:
    """Rules of one role that are about the same thing are joined."""
    known = graph.part(requests.Types).known
    joined: dict[tuple[object, ...], list[_Part]] = defaultdict(list)
    for rule in policy.rules:
        for (target, is_for_it), (verb, has_verb) in product(_targets(graph, rule), _words(rule.verbs)):
            type = known.get((target.group, target.type.partition("/")[0]))
            counts = requests.counts_in_namespace(type, verb) if type else not target.type.startswith("/")
            if is_cluster_wide or counts:
                answer = rule.answer if rule.answer.is_unknown else is_for_it & has_verb
                is_placeless = not type.is_namespaced and is_cluster_wide if type else not counts
                part = _Part(target, (verb,), answer, rule, str(target), is_placeless)
                joined[target, answer, rule.source, rule.unless].append(part)
    verbs = ((some[0], {each.verbs[0] for each in some}) for some in joined.values())
    return [first._replace(verbs=("*",) if "*" in own else tuple(sorted(own))) for first, own in verbs]


def _targets(graph: Graph, rule: Rule) -> Iterator[tuple[Target, Answer]]:
    for (group, has_group), (type, has_type) in product(_words(rule.groups), _words(rule.resources)):
        if not _is_mismatch(group, type):
            for name, has_name in _names(graph, rule, type):
                yield Target(group, type, name), has_group & has_type & has_name
    for url, has_url in _words(rule.urls) if rule.urls.literal or not rule.resources.open else ():
        yield Target("", url if url.startswith("/") else f"/{url}", ""), has_url


def _is_mismatch(group: str, type: str) -> bool:
    """A rule with several groups and types also names pairs that do not exist, such as pods.apps."""
    plural, types = type.partition("/")[0], built_in.types()
    return group in built_in.groups() and (group, plural) not in types and plural in built_in.plurals()


def _names(graph: Graph, rule: Rule, type: str) -> Iterator[tuple[str, Answer]]:
    if not rule.is_for_any_name.is_no:
        yield "", rule.is_for_any_name
        return
    kind = _NAMED_BY_KIND.get(type.partition("/")[0], "")
    yield from ((subjects.label(graph, kind, Known(each)), YES) for each in sorted(rule.names.literal))
    for each in rule.names.open:
        yield (
            subjects.label(graph, kind, each),
            YES if each.is_definite else unknown(cloud_names.why_open(each)),
        )


def _words(words: Words) -> list[tuple[str, Answer]]:
    doubted = ((cloud_names.plain(each), unknown(cloud_names.why_open(each))) for each in words.open)
    return [*((each, YES) for each in sorted(words.literal)), *doubted]
