import io
import re
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from kubeauth.check.engine import all_rules
from kubeauth.check.reports import troubleshooting
from kubeauth.check.symptoms import all_symptoms
from kubeauth.check.symptoms.matching import symptoms_in
from kubeauth.check.terminal import as_markdown
from kubeauth.cli import main, parse

REPORTED = yaml.safe_load(Path(__file__).with_name("reported_errors.yaml").read_bytes())
REFUSED = "Not authorized to perform sts:AssumeRoleWithWebIdentity"
TOKEN = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJzM2NyM3QifQ.c2lnbmF0dXJl"


@pytest.fixture
def explain(capsys, monkeypatch):
    def run(*words, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return SimpleNamespace(status=main(["explain", *words]), **capsys.readouterr()._asdict())

    return run


def causes(text):
    return [each.rule or each.cause for symptom in symptoms_in(text) for each in symptom.causes]


@pytest.mark.parametrize("report", REPORTED, ids=lambda report: report["from"])
def test_a_reported_error_leads_to_its_cause(report):
    assert any(each.startswith(report["cause"]) for each in causes(report["text"])[:3])


def test_a_code_gives_causes_with_fixes_and_commands(explain):
    shown = explain("AADSTS700213")
    assert shown.status == 0
    assert explain("700213") == shown
    assert re.search(r"1\. .*\s+\(azure-subject-mismatch\)\n +Fix: Add a credential", shown.out)
    assert "Shown by: kubeauth check .\n" in shown.out
    assert "$ az identity federated-credential list" in shown.out


def test_the_text_can_come_in_any_way(explain):
    wanted = explain(REFUSED)
    assert "irsa-subject-mismatch" in wanted.out
    assert explain(*REFUSED.split()) == wanted
    assert explain("--->", "-h", *REFUSED.upper().split(), "--help") == wanted
    assert (
        explain("-", stdin=b"\xff starting\n\x1b[31m" + REFUSED.replace(" to ", "\n│ to ").encode()) == wanted
    )
    assert explain("-", stdin=f"error:\\n{REFUSED}".encode("utf-16")) == wanted


@pytest.mark.parametrize("words", [[TOKEN], [f"--token={TOKEN}"], [REFUSED, TOKEN], [f"irsa-{TOKEN[:20]}"]])
def test_the_text_is_never_printed(words, explain):
    for shown in (explain(*words), explain("-", stdin=" ".join(words).encode())):
        assert shown.out + shown.err
        assert TOKEN[:12] not in shown.out + shown.err


@pytest.mark.parametrize(
    "text",
    [
        "hello world",
        "error",
        "AADSTS7002139999",
        "TypeError: Cannot read properties of undefined (reading 'map')",
        "bash: ./deploy.sh: Permission denied",
        "git@github.com: Permission denied (publickey).",
        "0/3 nodes are available: 3 Insufficient cpu.",
        "dial tcp 10.0.0.1:5432: connect: connection refused",
        "npm ERR! 401 Unauthorized - GET https://example.com/left-pad",
        "ERROR 1045 (28000): Access denied for user 'root'@'localhost'",
        'Error from server (NotFound): pods "api" not found',
        "context deadline exceeded while awaiting headers",
        "open /etc/app.conf: no such file or directory",
        "Error response from daemon: unauthorized: authentication required",
        "证书错误",
    ],
)
def test_unrelated_text_matches_nothing(text, explain):
    shown = explain(text)
    assert (shown.status, shown.out) == (1, "")
    assert "Nothing matches" in shown.err


def test_empty_input_is_refused(explain):
    assert explain("-").status == 2


def test_the_setting_orders_the_causes():
    assert causes(REFUSED)[0] == "irsa-subject-mismatch"
    assert causes(f"Could not assume role with OIDC: {REFUSED}")[0] == "ci-subject-mismatch"
    on_eks = causes("https://a.eks.amazonaws.com: You must be logged in to the server")
    assert "eks-principal-arn" in on_eks
    assert "kubeconfig-tenant" not in on_eks


def test_a_general_error_yields_only_in_the_same_words():
    chain = "User: A is not authorized to perform: sts:AssumeRole on resource: B"
    assert len(symptoms_in(chain)) == 1
    assert len(symptoms_in(f"{chain}\nUser: A is not authorized to perform: s3:GetObject")) == 2


def test_a_few_words_find_rules():
    assert causes("pod identity agent")[0] == "pod-identity-agent-missing"


def test_each_symptom_is_found_by_its_own_message():
    def is_found(symptom):
        return symptom.message in [each.message for each in symptoms_in(symptom.message)]

    assert [each.message for each in all_symptoms() if not is_found(each)] == []


def test_each_rule_is_found_by_its_own_symptom():
    assert [each.name for each in all_rules() if each.name not in causes(each.symptom)] == []


def test_each_command_of_kubeauth_in_the_advice_parses():
    lines = {line for each in all_symptoms() for line in (*each.commands, *(c.shown_by for c in each.causes))}
    own = [shlex.split(line.lower())[1:] for line in lines if line.startswith("kubeauth ")]
    assert len(own) > 5
    assert all(callable(parse(words).run) for words in own)


def test_the_manual_has_every_symptom_and_cause():
    entries = troubleshooting.manual().split("\n### ")[1:]
    for entry, symptom in zip(entries, all_symptoms(), strict=True):
        items = [line for line in entry.splitlines() if line.startswith("- ")]
        assert entry.startswith(symptom.message)
        for item, cause in zip(items, symptom.causes, strict=True):
            assert (f"rules.md#{cause.rule})" if cause.rule else as_markdown(cause.fix)) in item
