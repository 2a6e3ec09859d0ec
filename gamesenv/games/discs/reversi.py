"""Reversi on boards of 4x4, 6x6 and 8x8.

A placed disc must enclose a run of the other colour, which is then flipped. A player who cannot place a disc passes.
The game ends as soon as neither side can place one, and the side with more discs wins.

A row holds the header and then three bitboards: the mover's discs (OWN), the opponent's discs (OTHER), and the cells
where the mover can place (MOVES).
"""

from dataclasses import replace
from functools import cached_property
from types import MappingProxyType

import numpy as np

from gamesenv.core.drawing.shapes import Circle, Shape
from gamesenv.core.game.features import Features
from gamesenv.core.game.solver_support import Scoring
from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import ONE, Bits, bit, int64, nth_set_bit, popcount, random_below, unpack_bits
from gamesenv.core.simulator.kernel_table import Kernels
from gamesenv.core.simulator.rows import DRAWN, HEADER, MOVER, RESULT, Ints, Mask, Observation, Row, won_by
from gamesenv.games.discs import endgame, lines, search_features
from gamesenv.games.discs import features as disc_features
from gamesenv.games.discs.game import DiscGame, bitboard
from gamesenv.games.discs.lines import (
    BOARD,
    CORNERS,
    SIZE,
    around,
    beside_open_corners,
    enclosed,
    fill_plane,
    list_cells,
    placements,
)
from gamesenv.games.discs.stability import most_achievable, stable_edge_count

OWN, OTHER, MOVES, WORDS = range(HEADER, HEADER + 4)


@inline
def _pass_action(params: Row) -> int:
    return int64(params[SIZE] * params[SIZE])


@inline
def update_moves_and_result(params: Row, row: Row) -> None:
    """Compute the row's MOVES from its discs, and set its RESULT if neither side can place."""
    own = row[OWN]
    other = row[OTHER]
    row[MOVES] = placements(params, own, other)
    if not row[MOVES] and not placements(params, other, own):
        lead = popcount(own) - popcount(other)
        mover = int64(row[MOVER])
        winner = mover if lead > 0 else 1 - mover
        row[RESULT] = DRAWN if lead == 0 else won_by(winner)


@kernel
def legal(params: Row, row: Row, actions: Ints) -> int:
    actions[0] = _pass_action(params)  # The first placement, if there is one, overwrites the pass.
    return max(list_cells(row[MOVES], 0, actions, 0), 1)


@kernel
def mask(params: Row, row: Row, marks: Mask) -> None:
    unpack_bits(marks, 0, _pass_action(params), row[MOVES])
    marks[_pass_action(params)] = not row[MOVES]


@kernel
def apply(params: Row, row: Row, action: int) -> None:
    own = row[OWN]
    other = row[OTHER]
    if action != _pass_action(params):
        turned = enclosed(params, own, other, action)
        own |= turned | bit(action)
        other ^= turned
    row[OWN] = other
    row[OTHER] = own
    row[MOVER] ^= ONE
    update_moves_and_result(params, row)


@kernel
def sample(params: Row, row: Row, random: Bits) -> int:
    moves = row[MOVES]
    return nth_set_bit(moves, random_below(random, popcount(moves))) if moves else _pass_action(params)


@kernel
def observe(params: Row, row: Row, seat: int, observation: Observation) -> None:
    cells = int64(params[SIZE] * params[SIZE])
    movers_plane = seat ^ int64(row[MOVER])
    fill_plane(observation, movers_plane, cells, row[OWN])
    fill_plane(observation, 1 - movers_plane, cells, row[OTHER])


@kernel
def heuristic(params: Row, row: Row, seat: int) -> float:
    """Estimate the position for `seat` from mobility, corners, and a penalty for X-squares beside empty corners.

    The disc count matters only near the end. The result is strictly between -1 and 1.
    """
    own = row[OWN]
    other = row[OTHER]
    risky = beside_open_corners(params, own | other)
    points = 2.0 * (popcount(row[MOVES]) - popcount(placements(params, other, own)))
    points += 12.0 * (popcount(own & params[CORNERS]) - popcount(other & params[CORNERS]))
    points -= 5.0 * (popcount(own & risky) - popcount(other & risky))
    points += (popcount(own) - popcount(other)) * 2.0 / (1 + popcount(_empty(params, row)))
    return (points if seat == int64(row[MOVER]) else -points) / (abs(points) + 30.0)


@inline
def _empty(params: Row, row: Row) -> Bits:
    return Bits(params[BOARD] & ~(row[OWN] | row[OTHER]))


@kernel
def remaining(params: Row, row: Row) -> int:
    """Return the number of empty cells."""
    return popcount(_empty(params, row))


@kernel
def promise(params: Row, row: Row) -> int:
    """Return the solver's move-ordering score, which is higher if the mover stands better.

    Mobility has the most weight, because a move that leaves few replies has a small subtree.
    """
    own = row[OWN]
    other = row[OTHER]
    corners = params[CORNERS]
    empty = _empty(params, row)
    points = 8 * (popcount(row[MOVES]) + popcount(row[MOVES] & corners))
    points += 2 * (popcount(around(params, other) & empty) - popcount(around(params, own) & empty))
    points += 8 * (popcount(own & corners) - popcount(other & corners))
    if popcount(empty) > 9:
        risky = beside_open_corners(params, own | other)
        points -= 4 * popcount(placements(params, other, own)) + 6 * (popcount(own & risky) - popcount(other & risky))
    return points


@kernel
def lopsided_promise(params: Row, row: Row) -> int:
    """Return the move-ordering score for searches in which one side must win by nearly the whole board.

    That side has to flip almost every disc, so the disc count and the stable edge discs are added to `promise`.
    """
    own = row[OWN]
    other = row[OTHER]
    points = promise(params, row) + popcount(own) - popcount(other)
    if _pass_action(params) == 64:
        points += 6 * (stable_edge_count(own, other) - stable_edge_count(other, own))
    return points


@kernel
def finish(params: Row, row: Row, alpha: int, beta: int) -> int:
    """Return the mover's disc margin in a finished position."""
    return endgame.final_score(row[OWN], row[OTHER], _empty(params, row))


@kernel
def ending(params: Row, row: Row, alpha: int, beta: int) -> int:
    """Return a bound on the mover's final margin, from a null-window search at `beta`."""
    return endgame.bound(params, row[OWN], row[OTHER], beta)


@kernel
def ceiling(params: Row, row: Row, beta: int) -> int:
    """Return an upper bound on the mover's final margin, from the opponent's stable discs."""
    return most_achievable(params, row[OWN], row[OTHER], beta)


class Reversi(DiscGame):
    """Reversi (Othello) on a square board whose size is the last number in the game's name."""

    kernels = Kernels(legal, apply, observe, sample, heuristic, mask)
    scoring = Scoring(
        remaining, promise, finish, reach=9, ceiling=ceiling, lopsided_promise=lopsided_promise, ending=ending
    )
    endgame_empties = range(3, 15)
    seat_names = ("Black", "White")
    letters = MappingProxyType({"X": "X", "x": "X", "*": "X", "O": "O", "o": "O", "-": "-", ".": "-"})
    felt = ("#17553a", "#2c8a5f")

    def configure(self) -> None:
        self.num_actions = self.size**2 + 1
        self.observation_shape = (2, self.size, self.size)
        self.params = lines.geometry(self.size)
        self.gtp_size = self.size
        grid = np.arange(self.size**2).reshape(self.size, self.size)
        diagonals = (grid.diagonal(offset) for offset in range(self.size - 3))
        groups = [*grid[: self.size // 2], *diagonals, grid[:3, :3], grid[:2, :4]]
        size = search_features.PLANES * self.size**2 + search_features.TOTALS
        self.features = replace(
            disc_features.REVERSI,
            cell_groups=tuple(tuple(group.ravel().tolist()) for group in groups),
            for_search=Features(
                1, search_features.fill_position, size, search_features.fill_actions, search_features.KINDS
            ),
        )

    def start_row(self, secret: int) -> Row:
        return self._start.copy()

    @cached_property
    def _start(self) -> Row:
        side = "-" * (self.size // 2 - 1)
        empty_rows = side * self.size
        return self.build_row(f"{empty_rows}{side}OX{side}{side}XO{side}{empty_rows}", 0, 0)

    def build_row(self, cells: str, mover: int, secret: int) -> Row:
        row = np.zeros(WORDS, np.uint64)
        row[MOVER] = mover
        row[OWN] = bitboard(cells, "XO"[mover])
        row[OTHER] = bitboard(cells, "OX"[mover])
        update_moves_and_result(self.params, row)
        return row

    def cells(self, row: Row) -> str:
        black = int(row[OWN + row[MOVER]])
        white = int(row[OTHER - row[MOVER]])
        return "".join("-XO"[(black >> cell & 1) + 2 * (white >> cell & 1)] for cell in range(self.size**2))

    def name_moves(self, seat: int) -> list[str]:
        return [*self.cell_names, "pass"]

    def disc(self, x: float, y: float, radius: float, letter: str) -> list[Shape]:
        fill, outline = ("#1c1f24", "#3a3f47") if letter == "X" else ("#fbfaf6", "#c9c5b9")
        return [Circle(x, y, radius, fill, outline)]

    def describe_rules(self) -> str:
        return (
            f"Black and White take turns to place a disc on a board of {self.size} by {self.size}. Your new disc "
            "must trap a straight line of the opponent's discs between itself and another of your discs. The trapped "
            "discs change to your colour. If you cannot place a disc, you pass. The game ends when neither side can, "
            "and whoever has more discs wins."
        )

    def describe_observation(self) -> list[tuple[str, str]]:
        return [("0", "The observer's discs"), ("1", "The other side's discs")]

    def describe_actions(self) -> list[tuple[range, str]]:
        cells = self.size**2
        return [(range(cells), f"Place on cell `row * {self.size} + column`"), (range(cells, cells + 1), "Pass")]
