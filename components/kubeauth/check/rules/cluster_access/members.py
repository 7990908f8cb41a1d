"""The login of a person or a role that the inputs mean to let into a cluster."""

from kubeauth.check.answers import NOT_NEEDED, YES, Answer
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.ci.azure import AzureCiLogin
from kubeauth.check.graph.ci.google import GoogleCiLogin
from kubeauth.check.graph.cluster_access.access import declared_clusters
from kubeauth.check.graph.cluster_access.aks_access import AksAccess
from kubeauth.check.graph.cluster_access.gke_access import GkeAccess
from kubeauth.check.graph.cluster_access.members import Bound, MemberLogin
from kubeauth.check.graph.cluster_access.nodes import Mapping
from kubeauth.check.graph.logins import Unreached
from kubeauth.check.model.azure import RoleAssignment
from kubeauth.check.model.clusters import Cluster
from kubeauth.check.proofs import LoginKind, step
from kubeauth.check.resources import Resource
from kubeauth.check.rules.cluster_access.admission import has_rights, lets_in
from kubeauth.check.rules.cluster_access.eks.aws_auth import mapping_holds
from kubeauth.check.rules.cluster_access.subjects import subject_is_matched
from kubeauth.facts.azure.aks_authorization import CLUSTER_USER

NO_KUBECONFIG = rule(
    "cluster-credentials-denied",
    "warning",
    "The identity has rights in the cluster, but may not fetch its kubeconfig",
    symptom="get-credentials fails with AuthorizationFailed, or for want of container.clusters.get.",
    fix=f"Assign it the {CLUSTER_USER} on the cluster, or grant it roles/container.clusterViewer.",
)


def _is_named(login: MemberLogin) -> Answer:
    if isinstance(login.by, Mapping):
        return mapping_holds(login.by)
    return subject_is_matched(login.graph, login.by) if isinstance(login.by, Bound) else YES


@step("mapping")
def member_is_mapped(login: MemberLogin) -> Answer:
    named = _is_named(login)
    return lets_in(login.access, login.named_at) if named.is_yes else named


def _reach(login: MemberLogin) -> None:
    if not (login.access.gets_in.is_yes and _is_named(login).is_yes):
        raise Unreached


@step("rights")
def member_has_rights(login: MemberLogin) -> Answer:
    _reach(login)
    return has_rights(login.access, login.named_at)


def _fetched_by_jobs(graph: Graph) -> set[tuple[Resource, Cluster]]:
    """Each identity with which a CI job asks for a cluster's user kubeconfig."""
    azure = [(each.job, each.gate.resource) for each in AzureCiLogin.all(graph) if each.is_linked]
    google = [
        (each.job, each.account.item.resource)
        for each in GoogleCiLogin.all(graph)
        if each.link and each.account and not each.account.is_guess
    ]
    return {
        (identity, cluster)
        for job, identity in (*azure, *google)
        for use in job.clusters
        for cluster in graph.part(declared_clusters)
        if not use.is_admin and use.name.equals(cluster.name).is_yes
    }


@step("credentials")
def member_gets_kubeconfig(login: MemberLogin) -> Answer:
    access = login.access
    if not isinstance(access, AksAccess | GkeAccess):
        return NOT_NEEDED
    _reach(login)
    allowed = access.may_fetch_credentials
    if not (isinstance(login.by, RoleAssignment) or access.is_declared):
        return allowed.or_doubt("no input lets it fetch a kubeconfig; add the one that gives it that role")
    fetchers = login.graph.part(_fetched_by_jobs)
    holder = access.identity if isinstance(access, AksAccess) else access.account
    if holder and access.cluster and (holder.resource, access.cluster) in fetchers:
        return allowed.or_doubt("it may not fetch a kubeconfig, as the login of its CI job reports")
    expected, actual = "a role that may fetch credentials", f"none for {access.shown}"
    return allowed.otherwise(
        NO_KUBECONFIG, at=login.named_at, expected=expected, actual=actual, cause=login.key
    )


MEMBER = LoginKind(
    "cluster access", MemberLogin, steps=(member_is_mapped, member_has_rights, member_gets_kubeconfig)
)
