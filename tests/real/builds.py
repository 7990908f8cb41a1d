"""Builds the real programs that the longer tests run, from the Go modules beside this file."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from kubeauth.sandbox import environment, programs

# The provider's module has no tags, so this is the release that its commit follows.
PLUGIN_VERSION = "4.25.0"
_PROVIDER = "github.com/pulumi/pulumi-kubernetes/provider/v4"
_PULUMI = "github.com/pulumi/pulumi"
_YAML = "github.com/pulumi/pulumi-yaml"
_EKS_WEBHOOK = "github.com/aws/amazon-eks-pod-identity-webhook"
_AZURE_WEBHOOK = "github.com/Azure/azure-workload-identity"
# Without optimising, compiling takes much less time, and the programs mostly wait.
_COMPILER_FLAGS = "-gcflags=all=-N -l -dwarf=false"
# Each judge's module and package, and the files that it needs from other modules.
JUDGES = {
    "eks-webhook": ("judges", "./eks-webhook", [(_EKS_WEBHOOK, "deploy/mutatingwebhook.yaml")]),
    "azure-webhook": ("azure-webhook", ".", [(_AZURE_WEBHOOK, "deploy/azure-wi-webhook.yaml")]),
    "sdk-login": ("judges", "./sdk-login", []),
    "authenticator": ("judges", "./authenticator", []),
    "external-dns": ("judges", "./external-dns", []),
}


class BuildError(Exception):
    pass


def current_cli():
    module = Path(__file__).parent / "cli"
    words = (module / "go.mod").read_text().split()
    version = words[words.index(f"{_PULUMI}/pkg/v3") + 1]
    stamp = f"{_PULUMI}/sdk/v3/go/common/version.Version={version}"
    return _built(module, f"{_PULUMI}/pkg/v3/cmd/pulumi", "pulumi", stamp)


def kubernetes_plugin():
    """The plugin, and whether it was built here rather than installed."""
    if installed := environment.installed_plugin("kubernetes"):
        return installed, False
    module = Path(__file__).parent / "kubernetes"
    stamp = f"{_PROVIDER}/pkg/version.Version={PLUGIN_VERSION}"
    schema = (_PROVIDER, "cmd/pulumi-resource-kubernetes/schema.json")
    return _built(module, ".", "pulumi-resource-kubernetes", stamp, beside=[schema]), True


def yaml_host():
    module = Path(__file__).parent / "yaml"
    words = (module / "go.mod").read_text().split()
    stamp = f"{_YAML}/pkg/version.Version={words[words.index(_YAML) + 1]}"
    return _built(module, f"{_YAML}/cmd/pulumi-language-yaml", "pulumi-language-yaml", stamp)


def sdk_generator():
    return _built(Path(__file__).parent / "cli", ".", "generate-sdk")


def judge(name):
    module, package, beside = JUDGES[name]
    return _built(Path(__file__).parent / module, package, name, beside=beside)


def _built(module, package, name, stamp=None, beside=()):
    flags = ["-buildvcs=false", _COMPILER_FLAGS, "-ldflags=-s -w" + (f" -X {stamp}" if stamp else "")]
    sources = sorted([*module.glob("go.*"), *(module / package).glob("*.go")])
    key = hashlib.sha256(repr((flags, beside, [file.read_bytes() for file in sources])).encode())
    folder = programs.cache_folder() / f"{name}-{key.hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    complete = folder / ".complete"
    with FileLock(folder / ".lock"):
        if not complete.exists():
            print(f"building {name} into {folder} (once, some minutes)", file=sys.stderr)
            _go(module, "build", *flags, "-o", folder / name, package)
            for owner, file in beside:
                source = Path(_go(module, "list", "-m", "-f", "{{.Dir}}", owner), file)
                shutil.copyfile(source, folder / source.name)
            complete.touch()
    return folder / name


def _go(module, *arguments):
    if not shutil.which("go"):
        raise BuildError(f"Building {module} needs Go, in the version that its go.mod names. Put go on PATH.")
    env = os.environ | {"CGO_ENABLED": "0", "GOWORK": "off"}
    # Go fetches that version as a module. Where GOTOOLCHAIN is `local`, it would pass over the line.
    if toolchain := re.search(r"^toolchain (\S+)", (module / "go.mod").read_text(), re.MULTILINE):
        env["GOTOOLCHAIN"] = toolchain[1]
    done = subprocess.run(["go", *arguments], cwd=module, env=env, capture_output=True, text=True)
    if done.returncode:
        said = [line for line in done.stderr.splitlines() if not line.startswith("go: downloading")]
        raise BuildError("\n".join([f"go {arguments[0]} failed in {module}:", *said]))
    return done.stdout.strip()


if __name__ == "__main__":
    try:
        are_judges = sys.argv[1:] == ["judges"]
        print(*(map(judge, JUDGES) if are_judges else (kubernetes_plugin()[0], current_cli())), sep="\n")
    except BuildError as error:
        sys.exit(str(error))
