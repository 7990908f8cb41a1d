"""Rows of aws-auth that the API server stores, and that let nobody in."""

import re
from collections.abc import Iterator

from kubeauth.check.answers import NO, YES, Answer
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.cluster_access.aws_auth import AwsAuth, Flaw, aws_auths
from kubeauth.check.graph.cluster_access.nodes import Mapping
from kubeauth.check.model.access import AccessEntry
from kubeauth.check.model.kubernetes import KubeObject
from kubeauth.check.proofs import audit
from kubeauth.check.rules.cluster_access.eks.entries import (
    WRONG_ARN,
    WRONG_MODE,
    entry_is_accepted,
    is_principal,
)
from kubeauth.facts.aws import eks_authentication as eks

MALFORMED = rule(
    "aws-auth-malformed",
    "error",
    "EKS cannot parse a part of the aws-auth ConfigMap",
    symptom="You must be logged in to the server (Unauthorized); nodes turn NotReady.",
    fix="Write mapRoles and mapUsers as strings that hold a YAML list. A row has rolearn or userarn, "
    "username, and a list of groups. Quote a name that starts with {{.",
)
SHADOWED = rule(
    "aws-auth-row-ignored",
    "warning",
    "aws-auth has two rows for one ARN, and only the later one counts",
    symptom="The principal logs in without this row's groups, and its requests get 403 Forbidden.",
    fix="Give each ARN one row, with all its groups.",
)
_NEAR_KEY = re.compile(r"(?i)map[_-]?(role|user)s?")


def blamed(flaw: Flaw) -> Answer:
    return NO.otherwise(MALFORMED, at=flaw.at, expected=flaw.expected, actual=flaw.actual)


@audit(lambda graph: graph.part(aws_auths))
def aws_auth_is_read(graph: Graph, aws_auth: AwsAuth) -> Iterator[Answer]:
    yield from map(blamed, aws_auth.flaws)
    for *earlier, last in aws_auth.by_arn.values():
        for row in (each for each in earlier if each.arn.is_definite):
            if any(last.groups.includes(each).is_no for each in row.groups.each()):
                yield NO.otherwise(SHADOWED, at=row.arn, expected="one row for the ARN")


@audit(lambda graph: graph.objects.of_kind("ConfigMap"))
def aws_auth_is_found(graph: Graph, holder: KubeObject) -> Iterator[Answer]:
    """Only warns, as a tool may merge such a ConfigMap into the real one."""
    if holder.name.spelled != "aws-auth":
        return
    data, is_there = holder.body["data"], holder.namespace.equals("kube-system")
    if any(data[key].is_set().is_yes for key in eks.ARN_KEYS) and is_there.is_no:
        fix = "Put it in kube-system, the only namespace in which EKS reads it."
        yield NO.otherwise(MALFORMED, at=holder.namespace, expected="kube-system", fix=fix).certain_if(False)
    for key, value in data.entries().items():
        if _NEAR_KEY.fullmatch(key) and key not in eks.ARN_KEYS:
            slip = NO.otherwise(MALFORMED, at=value, expected="mapRoles or mapUsers", actual=f"the key {key}")
            yield slip.certain_if(False)


def mapping_holds(mapping: Mapping) -> Answer:
    """A row that is of no use is no fault if something else maps its principal."""
    if isinstance(mapping.by, AccessEntry):
        return entry_is_accepted(mapping.graph, mapping.by)
    arn, access = mapping.arn, mapping.access
    if mapping.by is access.row and mapping.by.flaw:
        return blamed(mapping.by.flaw)
    if not (is_one := is_principal(arn)).is_yes or access.is_mapped.is_yes:
        return is_one
    settings, role = access.entries.settings, [mapping.role.resource] if mapping.role else []
    if settings and access.entries.reads_aws_auth.is_no:
        ignored = NO.otherwise(
            WRONG_MODE,
            at=settings.mode,
            expected=" or ".join(eks.AWS_AUTH_MODES),
            also=[mapping.resource],
            cause=settings.resource,
        )
        return ignored.certain_if(access.is_mapped.is_no and bool(role))
    if eks.without_path(arn.spelled) == arn.spelled or access.row:
        return YES
    with_path = NO.otherwise(WRONG_ARN, at=arn, expected="the role's ARN without its path", also=role)
    return with_path.certain_if(access.is_mapped.is_no)
