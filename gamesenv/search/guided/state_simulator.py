"""The `Simulator` of a game whose rules are in Python."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.game import Game, State
from gamesenv.core.interpreted import MAX_OUTCOMES
from gamesenv.core.openings import random_opening
from gamesenv.core.rows import Ints, Mask, Observation, Row
from gamesenv.search.guided.simulator import GameSimulator, Played, Positions, Simulator, Status


class StateSimulator(Simulator):
    """Positions are states."""

    def __init__(self, game: Game) -> None:
        super().__init__(game, most_outcomes=MAX_OUTCOMES if game.has_dice else 1)

    def starts(self, count: int, rng: np.random.Generator) -> Positions:
        return self.openings(np.zeros(count, np.int64), rng)

    def openings(self, plies: Ints, rng: np.random.Generator) -> Positions:
        return self.game.stack([random_opening(self.game.new(rng), count, rng).public() for count in plies.tolist()])

    def play(self, positions: Positions, actions: Ints, outcomes: Ints) -> Played:
        moves = zip(positions, actions.tolist(), outcomes.tolist(), strict=True)
        played = [state.play_outcome(action, outcome) for state, action, outcome in moves]
        counts = np.array([len(odds) for _, odds in played], np.int64)
        table = np.zeros((len(played), counts.max()))
        for row, (_, odds) in zip(table, played, strict=True):
            row[: len(odds)] = odds
        return Played(self.game.stack([state for state, _ in played]), counts, table)

    def play_with_chance(self, positions: Positions, actions: Ints, rng: np.random.Generator) -> Positions:
        moves = zip(positions, actions.tolist(), rng.random(len(actions)).tolist(), strict=True)
        return self.game.stack([state.play_drawn(action, draw) for state, action, draw in moves])

    def status(self, positions: Positions) -> Status:
        return Status(
            self.game.movers(positions),
            np.array([state.done for state in positions], bool),
            np.array([state.returns for state in positions], np.float64).reshape(-1, self.seats),
            np.array([state.cut_short for state in positions], bool),
        )

    def states(self, positions: Positions) -> list[State]:
        return list(positions)

    def keys(self, positions: Positions) -> Row:
        """Python's own hashes collide too often, and merged positions could form a circle."""
        return np.zeros(len(positions), np.uint64)

    def pack(self, positions: Positions) -> NDArray[Any]:
        return np.concatenate(self.observe(positions), axis=1, dtype=np.float32)

    def unpack(self, packed: NDArray[Any]) -> tuple[Observation, Mask]:
        return packed[:, : -self.actions].copy(), packed[:, -self.actions :].astype(np.int8)

    def check(self, packed: NDArray[Any]) -> None:
        if packed.shape[1:] != (self.game.observation_size + self.actions,):
            raise ValueError(f"these are not observations of {self.game}")


def simulator_for(game: Game) -> Simulator:
    return GameSimulator(game) if game.compiled else StateSimulator(game)
