"""A game's final margin, scaled as networks and search trees store it.

In a lopsided position the winner is obvious, so the return says little. The margin tells all positions apart.
"""

from collections.abc import Callable
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
from numba import types

from gamesenv.core.game import Game
from gamesenv.core.game.solver_support import SCORE_LIMIT
from gamesenv.core.game.trials import usual_margin
from gamesenv.core.jit import allocating_kernel, inline, kernel, structs
from gamesenv.core.jit.bits import int64
from gamesenv.core.jit.interpreter import stands_in_for
from gamesenv.core.simulator.kernel_table import ROW
from gamesenv.core.simulator.rows import MOVER, Floats, Row, Rows, stored_margin

_FIELDS = {"finish": types.FunctionType(types.int64(ROW, ROW, types.int64, types.int64)), "unit": types.float64}


class Margins(structs.Struct):
    """A struct that gives compiled code a game's `Scoring.finish` and its `unit_of`."""

    finish: Callable[[Row, Row, int, int], int]
    unit: float


class _MarginsType(structs.StructType): ...


structs.define(Margins, _MarginsType, list(_FIELDS))


@allocating_kernel
def _new_margins(finish: Any, unit: float) -> Margins:
    return Margins(finish, unit)


@kernel
def _no_margin(params: Row, row: Row, alpha: int, beta: int) -> int:
    return 0


@kernel
def _stored_margin(params: Row, row: Row, alpha: int, beta: int) -> int:
    return int64(stored_margin(row, int64(row[MOVER])))


@inline
def final_margin(finish: Any, unit: float, params: Row, row: Row) -> float:
    """Return the mover's margin in a finished position: the score that `finish` gives, divided by `unit`."""
    return float(finish(params, row, np.int64(-SCORE_LIMIT), np.int64(SCORE_LIMIT)) / unit)


stands_in_for(final_margin)(cast(Any, final_margin).py_func)


@lru_cache(maxsize=16)
def unit_of(game: Game) -> float:
    """Return the score that counts as a margin of 1.

    With a `Scoring`, that is half the moves of a whole game. Otherwise it is twice the typical margin of random games.
    """
    if game.scoring:
        return max(game.scoring.remaining(game.params, game.new(seed=0).row), 2) / 2
    return max(2 * usual_margin(game), 1.0) if game.has_margin else 1.0


@lru_cache(maxsize=16)
def margins_of(game: Game) -> Margins:
    """Return the game's `Margins`. In a game without a margin, every margin is 0."""
    if not game.simulator.is_compiled:

        def of_state(params: None, row: Row, alpha: int, beta: int) -> float:
            return game.final_margin(row) if game.has_margin else 0

        return cast(Margins, SimpleNamespace(finish=of_state, unit=unit_of(game)))
    finish = game.scoring.finish if game.scoring else _stored_margin if game.has_margin else _no_margin
    margins: Margins = structs.with_pointers(_new_margins, _FIELDS, finish, unit_of(game))
    return margins


def final_margins(game: Game, rows: Rows) -> Floats:
    """Return `final_margin` for each row, shape (rows,). It is 0 for live rows, and in a game without a margin."""
    margins = np.zeros(len(rows))
    if game.has_margin:
        for index in np.flatnonzero(game.simulator.done(rows)):
            margins[index] = game.final_margin(rows[index]) / unit_of(game)
    return margins
