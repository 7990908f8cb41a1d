"""Counts that keep the speed in docs/reference/benchmarks.md: modules and calls."""

import gc
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from benchmarks import export, shapes, state
from kubeauth import testing
from kubeauth.check import engine, inputs, secrecy, settings, waivers
from kubeauth.check.reports import text
from kubeauth.check.reports.report import report_of
from kubeauth.cli import main, reading


def exported(folder, size, without=None):
    file = folder / f"{size}.json"
    state.write(file, (each for each in export.entries(size) if each["type"] != without))
    return str(file)


def calls_to_check(file, accepted=()):
    count = 0

    def note(_, event, __):
        nonlocal count
        if event == "call":
            count += 1

    sys.setprofile(note)
    try:
        text.render(report_of(engine.follow(inputs.read_all([file], None)), accepted))
    finally:
        sys.setprofile(None)
    return count


def test_the_check_imports_only_what_its_input_needs(tmp_path):
    file = exported(tmp_path, 20, without="pulumi:providers:kubernetes")
    program = "import sys; from kubeauth.cli import main; main(); print(*sys.modules)"

    ran = subprocess.run([sys.executable, "-c", program, "check", file], capture_output=True, text=True)

    assert "IRSA shop/" in ran.stdout
    unwanted = r"pulumi|yaml|cryptography|grpc|boto|kubernetes|urllib3|kubeauth\.(live|sandbox|testing)"
    assert [name for name in ran.stdout.splitlines()[-1].split() if re.match(unwanted, name)] == []


def test_the_checks_calls_grow_with_its_input_and_no_faster(tmp_path):
    calls_to_check(exported(tmp_path, 20))  # the imports

    few, many = (calls_to_check(exported(tmp_path, size)) for size in (500, 2000))

    assert many < 4.1 * few
    assert many < 2000 * 390


@pytest.mark.parametrize("shape", shapes.SHAPES)
def test_no_shape_makes_the_calls_grow_faster_than_the_input(tmp_path, shape):
    def calls(size):
        file = shapes.write(shape, size, tmp_path / str(size))
        accepted = [each for found in settings.default_files([file.parent]) for each in waivers.read(found)]
        return calls_to_check(str(file), accepted)

    calls(1)  # the imports

    assert calls(240) < 4.4 * calls(60)


def test_copies_of_one_object_are_not_compared_with_each_other(tmp_path):
    def calls(copies):
        file = tmp_path / "copies.yaml"
        file.write_text("---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n" * copies)
        return calls_to_check(str(file))

    calls(1)  # the imports

    assert calls(800) < 4.1 * calls(200)


def test_many_secrets_are_scrubbed_without_a_search_for_each():
    searched = []

    class Watched(str):
        def __contains__(self, secret):
            searched.append(secret)
            return super().__contains__(secret)

    secrets = [f"password-{number}" for number in range(1000, 3000)]

    assert secrecy._present(secrets, Watched("password-1000 and password-2999")) == [secrets[0], secrets[-1]]
    assert len(searched) == 2


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_large_input_shows_progress_only_on_a_terminal(tmp_path, monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(inputs, "_LONG_JSON", 150_000)
    monkeypatch.setattr(reading, "_MANY_RESOURCES", 40)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr(gc, "disable", lambda: None)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "500")
    main(["check", exported(tmp_path, 20)])
    assert capsys.readouterr().err == ""

    main(["check", exported(tmp_path, 44), "--format=json"])

    out, err = capsys.readouterr()
    assert json.loads(out)["logins"]
    progress = r"§reading .*44\.json \(0\.2 MB\)§+following the logins in 47 resources§"
    assert re.fullmatch(progress if is_terminal else "", err.replace("\r\x1b[K", "§"))


def test_the_terraform_has_the_resources_of_the_small_export():
    def kind(type):
        return re.sub(r"^(aws_[a-z0-9]+|kubernetes)_|_v1$|_", "", type)

    declared = re.findall(
        r'^resource "(\w+)"', (Path(export.__file__).parent / "terraform/main.tf").read_text(), re.M
    )
    ours = [each["type"] for each in export.entries(20) if not each["type"].startswith("pulumi:")]

    assert len(ours) == 20
    assert Counter(map(kind, declared)) == Counter(each.rpartition(":")[2].lower() for each in ours)


def test_a_component_imports_only_the_sdk_modules_that_it_needs():
    program = "import sys; from kubeauth.aws import IrsaRole; print(*sys.modules)"

    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.split()

    assert "pulumi_aws.iam.role" in loaded
    unwanted = r"pulumi_aws\.(eks|kms|route53)\.|pulumi_kubernetes\.(apps|rbac)\.v1\."
    unwanted += "|pulumi_random|pulumiverse"
    assert [name for name in loaded if re.match(unwanted, name)] == []


def test_a_run_pauses_garbage_collection_and_resumes_it_after_a_failure():
    collects = []
    gc.enable()

    with pytest.raises(ZeroDivisionError):
        testing.run(lambda: collects.append(gc.isenabled()) or 1 / 0)

    assert (collects, gc.isenabled()) == ([False], True)
