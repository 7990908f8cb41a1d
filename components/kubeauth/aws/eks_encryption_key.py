from collections.abc import Mapping, Sequence
from typing import Any

import pulumi
import pulumi_aws as aws
from pulumi import Input, Output

from kubeauth.component.children import Child
from kubeauth.component.earlier_state import Record
from kubeauth.component.key_guards import EncryptionKeyComponent, GuardedChildren, fixed
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.aws import key_policy

_FIXED = ("customKeyStoreId", "customerMasterKeySpec", "keyUsage", "multiRegion", "region", "xksKeyId")
_LONGEST_DELETION_WINDOW = 30


class EksEncryptionKey(EncryptionKeyComponent):
    """A KMS key for an EKS cluster's data, guarded against being deleted or disabled.

    :param cluster_creator_arns: Roles and users that may give the key to a cluster, whatever their own
        policies allow. Leave it out if IAM already allows the cluster's creator `kms:CreateGrant` and
        `kms:DescribeKey`. Default: none.
    :param statements: Further statements of the key policy, each with a `Principal`. Default: none.
    :param rotation_days: How often KMS makes new key material, 90 to 2560. Default: 365.
    :param tags: The key's tags. Default: none.
    :param release: Lifts Pulumi's protection and the key policy's denial, so that a later update can delete
        the key. Default: `False`.
    :param children: Options, overrides and adoption for `key`. Default: none.
    """

    cluster_config: "aws.eks.ClusterEncryptionConfigArgsDict"
    """The cluster's `encryption_config`."""
    key_id: Output[str]
    """The key's ARN. A `pulumi_eks.Cluster` takes it as `encryption_config_key_arn`."""
    key: aws.kms.Key
    """Child. The KMS key."""

    _CLUSTER_TYPE = "aws:eks/cluster:Cluster"
    _KEY_TYPE = "aws:kms/key:Key"

    def __init__(
        self,
        name: str,
        *,
        cluster_creator_arns: Input[Sequence[Input[str]]] | None = None,
        statements: Input[Sequence[Mapping[str, Any]]] | None = None,
        rotation_days: Input[int] = 365,
        tags: Input[Mapping[str, Input[str]]] | None = None,
        release: bool = False,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:EksEncryptionKey", name, opts)
        keywords = self._keywords
        creators = keywords.parse(
            "cluster_creator_arns",
            cluster_creator_arns,
            values.list_of(key_policy.principal_arn, allow_empty=True),
        )
        further = keywords.parse(
            "statements", statements, values.list_of(key_policy.statement, allow_empty=True)
        )
        rotation_days = keywords.parse("rotation_days", rotation_days, values.whole_number(90, 2560))
        tags = keywords.optional("tags", tags, values.string_map)
        parts = GuardedChildren(keywords, children, ["key"], release)

        caller = aws.get_caller_identity_output(opts=pulumi.InvokeOutputOptions(parent=self))
        self.key = aws.kms.Key(
            name,
            description=f"Encrypts the data of an EKS cluster ({name})",
            # In the key itself, so that there is no moment without the grant or the guard.
            policy=lift(key_policy.document, caller.arn, creators, further, not parts.released),
            enable_key_rotation=True,
            rotation_period_in_days=rotation_days,
            deletion_window_in_days=_LONGEST_DELETION_WINDOW,
            tags=tags,
            opts=parts.options("key", keep={"description": None}, own=fixed(*_FIXED)),
        )
        self.key_id = self.key.arn
        self.cluster_config = {"provider": {"key_arn": self.key_id}, "resources": ["secrets"]}
        self.register_outputs({"keyId": self.key_id})

    def _key_id(self, key: Record) -> str:
        return str(key.output("arn") or "")
