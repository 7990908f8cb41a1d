"""Which account a thing is in, and names that are the same in every format."""

import re
import zlib
from collections import defaultdict
from collections.abc import Hashable

from kubeauth.check.answers import Answer
from kubeauth.check.graph import Graph
from kubeauth.check.model.aws import AwsThing
from kubeauth.check.placeholders import ANY_TEXT, REFERENCE, Placeholders, readable, reference_to
from kubeauth.check.resources import Resource
from kubeauth.check.values import ELSEWHERE, Hidden, Value

WHICH_ACCOUNT = (
    "the inputs do not say whether both are in one AWS account; "
    "set `allowed_account_ids` (`allowedAccountIds`) on the providers"
)
_PULUMI_SUFFIX = re.compile(r"-[0-9a-f]{7}")
_TERRAFORM_SUFFIX = re.compile(r"(20\d{16}[0-9a-f]{8}|\(ref-\d+-(name|bucket|function_name)\))$")


def placeholders_of(graph: Graph) -> Placeholders:
    return graph.model.sources[0].placeholders if graph.model.sources else Placeholders()


class Accounts:
    """A bucket's ARN names no account, but what else is made with the same credentials may."""

    def __init__(self, graph: Graph):
        self._placeholders = placeholders_of(graph)
        self._named: dict[Hashable, set[str]] = defaultdict(set)
        self._logins: dict[Hashable, Hashable] = {}
        for each in graph.all(AwsThing):
            if each.home.account.is_definite and not each.resource.external:
                for key in self._keys(each):
                    self._named[key].add(each.home.account.spelled)

    def of(self, thing: AwsThing) -> str:
        """Its number, or a placeholder that is the same for all that are in it for certain."""
        own, keys = thing.home.account, self._keys(thing)
        if own.is_literal:
            return own.spelled
        is_withheld = isinstance(own, Hidden) and own.reason != ELSEWHERE.reason
        for key in keys[:1] if is_withheld else keys:
            numbers = {each for each in self._named[key] if self.shown(each)}
            if len(found := numbers or self._named[key]) == 1 and (numbers or not own.is_definite):
                return min(found)
        if own.is_definite:
            return own.spelled
        login = thing.resource.source.label, thing.resource.provider if is_withheld else keys[1][1]
        return reference_to(zlib.crc32(ascii(login).encode()), "account")

    def same(self, first: str, second: str) -> Answer:
        return self._placeholders.same(first, second).explained(WHICH_ACCOUNT)

    def shown(self, account: str) -> str:
        """Empty if it is not known."""
        return "" if self._placeholders.is_in(account) else account

    def _keys(self, thing: AwsThing) -> tuple[Hashable, tuple[Hashable, Hashable]]:
        """Its provider, and its credentials."""
        provider = thing.resource.source, thing.resource.provider
        if provider not in self._logins:
            login = thing.home.credentials()
            spelled = tuple((leaf.keys, leaf.spelled) for leaf in login.leaves())
            self._logins[provider] = provider[1] if login.hidden_parts else spelled
        return provider, (provider[0], self._logins[provider])


def chosen_name(resource: Resource, name: Value[str]) -> str | None:
    """None if the deploy makes up all or part of it."""
    text, label = name.spelled, resource.name
    if not name.is_definite or name.shown == "[secret]" or _TERRAFORM_SUFFIX.search(text):
        return None
    if text.lower().startswith(label.lower()) and _PULUMI_SUFFIX.fullmatch(text[len(label) :]):
        return None
    return readable(text) if name.is_literal or name.has_variable else None


def plain(text: str) -> str:
    """With each placeholder as a reader knows it."""
    return REFERENCE.sub(ANY_TEXT, readable(text)).replace(ANY_TEXT, "${unknown}")
