"""The real aws-iam-authenticator maps callers under generated aws-auth ConfigMaps.

`make test-judges` runs this.
"""

import json
import random
import re
import subprocess
from collections import Counter

import pytest
import yaml

from check.judged.test_authenticator import accesses
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.values import Hidden
from kubeauth.facts.aws import eks_mappings
from kubeauth.facts.values import Invalid
from real import builds

CASES = 1000
IAM, STS = "arn:aws:iam::111122223333:", "arn:aws:sts::111122223333:"
# Each principal, and the caller that STS reports for it.
CALLERS = {
    f"{IAM}role/Deploy": f"{STS}assumed-role/Deploy/ci@example.com",
    f"{IAM}role/teams/ops": f"{STS}assumed-role/ops/i-0123456789abcdef0",
    f"{IAM}user/people/Dev": f"{IAM}user/people/Dev",
    "arn:aws:iam::012345670123:role/guest": "arn:aws:sts::012345670123:assumed-role/guest/i-01234567",
}
NEAR_MISSES = [
    *(f"{IAM}{each}" for each in ("role/deploy", "role/ops", "role/ops", "user/Dev", "role/*", "root")),
    f"{IAM}role/Deploy ",
    f"{STS}assumed-role/Deploy",
]
USERS = ["dev", "ci:{{SessionName}}", "{{AccountID}}:{{SessionNameRaw}}", "{{Other}}", "", None, 7]
GROUPS = [["a"], ["a", "b"], ["c:{{AccountID}}"], ["d:{{SessionName}}"], [], "a", None, ["a", 7], {"a": "b"}]
ODD_TEXTS = ["", " \n", "``", '""', "''", "null", "[]", "{}", "# none\n", "none", "- [", "rolearn: a"]
ACCOUNTS = ['- "111122223333"', "- 111122223333", "- 012345670123", '["012345670123"]', "111122223333", "[]"]


def generated(seed):
    chosen = random.Random(seed)

    def row(key, other_key):
        arn = chosen.choice([*CALLERS, *CALLERS, *NEAR_MISSES])
        if key == "userarn":  # of two ARNs there that differ only in case, it takes one at random
            arn = arn.replace("role/deploy", "role/Deploy")
        fields = {chosen.choice([key] * 8 + [key.upper(), other_key]): arn}
        users = [*USERS, "system:node:{{EC2PrivateDNSName}}"] if "Deploy" not in arn.title() else USERS
        for name, values in {"username": users, "groups": GROUPS}.items():
            if chosen.random() < 0.9:
                fields[chosen.choice([name] * 9 + [name.title()])] = chosen.choice(values[:3] * 3 + values)
        return chosen.choice([fields] * 30 + [None, arn, [fields]])

    def text(*keys):
        rows = [row(*keys) for _ in range(chosen.randint(1, 3))]
        block = yaml.safe_dump(rows)
        layouts = [block] * 6 + [json.dumps(rows), f"---\n{block}", f"{block}---\n", f"{block}...\n"]
        layouts += [re.sub(r"'(.*\{\{.*)'", r"\1", block), "".join(f"  {x}\n" for x in block.splitlines())]
        if isinstance(rows[0], dict):
            layouts.append(f"- &first {json.dumps(rows[0])}\n- <<: *first\n  {keys[0]}: {IAM}role/ops\n")
        return chosen.choice(ODD_TEXTS if chosen.random() < 0.1 else layouts)

    data = {"mapRoles": text("rolearn", "userarn")}
    if chosen.random() < 0.6:
        data["mapUsers"] = text("userarn", "rolearn")
    if chosen.random() < 0.15:
        data["mapAccounts"] = chosen.choice(ACCOUNTS)
    return data


@pytest.fixture
def authenticate(dead_end, tmp_path):
    """Gives each principal's user and groups, or None."""
    env = dead_end.variables | dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "sandbox")
    env |= {"AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true", "HOME": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([builds.judge("authenticator")], cwd=tmp_path, env=env, text=True, **pipes) as real:

        def ask(data):
            print(json.dumps({"data": data, "callers": list(CALLERS.values())}), file=real.stdin, flush=True)
            answers = json.loads(real.stdout.readline())
            return {principal: _user_and_groups(answers[caller]) for principal, caller in CALLERS.items()}

        yield ask


def _user_and_groups(status):
    groups = [each for each in status["user"].get("groups", []) if each]
    return (status["user"].get("username", ""), groups) if status.get("authenticated") else None


def is_like(expected, actual):
    return re.fullmatch(re.escape(expected.spelled).replace(re.escape(ANY_TEXT), ".*"), actual)


def agrees(access, real):
    if real is None or not access.gets_in.is_yes:
        return access.gets_in.is_unknown or (real is None and access.gets_in.is_no)
    ours, theirs = [access.user, *access.groups], [real[0], *real[1]]
    if any(isinstance(each, Hidden) for each in access.groups):
        return is_like(access.user, real[0])
    return len(ours) == len(theirs) and all(map(is_like, ours, theirs))


def test_the_check_predicts_who_gets_in_and_as_whom(authenticate):
    counts, disagreements = Counter(), []
    for data in map(generated, range(CASES)):
        real = authenticate(data)
        for principal, access in accesses(data, CALLERS).items():
            counts[access.gets_in.verdict] += 1
            if not agrees(access, real[principal]):
                ours = access.gets_in.verdict, access.user.spelled, [each.spelled for each in access.groups]
                disagreements.append(f"{principal}: {ours}, but {real[principal]}: {data}")
    print(dict(counts))
    assert not disagreements, "\n".join(disagreements)
    assert min(counts["yes"], counts["no"]) > 2 * counts["unknown"]


def test_a_row_that_we_add_lets_its_principal_in_and_takes_nothing_from_anyone(authenticate):
    counts, disagreements = Counter(), []
    for seed in range(CASES):
        data, principal = generated(seed), list(CALLERS)[seed % len(CALLERS)]
        try:
            merged = data | eks_mappings.with_rows(data, [eks_mappings.row(principal)])
        except Invalid:
            counts["refused"] += 1
            continue
        counts["added"] += 1
        before, after = authenticate(data), authenticate(merged)
        had, has = ((each.pop(principal) or ("", []))[1] for each in (before, after))
        if before != after or set(has) != {*had, eks_mappings.group(principal)}:
            disagreements.append(f"{principal} had {had} and has {has}; {before}, {after}: {data}")
    print(dict(counts))
    assert not disagreements, "\n".join(disagreements)
    assert counts["added"] > counts["refused"] > 0
