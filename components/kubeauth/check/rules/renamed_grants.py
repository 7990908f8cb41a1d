"""Grants that the cloud holds once. Pulumi creates before it deletes, so a new name revokes them."""

from collections.abc import Iterable, Iterator

from kubeauth.check.answers import NO, Answer, unknown
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.gcp.iam import GoogleIam
from kubeauth.check.model import Thing
from kubeauth.check.model.aws import Attachment, InlinePolicy, RolePart
from kubeauth.check.proofs import audit
from kubeauth.check.resources import Resource
from kubeauth.check.values import part_of

RENAMED = rule(
    "iam-grant-renamed",
    "error",
    "The deploy deletes an IAM grant that another resource still declares",
    symptom="The deploy succeeds, and the access is gone until a deploy refreshes the state.",
    fix="Give the new resource the old one's name as an alias; or remove the old one with "
    "`pulumi state delete`.",
)


def _revoked(graph: Graph) -> dict[Thing, Resource]:
    """Each with the deleted resource that takes it along."""
    gone = {key: each.resource for each in graph.model.deleted.all(RolePart) if (key := _in_aws(each))}
    parts = {each: gone[key] for each in graph.all(RolePart) if gone and (key := _in_aws(each)) in gone}
    return dict([*parts.items(), *graph.part(GoogleIam).revoked.items()])


def _in_aws(part: RolePart) -> tuple[object, ...]:
    """Equal for two resources that are one thing in the cloud. Empty if that cannot be told."""
    if isinstance(part, Attachment) and not (part.owns_roles or part.owns_policy):
        names = part.role_names, part.policy_arns
    elif isinstance(part, InlinePolicy):
        names = part.role_names, part.name
    else:
        return ()
    if not all(each.is_definite for each in names):
        return ()
    # A role's name says nothing of its account. A default provider's name changes with its version.
    provider = (part.resource.provider or "").rpartition("::")[2]
    login = "" if provider.startswith("default") else provider
    return type(part), part.resource.source, login, *(each.spelled for each in names)


@audit(lambda graph: graph.part(_revoked))
def no_twin_is_deleted(graph: Graph, grant: Thing) -> Answer:
    old, at = graph.part(_revoked)[grant], part_of(grant.resource, "aliases")
    return NO.otherwise(RENAMED, at=at, expected=repr(old.name), actual="that one deleted", also=[old])


def none_is_revoked(graph: Graph, grants: Iterable[Thing]) -> Iterator[Answer]:
    """For a step. It is a permission that goes, which leaves the login in doubt."""
    revoked = graph.part(_revoked)
    for each in grants if revoked else ():
        if each in revoked:
            yield unknown(f"this deploy revokes what {each.resource.name} grants ({RENAMED.name})")
