from collections.abc import Mapping

import pulumi
from pulumi import Input

from kubeauth.component.bases.ci_identity import (
    CiIdentity,
    FurtherJobs,
    GitHubJobs,
    GitLabJobs,
    OidcJobs,
    TrustedJobs,
)
from kubeauth.component.children import Child, Children
from kubeauth.component.keyed import MAIN
from kubeauth.component.outputs import lift
from kubeauth.component.plain_grants import PlainGrant
from kubeauth.facts.ci import clouds, job_lines, trusts
from kubeauth.gcp.grant import Grant
from kubeauth.gcp.identity import Access, GoogleIdentity
from kubeauth.gcp.members import Grantee


class GoogleCiIdentity(CiIdentity, GoogleIdentity):
    """Google roles for CI jobs, granted directly or through a Google service account.

    :param workload_identity_provider: The `name` of a pool's provider for the CI system's issuer, such as
        `create_ci_provider` makes. It must map `google.subject` to `assertion.sub`.
    :param github: The jobs of GitHub Actions to trust: a `repository`, and an `environment`, `branch`, `tag`
        or `pull_requests`. Default: none.
    :param gitlab: Instead, the jobs of GitLab CI: a `project`, and a `branch` or `tag`. Default: none.
    :param oidc: Instead, the jobs of another issuer, by their claims. Default: none.
    :param also_trust: Further jobs of the same issuer, in the form of `github`, `gitlab` or `oidc`, like
        `[{"tag": "v1"}]`. An entry takes what it leaves out, such as the repository, from that keyword. If it
        names a branch, a tag or the like, that replaces the keyword's choice of jobs. A list, or a dict with
        keys of your choice. Use a dict if an entry holds an Output. Default: none.
    :param trust_key: The key of the jobs in `github`, `gitlab` or `oidc`. When you move an entry of
        `also_trust` there, give that entry's key, so that nothing changes in the cloud. Default: `"main"`.
    :param audience: The audience of the tokens, for a provider that lists its own. Default: its URL.
    :param grants: Permissions from the module `grants`, in a dict with keys of your choice. Each can also be
        plain data: the function's name, with its arguments. Default: none.
    :param impersonate: Act as a Google service account, which gets the grants. Default: False.
    :param google_account_email: The address of an existing Google service account to act as. Default: one is
        made.
    :param google_account_id: The exact id of the Google service account to create. Default: `name` and a
        suffix that differs by stack. One that is deployed or adopted keeps its id.
    :param google_account_project: That Google service account's project. Default: the provider's. One that is
        deployed or adopted keeps its project.
    :param description: That Google service account's description. Default: none.
    :param children: Options, overrides and adoption for `grants/KEY`, `google_account` and `impersonation`;
        for jobs whose key ENTRY is not `main`, `grants/KEY@ENTRY` or `impersonation@ENTRY`. Default: none.
    """

    def __init__(
        self,
        name: str,
        *,
        workload_identity_provider: Input[str],
        github: GitHubJobs | None = None,
        gitlab: GitLabJobs | None = None,
        oidc: OidcJobs | None = None,
        also_trust: FurtherJobs | None = None,
        trust_key: str = MAIN,
        audience: Input[str] | None = None,
        grants: Mapping[str, Grant | PlainGrant] | None = None,
        impersonate: bool = False,
        google_account_email: Input[str] | None = None,
        google_account_id: Input[str] | None = None,
        google_account_project: Input[str] | None = None,
        description: Input[str] | None = None,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:GoogleCiIdentity", name, opts)
        keywords = self._keywords
        trusted = TrustedJobs.parse(keywords, also_trust, github=github, gitlab=gitlab, oidc=oidc)
        provider = keywords.parse(
            "workload_identity_provider", workload_identity_provider, trusts.google_provider
        )
        audience = keywords.optional("audience", audience, trusts.google_audience)
        jobs = trusted.by_key(trust_key, trusts.google_member, provider)
        access = Access.parse(
            keywords,
            grants,
            impersonate,
            google_account_email,
            google_account_id,
            google_account_project,
            description,
        )
        parts = Children(keywords, children, access.child_keys(jobs))

        self._grant(name, parts, access, {key: Grantee(each, each) for key, each in jobs.items()}, trust_key)
        if audience is None:
            audience = lift(lambda name: clouds.google_audiences(name)[0], provider)
        outputs = {"member": self.member}
        self._finish(
            trusted, audience, job_lines.google, provider, self.google_account_email, outputs=outputs
        )
