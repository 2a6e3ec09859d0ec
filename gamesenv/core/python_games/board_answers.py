"""The validation of what `PythonGame.board` returns."""

from collections import Counter
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from gamesenv.core.drawing import grid
from gamesenv.core.drawing.grid import HOLE, MOST_FILES, Board, Piece
from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game.game import Game
from gamesenv.core.game.random_games import Ply
from gamesenv.core.python_games.grid_view import MOSTLY, Reader

_LONGEST_LABEL = 4


def _error(game: Game, problem: str) -> GamesenvError:
    return GamesenvError(f"{game}: board {problem}. If this method is not meant for drawing, rename it.")


def _is_integer(value: object) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def _piece(game: Game, given: Any) -> Piece | None:
    seat, label = given if isinstance(given, tuple) and len(given) == 2 else (given, "")
    if isinstance(given, str):
        seat, label = None, "" if given == "." else given
    label = str(label) if _is_integer(label) else label
    is_seat = seat is None or (_is_integer(seat) and -1 <= seat < game.num_players)
    if not is_seat or not isinstance(label, str) or len(label) > _LONGEST_LABEL or not label.isprintable():
        raise _error(
            game,
            f"gave {short_repr(given)} for a cell, which must be -1 or None if it is empty, a seat from 0 to "
            f"{game.num_players - 1}, a label of up to {_LONGEST_LABEL} characters, or a tuple of a seat and a label",
        )
    if seat is None or seat == -1:
        return Piece(None, str(label)) if label else None
    return Piece(int(seat), label.strip())


def checked_board(game: Game, given: Any, like: Board | None = None) -> Board:
    """Convert an answer of `PythonGame.board` to a `Board`, which must have the size of `like` if that is given.

    Raises:
        GamesenvError: The answer is not a rectangle of valid cells.
    """
    rows = given.tolist() if isinstance(given, np.ndarray) else given
    has_rows = isinstance(rows, list | tuple) and all(isinstance(row, Sequence | np.ndarray) for row in rows)
    widths = {len(row) for row in rows} if has_rows else set()
    if len(widths) != 1 or not 1 <= min(widths) <= MOST_FILES:
        rule = f"must give a 2-D array, or a list of rows that all have the same 1 to {MOST_FILES} cells"
        raise _error(game, f"{rule}, but it gave {short_repr(rows)}")
    if like and (len(rows), len(rows[0])) != (len(like), len(like[0])):
        sizes = f"{len(like)}x{len(like[0])} at the start and {len(rows)}x{len(rows[0])} later"
        raise _error(game, f"must keep its size, but it has {sizes}")
    return tuple(tuple(_piece(game, cell) for cell in row) for row in rows)


def check_owners(game: Game, read: Reader, plies: Sequence[Ply]) -> None:
    """Refuse a board that evidently uses 0 for an empty cell, because it would be drawn with the wrong owners.

    Raises:
        GamesenvError: Seat 0 starts on every cell, or nearly all moves of a seat make pieces of another seat.
    """
    moves: Counter[int] = Counter()
    foreign: Counter[int] = Counter()
    for ply in plies:
        mover = ply.before.mover
        changed = grid.changes(read(ply.before), read(ply.after)).values()
        moves[mover] += 1
        foreign[mover] += any(new and not new.label and new.seat != mover for _, new in changed)
    is_all_zero = {piece for _, piece in grid.cells_of(read(game.new(0)))} - {HOLE} == {Piece(0)}
    if is_all_zero or any(foreign[seat] >= MOSTLY * count for seat, count in moves.items()):
        raise _error(game, "seems to give the wrong owners: 0 means a piece of seat 0, and an empty cell is -1 or None")
