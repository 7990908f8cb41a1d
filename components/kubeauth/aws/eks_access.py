from collections.abc import Mapping
from typing import Any, Literal, get_args

import pulumi
import pulumi_aws as aws
from pulumi import Input, Output
from pulumi_kubernetes.core.v1 import ConfigMapPatch

from kubeauth.aws.access import aws_auth
from kubeauth.aws.access.entries import Principal
from kubeauth.component.bases.cluster_access import WAIT_KEY, ClusterAccess, Level, Namespaces, Reach
from kubeauth.component.children import Child, Children
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.aws import arns, eks, eks_mappings

MappedBy = Literal["entry", "existing-entry", "aws-auth", "external-aws-auth"]
_PROPAGATION_SECONDS = 10


class EksAccess(ClusterAccess):
    """Gives an IAM role or user view, edit or admin rights in an EKS cluster or its namespaces.

    :param cluster_name: The cluster.
    :param principal_arn: The ARN of the role or user, including its path.
    :param level: `"view"`, `"edit"`, `"admin"` or `"cluster-admin"`.
    :param namespaces: The namespaces to allow: a list, or a dict with keys of your choice. Default: none.
    :param cluster_wide: Allow every namespace, and objects that have none. Default: False.
    :param mapping: `"entry"` creates an access entry with an access policy. `"existing-entry"` adds the
        policy to an entry that exists. `"aws-auth"` adds a row to that ConfigMap and keeps the other rows.
        `"external-aws-auth"` leaves it to you to add the output `aws_auth_row`. The last two also create RBAC
        bindings, so they need a Kubernetes provider. Default: `"entry"`.
    :param region: The cluster's region. Default: the AWS provider's.
    :param children: Options, overrides and adoption for `entry`, `policy`, `aws_auth`, `bindings/NAMESPACE`
        and `propagation`. Default: none.
    """

    cluster_name: Output[str]
    """Resolves once the access is in effect. Pass it to a provider to make that wait."""
    principal_arn: Output[str]
    """Also resolves only once the access is in effect."""
    aws_auth_row: Output[dict[str, Any]]
    """The row for `mapRoles`, or for `mapUsers` if the principal is a user."""
    entry: aws.eks.AccessEntry | None
    """Child. The access entry. Components for one principal share it."""
    policy: aws.eks.AccessPolicyAssociation | None
    """Child. The entry's access policy."""
    aws_auth: ConfigMapPatch | None
    """Child. The patch that adds the row to `aws-auth`."""

    _SHARED_TYPE = eks_mappings.ENTRY
    _SHARED_NAMING = (("cluster_name", "clusterName"), ("principal_arn", "principalArn"))

    def __init__(
        self,
        name: str,
        *,
        cluster_name: Input[str],
        principal_arn: Input[str],
        level: Level,
        namespaces: Namespaces | None = None,
        cluster_wide: bool = False,
        mapping: MappedBy = "entry",
        region: Input[str] | None = None,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:EksAccess", name, opts)
        keywords = self._keywords
        reach = Reach.parse(keywords, level, namespaces, cluster_wide=cluster_wide)
        keywords.plain("mapping", mapping, values.one_of(get_args(MappedBy)))
        who = Principal(
            self,
            keywords.parse("cluster_name", cluster_name, eks.cluster_name),
            keywords.parse("principal_arn", principal_arn, eks_mappings.principal_arn),
            keywords.optional("region", region, arns.region),
        )
        keys = {
            "entry": ["entry", "policy"],
            "existing-entry": ["policy"],
            "aws-auth": [aws_auth.KEY, *reach.binding_keys],
            "external-aws-auth": reach.binding_keys,
        }
        parts = Children(keywords, children, [*keys[mapping], WAIT_KEY])
        self.aws_auth_row = Output.from_input(lift(eks_mappings.row, who.arn))
        self.entry, self.policy, self.aws_auth, self.bindings = None, None, None, {}

        if mapping == "entry":
            naming = self.get_provider(eks_mappings.ENTRY), cluster_name, principal_arn, region
            self.entry = self._once(parts, "entry", lambda: who.declare_entry(parts), *naming)
        elif mapping == "existing-entry":
            who.keep_entry()
        elif mapping == "aws-auth":
            self.aws_auth = aws_auth.add_row(parts, self.aws_auth_row)
        if mapping in ("entry", "existing-entry"):
            self.policy, scope = who.associate(parts, level, list(reach.namespaces.values()), self.entry)
            self._wait(parts, _PROPAGATION_SECONDS, [self.policy], scope)
        else:
            self._bind(parts, reach, "Group", lift(eks_mappings.group, who.arn))
            self._wait(parts, _PROPAGATION_SECONDS, [self.aws_auth] if self.aws_auth else [], who.arn)
        self.cluster_name, self.principal_arn = self._in_effect(who.cluster_name), self._in_effect(who.arn)
        self.register_outputs({"clusterName": self.cluster_name, "principalArn": self.principal_arn})
