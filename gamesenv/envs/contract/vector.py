"""Checks of a game's vector environment."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from gamesenv.core.game import Game
from gamesenv.envs.contract.support import expect, expect_same

_ENVS = 4
_STEPS = 80
_ILLEGAL_SHARE = 0.05


def _pop_final_observations(info: dict[str, Any]) -> list[Any]:
    return [final for final in info.pop("final_obs", ()) if final is not None]


def _histories(envs: Any) -> list[tuple[str, ...]]:
    return [state.history for state in envs.get_attr("game_state")]


def compare_with_sync(game: Game, mode: AutoresetMode, options: Any = None, **keywords: Any) -> None:
    """Check that gamesenv's vector environment and Gymnasium's `SyncVectorEnv` agree on the same actions.

    Some of the actions are drawn without the mask, so that illegal actions are compared too.

    Args:
        game: A registered game.
        mode: The autoreset mode of both environments.
        options: The options for their first `reset`.
        **keywords: Further arguments for `gym.make_vec`.

    Raises:
        AssertionError: At the first difference.
    """
    keywords = game.changed_options | keywords
    ours: Any = gym.make_vec(game.id, _ENVS, autoreset_mode=mode, **keywords)
    theirs: Any = gym.make_vec(game.id, _ENVS, "sync", {"autoreset_mode": mode}, **keywords)
    expect(ours.observation_space == theirs.observation_space, "the observation spaces differ.")
    expect_same(ours.reset(seed=3, options=options), theirs.reset(seed=3, options=options), "the resets differ.")
    rng = np.random.default_rng(0)
    step = 0
    games_ended = 0
    while step < _STEPS or games_ended < _ENVS:
        step += 1
        unmasked = rng.random(_ENVS) < _ILLEGAL_SHARE
        actions = np.where(unmasked, rng.integers(game.num_actions, size=_ENVS), ours.random_actions())
        got = ours.step(actions)
        expected = theirs.step(actions)
        expect_same(_pop_final_observations(got[-1]), _pop_final_observations(expected[-1]), f"step {step} differs.")
        expect_same(got, expected, f"step {step} differs.")
        _, _, terminated, truncated, _ = got
        ended = terminated | truncated
        games_ended += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            observations, _ = ours.reset(options={"reset_mask": ended})
            expected_observations, _ = theirs.reset(options={"reset_mask": ended})
            expect_same(observations, expected_observations, f"the reset after step {step} differs.")
        expect(_histories(ours) == _histories(theirs), f"the games differ after step {step}.")


def the_vector_env_steps_like_sync_vector_env(game: Game) -> None:
    for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP):
        compare_with_sync(game, mode)
        compare_with_sync(game, mode, opponent="greedy", opening_plies=3)


def batched_self_play_follows_the_rules(game: Game) -> None:
    envs: Any = gym.make_vec(game.id, _ENVS, opponent=None, **game.changed_options)
    envs.reset(seed=0)
    for _ in range(_STEPS):
        before = envs.get_attr("game_state")
        actions = envs.random_actions()
        observations, rewards, terminated, _, info = envs.step(actions)
        for index, state in enumerate(before):
            after = envs.game_state(index) if state.done else state.play(actions[index])
            got = terminated[index], info["mover"][index], tuple(info["returns"][index]), rewards[index]
            expect(got == (after.done, after.mover, after.returns, after.returns[state.mover]), f"it gave {got}.")
            expect_same(observations["observation"][index], after.observation(), "an observation differs.")
            expect_same(observations["action_mask"][index], after.action_mask(), "a mask differs.")


CHECKS = [the_vector_env_steps_like_sync_vector_env, batched_self_play_follows_the_rules]
