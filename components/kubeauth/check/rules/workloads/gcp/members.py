"""How a grant names a Kubernetes service account."""

from collections.abc import Hashable

from kubeauth.check.answers import YES, Answer
from kubeauth.check.findings import rule
from kubeauth.check.graph.gcp.logins import GkeLogin
from kubeauth.check.model.gcp import Grant
from kubeauth.facts.gcp import gke

KIND = "GKE workload identity"
MEMBER = rule(
    "gke-member-mismatch",
    "error",
    "The Google IAM member does not match the pod's service account",
    symptom="403: Permission 'iam.serviceAccounts.getAccessToken' denied on resource; or PERMISSION_DENIED.",
    fix=f"For impersonation, grant {gke.GKE_IMPERSONATION_ROLE} on the Google account to "
    "serviceAccount:POOL[NAMESPACE/NAME], with the cluster's pool. "
    "A principal:// member needs the project's number, and its id in the pool.",
)


def wrong_pool(login: GkeLogin, grant: Grant) -> Hashable:
    """The cause that logins share if their grants have the right account in the same wrong pool."""
    if grant.subject is None or not login.pool.equals(grant.subject.pool).is_no:
        return None
    is_named = grant.subject[1:3] == tuple(each.spelled for each in login.account.address)
    return (grant.subject.pool, login.pool.spelled) if is_named else None


def is_well_formed(login: GkeLogin, grant: Grant) -> Answer:
    """Whether it could name an account, in whichever cluster. Other pools than GKE's have other forms."""
    if grant.subject is None or not grant.subject.pool.endswith(gke.GKE_POOL_SUFFIX):
        return YES
    pool, namespace, name, number = grant.subject
    project = gke.project_of_pool(pool)
    number = login.iam.number_of(grant.member.instead(project)).spelled or number or "NUMBER"
    right = gke.Workload(
        f"PROJECT_ID{gke.GKE_POOL_SUFFIX}" if project.isdecimal() else pool, namespace, str(name)
    )
    spelling = right.principal(number) if grant.member.spelled.startswith("principal") else right.member()
    return grant.member.equals(spelling).otherwise(
        MEMBER, at=grant.member, expected=grant.resource.show(spelling)
    )
