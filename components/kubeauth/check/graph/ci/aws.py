"""From a job's token, through an OIDC provider, to a role."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from kubeauth.check.answers import NO, Answer, any_of
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.guesses import decide
from kubeauth.check.graph.aws.iam import Iam
from kubeauth.check.graph.aws.trust import name_that_fits, tested_values
from kubeauth.check.graph.ci.logins import CiLogin, ExpectedCiLogin
from kubeauth.check.graph.ci.subjects import GITHUB, SYSTEMS, System, system_of
from kubeauth.check.graph.ci.tokens import Claims, is_issuer, issuer_of
from kubeauth.check.graph.links import Link
from kubeauth.check.model.aws import IamRole, OidcProvider, conditions_of, principals_of
from kubeauth.check.model.ci import CiJob
from kubeauth.check.resources import Resource
from kubeauth.check.values import Known, Value
from kubeauth.facts.aws import arns, irsa
from kubeauth.facts.aws.iam_evaluation import Decision, Principal, Request, evaluate
from kubeauth.facts.ci import gitlab

Statement = dict[str, Any]


class CiRole:
    """A role's trust policy, for CI jobs. Get it with `graph.part(CiRole, role)`."""

    def __init__(self, graph: Graph, role: IamRole):
        self._graph, self.role, self.resource = graph, role, role.resource
        conditions = [each for statement in role.statements for each in conditions_of(statement)]
        self.texts = list(dict.fromkeys(str(value) for each in conditions for value in each.values))
        self._keys = [each.key for each in conditions]

    @cached_property
    def systems(self) -> dict[arns.OidcProvider, System]:
        """By the provider that it trusts. If that is hidden, the condition keys tell."""
        named = self.role.trusted_providers
        if not named and any(principals_of(each, "Federated") for each in self.role.allowing):
            named = [self.at_home(each.rpartition(":")[0]) for each in self._keys]
        return {each: system for each in named if (system := system_of(each.issuer, self.texts))}

    def at_home(self, issuer: str) -> arns.OidcProvider:
        return arns.OidcProvider(arns.partition_of(self.role.spelled_arn), self.role.account.spelled, issuer)

    def is_issuer(self, job: CiJob, provider: arns.OidcProvider) -> Answer:
        return is_issuer(job, self.role.trust.instead(f"https://{provider.issuer}"))

    def provider_for(self, job: CiJob) -> arns.OidcProvider:
        return self._graph.part(_provider_for, self, job)

    def registration(self, provider: arns.OidcProvider) -> OidcProvider | None:
        named = self._graph.part(Iam).oidc_providers.named(provider.issuer)
        here = [each for each in named if not each.home.account.equals(provider.account).is_no]
        return min(
            here, key=lambda each: (each.arn.spelled != provider.arn, each.resource.external), default=None
        )

    def admits(
        self, job: CiJob, claims: Claims, statements: Sequence[Statement] = (), *, every_claim: bool = False
    ) -> Answer:
        if not isinstance(self.role.trust, Known):
            return self.role.trust.is_set()
        provider, system = self.provider_for(job), SYSTEMS[job.system]
        is_hosted = system is GITHUB or provider.issuer == gitlab.HOST
        keys = {*claims} if every_claim else {*system.aws_claims} if is_hosted else {"aud", "sub"}
        return any_of(
            self.allows(provider, [provider.arn], {**claims, "aud": each.spelled}, keys, statements)
            for each in job.audiences.each()
        )

    def admits_for_any_audience(
        self, provider: arns.OidcProvider, claims: Claims, accepted: Sequence[str] = ()
    ) -> Answer:
        """A job asks for whichever it likes, or for one of `accepted`."""
        role, keys = self.role, {*self.systems[provider].aws_claims}
        named = [each for statement in role.allowing for each in principals_of(statement, "Federated")]
        return any_of(
            self.allows(
                provider, [provider.arn] if role.trusted_providers else named, {**claims, "aud": each}, keys
            )
            for each in accepted or [*map(name_that_fits, tested_values(role, ":aud"))][:3] or [irsa.AUDIENCE]
        )

    def allows(
        self,
        provider: arns.OidcProvider,
        principals: Sequence[str],
        claims: Claims,
        keys: set[str],
        statements: Sequence[Statement] = (),
    ) -> Answer:
        """`keys` are the claims that STS is taken to pass on."""
        trust = self.role.trust
        assert isinstance(trust, Known)
        context = {f"{provider.issuer}:{key}": claims[key] for key in keys & claims.keys()}
        request = Request(irsa.ACTION, "*", context, Principal("Federated", tuple(principals)))
        policies = [{**trust.value, "Statement": statements or self.role.statements}]
        return decide(
            trust.placeholders,
            lambda guesses: evaluate(policies, replace(request, doubt=guesses)) is Decision.ALLOW,
            lambda key: (
                key.startswith(("aws:", "sts:"))
                or key.endswith((":amr", ":oaud"))
                or trust.placeholders.is_in(key)
            ),
        )

    def obstacles(self, job: CiJob, claims: Claims) -> list[tuple[str, str, list[Any]]]:
        """Of the nearest statement: `Action`, `Principal` or an operator; the key; and the values."""

        def of(statement: Statement) -> Iterator[tuple[str, str, list[Any]]]:
            anyone = {"Effect": "Allow", "Action": "*", "Principal": "*"}
            for element in (each for each in ("Principal", "Action") if each in statement):
                if self.admits(job, claims, [anyone | {element: statement[element]}]).is_no:
                    yield element, "", [each.spelled for each in Known(statement)[element].leaves()]
            for operator, key, values in conditions_of(statement):
                if self.admits(job, claims, [anyone | {"Condition": {operator: {key: values}}}]).is_no:
                    yield operator, key, values

        each_one = (list(of(each)) for each in self.role.allowing)
        return min(each_one, key=lambda found: (sum(not each[1] for each in found), len(found)), default=[])


def _provider_for(graph: Graph, gate: CiRole, job: CiJob) -> arns.OidcProvider:
    fitting = [each for each in gate.role.trusted_providers if not gate.is_issuer(job, each).is_no]
    own = gate.at_home(issuer_of(job).removeprefix("https://"))
    return max(
        fitting, key=lambda each: (gate.is_issuer(job, each).is_yes, each in gate.systems), default=own
    )


def _trusts_only_eks(role: IamRole) -> bool:
    return bool(role.trusted_providers) and all(each.eks_region for each in role.trusted_providers)


def ci_roles(graph: Graph) -> list[CiRole]:
    roles = (each for each in graph.all(IamRole) if not (each.resource.external or _trusts_only_eks(each)))
    gates = (graph.part(CiRole, each) for each in roles)
    return [each for each in gates if each.systems]


@dataclass(eq=False)
class AwsCiLogin(CiLogin[CiRole]):
    cloud = "aws"

    def named(self, name: Value[str]) -> Link[CiRole] | None:
        iam = self.graph.part(Iam)
        found = iam.role(name)
        if not found and not name.is_literal and ":role/" in name.spelled:  # its account is a secret
            near = iam.namesake(name.spelled.rpartition("/")[2])
            answer = name.equals(near.spelled_arn) if near else NO
            found = Link(near, answer, is_guess=True) if near and answer.is_unknown else None
        return Link(self.graph.part(CiRole, found.item), found.answer, found.is_guess) if found else None

    def may_be_named(self) -> list[CiRole]:
        own = (each for each in self.graph.part(ci_roles) if self.system in each.systems.values())
        return (
            [] if self.name.is_literal else [e for e in own if not self.name.equals(e.role.spelled_arn).is_no]
        )

    @property
    def role(self) -> IamRole:
        return self.gate.role

    @property
    def provider(self) -> arns.OidcProvider:
        return self.gate.provider_for(self.job)


@dataclass(eq=False)
class ExpectedAwsCiLogin(ExpectedCiLogin):
    gate: CiRole

    @classmethod
    def find(cls, graph: Graph) -> Iterator["ExpectedAwsCiLogin"]:
        used = {each.gate for each in AwsCiLogin.all(graph) if each.is_linked}
        return (
            cls(graph, each) for each in graph.part(ci_roles) if each not in used and not graph.model.running
        )

    @property
    def resource(self) -> Resource:
        return self.gate.resource

    @property
    def provider(self) -> arns.OidcProvider:
        return next(iter(self.gate.systems))
