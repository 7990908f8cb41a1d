import functools
import json
import secrets

import pytest

from doctoring import apply, doctor, user_who_may
from kubeauth.facts.kubernetes import bootstrap
from kubeauth.live import bootstrap_doctor


def stored(clients, data=None, namespace="kube-system", suffix="", type=bootstrap.SECRET_TYPE, roles=()):
    """A token, in a group of its own that has these roles."""
    token = f"{secrets.token_hex(3)}.{secrets.token_hex(8)}"
    group = f"system:bootstrappers:{token[:6]}"
    fields = bootstrap.secret_data(token, "2090-01-01T00:00:00Z", [group], False, None) | (data or {})
    metadata = {"name": bootstrap.secret_name(token[:6]) + suffix}
    apply(
        clients,
        namespace,
        {"apiVersion": "v1", "kind": "Secret", "type": type, "metadata": metadata, "stringData": fields},
    )
    for role in roles:
        clients.kubectl(
            "create", "clusterrolebinding", f"{group}:{role}", f"--clusterrole={role}", f"--group={group}"
        )
    return token


def examine(clients, token, *more, **keywords):
    found = doctor(clients, "bootstrap", "--token-file=-", *more, stdin=f"{token}\n", **keywords)
    assert token[7:] not in found.out + found.err
    return found


def probes(clients):
    listed = json.loads(clients.kubectl("get", "secrets", "--namespace=kube-system", "--output=json"))[
        "items"
    ]
    return [each for each in listed if each.get("data", {}).get("description", "").startswith("QSBwcm9i")]


def test_the_probe_asks_first_and_leaves_nothing(clients, monkeypatch):
    unconfirmed = doctor(clients, "bootstrap")
    assert (unconfirmed.status, unconfirmed.out) == (2, "")
    assert "lives for 60 seconds" in unconfirmed.err
    assert "--yes" in unconfirmed.err

    seen, present = [], bootstrap_doctor._is_soon_accepted

    def watching(cluster, token):
        seen.extend([token, *probes(clients)])
        return present(cluster, token)

    monkeypatch.setattr(bootstrap_doctor, "_is_soon_accepted", watching)
    found = doctor(clients, "bootstrap", "--yes")
    assert (found.status, list(found.verdicts.values())) == (0, ["works"])
    token, secret = seen
    assert token[7:] not in found.out + found.err
    assert "expiration" in secret["data"]
    assert "auth-extra-groups" not in secret["data"]
    assert not probes(clients)

    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(bootstrap_doctor, "_is_soon_accepted", interrupted)
    assert doctor(clients, "bootstrap", "--yes").status == 130
    assert not probes(clients)


@pytest.mark.parametrize(
    ("keywords", "rule", "field"),
    [
        ({"data": {"auth-extra-groups": "krustlet"}}, "bootstrap-token-group", "data.auth-extra-groups"),
        (
            {"data": {"usage-bootstrap-authentication": "True"}},
            "bootstrap-token-malformed",
            "data.usage-bootstrap-authentication",
        ),
        ({"data": {"token-secret": "a" * 16}}, "bootstrap-token-unknown", "data.token-secret"),
        ({"suffix": "-1a2b3c4d"}, "bootstrap-token-malformed", "metadata.name"),
        ({"namespace": "default"}, "bootstrap-token-malformed", "metadata.namespace"),
        ({"type": "Opaque"}, "bootstrap-token-malformed", "type"),
        ({}, "bootstrap-token-forbidden", "RBAC"),
    ],
)
def test_the_wrong_field_is_named_with_no_probe(clients, keywords, rule, field):
    found = examine(clients, stored(clients, **keywords))
    assert [(each["rule"], each["property"]) for each in found.json["findings"]] == [(rule, field)]
    assert (found.status, found.err) == (1, "")


def test_a_good_token_is_followed_to_approval(clients):
    pending = examine(clients, stored(clients, roles=[bootstrap.REQUEST_ROLE]))
    assert (pending.status, pending.rules) == (0, ["node-certificate-unapproved"])
    token = stored(clients, roles=[bootstrap.REQUEST_ROLE, bootstrap.APPROVE_ROLE])
    assert examine(clients, token).verdicts == {token[:6]: "works"}
    assert f"as system:bootstrap:{token[:6]}" in examine(clients, token, text=True).out
    assert examine(clients, "absent.0123456789abcdef").rules == ["bootstrap-token-unknown"]
    malformed = examine(clients, token.upper() + "X")
    assert (malformed.status, "not a bootstrap token" in malformed.err) == (2, True)


def test_a_user_with_too_few_rights_learns_which(clients, namespace):
    limited = user_who_may(clients, namespace)
    found = doctor(clients, "bootstrap", "--yes", kubeconfig=limited)
    assert list(found.verdicts.values()) == ["unknown"]
    assert "lack the permission to delete secrets in the namespace kube-system" in found.out
    good = stored(clients, roles=[bootstrap.REQUEST_ROLE, bootstrap.APPROVE_ROLE])
    assert examine(clients, good, kubeconfig=limited).verdicts == {good[:6]: "works"}
    refused = examine(clients, stored(clients, type="Opaque"), kubeconfig=limited, text=True)
    assert refused.status == 1
    assert "lack the permission to get secrets" in refused.out


@pytest.mark.thorough
def test_a_cluster_that_refuses_them_is_told_from_a_bad_secret(clients, restart_api_server):
    restart_api_server({"enable-bootstrap-token-auth": "false"})
    for found in (doctor(clients, "bootstrap", "--yes"), examine(clients, stored(clients), "--yes")):
        assert (found.status, found.rules) == (1, ["bootstrap-tokens-refused"])
        assert "ServiceAccountAccess" in found.json["findings"][0]["fix"]
    assert not probes(clients)


def test_kubeadms_own_token_and_bindings_are_healthy(clients, request):
    group = bootstrap.KUBEADM_GROUP
    for role in (bootstrap.REQUEST_ROLE, bootstrap.APPROVE_ROLE):
        binding = ["clusterrolebinding", f"doctor:{role}"]
        clients.kubectl("create", *binding, f"--clusterrole={role}", f"--group={group}")
        request.addfinalizer(functools.partial(clients.kubectl, "delete", *binding))
    token = clients.run("kubeadm", "token", "create", f"--kubeconfig={clients.env['KUBECONFIG']}").strip()
    found = examine(clients, token)
    assert (found.verdicts, found.rules) == ({token[:6]: "works"}, [])
    blamed = {
        each["rule"] for each in doctor(clients).json["findings"] if token[:6] in str(each["resources"])
    }
    assert blamed == {"bootstrap-token-managed-cluster"}  # the sandbox has an issuer of EKS
