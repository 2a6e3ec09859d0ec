"""Players that need no training."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from gamesenv.errors import whole_number
from gamesenv.games.game import Game, Seed
from gamesenv.games.openings import random_action
from gamesenv.games.rows import Floats, Ints, Row, Rows
from gamesenv.games.state import State
from gamesenv.players.base import Player, RowPlayer, live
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


class SearchPlayer(RowPlayer):
    """Searches each position from a seed of its own, so the number of threads changes nothing."""

    def __init__(self, game: Game, effort: float, seed: Seed) -> None:
        """`effort` is a rough count of the positions that one search visits."""
        super().__init__(seed)
        self.game = game.public
        self.effort = effort

    @abstractmethod
    def search(self, rows: Rows, seeds: Row, chosen: Ints, stop: Ints) -> None: ...

    def act_until(self, state: State, stop: Ints) -> int:
        rows, chosen = self.game.stack([live(state).public()]), np.zeros(1, np.int64)
        self.search(rows, self.rng.bit_generator.random_raw(1), chosen, stop)
        return int(chosen[0]) if state.is_legal(chosen[0]) else random_action(state, self.rng)  # Stopped at once.

    def choose_rows(self, rows: Rows) -> Ints:
        chosen, seeds = np.zeros(len(rows), np.int64), self.rng.bit_generator.random_raw(len(rows))
        if self.effort * len(rows) < _WORTH_A_THREAD:
            self.search(rows, seeds, chosen, workers.new_stop())
        else:
            workers.run_over(len(rows), lambda part, stop: self.search(rows[part], seeds[part], chosen[part], stop))
        return chosen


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
