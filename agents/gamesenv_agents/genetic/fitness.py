"""`FitnessEvaluator`: what evolution needs of an environment in order to rate individuals."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from gamesenv import Game, GamesenvError, State
from gamesenv.core.openings import random_action
from gamesenv.core.rows import Floats, Ints, Row
from gamesenv_agents.genetic.genomes import Genome, RandomPlay
from gamesenv_agents.genetic.policy import Genes

OPPONENT = -1


class Matchups(NamedTuple):
    """Games to play. Each follows from its own row alone, so batching changes no result."""

    seating: Ints
    """Shape (games, seats): a row of the candidates' genes, or `OPPONENT`."""
    seeds: Row
    opening_plies: Ints

    def part(self, games: slice) -> "Matchups":
        return Matchups(self.seating[games], self.seeds[games], self.opening_plies[games])


class Candidates(NamedTuple):
    genome: Genome
    genes: Genes
    rated: int
    """So many rows are the individuals being rated. The rest are the hall of fame."""
    hall_noise: float


class FitnessEvaluator(ABC):
    seats: int
    game: Game | None = None
    """None for an external Gymnasium environment."""

    @abstractmethod
    def seat_opponent(self, spec: Any) -> None:
        """It plays the seats of `OPPONENT`."""

    @abstractmethod
    def sizes(self) -> tuple[tuple[int, ...], int]:
        """The shape of an observation, and the number of actions."""

    @abstractmethod
    def random_play(self) -> RandomPlay:
        """The same random games every time."""

    @abstractmethod
    def play(self, candidates: Candidates, matchups: Matchups, actions: list[int] | None = None) -> Floats:
        """The returns, shape (games, seats). `actions` is given those of the first game."""


def random_play(game: Game, turns: int) -> RandomPlay:
    """At least so many turns of whole random games."""
    rng = np.random.default_rng(0)
    states = list[State]()
    actions = list[int]()
    while len(states) < turns:
        state = game.new(rng)
        if state.done:
            raise GamesenvError("A game of this environment ended before anybody had a turn.")
        while not state.done:
            states.append(state)
            actions.append(random_action(state, rng))
            state = state.play(actions[-1])
    observations, masks = game.observe_rows(game.stack(states))
    follows = np.array([bool(state.history) for state in states])
    return RandomPlay(game.observation_shape, observations, masks, np.array(actions), follows)
