"""The Kubernetes Secrets that the driver syncs, and the pods that read them."""

import re
from collections.abc import Iterator
from typing import Any

from kubeauth.check.answers import NOT_NEEDED, Answer, all_of, any_of, unknown
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.secrets.classes import Classes
from kubeauth.check.graph.secrets.mounts import Mount, SyncReader, secret_references, volumes_by_class
from kubeauth.check.model.kubernetes import Release, Workload
from kubeauth.check.model.secret_classes import SecretClass, has_history, keys_of
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.proofs import LoginKind, audit, step
from kubeauth.check.values import Value
from kubeauth.facts.addons import secrets_store
from kubeauth.facts.addons.secrets_store import SYNC_SWITCHES, TLS, TLS_KEYS

SYNC = rule(
    "csi-sync-broken",
    "error",
    "The Secrets Store CSI driver will not create the Kubernetes Secret",
    symptom='CreateContainerConfigError: secret "NAME" not found',
    fix="Name a mounted file (its alias, if it has one) in secretObjects, mount the volume in a pod, "
    "and set syncSecret.enabled in the driver's chart.",
)
UNKNOWN_CHART = unknown("a release whose chart is not known may install the driver or its provider")
_VERSION_FILE = re.compile(r"/\d+\Z")


@step("sync", at=lambda mount: mount.secret_class)
def secrets_are_synced(mount: Mount) -> Answer:
    return (
        class_syncs(mount.graph, mount.secret_class)
        if mount.link and mount.secret_class.synced
        else NOT_NEEDED
    )


@audit(lambda graph: [each for each in graph.part(Classes).all if each.synced])
def class_syncs(graph: Graph, secret_class: SecretClass) -> Iterator[Answer]:
    for secret in secret_class.synced:
        yield from _is_well_formed(secret_class, secret)
    fix = "GKE's managed driver syncs nothing: read the files, or use GKE's own SecretSync."
    can_sync = ~secret_class.provider.equals(secrets_store.GKE_PROVIDER)
    yield can_sync.otherwise(SYNC, at=secret_class.provider, expected="one whose driver syncs", fix=fix)
    classes, place = graph.part(Classes), secret_class.declared.place
    if classes.releases(ANY_TEXT, place):
        yield UNKNOWN_CHART
    elif drivers := classes.drivers(place):
        first, also = drivers[0], [secret_class.resource]
        at, actual = first.value(SYNC_SWITCHES[first.chart]), "false, the default"
        answer = any_of(map(_syncs, drivers)) | ~secret_class.spec["secretObjects"].is_set()
        answer = answer.otherwise(SYNC, at=at, expected="true", actual=actual, also=also, cause=first)
        # A provider's chart may leave the driver to another release.
        yield answer.certain_if(first.chart == secrets_store.DRIVER_CHART)


def _syncs(driver: Release) -> Answer:
    is_on = driver.value(SYNC_SWITCHES[driver.chart]).is_on()
    return (
        is_on if driver.is_whole else is_on.or_doubt("a values file may switch it on; check `helm template`")
    )


def _is_well_formed(secret_class: SecretClass, secret: Value[Any]) -> Iterator[Answer]:
    files, keys, kind = secret_class.files, keys_of(secret), secret["type"]
    for part in (secret["secretName"], kind, secret["data"], *keys.each()):
        yield part.is_set().otherwise(SYNC, at=part, expected="a value")
    for group in secrets_store.REQUIRED_KEYS.get(kind.spelled, ()) if keys.each() else ():
        expected = f"{' or '.join(group)}, for its type"
        yield any_of(map(keys.includes, group)).otherwise(SYNC, at=keys, expected=expected)
    has_folders = any(map(has_history, secret_class.objects.each()))
    for entry in secret["data"].each():
        name, key = entry["objectName"], entry["key"]
        file = name.map(lambda text: _VERSION_FILE.sub("", text)) if has_folders else name
        is_mounted = files.includes(file.or_hidden() if has_folders else file)
        yield is_mounted.otherwise(SYNC, at=name, expected=f"one of the mounted files, {files.shown}")
        yield (~kind.equals(TLS) | key.is_one_of(TLS_KEYS)).otherwise(
            SYNC, at=key, expected="tls.crt or tls.key"
        )


@audit(lambda graph: graph.objects.workloads if graph.part(Classes).all else ())
def workload_finds_synced_secrets(graph: Graph, workload: Workload) -> Iterator[Answer]:
    """A Secret has only the synced keys, and exists only while some pod mounts the class."""
    classes = graph.part(Classes)
    for name, reference in secret_references(workload):
        if classes.may_sync(name, workload):
            yield unknown(f"whether {workload.safe_title} reads a synced Secret is not known")
        for secret_class, secret in classes.syncing(name, workload):
            is_optional, keys, also = reference["optional"].is_on(), keys_of(secret), [secret_class.resource]
            is_mounted, users = graph.part(_use_of, secret_class)
            # With a volume of its own, it does not count on a pod that is not in the inputs.
            yield is_mounted.otherwise(
                SYNC,
                at=workload.spec["volumes"],
                expected=f"a mount of the class {secret_class.declared.safe_title}",
                actual="none in the inputs",
                also=also,
            ).certain_if(workload in users and is_optional.is_no)
            if (key := reference["key"]).spelled:
                expected = f"one of the synced keys, {keys.shown}"
                yield (keys.includes(key) | is_optional).otherwise(SYNC, at=key, expected=expected, also=also)


def _use_of(graph: Graph, secret_class: SecretClass) -> tuple[Answer, set[Workload]]:
    volumes = graph.part(volumes_by_class).get(secret_class, ())
    return any_of(each.is_mounted for each in volumes), {each.workload for each in volumes}


@step("synced Secret", at=lambda login: login.workloads[0])
def pods_find_synced_secrets(login: SyncReader) -> Answer:
    return all_of(workload_finds_synced_secrets(login.graph, each) for each in login.workloads)


SYNC_READER = LoginKind("synced Secret", SyncReader, [pods_find_synced_secrets], rank=3)
