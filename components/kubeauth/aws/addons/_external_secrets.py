from collections.abc import Sequence

from pulumi import Input

from kubeauth.aws.grant import Addon
from kubeauth.component.keywords import Keywords
from kubeauth.facts import values
from kubeauth.facts.aws import arns, aws_scopes
from kubeauth.facts.aws.aws_access import Statements, allow, decrypt_for
from kubeauth.facts.aws.aws_scopes import PARTITION


def external_secrets(
    *,
    region: Input[str],
    account: Input[str],
    secret_prefixes: Input[Sequence[Input[str]]] | None = None,
    parameter_paths: Input[Sequence[Input[str]]] | None = None,
    kms_key_arns: Input[Sequence[Input[str]]] | None = None,
    list_secrets: bool = True,
) -> Addon:
    """External Secrets Operator, reading only.

    :param region: The region of the secrets and parameters.
    :param account: The id of their AWS account.
    :param secret_prefixes: How the names of its secrets start, like `prod/shop/`. Default: none.
    :param parameter_paths: Where its parameters are, like `/prod/shop/`. Default: none.
    :param kms_key_arns: Their customer-managed KMS keys. It may decrypt nothing else with those. Default:
        none.
    :param list_secrets: Let it list the secrets of `region`, which `dataFrom.find` needs. IAM cannot limit
        that to some names. Default: True.
    """
    keywords = Keywords.of_function("addons.external_secrets")
    if secret_prefixes is None and parameter_paths is None:
        keywords.refuse("secret_prefixes", "is missing", "Give it, or parameter_paths, or both.")
    scope = (
        keywords.parse("region", region, arns.region),
        keywords.parse("account", account, aws_scopes.account),
        keywords.optional("secret_prefixes", secret_prefixes, values.set_of(aws_scopes.secret_prefix)) or [],
        keywords.optional("parameter_paths", parameter_paths, values.set_of(aws_scopes.parameter_path)) or [],
        keywords.optional("kms_key_arns", kms_key_arns, values.set_of(aws_scopes.key_arn)) or [],
    )
    may_list = keywords.plain("list_secrets", list_secrets, values.flag)
    return Addon(
        keywords.derive("kms_key_arns", _statements, *scope, may_list),
        namespace="external-secrets",
        service_account="external-secrets",
        source="https://github.com/external-secrets/external-secrets/blob/main/docs/provider/aws-secrets-manager.md",
    )


def _statements(
    region: str,
    account: str,
    prefixes: Sequence[str],
    paths: Sequence[str],
    keys: Sequence[str],
    may_list: bool,
) -> Statements:
    statements = []
    secrets = [f"arn:{PARTITION}:secretsmanager:{region}:{account}:secret:{each}*" for each in prefixes]
    folders = [f"arn:{PARTITION}:ssm:{region}:{account}:parameter{each.removesuffix('/')}" for each in paths]
    parameters = [f"{each}/*" for each in folders]
    if secrets:
        reads = "GetSecretValue DescribeSecret GetResourcePolicy ListSecretVersionIds"
        statements.append(allow("secretsmanager", reads, secrets))
    if secrets and may_list:
        # A batch returns only the secrets that GetSecretValue is allowed on.
        here = {"StringEquals": {"aws:RequestedRegion": region}}
        statements.append(allow("secretsmanager", "ListSecrets BatchGetSecretValue", "*", here))
    if parameters:
        statements += [
            allow("ssm", "GetParameter GetParameters", parameters),
            allow("ssm", "GetParametersByPath", [*folders, *parameters]),
        ]
    for resources in filter(None, (secrets, parameters)):
        statements += [each for key in keys for each in decrypt_for(resources, key)]
    return statements
