"""What external-dns needs on any cloud: its flags, its ownership records and its RBAC."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kubeauth.facts.addons import external_dns_flags
from kubeauth.facts.values import Invalid, any_text, list_of, matching, one_of, text

IMAGE_REPOSITORY = "registry.k8s.io/external-dns/external-dns"
VERSION = "v0.22.0"
HEALTH_PORT = 7979

# v0.22 changed its default and reads only one prefix. This is the one that existing manifests carry.
ANNOTATION_PREFIX = "external-dns.alpha.kubernetes.io/"
# The type in a label of its own keeps the ownership record of a zone's apex inside the zone.
TXT_PREFIX = "extdns-%{record_type}."
TXT_WILDCARD_REPLACEMENT = "_wildcard"
DEFAULT_SOURCES = ("service", "ingress")
DEFAULT_RECORD_TYPES = ("A", "AAAA", "CNAME")
_RECORD_TYPE = "%{record_type}"

_READ = ("get", "list", "watch")
_Need = tuple[str, str, tuple[str, ...]]


def _read(group: str, *resources: str) -> list[_Need]:
    return [(group, resource, _READ) for resource in resources]


_NODES: list[_Need] = [("", "nodes", ("list", "watch"))]
_SERVICES = _read("", "services")
_INGRESSES = _read("networking.k8s.io", "ingresses")
_WORKLOADS = [*_NODES, *_read("", "pods"), *_SERVICES]
_GATEWAY_API = "gateway.networking.k8s.io"
_TRAEFIK_ROUTES = ("ingressroutes", "ingressroutetcps", "ingressrouteudps")
_ISTIO = [*_SERVICES, *_INGRESSES, *_read("networking.istio.io", "gateways")]
_GLOO = ("proxies", "virtualservices", "gateways")

# As the ClusterRole of the upstream chart grants them.
_NEEDS_BY_SOURCE: dict[str, list[_Need]] = {
    "service": [*_WORKLOADS, *_read("discovery.k8s.io", "endpointslices")],
    "ingress": _INGRESSES,
    "node": _NODES,
    "pod": [*_NODES, *_read("", "pods")],
    "crd": [
        *_read("externaldns.k8s.io", "dnsendpoints"),
        ("externaldns.k8s.io", "dnsendpoints/status", ("update",)),
    ],
    **{
        f"gateway-{protocol}route": [
            *_read("", "namespaces"),
            *_read(_GATEWAY_API, "gateways", f"{protocol}routes"),
        ]
        for protocol in ("http", "grpc", "tls", "tcp", "udp")
    },
    "istio-gateway": _ISTIO,
    "istio-virtualservice": [*_ISTIO, *_read("networking.istio.io", "virtualservices")],
    "traefik-proxy": [
        *_read("traefik.io", *_TRAEFIK_ROUTES),
        *_read("traefik.containo.us", *_TRAEFIK_ROUTES),
    ],
    "contour-httpproxy": [*_WORKLOADS, *_INGRESSES, *_read("projectcontour.io", "httpproxies")],
    "gloo-proxy": [
        *_WORKLOADS,
        *_INGRESSES,
        *_read("gloo.solo.io", *_GLOO),
        *_read("gateway.solo.io", *_GLOO),
    ],
    "kong-tcpingress": _read("configuration.konghq.com", "tcpingresses"),
    "openshift-route": [*_WORKLOADS, *_INGRESSES, *_read("route.openshift.io", "routes")],
    "f5-virtualserver": _read("cis.f5.com", "virtualservers"),
    "f5-transportserver": _read("cis.f5.com", "transportservers"),
}
SERVICE_TYPES_BY_READ = {
    "nodes": ("NodePort",),
    "pods": ("NodePort", "ClusterIP"),
    "endpointslices": ("NodePort", "ClusterIP"),
}
"""From v0.19, the service source does without each if --service-type-filter leaves out all of its types."""
CLUSTER_WIDE_READS = ("nodes", "namespaces")
"""--namespace does not narrow these, and no Role can grant them."""
CREDENTIAL_FLAG = re.compile(r"aes.key|api.?key|password|secret|token", re.IGNORECASE)
OWNERSHIP_FLAGS = {
    "owner_id": "txt-owner-id",
    "txt_prefix": "txt-prefix",
    "txt_suffix": "txt-suffix",
    "txt_wildcard_replacement": "txt-wildcard-replacement",
    "annotation_prefix": "annotation-prefix",
}
"""By keyword: the flags that decide which records an instance takes for its own, and for wanted."""
_MIGRATION_FLAG = "migrate-from-txt-owner"
_LISTENER_SETS_FLAG = "gateway-listener-sets"
# The chart always passes these, and external-dns refuses a flag that is repeated.
_CHART_VALUE_BY_FLAG = {"interval": "interval", "log-format": "logFormat", "log-level": "logLevel"}
CHART_FLAGS = {
    "domainFilters": "domain-filter",
    "excludeDomains": "exclude-domains",
    "managedRecordTypes": "managed-record-types",
    "policy": "policy",
    "registry": "registry",
    "txtOwnerId": "txt-owner-id",
    "txtPrefix": "txt-prefix",
    "txtSuffix": "txt-suffix",
}
"""By the path of a value: the flag that the upstream chart makes of it."""
BITNAMI_FLAGS = {
    **{path: flag for path, flag in CHART_FLAGS.items() if path != "managedRecordTypes"},
    "aws.assumeRoleArn": "aws-assume-role",
    "aws.zoneTags": "aws-zone-tags",
    "aws.zoneType": "aws-zone-type",
    "dryRun": "dry-run",
    "google.project": "google-project",
    "namespace": "namespace",
    "regexDomainFilter": "regex-domain-filter",
    "zoneIdFilters": "zone-id-filter",
}
CLOUD_BY_PROVIDER = {
    "aws": "aws",
    "azure": "azure",
    "azure-dns": "azure",
    "azure-private-dns": "azure",
    "google": "gcp",
}

# Repeating one of these either stops external-dns from starting or parts it from its permissions.
DERIVED_FLAGS = {
    "source": "Use sources.",
    "policy": "Use policy.",
    "txt-owner-id": "Use owner_id.",
    "txt-prefix": "Use txt_prefix.",
    "txt-suffix": "Use txt_suffix.",
    "txt-wildcard-replacement": "Use txt_wildcard_replacement.",
    "annotation-prefix": "Use annotation_prefix.",
    "managed-record-types": "Use record_types.",
    "domain-filter": "Use zones.",
    "regex-domain-filter": "Use zones.",
    "zone-id-filter": "Use zones.",
    "provider": "Leave it out.",
    "registry": "Leave it out: ownership is kept in TXT records.",
    "metrics-address": f"Leave it out: the probes use port {HEALTH_PORT}.",
}

source = one_of(_NEEDS_BY_SOURCE)
policy = one_of(("upsert-only", "sync", "create-only"))
record_type = one_of(("A", "AAAA", "CNAME", "DNAME", "MX", "NAPTR", "NS", "PTR", "SRV", "TXT"))
owner_id = matching(
    r"[A-Za-z0-9]([\w.:/@-]{0,126}[A-Za-z0-9])?",
    "an owner id",
    "Use up to 128 letters, digits and characters of _.:/@- that no other instance in these zones uses.",
)
annotation_prefix = matching(
    r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?/", "an annotation prefix", "Write it like 'external-dns.kubernetes.io/'."
)
image_repository = matching(
    r"([\w.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*",
    "an image repository",
    "Write it like 'mirror.example.com/external-dns', without a tag: that is given as version.",
)
_release = matching(
    r"v\d+\.\d+\.\d+(-[\w.-]+)?(@sha256:[0-9a-f]{64})?",
    "a version of external-dns",
    f"Write it like '{VERSION}', or '{VERSION}@sha256:DIGEST'.",
)
_dns_name = matching(
    r"(?=.{1,253}\Z)(\*\.)?[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*",
    "a DNS name",
    "Write it like 'example.com', with international names in punycode.",
)


def version(value: object) -> str:
    tag = _release(value)
    if tuple(map(int, tag[1:].split(".")[:2])) < (0, 20):
        raise Invalid("is too old: --annotation-prefix arrived in v0.20.0", "Use v0.20.0 or later.")
    return tag


def record_name(value: object) -> str:
    """In normal form. `*.example.com` stands for every name below example.com."""
    return _dns_name(text(value).lower().removesuffix("."))


def domain(value: object) -> str:
    name = record_name(value)
    if name.startswith("*."):
        raise Invalid("has a wildcard", "A domain includes the names below it.", suggestion=name[2:])
    return name


def txt_affix(value: object) -> str:
    prefix = any_text(value).lower()
    if not re.fullmatch(r"\.?([a-z0-9_-]+\.)*[a-z0-9_-]*", prefix.replace(_RECORD_TYPE, "a")):
        raise Invalid(
            "is not a TXT prefix or suffix", f"Use DNS characters and {_RECORD_TYPE}, like '{TXT_PREFIX}'."
        )
    return prefix


def wildcard_replacement(value: object) -> str:
    label = any_text(value).lower()
    if not re.fullmatch(r"[a-z0-9_-]{0,50}", label):
        raise Invalid("is not a DNS label", f"Write it like '{TXT_WILDCARD_REPLACEMENT}'.")
    return label


def flag_name(argument: str) -> str:
    return argument.removeprefix("--").partition("=")[0]


def extra_argument(derived: Mapping[str, str]) -> Callable[[object], str]:
    def parse(value: object) -> str:
        argument = text(value)
        if not re.match(r"--[a-z][a-z0-9-]*(=|\Z)", argument):
            raise Invalid("is not a flag", "Write each as one item, like '--interval=5m'.")
        if fix := derived.get(flag_name(argument).removeprefix("no-")):
            raise Invalid("is set by the component, to agree with its permissions", fix)
        return argument

    return parse


def extra_arguments(parse_one: Callable[[object], str]) -> Callable[[object], list[str]]:
    def parse(value: object) -> list[str]:
        arguments = list_of(parse_one, allow_empty=True)(value)
        for each in external_dns_flags.refusals(arguments):
            fix = f"Give {each.expected}."
            raise Invalid("would keep external-dns from starting", fix, culprit=f"--{each.name}")
        return arguments

    return parse


def required_reads(source: str, release: tuple[int, ...] | None) -> list[tuple[str, str]] | None:
    """The groups and resources without which a source does not start; the chart grants some more."""
    if source not in _NEEDS_BY_SOURCE:
        return None
    reads = [(group, name) for group, name, verbs in _NEEDS_BY_SOURCE[source] if "list" in verbs]
    if source == "service" and release and release < (0, 18):
        return [read for read in reads if read[1] != "endpointslices"] + [("", "endpoints")]
    if source in ("service", "ingress", "node", "pod") or source.startswith("gateway-"):
        return reads
    optional = ("networking.k8s.io", "traefik.containo.us", *(() if source.startswith("istio-") else ("",)))
    return [read for read in reads if read[0] not in optional]


def ownership_name(name: str, kind: str, prefix: str, suffix: str = "") -> str:
    """The TXT record that marks the record `name` of type `kind` as an instance's own."""
    first, dot, rest = name.partition(".")
    if _RECORD_TYPE not in prefix + suffix:
        first = f"{kind.lower()}-{first}"
    return f"{prefix}{first}{suffix}".replace(_RECORD_TYPE, kind.lower()) + dot + rest


def ownership_in_arguments(arguments: Sequence[str]) -> dict[str, str]:
    given = {flag_name(each): each.partition("=")[2] for each in arguments}
    return {keyword: given.get(flag, "") for keyword, flag in OWNERSHIP_FLAGS.items()}


def ownership_in_chart_values(values: Mapping[str, Any]) -> dict[str, str]:
    names = {
        "owner_id": "txtOwnerId",
        "txt_prefix": "txtPrefix",
        "txt_suffix": "txtSuffix",
        "annotation_prefix": "annotationPrefix",
    }
    in_flags = ownership_in_arguments(values.get("extraArgs") or ())
    return in_flags | {keyword: values.get(name) or "" for keyword, name in names.items()}


def is_within(name: str, domain: str) -> bool:
    return name == domain or name.endswith(f".{domain}")


@dataclass(frozen=True)
class Settings:
    owner_id: str
    sources: Sequence[str]
    policy: str
    annotation_prefix: str
    txt_prefix: str
    txt_suffix: str
    txt_wildcard_replacement: str
    record_types: Sequence[str]
    extra_args: Sequence[str]
    previous_owner_id: str | None = None

    @property
    def ownership(self) -> dict[str, str]:
        return {keyword: getattr(self, keyword) for keyword in OWNERSHIP_FLAGS}

    def takes_records_of(self, owner_id: str) -> bool:
        return f"--{_MIGRATION_FLAG}={owner_id}" in (*self.registry_flags(), *self.extra_args)

    def has_flag(self, name: str) -> bool:
        return name in map(flag_name, self.extra_args)

    def ownership_names(self, name: str) -> list[str]:
        """The TXT records that mark `name` as this instance's."""
        # An alias is an A and an AAAA record, owned under any of the three types.
        kinds = sorted(kind.lower() for kind in {*self.record_types, *DEFAULT_RECORD_TYPES})
        return [ownership_name(name, kind, self.txt_prefix, self.txt_suffix) for kind in kinds]

    @property
    def can_own_apex(self) -> bool:
        return all(is_within(name, "zone") for name in self.ownership_names("zone"))

    def registry_flags(self) -> list[str]:
        """The flags for which the upstream chart has no value."""
        flags = {
            "txt-wildcard-replacement": self.txt_wildcard_replacement,
            _MIGRATION_FLAG: self.previous_owner_id,
        }
        return [f"--{flag}={value}" for flag, value in flags.items() if value]

    def rbac_rules(self) -> list[dict[str, Any]]:
        needs = {need for name in self.sources for need in _NEEDS_BY_SOURCE[name]}
        if self.has_flag(_LISTENER_SETS_FLAG):
            needs.update(_read(_GATEWAY_API, "listenersets"))
        resources = defaultdict(list)
        for group, resource, verbs in sorted(needs):
            resources[group, verbs].append(resource)
        return [
            {"apiGroups": [group], "resources": names, "verbs": list(verbs)}
            for (group, verbs), names in resources.items()
        ]


@dataclass(frozen=True)
class Instance:
    """One external-dns, whichever way it is installed."""

    settings: Settings
    provider: str
    domains: Sequence[str]
    provider_flags: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)

    def arguments(self) -> list[str]:
        settings = self.settings
        return [
            f"--provider={self.provider}",
            *(f"--source={name}" for name in settings.sources),
            f"--policy={settings.policy}",
            "--registry=txt",
            f"--txt-owner-id={settings.owner_id}",
            *([f"--txt-prefix={settings.txt_prefix}"] if settings.txt_prefix else []),
            *([f"--txt-suffix={settings.txt_suffix}"] if settings.txt_suffix else []),
            f"--annotation-prefix={settings.annotation_prefix}",
            *(f"--managed-record-types={kind}" for kind in settings.record_types),
            *(f"--domain-filter={name}" for name in self.domains),
            *self._other_flags(),
        ]

    def chart_values(self) -> dict[str, Any]:
        settings = self.settings
        return {
            "provider": {"name": self.provider},
            "sources": list(settings.sources),
            "policy": settings.policy,
            "registry": "txt",
            "txtOwnerId": settings.owner_id,
            "txtPrefix": settings.txt_prefix,
            "txtSuffix": settings.txt_suffix,
            "annotationPrefix": settings.annotation_prefix,
            "managedRecordTypes": list(settings.record_types),
            "domainFilters": list(self.domains),
            "enableGatewayListenerSets": settings.has_flag(_LISTENER_SETS_FLAG),
            **{
                _CHART_VALUE_BY_FLAG[flag_name(flag)]: flag.partition("=")[2]
                for flag in settings.extra_args
                if flag_name(flag) in _CHART_VALUE_BY_FLAG
            },
            # The chart runs these through its templating.
            "extraArgs": [
                flag.replace("{{", '{{ "{{" }}')
                for flag in self._other_flags()
                if flag_name(flag) not in (_LISTENER_SETS_FLAG, *_CHART_VALUE_BY_FLAG)
            ],
        }

    def _other_flags(self) -> list[str]:
        return [*self.settings.registry_flags(), *self.provider_flags, *self.settings.extra_args]
