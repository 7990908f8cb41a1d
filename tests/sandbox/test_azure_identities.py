"""The real engine, API server and kubelogin; azure-native and Entra ID are stand-ins."""

import json

import pytest

from azure_ids import ACCOUNT, VAULT
from demo.clients import CommandFailed
from exports import expect
from kubeauth.sandbox.layout import KEY_VAULT_ID, TENANT_ID

AUDIENCE = "api://AzureADTokenExchange"
READER = "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1"


def log_in(clients, client_id, namespace, account, audience=AUDIENCE):
    """Who the account is to Entra."""
    token = clients.file(clients.account_token(namespace, account, audience))
    answer = clients.run(
        *("kubelogin", "get-token", "--login=workloadidentity", f"--tenant-id={TENANT_ID}"),
        *("--server-id=6dae42f8-4368-4678-94ff-3960e28e3630", f"--client-id={client_id}"),
        f"--federated-token-file={token}",
    )
    user = clients.whoami(clients.kubeconfig_for({"token": json.loads(answer)["status"]["token"]}))
    assert user["groups"] == ["system:authenticated"]
    return user["username"]


def component(namespace, keywords, group="ids", issuer='sandbox("ISSUER")'):
    return f"""
        from kubeauth.azure import AzureWorkloadIdentity, grants
        read = grants.storage_read("{ACCOUNT}", "reports")
        write = grants.storage_write("{ACCOUNT}", "reports")
        db = grants.secret_read("{VAULT}", "db")
        api = AzureWorkloadIdentity(
            "api", oidc_issuer_url={issuer}, resource_group_name="{group}",
            namespace="{namespace}", service_account="api", {keywords}
        )
        pulumi.export("client", api.client_id)
        pulumi.export("principal", api.principal_id)
        pulumi.export("name", api.identity.name)
        pulumi.export("assignments", {{key: each.id for key, each in api.assignments.items()}})
    """


def operations(program, *arguments):
    """Those that change an Azure resource, in order."""
    steps = json.loads(program.pulumi("preview", "--json", "--show-replacement-steps", *arguments))["steps"]
    return [step["op"] for step in steps if "azure-native:" in step["urn"] and step["op"] != "same"]


def test_entra_admits_exactly_what_is_declared(clients, program, namespace):
    clients.kubectl("create", "serviceaccount", "worker", f"--namespace={namespace}")
    program.write(component(namespace, 'also_trust=[{"service_account": "worker"}]')).up()
    made = program.outputs()

    def refused(code, *arguments):
        with pytest.raises(CommandFailed, match=f"AADSTS{code}:"):
            log_in(clients, made["client"], namespace, *arguments)

    for account in ("api", "worker"):
        assert log_in(clients, made["client"], namespace, account) == made["principal"]
    refused(700212, "api", "other")
    program.write(component(namespace, "")).up()
    refused(700213, "worker")
    program.write(component(namespace, "", issuer='sandbox("ISSUER") + "/"')).up()
    refused(700211, "api")
    program.pulumi("destroy", "--yes", "--skip-preview")
    refused(700016, "worker")


def test_no_edit_takes_access_away(program, namespace):
    trust = '{"service_account": "a"}, {"service_account": "b"}'
    granted = 'grants={"files": read, "db": db}'
    program.write(component(namespace, f"also_trust=[{trust}], {granted}")).up()
    before = program.outputs()

    harmless = f'identity_name="{before["name"]}", location="West Europe", tags={{"team": "shop"}}'
    program.write(
        component(namespace, f'also_trust=[{trust}][1:], grants={{"db": db, "files": read}}, {harmless}')
    )
    assert program.planned() == {
        ("update", "UserAssignedIdentity", "api"),
        ("delete", "FederatedIdentityCredential", "api/service_account=a"),
    }

    # A renamed key keeps its assignment.
    program.write(component(namespace, 'grants={"files": write, "database": db}'))
    assert [each for each in operations(program) if each != "delete"] == [
        *("create-replacement", "replace", "delete-replaced")
    ]
    program.up()
    after = program.outputs()
    assert after["assignments"]["database"] == before["assignments"]["db"]
    assert after["assignments"]["files"] != before["assignments"]["files"]

    # A new identity has all that it needs before the old one loses anything.
    program.write(component(namespace, 'grants={"files": write, "database": db}', group="moved"))
    assert operations(program)[-4:] == ["delete-replaced"] * 4
    program.up()
    assert program.outputs()["client"] != before["client"]


def by_hand(namespace, spelling, options=""):
    return f"""
        from pulumi_azure_native import authorization, managedidentity
        identity = managedidentity.UserAssignedIdentity(
            "old", resource_group_name="ids", resource_name_="{namespace}", location="uksouth", {options}
        )
        credential = managedidentity.FederatedIdentityCredential(
            "old-trust", resource_group_name="ids", resource_name_=identity.name, issuer=sandbox("ISSUER"),
            subject="system:serviceaccount:{namespace}:api", audiences=["{AUDIENCE}"], {options}
        )
        assignment = authorization.RoleAssignment(
            "old", principal_id=identity.principal_id, principal_type="ServicePrincipal", description="old",
            scope="{ACCOUNT}/blobServices/default/containers/reports",
            role_definition_id="{spelling}/providers/Microsoft.Authorization/roleDefinitions/{READER}",
            {options}
        )
        k8s.core.v1.ServiceAccount("old", metadata={{"name": "api", "namespace": "{namespace}"}}, {options})
        pulumi.export("client", identity.client_id)
        pulumi.export("ids", [identity.id, credential.id, assignment.id])
    """


KEYS = ("identity", "credentials/main", "grants/files", "service_account")


def adopt(clients, program, namespace, before, children, keywords=""):
    keywords = f'grants={{"files": read}}, {keywords}'
    program.write(component(namespace, f"{keywords} children={children}"))
    changes = program.planned()
    program.up()
    after = program.outputs()
    assert (after["client"], after["assignments"]["files"]) == (before["client"], before["ids"][2])
    assert log_in(clients, after["client"], namespace, "api") == after["principal"]
    assert program.write(component(namespace, keywords)).planned() == set()
    return changes


def test_adoption_by_alias(clients, program, namespace):
    program.write(by_hand(namespace, spelling="")).up()
    children = {key: {"was": "old-trust" if "credentials" in key else "old"} for key in KEYS}
    assert adopt(clients, program, namespace, program.outputs(), children) == {
        ("create", "AzureWorkloadIdentity", "api"),
        ("update", "RoleAssignment", "api/files"),
        ("update", "ServiceAccount", "api"),
    }


def test_adoption_by_import(clients, program, namespace):
    subscription = ACCOUNT.partition("/resourceGroups")[0]
    program.write(by_hand(namespace, subscription, "opts=ResourceOptions(retain_on_delete=True)")).up()
    before = program.outputs()
    program.pulumi("destroy", "--yes", "--skip-preview")
    children = {key: {"import_id": id} for key, id in zip(KEYS, before["ids"], strict=False)}
    assert adopt(clients, program, namespace, before, children, 'service_account_mode="patch",') == {
        ("create", "Stack", f"test-{program.name}"),
        ("create", "AzureWorkloadIdentity", "api"),
        ("create", "ServiceAccountPatch", "api"),
    }


@pytest.mark.thorough
def test_the_example_logs_in_and_its_state_checks_clean(clients, example):
    stack = example("aks")
    stack.pulumi("config", "set", "keyVaultId", KEY_VAULT_ID)
    stack.pulumi("up", "--yes", "--skip-preview")
    try:
        made = stack.outputs()
        assert log_in(clients, made["apiClientId"], made["namespace"], "api") != log_in(
            clients, made["dnsClientId"], "external-dns", "external-dns"
        )
        stack.pulumi("preview", "--expect-no-changes")
        checked = expect("works", stack.pulumi("stack", "export", "--show-secrets"))
        assert checked.verdicts("Azure workload identity") == ["works"] * 2
    finally:
        stack.pulumi("config", "set", "releaseKey", "true")
        stack.pulumi("up", "--yes", "--skip-preview")
        stack.pulumi("destroy", "--yes", "--skip-preview")
