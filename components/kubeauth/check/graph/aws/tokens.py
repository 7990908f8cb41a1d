"""The token file that each container reads: its own, or the one that the webhook of EKS gives it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kubeauth.check.graph.kubernetes.files import token_source
from kubeauth.check.model.kubernetes import Container, Workload
from kubeauth.check.values import ABSENT, Absent, Known, Value
from kubeauth.facts.addons.aws import eks_webhook
from kubeauth.facts.addons.aws.eks_webhook import Injection
from kubeauth.facts.aws import irsa


class TokenFile(NamedTuple):
    workload: Workload
    container: Container
    path: Value[str]
    source: Value[Any]
    """Of the projected volume that has the file. Absent if none has."""

    @property
    def audience(self) -> Value[str]:
        return self.source["serviceAccountToken"]["audience"]


def own_roles(workloads: Sequence[Workload]) -> list[tuple[Workload, Value[str]]]:
    """The role of each container that logs in by itself."""
    return [
        (workload, container.variable(irsa.ROLE_VARIABLE))
        for workload in workloads
        for container in workload.all_containers
        if all(sets(container, each) for each in eks_webhook.IRSA.variables)
    ]


def sets(container: Container, *variables: str) -> bool:
    """Whether `env` is known to have one of them, even an empty one. The webhook does not see `envFrom`."""
    return any(isinstance(container.entry(each), Known) for each in variables)


def is_sent_to_webhook(workload: Workload) -> bool:
    """Unless it is known not to be."""
    return not isinstance(workload.pod_labels[eks_webhook.SKIP_LABEL], Known)


def _is_changed(workload: Workload, container: Container) -> bool:
    is_skipped = workload.skips([container], irsa.SKIP_ANNOTATION, eks_webhook.skipped_containers)
    return is_sent_to_webhook(workload) and not is_skipped.is_yes


def gets_mount(workload: Workload, container: Container, injection: Injection) -> bool:
    seems_done = all(sets(container, *each) for each in (injection.variables, *eks_webhook.SETTINGS))
    has_one = any(each["name"].spelled == injection.volume_name for each in container.mounts)
    return _is_changed(workload, container) and not (seems_done or has_one)


def gets_volume(workload: Workload, injection: Injection) -> bool:
    has_one = any(each["name"].spelled == injection.volume_name for each in workload.volumes)
    return is_sent_to_webhook(workload) and not has_one


def token_files(
    workloads: Sequence[Workload], injection: Injection, audience: Value[str] = ABSENT
) -> Iterator[TokenFile]:
    """`audience` is that of the webhook's token, and absent if the webhook does not act for this login."""
    acts, variable = not isinstance(audience, Absent), injection.variables[1]
    for workload in workloads:
        has_usual_volume = acts and gets_volume(workload, injection)
        volumes = [Known(injection.volume(audience))] if has_usual_volume else []
        for container in workload.all_containers:
            if sets(container, variable):
                path = container.variable(variable)
            elif acts and _is_changed(workload, container) and not sets(container, *injection.variables):
                path = container.body["env"].instead(injection.token_file)
            else:
                continue
            mounts = [Known(injection.mount)] if acts and gets_mount(workload, container, injection) else []
            own_mounts, own_volumes = container.mounts, workload.volumes
            if mounts and volumes and path.spelled == injection.token_file:
                # Only a mount in the webhook's folder can cover its file. A hidden one is hardly there.
                inside = f"{injection.folder}/"
                own_mounts = [each for each in own_mounts if each["mountPath"].spelled.startswith(inside)]
                own_volumes = own_volumes if own_mounts else []
            source = token_source(path, [*own_mounts, *mounts], [*own_volumes, *volumes])
            yield TokenFile(workload, container, path, source)
