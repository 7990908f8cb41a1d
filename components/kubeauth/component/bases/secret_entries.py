"""The `secrets` and `sync` keywords of the components that mount secrets."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from pulumi import Input

from kubeauth.component.keywords import Keywords
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.addons import secrets_store
from kubeauth.facts.addons.secrets_store import File
from kubeauth.facts.addons.secrets_store_providers import Stored, json_key
from kubeauth.facts.kubernetes import names
from kubeauth.facts.values import Invalid

Parser = Callable[[object], str]


class MountedFile(TypedDict, total=False):
    """One file that is made from a secret."""

    json_key: Input[str]
    """A top-level key of the secret's JSON, as it is spelled. Default: the whole secret."""
    version: Input[str]
    """Default: the secret's."""
    version_label: Input[str]
    """On AWS, a label in place of `version`."""


class SyncedSecret(TypedDict, total=False):
    """A Kubernetes Secret that the driver keeps while some pod mounts the volume."""

    data: Mapping[str, str]
    """For each key of the Secret, the mounted file to copy. Default: every file, under its name."""
    type: str
    """Default: `"Opaque"`."""
    labels: Input[Mapping[str, Input[str]]]
    annotations: Input[Mapping[str, Input[str]]]


@dataclass(frozen=True)
class Kind:
    """A kind of thing in a cloud's store. An entry names its thing under the kind's key."""

    name: Parser
    versions: Mapping[str, Parser]
    settings: Mapping[str, Parser] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    key: str
    kind: str
    name: Input[str]
    files: Mapping[str, Input[File]]
    settings: Mapping[str, Input[str] | None]
    is_granted: bool

    @property
    def at(self) -> str:
        return f"secrets[{self.key!r}]"

    def stored(self, name: Input[str] | None = None) -> Input[Stored]:
        return lift(Stored, self.key, self.kind, self.name if name is None else name, [*self.files.values()])


def parse_secrets(
    keywords: Keywords, given: object, kinds: Mapping[str, Kind], *, no_json_keys: str | None = None
) -> list[Entry]:
    """In the order of their keys. `no_json_keys` is the reason why there can be none."""
    keyed = keywords.plain("secrets", given, _keyed(secrets_store.file_name, "{'db': {'secret': ...}}"))
    entries = [_entry(keywords, key, entry, kinds, no_json_keys) for key, entry in keyed.items()]
    owners: dict[str, Entry] = {}
    for entry in entries:
        for file in entry.files:
            if owners.setdefault(file, entry) is not entry:
                keywords.refuse(
                    f"{owners[file].at} and {entry.at}", f"both make the file {file!r}", "Rename one."
                )
    return entries


def parse_sync(keywords: Keywords, given: object, files: Collection[str]) -> dict[str, dict[str, Any]]:
    """The class's `secretObjects`, by name."""
    if given is None or given == {}:
        return {}
    objects: dict[str, dict[str, Any]] = {}
    for name, entry in keywords.plain("sync", given, _keyed(names.subdomain, "{'api-env': {}}")).items():
        at = f"sync[{name!r}]"
        fields = _fields(keywords, at, entry, list(SyncedSecret.__annotations__))
        type = keywords.plain(f"{at}.type", fields.get("type", "Opaque"), secrets_store.secret_type)
        data = keywords.plain(f"{at}.data", fields.get("data", {each: each for each in files}), _data)
        objects[name] = {
            "secretName": name,
            "type": type,
            "data": keywords.derive(at, secrets_store.synced_data, type, data, list(files)),
            **{
                key: keywords.parse(f"{at}.{key}", fields[key], values.string_map)
                for key in ("labels", "annotations")
                if key in fields
            },
        }
    return objects


def _entry(
    keywords: Keywords, key: str, given: object, kinds: Mapping[str, Kind], no_json_keys: str | None
) -> Entry:
    at = f"secrets[{key!r}]"
    further = [name for kind in kinds.values() for name in (*kind.versions, *kind.settings)]
    fields = _fields(keywords, at, given, values.unique([*kinds, "files", *further, "grant"]))
    named = [each for each in kinds if each in fields]
    if len(named) != 1:
        problem = f"has both {named[0]} and {named[1]}" if named else "names nothing to mount"
        keywords.refuse(at, problem, f"Give one {' or '.join(kinds)}.")
    kind = kinds[named[0]]
    own_version = _version(keywords, at, fields, kind)
    parse_files = _keyed(secrets_store.file_name, "{'password': {'json_key': 'password'}}")
    files = {}
    for name, file in keywords.plain(f"{at}.files", fields.get("files", {key: {}}), parse_files).items():
        here = f"{at}.files[{name!r}]"
        parts = _fields(keywords, here, file, ["json_key", *kind.versions])
        if "json_key" in parts and no_json_keys:
            keywords.refuse(
                f"{here}.json_key", no_json_keys, "Mount the whole secret, or store the value by itself."
            )
        part = (
            keywords.parse(f"{here}.json_key", parts["json_key"], json_key) if "json_key" in parts else None
        )
        version = _version(keywords, here, parts, kind) or own_version
        files[name] = lift(File, name, part, version.get("version"), version.get("version_label"))
    return Entry(
        key,
        named[0],
        # Hidden, because a likely slip is to give a secret's value for its name.
        keywords.parse(f"{at}.{named[0]}", fields[named[0]], kind.name, secret=True),
        files,
        {
            name: keywords.optional(f"{at}.{name}", fields.get(name), parse)
            for name, parse in kind.settings.items()
        },
        keywords.plain(f"{at}.grant", fields.get("grant", True), values.flag),
    )


def _version(keywords: Keywords, at: str, fields: Mapping[str, Any], kind: Kind) -> dict[str, Input[str]]:
    keywords.at_most_one(**{f"{at}.{key}": fields.get(key) for key in kind.versions})
    return {
        key: keywords.parse(f"{at}.{key}", lift(_number_as_text, fields[key]), parse)
        for key, parse in kind.versions.items()
        if fields.get(key) is not None
    }


def _number_as_text(value: object) -> object:
    """An `aws.ssm.Parameter` gives its version as a number, which the engine makes a float."""
    is_whole = type(value) is int or (isinstance(value, float) and value.is_integer())
    return f"{value:.0f}" if is_whole else value


def _fields(keywords: Keywords, at: str, given: object, known: Sequence[str]) -> dict[str, Any]:
    return keywords.plain(at, given, lambda value: values.record(value, optional=known), secret=True)


def _keyed(parse_key: Parser, example: str) -> Callable[[object], dict[str, Any]]:
    def parse(value: object) -> dict[str, Any]:
        if not isinstance(value, Mapping) or not value:
            problem = "is empty" if isinstance(value, Mapping) else "is not a dict"
            raise Invalid(problem, f"Give each entry under its name, like {example}.")
        return {key: value[key] for key in sorted(values.list_of(parse_key)(list(value)))}

    return parse


def _data(value: object) -> dict[str, str]:
    data = values.string_map(value)
    values.list_of(secrets_store.secret_key, allow_empty=True)(list(data))
    return data
