from collections.abc import Mapping

import pulumi
from pulumi import Input, Output

from kubeauth.component.bases.cluster_access import WAIT_KEY, ClusterAccess, Level, Namespaces, Reach
from kubeauth.component.children import Child, Children
from kubeauth.component.outputs import lift
from kubeauth.facts import values
from kubeauth.facts.gcp import gke, gke_authorization
from kubeauth.facts.values import Invalid
from kubeauth.gcp.grant import Grant
from kubeauth.gcp.members import Grantee, Membership, declare_apart

_KEY = "iam"
_CLUSTER_VIEWER = "roles/container.clusterViewer"
_PROJECT_ROLES = {
    "view": gke_authorization.VIEWER,
    "edit": gke_authorization.DEVELOPER,
    "cluster-admin": gke_authorization.ADMIN,
}
_KINDS = {"user": "User", "serviceAccount": "User", "group": "Group"}
_PROPAGATION_SECONDS = 60

_member = values.matching(
    rf"({'|'.join(_KINDS)}):[^\s@]+@[^\s@]+|principal(Set)?://iam\.googleapis\.com/\S+",
    "an IAM member",
    "Write it like 'group:team@example.com', 'user:ADDRESS' or 'serviceAccount:ADDRESS'.",
)


class GkeAccess(ClusterAccess):
    """Gives a Google IAM member view, edit or admin rights in a GKE cluster or its namespaces.

    IAM lets it find the cluster, and RBAC bindings say what it may do there. The bindings are created
    through the component's Kubernetes provider.

    :param project: The id of the cluster's project.
    :param member: As IAM spells it: `user:`, `group:` or `serviceAccount:`, and an address.
    :param level: `"view"`, `"edit"`, `"admin"` or `"cluster-admin"`.
    :param namespaces: The namespaces to allow: a list, or a dict with keys of your choice. Default: none.
    :param cluster_wide: Allow every namespace, and objects that have none. Default: False.
    :param project_wide: In every cluster of the project, by an IAM role and with no Kubernetes provider.
        Default: False.
    :param children: Options, overrides and adoption for `iam`, `bindings/NAMESPACE` and `propagation`.
        Default: none.
    """

    project: Output[str]
    """Resolves once the access is in effect. Pass it to a provider to make that wait."""
    iam: pulumi.CustomResource
    """Child. The IAM member on the project."""

    def __init__(
        self,
        name: str,
        *,
        project: Input[str],
        member: Input[str],
        level: Level,
        namespaces: Namespaces | None = None,
        cluster_wide: bool = False,
        project_wide: bool = False,
        children: Mapping[str, Child] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ):
        super().__init__("kubeauth:index:GkeAccess", name, opts)
        keywords = self._keywords
        reach = Reach.parse(keywords, level, namespaces, cluster_wide=cluster_wide, project_wide=project_wide)
        project = keywords.parse("project", project, gke.project_id)
        member = keywords.parse("member", member, _member if project_wide else _bindable)
        if project_wide and level not in _PROJECT_ROLES:
            keywords.refuse(
                f"level={level!r}", "has no IAM role", "Give cluster_wide=True instead, or another level."
            )
        parts = Children(keywords, children, [_KEY, *([] if project_wide else reach.binding_keys), WAIT_KEY])

        role = _PROJECT_ROLES[level] if project_wide else _CLUSTER_VIEWER
        wanted = Membership(Grant("project", role, {"project": project}), Grantee(member, member))
        # Other components and stacks give the member this role too, for the project's other clusters.
        owner = f"{pulumi.get_project()}/{pulumi.get_stack()}/{name}"
        self.iam, self.bindings = declare_apart(keywords, name, parts, _KEY, wanted, owner), {}
        if not project_wide:
            kind = lift(lambda each: _KINDS[each.partition(":")[0]], member)
            self._bind(parts, reach, kind, lift(lambda each: each.partition(":")[2], member))
        self._wait(parts, _PROPAGATION_SECONDS, [self.iam])
        self.project = self._in_effect(project)
        self.register_outputs({"project": self.project})


def _bindable(value: object) -> str:
    member = _member(value)
    if member.partition(":")[0] not in _KINDS:
        raise Invalid(
            "has no address for a binding to name",
            "Give the Google account that it impersonates (impersonate=True), or project_wide=True.",
        )
    return member
