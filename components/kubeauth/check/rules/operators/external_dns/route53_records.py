"""The role may change records in each zone, whatever conditions its policies set on names and types."""

from collections.abc import Iterator

from kubeauth.check.answers import NO, NOT_NEEDED, Answer, all_of, any_of
from kubeauth.check.findings import Rule, rule
from kubeauth.check.graph.external_dns.route53 import Route53Login, Selected
from kubeauth.check.model.aws import conditions_of
from kubeauth.check.placeholders import VARIABLE
from kubeauth.check.proofs import step
from kubeauth.check.rules.operators.external_dns.access import PERMISSION
from kubeauth.check.values import part_of
from kubeauth.facts.addons import external_dns as facts
from kubeauth.facts.aws.route53 import CHANGE_RECORDS, RECORD_NAMES_KEY

OWNERSHIP = rule(
    "external-dns-ownership-denied",
    "error",
    "The IAM policy does not let external-dns write its TXT ownership records",
    symptom="AccessDenied for route53:ChangeResourceRecordSets: "
    "a record and its TXT record are written in one batch.",
    fix="Admit the type TXT, and each name's ownership record.",
)
_CHANGES_BY_POLICY = {"create-only": ["CREATE"], "upsert-only": ["CREATE", "UPSERT"]}


def required(login: Route53Login, answer: Answer, expected: str, action: str | None = None) -> Answer:
    """An `action` that is lacking in many zones is one finding."""
    also, cause = [login.instance.resource], (login, action) if action else None
    blamed = login.session.permissions.blame(answer, PERMISSION, expected, also, cause)
    return blamed.certain_if(login.is_sure_of_role)


@step("DNS writes", at=lambda login: login.role)
def records_may_be_written(login: Route53Login) -> Answer:
    if login.flags.is_on("dry-run"):
        return NOT_NEEDED
    return all_of(_may_change(login, zone).certain_if(zone.is_certain) for zone in login.zones)


def _may_change(login: Route53Login, zone: Selected) -> Answer:
    writable = _writable(login, zone)
    if not writable:
        return required(login, NO, f"{CHANGE_RECORDS} on {zone.title}, for names in it", CHANGE_RECORDS)
    name, kinds = next(iter(writable.items()))
    changes = _CHANGES_BY_POLICY.get(login.flags.one("policy"), ["CREATE", "UPSERT", "DELETE"])
    needed = {each: _may_write(login, zone, {name: kinds[0]}, each) for each in changes}
    # An alias is written as both A and AAAA.
    needed |= {each: _may_write(login, zone, {name: each}) for each in _kinds(login) if each != "CNAME"}
    denied = " and ".join(each for each, answer in needed.items() if answer.is_no)
    return _admitted(
        login, all_of(needed.values()), PERMISSION, denied, "a condition against that"
    ).certain_if(False)


@step("ownership records", at=lambda login: login.role)
def ownership_may_be_written(login: Route53Login) -> Answer:
    if login.flags.is_on("dry-run") or login.flags.one("registry", "txt") != "txt":
        return NOT_NEEDED
    return all_of(answer for zone in login.zones for answer in _may_own(login, zone))


def _may_own(login: Route53Login, zone: Selected) -> Iterator[Answer]:
    owned = {
        name: any_of(
            _may_write(login, zone, {name: kind, _owner(login, name, kind): "TXT"}) for kind in kinds
        )
        for name, kinds in _writable(login, zone).items()
    }
    # One name among working ones may be a leftover, or another tool's.
    is_certain = zone.is_certain and login.is_sure_of_role and any_of(owned.values()).is_no
    # Which name a record belongs to cannot be told where only some of them end in a variable.
    is_certain &= len({bool(VARIABLE.search(each)) for each in _named(login)}) < 2
    is_secret = any(each.secrets for each in (*login.session.permissions.resources, login.instance.resource))
    for name, answer in owned.items():
        record = "each name's TXT record" if is_secret else f"the TXT record {_owner(login, name, 'A')!r}"
        yield _admitted(login, answer, OWNERSHIP, record, "it denied").certain_if(is_certain)


def _admitted(login: Route53Login, answer: Answer, broken: Rule, what: str, actual: str) -> Answer:
    first, *others = login.session.permissions.resources
    at, also = part_of(first, "policy")["Condition"], [*others, login.instance.resource]
    expected = f"{what} to be admitted"
    return answer.otherwise(broken, at=at, expected=expected, actual=actual, also=also, cause=(login, broken))


def _may_write(login: Route53Login, zone: Selected, batch: dict[str, str], change: str = "CREATE") -> Answer:
    """`batch` has the type of each name."""
    context = {
        RECORD_NAMES_KEY: list(batch),
        f"{CHANGE_RECORDS}RecordTypes": list(batch.values()),
        f"{CHANGE_RECORDS}Actions": [change],
    }
    return login.may(CHANGE_RECORDS, zone, context)


def _kinds(login: Route53Login) -> list[str]:
    managed = login.flags.every("managed-record-types") or facts.DEFAULT_RECORD_TYPES
    return [kind for kind in managed if kind != "TXT"] or ["TXT"]


def _owner(login: Route53Login, name: str, kind: str) -> str:
    """The name of the record that marks it as this instance's."""
    flags = login.flags
    return facts.ownership_name(name, kind, flags.one("txt-prefix"), flags.one("txt-suffix"))


def _writable(login: Route53Login, zone: Selected) -> dict[str, list[str]]:
    """The sample names that are not refused, each with its types."""
    kinds = {
        name: [kind for kind in _kinds(login) if not _may_write(login, zone, {name: kind}).is_no]
        for name in _sample_names(login, zone)
    }
    return {name: found for name, found in kinds.items() if found}


def _named(login: Route53Login) -> list[str]:
    """For each name that the policies mean to admit, one as Route 53 would spell it."""
    return [
        str(name).replace("*", "any").lower().rstrip(".")
        for _, document, *_ in login.session.permissions.policies
        for statement in document["Statement"]
        for _, key, expected in conditions_of(statement)
        if key.lower() == RECORD_NAMES_KEY.lower() and statement.get("Effect") == "Allow"
        for name in expected
    ]


def _sample_names(login: Route53Login, zone: Selected) -> list[str]:
    """Those in the zone."""
    samples = _named(login)
    homes = [zone.domain] if zone.domain else login.flags.domains()
    inside = [name for name in samples if not homes or any(facts.is_within(name, home) for home in homes)]
    kinds = (*facts.DEFAULT_RECORD_TYPES, *_kinds(login), "TXT")
    owners = {_owner(login, name, kind) for name in inside for kind in kinds}
    return [name for name in inside if name not in owners] or [f"any.{next(iter(homes), 'example.com')}"]
