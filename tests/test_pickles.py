"""Pickles that earlier releases wrote, when their classes lived in other modules. Each holds a game in progress."""

import pickle
from functools import partial

import gymnasium as gym
import pettingzoo
import pytest
from gymnasium.utils.env_checker import data_equivalence

import gamesenv
from tests.dice import Dice
from tests.support import DATA, first_legal, python


def read(release, name):
    return pickle.loads((DATA / f"pickles-{release}" / f"{name}.pickle").read_bytes())


@pytest.fixture(params=["0.1.0", "0.3.0", "0.4.0"])
def unpickled(request):
    return partial(read, request.param)


@pytest.mark.parametrize(
    ("name", "options", "record"),
    [
        ("Stones-21", {"target": 9}, "1 2"),
        ("Reversi-8x8", {}, "f5 d6"),
        ("Tricolore-5x5", {"centre": 1}, "d1"),
        ("Quoridor-9x9-4p", {}, "e2 c3h"),
    ],
)
def test_a_state_opens_and_plays_on(unpickled, name, options, record):
    state = unpickled("states")[name]
    expected = gamesenv.load(name, **options).replay(record)
    assert state == expected
    assert state.history == expected.history
    move = expected.legal_moves()[0]
    assert state.play(move) == expected.play(move)


def test_a_gymnasium_environment_steps_on_as_a_new_one_would(unpickled):
    new = gym.make("Reversi-6x6-v0", opponent="mcts:5")
    action = first_legal(new.reset(seed=1)[0])
    assert data_equivalence(unpickled("gymnasium").step(action), new.step(action), exact=True)


def test_a_pettingzoo_environment_steps_on_as_a_new_one_would(unpickled):
    old = unpickled("pettingzoo")
    new = pettingzoo.make("aec", "Tricolore-5x5-v0")
    new.reset(seed=1)
    for env in (old, new):
        env.step(first_legal(env.last()[0]))
    assert data_equivalence(old.last(), new.last(), exact=True)


def test_a_vector_environment_steps_on_as_a_new_one_would(unpickled):
    new = gym.make_vec("Stones-21-v0", num_envs=3, opponent="greedy")
    new.reset(seed=1)
    assert data_equivalence(unpickled("vector").step([0, 1, 2]), new.step([0, 1, 2]), exact=True)


@pytest.mark.parametrize("release", ["0.3.0", "0.4.0"])
def test_a_game_in_python_goes_on_with_its_own_dice(release):
    gamesenv.register("Dice", Dice)
    expected = gamesenv.load("Dice").replay("walk leap/1", seed=0)
    assert read(release, "states")["Dice"].play("leap").history == expected.play("leap").history

    old = read(release, "vector-in-python")
    new = gym.make_vec("Dice-v0", num_envs=3)
    new.reset(seed=1)
    for _ in range(12):
        assert data_equivalence(old.step([1, 1, 0]), new.step([1, 1, 0]), exact=True)
    assert old.game_state(0).history == new.game_state(0).history


def test_an_agent_a_solution_and_an_external_game_open():
    stored = read("0.4.0", "others")
    start = gamesenv.load("Stones-21").new()
    assert stored["solution"] == gamesenv.solve(start)
    assert stored["external"].play(1).observation().argmax() == 4  # Three of the seven sticks are gone.

    env = stored["against an agent"]
    assert env.unwrapped.opponent.analyze(start).probabilities == pytest.approx(stored["probabilities"], abs=1e-5)
    env.step(0)
    assert len(env.unwrapped.game_state.history) == 2


def test_moved_modules_are_resolved_only_when_they_are_asked_for():
    code = """
import importlib, sys, gamesenv
from gamesenv.migrations.moved_modules import MOVED_MODULES
print(sorted(set(MOVED_MODULES) & set(sys.modules)), all(map(importlib.util.find_spec, MOVED_MODULES.values())))
print(importlib.import_module("gamesenv.core.python.definition").PythonGame is gamesenv.PythonGame)
"""
    assert python(code).stdout.split() == ["[]", "True", "True"]
