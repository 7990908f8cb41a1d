"""Lists of actions, which may have wildcards, as rights hold them."""

from collections import defaultdict
from functools import cache

from kubeauth.check.queries.aws.coverage import applies
from kubeauth.check.queries.aws.naming import plain
from kubeauth.facts.aws import catalogue
from kubeauth.facts.aws.arn_patterns import common, covers, is_pattern


@cache
def as_aws_spells(actions: tuple[str, ...]) -> tuple[str, ...]:
    def spelled(name: str) -> str:
        known, (service, colon, rest) = (
            None if is_pattern(name) else catalogue.named(name),
            name.partition(":"),
        )
        return known.name if known else plain(service.lower() + colon + rest).replace("*:*", "*")

    return tuple(sorted({*map(spelled, actions)}))


@cache
def common_actions(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    by_service = defaultdict(list)
    for each in second:
        service = each.partition(":")[0]
        by_service["*" if is_pattern(service) or "${" in each else service].append(each)
    found = set()
    for ours in first:
        service = ours.partition(":")[0]
        for theirs in second if is_pattern(service) else (*by_service[service], *by_service["*"]):
            if "${" in ours + theirs or covers(theirs.lower(), ours.lower()):
                found.add(ours)
            else:
                both = common(ours.lower(), theirs.lower())
                found.update([theirs] if both == (theirs.lower(),) else both)
    return tuple(sorted(found))


def may_apply(pattern: str, resource: str) -> bool:
    """One statement often lists the actions and the ARNs of both a bucket and its objects."""
    if resource == "*" or pattern == "*":
        return True
    known = catalogue.matching(pattern)
    return not known or any(applies(each.forms, resource) for each in known)
