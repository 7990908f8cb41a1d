"""What git knows of a repository. Nothing here writes to it, fetches, or runs a hook or a filter."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kubeauth.check.resources import InputError
from kubeauth.check.terminal import plain

LINK, SUBMODULE, PROGRAM = "120000", "160000", "100755"
_QUIET = {"core.fsmonitor": "false", "core.hooksPath": os.devnull, "protocol.allow": "never"}
# These would point every command at one repository, such as that of a hook which runs us.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_CONFIG")
_WHOLE_HISTORY = "Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."
_BLOBS_AT_ONCE = 500


class Entry(NamedTuple):
    mode: str
    id: str


@dataclass(frozen=True)
class Git:
    top: Path

    def run(
        self, *words: str, given: bytes = b"", settings: Mapping[str, str] | None = None
    ) -> "subprocess.CompletedProcess[bytes]":
        flags = [word for pair in {**_QUIET, **(settings or {})}.items() for word in ("-c", "=".join(pair))]
        environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTING}
        environment |= {"GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}
        try:
            command = ["git", *flags, *words]
            return subprocess.run(command, cwd=self.top, env=environment, input=given, capture_output=True)
        except OSError as error:
            raise InputError(f"Cannot run git: {error.strerror}. Install it, or give two folders.") from None

    def ask(self, *words: str) -> str:
        """Empty if git has no answer."""
        done = self.run(*words)
        return "" if done.returncode else os.fsdecode(done.stdout).strip()

    def listed(self, *words: str, given: bytes = b"", settings: Mapping[str, str] | None = None) -> list[str]:
        """The records of a command that was given -z."""
        done = self.run(*words, given=given, settings=settings)
        if done.returncode:
            said = os.fsdecode(done.stderr).strip()
            raise InputError(f"`git {words[0]}` failed in {plain(str(self.top))}:\n{said}")
        return os.fsdecode(done.stdout).split("\0")[:-1]

    def commit(self, name: str) -> str:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    def fork_point(self, ref: str) -> str:
        """Where the checkout left `ref`. What `ref` has gained since then is no part of the change."""
        self.listed("rev-parse", "--git-dir")  # git's own words are best for a repository that it refuses
        is_shallow = self.ask("rev-parse", "--is-shallow-repository") == "true"
        # A checkout for CI has no local branches.
        if not (base := self.commit(ref) or self.commit(f"origin/{ref}")):
            branch = ref.removeprefix("origin/")
            fix = f"Check the name, or run `git fetch origin {branch}:refs/remotes/origin/{branch}`."
            if self.run("check-ref-format", "--allow-onelevel", f"origin/{branch}").returncode:
                fix = "Check it with `git log --first-parent`."  # such as HEAD~5, which no fetch can name
            shallow = f" The clone is shallow too. {_WHOLE_HISTORY}" if is_shallow else ""
            raise InputError(plain(f"This repository has no commit {ref!r}. {fix}{shallow}"))
        heads = filter(None, map(self.commit, ("HEAD", "MERGE_HEAD")))
        if found := self.ask("merge-base", base, *heads):
            return found
        if is_shallow:
            problem = f"The clone is shallow, and lacks the commit at which HEAD left {ref!r}."
            raise InputError(plain(f"{problem} {_WHOLE_HISTORY}"))
        raise InputError(plain(f"HEAD and {ref!r} have no commit in common. Give two folders instead."))

    def entries(self, commit: str) -> dict[str, Entry]:
        records = (each.partition("\t") for each in self.listed("ls-tree", "-r", "-z", commit))
        return {path: Entry(*head.split()[::2]) for head, _, path in records}

    def touched_since(self, commit: str) -> set[str]:
        """The files that may differ in the work tree."""
        names = self.ask("config", "--name-only", "--get-regexp", r"^filter\.").splitlines()
        # Git would clean a file that is as young as the index, to compare it.
        without_filters = dict.fromkeys(names, "")
        words = ("diff-index", "-z", "--name-only", "--no-renames", "--ignore-submodules=all", commit, "--")
        return set(self.listed(*words, settings=without_filters))

    def left_out(self) -> set[str]:
        """What a sparse checkout does not have in its work tree."""
        marked = (each[2:] for each in self.listed("ls-files", "-z", "-t") if each.startswith("S "))
        return {each for each in marked if not os.path.lexists(self.top / each)}

    def filtered(self, paths: Sequence[str]) -> dict[str, str]:
        """Those that are stored in another form, as by git-crypt or LFS, with the name of the filter."""
        given = b"".join(os.fsencode(each) + b"\0" for each in paths)
        found = self.listed("check-attr", "-z", "--stdin", "filter", given=given)
        pairs = zip(found[::3], found[2::3], strict=True)
        return {path: name for path, name in pairs if self._has_filter(name)}

    def _has_filter(self, name: str) -> bool:
        is_named = name not in ("unspecified", "unset", "set")
        return is_named and any(self.ask("config", f"filter.{name}.{key}") for key in ("smudge", "process"))

    def untracked(self, *, ignored: bool) -> list[str]:
        """An ignored folder stands for all that is in it."""
        which = ("--ignored", "--directory") if ignored else ()
        return self.listed("ls-files", "-z", "--others", "--exclude-standard", *which)

    def contents(self, ids: Sequence[str]) -> Iterator[bytes]:
        for start in range(0, len(ids), _BLOBS_AT_ONCE):
            some = ids[start : start + _BLOBS_AT_ONCE]
            printed, at = self.run("cat-file", "--batch", given="\n".join(some).encode()).stdout, 0
            for _ in some:
                end = printed.find(b"\n", at)
                if end < 0 or not (size := printed[at:end].rpartition(b" ")[2]).isdigit():
                    raise InputError(
                        "The clone is partial, and lacks files of the earlier commit. "
                        "Run `git diff --stat GIT_REF...` to fetch them, or clone without a filter."
                    )
                at = end + int(size) + 2
                yield printed[end + 1 : at - 1]
