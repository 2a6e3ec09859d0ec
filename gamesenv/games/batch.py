"""Compiled loops over any game's rules: many rows at once, perft and random playouts."""

import numpy as np

from gamesenv.games.bits import Bits, int64, next_random
from gamesenv.games.jit import routine
from gamesenv.games.rows import MOVER, RESULT, Ints, Mask, Observation, Row, Rows, copy_row
from gamesenv.games.rules import Rules


@routine
def observe_rows(rules: Rules, rows: Rows, observations: Observation, masks: Mask) -> None:
    """Fill `observations` (rows, flat size) and zeroed `masks` (rows, actions), from each mover's side."""
    actions = np.empty(rules.actions, np.int64)
    for index in range(len(rows)):
        row = rows[index]
        rules.observe(rules.params, row, int64(row[MOVER]), observations[index])
        if not row[RESULT]:
            for slot in range(rules.legal(rules.params, row, actions)):
                masks[index, actions[slot]] = 1


@routine
def count_leaves(rules: Rules, rows: Rows, actions: Ints, ply: int) -> int:
    """Perft below `rows[ply]`, to the depth of the scratch arrays. A finished game is one leaf."""
    row = rows[ply]
    if row[RESULT]:
        return 1
    count = rules.legal(rules.params, row, actions[ply])
    if ply + 1 == len(rows):
        return count
    leaves = 0
    for slot in range(count):
        copy_row(row, rows[ply + 1])
        rules.apply(rules.params, rows[ply + 1], actions[ply, slot])
        leaves += count_leaves(rules, rows, actions, ply + 1)
    return leaves


@routine
def play_out(rules: Rules, row: Row, random: Bits) -> int:
    """Play random moves to the end, in place, and return how many it took."""
    params, sample, apply = rules.params, rules.sample, rules.apply
    plies = 0
    while not row[RESULT]:
        random = next_random(random)
        apply(params, row, sample(params, row, random))
        plies += 1
    return plies


@routine
def play_out_rows(rules: Rules, rows: Rows, seeds: Row) -> int:
    """Finish every row with random moves, in place, and return the plies played."""
    plies = 0
    for index in range(len(rows)):
        plies += play_out(rules, rows[index], seeds[index])
    return plies
