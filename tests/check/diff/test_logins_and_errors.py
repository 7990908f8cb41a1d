import json

import pytest

from ci_files import AWS, TF, WORKFLOW, Files
from diffing import between, diff, is_empty, run, transitions
from exports import PAIRS, Result, Stack
from shop import ACCOUNT, ROLE_ARN

BAD = ACCOUNT.replace(ROLE_ARN, "reader")
OTHER = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: other, namespace: shop}\n"
REFUSED = AWS.swap("heads/main", "heads/release")
OPEN = AWS.swap("StringEquals", "StringLike").swap("acme/shop", "*")
WAIVER = '[[waivers]]\nrule = "{}"\nresource = "*"\nreason = "known"\n'


def overlays(**texts):
    kustomization = "resources: [../../base, own.yaml]\n"
    files = {"base/kustomization.yaml": "resources: [a.yaml]\n", "base/a.yaml": OTHER}
    for name, text in texts.items():
        files |= {f"envs/{name}/kustomization.yaml": kustomization, f"envs/{name}/own.yaml": text}
    return files


@pytest.mark.parametrize("name", PAIRS)
def test_a_case_against_itself(name):
    assert is_empty(between(Stack(name, "broken"), Stack(name, "broken")))


@pytest.mark.parametrize("name", list(PAIRS)[::3])
def test_a_fault_is_new_only_on_the_way_in(name):
    fixed, broken = Stack(name), Stack(name, "broken")
    there, back = between(fixed, broken), between(broken, fixed)
    new = [each for each in there["findings"] if each["rule"] != "deployer-locked-out"]
    assert (back["findings"], bool(new)) == ([], "error" in dict(Result(broken).findings))
    swapped = [each | {"before": each["after"], "after": each["before"]} for each in back["logins"]]
    assert transitions(there["logins"]) == transitions(swapped)


def test_a_login_that_stops_or_starts_working():
    found = diff(AWS, REFUSED)
    assert (found.status, transitions(found.logins)) == (1, ["deploy.yml:deploy works fails"])
    assert found.logins[0]["resource"] == WORKFLOW
    found = diff(REFUSED, AWS)
    assert (found.status, found.fixed_errors, transitions(found.logins)) == (
        0,
        1,
        ["deploy.yml:deploy fails works"],
    )


def test_a_side_may_be_empty_but_not_both(capsys):
    assert transitions(diff({}, AWS).logins) == ["deploy.yml:deploy None works"]
    assert transitions(diff(AWS, {}).logins) == ["deploy.yml:deploy works None"]
    assert (run({}, {}).status, "has no Pulumi.yaml" in capsys.readouterr().err) == (2, True)


def relabelled(files):
    text = files[TF].replace('"aws_iam_role" "deploy"', '"aws_iam_role" "ci"')
    return Files(files | {TF: text.replace("aws_iam_role.deploy", "aws_iam_role.ci")})


def moved(files, old, new):
    return Files(Files(files).without(old) | {new: files[old]})


@pytest.mark.parametrize("broken", [REFUSED, OPEN], ids=["refused", "open"])
@pytest.mark.parametrize(
    "edit",
    [
        relabelled,
        lambda files: moved(files, TF, "infra/other.tf"),
        lambda files: moved(relabelled(files), TF, "terraform/aws/main.tf"),
        lambda files: moved(files, WORKFLOW, ".github/workflows/release.yml"),
        lambda files: files.swap("  deploy:\n", "  release:\n"),
        lambda files: files.swap('= "deploy"', '= "release"').swap("role/deploy", "role/release"),
    ],
    ids=["label", "file", "root", "workflow", "job", "role"],
)
def test_a_rename_or_a_move_is_no_change_and_keeps_an_error_old(broken, edit):
    assert is_empty(diff(broken, edit(broken)))


def test_the_same_error_elsewhere_is_new():
    assert diff({"a.yaml": BAD}, {"a.yaml": BAD, "b.yaml": BAD.replace("catalog", "cart")}).status == 1
    assert diff({"a.yaml": BAD}, {"a.yaml": BAD.replace("catalog", "cart")}).status == 1
    found = diff(overlays(dev=BAD, prod=ACCOUNT), overlays(dev=ACCOUNT, prod=BAD))
    assert [each["file"] for each in found.findings] == ["new/envs/prod/own.yaml"]
    assert diff(overlays(dev=BAD), overlays(dev=BAD, prod=BAD)).status == 1
    assert is_empty(diff(overlays(dev=BAD, prod=ACCOUNT), overlays(test=BAD, prod=ACCOUNT)))


def test_each_side_has_its_own_waivers():
    waived = REFUSED | {"kubeauth.toml": WAIVER.format("ci-subject-mismatch")}
    assert (diff(AWS, waived).status, diff(waived, waived).status, diff(waived, REFUSED).status) == (0, 0, 1)


@pytest.mark.parametrize(
    "unread",
    [
        {"k8s/a.yaml": f"{ACCOUNT}  ]["},
        {"k8s/a.yaml": ACCOUNT.replace("catalog", "{{ .Values.name }}")},
        {"k8s/a.yaml": ACCOUNT, "k8s/kustomization.yaml": "resources: [a.yaml, gone.yaml]\n"},
        {"k8s/a.yaml": ACCOUNT, "kubeauth.toml": 'exclude = ["k8s/"]\n'},
        {"infra/Pulumi.yaml": "name: a\nruntime: python\n"},
    ],
    ids=["syntax", "template", "kustomization", "excluded", "moved to a program"],
)
def test_what_a_side_cannot_read_is_neither_gone_nor_unchanged(unread):
    bound = (
        "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: a, namespace: shop}\n"
    )
    bound += "roleRef: {kind: ClusterRole, name: view}\nsubjects: [{kind: User, name: ana}]\n"
    old, new = {"other/a.yaml": OTHER, "k8s/a.yaml": f"{BAD}---\n{bound}"}, {"other/a.yaml": OTHER, **unread}
    found, back = diff(old, new), diff(new, old)
    assert (found.lost, found.fixed_errors, back.gained) == ([], 0, [])
    assert transitions(found.logins) == ["shop/catalog fails unknown"]
    assert {each["side"] for each in found.unread} == {"new"}
    assert {each["side"] for each in back.unread} == {"old"}
    assert (found.status, diff(old, new, "--fail-on-unknown").status) == (0, 1)


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_root_that_neither_side_reads_is_not_called_unchanged(format):
    files = {"a.yaml": ACCOUNT, "infra/Pulumi.yaml": "name: a\nruntime: python\n"}
    shown = run(files, files, f"--format={format}").out
    assert ("No change" in shown, "unread on both sides" in shown) == (False, True)
    assert "No change" in run(AWS, AWS, f"--format={format}").out


def test_a_new_side_of_which_nothing_is_read_is_refused_and_an_old_one_is_not():
    broken = {"a.yaml": f"{ACCOUNT}  ]["}
    assert (diff({"a.yaml": ACCOUNT}, broken).status, diff(broken, {"a.yaml": ACCOUNT}).status) == (2, 0)


HOST = 'provider "kubernetes" { host = "https://10.0.0.1" }\n'
KUBECONFIG = 'provider "kubernetes" { config_path = "~/.kube/config" }\n'
CONFIG_MAP = 'resource "kubernetes_config_map" "a" {\n metadata { name = "a" }\n}\n'


def in_terraform(text):
    return f'resource "kubernetes_manifest" "it" {{\n manifest = yamldecode({json.dumps(text)})\n}}\n'


@pytest.mark.parametrize("provider", [HOST, KUBECONFIG], ids=["without credentials", "kubeconfig"])
def test_the_provider_that_another_format_needs_is_no_change(provider):
    old, new = {"a.yaml": ACCOUNT}, {"main.tf": provider + in_terraform(ACCOUNT)}
    assert is_empty(diff(old, new))
    assert is_empty(diff(new, old))


@pytest.mark.parametrize("account", [ACCOUNT, BAD], ids=["sound", "broken"])
@pytest.mark.parametrize("start", ["k8s/a.yaml", "apps/a.tf"])
def test_a_login_that_moves_into_a_terraform_root_is_no_change(account, start):
    roots = {
        "k8s/other.yaml": OTHER,
        "infra/main.tf": CONFIG_MAP,
        "apps/main.tf": in_terraform(OTHER).replace('"it"', '"b"'),
    }
    old = roots | {start: in_terraform(account) if start.endswith(".tf") else account}
    assert is_empty(diff(old, roots | {"infra/a.tf": in_terraform(account)}))
