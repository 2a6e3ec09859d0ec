"""Seats, opponents, starting positions and imports."""

import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded

import gamesenv
from gamesenv import GamesenvError
from tests.support import first_legal, python


def episode(env, seed=None):
    (observation, _), done = env.reset(seed=seed), False
    while not done:
        observation, _, done, _, _ = env.step(first_legal(observation))
    return env.game_state.history


class Says(gamesenv.Player):
    def __init__(self, action):
        self.action, self.seen = action, []

    def act(self, state):
        self.seen.append(state)
        return min(self.action, state.legal_actions()[-1])


class Model:
    def predict(self, observation, deterministic=False):
        return first_legal(observation), None


class Actor:
    def act(self, state):
        return state.legal_moves()[0]


def test_seats_are_drawn_evenly_or_fixed():
    env = gym.make("Quoridor-9x9-4p-v0")
    seats = Counter(env.reset(seed=seed)[1]["seat"] for seed in range(400))
    assert sorted(seats) == [0, 1, 2, 3]
    assert min(seats.values()) > 70
    env = gym.make("Counting-30-3p-v0", seat=2)
    env.reset()
    assert (env.unwrapped.game_state.mover, len(env.unwrapped.game_state.history)) == (2, 2)


@pytest.mark.parametrize("opponent", [first_legal, Model(), Actor(), Says(0), [first_legal]])
def test_every_kind_of_opponent_plays(opponent):
    assert episode(gym.make("Stones-21-v0", opponent=opponent)) == ("1",) * 21


def test_a_list_is_drawn_from_once_an_episode():
    env = gym.make("Counting-30-v0", opponent=[Says(0), Says(1)], seat=0)
    assert {frozenset(episode(env, seed)[1::2]) for seed in range(20)} == {frozenset("1"), frozenset("2")}


@pytest.mark.parametrize("opponent", ["random", "greedy", "alphabeta:2", "mcts:20", "perfect", ["random", "greedy"]])
def test_the_environments_seed_decides_what_the_opponent_does(opponent):
    one, other = (
        [episode(env, s) for s in range(8)] for env in [gym.make("Tricolore-5x5-v0", opponent=opponent) for _ in "ab"]
    )
    assert one == other
    assert len(set(one)) > 2


def test_an_opponent_that_breaks_the_rules_is_named():
    with pytest.raises(GamesenvError, match="opponent Says broke the rules"):
        gym.make("Reversi-4x4-v0", opponent=Says(0), seat=1).reset()


def test_neither_agent_nor_opponent_receives_the_centre():
    received = []
    for centre in (0, 1):
        seen = []

        class Spy(gamesenv.Player):
            def act(self, state, seen=seen):
                seen.append(pickle.dumps((state, self.rng.random())))
                return state.action("d1")

        env = gym.make("Tricolore-5x5-v0", centre=centre, opponent=Spy(), seat=1, render_mode="rgb_array")
        received.append(pickle.dumps((env.reset(seed=3), env.render(), seen)))
        assert "?" in env.game_state.text()
    assert received[0] == received[1]


def test_reset_starts_from_moves_or_a_position():
    env = gym.make("Reversi-8x8-v0")
    assert env.reset(options={"moves": "f5 d6 c3"})[1]["seat"] == 1
    assert env.game_state.history == ("f5", "d6", "c3")
    env = gym.make("Reversi-8x8-v0", seat=0)
    env.reset(options={"moves": ["f5"]})
    assert len(env.game_state.history) == 2
    env = pettingzoo.make("aec", "Stones-21-v0")
    env.reset(options={"position": "5 1"})
    assert (env.agent_selection, env.observe("player_1")["observation"].argmax()) == ("player_1", 16)


def test_reset_never_returns_a_finished_game():
    env = gym.make("Counting-30-3p-v0", target=3, opening_plies=5)
    assert all(env.reset(seed=seed)[0]["action_mask"].any() for seed in range(100))
    with pytest.raises(GamesenvError, match="game is over"):
        env.reset(options={"moves": "3"})
    with pytest.raises(GamesenvError, match="before seat 2 has a turn"):
        gym.make("Counting-30-3p-v0", target=2, seat=2).reset()


def test_openings_vary_in_length():
    env, lengths = pettingzoo.make("aec", "Reversi-8x8-v0", opening_plies=3), set()
    for seed in range(40):
        env.reset(seed=seed)
        lengths.add(len(env.game_state.history))
    assert lengths == {0, 1, 2, 3}


def test_step_after_the_end_asks_for_a_reset():
    env = gym.make("Stones-21-v0")
    episode(env)
    with pytest.raises(ResetNeeded):
        env.step(0)


def test_max_cycles_truncates_and_keeps_the_mask():
    env = pettingzoo.make("aec", "Reversi-8x8-v0", max_cycles=2)
    env.reset()
    for _ in range(4):
        env.step(first_legal(env.last()[0]))
    observation, _, terminated, truncated, _ = env.last()
    assert (terminated, truncated, observation["action_mask"].any()) == (False, True, True)


def test_actions_past_127_play_the_move_that_they_name():
    env = pettingzoo.make("aec", "Quoridor-9x9-v0")
    env.reset()
    env.step(np.uint8(208))
    assert env.game_state.history == ("h8v",)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"opponent": "gready"}, "Did you mean 'greedy'"),
        ({"seat": 2}, "from 0 to 1, got 2"),
        ({"illegal": "rase"}, "Did you mean 'raise'"),
        ({"centr": 0}, "Did you mean 'centre'"),
        ({"opponent": 3}, "got 3"),
        ({"opponent": gamesenv.player("greedy", "Reversi-4x4")}, "made for Reversi-4x4"),
    ],
)
def test_a_bad_keyword_is_named(keywords, message):
    with pytest.raises(GamesenvError, match=message):
        gym.make("Tricolore-5x5-v0", **keywords)


def test_the_prefixed_id_needs_no_import_and_loads_nothing_heavy():
    code = """
import sys, gymnasium as gym
env = gym.make("gamesenv:Tricolore-5x5-v0", render_mode="rgb_array")
env.step(env.reset(seed=0)[0]["action_mask"].argmax())
print(sorted({"torch", "pygame", "PIL.ImageDraw", "scipy.stats"} & set(sys.modules)))
"""
    assert python(code).stdout.strip() == "[]"


def test_the_missing_extra_is_named():
    code = """
import sys, gymnasium as gym
sys.modules["pygame"] = None
try:
    gym.make("gamesenv:Stones-21-v0", render_mode="human").reset()
except ImportError as error:
    print(error)
"""
    assert "'human' extra" in python(code).stdout
