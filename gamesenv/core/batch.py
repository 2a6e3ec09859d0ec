"""Compiled loops over any game's rules: many rows at once, perft and random playouts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.bits import Bits, next_random
from gamesenv.core.jit import kernel, routine
from gamesenv.core.rows import RESULT, Ints, Mask, Observation, Row, Rows, copy_row
from gamesenv.core.rules import HINT_SCRATCH_WORDS, Rules


@routine
def observe_rows(rules: Rules, rows: Rows, seats: Ints, observations: Observation, masks: Mask) -> None:
    """Fill `observations` (rows, flat size) as those seats see them, and mark the zeroed `masks` (rows, actions)."""
    params = rules.params
    legal = rules.legal
    observe = rules.observe
    actions = np.empty(rules.actions, np.int64)
    for index in range(len(rows)):
        row = rows[index]
        observe(params, row, seats[index], observations[index])
        if not row[RESULT]:
            for slot in range(legal(params, row, actions)):
                masks[index, actions[slot]] = 1


@routine
def fill_hints(rules: Rules, observations: Observation, hints: Observation) -> None:
    for index in range(len(observations)):
        rules.hints(rules.params, observations[index], hints[index])


@routine
def fill_action_hints(rules: Rules, observations: Observation, hints: Observation) -> None:
    scratch = np.empty(HINT_SCRATCH_WORDS, np.uint64)
    for index in range(len(observations)):
        rules.action_hints(rules.params, observations[index], hints[index], scratch)


@routine
def are_legal(rules: Rules, rows: Rows, chosen: Ints) -> NDArray[np.bool_]:
    """Whether each live row allows the action that was chosen for it."""
    actions = np.empty(rules.actions, np.int64)
    found = np.zeros(len(rows), np.bool_)
    for index in range(len(rows)):
        for slot in range(rules.legal(rules.params, rows[index], actions)):
            found[index] |= actions[slot] == chosen[index]
    return found


@kernel
def fill_samples(sample: Any, params: Row, rows: Rows, random: Bits, actions: Ints) -> None:
    for index in range(len(rows)):
        actions[index] = 0 if rows[index, RESULT] else sample(params, rows[index], next_random(random + Bits(index)))


@routine
def sample_rows(rules: Rules, rows: Rows, seed: int) -> Ints:
    """A random legal action for each row, and 0 for a finished one. The seed is below 2**63."""
    actions = np.empty(len(rows), np.int64)
    fill_samples(rules.sample, rules.params, rows, Bits(seed), actions)
    return actions


@routine
def count_leaves(rules: Rules, rows: Rows, actions: Ints, ply: int) -> int:
    """Perft from `rows[ply]`. The length of `rows` is the depth, and its later rows and `actions` are scratch."""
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
    params = rules.params
    sample = rules.sample
    apply = rules.apply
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
