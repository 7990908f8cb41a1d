from collections.abc import Mapping

import pulumi
from pulumi import Input

from kubeauth.azure.assignments import Assignments, Grant
from kubeauth.azure.credentials import Credentials
from kubeauth.azure.managed_identity import IdentitySettings, ManagedIdentity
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
from kubeauth.component.plain_grants import PlainGrant
from kubeauth.facts.ci import clouds, job_lines, trusts


class AzureCiIdentity(CiIdentity, ManagedIdentity):
    """A managed identity that CI jobs log in as with their OIDC tokens.

    :param resource_group_name: The identity's resource group.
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
    :param issuer_url: The issuer, exactly as the tokens spell it. Default: that of github.com or gitlab.com.
    :param subscription_id: The subscription that the job selects, in the output `workflow`. The identity
        needs a role in it. Default: the identity's own.
    :param audience: The audience of the tokens. Default: `"api://AzureADTokenExchange"`.
    :param grants: Permissions from the module `grants`, in a dict with keys of your choice. Each can also be
        plain data: the function's name, with its arguments. Default: none.
    :param identity_name: The identity's exact name. Default: `name` and a random suffix. One that is deployed
        or adopted keeps its name.
    :param location: The identity's region. Default: the provider's, or else the resource group's. One that is
        deployed or adopted keeps its region.
    :param tags: The identity's tags. Default: none.
    :param children: Options, overrides and adoption for `identity`, `credentials/KEY` and `grants/KEY`.
        Default: none.
    """

    def __init__(
        self,
        name: str,
        *,
        resource_group_name: Input[str],
        github: GitHubJobs | None = None,
        gitlab: GitLabJobs | None = None,
        oidc: OidcJobs | None = None,
        also_trust: FurtherJobs | None = None,
        trust_key: str = MAIN,
        issuer_url: Input[str] | None = None,
        subscription_id: Input[str] | None = None,
        audience: Input[str] = clouds.AZURE_AUDIENCE,
        grants: Mapping[str, Grant | PlainGrant] | None = None,
        identity_name: Input[str] | None = None,
        location: Input[str] | None = None,
        tags: Input[Mapping[str, Input[str]]] | None = None,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:AzureCiIdentity", name, opts)
        keywords = self._keywords
        trusted = TrustedJobs.parse(keywords, also_trust, github=github, gitlab=gitlab, oidc=oidc)
        if issuer_url is None and trusted.system.issuer is None:
            keywords.refuse("issuer_url", "is missing", "Give the `iss` claim of the jobs' tokens.")
        issuer = keywords.parse(
            "issuer_url",
            trusted.system.issuer if issuer_url is None else issuer_url,
            lambda url: trusted.system.check_issuer(trusts.issuer_url(url)),
        )
        settings = IdentitySettings.parse(keywords, name, resource_group_name, identity_name, location, tags)
        audience = keywords.parse("audience", audience, trusts.azure_audience)
        subscription = keywords.optional("subscription_id", subscription_id, trusts.azure_subscription)
        subjects = trusted.by_key(trust_key, trusts.azure_subject)
        credentials = Credentials(
            keywords, {key: [issuer, each] for key, each in subjects.items()}, "subject"
        )
        granted = Assignments(keywords, "grants", grants)
        parts = Children(keywords, children, ["identity", *credentials.child_keys, *granted.child_keys])

        outputs = self._declare_identity(name, parts, settings, credentials, audience, granted)
        if subscription is None:
            subscription = self.identity.id.apply(lambda id: id and id.split("/")[2])
        self._finish(
            trusted, audience, job_lines.azure, self.client_id, self.tenant_id, subscription, outputs=outputs
        )
