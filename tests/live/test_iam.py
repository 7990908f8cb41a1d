"""boto3 is real, and a stand-in gives it AWS's answers, whole or spoilt."""

import functools
import json
import os
import re
from unittest import mock
from urllib.parse import quote

import boto3
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubeauth.check.adapters.pulumi import aws_iam, aws_previews
from kubeauth.check.inputs.declarations import Declaration, Input
from kubeauth.check.resources import Running
from kubeauth.live import iam
from kubeauth.live.errors import LiveError
from mangling import edits_of, places, replaced, seeded

ISSUER = "https://issuer.example"
ROLE, POLICY = (f"arn:aws:iam::123456789012:{each}/api" for each in ("role", "policy"))
DOCUMENT = quote(json.dumps({"Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}))


def xml(action, content):
    return f"<{action}Response><{action}Result>{content}</{action}Result></{action}Response>"


ANSWERS = [
    xml("GetCallerIdentity", "<Arn>arn:aws:iam::123456789012:user/me</Arn>"),
    xml(
        "GetOpenIDConnectProvider", "<Url>issuer.example</Url><ClientIDList><member>a</member></ClientIDList>"
    ),
    json.dumps({"cluster": {"identity": {"oidc": {"issuer": ISSUER}}}}),
    json.dumps({"associations": [{"associationId": "a-1"}]}),
    json.dumps({"association": {"associationId": "a-1", "associationArn": "arn:a-1", "roleArn": ROLE}}),
    xml(
        "GetRole",
        f"<Role><Arn>{ROLE}</Arn><RoleName>api</RoleName>"
        f"<AssumeRolePolicyDocument>{DOCUMENT}</AssumeRolePolicyDocument></Role>",
    ),
    xml("ListRolePolicies", "<PolicyNames><member>own</member></PolicyNames>"),
    xml("GetRolePolicy", f"<PolicyDocument>{DOCUMENT}</PolicyDocument>"),
    xml(
        "ListAttachedRolePolicies",
        f"<AttachedPolicies><member><PolicyArn>{POLICY}</PolicyArn></member></AttachedPolicies>",
    ),
    xml("GetPolicy", "<Policy><DefaultVersionId>v1</DefaultVersionId></Policy>"),
    xml("GetPolicyVersion", f"<PolicyVersion><Document>{DOCUMENT}</Document></PolicyVersion>"),
]
"""In the order of the questions."""
EVERY_TYPE = [aws_previews.OIDC_PROVIDER, aws_previews.ASSOCIATION, aws_previews.ROLE, aws_iam.POLICY]


@pytest.fixture
def read(scripted, tmp_path):
    cluster = Input("cluster", "export")
    plugin = {"args": ["eks", "get-token", "--cluster-name", "prod"]}
    cluster.running = Running(scripted.url, ISSUER, plugin, None)
    cluster.resources.append(
        Declaration("api", "api", cluster, "kubernetes:core/v1:ServiceAccount", {"a": ROLE})
    )

    def read(number, answer):
        scripted.answers = [(200, each) for each in replaced(ANSWERS, [number], answer)]
        return iam.read(cluster, [], lambda _: None)

    env = dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "made-up") | {
        "HOME": str(tmp_path),
        "AWS_ENDPOINT_URL": scripted.url,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    # One session, since each new one loads the services' models again.
    with (
        mock.patch.dict(os.environ, env, clear=True),
        mock.patch("boto3.Session", functools.cache(boto3.Session)),
    ):
        yield read


def types(source):
    return [each.type for each in source.resources]


def test_whole_answers(read):
    source = read(0, ANSWERS[0])
    assert (types(source), source.unread) == (EVERY_TYPE, {})


def spoilt(answer):
    """A proxy's page, nothing, and the answer without each of its parts."""
    yield from ("<html><body>Log in</body></html>", "Log in", "")
    if answer.startswith("{"):
        whole = json.loads(answer)
        yield from (
            json.dumps(replaced(whole, path, None)) for path, _ in places(whole) if "roleArn" not in path
        )
    for tag in set(re.findall(r"<(\w+)>", answer)) - {"member"}:
        yield re.sub(f"<{tag}>.*</{tag}>", "", answer)


def test_an_answer_that_does_not_say_whose_the_credentials_are(read):
    for answer in [*spoilt(ANSWERS[0]), xml("GetCallerIdentity", "<Arn>me</Arn>")]:
        with pytest.raises(LiveError, match=r"Cannot read IAM: .*AWS_ENDPOINT_URL"):
            read(0, answer)


@pytest.mark.parametrize("number", range(1, len(ANSWERS)))
def test_an_incomplete_answer_leaves_its_subject_unread_and_not_absent(read, number):
    for answer in spoilt(ANSWERS[number]):
        source = read(number, answer)
        assert (bool(source.unread), source.absent) == (True, set()), answer


@pytest.mark.thorough
def test_any_edit_of_an_answer_is_read_or_said_to_be_unread(read):
    @seeded(100)
    @given(st.one_of([st.tuples(st.just(number), edits_of(each)) for number, each in enumerate(ANSWERS)]))
    def holds(edit):
        number, answer = edit
        try:
            source = read(number, answer.encode(errors="replace").decode())
        except LiveError:
            assert number == 0
        else:
            assert source.unread or types(source) == EVERY_TYPE

    holds()
