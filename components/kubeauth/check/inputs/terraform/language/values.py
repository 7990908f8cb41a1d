"""Values are plain data. Whatever is not known is a placeholder in a text, even if it stands for a list.

A placeholder is named after what it is made from, so two that are spelled alike are the same value.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Any, Literal

from kubeauth.check.placeholders import ANY_TEXT, MEANINGS, REFERENCE, Meaning, Placeholders, reference_to
from kubeauth.check.resources import Position
from kubeauth.facts.limits import DEPTH_LIMIT

MOST_PARTS = 200_000
LONGEST_TEXT = 4_000_000
Kind = Literal["text", "value", "hidden"]
"""A text that is not empty; anything, even null; or anything but a text."""
_PLACEHOLDERS = Placeholders()
# A longer expression, with its known parts left out, tells a reader less than its cause alone.
_MOST_AROUND_A_NAME, _MADE_FROM = 40, "a value made from "


class Failure(Exception):
    """Terraform would report an error too, so `try` goes on to its next argument. It quotes no value."""


class Unsure(Exception):
    """The result depends on what a placeholder stands for."""


class TooMuch(Exception):
    """Past a limit. The message goes on from "it"."""


class Text(str):
    """A text that knows its line."""

    at: Position | None = None
    data: Any = None
    """None if it stands there as it is. A tuple of a template's parts, or a list of what was encoded."""


def written(text: str, at: Position | None, data: Any = None) -> Text:
    if len(text) > LONGEST_TEXT:
        raise TooMuch(f"is a text of more than {LONGEST_TEXT:,} characters")
    found = Text(text)
    found.at, found.data = at, data
    return found


class Set(list[Any]):
    """Sorted, and without repeats."""


class List(list[Any]):
    """One that was converted to a list type."""


class Map(dict[str, Any]):
    """One that was converted to a map type."""


class Maybe(list[Any]):
    """The first of an unknown number of instances, which may be none."""


class Attributes(dict[str, Any]):
    """An object with more attributes than are known. `rest` is a placeholder for the whole."""

    rest: str


class Lazy:
    """An object whose attributes are evaluated when they are read."""

    def __init__(self, get: Callable[[str], Any], names: Callable[[], Iterable[str]] = tuple):
        self.get, self.names = get, names


def opened(value: Any) -> Any:
    return {name: value.get(name) for name in value.names()} if isinstance(value, Lazy) else value


def unknown(identity: object, shown: str, reason: str, kind: Kind = "value") -> str:
    """`reason` goes on from `shown`: why it is not known, and what would reveal it."""
    spelled = reference_to(int(hashlib.sha256(ascii(identity).encode()).hexdigest()[:14], 16), kind)
    MEANINGS[spelled] = Meaning(shown, reason)
    return spelled


def is_unknown(value: Any) -> bool:
    """As a whole."""
    return isinstance(value, str) and value.startswith("(ref-") and bool(REFERENCE.fullmatch(value))


def is_sure(value: Any) -> bool:
    """Whether one can tell if it is null or empty."""
    return not (is_unknown(value) and value.endswith(("-value)", "-hidden)")))


def is_literal(value: Any) -> bool:
    return not any(isinstance(each, str) and _PLACEHOLDERS.is_in(each) for each in leaves(value))


def meaning_of(value: Any) -> Meaning:
    """That of its first placeholder."""
    found = (REFERENCE.search(each) for each in leaves(value) if isinstance(each, str))
    meanings = (MEANINGS.get(each[0]) for each in found if each)
    return next(filter(None, meanings), Meaning("a value", "is not known before the apply; check the state"))


def derived(operation: str, operands: Any, kind: Kind = "value", form: str = "") -> str:
    """The unknown result of an operation. It shows no operand that is known, which may be a secret."""
    operands = settled(operands)
    cause = meaning_of([*filter(is_unknown, operands), operands])
    shown = (form or operation + ("({}, ...)" if len(operands) > 1 else "({})")).replace("{}", cause.shown)
    root = cause.cause or cause.shown
    if cause.shown.startswith(_MADE_FROM) or len(shown) > len(root) + _MOST_AROUND_A_NAME:
        shown = _MADE_FROM + root
    spelled = unknown((operation, operands), shown, cause.reason, kind)
    MEANINGS[spelled] = MEANINGS[spelled]._replace(cause=root)
    return spelled


def leaves(value: Any, keys: bool = True) -> Iterator[Any]:
    """What is lazy stays closed."""
    pending, count = [value], 0
    while pending:
        each = pending.pop()
        if isinstance(each, dict | list | tuple):
            parts = [*(each if keys else ()), *each.values()] if isinstance(each, dict) else each
            if (count := count + len(parts)) > MOST_PARTS:
                raise TooMuch(f"has more than {MOST_PARTS:,} parts")
            pending += reversed(parts)
        else:
            yield each


def settled(
    value: Any, leaf: Callable[[Any], Any] = lambda each: each, key: Callable[[str], str] | None = None
) -> Any:
    """A copy with nothing lazy in it, in plain lists and dicts."""
    count = size = 0

    def copy(each: Any, depth: int) -> Any:
        nonlocal count, size
        count, size = count + 1, size + (len(each) if isinstance(each, str) else 0)
        if count > MOST_PARTS or size > LONGEST_TEXT or depth > DEPTH_LIMIT:
            raise TooMuch(f"is too large, or nested more than {DEPTH_LIMIT} levels deep")
        each = opened(each)
        if isinstance(each, dict):
            return {key(name) if key else name: copy(item, depth + 1) for name, item in each.items()}
        return [copy(item, depth + 1) for item in each] if isinstance(each, list | tuple) else leaf(each)

    return copy(value, 0)


def plain(value: Any) -> Any:
    """For a library that takes no subclasses."""
    return settled(value, lambda each: str(each) if isinstance(each, str) else each, str)


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return f"{Decimal(repr(number_of(value))):f}"
    raise Failure("a text is required")


def number_of(value: Any) -> int | float:
    if isinstance(value, str):
        if not is_literal(value):
            raise Unsure
        try:
            if value != value.strip() or "_" in value:
                raise ValueError
            value = int(value) if value.lstrip("+-").isdigit() else float(value)
        except ValueError:
            raise Failure("a number is required") from None
    if isinstance(value, bool) or not isinstance(value, int | float) or value != value:
        raise Failure("a number is required")
    if abs(value) > 1e150:
        raise TooMuch("is a number of more than 150 digits")
    return int(value) if value == int(value) else value


def bool_of(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    if value in ("true", "false", "1", "0"):
        return value in ("true", "1")
    raise Unsure if isinstance(value, str) and not is_literal(value) else Failure("a boolean is required")


def list_of(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise Unsure if is_unknown(value) else Failure("a list is required")
    return value


def map_of(value: Any) -> dict[str, Any]:
    found = opened(value)
    if not isinstance(found, dict):
        raise Unsure if is_unknown(value) else Failure("a map is required")
    return found


def distinct(items: Iterable[Any]) -> list[Any]:
    found: dict[object, Any] = {}
    for each in items:
        found.setdefault(each if isinstance(each, str) else (ascii(_in_order(settled(each))),), each)
    return list(found.values())


def _in_order(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _in_order(value[key]) for key in sorted(value)}
    return list(map(_in_order, value)) if isinstance(value, list) else value


def unified(items: list[Any]) -> list[Any]:
    """Among texts, numbers and booleans become texts."""
    has_text = any(isinstance(each, str) and is_sure(each) for each in items)
    return [text_of(each) if has_text and isinstance(each, int | float) else each for each in items]


def set_of(items: list[Any]) -> Set:
    def rank(each: Any) -> tuple[int, Any]:
        if isinstance(each, str | int | float):
            return int(isinstance(each, str)), each
        return 2, "~" if each is None else ascii(_in_order(settled(each)))

    return Set(sorted(distinct(unified(items)), key=rank))


def equal(first: Any, second: Any) -> bool | None:
    """None if that is not known."""
    first, second = opened(first), opened(second)
    if isinstance(first, str) and first == second:
        return None if ANY_TEXT in first else True
    for one, other in ((first, second), (second, first)):
        if is_unknown(one):
            return False if other in (None, "") and is_sure(one) else None
    if isinstance(first, str) and isinstance(second, str):
        return None if _PLACEHOLDERS.might_match(first, second, wildcards=False) else False
    if isinstance(first, dict) and isinstance(second, dict):
        if first.keys() != second.keys():
            return False if not (first and second) or is_literal([*first, *second]) else None
        first, second = list(first.values()), [second[key] for key in first]
    if isinstance(first, list) and isinstance(second, list):
        if isinstance(first, Maybe) or isinstance(second, Maybe):
            return None
        answers = set(map(equal, first, second)) if len(first) == len(second) else {False}
        return False if False in answers else None if None in answers else True
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


def item(holder: Any, key: Any) -> Any:
    """`holder[key]`, and `holder.key`."""
    if is_unknown(holder):
        step = f"[{key}]" if isinstance(key, int) else f".{key}" if is_literal(key) else "[...]"
        return derived("item", [holder, text_of(key)], form="{}" + step)
    try:
        if isinstance(holder, list) and not isinstance(holder, Set):
            index = number_of(key)
            if isinstance(index, int) and 0 <= index < len(holder):
                return holder[index]
            raise Unsure if isinstance(holder, Maybe) else Failure("the list has no such index")
        key = text_of(key)
        if isinstance(holder, Lazy) and is_literal(key):
            return holder.get(key)
        if not isinstance(holder := opened(holder), dict):
            raise Failure("only a list, a map or an object has parts")
        if key in holder:
            return holder[key]
        if isinstance(holder, Attributes):
            return item(holder.rest, key)
        is_missing = "(" not in "".join([key, *holder]) or all(equal(key, each) is False for each in holder)
        raise Failure("the map or object has no such key") if is_missing else Unsure
    except Unsure:
        return derived("item", [key, holder], form="...[{}]")


def pairs(collection: Any) -> Iterable[tuple[Any, Any]]:
    """What a `for` goes through."""
    if isinstance(collection, list):
        return (
            zip(collection, collection, strict=True) if isinstance(collection, Set) else enumerate(collection)
        )
    return sorted(map_of(collection).items(), key=lambda each: each[0])
