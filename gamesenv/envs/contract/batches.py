"""Promises of the vector environment."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from gamesenv.envs.contract.trials import expect, expect_same
from gamesenv.games.game import Game

_ENVS, _STEPS, _ILLEGAL_SHARE = 4, 80, 0.05


def compare_with_sync(game: Game, mode: AutoresetMode, options: Any = None, **keywords: Any) -> None:
    """Step ours and Gymnasium's own with the same actions, some of them drawn without the mask."""
    keywords, rng, ended = game.changed_options | keywords, np.random.default_rng(0), 0
    ours: Any = gym.make_vec(game.id, _ENVS, autoreset_mode=mode, **keywords)
    theirs: Any = gym.make_vec(game.id, _ENVS, "sync", {"autoreset_mode": mode}, **keywords)
    expect(ours.observation_space == theirs.observation_space, "the observation spaces differ.")
    expect_same(ours.reset(seed=3, options=options), theirs.reset(seed=3, options=options), "the resets differ.")
    step = 0
    while (step := step + 1) <= _STEPS or ended < _ENVS:
        careless = rng.random(_ENVS) < _ILLEGAL_SHARE
        actions = np.where(careless, rng.integers(game.num_actions, size=_ENVS), ours.random_actions())
        got, expected = ours.step(actions), theirs.step(actions)
        finals = [[final for final in each[4].pop("final_obs", ()) if final is not None] for each in (got, expected)]
        expect_same((got, finals[0]), (expected, finals[1]), f"step {step} differs.")
        ended += (over := got[2] | got[3]).sum()
        if mode is AutoresetMode.DISABLED and over.any():
            resets = (envs.reset(options={"reset_mask": over})[0] for envs in (ours, theirs))
            expect_same(next(resets), next(resets), f"the reset after step {step} differs.")
        histories = [[state.history for state in envs.get_attr("game_state")] for envs in (ours, theirs)]
        expect(histories[0] == histories[1], f"the games differ after step {step}.")


def the_vector_env_steps_like_sync_vector_env(game: Game) -> None:
    for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP):
        compare_with_sync(game, mode)
        compare_with_sync(game, mode, opponent="greedy", opening_plies=3)


def batched_self_play_follows_the_rules(game: Game) -> None:
    envs: Any = gym.make_vec(game.id, _ENVS, opponent=None, **game.changed_options)
    envs.reset(seed=0)
    for _ in range(_STEPS):
        before, actions = envs.get_attr("game_state"), envs.random_actions()
        observations, rewards, terminated, _, info = envs.step(actions)
        for index, state in enumerate(before):
            after = envs.game_state(index) if state.done else state.play(actions[index])
            got = terminated[index], info["mover"][index], tuple(info["returns"][index]), rewards[index]
            expect(got == (after.done, after.mover, after.returns, after.returns[state.mover]), f"it gave {got}.")
            expect_same(observations["observation"][index], after.observation(), "an observation differs.")
            expect_same(observations["action_mask"][index], after.action_mask(), "a mask differs.")


CHECKS = [the_vector_env_steps_like_sync_vector_env, batched_self_play_follows_the_rules]
