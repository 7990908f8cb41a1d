"""A cluster that lets nobody in as its administrator."""

from typing import Any

from kubeauth.check.answers import YES, Answer, any_of
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.cluster_access.access import ADMINISTER, bound_names, is_at, place_of
from kubeauth.check.graph.cluster_access.aks_access import assignments_at
from kubeauth.check.graph.cluster_access.aws_auth import aws_auths
from kubeauth.check.graph.cluster_access.entries import Entries
from kubeauth.check.graph.cluster_access.nodes import mappings
from kubeauth.check.model.access import AccessEntry, AksAuthentication, EksAuthentication
from kubeauth.check.model.clusters import DeclaredCluster
from kubeauth.check.proofs import audit
from kubeauth.check.rules.cluster_access.eks.aws_auth import mapping_holds
from kubeauth.check.values import ELSEWHERE, Value
from kubeauth.facts.azure import aks_authorization as aks

NO_ADMINISTRATOR = rule(
    "cluster-without-administrator",
    "warning",
    "Nothing in the inputs makes anyone an administrator of the cluster",
    symptom="Even its creator is refused, until someone adds access through the cloud's API.",
    fix="On EKS, add an access entry with AmazonEKSClusterAdminPolicy; the eks module does so for the "
    "creator with enable_cluster_creator_admin_permissions. On AKS, name an admin group or assign "
    f"{aks.CLUSTER_ADMIN}.",
)


@audit(DeclaredCluster)
def cluster_has_administrator(graph: Graph, declared: DeclaredCluster) -> Answer:
    if not declared.resource.is_complete:
        return YES
    at: Value[Any]
    if eks := graph.about(declared.resource, EksAuthentication):
        at, expected = eks.creator_is_admin, "true, or an entry with AmazonEKSClusterAdminPolicy"
        has_one = YES if not at.is_on().is_no else _at_eks(graph, declared)
    elif settings := graph.about(declared.resource, AksAuthentication):
        at, expected = settings.admin_groups, "a group or an administrator's role, as local accounts are off"
        has_one = ~(settings.entra.is_set() & settings.local_accounts_disabled.is_on()) | at.is_set()
        has_one = YES if not has_one.is_no else _at_aks(graph, declared, settings)
    else:
        return YES
    return has_one.otherwise(NO_ADMINISTRATOR, at=at, expected=expected) if has_one.is_no else YES


def _at_eks(graph: Graph, declared: DeclaredCluster) -> Answer:
    place = place_of(declared.cluster)
    here = [each for each in graph.part(mappings) if each.place == place]
    maps = [each for each in graph.part(aws_auths) if not is_at(graph, each.holder, place).is_no]
    # What is broken or cannot be placed may be meant for one, and has its own finding.
    if any(mapping_holds(each).faults for each in here) or any(
        each.flaws or each.holder.place.cluster is None for each in maps
    ):
        return YES
    users = (each.access.may(ADMINISTER) for each in here if not each.is_for_nodes)
    return any_of(users) | graph.part(Entries, place).may_have_unplaced(AccessEntry, ELSEWHERE)


def _at_aks(graph: Graph, declared: DeclaredCluster, settings: AksAuthentication) -> Answer:
    place = place_of(declared.cluster)
    roles = (each.role.spelled for each in graph.part(assignments_at, declared.cluster))
    if not settings.has_azure_rbac.is_on().is_no and any(
        each not in (aks.READER, aks.WRITER) for each in roles
    ):
        return YES
    bindings = (binding for _, _, binding in graph.part(bound_names) if binding.kind == "ClusterRoleBinding")
    return any_of(is_at(graph, each, place) for each in bindings)
