"""Who an IAM role or user is on the sandbox's API server, by its access entry or its row of aws-auth."""

from contextlib import AbstractContextManager, suppress
from typing import Any

from kubeauth.facts.aws import eks_mappings
from kubeauth.facts.aws.eks_authentication import without_path
from kubeauth.sandbox import api_client
from kubeauth.sandbox.layout import Layout
from kubeauth.sandbox.plugins import store

_ROLE_BY_POLICY = {policy: role for role, policy in eks_mappings.POLICIES.items()}


def stored(layout: Layout) -> AbstractContextManager[dict[str, dict[str, Any]]]:
    """The entries, by cluster and principal. Each has its `policies`: their scopes by ARN."""
    return store.opened(layout, "access-entries")


def user_and_groups(layout: Layout, cluster: str, arn: str) -> tuple[str, list[str]] | None:
    """None at a cluster that has never had an entry, unless aws-auth names it. Raises LookupError."""
    arn = without_path(arn)
    with stored(layout) as clusters:
        entries = clusters.get(cluster)
    for principal, entry in (entries or {}).items():
        if without_path(principal) == arn:
            groups = [group for each in entry["policies"].items() for group in _groups_for(layout, *each)]
            return entry.get("userName") or arn, [*entry.get("kubernetesGroups", ()), *groups]
    if row := eks_mappings.row_for(_aws_auth(layout), arn):
        return row.get("username", arn), row.get("groups", [])
    if entries is None:
        return None
    raise LookupError(arn)


def _aws_auth(layout: Layout) -> dict[str, str]:
    try:
        found = api_client.request(layout, "/api/v1/namespaces/kube-system/configmaps/aws-auth")
    except api_client.ApiError:
        return {}
    return dict(found.get("data", {}))


def _groups_for(layout: Layout, policy_arn: str, scope: dict[str, Any]) -> list[str]:
    """EKS has an authorizer of its own. Here a group for each policy and namespace is bound instead."""
    role, groups = _ROLE_BY_POLICY.get(policy_arn.rpartition("/")[2]), []
    for namespace in (scope.get("namespaces") or [""]) if role else ():
        groups.append(f"eks:{role}:{namespace}")
        path = f"namespaces/{namespace}/rolebindings" if namespace else "clusterrolebindings"
        binding = {
            "metadata": {"name": f"eks:{role}"},
            "roleRef": {"kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "Group", "name": groups[-1]}],
        }
        with suppress(api_client.ApiError):  # it exists, or the namespace does not yet
            api_client.request(layout, f"/apis/rbac.authorization.k8s.io/v1/{path}", binding)
    return groups
