"""What GKE workload identity needs of the cluster, its node pools and the pods."""

from collections.abc import Iterator
from itertools import product

from kubeauth.check.answers import NO, NOT_NEEDED, YES, Answer, all_of, any_of, unknown
from kubeauth.check.findings import rule
from kubeauth.check.graph.gcp.gke import may_run_on, node_pools, own_pool, workload_pool
from kubeauth.check.graph.gcp.logins import GkeLogin
from kubeauth.check.graph.kubernetes.clusters import WHICH_CLUSTER
from kubeauth.check.graph.kubernetes.environment import variable
from kubeauth.check.graph.logins import Unreached, reached
from kubeauth.check.model.gcp import GkeCluster, is_left_open
from kubeauth.check.model.kubernetes import Workload
from kubeauth.check.proofs import step
from kubeauth.facts.gcp.gke import CREDENTIALS_VARIABLE, GCLOUD_KEY_VARIABLE

_AS_NODE = "The pod acts as the node's service account, and gets PERMISSION_DENIED."
DISABLED = rule(
    "gke-workload-identity-disabled",
    "error",
    "The GKE cluster's workload pool is missing or wrong",
    symptom=_AS_NODE,
    fix="Set the cluster's workload_identity_config.workload_pool to PROJECT_ID.svc.id.goog.",
)
NODE_METADATA = rule(
    "gke-node-metadata",
    "error",
    "The pod does not reach the GKE metadata server",
    symptom=_AS_NODE,
    fix="Set the node pool's workload_metadata_config.mode to GKE_METADATA, "
    "and keep the pod off the host's network.",
)
_SERVER_LABEL = "iam.gke.io/gke-metadata-server-enabled"
_NO_POOL = (
    "none on which the pod can run is known to have the metadata server; add the stack that declares them"
)


@step("cluster", at=lambda login: reached(login.cluster))
def cluster_has_its_pool(login: GkeLogin) -> Answer:
    if login.cluster is None:
        doubt = login.account.place.doubt
        if login.graph.clusters.candidates(login.account.place, "gcp")[1:]:
            doubt = WHICH_CLUSTER
        return unknown(doubt or "its pool and node pools are not in the inputs; add its stack")
    cluster = login.cluster.item
    pool, own = workload_pool(cluster), own_pool(cluster)
    # GKE takes no other pool than that of the project, whichever the deploy chooses.
    if pool.is_definite and is_left_open(cluster.project) and not pool.equals(own).is_no:
        return YES
    has_it = pool.equals(own).explained("its pool is not known; check `pulumi stack export` of its stack")
    blamed = has_it.otherwise(DISABLED, at=cluster.workload_pool, expected=own.shown, cause=cluster)
    return blamed.certain_if(login.is_cluster_certain)


@step("node pools", at=lambda login: reached(login.cluster))
def pods_reach_the_metadata_server(login: GkeLogin) -> Answer:
    if not login.trusted_clusters[1:]:
        return _reach_the_server(login, reached(login.cluster))
    answers = [_reach_the_server(login, each) for each in login.trusted_clusters]
    return all_of(answers).certain_if(all(each.is_no for each in answers))


def _reach_the_server(login: GkeLogin, cluster: GkeCluster) -> Answer:
    if workload_pool(cluster).equals(own_pool(cluster)).is_no:
        raise Unreached
    is_autopilot = cluster.autopilot.is_on()
    if is_autopilot.is_yes:
        return NOT_NEEDED
    answers = [_is_off_the_hosts_network(each) for each in login.workloads]
    pods: list[Workload | None] = [*login.workloads]
    answers += [_runs_beside_the_server(login, cluster, each) for each in pods or [None]]
    answer = all_of(answers).certain_if(login.is_cluster_certain)
    return answer if is_autopilot.is_no or answer.is_yes else is_autopilot


def _is_off_the_hosts_network(workload: Workload) -> Answer:
    on_host = workload.spec["hostNetwork"]
    return (
        (~on_host.is_on())
        .otherwise(NODE_METADATA, at=on_host, expected="false", actual="true")
        .certain_if(False)
    )


def _runs_beside_the_server(login: GkeLogin, cluster: GkeCluster, workload: Workload | None) -> Answer:
    pools = [
        (
            each.item,
            each.answer & may_run_on(workload, each.item),
            each.item.metadata_mode.equals("GCE_METADATA"),
        )
        for each in node_pools(login.graph, cluster)
    ]
    selects_server = workload.spec["nodeSelector"][_SERVER_LABEL].is_set() if workload else NO
    has_good_pool = any_of(runs & ~lacks_server for _, runs, lacks_server in pools)
    risks = {pool: runs & lacks_server & ~selects_server for pool, runs, lacks_server in pools}
    exposed = [pool for pool, risk in risks.items() if risk.is_yes]
    if not exposed:
        return has_good_pool.or_doubt(_NO_POOL) & ~any_of(risks.values())
    also = [each.resource for each in (*exposed[1:], workload) if each]
    blamed = NO.otherwise(
        NODE_METADATA, at=exposed[0].metadata_mode, expected="'GKE_METADATA'", also=also, cause=tuple(exposed)
    )
    return blamed.certain_if(has_good_pool.is_no)


@step("credentials", at=lambda login: next(iter(login.workloads), None))
def no_key_file_comes_first(login: GkeLogin) -> Answer:
    return all_of(_have_no_key_file(login)) if login.workloads else NOT_NEEDED


def _have_no_key_file(login: GkeLogin) -> Iterator[Answer]:
    for workload in login.workloads:
        for container, name in product(workload.all_containers, (CREDENTIALS_VARIABLE, GCLOUD_KEY_VARIABLE)):
            is_set = variable(login.graph, workload, container, name).is_set
            yield (
                (~is_set)
                .explained(f"{workload.safe_title} may have {name}: {is_set.reason}")
                .or_doubt(f"the {name} of {workload.safe_title} comes before its account")
            )
