"""The table of names, held against the SDKs that Pulumi generates from Terraform's providers."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

from kubeauth.check import adapters
from kubeauth.check.adapters.terraform.names import TABLE, Names, camel
from kubeauth.check.inputs.terraform.providers import is_worth_declaring

PACKAGES = {"azure-native": "pulumi_azure_native", "time": "pulumiverse_time"}
NOT_INSTALLED = ("azuread", "github", "vault")
FOLDERS = {"index": "", "lambda": "lambda_"}
adapters._load_all()  # fills the table


@cache
def text_of(file: Path) -> str:
    return file.read_text()


@cache
def properties(file: Path, name: str) -> dict[str, str]:
    """The annotation of each, by its name in state. The SDKs take too long to import."""
    text = text_of(file)
    start = text.index(f"\nclass {name}")
    body = text[start : text.find("\nclass ", start + 1)]
    getters = re.findall(
        r'@pulumi\.getter(?:\(name="(\w+)"\))?\n(?: +@.*\n)* +def (\w+)\(self\) -> (.*):', body
    )
    return {wire or python: annotation for wire, python, annotation in getters}


def resource_class(token: str) -> tuple[Path, str]:
    package, module, name = token.split(":")
    if package == "pulumi":
        package, module, name = name, "index", "Provider"
    spec = find_spec(PACKAGES.get(package, f"pulumi_{package}"))
    service = module.partition("/")[0]
    folder = Path(spec.origin).parent / FOLDERS.get(service, service)
    wanted = f"{name.lower()}.py"
    [file] = [each for each in folder.glob("*.py") if each.name.replace("_", "") == wanted]
    assert package == token.split(":")[2] or f"{token!r}," in text_of(file)
    return file, "ProviderArgs:" if name == "Provider" else f"{name}(pulumi.CustomResource)"


def annotation_at(names: Names, path: str) -> str:
    file, holder = resource_class(names.type)
    steps = path.split(".")
    for depth, step in enumerate(steps, 1):
        annotation = properties(file, holder)[names.renamed.get(".".join(steps[:depth])) or camel(step)]
        if inner := re.search(r"'(outputs\.)?(\w+)'", annotation):
            file = file.with_name("outputs.py" if inner[1] else "_inputs.py")
            holder = inner[2] + ("(dict)" if inner[1] else ":")
    return annotation


@pytest.mark.parametrize("type", [each for each in TABLE if not TABLE[each].type.startswith(NOT_INSTALLED)])
def test_the_sdk_has_each_name(type):
    names = TABLE[type]
    if names.type.endswith(NOT_INSTALLED):
        return
    resource_class(names.type)
    for path in names.renamed:
        annotation_at(names, path)
    for path in names.one:
        assert "Sequence[" not in annotation_at(names, path), path


def test_each_type_of_the_table_is_declared():
    assert [each for each in TABLE if not is_worth_declaring(each)] == []
    assert not is_worth_declaring("aws_subnet")
