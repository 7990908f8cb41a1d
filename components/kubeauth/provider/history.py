"""What a Python program knows by its order and its aliases, and the plugin must work out from the state."""

from collections.abc import Mapping
from typing import Any

from kubeauth.component import partial_view
from kubeauth.component.earlier_state import Place, Record, State
from kubeauth.component.keywords import Keywords
from kubeauth.component.lineage import Component, Lineage
from kubeauth.facts.pulumi import state


async def catch_up(
    keywords: Keywords, component: type[Component], lineage: Lineage, parent: str, given: Mapping[str, Any]
) -> None:
    """Call it before the constructor, which must not wait for another component."""
    update, places = lineage.update, await lineage.places()
    await partial_view.unseen(update, await component._comes_after(update.state, places, given))
    if not parent or update.state.first_at(places) or _takes_children_over(given):
        return
    # The engine applies a parent's aliases, and does not tell of them. The guards would see a new component.
    moved = _under_other_parents(update.state, places[0], Place.of(parent))
    for old_parent in await partial_view.unseen(update, list(moved)):
        if await partial_view.is_open(update, moved[old_parent]):
            keywords.refuse(
                "this component",
                f"may have moved with its parent from {moved[old_parent].urn}, "
                "and the plugin is not told of a parent's aliases",
                "If it has, add that URN to its own aliases. If not, remove that one in a deploy of its own.",
            )


def _takes_children_over(given: Mapping[str, Any]) -> bool:
    """The only way with a Pulumi CLI that passes no aliases on."""
    children = given.get("children")
    entries = children.values() if isinstance(children, Mapping) else ()
    return any(isinstance(each, Mapping) and "was" in each for each in entries)


def _under_other_parents(earlier: State, own: Place, parent: Place) -> dict[Record, Record]:
    """By earlier parent, the component that `own` would continue if its new parent had an alias to that."""
    if parent.types == state.STACK or parent in earlier.by_place:
        return {}
    found = {}
    for types in {each.place.parent_types for each in earlier.of_type(own.type)}:
        for other in earlier.of_type(types.rpartition("$")[2]):
            follows = own.name.startswith(parent.name)
            name = other.place.name + own.name.removeprefix(parent.name) if follows else own.name
            if record := earlier.by_place.get(other.place.child(own.type, name)):
                found[other] = record
    return found
