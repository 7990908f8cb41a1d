"""What every CI identity has, on any cloud: the jobs that it trusts, and the lines that they log in with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict, TypeVar

from pulumi import Input, Output

from kubeauth.component.keyed import MAIN, Entry, entries, stable_key
from kubeauth.component.keywords import Keywords
from kubeauth.component.lineage import Component
from kubeauth.component.outputs import is_pending, lift
from kubeauth.facts import values
from kubeauth.facts.ci.trusted_jobs import OIDC, SYSTEMS, Jobs, System

T = TypeVar("T")


class _RepositoryJobs(TypedDict, total=False):
    branch: Input[str]
    tag: Input[str]
    branch_pattern: Input[str]
    """With `*` and `?`, which only AWS can match."""
    tag_pattern: Input[str]
    any_job: Input[bool]
    """Every job of the repository, whoever pushed its branch."""
    subject_template: Input[Sequence[Input[str]]]
    """If the repository has customized its tokens' subject: the claims that this is made of."""
    claims: Input[Mapping[str, Input[str]]]
    """Further claims that a token must have, such as those of the template."""


class GitHubJobs(_RepositoryJobs, total=False):
    """Jobs of GitHub Actions: a repository, and which of its jobs."""

    repository: Input[str]
    """`OWNER/NAME`, in upper and lower case as GitHub shows it."""
    environment: Input[str]
    """Jobs in this environment. If you also give a branch or a tag, a job must match both."""
    pull_requests: Input[bool]
    owner_id: Input[str]
    """With `repository_id`, for a repository whose subjects have immutable ids."""
    repository_id: Input[str]


class GitLabJobs(_RepositoryJobs, total=False):
    """Jobs of GitLab CI: a project, and which of its jobs."""

    project: Input[str]
    """Its path, with any subgroups."""


class OidcJobs(TypedDict, total=False):
    """Jobs of another issuer, by the claims of their tokens."""

    subject: Input[str]
    subject_pattern: Input[str]
    """With `*` and `?`, which only AWS can match."""
    claims: Input[Mapping[str, Input[str]]]
    """On Google, one claim in place of the subject."""


FurtherJobs = Sequence[GitHubJobs | GitLabJobs | OidcJobs] | Mapping[str, GitHubJobs | GitLabJobs | OidcJobs]


@dataclass(frozen=True)
class TrustedJobs:
    """The keywords that all CI identities share, checked."""

    keywords: Keywords
    system: System
    given: Sequence[tuple[Entry, Input[Jobs]]]
    """The identity's own come first."""

    @classmethod
    def parse(cls, keywords: Keywords, also_trust: object, **by_system: object) -> "TrustedJobs":
        keyword = keywords.at_most_one(**by_system)
        if keyword is None:
            keywords.refuse("github", "is missing", "Give it, or gitlab, or oidc for another issuer.")
        system = SYSTEMS[keyword]
        keys = [key for key in system.parsers if key not in system.required]
        fields = keywords.plain(
            keyword, by_system[keyword], lambda each: values.record(each, system.required, keys)
        )
        own = Entry(keyword, None, fields)
        parsed = own.parsed(keywords, system.parsers)
        given = [(own, keywords.derive(keyword, system.jobs, parsed))]
        for entry in entries(keywords, "also_trust", also_trust, optional=list(system.parsers)):
            whole = keywords.plain(
                entry.at, entry.parsed(keywords, system.parsers), partial(system.inherited, parsed)
            )
            given.append((entry, keywords.derive(entry.at, system.jobs, whole)))
        return cls(keywords, system, given)

    def each(self, spell: Callable[..., T], *inputs: Any) -> list[Input[T]]:
        """What `spell` makes of each entry's jobs and `inputs`. If it refuses, the error names the entry."""
        return [self.keywords.derive(entry.at, spell, jobs, *inputs) for entry, jobs in self.given]

    def by_key(self, trust_key: object, spell: Callable[..., T], *inputs: Any) -> dict[str, Input[T]]:
        """Like `each`, for a cloud on which each entry is a resource."""
        keys = [self.keywords.plain("trust_key", trust_key, stable_key)]
        for entry, _ in self.given[1:]:
            key = entry.key or self._key_of(entry)
            if key in keys:
                self.keywords.refuse(entry.at, "has the key of another entry", "Give each its own key.")
            keys.append(key)
        return dict(zip(keys, self.each(spell, *inputs), strict=True))

    def _key_of(self, entry: Entry) -> str:
        if is_pending(entry.fields):
            self.keywords.refuse(
                entry.at,
                "holds an Output, which cannot name a resource",
                "Give a dict with a stable key for each entry.",
            )
        fields = entry.parsed(self.keywords, self.system.parsers)
        spelled = ",".join(f"{field}={value}" for field, value in fields.items())
        return spelled.replace("@", "%40").replace("::", ":") or MAIN


class CiIdentity(Component):
    """The base of the identities for CI jobs."""

    audience: Output[str]
    """The audience that a job must request for its token."""
    workflow: Output[str] | None
    """Login steps to paste into the job, in a GitHub workflow or `.gitlab-ci.yml`. None with `oidc`."""

    def _finish(
        self,
        trusted: TrustedJobs,
        audience: Input[str],
        lines: Callable[..., str],
        *inputs: Any,
        outputs: Mapping[str, Any],
    ) -> None:
        """`lines` is a function of `job_lines`, and `inputs` are its last arguments."""
        self.audience, self.workflow = Output.from_input(audience), None
        if trusted.system is not OIDC:
            own = trusted.given[0][1]
            self.workflow = Output.from_input(lift(partial(lines, trusted.system), own, audience, *inputs))
        self.register_outputs({**outputs, "audience": self.audience, "workflow": self.workflow})
