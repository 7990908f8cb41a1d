"""Who RBAC, or a cloud's authorizer beside it, allows one request."""

import difflib
from collections.abc import Iterator
from functools import cache

from kubeauth.check.answers import NO, YES, Answer, yes_if
from kubeauth.check.graph import Graph
from kubeauth.check.graph.kubernetes.rbac_rules import Policy, Rule
from kubeauth.check.placeholders import UNSET_NAMESPACE
from kubeauth.check.queries.kubernetes import rights, spelling, subjects
from kubeauth.check.queries.kubernetes.evaluation import Evaluation
from kubeauth.check.queries.kubernetes.grants import Grant
from kubeauth.check.queries.kubernetes.requests import Request, request_of
from kubeauth.check.queries.kubernetes.spelling import CLUSTER
from kubeauth.check.queries.realms import Asked, Holder, Right
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.values import Known

_MOST_SHOWN, _ALIKE = 5, 0.75


class KubeQuestion:
    def __init__(self, graph: Graph, asked: Asked):
        self._graph = graph
        request = self.request = request_of(graph, asked)
        self._is_for_any_namespace = asked.in_part and request.is_namespaced and not request.namespace
        self._is_for_any_name = asked.in_part and not request.name and _has_a_name(request)
        self._for_some_name = cache(self._judge_for_some_name)

    def holders(self) -> Iterator[Holder]:
        for subject, grant in self._grants():
            if not (is_here := self._reaches(grant)).is_no:
                allowed, rule = self._judge(grant)
                if not allowed.is_no:
                    answer = (
                        grant.answer & is_here & (rule.answer if rule and rule.answer.is_unknown else allowed)
                    )
                    yield Holder(subject, answer, rights.path(self._graph, grant, rule))

    def may_be_given_by(self, right: Right) -> bool:
        if not isinstance(right, rights.KubeRight) or self._reaches(right.grant).is_no:
            return False
        verb, group, resource, name = self.request[:4]
        is_unclear = right.answer.is_unknown or (
            self.request.is_on_trust and right.grant.policy.is_aggregated
        )
        is_about_it = right.target._replace(name="").covers(rights.Target(group, resource, name or ""))
        has_verb = verb in right.actions or "*" in right.actions
        return (is_unclear or (is_about_it and has_verb)) and not self._judge(right.grant)[0].is_no

    def slips(self) -> Iterator[str]:
        yield from self.request.slips
        if namespace := self.request.namespace:
            known = self._graph.part(_namespaces)
            near = difflib.get_close_matches(namespace, known, 1, _ALIKE) if namespace not in known else []
            yield from (
                f"No input names the namespace {namespace!r}. Did you mean {each!r}?" for each in near
            )

    def notes(self) -> Iterator[str]:
        request = self.request
        yield from request.notes
        listed = [(subject, grant) for subject, grant in self._grants() if _is_declared(subject, grant)]
        if request.is_namespaced and not request.namespace:
            yield from self._in_namespaces(listed)
        if not (request.name or request.resource.startswith("/")):
            yield from self._by_name(listed)
        if request.name and not _has_a_name(request):
            yield f"A real request to {request.verb} has no name, so resourceNames never allow it."
        if (request.group, request.resource) == ("", "secrets") and request.verb in ("get", "list", "watch"):
            yield "Each of get, list and watch shows a Secret's data, and `create pods` can mount it."

    def _in_namespaces(self, grants: list[tuple[Subject, Grant]]) -> Iterator[str]:
        local = [each for each in grants if each[1].scope != CLUSTER and not self._judge(each[1])[0].is_no]
        scopes = {subjects.label(self._graph, "Namespace", Known(grant.scope)) for _, grant in local}
        count = len({subject for subject, _ in local})
        who = "1 subject has" if count == 1 else f"{count:,} subjects have"
        if local:
            flag = "--default-namespace and -n" if UNSET_NAMESPACE in scopes else "-n"
            yield (
                f"Without -n, this is about all namespaces at once. {who} it in single ones: "
                f"{some(scopes)}. Ask with {flag}."
            )

    def _by_name(self, grants: list[tuple[Subject, Grant]]) -> Iterator[str]:
        policies = {grant.policy for _, grant in grants if not self._reaches(grant).is_no}
        rules = (rule for each in policies for rule in each.rules if rule.names.literal)
        names = {
            name for each in rules if each.covers(*self.request[:3]).is_yes for name in each.names.literal
        }
        if names:
            yield f"Some have it only for single names: {some(names)}. Ask about TYPE/NAME."

    def _grants(self) -> Iterator[tuple[Subject, Grant]]:
        for subject, held in self._graph.part(Evaluation).grants.items():
            yield from ((subject, grant) for _, grant in held)

    def _reaches(self, grant: Grant) -> Answer:
        namespace = self.request.namespace
        if grant.scope == CLUSTER or not namespace:
            return yes_if(grant.scope == CLUSTER or self._is_for_any_namespace)
        is_label = subjects.label(self._graph, "Namespace", Known(grant.scope)) == namespace
        return YES if is_label else spelling.holds(grant.scope, namespace)

    def _judge(self, grant: Grant) -> tuple[Answer, Rule | None]:
        allowed, rule = grant.policy.judge(*self.request[:4])
        if self._is_for_any_name and not allowed.is_yes:
            allowed, rule = self._for_some_name(grant.policy)
        if self.request.is_on_trust and grant.policy.is_aggregated:
            allowed = allowed.or_doubt(
                f"what serves {self.request.group} may add to {grant.what}; add its roles"
            )
        return allowed, rule

    def _judge_for_some_name(self, policy: Policy) -> tuple[Answer, Rule | None]:
        judged = ((each.covers(*self.request[:3]), each) for each in policy.rules)
        fitting = (each for each in judged if not each[0].is_no)
        return min(fitting, key=lambda each: each[0].is_unknown, default=(NO, None))


def _has_a_name(request: Request) -> bool:
    return request.verb not in ("create", "deletecollection") or "/" in request.resource


def _namespaces(graph: Graph) -> list[str]:
    evaluation = graph.part(Evaluation)
    spelled = {each.name.spelled for each in graph.objects.of_kind("Namespace")}
    spelled |= {each.namespace.spelled for each in graph.objects.all}
    spelled |= {grant.scope for held in evaluation.grants.values() for _, grant in held}
    labels = {subjects.label(graph, "Namespace", Known(each)) for each in spelled}
    return sorted({"default", *spelled, *labels, *(each.namespace for each in evaluation.subjects)})


def _is_declared(subject: Subject, grant: Grant) -> bool:
    return grant.resource is not None and subject.stands_for is None


def some(names: set[str]) -> str:
    rest = len(names) - _MOST_SHOWN
    return ", ".join(sorted(names)[:_MOST_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")
