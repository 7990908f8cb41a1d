"""Trust policies that admit strangers."""

from collections.abc import Iterator

from kubeauth.check.answers import NO, Answer, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.irsa import trusts_cluster
from kubeauth.check.graph.aws.trust import admits, name_that_fits, tested_values
from kubeauth.check.model.aws import IamRole, conditions_of
from kubeauth.check.proofs import audit
from kubeauth.facts.aws import irsa
from kubeauth.facts.aws.arns import OidcProvider
from kubeauth.facts.aws.iam_evaluation import Request, Role
from kubeauth.facts.kubernetes import names

OPEN_TO_PODS = rule(
    "trust-open-to-every-pod",
    "error",
    "Every service account in the cluster can assume the role",
    symptom="None: anyone who can start a pod has the role.",
    fix="Add a condition on ISSUER:sub that names the service account.",
)
OPEN_TO_NAMESPACES = rule(
    "trust-open-to-every-namespace",
    "warning",
    "The role trusts a service account by name alone, in any namespace",
    symptom="None: anyone who can create a service account and a pod, in any namespace, has the role.",
    fix="Name the namespace in the condition on ISSUER:sub, or a prefix that only you can use.",
)
OPEN_TO_ACCOUNTS = rule(
    "trust-open-to-every-account",
    "error",
    "Every AWS account can assume the role",
    symptom="None: anyone who learns the ARN has the role.",
    fix="Name the trusted roles in Principal, or add a condition such as aws:PrincipalOrgID.",
)
_STRANGER = "arn:aws:iam::000000000001:role/kubeauth-stranger"
# They share no character and no length, so that a pattern such as `kube*` does not cover both by chance.
_STRANGE_NAMES = ("kubeauth-stranger", "0")
_STRANGERS_REQUEST = Role(_STRANGER, {}).as_caller(Request("sts:AssumeRole"))


@audit(IamRole)
def trust_admits_no_stranger(graph: Graph, role: IamRole) -> Iterator[Answer]:
    if not role.allowing or role.resource.external:
        return
    for provider in role.trusted_providers:
        if not _lists_its_subjects(role, provider) and trusts_cluster(graph, role, provider):
            yield _admits_only_named_accounts(role, provider)
    yield yes_if(not (_names_any_account(role) and _admits(role, _STRANGERS_REQUEST))).otherwise(
        OPEN_TO_ACCOUNTS,
        at=role.element("Principal"),
        expected="named principals",
        actual="'*', with no condition that a stranger fails",
    )


def _lists_its_subjects(role: IamRole, provider: OidcProvider) -> bool:
    """As most do, which spares trying strangers."""
    exact = ("StringEquals", f"{provider.issuer}:sub")
    return all(any(each[:2] == exact for each in conditions_of(statement)) for statement in role.allowing)


def _names_any_account(role: IamRole) -> bool:
    return any("*" in str(each.get("Principal", "*")) for each in role.allowing)


def _admits_only_named_accounts(role: IamRole, provider: OidcProvider) -> Answer:
    audiences = {irsa.AUDIENCE, *tested_values(role, ":aud")}

    def is_admitted_anywhere(name: str) -> bool:
        subjects = [names.service_account_subject(namespace, name) for namespace in _STRANGE_NAMES]
        return any(
            all(_admits(role, irsa.login_request(provider, each, audience)) for each in subjects)
            for audience in audiences
        )

    at = role.element("Condition")
    if all(map(is_admitted_anywhere, _STRANGE_NAMES)):
        actual = "none that another account fails"
        return NO.otherwise(OPEN_TO_PODS, at=at, expected="a test of the subject", actual=actual)
    patterns = [each for each in tested_values(role, ":sub") if "*" in each]
    wide = [each for each in patterns if is_admitted_anywhere(name_that_fits(each.rpartition(":")[2]))]
    return yes_if(not wide).otherwise(OPEN_TO_NAMESPACES, at=at.instead(wide), expected="a named namespace")


def _admits(role: IamRole, request: Request) -> bool:
    return admits(role, request, lambda _: False).is_yes
