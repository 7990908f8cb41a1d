import gc
import sys

import pytest

import mutations
from warm import starts

# Whatever runs Pulumi does so through one of these.
DEPLOYING_FIXTURES = {"program", "example"}


def pytest_addoption(parser):
    parser.addoption(
        "--installed-plugins",
        action="store_true",
        help="run the sandbox tests on the provider plugins that are installed, not only on stand-ins",
    )
    parser.addoption(
        "--real",
        choices=["current-cli", "sandbox-cli"],
        help="run only the tests that deploy, on the real Kubernetes plugin and this Pulumi CLI",
    )
    parser.addoption(
        "--every-value", action="store_true", help="hide every value of every case of the check, not a sample"
    )


def pytest_configure(config):
    if config.getoption("--every-value"):
        mutations.SAMPLE["values"] = sys.maxsize
    config.addinivalue_line("markers", "both_clis: `make test-real` runs it on the sandbox's CLI too")
    config.addinivalue_line("markers", "slow: `make test` leaves it out, and `make test-slow` runs it")
    config.addinivalue_line("markers", "thorough: CI has no time for it, and `make test-thorough` runs it")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--real"):
        left_out = [item for item in items if DEPLOYING_FIXTURES.isdisjoint(item.fixturenames)]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]
    # The long files first, so that no worker is left with one at the end.
    long = {item.path for item in items if "sandbox" in item.fixturenames}
    items.sort(key=lambda item: item.path not in long)


def pytest_collection_finish():
    gc.freeze()  # what is imported by now stays, so the garbage collector need not walk it


def pytest_runtest_teardown():
    gc.enable()  # `kubeauth check` turns it off for the rest of its process, which here is pytest's


@pytest.fixture(scope="session")
def warm():
    """Call it with a sandbox, and Pulumi's Python processes start there with their imports done."""
    with starts.serving() as function:
        yield function
