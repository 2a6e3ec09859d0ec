"""The sampler of random games that the trials, the contract, the genomes and the grades share."""

from itertools import islice

import numpy as np
import pytest

import gamesenv
from gamesenv.core.game.random_games import Step, random_plies
from tests.dice import Dice
from tests.toys import loaded


@pytest.mark.parametrize("seed", range(5))
def test_a_random_game_takes_one_number_for_each_ply_and_ends_with_the_game(seed):
    """Action `a` takes `a + 1` of the 21 stones, so the game can be followed without the library."""
    expected = []
    stones = 21
    rng = np.random.default_rng(seed)
    while stones:
        expected.append(int(rng.random() * min(stones, 3)))
        stones -= expected[-1] + 1
    game = gamesenv.load("Stones-21")
    plies = list(random_plies(game.new(), np.random.default_rng(seed)))
    assert [ply.step.action for ply in plies] == expected
    for number, ply in enumerate(plies):
        assert (ply.before, ply.after) == (game.replay(expected[:number]), game.replay(expected[: number + 1]))


def test_a_ply_is_drawn_only_when_it_is_asked_for():
    rng = np.random.default_rng(0)
    list(islice(random_plies(gamesenv.load("Stones-21").new(), rng), 3))
    assert rng.random() == np.random.default_rng(0).random(4)[3]


def test_luck_gives_each_outcome_an_equal_share():
    start = loaded(Dice).new(0)
    leap = start.action("leap")
    outcomes = [after for _, after in start.chances(leap)]
    assert len(outcomes) > 1
    for number, outcome in enumerate(outcomes):
        for within_share in (0.01, 0.99):
            assert Step(leap, (number + within_share) / len(outcomes)).play(start) == outcome
