"""Breakthrough, a game in which pieces move from square to square.

gamesenv --games train/scripts/breakthrough.py train alphazero Breakthrough --minutes 3 --out runs/breakthrough
gamesenv --games train/scripts/breakthrough.py play Breakthrough --opponent runs/breakthrough
"""

import numpy as np

import gamesenv
from gamesenv.games import kit

EMPTY = -1


class Breakthrough(gamesenv.PythonGame):
    """A piece steps one square forward, straight or diagonally, and captures only diagonally.

    You win by reaching the far rank, or by capturing every opposing piece.
    """

    # A position holds the owner of each cell, from a1 on, and then the seat to move.
    # An action is 3 * cell + direction. Each seat counts the cells from its own side of the board.

    OPTIONS = (kit.Option("size", range(5, 9), "The number of cells along an edge"),)

    def __init__(self, size):
        self.size = size
        self.cells = size * size
        self.num_actions = 3 * self.cells
        self.observation_shape = (2, size, size)
        planes = np.arange(2 * self.cells).reshape(2, size, size)
        actions = np.arange(self.num_actions).reshape(size, size, 3)
        self.symmetries = [kit.Symmetry(planes, actions), kit.Symmetry(planes[:, :, ::-1], actions[:, ::-1, ::-1])]

    def start(self):
        position = np.full(self.cells + 1, EMPTY, np.int8)
        position[: 2 * self.size] = 0
        position[self.cells - 2 * self.size : self.cells] = 1
        position[-1] = 0
        return position

    def mover(self, position):
        return position[-1]

    def seen_by(self, position, seat):
        """Return a view of the cells in which this seat moves towards the higher ones."""
        cells = position[: self.cells]
        return cells[::-1] if seat else cells[::1]

    def legal_actions(self, position):
        seat = self.mover(position)
        cells = self.seen_by(position, seat)
        actions = []
        for cell in range(self.cells - self.size):
            if cells[cell] == seat:
                for side in (-1, 0, 1):
                    if 0 <= cell % self.size + side < self.size:
                        target = cells[cell + self.size + side]
                        if target == EMPTY or (side != 0 and target != seat):
                            actions.append(3 * cell + side + 1)
        return actions

    def play(self, position, action):
        after = position.copy()
        seat = self.mover(position)
        cells = self.seen_by(after, seat)
        cell, direction = divmod(action, 3)
        cells[cell] = EMPTY
        cells[cell + self.size + direction - 1] = seat
        after[-1] = 1 - seat
        return after

    def returns(self, position):
        seat = self.mover(position)
        cells = self.seen_by(position, seat)
        if (1 - seat) in cells[: self.size] or seat not in cells:
            return (-1, 1) if seat == 0 else (1, -1)
        return None

    def observe(self, position, seat):
        cells = self.seen_by(position, seat).copy().reshape(self.size, self.size)
        return np.stack((cells == seat, cells == 1 - seat))

    # The methods below are optional, and are not compiled.

    def transform(self, position, symmetry):
        """Mirror the board from left to right for symmetry 1."""
        cells = position[:-1].reshape(self.size, self.size)
        return np.append(cells[:, ::-1] if symmetry else cells, position[-1])

    def board(self, position):
        return position[:-1].reshape(self.size, self.size)[::-1]  # The top row comes first.

    def name_moves(self, seat):
        """Name a move by its two squares, as in b2b3. An action that would leave the board is never legal."""
        squares = [file + str(rank + 1) for rank in range(self.size) for file in "abcdefgh"[: self.size]]
        squares = squares[::-1] if seat else squares
        names = []
        for action in range(self.num_actions):
            cell, direction = divmod(action, 3)
            is_on_board = cell < self.cells - self.size and 0 <= cell % self.size + direction - 1 < self.size
            names.append(squares[cell] + squares[cell + self.size + direction - 1] if is_on_board else f"off{action}")
        return names


gamesenv.register("Breakthrough", Breakthrough, size=6)

if __name__ == "__main__":
    gamesenv.check_game("Breakthrough")
    print(gamesenv.load("Breakthrough").replay("b2-b3 e5-e4"))
