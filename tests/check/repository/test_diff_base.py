"""`kubeauth diff --base` reads the old side from git."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from ci_files import AWS, TF
from diffing import transitions
from kubeauth.check.inputs.history import earlier
from shop import ACCOUNT

REFUSED = AWS.swap("heads/main", "heads/release")
BROKEN = ["deploy.yml:deploy works fails"]
FROM_VARIABLE = AWS.swap('"repo:acme/shop:ref:refs/heads/main"', "var.subject").add(
    TF, 'variable "subject" {}\n'
)
SUBJECT = 'subject = "repo:acme/shop:ref:refs/heads/main"\n'
CALL = 'module "ci" {\n  source = "%s"\n}\n'


def diff(checkout, *words, base="main"):
    done = checkout.run("diff", f"--base={base}", "--format=json", *words)
    assert f"{tempfile.gettempdir()}/kubeauth-" not in done.out + done.err
    vars(done).update(json.loads(done.out or "{}"))
    done.changed = transitions(getattr(done, "logins", ()))
    return done


@pytest.fixture
def shop(checkout):
    checkout.git("symbolic-ref", "HEAD", "refs/heads/main")
    checkout.git("remote", "add", "origin", "https://github.com/acme/shop")
    return checkout


def everything_in(folder):
    return {
        each: (each.read_bytes(), each.stat().st_mtime_ns) for each in folder.rglob("*") if each.is_file()
    }


def test_it_changes_nothing_and_runs_no_hook_or_filter(shop, tmp_path, monkeypatch):
    shop.commit(
        AWS | {".gitattributes": "infra export-ignore\n*.tf export-ignore\n*.txt filter=odd\n", "a.txt": "a"}
    )
    shop.git("add", "--force", shop.write({"staged.md": ""}).folder / "staged.md")
    touch = f"touch {tmp_path}/ran"
    for key in ("filter.odd.clean", "filter.odd.smudge", "core.fsmonitor"):
        shop.git("config", key, touch)
    hooks = {f".git/hooks/{each}": f"#!/bin/sh\n{touch}\n" for each in ("post-checkout", "post-index-change")}
    shop.write(REFUSED | hooks)
    for each in hooks:
        Path(each).chmod(0o755)
    os.utime(".git/index", ns=(0, Path("a.txt").stat().st_mtime_ns))  # so git compares its content
    monkeypatch.setenv("GIT_INDEX_FILE", str(shop.folder / ".git/index"))  # as in a hook
    before = everything_in(tmp_path)
    done = diff(shop)
    assert (done.status, done.changed, everything_in(tmp_path) == before) == (1, BROKEN, True)
    assert {each["file"] for each in done.findings} == {TF, ".github/workflows/deploy.yml"}


def test_what_the_base_has_gained_since_is_not_lost(shop):
    shop.commit(AWS).git("branch", "change")
    shop.commit({"k8s/a.yaml": ACCOUNT}).git("switch", "change")
    assert diff(shop.commit(REFUSED)).changed == BROKEN
    shop.git("merge", "--no-commit", "main")
    assert diff(shop).changed == BROKEN


def test_a_subfolder_reads_the_earlier_modules_above_it(shop, monkeypatch):
    shop.commit({"modules/ci/main.tf": AWS[TF], "envs/prod/main.tf": CALL % "../../modules/ci"})
    shop.write({"modules/ci/main.tf": AWS.swap("StringEquals", "StringLike").swap("acme/shop", "*")[TF]})
    assert [each["file"] for each in diff(shop, "envs/prod").findings] == ["modules/ci/main.tf"]
    monkeypatch.chdir(shop.folder.parent)
    assert [each["file"] for each in diff(shop, "shop/envs/prod").findings] == ["modules/ci/main.tf"]
    monkeypatch.chdir(shop.folder / "envs/prod")
    assert [each["file"] for each in diff(shop).findings] == ["../../modules/ci/main.tf"]


def test_a_path_may_be_new_or_deleted(shop):
    shop.commit({"old/a.yaml": ACCOUNT, "new/README.md": ""}).write(
        {"new/a.yaml": ACCOUNT, "b/a.yaml": ACCOUNT}
    )
    shutil.rmtree("old")
    assert diff(shop, "new").changed == diff(shop, "b/a.yaml").changed == ["shop/catalog None unknown"]
    assert diff(shop, "old").changed == ["shop/catalog unknown None"]
    assert diff(shop, "old", "new").changed == []
    done = diff(shop, "nwe")
    assert (done.status, "nwe exists neither" in done.err) == (2, True)


@pytest.mark.parametrize("ignored", ["*.tfvars\n", ""])
def test_both_sides_get_the_variables_that_git_lacks(shop, ignored):
    shop.commit(FROM_VARIABLE | {".gitignore": ignored}).write({"infra/terraform.tfvars": SUBJECT})
    done = diff(shop)
    assert (done.changed, bool(done.notes)) == ([], not ignored)
    shop.commit({})
    assert diff(shop, base="HEAD~").changed == ([] if ignored else ["deploy.yml:deploy unknown works"])


def test_a_named_file_of_variables_is_each_sides_own(shop):
    shop.commit(FROM_VARIABLE | {"vars/prod.tfvars": SUBJECT})
    shop.write({"vars/prod.tfvars": SUBJECT.replace("main", "release"), "mine/a.vars": SUBJECT})
    assert diff(shop, f"--var-file={shop.folder}/vars/prod.tfvars").changed == BROKEN
    assert diff(shop, "--var-file=mine/a.vars").changed == []


@pytest.mark.parametrize("ignored", [".terraform\n", ""])
def test_both_sides_get_the_downloaded_modules(shop, ignored):
    listed = {"Modules": [{"Key": "ci", "Source": "acme/ci/aws", "Dir": ".terraform/modules/ci"}]}
    shop.commit(AWS | {TF: CALL % "acme/ci/aws", ".gitignore": ignored})
    shop.write({"infra/.terraform/modules/modules.json": json.dumps(listed)})
    shop.write({"infra/.terraform/modules/ci/main.tf": AWS[TF]}).write(
        AWS.job("environment: prod").without(TF)
    )
    assert diff(shop).changed == BROKEN


def test_ignored_files_count_on_a_side_as_they_do_in_a_check(shop):
    shop.commit({"k8s/a.yaml": ACCOUNT}).commit({".gitignore": "a.yaml\n"})
    shop.write({".gitignore": "a.yaml\nout\n", "out/b.yaml": ACCOUNT.replace("catalog", "cart")})
    done = diff(shop)
    assert (done.changed, done.unread) == ([], [])


def test_what_a_sparse_checkout_leaves_out_is_not_lost(shop):
    shop.commit(AWS | {"k8s/a.yaml": ACCOUNT}).commit({"k8s/a.yaml": f"{ACCOUNT}# edited\n"})
    shop.git("sparse-checkout", "set", "infra", ".github")
    assert (Path("k8s").exists(), diff(shop.write(REFUSED), base="HEAD~").changed) == (False, BROKEN)


def test_a_copy_without_a_remote_is_of_the_same_repository(shop, tmp_path):
    shutil.copytree(shop.write(AWS).folder, tmp_path / "copy", ignore=shutil.ignore_patterns(".git"))
    assert shop.run("diff", "../copy", ".").out == "No change in access or logins.\n"


def test_a_link_leads_to_the_earlier_file(shop):
    shop.write(AWS.without(TF) | {"shared/ci.txt": AWS[TF], "infra/empty.tf": ""})
    Path(TF).symlink_to(shop.folder / "shared/ci.txt")
    assert diff(shop.commit({}).write({"shared/ci.txt": REFUSED[TF]})).changed == BROKEN


def test_a_submodule_is_read_at_its_earlier_commit(shop):
    inner = shop.nested("infra").commit({"ci.tf": AWS[TF]})
    shop.commit(AWS.without(TF))
    inner.commit({"ci.tf": REFUSED[TF]})
    assert diff(shop).changed == BROKEN
    shutil.rmtree("infra/.git")
    shop.nested("infra").commit({})
    [gap] = diff(shop).unread
    assert (gap["side"], gap["path"], "git fetch" in gap["reason"]) == ("old", "infra", True)


def test_a_file_that_git_stores_encrypted_is_compared_only_if_unchanged(shop):
    for key in ("clean", "smudge"):
        shop.git("config", f"filter.crypt.{key}", "tr a-z n-za-m")
    shop.write(AWS | {".gitattributes": "*.tf filter=crypt\n"})
    os.utime(TF, (1, 1))
    done = diff(shop.commit({}))
    assert (done.changed, done.unread) == ([], [])
    assert [(each["side"], each["path"]) for each in diff(shop.write(REFUSED)).unread] == [("old", TF)]


def test_installed_packages_are_shared_and_the_repositorys_own_are_the_earlier(shop):
    shop.commit({"lib/index.js": "old", ".gitignore": "node_modules\nbin\n"})
    shop.write({"lib/index.js": "new", "bin/index.js": "new", "node_modules/@pulumi/pulumi/index.js": "sdk"})
    shop.write(
        {"venv/pyvenv.cfg": "", "venv/lib/python3/site-packages/own.pth": f"{shop.folder}/lib\nimport a\n"}
    )
    Path("node_modules/@pulumi/lib").symlink_to("../../lib")
    with earlier.before("main", shop.folder) as past:
        read = [
            (past.copy / f"node_modules/@pulumi/{each}/index.js").read_text() for each in ("pulumi", "lib")
        ]
        assert (read, (past.copy / "bin").exists()) == (["sdk", "old"], False)
        assert ((past.copy / "venv").resolve(), past.imported) == (
            shop.folder / "venv",
            [shop.folder / "lib"],
        )
    assert (past.copy.exists(), Path("venv/pyvenv.cfg").exists()) == (False, True)


def test_an_old_side_that_is_broken_is_unread(shop):
    shop.commit(AWS | {"kubeauth.toml": "]["}).write({"kubeauth.toml": "version = 1\n"})
    done = diff(shop)
    assert (done.status, done.gained, [each["side"] for each in done.unread]) == (0, [], ["old"])


def test_a_missing_commit_is_refused_with_the_fix(shop, tmp_path, monkeypatch):
    shop.commit(AWS).git("switch", "-c", "change")
    shop.commit(REFUSED).git("config", "uploadpack.allowFilter", "true")
    for ref in ("mian", "--output=a"):
        done = diff(shop, base=ref)
        assert (done.status, f"no commit {ref!r}" in done.err, "git fetch origin" in done.err) == (
            2,
            True,
            True,
        )
    assert "git log" in diff(shop, base="HEAD~9").err
    for flag, fix in (("--depth=1", "fetch-depth: 0"), ("--filter=blob:none", "partial"), ("--quiet", "")):
        clone = tmp_path / flag.strip("-")
        subprocess.run(
            ["git", "clone", "-q", flag, "--no-single-branch", shop.folder.as_uri(), clone], check=True
        )
        monkeypatch.chdir(clone)
        done = diff(shop, "--repository=acme/shop")
        assert (done.status, fix in done.err) == (2 if fix else 1, True)
    monkeypatch.chdir(tmp_path)
    assert "one git repository" in diff(shop).err
