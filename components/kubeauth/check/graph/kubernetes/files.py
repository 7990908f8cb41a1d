"""What a container finds at a path."""

import posixpath
import re
from collections.abc import Sequence
from typing import Any

from kubeauth.check.graph import Graph
from kubeauth.check.graph.kubernetes.environment import data_of
from kubeauth.check.model.kubernetes import Workload
from kubeauth.check.values import ABSENT, ELSEWHERE, Absent, Known, Value

_ANNOTATION = re.compile(r"metadata\.annotations\['(.+)'\]")


def file_at(
    graph: Graph, workload: Workload, mounts: Value[Any], volumes: Value[Any], path: str
) -> Value[str]:
    """Absent if no volume has such a file."""
    parts = [each[key] for each in mounts.each() for key in ("name", "mountPath", "subPath")]
    if not all(map(_is_plain, [*parts, *(each["name"] for each in volumes.each())])):
        return mounts.instead(ELSEWHERE)
    by_place = {posixpath.normpath(each["mountPath"].spelled): each for each in mounts.each()}
    place = max((each for each in by_place if f"{path}/".startswith(f"{each}/")), key=len, default=None)
    if place is None:
        return ABSENT
    mount = by_place[place]
    inner = posixpath.normpath(f"./{mount['subPath'].spelled}/{path.removeprefix(place)}")
    volume = next((each for each in volumes.each() if each["name"].equals(mount["name"]).is_yes), None)
    return ABSENT if volume is None else _in_volume(graph, workload, volume, inner)


def token_source(path: Value[str], mounts: Sequence[Value[Any]], volumes: Sequence[Value[Any]]) -> Value[Any]:
    """The source of a projected volume that puts a token at the path. Absent if nothing is there."""
    parts = (path, *mounts, *(each["name"] for each in volumes))
    if hidden := [leaf for each in parts for leaf in each.hidden_parts]:
        return hidden[0]
    for mount in sorted(mounts, key=lambda each: -len(each["mountPath"].spelled)):
        inside = posixpath.relpath(
            posixpath.join("/", path.spelled), posixpath.join("/", mount["mountPath"].spelled)
        )
        if inside.startswith(".."):
            continue
        file = posixpath.normpath(posixpath.join(mount["subPath"].spelled, inside))
        volume = next((each for each in volumes if each["name"].equals(mount["name"]).is_yes), ABSENT)
        sources = volume["projected"]["sources"].each()
        paths = [each["serviceAccountToken"]["path"] for each in sources]
        if found := [each for each, at in zip(sources, paths, strict=True) if at.spelled == file]:
            return found[0]
        may_have_it = isinstance(volume, Known) and (not sources or any(each.is_open for each in paths))
        return volume["projected"]["sources"].instead(ELSEWHERE) if may_have_it else ABSENT
    return ABSENT


def _is_plain(text: Value[str]) -> bool:
    """Neither hidden nor a chart's template."""
    return isinstance(text, Absent) or (text.is_literal and "{{" not in text.spelled)


def _in_volume(graph: Graph, workload: Workload, volume: Value[Any], path: str) -> Value[str]:
    source = volume["secret"].or_else(volume["downwardAPI"])
    if isinstance(source, Absent) or source["items"].hidden_parts:
        return volume.instead(ELSEWHERE)
    items = source["items"].each()
    item = next((each for each in items if each["path"].spelled == path), ABSENT)
    if items and item is ABSENT:
        return next((each["path"].or_hidden() for each in items if each["path"].is_open), ABSENT)
    if isinstance(volume["secret"], Absent):
        field = item["fieldRef"]["fieldPath"]
        key = _ANNOTATION.fullmatch(field.spelled)
        return workload.pod_annotations[key[1]] if key and not field.is_open else volume.instead(ELSEWHERE)
    if item["key"].is_open:
        return item["key"].or_hidden()
    return data_of(graph, workload, "Secret", source["secretName"])[item["key"].spelled or path]
