"""Access to data, for the `grants` of an IrsaRole or a PodIdentityRole. Each covers one resource."""

from collections.abc import Callable

from pulumi import Input

from kubeauth.aws.grant import Grant, bucket_scope
from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.facts.aws import arns, aws_access, aws_scopes
from kubeauth.facts.aws.aws_access import Statements

__all__ = [
    "assume_role",
    "dynamodb_read",
    "dynamodb_write",
    "key_decrypt",
    "key_use",
    "parameter_read",
    "registry_pull",
    "registry_push",
    "secret_read",
    "sns_publish",
    "sqs_receive",
    "sqs_send",
    "storage_read",
    "storage_write",
]


def storage_read(
    bucket: Input[str], *, prefix: Input[str] | None = None, whole_bucket: bool = False
) -> Grant:
    """List and read objects in S3.

    :param bucket: Its name or ARN.
    :param prefix: The folder to reach, like `reports/`. Default: none.
    :param whole_bucket: Reach every object, in place of a prefix. Default: False.
    """
    keywords = Keywords.of_function("grants.storage_read")
    return Grant(lift(aws_access.storage_read, *bucket_scope(keywords, bucket, prefix, whole_bucket)))


def storage_write(
    bucket: Input[str], *, prefix: Input[str] | None = None, whole_bucket: bool = False
) -> Grant:
    """List, read, write and delete objects in S3.

    :param bucket: Its name or ARN.
    :param prefix: The folder to reach, like `reports/`. Default: none.
    :param whole_bucket: Reach every object, in place of a prefix. Default: False.
    """
    keywords = Keywords.of_function("grants.storage_write")
    return Grant(lift(aws_access.storage_write, *bucket_scope(keywords, bucket, prefix, whole_bucket)))


def sqs_send(queue_arn: Input[str]) -> Grant:
    """Send messages to a queue."""
    return _on(aws_access.sqs_send, "queue_arn", queue_arn, aws_scopes.queue_arn)


def sqs_receive(queue_arn: Input[str]) -> Grant:
    """Receive and delete the messages of a queue."""
    return _on(aws_access.sqs_receive, "queue_arn", queue_arn, aws_scopes.queue_arn)


def sns_publish(topic_arn: Input[str]) -> Grant:
    """Publish to a topic."""
    return _on(aws_access.sns_publish, "topic_arn", topic_arn, aws_scopes.topic_arn)


def dynamodb_read(table_arn: Input[str]) -> Grant:
    """Read the items of a table and of its indexes."""
    return _on(aws_access.dynamodb_read, "table_arn", table_arn, aws_scopes.table_arn)


def dynamodb_write(table_arn: Input[str]) -> Grant:
    """Read, write and delete the items of a table, and read its indexes."""
    return _on(aws_access.dynamodb_write, "table_arn", table_arn, aws_scopes.table_arn)


def secret_read(
    secret: Input[str],
    *,
    region: Input[str] | None = None,
    account: Input[str] | None = None,
    kms_key_arn: Input[str] | None = None,
) -> Grant:
    """Read a Secrets Manager secret.

    :param secret: Its whole ARN; or its name, with `region` and `account`.
    :param region: The region, if you give a name. Default: the ARN's.
    :param account: The AWS account, if you give a name. Default: the ARN's.
    :param kms_key_arn: Its customer-managed KMS key, to decrypt this secret through Secrets Manager. Default:
        none.
    """
    keywords = Keywords.of_function("grants.secret_read")
    given = keywords.parse("secret", secret, aws_scopes.secret)
    arn = keywords.derive("secret", aws_scopes.secret_arn, given, *_place(keywords, region, account))
    key = keywords.optional("kms_key_arn", kms_key_arn, aws_scopes.key_arn)
    return Grant(keywords.derive("kms_key_arn", aws_access.secret_read, arn, key))


def parameter_read(
    parameter: Input[str],
    *,
    region: Input[str] | None = None,
    account: Input[str] | None = None,
    kms_key_arn: Input[str] | None = None,
) -> Grant:
    """Read a parameter of Parameter Store.

    :param parameter: Its ARN; or its name, with `region` and `account`.
    :param region: The region, if you give a name. Default: the ARN's.
    :param account: The AWS account, if you give a name. Default: the ARN's.
    :param kms_key_arn: Its customer-managed KMS key, to decrypt this parameter through Parameter Store.
        Default: none.
    """
    keywords = Keywords.of_function("grants.parameter_read")
    given = keywords.parse("parameter", parameter, aws_scopes.parameter)
    arn = keywords.derive("parameter", aws_scopes.parameter_arn, given, *_place(keywords, region, account))
    key = keywords.optional("kms_key_arn", kms_key_arn, aws_scopes.key_arn)
    return Grant(keywords.derive("kms_key_arn", aws_access.parameter_read, arn, key))


def key_decrypt(key_arn: Input[str]) -> Grant:
    """Decrypt with a KMS key."""
    return _on(aws_access.key_decrypt, "key_arn", key_arn, aws_scopes.key_arn)


def key_use(key_arn: Input[str]) -> Grant:
    """Encrypt, decrypt and make data keys with a KMS key."""
    return _on(aws_access.key_use, "key_arn", key_arn, aws_scopes.key_arn)


def registry_pull(repository_arn: Input[str]) -> Grant:
    """Log in and pull from an ECR repository, in a pod. The pod's own image is pulled by the node."""
    return _on(aws_access.registry_pull, "repository_arn", repository_arn, aws_scopes.repository_arn)


def registry_push(repository_arn: Input[str]) -> Grant:
    """Log in, pull from and push to an ECR repository."""
    return _on(aws_access.registry_push, "repository_arn", repository_arn, aws_scopes.repository_arn)


def assume_role(role_arn: Input[str]) -> Grant:
    """Assume a role, whose trust policy must agree."""
    return _on(aws_access.assume_role, "role_arn", role_arn, aws_scopes.role_arn)


def _on(access: Callable[[str], Statements], keyword: str, arn: object, parse: aws_scopes.Parser) -> Grant:
    return Grant(lift(access, Keywords.of_function(f"grants.{access.__name__}").parse(keyword, arn, parse)))


def _place(keywords: Keywords, region: object, account: object) -> list[Input[str] | None]:
    return [
        keywords.optional("region", region, arns.region),
        keywords.optional("account", account, aws_scopes.account),
    ]
