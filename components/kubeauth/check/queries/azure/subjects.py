"""Entra's principals: the declared identities and groups, and those that only an object id names."""

from collections.abc import Iterator

from kubeauth.check.graph import Graph
from kubeauth.check.graph.azure.identities import Identities
from kubeauth.check.graph.links import Table
from kubeauth.check.model.access import EntraGroup, Membership
from kubeauth.check.model.azure import AccessPolicy, AzureIdentity, AzureResource, RoleAssignment, folded
from kubeauth.check.placeholders import MEANINGS
from kubeauth.check.queries import cloud_names
from kubeauth.check.queries.subjects import Kind, Subject
from kubeauth.check.resources import Resource
from kubeauth.check.values import Value

ANYONE = Subject("Anyone", "azure")


def of_identity(graph: Graph, identity: AzureIdentity) -> Subject:
    """A managed identity or an application."""
    return graph.part(_of_identity, identity)


def of_principal(graph: Graph, object_id: Value[str]) -> Subject:
    """Of kind Unknown, where the id is hidden. `principals` has it only if a grant or a group names it."""
    if not object_id.is_literal or (object_id.resource and object_id.resource.secrets):
        return _of_principal(graph, object_id)
    known = graph.part(_Index).by_literal
    if object_id.spelled not in known:
        known[object_id.spelled] = _of_principal(graph, object_id)
    return known[object_id.spelled]


def _of_principal(graph: Graph, object_id: Value[str]) -> Subject:
    object_id, index = folded(object_id), graph.part(_Index)
    if (found := graph.part(Identities).by_principal_id(object_id)) and found.answer.is_yes:
        return of_identity(graph, found.item)
    if (group := index.groups.find(object_id)) and group.answer.is_yes:
        return _of_group(graph, group.item)
    if object_id.spelled in index.others:
        return index.others[object_id.spelled]
    is_an_attribute = object_id.spelled in MEANINGS and not object_id.is_open
    if (
        (object_id.is_literal or is_an_attribute)
        and object_id.is_definite
        and not cloud_names.is_secret(object_id)
    ):
        return Subject("AzurePrincipal", cloud_names.plain(object_id), key=object_id.spelled)
    return cloud_names.hidden_subject(object_id, "azure")


def principals(graph: Graph) -> list[tuple[Subject, Value[str]]]:
    """Each with its object id, also those of kind Unknown."""
    return graph.part(_principals)


def _principals(graph: Graph) -> list[tuple[Subject, Value[str]]]:
    found = {of_identity(graph, each): each.principal_id for each in _identities(graph)}
    found |= {_of_group(graph, each): each.object_id for each in graph.all(EntraGroup)}
    for object_id in _named(graph):
        if not object_id.is_set().is_no and not graph.part(Identities).with_any_id(object_id):
            found.setdefault(of_principal(graph, object_id), object_id)
    return list(found.items())


def _identities(graph: Graph) -> list[AzureIdentity]:
    graph.part(Identities)  # gives each application the id of its service principal
    return graph.all(AzureIdentity)


def _named(graph: Graph) -> Iterator[Value[str]]:
    yield from (each.principal_id for each in graph.all(RoleAssignment))
    yield from (each.object_id for each in graph.all(AccessPolicy))
    yield from (id for each in graph.all(Membership) for id in (each.group, each.member))


class _Index:
    def __init__(self, graph: Graph):
        self.groups = Table(graph.all(EntraGroup), lambda each: [each.object_id])
        self.by_literal: dict[str, Subject] = {}
        self.others: dict[str, Subject] = {}
        for each in graph.all(AzureResource):
            for title, id in each.principals.items():
                name = " of ".join(filter(None, (title, _name(graph, each.resource))))
                kind: Kind = "AzureIdentity" if title else "AzurePrincipal"
                subject = Subject(kind, name, key=id.spelled, resource=each.resource)
                self.others.setdefault(id.spelled, subject)
        for id in _named(graph):
            # The mocks make up the answer to a look-up, such as who deploys.
            if id.resource and not (id.is_literal or id.is_open or id.spelled in MEANINGS):
                name = f"the principal that {id.resource.name} names"
                self.others.setdefault(id.spelled, Subject("AzurePrincipal", name, key=id.spelled))


def _of_identity(graph: Graph, identity: AzureIdentity) -> Subject:
    resource = identity.resource
    same = graph.part(Identities).by_principal_id(identity.principal_id) if resource.external else None
    if same and same.answer.is_yes and not same.item.resource.external:  # a look-up of a declared one
        return of_identity(graph, same.item)
    ids = (identity.principal_id, identity.client_id, *identity.ids)
    return Subject(
        "AzureIdentity",
        _name(graph, resource),
        key=resource,
        aliases=(resource.name, *_literal(*ids)),
        resource=resource,
    )


def _of_group(graph: Graph, group: EntraGroup) -> Subject:
    resource = group.resource
    aliases = (resource.name, *_literal(group.object_id))
    key = group.object_id.spelled if group.object_id.is_definite else resource
    return Subject("AzurePrincipal", _name(graph, resource), key=key, aliases=aliases, resource=resource)


def _name(graph: Graph, resource: Resource) -> str:
    declared = graph.about(resource, AzureResource)
    return cloud_names.name_or_label(declared.name, resource) if declared else resource.name


def _literal(*ids: Value[str]) -> list[str]:
    return [each.spelled for each in ids if each.is_literal and not cloud_names.is_secret(each)]
