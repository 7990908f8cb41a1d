import pytest

from azure_ids import GROUP
from kubeauth.sandbox import azure_store
from kubeauth.sandbox.layout import CLIENT_ID
from kubeauth.sandbox.plugins import gcp

CLUSTERS = f"{GROUP}/providers/Microsoft.ContainerService/managedClusters/"


def access(name, level):
    reach = f"level={level!r}, namespaces=[NS]"
    principal = f"principal_id={CLIENT_ID!r}, principal_type='Group'"
    return (
        f"azure.AksAccess('aks-{name}', cluster_id={CLUSTERS!r} + NS, {principal}, {reach})\n"
        f"gcp.GkeAccess('gke-{name}', project='shop-prod', member=f'group:{{NS}}@example.com', {reach})\n"
    )


@pytest.mark.thorough
def test_renaming_one_component_and_removing_the_other_leaves_the_right_to_log_in(sandbox, edits, namespace):
    def held():
        with azure_store.opened(sandbox.layout) as stored, gcp.stored(sandbox.layout) as google:
            scopes = [each["scope"] for each in azure_store.of_kind(stored, azure_store.ASSIGNMENT)]
            return [sum(namespace in each for each in some) for some in (scopes, google["bindings"])]

    edits.write(access("a", "edit") + access("b", "view")).up()
    assert held() == [3, 2]
    steps = edits.up(access("renamed", "view"))
    assert [step for step in steps if step[1] == "RoleAssignment"] == [
        ("delete", "RoleAssignment", f"aks-a/{namespace}")
    ]
    assert held() == [2, 1]
    edits.destroy()
    assert held() == [0, 0]
