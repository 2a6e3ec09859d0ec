"""Trial games that show whether an environment has chance, and whether copying or replaying restores a position.

They step the environment directly, because a `Game` can only be built from it once their findings are known.
"""

import contextlib
from typing import NamedTuple

import numpy as np

from gamesenv.envs.external.driver import Driver, View

_STEPS = 600
_FEWEST_GAMES = 3
_LONGEST_GAME = 200
_OTHER_SEED = 1009
"""The offset from a trial's seed to a second seed. It is prime, so the seeds also differ modulo a small number."""
_COPIED_PLIES = 20


class Findings(NamedTuple):
    """What the trial games showed about an environment."""

    repeats: bool
    """True if `reset(seed)` followed by the same actions reproduces a game."""
    copies: bool
    """True if a copy starts in the original's position, and stepping it leaves the original unchanged."""
    has_chance: bool
    """True if the same actions gave a different game under another seed."""
    states_tell: bool
    """True if `Driver.state_digest` identifies a position.

    This requires that there is no chance, that the digest was always available, and that equal digests and actions
    always led to equal views.
    """
    largest_return: float
    """The largest absolute return of any seat in the trial games."""


class _Trial(NamedTuple):
    """One random game, with the view and the `Driver.state_digest` of each of its positions."""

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
    """Return whether replaying the trial's actions after `reset(seed)` gives the same views."""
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
    """Play seeded random games on the driver's environment, and return what they show about it."""
    trials: list[_Trial] = []
    while len(trials) < _FEWEST_GAMES or sum(len(trial.views) for trial in trials) < _STEPS:
        trials.append(_random_game(driver, seed=len(trials)))
    # The first game is replayed twice in a row, to detect an environment that alternates between resets.
    replays = [trials[0], *trials]
    has_chance = not all(_goes_alike(driver, trial, trial.seed + _OTHER_SEED) for trial in replays)
    return Findings(
        repeats=not has_chance or all(_goes_alike(driver, trial, trial.seed) for trial in replays),
        copies=all(_copying_works(driver, seed) for seed in range(_FEWEST_GAMES)),
        has_chance=has_chance,
        states_tell=not has_chance and _states_tell(trials),
        largest_return=max(abs(reward) for trial in trials for reward in trial.views[-1].rewards),
    )
