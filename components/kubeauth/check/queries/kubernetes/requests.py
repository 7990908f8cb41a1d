"""Reads a question as `kubectl auth can-i` does, and refuses a verb or a type that does not exist."""

import difflib
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from kubeauth.check.graph import Graph
from kubeauth.check.graph.kubernetes import rbac
from kubeauth.check.queries.realms import Asked
from kubeauth.check.resources import InputError
from kubeauth.facts import values
from kubeauth.facts.kubernetes import built_in
from kubeauth.facts.kubernetes.built_in import Type
from kubeauth.facts.kubernetes.user_roles import RBAC, READ, WRITE

VERBS = (
    *READ.split(),
    *WRITE.split(),
    "approve",
    "attest",
    "bind",
    "escalate",
    "impersonate",
    "proxy",
    "sign",
    "use",
    "*",
)
_URL_VERBS = ("get", "put", "post", "head", "options", "delete", "patch", "*")
_USUAL_SUBRESOURCES = ("status", "scale", "finalizers")
_MEANT = {
    "read": "get",
    "view": "get",
    "describe": "get",
    "edit": "patch",
    "apply": "patch",
    "write": "update",
}
_COMMANDS = {
    "exec": "create pods --subresource exec",
    "attach": "create pods --subresource attach",
    "logs": "get pods --subresource log",
    "port-forward": "create pods --subresource portforward",
    "scale": "patch deployments --subresource scale",
}


class Request(NamedTuple):
    verb: str
    group: str
    resource: str
    """Such as `pods/log`, or a path."""
    name: str | None
    namespace: str
    """Empty for the whole cluster."""
    is_namespaced: bool
    is_on_trust: bool = False
    """The inputs do not declare its type."""
    notes: tuple[str, ...] = ()
    slips: tuple[str, ...] = ()


def counts_in_namespace(type: Type, verb: str) -> bool:
    """Whether a RoleBinding can allow it. A request for one namespace is made within that namespace."""
    if (type.group, type.plural) == ("", "namespaces"):
        return verb not in ("create", "list", "deletecollection")
    is_for_a_binding = (type.group, type.plural) == (RBAC, "clusterroles") and verb == "bind"
    return type.is_namespaced or is_for_a_binding or verb == "use"


class Types:
    """Get it with `graph.part(Types)`."""

    def __init__(self, graph: Graph):
        self._graph = graph
        self.known = {(each.group, each.plural): each for each in _declared(graph)}
        self.known = built_in.types() | {key: self.known[key] for key in sorted(self.known)}

    @cached_property
    def _rules(self) -> list[dict[str, list[str]]]:
        rules = (
            each for role in self._graph.objects.of_kind(*rbac.ROLES) for each in role.body["rules"].each()
        )
        keys = ("verbs", "apiGroups", "resources")
        return [
            {key: [each.spelled for each in rule[key].each() if each.is_literal] for key in keys}
            for rule in rules
        ]

    @cached_property
    def verbs(self) -> set[str]:
        """An add-on may ask RBAC about a verb of its own."""
        return {verb for rule in self._rules for verb in rule["verbs"]}

    @cached_property
    def in_rules(self) -> set[tuple[str, str]]:
        """The groups and resources that declared roles name."""
        return {
            (group, each) for rule in self._rules for group in rule["apiGroups"] for each in rule["resources"]
        }

    @cached_property
    def only_in_rules(self) -> list[Type]:
        named = sorted(
            {(group, resource.partition("/")[0]) for group, resource in self.in_rules} - self.known.keys()
        )
        custom = (
            (group, plural) for group, plural in named if "." in group and group not in built_in.groups()
        )
        return [
            Type(plural, group, names=[plural.removesuffix("s")]) for group, plural in custom if plural != "*"
        ]

    def named(self, text: str) -> list[Type]:
        """The one that kubectl would take comes first."""
        name, _, group = text.lower().partition(".")
        version, _, rest = group.partition(".")
        is_versioned = version[:1] == "v" and version[1:2].isdigit()
        wanted = rest if is_versioned else group
        for some in (self.known.values(), self.only_in_rules):
            found = [each for each in some if name == each.plural or name in each.names]
            exact = [each for each in found if not group or each.group == wanted]
            # kubectl also takes the start of a group, as in `roles.rbac`.
            if found := exact or [each for each in found if each.group.startswith(f"{wanted}.")]:
                return found
        return []


def _declared(graph: Graph) -> Iterator[Type]:
    for spec in (each.body["spec"] for each in graph.objects.of_kind("CustomResourceDefinition")):
        names = spec["names"]
        if names["plural"].is_literal and spec["group"].is_literal:
            others = (names["singular"], names["kind"], *names["shortNames"].each())
            yield Type(
                names["plural"].spelled,
                spec["group"].spelled,
                not spec["scope"].equals("Cluster").is_yes,
                [each.spelled.lower() for each in others if each.is_literal],
            )


def request_of(graph: Graph, asked: Asked) -> Request:
    types = graph.part(Types)
    if asked.target.startswith("/"):
        if asked.subresource:
            raise InputError(f"The path {asked.target} has no subresource. Leave out --subresource.")
        verb = _verb(asked.action, _URL_VERBS)
        notes = ("A path is in no namespace, so the namespace is ignored.",) if asked.namespace else ()
        return Request(verb, "", asked.target, None, "", False, notes=notes)
    verb = (
        asked.action
        if asked.action in VERBS or _is_custom(asked.action, types)
        else _verb(asked.action, VERBS)
    )
    text, _, name = asked.target.partition("/")
    type, is_on_trust, found = _type(types, text)
    subresource = _subresource(types, type, asked.subresource)
    namespace, more = asked.namespace or "", []
    own, _, part = name.partition("/")
    if part and type.is_namespaced:
        raise InputError(f"A name has no slash. For a subresource, write {text}/{own} --subresource {part}.")
    slip = f"This is about the one named {name!r}. For the subresource, write {text} --subresource {name}."
    slips = (slip,) if name in type.subresources and not subresource else ()
    is_namespaced = counts_in_namespace(type, verb)
    if namespace and not is_namespaced:
        more.append(f"{type} are in no namespace, so the namespace is ignored and no RoleBinding counts.")
    if (type.group, type.plural) == ("", "namespaces"):
        namespace = name or namespace
    resource = f"{type.plural}/{subresource}" if subresource else type.plural
    namespace = namespace if is_namespaced else ""
    return Request(
        verb,
        type.group,
        resource,
        name or None,
        namespace,
        is_namespaced,
        is_on_trust,
        (*found, *more),
        slips,
    )


def _is_custom(verb: str, types: Types) -> bool:
    """A role may have the same slip as the question."""
    is_slip = verb in _MEANT or verb in _COMMANDS or difflib.get_close_matches(verb.lower(), VERBS, 1, 0.8)
    return not is_slip and sorted(verb) not in map(sorted, VERBS) and verb in types.verbs


def _verb(verb: str, known: Iterable[str]) -> str:
    if verb in known:
        return verb
    near = _COMMANDS.get(verb) or _MEANT.get(verb) or values.nearest(verb, known)
    advice = f"Did you mean {near!r}?" if near else f"Use one of: {', '.join(known)}."
    raise InputError(f"Kubernetes has no verb {verb!r} for that. {advice}")


def _type(types: Types, text: str) -> tuple[Type, bool, list[str]]:
    """Also whether it is taken on trust, and what to say about it."""
    plural, _, group = text.lower().partition(".")
    known_groups = {each for each, _ in types.known}
    if plural == "*" and (group == "*" or group in known_groups):
        note = "As in kubectl, * means every type of the core group. For every group, ask about '*.*'."
        return Type("*", group), False, [] if group else [note]
    if found := types.named(text):
        type, *others = found
        is_on_trust = (type.group, type.plural) not in types.known
        notes = [f"{text} is taken to mean {type}, not {each}." for each in others if "." not in text]
        return type, is_on_trust, [*notes, *([_on_trust(type)] if is_on_trust else [])]
    choices = {
        f"{name}.{each.group}" if group and each.group else name: str(each)
        for each in (*types.only_in_rules, *reversed(types.known.values()))
        for name in (each.plural, *each.names)
    }
    is_near = difflib.get_close_matches(text.lower(), choices, 1, 0.9)
    if "." in group and group not in built_in.groups() and plural and not is_near:
        return Type(plural, group), True, [_on_trust(Type(plural, group))]
    elsewhere = [str(each) for each in types.named(plural)]
    near = values.nearest(text, choices)
    if meant := elsewhere[0] if elsewhere else near and choices[near]:
        raise InputError(f"Kubernetes and the inputs have no type {text!r}. Did you mean {meant!r}?")
    raise InputError(
        f"Kubernetes and the inputs have no type {text!r}. Write a custom one with its group, like "
        "certificates.cert-manager.io."
    )


def _on_trust(type: Type) -> str:
    return (
        f"No input declares {type}, so it is taken on trust, as the plural of a namespaced type. "
        "Add its CustomResourceDefinition to have that checked."
    )


def _subresource(types: Types, type: Type, given: str | None) -> str:
    known = [*type.subresources, *built_in.UNLISTED_SUBRESOURCES.get(type.plural, ()), *_USUAL_SUBRESOURCES]
    is_closed = (type.group, type.plural) in built_in.types() and type.plural != "userextras"
    if not given or given in known or not is_closed:
        return given or ""
    near = values.nearest(given, known)
    if not near and (type.group, f"{type.plural}/{given}") in types.in_rules:
        return given
    advice = f"Did you mean {near!r}?" if near else f"They have: {', '.join(type.subresources) or 'none'}."
    raise InputError(f"{type} have no subresource {given!r}. {advice}")
