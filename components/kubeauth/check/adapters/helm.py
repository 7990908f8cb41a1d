"""The accounts and workloads that a Helm chart makes of its values, whatever installs it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from kubeauth.check.model import Thing
from kubeauth.check.model.kubernetes import (
    IDENTITY_ANNOTATIONS,
    IgnoredAnnotation,
    Release,
    ServiceAccount,
    Workload,
)
from kubeauth.check.placeholders import doubt_of_references
from kubeauth.check.resources import Resource
from kubeauth.check.values import ABSENT, ELSEWHERE, Hidden, Known, Value, merged
from kubeauth.facts.addons.aws import eks_webhook
from kubeauth.facts.addons.charts import CHARTS, FULL_NAME, Block, Chart
from kubeauth.facts.azure import workload_identity

# Where people put an annotation when they guess; a known chart that does not list one of these ignores it.
_GUESSED_PATHS = (
    "annotations",
    "podAnnotations",
    "rbac.serviceAccount.annotations",
    "serviceAccount",
    "serviceAccount.annotation",
    "serviceAccount.annotations",
    "serviceAccount.labels",
    "serviceAccountAnnotations",
    "rbac.serviceAccountAnnotations",
    "controller.serviceAccount.annotations",
)
_RENDERED = Hidden("is a template that the chart renders; check `helm template`")
_IN_A_FILE = Hidden("may be set in a values file; check `helm template`")


@dataclass
class Installation:
    resource: Resource
    reference: str
    """As `helm install` takes it."""
    repository: str
    name: Value[str]
    namespace: Value[str]
    values: Value[Any]
    has_values_files: bool
    is_auto_named: bool = False
    version: Value[str] = ABSENT
    is_conventional: bool = False
    """Whether a chart that is not known is taken to read `serviceAccount` as `helm create` has it."""
    is_rendered: bool = False
    """Its objects are declared beside it."""

    def things(self) -> Iterator[Thing]:
        name, chart = self._chart()
        is_whole = not self.has_values_files and not isinstance(self.values, Hidden)
        release = Release(
            self.resource,
            name,
            chart is not None,
            self.values,
            is_whole,
            [],
            [],
            self.version,
            self.namespace,
            self.is_rendered,
        )
        if self.is_rendered:
            unread = _unread_annotations(release, None, self.namespace, [])
            yield from (release, *(each for each in unread if isinstance(each, IgnoredAnnotation)))
            return
        override = release.value(chart.namespace_path) if chart and chart.namespace_path else ABSENT
        namespace, read = override.or_else(self.namespace), []
        for block in chart.blocks if chart else self._conventional_blocks():
            account = self._account_name(release, block)
            release.workloads.append(_workload(release, block, namespace, account))
            if release.value(f"{block.path}.create").spelled != "false":
                read += _annotation_paths(release, block)
                is_automatic = self.is_auto_named and self.name.spelled in account.spelled
                release.accounts.append(_account(release, block, namespace, account, is_automatic))
        yield from (release, *release.accounts, *release.workloads)
        yield from _unread_annotations(release, chart, namespace, read)

    def _chart(self) -> tuple[str, Chart | None]:
        name = self.reference.rpartition("/")[2].partition(":")[0]
        origin = self.repository or (self.reference if "://" in self.reference else "")
        if "bitnami" in origin + self.reference:
            name = f"bitnami/{name}"
        chart = CHARTS.get(name)
        is_local = not origin and (self.reference.startswith((".", "/")) or "/" not in self.reference)
        is_namesake = chart is not None and bool(origin) and chart.publisher not in origin
        is_changed = chart and any(
            not self.values.at(*each.split(".")).is_set().is_no for each in chart.unless
        )
        return name, None if is_local or is_namesake or is_changed else chart

    def _conventional_blocks(self) -> list[Block]:
        account = self.values["serviceAccount"]
        is_named = account["name"].is_literal and account["name"].is_set().is_yes
        if not (self.is_conventional and is_named) or account["create"].spelled == "false":
            return []
        # Its pods may get their labels from other values.
        telling = (workload_identity.AZURE_POD_LABEL, eks_webhook.SKIP_LABEL)
        has_label = any(self.values["podLabels"][each].is_set().is_yes for each in telling)
        return [Block(pod_labels=("podLabels",) if has_label else None)]

    def _account_name(self, release: Release, block: Block) -> Value[str]:
        name = release.value(f"{block.path}.name")
        if not name.is_set().is_no:
            return name
        if not (release.is_whole and block.default_name):
            return name.instead(_IN_A_FILE if self.has_values_files else ELSEWHERE)
        if release.value(f"{block.path}.create").spelled == "false" and not block.keeps_name:
            return name.instead("default")
        if FULL_NAME not in block.default_name:
            return name.instead(block.default_name)
        return self._full_name(release).map(block.default_name.format)

    def _full_name(self, release: Release) -> Value[str]:
        override, short = release.value("fullnameOverride"), release.value("nameOverride")
        if not override.is_set().is_no:
            return override
        if hidden := self.name.hidden_parts or short.hidden_parts:
            return hidden[0]
        own, base = self.name.spelled, short.spelled or release.chart.rpartition("/")[2]
        is_repeated = base in own
        if release.chart == "cluster-autoscaler":
            base = short.spelled or f"{release.value('cloudProvider').or_else('aws').spelled}-{release.chart}"
            is_repeated = base == own
        if not is_repeated and (doubt := doubt_of_references(own + base)):
            return self.name.instead(Hidden(doubt))  # it may yet hold the chart's name
        return self.name.instead((own if is_repeated else f"{own}-{base}")[:63].removesuffix("-"))


def _annotation_paths(release: Release, block: Block) -> list[str]:
    """Those that the chart reads for this account. A later one wins."""
    own = f"{block.path}.annotations"
    if block.else_annotations and release.value(own).is_set().is_no:
        return [*block.also_annotations, block.else_annotations, own]
    return [*block.also_annotations, own]


def _merged(release: Release, paths: Iterable[str], base: Value[Any]) -> Value[Any]:
    for path in paths:
        base = merged(base, release.value(path))
    return base


def _account(
    release: Release, block: Block, namespace: Value[str], name: Value[str], is_automatic: bool
) -> ServiceAccount:
    own = release.value(f"{block.path}.annotations")
    switched = {}
    for path, key, annotation in block.switched:
        switch, value = release.value(f"{path}.enabled"), release.value(f"{path}.{key}")
        if not (value.is_set() & switch.is_on()).is_no:
            switched[annotation] = switch if isinstance(switch, Hidden) else value
    annotations = _merged(release, _annotation_paths(release, block), own.instead(switched))
    if isinstance(annotations, Known):
        entries = annotations.entries().items()
        annotations = own.instead(
            {key: value.instead(_RENDERED) if "{{" in value.spelled else value for key, value in entries}
        )
    body = own.instead({"metadata": {"annotations": annotations}})
    fix = (
        f"Set values.{block.path}.name, or give the release a name: without one, Pulumi adds a random "
        "suffix to it, and the chart names the account after the release."
    )
    return ServiceAccount(
        release.resource,
        "ServiceAccount",
        namespace,
        name,
        body,
        is_whole=release.is_whole,
        chart=release.chart,
        name_fix=fix if is_automatic else None,
    )


def _workload(release: Release, block: Block, namespace: Value[str], account: Value[str]) -> Workload:
    own_labels = release.value((block.pod_labels or ("podLabels",))[-1])
    labels = _merged(release, block.pod_labels or (), own_labels.instead(None))
    if block.azure_switch and not (switch := release.value(block.azure_switch)).is_on().is_no:
        labels = merged(labels, own_labels.instead({workload_identity.AZURE_POD_LABEL: switch}))
    container = {
        "env": [each for path in block.env for each in release.value(path).each()],
        "envFrom": [each for path in block.env for each in release.value(f"{path}From").each()],
    }
    pod = {
        "metadata": {
            "labels": labels.instead(ELSEWHERE) if block.pod_labels is None else labels,
            "annotations": release.value(f"{block.pod}podAnnotations"),
        },
        "spec": {
            "serviceAccountName": account,
            "containers": [container],
            "nodeSelector": release.value(f"{block.pod}nodeSelector"),
        },
    }
    name, body = release.values.instead(release.resource.name), release.values.instead(pod)
    return Workload(
        release.resource, "Pod", namespace, name, body, is_whole=release.is_whole, chart=release.chart
    )


def _unread_annotations(
    release: Release, chart: Chart | None, namespace: Value[str], read: list[str]
) -> Iterator[Thing]:
    blocks = [f"{block.path}.annotations" for block in chart.blocks] if chart else []
    for leaf in release.values.leaves():
        keys = leaf.keys[len(release.values.keys) :]
        spelled = ".".join(map(str, keys))
        name = next((each for each in IDENTITY_ANNOTATIONS if f".{spelled}".endswith(f".{each}")), None)
        if name is None:
            continue
        holder = spelled.removesuffix(name).rstrip(".")
        # `--set` splits a name at its dots, which makes a map of the annotation. Values are not split.
        is_split = keys[-1] != name
        is_flat = chart is not None and any("." in str(key) for key in keys[:-1])
        if is_split or is_flat or (holder not in read and chart and holder in (*blocks, *_GUESSED_PATHS)):
            path = ".".join(map(str, (*release.values.keys, spelled if is_split else holder)))
            yield IgnoredAnnotation(
                release.resource, name, leaf.named(path), release, next(iter(blocks), None)
            )
        elif holder not in read:
            yield ServiceAccount(
                release.resource,
                "ServiceAccount",
                namespace,
                release.values.at(*keys[:-2], "name").or_else(ELSEWHERE),
                release.values.instead({"metadata": {"annotations": release.values.at(*keys[:-1])}}),
                is_whole=False,
                chart=release.chart,
                is_presumed=True,
            )
