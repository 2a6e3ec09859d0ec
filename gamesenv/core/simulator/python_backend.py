"""The back end of `Simulator` for a game whose rules are in Python. Its rows hold states."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit.interpreter import interpreted
from gamesenv.core.seeding import make_rng
from gamesenv.core.simulator import packing
from gamesenv.core.simulator.interface import F, Simulator
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.rows import Flags, Floats, Ints, Mask, Observation, Row, Rows
from gamesenv.core.simulator.stand_ins import STATE, WORDS, PythonRules, Starts, make_public

if TYPE_CHECKING:
    from gamesenv.core.python_games.interpreted_game import InterpretedGame


class PythonSimulator(Simulator):
    """The `Simulator` of a game written in Python. Its rows hold `State` objects, and its kernels are interpreted."""

    game: "InterpretedGame"
    is_compiled = False
    position_words = STATE, WORDS

    def __init__(self, game: "InterpretedGame") -> None:
        super().__init__(game)
        self.row_bytes = 1500 + game.position_bytes

    @cached_property
    def rules(self) -> Rules:
        return cast(Rules, PythonRules(self.game))

    def runnable(self, function: F) -> F:
        return interpreted(function)

    def public(self, rows: Rows) -> Rows:
        rows = rows.copy()
        for row in rows:
            make_public(row)
        return rows

    def empty_rows(self, count: int = 0) -> Rows:
        return np.empty((count, WORDS), object)

    @property
    def starts(self) -> Starts:
        return Starts(self.game, self.game.start_state)

    def new_streams(self, count: int) -> Rows:
        return np.array([[rng] for rng in np.random.default_rng().spawn(count)])

    def seeded_stream(self, seed: int) -> Row:
        return self.borrow_stream(make_rng(seed))

    def borrow_stream(self, rng: np.random.Generator) -> Row:
        return np.array([rng])

    def cut_short(self, rows: Rows) -> Flags:
        return np.array([state.cut_short for state in rows[:, STATE]], bool)

    def plies_left(self, rows: Rows) -> Ints:
        return np.array([state.plies_left for state in rows[:, STATE]], np.int64)

    def returns_at_limit(self, rows: Rows) -> Floats:
        at_limit = self.game.returns_at_limit
        return np.array([state.returns if state.done else at_limit(state.position) for state in rows[:, STATE]])

    def stored(self, rows: Rows) -> None:
        return None

    def pack(self, rows: Rows) -> NDArray[Any]:
        return packing.pack(*self.observe(rows))

    def unpack(self, packed: NDArray[Any]) -> tuple[Observation, Mask]:
        return packing.unpack(packed, self.game.observation_size, self.actions)

    def checked(self, packed: NDArray[Any]) -> NDArray[Any]:
        with suppress(IndexError):
            if packed.dtype == np.uint32 and packed.ndim == 2 and self.unpack(packed)[1].any(axis=1).all():
                return packed
        raise ValueError(f"these are not observations of {self.game}")
