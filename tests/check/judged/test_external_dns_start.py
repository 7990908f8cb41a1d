"""What external-dns v0.21.0 was seen to start with. `make test-judges` compares many more."""

import pytest

from check.steps.test_external_dns import route53
from check.test_external_dns import RBAC, deployed
from exports import Result, expect

FLAGS, FORBIDDEN = "fails error:external-dns-flags", "fails error:external-dns-rbac"
BALANCERS = "--service-type-filter=LoadBalancer"


def running(*flags, version="v0.21.0"):
    return deployed("endpointslices", "endpoints", version=version, flags=flags)(route53())


@pytest.mark.parametrize(
    ("flags", "outcome"),
    [
        ("--dry-run=false", FLAGS),
        ("--events true", FLAGS),
        ("--once --no-once", FLAGS),
        ("--txt-owner-id=a --txt-owner-id b", FLAGS),
        ("--policy=", FLAGS),
        ("--log-level verbose", FLAGS),
        ("--annotation-prefix=a.example", FLAGS),
        ("--log-level=$(LEVEL)", "works"),
        (
            "--source=service --no-dry-run --aws-zone-type= --log-level debug --a-new-flag --a-new-flag",
            "works",
        ),
    ],
)
def test_flags(flags, outcome):
    expect(outcome, running(*flags.split()))


def test_a_repeated_flag_is_not_quoted():
    assert "canary" not in str(Result(running(*["--aws-assume-role-external-id=canary"] * 2)).json)


@pytest.mark.parametrize(
    ("lacking", "flags", "version", "outcome"),
    [
        ("nodes", "--namespace=dns", "v0.21.0", FORBIDDEN),
        ("nodes", "--service-type-filter=NodePort", "v0.21.0", FORBIDDEN),
        ("nodes", "--service-type-filter=ClusterIP", "v0.21.0", "works"),
        ("pods", "--service-type-filter=ClusterIP", "v0.21.0", FORBIDDEN),
        ("pods", BALANCERS, "v0.21.0", "works"),
        ("pods", BALANCERS, "v0.18.0", FORBIDDEN),
    ],
)
def test_what_the_service_source_reads(lacking, flags, version, outcome):
    expect(outcome, running(flags, version=version).swap("ClusterRole", f'"{lacking}"', '"other"'))


def test_a_binding_in_one_namespace_grants_no_nodes():
    def bound(*flags):
        stack = running("--namespace=dns", *flags)
        binding = {key: stack.out("ClusterRoleBinding", key) for key in ("roleRef", "subjects")}
        return stack.remove("ClusterRoleBinding").add_object("RoleBinding", "dns/dns", RBAC, **binding)

    expect(FORBIDDEN, bound())
    expect("works", bound(BALANCERS))


def test_the_namespaced_chart_grants_no_nodes():
    expect("unknown warning:external-dns-rbac", route53(namespaced=True))
    expect("works", route53(namespaced=True, extraArgs=[BALANCERS]))
    expect("works", route53(namespaced=True, sources=["ingress"]))
