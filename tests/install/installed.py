"""The package as users get it. `make test-install` runs this file; its name keeps it out of `make test`."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from github_action import PROGRAM, step
from install.environments import EXTRAS, OLDEST, PROJECT, Release, floors, run
from kubeauth.sandbox import session

ALONE = [None, *(extra for extra in EXTRAS if extra != "all")]
PROGRAMS = Path(__file__).with_name("programs")
# Otherwise the program is the one named after the extra.
PROGRAM_OF = {None: "plain", "policy": "plain", "sandbox": "plain"}
UNIT_TESTS = ["tests/components", "tests/check", "tests/live", "tests/provider"]
# These compare our facts about AWS with botocore, moto and pulumi-aws, which are out of date in old ones.
NEED_CURRENT_DATA = [
    "tests/components/test_aws_addons.py::test_karpenter_passes_the_node_role_to_the_partitions_own_ec2",
    "tests/components/test_aws_grants_catalogue.py"
    "::test_managed_policies_exist_at_their_paths_and_the_check_knows_them",
    "tests/check/terraform/test_terraform_names.py::test_the_sdk_has_each_name[aws_eks_addon]",
]
# The oldest SDK serves transforms only to a real engine.
NEEDS_CURRENT_SDK = "tests/check/test_failed_programs.py::test_an_error_within_a_transform_keeps_its_line"
NEEDS_EDITABLE_INSTALL = "tests/check/test_programs.py::test_the_projects_own_interpreter_needs_no_kubeauth"
WHERE_FROM = "import kubeauth, pulumi; pulumi.export('package', kubeauth.__file__)\n"
MISTAKE = """\
apiVersion: v1
kind: Secret
metadata: {name: bootstrap-token-abcdef, namespace: default}
type: bootstrap.kubernetes.io/token
stringData: {token-id: abcdef, token-secret: 0123456789abcdef, usage-bootstrap-authentication: "true"}
"""


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def sandbox():
    with session.started(print, use_installed_plugins=False) as started:
        yield started


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)  # an environment has some 50,000 files


def run_unit_tests(release, folder, age):
    installed = release.install(folder / "env", "wheel", "all", oldest=age == "oldest", also=["--group=dev"])
    tests = release.copy_without_source(folder / "copy")
    left_out = [NEEDS_EDITABLE_INSTALL]
    if age == "oldest":
        left_out += [*NEED_CURRENT_DATA, NEEDS_CURRENT_SDK]
    deselecting = [f"--deselect={each}" for each in left_out]
    installed.run("pytest", "-q", "--tb=short", *UNIT_TESTS, *deselecting, cwd=tests)


# The two long tests are apart, so that each of two workers starts with one.
def test_the_unit_tests_pass_on_the_oldest(release, folder):
    run_unit_tests(release, folder, "oldest")


def test_the_wheel_holds_the_whole_package_and_nothing_else(release):
    source = release.clone / "components"
    packed = {name for name in zipfile.ZipFile(release.wheel).namelist() if ".dist-info/" not in name}
    assert packed == {file.relative_to(source).as_posix() for file in source.rglob("*") if file.is_file()}


def test_the_unit_tests_pass_on_the_newest(release, folder):
    run_unit_tests(release, folder, "newest")


@pytest.mark.parametrize("extra", ALONE)
@pytest.mark.parametrize(("source", "age"), [("wheel", "oldest"), ("git", "newest")])
def test_an_extra_alone_runs_a_program_and_the_check(release, sandbox, folder, source, age, extra):
    # Pulumi lists packages with pip, which `python -m venv` brings and uv does not. The sandbox asks for it.
    tools = [] if extra == "sandbox" else ["pip"]
    installed = release.install(folder / "env", source, extra, oldest=age == "oldest", also=tools)
    project = folder / "shop"
    project.mkdir()
    (project / "Pulumi.yaml").write_text("name: shop\nruntime: python\n")
    program = (PROGRAMS / f"{PROGRAM_OF.get(extra, extra)}.py").read_text()
    (project / "__main__.py").write_text(program + WHERE_FROM)
    assert installed.run("kubeauth", "--version") == f"kubeauth {PROJECT['version']}\n"
    assert "pulumi-resource-kubeauth" in installed.run("pulumi-resource-kubeauth", "--help")

    report = json.loads(installed.run("kubeauth", "check", ".", "--format=json", cwd=project))
    assert report["findings"] == []
    assert report["logins"] != []
    (folder / "mistake.yaml").write_text(MISTAKE)
    assert "kube-system" in installed.run("kubeauth", "check", "mistake.yaml", cwd=folder, status=1)

    stack = f"pulumi stack init {source}-{extra} >&2"
    if extra == "sandbox":
        script = f"{stack} && pulumi up --yes --skip-preview >&2 && pulumi stack export --show-secrets"
        state = installed.run("kubeauth", "sandbox", "--", "sh", "-c", script, cwd=project)
        (folder / "state.json").write_text(state)
        installed.run("kubeauth", "check", "state.json", "--fail-on-unknown", cwd=folder)
        return
    # The engine and the plugins are those of the checkout's sandbox; the program's Python is the user's.
    pack = f"--policy-pack={release.clone / 'policy'}" if extra == "policy" else ""
    env = installed.first_on_path(sandbox.env)
    preview = run("sh", "-c", f"{stack} && pulumi preview {pack}", cwd=project, env=env)
    assert "kubeauth:index:" in preview
    assert str(installed.folder) in preview
    assert ("kubeauth@v" in preview) is (extra == "policy")


def test_every_floor_is_one_that_gets_installed(release):
    """A floor that another dependency overrules is a claim that nothing tests."""
    pinned = [release.oldest_versions(extra) for extra in ALONE]
    assert {name: min(each[name] for each in pinned if name in each) for name in floors()} == floors()
    assert PROJECT["requires-python"] == f">={OLDEST}"


def test_the_action_installs_kubeauth_and_runs_a_program_on_request(folder, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    (folder / "checkout").mkdir()
    monkeypatch.chdir(folder / "checkout")
    for name, text in (PROGRAM | dict.fromkeys(("venv.py", "pip.py"), PROGRAM["__main__.py"])).items():
        Path(name).write_text(text)
    assert (step(0, folder).returncode, Path("ran").exists()) == (0, False)
    assert (step(1, folder, run_programs="true").returncode, Path("ran").exists()) == (0, True)
