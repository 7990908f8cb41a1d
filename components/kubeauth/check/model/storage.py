"""Buckets, queues and registries on AWS, as far as they bear on who may use them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kubeauth.check.model import Thing
from kubeauth.check.model.aws import AwsThing
from kubeauth.check.values import Value


@dataclass(eq=False)
class BucketKey(Thing):
    """The customer's key with which a bucket encrypts by default."""

    bucket: Value[str]
    key: Value[str]


@dataclass(eq=False)
class AwsResource(AwsThing):
    """One that a policy can name, such as a bucket or a queue."""

    noun: str
    spelled_arn: str
    """With a placeholder for each part that is not known."""
    name: Value[str]
    ids: Sequence[Value[str]]
    """By which its policy may name it."""
    tags: Sequence[Value[dict[str, str]]]
    policy: Value[str]
    """An `OwnPolicy` replaces it."""
    role_arn: Value[str]
    """That which a function runs as."""


@dataclass(eq=False)
class OwnPolicy(AwsThing):
    """That of a bucket, a queue or the like. It may allow what a role's does not."""

    noun: str
    owner: Value[str]
    owner_arn: str
    """For an owner that is not in the inputs."""
    text: Value[Any]
    is_whole: bool = True
    """False for one statement among others, as a function's permission is."""
