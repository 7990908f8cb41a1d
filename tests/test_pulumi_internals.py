"""Pulumi may move a private name in any release, so one module holds them all and these tests use each."""

import ast
import asyncio
import re
import subprocess
import sys
from pathlib import Path

import pulumi
import pulumi_aws
import pulumi_policy
import pytest
from pulumi_policy import deserialize, proxy

from kubeauth import pulumi_internals, testing
from kubeauth.component import update
from kubeauth.facts.pulumi.state import SECRET, SIGNATURE
from support import REPOSITORY

MODULE = Path(pulumi_internals.__file__).resolve()
SOURCES = [
    file
    for folder in ("components", "stacks", "demo", "policy", "benchmarks")
    for file in sorted((REPOSITORY / folder).rglob("*.py"))
    if file.resolve() != MODULE
]
PUBLIC = {
    "pulumi": pulumi.__all__,
    "pulumi.runtime": pulumi.runtime.__all__,
    "pulumi.runtime.rpc": [],
    "pulumi_policy": pulumi_policy.__all__,
}
# What the SDK and the providers' generated classes keep on their objects.
PRIVATE_ATTRIBUTES = {"_internal_init", "_pulumi_input_type"} | {
    name
    for module in ("pulumi.output", "pulumi.resource", "pulumi.config")
    for name in re.findall(r"(?:\.|def )(_[a-z]\w*)", Path(sys.modules[module].__file__).read_text())
}


def dotted_names(tree):
    """Each name that the code imports or reaches through an import, spelt from its package."""
    imported = {}
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            whole = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
            yield whole
            if alias.asname or isinstance(node, ast.ImportFrom):
                imported[alias.asname or alias.name] = whole
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            if re.fullmatch(r"[\w.]+", rest):
                yield f"{imported.get(first, first)}.{rest}"


def is_private(name):
    parts = name.split(".")
    for length, part in enumerate(parts[1:], 1):
        public = PUBLIC.get(".".join(parts[:length]))
        if public is not None and part not in public:
            return True
        if parts[0].startswith("pulumi") and re.match("_[a-zA-Z]", part):
            return True
    return False


def private_names(source):
    tree = ast.parse(source)
    found = set(filter(is_private, dotted_names(tree)))
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
            found |= {node.attr} & PRIVATE_ATTRIBUTES
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "hasattr", "setattr"):
            found |= {getattr(node.args[1], "value", None)} & PRIVATE_ATTRIBUTES
    return found


def test_no_other_source_file_uses_a_private_name():
    found = {str(file.relative_to(REPOSITORY)): private_names(file.read_text()) for file in SOURCES}
    assert len(found) > 100
    assert {file: names for file, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "from pulumi import _types",
        "from pulumi.runtime import settings",
        "from pulumi.runtime.proto import resource_pb2",
        "from pulumi.runtime.stack import run_in_stack",
        "import pulumi.runtime.sync_await",
        "import pulumi as p; p.config.get_config",
        "from pulumi import runtime; runtime.rpc.contains_unknowns",
        "from pulumi_policy.proxy import UnknownValueError",
        "from pulumi_aws import _utilities",
        "output._future",
        "getattr(type(child), '_internal_init')",
    ],
)
def test_each_way_to_reach_a_private_name_is_seen(source):
    assert private_names(source)


def test_the_protocol_has_each_message_that_the_source_names():
    named = {
        name.removeprefix("kubeauth.pulumi_internals.")
        for file in SOURCES
        for name in dotted_names(ast.parse(file.read_text()))
        if re.fullmatch(r"kubeauth\.pulumi_internals\.\w+_pb2\w*\.\w+", name)
    }
    assert "resource_pb2.RegisterResourceResponse" in named
    pairs = [name.split(".") for name in named]
    assert [pair for pair in pairs if not hasattr(getattr(pulumi_internals, pair[0]), pair[1])] == []


def test_the_fields_of_a_functions_result_can_be_read():
    declared = pulumi_aws.GetRegionResult
    assert pulumi_internals.is_output_type(declared)
    assert pulumi_internals.output_type_types(declared)["endpoint"] is str
    assert pulumi_internals.unwrap_optional_type(str | None) is str


def test_reads_of_config_are_noted_only_within_the_block():
    def program():
        assert pulumi.Config("a").require("plain") == "x"
        pulumi.Config("a").get_secret("closed")

    with pulumi_internals.config_reads() as keys:
        testing.run(program, config={"a:plain": "x"})
    testing.run(lambda: pulumi.Config("a").get("later"))

    assert keys == {"a:plain", "a:closed"}


def test_a_policy_that_reads_an_unknown_gets_the_error():
    properties = proxy.unknown_checking_proxy({"arn": proxy.UNKNOWN_STRING_VALUE})
    with pytest.raises(pulumi_internals.unknown_value_error()):
        properties["arn"]


def test_a_remediations_properties_keep_the_marks_on_their_secrets():
    sent = {"open": "a", "nested": [{"closed": {SIGNATURE: SECRET, "value": "b"}}]}
    given = proxy.unknown_checking_proxy(deserialize.deserialize_properties(sent, True))
    assert pulumi_internals.marked_properties(given) == sent


def test_importing_it_loads_nothing_beyond_pulumi():
    program = (
        "import sys, pulumi; before = set(sys.modules); import kubeauth.pulumi_internals; "
        "print(*sorted(set(sys.modules) - before))"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    assert loaded.split() == ["kubeauth", "kubeauth.pulumi_internals"]


def test_a_task_can_tell_whether_the_program_is_still_declaring_and_registering():
    seen = []

    async def look():
        seen.append((pulumi_internals.is_declaring(), pulumi_internals.has_open_requests()))

    async def look_when_all_is_done():
        await update.all_registered()
        await look()

    def program():
        asyncio.get_running_loop().set_task_factory(None)  # as under the engine
        pulumi_aws.iam.Role("waiting", assume_role_policy=asyncio.sleep(0.01, "{}"))
        pulumi_internals.wait(look())
        pulumi.Output.from_input(look_when_all_is_done())
        assert not pulumi_internals.has_engine()

    testing.run(program)
    assert seen == [(True, True), (False, False)]


def test_a_transformation_can_come_after_the_inherited_ones():
    seen = []

    def last(args):
        seen.append(pulumi_internals.keywords_of(args.resource)[0])

    def program():
        pulumi.runtime.register_stack_transformation(lambda _: seen.append("inherited"))
        own = pulumi.ResourceOptions(
            transformations=[lambda args: pulumi_internals.transform_last(args.resource, last)]
        )
        pulumi_aws.iam.Role("role", assume_role_policy="{}", opts=own)

    testing.run(program)
    assert seen == ["inherited", "assume_role_policy"]


def test_the_parents_of_resources_can_be_found_afterwards():
    def program():
        top = pulumi.ComponentResource("my:index:Top", "top")
        middle = pulumi.ComponentResource("my:index:Middle", "middle", None, pulumi.ResourceOptions(top))
        last = pulumi.ComponentResource("my:index:Last", "last", None, pulumi.ResourceOptions(middle))
        assert top in pulumi_internals.resources_so_far()
        assert pulumi_internals.parents_within([top]) == {middle: top, last: middle}

    testing.run(program)


def test_an_args_instance_can_be_read_as_a_dict():
    assert pulumi_internals.as_dict(pulumi_aws.iam.RoleInlinePolicyArgs(name="a")) == {"name": "a"}
