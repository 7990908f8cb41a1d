import os
from collections.abc import Mapping
from typing import Literal

import pulumi
import pulumi_aws as aws
from pulumi import Input, Output

from kubeauth.component.bases.exec_provider import ExecProvider, executable
from kubeauth.component.children import Child
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.aws import arns, eks
from kubeauth.facts.azure import kubelogin
from kubeauth.facts.kubernetes import kubeconfig
from kubeauth.facts.values import Invalid


class EksProvider(ExecProvider):
    """A Kubernetes provider that logs in to an EKS cluster through `aws eks get-token`.

    :param cluster_name: The cluster, whose server and CA are looked up.
    :param region: The cluster's region. Default: the AWS provider's, or the one in `server` if you give that.
    :param server: The API server's address, instead of the look-up. Default: looked up.
    :param certificate_authority: The CA, as PEM or base64 of it; goes with `server`. Default: looked up.
    :param role_arn: A role to assume for the login. Default: none.
    :param profile: A profile in the AWS config of the machine that runs Pulumi. Default: the stack's
        `aws:profile`. If that is not set, or the component has its own AWS provider, the machine's default
        credentials.
    :param command: The AWS CLI's name, or its path from the program's folder. Default: `"aws"`.
    :param exec_api_version: `"v1beta1"` or `"v1"`. Default: `"v1beta1"`.
    :param cluster_identifier: While this stays the same, no change replaces the provider's resources.
        Default: `eks:NAME`.
    :param namespace: The provider's default namespace. Default: `"default"`.
    :param children: Options, overrides and adoption for `provider`. Default: none.
    """

    def __init__(
        self,
        name: str,
        *,
        cluster_name: Input[str],
        region: Input[str] | None = None,
        server: Input[str] | None = None,
        certificate_authority: Input[str] | None = None,
        role_arn: Input[str] | None = None,
        profile: Input[str] | None = None,
        command: str | os.PathLike[str] = "aws",
        exec_api_version: Literal["v1beta1", "v1"] = "v1beta1",
        cluster_identifier: Input[str] | None = None,
        namespace: Input[str] | None = None,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:EksProvider", name, opts)
        keywords = self._keywords
        cluster = keywords.parse("cluster_name", cluster_name, eks.cluster_name)
        region = keywords.optional("region", region, arns.region)
        api_version = keywords.plain("exec_api_version", exec_api_version, kubelogin.exec_api_version)
        path = executable(keywords, command, eks.INSTALL_HINT)
        if self.get_provider("aws:eks/getCluster:getCluster") is None:
            profile = _as_the_default_provider(keywords, profile, role_arn)
        if keywords.both_or_neither(server=server, certificate_authority=certificate_authority):
            self._take_address(keywords, server, certificate_authority)
            region = keywords.derive("region", eks.region_of, self.server) if region is None else region
        else:
            look_up = pulumi.InvokeOutputOptions(parent=self, depends_on=opts.depends_on if opts else None)
            region = self._look_up(keywords, cluster, region, look_up)
        entry = lift(
            eks.exec_entry,
            path,
            api_version,
            cluster,
            region,
            keywords.optional("role_arn", role_arn, arns.role_arn),
            keywords.optional("profile", profile, eks.profile),
        )
        identifier = (
            lift(eks.identifier, cluster)
            if cluster_identifier is None
            else keywords.parse("cluster_identifier", cluster_identifier, values.text)
        )
        self._declare(
            name,
            context="eks",
            exec_entry=entry,
            identifier=identifier,
            is_identifier_given=cluster_identifier is not None,
            namespace=namespace,
            children=children,
        )

    def _look_up(
        self,
        keywords: Keywords,
        name: Input[str],
        region: Input[str] | None,
        opts: pulumi.InvokeOutputOptions,
    ) -> Input[str]:
        """Sets the address, and gives the region."""
        found = aws.eks.get_cluster_output(name=name, region=region, opts=opts)
        address = Output.from_input(keywords.derive("cluster_name", _address, found))
        self.server = address.apply(lambda both: both[0])
        self.certificate_authority = address.apply(lambda both: both[1])
        return found.arn.apply(lambda arn: eks.cluster(arn).region)


def _as_the_default_provider(
    keywords: Keywords, profile: Input[str] | None, role_arn: object
) -> Input[str] | None:
    """The AWS CLI does not see the stack's settings, and would log in as someone else."""
    settings = pulumi.Config("aws")
    if role_arn is None and (settings.get("assumeRoles") or settings.get("assumeRole")):
        keywords.warn(
            "the stack's AWS provider assumes a role, but the login to the cluster does not. "
            "Give that role as role_arn, unless the runner's own identity has access."
        )
    return (settings.get("profile") or None) if profile is None else profile


def _address(found: aws.eks.GetClusterResult) -> tuple[str, str]:
    try:
        return (
            kubeconfig.server_url(found.endpoint),
            kubeconfig.certificate_authority(found.certificate_authorities[0].data),
        )
    except (Invalid, IndexError, TypeError):
        raise Invalid(
            "names a cluster that has no usable server and CA",
            "Check that it is active, or give server and certificate_authority.",
        ) from None
