"""Who may do what in Azure."""

import pytest

from asking import access_in, answers, asked, who_can
from azure_ids import ACCOUNT, GROUP, ISSUER, OTHER_ISSUER, SUBSCRIPTION, VAULT
from cloud_grants import Azure, gained, guid, rights
from exports import secret
from kubeauth.check.queries import naming
from kubeauth.check.reports import access as reports
from kubeauth.check.resources import InputError
from kubeauth.facts import actions
from kubeauth.facts.azure import built_in_roles
from support import CANARY

GET = "Microsoft.KeyVault/vaults/secrets/getSecret/action"
SECRET = f"{GET} {VAULT}/secrets/db"
BLOBS = "Microsoft.Storage/storageAccounts/blobServices/containers/blobs"
FILES = f"{ACCOUNT}/blobServices/default/containers/files"
READ = f"{BLOBS}/read {FILES}"
USER, READER = "Key Vault Secrets User", "Storage Blob Data Reader"
GROUPS = "/providers/Microsoft.Management/managementGroups"
API, OPS, POD = "AzureIdentity/api", "AzureIdentity/ops", "ServiceAccount/shop/api"
YES, MAYBE = {API: "yes"}, {API: "unknown"}


def reader():
    return Azure().assign("api", READER, FILES)


def custom(**permission):
    return Azure().define("own", permission).assign("api", "own", GROUP)


def in_management_group(name):
    inputs = {"name": "shops", "subscriptionIds": [SUBSCRIPTION.rpartition("/")[2]]}
    export = Azure().add("azure:management/group:Group", "top", {"name": "top"})
    export.add("azure:management/group:Group", "shops", inputs | {"parentManagementGroupId": f"{GROUPS}/top"})
    return export.assign("api", READER, f"{GROUPS}/{name}")


def in_group():
    export = Azure().add(
        "azuread:index/group:Group", "g", {"displayName": "devs"}, {"objectId": guid("devs")}
    )
    member = {"groupObjectId": guid("devs"), "memberObjectId": guid("api")}
    return export.add("azuread:index/groupMember:GroupMember", "m", member).assign("devs", READER, FILES)


def without_keys(export):
    inputs = {"accountName": "shop", "allowSharedKeyAccess": False}
    return export.add("azure-native:storage:StorageAccount", "store", inputs, id=ACCOUNT)


CASES = {
    "on the resource": (READ, reader(), YES),
    "in any letter case": (READ.upper(), reader(), YES),
    "from the subscription": (READ, Azure().assign("api", READER, SUBSCRIPTION), YES),
    "on a neighbour": (READ, Azure().assign("api", READER, f"{FILES}2"), {}),
    "another action": (f"{BLOBS}/write {FILES}", reader(), {}),
    "on a part": (f"{BLOBS}/read {ACCOUNT}", reader(), MAYBE),
    "on any part": (f"{BLOBS}/read {ACCOUNT}/*", reader(), YES),
    "anywhere": (f"{BLOBS}/* *", reader(), YES),
    "a role on the wrong kind": (f"{GET} *", Azure().assign("api", USER, ACCOUNT), {}),
    "an action on the whole": (
        f"Microsoft.Storage/storageAccounts/read {ACCOUNT}",
        Azure().assign("api", "Reader", FILES),
        {},
    ),
    "a role of another service": (READ, Azure().assign("api", "Cognitive Services User", GROUP), {}),
    "the keys that come with machines": (
        READ,
        Azure().assign("api", "Virtual Machine Contributor", GROUP),
        {API: "yes, indirect"},
    ),
    "Reader reads no data": (READ, Azure().assign("api", "Reader", GROUP), {}),
    "a role by its id": (
        READ,
        Azure().assign("api", "/roleDefinitions/2A2B9908-6ea1-4ae2-8e65-a410df84e7d1", GROUP),
        YES,
    ),
    "a role outside the table": (READ, Azure().assign("api", "Backup Operator", GROUP), MAYBE),
    "such a role elsewhere": (READ, Azure().assign("api", "Backup Operator", VAULT), {}),
    "a condition": (
        READ,
        Azure().assign("api", READER, FILES, condition="@Resource[x] StringEquals 'y'"),
        MAYBE,
    ),
    "a custom role": (READ, custom(dataActions=["microsoft.storage/*"]), YES),
    "its exception": (READ, custom(dataActions=["*"], notDataActions=["*/READ"]), {}),
    "a data action among actions": (READ, custom(actions=[f"{BLOBS}/read"]), {}),
    "a new action": (
        f"Microsoft.Batch/batchAccounts/read! {GROUP}",
        custom(actions=["Microsoft.Batch/*"]),
        YES,
    ),
    "a new one of either kind": (
        f"Microsoft.Batch/batchAccounts/read! {GROUP}",
        Azure().assign("api", "Reader", GROUP),
        MAYBE,
    ),
    "a wildcard beyond the data": ("*/write *", custom(actions=["Microsoft.Batch/*"]), MAYBE),
    "from a management group": (READ, in_management_group("top"), YES),
    "from another one": (READ, in_management_group("labs"), {}),
    "from an undeclared one": (READ, Azure().assign("api", READER, f"{GROUPS}/labs"), MAYBE),
    "through a group": (READ, in_group(), {API: "yes", "AzurePrincipal/devs": "yes"}),
    "an outsider": (READ, Azure().assign("ann", READER, FILES), {f"AzurePrincipal/{guid('ann')}": "yes"}),
    "a vault with roles": (SECRET, Azure().vault(True, ops=["get"]).assign("api", USER, GROUP), YES),
    "a vault with policies": (SECRET, Azure().vault(False, api=["Get"]).assign("ops", USER, VAULT), YES),
    "a policy for other things": (SECRET, Azure().vault(False, api=["list"]), {}),
    "a vault by its label": (f"{GET} vault", Azure().vault(False, api=["all"]), YES),
    "a role on an undeclared vault": (SECRET, Azure().assign("api", USER, VAULT), YES),
    "a role above one": (SECRET, Azure().assign("api", USER, GROUP), MAYBE),
    "by a new policy": (
        SECRET,
        Azure().vault(False).assign("api", "Contributor", VAULT),
        {API: "yes, indirect"},
    ),
    "not where roles count": (SECRET, Azure().vault(True).assign("api", "Contributor", VAULT), {}),
    "by a new role": (SECRET, Azure().vault(True).assign("api", "Owner", VAULT), {API: "yes, indirect"}),
    "by the keys": (READ, Azure().assign("api", "Contributor", ACCOUNT), {API: "yes, indirect"}),
    "by keys that are off": (
        READ,
        without_keys(Azure().assign("api", "Contributor", ACCOUNT)),
        {API: "unknown, indirect"},
    ),
    "by a new credential": (
        READ,
        reader().assign("ops", "Managed Identity Contributor", f"{SUBSCRIPTION}/resourceGroups/ids"),
        YES | {OPS: "yes, indirect"},
    ),
    "not of other identities": (READ, reader().assign("ops", "Managed Identity Contributor", GROUP), YES),
    "an account with no annotation": (READ, reader().trust("api", "shop/api"), YES | {POD: "yes, indirect"}),
    "an undeclared account": (
        READ,
        reader().trust("api", "jobs/x"),
        YES | {"ServiceAccount/jobs/x": "yes, indirect"},
    ),
    "a wrong issuer": (READ, reader().trust("api", "shop/api", ISSUER.rstrip("/")), YES),
}


@pytest.mark.parametrize("case", CASES)
def test_who_can(case):
    question, export, expected = CASES[case]
    found = who_can(question, export)
    assert {title: each for title, each in found.items() if "system:" not in title} == expected


def test_a_credential_trusts_the_account_of_one_cluster():
    export = (
        reader()
        .cluster("test", OTHER_ISSUER)
        .account("shop/api", "test")
        .trust("api", "shop/api", OTHER_ISSUER)
    )
    access = access_in(export)
    ways = access.who_can_become(naming.named(access.subjects, API))
    assert [each.subject.within for each in ways if each.subject.title == POD] == ["test"]


@pytest.mark.parametrize(
    ("question", "advice"),
    [
        (f"{GET.replace('getSecret', 'getSecrets')} *", f"Did you mean '{GET}'"),
        ("Microsoft.KeyValt/* *", "write 'Microsoft.KeyValt/\\*!'"),
        (f"{GET} {GROUP}/providers/Microsoft.KeyVault/vaults", "is not the id of a resource"),
        (SECRET.replace("vaults/shop", "vault/shop"), "is not an action on microsoft.keyvault/vault/"),
        (f"{GET} shpo", "Did you mean 'shop'"),
    ],
)
def test_a_slip_in_the_question_is_an_error(question, advice):
    with pytest.raises(InputError, match=advice):
        answers(access_in(Azure().vault(True)), question)


@pytest.mark.parametrize(("name", "notes"), [("shop", 0), ("shpo", 1)])
def test_a_resource_that_no_input_names_is_pointed_out(name, notes):
    question = asked(SECRET.replace("vaults/shop", f"vaults/{name}"))
    found = access_in(Azure().vault(True)).notes(question)
    assert ["Did you mean vaults/shop in" in each for each in found] == [True] * notes


def test_an_action_that_a_role_spells_exists():
    access = access_in(custom(actions=["Microsoft.Batch/batchAccounts/read"]))
    assert answers(access, f"Microsoft.Batch/batchAccounts/read {GROUP}") == YES


def test_the_same_access_in_another_form_is_no_gain():
    by_role = Azure().vault(True).assign("api", USER, VAULT)
    by_policy = Azure().vault(False, api=["get", "list"])
    assert rights(by_role) == rights(by_policy)
    assert gained(Azure().assign("api", READER, GROUP), reader()) == []
    assert f"{BLOBS}/read" in gained(reader(), Azure().assign("api", READER, GROUP))


def test_a_removed_exception_or_condition_is_a_gain():
    narrow = custom(dataActions=[f"{BLOBS}/*"], notDataActions=[f"{BLOBS}/delete"])
    assert gained(narrow, custom(dataActions=[f"{BLOBS}/*"])) == [f"{BLOBS}/delete"]
    assert gained(custom(dataActions=[f"{BLOBS}/*"]), narrow) == gained(narrow, narrow) == []
    assert f"{BLOBS}/read" in gained(Azure().assign("api", READER, FILES, condition="x"), reader())


def test_another_role_outside_the_table_is_a_gain():
    old, new = (Azure().assign("api", each, GROUP) for each in ("Backup Reader", "Backup Operator"))
    assert (gained(old, old), gained(old, new)) == ([], ["*", "*"])


def test_a_secret_scope_is_not_shown():
    access = access_in(Azure().assign("api", READER, secret(f"{GROUP}{CANARY}")))
    shown = reports.what_can(access, API)
    assert "[secret]" in str(shown)
    assert CANARY.lower() not in str(shown).lower()


def test_each_known_role_gives_a_known_action():
    known = built_in_roles.ACTIONS, built_in_roles.DATA_ACTIONS
    for role in built_in_roles.ROLES.values():
        for patterns, catalogue in zip(role.permission[:3:2], known, strict=True):
            gives = any(actions.covers(each, action) for each in patterns for action in catalogue)
            assert gives or not patterns or "EventGrid" in patterns[0], role.name
