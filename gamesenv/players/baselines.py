"""Players that need no training."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from gamesenv.errors import whole_number
from gamesenv.games.game import Game, Seed
from gamesenv.games.openings import random_action
from gamesenv.games.rows import Floats, Ints, Row, Rows
from gamesenv.games.state import State
from gamesenv.players.base import BatchPlayer, Player, live
from gamesenv.search import alphabeta, mcts, workers

MAX_DEPTH = 60
MAX_SIMULATIONS = 100_000_000
_WORTH_A_THREAD = 20_000
"""Positions visited: below this, a search ends before a thread would have paid for itself."""


class RandomPlayer(Player):
    name = "random"

    def act(self, state: State) -> int:
        return random_action(live(state), self.rng)

    def probabilities(self, states: Sequence[State]) -> Floats:
        masks = np.array([state.action_mask() for state in states], np.float64)
        chances: Floats = masks / masks.sum(axis=-1, keepdims=True)
        return chances


class SearchPlayer(BatchPlayer):
    """Searches each position from a seed of its own, so the number of threads changes nothing."""

    def __init__(self, game: Game, effort: float, seed: Seed) -> None:
        """`effort` is a rough count of the positions that one search visits."""
        super().__init__(seed)
        self.game = game.public
        self._effort = effort

    @abstractmethod
    def search(self, rows: Rows, seeds: Row, chosen: Ints, stop: Ints) -> None: ...

    def choose(self, states: Sequence[State]) -> list[int]:
        rows, chosen = self.game.stack(states), np.zeros(len(states), np.int64)
        seeds = self.rng.bit_generator.random_raw(len(states))
        if self._effort * len(states) < _WORTH_A_THREAD:
            self.search(rows, seeds, chosen, workers.new_stop())
        else:
            workers.run_over(len(rows), lambda part, stop: self.search(rows[part], seeds[part], chosen[part], stop))
        actions: list[int] = chosen.tolist()
        return actions


class AlphaBetaPlayer(SearchPlayer):
    def __init__(self, game: Game, depth: int, seed: Seed = None) -> None:
        self.depth = whole_number("The depth of alphabeta", depth, 1, MAX_DEPTH)
        super().__init__(game, float(game.num_actions) ** self.depth, seed)

    def search(self, rows: Rows, seeds: Row, chosen: Ints, stop: Ints) -> None:
        alphabeta.choose(self.game.rules, rows, seeds, self.depth, chosen, stop)


class MCTSPlayer(SearchPlayer):
    def __init__(self, game: Game, simulations: int, seed: Seed = None) -> None:
        self.simulations = whole_number("The simulations of mcts", simulations, 1, MAX_SIMULATIONS)
        super().__init__(game, self.simulations * game.num_actions, seed)

    def search(self, rows: Rows, seeds: Row, chosen: Ints, stop: Ints) -> None:
        mcts.choose(self.game.rules, rows, seeds, self.simulations, chosen, stop)
