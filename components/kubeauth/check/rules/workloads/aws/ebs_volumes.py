"""Volumes that the EBS CSI driver did not create, under a policy that reaches only tagged ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kubeauth.check.answers import Answer, any_of
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.logins import AwsLogin
from kubeauth.check.graph.aws.permissions import Permissions
from kubeauth.check.graph.links import Link, Table
from kubeauth.check.graph.logins import AccountLogin
from kubeauth.check.model.aws import EbsVolume
from kubeauth.check.model.kubernetes import KubeObject, ServiceAccount
from kubeauth.check.proofs import LoginKind, step
from kubeauth.facts.aws import ebs, managed_policies

UNTAGGED = rule(
    "ebs-volume-untagged",
    "error",
    "The EBS volume lacks the tag that the EBS CSI driver's policy requires",
    symptom="FailedAttachVolume: UnauthorizedOperation; the pod stays in ContainerCreating.",
    fix=f"Tag the volume with {ebs.MANAGED_TAG}=true. {managed_policies.EBS_CSI_V2} needs that tag.",
)


@dataclass(eq=False)
class DriverLogin(AccountLogin):
    """The driver's controller, attaching one declared volume."""

    identity: AwsLogin
    persistent: KubeObject
    volume: Link[EbsVolume]

    @classmethod
    def find(cls, graph: Graph) -> Iterator["DriverLogin"]:
        volumes = Table(graph.all(EbsVolume), lambda each: [each.id])
        for persistent in graph.objects.of_kind("PersistentVolume"):
            csi = persistent.body["spec"]["csi"]
            if csi["driver"].spelled != ebs.DRIVER or not (volume := volumes.find(csi["volumeHandle"])):
                continue
            for account in graph.objects.named("ServiceAccount", ebs.CONTROLLER_ACCOUNT, persistent.place):
                assert isinstance(account, ServiceAccount)
                for login in AwsLogin.of(graph, account):
                    if login.final_link and _needs_tags(login.session.permissions, volume.item):
                        yield cls(graph, account, login, persistent, volume)

    @property
    def is_guess(self) -> bool:
        return self.identity.is_guess or self.volume.is_guess or self.account.place != self.persistent.place


def _needs_tags(permissions: Permissions, volume: EbsVolume) -> bool:
    """Whether that policy is the only one by which the role could attach the volume."""
    others = [each for each in permissions.policies if each.aws_name != managed_policies.EBS_CSI_V2]
    if len(others) == len(permissions.policies):
        return False
    return replace(permissions, policies=others).may("ec2:AttachVolume", volume.arn.spelled).is_no


@step("volume", at=lambda login: login.volume.item)
def volume_is_tagged(login: DriverLogin) -> Answer:
    tags = login.volume.item.tags
    is_tagged = any_of(each[ebs.MANAGED_TAG].equals("true") | each[ebs.CLAIM_TAG].is_set() for each in tags)
    also = [login.persistent.resource, login.identity.final_role.resource]
    return is_tagged.otherwise(
        UNTAGGED, at=tags[0], expected=f"{ebs.MANAGED_TAG}=true", actual="no such tag", also=also
    )


EBS_DRIVER = LoginKind("EBS CSI driver", DriverLogin, [volume_is_tagged], rank=2)
