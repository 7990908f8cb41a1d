"""`kubeauth doctor`, and its `bootstrap` and `kubeconfig`."""

import argparse
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kubeauth.cli import doctor_tokens, live, reporting
from kubeauth.cli.credentials import argument, looks_like_token, read_token
from kubeauth.extras import needs_extra
from kubeauth.facts.values import Invalid

_TOPICS = ("bootstrap", "kubeconfig", "tokens")
_SWITCHES = ("--iam", "--yes", "--invalidate", "--fail-on-warning", "--fail-on-unknown", "--help", "-h")


def add_to(commands: Any) -> None:
    doctor = live.command(commands, "doctor", _logins, "say why logins fail on a running cluster")
    doctor.epilog = "It only reads. See also: kubeauth doctor {bootstrap,kubeconfig,tokens} --help"
    doctor.add_argument(
        "inputs",
        nargs="*",
        type=argument(_input),
        metavar="INPUT",
        help="a Pulumi stack's export or a Terraform state, for the cloud's side; - for standard input",
    )
    doctor.add_argument("--iam", action="store_true", help="read the roles from AWS, with your credentials")
    doctor.add_argument(
        "--waivers", type=Path, metavar="FILE", help="default: kubeauth.toml and pyproject.toml"
    )
    bootstrap = live.command(
        commands,
        "doctor bootstrap",
        _bootstrap,
        "say whether the cluster accepts bootstrap tokens, or why not yours",
    )
    bootstrap.add_argument(
        "--token-file", metavar="FILE", help="holds a token to examine; - for standard input"
    )
    bootstrap.add_argument("--yes", action="store_true", help="create the probe's token without asking")
    kubeconfig = live.command(
        commands, "doctor kubeconfig", _kubeconfig, "try the kubeconfig's login, and explain it"
    )
    for parser in (doctor, bootstrap, kubeconfig):
        reporting.add_flags(parser)
    doctor_tokens.add_to(commands)


def joined(arguments: Sequence[str]) -> list[str]:
    """Makes `doctor TOPIC` one word: argparse cannot have subcommands beside INPUT."""
    words = list(arguments)
    if words[:1] != ["doctor"]:
        return words
    for index, word in enumerate(words[1:], 1):
        before = words[index - 1]
        is_value = before.startswith("-") and before != "-" and "=" not in before and before not in _SWITCHES
        if not is_value and not word.startswith("-"):
            return [f"doctor {word}", *words[1:index], *words[index + 1 :]] if word in _TOPICS else words
    return words


def _input(name: object) -> str:
    if looks_like_token(str(name)) and not os.access(str(name), os.F_OK):
        raise Invalid("looks like a token", "Give that to `kubeauth doctor bootstrap --token-file`.")
    return str(name)


def _logins(options: argparse.Namespace) -> int:
    from kubeauth.check import settings, waivers
    from kubeauth.live import doctor, objects

    if options.iam:
        with needs_extra("aws", "kubeauth doctor --iam"):
            from kubeauth.live import iam
    cluster = live.connect(options)
    files = [options.waivers] if options.waivers else settings.default_files([Path()])
    accepted = [waiver for file in files for waiver in waivers.read(file)]
    inputs = doctor.read_inputs(options.inputs, live.progress)
    running = objects.read(cluster, options.namespace, live.progress)
    if options.iam:
        inputs.append(iam.read(running, inputs, live.progress))
    live.progress(f"following the logins in {len(running.resources):,} objects")
    return reporting.conclude(doctor.examine(running, inputs, accepted), options)


def _bootstrap(options: argparse.Namespace) -> int:
    from kubeauth.live import bootstrap_doctor

    cluster, confirm = live.connect(options), functools.partial(live.confirm, yes=options.yes)
    if options.token_file is None:
        report = bootstrap_doctor.examine_cluster(cluster, confirm)
    else:
        report = bootstrap_doctor.examine_token(cluster, read_token(options.token_file), confirm)
    return reporting.conclude(report, options, every_link=True)


def _kubeconfig(options: argparse.Namespace) -> int:
    from kubeauth.live import kubeconfig_doctor

    return reporting.conclude(kubeconfig_doctor.examine(live.connect(options)), options, every_link=True)
