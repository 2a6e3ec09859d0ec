"""Generic kernels that work for any game's rules: operations on batches of rows, openings, playouts and perft."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import allocating_kernel, inline, kernel
from gamesenv.core.jit.bits import Bits, int64, next_random
from gamesenv.core.simulator.chance import MAX_OUTCOMES, imagine_chance
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.move_log import MoveLog, append_ply
from gamesenv.core.simulator.rows import (
    MOVER,
    RESULT,
    SECRET,
    Flags,
    Floats,
    Ints,
    Mask,
    Observation,
    Row,
    Rows,
    copy_row,
    forfeit,
    hash_position,
    is_same_position,
    make_public,
    payoff,
)
from gamesenv.core.simulator.streams import next_float, next_index

_RANGE_OF_32_BITS = 2.0**32
Scratch = tuple[Ints, Mask, Row]
"""Working memory for random moves: a list of actions, one flag for each action, and a spare row."""


@allocating_kernel
def observe_rows(rules: Rules, rows: Rows, seats: Ints, observations: Observation, masks: Mask) -> None:
    """Write what `seats` see into `observations` (rows, size), and the movers' masks into `masks` (rows, actions).

    `masks` must be zeroed beforehand.
    """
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


@allocating_kernel
def returns_of(rows: Rows, seats: int) -> Floats:
    """Return every seat's return in every row, with shape (rows, seats)."""
    returns = np.empty((len(rows), seats))
    for index in range(len(rows)):
        for seat in range(seats):
            returns[index, seat] = payoff(rows[index], seat, seats)
    return returns


@allocating_kernel
def are_legal(rules: Rules, rows: Rows, chosen: Ints) -> Flags:
    """Return, for each unfinished row, whether its action in `chosen` is legal."""
    actions = np.empty(rules.actions, np.int64)
    found = np.zeros(len(rows), np.bool_)
    for index in range(len(rows)):
        for slot in range(rules.legal(rules.params, rows[index], actions)):
            found[index] |= actions[slot] == chosen[index]
    return found


@allocating_kernel
def play_or_forfeit(
    rules: Rules, rows: Rows, indices: Ints, actions: Ints, is_legal: Flags, logs: MoveLog, lengths: Ints
) -> None:
    """Play and log `actions[i]` in `rows[indices[i]]`, in place. If `is_legal[i]` is false, the mover forfeits."""
    for turn in range(len(indices)):
        index = indices[turn]
        row = rows[index]
        if is_legal[turn]:
            lengths[index] = append_ply(logs[index], lengths[index], actions[turn], int64(row[MOVER]), rules.players)
            rules.apply(rules.params, row, actions[turn])
        else:
            forfeit(row, rules.players)


@allocating_kernel
def play_by_chance(rules: Rules, rows: Rows, actions: Ints, seeds: Row) -> None:
    """Play an action in each public row, in place, with the chance outcome decided by that row's seed."""
    for index in range(len(rows)):
        imagine_chance(rows[index], seeds[index])
        rules.apply(rules.params, rows[index], actions[index])
        make_public(rows[index])


@inline
def slot_of(rows: Rows, slots: NDArray[np.int32], row: Row, words: tuple[int, int]) -> int:
    """Return the slot of `row` in an open-addressing hash table, or the empty slot where it belongs.

    Each entry of `slots` is an index into `rows` plus one, or 0 if the slot is empty. `words` is the game's
    `position_words`.
    """
    slot = int64(hash_position(row, words) % Bits(len(slots)))
    while slots[slot] and not is_same_position(rows[slots[slot] - 1], row, words):
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@inline
def draw_start(starts: Rows, secrets: int, stream: Row) -> int:
    """Draw an index into `Game.possible_secrets()`, consuming `stream` as `Game.draw_secret` consumes a generator.

    `starts` and `secrets` are those of the `Simulator`.
    """
    return next_index(stream, secrets) if secrets else 0


@inline
def copy_start(starts: Rows, bounds: Ints, number: int, row: Row) -> None:
    """Write the first row of the game whose secret is `Game.possible_secrets()[number]` into `row`.

    `starts` is `Simulator.starts`, and `bounds` is the game's `start_bounds`.
    """
    index = 0
    last = len(starts) - 1
    while index < last:
        middle = (index + last) // 2
        if number < bounds[middle]:
            last = middle
        else:
            index = middle + 1
    copy_row(starts[index], row)
    if row[SECRET] > Bits(MAX_OUTCOMES):
        row[SECRET] = next_random(Bits(number))


@allocating_kernel
def copy_starts(starts: Rows, bounds: Ints, numbers: Ints, rows: Rows) -> None:
    for index in range(len(rows)):
        copy_start(starts, bounds, numbers[index], rows[index])


# These kernels play random moves.


@inline
def drawn_action(legal: Any, params: Row, row: Row, draw: float, actions: Ints, marks: Mask) -> int:
    """Return the legal action that `random_action` picks when `rng.random()` gives `draw`.

    That is the action at index `int(draw * count)` in ascending order. `actions` and `marks` are scratch arrays with
    one element for each action.
    """
    count = legal(params, row, actions)
    rank = int64(draw * count)
    # Most games list their actions in ascending order, so first check whether `actions[rank]` has the right rank.
    lower = 0
    for slot in range(count):
        lower += actions[slot] < actions[rank]
    if lower == rank:
        return int64(actions[rank])
    for action in range(len(marks)):
        marks[action] = 0
    for slot in range(count):
        marks[Bits(actions[slot])] = 1
    action = 0
    while rank >= marks[Bits(action)]:
        rank -= marks[Bits(action)]
        action += 1
    return action


@allocating_kernel
def new_scratch(rules: Rules, rows: Rows) -> Scratch:
    return np.empty(rules.actions, np.int64), np.empty(rules.actions, np.int8), np.empty(rows.shape[1], rows.dtype)


@allocating_kernel
def drawn_actions(rules: Rules, rows: Rows, draws: Floats) -> Ints:
    """Return `drawn_action` for each row and its entry in `draws`."""
    actions, marks, _ = new_scratch(rules, rows)
    chosen = np.empty(len(rows), np.int64)
    for index in range(len(rows)):
        chosen[index] = drawn_action(rules.legal, rules.params, rows[index], draws[index], actions, marks)
    return chosen


@kernel
def try_opening_move(
    legal: Any, apply: Any, params: Row, players: int, row: Row, draw: float, log: MoveLog, ply: int, scratch: Scratch
) -> bool:
    """Play and log one random move of an opening, unless it would end the game. Return whether it was played."""
    actions, marks, after = scratch
    action = drawn_action(legal, params, row, draw, actions, marks)
    copy_row(row, after)
    apply(params, after, action)
    if after[RESULT]:
        return False
    append_ply(log, ply, action, int64(row[MOVER]), players)
    copy_row(after, row)
    return True


@allocating_kernel
def play_opening(rules: Rules, rows: Rows, plies: int, stream: Row, log: MoveLog) -> int:
    """Play up to `plies` random moves in `rows[0]`, drawn from `stream`, and return how many were played."""
    scratch = new_scratch(rules, rows)
    for ply in range(plies):
        draw = next_float(stream)
        if not try_opening_move(
            rules.legal, rules.apply, rules.params, rules.players, rows[0], draw, log, ply, scratch
        ):
            return ply
    return plies


@allocating_kernel
def play_openings(rules: Rules, rows: Rows, plies: Ints, seeds: Row, logs: MoveLog) -> Ints:
    """Play up to `plies[i]` random moves in each row, and return how many were played in each.

    Each row draws from its own entry of `seeds`, which is advanced in place.
    """
    scratch = new_scratch(rules, rows)
    played = np.empty(len(rows), np.int64)
    for index in range(len(rows)):
        played[index] = 0
        for ply in range(plies[index]):
            seeds[index] = next_random(seeds[index])
            draw = (seeds[index] >> np.uint64(32)) / _RANGE_OF_32_BITS
            if not try_opening_move(
                rules.legal, rules.apply, rules.params, rules.players, rows[index], draw, logs[index], ply, scratch
            ):
                break
            played[index] += 1
    return played


@kernel
def fill_samples(sample: Any, params: Row, rows: Rows, random: Bits, actions: Ints) -> None:
    for index in range(len(rows)):
        actions[index] = 0 if rows[index, RESULT] else sample(params, rows[index], next_random(random + Bits(index)))


@allocating_kernel
def sample_rows(rules: Rules, rows: Rows, seed: int) -> Ints:
    """Return a random legal action for each row, or 0 for a finished one. `seed` must be below 2**63."""
    actions = np.empty(len(rows), np.int64)
    fill_samples(rules.sample, rules.params, rows, Bits(seed), actions)
    return actions


@allocating_kernel
def play_out(rules: Rules, row: Row, random: Bits) -> int:
    """Play random moves in `row` until the game ends, and return the number of plies played."""
    params = rules.params
    sample = rules.sample
    apply = rules.apply
    plies = 0
    while not row[RESULT]:
        random = next_random(random)
        apply(params, row, sample(params, row, random))
        plies += 1
    return plies


@allocating_kernel
def play_out_rows(rules: Rules, rows: Rows, seeds: Row) -> int:
    """Play every row to its end with random moves, in place, and return the total number of plies played."""
    plies = 0
    for index in range(len(rows)):
        plies += play_out(rules, rows[index], seeds[index])
    return plies


@allocating_kernel
def count_leaves(rules: Rules, rows: Rows, actions: Ints, ply: int) -> int:
    """Return the perft count of `rows[ply]`, to a depth of `len(rows) - ply` plies.

    The later rows of `rows`, and `actions` with shape (depth, actions), are scratch space.
    """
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
