import pytest

import asking
from ci_files import AWS, AZURE, EKS, GITHUB, GITLAB, GOOGLE, MAIN, TF, WORKFLOW

JOB = "CiJob/deploy.yml:deploy"
EVERY_START = {"pull_request", "branch:*", "tag:*", "environment:*", "branch:main", "job"}


def able(files, target="AwsRole/deploy"):
    """What starts the jobs of acme/shop is short, and a doubt is a question mark."""
    found = asking.answers(asking.access_in(files), f"become {target}")
    assert all(each.endswith("indirect") for each in found.values())
    return {
        ("job" if title.startswith("CiJob/") else title.removeprefix("CiTrigger/acme/shop:"))
        + ("?" if verdict.startswith("unknown") else "")
        for title, verdict in found.items()
        if not title.startswith("GooglePrincipal/")
    }


def trusting(*subjects):
    return AWS.swap("StringEquals", "StringLike").swap(MAIN, '", "'.join(subjects))


@pytest.mark.parametrize(
    ("subjects", "expected"),
    [
        ([MAIN], {"branch:main", "job"}),
        (["repo:acme/shop:pull_request"], {"pull_request"}),
        (["repo:acme/shop:*"], EVERY_START),
        (["repo:acme/shop:ref:refs/heads/*"], {"branch:*", "branch:main", "job"}),
        (
            ["repo:acme/shop:ref:refs/tags/v*", "repo:acme/shop:environment:prod"],
            {"tag:v*", "environment:prod"},
        ),
        (["repo:acme/other:pull_request"], {"CiTrigger/acme/other:pull_request"}),
        (["repo:acme@7/other@42:pull_request"], {"CiTrigger/acme/other:pull_request"}),
        (["repo:acme/*:ref:refs/heads/main"], {"CiTrigger/acme/*:branch:main", "branch:main", "job"}),
        (["repo:acme/shop:main"], set()),
    ],
)
def test_a_trust_admits_the_starts_that_it_names(subjects, expected):
    assert able(trusting(*subjects)) == expected


def test_a_trust_in_any_repository_admits_anyone():
    assert {"Anyone/github", "CiTrigger/*:pull_request", "job"} <= able(trusting("repo:*"))


def test_a_trust_counts_without_a_workflow_since_a_pull_request_brings_its_own():
    assert able(trusting("repo:acme/shop:pull_request").without(WORKFLOW)) == {"pull_request"}


def test_a_job_without_a_token_cannot():
    assert able(AWS.swap("  id-token: write\n", "")) == {"branch:main"}


def test_a_job_for_pull_requests_and_main_lends_main_to_no_pull_request():
    assert able(AWS.on("{pull_request: {}, push: {branches: [main]}}")) == {"branch:main", "job"}


def test_a_job_for_every_branch_runs_for_main_but_a_push_to_some_branch_does_not():
    assert able(AWS.on("push")) == {"branch:main", "job"}


@pytest.mark.parametrize(
    ("event", "start"), [("pull_request", "pull_request"), ("pull_request_target", "pull_request?")]
)
def test_a_pull_request_gets_the_environment_of_a_job_that_it_starts(event, start):
    files = trusting("repo:acme/shop:environment:prod").on(event).job("environment: prod")
    assert able(files) == {"environment:prod", "job", start}


def test_a_denied_start_is_no_proof():
    denial = f"""statement {{
    effect  = "Deny"
    actions = ["sts:AssumeRoleWithWebIdentity"]
    principals {{
      type        = "Federated"
      identifiers = [aws_iam_openid_connect_provider.ci.arn]
    }}
    condition {{
      test     = "StringEquals"
      variable = "{GITHUB}:sub"
      values   = ["{MAIN}"]
    }}
  }}
  statement {{"""
    found = able(trusting("repo:acme/shop:ref:refs/heads/*").swap("statement {", denial))
    assert "branch:*" in found
    assert not {"branch:main", "job"} & found


def test_a_repository_in_a_variable_may_be_this_one():
    files = trusting("repo:${var.repository}:ref:refs/heads/main").add(TF, 'variable "repository" {}\n')
    assert {"job?", "branch:main?", "Unknown/${var.repository}:branch:main"} <= able(files)


def test_a_subject_of_other_claims_may_be_any_job_of_the_repository():
    subject = "repo:acme/shop:job_workflow_ref:acme/tools/.github/workflows/a.yml@refs/heads/main"
    assert able(trusting(subject)) == {f"Unknown/a job with the subject {subject}", "job?", "branch:main?"}


def test_a_provider_that_is_not_declared_proves_nothing():
    arn = f'"arn:aws:iam::111122223333:oidc-provider/{GITHUB}"'
    files = AWS.swap("aws_iam_openid_connect_provider.ci.arn", arn).swap(
        'provider" "ci" {', 'provider" "ci" {\ncount = 0'
    )
    assert able(files) == {"branch:main?", "job?"}


def test_gitlab():
    assert able(GITLAB) == {"branch:main", "job"}


def test_azure():
    assert able(AZURE, "AzureIdentity/deploy") == {"branch:main", "job"}
    assert able(AZURE.swap(GITHUB, GITHUB + "/"), "AzureIdentity/deploy") == set()


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("", EVERY_START),
        (" && assertion.ref == 'refs/heads/main'", {"branch:main", "environment:*", "job"}),
        (" && assertion.environment == 'prod'", {"environment:prod"}),
        (" && assertion.ref.startsWith('refs/tags/v')", {"tag:v*", "environment:*"}),
    ],
)
def test_google(condition, expected):
    files = GOOGLE.swap("== 'acme'", f"== 'acme'{condition}").on("{push: {branches: [main]}}")
    assert able(files, "GoogleServiceAccount/deploy@*") == expected


def test_a_pull_request_is_followed_into_the_cluster():
    files = EKS.swap(MAIN, "repo:acme/shop:pull_request")
    assert asking.who_can("get secrets -n shop", files)["CiTrigger/acme/shop:pull_request"] == "yes, indirect"
    assert JOB not in asking.who_can("get secrets -n shop", files)


def test_a_repository_in_a_variable_joins_no_two_other_starts():
    role = AWS[TF][AWS[TF].index('data "aws_iam_policy_document"') :]
    other = role.replace("deploy", "other").replace('" "trust"', '" "other"').replace(".trust.", ".other.")
    subjects = '", "'.join(("repo:${var.repository}:*", "repo:acme/tools:ref:refs/heads/main"))
    other = other.replace("StringEquals", "StringLike").replace(MAIN, subjects)
    files = AWS.add(TF, f'variable "repository" {{}}\n{other}')
    assert able(files) == {"branch:main", "job", "Unknown/${var.repository}:branch:*?"}


def test_a_trust_in_an_audience_that_the_provider_refuses_admits_nobody():
    audience = (
        f'condition {{\ntest = "StringEquals"\nvariable = "{GITHUB}:aud"\nvalues = ["aws"]\n}}\ncondition {{'
    )
    files = AWS.swap("condition {", audience)
    assert able(files) == set()
    assert able(files.swap('["sts.amazonaws.com"]', '["sts.amazonaws.com", "aws"]')) == {"branch:main", "job"}
