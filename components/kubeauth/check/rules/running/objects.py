"""Objects that a running cluster lacks, that could not be read, or that differ from their declaration."""

from collections.abc import Iterator

from kubeauth.check.answers import NO, NOT_NEEDED, YES, Answer, all_of, unknown, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.eks import Eks
from kubeauth.check.graph.aws.pod_identity import PodIdentityLogin
from kubeauth.check.graph.kubernetes import running
from kubeauth.check.graph.kubernetes.objects import ACCOUNT
from kubeauth.check.graph.kubernetes.running import AccountlessWorkload, RunningLogin, UnseenAssociation
from kubeauth.check.model.kubernetes import IDENTITY_ANNOTATIONS, TEMPLATE_PATHS, ServiceAccount
from kubeauth.check.proofs import LoginKind, audit, step
from kubeauth.check.rules.running.pods import pods_have_the_identity
from kubeauth.check.values import Known
from kubeauth.facts.aws.eks import POD_IDENTITY_AGENT

MISSING = rule(
    "cluster-object-missing",
    "error",
    "The service account or SecretProviderClass that is referred to is not in the cluster",
    symptom='error looking up service account: serviceaccount "NAME" not found; or the pod stays in '
    "ContainerCreating.",
    fix="Create it in this namespace, or correct the name.",
)
DRIFT = rule(
    "account-drifted",
    "warning",
    "The live service account differs from the one that the stack declares",
    symptom="Pods get another identity than the declared one, or none; the next deploy changes it again.",
    fix="Find what changed it (`kubectl get -o yaml --show-managed-fields`), then `pulumi up --refresh`.",
)


@step("cluster")
def cluster_has_account(login: RunningLogin) -> Answer:
    graph, unread, account = login.graph, login.graph.model.unread, login.account
    kinds = [ACCOUNT, *TEMPLATE_PATHS]
    if not isinstance(login.identity, PodIdentityLogin):
        kinds.append(running.ISSUER)
    is_there = yes_if(account.name.spelled == "default" or not running.is_absent(graph, account))
    at = login.identity.account_name
    return all_of(unknown(unread[each]) for each in kinds if each in unread) & is_there.otherwise(
        MISSING, at=at, expected="one that exists", actual=account.safe_title
    )


@step("running agent")
def agent_is_running(login: RunningLogin) -> Answer:
    """A stack may declare one that is gone. In Auto Mode it is part of the nodes."""
    if not isinstance(login.identity, PodIdentityLogin):
        return NOT_NEEDED
    graph, unread = login.graph, login.graph.model.unread
    place = graph.clusters.place_of_running(running.running_source(graph))
    if graph.part(_has_agent) or graph.part(Eks).has_auto_mode(place).is_yes:
        return YES
    absent = f"the cluster has no DaemonSet {POD_IDENTITY_AGENT}, which only Auto Mode does without"
    return unknown(unread.get(running.AGENT) or unread.get("DaemonSet") or absent)


def _has_agent(graph: Graph) -> bool:
    return any(POD_IDENTITY_AGENT in each.name.spelled for each in graph.objects.of_kind("DaemonSet"))


@step("association")
def association_is_seen(login: UnseenAssociation) -> Answer:
    why = login.graph.model.unread.get(running.ASSOCIATIONS, "add its stack, or --iam")
    return unknown(f"its pods have one that is not in the inputs; {why}")


@step("service account")
def workloads_account_exists(login: AccountlessWorkload) -> Answer:
    return NO.otherwise(MISSING, at=login.workload.account_name, expected="an account that exists")


RUNNING = LoginKind(
    "running cluster", RunningLogin, (cluster_has_account, agent_is_running, pods_have_the_identity), rank=9
)
UNSEEN_ASSOCIATION = LoginKind("Pod Identity", UnseenAssociation, [association_is_seen], rank=1)
ACCOUNTLESS = LoginKind("workload", AccountlessWorkload, [workloads_account_exists])


@audit(lambda graph: graph.objects.intended)
def account_is_as_declared(graph: Graph, declared: ServiceAccount) -> Iterator[Answer]:
    if declared.is_presumed or not running.is_in_view(graph, declared):
        return
    # Beside a declared account that has none, a patch or a chart may be meant to add one.
    wanted = {
        key: value for key in IDENTITY_ANNOTATIONS if isinstance(value := declared.annotations[key], Known)
    }
    if wanted and running.is_absent(graph, declared):
        yield NO.otherwise(DRIFT, at=declared.name, expected=declared.shown_title, actual="none")
    here = graph.clusters.place_of_running(running.running_source(graph))
    if live := graph.objects.find(ACCOUNT, declared.namespace, declared.name, here):
        for key, value in wanted.items():
            actual = live.annotations[key]
            yield actual.equals(value).otherwise(
                DRIFT, at=actual, expected=value.shown, also=[declared.resource]
            )
