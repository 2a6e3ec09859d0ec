"""Depth-limited alpha-beta over a game's heuristic.

With more than two players, all the others are assumed to play against the searcher (paranoid search). A move with
several chance outcomes has their expected value.
"""

from typing import Any

import numpy as np

from gamesenv.core.jit import allocating_kernel, inline
from gamesenv.core.jit.bits import Bits, int64, next_random, random_below
from gamesenv.core.simulator.chance import list_odds, play_outcome
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.rows import (
    MOVER,
    RESULT,
    Floats,
    Ints,
    Row,
    Rows,
    checked_heuristic,
    copy_row,
    urgent_value,
)

_INFINITY = 100.0
_TIE_MARGIN = 1e-9
"""The amount by which alpha is set below the best value, so that an equal action can be told from a worse one."""


@inline
def static_value(heuristic: Any, params: Row, players: int, row: Row, seat: int, depth: int) -> float:
    """Return a position's value to `seat` without searching: the game's heuristic, or the result if the game is over.

    A win or a loss outweighs any heuristic value, and counts more the more plies of `depth` were left to search.
    """
    if row[RESULT]:
        return urgent_value(row, seat, players, depth)
    return checked_heuristic(heuristic(params, row, seat))


@allocating_kernel
def _leaf_value(rules: Rules, row: Row, seat: int, depth: int) -> float:
    return static_value(rules.heuristic, rules.params, rules.players, row, seat, depth)


@allocating_kernel
def _new_stacks(rules: Rules, like: Rows, depth: int) -> tuple[Rows, Ints, Floats]:
    """Allocate the `rows`, `actions` and `keys` of `_action_value`, with the row width and dtype of `like`."""
    rows = np.empty((depth + 1, like.shape[-1]), like.dtype)
    return rows, np.empty((depth + 1, rules.actions), np.int64), np.empty((depth + 1, rules.actions + rules.outcomes))


@allocating_kernel
def _sort_moves(rules: Rules, rows: Rows, actions: Ints, keys: Floats, count: int, depth: int) -> None:
    """Sort the first `count` actions of `rows[depth]` in place, the best static value first. The sort is stable."""
    row = rows[depth]
    child = rows[depth - 1]
    for index in range(count):
        action = actions[index]
        copy_row(row, child)
        play_outcome(rules.apply, rules.params, child, action, 0)
        key = _leaf_value(rules, child, int64(row[MOVER]), 0)
        slot = index
        while slot > 0 and keys[slot - 1] < key:
            keys[slot] = keys[slot - 1]
            actions[slot] = actions[slot - 1]
            slot -= 1
        keys[slot] = key
        actions[slot] = action


@allocating_kernel
def _action_value(
    rules: Rules,
    rows: Rows,
    actions: Ints,
    keys: Floats,
    stop: Ints,
    seat: int,
    depth: int,
    action: int,
    alpha: float,
    beta: float,
) -> float:
    """Return the value to `seat` of playing `action` in `rows[depth]`, searching `depth` plies including that action.

    The result is exact only between `alpha` and `beta`. `rows`, `actions` and `keys` are stacks with an entry for each
    depth. An entry of `keys` is scratch space, first for sorting the actions and then for the odds of each.
    """
    parent = rows[depth]
    row = rows[depth - 1]
    total = 0.0
    outcomes = list_odds(rules.odds, rules.params, parent, action, keys[depth])
    for outcome in range(outcomes):
        copy_row(parent, row)
        play_outcome(rules.apply, rules.params, row, action, outcome)
        odds = keys[depth, outcome]
        low = alpha
        high = beta
        if outcomes > 1:  # A mean needs exact values, so the window is opened.
            low = -_INFINITY
            high = _INFINITY
        if depth == 1 or row[RESULT] or stop[0]:
            total += odds * _leaf_value(rules, row, seat, depth)
            continue
        replies = actions[depth - 1]
        count = rules.legal(rules.params, row, replies)
        if depth > 2:
            _sort_moves(rules, rows, replies, keys[depth - 1], count, depth - 1)
        maximising = int64(row[MOVER]) == seat
        for slot in range(count):
            value = _action_value(rules, rows, actions, keys, stop, seat, depth - 1, replies[slot], low, high)
            if maximising:
                low = max(low, value)
            else:
                high = min(high, value)
            if low >= high:
                break
        total += odds * (low if maximising else high)
    return total


@allocating_kernel
def choose(rules: Rules, roots: Rows, seeds: Row, depth: int, chosen: Ints, stop: Ints) -> None:
    """Write the best action of each live root into `chosen`, searching `depth` plies. The root's seed breaks ties."""
    rows, actions, keys = _new_stacks(rules, roots, depth)
    for index in range(len(roots)):
        copy_row(roots[index], rows[depth])
        options = actions[depth]
        seat = int64(roots[index, MOVER])
        count = rules.legal(rules.params, rows[depth], options)
        random: Bits = seeds[index]
        best = -_INFINITY
        for slot in range(count):
            # The actions are shuffled as they are tried, so that the first of equal ones is a random one.
            random = next_random(random)
            pick = slot + random_below(random, count - slot)
            action = options[pick]
            options[pick] = options[slot]
            value = _action_value(rules, rows, actions, keys, stop, seat, depth, action, best, _INFINITY)
            if value > best:
                best = value
                chosen[index] = action


@allocating_kernel
def rate_actions(rules: Rules, roots: Rows, depth: int, values: Floats, stop: Ints) -> None:
    """Write the mover's value after each legal action of each live root into `values`, shape (roots, actions).

    The values of a root's best actions are exact, and the others may be upper bounds. Entries of illegal actions are
    left unchanged.
    """
    rows, actions, keys = _new_stacks(rules, roots, depth)
    for index in range(len(roots)):
        copy_row(roots[index], rows[depth])
        seat = int64(roots[index, MOVER])
        best = -_INFINITY
        for slot in range(rules.legal(rules.params, rows[depth], actions[depth])):
            action = actions[depth, slot]
            found = _action_value(rules, rows, actions, keys, stop, seat, depth, action, best - _TIE_MARGIN, _INFINITY)
            values[index, action] = found
            best = max(best, found)


@allocating_kernel
def value(rules: Rules, root: Row, seat: int, depth: int) -> float:
    """Return the value of a live position to `seat`, searching `depth` plies."""
    rows, actions, keys = _new_stacks(rules, root, depth)
    stop = np.zeros(1, np.int64)
    copy_row(root, rows[depth])
    maximising = int64(root[MOVER]) == seat
    low = -_INFINITY
    high = _INFINITY
    for slot in range(rules.legal(rules.params, root, actions[depth])):
        found = _action_value(rules, rows, actions, keys, stop, seat, depth, actions[depth, slot], low, high)
        if maximising:
            low = max(low, found)
        else:
            high = min(high, found)
    return low if maximising else high
