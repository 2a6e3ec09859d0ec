"""`GridView`, which derives a game's diagram, picture and click marks from what stands on each cell."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import chain, islice

import numpy as np

from gamesenv.core.drawing import grid
from gamesenv.core.drawing.buttons import Button, ButtonArea, columns_for
from gamesenv.core.drawing.grid import Board, Coordinates, Squares
from gamesenv.core.drawing.grid_drawing import MARGIN, GridDrawing
from gamesenv.core.drawing.shapes import Picture
from gamesenv.core.game.game import Game
from gamesenv.core.game.random_games import Ply, random_plies
from gamesenv.core.game.state import OUTCOME_MARK, State

Reader = Callable[[State], Board]
MOSTLY = 0.9
"""The share of sample plies that must agree with a conclusion. The others allow for a game's special moves."""
_SAMPLE_GAMES = 40
_SAMPLE_PLIES = 400
_PLIES_A_GAME = 100
_PLIES_BETWEEN_COUNTS = 11
"""The buttons are counted only in every so many sample positions, because that plays each of their legal moves."""
_MOST_BUTTON_ROWS = 4
_CACHED_POSITIONS = 2048
"""The number of positions whose marks are kept. A page asks for those of the whole game at every move."""


def sample_plies(game: Game) -> list[Ply]:
    """Return the plies of a few random games. Every call gives the same games."""
    rng = np.random.default_rng(0)
    games = (islice(random_plies(game.new(rng), rng), _PLIES_A_GAME) for _ in range(_SAMPLE_GAMES))
    return list(islice(chain.from_iterable(games), _SAMPLE_PLIES))


def with_note(status: str, note: str) -> str:
    """Return the line below a picture: the status, and the note in parentheses if there is one."""
    return f"{status} ({note})" if note else status


def _last_move(state: State) -> str:
    return state.history[-1].partition(OUTCOME_MARK)[0] if state.history else ""


def _misfits(read: Reader, coordinates: Coordinates, plies: Sequence[Ply]) -> list[Ply]:
    """Return the plies whose move is named after cells of which none changed, or that evidently used other cells."""
    misfits = []
    for ply in plies:
        before = read(ply.before)
        after = read(ply.after)
        named = coordinates.squares(_last_move(ply.after))
        if changed := grid.changes(before, after):
            effect = grid.squares_by_effect(before, after, ply.before.mover)
            is_other_move = bool(named and named.origin and effect and effect.origin and effect != named)
            if not named or is_other_move or not any(cell in changed for cell in named):
                misfits.append(ply)
    return misfits


class GridView:
    """The appearance of a game whose positions are pieces on a grid.

    A move that is named after its cells, such as "c3" or "b2b3", is marked there. Any other move is marked where it
    evidently changes the board. Moves that a click could not tell apart get buttons.

    Args:
        game: The game to show.
        readers: Functions that return the board of a state, in order of preference. The first one whose cells fit the
            names of the moves is used.
        plies: The game's `sample_plies`.
        note: A function that returns a few words about what the board does not show, or an empty string.

    Attributes:
        misnamed: A sample ply whose name does not fit the board, if the names fit under no numbering of the ranks. The
            names are then not used, and no coordinates are drawn.
    """

    def __init__(
        self, game: Game, readers: Sequence[Reader], plies: Sequence[Ply], note: Callable[[State], str]
    ) -> None:
        self._game = game
        self._samples = [ply.before for ply in plies[::_PLIES_BETWEEN_COUNTS]]
        self._note = note
        self._names = set(chain.from_iterable(game.moves))
        self._read, self._coordinates, self.misnamed = self._fitted(readers, plies)
        self._drawing = GridDrawing(self._coordinates, game.seat_names, shows_coordinates=self.misnamed is None)
        self._marked = lru_cache(_CACHED_POSITIONS)(self._find_marks)

    def _fitted(self, readers: Sequence[Reader], plies: Sequence[Ply]) -> tuple[Reader, Coordinates, Ply | None]:
        """Return the reader and the coordinates that fit the moves' names best, and the value of `misnamed`."""
        named = [ply for ply in plies if grid.names_cells(_last_move(ply.after))]
        start = self._game.new(0)
        tried = []
        for read in readers:
            usual = Coordinates.for_moves(read(start), self._names)
            for coordinates in (usual, usual.upside_down()):
                misfits = _misfits(read, coordinates, named)
                if not misfits:
                    return read, coordinates, None
                tried.append((misfits, read, coordinates))
        misfits, read, coordinates = min(tried, key=lambda each: len(each[0]))
        if len(misfits) <= (1 - MOSTLY) * len(named):
            return read, coordinates, None
        return tried[0][1], tried[0][2], misfits[0]

    def _squares_by_name(self, move: str) -> Squares | None:
        return None if self.misnamed else self._coordinates.squares(move)

    def _squares_by_effect(self, state: State, board: Board, action: int) -> Squares | None:
        """Return the squares that an action evidently uses, whatever its chance outcome."""
        found = {grid.squares_by_effect(board, self._read(after), state.mover) for _, after in state.chances(action)}
        return found.pop() if len(found) == 1 else None

    def _find_marks(self, state: State) -> dict[str, Squares]:
        """Return the squares of each legal move that a click on the board can tell from all the others."""
        board = self._read(state)
        moves = dict(zip(state.legal_moves(), state.legal_actions(), strict=True))
        found = {
            move: self._squares_by_name(move) or self._squares_by_effect(state, board, action)
            for move, action in moves.items()
            if move != "pass"
        }
        uses = Counter(found.values())
        unique = {move: squares for move, squares in found.items() if squares and uses[squares] == 1}
        origins = {squares.origin for squares in unique.values()}
        return {move: squares for move, squares in unique.items() if squares.origin or squares.target not in origins}

    def _unmarked(self, state: State) -> list[str]:
        marked = self._marked(state)
        return [move for move in state.legal_moves() if move not in marked]

    @cached_property
    def _buttons(self) -> ButtonArea:
        """The area for buttons. It has no rows if the names show that every move will have a mark."""
        left = MARGIN - 0.1
        width = self._drawing.width - 2 * left
        placed = {squares for squares in map(self._squares_by_name, self._names) if squares}
        if len(placed) == len(self._names) and len({squares.origin is None for squares in placed}) == 1:
            return ButtonArea(left, self._drawing.bottom, width, rows=0)
        most = max([1, *(len(self._unmarked(state)) for state in self._samples)])
        rows = min(math.ceil(most / columns_for(width, self._names)), _MOST_BUTTON_ROWS)
        return ButtonArea(left, self._drawing.bottom, width, rows)

    def label(self, state: State, move: str) -> str:
        """Return the name that the cells of a legal move give it, such as "b2b3", or `move` if it has no mark."""
        squares = self._marked(state).get(move)
        return self._coordinates.move_name(squares) if squares else move

    def diagram(self, state: State) -> str:
        """Return the board of `state` as text."""
        return f"{self._drawing.diagram(self._read(state))}\n{self._note(state)}".rstrip()

    def picture(self, state: State) -> Picture:
        """Return the board of `state` as shapes, with a mark or a button for each legal move."""
        board = self._read(state)
        drawn = [
            *self._drawing.board(board, self._squares_by_name(_last_move(state)) or ()),
            *self._drawing.marks(board, state.mover, self._marked(state)),
            *self._drawing.status(with_note(state.status(), self._note(state)), None if state.done else state.mover),
            *self._buttons.packed(Button(move, move) for move in self._unmarked(state)),
        ]
        return Picture(self._drawing.width, self._buttons.bottom + 0.1, tuple(drawn))
