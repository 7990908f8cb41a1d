"""The CSI drivers for storage."""

from collections.abc import Sequence

from pulumi import Input

from kubeauth.aws.grant import Addon, bucket_scope
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.aws import aws_scopes, ebs, managed_policies
from kubeauth.facts.aws.aws_access import Statements, allow, objects, via_service

_INSTALL_GUIDE = "https://github.com/kubernetes-sigs/aws-{}-csi-driver/blob/HEAD/docs/install.md"


def ebs_csi(*, kms_key_arns: Input[Sequence[Input[str]]] | None = None, tagged_only: bool = False) -> Addon:
    """The controller of the EBS CSI driver.

    :param kms_key_arns: The customer-managed KMS keys of its volumes, for use through EC2 only. Default:
        none.
    :param tagged_only: Use AmazonEBSCSIDriverPolicyV2, as AWS recommends. First tag the volumes and
        snapshots that the driver did not create with `ebs.csi.aws.com/cluster=true`. Default: False.
    """
    keywords = Keywords.of_function("addons.ebs_csi")
    keys = keywords.optional("kms_key_arns", kms_key_arns, values.set_of(aws_scopes.key_arn))
    is_narrow = keywords.plain("tagged_only", tagged_only, values.flag)
    return Addon(
        () if keys is None else lift(_volume_keys, keys),
        (managed_policies.EBS_CSI_V2 if is_narrow else managed_policies.EBS_CSI,),
        namespace="kube-system",
        service_account=ebs.CONTROLLER_ACCOUNT,
        source=_INSTALL_GUIDE.format("ebs"),
    )


def efs_csi() -> Addon:
    """The controller of the EFS CSI driver."""
    return Addon(
        managed_policies=(managed_policies.EFS_CSI,),
        namespace="kube-system",
        service_account="efs-csi-controller-sa",
        source="https://docs.aws.amazon.com/eks/latest/userguide/efs-csi.html",
    )


def fsx_lustre_csi(*, buckets: Input[Sequence[Input[str]]] | None = None) -> Addon:
    """The controller of the FSx for Lustre CSI driver.

    :param buckets: The buckets that its file systems are linked to. Default: none.
    """
    keywords = Keywords.of_function("addons.fsx_lustre_csi")
    linked = keywords.optional("buckets", buckets, values.set_of(aws_scopes.bucket_arn))
    return Addon(
        () if linked is None else lift(_data_repositories, linked),
        (managed_policies.FSX,),
        namespace="kube-system",
        service_account="fsx-csi-controller-sa",
        source=_INSTALL_GUIDE.format("fsx"),
    )


def fsx_openzfs_csi() -> Addon:
    """The controller of the FSx for OpenZFS CSI driver."""
    return Addon(
        managed_policies=(managed_policies.FSX,),
        namespace="kube-system",
        service_account="fsx-openzfs-csi-controller-sa",
        source=_INSTALL_GUIDE.format("fsx-openzfs"),
    )


def mountpoint_s3_csi(
    *, bucket: Input[str], prefix: Input[str] | None = None, whole_bucket: bool = False, write: bool = False
) -> Addon:
    """The Mountpoint for Amazon S3 CSI driver, with the driver's own credentials.

    :param bucket: Its name or ARN.
    :param prefix: The volume's `prefix` mount option, like `reports/`. Default: none.
    :param whole_bucket: Reach every object, in place of a prefix. Default: False.
    :param write: Let it write and delete files too. Default: False.
    """
    keywords = Keywords.of_function("addons.mountpoint_s3_csi")
    actions = "GetObject"
    if keywords.plain("write", write, values.flag):
        actions += " PutObject AbortMultipartUpload DeleteObject"
    return Addon(
        lift(objects, *bucket_scope(keywords, bucket, prefix, whole_bucket), actions),
        namespace="kube-system",
        service_account="s3-csi-driver-sa",
        source="https://github.com/awslabs/mountpoint-s3/blob/main/doc/CONFIGURATION.md#iam-permissions",
    )


def _volume_keys(keys: Sequence[str]) -> Statements:
    # A volume made from a snapshot under another key is encrypted again.
    actions = "Decrypt DescribeKey GenerateDataKeyWithoutPlaintext ReEncryptFrom ReEncryptTo"
    return [
        *(allow("kms", actions, key, {"StringEquals": via_service("ec2", key)}) for key in keys),
        allow("kms", "CreateGrant", keys, {"Bool": {"kms:GrantIsForAWSResource": "true"}}),
    ]


def _data_repositories(buckets: Sequence[str]) -> Statements:
    # FSx gives each linked file system a service-linked role, and writes its policy as the caller.
    roles = (
        f"arn:{aws_scopes.PARTITION}:iam::*:role/aws-service-role/s3.data-source.lustre.fsx.amazonaws.com/*"
    )
    return [allow("s3", "ListBucket", buckets), allow("iam", "AttachRolePolicy PutRolePolicy", roles)]
