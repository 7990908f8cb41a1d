"""The queries: `graph.part(Access).who_can(asked)`, and `.what_can(subject)`."""

import importlib
import pkgutil
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from kubeauth.check import queries
from kubeauth.check.answers import YES, Answer, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.queries import naming
from kubeauth.check.queries.reach import Reach, Way
from kubeauth.check.queries.realms import (
    BECOME,
    REALMS,
    Asked,
    Holder,
    Keys,
    Question,
    Reason,
    Right,
    Step,
    steps_of,
)
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.resources import Resource

for _module in pkgutil.iter_modules(queries.__path__):
    if _module.ispkg:
        importlib.import_module(f"{queries.__name__}.{_module.name}")


class Held(NamedTuple):
    """A right, and the way to the subject that has it."""

    right: Right
    way: Way

    @property
    def answer(self) -> Answer:
        return self.way.answer & self.right.answer

    @property
    def path(self) -> list[Reason]:
        return [*self.way.path, *self.right.path]


class Access:
    def __init__(self, graph: Graph, void: Collection[Resource] = ()):
        """:param void: Bindings that are known to give nothing, although this graph does not show it."""
        self.graph, self._void = graph, void
        self._realms = [REALMS[name] for name in sorted(REALMS)]
        self._rights: dict[Subject, list[Right]] = {}

    @cached_property
    def reach(self) -> Reach:
        return self._reach_given(())

    def _reach_given(self, context: Keys) -> Reach:
        steps: list[Step] = []
        for realm in self._realms:
            given = realm.steps_given if context else None
            steps += given(self.graph, context) if given else self.graph.part(steps_of, realm.name)
        return Reach(_step_as_deployed(each) for each in steps if each.reason.resource not in self._void)

    @cached_property
    def subjects(self) -> list[Subject]:
        """Also those that are not listed."""
        own = (subject for realm in self._realms for subject in realm.subjects(self.graph))
        return list(dict.fromkeys([*own, *self.reach.leaving, *self.reach.arriving]))

    @cached_property
    def limits(self) -> list[str]:
        return [limit for realm in self._realms for limit in realm.limits(self.graph)]

    def rights(self, subject: Subject) -> list[Right]:
        """Its own."""
        if subject not in self._rights:
            found = (right for realm in self._realms for right in realm.rights(self.graph, subject))
            if self._void:
                found = (each for each in found if not any(one.resource in self._void for one in each.path))
            self._rights[subject] = [_right_as_deployed(each) for each in found if not each.answer.is_no]
        return self._rights[subject]

    def question(self, asked: Asked) -> Question:
        parse = REALMS[asked.realm].question
        assert parse
        return parse(self.graph, asked)

    def notes(self, asked: Asked) -> list[str]:
        notes = () if asked.action == BECOME else REALMS[asked.realm].notes(self.graph, asked)
        return [*self.slips(asked), *notes]

    def slips(self, asked: Asked) -> list[str]:
        return [] if asked.action == BECOME else list(REALMS[asked.realm].slips(self.graph, asked))

    def who_can(self, asked: Asked) -> list[Way]:
        if asked.action == BECOME:
            return self.who_can_become(naming.named(self.subjects, asked.target))
        holders = self.question(asked).holders()
        judged = (each._replace(answer=_as_deployed(each.answer, each.path)) for each in holders)
        reach = self._reach_given(asked.context) if asked.context else self.reach
        return _listed(reach.to(judged).values())

    def who_can_become(self, subjects: Iterable[Subject]) -> list[Way]:
        wanted = dict.fromkeys(subjects)  # in order, since the first of two equal paths is shown
        wanted |= {each: None for each in self.subjects if each.stands_for in wanted}
        ways = self.reach.to(Holder(each, YES, ()) for each in wanted)
        return _listed(each for each in ways.values() if each.steps)

    def whom_can_become(self, subject: Subject) -> list[Way]:
        best: dict[Subject, Way] = {}
        for way in sorted(self.reach.of(subject).values(), key=_rank):
            other = way.subject.stands_for or way.subject
            best.setdefault(other, replace(way, subject=other) if way.subject.stands_for else way)
        return _listed(each for other, each in best.items() if other != subject)

    def what_can(self, subject: Subject) -> list[Held]:
        """Nearest first."""
        ways = sorted(self.reach.of(subject).values(), key=lambda each: (*_rank(each), len(each.steps)))
        return [Held(right, way) for way in ways for right in self.rights(way.subject)]


def _as_deployed(answer: Answer, path: Iterable[Reason]) -> Answer:
    """A resource that may be deployed otherwise than it is declared proves nothing."""
    doubts = (each.resource.doubt for each in path if each.resource and each.resource.doubt)
    return unknown(doubt) if answer.is_yes and (doubt := next(doubts, None)) else answer


def _step_as_deployed(step: Step) -> Step:
    is_doubted = step.reason.resource and step.reason.resource.doubt
    return step._replace(answer=_as_deployed(step.answer, [step.reason])) if is_doubted else step


def _right_as_deployed(right: Right) -> Right:
    answer = _as_deployed(right.answer, right.path)
    return right if answer is right.answer else replace(right, answer=answer)


def _rank(way: Way) -> tuple[bool, bool]:
    return way.answer.is_unknown, not way.is_direct


def _listed(ways: Iterable[Way]) -> list[Way]:
    listed = (each for each in ways if each.subject.is_listed)
    return sorted(listed, key=lambda each: (*_rank(each), each.subject.title, each.subject.within))
