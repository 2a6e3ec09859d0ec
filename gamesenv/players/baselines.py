"""The baseline players, which need no training: random play, alpha-beta and plain MCTS."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from gamesenv.core.errors import checked_int
from gamesenv.core.game import Game, State
from gamesenv.core.game.openings import random_action
from gamesenv.core.game.trials import require_fair_search
from gamesenv.core.seeding import Seed
from gamesenv.core.simulator.rows import Floats, Ints, Row, Rows
from gamesenv.core.system import workers
from gamesenv.players.base import Opinion, Player, RowPlayer, require_live
from gamesenv.search.baselines import alphabeta, mcts

MAX_DEPTH = 60
MAX_SIMULATIONS = 100_000_000
_THREADS_FROM = 20_000
"""The estimated number of positions visited from which a batch is searched on several threads."""


class RandomPlayer(Player):
    """A player that chooses uniformly among the legal actions."""

    name = "random"

    def act(self, state: State) -> int:
        return random_action(require_live(state), self.rng)

    def probabilities(self, states: Sequence[State]) -> Floats:
        masks = np.array([state.action_mask() for state in states], np.float64)
        probabilities: Floats = masks / masks.sum(axis=-1, keepdims=True)
        return probabilities


class SearchPlayer(RowPlayer):
    """The base class of the searching baselines. Each position gets its own seed, so threads do not affect results.

    Args:
        game: The game.
        effort: A rough count of the positions that one search visits.
        seed: The seed of the player's random choices.
    """

    def __init__(self, game: Game, effort: float, seed: Seed) -> None:
        super().__init__(seed)
        self.game = game.public
        self.effort = effort
        require_fair_search(game, "A player that searches")

    @abstractmethod
    def search(self, rows: Rows, seeds: Row, chosen: Ints, stop: Ints) -> None:
        """Write a legal action for each public row into `chosen`, even if `stop` is set."""

    def act_until(self, state: State, stop: Ints) -> int:
        rows = self.game.stack([require_live(state).public()])
        chosen = np.zeros(1, np.int64)
        self.search(rows, self.rng.bit_generator.random_raw(1), chosen, stop)
        return int(chosen[0])

    def warm_up(self) -> None:
        stopped = np.ones(1, np.int64)
        start = self.game.stack([self.game.start_state(0).public()])
        self.search(start, np.zeros(1, np.uint64), np.zeros(1, np.int64), stopped)

    def choose_rows(self, rows: Rows) -> Ints:
        chosen = np.zeros(len(rows), np.int64)
        seeds = self.rng.bit_generator.random_raw(len(rows))
        if self.effort * len(rows) < _THREADS_FROM:
            self.search(rows, seeds, chosen, workers.new_stop())
        else:
            workers.parallel_for(
                len(rows),
                lambda part, stop: self.search(rows[part], seeds[part], chosen[part], stop),
                smallest=_THREADS_FROM / (2 * self.effort),
            )
        return chosen


class AlphaBetaPlayer(SearchPlayer):
    """A player that searches `depth` plies by alpha-beta over the game's heuristic, and breaks ties at random."""

    def __init__(self, game: Game, depth: int, seed: Seed = None) -> None:
        self.depth = checked_int("The depth of alphabeta", depth, 1, MAX_DEPTH)
        super().__init__(game, float(game.num_actions) ** self.depth, seed)

    def search(self, rows: Rows, seeds: Row, chosen: Ints, stop: Ints) -> None:
        simulator = self.game.simulator
        simulator.runnable(alphabeta.choose)(simulator.rules, rows, seeds, self.depth, chosen, stop)

    def _shares(self, states: Sequence[State], stop: Ints) -> Floats:
        """Return the policy, which is uniform over the best actions of each state, shape (states, actions)."""
        rows = self.game.stack([require_live(state).public() for state in states])
        values = np.full((len(rows), self.game.num_actions), -np.inf)
        simulator = self.game.simulator
        simulator.runnable(alphabeta.rate_actions)(simulator.rules, rows, self.depth, values, stop)
        is_best = values == values.max(axis=1, keepdims=True)
        shares: Floats = is_best / is_best.sum(axis=1, keepdims=True)
        return shares

    def probabilities(self, states: Sequence[State]) -> Floats:
        shares = np.zeros((len(states), self.game.num_actions))

        def fill(part: slice, stop: Ints) -> None:
            shares[part] = self._shares(states[part], stop)

        workers.parallel_for(len(states), fill)
        return shares

    def opinions(self, states: Sequence[State], stop: Ints) -> list[Opinion]:
        return [
            Opinion({action: shares[action] for action in state.legal_actions()})
            for state, shares in zip(states, self._shares(states, stop).tolist(), strict=True)
        ]


class MCTSPlayer(SearchPlayer):
    """A player that runs `simulations` of UCT with random playouts for each move."""

    def __init__(self, game: Game, simulations: int, seed: Seed = None) -> None:
        self.simulations = checked_int("The simulations of mcts", simulations, 1, MAX_SIMULATIONS)
        super().__init__(game, self.simulations * game.num_actions, seed)

    def search(self, rows: Rows, seeds: Row, chosen: Ints, stop: Ints) -> None:
        simulator = self.game.simulator
        unwanted = np.empty((0, 0))
        simulator.runnable(mcts.search)(
            simulator.rules, rows, seeds, self.simulations, chosen, unwanted, unwanted, stop
        )

    def _findings(self, rows: Rows, seeds: Row, stop: Ints) -> tuple[Ints, Floats, Floats]:
        """Search each row, and return the chosen actions, the visit counts and each seat's mean return."""
        chosen = np.zeros(len(rows), np.int64)
        visits = np.zeros((len(rows), self.game.num_actions))
        values = np.zeros((len(rows), self.game.num_players))
        simulator = self.game.simulator
        simulator.runnable(mcts.search)(simulator.rules, rows, seeds, self.simulations, chosen, visits, values, stop)
        return chosen, visits, values

    def search_policies(self, states: Sequence[State]) -> tuple[Ints, Floats]:
        """Return the chosen actions, shape (states,), and the normalised visit counts, shape (states, actions)."""
        rows = self.game.stack(states)
        seeds = self.rng.bit_generator.random_raw(len(rows))
        chosen = np.zeros(len(rows), np.int64)
        visits = np.zeros((len(rows), self.game.num_actions))

        def fill(part: slice, stop: Ints) -> None:
            chosen[part], visits[part], _ = self._findings(rows[part], seeds[part], stop)

        workers.parallel_for(len(rows), fill)
        return chosen, visits / visits.sum(axis=1, keepdims=True)

    def opinions(self, states: Sequence[State], stop: Ints) -> list[Opinion]:
        rows = self.game.stack([require_live(state).public() for state in states])
        _, visits, values = self._findings(rows, self.rng.bit_generator.random_raw(len(rows)), stop)
        return list(map(_opinion_from_playouts, states, visits.tolist(), values.tolist()))


def _opinion_from_playouts(state: State, visits: list[float], seat_values: list[float]) -> Opinion:
    """Return the opinion of a UCT search. One that was stopped before its first simulation has no values."""
    actions = state.legal_actions()
    total = sum(visits)
    if not total:
        return Opinion(dict.fromkeys(actions, 1 / len(actions)))
    shares = {action: visits[action] / total for action in actions}
    return Opinion(shares, seat_values=tuple(seat_values), error=total**-0.5)
