"""What external-dns needs with any provider: flags that it accepts, and RBAC for its sources."""

from collections.abc import Iterator

from kubeauth.check.answers import NO, NOT_NEEDED, YES, Answer, all_of, unknown
from kubeauth.check.findings import rule
from kubeauth.check.graph.external_dns.flags import Flags
from kubeauth.check.graph.external_dns.instances import ChartInstance
from kubeauth.check.graph.external_dns.logins import DnsLogin
from kubeauth.check.graph.kubernetes import rbac
from kubeauth.check.graph.logins import Unreached
from kubeauth.check.proofs import LoginKind, step
from kubeauth.check.values import ABSENT, Hidden, part_of
from kubeauth.facts.addons import external_dns as facts
from kubeauth.facts.addons import external_dns_flags

FLAGS = rule(
    "external-dns-flags",
    "error",
    "external-dns will not start with the flags that it is given",
    symptom="flag parsing error, or config validation failed; the pod crashes in a loop.",
    fix="Give --provider, --source and, from v0.22, --policy; and only one of --txt-prefix and --txt-suffix.",
)
RBAC = rule(
    "external-dns-rbac",
    "error",
    "external-dns may not read a kind of Kubernetes object that its --source names",
    symptom="failed to sync ...: context deadline exceeded; the pod crashes in a loop.",
    fix="Grant its service account list and watch on the resource. "
    "From v0.18 the service source needs endpointslices.",
)
_POLICIES = external_dns_flags.CHOICES["policy"]


@step("flags", at=lambda login: login.instance)
def flags_are_accepted(login: DnsLogin) -> Iterator[Answer]:
    instance, flags, at = login.instance, login.flags, login.instance.arguments
    if flags.doubt:
        yield unknown(flags.doubt)
        return
    if instance.is_guess or isinstance(instance.container.body["image"], Hidden):
        yield unknown("its image is not known")
    for name in ("provider", "source", *(["policy"] if (instance.version or ()) >= (0, 22) else [])):
        yield flags.value(name).is_set().otherwise(FLAGS, at=at, expected=f"--{name}")
    yield from _refusals(flags)
    policy = flags.value("policy")
    if not policy.is_set().is_no:
        expected = f"a --policy among {', '.join(_POLICIES)}"
        yield policy.is_one_of(_POLICIES).otherwise(FLAGS, at=at, expected=expected, actual=policy.shown)
    elif instance.version is None and not isinstance(instance, ChartInstance):
        yield unknown("it needs --policy from v0.22; give that, or give the image a version")
    prefix, suffix = flags.value("txt-prefix"), flags.value("txt-suffix")
    has_both = prefix.is_set() & suffix.is_set()
    if has_both.is_yes:  # a variable may be empty
        has_both = prefix.or_hidden().is_set() & suffix.or_hidden().is_set()
    yield (~has_both).otherwise(FLAGS, at=at, expected="--txt-prefix or --txt-suffix", actual="both")


def _refusals(flags: Flags) -> Iterator[Answer]:
    arguments = [each.spelled for each in flags.words]
    for position, name, expected, is_for_value in external_dns_flags.refusals(arguments):
        word = flags.words[position]
        # A policy is judged wherever it is set, and not only here.
        if is_for_value and (word.is_open or (name == "policy" and flags.value(name).is_set().is_yes)):
            continue
        # Another flag's value may be a credential.
        actual = word.shown if is_for_value or name in external_dns_flags.SWITCHES else "it again"
        yield NO.otherwise(FLAGS, at=word, expected=expected, actual=actual, fix=f"Give {expected}.")


@step("RBAC", at=lambda login: login.instance)
def sources_may_be_read(login: DnsLogin) -> Answer:
    return _has_a_token(login) & _is_granted(login)


def _has_a_token(login: DnsLogin) -> Answer:
    """Unlike a cloud's, the token for the API server is mounted only where that is not switched off."""
    instance, key = login.instance, "automountServiceAccountToken"
    switch = instance.workload.spec[key].or_else(login.account.body[key])
    if isinstance(instance, ChartInstance) or switch.is_set().is_no:
        return YES
    answer = switch.is_on()
    paths = (each["mountPath"] for each in instance.container.mounts)
    if (
        login.flags.doubt
        or login.flags.one("kubeconfig")
        or any("/secrets/" in each.spelled or not each.is_literal for each in paths)
    ):
        return answer.or_doubt("it brings its own credentials for the API server, which are not checked")
    fix = f"Remove {key}: external-dns reads its sources with that token."
    return answer.otherwise(RBAC, at=switch, expected="true", fix=fix).certain_if(instance.workload.is_whole)


def _is_granted(login: DnsLogin) -> Answer:
    instance, sources = login.instance, login.flags.every("source")
    is_granted = instance.chart_value("rbac.create").or_else(True).is_on()
    if isinstance(instance, ChartInstance) and not is_granted.is_no:
        more = "extraArgs adds a source, for which the chart grants nothing; list it in `sources`"
        are_listed = all_of(map(instance.sources.includes, sources)).or_doubt(more)
        return is_granted & are_listed & _chart_grants_nodes(login, sources)
    subjects, place = rbac.subjects_of(login.account), instance.workload.place
    grants = rbac.grants(login.graph, subjects, place, login.flags.value("namespace"))
    reads = [read for source in sources for read in _reads(login, grants, source)]
    lacking = ", ".join(dict.fromkeys(name for name, answer in reads if answer.is_no))
    if not lacking:
        return all_of(answer for _, answer in reads)
    # Also those that hold only in another namespace.
    bound = [
        each.binding.resource for one in subjects for each in login.graph.part(rbac.granted_to, one, place)
    ]
    first, *others = dict.fromkeys([*grants.to_blame, *bound, instance.resource])
    actual = "no such rule" if bound else "no binding for its account"
    at, expected = part_of(first, "rules"), f"list and watch on {lacking}"
    return NO.otherwise(RBAC, at=at, expected=expected, actual=actual, also=others).certain_if(bool(bound))


def _cluster_wide_grants(login: DnsLogin) -> rbac.Grants:
    return rbac.grants(login.graph, rbac.subjects_of(login.account), login.instance.workload.place, ABSENT)


def _chart_grants_nodes(login: DnsLogin, sources: list[str]) -> Answer:
    switch = login.instance.chart_value("namespaced")
    if not (switch.is_on().is_yes and any(_is_read(login, each, "nodes") for each in sources)):
        return YES
    fix = (
        "With namespaced, the chart grants no nodes. Bind a ClusterRole for them, or leave out the sources "
        "that read them; for service, give --service-type-filter without NodePort."
    )
    lacking = (
        _cluster_wide_grants(login)
        .allow("list", "", "nodes")
        .otherwise(RBAC, at=switch, expected="false", fix=fix)
    )
    return lacking.certain_if(False)


def _is_read(login: DnsLogin, source: str, name: str) -> bool:
    version = login.instance.version
    if not any(each == name for _, each in facts.required_reads(source, version) or ()):
        return False
    is_filtered = source == "service" and name in facts.SERVICE_TYPES_BY_READ and (version or (1,)) >= (0, 19)
    kept = login.flags.every("service-type-filter") if is_filtered else []
    return not kept or any(each in kept for each in facts.SERVICE_TYPES_BY_READ[name])


def _reads(login: DnsLogin, grants: rbac.Grants, source: str) -> Iterator[tuple[str, Answer]]:
    """Each resource that the source needs, and whether it may be read."""
    flags, version = login.flags, login.instance.version
    reads, everywhere = facts.required_reads(source, version), _cluster_wide_grants(login)
    if reads is None:
        yield source, unknown(f"what the source {login.instance.resource.show(source)} reads is not known")
    for group, name in reads or ():
        if not _is_read(login, source, name):
            continue
        held = everywhere if name in facts.CLUSTER_WIDE_READS else grants
        answer = held.allow("list", group, name) & held.allow("watch", group, name)
        if held is everywhere and flags.one("namespace") and (name != "nodes" or (version or ()) < (0, 13)):
            answer = answer.or_doubt(
                f"with --namespace it may still list all {name}; bind a ClusterRole for them"
            )
        # An image without a version may be from before endpointslices replaced endpoints.
        if name == "endpointslices" and version is None and not grants.allow("list", "", "endpoints").is_no:
            answer = answer.or_doubt("endpoints are enough only before v0.18; give the image a version")
        yield f"{name}.{group}".rstrip("."), answer


@step("registry", at=lambda login: login.instance)
def registry_is_in_the_zones(login: DnsLogin) -> Answer:
    if login.flags.one("registry", "txt") in ("txt", "noop"):
        return NOT_NEEDED
    return unknown("access to a registry other than TXT records is not checked")


@step("provider", at=lambda login: login.instance)
def provider_is_checked(login: DnsLogin) -> Answer:
    if not login.flags.one("provider"):
        raise Unreached
    return unknown(f"the provider {login.flags.value('provider').shown} is not checked")


START = (flags_are_accepted, sources_may_be_read, registry_is_in_the_zones)
OTHER_DNS = LoginKind("external-dns", DnsLogin, [*START, provider_is_checked], rank=2)
