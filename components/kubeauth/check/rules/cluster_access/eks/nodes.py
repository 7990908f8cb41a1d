"""The kubelets that log in to an EKS cluster with their instances' role."""

from kubeauth.check.answers import NO, Answer, all_of
from kubeauth.check.findings import rule
from kubeauth.check.graph.cluster_access.nodes import NodeLogin
from kubeauth.check.graph.logins import Unreached
from kubeauth.check.proofs import LoginKind, step
from kubeauth.check.rules.cluster_access.admission import cause_of_refusal
from kubeauth.check.rules.cluster_access.eks.aws_auth import mapping_holds
from kubeauth.facts.aws import eks_authentication as eks

NO_NODE = rule(
    "eks-node-not-mapped",
    "error",
    "No access entry or aws-auth row makes the nodes' IAM role a node of the cluster",
    symptom="The nodes never join, or turn NotReady. The kubelet logs Unauthorized or forbidden.",
    fix="Give the role an access entry of the type EC2_LINUX; or in aws-auth a row with the username "
    "system:node:{{EC2PrivateDNSName}} and the groups system:bootstrappers and system:nodes.",
)


@step("mapping")
def role_is_mapped(login: NodeLogin) -> Answer:
    access, at = login.access, login.named_at
    if not (held := all_of(map(mapping_holds, login.mappings))).is_yes:
        return held
    if access.key in access.entries.node_roles and access.entries.takes_entries.is_no:
        # EKS adds a row for a managed group, which a deploy of the whole list takes out again.
        owners = [
            each.resource
            for each in access.aws_auths
            if not each.holder.body["data"]["mapRoles"].is_set().is_no
        ]
        if owners and not access.has_row.is_yes:
            expected = "a role that the declared mapRoles keeps"
            return access.has_row.otherwise(NO_NODE, at=at, expected=expected, also=owners).certain_if(False)
    if not access.gets_in.is_no:
        return access.gets_in
    cluster = [access.cluster.resource] if access.cluster and access.cluster.resource else []
    also = [*([access.role.resource] if access.role else []), *cluster]
    unmapped = NO.otherwise(NO_NODE, at=at, expected="a role with an access entry or a row", also=also)
    cause = cause_of_refusal(access)
    return cause if cause.faults else unmapped.certain_if(login.is_used and access.is_certain)


@step("node identity")
def role_is_a_node(login: NodeLogin) -> Answer:
    access = login.access
    if not (access.gets_in.is_yes and all_of(map(mapping_holds, login.mappings)).is_yes):
        raise Unreached
    also = [login.resource, *([access.role.resource] if access.role else [])]
    if access.entry:
        return access.is_node.otherwise(
            NO_NODE, at=access.entry.type, expected="EC2_LINUX", also=also
        ).certain_if(login.is_used)
    if access.row is None:
        return access.is_node.or_doubt("the role is the cluster's creator")
    has_group = access.row.groups.includes(eks.NODE_GROUP)
    at, expected = (
        (access.row.groups, eks.NODE_GROUP) if has_group.is_no else (access.row.user, f"{eks.NODE_USER}NAME")
    )
    at = at if at.resource else access.row.arn
    is_only_way = access.entries.takes_entries.is_no or access.key not in access.entries.node_roles
    if not is_only_way:
        return access.entries.takes_entries
    return access.is_node.otherwise(NO_NODE, at=at, expected=expected, also=also).certain_if(login.is_used)


NODES = LoginKind("node group", NodeLogin, steps=(role_is_mapped, role_is_a_node))
