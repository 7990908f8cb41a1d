"""No edit destroys or revokes more than its entry in `table/` says.

WALK_ONLY=PATTERN walks only the entries whose title matches. WALK_FROM=today makes every first deploy with
today's components, and WALK_TO=release makes the edits with the released ones, which must fail.
"""

import os
import re
from collections import defaultdict
from functools import partial

import pytest

from kubeauth.live import context
from kubeauth.live.cluster import Cluster
from sandbox.day_two.walk import holdings, surroundings
from sandbox.day_two.walk.engine import WalkedStack, new_name
from sandbox.day_two.walk.release import Release
from sandbox.day_two.walk.table import access, aws, azure, ci, gcp, kubernetes
from sandbox.day_two.walk.walker import Walk
from support import REPOSITORY

TODAY = REPOSITORY / "components"
# Each stack costs some seconds to start, and each step writes the whole state.
MOST_ENTRIES = 45


def stacks():
    """Whole components, so that `-k` finds one by its name."""
    for table in (access, aws, azure, ci, gcp, kubernetes):
        groups = [[]]
        for component in table.COMPONENTS:
            if groups[-1] and sum(len(each.edits) for each in [*groups[-1], component]) > MOST_ENTRIES:
                groups.append([])
            groups[-1].append(component)
        for group in groups:
            entries = [entry for component in group for entry in component.entries]
            if chosen := [each for each in entries if re.search(os.environ.get("WALK_ONLY", ""), str(each))]:
                yield pytest.param(table.__name__, chosen, id="-".join(each.name for each in group))


@pytest.fixture(scope="session")
def release(released_code):
    return Release(released_code)


@pytest.fixture
def cluster(sandbox, secret_classes):
    def connect():
        return Cluster(context.load(str(sandbox.layout.kubeconfig)))

    with surroundings.rolling_out(connect()):
        yield connect()
    surroundings.remove_cluster_wide_rights(connect())


@pytest.mark.thorough
@pytest.mark.parametrize(("table", "entries"), list(stacks()))
def test_each_edit_costs_what_the_table_says(sandbox, clients, cluster, release, table, entries):
    by_first_code = defaultdict(dict)
    for entry in entries:
        starts_today = os.environ.get("WALK_FROM") == "today"
        first_code = TODAY if starts_today or not release.can_deploy(entry) else release.code
        by_first_code[first_code][new_name()] = entry
    edited_code = release.code if os.environ.get("WALK_TO") == "release" else TODAY
    held = partial(holdings.held, sandbox.layout, clients, cluster)

    faults = {}
    for first_code, by_name in by_first_code.items():
        surroundings.provide(cluster, by_name)
        faults |= Walk(WalkedStack(clients, table), by_name, held).faults(first_code, edited_code)

    if faults:
        pytest.fail("\n".join(f"{title}: {fault}" for title, fault in faults.items()), pytrace=False)
