"""The real engine. The providers, and the clouds' own refusals, are stand-ins."""

import json

import pytest

from demo.clients import CommandFailed
from exports import Result
from kubeauth.sandbox.plugins.keys import stored
from kubeauth.testing.invented.azure import SUBSCRIPTION_ID
from support import REPOSITORY

IMPORTS = f"""
import sys
sys.path.append({str(REPOSITORY / "tests")!r})
from keyed_clusters import *
"""


def clusters(program, eks="", aks="", gke="", every=""):
    calls = {"eks": eks, "aks": aks, "gke": gke}
    lines = (f"pulumi.export({cloud!r}, {cloud}({every}{own}).key_id)\n" for cloud, own in calls.items())
    return program.write(IMPORTS + "".join(lines))


@pytest.fixture
def in_clouds(sandbox):
    """The keys, vaults, rings, locks and liens that have been made since the test began, by id."""

    def everything():
        with stored(sandbox.layout) as keys:
            return keys

    before = everything()
    return lambda: {id: each for id, each in everything().items() if id not in before}


def children(program):
    resources = json.loads(program.pulumi("stack", "export"))["deployment"].get("resources", [])
    return {each["urn"]: each["id"] for each in resources if "EncryptionKey$" in each["urn"]}


def notes_on_keys(report):
    return [each for each in report.notes if not each.startswith("no login was found")]


def test_references_decide_a_first_preview(program):
    def previewed(**keywords):
        return Result(clusters(program, **keywords).pulumi("preview", "--json"))

    clean = previewed()
    assert clean.findings == set()
    # Azure's role and Google's agent are looked up in the deploy.
    azure, google = notes_on_keys(clean.report)
    assert ("Crypto User" in azure, "cryptoKeyEncrypterDecrypter" in google) == (True, True)
    broken = previewed(
        eks="children={'key': {'overrides': {'is_enabled': False}}}",
        gke="children={'grant': {'overrides': {'role': 'roles/viewer'}}}",
    )
    assert broken.findings == {("error", "encryption-key-not-granted"), ("error", "encryption-key-unusable")}


@pytest.mark.thorough
def test_a_key_from_its_creation_to_its_release(program, in_clouds):
    assert Result(clusters(program).pulumi("preview", "--json")).findings == set()
    program.up()
    first = program.outputs()
    assert program.planned() == set()
    report = Result(program.pulumi("stack", "export")).report
    assert (report.findings, notes_on_keys(report)) == ([], [])

    # The identity's update hides its principal from the preview, which must not replace the role.
    rotated = {
        "eks": "rotation_days=90",
        "aks": "generation=2, identity_tags={'a': 'b'}",
        "gke": "rotation_days=30",
    }
    assert clusters(program, **rotated).planned() == {
        ("update", "Key", "etcd"),
        ("update", "CryptoKey", "etcd"),
        ("create", "Key", "etcd/2"),
        ("update", "UserAssignedIdentity", "plane"),
        ("update", "ManagedCluster", "prod"),
    }
    program.up()
    second = program.outputs()
    assert [first[cloud] == second[cloud] for cloud in ("eks", "aks", "gke")] == [True, False, True]
    held, made = children(program), in_clouds()
    assert {first["aks"], second["aks"]} <= {
        each["outputs"].get("keyUriWithVersion") for each in made.values()
    }

    def refused(reason, *command):
        with pytest.raises(CommandFailed, match=reason):
            program.pulumi(*command or ["up"], "--yes", "--skip-preview", "--continue-on-error")
        assert (children(program), in_clouds()) == (held, made)

    clusters(program, **rotated | {"gke": "rotation_days=30, location='us-east1'"})
    refused("location: 'europe-west1' is what the key was made with")
    clusters(program, **rotated | {"aks": "generation=1"})
    refused("protected")
    program.write("")
    refused("protected")
    refused("protected", "destroy")

    clusters(program, **rotated, every="release=True, ").up()
    assert (children(program), in_clouds().keys()) == (held, made.keys())
    # The engine allows a replacement in the update that brings protection back.
    clusters(program, **rotated | {"aks": "generation=2, resource_group_name='other'"})
    with pytest.raises(CommandFailed, match="resource_group_name: 'prod' is what the key was made with"):
        program.up()
    assert (children(program), in_clouds().keys()) == (held, made.keys())

    clusters(program, **rotated, every="release=True, ").up()
    program.pulumi("destroy", "--yes", "--skip-preview")
    assert (children(program), in_clouds()) == ({}, {})


@pytest.mark.thorough
def test_existing_keys_are_adopted_as_they_are(program, in_clouds):
    program.write(
        IMPORTS
        + """
from pulumi_azure_native import keyvault
aws.kms.Key("old", multi_region=True, description="Theirs")
settings = {"tenant_id": "t", "sku": {"family": "A", "name": "premium"}, "soft_delete_retention_in_days": 7}
vault = keyvault.Vault("old", resource_group_name="prod", vault_name="theirs", properties=settings)
hsm = {"kty": "RSA-HSM"}
key = keyvault.Key("old", resource_group_name="prod", vault_name=vault.name, key_name="k", properties=hsm)
outside = ResourceOptions(retain_on_delete=True)
ring = gcp.kms.KeyRing("old", name="theirs", location="europe-west1", opts=outside)
gcp.kms.CryptoKey("old", name="k", key_ring=ring.id, destroy_scheduled_duration="86400s")
pulumi.export("aks", key.key_uri_with_version)
pulumi.export("ring", ring.id)
"""
    ).up()
    before, made = program.outputs(), in_clouds()
    adoption = {
        "eks": "children={'key': {'was': 'old'}}",
        "aks": "children={'vault': {'was': 'old'}, 'keys/1': {'was': 'old'}}",
        "gke": f"children={{'key_ring': {{'import_id': {before['ring']!r}}}, 'key': {{'was': 'old'}}}}",
    }
    clusters(program, **adoption).up()
    after, now = program.outputs(), in_clouds()
    assert (after["aks"], after["gke"]) == (before["aks"], f"{before['ring']}/cryptoKeys/k")
    assert after["eks"].rpartition("/")[2] in made
    added = {now[id]["type"].rpartition(":")[2] for id in now.keys() - made.keys()}
    assert (added, made.keys() - now.keys()) == ({"Lien", "ManagementLockByScope"}, set())
    vault = next(each["inputs"]["properties"] for each in now.values() if each["type"].endswith(":Vault"))
    assert (vault["enablePurgeProtection"], vault["softDeleteRetentionInDays"]) == (True, 7)
    assert vault["sku"]["name"] == "premium"
    assert clusters(program).planned() == set()

    # Another identity is granted only by the documented step, which also gets past the lock.
    other = f"/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/prod/providers/Microsoft.ManagedIdentity"
    changed = {"aks": f"identity_id='{other}/userAssignedIdentities/b'", "gke": "cluster_project_number=2"}
    with pytest.raises(CommandFailed, match="would be replaced, and is protected"):
        clusters(program, **changed).up()
    freed = "children={%r: {'opts': ResourceOptions(protect=False, retain_on_delete=True)}}"
    held = children(program)
    clusters(program, aks=freed % "grants/keys", gke=freed % "grant").up()
    clusters(program, **changed).up()
    assert [urn.rpartition("::")[2] for urn, id in children(program).items() if id != held[urn]] == [
        "etcd/keys"
    ]

    # Past Pulumi's protection, the key policy and the deletion policy still hold.
    program.pulumi("state", "unprotect", "--all", "--yes")
    with pytest.raises(CommandFailed, match="denies kms:ScheduleKeyDeletion") as caught:
        program.pulumi("destroy", "--yes", "--skip-preview", "--continue-on-error")
    assert "deletion_policy" in str(caught.value)
    assert {after["eks"].rpartition("/")[2], after["gke"]} <= in_clouds().keys()
