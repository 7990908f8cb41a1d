"""A copy of a checkout with the change undone, in a temporary folder."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from kubeauth.check.inputs.history import local_files
from kubeauth.check.inputs.history.git import LINK, PROGRAM, SUBMODULE, Entry, Git

_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


@dataclass
class Earlier:
    top: Path
    """Of the checkout. Every path here but `copy` is the checkout's."""
    copy: Path
    commit: str
    missing: dict[Path, str] = field(default_factory=dict)
    """What the copy lacks, and why."""
    variables: list[Path] = field(default_factory=list)
    """Files that git neither holds nor ignores, and that both sides use. They may be part of the change."""
    imported: list[Path] = field(default_factory=list)
    """The folders from which a Python environment imports."""

    def place_of(self, path: Path) -> Path:
        """In the copy. What is outside the repository stays where it is."""
        return self.copy / path.relative_to(self.top) if path.is_relative_to(self.top) else path

    def lend(self, file: Path) -> None:
        """Gives the copy a file that the user named, if git does not hold it."""
        if file.is_relative_to(self.top) and not Git(file.parent).ask("ls-files", "--", file.name):
            local_files.share(file, self.top, self.copy)

    def add(self, top: Path, commit: str) -> None:
        """The repository itself, or a submodule."""
        git = Git(top)
        touched, left_out = git.touched_since(commit), git.left_out()
        stored = git.entries(commit).items()
        entries = {path: each for path, each in stored if _is_ordinary(path) and path not in left_out}
        self.place_of(top).mkdir(parents=True, exist_ok=True)
        self._add_files(
            git, {path: each for path, each in entries.items() if each.mode != SUBMODULE}, touched
        )
        for path, each in entries.items():
            if each.mode == SUBMODULE:
                self._add_submodule(git, path, each.id)
        ignored = self._add_local_files(git)
        has_other_rules = any(PurePosixPath(each).name == ".gitignore" for each in touched)
        _make_repository(git, self.place_of(top), list(entries), ignored if has_other_rules else [])

    def _add_files(self, git: Git, entries: Mapping[str, Entry], touched: set[str]) -> None:
        """What is unchanged comes from the work tree, and so is decrypted as it is there."""
        stored = [path for path, each in entries.items() if path in touched or each.mode == LINK]
        for folder in {PurePosixPath(path).parent for path in entries}:
            self.place_of(git.top / folder).mkdir(parents=True, exist_ok=True)
        for path in entries.keys() - stored:
            with suppress(FileNotFoundError):  # git was told to assume that it is unchanged
                shutil.copy(git.top / path, self.place_of(git.top / path))
        filtered = git.filtered(stored)
        links = {}
        for path, content in zip(stored, git.contents([entries[each].id for each in stored]), strict=True):
            file = git.top / path
            if entries[path].mode == LINK:
                links[file] = Path(os.fsdecode(content))
            elif path in filtered:
                self.missing[file] = f"git stores it through the filter {filtered[path]}, which is not run"
            else:
                self.place_of(file).write_bytes(content)
                self.place_of(file).chmod(0o755 if entries[path].mode == PROGRAM else 0o644)
        # Last, so that nothing is written through one.
        for link, target in links.items():
            with suppress(FileExistsError):
                self.place_of(link).symlink_to(self.place_of(Path(os.path.normpath(link.parent / target))))

    def _add_submodule(self, git: Git, path: str, commit: str) -> None:
        folder = git.top / path
        if not self.place_of(folder).resolve().is_relative_to(self.copy):
            return
        if not (folder / ".git").exists():
            if commit not in git.ask("ls-files", "--stage", "--", path):
                self.missing[folder] = "it is a submodule that has changed, and is not checked out"
        elif Git(folder).commit(commit):
            self.add(folder, commit)
        else:
            self.missing[folder] = f"the submodule lacks its commit {commit[:12]}; run `git fetch` in it"

    def _add_local_files(self, git: Git) -> list[Path]:
        """Returns those that git ignores."""
        ignored = [
            one for each in git.untracked(ignored=True) for one in local_files.needed_in(git.top / each)
        ]
        installed: dict[Path, None] = {}
        last = None
        for file in (git.top / each for each in git.untracked(ignored=False)):
            if last and file.is_relative_to(last):
                continue
            if last := local_files.installation_around(file, git.top):
                installed[last] = None
            elif local_files.holds_variables(file) and self.place_of(file.parent).is_dir():
                self.variables.append(file)
        for each in (*ignored, *installed, *self.variables):
            local_files.share(each, self.top, self.copy)
            self.imported += local_files.editable_folders(each, self.top)
        return ignored


@contextmanager
def before(ref: str, top: Path) -> Iterator[Earlier]:
    """The checkout at `top`, as it was where it left `ref`."""
    commit = Git(top).fork_point(ref)
    with tempfile.TemporaryDirectory(prefix="kubeauth-") as scratch:
        # Terraform and Terragrunt can take a value from the folder's name.
        earlier = Earlier(top, Path(scratch).resolve() / (top.name or "top"), commit)
        earlier.add(top, commit)
        yield earlier


def _is_ordinary(path: str) -> bool:
    """Git would refuse to check out any other."""
    return {"", "..", ".git"}.isdisjoint(path.lower().replace("\\", "/").split("/"))


def _make_repository(original: Git, folder: Path, tracked: list[str], ignored: list[Path]) -> None:
    """The readers ask git for the remotes, and for which of the ignored files it holds anyway."""
    git, own = Git(folder), folder / ".git"
    git.listed("init", "--quiet", "--template=", "--object-format=sha1")
    for line in original.ask("config", "--local", "--get-regexp", r"^remote\..*\.url$").splitlines():
        name, _, url = line.partition(" ")
        git.listed("config", "--add", name, re.sub(r"(?<=://)[^/]*@", "", url))  # without its password
    index = b"".join(os.fsencode(f"100644 {_EMPTY_BLOB}\t{path}\0") for path in tracked)
    git.listed("update-index", "-z", "--index-info", given=index)
    excluded = original.top / original.ask("rev-parse", "--git-path", "info/exclude")
    names = (re.sub(r"[][*?\\ ]", r"\\\g<0>", each.relative_to(original.top).as_posix()) for each in ignored)
    added = os.fsencode("".join(f"\n/{name}" for name in names))
    (own / "info").mkdir(exist_ok=True)
    (own / "info/exclude").write_bytes((excluded.read_bytes() if excluded.is_file() else b"") + added)
