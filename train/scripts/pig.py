"""Pig, a dice game, in plain Python. Roll to add to your turn's total, or hold to keep it. A 1 loses the total.

python train/scripts/pig.py
"""

import gamesenv
from gamesenv.games.kit import Option

ROLL, HOLD = 0, 1


class Pig(gamesenv.PythonGame):
    """A position is the seat to move, its score, the other seat's score, and the total of this turn."""

    OPTIONS = (Option("goal", range(2, 101), "The score that wins"),)
    num_players = 2
    num_actions = 2
    observation_shape = (3,)
    move_names = ("roll", "hold")

    def __init__(self, goal):
        self.goal = goal

    def start(self):
        return 0, 0, 0, 0

    def mover(self, position):
        return position[0]

    def legal_actions(self, position):
        return [ROLL, HOLD] if position[3] else [ROLL]

    def outcomes(self, position, action):
        seat, mine, theirs, total = position
        if action == HOLD:
            return [(1, (1 - seat, theirs, mine + total, 0))]
        rolls = [(1 / 6, (seat, mine, theirs, total + pips)) for pips in range(2, 7)]
        return [(1 / 6, (1 - seat, theirs, mine, 0)), *rolls]

    def returns(self, position):
        seat, mine, _, total = position
        if mine + total < self.goal:
            return None
        return (1, -1) if seat == 0 else (-1, 1)

    def observe(self, position, seat):
        mover, mine, theirs, total = position
        numbers = (mine, theirs, total) if seat == mover else (theirs, mine, 0)
        return [min(number / self.goal, 1) for number in numbers]


gamesenv.register("Pig", Pig, goal=20)

if __name__ == "__main__":
    gamesenv.check_game("Pig")
    value = gamesenv.solve(gamesenv.load("Pig").new()).value
    print(f"With perfect play, the first player wins {(1 + value) / 2:.2%} of games.")
