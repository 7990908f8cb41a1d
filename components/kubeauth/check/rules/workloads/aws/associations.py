"""A Pod Identity association is accepted, is for the account's cluster, and is in effect in time."""

from collections.abc import Iterator

from kubeauth.check.answers import NO, YES, Answer, unknown, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.pod_identity import PodIdentityLogin
from kubeauth.check.model import Pause
from kubeauth.check.proofs import audit, step
from kubeauth.check.values import Hidden, Known, Reference, part_of
from kubeauth.facts.aws.pod_identity import PROPAGATION_SECONDS

ASSOCIATION = rule(
    "pod-identity-association-invalid",
    "error",
    "EKS refuses the Pod Identity association, or it applies to no pod",
    symptom="InvalidParameterException or ResourceNotFoundException; or the pod gets no role.",
    fix="Give each service account one association, with the cluster's real name and a role in the "
    "cluster's AWS account. A session policy needs disable_session_tags.",
)
NOT_AWAITED = rule(
    "pod-identity-not-awaited",
    "warning",
    "The workload can be deployed before its Pod Identity association takes effect",
    symptom="A pod that starts in the first seconds gets no credentials, until it is deleted.",
    fix="Use PodIdentityRole's service_account_name; or make the workload depend on a pulumiverse_time.Sleep "
    f"of {PROPAGATION_SECONDS}s that depends on the association.",
)
TARGET_KEPT = rule(
    "pod-identity-target-kept",
    "error",
    "The deploy removes an association's target role, but EKS will keep using it",
    symptom="The deploy succeeds. Pods still get the target role, or no credentials once it is gone.",
    fix="Replace the association: give it replace_on_changes=['targetRoleArn'] and "
    "delete_before_replace=True, as PodIdentityRole does.",
)


@step("association", at=lambda login: login.association)
def association_is_accepted(login: PodIdentityLogin) -> Iterator[Answer]:
    association = login.association
    yield _is_for_the_account(login)
    yield _is_for_an_account_of_the_addon(login)
    yield _names_its_cluster(login)
    for other, is_certain in login.repeats:
        expected = "one association for the account"
        yield NO.otherwise(
            ASSOCIATION,
            at=other.account_name,
            expected=expected,
            actual="a second",
            also=[association.resource],
        ).certain_if(is_certain)
    if isinstance(association.tags_disabled, Hidden):
        yield association.tags_disabled.doubt
    yield (~association.session_policy.is_set() | association.tags_disabled.is_on()).otherwise(
        ASSOCIATION,
        at=association.tags_disabled,
        expected="true, as there is a session policy",
        actual="false",
    )
    yield yes_if(not association.drops_target_in_place).otherwise(
        TARGET_KEPT, at=association.target_role_arn, expected="a replacement", actual="an update in place"
    )
    if login.role_link and login.role.account.equals(login.cluster_account).is_no:
        expected, role = f"a role in the account {login.cluster_account}", login.role
        yield NO.otherwise(
            ASSOCIATION,
            at=association.role_arn,
            expected=expected,
            actual=role.account.shown,
            also=[role.resource],
        )


def _is_for_the_account(login: PodIdentityLogin) -> Answer:
    association, account, place = login.association, login.account, login.place
    if not account.is_declared:
        return YES
    if not login.is_for_accounts_cluster:
        return unknown(
            account.place.doubt or place.doubt or "it may be for another cluster than the account's"
        )
    # What comes from AWS itself, and so from no project, was asked for by the cluster's issuer.
    source = association.resource.source
    if (
        place != account.place
        and account.place.eks_login
        and source.project
        and source is not account.resource.source
    ):
        return unknown("another AWS account may have a cluster of that name; add the cluster's stack")
    for part in (association.namespace, association.account_name):
        is_made_from_it = isinstance(part, Reference) and account.resource in part.made_from
        if isinstance(part, Hidden) and not is_made_from_it:
            return unknown(f"its account {part.reason}")
    return YES


def _is_for_an_account_of_the_addon(login: PodIdentityLogin) -> Answer:
    name, accounts = login.association.account_name, login.association.addon_accounts
    if login.association.addon is None:
        return YES
    if not accounts:
        return unknown("which accounts this add-on has is not known")
    expected = name.instead(list(accounts)).shown
    return name.is_one_of(accounts).otherwise(ASSOCIATION, at=name, expected=expected).certain_if(False)


def _names_its_cluster(login: PodIdentityLogin) -> Answer:
    """A slip: the name that the program gives the cluster, without the suffix that the deploy adds."""
    given = login.association.cluster_name
    cluster = None if login.place.cluster else login.graph.clusters.called(given.spelled)
    if not (cluster and cluster.resource and isinstance(given, Known) and cluster.name.equals(given).is_no):
        return YES
    return NO.otherwise(
        ASSOCIATION, at=given, expected=cluster.name.shown, also=[cluster.resource]
    ).certain_if(False)


@audit(PodIdentityLogin.all)
def workloads_wait_for_association(graph: Graph, login: PodIdentityLogin) -> Iterator[Answer]:
    """The login's steps hold for every later pod, so its verdict stays."""
    association = login.association.resource
    for workload in login.workloads if login.association.is_new else ():
        resource = workload.resource
        # A CronJob makes new pods for each run.
        if resource.source is not association.source or resource.external or workload.kind == "CronJob":
            continue
        awaited = resource.awaited()
        pauses = graph.model.among(list(awaited), Pause)
        yield yes_if(any(association in each.resource.awaited() for each in pauses)).otherwise(
            NOT_AWAITED,
            at=part_of(resource, "dependsOn"),
            expected="a pause after the association",
            actual="no pause" if association in awaited else "no dependency on it",
            also=[association],
        )
