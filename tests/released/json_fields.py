"""The fields of each command's JSON, from running it on a sandbox."""

import json
import subprocess
from pathlib import Path

from demo.clients import Clients

HERE = Path(__file__).parent
# With a finding, a waived one and a login, so that no list is empty.
MANIFEST, WAIVERS = HERE / "manifest.yaml", HERE / "waivers" / "1.toml"
ACCESS = HERE.parents[1] / "demo" / "access"
ARGUMENTS = {
    "kubeauth check": [str(MANIFEST), f"--waivers={WAIVERS}"],
    "kubeauth diff": [".", str(MANIFEST)],  # from an empty folder
    "kubeauth doctor": [f"--waivers={WAIVERS}"],
    "kubeauth doctor bootstrap": ["--yes"],
    "kubeauth doctor kubeconfig": [],
    "kubeauth doctor tokens": [],
    "kubeauth keys": ["--etcd={etcd}"],
    "kubeauth what-can": ["AwsRole/deploy", str(ACCESS)],
    "kubeauth who-can": ["s3:GetObject", "arn:aws:s3:::payments/*", str(ACCESS)],
}
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def today(sandbox):
    clients = Clients(sandbox.env)
    clients.kubectl("apply", f"--filename={MANIFEST}")
    lines = set()
    for command, arguments in ARGUMENTS.items():
        given = [each.replace("{etcd}", sandbox.control_plane.etcd) for each in arguments]
        done = subprocess.run(
            [*command.split(), *given, "--format=json"],
            env=sandbox.env,
            cwd=clients.scratch(),
            capture_output=True,
            text=True,
        )
        assert done.stdout, f"{command}: {done.stderr}"
        lines |= {f"{command} {field}" for field in fields(json.loads(done.stdout))}
    return lines


def fields(value, path=""):
    """Each path, and again with its type unless it is null."""
    if path:
        yield path
        if value is not None:
            yield f"{path}: {_TYPES[type(value)]}"
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from fields(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from fields(inner, f"{path}[]")
