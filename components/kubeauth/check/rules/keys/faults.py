"""What can be wrong with a cluster's encryption key, in any cloud."""

from collections.abc import Callable, Sequence
from typing import Any

from kubeauth.check.answers import Answer, yes_if
from kubeauth.check.findings import Rule, rule
from kubeauth.check.resources import Resource
from kubeauth.check.values import Value, part_of

UNPROTECTED = rule(
    "encryption-key-unprotected",
    "warning",
    "One slip can delete the key that the cluster's data is encrypted with",
    symptom="Secrets become unreadable for good, often only at the API server's next restart.",
    fix="Set protect=True on the key, and do not release it. On Azure, enable the vault's purge protection.",
)
GUARD_MISSING = rule(
    "encryption-key-guard-missing",
    "warning",
    "The cluster's encryption key lacks one of the cloud's protections against deletion",
    symptom="Someone deletes or disables the key, its vault or its project, and the API server stops.",
    fix="Add the protection that the finding names, or use EksEncryptionKey, AksEncryptionKey or "
    "GkeEncryptionKey.",
)
LOCKED_OUT = rule(
    "encryption-key-locked-out",
    "error",
    "No one may change the policy of the cluster's encryption key",
    symptom="KMS refuses the policy; or, past its safety check, only AWS Support can change the key again.",
    fix="Allow kms:PutKeyPolicy to the account's root ARN, and deny it to no one.",
)
NOT_GRANTED = rule(
    "encryption-key-not-granted",
    "error",
    "The control plane has no permission to use its encryption key",
    symptom="The cluster's creation or update fails, or Secrets cannot be read or written.",
    fix="Grant the access, and make the cluster depend on the grant.",
)
NOT_AWAITED = rule(
    "encryption-key-not-awaited",
    "warning",
    "The cluster can be deployed before it is granted its encryption key",
    symptom="The cluster's creation or update fails if it comes first; a destroy can revoke the grant early.",
    fix="Add the grant to the cluster's depends_on, or use AksEncryptionKey or GkeEncryptionKey.",
)
UNUSABLE = rule(
    "encryption-key-unusable",
    "error",
    "The cluster's encryption key is disabled, unreachable, or of the wrong kind or region",
    symptom="The cluster's creation or update fails, or its API server does at the next restart.",
    fix="Use an enabled, symmetric key (RSA on Azure) that encrypts and decrypts, in the cluster's region.",
)
_OWN_KEY = "A module call cannot protect it. Declare it yourself with protect=True, and pass it in."


def blame(
    answer: Answer,
    broken: Rule,
    at: Value[Any],
    expected: str,
    *also: Resource,
    actual: str | None = None,
    fix: str | None = None,
) -> Answer:
    """All the clusters that share a key share each finding about it."""
    cause = at.resource, at.path, expected
    return answer.otherwise(broken, at=at, expected=expected, actual=actual, also=also, fix=fix, cause=cause)


def noted(answer: Answer, cluster: Resource, expected: str) -> Answer:
    """A key is no login, so what cannot be decided is listed as not checked."""
    return answer.or_note(f"the encryption key of {cluster.name}, for {expected}")


def is_protected(resource: Resource, cluster: Resource, broken: Rule = UNPROTECTED) -> Answer:
    is_safe = yes_if(resource.guarded or resource.external)
    fix = _OWN_KEY if resource.is_borrowed else None
    return blame(is_safe, broken, part_of(resource, "protect"), "true", cluster, actual="false", fix=fix)


def is_granted(
    access: Callable[..., Answer], cluster: Resource, at: Value[Any], expected: str, also: Sequence[Resource]
) -> Answer:
    """The control plane has the access, and from the start. `access` can do `without` some grants."""
    answer = noted(access(), cluster, expected)
    # An exported cluster exists, so the order has worked.
    if answer.is_no or not cluster.source.is_planned:
        return blame(answer, NOT_GRANTED, at, expected, *also, actual="no such grant")
    early, at = access(without=_NotAwaited(cluster)), part_of(cluster, "depends_on")
    return answer & blame(early, NOT_AWAITED, at, expected, actual="no such grant")


class _NotAwaited:
    """The resources that a deploy may create after the cluster."""

    def __init__(self, cluster: Resource):
        self._source, self._awaited = cluster.source, cluster.awaited()

    def __contains__(self, other: Resource) -> bool:
        return other.source is self._source and not other.external and other not in self._awaited
