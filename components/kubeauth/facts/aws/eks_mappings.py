"""What gives an IAM principal a level of access to an EKS cluster: an access policy, or a row of aws-auth."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import yaml

from kubeauth.facts import values
from kubeauth.facts.aws import arns
from kubeauth.facts.aws.eks_authentication import ARN_KEYS, EMPTY_LISTS, SERVICE_LINKED, without_path
from kubeauth.facts.values import Invalid

ENTRY = "aws:eks/accessEntry:AccessEntry"
POLICY_ASSOCIATION = "aws:eks/accessPolicyAssociation:AccessPolicyAssociation"
READ_RESOURCE, ENTRY_TYPE = "aws:cloudcontrol/getResource:getResource", "AWS::EKS::AccessEntry"
READING_AN_ENTRY = (
    "cloudformation:GetResource",
    "eks:DescribeAccessEntry",
    "eks:ListAssociatedAccessPolicies",
)
"""What Cloud Control needs to give an entry with its policies. Its identifier is PRINCIPAL_ARN|CLUSTER."""
POLICIES = {
    "view": "AmazonEKSViewPolicy",
    "edit": "AmazonEKSEditPolicy",
    "admin": "AmazonEKSAdminPolicy",
    "cluster-admin": "AmazonEKSClusterAdminPolicy",
}
"""By level, which is also the name of the ClusterRole that each resembles."""
AWS_AUTH = {"namespace": "kube-system", "name": "aws-auth"}
_BY_HAND = 'give mapping="external-aws-auth" and add the output aws_auth_row there'
# Field managers that write the whole text again from their own source.
_DECLARING_TOOL = re.compile("pulumi|terraform|hashicorp|helm|kustomize|argocd|crossplane", re.I)

_principal = values.matching(
    rf"arn:({'|'.join(arns.PARTITIONS)}):iam::\d{{12}}:(role|user)/([!-.0-~]+/)*{arns.NAME_CHARACTER}{{1,64}}",
    "the ARN of an IAM role or user",
    "Write it like 'arn:aws:iam::111122223333:role/NAME', with its path. No group or session is mapped.",
)


def principal_arn(value: object) -> str:
    if SERVICE_LINKED in _principal(value):
        raise Invalid("is a service-linked role, which EKS does not map", "Give a role of your own.")
    return str(value)


def policy_arn(principal: str, level: str) -> str:
    return f"arn:{arns.partition_of(principal)}:eks::aws:cluster-access-policy/{POLICIES[level]}"


def scope(namespaces: Sequence[str]) -> dict[str, Any]:
    return {"type": "namespace", "namespaces": sorted(set(namespaces))} if namespaces else {"type": "cluster"}


def group(principal: str) -> str:
    """Stored in users' aws-auth. It has no level in it, so that a row never has to change."""
    return f"kubeauth:{without_path(principal).split(':', 4)[4]}"


def row(principal: str) -> dict[str, Any]:
    name = group(principal)
    if principal.split(":")[5].startswith("user/"):
        return {"userarn": principal, "username": name, "groups": [name]}
    return {"rolearn": without_path(principal), "username": name + ":{{SessionName}}", "groups": [name]}


def with_rows(data: Mapping[str, str], rows: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """The lists of aws-auth, with those of `rows` that they lack."""
    texts = {key: data[key] for key in ARN_KEYS if key in data}
    for each in sorted(rows, key=lambda each: str(each["username"])):
        key = next(key for key, field in ARN_KEYS.items() if field in each)
        earlier = row_for(texts, each[ARN_KEYS[key]])
        if earlier is None:
            texts[key] = _with_row(key, texts.get(key, ""), each)
        elif not (isinstance(earlier.get("groups"), list) and each["groups"][0] in earlier["groups"]):
            raise Invalid(
                "would override the row that aws-auth has for this principal",
                "Add the group kubeauth:ACCOUNT:role/NAME (or user/NAME) to that row, or remove the row.",
                suggestion=each["groups"][0],
            )
    return texts


def row_for(data: Mapping[str, str], arn: str) -> dict[str, Any] | None:
    """The one that the authenticator takes, with its keys in lower case. Either list may have any ARN."""
    for key, field in ARN_KEYS.items():
        rows = _rows(text := data.get(key, ""))
        if rows is None and arn.lower() in text.lower():
            raise Invalid(f"cannot read {key} of aws-auth, which names this principal", "Repair it first.")
        for each in reversed(rows or []):
            folded = (
                {str(name).lower(): value for name, value in each.items()} if isinstance(each, dict) else {}
            )
            if str(folded.get(field)).lower() == arn.lower():
                return folded
    return None


def refuse_other_owner(managers: Iterable[str]) -> None:
    for manager in filter(_DECLARING_TOOL.search, managers):
        raise Invalid(
            "writes aws-auth, and would drop the row or fail the next time",
            f"Where aws-auth is declared, {_BY_HAND}.",
            culprit=manager,
        )


def _with_row(key: str, text: str, new: Mapping[str, Any]) -> str:
    rows, added = _rows(text), yaml.safe_dump([dict(new)], sort_keys=False)
    if rows is None or not all(isinstance(each, dict) for each in rows):
        raise Invalid(
            f"cannot add to {key} of aws-auth, which is not a YAML list of rows", "Repair it first."
        )
    # Appending keeps others' comments and layout, but does not suit JSON or an indented list.
    appended = f"{text.rstrip()}\n".lstrip("\n") + added
    if _rows(appended) == [*rows, new]:
        return appended
    if not rows:
        return added
    # As nodes, so that each scalar stays as it is written.
    (listed,), (addition,) = (yaml.compose_all(each, yaml.SafeLoader) for each in (text, added))
    listed.value += addition.value
    return str(yaml.serialize(listed))


def _rows(text: str) -> list[Any] | None:
    try:
        rows = [] if text.strip() in EMPTY_LISTS else yaml.safe_load(text) or []
    except (yaml.YAMLError, ValueError):
        return None
    return rows if isinstance(rows, list) else None
