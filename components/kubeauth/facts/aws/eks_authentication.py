"""How EKS maps an IAM principal to a Kubernetes user, and what its access policies allow."""

import re

from kubeauth.facts.kubernetes import user_roles
from kubeauth.facts.kubernetes.user_roles import CHANGES, DELEGATION, EVERYTHING, READ, VIEW

ENTRY_MODES = ("API", "API_AND_CONFIG_MAP")
AWS_AUTH_MODES = ("CONFIG_MAP", "API_AND_CONFIG_MAP")
NODE_TYPES = ("EC2_LINUX", "EC2_WINDOWS", "FARGATE_LINUX", "HYBRID_LINUX")
"""EKS names the user and the groups of such an entry itself, and takes no access policy for it."""
AUTO_MODE_TYPE = "EC2"
NODE_GROUP = "system:nodes"
NODE_USER = "system:node:"
RESERVED_USERS = ("system:", "eks:", "aws:", "amazon:", "iam:")
BARE_SESSION = re.compile(r"[^:]*\{\{SessionName(Raw)?\}\}")
"""An entry's user name needs a colon somewhere before the session's."""
SERVICE_LINKED = ":role/aws-service-role/"
TEMPLATE = re.compile(r"\{\{(AccountID|AccessKeyID|EC2PrivateDNSName|SessionName(Raw)?)\}\}")
ARN_KEYS = {"mapRoles": "rolearn", "mapUsers": "userarn"}
"""The lists of aws-auth, each with the key by which a row names its principal, in any letter case."""
EMPTY_LISTS = ("", "``", '""', "''")
"""The authenticator passes over a list that is one of these."""
NODE_NAME = "{{EC2PrivateDNSName}}"
"""A row that has it lets in only sessions that are named after an instance."""
NO_PRINCIPAL = re.compile(r"arn:[^:]+:(?:iam|sts)::[^:]*:(group|instance-profile|assumed-role|policy)/.*")
POLICY_ARN = re.compile(r"arn:[^:]+:eks::aws:cluster-access-policy/(\w+)")
POLICY_RULES = {
    "AmazonEKSClusterAdminPolicy": EVERYTHING,
    "AmazonEKSAdminPolicy": [*VIEW, *CHANGES, *DELEGATION],
    "AmazonEKSEditPolicy": [*VIEW, *CHANGES],
    "AmazonEKSViewPolicy": VIEW,
    "AmazonEKSAdminViewPolicy": user_roles.rules(READ, {"*": "*"}),
    "AmazonEKSSecretReaderPolicy": user_roles.rules(READ, {"": "secrets"}),
}
"""Unlike the ClusterRoles that they resemble, these never grow to cover custom resources."""


def without_path(arn: str) -> str:
    """A role's session does not tell the role's path. A user's ARN keeps its own."""
    return re.sub(r":role/.*/", ":role/", arn)
