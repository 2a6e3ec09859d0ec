"""Random trial games, which show what the rules of a user's game do not state."""

import math
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game.game_and_state import Game, State
from gamesenv.core.game.random_games import Step, random_plies, random_step_and_outcome
from gamesenv.core.game.symmetries import Symmetry
from gamesenv.core.system.deadlines import cached_with_deadline, check_deadline

_PLIES = 600
_LONGEST_GAME = 200
_REPLAYED_PLIES = 3000
"""An external environment goes back to a position by playing up to it again, so late positions cost more."""


class _Trial(NamedTuple):
    states: list[State]
    steps: list[Step]
    """The step that was taken in each state but the last."""


def _trials(game: Game, deadline: float = math.inf) -> list[_Trial]:
    rng = np.random.default_rng(0)
    trials: list[_Trial] = []
    plies = 0
    while plies < _PLIES:
        check_deadline(deadline)
        trial = _Trial([game.new(rng).public()], [])
        for ply in islice(random_plies(trial.states[0], rng, random_step_and_outcome), _LONGEST_GAME):
            check_deadline(deadline)
            trial.steps.append(ply.step)
            trial.states.append(ply.after)
        trials.append(trial)
        plies += len(trial.states)
    return trials


@lru_cache(maxsize=256)
def usual_return(game: Game) -> float:
    """The mean return of all seats. It is 0 where the returns sum to zero."""
    ends = [trial.states[-1].returns for trial in _trials(game) if trial.states[-1].done]
    return round(float(np.mean(ends)), 9) if ends else 0.0


@lru_cache(maxsize=256)
def returns_sum_to_zero(game: Game) -> bool:
    return game.is_zero_sum or all(abs(sum(trial.states[-1].returns)) < 1e-6 for trial in _trials(game))


def _look_alike(state: State, other: State) -> bool:
    return state.legal_actions() == other.legal_actions() and np.array_equal(state.observation(), other.observation())


def _fooled_seat(trial: _Trial, ply: int, detour: Step, deadline: float) -> int | None:
    """A seat that has to move without having seen the detour, although the same moves then end another way."""
    before = trial.states[ply]
    unaware = set(range(before.game.num_players))
    if detour.action != trial.steps[ply].action:  # A seat remembers its own choice.
        unaware.remove(before.mover)
    fooled = None
    twin = detour.play(before)
    for state, step in zip(trial.states[ply + 1 :], trial.steps[ply + 1 :], strict=False):
        check_deadline(deadline)
        if twin == state or (fooled is None and not unaware):
            return None
        if twin.done or twin.mover != state.mover:
            return fooled
        if state.mover in unaware and _look_alike(state, twin):
            fooled = state.mover
        else:
            unaware.discard(state.mover)
        if not twin.is_legal(step.action):
            return fooled
        twin = step.play(twin)
    end = trial.states[-1]
    return fooled if (twin.done, twin.returns) != (end.done, end.returns) else None


@cached_with_deadline(256)
def what_is_hidden(game: Game, deadline: float) -> str | None:
    """Why a search of the game would know more than its seat does, or None if nothing shows that it would."""
    if game.hides_chance:
        return (
            f"Trial games show that {game} has chance, and PettingZoo's API hides its odds: a search would see the "
            "true dice. To search or solve it, write its rules as a gamesenv.PythonGame."
        )
    if game.perfect_information:
        return None
    rng = np.random.default_rng(1)
    turns = [(trial, ply) for trial in _trials(game, deadline) for ply in range(len(trial.steps))]
    share_tried = _REPLAYED_PLIES / max(sum(ply for _, ply in turns), 1)
    for trial, ply in turns:
        if rng.random() >= share_tried:
            continue
        check_deadline(deadline)
        detour = random_step_and_outcome(trial.states[ply], rng)
        if (seat := _fooled_seat(trial, ply, detour, deadline)) is not None:
            return (
                f"Trial games show that {game} hides what decides the result: seat {seat} cannot see what happens "
                f"on ply {ply + 1}, and a search would. If players do know the whole position, show it in the "
                "observation, or set perfect_information = True in your game's class."
            )
    return None


def require_fair_search(game: Game, searcher: str, deadline: float = math.inf) -> None:
    """Raise `GamesenvError` if a search or the solver would see what a seat cannot."""
    if reason := what_is_hidden(game.public, deadline):
        raise GamesenvError(f"{searcher} cannot be used. {reason} The DQN and the genetic agent need no search.")


def _breaks_symmetry(trial: _Trial, index: int) -> bool:
    """Whether the image of a game is not a game of the images, with the same result."""
    symmetry = trial.states[0].game.symmetries[index]
    image = trial.states[0].transformed(index)
    image_of_action = np.argsort(symmetry.actions)
    for state, step in zip(trial.states, trial.steps, strict=False):
        same_board = np.array_equal(image.observation().ravel(), state.observation().ravel()[symmetry.observation])
        if not same_board or not np.array_equal(image.action_mask(), state.action_mask()[symmetry.actions]):
            return True
        image = step._replace(action=int(image_of_action[step.action])).play(image)
    return image != trial.states[-1].transformed(index)


@cached_with_deadline(256)
def checked_symmetries(game: Game, deadline: float) -> tuple[Symmetry, ...]:
    """`game.symmetries`. A wrong one would spoil training and the solver's results without a sign, so it raises."""
    for trial in _trials(game, deadline) if len(game.symmetries) > 1 else ():
        for index in range(len(game.symmetries)):
            check_deadline(deadline)
            if _breaks_symmetry(trial, index):
                raise GamesenvError(
                    f"Symmetry {index} of {game} is wrong: the image of '{' '.join(trial.states[-1].history)}' "
                    "has other observations, moves or results. Correct it and transform_row, or leave it out."
                )
    return game.symmetries
