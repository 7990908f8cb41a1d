import random

import pytest

from kubeauth.check.answers import NO, YES, unknown
from kubeauth.check.queries.reach import Reach
from kubeauth.check.queries.realms import Holder, Reason, Step
from kubeauth.check.queries.subjects import Subject

DOUBT = unknown("a doubt")


def user(number):
    return Subject("User", str(number))


def step(source, target, answer=YES, is_direct=False):
    return Step(user(source), user(target), Reason(f"{source} to {target}"), answer, is_direct)


def to(steps, number):
    return Reach(steps).to([Holder(user(number), YES, [Reason("has it")])])


def test_a_longer_proof_wins_over_a_shorter_doubt():
    way = to([step(1, 3, DOUBT, is_direct=True), step(1, 2), step(2, 3)], 3)[user(1)]
    assert (way.answer.verdict, way.is_direct) == ("yes", False)
    assert [each.text for each in way.path] == ["1 to 2", "2 to 3", "has it"]


def test_a_doubt_anywhere_on_the_path_makes_it_unknown():
    ways = to([step(1, 2), step(2, 3, DOUBT), step(3, 4), step(5, 4, NO)], 4)
    assert {each.name: way.answer for each, way in ways.items()} == {
        "1": DOUBT,
        "2": DOUBT,
        "3": YES,
        "4": YES,
    }


def test_a_long_path_keeps_both_ends():
    path = [each.text for each in to([step(n, n + 1) for n in range(100)], 100)[user(0)].path]
    assert (path[0], path[12], path[-2:]) == ("0 to 1", "76 more steps", ["99 to 100", "has it"])


@pytest.mark.parametrize("seed", range(20))
def test_both_directions_agree(seed):
    chosen = random.Random(seed)
    steps = [
        step(
            chosen.randrange(12),
            chosen.randrange(12),
            chosen.choice([YES, YES, DOUBT, NO]),
            chosen.random() < 0.4,
        )
        for _ in range(25)
    ]

    def outcome(ways, number):
        return (
            (ways[user(number)].answer.verdict, ways[user(number)].is_direct)
            if user(number) in ways
            else None
        )

    backward = {(a, b): outcome(to(steps, b), a) for a in range(12) for b in range(12)}
    assert backward == {(a, b): outcome(Reach(steps).of(user(a)), b) for a, b in backward}
    assert len(set(backward.values())) > 2
