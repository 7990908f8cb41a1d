"""A CI job or a provider that got in before the change, and does not after it.

The check cannot call most of these logins failing: what the inputs lack may be declared elsewhere. Here the
old side shows that it was declared in these inputs.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from kubeauth.check.findings import LOCKED_OUT, Fault
from kubeauth.check.graph import Graph
from kubeauth.check.graph.ci.aws import AwsCiLogin
from kubeauth.check.graph.ci.azure import AzureCiLogin
from kubeauth.check.graph.ci.google import GoogleCiLogin
from kubeauth.check.graph.ci.logins import CiLogin
from kubeauth.check.graph.cluster_access.access import NO_CLUSTER, Access, Request, place_of
from kubeauth.check.graph.cluster_access.deployers import access_of_provider
from kubeauth.check.graph.cluster_access.eks_access import EksAccess
from kubeauth.check.graph.cluster_access.principals import access_of
from kubeauth.check.graph.cluster_access.providers import ProviderLogin
from kubeauth.check.graph.logins import Unreached
from kubeauth.check.model.aws import IamRole
from kubeauth.check.model.clusters import Cloud, Place
from kubeauth.check.placeholders import ANY_TEXT
from kubeauth.check.proofs import Outcome
from kubeauth.check.queries.diff.logins import Inputs, Proved
from kubeauth.check.resources import Resource
from kubeauth.check.values import Known

_UNDECLARED = "not in the inputs"
_DEPLOY_ANYWHERE = Request("patch", "apps", "deployments", Known(ANY_TEXT))


class Lockout(NamedTuple):
    cause: str
    is_certain: bool
    through: list[Resource]
    """What let it in, on the old side."""

    def fault(self, new: Proved) -> Fault:
        proof, severity = new.proof, LOCKED_OUT.severity if self.is_certain else "warning"
        what = f"{proof.kind} {proof.title}"
        expected = "that it still gets in"
        return Fault(LOCKED_OUT, severity, (proof.resource,), what, expected, self.cause, LOCKED_OUT.fix)


def lockout(old: Proved, new: Proved, inputs: Inputs) -> Lockout | None:
    before, after = old.login, new.login
    if old.proof.verdict == "fails":
        return None
    if isinstance(before, CiLogin) and isinstance(after, CiLogin) and before.cloud == after.cloud:
        causes = _of_job(old, new, before, after, inputs)
    elif isinstance(before, ProviderLogin) and isinstance(after, ProviderLogin):
        causes = _of_provider(old, new, before, after)
    else:
        return None
    found: list[Lockout] = []
    with suppress(Unreached):
        found += causes
    best = max(found, key=lambda each: each.is_certain, default=None)
    if best and new.proof.verdict == "fails":
        return best._replace(is_certain=True)
    is_doubted = any(each.resource and each.resource.doubt for each in new.proof.steps)
    return best._replace(is_certain=False) if best and is_doubted else best


def _of_job(
    old: Proved, new: Proved, before: CiLogin[Any], after: CiLogin[Any], inputs: Inputs
) -> Iterator[Lockout]:
    is_same = before.name.shown == after.name.shown
    uses = [[each.name.shown for each in login.job.clusters] for login in (before, after)]
    for step, found in _broken_steps(old, new):
        is_removed = step.resource is not None and inputs.is_only_on(old.side, step.resource)
        is_shown = uses[0] == uses[1] if step.name == "cluster" else is_removed
        yield found._replace(is_certain=is_same and before.is_linked and is_shown)
    if is_same and before.link and any(each.answer.is_yes for each in before.attempts):
        yield from _lost_gate(old, new, before, after, inputs)
    yield from _shut_clusters(before, after)


def _of_provider(old: Proved, new: Proved, before: ProviderLogin, after: ProviderLogin) -> Iterator[Lockout]:
    broken = list(_broken_steps(old, new))
    yield from (found for _, found in broken)
    if _ends_of(before) == _ends_of(after):
        yield from _shut_provider(before, after)
        yield from (found._replace(is_certain=True) for step, found in broken if step.name == "access")


def _ends_of(login: ProviderLogin) -> tuple[object, ...]:
    """Who logs in, and where."""
    return login.caller.identity.shown, login.cluster.name.shown if login.cluster else login.place.eks_login


def _broken_steps(old: Proved, new: Proved) -> Iterator[tuple[Outcome, Lockout]]:
    """Those that held, and now have an error, or a warning that only thin evidence keeps from being one."""
    held = {each.name: each for each in old.proof.steps if each.answer.is_yes}
    held.pop("permissions", None)  # it is let in, and is only asked to deploy more than it may
    for step in new.proof.steps:
        errors = (each.rule for each in step.answer.faults if each.rule.severity == "error")
        if step.name in held and (rule := next(errors, None)):
            cause = f"{rule.summary[0].lower()}{rule.summary[1:]} ({rule.name})"
            through = [each.resource for each in old.proof.steps if each.resource]
            yield held[step.name], Lockout(cause, False, through)


def _lost_gate(
    old: Proved, new: Proved, before: CiLogin[Any], after: CiLogin[Any], inputs: Inputs
) -> Iterator[Lockout]:
    """The role, the identity or the issuer that admitted a job is removed."""
    doubted = {each.name for each in new.proof.steps if _UNDECLARED in each.answer.reason} - {"cluster"}
    lost = [each.resource for each in old.proof.steps if each.answer.is_yes and each.name in doubted]
    if not after.link or (after.is_refused and not after.is_linked):
        lost.insert(0, before.gate.resource)
    for each in filter(None, lost):
        if inputs.is_only_on(old.side, each) and not _lives_on(each, after.graph):
            yield Lockout(f"{each.ref}, which let it in, is removed", before.is_linked, [each])
        elif not after.link and _has_another_name(after.graph, each):
            yield Lockout(f"{each.ref}, which let it in, has another name", before.is_linked, [each])
        elif not (before.is_linked or after.link):
            yield Lockout(f"{each.ref} no longer names its repository", False, [each])


def _has_another_name(graph: Graph, old: Resource) -> bool:
    return any(each.resource.ref == old.ref and each.name.is_literal for each in graph.all(IamRole))


def _shut_provider(before: ProviderLogin, after: ProviderLogin) -> Iterator[Lockout]:
    if not all(each.cloud and each.runs_plugin for each in (before, after)):
        return
    old, new = (each.graph.part(access_of_provider, each) for each in (before, after))
    if old.principal.is_definite:
        yield from _shut(old, new, "its cluster", is_certain=True)
    if isinstance(old, EksAccess) and isinstance(new, EksAccess) and old.role and not new.role:
        role, is_named = old.role.resource, new.principal.is_literal and not _is_shut(old)
        may_be_hidden = any(
            not new.principal.equals(each.spelled_arn).is_no for each in after.graph.all(IamRole)
        )
        if is_named and not (may_be_hidden or _lives_on(role, after.graph)):
            yield Lockout(f"{role.ref}, as which it logs in, is removed or has another name", True, [role])


def _shut_clusters(before: CiLogin[Any], after: CiLogin[Any]) -> Iterator[Lockout]:
    old, new = _clusters(before), _clusters(after)
    for name in sorted(old.keys() & new.keys()):
        access = new[name]
        is_named = any(each.name.spelled == name for each in after.job.clusters)
        is_certain = before.is_linked or before.name.is_literal
        is_used = is_named or access.place in after.graph.part(_left_to_the_runner)
        yield from _shut(old[name], access, f"the cluster {name}", is_certain and is_used)
        could_deploy = old[name].has_rights.is_yes and not old[name].may(_DEPLOY_ANYWHERE).is_no
        if is_used and could_deploy and access.may(_DEPLOY_ANYWHERE).is_no:
            # Not certain: a job that only plans or reads is rightly cut down to that.
            yield Lockout(f"it may no longer change a Deployment in the cluster {name}", False, [])


def _clusters(login: CiLogin[Any]) -> dict[str, Access]:
    """What the job's identity is to each cluster of its cloud."""
    graph, principal = login.graph, login.name
    cloud: Cloud = (
        "aws" if isinstance(login, AwsCiLogin) else "azure" if isinstance(login, AzureCiLogin) else "gcp"
    )
    if isinstance(login, AwsCiLogin) and login.link:
        principal = login.role.arn
    elif isinstance(login, AzureCiLogin) and login.link:
        principal = login.gate.identity.principal_id
    elif isinstance(login, GoogleCiLogin) and login.target:
        principal = login.target.name
    elif not (cloud == "aws" and principal.is_literal):
        return {}
    named = (each for each in graph.clusters.of_cloud(cloud) if each.name.is_literal)
    found = {each.name.spelled: graph.part(access_of, cloud, principal, place_of(each)) for each in named}
    for use in (each for each in login.job.clusters if cloud == "aws" and each.name.is_literal):
        found.pop(use.name.spelled, None)
        if not use.has_profile:
            place = graph.clusters.place_named(use.name)
            found[use.name.spelled] = access_of(graph, cloud, use.role_arn.or_else(principal), place)
    return found


def _left_to_the_runner(graph: Graph) -> set[Place]:
    """The clusters to which a provider logs in as whoever runs the deploy, with no rights of its own."""
    theirs = (each for each in ProviderLogin.all(graph) if each.cloud and each.caller.identity.is_set().is_no)
    return {each.place for each in theirs if not graph.part(access_of_provider, each).has_rights.is_yes}


def _shut(old: Access, new: Access, cluster: str, is_certain: bool) -> Iterator[Lockout]:
    was_in = old.has_rights.is_yes or (bool(old.through) and not _is_shut(old))
    if was_in and _is_shut(new) and old.knows_cluster == new.knows_cluster:
        kept = {each.ref for each in new.through}
        gone = ", ".join(dict.fromkeys(each.ref for each in old.through if each.ref not in kept))
        cause = f"nothing gives it rights in {cluster}" + (f"; {gone} did" if gone else "")
        if not any(each.ref not in kept and _lives_on(each, new.graph) for each in old.through):
            yield Lockout(cause, is_certain, old.through)


def _is_shut(access: Access) -> bool:
    """By all that the inputs hold, also where the cluster itself is declared elsewhere."""
    if isinstance(access, EksAccess) and not access.knows_cluster:
        entry, may_have_rights = access.entry, access.policies or access.groups or access.entries.strays
        return access.is_mapped.is_no or bool(
            entry and entry.user_name.is_set().is_no and not may_have_rights
        )
    return access.has_rights.is_no or access.has_rights.doubts == (NO_CLUSTER,)


def _lives_on(old: Resource, graph: Graph) -> bool:
    """Whether the deploy leaves it in place when its declaration goes. prevent_destroy goes with it."""
    released = (each for source in graph.model.sources for each in source.released)
    address = re.sub(r"\[.*?]", "", old.ref)
    is_retained = old.guarded and old.ref.startswith("urn:")
    return old.external or is_retained or any(f"{address}.".startswith(f"{each}.") for each in released)
