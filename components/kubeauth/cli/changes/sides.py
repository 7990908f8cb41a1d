"""Reads the two sides of `kubeauth diff`."""

import argparse
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from kubeauth.check import engine
from kubeauth.check.inputs import NothingRead, files, folder_meant
from kubeauth.check.inputs.ci import remotes
from kubeauth.check.inputs.declarations import Input
from kubeauth.check.inputs.history import earlier
from kubeauth.check.inputs.repository import git_top
from kubeauth.check.inputs.roots import NoRoot, UnusedFlag
from kubeauth.check.queries.diff.sides import Side
from kubeauth.check.reports.diff.document import Checked
from kubeauth.check.reports.report import report_of
from kubeauth.check.reports.terms import Terms
from kubeauth.check.resources import InputError
from kubeauth.cli import reading

_FILE_FLAGS = {"--var-file": "var_file", "--values": "values"}


class Sides(NamedTuple):
    old: Checked
    new: Checked
    notes: list[str]
    failure: InputError | None
    """Nothing of the new side could be read."""
    copied: tuple[Path, Path] | None = None
    """The temporary folder of the old side, and the one that it stands for."""


class _Read(NamedTuple):
    checked: Checked
    failure: NothingRead | None
    lacks: dict[str, InputError]
    """The folders with nothing to check, and the flags that nothing uses. The other side must have them."""


def two_inputs(options: argparse.Namespace) -> Sides:
    options = _with(options, at=options.at or datetime.now(timezone.utc))
    if options.inputs == ["-", "-"]:
        raise InputError("Only one side can come from standard input.")
    old, new = (
        _read(_for_side(options, each), [each], _root_of(each), is_past=number == 0)
        for number, each in enumerate(options.inputs)
    )
    if options.inputs[0] in old.lacks and options.inputs[1] in new.lacks:
        raise new.lacks[options.inputs[1]]
    return _sides(old, new, [])


def since_base(options: argparse.Namespace) -> Sides:
    named = [_absolute(each) for each in options.inputs or ["."]]
    if "-" in options.inputs:
        raise InputError("Standard input has no earlier commit. Give two inputs, and no --base.")
    top = git_top(named[0])
    if top is None or not all(each.is_relative_to(top) for each in named):
        raise InputError("--base needs paths in one git repository. To compare two folders, leave it out.")
    # Both sides are read from the same place within their tree, so their paths are the same.
    here = Path.cwd() if Path.cwd().is_relative_to(top) else top
    options = _as_from(_with(options, at=options.at or datetime.now(timezone.utc)), here, top)
    paths = [os.path.relpath(each, here) for each in named]
    with earlier.before(options.base, top) as past:
        for path, whole in zip(paths, named, strict=True):
            if not (whole.exists() or past.place_of(whole).exists()):
                raise InputError(f"{path} exists neither in the work tree nor in {options.base}.")
        with _within(here):
            new = _read(options, paths)
        for file in filter(None, (options.waivers, *(options.var_file or ()), *(options.values or ()))):
            past.lend(_absolute(here / file))
        past.place_of(here).mkdir(parents=True, exist_ok=True)
        with _within(past.place_of(here), [past.place_of(each) for each in past.imported]):
            missing = {os.path.relpath(path, here): reason for path, reason in past.missing.items()}
            old = _read_earlier(options, paths, missing)
    notes = [
        f"{os.path.relpath(each, here)} is not in git, so both sides use it as it is"
        for each in past.variables
    ]
    return _sides(old, new, notes)._replace(copied=(past.copy, top))


def _sides(old: _Read, new: _Read, notes: list[str]) -> Sides:
    for name in old.lacks.keys() & new.lacks.keys():
        raise new.lacks[name]
    return Sides(old.checked, new.checked, notes, new.failure)


def _read(
    options: argparse.Namespace,
    paths: Sequence[str],
    root: str = ".",
    *,
    is_past: bool = False,
    unread: Sequence[Input] = (),
) -> _Read:
    """A side may be empty: the change adds or deletes all of it."""
    missing = (each for each in paths if options.base is not None and not Path(each).exists())
    lacks = {each: InputError(f"{each} holds nothing to check.") for each in missing}
    terms = Terms(reading.settings_files(options, paths))
    sources, failure = None, None
    while sources is None:
        left = [each for each in paths if each not in lacks]
        try:
            sources = reading.read(options, left) if left else []
        except NothingRead as error:
            sources, failure = list(error.sources), error
        except NoRoot as error:
            lacks[next(each for each in left if error.folder == folder_meant(each))] = error
        except UnusedFlag as error:
            lacks[error.flag], options = error, _with(options, **{_FILE_FLAGS[error.flag]: None})
    run = engine.follow([*sources, *unread], options.at)
    report = terms.report_of(run, is_past=is_past or bool(failure))
    return _Read(Checked(Side(run, root), report, terms.waivers), failure, lacks)


def _read_earlier(options: argparse.Namespace, paths: Sequence[str], missing: Mapping[str, str]) -> _Read:
    """The change may be what repairs the old side, so no fault of that stops the command."""
    kept = {name: list(filter(Path.exists, getattr(options, name))) for name in _FILE_FLAGS.values()}
    stacks = [each for each in options.stack if Path(each.rpartition("=")[0]).exists()]
    has_waivers = options.waivers and options.waivers.exists()
    options = _with(options, **kept, stack=stacks, waivers=options.waivers if has_waivers else None)
    try:
        return _read(options, paths, is_past=True, unread=[_unread(*each) for each in missing.items()])
    except InputError as error:
        run = engine.follow([_unread(each, str(error)) for each in paths], options.at)
        return _Read(Checked(Side(run), report_of(run), []), None, {})


def _unread(path: str, reason: str) -> Input:
    return Input(path, "manifests", format="folder", notes=[reason])


def _with(options: argparse.Namespace, **changes: object) -> argparse.Namespace:
    return argparse.Namespace(**(vars(options) | changes))


def _root_of(name: str) -> str:
    """One file of a Terraform root or a chart stands for its folder."""
    return str(folder_meant(name) or files.label_of(name))


def _for_side(options: argparse.Namespace, name: str) -> argparse.Namespace:
    """A stack may be given for a folder of the other side, and only that side may have a git remote."""
    own, others = _absolute(name), [_absolute(each) for each in options.inputs if each != name]
    folders = {each: _absolute(each.rpartition("=")[0]) for each in options.stack or () if "=" in each}
    theirs = {
        each
        for each, folder in folders.items()
        if any(map(folder.is_relative_to, others)) and not folder.is_relative_to(own)
    }
    repository = options.repository
    if others and not (repository or _repository_of(own)):
        repository = _repository_of(others[0])
    stacks = [each for each in options.stack or () if each not in theirs]
    return _with(options, stack=stacks, repository=repository)


def _repository_of(folder: Path) -> str | None:
    found = (remotes.of(folder, system, None) for system in ("github", "gitlab"))
    return next((f"{each.host}/{each.path}" for each in found if each.path), None)


def _absolute(name: str | Path) -> Path:
    """A link that leads out of the repository is still in it."""
    path = Path(os.path.abspath(name))  # noqa: PTH100
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _as_from(options: argparse.Namespace, here: Path, top: Path) -> argparse.Namespace:
    """With the paths in its flags spelled so that they hold in the checkout and in its copy."""

    def spelled(path: str | Path) -> Path:
        whole = _absolute(path)
        return Path(os.path.relpath(whole, here)) if whole.is_relative_to(top) else whole

    stacks = (each.rpartition("=") for each in options.stack or ())
    return _with(
        options,
        **{name: [spelled(each) for each in getattr(options, name) or ()] for name in _FILE_FLAGS.values()},
        stack=[f"{spelled(folder)}={stack}" if folder else stack for folder, _, stack in stacks],
        waivers=options.waivers and spelled(options.waivers),
    )


@contextmanager
def _within(folder: Path, imported: Sequence[Path] = ()) -> Iterator[None]:
    """:param imported: Python programs look there before they look at what is installed."""
    start, search_path = Path.cwd(), os.environ.get("PYTHONPATH", "")
    os.chdir(folder)
    if imported:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*map(str, imported), search_path]))
    try:
        yield
    finally:
        os.chdir(start)
        if imported:
            os.environ["PYTHONPATH"] = search_path
