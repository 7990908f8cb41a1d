"""Resource options from another language: a component's own, and those that it gives a child."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypedDict

import pulumi

from kubeauth import pulumi_internals
from kubeauth.component import earlier_state
from kubeauth.component.earlier_state import Place
from kubeauth.component.keywords import Keywords
from kubeauth.component.succession import is_default
from kubeauth.facts import values
from kubeauth.facts.values import Invalid
from kubeauth.provider.names import PACKAGE
from kubeauth.provider.references import References


class ChildTimeouts(TypedDict, total=False):
    """Each like `"10m"`."""

    create: str
    update: str
    delete: str


class ChildOptions(TypedDict, total=False):
    """Resource options for one child, as Pulumi documents them."""

    additional_secret_outputs: Sequence[str]
    aliases: Sequence[str]
    """URNs."""
    custom_timeouts: ChildTimeouts
    delete_before_replace: bool
    deleted_with: pulumi.Resource
    depends_on: Sequence[pulumi.Resource]
    ignore_changes: Sequence[str]
    protect: bool
    provider: pulumi.ProviderResource
    replace_on_changes: Sequence[str]
    retain_on_delete: bool


def _instance(type: type, value: object) -> object:
    if not isinstance(value, type):
        raise Invalid(f"is not a {type.__name__}", "Give the resource itself, not one of its outputs.")
    return value


def _timeouts(value: object) -> pulumi.CustomTimeouts:
    given = values.record(value, optional=list(ChildTimeouts.__annotations__))
    return pulumi.CustomTimeouts(**{key: values.text(each) for key, each in given.items()})


_PARSERS: dict[object, Callable[[object], Any]] = {
    bool: values.flag,
    ChildTimeouts: _timeouts,
    pulumi.Resource: partial(_instance, pulumi.Resource),
    pulumi.ProviderResource: partial(_instance, pulumi.ProviderResource),
    Sequence[str]: values.list_of(values.text, allow_empty=True),
    Sequence[pulumi.Resource]: values.list_of(partial(_instance, pulumi.Resource), allow_empty=True),
}


def of_child(keywords: Keywords, at: str, given: Mapping[str, Any]) -> pulumi.ResourceOptions:
    types = ChildOptions.__annotations__
    keywords.plain(at, given, partial(values.record, optional=list(types)))
    parsed = {key: keywords.plain(f"{at}.{key}", each, _PARSERS[types[key]]) for key, each in given.items()}
    return pulumi.ResourceOptions(**parsed)


async def of_component(request: Any, references: References) -> pulumi.ResourceOptions:
    """Those that mean something for a component. The engine itself hands transforms down to the children."""
    providers = await _provider_of_parent(request.parent) | dict(request.providers)
    return pulumi.ResourceOptions(
        parent=references.resource(request.parent) if request.parent else None,
        aliases=[*map(_alias, request.aliases)] or None,
        depends_on=[*map(references.resource, request.dependencies)] or None,
        providers={
            package: references.provider(each) for package, each in providers.items() if package != PACKAGE
        },
        # Where false is not stated, the parent's value holds.
        protect=request.protect if request.HasField("protect") else None,
        retain_on_delete=request.retainOnDelete or None,
        deleted_with=references.resource(request.deletedWith) if request.deletedWith else None,
        hooks=pulumi_internals.hooks_of(request),
    )


async def _provider_of_parent(parent: str) -> dict[str, str]:
    """The engine hands providers down only from a component. In Python, any parent does."""
    reference = await earlier_state.provider_of(parent) if parent else ""
    if not reference or is_default((provider := Place.of(reference.rpartition("::")[0])).name):
        return {}
    return {provider.type.rpartition(":")[2]: reference}


def _alias(alias: Any) -> str | pulumi.Alias:
    if alias.urn:
        return str(alias.urn)
    spec = alias.spec
    given = {
        "name": spec.name,
        "type_": spec.type,
        "stack": spec.stack,
        "project": spec.project,
        "parent": spec.parentUrn,
    }
    parent = {"parent": pulumi.ROOT_STACK_RESOURCE} if spec.noParent else {}
    return pulumi.Alias(**{key: each for key, each in given.items() if each} | parent)
