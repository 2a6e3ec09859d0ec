"""The back end of `Simulator` for a game whose rules are kernels. Its rows are 64-bit words."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.simulator import streams
from gamesenv.core.simulator.interface import F, Simulator
from gamesenv.core.simulator.kernel_table import Rules, bind
from gamesenv.core.simulator.rows import (
    DRAWN,
    MOVER,
    RESULT,
    SECRET,
    Flags,
    Mask,
    Observation,
    Row,
    Rows,
    public_rows,
)

if TYPE_CHECKING:
    from gamesenv.core.game import Game


class CompiledSimulator(Simulator):
    """The `Simulator` of a game with kernels. It passes arrays of 64-bit words directly to compiled code."""

    is_compiled = True

    def __init__(self, game: "Game") -> None:
        super().__init__(game)
        self._words = len(game.start_row(0))
        self.position_words = 0, self._words
        self.row_bytes = 8 * self._words

    @cached_property
    def rules(self) -> Rules:
        game = self.game
        return bind(game.kernels, game.params, game.num_players, game.num_actions, game.most_outcomes)

    def runnable(self, function: F) -> F:
        return function

    def public(self, rows: Rows) -> Rows:
        return public_rows(rows)

    def empty_rows(self, count: int = 0) -> Rows:
        return np.empty((count, self._words), np.uint64)

    @cached_property
    def starts(self) -> Rows:
        return self.game.stack([self.game.start_state(secret) for secret in self.game.start_secrets()])

    def new_streams(self, count: int) -> Rows:
        return streams.unseeded(count)

    def seeded_stream(self, seed: int) -> Row:
        return streams.seeded(seed)

    def borrow_stream(self, rng: np.random.Generator) -> Row:
        return streams.borrowed(rng)

    def cut_short(self, rows: Rows) -> Flags:
        drawn: Flags = rows[:, RESULT] == DRAWN
        return drawn & (self.game.max_plies is not None)

    def stored(self, rows: Rows) -> Rows:
        return rows

    def pack(self, rows: Rows) -> NDArray[Any]:
        return rows

    def unpack(self, packed: NDArray[Any]) -> tuple[Observation, Mask]:
        return self.observe(packed)

    def checked(self, packed: NDArray[Any]) -> NDArray[Any]:
        game = self.game
        if packed.dtype != np.uint64 or packed.shape[1:] != game.start_row(0).shape:
            raise ValueError(f"these are not rows of {game}")
        bad_header = (packed[:, MOVER] >= self.seats) | self.done(packed)
        if not game.has_dice:
            bad_header |= packed[:, SECRET] > game.most_outcomes
        if bad_header.any() or not game.sound(packed):
            raise ValueError(f"a stored position is impossible in {game}")
        return packed
