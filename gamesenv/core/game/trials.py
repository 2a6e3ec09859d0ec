"""Seeded random trial games, which detect what a game's rules do not declare.

They estimate the mean return, and test for hidden information, for returns that sum to zero, and for wrong symmetries.
A `deadline` is a time on `clock()`. Work that is still running at that time raises `OutOfTimeError`.
"""

import math
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game.game import Game
from gamesenv.core.game.random_games import Step, random_plies, random_step_and_outcome
from gamesenv.core.game.state import State
from gamesenv.core.game.symmetries import Symmetry
from gamesenv.core.system.deadlines import cached_with_deadline, check_deadline
from gamesenv.core.system.notices import announcing

_PLIES = 600
"""Trial games are played until they hold at least this many states in total."""
_LONGEST_GAME = 200
"""The number of plies after which a trial game is cut off."""
_REPLAYED_PLIES = 3000
"""The budget of the test for hidden information, as the expected sum of the ply numbers that it branches at.

An external environment restores a position by replaying the moves up to it, so late positions cost more.
"""


class _Trial(NamedTuple):
    """One trial game. Its last state is unfinished if the game was cut off."""

    states: list[State]
    steps: list[Step]
    """`steps[i]` leads from `states[i]` to `states[i + 1]`."""


@cached_with_deadline(4)
def _trials(game: Game, deadline: float) -> list[_Trial]:
    """Play the trial games on public states. Every call gives the same games."""
    rng = np.random.default_rng(0)
    trials: list[_Trial] = []
    plies = 0
    with announcing(f"playing trial games of {game}"):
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


def trial_states(game: Game) -> list[State]:
    """Return all the states of the trial games, which are some hundreds."""
    return [state for trial in _trials(game) for state in trial.states]


@lru_cache(maxsize=256)
def usual_return(game: Game) -> float:
    """Return the mean return over all seats in the trial games that finished.

    The result is 0 for a zero-sum game, and also if no trial game finished.
    """
    ends = [trial.states[-1].returns for trial in _trials(game) if trial.states[-1].done]
    return round(float(np.mean(ends)), 9) if ends else 0.0


def usual_margin(game: Game) -> float:
    """Return the mean absolute margin of the trial games that finished, or 0 if none did."""
    margins = [abs(game.final_margin(trial.states[-1].row)) for trial in _trials(game) if trial.states[-1].done]
    return float(np.mean(margins)) if margins else 0.0


@lru_cache(maxsize=256)
def returns_sum_to_zero(game: Game) -> bool:
    """Return whether the game is declared zero-sum, or its returns sum to zero in every trial game."""
    return game.is_zero_sum or all(abs(sum(trial.states[-1].returns)) < 1e-6 for trial in _trials(game))


def _look_alike(state: State, other: State) -> bool:
    """Return whether two states give their movers the same observation and the same legal actions."""
    return state.legal_actions() == other.legal_actions() and np.array_equal(state.observation(), other.observation())


def _fooled_seat(trial: _Trial, ply: int, detour: Step, deadline: float) -> int | None:
    """Look for hidden information by playing `detour` at `ply` and then the trial's remaining steps.

    Returns:
        A seat that has to move while it cannot tell the two games apart, although they later differ in their movers,
            legal actions or results. None if there is no such seat.
    """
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
    """Explain why a search of the game would use information that its seat does not have.

    Args:
        game: The game to test.
        deadline: The time on `clock()` at which to give up. By default there is no limit.

    Returns:
        The explanation as a message for the user, or None if the game declares perfect information or the trial games
            found nothing hidden.

    Raises:
        OutOfTimeError: If the deadline passes before the answer is known.
    """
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
    with announcing(f"testing whether {game} has hidden information"):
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
    """Refuse a game in which a search or the solver would see what a seat cannot.

    Args:
        game: The game to test.
        searcher: The name of what would search, which starts the error message.
        deadline: The time on `clock()` at which to give up.

    Raises:
        GamesenvError: If `what_is_hidden` finds hidden information or hidden chance.
        OutOfTimeError: If the deadline passes before the answer is known.
    """
    if reason := what_is_hidden(game.public, deadline):
        raise GamesenvError(f"{searcher} cannot be used. {reason} The DQN and the genetic agent need no search.")


def _breaks_symmetry(trial: _Trial, index: int) -> bool:
    """Return whether symmetry `index` fails to commute with play in a trial game.

    The transformed actions are played from the transformed start. Each observation and mask, and the last state, must
    then be the transform of the original's.
    """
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
    """Return `game.symmetries`, after testing each of them on the trial games.

    A wrong symmetry would otherwise silently spoil training and the solver's results.

    Args:
        game: The game whose symmetries to test.
        deadline: The time on `clock()` at which to give up. By default there is no limit.

    Raises:
        GamesenvError: If a symmetry does not commute with play.
        OutOfTimeError: If the deadline passes before the test is complete.
    """
    if len(game.symmetries) <= 1:
        return game.symmetries
    trials = _trials(game, deadline)
    with announcing(f"testing the symmetries of {game}"):
        for trial in trials:
            for index in range(len(game.symmetries)):
                check_deadline(deadline)
                if _breaks_symmetry(trial, index):
                    raise GamesenvError(
                        f"Symmetry {index} of {game} is wrong: the image of '{' '.join(trial.states[-1].history)}' "
                        "has other observations, moves or results. Correct it and transform_row, or leave it out."
                    )
    return game.symmetries
