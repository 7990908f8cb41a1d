"""Entra's principals at an AKS cluster: admin groups, Azure RBAC, bindings, and the local administrator."""

from collections.abc import Iterator
from functools import cache, cached_property

from kubeauth.check.answers import NO, YES, Answer, unknown, yes_if
from kubeauth.check.graph import Graph
from kubeauth.check.graph.cluster_access.access import NO_CLUSTER
from kubeauth.check.graph.kubernetes.rbac_rules import Policy
from kubeauth.check.model.access import AksAuthentication
from kubeauth.check.model.azure import folded
from kubeauth.check.queries.azure import grants as azure_grants
from kubeauth.check.queries.azure import powers, scopes
from kubeauth.check.queries.azure import subjects as azure
from kubeauth.check.queries.kubernetes.clouds.doors import Door, policy_from
from kubeauth.check.queries.kubernetes.grants import Grant, everything
from kubeauth.check.queries.kubernetes.spelling import CLUSTER
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.values import Value
from kubeauth.facts import actions
from kubeauth.facts.azure.aks_authorization import CLUSTERS, data_action_for

_ADMIN, _USER, _WRITE = (
    f"{CLUSTERS}/{each}"
    for each in ("listClusterAdminCredential/action", "listClusterUserCredential/action", "write")
)
_OLD_ADMIN, _RUN = (f"{CLUSTERS}/{each}/action" for each in ("accessProfiles/listCredential", "runCommand"))
_OPENINGS = {
    _ADMIN: "can fetch the local administrator's certificate of {}",
    _OLD_ADMIN: "can fetch the local administrator's certificate of {}",
    _USER: "can fetch the user's certificate of {}, which without Entra ID is an administrator's",
    _RUN: "can run commands in {}, which without Entra ID run as its administrator",
    _WRITE: "can change who administers {}",
}


class AksDoor(Door):
    cloud = "azure"

    @cached_property
    def _settings(self) -> AksAuthentication | None:
        return self.settings(AksAuthentication)

    @property
    def _uses_entra(self) -> Answer:
        return self._settings.entra.is_set() if self._settings else unknown(NO_CLUSTER)

    def read_bindings(self) -> None:
        known = self.graph.part(_known)

        def named(_: str, name: Value[str]) -> tuple[Subject, Answer]:
            principal = azure.of_principal(self.graph, name)
            return principal, yes_if(principal in known) & self._uses_entra

        self.link_bound(named)

    def admit(self) -> None:
        self.admit_everybody("azure", azure.principals, self.is_there & self._uses_entra)
        if not self.is_lowest:
            return
        settings = self._settings
        for group in settings.admin_groups.each() if settings else ():
            principal = azure.of_principal(self.graph, group)
            if principal.kind == "Unknown":
                self.vague[principal] = group
            by = f"being an admin group of {self.title}"
            self.give(
                principal, Grant(everything(), CLUSTER, by, "every right", group.resource, self._uses_entra)
            )
        uses_roles = settings.has_azure_rbac.is_on() if settings else unknown(NO_CLUSTER)
        for grant in () if uses_roles.is_no else self.graph.part(_inside_clusters):
            namespace, is_here = self._scope_of(grant.scope)
            what = grant.reason.text.removeprefix("has ") or "that role"
            answer = grant.answer & uses_roles & is_here
            self.give(
                grant.subject,
                Grant(_policy(grant.permit), namespace, "Azure RBAC", what, grant.reason.resource, answer),
            )
        self.link_vague(azure.principals(self.graph), "azure")

    def openings(self) -> Iterator[Step]:
        if not self.is_lowest:
            return
        settings = self._settings
        has_local = ~settings.local_accounts_disabled.is_on() if settings else unknown(NO_CLUSTER)
        works = {
            _ADMIN: has_local,
            _OLD_ADMIN: has_local,
            _USER: ~self._uses_entra,
            _RUN: ~self._uses_entra,
            _WRITE: YES,
        }
        for grant, given in self.graph.part(_on_clusters):
            namespace, is_here = self._scope_of(grant.scope)
            for action in () if namespace or is_here.is_no else given:
                text = ", so it ".join(
                    filter(None, (grant.reason.text, _OPENINGS[action].format(self.title)))
                )
                answer = grant.answer & is_here & works[action]
                yield Step(grant.subject, self.people.masters, Reason(text, grant.reason.resource), answer)

    def _scope_of(self, scope: scopes.Scope) -> tuple[str, Answer]:
        """The namespace that an assignment is for, if any, and whether it is for this cluster."""
        parts, cluster, known = scope.parts or (), self.site.cluster, self.graph.part(scopes.Scopes)
        is_narrow = (
            len(parts) > 2 and parts[-2] in ("namespaces", "managednamespaces") and "managedclusters" in parts
        )
        namespace, above = (parts[-1], scope.up_to(len(parts) - 2)) if is_narrow else (CLUSTER, scope)
        if scope.parts is None and "/namespaces/" in scope.value.spelled:
            namespace = scope.value.spelled.rpartition("/")[2]
        if cluster and cluster.resource:
            return namespace, known.holds(above, known.of(folded(cluster.id)))
        return namespace, unknown(NO_CLUSTER) if above.may_have(_WRITE, is_data=False) else NO


def _known(graph: Graph) -> set[Subject]:
    return {each for each, _ in azure.principals(graph)}


def _inside_clusters(graph: Graph) -> list[azure_grants.Grant]:
    given = (
        each for each in graph.part(powers.Powers).grants if each.permit.is_data and each.means == "role"
    )
    return [each for each in given if _policy(each.permit).rules]


def _on_clusters(graph: Graph) -> list[tuple[azure_grants.Grant, list[str]]]:
    given = (each for each in graph.part(powers.Powers).grants if not each.permit.is_data)
    return [(each, found) for each in given if (found := _openings_in(each.permit))]


@cache
def _openings_in(permit: azure_grants.Permit) -> list[str]:
    return list(filter(permit.has, _OPENINGS))


@cache
def _policy(permit: azure_grants.Permit) -> Policy:
    if not any(actions.overlap(each, f"{CLUSTERS}/*") for each in permit.allowed):
        return Policy([])
    return policy_from(lambda *request: permit.has(data_action_for(*request)))
