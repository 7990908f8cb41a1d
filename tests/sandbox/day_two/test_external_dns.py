"""Edits of external-dns, from a stack that the release deployed."""

import pytest

from exports import Result

ZONES = [{"id": "Z1", "domain": "example.com"}]


def dns(name, **keywords):
    given = {"owner_id": "blue", "zones": ZONES, "skip_await": True} | keywords
    return f"aws.ExternalDnsWithRole({name!r}, oidc_provider_arn=OIDC, **{given!r})\n"


@pytest.mark.both_clis
@pytest.mark.parametrize("preview", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_no_edit_and_no_destroy_deletes_the_namespace(edits, clients, live, namespace, preview):
    changes = {
        "off": {"create_namespace": False},
        "moved": {"namespace": f"{namespace}-new"},
        "chart": {"role_only": True},
        "renamed": {},
        "same": {},
    }
    homes = {name: f"{namespace}-{name}" for name in changes}
    edits.release("".join(dns(name, namespace=home) for name, home in homes.items()))
    for home in homes.values():
        clients.kubectl("create", "configmap", "mine", "-n", home)

    def untouched():
        phases = {live("namespace", home)["status"]["phase"] for home in homes.values()}
        return phases == {"Active"} and all(live("configmap", "mine", home) for home in homes.values())

    edited = "".join(
        dns(name.replace("renamed", "other"), **{"namespace": homes[name]} | change)
        for name, change in changes.items()
    )
    edits.up(edited, preview=preview)
    assert untouched()
    assert live("deployment", "external-dns", f"{namespace}-new")
    assert live("deployment", "external-dns", homes["renamed"])
    edits.destroy()
    assert untouched()
    edits.up(dns("same", namespace=homes["same"]))
    assert live("deployment", "external-dns", homes["same"])
    edits.destroy()
    assert untouched()


@pytest.mark.thorough
def test_records_are_not_orphaned_without_a_word(edits, live, namespace):
    def declared(**keywords):
        return dns("dns", namespace=namespace, create_namespace=False, **keywords)

    def arguments():
        return live("deployment", "external-dns")["spec"]["template"]["spec"]["containers"][0]["args"]

    edits.release(declared())
    edits.refused(declared(owner_id="green"), "owner_id: 'blue' is what it was.*previous_owner_id")
    edits.refused(declared(txt_prefix="a-%{record_type}."), "txt_prefix.*abandon_records", preview=True)
    edits.up(declared(owner_id="green", previous_owner_id="blue"))
    assert {"--txt-owner-id=green", "--migrate-from-txt-owner=blue"} <= set(arguments())

    # With the chart, the component's own output is the only record.
    edits.up(declared(owner_id="green", role_only=True))
    edits.refused(declared(owner_id="red", role_only=True), "owner_id: 'green' is what it was")
    edits.up(declared(owner_id="red", abandon_records=True))
    assert "--txt-owner-id=red" in arguments()


@pytest.mark.both_clis
def test_an_upgrade_encrypts_the_variables_and_the_external_id(edits, live, namespace):
    there = "import pulumi_aws; there = pulumi_aws.Provider('there', region='eu-west-1')\n"
    secrets = {"extra_env": {"PROXY": "canary-variable"}, "zones_external_id": "canary-id"}
    declared = dns("dns", namespace=namespace, create_namespace=False, **secrets)
    declared = there + "made = " + declared.replace("OIDC,", "OIDC, zones_provider=there,")
    declared += "pulumi.export('values', made.helm_values); pulumi.export('trust', made.zones_trust_policy)"
    edits.release(declared)
    assert "canary" in edits.program.pulumi("stack", "export")
    edits.up(declared)
    exported = edits.program.pulumi("stack", "export")
    assert "canary" not in exported
    assert Result(exported).findings == set()
    container = live("deployment", "external-dns")["spec"]["template"]["spec"]["containers"][0]
    assert {"name": "PROXY", "value": "canary-variable"} in container["env"]
    assert "--aws-assume-role-external-id=canary-id" in container["args"]
