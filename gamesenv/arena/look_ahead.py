"""The look-ahead that decides whether a position is hard: a full-width search of a few plies that trusts only results.

It plays a forced win if it sees one, and otherwise a random move that it does not see losing. It ignores the game's
heuristic and makes no playouts, so choosing positions by its mistakes is no handicap to either style of search. In a
game of wins, draws and losses it rules out only moves that are wrong, so it never scores below a random player.
"""

import numpy as np

from gamesenv.core.game import State
from gamesenv.search.baselines import alphabeta


def _verdict(state: State, action: int, plies: int) -> int:
    """Return 1 if the mover can force a win within `plies` by playing `action`, -1 if it must lose, and otherwise 0."""
    simulator = state.game.simulator
    search = simulator.runnable(alphabeta.value)
    verdicts = set()
    for _, after in state.chances(action):
        if after.done:
            verdicts.add(int(np.sign(after.returns[state.mover])))
        else:
            value = search(simulator.rules, after.row, state.mover, plies - 1)
            verdicts.add(int(np.sign(value)) if abs(value) > 1 else 0)  # A heuristic stays within -1 to 1.
    return verdicts.pop() if len(verdicts) == 1 else 0


def open_actions(state: State, plies: int) -> list[int]:
    """Return the legal actions between which the look-ahead has to guess.

    Args:
        state: A live position.
        plies: The depth of the look-ahead, which is an even number. At 0 it is a random player.

    Returns:
        The actions that it does not see losing. The list is empty if it sees a forced win, or that every action loses.
    """
    actions = state.legal_actions()
    for depth in range(2, plies + 1, 2):  # Most positions near the end are settled by the first, cheap pass.
        remaining = []
        for action in actions:
            verdict = _verdict(state, action, depth)
            if verdict > 0:
                return []
            if verdict == 0:
                remaining.append(action)
        actions = remaining
    return actions
