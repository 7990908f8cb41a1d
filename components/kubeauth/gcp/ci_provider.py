from collections.abc import Mapping, Sequence
from functools import partial

import pulumi
import pulumi_gcp as gcp
from pulumi import Input

from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.ci import trusted_jobs, trusts
from kubeauth.facts.gcp import gke


def create_ci_provider(
    name: str,
    *,
    pool_id: Input[str],
    github_owner: Input[str] | None = None,
    gitlab_group: Input[str] | None = None,
    claims: Input[Mapping[str, Input[str]]] | None = None,
    issuer_url: Input[str] | None = None,
    attributes: Input[Sequence[Input[str]]] = (),
    project: Input[str] | None = None,
    opts: pulumi.ResourceOptions | None = None,
) -> gcp.iam.WorkloadIdentityPoolProvider:
    """Makes a pool, and its one provider for a CI system's issuer. All jobs of one owner can share it.

    :param pool_id: The pool's id. A deleted pool's id stays taken for 30 days.
    :param github_owner: The organization or user whose repositories may log in. Default: none.
    :param gitlab_group: Instead, the GitLab group whose projects may log in, including its subgroups.
        Default: none.
    :param claims: Claims that every token must have. For another issuer, give those that identify your
        organization. Default: none.
    :param issuer_url: The issuer. Default: that of github.com or gitlab.com.
    :param attributes: Further claims to map, each to the attribute of its name. Default: none.
    :param project: The pool's project. Default: the provider's.
    """
    keywords = Keywords.of_function(f"create_ci_provider {name!r}")
    owners = {"github_owner": github_owner, "gitlab_group": gitlab_group}
    keyword = keywords.at_most_one(**owners)
    system = trusted_jobs.SYSTEMS[keyword.partition("_")[0]] if keyword else trusted_jobs.OIDC
    if keyword is None and (issuer_url is None or claims is None):
        keywords.refuse(
            "github_owner",
            "is missing",
            "Give it or gitlab_group; for another issuer, give issuer_url and the claims that name you.",
        )
    owner = keywords.parse(keyword, owners[keyword], partial(trusts.owner, system)) if keyword else None
    required = keywords.parse("claims", {} if claims is None else claims, system.parsers["claims"])
    condition = keywords.derive("claims", trusts.google_condition, system, owner, required)
    issuer = keywords.parse(
        "issuer_url",
        system.issuer if issuer_url is None else issuer_url,
        partial(trusts.google_issuer, system),
    )
    mapped = keywords.parse(
        "attributes", attributes, values.list_of(trusted_jobs.claim_name, allow_empty=True)
    )
    pool = gcp.iam.WorkloadIdentityPool(
        name,
        workload_identity_pool_id=keywords.parse("pool_id", pool_id, trusts.google_id),
        project=keywords.optional("project", project, gke.project_id),
        opts=opts,
    )
    return gcp.iam.WorkloadIdentityPoolProvider(
        name,
        workload_identity_pool_id=pool.workload_identity_pool_id,
        workload_identity_pool_provider_id="oidc",
        project=pool.project,
        oidc={"issuer_uri": issuer},
        attribute_mapping=lift(trusts.google_mapping, system, mapped),
        attribute_condition=condition,
        opts=opts,
    )
