"""A race with a loaded die, as a user would write it, and its value by expectimax."""

from functools import cache

import numpy as np

import gamesenv

GOAL = 8
WALK, LEAP = 0, 1


class Dice(gamesenv.PythonGame):
    """Walk 1, or leap: 4 ahead one time in three, and else nothing while the rival gains 1."""

    num_players = 2
    num_actions = 2
    observation_shape = (2 * (GOAL + 1),)
    move_names = ("walk", "leap")

    def start(self):
        return 0, 0, 0

    def mover(self, position):
        return position[2]

    def legal_actions(self, position):
        return [WALK, LEAP]

    def outcomes(self, position, action):
        mine, theirs, seat = position
        if action == WALK:
            return [(1.0, (theirs, mine + 1, 1 - seat))]
        return [(1 / 3, (theirs, min(mine + 4, GOAL), 1 - seat)), (2 / 3, (theirs + 1, mine, 1 - seat))]

    def returns(self, position):
        mine, theirs, seat = position
        if max(mine, theirs) < GOAL:
            return None
        winner = seat if mine == GOAL else 1 - seat
        return (1, -1) if winner == 0 else (-1, 1)

    def observe(self, position, seat):
        near, far = position[:2] if seat == position[2] else position[1::-1]
        return [float(index in (near, GOAL + 1 + far)) for index in range(2 * (GOAL + 1))]


class CompiledDice(Dice):
    """The same game with arrays as positions, and a heuristic."""

    def start(self):
        return np.zeros(3, int)

    def outcomes(self, position, action):
        mine, theirs, seat = position
        if action == WALK:
            return [(1.0, np.array([theirs, mine + 1, 1 - seat]))]
        leap, stumble = np.array([theirs, min(mine + 4, GOAL), 1 - seat]), np.array([theirs + 1, mine, 1 - seat])
        return [(1 / 3, leap), (2 / 3, stumble)]

    def heuristic(self, position, seat):
        lead = (position[0] - position[1]) / GOAL
        return lead if seat == position[2] else -lead


@cache
def expectimax(mine, theirs):
    """For the mover. It shares no code with the rules above."""
    if mine >= GOAL:
        return 1.0
    if theirs >= GOAL:
        return -1.0
    walk = -expectimax(theirs, mine + 1)
    leap = -expectimax(theirs, mine + 4) / 3 - 2 * expectimax(theirs + 1, mine) / 3
    return max(walk, leap)
