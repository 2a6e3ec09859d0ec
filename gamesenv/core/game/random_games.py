"""Random games, played one ply at a time on `State` objects.

Seeded results depend on the order in which this module draws its random numbers: the genome that is chosen for a game,
the positions that `grade` samples, and the findings of the trial games.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gamesenv.core.game.openings import random_action
from gamesenv.core.game.state import State


class Step(NamedTuple):
    """An action and the choice of its chance outcome. The same step can be played in several states."""

    action: int
    luck: float | None = None
    """A number in [0, 1) that selects one of the action's outcomes, each with an equal share whatever its probability.

    If it is None, the state's own secret or dice decide the outcome.
    """

    def play(self, state: State) -> State:
        """Return the state that this step leads to from `state`. The result is a public state if `luck` is set."""
        if self.luck is None:
            return state.play(self.action)
        outcomes = state.chances(self.action)
        return outcomes[int(self.luck * len(outcomes))][1]


class Ply(NamedTuple):
    """One move of a random game, with the states before and after it."""

    before: State
    step: Step
    after: State


def random_step(state: State, rng: np.random.Generator) -> Step:
    """Draw a uniformly random legal action, and leave its outcome to the state's own secret or dice."""
    return Step(random_action(state, rng))


def random_step_and_outcome(state: State, rng: np.random.Generator) -> Step:
    """Draw a uniformly random legal action and a uniformly random outcome, so that rare outcomes are seen too."""
    return Step(int(rng.choice(state.legal_actions())), rng.random())


def random_plies(
    start: State, rng: np.random.Generator, draw: Callable[[State, np.random.Generator], Step] = random_step
) -> Iterator[Ply]:
    """Play a random game from `start` to its end, and yield each ply.

    A ply is drawn only when the caller asks for it. The caller can therefore check each state before a move is played
    in it, and can stop early without using up random numbers.

    Args:
        start: The state to play from. If it is finished, nothing is yielded.
        rng: The source of random numbers.
        draw: The function that chooses the step in each state.
    """
    state = start
    while not state.done:
        step = draw(state, rng)
        after = step.play(state)
        yield Ply(state, step, after)
        state = after
