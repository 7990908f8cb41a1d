"""The flags of one external-dns, from its arguments and its variables."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from kubeauth.check.graph.kubernetes.environment import Variable
from kubeauth.check.graph.logins import Unreached
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.values import ABSENT, Hidden, Known, Value

_PREFIX = "EXTERNAL_DNS_"
# The kubelet fills in the one, and a chart the other.
_FILLED_IN = re.compile(r"\$\([^()]*\)|\{\{.*\}\}")
_TAKES_A_VALUE = re.compile(r"--[^=]+")


class Flags:
    """Asking for one that is not known raises `Unreached`, so it is never taken for one that is not given."""

    def __init__(self, variable: Callable[[str], Variable]):
        self._variable = variable
        self.given: dict[str, list[Value[str]]] = {}
        self.words: list[Value[str]] = []
        """Those of its command line that the input spells out."""
        self.doubt: str | None = None
        """Why it may have any flag at all."""
        if not (any_variable := variable(_PREFIX).is_set).is_no:
            self.doubt = f"a variable may set a flag: {any_variable.reason}"

    def add(self, name: str, given: Value[Any]) -> None:
        self.given.setdefault(name, []).extend(map(_as_run, given.each()))

    def add_arguments(self, arguments: Sequence[Value[Any]]) -> None:
        words = list(map(_as_run, arguments))
        self.words += words
        for before, word, following in zip([ABSENT, *words], words, [*words[1:], Known("--")], strict=False):
            name, equals, value = word.spelled.partition("=")
            if isinstance(word, Hidden):
                self.doubt = word.doubt.reason
            elif ANY_TEXT in name:
                self.doubt = f"{word.path} is filled in later; write it as --FLAG=VALUE"
            elif isinstance(flag := word.instead(name).or_hidden(), Hidden) and (
                name.startswith("-") or not _TAKES_A_VALUE.fullmatch(before.spelled)
            ):
                self.doubt = flag.doubt.reason
            elif name.startswith("--"):
                is_alone = equals or following.spelled.startswith("--")
                self.add(name[2:], word.instead(value) if is_alone else following)

    def values(self, name: str) -> list[Value[str]]:
        """These may be hidden. An argument beats a variable."""
        if self.doubt:
            raise Unreached
        if not self.given.get(name):
            variable = self._variable(_PREFIX + name.upper().replace("-", "_"))
            self.given[name] = [] if variable.is_set.is_no else variable.value.map(str.splitlines).each()
        return self.given[name]

    def value(self, name: str) -> Value[str]:
        return next(reversed(self.values(name)), ABSENT)

    def every(self, name: str) -> list[str]:
        for value in self.values(name):
            if isinstance(value, Hidden):
                raise Unreached(f"--{name} {value.reason}")
            if ANY_TEXT in value.spelled:
                raise Unreached(f"--{name} is filled in later; check it once it is")
        return [each.spelled for each in self.values(name) if each.spelled]

    def one(self, name: str, default: str = "") -> str:
        return next(reversed(self.every(name)), default)

    def is_on(self, name: str) -> bool:
        return bool(self.values(name)) and self.one(name) != "false"

    def zone_ids(self) -> list[str]:
        return [each.rpartition("/")[2] for each in self.every("zone-id-filter")]

    def domains(self) -> list[str]:
        return [each.lower().strip(".") for each in self.every("domain-filter")]


def _as_run(word: Value[Any]) -> Value[str]:
    return word.map(lambda text: _FILLED_IN.sub(ANY_TEXT, text))
