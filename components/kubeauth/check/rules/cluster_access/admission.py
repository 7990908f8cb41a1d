"""Blames a no from `Access` on its cause, for every kind of login that ends in a cluster."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from kubeauth.check.answers import NO, YES, Answer, all_of
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.cluster_access.access import Access, Request
from kubeauth.check.graph.cluster_access.aks_access import AksAccess
from kubeauth.check.graph.cluster_access.eks_access import EksAccess
from kubeauth.check.graph.cluster_access.entries import session_of
from kubeauth.check.graph.cluster_access.nodes import Mapping, mappings
from kubeauth.check.resources import Resource
from kubeauth.check.rules.cluster_access.eks.aws_auth import aws_auth_is_read, blamed, mapping_holds
from kubeauth.check.values import Value
from kubeauth.facts.azure import aks_authorization as aks

NOT_LET_IN = rule(
    "cluster-access-missing",
    "error",
    "Nothing lets the identity into the cluster",
    symptom="You must be logged in to the server (Unauthorized)",
    fix="Give it an access entry with a policy, or log in with a role that has one (--role-arn).",
)
NO_RIGHTS = rule(
    "cluster-access-no-rights",
    "error",
    "The identity gets into the cluster, but may do nothing there",
    symptom="Every request gets 403 Forbidden.",
    fix="Give it an access policy, an Azure Kubernetes Service RBAC role or a role of roles/container, "
    "or bind its user or one of its groups to a role.",
)
FORBIDDEN = rule(
    "cluster-access-forbidden",
    "error",
    "The identity that deploys may not create one of the objects that it deploys",
    symptom="The deploy stops with 403 Forbidden: User cannot create resource.",
    fix="Widen its access policy, role or binding, or deploy the object as another identity. Namespaces, "
    "ClusterRoles and custom resources mostly need a cluster administrator; on GKE, RBAC needs "
    "roles/container.admin.",
)
_RIGHTS = {
    "aws": "an access policy, or a group that a binding names",
    "azure": "an Azure Kubernetes Service RBAC role, an admin group or a binding",
    "gcp": "roles/container.developer or its like, or a binding",
}


def lets_in(access: Access, at: Value[Any]) -> Answer:
    """`at` is where the login names its identity."""
    if not access.gets_in.is_no:
        return access.gets_in
    if not isinstance(access, EksAccess):
        return NO.or_doubt("the cluster does not use Entra ID, and takes only its own credentials")
    if (cause := cause_of_refusal(access)).faults:
        return cause
    expected = "a principal with an access entry or a row in aws-auth"
    refused = NO.otherwise(NOT_LET_IN, at=at, expected=expected, actual=access.shown, also=_ends(access))
    return refused.certain_if(access.is_certain)


def cause_of_refusal(access: EksAccess) -> Answer:
    """The faults of what is meant to map it."""
    meant = access.graph.part(_by_session).get(session_of(access.graph, access.principal), ())
    here = (each for each in meant if each.access.cluster is access.cluster)
    if (held := all_of(map(mapping_holds, here))).faults:
        return held
    return all_of(aws_auth_is_read(access.graph, each) for each in access.aws_auths if each.flaws)


def _by_session(graph: Graph) -> dict[str, list[Mapping]]:
    found = defaultdict(list)
    for each in (each for each in graph.part(mappings) if each.arn.is_definite):
        found[session_of(graph, each.arn)].append(each)
    return found


def has_rights(access: Access, at: Value[Any]) -> Answer:
    """Of one that gets in."""
    if not access.has_rights.is_no or access.cluster is None:
        return access.has_rights.or_doubt("its cluster is not known")
    if isinstance(access, EksAccess) and access.row and access.row.flaw:
        return blamed(access.row.flaw)
    if isinstance(access, EksAccess) and (access.entry or access.row):
        at = access.entry.principal_arn if access.entry else access.row.arn if access.row else at
    elif isinstance(access, AksAccess) and (settings := access.settings):
        if (access.has_role(aks.DATA_ROLES, None) & ~settings.has_azure_rbac.is_on()).is_yes:
            fix = "Turn on Azure RBAC for the cluster, or bind the object id to a role."
            switch, also = settings.has_azure_rbac, access.through
            unused = NO.otherwise(
                NO_RIGHTS, at=switch, expected="true", also=also, fix=fix, cause=switch.resource
            )
            return unused.certain_if(access.identity is not None and not access.may_be_in_group)
        if access.identity is None and not access.is_group and access.may_be_in_group:
            return NO.or_doubt("whether it is in a group that has access is kept in Entra ID; give it a role")
    bare = NO.otherwise(
        NO_RIGHTS,
        at=at,
        expected=_RIGHTS[access.cluster.cloud],
        actual=f"none for {access.shown}",
        also=access.through,
        cause=(access.cluster, access.principal.spelled if access.principal.is_definite else at.resource),
    )
    return bare.certain_if(access.is_certain)


def allows(access: Access, request: Request, at: Value[Any], needed_by: Iterable[Resource] = ()) -> Answer:
    """Of one that has rights. All that one identity lacks is one finding."""
    if (allowed := access.may(request)).is_yes:
        return YES
    return allowed.otherwise(
        FORBIDDEN,
        at=at,
        expected=f"an identity that may {request.shown}",
        actual=access.shown,
        also=[*needed_by, *access.through],
        cause=at.resource,
    ).certain_if(access.is_certain)


def _ends(access: EksAccess) -> list[Resource]:
    return [each.resource for each in (access.role, access.cluster) if each and each.resource]
