"""Alpha-beta to a fixed depth over a game's heuristic.

With more than two players, the others are assumed to play against the searcher. A move that
reveals the secret is worth the mean of its outcomes.
"""

import numpy as np

from gamesenv.games.bits import Bits, below, int64, next_random
from gamesenv.games.jit import routine
from gamesenv.games.rows import MOVER, RESULT, SECRET, Floats, Ints, Row, Rows, copy_row, payoff, reveals
from gamesenv.games.rules import Rules

_INFINITY = 100.0


@routine
def _estimate(rules: Rules, row: Row, seat: int, depth: int) -> float:
    """A finished game outweighs any heuristic, and an earlier end outweighs a later one."""
    if row[RESULT]:
        return float(np.sign(payoff(row[RESULT], seat, rules.players))) * (1.0 + 0.01 * depth)
    return rules.heuristic(rules.params, row, seat)


@routine
def _order(rules: Rules, rows: Rows, actions: Ints, keys: Floats, count: int, depth: int) -> None:
    """Sort `actions` in place, the mover's most promising first; equal ones keep their order."""
    row, child = rows[depth], rows[depth - 1]
    for index in range(count):
        action = actions[index]
        copy_row(row, child)
        rules.apply(rules.params, child, action)
        key, slot = _estimate(rules, child, int64(row[MOVER]), 0), index
        while slot > 0 and keys[slot - 1] < key:
            keys[slot], actions[slot] = keys[slot - 1], actions[slot - 1]
            slot -= 1
        keys[slot], actions[slot] = key, action


@routine
def _after(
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
    """The worth to `seat` of playing `action` in `rows[depth]`, looking `depth` plies ahead in all."""
    parent, row = rows[depth], rows[depth - 1]
    total, outcomes, outcome = 0.0, 1, 0
    while outcome < outcomes:
        copy_row(parent, row)
        if row[SECRET]:
            row[SECRET] = 1 + outcome
        rules.apply(rules.params, row, action)
        low, high = alpha, beta
        if reveals(parent, row):
            outcomes, low, high = rules.secrets, -_INFINITY, _INFINITY
        outcome += 1
        if depth == 1 or row[RESULT] or stop[0]:
            total += _estimate(rules, row, seat, depth)
            continue
        replies = actions[depth - 1]
        count = rules.legal(rules.params, row, replies)
        if depth > 2:
            _order(rules, rows, replies, keys, count, depth - 1)
        ours = int64(row[MOVER]) == seat
        for slot in range(count):
            value = _after(rules, rows, actions, keys, stop, seat, depth - 1, replies[slot], low, high)
            low, high = (max(low, value), high) if ours else (low, min(high, value))
            if low >= high:
                break
        total += low if ours else high
    return total / outcomes


@routine
def choose(rules: Rules, roots: Rows, seeds: Row, depth: int, chosen: Ints, stop: Ints) -> None:
    """Write each live root's best action into `chosen`; its seed decides among equal ones."""
    rows = np.empty((depth + 1, roots.shape[1]), np.uint64)
    actions = np.empty((depth + 1, rules.actions), np.int64)
    keys = np.empty(rules.actions)
    for index in range(len(roots)):
        copy_row(roots[index], rows[depth])
        options, seat = actions[depth], int64(roots[index, MOVER])
        count = rules.legal(rules.params, rows[depth], options)
        random: Bits = seeds[index]
        best = -_INFINITY
        for slot in range(count):
            random = next_random(random)
            pick = slot + below(random, count - slot)
            action, options[pick] = options[pick], options[slot]
            value = _after(rules, rows, actions, keys, stop, seat, depth, action, best, _INFINITY)
            if value > best:
                best, chosen[index] = value, action
