"""A hidden policy may admit anybody, and a hidden name in a policy may be anybody's."""

from collections.abc import Iterator

from kubeauth.check.answers import unknown
from kubeauth.check.graph import Graph
from kubeauth.check.placeholders import doubt_about
from kubeauth.check.queries.aws.naming import placeholders_of
from kubeauth.check.queries.aws.principals import ANYONE, SOMEBODY, Principals
from kubeauth.check.queries.aws.steps.accounts import ANY_ACCOUNT, ServiceAccounts
from kubeauth.check.queries.aws.subjects import declared_as
from kubeauth.check.queries.aws.targets import Targets
from kubeauth.check.queries.kubernetes import subjects as kubernetes
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.check.queries.subjects import Subject

_ANY_IDENTITY = Subject("Unknown", "any role, user or account", is_listed=False)
_MOST_COMPARED = 20


def steps(graph: Graph) -> Iterator[Step]:
    principals, targets = graph.part(Principals), graph.part(Targets)
    if not (principals.all or targets.all):
        return
    found = list(_to_names(graph))
    for role in targets.all:
        # The trust of one that is only read is like that of any role outside the inputs.
        if role.hidden and role.noun == "role" and not role.thing.resource.external:
            reason = Reason(f"may be trusted by {role.title}", role.hidden.resource)
            for each in (SOMEBODY, ANY_ACCOUNT):
                found.append(Step(each, principals.at(role).subject, reason, unknown(role.hidden.text)))
    yield from found
    has_hidden = any(each.hidden and not each.thing.resource.external for each in targets.all)
    if has_hidden:
        yield from (Step(each, SOMEBODY, Reason(""), is_direct=True) for each in (*principals.all, ANYONE))
    if any(each.source == _ANY_IDENTITY for each in found):
        named = (each for each in principals.all if each.kind in ("AwsRole", "AwsUser", "AwsAccount"))
        yield from (Step(each, _ANY_IDENTITY, Reason(""), is_direct=True) for each in named)
    for account in graph.part(ServiceAccounts).all:
        yield Step(kubernetes.of_account(graph, account), ANY_ACCOUNT, Reason(""), is_direct=True)


def _to_names(graph: Graph) -> Iterator[Step]:
    principals, placeholders = graph.part(Principals), placeholders_of(graph)
    names = {subject: value for _, each in principals.grants for subject, value in each.mentioned.items()}
    listed, compared = [each for each in principals.all.values() if each.known_as.is_listed], 0
    for subject, value in names.items():
        if subject.resource or subject.kind in ("AwsAccount", "AwsService") or subject not in principals.all:
            continue
        reason = Reason(f"may be {subject.name}", value.resource)
        if link := declared_as(graph, value):
            for each in principals.sessions[principals.of(link.item).subject]:
                yield Step(each.subject, subject, reason, link.answer, is_direct=True)
        if value.is_literal:
            continue
        doubt, compared = (
            unknown(f"whom a policy names is not known: {doubt_about(value.spelled)}"),
            compared + 1,
        )
        if subject.kind == "Unknown" or compared > _MOST_COMPARED:
            yield Step(_ANY_IDENTITY, subject, reason, doubt, is_direct=True)
            continue
        for each in listed:
            if not placeholders.same(value.spelled, each.arn).is_no:
                yield Step(each.subject, subject, reason, doubt, is_direct=True)
