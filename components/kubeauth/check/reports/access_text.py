"""The answers of `who-can` and `what-can`, for people."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from kubeauth.check.reports.access import Document
from kubeauth.check.reports.coverage import counted, some_of
from kubeauth.check.terminal import painted, plain

_INDENT = " " * 9
_MOST_ACTIONS = 12


def who_can(document: Document, colour: bool = False) -> str:
    subjects = list(_without_repeats(document["subjects"]))
    has_places = len({(each["title"]) for each in subjects}) < len(subjects) or _in_several(subjects)
    blocks = [
        "\n".join([heading, *(line for each in some for line in subject_lines(each, colour, has_places))])
        for heading, is_direct in (("Directly:", True), ("By first becoming another:", False))
        if (some := [each for each in subjects if each["direct"] is is_direct])
    ]
    sure = sum(each["verdict"] == "yes" for each in subjects)
    total = f"{counted(sure, 'subject')} can" if sure else "No subject in the inputs is shown to be able to"
    doubted = f"; for {len(subjects) - sure:,} it is unknown" if len(subjects) > sure else ""
    ending = [f"{total} {document['question']}{doubted}.", *document["notes"]]
    return _joined([*blocks, _gaps(document, colour), "\n".join(map(plain, ending))])


def _without_repeats(subjects: Iterable[Document]) -> Iterator[Document]:
    """Nearest first, so that a path can end at a subject whose own is printed above it."""
    printed: dict[tuple[str, ...], str] = {}
    for each in sorted(
        subjects, key=lambda each: (not each["direct"], each["verdict"] != "yes", len(each["path"]))
    ):
        path = tuple(each["path"])
        at = next((at for at in range(1, len(path) - 1) if path[at:] in printed), None)
        yield each | {"path": [*path[:at], f"goes on as {printed[path[at:]]} does"]} if at else each
        printed.setdefault(path, each["title"])


def subject_lines(subject: Document, colour: bool = False, with_place: bool = True) -> Iterator[str]:
    yield f"{_verdict(subject, colour)}{plain(_title(subject) if with_place else subject['title'])}"
    yield from (f"{_INDENT}-> {plain(each)}" for each in subject["path"])
    if subject["reason"]:
        yield f"{_INDENT}?  {plain(subject['reason'])}"


def what_can(document: Document, colour: bool = False) -> str:
    blocks = [block for each in document["subjects"] for block in _blocks(each, colour)]
    return _joined([*blocks, _gaps(document, colour)])


def _blocks(subject: Document, colour: bool) -> Iterator[str]:
    yield plain(_title(subject) + ("" if subject["can"] else " has no access that the inputs show."))
    by_way: dict[tuple[str, ...], list[Document]] = defaultdict(list)
    for each in subject["can"]:
        by_way[tuple(each["path"][: each["steps"]])].append(each)
    for way, rights in by_way.items():
        role = rights[0]["as"]
        heading = "Directly" if rights[0]["direct"] else "By first becoming another"
        lines = [plain(f"{heading}, as {role}:" if role else f"{heading}:")]
        lines += [f"{_INDENT}-> {plain(each)}" for each in way]
        yield "\n".join([*lines, *_rights(rights, colour)])
    others = [each for each in subject["becomes"] if not each["direct"]]
    others.sort(key=lambda each: each["kind"] == "Group")
    for verdict, lead in (("yes", "It can become"), ("unknown", "It may be able to become")):
        if titles := [each["title"] for each in others if each["verdict"] == verdict]:
            yield plain(f"{lead} {some_of(titles)}.")


def _rights(rights: Sequence[Document], colour: bool) -> Iterator[str]:
    """Under what gives them, with the resources that have the same actions on one line."""
    by_source: dict[tuple[object, ...], list[Document]] = defaultdict(list)
    for each in rights:
        by_source[(each["reason"], *each["path"][each["steps"] :])].append(each)
    for (reason, *path), some in by_source.items():
        resources = defaultdict(list)
        for each in some:
            name, within, scope = each["resource"].partition(" in ")
            resources[tuple(each["actions"]), within + scope, each["condition"]].append(name)
        for (actions, scope, condition), names in resources.items():
            text = f"{_actions(actions)} on {', '.join(names)}{scope}{f', {condition}' if condition else ''}"
            yield _verdict(some[0], colour) + plain(text)
        yield from (f"{_INDENT}   {plain(str(each))}" for each in path)
        if reason:
            yield f"{_INDENT}?  {plain(str(reason))}"


def _actions(actions: Sequence[str]) -> str:
    rest = len(actions) - _MOST_ACTIONS
    return ", ".join(actions[:_MOST_ACTIONS]) + (f" and {rest:,} more" if rest > 0 else "")


def _in_several(subjects: Iterable[Document]) -> bool:
    """Whether those of one kind are in several clusters or accounts."""
    places = Counter(kind for kind, _ in {(each["kind"], each["within"]) for each in subjects})
    return any(count > 1 for count in places.values())


def _title(subject: Document) -> str:
    return str(subject["title"]) + (f" in {subject['within']}" if subject["within"] else "")


def _verdict(entry: Document, colour: bool) -> str:
    verdict = entry["verdict"]
    return painted(f"{verdict:<9}", "works" if verdict == "yes" else verdict, colour)


def _gaps(document: Document, colour: bool) -> str:
    lines = [f"{painted('not checked', 'unknown', colour)}: {plain(each)}" for each in document["unread"]]
    return "\n".join([*lines, *(f"not shown: {plain(each)}" for each in document["limits"])])


def _joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
