"""`kubeauth who-can` and `what-can`."""

import argparse
import functools
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from kubeauth.cli import reading, reporting

if TYPE_CHECKING:
    from kubeauth.check.queries.access import Access


def add_to(commands: Any) -> None:
    who = _command(commands, "who-can", _who_can, "list everyone who can do something, and by which path")
    who.add_argument(
        "action",
        metavar="ACTION",
        help="a Kubernetes verb, an AWS or Azure action, a Google permission, or `become`",
    )
    who.add_argument(
        "target",
        metavar="TARGET",
        help="TYPE[.GROUP][/NAME] for Kubernetes; the resource for a cloud; a subject for `become`",
    )
    scope = who.add_mutually_exclusive_group()
    scope.add_argument(
        "-n",
        "--namespace",
        dest="asked_namespace",
        type=reading.namespace,
        metavar="NS",
        help="the one that the question is about (default: the whole cluster)",
    )
    scope.add_argument("-A", "--all-namespaces", action="store_true", help="ask about the whole cluster")
    who.add_argument("--subresource", metavar="NAME", help="such as exec, log or scale")
    who.add_argument(
        "--context",
        action="append",
        type=_condition_key,
        metavar="KEY=VALUE",
        help="the value of an AWS condition key; it can be repeated",
    )
    what = _command(commands, "what-can", _what_can, "list everything that a subject can do")
    what.add_argument(
        "subject",
        metavar="SUBJECT",
        help="as who-can prints it; or NAMESPACE/NAME, an ARN, an address or a resource's name",
    )
    for parser in (who, what):
        reading.add_inputs(parser)
        parser.add_argument("--format", choices=("text", "json"), default="text")
        reading.add_flags(parser, namespace_flag="--default-namespace")


def _command(commands: Any, name: str, run: Callable[[argparse.Namespace], int], summary: str) -> Any:
    parser = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
    parser.set_defaults(run=functools.partial(reading.refusing, run))
    return parser


def _condition_key(text: str) -> tuple[str, str]:
    key, _, value = text.partition("=")
    if not (key and "=" in text):
        raise argparse.ArgumentTypeError("write it like aws:SourceVpc=vpc-1234")
    return key, value


def _access(options: argparse.Namespace) -> "Access":
    reading.keep_garbage()
    from kubeauth.check.queries.access import Access

    return reading.follow(options, options.inputs, proving=False).graph.part(Access)


def _who_can(options: argparse.Namespace) -> int:
    from kubeauth.check.queries.realms import Asked
    from kubeauth.check.reports import access, access_text

    context: dict[str, list[str]] = {}
    for key, value in options.context or ():
        context.setdefault(key, []).append(value)
    asked = Asked.of(options.action, options.target, options.asked_namespace, options.subresource, context)
    return _print(access.who_can(_access(options), asked), access_text.who_can, options)


def _what_can(options: argparse.Namespace) -> int:
    from kubeauth.check.reports import access, access_text

    return _print(access.what_can(_access(options), options.subject), access_text.what_can, options)


def _print(document: Any, as_text: Callable[[Any, bool], str], options: argparse.Namespace) -> int:
    is_json = options.format == "json"
    reporting.write(
        json.dumps(document, indent=2) + "\n" if is_json else as_text(document, reporting.has_colour())
    )
    return 0
