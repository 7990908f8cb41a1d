"""The policies that registry modules put on a bucket or a queue."""

import pytest

from asking import access_in, answers
from ci_files import Files
from kubeauth.check.reports.access import unread

API, PARTNER = "AwsRole/api", "AwsAccount/444455556666"
ESTATE = Files(
    {
        "main.tf": """
resource "aws_iam_role" "api" {
  assume_role_policy = jsonencode({ Statement = [{ Effect = "Deny", Action = "sts:*", Principal = "*" }] })
}
resource "aws_iam_role_policy" "api" {
  role = aws_iam_role.api.id
  policy = jsonencode({ Statement = [{
    Effect   = "Allow"
    Action   = ["s3:PutObject", "sqs:ReceiveMessage"]
    Resource = ["${module.data.s3_bucket_arn}/*", module.jobs.queue_arn]
  }] })
}
module "data" {
  source        = "terraform-aws-modules/s3-bucket/aws"
  version       = "~> 5.8"
  bucket        = "data"
  attach_policy = true
  policy = jsonencode({ Statement = [{
    Effect = "Allow", Action = "s3:GetObject", Principal = { AWS = "444455556666" }
    Resource = "_S3_BUCKET_ARN_/*"
  }] })
}
module "jobs" {
  source              = "terraform-aws-modules/sqs/aws"
  name                = "jobs"
  create_dlq          = true
  create_queue_policy = true
  queue_policy_statements = {
    other = { actions = ["sqs:SendMessage"], principals = [{ type = "AWS", identifiers = ["444455556666"] }] }
  }
}
"""
    }
)
IN_VPC = 'conditions = [{ test = "StringEquals", variable = "aws:SourceVpc", values = ["a"] }], actions ='


def bucket_with(argument):
    return ESTATE.swap("attach_policy = true", f"{argument} = true")


@pytest.mark.parametrize(
    ("files", "question", "expected"),
    [
        (ESTATE, "s3:GetObject data", {PARTNER: "yes"}),
        (ESTATE, "s3:PutObject arn:aws:s3:::data/a", {API: "yes"}),
        (bucket_with("force_destroy"), "s3:GetObject data", {}),
        (bucket_with("attach_deny_unencrypted_object_uploads"), "s3:PutObject data", {API: "unknown"}),
        (
            bucket_with("attach_access_log_delivery_policy"),
            "s3:PutObject arn:aws:s3:::data/a",
            {API: "yes", "AwsService/logging.s3.amazonaws.com": "unknown"},
        ),
        (ESTATE, "sqs:SendMessage module.jobs.aws_sqs_queue.this[0]", {PARTNER: "yes"}),
        (ESTATE.swap("actions =", IN_VPC), "sqs:SendMessage *", {PARTNER: "unknown"}),
        (ESTATE, "sqs:ReceiveMessage jobs", {API: "yes"}),
        (ESTATE, "sqs:* jobs-dlq", {}),
    ],
)
def test_a_module_gives_its_resource_a_policy(files, question, expected):
    access = access_in(files)
    assert answers(access, question) == expected
    assert unread(access.graph.model.sources) == []


@pytest.mark.parametrize(
    ("name", "arguments", "is_named"),
    [
        ("ecr", "repository_read_access_arns = []", True),
        ("s3-bucket", 'version = "2.1.0"\npolicy = "{}"', True),
        ("ecr", 'repository_lifecycle_policy = "{}"', False),
    ],
)
def test_a_skipped_module_that_is_given_a_policy_is_not_checked(name, arguments, is_named):
    files = ESTATE.add(
        "main.tf", f'module "other" {{\nsource = "terraform-aws-modules/{name}/aws"\n{arguments}\n}}\n'
    )
    assert ["module.other" in each for each in unread(files.read())] == [True] * is_named
