"""The `Game` and `State` classes that compile a `PythonGame` whose positions are arrays."""

from collections.abc import Hashable, Mapping
from functools import cached_property, lru_cache
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game.state import State
from gamesenv.core.game.trials import usual_return
from gamesenv.core.jit.decorators import BACKEND_NAME, allocating_kernel, backend
from gamesenv.core.jit.translation import Translator
from gamesenv.core.python_games import failures
from gamesenv.core.python_games.checked_rules import CheckedRules, Layout, as_text
from gamesenv.core.python_games.failures import FAILED_ROW, USUAL_RETURN
from gamesenv.core.python_games.interpreted_game import InterpretedGame
from gamesenv.core.python_games.python_game import PythonGame
from gamesenv.core.python_games.rule_kernels import make_kernels, words_of
from gamesenv.core.simulator.compiled_backend import CompiledSimulator
from gamesenv.core.simulator.kernel_table import SIGNATURES, Kernels, Rules
from gamesenv.core.simulator.rows import (
    DRAWN,
    HEADER,
    MOVER,
    RESULT,
    SECRET,
    Flags,
    Ints,
    Row,
    Rows,
    set_margin,
    set_return,
    stored_margin,
)

MAX_POSITION_BYTES = 16_384
"""The size of the largest position that is compiled. A kernel keeps a few copies of it on its stack."""


def _caller_of(name: str, method: Any) -> Any:
    """Return a kernel that takes a position and a number and only calls a method, in order to compile it."""
    if name in ("legal_actions", "returns", "mover", "margin"):
        return allocating_kernel(lambda position, number: method(position) is None)
    return allocating_kernel(lambda position, number: method(position, number) is None)


class CompiledGame(CheckedRules):
    """A `Game` whose kernels call the compiled methods of a `PythonGame`. `rule_kernels.py` lays out its rows."""

    layout: Layout

    def configure(self) -> None:
        super().configure()
        self.plies_word = HEADER + words_of(self.layout)
        """The index of the word of a row that counts the plies. The position ends there."""
        if 8 * words_of(self.layout) > MAX_POSITION_BYTES:
            raise GamesenvError(
                f"A position of {self} takes over {MAX_POSITION_BYTES:,} bytes, which is too large to compile. "
                "Use a smaller dtype, such as np.int8, or set compiled = False in the class."
            )
        self._words = self.plies_word + 1 + self.has_margin + self.num_players
        self.params = np.zeros(FAILED_ROW + self._words, np.uint64)
        failures.games[id(self)] = self

    @cached_property
    def _translator(self) -> Translator:
        return Translator()

    @property
    def source_files(self) -> set[str]:
        """The files of the user's functions that are compiled."""
        return {function.__code__.co_filename for function in self._translator.functions}

    @cached_property
    def kernels(self) -> Kernels:  # type: ignore[override]
        """The compiled rules. Reading this attribute raises `GamesenvError` if Numba cannot compile a method."""
        self._try_in_python(1)
        names = ["legal_actions", "outcomes" if self.has_dice else "play", "returns", "mover", "observe"]
        names += filter(self.defines, ("heuristic", "margin"))
        methods = {name: self._translator.method(self.definition, name) for name in names}
        kernels = make_kernels(self, self.layout, methods)
        try:
            for name, kernel in kernels._asdict().items():
                if kernel:
                    backend.for_pointer(kernel, SIGNATURES[name].args)
        except Exception as error:
            raise self._compile_error(methods, error) from None
        return kernels

    def _try_in_python(self, plies: int) -> None:
        """Play up to `plies` random moves in Python, where a wrong answer gets a clearer error than in Numba."""
        position = self.start_position(0)
        rng = np.random.default_rng(0)
        for _ in range(plies):
            self.observation_of(position, 0)
            if self.returns_of(position) is not None:
                return
            self.mover_of(position)
            outcomes = self.outcomes_of(position, int(rng.choice(self.legal_actions_of(position))))
            _, position = outcomes[rng.integers(len(outcomes))]

    def _compile_error(self, methods: Mapping[str, Any], error: Exception) -> GamesenvError:
        """Compile the methods one at a time, to find the one that caused `error`."""
        position = numba.typeof(self.start_position(0))
        for name, kernel in methods.items():
            try:
                backend.for_pointer(_caller_of(name, kernel), (position, numba.int64))
            except Exception as own_error:
                return failures.compile_error(own_error, getattr(self.family, name), self._translator.functions)
        self._try_in_python(self.ply_limit)
        return failures.answer_error(error, self.family)

    @cached_property
    def simulator(self) -> CompiledSimulator:
        return _Simulator(self)

    def position_in(self, row: Row) -> NDArray[Any]:
        """Return a copy of the user's position in a row."""
        shape, dtype = self.layout
        return row[HEADER : self.plies_word].view(dtype)[: np.prod(shape, dtype=int)].reshape(shape).copy()

    def row_of(self, position: NDArray[Any]) -> Row:
        """Return the row of a game that starts in `position`."""
        row = np.zeros(self._words, np.uint64)
        row[HEADER : self.plies_word].view(self.layout.dtype)[: position.size] = position.ravel()
        returns = self.returns_of(position)
        if returns is None:
            row[MOVER] = self.mover_of(position)
            return row
        for seat, value in enumerate(returns):
            set_return(row, seat, value)
        if self.has_margin:
            set_margin(row, float(self.margin_of(position, returns)))
        return row

    def start_row(self, secret: int) -> Row:
        return self.row_of(self.start_position(secret))

    def state_at(self, row: Row, history: tuple[str, ...] = ()) -> State:
        return CompiledState(self, row, history)

    def format_row(self, row: Row) -> str:
        return as_text(self.position_in(row))

    def final_margin(self, row: Row) -> float:
        return int(stored_margin(row, row.item(MOVER)))

    def transform_row(self, row: Row, symmetry: int) -> Row:
        image = self.row_of(self.transform_of(self.position_in(row), symmetry))
        image[SECRET] = row[SECRET]
        if row[RESULT]:
            image[:HEADER] = row[:HEADER]
            image[self.plies_word + 1 :] = row[self.plies_word + 1 :]
        return image


class CompiledState(State):
    """A state of a `CompiledGame`. Like an interpreted state, it equals another whatever number of plies they took."""

    __slots__ = ()
    _game: CompiledGame

    @property
    def position(self) -> NDArray[Any]:
        """A copy of the user's position."""
        return self._game.position_in(self._row)

    @property
    def cut_short(self) -> bool:
        """True if the limit on plies has ended the game."""
        return bool(self._row[RESULT] == DRAWN)

    @property
    def plies_left(self) -> int:
        return self._game.ply_limit - int(self._row[self._game.plies_word])

    def _identity(self) -> Hashable:
        return self._row[HEADER : self._game.plies_word].tobytes(), self._done and self.returns


class _Simulator(CompiledSimulator):
    game: CompiledGame

    def __init__(self, game: CompiledGame) -> None:
        super().__init__(game)
        self.position_words = HEADER, game.plies_word

    @cached_property
    def rules(self) -> Rules:
        if not self.game.has_heuristic:
            self.game.params.view(np.float64)[USUAL_RETURN] = usual_return(self.game)
        return super().rules

    def cut_short(self, rows: Rows) -> Flags:
        drawn: Flags = rows[:, RESULT] == DRAWN
        return drawn

    def plies_left(self, rows: Rows) -> Ints:
        return self.game.ply_limit - rows[:, self.game.plies_word].astype(np.int64)


@lru_cache(maxsize=256)
def _compiled_if_possible(game: InterpretedGame) -> CheckedRules:
    return CompiledGame(game.family, game.name, game.defaults, game.options) if game.layout else game


def game_of(family: type[PythonGame], name: str, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> CheckedRules:
    """Return the game for a `PythonGame` class and its options: a compiled one if its positions are arrays."""
    game = InterpretedGame(family, name, defaults, given)
    return _compiled_if_possible(game) if game.definition.compiled and BACKEND_NAME != "uncompiled" else game
