"""Hex as a game of your own, with nothing but its rules and a symmetry. Importing this file registers `Hex-v0`.

gamesenv --games train/scripts/hex.py solve Hex --option size=4
gamesenv --games train/scripts/hex.py train alphazero Hex

A position is a row of 64-bit words: the common header, and then a bitboard of each seat's stones. Seat 1 sees and
plays the board transposed, so each seat tries to join the top and the bottom of its own bitboard.
"""

import numpy as np

import gamesenv
from gamesenv.games import kit
from gamesenv.games.kit import HEADER, MOVER, RESULT, Bits, int64

STONES = HEADER
SIZE, NOT_FIRST_COLUMN, NOT_LAST_COLUMN = range(3)


@kit.inline
def transposed(params, cell):
    size = int64(params[SIZE])
    return cell % size * size + cell // size


@kit.kernel
def legal(params, row, actions):
    mover = int64(row[MOVER])
    count = 0
    for cell in range(int64(params[SIZE]) ** 2):
        if not kit.has(row[STONES + mover], cell) and not kit.has(row[STONES + 1 - mover], transposed(params, cell)):
            actions[count] = cell
            count += 1
    return count


@kit.kernel
def apply(params, row, action):
    mover = int64(row[MOVER])
    size = params[SIZE]
    row[STONES + mover] |= kit.bit(action)
    row[MOVER] = 1 - mover
    group = Bits(0)
    grown = kit.bit(action)
    while grown != group:
        group = grown
        right = group << Bits(1) & params[NOT_FIRST_COLUMN]
        left = group >> Bits(1) & params[NOT_LAST_COLUMN]
        grown = (group | right | left | (group | left) << size | (group | right) >> size) & row[STONES + mover]
    if kit.lowest(group) < int64(size) and group >> size * (size - Bits(1)):
        row[RESULT] = kit.won_by(mover)


@kit.kernel
def observe(params, row, seat, observation):
    cells = int64(params[SIZE]) ** 2
    for cell in range(cells):  # The first plane has the observer's stones, the second the opponent's.
        observation[cell] = kit.has(row[STONES + seat], cell)
        observation[cells + cell] = kit.has(row[STONES + 1 - seat], transposed(params, cell))


class Hex(kit.Game):
    """The players take turns to place a stone. X wins by joining the top and the bottom, and O the two sides."""

    OPTIONS = (kit.Option("size", range(2, 9), "Cells along an edge"),)
    kernels = kit.Kernels(legal, apply, observe)

    def configure(self):
        self.size = size = self.options["size"]
        self.num_actions = size**2
        self.observation_shape = (2, size, size)
        off_columns = [sum(1 << cell for cell in range(size**2) if cell % size != column) for column in (0, size - 1)]
        self.params = np.array([size, *off_columns], np.uint64)
        cells = np.arange(size**2)
        self.symmetries = tuple(kit.Symmetry(np.r_[turn, turn + size**2], turn) for turn in (cells, cells[::-1]))

    def transform_row(self, row, index):
        if index:  # Symmetry 1 rotates the board by 180 degrees.
            row[STONES:] = [int(f"{stones:0{self.size**2}b}"[::-1], 2) for stones in row[STONES:]]
        return row

    def start_row(self, secret):
        return np.zeros(STONES + 2, np.uint64)

    def name_moves(self, seat):
        names = np.array([[f"{letter}{line + 1}" for letter in "abcdefgh"[: self.size]] for line in range(self.size)])
        return (names.T if seat else names).ravel().tolist()

    def diagram(self, state):
        first, second = state.observation(0).astype(int)
        lines = [" ".join(".XO"[owner] for owner in line) for line in first + 2 * second]
        numbered = [f"{' ' * index}{index + 1} {line}" for index, line in enumerate(lines)]
        return "\n".join([" " + " ".join("abcdefgh"[: self.size]), *numbered])


gamesenv.register("Hex", Hex, size=7)
