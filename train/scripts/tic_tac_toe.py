"""Tic-tac-toe, a whole game in plain Python. Its position is an array, so gamesenv compiles the rules.

python train/scripts/tic_tac_toe.py
gamesenv --games train/scripts/tic_tac_toe.py play TicTacToe --opponent perfect
"""

import numpy as np

import gamesenv

EMPTY = -1
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


class TicTacToe(gamesenv.PythonGame):
    """Take turns to mark a cell. Three in a row, in a column or on a diagonal win."""

    num_actions = 9
    observation_shape = (2, 3, 3)
    move_names = ("a1", "b1", "c1", "a2", "b2", "c2", "a3", "b3", "c3")

    def start(self):
        return np.full(9, EMPTY, np.int8)  # Each cell holds the seat that marked it.

    def mover(self, position):
        return np.count_nonzero(position != EMPTY) % 2

    def legal_actions(self, position):
        return [cell for cell in range(9) if position[cell] == EMPTY]

    def play(self, position, action):
        after = position.copy()
        after[action] = self.mover(position)
        return after

    def returns(self, position):
        for a, b, c in LINES:
            if EMPTY != position[a] == position[b] == position[c]:
                return (1, -1) if position[a] == 0 else (-1, 1)
        return None if EMPTY in position else (0, 0)

    def observe(self, position, seat):
        cells = position.reshape(3, 3)
        return np.stack((cells == seat, cells == 1 - seat))

    def board(self, position):
        return position.reshape(3, 3)[::-1]  # The top row comes first.


gamesenv.register("TicTacToe", TicTacToe)

if __name__ == "__main__":
    gamesenv.check_game("TicTacToe")
    print("Perfect play gives the first seat", gamesenv.solve(gamesenv.load("TicTacToe").new()).value)
