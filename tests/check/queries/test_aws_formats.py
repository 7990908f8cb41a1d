"""The same access gives the same answers and the same rights, however it is written."""

import json

import pulumi_aws as aws
import pytest
from pulumi import Output

from asking import access_in, answers, asked
from aws_estates import AWAY, DATA, HOME, NOBODY, PODS, Estate, allow, arn, deny, root, to, token, trusting
from ci_files import Files
from exports import policy, secret
from kubeauth.aws import IrsaRole
from kubeauth.check.queries.access import Access
from kubeauth.check.reports import access as reports
from kubeauth.testing import check
from support import CANARY, ISSUER

GET, OBJECTS = "s3:GetObject", f"{DATA}/*"
TERRAFORM = """
provider "aws" { region = "eu-west-1" }
locals { trust = jsonencode({ Statement = [{ Effect = "Deny", Action = "sts:*", Principal = "*" }] }) }
resource "aws_s3_bucket" "data" {}
resource "aws_s3_bucket" "logs" {}
resource "aws_sqs_queue" "jobs" { name = "jobs" }
resource "aws_kms_key" "one" {}
resource "aws_kms_key" "two" {}
resource "aws_iam_role" "api" { assume_role_policy = local.trust }
resource "aws_iam_role" "web" { assume_role_policy = local.trust }
resource "aws_iam_user" "person" { name = "ann" }
resource "aws_iam_group" "people" { name = "staff" }
resource "aws_iam_user_group_membership" "ann" {
  user   = aws_iam_user.person.name
  groups = [aws_iam_group.people.name]
}
resource "aws_iam_group_policy_attachment" "staff" {
  group      = aws_iam_group.people.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"
}
resource "aws_iam_role_policy" "api" {
  role = aws_iam_role.api.id
  policy = jsonencode({ Statement = [{
    Effect   = "Allow"
    Action   = ["s3:GetObject", "kms:Decrypt"]
    Resource = ["${aws_s3_bucket.data.arn}/*", aws_kms_key.one.arn]
  }] })
}
resource "aws_sqs_queue_policy" "jobs" {
  queue_url = aws_sqs_queue.jobs.url
  policy = jsonencode({ Statement = [{
    Effect    = "Allow"
    Action    = "sqs:SendMessage"
    Resource  = aws_sqs_queue.jobs.arn
    Principal = { AWS = aws_iam_role.web.arn }
  }] })
}
"""


def program():
    data, _ = aws.s3.Bucket("data"), aws.s3.Bucket("logs")
    one, _ = aws.kms.Key("one"), aws.kms.Key("two")
    api, web = (aws.iam.Role(each, assume_role_policy=policy(NOBODY)) for each in ("api", "web"))
    jobs, user, group = (
        aws.sqs.Queue("jobs", name="jobs"),
        aws.iam.User("u", name="ann"),
        aws.iam.Group("staff"),
    )
    aws.iam.UserGroupMembership("ann", user=user.name, groups=[group.name])
    aws.iam.GroupPolicyAttachment(
        "g", group=group.name, policy_arn=arn("AmazonS3ReadOnlyAccess", "aws", "policy")
    )
    own = allow([GET, "kms:Decrypt"], [Output.concat(data.arn, "/*"), one.arn])
    aws.iam.RolePolicy("api", role=api.id, policy=Output.from_input(own).apply(policy))
    sends = to(web.arn, allow("sqs:SendMessage", jobs.arn))
    aws.sqs.QueuePolicy("jobs", queue_url=jobs.url, policy=Output.from_input(sends).apply(policy))


def deployed():
    bucket, key = "arn:aws:s3:::data-1a2b3c4", f"arn:aws:kms:eu-west-1:{HOME}:key/"
    queue, estate = f"arn:aws:sqs:eu-west-1:{HOME}:jobs", Estate()
    for name in ("data", "logs"):
        estate.aws("s3:Bucket", name, {"bucket": f"{name}-1a2b3c4"}, arn=f"arn:aws:s3:::{name}-1a2b3c4")
    for number, name in enumerate(("one", "two")):
        estate.aws("kms:Key", name, {}, arn=f"{key}{number}a", keyId=f"{number}a")
    estate.role("api", allow([GET, "kms:Decrypt"], [f"{bucket}/*", f"{key}0a"])).role("web")
    sends = policy(to(arn("web"), allow("sqs:SendMessage", queue)))
    estate.aws("sqs:Queue", "jobs", {"name": "jobs", "policy": sends}, arn=queue)
    attachment = {"group": "staff", "policyArn": arn("AmazonS3ReadOnlyAccess", "aws", "policy")}
    return estate.user("ann").group("staff", users=["ann"]).aws("iam:GroupPolicyAttachment", "g", attachment)


@pytest.fixture(scope="module")
def formats():
    return {
        "terraform": access_in(Files({"main.tf": TERRAFORM})),
        "program": check(program)._run.graph.part(Access),
        "export": access_in(deployed()),
    }


@pytest.mark.parametrize("format", ["terraform", "program", "export"])
def test_the_answers_are_the_same_in_every_format(formats, format):
    def who(question):
        found = answers(formats[format], question)
        assert set(found.values()) <= {"yes"}, found
        return [each.partition("/")[2] for each in sorted(found)]

    assert who(f"{GET} data") == ["staff", "api", "ann"]
    assert who(f"{GET} logs") == ["staff", "ann"]
    assert who("kms:Decrypt one") == ["api"]
    assert who("kms:Decrypt two") == []
    assert who("sqs:* jobs") == ["web"]


def rights_of(access, name):
    return [each for subject in access.subjects if subject.name == name for each in access.rights(subject)]


def gained(old, new, name="api"):
    before = rights_of(old, name)
    rest = (each for right in rights_of(new, name) for each in right.beyond(before))
    return sorted(f"{' '.join(each.actions)} on {each.resource}" for each in rest)


@pytest.mark.parametrize("name", ["api", "web", "ann"])
def test_the_rights_are_the_same_in_every_format(formats, name):
    assert rights_of(formats["terraform"], name)
    for old in formats.values():
        assert [gained(old, new, name) for new in formats.values()] == [[], [], []]


def api(*statements, **options):
    return Estate().role("api", *statements, **options)


def in_vpc(*names):
    return {"Condition": {"StringEquals": {"aws:SourceVpc": list(names)}}}


READ, LIST, PUT = allow(GET, OBJECTS), allow("s3:ListBucket", DATA), allow("s3:PutObject", OBJECTS)
TAGS = ["s3:GetObjectTagging", "s3:GetObjectTorrent"]
S3_READS = ["s3:Get*", "s3:List*", "s3:Describe*", "s3-object-lambda:Get*", "s3-object-lambda:List*"]
REWRITES = {
    "merged": (api(READ, LIST), api(allow(["s3:listbucket", GET], [DATA, OBJECTS]))),
    "a wildcard for a list": (api(allow(TAGS, OBJECTS)), api(allow("s3:GetObjectT*", OBJECTS))),
    "a copy of AWS's policy": (api().attach("api", "AmazonS3ReadOnlyAccess"), api(allow(S3_READS))),
    "moved to the bucket": (api(READ).bucket("data"), api().bucket("data", to(arn("api"), READ))),
    "a boundary for a narrow policy": (api(READ), api(allow("s3:*"), boundary=[READ])),
    "a Deny for a narrow policy": (api(READ), api(READ, PUT, deny("s3:Put*"))),
    "a Deny of something else": (api(READ), api(READ, deny("sqs:*"), deny(GET, f"{DATA}2/*"))),
    "NotAction for a Deny": (api(allow("*"), deny("iam:*")), api({"NotAction": "iam:*", "Resource": "*"})),
    "a condition that always holds": (
        api(READ),
        api(READ | {"Condition": {"StringEquals": {"aws:PrincipalAccount": HOME}}}),
    ),
}
GAINS = {
    "an action": (api(READ), api(READ, PUT), "s3:PutObject"),
    "a wider resource": (api(allow(GET, f"{DATA}/a/*")), api(READ), GET),
    "a condition is removed": (api(READ | in_vpc("a")), api(READ), GET),
    "a condition is widened": (api(READ | in_vpc("a")), api(READ | in_vpc("a", "b")), GET),
    "a Deny is removed": (api(READ, deny(GET, f"{DATA}/a/*")), api(READ), GET),
    "a Deny is narrowed": (
        api(allow("s3:*", OBJECTS), deny([GET, "s3:PutObject"])),
        api(allow("s3:*", OBJECTS), deny(GET)),
        "s3:PutObject",
    ),
    "a boundary is removed": (api(READ, PUT, boundary=[READ]), api(READ, PUT), "s3:PutObject"),
    "a bucket's Deny is removed": (
        api(READ).bucket("data", to("*", deny(GET, f"{DATA}/a/*"))),
        api(READ).bucket("data"),
        GET,
    ),
    "another account lets it in": (
        api(READ).bucket("data", account=AWAY),
        api(READ).bucket("data", to(root(HOME), READ), account=AWAY),
        GET,
    ),
}


@pytest.mark.parametrize("case", REWRITES)
def test_a_rewrite_is_no_change(case):
    first, second = map(access_in, REWRITES[case])
    assert rights_of(first, "api")
    assert gained(first, second) == gained(second, first) == []


@pytest.mark.parametrize("case", GAINS)
def test_a_gain_is_seen_and_is_no_loss(case):
    *sides, action = GAINS[case]
    old, new = map(access_in, sides)
    assert (gained(old, new), gained(new, old)) == ([f"{action} on {OBJECTS}"], [])


def test_removing_one_deny_among_many_is_a_gain():
    def with_denials(count):
        estate = api(allow(GET))
        for number in range(count):
            estate.bucket(f"b{number}", to("*", deny(GET, f"arn:aws:s3:::b{number}/a/*")))
        return access_in(estate)

    assert gained(with_denials(40), with_denials(39)) == [f"{GET} on *"]
    assert gained(with_denials(40), with_denials(40)) == []


def test_a_session_is_its_role_in_a_cluster():
    estate = Estate().cluster().role("api", trust=[PODS])
    estate.associate("shop/api", "api", policy=json.dumps({"Statement": []}), disableSessionTags=True)
    named = {"clusterName": "main", "principalArn": arn("api")}
    view = {"policyArn": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"}
    estate.aws("eks:AccessEntry", "api", named)
    estate.aws("eks:AccessPolicyAssociation", "api", named | view | {"accessScope": {"type": "cluster"}})
    found = answers(access_in(estate), "get pods -n jobs")
    assert (found["AwsRole/api"], found["ServiceAccount/shop/api"]) == ("yes", "yes, indirect")


def test_nothing_of_a_secret_policy_is_shown():
    named = f"arn:aws:s3:::{CANARY}/*"
    own = policy(allow(GET, named, **in_vpc(CANARY)), deny(GET, f"{named}.key"), allow("sts:*", arn(CANARY)))
    trusted = [AWAY, arn(CANARY, AWAY)]
    trust = policy(
        trusting(trusted, Condition={"StringEquals": {"sts:ExternalId": CANARY}}), token(f"a:{CANARY}")
    )
    estate = api(READ).cluster().set("RolePolicy", "policy", secret(own))
    access = access_in(estate.set("Role", "assumeRolePolicy", secret(trust)))
    shown = json.dumps([reports.who_can(access, asked("s3:* *")), reports.what_can(access, "*")])
    assert "AwsRole/api" in shown
    assert CANARY not in shown
    assert AWAY not in shown


def with_components():
    bucket = aws.s3.Bucket("payments", bucket="payments")
    oidc = aws.iam.OpenIdConnectProvider(
        "oidc", url=f"https://{ISSUER}", client_id_lists=["sts.amazonaws.com"]
    )
    also = [{"namespace": "jobs", "service_account": "worker"}]
    own = IrsaRole(
        "api", oidc_provider_arn=oidc.arn, namespace="shop", service_account="api", also_trust=also
    )
    trust = own.role_arn.apply(lambda each: policy(trusting(each)))
    second = aws.iam.Role("second", assume_role_policy=trust)
    reads = Output.from_input(to(second.arn, allow(GET, Output.concat(bucket.arn, "/*"))))
    aws.s3.BucketPolicy("payments", bucket=bucket.id, policy=reads.apply(policy))


def test_a_further_account_reads_through_a_second_role_and_a_buckets_policy():
    found = answers(check(with_components)._run.graph.part(Access), f"{GET} arn:aws:s3:::payments/1")
    indirect = ("AwsRole/api", "ServiceAccount/jobs/worker", "ServiceAccount/shop/api")
    assert found == {"AwsRole/second": "yes", **dict.fromkeys(indirect, "yes, indirect")}


def test_a_first_preview_answers_before_there_are_arns():
    estate = api(allow(GET, OBJECTS)).role("web").bucket("data").bucket("logs")
    steps = [
        {"op": "create", "urn": each["urn"], "newState": each | {"id": "", "outputs": {}}}
        for each in estate.resources
    ]
    access = access_in(json.dumps({"steps": steps}))
    assert answers(access, f"{GET} data") == answers(access, f"{GET} {OBJECTS}") == {"AwsRole/api": "yes"}
    assert answers(access, f"{GET} logs") == {}
    assert gained(access, access_in(estate)) == []
