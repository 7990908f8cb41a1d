"""Stand-ins for well-known registry modules that are not downloaded: small modules that we ship.

Each has only what bears on a login, under the real module's addresses. `modules.py` lists them.
"""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from kubeauth.check.inputs.terraform.registry.addresses import address_of
from kubeauth.check.inputs.terraform.registry.constraints import admits
from kubeauth.check.inputs.terraform.registry.google_and_azure import BETTER_THAN_DOWNLOADED
from kubeauth.check.inputs.terraform.registry.modules import EARLIER_ARGUMENTS, MODULES, WITHOUT_LOGINS

STAND_INS = Path(__file__).parent / "stand_ins"
NOTHING = STAND_INS / "nothing"


def stand_in(source: str, version_constraint: str | None, arguments: Collection[str] = ()) -> Path | None:
    """The folder to run in place of a module. `arguments` are the names that its call sets."""
    address, tag = address_of(source)
    found = _modelled(address, tag or version_constraint or "", arguments)
    return found or (NOTHING if address.partition("//")[0] in WITHOUT_LOGINS else None)


def _modelled(address: str, constraint: str, arguments: Collection[str]) -> Path | None:
    folders = {str(since): STAND_INS / folder for since, folder in MODULES.get(address, {}).items()}
    admitted = [since for since in reversed(folders) if admits(constraint, since)]
    if not admitted or EARLIER_ARGUMENTS.get(address, set()).intersection(arguments):
        return None
    if len({since.partition(".")[0] for since in admitted}) == 1:
        return folders[admitted[0]]
    # Terraform takes the newest, but only on the day of `init`. The call was written for one that it fits.
    telling = {name for folder in folders.values() for name in _variables(folder)}.intersection(arguments)
    return next((folders[since] for since in admitted if telling <= _variables(folders[since])), None)


def is_better_than_downloaded(source: str) -> bool:
    return address_of(source)[0] in BETTER_THAN_DOWNLOADED


@cache
def files_of(folder: Path) -> list[Path]:
    """A stand-in's own files, and those that they name in a line `# With PATH`, from `STAND_INS`."""
    files = sorted(folder.glob("*.tf"))
    for file in files:  # which grows
        named = re.findall(r"^# With (\S+\.tf)$", file.read_text(encoding="utf-8"), re.MULTILINE)
        files += [STAND_INS / name for name in named if STAND_INS / name not in files]
    return files


@cache
def _variables(folder: Path) -> set[str]:
    text = "\n".join(file.read_text(encoding="utf-8") for file in files_of(folder))
    return set(re.findall(r'^variable "([\w-]+)"', text, re.MULTILINE))
