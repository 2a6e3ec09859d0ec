"""Connect Four as a game of your own. Importing this file registers `ConnectFour-v0`.

python train/scripts/connect_four.py
gamesenv --games train/scripts/connect_four.py play ConnectFour

A position is a row of 64-bit words: the common header, and then a bitboard of each seat's discs. A column takes
`height + 1` bits, from the bottom up. Its spare top bit keeps a line from running on into the next column.
"""

import numpy as np

import gamesenv
from gamesenv.games import kit
from gamesenv.games.kit import HEADER, MOVER, RESULT, Bits, int64

DISCS = HEADER
WIDTH, HEIGHT = range(2)


@kit.inline
def cell(params, column, level):
    return column * (int64(params[HEIGHT]) + 1) + level


@kit.kernel
def legal(params, row, actions):
    count = 0
    for column in range(int64(params[WIDTH])):
        if not kit.has(row[DISCS] | row[DISCS + 1], cell(params, column, int64(params[HEIGHT]) - 1)):
            actions[count] = column
            count += 1
    return count


@kit.kernel
def apply(params, row, action):
    mover = int64(row[MOVER])
    height = int64(params[HEIGHT])
    level = 0
    while kit.has(row[DISCS] | row[DISCS + 1], cell(params, action, level)):
        level += 1
    row[DISCS + mover] |= kit.bit(cell(params, action, level))
    row[MOVER] = 1 - mover
    if kit.popcount(row[DISCS] | row[DISCS + 1]) == int64(params[WIDTH]) * height:
        row[RESULT] = kit.DRAWN
    for step in (1, height, height + 1, height + 2):  # Vertical, diagonal, horizontal, diagonal.
        pairs = row[DISCS + mover] & (row[DISCS + mover] >> Bits(step))
        if pairs & (pairs >> Bits(2 * step)):
            row[RESULT] = kit.won_by(mover)


@kit.kernel
def observe(params, row, seat, observation):
    width = int64(params[WIDTH])
    height = int64(params[HEIGHT])
    for index in range(len(observation)):  # The first plane has the observer's discs, the second the opponent's.
        plane = index // (width * height)
        level = index // width % height
        column = index % width
        observation[index] = kit.has(row[DISCS + (seat ^ plane)], cell(params, column, level))


class ConnectFour(kit.Game):
    OPTIONS = (kit.Option("width", range(4, 9), "Columns"), kit.Option("height", range(4, 8), "Rows"))
    kernels = kit.Kernels(legal, apply, observe)

    def configure(self):
        self.width = self.options["width"]
        self.height = self.options["height"]
        self.num_actions = self.width
        self.observation_shape = (2, self.height, self.width)
        self.params = np.array([self.width, self.height], np.uint64)
        cells = np.arange(2 * self.height * self.width).reshape(-1, self.width)
        columns = np.arange(self.width)
        self.symmetries = tuple(kit.Symmetry(cells[:, order].ravel(), order) for order in (columns, columns[::-1]))

    def transform_row(self, row, index):
        """Apply symmetry number `index` to a position. Symmetries are optional, but help training and solving."""
        bits = self.height + 1
        for word in (DISCS, DISCS + 1):
            columns = [
                int(row[word]) >> column * bits & (1 << bits) - 1 for column in self.symmetries[index].actions.tolist()
            ]
            row[word] = sum(discs << column * bits for column, discs in enumerate(columns))
        return row

    def start_row(self, secret):
        return np.zeros(DISCS + 2, np.uint64)

    def name_moves(self, seat):
        return [str(column + 1) for column in range(self.width)]

    def _owners(self, state):
        """Return the board from the top row down, with 0 for an empty cell and 1 + the seat for a disc."""
        red, blue = state.observation(0).astype(int)
        return (red + 2 * blue)[::-1]

    def diagram(self, state):
        return "\n".join([*(" ".join(".XO"[o] for o in line) for line in self._owners(state)), " ".join(self.moves[0])])

    def picture(self, state):
        """Describe the board as shapes. This is optional: without it, the text diagram is drawn."""
        shapes = [kit.Rect(0.2, 1.0, self.width + 0.2, self.height + 0.2, "#27303a", 0.2)]
        for (line, column), owner in np.ndenumerate(self._owners(state)):
            shapes.append(kit.Circle(column + 0.8, line + 1.6, 0.42, ("#f6f3ec", *kit.SEAT_COLOURS)[owner]))
            shapes.append(kit.Text(column + 0.8, line + 1.6, " XO"[owner], 0.4, "#ffffff"))
        for move in state.legal_moves():
            shapes.append(kit.Circle(int(move) - 0.2, 0.55, 0.2, kit.SEAT_COLOURS[state.mover], move=move))
        return kit.Picture(self.width + 0.6, self.height + 1.4, tuple(shapes))


gamesenv.register("ConnectFour", ConnectFour, width=7, height=6)

if __name__ == "__main__":
    gamesenv.check_game("ConnectFour")
    print("On 4x4, perfect play gives", gamesenv.solve(gamesenv.load("ConnectFour", width=4, height=4).new()).value)
    for standing in gamesenv.tournament(["random", "alphabeta:4", "mcts:1000"], "ConnectFour", games=20).standings:
        print(f"{standing.player}: {standing.elo:+.0f} Elo")
