"""Bindings that name a cloud's user or group otherwise than the cluster will."""

import re

from kubeauth.check.answers import NO, YES, Answer
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.azure.identities import Identities
from kubeauth.check.graph.cluster_access.aks_access import Directory
from kubeauth.check.graph.cluster_access.members import Bound, bound_principals
from kubeauth.check.model.access import GkeAuthentication
from kubeauth.check.model.azure import folded
from kubeauth.check.proofs import audit
from kubeauth.facts.azure.azure_roles import GUID

MISNAMED = rule(
    "binding-subject-unmatched",
    "error",
    "An RBAC binding names a cloud user or group in a form that the cluster never sees",
    symptom="The person or job logs in, and its requests get 403 Forbidden.",
    fix="On AKS, bind a group as a Group and an identity as a User, each by its object id. On GKE, bind an "
    "account as a User by its email address alone; groups need Google Groups for RBAC on the cluster.",
)


@audit(lambda graph: graph.part(bound_principals))
def subject_is_matched(graph: Graph, bound: Bound) -> Answer:
    slip = _at_aks(graph, bound) if bound.cluster.cloud == "azure" else _at_gke(graph, bound)
    if slip is None:
        return YES
    expected, is_certain = slip
    actual = f"the {bound.kind} {bound.name.shown}"
    return NO.otherwise(MISNAMED, at=bound.name, expected=expected, actual=actual).certain_if(is_certain)


def _at_aks(graph: Graph, bound: Bound) -> tuple[str, bool] | None:
    name, id, identities = bound.name, folded(bound.name).spelled, graph.part(Identities)
    if bound.kind == "User" and id in graph.part(Directory).group_ids:
        return "the kind Group, as this id is a group's", True
    if id in graph.part(Directory).user_ids:
        return "the kind User with the user principal name; only a guest is known by object id", False
    if identity := identities.with_any_id(name):
        if identity.principal_id.equals(id).is_no or identity.client_id.spelled == id:
            return f"the object id of {identity.title}", True
        return ("the kind User, as this id is an identity's", True) if bound.kind == "Group" else None
    if not name.is_literal or name.is_unfilled:
        return None
    if GUID.fullmatch(id):
        return None if id == name.spelled else ("the id in lower case", False)
    if bound.kind == "Group":
        return "the group's object id", False
    return None if "@" in id or "#" in id else ("an object id or a user principal name", False)


def _at_gke(graph: Graph, bound: Bound) -> tuple[str, bool] | None:
    name, settings = bound.name.spelled, graph.about(bound.cluster.resource, GkeAuthentication)
    if re.match(r"(user|group|serviceAccount):[^\[]*$", name):
        return "the address without IAM's prefix", True
    if bound.kind == "Group" and name.endswith(".gserviceaccount.com"):
        return "the kind User for a Google service account", True
    if bound.kind == "Group" and "@" in name and settings and settings.security_group.is_set().is_no:
        # A fleet's Connect gateway, or another identity provider, can bring groups too.
        return "a cluster with Google Groups for RBAC", False
    return None
