"""IAM, and the parts of EKS that bear on a login."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from kubeauth.check.answers import NO, YES, Answer, yes_if
from kubeauth.check.model import Thing
from kubeauth.check.placeholders import doubt_of_references
from kubeauth.check.values import ABSENT, ELSEWHERE, Hidden, Known, Value, embedded
from kubeauth.facts.aws import arns
from kubeauth.facts.aws.eks import POD_IDENTITY_SERVICE
from kubeauth.facts.aws.iam_evaluation import Policy
from kubeauth.facts.pulumi.state import OPAQUE
from kubeauth.facts.values import as_list

_JSON_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"?')
_PROVIDER = re.compile(r"arn:([^:]+):iam::([^:]+):oidc-provider/(?!https?:)(.+)")


def policy_in(text: Value[Any]) -> Value[Policy]:
    """Absent if it is no policy. A hidden part becomes a text that may stand for anything."""
    if not isinstance(text, Known):
        return text
    spelled = text.value
    if isinstance(spelled, dict):
        spelled = json.dumps(spelled, default=lambda part: part.spelled if part.is_definite else OPAQUE)
    document = embedded(spelled, or_yaml=False)  # YAML reads a trailing comma and single quotes; IAM does not
    if isinstance(document, Hidden):
        return text.instead(document)
    statements = document.get("Statement") if isinstance(document, dict) else None
    if isinstance(statements, dict | list) and all(isinstance(each, dict) for each in as_list(statements)):
        # A variable here decides what the whole statement means.
        heads = (each.get(key) for each in as_list(statements) for key in ("Effect", "Principal"))
        open_heads = [each for each in heads if isinstance(each, str) and text.instead(each).is_open]
        if open_heads:
            return text.instead(open_heads[0]).or_hidden()
        return text.instead({**document, "Statement": as_list(statements)})
    # A placeholder may stand for whole statements, or for JSON that a template writes in.
    loose = [each for each in as_list(statements) if isinstance(each, str)] or [
        _JSON_TEXT.sub("", str(spelled))
    ]
    if doubt := doubt_of_references("".join(loose)):
        return text.instead(Hidden(doubt))
    return text.instead(ELSEWHERE if OPAQUE in str(spelled) else None)


class Condition(NamedTuple):
    operator: str
    key: str
    values: list[Any]


def conditions_of(statement: dict[str, Any]) -> Iterator[Condition]:
    block = statement.get("Condition")
    for operator, keys in block.items() if isinstance(block, dict) else ():
        for key, expected in keys.items() if isinstance(keys, dict) else ():
            yield Condition(operator, key, as_list(expected))


def principals_of(statement: dict[str, Any], kind: str) -> list[str]:
    block = statement.get("Principal")
    return [str(each) for each in as_list(block.get(kind, []))] if isinstance(block, dict) else []


@dataclass(eq=False)
class Home:
    """Where a resource is made, and with which credentials."""

    account: Value[str]
    region: Value[str]
    credentials: Callable[[], Value[Any]]


def have_one_login(first: "AwsThing", second: "AwsThing") -> Answer:
    """Whether one deploy makes both with the same credentials, though maybe in two regions."""
    if first.resource.source is not second.resource.source:
        return NO
    if first.resource.provider == second.resource.provider:
        return YES
    ours, theirs = (
        [(leaf.keys, leaf.spelled) for leaf in each.home.credentials().leaves()] for each in (first, second)
    )
    return yes_if(ours == theirs and not first.home.credentials().hidden_parts)


@dataclass(eq=False)
class AwsThing(Thing):
    home: Home


@dataclass(eq=False)
class IamIdentity(AwsThing):
    """A role, a user or a group."""

    arn: Value[str]
    name: Value[str]
    id: Value[str]
    spelled_arn: str
    """With a placeholder for each part that is not known."""
    boundary: Value[str]
    tags: Sequence[Value[dict[str, str]]]
    """Each map that gives it some. A later one wins."""

    @property
    def account(self) -> Value[str]:
        return self.arn.instead(arns.account_of(self.spelled_arn))


@dataclass(eq=False)
class IamRole(IamIdentity):
    trust_text: Value[str]

    @property
    def title(self) -> str:
        return f"role {self.resource.name}"

    @cached_property
    def trust(self) -> Value[Policy]:
        return policy_in(self.trust_text)

    @cached_property
    def statements(self) -> list[dict[str, Any]]:
        """Those of the trust policy. There are none if it cannot be read, so ask `trust` about that first."""
        return list(self.trust.value["Statement"]) if isinstance(self.trust, Known) else []

    @cached_property
    def allowing(self) -> list[dict[str, Any]]:
        return [each for each in self.statements if each.get("Effect") == "Allow"]

    def element(self, name: str) -> Value[Any]:
        """A part of the trust policy, for a finding to blame. Of a secret one, not even the part is named."""
        is_secret = any(key in self.resource.secrets for key in self.trust.keys)
        return self.trust if is_secret else self.trust.within(f".{name}")

    @cached_property
    def trusted_providers(self) -> list[arns.OidcProvider]:
        named = (arn for each in self.allowing for arn in principals_of(each, "Federated"))
        return sorted(
            {arns.OidcProvider(*match.groups()) for arn in named if (match := _PROVIDER.fullmatch(arn))}
        )

    @property
    def trusts_pod_identity(self) -> bool:
        return any(POD_IDENTITY_SERVICE in principals_of(each, "Service") for each in self.allowing)

    @property
    def trust_summary(self) -> str:
        """What the trust policy allows, for a message."""
        named = [[each.get("Action"), each.get("Principal")] for each in self.allowing]
        shown = self.trust.instead(list(self.trust.instead(named).leaves())).shown
        return f"{shown} under conditions" if any("Condition" in each for each in self.allowing) else shown


@dataclass(eq=False)
class ManagedPolicy(AwsThing):
    arn: Value[str]
    id: Value[str]
    document: Value[str]

    @property
    def name(self) -> Value[str]:
        return self.arn.instead(self.arn.spelled.rpartition("/")[2])


@dataclass(eq=False)
class RolePart(AwsThing):
    """Something that is put on roles."""

    role_names: Value[Any]
    """One name or a list. It does not count if the role's own resource declares this."""


@dataclass(eq=False)
class InlinePolicy(RolePart):
    name: Value[str]
    document: Value[str]


@dataclass(eq=False)
class Attachment(RolePart):
    policy_arns: Value[Any]
    """One ARN or a list."""
    owns_roles: bool = False
    """It detaches every other policy from its roles."""
    owns_policy: bool = False
    """It detaches its policy from every other role in the account."""
    spares_twins: bool = False
    """Removing it leaves the policy attached if its own stack declares that again, as a component's does."""


@dataclass(eq=False)
class InlinePolicyList(RolePart):
    """It deletes every inline policy of its role that it does not name."""

    names: Value[list[str]]


@dataclass(eq=False)
class OidcProvider(AwsThing):
    url: Value[str]
    arn: Value[str]
    audiences: Value[list[str]]

    @property
    def issuer(self) -> Value[str]:
        """As condition keys spell it."""
        return without_scheme(self.url)


def without_scheme(url: Value[str]) -> Value[str]:
    return url.instead(url.spelled.removeprefix("https://")) if url.is_definite else url


@dataclass(eq=False)
class EksCluster(AwsThing):
    auto_mode: Value[bool]


@dataclass(eq=False)
class ClusterPart(AwsThing):
    cluster_name: Value[str]


@dataclass(eq=False)
class Addon(ClusterPart):
    name: Value[str]


@dataclass(eq=False)
class NodeGroup(ClusterPart):
    role_arn: Value[str]
    launch_template: Value[str]
    """Its id or its name."""


@dataclass(eq=False)
class FargateProfile(ClusterPart):
    selectors: Value[Any]
    """Each with a `namespace` and `labels`."""


@dataclass(eq=False)
class Association(ClusterPart):
    """Of EKS Pod Identity."""

    namespace: Value[str]
    account_name: Value[str]
    role_arn: Value[str]
    target_role_arn: Value[str] = ABSENT
    tags_disabled: Value[bool] = ABSENT
    session_policy: Value[str] = ABSENT
    partition: Value[str] = ELSEWHERE
    is_new: bool = False
    """The deploy may create it."""
    drops_target_in_place: bool = False
    addon: Addon | None = None
    addon_accounts: Sequence[str] = ()
    """Those that the add-on is known to have."""


@dataclass(eq=False)
class ForeignAssociation(Thing):
    """One that is not followed, such as another provider's or an operator's."""

    role_arn: Value[str]


@dataclass(eq=False)
class EbsVolume(AwsThing):
    arn: Value[str]
    id: Value[str]
    tags: Sequence[Value[dict[str, str]]]
    """Each map that gives it some."""
