"""IAM's roles, users, groups, accounts and services, as subjects."""

import re
from collections.abc import Iterable

from kubeauth.check.graph import Graph
from kubeauth.check.graph.aws.iam import Iam
from kubeauth.check.graph.links import Link, Table
from kubeauth.check.model.aws import IamIdentity, IamRole
from kubeauth.check.model.aws_users import IamGroup, IamUser
from kubeauth.check.placeholders import VARIABLE
from kubeauth.check.queries.aws.naming import Accounts, chosen_name, plain
from kubeauth.check.queries.subjects import Kind, Subject
from kubeauth.check.values import Known, Value

KINDS: dict[type, Kind] = {IamRole: "AwsRole", IamUser: "AwsUser", IamGroup: "AwsGroup"}
_OUTSIDE: dict[str, Kind] = {"role": "AwsRole", "user": "AwsUser", "group": "AwsGroup"}
_ROOT = re.compile(r"(\d{12}|\(ref-\d+-account\))|arn:[^:]+:iam::([^:]+):root")
_IDENTITY = re.compile(r"arn:[^:]+:iam::([^:]+):(role|user|group)/(?:.*/)?([^/]+)")
_SESSION = re.compile(r"arn:([^:]+):sts::([^:]+):assumed-role/([^/]+)/.*")


def of_identity(graph: Graph, identity: IamIdentity) -> Subject:
    """For a role, a user or a group. One that is only read is the one that another input declares."""
    return graph.part(_declared, identity)


def of_principal(graph: Graph, value: Value[str]) -> Subject:
    """For an ARN or an account's number."""
    if (found := declared_as(graph, value)) and not found.is_guess:
        return of_identity(graph, found.item)
    text = _without_session(value.spelled)
    # An account's ARN may have been built from a number that is secret.
    parts = (value, value.instead(account_in(text)))
    is_public = value.is_definite and all(each.shown != "[secret]" for each in parts)
    if is_public:
        if account := account_in(text):
            return of_account(graph, account)
        if named := _IDENTITY.fullmatch(text):
            # An account has one role of a name, whatever the path.
            within = graph.part(Accounts).shown(named[1])
            key = named[1], named[3]
            return Subject(_OUTSIDE[named[2]], plain(text), key=key, within=within, aliases=(named[3],))
        return Subject("Unknown", plain(text), key=("aws", text))
    holder = value.resource.name if value.resource else "a policy"
    return Subject("Unknown", f"an AWS principal that {holder} names", key=(value.resource, value.keys, text))


def of_account(graph: Graph, account: str) -> Subject:
    """Its root user, and whoever its administrators let act."""
    within = graph.part(Accounts).shown(account)
    name = within or (plain(account) if VARIABLE.search(account) else "${provider.account}")
    return Subject("AwsAccount", name, key=account, within=within)


def of_service(name: str) -> Subject:
    return Subject("AwsService", plain(name))


def principals(graph: Graph) -> Iterable[tuple[Subject, Value[str]]]:
    """The declared roles and users, with their ARNs."""
    declared: list[IamIdentity] = [*graph.all(IamRole), *graph.all(IamUser)]
    return [(of_identity(graph, each), each.arn) for each in declared]


def declared_as(graph: Graph, arn: Value[str]) -> Link[IamIdentity] | None:
    if isinstance(arn, Known) and _SESSION.fullmatch(arn.spelled):
        arn = arn.instead(_without_session(arn.spelled))
    found = graph.part(Iam).role(arn) or graph.part(_users).find(arn)
    if found:
        return Link(found.item, found.answer, found.is_guess)
    return None


def account_in(text: str) -> str | None:
    """Of a principal that is a whole account."""
    root = _ROOT.fullmatch(text)
    return root[1] or root[2] if root else None


def _without_session(text: str) -> str:
    return _SESSION.sub(r"arn:\1:iam::\2:role/\3", text) if ":sts:" in text else text


def _users(graph: Graph) -> Table[IamUser]:
    return Table(graph.all(IamUser), lambda each: [each.arn])


def _declared(graph: Graph, identity: IamIdentity) -> Subject:
    resource, accounts = identity.resource, graph.part(Accounts)
    found = declared_as(graph, identity.arn) if resource.external else None
    if found and not found.is_guess and not found.item.resource.external:
        return of_identity(graph, found.item)
    real = [each for each in (identity.arn, identity.name) if each.is_literal and each.shown != "[secret]"]
    return Subject(
        KINDS[type(identity)],
        chosen_name(resource, identity.name) or resource.name,
        key=identity,
        within=accounts.shown(accounts.of(identity)) or resource.source.label,
        aliases=(*(each.spelled for each in real), resource.ref, resource.name),
        resource=resource,
    )
