"""What policies name, such as buckets and queues; the policies that those have of their own; their keys."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from kubeauth.check.adapters.pulumi.aws_iam import home_of, tags_of
from kubeauth.check.adapters.registry import adapts
from kubeauth.check.inputs.declarations import Declaration
from kubeauth.check.model import Thing
from kubeauth.check.model.storage import AwsResource, BucketKey, OwnPolicy
from kubeauth.check.placeholders import ANY_SUFFIX, ANY_TEXT
from kubeauth.check.values import ABSENT, Value
from kubeauth.facts.aws import arns, iam


class _Kind(NamedTuple):
    noun: str
    service: str
    form: str = "{}"
    """The last part of its ARN, around its name."""
    name_key: str = "name"


_KINDS = {
    "aws:cloudwatch/logGroup:LogGroup": _Kind("log group", "logs", "log-group:{}"),
    "aws:dynamodb/table:Table": _Kind("table", "dynamodb", "table/{}"),
    "aws:ecr/repository:Repository": _Kind("repository", "ecr", "repository/{}"),
    "aws:efs/fileSystem:FileSystem": _Kind("file system", "elasticfilesystem", "file-system/{}"),
    "aws:kinesis/stream:Stream": _Kind("stream", "kinesis", "stream/{}"),
    "aws:kms/key:Key": _Kind("key", "kms", "key/{}", "keyId"),
    "aws:lambda/function:Function": _Kind("function", "lambda", "function:{}"),
    "aws:s3/bucket:Bucket": _Kind("bucket", "s3", name_key="bucket"),
    "aws:s3/bucketV2:BucketV2": _Kind("bucket", "s3", name_key="bucket"),
    "aws:secretsmanager/secret:Secret": _Kind("secret", "secretsmanager", f"secret:{{}}-{ANY_SUFFIX}"),
    "aws:sns/topic:Topic": _Kind("topic", "sns"),
    "aws:sqs/queue:Queue": _Kind("queue", "sqs"),
    "aws:ssm/parameter:Parameter": _Kind("parameter", "ssm", "parameter/{}"),
}
_PERMISSION = "aws:lambda/permission:Permission"
# The type of its owner, and the property that names that.
_POLICIES = {
    "aws:dynamodb/resourcePolicy:ResourcePolicy": ("aws:dynamodb/table:Table", "resourceArn"),
    "aws:ecr/repositoryPolicy:RepositoryPolicy": ("aws:ecr/repository:Repository", "repository"),
    "aws:efs/fileSystemPolicy:FileSystemPolicy": ("aws:efs/fileSystem:FileSystem", "fileSystemId"),
    "aws:kinesis/resourcePolicy:ResourcePolicy": ("aws:kinesis/stream:Stream", "resourceArn"),
    "aws:kms/keyPolicy:KeyPolicy": ("aws:kms/key:Key", "keyId"),
    "aws:s3/bucketPolicy:BucketPolicy": ("aws:s3/bucket:Bucket", "bucket"),
    "aws:secretsmanager/secretPolicy:SecretPolicy": ("aws:secretsmanager/secret:Secret", "secretArn"),
    "aws:sns/topicPolicy:TopicPolicy": ("aws:sns/topic:Topic", "arn"),
    "aws:sqs/queuePolicy:QueuePolicy": ("aws:sqs/queue:Queue", "queueUrl"),
    _PERMISSION: ("aws:lambda/function:Function", "function"),
}
_PERMISSION_KEYS = {
    "principalOrgId": "aws:PrincipalOrgID",
    "sourceAccount": "aws:SourceAccount",
    "sourceArn": "aws:SourceArn",
}
_QUEUE_URL = re.compile(r"https://sqs\.([^.]+)\.[^/]+/([^/]+)/(.+)")
_ENCRYPTION = "BucketServerSideEncryptionConfiguration"


@adapts(f"aws:s3/*:{_ENCRYPTION}", f"aws:s3/*:{_ENCRYPTION}V2")
def bucket_key(declared: Declaration) -> Iterator[Thing]:
    default = declared["rules"][0]["applyServerSideEncryptionByDefault"]
    key = default["kmsMasterKeyId"]
    if not (key.is_set().is_no or default["sseAlgorithm"].equals("AES256").is_yes):
        yield BucketKey(declared, declared["bucket"], key)


def _arn(declared: Declaration, kind: _Kind, name: str) -> str:
    home = home_of(declared)
    place = ":" if kind.service == "s3" else f"{home.region.spelled}:{home.account.spelled}"
    partition = arns.partition_of_region(home.region.spelled)
    return f"arn:{partition}:{kind.service}:{place}:{kind.form.format(name).replace('//', '/')}"


@adapts(*_KINDS)
def resource(declared: Declaration) -> Iterator[Thing]:
    kind = _KINDS[declared.type]
    name, arn = declared[kind.name_key], declared.computed("arn")
    spelled = arn.spelled
    if spelled.count(":") < 5:
        spelled = _arn(declared, kind, (name if name.is_definite else arn).spelled)
    ids = [arn, name, declared.computed("id"), *([declared.computed("url")] if kind.service == "sqs" else [])]
    # A plan does not know the policy of a resource that is given none.
    deployed = declared.deployed["policy"] if declared.source.is_deployed else ABSENT
    policy = ABSENT if declared.is_blank else declared.declared["policy"].or_else(deployed)
    home, role = home_of(declared), declared["role"] if kind.service == "lambda" else ABSENT
    yield AwsResource(declared, home, kind.noun, spelled, name, ids, tags_of(declared), policy, role)


def _own_policy(declared: Declaration, text: Value[Any], *, is_whole: bool = True) -> OwnPolicy:
    type, key = _POLICIES[declared.type]
    kind, owner = _KINDS[type], declared[key]
    if queue := _QUEUE_URL.fullmatch(owner.spelled):
        arn = f"arn:{arns.partition_of_region(queue[1])}:sqs:{queue[1]}:{queue[2]}:{queue[3]}"
    else:
        name = owner.spelled.rpartition("/")[2] if kind.service == "sqs" else owner.spelled
        arn = owner.spelled if owner.spelled.count(":") >= 5 else _arn(declared, kind, name or ANY_TEXT)
    return OwnPolicy(declared, home_of(declared), kind.noun, owner, arn, text, is_whole)


@adapts(*(each for each in _POLICIES if each != _PERMISSION))
def own_policy(declared: Declaration) -> Iterator[Thing]:
    if not declared["policy"].is_set().is_no:
        yield _own_policy(declared, declared["policy"])


@adapts(_PERMISSION)
def function_permission(declared: Declaration) -> Iterator[Thing]:
    name = declared["principal"].spelled
    tests = {key: declared[each].spelled for each, key in _PERMISSION_KEYS.items() if declared[each].spelled}
    statement = {
        "Effect": "Allow",
        "Principal": {"Service" if ".amazonaws." in name else "AWS": name},
        "Action": declared["action"].spelled,
        "Resource": "*",
        "Condition": {"StringLike": tests},
    }
    yield _own_policy(declared, declared["action"].instead(iam.document([statement])), is_whole=False)
