"""Tricolore, a variant of Othello in which every disc is red or blue on one side and white on the other.

A disc that is placed colour side up encloses runs of discs that do not show the mover's colour, and these are flipped.
On 6x6, which the code calls the table game, a disc may also be placed white side up. It then encloses runs of coloured
discs against any white disc. Only discs that show a colour count for the score. On 5x5 the centre disc starts white,
and chance picks its owner.

A row holds the header and then six bitboards: the discs that show RED, BLUE and WHITE, the white discs that are known
to have BLUE_BACKS, and the cells where the mover can place COLOUR_UP and WHITE_UP. Until the centre disc is flipped,
its owner is stored only in SECRET.

In a position's text, X and O are discs that show red and blue, x and o are white discs with those backs, and ? is the
centre disc before it is flipped.
"""

from functools import cached_property
from types import MappingProxyType

import numpy as np

from gamesenv.core.drawing import shapes
from gamesenv.core.drawing.shapes import Circle, Rect, Shape
from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game
from gamesenv.core.game.options import Option
from gamesenv.core.game.solver_support import Scoring
from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import ONE, ZERO, Bits, bit, int64, nth_set_bit, popcount, random_below, unpack_bits
from gamesenv.core.simulator.chance import draw_outcome
from gamesenv.core.simulator.kernel_table import Kernels
from gamesenv.core.simulator.rows import (
    DRAWN,
    HEADER,
    MOVER,
    RESULT,
    SECRET,
    Floats,
    Ints,
    Mask,
    Observation,
    Row,
    won_by,
)
from gamesenv.games.discs import features as disc_features
from gamesenv.games.discs import lines
from gamesenv.games.discs.game import DiscGame, bitboard
from gamesenv.games.discs.lines import CORNERS, SIZE, VARIANT, enclosed, fill_plane, list_cells, placements

RED, BLUE, WHITE, BLUE_BACKS, COLOUR_UP, WHITE_UP, WORDS = range(HEADER, HEADER + 7)
TABLE_GAME = Bits(1)
"""The flag in `params[VARIANT]` for the 6x6 rules, which allow placing a disc white side up."""
HIDE_BACKS = Bits(2)
"""The flag in `params[VARIANT]` that keeps the owners of white discs out of the observation."""
_CENTRE = 12
_EVEN_ODDS = 0.5, 0.5


@inline
def _cells(params: Row) -> int:
    return int64(params[SIZE] * params[SIZE])


@inline
def _pass_action(params: Row) -> int:
    return _cells(params) * (2 if params[VARIANT] & TABLE_GAME else 1)


@inline
def _colour_up(params: Row, row: Row, seat: int) -> Bits:
    """Return the cells where `seat` can place a disc colour side up."""
    return placements(params, row[RED + seat], row[BLUE - seat] | row[WHITE])


@inline
def update_moves_and_result(params: Row, row: Row) -> None:
    """Compute the row's COLOUR_UP and WHITE_UP from its discs, and set its RESULT if the game is over."""
    mover = int64(row[MOVER])
    red = row[RED]
    blue = row[BLUE]
    table_game = params[VARIANT] & TABLE_GAME != ZERO
    row[COLOUR_UP] = _colour_up(params, row, mover)
    row[WHITE_UP] = placements(params, row[WHITE], red | blue) if table_game else ZERO
    stuck = not (row[COLOUR_UP] | row[WHITE_UP]) and not _colour_up(params, row, 1 - mover)
    if stuck or (table_game and (red == ZERO or blue == ZERO)):
        lead = popcount(red) - popcount(blue)
        row[RESULT] = DRAWN if lead == 0 else won_by(0 if lead > 0 else 1)


@inline
def _turn_over(row: Row, turned: Bits) -> None:
    """Flip the discs `turned` in place. Flipping the centre disc for the first time reveals the secret."""
    if row[SECRET] and turned & bit(_CENTRE):
        row[BLUE_BACKS] |= Bits(draw_outcome(row, _EVEN_ODDS)) << Bits(_CENTRE)
        row[SECRET] = ZERO
    blue_discs = (row[BLUE] | row[BLUE_BACKS]) & turned
    row[RED] ^= turned ^ blue_discs
    row[BLUE] ^= blue_discs
    row[BLUE_BACKS] ^= blue_discs
    row[WHITE] ^= turned


@kernel
def legal(params: Row, row: Row, actions: Ints) -> int:
    actions[0] = _pass_action(params)  # The first placement, if there is one, overwrites the pass.
    count = list_cells(row[COLOUR_UP], 0, actions, 0)
    return max(list_cells(row[WHITE_UP], _cells(params), actions, count), 1)


@kernel
def mask(params: Row, row: Row, marks: Mask) -> None:
    unpack_bits(marks, 0, _cells(params), row[COLOUR_UP])
    if params[VARIANT] & TABLE_GAME:
        unpack_bits(marks, _cells(params), _cells(params), row[WHITE_UP])
    marks[_pass_action(params)] = not row[COLOUR_UP] | row[WHITE_UP]


@kernel
def apply(params: Row, row: Row, action: int) -> None:
    mover = int64(row[MOVER])
    cells = _cells(params)
    if action < cells:
        _turn_over(row, enclosed(params, row[RED + mover], row[BLUE - mover] | row[WHITE], action))
        row[RED + mover] |= bit(action)
    elif action != _pass_action(params):
        _turn_over(row, enclosed(params, row[WHITE], row[RED] | row[BLUE], action - cells))
        row[WHITE] |= bit(action - cells)
        row[BLUE_BACKS] |= Bits(mover) << Bits(action - cells)
    row[MOVER] ^= ONE
    update_moves_and_result(params, row)


@kernel
def odds(params: Row, row: Row, action: int, written: Floats) -> int:
    """Give two outcomes to the move that first turns the centre disc, which happens only on the 5x5 board."""
    mover = int64(row[MOVER])
    is_placement = action < _cells(params)
    turned = enclosed(params, row[RED + mover], row[BLUE - mover] | row[WHITE], action) if is_placement else ZERO
    if row[SECRET] and turned & bit(_CENTRE):
        written[0], written[1] = _EVEN_ODDS
        return 2
    written[0] = 1.0
    return 1


@kernel
def sample(params: Row, row: Row, random: Bits) -> int:
    coloured = popcount(row[COLOUR_UP])
    white = popcount(row[WHITE_UP])
    if coloured + white == 0:
        return _pass_action(params)
    pick = random_below(random, coloured + white)
    if pick < coloured:
        return nth_set_bit(row[COLOUR_UP], pick)
    return _cells(params) + nth_set_bit(row[WHITE_UP], pick - coloured)


@kernel
def observe(params: Row, row: Row, seat: int, observation: Observation) -> None:
    cells = _cells(params)
    known = row[WHITE] & ~bit(_CENTRE) if row[SECRET] else row[WHITE]
    if params[VARIANT] & HIDE_BACKS:
        known = ZERO
    fill_plane(observation, seat, cells, row[RED])
    fill_plane(observation, 1 - seat, cells, row[BLUE])
    fill_plane(observation, 2, cells, row[WHITE])
    fill_plane(observation, 3 + seat, cells, known & ~row[BLUE_BACKS])
    fill_plane(observation, 4 - seat, cells, known & row[BLUE_BACKS])


@kernel
def heuristic(params: Row, row: Row, seat: int) -> float:
    """Estimate the position for `seat` from coloured discs, corners and mobility, without using any disc's back."""
    own = row[RED + seat]
    other = row[BLUE - seat]
    points = 2.0 * (popcount(own) - popcount(other))
    points += 6.0 * (popcount(own & params[CORNERS]) - popcount(other & params[CORNERS]))
    points += popcount(_colour_up(params, row, seat)) - popcount(_colour_up(params, row, 1 - seat))
    return points / (abs(points) + 20.0)


@kernel
def remaining(params: Row, row: Row) -> int:
    """Return the number of empty cells."""
    return _cells(params) - popcount(row[RED] | row[BLUE] | row[WHITE])


@kernel
def finish(params: Row, row: Row, alpha: int, beta: int) -> int:
    """Return the mover's lead in discs that show a colour, which is its score in a finished position."""
    mover = int64(row[MOVER])
    return popcount(row[RED + mover]) - popcount(row[BLUE - mover])


@kernel
def promise(params: Row, row: Row) -> int:
    """Return the solver's move-ordering score, from the mover's lead in discs and its mobility."""
    return 2 * finish(params, row, int64(0), int64(0)) + 3 * (popcount(row[COLOUR_UP]) + popcount(row[WHITE_UP]))


class Tricolore(DiscGame):
    """Tricolore on a 5x5 board with an unknown centre disc, or on 6x6 with moves that place white side up."""

    OPTIONS = (
        Option(
            "backs",
            ("remembered", "hidden", "open"),
            "Which white discs show their owner: those that a player could remember, none, or all",
        ),
        Option("centre", (0, 1), "The seat that owns the centre disc. By default it is random", optional=True),
    )
    kernels = Kernels(legal, apply, observe, sample, heuristic, mask, odds)
    secret_option = "centre"
    scoring = Scoring(remaining, promise, finish)
    features = disc_features.TRICOLORE
    endgame_empties = range(3, 10)
    seat_names = ("Red", "Blue")
    letters = MappingProxyType({**{letter: letter for letter in "XOxo?-"}, ".": "-"})
    felt = ("#8a7350", "#dcc9a3")

    def configure(self) -> None:
        self._table_game = self.size == 6  # In the table game a disc may also go white side up.
        self.start_odds = (1.0,) if self._table_game else _EVEN_ODDS
        self.most_outcomes = len(self.start_odds)
        self.num_actions = self.size**2 * (2 if self._table_game else 1) + 1
        self.observation_shape = (5, self.size, self.size)
        self.ways = ("Colour side up", "White side up") if self._table_game else ()
        variant = TABLE_GAME if self._table_game else ZERO
        if self.options["backs"] == "hidden":
            variant |= HIDE_BACKS
            self.needs_memory = True
        self.params = lines.geometry(self.size, int(variant))

    def start_row(self, secret: int) -> Row:
        return self._starts[secret].copy()

    @cached_property
    def _starts(self) -> list[Row]:
        if self._table_game:
            board = self.board_with(c3="X", d4="X", d3="O", c4="O")
        else:
            board = self.board_with(b3="X", c4="X", c2="O", d3="O", c3="?")
        return [self.build_row(board, 0, secret) for secret in range(len(self.start_odds))]

    def build_row(self, cells: str, mover: int, secret: int) -> Row:
        may_be_unknown = 0 if self._table_game else 1 << _CENTRE
        if bitboard(cells, "?") & ~may_be_unknown:
            raise GamesenvError("Only c3 of Tricolore-5x5 can be '?'. Write other white discs as x or o.")
        if self.options["backs"] == "open":
            cells = cells.replace("?", "xo"[secret])
        row = np.zeros(WORDS, np.uint64)
        row[MOVER] = mover
        row[SECRET] = 1 + secret if "?" in cells else 0
        row[RED] = bitboard(cells, "X")
        row[BLUE] = bitboard(cells, "O")
        row[WHITE] = bitboard(cells, "xo?")
        row[BLUE_BACKS] = bitboard(cells, "o")
        update_moves_and_result(self.params, row)
        return row

    def cells(self, row: Row) -> str:
        cells = ["-"] * self.size**2
        for word, letter in ((RED, "X"), (BLUE, "O"), (WHITE, "x"), (BLUE_BACKS, "o")):
            bits = int(row[word])
            cells = [letter if bits >> cell & 1 else before for cell, before in enumerate(cells)]
        if row[SECRET]:
            cells[_CENTRE] = "?"
        return "".join(cells)

    def visible_cells(self, row: Row) -> str:
        cells = self.cells(row)
        return cells.replace("x", "?").replace("o", "?") if self.options["backs"] == "hidden" else cells

    @cached_property
    def on_the_table(self) -> Game:
        remembers = self.options["backs"] == "remembered"
        return Tricolore(self.name, self.defaults, {**self.options, "backs": "hidden"}) if remembers else self

    def way_of(self, move: str) -> int:
        return int(move.endswith("w"))

    def name_moves(self, seat: int) -> list[str]:
        return [*self.cell_names, *(name + "w" for name in self.cell_names if self._table_game), "pass"]

    def disc(self, x: float, y: float, radius: float, letter: str) -> list[Shape]:
        """Return a disc's shapes. Red has a dot and blue has a square, so that colour is not the only cue."""
        red, blue = shapes.SEAT_COLOURS[:2]
        fill = {"X": red, "O": blue}.get(letter, "#fdfcf9")
        drawn: list[Shape] = [Circle(x, y, radius, fill)]
        mark = radius * 0.24
        if letter in "Xx":
            drawn.append(Circle(x, y, mark, red if letter == "x" else "#eb8f8a"))
        elif letter in "Oo":
            mark *= 0.9
            drawn.append(Rect(x - mark, y - mark, 2 * mark, 2 * mark, blue if letter == "o" else "#86ace0"))
        return drawn

    def describe_rules(self) -> str:
        shared = (
            "Every disc has its owner's colour, red or blue, on one side, and is white on the other. On your turn, "
            "place a disc with your colour up. It must trap a straight line of discs between itself and another disc "
            "that shows your colour. The trapped discs are turned over. A red or blue disc becomes white, and a "
            "white disc becomes red or blue again."
        )
        if self._table_game:
            own = (
                "You may instead place your disc white side up. It must then trap red or blue discs between itself "
                "and another white disc. The game ends at once if a colour no longer shows anywhere."
            )
        elif self.options["backs"] == "open":
            own = "Chance picks the owner of the white disc in the centre."
        else:
            own = "Nobody knows who owns the white disc in the centre until it is turned."
        return (
            f"{shared} {own} If you cannot place a disc, you pass, and if neither side can, the game ends. "
            "Whoever then shows more discs of their colour wins. White discs do not count."
        )

    def describe_observation(self) -> list[tuple[str, str]]:
        planes = [
            "Discs that show the observer's colour",
            "Discs that show the other colour",
            "Discs that show white",
            "White discs known to be the observer's",
            "White discs known to be the other side's",
        ]
        return [(str(plane), meaning) for plane, meaning in enumerate(planes)]

    def describe_actions(self) -> list[tuple[range, str]]:
        cells = self.size**2
        last = self.num_actions - 1
        kinds = [
            (range(cells), f"Place colour side up on cell `row * {self.size} + column`"),
            (range(cells, last), f"Place white side up on cell `action - {cells}`"),
            (range(last, last + 1), "Pass"),
        ]
        return [kind for kind in kinds if kind[0]]
