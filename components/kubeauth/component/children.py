"""Options and overrides for a component's children, one by one; and the adoption of existing resources."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypedDict

import pulumi

from kubeauth import pulumi_internals
from kubeauth.component import update
from kubeauth.component.declaration import Check, Declaration
from kubeauth.component.keywords import Keywords
from kubeauth.component.lineage import Component
from kubeauth.component.succession import camel_case
from kubeauth.facts import values
from kubeauth.facts.values import Invalid


class Child(TypedDict, total=False):
    was: str
    """The resource in this stack that the child takes over: its name, if it has no parent, or its URN."""
    import_id: str
    """The id of a resource outside Pulumi that the child takes over."""
    opts: pulumi.ResourceOptions
    """Options for this child alone, merged over those that the component sets."""
    overrides: Mapping[str, Any]
    """Arguments for the child's class. Each replaces the component's value, but a dict is merged into it."""


class Children:
    """Made before any child: a misspelt key must not let the others be created."""

    def __init__(self, keywords: Keywords, given: object, keys: Collection[str]):
        assert isinstance(keywords.component, Component)
        self._keywords, self.component = keywords, keywords.component
        self._secret_outputs: dict[str, list[str]] = {}
        entries = keywords.plain(
            "children",
            {} if given is None else given,
            lambda value: values.record(value, optional=list(keys)),
        )
        self._entries = {
            key: keywords.plain(f"children[{key!r}]", entry, _child) for key, entry in entries.items()
        }

    def options(
        self,
        key: str,
        *,
        depends_on: Sequence[pulumi.Resource] = (),
        keep: Mapping[str, object] | None = None,
        provider: pulumi.ProviderResource | None = None,
        delete_before_replace: bool | None = None,
        own: pulumi.ResourceOptions | None = None,
        checks: Sequence[Check] = (),
    ) -> pulumi.ResourceOptions:
        """The options of the child `key`.

        :param keep: Properties that force a replacement, as the provider spells them, each with the user's
            value. Where that is None the resource keeps what it has, so leaving one out never replaces it.
        :param own: Further options that the component sets.
        :param checks: Each is given the child as it will be registered, to hold it against the earlier state.
        """
        entry = self._entries.get(key, {})
        overrides = entry.get("overrides", {})
        kept = [
            name for name, value in (keep or {}).items() if value is None and not self.overrides(key, name)
        ]
        if "was" in entry:
            checks = [*checks, _refuse_late_adoption]
        transformations = [self._overriding(key, overrides)] if overrides else []
        if checks:
            transformations.append(self._checking(key, checks))
        options = pulumi.ResourceOptions(
            parent=self.component,
            provider=provider,
            depends_on=list(depends_on) or None,
            delete_before_replace=delete_before_replace,
            ignore_changes=kept or None,
            additional_secret_outputs=self._secret_outputs.get(key),
            aliases=[_alias(entry["was"])] if "was" in entry else None,
            import_=entry.get("import_id"),
            transformations=transformations or None,
        )
        for further in (own, entry.get("opts")):
            if further is not None:
                options = pulumi.ResourceOptions.merge(options, further)
        return options

    def hide_outputs(self, key: str, *properties: str) -> None:
        """Call it before `options`. A secret input does not hide an output that the state has in clear."""
        self._secret_outputs[key] = list(properties)

    def has(self, key: str) -> bool:
        return bool(self._entries.get(key))

    def was(self, key: str) -> str | None:
        return self._entries.get(key, {}).get("was")

    def overrides(self, key: str, property: str) -> bool:
        given = self._entries.get(key, {}).get("overrides", {})
        return property.lower() in (str(name).replace("_", "").lower() for name in given)

    def _overriding(self, key: str, overrides: Mapping[str, Any]) -> pulumi.ResourceTransformation:
        def override(child: pulumi.ResourceTransformationArgs) -> pulumi.ResourceTransformationResult:
            known = pulumi_internals.keywords_of(child.resource)
            self._keywords.plain(
                f"children[{key!r}].overrides",
                overrides,
                lambda value: values.record(value, optional=known),
            )
            return pulumi.ResourceTransformationResult(_merged(child.props, overrides), child.opts)

        return override

    def _checking(self, key: str, checks: Sequence[Check]) -> pulumi.ResourceTransformation:
        def check(args: pulumi.ResourceTransformationArgs) -> pulumi.ResourceTransformationResult | None:
            if args.opts.parent is not self.component:
                return None  # what the user puts under a child inherits its transformations
            child = Declaration(self.component, key, args)
            for each in checks:
                each(child)
            return pulumi.ResourceTransformationResult(child.props, child.opts)

        return lambda args: pulumi_internals.transform_last(args.resource, check)


def _refuse_late_adoption(child: Declaration) -> None:
    """The engine ignores an alias of a resource that exists under its own name, and deletes the other."""

    async def check() -> None:
        own, was = (child.update.state.by_place.get(each) for each in (await child.lineage.places())[:2])
        if own and was and own is not was and not await update.is_declared(was):
            child.refuse(
                f"exists already, so it cannot take over {was.urn}, which this update would delete",
                f"To use that one, first run `pulumi state delete --force --target-dependents '{own.urn}'` "
                "(it stays in the cloud). To delete that one, remove 'was'.",
            )

    child.wait_for(check())


def _child(value: object) -> dict[str, Any]:
    entry = values.record(value, optional=list(Child.__annotations__))
    entry = {key: item for key, item in entry.items() if item is not None}
    for key in entry.keys() & {"was", "import_id"}:
        if not isinstance(entry[key], str) or not entry[key]:
            raise Invalid(
                f"has a {key} that is not plain text", "Give a string, not an Output or a resource."
            )
    if "was" in entry and "import_id" in entry:
        raise Invalid(
            "has both was and import_id", "Give was for a resource in this stack, import_id for any other."
        )
    if not isinstance(entry.get("overrides", {}), Mapping):
        raise Invalid("has overrides that are not a dict", "Give a dict of the child's keywords.")
    opts = entry.get("opts", pulumi.ResourceOptions())
    if not isinstance(opts, pulumi.ResourceOptions):
        raise Invalid("has opts of another type", "Give pulumi.ResourceOptions(...).")
    if opts.parent is not None:
        raise Invalid(
            "has opts with a parent, which would make it another resource",
            "For a parent that it had, give its URN as was.",
        )
    return entry


def _alias(was: str) -> str | pulumi.Alias:
    return was if was.startswith("urn:pulumi:") else pulumi.Alias(name=was, parent=pulumi.ROOT_STACK_RESOURCE)


def _merged(own: Any, override: Any) -> Any:
    override = pulumi_internals.as_dict(override)
    if isinstance(own, Mapping) and isinstance(override, Mapping):
        spelled = {camel_case(key): key for key in own if key not in override}  # as other languages do
        ours = {spelled.get(key, key): value for key, value in override.items()}
        return {**own, **{key: _merged(own.get(key), value) for key, value in ours.items()}}
    if isinstance(own, pulumi.Output) and isinstance(override, Mapping):
        return own.apply(lambda resolved: pulumi.Output.from_input(_merged(resolved, override)))
    return override
