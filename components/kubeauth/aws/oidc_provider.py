from collections.abc import Mapping, Sequence

import pulumi
import pulumi_aws as aws
from pulumi import Input, Output

from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.aws import arns, eks, irsa


def create_oidc_provider(
    name: str,
    *,
    cluster_name: Input[str] | None = None,
    issuer_url: Input[str] | None = None,
    audiences: Input[Sequence[Input[str]]] = (irsa.AUDIENCE,),
    thumbprints: Input[Sequence[Input[str]]] | None = None,
    tags: Input[Mapping[str, Input[str]]] | None = None,
    opts: pulumi.ResourceOptions | None = None,
) -> aws.iam.OpenIdConnectProvider:
    """Registers a cluster's or a CI system's issuer with IAM. An AWS account allows one per issuer.

    :param cluster_name: An EKS cluster, whose issuer is looked up. Default: none.
    :param issuer_url: Instead, the issuer; for a self-managed cluster its `--service-account-issuer`.
        IAM allows no port in it. Default: none.
    :param audiences: The audiences that tokens may have. Default: `sts.amazonaws.com`.
    :param thumbprints: For an issuer whose CA AWS does not trust. Default: IAM fetches one.
    :param tags: Default: none.
    """
    keywords = Keywords.of_function(f"create_oidc_provider {name!r}")
    keyword = keywords.at_most_one(cluster_name=cluster_name, issuer_url=issuer_url)
    if keyword is None:
        keywords.refuse("cluster_name", "is missing", "Give it, or issuer_url.")
    if keyword == "cluster_name":
        given = opts or pulumi.ResourceOptions()
        found = aws.eks.get_cluster_output(
            name=keywords.parse(keyword, cluster_name, eks.cluster_name),
            opts=pulumi.InvokeOutputOptions(
                parent=given.parent, provider=given.provider, depends_on=given.depends_on
            ),
        )
        issuer_url = found.identities[0].oidcs[0].issuer
    return aws.iam.OpenIdConnectProvider(
        name,
        url=keywords.parse(keyword, issuer_url, irsa.issuer_url),
        client_id_lists=keywords.parse("audiences", audiences, values.set_of(irsa.audience)),
        thumbprint_lists=keywords.optional("thumbprints", thumbprints, values.set_of(irsa.thumbprint)),
        tags=tags,
        opts=opts,
    )


def warn_of_other_account(
    keywords: Keywords, role_arn: Output[str], provider: Input[arns.OidcProvider]
) -> None:
    def warn(arn: str | None, provider: arns.OidcProvider) -> None:
        if arn and not arn.startswith(f"arn:{provider.partition}:iam::{provider.account}:"):
            keywords.warn(
                "the role is in another account than oidc_provider_arn, so STS will refuse every login. "
                "Register the issuer as an OIDC provider in the role's account, and give that ARN."
            )

    role_arn.apply(lambda arn: lift(warn, arn, provider))
