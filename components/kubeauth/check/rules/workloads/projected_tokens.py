"""Service account tokens that a pod asks for in a projected volume."""

from collections.abc import Iterator

from kubeauth.check.answers import Answer, yes_if
from kubeauth.check.findings import rule
from kubeauth.check.graph import Graph
from kubeauth.check.model.kubernetes import Workload
from kubeauth.check.proofs import audit
from kubeauth.check.values import Hidden, Known
from kubeauth.facts.kubernetes.account_tokens import LIFETIMES

LIFETIME = rule(
    "projected-token-lifetime",
    "error",
    "A projected token's expirationSeconds is outside what the API server accepts",
    symptom="may not specify a duration less than 10 minutes",
    fix=f"Give expirationSeconds of at least {LIFETIMES.start}, or use projected_token().",
)
STALE = rule(
    "projected-token-never-renewed",
    "warning",
    "A projected token that is mounted with subPath is never renewed",
    symptom="Logins work until the first token expires, and again for a while after each restart.",
    fix="Mount the whole volume as a folder, as projected_token() does.",
)


@audit(lambda graph: graph.objects.workloads)
def tokens_are_usable(graph: Graph, workload: Workload) -> Iterator[Answer]:
    mounts = [mount for container in workload.containers for mount in container.mounts]
    for volume in workload.volumes:
        for source in volume["projected"]["sources"].each():
            token = source["serviceAccountToken"]
            seconds = token["expirationSeconds"]
            if isinstance(seconds, Hidden):
                yield seconds.doubt
            elif isinstance(seconds, Known) and isinstance(seconds.value, int | float):
                expected = f"expirationSeconds from {LIFETIMES.start} to {LIFETIMES[-1]}"
                is_accepted = yes_if(LIFETIMES.start <= seconds.value < LIFETIMES.stop)
                yield is_accepted.otherwise(
                    LIFETIME, at=volume, expected=expected, actual=f"{seconds.value:.0f}"
                )
            for mount in mounts:
                is_one_file = mount["name"].equals(volume["name"]) & mount["subPath"].equals(token["path"])
                yield (~is_one_file).otherwise(STALE, at=mount["subPath"], expected="no subPath")
