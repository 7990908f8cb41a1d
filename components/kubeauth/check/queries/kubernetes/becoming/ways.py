"""The steps by which a site's subjects use their rights to become others."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from kubeauth.check.answers import YES, Answer, all_of, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.kubernetes.rbac_rules import Policy
from kubeauth.check.placeholders import readable
from kubeauth.check.queries.kubernetes import spelling, subjects
from kubeauth.check.queries.kubernetes.becoming import powers
from kubeauth.check.queries.kubernetes.becoming.powers import RECIPES, Power, Recipe, Use
from kubeauth.check.queries.kubernetes.becoming.tables import has_token_secrets
from kubeauth.check.queries.kubernetes.becoming.targets import Targets
from kubeauth.check.queries.kubernetes.grants import Grant, Grants
from kubeauth.check.queries.kubernetes.spelling import CLUSTER, EVERY_NAMESPACE
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.check.queries.subjects import Subject

_MOST_FOLLOWED = 30
_HAS = {"Role": powers.HAS_ROLE, "ClusterRole": powers.HAS_CLUSTER_ROLE}


class _Held(NamedTuple):
    use: Use
    grant: Grant


class _Way(NamedTuple):
    """Powers of a recipe that meet in one scope."""

    scope: str
    name: str
    answer: Answer
    held: tuple[_Held, ...]


_Table = dict[Power, dict[str, list[_Held]]]
"""Then by scope."""


class _Profile:
    """What a policy's powers come to, which is the same for all that are bound to it."""

    def __init__(self, graph: Graph, policy: Policy, is_cluster_wide: bool):
        self.uses = powers.uses_of(policy, is_cluster_wide)
        self.powers = frozenset(self.uses)
        anyone = Grant(policy, CLUSTER, "", "")
        table = {
            power: {CLUSTER: [_Held(each, anyone) for each in uses]} for power, uses in self.uses.items()
        }
        ways = [
            (recipe, way)
            for recipe in graph.part(_usable, self.powers)
            for way in _ways(recipe, [table], None)
        ]
        self.settled = {recipe for recipe, way in ways if way.answer.is_yes and not way.name}
        """The recipes that no other grant can add to."""
        certain = (recipe.target for recipe in self.settled if not recipe.doubt)
        lesser = {one for each in certain for one in powers.LESSER.get(each, ())}
        self.ways = _best(each for each in ways if each[0].target not in lesser)


class Becoming:
    def __init__(self, grants: Grants, targets: Targets):
        self._graph, self._grants, self._targets = grants.graph, grants, targets
        self._powers: dict[Subject, frozenset[Power]] = {}
        self._table = cache(self._unsettled)

    def alone(self, subject: Subject) -> Iterator[Step]:
        """By its own grants."""
        grants = self._grants.of[subject]
        for grant in grants:
            for recipe, way in self._profile(grant).ways:
                yield self._step(
                    subject, recipe, way._replace(scope=grant.scope, answer=way.answer & grant.answer), grant
                )
        had = {power for each in grants for power in self._profile(each).powers}
        if grants:
            self._powers[subject] = frozenset(
                [*had, *(_HAS[each.role[0]] for each in grants if each.role and each.role[0] in _HAS)]
            )
        usable = (
            each
            for each in self._graph.part(_usable, self._powers.get(subject, frozenset()))
            if each.powers[1:]
        )
        ways = (
            (recipe, way) for recipe in usable for way in _ways(recipe, [self._table(subject, recipe)], None)
        )
        yield from (self._step(subject, *each) for each in _best(ways))

    def jointly(self, direct: Iterable[Step]) -> Iterator[Step]:
        """By powers of which some are its own, and some those of a group."""
        leaving = defaultdict(list)
        for step in direct:
            leaving[step.source].append(step)
        for subject in (each for each in list(leaving) if each.is_listed or each in self._powers):
            sources = {
                each: answer for each, answer in _closure(subject, leaving).items() if each in self._powers
            }
            had = frozenset[Power]().union(*map(self._powers.__getitem__, sources))
            usable = (each for each in self._graph.part(_usable, had) if each.powers[1:])
            ways = ((recipe, way) for recipe in usable for way in self._joint_ways(recipe, sources))
            yield from (self._step(subject, *each) for each in _best(ways))

    def _joint_ways(self, recipe: Recipe, sources: dict[Subject, Answer]) -> Iterator[_Way]:
        giving = [each for each in sources if self._table(each, recipe)]
        if len(giving) < 2:
            return
        # What the largest can do alone has its step, and may be a thousand times more than the rest.
        giving.sort(key=lambda each: len(self._grants.of[each]))
        scopes = {
            scope for each in giving[:-1] for held in self._table(each, recipe).values() for scope in held
        }
        only = None if any(map(spelling.is_wide, scopes)) else sorted(scopes)
        certain = [each for each in giving if sources[each].is_yes]
        for some in [certain] if certain == giving else [certain, giving]:
            doubt = all_of(sources[each] for each in some)
            for way in _ways(recipe, [self._table(each, recipe) for each in some], only):
                yield way._replace(answer=way.answer & doubt)

    def _profile(self, grant: Grant) -> _Profile:
        return self._graph.part(_Profile, grant.policy, grant.scope == CLUSTER)

    def _unsettled(self, subject: Subject, recipe: Recipe) -> _Table:
        """The powers of those of its grants that need another for the recipe."""
        found: _Table = defaultdict(lambda: defaultdict(list))
        for grant in self._grants.of[subject]:
            profile = self._profile(grant)
            for power in () if recipe in profile.settled else recipe.powers:
                uses = profile.uses.get(power, [])
                if grant.role and _HAS.get(grant.role[0]) is power:
                    uses = [Use(grant.role[1], YES, "")]
                for use in uses:
                    found[power][CLUSTER if power is powers.AS_ANYBODY else grant.scope].append(
                        _Held(use, grant)
                    )
        return dict(found)

    def _step(self, subject: Subject, recipe: Recipe, way: _Way, only: Grant | None = None) -> Step:
        scope = EVERY_NAMESPACE if recipe.is_per_namespace and way.scope == CLUSTER else way.scope
        grants = [only] if only else list(dict.fromkeys(each.grant for each in way.held))
        can = " and ".join(dict.fromkeys(f"{use.text} {use.name}".strip() for use, _ in way.held if use.text))
        by = " and ".join(f"{each.by} with {each.what}" for each in grants)
        where = self._graph.part(subjects.shown_scope, scope)
        reason = Reason(
            f"can {can} {where}, by {by}", next((each.resource for each in grants if each.resource), None)
        )
        return Step(subject, self._targets.entrance(recipe.target, scope, way.name), reason, way.answer)


def _usable(graph: Graph, had: frozenset[Power]) -> list[Recipe]:
    """Many may read some Secret, which leads nowhere unless the inputs have one with a token."""
    idle = () if graph.part(has_token_secrets) else powers.TOKEN_SECRETS
    return [each for each in RECIPES if had.issuperset(each.powers) and each.target not in idle]


def _best(ways: Iterable[tuple[Recipe, _Way]]) -> list[tuple[Recipe, _Way]]:
    """One for each place that they lead to, with the recipe's own doubt."""
    best: dict[object, tuple[Recipe, _Way]] = {}
    for recipe, way in ways:
        answer = way.answer & unknown(recipe.doubt) if recipe.doubt else way.answer
        name = "" if recipe.target == powers.ANY_RULES else way.name
        key = recipe.target, recipe.is_per_namespace, way.scope, name
        if key not in best or (answer.is_yes and not best[key][1].answer.is_yes):
            best[key] = recipe, way._replace(name=name, answer=answer)
    return list(best.values())


def _closure(subject: Subject, leaving: dict[Subject, list[Step]]) -> dict[Subject, Answer]:
    """It and its groups. Few of the names that it only may have are followed, so that the cost is linear."""
    found, pending, spare = {subject: YES}, [subject], _MOST_FOLLOWED
    while pending:
        steps = leaving.get(source := pending.pop(), ())
        for step in steps if source is subject or len(steps) <= spare else ():
            answer = found[source] & step.answer
            if step.target not in found or (answer.is_yes and not found[step.target].is_yes):
                found[step.target] = answer
                pending.append(step.target)
                spare -= answer.is_unknown
    return found


def _ways(recipe: Recipe, tables: Sequence[_Table], only: list[str] | None) -> Iterable[_Way]:
    """`only` has the namespaces that are of interest."""
    if not all(any(power in each for each in tables) for power in recipe.powers):
        return ()
    ways = {(scope, ""): _Way(scope, "", YES, ()) for scope in ([CLUSTER] if only is None else only)}
    for power in recipe.powers:
        longer: dict[tuple[str, str], _Way] = {}
        for by_scope in (each[power] for each in tables if power in each):
            for way, held in _pairs(ways.values(), by_scope):
                if each := _joined(recipe, power, way, held):
                    known = longer.get((each.scope, each.name))
                    if known is None or (each.answer.is_yes and not known.answer.is_yes):
                        longer[each.scope, each.name] = each
        ways = longer
    return ways.values()


def _pairs(ways: Iterable[_Way], by_scope: dict[str, list[_Held]]) -> Iterator[tuple[_Way, _Held]]:
    wide = list(filter(spelling.is_wide, by_scope))
    for way in ways:
        for scope in by_scope if spelling.is_wide(way.scope) else (way.scope, *wide):
            yield from ((way, each) for each in by_scope.get(scope, ()))


def _joined(recipe: Recipe, power: Power, way: _Way, held: _Held) -> _Way | None:
    use, grant = held
    theirs = CLUSTER if power is powers.AS_ANYBODY else grant.scope
    inner, outer = spelling.holds(way.scope, theirs), spelling.holds(theirs, way.scope)
    scope, meets = (theirs, inner) if inner.is_yes or outer.is_no else (way.scope, outer)
    name, is_for_it = way.name, YES
    if use.name and power not in recipe.named:
        is_for_it = unknown(f"it may {use.text} only for the name {readable(use.name)}")
    elif use.name:
        name, is_for_it = use.name, spelling.same(use.name, way.name) if way.name else YES
    answer = all_of((way.answer, meets, is_for_it, use.answer, grant.answer))
    return None if answer.is_no else _Way(scope, name, answer, (*way.held, held))
