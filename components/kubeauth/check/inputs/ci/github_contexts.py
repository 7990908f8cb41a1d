"""What starts a workflow, and what its expressions give then."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from kubeauth.check.answers import YES, Answer
from kubeauth.check.expressions import DEFAULT_BRANCH, UNREAD, hidden
from kubeauth.check.inputs.ci.documents import as_map, placed, texts_in
from kubeauth.check.inputs.ci.jobs import PLACEHOLDERS, Conditions, short
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.facts.ci.github import BRANCHES, TAGS

MOST_CHOICES = 32
_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.S)
_NAMED_REF = re.compile(r"github\.ref(?:_name)?\s*[!=]=\s*'([^']+)'|'([^']+)'\s*[!=]=\s*github\.ref")
_ANY_BRANCH, _ANY_TAG = BRANCHES + ANY_TEXT, TAGS + ANY_TEXT
_KEPT_AT_GITHUB = "only GitHub knows; if it is an ARN or an id, write it in the workflow"
_PULL = f"refs/pull/{hidden('github.event.number')}/merge"
_REFS = {
    **dict.fromkeys(("pull_request", "pull_request_review", "pull_request_review_comment"), (_PULL,)),
    **dict.fromkeys(
        ("workflow_dispatch", "create", "deployment", "deployment_status"), (_ANY_BRANCH, _ANY_TAG)
    ),
    "pull_request_target": (_ANY_BRANCH,),
    "release": (_ANY_TAG,),
    "registry_package": (_ANY_BRANCH, _ANY_TAG),
    "merge_group": (f"{BRANCHES}gh-readonly-queue/{ANY_TEXT}",),
}
"""Every other event runs on the default branch."""


class Trigger(NamedTuple):
    title: str
    event: str
    ref: str
    inputs: dict[str, Any]


class Partial(dict[str, Any]):
    """A context that has more keys than the files show."""

    def __init__(self, name: str, known: dict[str, Any] | None = None):
        super().__init__(known or {})
        self.name = name


class Default(str):
    """That of an input which whoever starts the workflow may set. A condition does not go by it."""


class Contexts(Conditions):
    def __init__(self, names: dict[str, Any], named_refs: Sequence[str]):
        super().__init__(names, named_refs)
        self._is_condition = False
        self.functions |= {
            "always": lambda: YES,
            "success": lambda: YES,
            "format": lambda form, *parts: re.sub(r"\{(\d)\}", lambda each: parts[int(each[1])], form),
            "fromjson": json.loads,
        }

    def within(self, **names: Any) -> "Contexts":
        return Contexts({**self.names, **names}, self.named_refs)

    def with_env(self, block: object) -> "Contexts":
        return self.within(env=Partial("env", self.names["env"] | self.all_filled(block))) if block else self

    def name(self, name: str) -> Any:
        return self.names.get(name.lower(), Partial(name))

    def member(self, holder: dict[str, Any], key: str) -> Any:
        found = next((holder[each] for each in holder if each.lower() == key.lower()), None)
        if found is None and isinstance(holder, Partial):
            name = f"{holder.name}.{key}"
            return hidden(name, _KEPT_AT_GITHUB) if holder.name in ("secrets", "vars") else hidden(name)
        return hidden(f"inputs.{key}") if isinstance(found, Default) and self._is_condition else found

    def same(self, first: Any, second: Any) -> Answer:
        if isinstance(first, bool) or isinstance(second, bool):
            return super().same(first, second)
        return super().same(*(_folded(each or "") for each in (first, second)))

    def allows(self, condition: object) -> Answer:
        if not isinstance(condition, str) or not condition:
            return YES
        whole = _EXPRESSION.fullmatch(condition.strip())
        self._is_condition = True
        answer = self.holds(whole[1] if whole else condition)
        self._is_condition = False
        return answer

    def filled(self, value: Any) -> Any:
        """A text that is one expression may give a list or a map."""
        if not isinstance(value, str) or "${{" not in value:
            return value
        if (whole := _EXPRESSION.fullmatch(value.strip())) and "${{" not in whole[1]:
            found = self.value(whole[1])
            if isinstance(found, list | dict | bool | Default):
                return found
        return self.text(value)

    def all_filled(self, block: object) -> dict[str, Any]:
        return {key: self.filled(value) for key, value in as_map(block).items()}

    def text(self, value: object) -> str:
        def fill(match: re.Match[str]) -> str:
            found = self.value(match[1])
            if found is None or isinstance(found, str | int):
                return str(found).lower() if isinstance(found, int) else (found or "")[:2000]
            # Only names are shown: a literal in it might be a secret.
            return hidden(match[1].strip() if re.fullmatch(r"[\w\s.-]+", match[1]) else "expression")

        return placed(_EXPRESSION.sub(fill, value).strip() if isinstance(value, str) else "", value)


def _folded(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else UNREAD


def named_refs(document: object) -> list[str]:
    found = _NAMED_REF.findall(json.dumps(document))
    return list(dict.fromkeys(short(first or second) for first, second in found))[:MOST_CHOICES]


def events_of(workflow: dict[str, Any]) -> dict[str, Any]:
    return as_map(workflow.get("on")) or dict.fromkeys(texts_in(workflow.get("on")))


def triggers_of(workflow: dict[str, Any], named: Sequence[str]) -> Iterator[Trigger]:
    for event, settings in events_of(workflow).items():
        if event == "workflow_call":
            continue
        refs = _pushed(as_map(settings)) if event == "push" else _REFS.get(event, [BRANCHES + DEFAULT_BRANCH])
        if event == "pull_request" and "closed" in texts_in(as_map(settings).get("types")):
            refs = [*refs, _ANY_BRANCH]  # once it is merged
        ignored = texts_in(as_map(settings).get("branches-ignore")) if event == "push" else []
        for pattern in refs:
            own = [BRANCHES + each for each in named if each not in ignored and ANY_TEXT in pattern]
            own += [TAGS + each for each in named if TAGS + each in json.dumps(workflow) and own]
            fitting = [each for each in own if PLACEHOLDERS.same(pattern, each).is_unknown]
            for ref, inputs in product([*fitting, pattern], _choices(as_map(settings).get("inputs"))):
                title = f"push to {ref.replace(ANY_TEXT, '*')}" if event == "push" else str(event)
                yield Trigger(title, event, ref, inputs)


def _pushed(filters: dict[str, Any]) -> list[str]:
    """A filter on only branches or only tags turns the other off."""
    kinds = {"branches": BRANCHES, "tags": TAGS}
    filtered = [each for each in kinds if each in filters or f"{each}-ignore" in filters]
    return [
        kinds[kind] + re.sub(r"(\*|\[.*?\]|[^\]*][?+]|[?+])+", ANY_TEXT, pattern)
        for kind in filtered or kinds
        if not {"*", "**"} & set(texts_in(filters.get(f"{kind}-ignore")))
        for pattern in texts_in(filters.get(kind)) or ["*"]
        if not pattern.startswith("!")
    ]


def _choices(inputs: object) -> list[dict[str, Any]]:
    """Each combination of the options, or else the defaults."""
    given = {name: as_map(each) for name, each in as_map(inputs).items()}
    fixed = {
        name: Default(each["default"])
        if each.get("default") and each.get("type") != "boolean"
        else hidden(f"inputs.{name}")
        for name, each in given.items()
    }
    options = {name: found for name, each in given.items() if (found := texts_in(each.get("options")))}
    combinations = list(islice(product(*options.values()), MOST_CHOICES + 1))
    if combinations[MOST_CHOICES:]:
        return [fixed | {name: hidden(f"inputs.{name}") for name in options}]
    return [fixed | dict(zip(options, each, strict=True)) for each in combinations]


def matrices(job: dict[str, Any], contexts: Contexts) -> list[dict[str, Any]]:
    strategy = job.get("strategy") or {}
    matrix = contexts.filled(strategy.get("matrix", {})) if isinstance(strategy, dict) else None
    axes = contexts.all_filled(matrix)
    added, removed = axes.pop("include", []), axes.pop("exclude", [])
    if not (isinstance(matrix, dict) and isinstance(added, list) and isinstance(removed, list)):
        return [Partial("matrix")]
    lists = [
        [contexts.all_filled(one) or contexts.filled(one) for one in each]
        if isinstance(each, list)
        else [hidden(f"matrix.{name}")]
        for name, each in axes.items()
    ]
    found = [dict(zip(axes, each, strict=True)) for each in islice(product(*lists), 256)] if axes else []
    found = [each for each in found if not any(_agrees(each, as_map(one), each) for one in removed)]
    original = list(found)
    for extra in map(contexts.all_filled, added):
        fitting = [each for each in original if _agrees(each, extra, axes)]
        for each in fitting:
            each.update(extra)
        found += [] if fitting else [extra]
    return found or [{}]


def _agrees(combination: dict[str, Any], entry: dict[str, Any], keys: dict[str, Any]) -> bool:
    return all(combination[key] == value for key, value in entry.items() if key in keys)
