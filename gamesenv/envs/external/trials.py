"""Trial games, which show how an environment can be brought back to a position, and whether it has chance."""

import contextlib
from typing import NamedTuple

import numpy as np

from gamesenv.envs.external.driver import Driver, View

_STEPS = 600
_FEWEST_GAMES = 3
_LONGEST_GAME = 200
_OTHER_SEED = 1009
"""A prime, so that the other seed differs for an environment that only takes its remainder."""
_COPIED_PLIES = 20


class Findings(NamedTuple):
    repeats: bool
    """`reset(seed)` and the same actions give the same game."""
    copies: bool
    """A copy goes on from the same position, and leaves the original alone."""
    has_chance: bool
    """The same actions gave another game under another seed."""
    states_tell: bool
    """The environment's own values could always be read, and equal ones went on alike. They name a position."""
    largest_return: float


class _Trial(NamedTuple):
    seed: int
    actions: list[int]
    views: list[View]
    states: list[bytes | None]


def _random_game(driver: Driver, seed: int) -> _Trial:
    rng = np.random.default_rng(seed)
    driver.reset(seed)
    trial = _Trial(seed, [], [driver.view()], [driver.state_digest()])
    while trial.views[-1].legal_actions and len(trial.actions) < _LONGEST_GAME:
        trial.actions.append(int(rng.choice(trial.views[-1].legal_actions)))
        driver.step(trial.actions[-1])
        trial.views.append(driver.view())
        trial.states.append(driver.state_digest())
    return trial


def _goes_alike(driver: Driver, trial: _Trial, seed: int) -> bool:
    driver.reset(seed)
    for action, view in zip(trial.actions, trial.views, strict=False):
        if driver.view().digest != view.digest:
            return False
        driver.step(action)
    return driver.view().digest == trial.views[-1].digest


def _copying_works(driver: Driver, seed: int) -> bool:
    driver.reset(seed)
    with contextlib.suppress(Exception):  # Copying can fail in any way, or give an environment that needs a reset.
        for _ in range(_COPIED_PLIES):
            view = driver.view()
            if not view.legal_actions:
                break
            twin = driver.copy()
            if twin.view().digest != view.digest:
                return False
            twin.step(view.legal_actions[0])
            if driver.view().digest != view.digest:
                return False
            driver.step(view.legal_actions[0])
        return True
    return False


def _states_tell(trials: list[_Trial]) -> bool:
    next_views: dict[tuple[bytes, int], bytes] = {}
    for trial in trials:
        for state, action, after in zip(trial.states, trial.actions, trial.views[1:], strict=False):
            if state is None or next_views.setdefault((state, action), after.digest) != after.digest:
                return False
    return True


def run_trials(driver: Driver) -> Findings:
    trials: list[_Trial] = []
    while len(trials) < _FEWEST_GAMES or sum(len(trial.views) for trial in trials) < _STEPS:
        trials.append(_random_game(driver, seed=len(trials)))
    replays = [trials[0], *trials]  # One is played twice in a row, which shows an environment that alternates.
    has_chance = not all(_goes_alike(driver, trial, trial.seed + _OTHER_SEED) for trial in replays)
    return Findings(
        repeats=not has_chance or all(_goes_alike(driver, trial, trial.seed) for trial in replays),
        copies=all(_copying_works(driver, seed) for seed in range(_FEWEST_GAMES)),
        has_chance=has_chance,
        states_tell=not has_chance and _states_tell(trials),
        largest_return=max(abs(reward) for trial in trials for reward in trial.views[-1].rewards),
    )
