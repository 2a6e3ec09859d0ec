"""Checks of a game's Gymnasium and PettingZoo environments."""

import contextlib
import copy
import io
import pickle
import warnings
from functools import partial
from numbers import Number
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import env_checker

from gamesenv.core.game import Game
from gamesenv.envs.contract.support import aec, expect, expect_error, expect_same, single, with_an_illegal_action


def _finish_single(env: Any) -> list[Any]:
    """Finish a Gymnasium episode with the highest legal actions, and return the result of each `step`."""
    steps: list[Any] = []
    while not env.game_state.done:
        steps.append(env.step(np.flatnonzero(env.action_masks())[-1]))
    return steps


def _finish_aec(env: Any) -> list[Any]:
    """Finish an AEC episode with the lowest legal actions, and return `(agent, *env.last())` for each turn."""
    steps = []
    for agent in env.agent_iter():
        steps.append((agent, *env.last()))
        observation, _, terminated, truncated, _ = env.last()
        env.step(None if terminated or truncated else observation["action_mask"].argmax())
    return steps


def _through_pickle(env: Any) -> Any:
    return pickle.loads(pickle.dumps(env))


def gymnasiums_checker_passes(game: Game) -> None:
    env_checker.check_env(single(game), skip_render_check=True)  # The render check would open a window.


def pettingzoos_checkers_pass(game: Game) -> None:
    from pettingzoo import test as checkers

    with contextlib.redirect_stdout(io.StringIO()):
        checkers.api_test(aec(game), num_cycles=200)
        checkers.seed_test(partial(aec, game), num_cycles=50)


def observations_masks_and_infos_have_their_form(game: Game) -> None:
    env = single(game)
    observation, info = env.reset(seed=0, options={"not ours": 1})
    types = observation["observation"].dtype, observation["action_mask"].dtype, env.action_masks().dtype
    expect(types == (np.float32, np.int8, bool), f"the types are {types}.")
    masks = env.action_masks().tolist(), observation["action_mask"].tolist(), info["action_mask"].tolist()
    expect(masks[0] == masks[1] == masks[2], "the three masks differ.")
    steps = _finish_single(env)
    for later, _, _, truncated, later_info in steps:
        expect(later in env.observation_space and not truncated, "an observation is outside its space.")
        shapes = [{key: np.shape(value) for key, value in each.items()} for each in (info, later_info)]
        numeric = all(isinstance(value, Number | np.ndarray) for value in later_info.values())
        expect(numeric and shapes[0] == shapes[1], "an info changes its shape, or is not numeric.")
    rewards = [step[1] for step in steps]
    expect(rewards == [0] * (len(steps) - 1) + [env.game_state.returns[info["seat"]]], f"the rewards are {rewards}.")


def callers_may_write_into_what_they_are_given(game: Game) -> None:
    gym_env = single(game)
    aec_env = aec(game)
    observation, info = gym_env.reset(seed=0)
    aec_env.reset(seed=0)
    mover = aec_env.agent_selection
    expected = copy.deepcopy(((observation, info), aec_env.observe(mover)))
    for array in (*observation.values(), *aec_env.observe(mover).values(), aec_env.infos[mover]["action_mask"]):
        array[...] = 0
    gym_env.action_masks()[...] = False
    expect(info["action_mask"].any() and gym_env.action_masks().any(), "two masks share their memory.")
    expect_same((gym_env.reset(seed=0), aec_env.observe(mover)), expected, "writing into an array changed the game.")


def every_agent_gets_its_final_reward_exactly_once(game: Game) -> None:
    env = aec(game)
    env.reset(seed=0)
    steps = _finish_aec(env)
    expect(sorted(step[0] for step in steps if step[3]) == env.possible_agents, "not every agent ends once.")
    totals = tuple(sum(step[2] for step in steps if step[0] == agent) for agent in env.possible_agents)
    sums_to_zero = abs(sum(totals)) < 1e-9 or not game.is_zero_sum
    expect(totals == env.game_state.returns and sums_to_zero, f"the rewards add up to {totals}.")


def a_copy_in_mid_game_goes_on_alike_and_leaves_the_original_alone(game: Game) -> None:
    for clone in (copy.deepcopy, _through_pickle):
        for env, finish in ((single(game, seat=0), _finish_single), (aec(game), _finish_aec)):
            env.reset(seed=1)
            env.step(env.game_state.legal_actions()[0])
            before = env.game_state
            copied = finish(clone(env))
            expect(env.game_state == before, "playing the copy moved the original.")
            expect_same(finish(env), copied, "the copy went another way.")


def an_illegal_action_loses_warns_once_and_leaves_no_trace(game: Game) -> None:
    if (options := with_an_illegal_action(game)) is None:
        return
    env = single(game)
    fresh = single(game)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            observation, _ = env.reset(seed=0, options=options)
            _, *outcome, info = env.step(observation["action_mask"].argmin())
            expect(outcome == [-1, True, False] and info["illegal_action"], f"it gave {outcome}.")
    expect(len(caught) == 1, f"it warned {len(caught)} times.")
    after, expected = ((each.reset(seed=5), _finish_single(each)) for each in (env, fresh))
    expect_same(after, expected, "the next game differs.")


def an_illegal_action_ends_an_aec_game_with_zero_sum(game: Game) -> None:
    if (options := with_an_illegal_action(game)) is None:
        return
    env = aec(game)
    fresh = aec(game)
    env.reset(seed=0, options=options)
    offender = env.agent_selection
    env.step(env.observe(offender)["action_mask"].argmin())
    expect(all(env.terminations.values()), "the game goes on.")
    expect(env.rewards[offender] == -1 and abs(sum(env.rewards.values())) < 1e-9, f"the rewards are {env.rewards}.")
    expect([agent for agent, info in env.infos.items() if info["illegal_action"]] == [offender], "it is not flagged.")
    env.reset(seed=5)
    fresh.reset(seed=5)
    expect_same(_finish_aec(env), _finish_aec(fresh), "the next game differs.")


def strict_mode_and_actions_outside_the_space_raise(game: Game) -> None:
    options = with_an_illegal_action(game)
    for make in (single, aec):
        strict = make(game, illegal="raise")
        lenient = make(game)
        for env in (strict, lenient):
            expect_error(ResetNeeded, env.step, 0)
            env.reset(seed=0, options=options)
            for action in (-1, game.num_actions, 0.5, None):
                expect_error(ValueError, env.step, action)
        if options:
            expect_error(ValueError, strict.step, strict.action_masks().argmin())
        expect(not strict.game_state.done, "a refused action ended the game.")


def frames_have_even_sides_and_follow_the_game(game: Game) -> None:
    env = single(game, render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    _finish_single(env)
    height, width, _ = first.shape
    expect(first.shape == env.render().shape and height % 2 == width % 2 == 0, f"got {first.shape}.")
    expect(not np.array_equal(first, env.render()), "the last frame equals the first.")


CHECKS = [
    gymnasiums_checker_passes,
    pettingzoos_checkers_pass,
    observations_masks_and_infos_have_their_form,
    callers_may_write_into_what_they_are_given,
    every_agent_gets_its_final_reward_exactly_once,
    a_copy_in_mid_game_goes_on_alike_and_leaves_the_original_alone,
    an_illegal_action_loses_warns_once_and_leaves_no_trace,
    an_illegal_action_ends_an_aec_game_with_zero_sum,
    strict_mode_and_actions_outside_the_space_raise,
    frames_have_even_sides_and_follow_the_game,
]
