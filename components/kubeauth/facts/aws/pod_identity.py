"""EKS Pod Identity: the session tags that name a pod, and the trust policy that pins them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from kubeauth.facts.aws import iam, irsa
from kubeauth.facts.aws.arns import OidcProvider
from kubeauth.facts.aws.eks import POD_IDENTITY_SERVICE, Cluster
from kubeauth.facts.values import Invalid

CLUSTER_TAG = "eks-cluster-arn"
NAMESPACE_TAG = "kubernetes-namespace"
ACCOUNT_TAG = "kubernetes-service-account"
AGENT_VARIABLES = ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")
"""The webhook sets neither in a container that has one."""
AUDIENCE = "pods.eks.amazonaws.com"
TOKEN_FILE = "/var/run/secrets/pods.eks.amazonaws.com/serviceaccount/eks-pod-identity-token"
ECS_VARIABLE = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"
"""The SDKs prefer it to the agent's address."""
PROPAGATION_SECONDS = 20
"""Until the webhook knows a new association. AWS says "several seconds"; users report 5 to 10."""


@dataclass(frozen=True)
class Trusted:
    cluster: Cluster
    namespace: str
    service_account: str
    irsa_provider: OidcProvider | None
    """Set while the account is also trusted through IRSA."""


def trust_policy(trusted: Sequence[Trusted], quota: int) -> str:
    home = trusted[0].cluster
    # One statement a cluster and namespace: lists in one condition would trust every combination.
    accounts: dict[tuple[Cluster, str], list[str]] = defaultdict(list)
    for each in trusted:
        for place in (each.cluster, each.irsa_provider or each.cluster):
            if (place.partition, place.account) != (home.partition, home.account):
                raise Invalid(
                    "is in another account than cluster_arn, and a pod's first role must be in its cluster's",
                    "Give that cluster a role of its own. Both can reach one target role.",
                    culprit=place.arn,
                )
        if each.service_account in accounts[each.cluster, each.namespace]:
            raise Invalid(
                "is given twice, and an account has only one association",
                "Give it once.",
                culprit=f"{each.namespace}/{each.service_account}",
            )
        accounts[each.cluster, each.namespace].append(each.service_account)
    statements = [_statement(*key, sorted(accounts[key])) for key in sorted(accounts)]
    through_irsa = [
        irsa.Trusted(each.irsa_provider, each.namespace, each.service_account)
        for each in trusted
        if each.irsa_provider
    ]
    return iam.trust_policy([*statements, *irsa.statements(through_irsa, irsa.AUDIENCE)], quota)


def _statement(cluster: Cluster, namespace: str, accounts: list[str]) -> iam.Statement:
    tags = {CLUSTER_TAG: cluster.arn, NAMESPACE_TAG: namespace, ACCOUNT_TAG: iam.one_or_list(accounts)}
    return {
        "Effect": "Allow",
        "Principal": {"Service": POD_IDENTITY_SERVICE},
        "Action": iam.assume_actions(tagged=True),
        "Condition": {"StringEquals": {f"aws:RequestTag/{tag}": value for tag, value in tags.items()}},
    }
