"""From a service account's token, through its cluster's OIDC provider, to a role."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from kubeauth.check.answers import YES, Answer, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws import tokens
from kubeauth.check.graph.aws.iam import Iam
from kubeauth.check.graph.aws.logins import AwsLogin
from kubeauth.check.graph.aws.pod_identity import PodIdentityLogin
from kubeauth.check.graph.aws.trust import Obstacle, Token, WebTrust, name_that_fits, tested_values
from kubeauth.check.graph.kubernetes.near_misses import Unlinked
from kubeauth.check.graph.kubernetes.strays import strays
from kubeauth.check.graph.links import Link, guess
from kubeauth.check.graph.logins import Unreached, in_agreement
from kubeauth.check.graph.operators.uses import all_uses
from kubeauth.check.model.aws import IamRole, OidcProvider, conditions_of, without_scheme
from kubeauth.check.model.clusters import NOWHERE, Cluster
from kubeauth.check.model.kubernetes import ServiceAccount, Workload
from kubeauth.check.values import ABSENT, ELSEWHERE, Absent, Hidden, Known, Value
from kubeauth.facts.addons.aws import eks_webhook
from kubeauth.facts.aws import arns, irsa
from kubeauth.facts.aws.iam_conditions import like
from kubeauth.facts.kubernetes import names
from kubeauth.facts.pulumi.state import OPAQUE

_SUBJECT = re.compile(r"system:serviceaccount:([^:]+)(?::([^:]+))?")
_VAGUE = re.compile(rf"[*?]|{OPAQUE}")
"""In a subject that expects no account in particular."""


@dataclass(eq=False)
class Attempt:
    """A token at a role."""

    graph: Graph
    role: IamRole
    provider: arns.OidcProvider
    subject: str
    audience: Value[str]
    is_made: bool
    """False if no container is known to use a token with this audience."""

    @property
    def _token(self) -> Token:
        return Token(self.provider, self.subject, self.audience.spelled)

    @cached_property
    def answer(self) -> Answer:
        return self.graph.part(WebTrust, self.role).admits(self._token)

    @cached_property
    def obstacles(self) -> list[Obstacle]:
        return self.graph.part(WebTrust, self.role).obstacles(self._token) if self.answer.is_no else []

    @property
    def registration(self) -> OidcProvider | None:
        return self.graph.part(_registration, self.provider)


def _registration(graph: Graph, provider: arns.OidcProvider) -> OidcProvider | None:
    """The declaration says more than a read of it."""
    named = graph.part(Iam).oidc_providers.named(provider.issuer)
    here = [
        each
        for each in named
        if not (each.arn.equals(provider.arn) & each.home.account.equals(provider.account)).is_no
    ]
    return min(here, key=lambda each: each.resource.external, default=None)


@dataclass(eq=False)
class IrsaLogin(AwsLogin):
    annotation = irsa.ROLE_ANNOTATION
    trusted_by: IamRole | None = None
    """A role that trusts the account, which names none."""

    @classmethod
    def find(cls, graph: Graph) -> Iterator["IrsaLogin"]:
        astray, trusted = strays(graph, irsa.ROLE_ANNOTATION), graph.part(_trusted_accounts)
        for account in dict.fromkeys([*graph.objects.accounts, *astray]):
            if PodIdentityLogin.of(graph, account):
                continue
            login = cls(graph, account)
            if isinstance(account.annotations, Hidden):
                # They say nothing of the cloud, unless they were made from a role.
                yield from [login] if login.role_link else []
            elif not isinstance(login.role_arn, Absent) or account in astray:
                yield login
            elif account in trusted and account.is_complete and not _has_own_role(login, trusted[account]):
                yield cls(graph, account, trusted[account])

    @classmethod
    def trial(
        cls, graph: Graph, account: ServiceAccount, role: IamRole, audience: str | None = None
    ) -> "IrsaLogin":
        """The login that the account's token would have with this role."""
        login = cls(graph, account)
        login.role_link, login.is_injected = Link(role), True
        if audience:
            login.audiences = [(Known(audience), True)]
        return login

    @cached_property
    def is_injected(self) -> bool:
        """Whether the webhook gives its pods a token."""
        return not isinstance(self.account.annotations[irsa.ROLE_ANNOTATION], Absent)

    @cached_property
    def own_roles(self) -> list[tuple[Workload, Value[str]]]:
        return tokens.own_roles(self.workloads)

    @cached_property
    def injected_audience(self) -> Value[str]:
        given = self.account.annotations[irsa.AUDIENCE_ANNOTATION]
        usual = irsa.AUDIENCE if isinstance(given, Absent) else eks_webhook.API_SERVER_AUDIENCE
        return given.or_else(usual) if self.is_injected else ABSENT

    @cached_property
    def token_files(self) -> list[tokens.TokenFile]:
        return list(tokens.token_files(self.workloads, eks_webhook.IRSA, self.injected_audience))

    @cached_property
    def role_arn(self) -> Value[str]:
        if self.is_injected or not self.own_roles:
            return self.account.annotations[irsa.ROLE_ANNOTATION]
        return self.own_roles[0][1]

    def is_its_role(self, arn: Value[str]) -> bool:
        found = self.graph.part(Iam).role(arn)
        is_linked = found and self.role_link and found.item is self.role and found.answer.is_yes
        return arn is self.role_arn or arn.equals(self.role_arn).is_yes or bool(is_linked)

    @cached_property
    def names_one_role(self) -> Answer:
        """Of an account without the annotation."""
        are_all = {workload for workload, _ in self.own_roles} == set(self.workloads)
        if not self.own_roles:
            raise Unreached
        if are_all and all(self.is_its_role(arn) for _, arn in self.own_roles):
            return YES
        return unknown("its workloads do not all name the same role")

    @property
    def is_role_used(self) -> bool:
        """Also by the same account in another overlay, where the role's ARN is filled in later."""
        namesakes = self.graph.objects.at("ServiceAccount", *(each.spelled for each in self.account.address))
        return self.trusted_by in self.graph.part(used_roles) or any(
            each.annotations[irsa.ROLE_ANNOTATION].is_unfilled for each in namesakes
        )

    @property
    def is_guess(self) -> bool:
        is_own = bool(self.own_roles) and not self.is_injected
        is_unclear = is_own and (not self.names_one_role.is_yes or bool(self.may_be_elsewhere))
        return super().is_guess or is_unclear or isinstance(self.account.annotations, Hidden)

    @cached_property
    def audiences(self) -> list[tuple[Value[str], bool]]:
        """Of each token that its pods get, and whether a container is known to use that."""
        found: dict[str, tuple[Value[str], bool]] = {}
        injected = self.injected_audience
        if self.is_injected:
            is_shown = any(each.containers for each in self.workloads)
            is_used = not (is_shown or self.graph.part(Unlinked).may_hide_pods_of(self.account))
            found[injected.spelled] = (injected, is_used)
        for each in self.token_files:
            if isinstance(each.audience, Known) or each.audience is injected:
                found[each.audience.spelled] = (each.audience, True)
        return list(found.values())

    @cached_property
    def cluster(self) -> Link[Cluster] | None:
        if found := self.graph.clusters.assumed(self.account.place, "aws"):
            return found
        trusted = self.graph.part(_trusted_clusters).get(self.account)
        return guess(trusted, "the input does not name its cluster") if trusted else None

    @cached_property
    def issuer(self) -> Value[str]:
        """As condition keys spell it."""
        cluster = self.cluster.item if self.cluster else None
        return without_scheme(cluster.issuer) if cluster and cluster.cloud == "aws" else ELSEWHERE

    @cached_property
    def providers(self) -> list[arns.OidcProvider]:
        """Those through which the account's tokens might come."""
        role, issuer = self.role, self.issuer
        named = role.trusted_providers
        own = [arns.OidcProvider(arns.partition_of(role.spelled_arn), role.account.spelled, issuer.spelled)]
        if not issuer.is_definite:
            return named or own
        return (
            [each for each in named if each.issuer == issuer.spelled]
            or [each for each in named if each.issuer == irsa.dual_stack_issuer(issuer.spelled)]
            or [each for each in named if issuer.equals(each.issuer).is_unknown]
            or (named if self.cluster and self.cluster.is_guess else [])
            or own
        )

    @property
    def subject(self) -> str:
        return self.account.subject

    @cached_property
    def attempts(self) -> list[Attempt]:
        """One for each audience. With no cluster to go by, the closest issuer is taken to be meant."""
        role = self.role
        if not (isinstance(role.trust, Known) and self.audiences):
            raise Unreached

        def closeness(attempt: Attempt) -> tuple[bool, bool, bool, int, bool]:
            is_at_home = not role.account.equals(attempt.provider.account).is_no
            answer = attempt.answer
            may_work = is_at_home and not answer.is_no
            return may_work, answer.is_yes, answer.is_unknown, -len(attempt.obstacles), is_at_home

        rivals = (
            [Attempt(self.graph, role, each, self.subject, *audience) for each in self.providers]
            for audience in self.audiences
        )
        return [max(each, key=closeness) if each[1:] else each[0] for each in rivals]

    @cached_property
    def admitted(self) -> list[Attempt]:
        """The attempts that the trust policy does not refuse."""
        if found := [each for each in self.attempts if not each.answer.is_no]:
            return found
        raise Unreached


def _trusted_clusters(graph: Graph) -> dict[ServiceAccount, Cluster]:
    """For each account that names no cluster, the one among the declared that its role trusts."""
    by_issuer = defaultdict(list)
    for cluster in graph.clusters.of_cloud("aws"):
        if cluster.issuer.is_definite:
            by_issuer[without_scheme(cluster.issuer).spelled].append(cluster)
    chosen: dict[ServiceAccount, Cluster] = {}
    for login in IrsaLogin.all(graph):
        if login.account.place.ambient and login.role_link:
            issuers = {each.issuer for each in login.role.trusted_providers} & by_issuer.keys()
            if len(issuers) == 1:
                chosen[login.account] = min(by_issuer[issuers.pop()], key=_is_only_read)
    return {each: chosen[each] for each in in_agreement({each: (one, one) for each, one in chosen.items()})}


def _is_only_read(cluster: Cluster) -> bool:
    return bool(cluster.resource and cluster.resource.external)


def _has_own_role(login: IrsaLogin, role: IamRole) -> bool:
    if login.account in login.graph.part(_named_by_operators).get(role, ()):
        return True
    return any(not isinstance(each.variable(irsa.ROLE_VARIABLE), Absent) for each in login.workloads)


def _named_by_operators(graph: Graph) -> dict[IamRole, set[ServiceAccount]]:
    """The roles that an operator asks for with an account's token, which then needs no annotation."""
    found = defaultdict(set)
    for use in graph.part(all_uses):
        if use.cloud == "aws" and (role := graph.part(Iam).role(use.identity)):
            found[role.item].add(use.account)
    return found


def used_roles(graph: Graph) -> set[IamRole]:
    logins = (*IrsaLogin.all(graph), *PodIdentityLogin.all(graph))
    return {role for login in logins if login.role_link for role in login.roles}


def trusts_cluster(graph: Graph, role: IamRole, provider: arns.OidcProvider) -> bool:
    """Other issuers, such as GitHub's, come through OIDC providers too."""
    return bool(provider.eks_region) or bool(graph.part(_subjects, role)) or role in graph.part(used_roles)


def _subjects(graph: Graph, role: IamRole) -> list[tuple[str, str, str]]:
    """The issuer, the namespace and the name of each account that the role names, maybe by a pattern."""
    return [
        (key.removesuffix(":sub"), match[1], match[2] or "*")
        for statement in role.allowing
        for operator, key, expected in conditions_of(statement)
        if key.endswith(":sub") and "Not" not in operator
        for subject in expected
        if (match := _SUBJECT.fullmatch(str(subject))) and (match[2] or "*" in match[1])
    ]


def _declared(
    graph: Graph, role: IamRole, issuer: str, namespace: str, name: str
) -> Iterator[ServiceAccount]:
    """The accounts that a subject means."""
    for account in graph.objects.at("ServiceAccount", namespace, name):
        cluster = graph.clusters.at(account.place, "aws")
        is_elsewhere = cluster and (cluster.cloud != "aws" or not may_issue(cluster, issuer))
        if not (is_elsewhere or account.resource.source.is_another_stack_of(role.resource.source)):
            assert isinstance(account, ServiceAccount)
            yield account


def may_issue(cluster: Cluster, issuer: str) -> bool:
    is_dual_stack = irsa.dual_stack_issuer(without_scheme(cluster.issuer).spelled) == issuer
    return is_dual_stack or not cluster.issuer.equals(f"https://{issuer}").is_no


def _trusted_accounts(graph: Graph) -> dict[ServiceAccount, IamRole]:
    roles = reversed(graph.all(IamRole))
    return {
        account: role
        for role in roles
        for each in graph.part(_subjects, role)
        for account in _declared(graph, role, *each)
    }


@dataclass(eq=False)
class ExpectedIrsaLogin(IrsaLogin):
    """A role that trusts an account of which no input shows that it uses the role."""

    is_expected = True
    issuer_name: str = ""

    @classmethod
    def find(cls, graph: Graph) -> Iterator["ExpectedIrsaLogin"]:
        users: dict[IamRole, list[ServiceAccount]] = defaultdict(list)
        for login in (*IrsaLogin.all(graph), *PodIdentityLogin.all(graph)):
            if login.role_link:
                users[login.role].append(login.account)
        for role, accounts in graph.part(_named_by_operators).items():
            users[role] += accounts
        for role in graph.all(IamRole) if not graph.model.running else ():
            if not role.resource.external:
                for issuer, namespace, name in _unmet_subjects(graph, role, users[role]):
                    account = ServiceAccount.referred_to(
                        role, role.trust.instead(namespace), role.trust.instead(name), NOWHERE
                    )
                    yield cls(graph, account, role, issuer)

    @property
    def key(self) -> Hashable:
        return self.resource, self.account.title

    @cached_property
    def role_link(self) -> Link[IamRole] | None:
        return Link(self.trusted_by) if self.trusted_by else None

    @cached_property
    def subject(self) -> str:
        """For a pattern, an account that the rest of the policy admits too, if it names one."""
        pattern, role = self.account.subject, self.role
        if name_that_fits(pattern) == pattern:
            return pattern
        tests = [each for one in role.statements for each in conditions_of(one) if each.key.endswith(":sub")]
        if any(pattern in each.values for each in tests if "Like" not in each.operator):
            return name_that_fits(pattern)
        named = (f"x:{value}".split(":")[-2:] for each in tests for value in each.values)
        subjects = (name_that_fits(names.service_account_subject(*each)) for each in named)
        fitting = [
            name_that_fits(pattern),
            *islice((each for each in subjects if like(pattern, each, None)), 10),
        ]
        trust, audience = self.graph.part(WebTrust, role), self.audiences[0][0].spelled
        tried = (Token(provider, each, audience) for each in fitting for provider in self.providers)
        return next((each.subject for each in tried if not trust.admits(each).is_no), fitting[0])

    @cached_property
    def audiences(self) -> list[tuple[Value[str], bool]]:
        """The account may ask for any, so only a trust policy that tests for one alone makes it certain."""
        keys = (f"{each}:aud".lower() for each in (self.issuer_name, *(one.issuer for one in self.providers)))
        tested = {value for key in keys for value in tested_values(self.role, key)}
        is_usual = not tested or any(like(each.lower(), irsa.AUDIENCE, None) for each in tested)
        audience = irsa.AUDIENCE if is_usual else name_that_fits(min(tested))
        return [(self.role.trust.instead(audience), tested == {audience})]

    @cached_property
    def providers(self) -> list[arns.OidcProvider]:
        named = self.role.trusted_providers
        own = arns.OidcProvider(
            arns.partition_of(self.role.spelled_arn), self.role.account.spelled, self.issuer_name
        )
        return [each for each in named if each.issuer == self.issuer_name] or named or [own]


def _unmet_subjects(graph: Graph, role: IamRole, users: list[ServiceAccount]) -> list[tuple[str, str, str]]:
    subjects = graph.part(_subjects, role)
    if not subjects:
        return (
            [] if users else [(each.issuer, "*", "*") for each in role.trusted_providers if each.eks_region]
        )
    declared = {each: list(_declared(graph, role, *each)) for each in subjects}
    # An account that names the role and is not among these is what the subjects are meant for.
    if not set(users) <= {account for accounts in declared.values() for account in accounts}:
        return []
    return [
        subject
        for subject, accounts in declared.items()
        if not any(AwsLogin.of(graph, each) or isinstance(each.annotations, Hidden) for each in accounts)
        and graph.part(_named_by_operators).get(role, set()).isdisjoint(accounts)
        and not (users and _VAGUE.search("".join(subject[1:])))
    ]
