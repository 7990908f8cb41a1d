from collections.abc import Mapping
from typing import Literal, get_args

import pulumi
from pulumi import Input, Output
from pulumi_azure_native.authorization import RoleAssignment

from kubeauth.azure import aks_cluster
from kubeauth.azure.assignments import Assignments, Grant
from kubeauth.component.bases.cluster_access import WAIT_KEY, ClusterAccess, Level, Namespaces, Reach
from kubeauth.component.children import Child, Children
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.azure import aks_authorization as aks
from kubeauth.facts.azure import azure_roles

PrincipalType = Literal["Group", "ServicePrincipal", "User"]
Authorization = Literal["azure", "kubernetes"]
_ROLES = {"view": aks.READER, "edit": aks.WRITER, "admin": aks.ADMIN, "cluster-admin": aks.CLUSTER_ADMIN}
_GUIDS = {name: guid for guid, name in (azure_roles.AKS_RBAC_ROLES | aks.CREDENTIAL_ROLES).items()}
_CREDENTIALS = "cluster.user"
"""No namespace has this key."""
_PROPAGATION_SECONDS = 60

_cluster_id = azure_roles.resource_id("an AKS cluster", "Microsoft.ContainerService/managedClusters/NAME")
_object_id = values.matching(
    f"(?i){azure_roles.GUID.pattern}", "an object id", "Give its GUID in Entra ID: not a name or a client id."
)


class AksAccess(ClusterAccess):
    """Gives an Entra ID principal view, edit or admin rights in an AKS cluster or its namespaces.

    :param cluster_id: The cluster's resource id.
    :param principal_id: The object id of the group, identity or user.
    :param principal_type: `"Group"`, `"User"`, or `"ServicePrincipal"`, which a managed identity is too.
    :param level: `"view"`, `"edit"`, `"admin"` or `"cluster-admin"`.
    :param namespaces: The namespaces to allow: a list, or a dict with keys of your choice. Default: none.
    :param cluster_wide: Allow every namespace, and objects that have none. Default: False.
    :param authorization: `"azure"` assigns roles, for a cluster with Azure RBAC. `"kubernetes"` makes
        bindings, and needs a Kubernetes provider. Default: `"azure"`.
    :param fetch_credentials: Also assign the Cluster User Role, which `az aks get-credentials` needs.
        Default: True.
    :param children: Options, overrides and adoption for `grants/cluster.user`, `grants/NAMESPACE`,
        `bindings/NAMESPACE` and `propagation`. Default: none.
    """

    cluster_name: Output[str]
    """Resolves once the access is in effect. Pass it to a provider to make that wait."""
    resource_group_name: Output[str]
    """Also resolves only once the access is in effect."""
    assignments: dict[str, RoleAssignment]
    """Child. By namespace, or under `cluster-wide`. Components for one principal share `cluster.user`."""

    _SHARED_TYPE, _SHARED_SUFFIX = "azure-native:authorization:RoleAssignment", f"/{_CREDENTIALS}"
    _SHARED_NAMING = (("cluster_id", "scope"), ("principal_id", "principalId"))

    def __init__(
        self,
        name: str,
        *,
        cluster_id: Input[str],
        principal_id: Input[str],
        principal_type: PrincipalType,
        level: Level,
        namespaces: Namespaces | None = None,
        cluster_wide: bool = False,
        authorization: Authorization = "azure",
        fetch_credentials: bool = True,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:AksAccess", name, opts)
        keywords = self._keywords
        reach = Reach.parse(keywords, level, namespaces, cluster_wide=cluster_wide)
        cluster = keywords.parse("cluster_id", cluster_id, _cluster_id)
        # A token has it in lower case, and Kubernetes compares exactly.
        principal = keywords.parse("principal_id", principal_id, lambda each: _object_id(each).lower())
        keywords.plain("principal_type", principal_type, values.one_of(get_args(PrincipalType)))
        keywords.plain("authorization", authorization, values.one_of(get_args(Authorization)))
        keywords.plain("fetch_credentials", fetch_credentials, values.flag)
        binds = authorization == "kubernetes"
        if binds and principal_type == "User":
            keywords.refuse(
                "principal_type='User'",
                "cannot be bound by its object id: the cluster knows a member of its tenant by name",
                'Give a group that the user is in, or authorization="azure".',
            )
        grants = {
            key: Grant(lift(_scope, cluster, at), _GUIDS[_ROLES[level]]) for key, at in reach.places.items()
        }
        inside = Assignments(keywords, "namespaces", {} if binds else grants, principal_type)
        user = {_CREDENTIALS: Grant(cluster, _GUIDS[aks.CLUSTER_USER])} if fetch_credentials else {}
        fetching = Assignments(keywords, "fetch_credentials", user, principal_type)
        keys = [*fetching.child_keys, *(reach.binding_keys if binds else inside.child_keys), WAIT_KEY]
        parts = Children(keywords, children, keys)

        def let_fetch() -> dict[str, RoleAssignment]:
            look_up = pulumi.InvokeOutputOptions(parent=self, depends_on=opts.depends_on if opts else None)
            guard = lift(lambda id: aks_cluster.refuse_without_entra(keywords, id, look_up), cluster)
            return fetching.declare(name, parts, principal, pulumi.ResourceOptions(depends_on=guard))

        self.assignments, self.bindings = inside.declare(name, parts, principal), {}
        if fetch_credentials:
            naming = (each.lower() if isinstance(each, str) else each for each in (cluster_id, principal_id))
            self.assignments |= self._once(parts, f"grants/{_CREDENTIALS}", let_fetch, *naming)
        if binds:
            self._bind(parts, reach, "Group" if principal_type == "Group" else "User", principal)
        self._wait(parts, _PROPAGATION_SECONDS, list(self.assignments.values()))
        self.cluster_name = self._in_effect(lift(_named_after, cluster, "managedclusters"))
        self.resource_group_name = self._in_effect(lift(_named_after, cluster, "resourcegroups"))
        self.register_outputs({"clusterName": self.cluster_name})


def _scope(cluster_id: str, namespace: str | None) -> str:
    return cluster_id if namespace is None else f"{cluster_id}/namespaces/{namespace}"


def _named_after(cluster_id: str, collection: str) -> str:
    """A placeholder for an id stands for its parts too."""
    parts = cluster_id.strip("/").split("/")
    return dict(zip(map(str.lower, parts[::2]), parts[1::2], strict=False)).get(collection, cluster_id)
