"""Who may call an action in AWS in their own right."""

import pytest

from asking import access_in, answers, asked, who_can
from aws_estates import AWAY, DATA, HOME, Estate, allow, arn, deny, root, to
from exports import ENCRYPTED, policy
from kubeauth.check.resources import InputError

GET, OBJECTS = "s3:GetObject", f"{DATA}/*"
READ, REPORT = allow(GET, OBJECTS), f"{GET} {DATA}/reports/1.csv"
API, YES, UNKNOWN = "AwsRole/api", {"AwsRole/api": "yes"}, {"AwsRole/api": "unknown"}
OTHER = allow("sqs:ListQueues")


def when(operator, key, value):
    return {"Condition": {operator: {key: value}}}


def api(*statements, **options):
    return Estate().role("api", *statements, **options)


OWN_POLICIES = {
    "allowed": (api(READ), YES),
    "in another case": (api(allow("S3:getobject", OBJECTS)), YES),
    "by a wildcard": (api(allow("s3:Get*", "arn:aws:s3:::da?a/rep*")), YES),
    "another action": (api(allow("s3:PutObject", OBJECTS)), {}),
    "the bucket only": (api(allow(GET, DATA)), {}),
    "denied": (api(READ, deny("s3:*", f"{DATA}/reports/*")), {}),
    "denied elsewhere": (api(READ, deny("s3:*", f"{DATA}/private/*")), YES),
    "NotAction": (api({"NotAction": "iam:*", "Resource": "*"}), YES),
    "NotAction that has it": (api({"NotAction": ["iam:*", "s3:Get*"], "Resource": "*"}), {}),
    "NotResource": (api({"Action": GET, "NotResource": OBJECTS}), {}),
    "within its boundary": (api(READ, boundary=[allow("s3:*")]), YES),
    "past its boundary": (api(READ, boundary=[OTHER]), {}),
    "a boundary alone": (api(OTHER, boundary=[READ]), {}),
    "AWS's policy": (api().attach("api", "ReadOnlyAccess"), YES),
    "AWS's policy for something else": (api().attach("api", "AmazonEKS_CNI_Policy"), {}),
    "a customer's policy": (api().managed("read", READ).attach("api", "read", HOME), YES),
    "a key of the request": (api(READ | when("StringEquals", "aws:SourceVpc", "vpc-1")), UNKNOWN),
    "its own account": (api(READ | when("StringEquals", "aws:PrincipalAccount", HOME)), YES),
    "another account": (api(READ | when("StringEquals", "aws:PrincipalAccount", AWAY)), {}),
    "its tag": (api(allow(GET, f"{DATA}/${{aws:PrincipalTag/team}}/*"), tags={"team": "reports"}), YES),
    "another tag": (api(allow(GET, f"{DATA}/${{aws:PrincipalTag/team}}/*"), tags={"team": "shop"}), {}),
    "no tag": (api(allow(GET, f"{DATA}/${{aws:PrincipalTag/team}}/*")), {}),
}
TO_API, TO_HOME = to(arn("api"), READ), to(root(HOME), READ)
BUCKET_POLICIES = {
    "by name": (api().bucket("data", TO_API), YES),
    "by account alone": (api().bucket("data", TO_HOME), {}),
    "by name, past its boundary": (api(boundary=[OTHER]).bucket("data", TO_API), {}),
    "by name, against its own Deny": (api(deny(GET)).bucket("data", TO_API), {}),
    "a Deny": (api(READ).bucket("data", to("*", deny("s3:*", OBJECTS))), {}),
    "a Deny for the account": (api(READ).bucket("data", to(HOME, deny(GET, OBJECTS))), {}),
    "a Deny of plain HTTP": (
        api(READ).bucket(
            "data", to("*", deny("s3:*", OBJECTS, **when("Bool", "aws:SecureTransport", False)))
        ),
        YES,
    ),
    "a Deny for all but one": (
        api(READ)
        .role("web", READ)
        .bucket("data", to("*", deny(GET, OBJECTS, **when("ArnNotEquals", "aws:PrincipalArn", arn("api"))))),
        YES,
    ),
    "NotPrincipal": (
        api(READ)
        .user("ann", READ)
        .bucket("data", deny(GET, OBJECTS, NotPrincipal={"AWS": [arn("ann", kind="user"), root(AWAY)]})),
        {"AwsUser/ann": "yes"},
    ),
    "anyone": (api().bucket("data", READ | {"Principal": "*"}), YES | {"Anyone": "yes"}),
    "anyone with that ARN": (
        api().role("web").bucket("data", to("*", READ | when("ArnLike", "aws:PrincipalArn", arn("api")))),
        YES,
    ),
    "a service": (
        api().bucket("data", to({"Service": "cloudfront.amazonaws.com"}, READ)),
        {"AwsService/cloudfront.amazonaws.com": "yes"},
    ),
    "an outside account": (api().bucket("data", to(AWAY, READ)), {f"AwsAccount/{AWAY}": "yes"}),
    "an outside role": (
        api().bucket("data", to(arn("etl", AWAY), READ)),
        {f"AwsRole/{arn('etl', AWAY)}": "unknown"},
    ),
    "abroad, with both": (api(READ).bucket("data", TO_API, account=AWAY), YES),
    "abroad, by account": (
        api(READ).bucket("data", TO_HOME, account=AWAY),
        YES | {f"AwsAccount/{HOME}": "yes"},
    ),
    "abroad, without its own": (api().bucket("data", TO_API, account=AWAY), {}),
    "abroad, without the bucket's": (api(READ).bucket("data", account=AWAY), {}),
    "another bucket's": (api().bucket("data").bucket("logs", to(arn("api"), allow(GET))), {}),
}


@pytest.mark.parametrize("case", OWN_POLICIES | BUCKET_POLICIES)
def test_reading_an_object(case):
    estate, expected = (OWN_POLICIES | BUCKET_POLICIES)[case]
    assert who_can(REPORT, estate) == expected


@pytest.mark.parametrize("case", BUCKET_POLICIES)
def test_a_wildcard_finds_the_same(case):
    estate, expected = BUCKET_POLICIES[case]
    assert answers(access_in(estate), f"s3:Get* {OBJECTS}") == expected


def test_a_key_of_the_request_can_be_given():
    estate = api(READ | when("IpAddress", "aws:SourceIp", "10.0.0.0/8"))
    [way] = access_in(estate).who_can(asked(REPORT))
    assert "aws:SourceIp" in way.answer.reason
    assert who_can(REPORT, estate, context={"AWS:SourceIp": "10.1.1.1"}) == YES
    assert who_can(REPORT, estate, context={"aws:SourceIp": "11.1.1.1"}) == {}


def test_a_user_has_its_groups_policies_and_its_own_name():
    own = allow(GET, f"{DATA}/${{aws:username}}/*")
    estate = Estate().user("ann").user("bob").user("eve").group("staff", own, users=["ann", "bob"])
    found = who_can(f"{GET} {DATA}/ann/notes", estate)
    assert found == {"AwsUser/ann": "yes", "AwsGroup/staff": "unknown"}


def test_a_hidden_bucket_policy_may_admit_anybody():
    estate = api().bucket("data", TO_API).set("BucketPolicy", "policy", ENCRYPTED)
    assert who_can(REPORT, estate) == UNKNOWN | {"Anyone": "unknown"}


KEY = f"arn:aws:kms:eu-west-1:{HOME}:key/1"
DECRYPT = allow("kms:Decrypt")


@pytest.mark.parametrize(
    ("own", "statements", "expected"),
    [
        ([DECRYPT], None, YES),
        ([], None, {}),
        ([DECRYPT], [to(root(HOME), DECRYPT)], YES),
        ([DECRYPT], [to(root(HOME), allow("kms:Describe*"))], {}),
        ([], [to(arn("api"), DECRYPT)], YES),
    ],
)
def test_a_keys_policy_must_allow(own, statements, expected):
    estate = api(*own).aws("kms:Key", "key", {"policy": statements and policy(*statements)}, arn=KEY)
    assert who_can(f"kms:Decrypt {KEY}", estate) == expected
    assert answers(access_in(estate), "kms:Decrypt key") == expected


def test_a_queue_outside_the_inputs_must_allow_another_account():
    queue = "sqs:SendMessage arn:aws:sqs:eu-west-1:{}:jobs"
    assert who_can(queue.format(HOME), api(allow("sqs:*"))) == YES
    assert answers(access_in(api(allow("sqs:*"))), queue.format(AWAY)) == UNKNOWN


def test_a_key_outside_the_inputs_may_refuse():
    assert who_can(f"kms:Decrypt {KEY}", api(DECRYPT)) == UNKNOWN


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_grant_allows_its_operations(is_declared):
    estate = api().aws("kms:Key", "key", {}, arn=KEY) if is_declared else api()
    estate.aws(
        "kms:Grant", "grant", {"keyId": KEY, "granteePrincipal": arn("api"), "operations": ["Decrypt"]}
    )
    assert who_can(f"kms:Decrypt {KEY}", estate) == YES
    assert who_can(f"kms:Encrypt {KEY}", estate) == {}


@pytest.mark.parametrize(
    ("action", "kind", "last", "policy_kind", "key"),
    [
        ("sqs:SendMessage", "sqs:Queue", "jobs", "sqs:QueuePolicy", "queueUrl"),
        ("sns:Publish", "sns:Topic", "jobs", "sns:TopicPolicy", "arn"),
        ("ecr:PutImage", "ecr:Repository", "repository/jobs", "ecr:RepositoryPolicy", "repository"),
        ("dynamodb:Query", "dynamodb:Table", "table/jobs", "dynamodb:ResourcePolicy", "resourceArn"),
        (
            "secretsmanager:GetSecretValue",
            "secretsmanager:Secret",
            "secret:jobs-AbCdEf",
            "secretsmanager:SecretPolicy",
            "secretArn",
        ),
    ],
)
def test_other_resources_have_policies(action, kind, last, policy_kind, key):
    own, url = f"arn:aws:{action.partition(':')[0]}:eu-west-1:{HOME}:{last}", f"https://queue/{HOME}/jobs"
    estate = api().role("web").aws(kind, "jobs", {"name": "jobs"}, arn=own, url=url)
    owner = {"queueUrl": url, "repository": "jobs"}.get(key, own)
    estate.aws(policy_kind, "jobs", {key: owner, "policy": policy(to(arn("api"), allow(action)))})
    assert who_can(f"{action} {own}", estate) == YES
    for target in ("jobs", own.removesuffix("-AbCdEf"), "*", estate[kind.partition(":")[2]]["urn"]):
        assert answers(access_in(estate), f"{action} {target}") == YES


WIDE = {
    "a part of it": (f"{GET} {OBJECTS}", api(allow(GET, f"{DATA}/public/*")), YES),
    "two patterns that cross": (f"{GET} {DATA}/*.csv", api(allow(GET, "arn:aws:s3:::*/reports/*")), YES),
    "all but a part": (f"{GET} {OBJECTS}", api(READ, deny(GET, f"{DATA}/a*")), YES),
    "all that is allowed is denied": (f"{GET} *", api(allow(GET, f"{DATA}/a/*"), deny(GET, OBJECTS)), {}),
    "what a Deny spares": (
        f"{GET} *",
        api(allow(GET), {"Effect": "Deny", "Action": GET, "NotResource": f"{DATA}/a/*"}),
        YES,
    ),
    "what a boundary leaves": (f"{GET} *", api(READ, boundary=[allow(GET, "arn:aws:s3:::*/a")]), YES),
    "a boundary that leaves nothing": (f"{GET} *", api(READ, boundary=[allow(GET, f"{DATA}2/*")]), {}),
    "one action is left": ("s3:* *", api(allow("s3:GetObject*"), deny(["s3:GetObject?*"])), YES),
    "no action is left": ("s3:* *", api(allow("s3:Get*"), deny("s3:G*")), {}),
    "an action for the wrong type": (f"{GET} *", api(allow(GET, DATA)), {}),
    "any action": (f"* {DATA}", api(allow("s3:ListBucket", DATA)).role("web", OTHER), YES),
    "an action without a resource": ("sqs:ListQueues *", api(OTHER), YES),
    "a part of a declared bucket": (
        f"{GET} data/private/*",
        api(allow(GET, f"{DATA}/a/*")).bucket("data"),
        {},
    ),
}


@pytest.mark.parametrize("case", WIDE)
def test_a_wildcard_means_any_of_these(case):
    question, estate, expected = WIDE[case]
    assert who_can(question, estate) == expected


def test_a_resource_that_is_not_in_the_inputs_is_pointed_out():
    access = access_in(api(READ).bucket("data"))
    [note] = access.notes(asked(f"{GET} {DATA}s/*"))
    assert note.endswith(f"Did you mean {DATA}?")
    assert access.notes(asked(REPORT)) == []


def test_an_action_that_the_inputs_spell_may_be_newer_than_the_data():
    assert answers(access_in(api(allow("s3:GetNovelty"))), "s3:getnovelty *") == YES


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (f"s3:GetObjekt {OBJECTS}", "Did you mean 's3:GetObject'"),
        ("secretmanager:GetSecretValue *", "Did you mean 'secretsmanager:GetSecretValue'"),
        ("s3:Fetch* *", "AWS has no action"),
        (f"{GET} {DATA}", f"Did you mean '{DATA}/\\*'"),
        (f"s3:ListBucket {OBJECTS}", f"Did you mean '{DATA}'"),
        (
            f"{GET} arn:aws:sqs:eu-west-1:{HOME}:jobs",
            "It takes an ARN like arn:aws:s3:::BUCKETNAME/OBJECTNAME",
        ),
        (f"{GET} arn:aws:s3:data/x", "three colons"),
        (f"{GET} arn:asw:s3:::data/x", "the partition 'asw'"),
        (f"sqs:SendMessage arn:aws:sqs:{HOME}:eu-west-1:jobs", "in place of the region"),
        (f"sts:GetCallerIdentity {DATA}", "It takes no resource"),
        (f"{GET} dta", "Did you mean 'data'"),
        (f"s3:ListObjectsV2 {DATA}", "Did you mean 's3:ListBucket'"),
        (f"logs:PutLogEvents arn:aws:logs:eu-west-1:{HOME}:log-group:a", "log-group:a:\\*'"),
        ("sts:AssumeRoleWithWebIdentity *", "who-can become"),
    ],
)
def test_a_mistake_is_an_error(question, message):
    with pytest.raises(InputError, match=message):
        answers(access_in(api(READ).bucket("data")), question)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (f"{GET} s3://data/a/", YES),
        (f"{GET} s3://data", YES),
        (f"{GET} s3://data/b", {}),
        ("s3:GetNew! *", YES),
    ],
)
def test_other_ways_to_ask(question, expected):
    assert answers(access_in(api(allow("s3:Get*", f"{DATA}/a/x*"))), question) == expected


def test_a_canonical_user_is_somebody():
    estate = Estate().bucket("data", to({"CanonicalUser": "79a59df9"}, READ))
    assert answers(access_in(estate), REPORT) == {"Unknown/79a59df9": "unknown"}
