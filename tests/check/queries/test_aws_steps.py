"""Who can become which principal in AWS."""

import pytest

from asking import access_in, answers, asked, who_can
from aws_estates import (
    AWAY,
    DATA,
    HOME,
    PODS,
    Estate,
    allow,
    arn,
    deny,
    root,
    to,
    token,
    trusting,
)
from exports import ENCRYPTED, policy
from support import cases

READ, QUESTION = allow("s3:GetObject", f"{DATA}/*"), f"s3:GetObject {DATA}/shop/1"
ASSUME, TAG = "sts:AssumeRole", "sts:TagSession"
SHOP_API, YES, UNKNOWN = "ServiceAccount/shop/api", "yes, indirect", "unknown, indirect"


def others(estate):
    """Who can read, but for the role `reader`."""
    found = who_can(QUESTION, estate)
    assert found.pop("AwsRole/reader") == "yes"
    return found


def reader(*trust, **options):
    return Estate().role("reader", READ, **({"trust": trust} if trust else {}), **options)


def test_a_trusted_account_needs_no_annotation_and_an_annotation_is_not_enough():
    estate = reader(token("shop:api")).cluster().account("shop/api")
    assert others(estate.account("shop/web", arn("reader"))) == {SHOP_API: YES}


def test_an_account_that_no_input_declares_is_listed():
    assert others(reader(token("jobs:etl")).cluster()) == {"ServiceAccount/jobs/etl": YES}


def test_a_wildcard_admits_each_account_that_fits_and_those_to_come():
    estate = reader(token("shop:*", "StringLike")).cluster().account("shop/api").account("jobs/api")
    assert others(estate) == {SHOP_API: YES, "ServiceAccount/shop/*": YES}


def test_a_role_outside_the_inputs_may_do_anything():
    found = who_can(QUESTION, Estate().cluster().account("shop/api", arn("far")))
    assert found == {SHOP_API: UNKNOWN, f"AwsRole/{arn('far')}": "unknown"}


def test_the_known_verdicts_on_trust_policies():
    rows, estate = cases("trust-verdicts"), Estate().cluster()
    for number, row in enumerate(rows):
        estate.role(f"r{number}").set(f"Role/r{number}", "assumeRolePolicy", row["trust"])
        estate.account(f"{row['namespace']}/{row['service_account']}")
    access = access_in(estate)
    roles = {each.name: each for each in access.subjects if each.kind == "AwsRole"}
    for number, row in enumerate(rows):
        found = {
            each.subject.title: each.answer.verdict for each in access.who_can_become([roles[f"r{number}"]])
        }
        title = f"ServiceAccount/{row['namespace']}/{row['service_account']}"
        assert found.get(title) == ("yes" if row["allowed"] else None), number


OWN_FOLDER = allow("s3:GetObject", f"{DATA}/${{aws:PrincipalTag/kubernetes-namespace}}/*")


def test_pod_identity_tags_its_session():
    estate = Estate().cluster().role("shared", OWN_FOLDER, trust=[PODS])
    estate.associate("shop/api", "shared").associate("jobs/etl", "shared")
    assert who_can(QUESTION, estate) == {SHOP_API: YES, "AwsRole/shared": "unknown"}


@pytest.mark.parametrize(("limit", "expected"), [(READ, {SHOP_API: YES}), (allow("sqs:*"), {})])
def test_a_session_policy_narrows_the_role_but_the_account_has_become_it(limit, expected):
    estate = reader(PODS).cluster()
    estate.associate("shop/api", "reader", policy=policy(limit), disableSessionTags=True)
    assert others(estate) == expected
    assert who_can("become AwsRole/reader", estate) == {SHOP_API: YES}


@pytest.mark.parametrize(("actions", "expected"), [([ASSUME, TAG], YES), (ASSUME, None)])
@pytest.mark.parametrize("by_target_role", [True, False])
def test_a_tagged_session_needs_to_pass_its_tags(actions, expected, by_target_role):
    estate = reader(trusting(arn("first"), actions), account=AWAY).cluster()
    estate.role("first", allow(actions, arn("reader", AWAY)), trust=[PODS])
    estate.associate(
        "shop/api", "first", **({"targetRoleArn": arn("reader", AWAY)} if by_target_role else {})
    )
    assert others(estate).get(SHOP_API) == expected


MAY_ASSUME, BY_NAME, BY_ACCOUNT = allow(ASSUME), trusting(arn("api")), trusting(root(HOME))
API, ACCOUNT = {"AwsRole/api": YES}, {f"AwsAccount/{HOME}": YES}
ONLY_API = {"Condition": {"ArnLike": {"aws:PrincipalArn": arn("api")}}}
CHAINS = {
    "by name": (reader(BY_NAME).role("api"), API),
    "by name, against a Deny": (reader(BY_NAME).role("api", deny(ASSUME)), {}),
    "by account": (reader(BY_ACCOUNT).role("api", MAY_ASSUME).role("web"), API | ACCOUNT),
    "by account, for another role": (reader(BY_ACCOUNT).role("api", allow(ASSUME, arn("x*"))), ACCOUNT),
    "abroad": (reader(BY_NAME, account=AWAY).role("api", MAY_ASSUME), API),
    "abroad, without its own policy": (reader(BY_NAME, account=AWAY).role("api"), {}),
    "an outside account": (reader(trusting(AWAY)).role("api", MAY_ASSUME), {f"AwsAccount/{AWAY}": YES}),
    "anyone": (reader(trusting("*")).role("api"), API | {"Anyone": YES}),
    "one of two alike, by a condition": (
        reader(BY_ACCOUNT | ONLY_API).role("api", MAY_ASSUME).role("web", MAY_ASSUME),
        API,
    ),
    "one of two alike, by a Deny": (
        reader(BY_ACCOUNT, trusting(arn("web"), Effect="Deny"))
        .role("api", MAY_ASSUME)
        .role("web", MAY_ASSUME),
        API | ACCOUNT,
    ),
    "an external id": (
        reader(BY_NAME | {"Condition": {"StringEquals": {"sts:ExternalId": "x"}}}).role("api"),
        {"AwsRole/api": UNKNOWN},
    ),
    "three hops": (
        reader(BY_NAME)
        .role("api", trust=[trusting(arn("web"))])
        .role("web", trust=[token("shop:api")])
        .cluster(),
        API | {"AwsRole/web": YES, SHOP_API: YES},
    ),
    "an identity provider": (
        reader(trusting({"Federated": arn("okta", kind="saml-provider")}, "sts:AssumeRoleWithSAML")),
        {"AwsFederation/okta": UNKNOWN},
    ),
}
LAMBDA = {"Service": "lambda.amazonaws.com"}
RUNS = allow(["lambda:CreateFunction", "lambda:InvokeFunction"])
THE_SERVICE = {"AwsService/lambda.amazonaws.com": YES}
ESCALATIONS = {
    "changing a trust": (reader().role("api", allow("iam:UpdateAssumeRolePolicy", arn("read*"))), API),
    "changing another's trust": (reader().role("api", allow("iam:UpdateAssumeRolePolicy", arn("x"))), {}),
    "changing a trust abroad": (reader(account=AWAY).role("api", allow("iam:UpdateAssumeRolePolicy")), {}),
    "attaching a policy": (reader().role("api", allow("iam:AttachRolePolicy", arn("api"))), API),
    "putting a policy within a boundary": (
        reader().role("api", allow("iam:PutRolePolicy"), boundary=[allow("iam:PutRolePolicy", arn("api"))]),
        {},
    ),
    "putting a policy on another": (
        reader().role("api", allow("iam:PutRolePolicy", arn("reader"))),
        {"AwsRole/api": UNKNOWN},
    ),
    "a new version of its policy": (
        reader()
        .role("api")
        .managed("own", allow("iam:CreatePolicyVersion", arn("own", kind="policy")))
        .attach("api", "own", HOME),
        API,
    ),
    "removing its boundary": (
        reader().role("api", READ, allow("iam:Delete*"), boundary=[allow("iam:Delete*")]),
        API,
    ),
    "an access key": (
        reader().user("ann", READ).role("api", allow("iam:CreateAccessKey")),
        API | {"AwsUser/ann": "yes"},
    ),
    "passing a role": (reader(trusting(LAMBDA)).role("api", allow("iam:PassRole"), RUNS), API | THE_SERVICE),
    "passing a role, without a function": (
        reader(trusting(LAMBDA)).role("api", allow("iam:PassRole")),
        THE_SERVICE,
    ),
    "passing a role to another service": (
        reader(trusting(LAMBDA)).role(
            "api", allow("iam:PassRole", Condition={"StringEquals": {"iam:PassedToService": "x"}}), RUNS
        ),
        THE_SERVICE,
    ),
    "a new association": (
        reader(PODS).role("api", allow(["iam:PassRole", "eks:CreatePodIdentityAssociation"])),
        {"AwsRole/api": UNKNOWN},
    ),
}


@pytest.mark.parametrize("case", CHAINS | ESCALATIONS)
def test_becoming_a_role(case):
    estate, expected = (CHAINS | ESCALATIONS)[case]
    assert others(estate) == expected


@pytest.mark.parametrize(("given", "expected"), [("x", YES), ("y", None)])
def test_an_external_id_can_be_given(given, expected):
    estate = CHAINS["an external id"][0]
    assert who_can(QUESTION, estate, context={"sts:ExternalId": given}).get("AwsRole/api") == expected


def test_an_administrator_reaches_what_trusts_its_account():
    estate = Estate().role("api").attach("api", "IAMFullAccess")
    estate.role("etl", READ).bucket("data", to(arn("etl"), READ), account=AWAY)
    assert who_can(QUESTION, estate) == API | {"AwsRole/etl": "yes"}


def test_a_hidden_trust_may_admit_anybody():
    estate = reader().role("api").account("shop/api").set("Role/reader", "assumeRolePolicy", ENCRYPTED)
    assert others(estate) == dict.fromkeys(("AwsRole/api", SHOP_API, "Anyone"), UNKNOWN)


@pytest.mark.parametrize(
    ("pod", "hops", "expected"), [({"hostNetwork": True}, 1, YES), ({}, 2, YES), ({}, 1, None)]
)
def test_a_pod_has_its_nodes_role_if_it_reaches_the_metadata_service(pod, hops, expected):
    estate = reader().cluster().account("shop/api")
    estate.aws("ec2:LaunchTemplate", "nodes", {"metadataOptions": {"httpPutResponseHopLimit": hops}})
    group = {"clusterName": "main", "nodeRoleArn": arn("reader"), "launchTemplate": {"id": "nodes"}}
    estate.aws("eks:NodeGroup", "nodes", group)
    estate.add_object(
        "Pod", "shop/api", spec={"serviceAccountName": "api", "containers": [{"name": "api"}], **pod}
    )
    assert answers(access_in(estate), QUESTION).get(SHOP_API) == expected


FUNCTION = f"arn:aws:lambda:eu-west-1:{HOME}:function:"


@pytest.mark.parametrize(("function", "expected"), [("job", API), ("*", API), ("other", {})])
def test_whoever_writes_a_functions_code_has_its_role(function, expected):
    estate = reader().role("api", allow("lambda:UpdateFunctionCode", FUNCTION + function))
    estate.aws("lambda:Function", "job", {"name": "job", "role": arn("reader")}, arn=f"{FUNCTION}job")
    assert others(estate) == expected


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ([allow("s3:PutBucketPolicy", DATA)], API),
        ([allow("s3:Put*")], {"AwsRole/api": UNKNOWN}),
        ([allow("s3:Put*", f"{DATA}/*")], {}),
        ([allow("s3:PutBucketPolicy", f"{DATA}2")], {}),
        ([allow("s3:PutBucketPolicy", DATA), deny("s3:Get*")], {}),
        ([allow("s3:Put*", DATA), deny("s3:*Policy")], {}),
    ],
)
def test_whoever_sets_a_buckets_policy_can_read_it(statements, expected):
    assert others(reader().role("api", *statements).bucket("data")) == expected


@pytest.mark.parametrize(
    ("condition", "expected"), [({}, API), ({"Bool": {"kms:GrantIsForAWSResource": True}}, {})]
)
def test_whoever_grants_a_key_can_use_it(condition, expected):
    key = f"arn:aws:kms:eu-west-1:{HOME}:key/1a"
    estate = Estate().role("api", allow("kms:CreateGrant", key, Condition=condition))
    estate.aws("kms:Key", "main", {}, arn=key, keyId="1a").role("other", trust=[BY_ACCOUNT])
    estate.aws("kms:Alias", "main", {"name": "alias/shop", "targetKeyId": "1a"})
    assert who_can(f"kms:Decrypt {key}", estate) == expected
    assert answers(access_in(estate), "kms:Decrypt alias/shop") == expected


def test_a_path_gives_a_policy_its_real_name():
    estate = Estate().role("inline").role("managed").attach("managed", "read", HOME)
    estate.aws("iam:RolePolicy", "label", {"role": "inline", "name": "own", "policy": policy(READ)})
    estate.aws("iam:Policy", "label", {"policy": policy(READ)}, arn=arn("read", kind="policy"))
    paths = [each.path[0].text.partition(",")[0] for each in access_in(estate).who_can(asked(QUESTION))]
    assert paths == ["has the policy own", "has the policy read"]


def test_a_path_names_each_resource_to_change():
    estate = reader(BY_ACCOUNT, account=AWAY).role("api", MAY_ASSUME, trust=[token("shop:api")]).cluster()
    [way] = [each for each in access_in(estate).who_can(asked(QUESTION)) if each.subject.title == SHOP_API]
    assert [(each.resource.ref.split(":")[-3], each.text) for each in way.path] == [
        ("Role", "can assume the role api, which trusts its token"),
        ("RolePolicy", "has the policy api, which allows sts:AssumeRole on *"),
        ("Role", "can assume the role reader: its trust policy allows its account sts:AssumeRole"),
        ("RolePolicy", f"has the policy reader, which allows s3:GetObject on {DATA}/*"),
    ]


@pytest.mark.parametrize("own_deny", [False, True])
def test_all_who_can_become_each_other_take_few_steps(own_deny):
    estate, count = Estate(), 120
    for number in range(count):
        denial = [deny(ASSUME, arn(f"r{number}"))] if own_deny else []
        estate.role(f"r{number}", MAY_ASSUME, *denial, *([] if number else [READ]), trust=[BY_ACCOUNT])
    access = access_in(estate)
    assert len(answers(access, QUESTION)) == count + 1
    assert len(access.reach.steps) < count * (60 if own_deny else 6)
