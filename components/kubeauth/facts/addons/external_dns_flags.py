"""Command lines that external-dns refuses. Releases add flags, so only those named here are judged."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

SWITCHES = (
    *("always-publish-not-ready-addresses", "aws-evaluate-target-health", "aws-prefer-cname"),
    *("aws-zone-match-parent", "cloudflare-proxied", "combine-fqdn-annotation", "dry-run", "events"),
    *("exclude-unschedulable", "gateway-listener-sets", "ignore-hostname-annotation"),
    *("ignore-ingress-rules-spec", "ignore-ingress-tls-spec", "once", "publish-host-ip"),
    *("publish-internal-services", "txt-encrypt-enabled"),
)
"""Each is `--NAME` or `--no-NAME`, and takes no value."""
CHOICES = {
    "aws-zone-type": ("public", "private", ""),
    "log-format": ("text", "json"),
    "log-level": ("panic", "fatal", "error", "warning", "info", "debug", "trace"),
    "policy": ("sync", "upsert-only", "create-only"),
    "registry": ("txt", "noop", "dynamodb", "aws-sd", "crd"),
}
_GIVEN_ONCE = (
    *SWITCHES,
    *CHOICES,
    *("annotation-filter", "annotation-prefix", "aws-assume-role", "aws-assume-role-external-id"),
    *("azure-config-file", "azure-resource-group", "azure-subscription-id", "google-project", "interval"),
    *("label-filter", "namespace", "provider", "txt-owner-id", "txt-prefix", "txt-suffix"),
)


class Refusal(NamedTuple):
    position: int
    name: str
    expected: str
    is_for_value: bool = False
    """Whether another value would do."""


def refusals(arguments: Sequence[str]) -> Iterator[Refusal]:
    seen = set()
    for position, argument in enumerate(arguments):
        flag, equals, value = argument.partition("=")
        name = flag.removeprefix("--").removeprefix("no-")
        if not flag.startswith("--") or name not in _GIVEN_ONCE:
            continue
        following = arguments[position + 1] if arguments[position + 1 :] else "--"
        if name in seen:
            yield Refusal(position, name, f"--{name} only once")
        seen.add(name)
        if name in SWITCHES and (equals or following.lower() in ("true", "false")):
            yield Refusal(position, name, f"--{name} or --no-{name}, without a value")
        elif expected := _expected_value(name, value if equals else following):
            at = position if equals else min(position + 1, len(arguments) - 1)
            yield Refusal(at, name, expected, is_for_value=True)


def _expected_value(name: str, value: str) -> str | None:
    if name in CHOICES and value not in CHOICES[name]:
        return f"a --{name} among {', '.join(filter(None, CHOICES[name]))}"
    if name == "annotation-prefix" and not value.endswith("/"):
        return "an --annotation-prefix that ends with /"
    return None
