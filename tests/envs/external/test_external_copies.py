"""`from_pettingzoo` plays the rules of the very environment that it was given."""

import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils import EzPickle
from pettingzoo.utils import BaseWrapper, OrderEnforcingWrapper

import gamesenv
from gamesenv import GamesenvError
from gamesenv.envs.aec import GameAECEnv
from tests.nim import Nim

FIRST_TAKES_THE_LAST = [1, 1, 0, 0, 0]


class ForgetsItsOption(Nim, EzPickle):
    def __init__(self, prize=1.0):
        Nim.__init__(self, prize)
        EzPickle.__init__(self)


class ReducesToItsDefaults(Nim):
    def __reduce__(self):
        return type(self), ()


class CopiesToItsDefaults(Nim):
    def __deepcopy__(self, memo):
        return type(self)()


class NeverRepeats(ForgetsItsOption):
    """An environment whose observation counts its resets, so a position can be restored only from a copy."""

    resets = 0

    def reset(self, seed=None, options=None):
        super().reset()
        self.resets += 1

    def observe(self, agent):
        return super().observe(agent) / self.resets


class Scaled(BaseWrapper, EzPickle):
    __slots__ = ("factor",)

    def __init__(self, env, factor=lambda: 1):
        BaseWrapper.__init__(self, env)
        EzPickle.__init__(self, env)
        self.factor = factor

    @property
    def rewards(self):
        return {agent: self.factor() * reward for agent, reward in self.env.rewards.items()}


def set_later():
    env = ForgetsItsOption()
    env.prize = -1.0
    return env


def with_a_closure_over_itself():
    inner = Nim()
    inner.reset()
    return Scaled(inner, lambda: -1 if inner.sticks == 0 else 1)


def with_a_lock():
    env = ForgetsItsOption(-1.0)
    env.connection = threading.Lock()
    return env


MISERE = {
    "an option that EzPickle is not told of": lambda: ForgetsItsOption(-1.0),
    "an attribute that is set later": set_later,
    "under a wrapper": lambda: OrderEnforcingWrapper(ForgetsItsOption(-1.0)),
    "an option of a wrapper": lambda: Scaled(Nim(), lambda: -1),
    "a closure": with_a_closure_over_itself,
    "its own __reduce__": lambda: ReducesToItsDefaults(-1.0),
    "its own __deepcopy__": lambda: CopiesToItsDefaults(-1.0),
    "a copy for each position": lambda: NeverRepeats(-1.0),
}
TRANSPORTS = {
    "as it is": lambda value: value,
    "deepcopy": copy.deepcopy,
    "pickle": lambda value: pickle.loads(pickle.dumps(value)),
    "cloudpickle": lambda value: pickle.loads(cloudpickle.dumps(value)),
}


@pytest.mark.parametrize("case", MISERE)
def test_every_copy_of_a_game_has_the_rules_of_the_environment(case):
    game = gamesenv.from_pettingzoo(MISERE[case]())
    for name, transport in TRANSPORTS.items():
        assert transport(game).replay(FIRST_TAKES_THE_LAST).returns == (-1, 1), name
        assert transport(game.replay(FIRST_TAKES_THE_LAST[:-1])).play(0).returns == (-1, 1), name


def test_the_callers_environment_is_left_alone_and_later_changes_make_another_game():
    env = ForgetsItsOption()
    env.reset()
    env.step(1)
    usual = gamesenv.from_pettingzoo(env)
    assert env.sticks == 5
    env.step(1)
    assert gamesenv.from_pettingzoo(env) == usual
    env.prize = -1.0
    misere = gamesenv.from_pettingzoo(env)
    assert misere != usual
    assert [game.replay(FIRST_TAKES_THE_LAST).returns for game in (usual, misere)] == [(1, -1), (-1, 1)]


@pytest.mark.parametrize("name", ["Stones-21-v0", "classic/tictactoe-v3"])
def test_playing_on_an_environment_does_not_make_it_another_game(name):
    env = Scaled(pettingzoo.make("aec", name))
    game = gamesenv.from_pettingzoo(env)
    env.reset()
    env.step(env.action_space(env.agent_selection).sample())
    assert gamesenv.from_pettingzoo(env) == game


def test_an_environment_that_cannot_be_copied_is_played_itself_and_is_not_pickled():
    env = with_a_lock()
    game = gamesenv.from_pettingzoo(env)
    state = game.replay(FIRST_TAKES_THE_LAST[:-1])
    env.reset()
    assert state.play(0).returns == (-1, 1)
    with pytest.raises(GamesenvError, match=r"cannot be pickled.*lock"):
        pickle.dumps(game)


@pytest.mark.parametrize("make", [set_later, with_a_lock])
def test_threads_that_share_an_environment_play_its_rules(make):
    env = make()
    games = [gamesenv.from_pettingzoo(env) for _ in range(2)]

    def is_lost_by_the_last_mover(seed):
        rng = np.random.default_rng(seed)
        state, sticks = games[seed % 2].new(), 7
        while sticks:
            mover, action = state.mover, rng.integers(min(sticks, 2))
            state, sticks = state.play(action), sticks - action - 1
        return state.returns[mover] == -1

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_lost_by_the_last_mover, range(40)))


def test_an_environment_that_has_drawn_a_picture_is_still_copied():
    env = pettingzoo.make("aec", "classic/tictactoe-v3", render_mode="rgb_array")
    env.reset()
    env.step(4)
    env.render()
    game = TRANSPORTS["pickle"](gamesenv.from_pettingzoo(env))
    assert game.replay([0, 3, 1, 4, 2]).returns == (1, -1)
    assert env.last()[0]["action_mask"].tolist() == [1, 1, 1, 1, 0, 1, 1, 1, 1]


class StonesWonByTheLast(GameAECEnv):
    def step(self, action):
        super().step(action)
        self.rewards = {agent: -reward for agent, reward in self.rewards.items()}


def test_a_subclass_of_our_own_environment_keeps_its_rules():
    assert gamesenv.from_pettingzoo(StonesWonByTheLast("Stones-21")).replay([2] * 7).returns == (1, -1)
