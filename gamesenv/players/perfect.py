"""The player that asks the exact solver."""

from collections.abc import Sequence

import numpy as np

from gamesenv.core.game import Game, State
from gamesenv.core.game.solver_support import SolverLimitError
from gamesenv.core.seeding import Seed
from gamesenv.core.simulator.rows import Floats
from gamesenv.players.base import Player, require_live
from gamesenv.search.exact.solver import solve

MOST_MOVES_LEFT = 26
"""The most moves that may remain in a game with a `Scoring`. With more, the solver would only reach its time limit."""


class PerfectPlayer(Player):
    """A player that chooses uniformly among the exact solver's best moves."""

    name = "perfect"

    def __init__(self, game: Game, seed: Seed = None) -> None:
        super().__init__(seed)
        self.game = game.public

    def _best(self, state: State) -> list[int]:
        game = self.game
        (row,) = game.stack([require_live(state)])
        moves_left = game.scoring.remaining(game.params, row) if game.scoring else 0
        if moves_left > MOST_MOVES_LEFT:
            raise SolverLimitError(
                f"perfect plays {game} from {MOST_MOVES_LEFT} moves before the end; here there are {moves_left}. "
                "Use alphabeta or mcts, or start later in the game."
            )
        return [state.action(move) for move in solve(state).best_moves]

    def act(self, state: State) -> int:
        best = self._best(state)
        return best[int(self.rng.random() * len(best))]

    def probabilities(self, states: Sequence[State]) -> Floats:
        probabilities = np.zeros((len(states), self.game.num_actions))
        for row, state in zip(probabilities, states, strict=True):
            best = self._best(state)
            row[best] = 1 / len(best)
        return probabilities
