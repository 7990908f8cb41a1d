"""The check, on a running cluster and the inputs that are linked to it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from kubeauth.check import engine, waivers
from kubeauth.check.findings import CRASHED, UNUSED
from kubeauth.check.graph.kubernetes import rbac, running
from kubeauth.check.graph.kubernetes.running import RunningLogin
from kubeauth.check.graph.logins import Login
from kubeauth.check.inputs import read_all
from kubeauth.check.inputs.declarations import Declaration, Input
from kubeauth.check.model.clusters import DeclaredCluster
from kubeauth.check.reports.report import Report, report_of
from kubeauth.check.resources import InputError
from kubeauth.check.rules.cluster_access.bindings import INEFFECTIVE
from kubeauth.check.rules.running.objects import DRIFT


def read_inputs(names: Sequence[str], progress: Callable[[str], None]) -> list[Input]:
    """A login that worked only by source code or a plan would work only after the next deploy."""
    plans = [name for name in names if _is_project(Path(name))]
    sources = [] if plans else read_all(names, None, progress=progress)
    plans += [each.label for each in sources if each.resources and not each.is_deployed]
    if plans:
        raise InputError(
            f"{plans[0]} is source code, a preview or a plan, which may not be deployed. Give the output of "
            "`pulumi stack export` or `terraform show -json`; or check it with `kubeauth check`."
        )
    return sources


def examine(cluster: Input, inputs: Sequence[Input], accepted: Sequence[waivers.Waiver]) -> Report:
    """Reports on the cluster's logins alone; the inputs' other faults are for `kubeauth check`."""
    run = engine.follow([cluster, *inputs])
    graph = run.graph
    named = {each for each in cluster.resources if _is_named(each)}

    def is_in_view(login: Login) -> bool:
        return login.resource in named or (
            isinstance(login, RunningLogin) and running.is_in_view(graph, login.account)
        )

    run.proofs = [each for each in run.proofs if any(map(is_in_view, run.logins[each]))]
    on_the_way = (step.resource for proof in run.proofs for step in proof.steps if step.resource)
    concerned = {*named, *(each for each in on_the_way if not graph.about(each, DeclaredCluster))}
    run.faults = [
        each
        for each in run.faults
        if (each.rule in (DRIFT, CRASHED) or not concerned.isdisjoint(each.resources))
        and (each.rule is not INEFFECTIVE or _has_both_ends_of_bindings(cluster))
    ]
    report = report_of(run, accepted)
    # The same file serves `kubeauth check`, whose waivers have nothing to match here.
    return replace(report, findings=[each for each in report.findings if each.rule is not UNUSED])


def _is_project(given: Path) -> bool:
    return any(given.name == name or (given / name).is_file() for name in ("Pulumi.yaml", "Pulumi.yml"))


def _has_both_ends_of_bindings(cluster: Input) -> bool:
    assert cluster.running is not None
    return not cluster.running.namespace and cluster.unread.keys().isdisjoint(["ServiceAccount", *rbac.KINDS])


def _is_named(resource: Declaration) -> bool:
    """Whether it is in the namespace that was asked for. RBAC is read in all."""
    assert resource.source.running is not None
    return resource.source.running.namespace in (None, resource["metadata"]["namespace"].spelled)
