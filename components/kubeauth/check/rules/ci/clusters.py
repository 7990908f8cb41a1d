"""A CI job that goes on into a cluster: it may fetch a kubeconfig, is let in, and has rights there."""

from collections.abc import Callable

from kubeauth.check.answers import NOT_NEEDED, YES, Answer, all_of, unknown
from kubeauth.check.findings import rule
from kubeauth.check.graph.aws.iam import Iam
from kubeauth.check.graph.aws.permissions import Session
from kubeauth.check.graph.ci.aws import AwsCiLogin
from kubeauth.check.graph.ci.azure import AzureCiLogin
from kubeauth.check.graph.ci.google import GoogleCiLogin
from kubeauth.check.graph.cluster_access.access import Access, place_of
from kubeauth.check.graph.cluster_access.aks_access import AksAccess
from kubeauth.check.graph.cluster_access.principals import access_of
from kubeauth.check.graph.logins import Unreached
from kubeauth.check.model.aws import EksCluster
from kubeauth.check.model.ci import ClusterUse
from kubeauth.check.model.clusters import Cloud, Cluster
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.proofs import step
from kubeauth.check.rules.ci import jobs
from kubeauth.check.rules.cluster_access.admission import has_rights, lets_in
from kubeauth.check.rules.workloads.aws.chains import reaches_target
from kubeauth.check.values import Absent, Value
from kubeauth.facts.azure import aks_authorization as aks

NO_KUBECONFIG = rule(
    "ci-kubeconfig-denied",
    "error",
    "The CI job's identity may not fetch the cluster's kubeconfig",
    symptom="AccessDenied for eks:DescribeCluster; AuthorizationFailed for listClusterUserCredential; or 403 "
    "for container.clusters.get.",
    fix="Allow eks:DescribeCluster on the cluster, assign the Azure Kubernetes Service Cluster User Role, or "
    "grant roles/container.clusterViewer.",
)


def _each_cluster(
    login: AwsCiLogin | AzureCiLogin | GoogleCiLogin,
    cloud: Cloud,
    judge: Callable[[ClusterUse, Cluster], Answer],
) -> Answer:
    def answer(use: ClusterUse) -> Answer:
        own = [
            each
            for each in login.graph.clusters.of_cloud(cloud)
            if each.resource and not each.resource.external
        ]
        named = [each for each in own if use.name.equals(each.name).is_yes]
        named = named or [each for each in own if not use.name.equals(each.name).is_no]
        if len(named) != 1:
            return (
                unknown(f"several clusters may be {use.name.shown}") if named else jobs.not_declared(use.name)
            )
        is_it = use.name.equals(named[0].name)
        return is_it & judge(use, named[0]).certain_if(is_it.is_yes and login.is_linked)

    if login.job.clusters and not login.link:
        raise Unreached
    return all_of(map(answer, login.job.clusters)) if login.job.clusters else NOT_NEEDED


def _is_admitted(access: Access, at: Value[str]) -> Answer:
    return has_rights(access, at) if (is_in := lets_in(access, at)).is_yes else is_in


def _fetches(answer: Answer, access: Access, use: ClusterUse, role: str) -> Answer:
    expected, actual = f"a cluster on which it has {role}", f"{use.name.shown}, and no such role"
    blamed = answer.otherwise(
        NO_KUBECONFIG, at=use.name, expected=expected, actual=actual, also=access.through
    )
    return blamed.certain_if(access.is_certain)


@step("cluster")
def role_gets_into_eks(login: AwsCiLogin) -> Answer:
    def judge(use: ClusterUse, cluster: Cluster) -> Answer:
        graph, role, iam = login.graph, login.role, login.graph.part(Iam)
        eks = graph.about(cluster.resource, EksCluster)
        if use.has_profile or (eks and eks.home.account.equals(role.account).is_no):
            return unknown(
                "it fetches the kubeconfig with a profile, or in another account than the cluster's"
            )
        own = iam.permissions(role)
        arn = cluster.id.spelled if cluster.id.is_definite else ANY_TEXT
        fetches = own.blame(own.may("eks:DescribeCluster", arn), NO_KUBECONFIG, "eks:DescribeCluster")
        principal, at, hop = role.arn, login.name, YES
        if not isinstance(use.role_arn, Absent):
            other, at = iam.role(use.role_arn), use.role_arn
            hop = reaches_target(graph, Session(own), at, other, {})
            if not (other and other.answer.is_yes):
                return fetches & hop
            principal = other.item.arn
        return fetches & hop & _is_admitted(access_of(graph, "aws", principal, place_of(cluster)), at)

    return _each_cluster(login, "aws", judge)


@step("cluster")
def identity_gets_into_aks(login: AzureCiLogin) -> Answer:
    def judge(use: ClusterUse, cluster: Cluster) -> Answer:
        access = AksAccess(login.graph, place_of(cluster), login.gate.identity.principal_id)
        roles = aks.FETCH_ADMIN if use.is_admin else aks.FETCH_USER
        fetches = _fetches(access.has_role(roles), access, use, roles[0])
        if use.is_admin and access.settings:
            switch, fix = access.settings.local_accounts_disabled, "Drop --admin, and use kubelogin."
            has_local = (~switch.is_on()).otherwise(NO_KUBECONFIG, at=switch, expected="false", fix=fix)
            return fetches & has_local if has_local.is_yes else has_local
        # Without Entra ID, the kubeconfig holds an administrator's credentials.
        return fetches if access.gets_in.is_no else fetches & _is_admitted(access, login.name)

    return _each_cluster(login, "azure", judge)


@step("cluster")
def member_gets_into_gke(login: GoogleCiLogin) -> Answer:
    def judge(use: ClusterUse, cluster: Cluster) -> Answer:
        if login.target and not login.email.is_literal and not login.account:
            return jobs.not_declared(login.email)
        claims = login.attempts[0].claims
        own = (each.grant.member for each in login.members if not login.gate.includes(each, claims).is_no)
        principals = [login.target.name] if login.target else {each.spelled: each for each in own}.values()
        answers = []
        for principal in principals:
            access = access_of(login.graph, "gcp", principal, place_of(cluster))
            fetches = _fetches(access.may_fetch_credentials, access, use, "roles/container.clusterViewer")
            answers.append(fetches & _is_admitted(access, login.job.identity) if fetches.is_yes else fetches)
        return next(
            (each for each in answers if each.is_yes), answers[0] if answers else unknown("it is no member")
        )

    return _each_cluster(login, "gcp", judge)
