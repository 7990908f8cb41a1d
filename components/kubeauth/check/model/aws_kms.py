"""AWS KMS keys, and what is put on them."""

from dataclasses import dataclass
from typing import Any

from kubeauth.check.model import Thing
from kubeauth.check.model.aws import AwsThing
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.values import Value


@dataclass(eq=False)
class KmsKey(AwsThing):
    arn: Value[str]
    ids: list[Value[str]]
    policy_text: Value[str]
    """Ask the graph for the policy: another resource may set it."""
    is_enabled: Value[bool]
    spec: Value[str]
    usage: Value[str]

    @property
    def spelled_arn(self) -> str:
        """With a placeholder for each part that is not known."""
        if self.arn.spelled.count(":") >= 5:
            return self.arn.spelled
        return f"arn:{ANY_TEXT}:kms:{self.home.region.spelled}:{self.home.account.spelled}:key/{ANY_TEXT}"


@dataclass(eq=False)
class KmsAlias(Thing):
    names: list[Value[str]]
    key: Value[str]


@dataclass(eq=False)
class KmsKeyPolicy(Thing):
    key: Value[str]
    text: Value[str]


@dataclass(eq=False)
class KmsGrant(AwsThing):
    grantee: Value[str]
    key: Value[str]
    operations: Value[list[str]]
    constraints: Value[Any]
