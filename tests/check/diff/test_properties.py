"""What holds of every diff, on generated changes."""

import copy
import random

import pytest

from asking import access_in, answers
from diffing import between, is_empty
from kubeauth.check.queries.diff import gains
from kubeauth.check.queries.diff.closure import closure
from rbac_objects import account, binding, given, manifests, role

NAMESPACES = ("shop", "mail")
ACCOUNTS = [f"{namespace}/{name}" for namespace in NAMESPACES for name in ("api", "web")]
WHO = [*ACCOUNTS, "User:ana", "User:bo", "Group:dev", "Group:system:serviceaccounts:shop"]
VERBS, TYPES = ("get", "create", "delete"), ("secrets", "pods", "configmaps")
QUESTIONS = [(verb, type, namespace) for verb in VERBS for type in TYPES for namespace in NAMESPACES]


def grant(chosen, number):
    verbs, types = (",".join(chosen.sample(each, chosen.randint(1, 2))) for each in (VERBS, TYPES))
    rule = f"{chosen.choice([verbs] * 5 + ['*'])} {chosen.choice([types] * 9 + ['*'])}"
    title = chosen.choice([f"shop/r{number}", f"mail/r{number}"] * 3 + [f"r{number}"])
    if chosen.random() < 0.06:
        return [binding(title, "elsewhere", chosen.choice(WHO))]
    return given(chosen.choice(WHO), title, rule)


def changed(seed):
    chosen = random.Random(seed)
    old = [grant(chosen, number) for number in range(6)]
    new = copy.deepcopy(old)
    for number in chosen.sample(range(8), 3):
        new[number : number + 1] = [grant(chosen, number + 10) if chosen.random() < 0.7 else []]
    # Each subject is named on both sides, so who-can has an answer for it.
    common = [*map(account, ACCOUNTS), role("none"), binding("none", "none", *WHO)]
    return manifests(common, old), manifests(common, new)


def listed(rows, question):
    """Those that a row is about."""
    verb, type, namespace = question
    types, scopes = (type, "all core types", "everything"), (namespace, "the whole cluster")
    names = {f"{each} in {scope}" for each in types for scope in scopes}
    return {each["subject"] for each in rows if each["action"] in (verb, "*") and each["resource"] in names}


def rank(answer):
    return [None, "unknown, indirect", "unknown", "yes, indirect", "yes"].index(answer)


@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_who_can_and_swaps_with_its_sides(seed):
    old, new = changed(seed)
    there, back = between(old, new), between(new, old)
    assert is_empty(between(old, old))
    for ours, theirs in (("gained", "lost"), ("lost", "gained")):
        turned = [
            each | {"before": each["after"], "after": each["before"], "change": ours} for each in back[theirs]
        ]
        assert [each | {"reason": 0} for each in there[ours]] == [each | {"reason": 0} for each in turned]
    sides = access_in(old), access_in(new)
    for question in QUESTIONS:
        before, after = (answers(each, "{} {} -n {}".format(*question)) for each in sides)
        for key, lesser, greater in (("gained", before, after), ("lost", after, before)):
            risen = {each for each in greater if rank(greater[each]) > rank(lesser.get(each))}
            rows = [*there[key], *(each for each in there["undecided"] if each["change"] == key)]
            assert risen <= listed(rows, question) <= greater.keys(), question
            exact = [each for each in rows if each["resource"] == "{1} in {2}".format(*question)]
            assert listed([each for each in exact if each["action"] != "*"], question) <= risen, question


def test_closure_is_what_a_search_from_each_node_finds():
    chosen = random.Random(0)
    for _ in range(100):
        targets = [chosen.sample(range(9), chosen.randint(0, 2)) for _ in range(9)]
        for start, found in enumerate(closure([1 << each for each in range(9)], targets)):
            reached = {start}
            for _ in targets:
                reached |= {one for each in reached for one in targets[each]}
            assert found == sum(1 << each for each in reached)


def test_where_everyone_becomes_everyone_each_keeps_its_widest(monkeypatch):
    monkeypatch.setattr(gains, "MOST_RIGHTS", 500)
    own = [
        [account(f"shop/a{n}"), given(f"shop/a{n}", f"shop/a{n}", f"get secrets s{n}")] for n in range(100)
    ]
    wide = given("shop/a99", "wide", "delete nodes")
    becoming = given("Group:system:serviceaccounts:shop", "shop/all", "create serviceaccounts/token")
    found = between(manifests(own, wide), manifests(own, wide, becoming))
    assert len(found["gained"]) < 800
    assert sum(each["resource"] == "nodes" for each in found["gained"]) >= 99
    assert len(found["left_out"]) >= 100
    more = given("shop/a7", "shop/more", "get secrets s7,s8,new")
    found = between(manifests(own, becoming), manifests(own, becoming, more))
    assert {each["resource"] for each in found["gained"] if not each["direct"]} == {"secrets/new in shop"}
    assert (found["lost"], found["left_out"]) == ([], [])
