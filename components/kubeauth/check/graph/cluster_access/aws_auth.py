"""The aws-auth ConfigMap, read as aws-iam-authenticator reads it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from kubeauth.check.graph import Graph
from kubeauth.check.model.kubernetes import KubeObject
from kubeauth.check.values import ABSENT, Hidden, Known, Value
from kubeauth.facts.aws.eks_authentication import ARN_KEYS, EMPTY_LISTS, TEMPLATE

_TO_FILL_IN = re.compile(r"\{\{|\{%|%\{|\$|<\w")
_LOOKS_OCTAL = re.compile(r"(?<![\w\"'])0[0-7]{11}\b")
_UNFILLED = Hidden("is a template; check it once it is filled in")


class Flaw(NamedTuple):
    at: Value[Any]
    expected: str
    actual: str


class Row(NamedTuple):
    holder: KubeObject
    arn: Value[str]
    user: Value[str]
    groups: Value[list[str]]
    flaw: Flaw | None = None
    """The authenticator keeps such a row, without its groups."""


class AwsAuth:
    def __init__(self, holder: KubeObject):
        self.holder, self.resource = holder, holder.resource
        self.rows: list[Row] = []
        """A list that cannot be read gives one with a hidden ARN."""
        self.flaws = [flaw for key in ARN_KEYS for flaw in self._read(key)]
        self.by_arn: dict[str, list[Row]] = defaultdict(list)
        """In lower case. Of several rows the last counts, and those of mapRoles come last."""
        for row in sorted(self.rows, key=lambda each: "mapRoles" in each.arn.keys):
            self.by_arn[row.arn.spelled.lower()].append(row)
        self.loose = [each for each in self.rows if not each.arn.is_literal]
        accounts = holder.body["data"]["mapAccounts"]
        if isinstance(getattr(accounts, "value", None), str):
            accounts = accounts.map(lambda text: _LOOKS_OCTAL.sub(r'"\g<0>"', text))
        accounts = accounts.parsed()
        self.accounts = ABSENT if _is_other_than(accounts, list) else accounts

    def _read(self, key: str) -> Iterator[Flaw]:
        text = self.holder.body["data"][key]
        if isinstance(text, Known) and isinstance(text.value, dict | list):
            yield Flaw(text, "a text that holds YAML, as after `|`", "a list or a map")
            return
        lines = [each for each in text.spelled.splitlines() if not each.lstrip().startswith("#")]
        if "".join(lines).strip() in (*EMPTY_LISTS, "null", "~", "---"):
            return
        listed, rows, flaws = text.parsed(), [], []
        if not isinstance(listed, Hidden) and not isinstance(getattr(listed, "value", None), list):
            flaws.append(Flaw(text, "a YAML list", "a map or a text" if listed.spelled else "invalid YAML"))
        for item in () if flaws else listed.each():
            fields = {name.lower(): value for name, value in item.entries().items()}
            unread = next((each for each in fields.values() if not each.keys[len(item.keys) :]), ABSENT)
            unread = item if isinstance(item, Hidden) else unread
            arn, user, groups = (fields.get(each, unread) for each in (ARN_KEYS[key], "username", "groups"))
            if arn.is_set().is_no or (isinstance(item, Known) and item.is_literal and unread is not ABSENT):
                flaws.append(Flaw(item, f"a row with {ARN_KEYS[key]}", "one without"))
            else:
                rows.append(self._row(arn, user, groups))
        flaws += [each.flaw for each in rows if each.flaw]
        if flaws and _TO_FILL_IN.search(TEMPLATE.sub("", "\n".join(lines))):
            unfilled = text.instead(_UNFILLED)
            self.rows += [each._replace(groups=unfilled, flaw=None) if each.flaw else each for each in rows]
            self.rows.append(Row(self.holder, unfilled, unfilled, unfilled))
        else:
            self.rows += rows
            yield from flaws

    def _row(self, arn: Value[str], user: Value[str], groups: Value[Any]) -> Row:
        """The authenticator leaves out each value that has another type than it expects."""
        if arn.is_literal and _TO_FILL_IN.search(arn.spelled):
            arn = arn.instead(_UNFILLED)
        if _is_other_than(user, str):
            user = user.instead(None)
        if _is_other_than(groups, list):
            flaw = Flaw(groups, "a list", "a map" if groups.shown == "a map" else "a text")
            return Row(self.holder, arn, user, groups.instead(None), flaw)
        if any(_is_other_than(each, str) for each in groups.each()):
            groups = groups.instead([each for each in groups.each() if not _is_other_than(each, str)])
        return Row(self.holder, arn, user, groups)


def _is_other_than(value: Value[Any], kind: type) -> bool:
    """A placeholder may stand for any type."""
    if not isinstance(value, Known) or isinstance(value.value, kind):
        return False
    return all(each.is_literal for each in value.leaves())


def aws_auths(graph: Graph) -> list[AwsAuth]:
    return [AwsAuth(each) for each in graph.objects.at("ConfigMap", "kube-system", "aws-auth")]
