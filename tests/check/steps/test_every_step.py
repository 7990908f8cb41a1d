import importlib
from itertools import chain, product
from pathlib import Path

from kubeauth.check import engine  # noqa: F401  registers the kinds
from kubeauth.check.proofs import KINDS
from support import REPOSITORY


def test_each_step_of_each_kind_has_a_break():
    names = (each.stem for each in Path(__file__).parent.glob("test_*.py"))
    tables = [getattr(importlib.import_module(f"check.steps.{name}"), "BREAKS", {}) for name in names]
    covered = {(kind, step) for table in tables for kind, steps in table.items() for step in steps}
    steps = [(kind, step.name) for kind in KINDS for step in kind.steps]
    assert len(steps) == len(set(steps)), "two steps of one kind share a name"
    assert [(kind.logins.__name__, step) for kind, step in steps if (kind, step) not in covered] == []


def test_the_manual_explains_each_step():
    explained = set()
    for section in (REPOSITORY / "docs/explanation/logins.md").read_text().split("\n### ")[1:]:
        rows = [line.split("|")[1:3] for line in section.splitlines() if line.startswith("| ")]
        named = [login.strip().split(", ") for login, _ in rows]
        logins = []
        for own, (_, steps) in zip(named, rows, strict=True):
            logins = own if any(own) else logins  # an empty cell continues the row above
            meant = chain(*named) if logins == ["All"] else logins
            explained.update(product(meant, steps.strip().split(", ")))
    # These only stand in for a login that cannot be followed.
    kinds = (each for each in KINDS if each.name not in ("service account", "workload"))
    assert {(kind.name, step.name) for kind in kinds for step in kind.steps} - explained == set()
