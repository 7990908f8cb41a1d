"""The `[[expect]]` tables of a settings file, and the faults of those that do not hold."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from kubeauth.check import settings
from kubeauth.check.findings import Fault, Rule
from kubeauth.check.graph import Graph
from kubeauth.check.queries.access import Access
from kubeauth.check.queries.expectations import Breach, Expectation, breaches
from kubeauth.check.queries.realms import Asked
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.reports import access as reports
from kubeauth.check.reports.coverage import some_of
from kubeauth.check.resources import InputError, Position, Resource, Source
from kubeauth.check.rules.expectations import BROKEN, UNDECIDED
from kubeauth.check.waivers import input_of
from kubeauth.facts import values
from kubeauth.facts.aws.iam_conditions import like
from kubeauth.facts.kubernetes import names

_LISTS = ("only", "never", "always")
_SWITCHES = ("allow_unknown", "allow_narrower")
_OTHER_KEYS = ("namespace", "subresource", "context", *_SWITCHES, "input")


class Offence(NamedTuple):
    """The cause of a fault, by which a diff knows it again when its path has changed."""

    asked: Asked
    subject: Subject
    can: bool
    stated_at: tuple[Path, int]


class Stated(NamedTuple):
    expectation: Expectation
    file: Path
    number: int
    input: str | None
    """It holds only for a check that reads this path, which is named from the folder of the file."""

    def faults(self, graph: Graph) -> Iterator[Fault]:
        sources, expectation = graph.model.sources, self.expectation
        if self.input and not self._is_read(self.input, sources):
            return
        access = graph.part(Access)
        try:
            found = reports.discreetly(access, lambda: breaches(access, expectation))
        except InputError as error:
            raise InputError(f"Expectation {self.number} in {self.file}: {error}") from None
        for each in found:
            cause = Offence(expectation.asked, each.subject, each.way is not None, (self.file, self.number))
            yield self._of_breach(each)._replace(cause=cause)
        if expectation.forbids and not expectation.allow_unknown and (gaps := reports.unread(sources)):
            expected = f"that every input is read, to tell who can {expectation.asked.shown}"
            yield self._fault(UNDECIDED, [], expected, f"that {some_of(gaps)}")

    def _is_read(self, path: str, sources: Sequence[Source]) -> bool:
        places = (each.position for source in sources for each in source.by_ref.values())
        files = {each.file for each in places if each}
        read = [
            *(input_of(each, self.file) for each in sources),
            *(Path(os.path.relpath(each, self.file.parent)).as_posix() for each in files),
        ]
        inside = "*" if path == "." else f"{path}/*"
        return any(like(path, each, None) or like(inside, each, None) for each in read)

    def _of_breach(self, breach: Breach) -> Fault:
        subject, way = breach.subject, breach.way
        title = subject.title + (f" in {subject.within}" if subject.within else "")
        if way is None:
            return self._fault(BROKEN, [subject.resource], f"that {breach.expected}", f"that {title} cannot")
        path = " -> ".join(map(reports.line, way.path))
        actual = (
            f"that {title} can. Its path: {path}"
            if breach.is_certain
            else f"that {title} may. Its path: {path}; {way.answer.reason}"
        )
        resources = [subject.resource, *(each.resource for each in way.path)]
        fault = self._fault(
            BROKEN if breach.is_certain else UNDECIDED, resources, f"that {breach.expected}", actual
        )
        return fault._replace(position=next((each.position for each in way.path if each.position), None))

    def _fault(self, rule: Rule, blamed: list[Resource | None], expected: str, actual: str) -> Fault:
        file = str(self.file)
        own = Resource(file, self.file.name, Source(file, "manifests"), position=Position(file))
        resources = tuple(dict.fromkeys(filter(None, blamed))) or (own,)
        where = f"expectation {self.number} in {self.file.name}"
        return Fault(rule, rule.severity, resources, where, expected, actual, rule.fix)


def read(file: Path) -> list[Stated]:
    entries = settings.of(file)["expect"]
    if not isinstance(entries, list):
        raise InputError(
            f"{file} has an `expect` that is no list of tables. Write [[expect]], in two brackets."
        )
    stated = []
    for number, entry in enumerate(entries, 1):
        try:
            given = values.record(entry, ("who_can",), (*_LISTS, *_OTHER_KEYS))
            stated.append(Stated(_expectation(given), file, number, _input(given, file)))
        except values.Invalid as error:
            raise settings.refusal(f"Expectation {number} in {file}", error) from None
        except InputError as error:
            raise InputError(f"Expectation {number} in {file}: {error}") from None
    return stated


def _expectation(given: dict[str, Any]) -> Expectation:
    words = given["who_can"].split() if isinstance(given["who_can"], str) else []
    if len(words) != 2:
        fix = 'Write an action and a target, like "get secrets". The namespace has a key of its own.'
        raise values.Invalid("is not a question", fix, culprit=given["who_can"])
    for key in (each for each in _LISTS if each in given):
        if not (isinstance(given[key], list) and all(isinstance(e, str) and e.strip() for e in given[key])):
            raise values.Invalid(
                "is not a list of subjects", f'Write {key} = ["shop/api"].', culprit=given[key]
            )
    if not ("only" in given or given.get("never") or given.get("always")):
        raise values.Invalid(
            "expects nothing", "Give `only`, `never` or `always`. For nobody, write only = []."
        )
    for key in (each for each in _SWITCHES if not isinstance(given.get(each, False), bool)):
        raise values.Invalid("is not a boolean", f"Write {key} = true.", culprit=given[key])
    namespace = _optional(given, "namespace")
    context = values.string_map(given.get("context", {}))
    asked = Asked.of(
        words[0], words[1], namespace and names.label(namespace), _optional(given, "subresource"), context
    )
    return Expectation(asked, **{key: given[key] for key in (*_LISTS, *_SWITCHES) if key in given})


def _input(given: dict[str, Any], file: Path) -> str | None:
    """A misspelt one would turn the expectation off. A plan or an export may be made only in CI."""
    path = _optional(given, "input")
    folder = path.partition("*")[0].rpartition("/")[0] if path and "*" in path else path
    if folder and not (folder.endswith((".json", ".yaml", ".yml")) or os.path.lexists(file.parent / folder)):
        raise InputError(f"{file.parent.resolve()} has no folder {folder!r}. Correct its `input`.")
    return path and posixpath.normpath(path)


def _optional(given: dict[str, Any], key: str) -> str | None:
    if key in given and not (isinstance(given[key], str) and given[key].strip()):
        raise values.Invalid(f"has no {key}", "Give it as a string, or leave it out.")
    return given[key].strip() if key in given else None
