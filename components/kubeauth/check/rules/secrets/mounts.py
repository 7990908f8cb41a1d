"""The volume and its class, whichever cloud the secrets are in."""

from collections import Counter
from collections.abc import Iterator

from kubeauth.check.answers import NO, NOT_NEEDED, Answer, unknown, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.graph.secrets.classes import Classes
from kubeauth.check.graph.secrets.mounts import Mount, Volume
from kubeauth.check.model.secret_classes import SecretClass
from kubeauth.check.model.secrets import DriverAddon
from kubeauth.check.proofs import LoginKind, audit, step
from kubeauth.check.rules.running.objects import MISSING
from kubeauth.check.rules.secrets.sync import secrets_are_synced
from kubeauth.check.values import Absent, Hidden, Known, Reference
from kubeauth.facts.addons.secrets_store import GKE_PROVIDER, KIND, driver_of

FAILED_MOUNT = "FailedMount; the pod stays in ContainerCreating"
INVALID = rule(
    "csi-mount-invalid",
    "error",
    "The Secrets Store CSI driver cannot use the pod's volume or its SecretProviderClass",
    symptom=f"{FAILED_MOUNT}.",
    fix="Set readOnly: true on the volume, and name a driver that is installed and suits the class's "
    "provider. Write each parameter as a string, even the YAML in objects.",
)
NOT_FOUND = rule(
    "csi-class-not-found",
    "error",
    "The pod names a SecretProviderClass that is not in its namespace",
    symptom="FailedMount: SecretProviderClass ... not found; the pod stays in ContainerCreating.",
    fix="Declare the class in the pod's namespace, with a metadata.name.",
)
ALPHA = rule(
    "csi-alpha-api",
    "warning",
    "The SecretProviderClass uses the deprecated alpha API",
    symptom="A later driver stops serving it.",
    fix="Use secrets-store.csi.x-k8s.io/v1, which has the same fields.",
)
UNMOUNTED = rule(
    "csi-volume-unmounted",
    "warning",
    "No container mounts the Secrets Store volume",
    symptom="The kubelet skips the volume: there are no files, and no Secret is synced.",
    fix="Add it to a container's volumeMounts, even if the container only reads the synced Secret.",
)


@step("volume", at=lambda mount: mount.workloads[0])
def volume_is_mounted(mount: Mount) -> Iterator[Answer]:
    for volume in mount.volumes:
        if volume.csi["driver"].is_open:
            yield unknown(f"whether {volume.workload.safe_title} mounts secrets is not known")
            continue
        read_only, mounted = volume.csi["readOnly"], volume.workload.spec["containers"]["volumeMounts"]
        yield read_only.is_on().otherwise(INVALID, at=read_only, expected="true")
        if not (is_mounted := volume.is_mounted).is_yes:
            at = mounted.instead([*volume.workload.mount_names.values()])
            yield is_mounted.otherwise(UNMOUNTED, at=at, expected=f"a mount of {volume.body['name'].shown}")


@step("class", at=lambda mount: mount.secret_class)
def class_is_usable(mount: Mount) -> Iterator[Answer]:
    if mount.link is None:
        yield from (_explain_absence(mount.graph, each) for each in mount.volumes)
        return
    provider, objects = mount.secret_class.provider, mount.secret_class.objects
    yield mount.link.answer & parameters_are_well_formed(mount.graph, mount.secret_class)
    if mount.secret_class.cloud is None:
        yield unknown("the class's provider is not one that the check knows")
        return
    name = provider.spelled.lower()
    yield mount.blame(provider.equals(name), INVALID, provider, repr(name))
    for driver in (each.csi["driver"] for each in mount.volumes):
        expected, also = f"{driver_of(name)!r} for the provider {name}", [mount.secret_class.resource]
        yield driver.equals(driver_of(name)).otherwise(INVALID, at=driver, expected=expected, also=also)
    expected = "a list of objects in this provider's form"
    yield mount.blame(objects.is_set(), INVALID, objects, expected, "something else")


def _explain_absence(graph: Graph, volume: Volume) -> Answer:
    workload, name, source = volume.workload, volume.class_name, volume.workload.resource.source
    if not isinstance(name, Known):
        return name.is_set().otherwise(INVALID, at=name, expected="a secretProviderClass")
    if KIND in graph.model.unread:
        return unknown(graph.model.unread[KIND])
    answer = unknown("it is only referred to; add the stack or the manifests that declare it")
    if not source.partial and (other := graph.part(Classes).near_miss(name, workload)):
        # Certain if the class is the workload's own, or if nothing else can have put one in the namespace.
        is_its_own = other.resource.ref in workload.resource.dependencies or (
            other.is_auto_named and other.name.spelled.rpartition("-")[0] == name.spelled
        )
        has_namespace = graph.objects.find("Namespace", Absent(), workload.namespace, workload.place)
        is_beside = other.name.spelled == name.spelled and other.resource.source is source
        is_secret = "[secret]" in (workload.namespace.shown, name.shown)
        wanted = "[secret]" if is_secret else repr(f"{workload.namespace.spelled}/{name.spelled}")
        answer = NO.otherwise(
            NOT_FOUND,
            at=other.body["metadata"],
            expected=wanted,
            actual=other.shown_title,
            also=[workload.resource],
            cause=(other, wanted),
        ).certain_if(is_its_own or (is_beside and has_namespace is not None))
    return answer & yes_if(not source.running).otherwise(MISSING, at=name, expected="a class that exists")


@step("driver", at=lambda mount: mount.workloads[0].place.cluster)
def addon_is_enabled(mount: Mount) -> Answer:
    place = mount.workloads[0].place
    addon = mount.graph.about(place.cluster.resource if place.cluster else None, DriverAddon)
    if addon is None or addon.provider != mount.secret_class.provider.spelled:
        return NOT_NEEDED
    # Only the cluster can install GKE's driver, while Azure's may come from a chart that is not given.
    switch = addon.is_enabled
    if addon.provider == GKE_PROVIDER:
        return mount.blame(switch.is_on(), INVALID, switch, "true").certain_if(isinstance(switch, Known))
    if isinstance(switch, Absent) or mount.graph.part(Classes).drivers(place):
        return NOT_NEEDED
    return mount.blame(switch.is_on(), INVALID, switch, "true, or a driver of your own").certain_if(False)


MOUNT = LoginKind(
    "secrets mount", Mount, (volume_is_mounted, class_is_usable, addon_is_enabled, secrets_are_synced), rank=2
)


@audit(lambda graph: graph.part(Classes).all)
def api_is_stable(graph: Graph, secret_class: SecretClass) -> Answer:
    is_stable = yes_if(not secret_class.declared.api_version.endswith("v1alpha1"))
    at = secret_class.declared.body["apiVersion"]
    return is_stable.otherwise(ALPHA, at=at, expected="v1", actual="v1alpha1")


@audit(lambda graph: graph.part(Classes).all)
def parameters_are_well_formed(graph: Graph, secret_class: SecretClass) -> Iterator[Answer]:
    for value in secret_class.spec["parameters"].entries().values():
        if isinstance(value, Known) and not isinstance(value.value, str):
            yield NO.otherwise(
                INVALID, at=value, expected="a string", actual=f"a {type(value.value).__name__}"
            )
        elif isinstance(value, Hidden) and not isinstance(value, Reference):
            yield value.doubt
    files = secret_class.files
    counts = Counter(each.spelled for each in files.each() if each.is_definite)
    for name in (name for name, count in counts.items() if count > 1 and secret_class.cloud == "aws"):
        actual = f"{secret_class.resource.show(name)} twice"
        yield NO.otherwise(INVALID, at=files, expected="a file name for each object", actual=actual)
