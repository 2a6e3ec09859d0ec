"""The kernels of the exact alpha-beta from the rules alone, for two players without chance.

Each search is a null-window test of whether a seat can guarantee a given return. Moves are ordered by the history
heuristic (`history.py`): a move that causes a cutoff is rewarded for each sibling that was tried before it. A guide's
policy is added at the plies whose subtrees have lately been large enough to pay for asking it. The cutoffs there also
teach the history heuristic, which so carries the guide's knowledge on to the leaves.

Threads share the work by running the same search (ABDADA; Weill, 1996). After a node's first move, each thread defers
the moves that another is searching.
"""

from typing import Any, NamedTuple

import numpy as np

from gamesenv.core.jit import allocating_kernel, inline, kernel
from gamesenv.core.jit.bits import ZERO, Bits, int64
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.rows import (
    MOVER,
    RESULT,
    Floats,
    Ints,
    Row,
    Rows,
    copy_row,
    has_own_returns,
    hash_row,
    payoff,
    stored_margin,
)
from gamesenv.search.exact.bounds_table import NARROW, bit_length, prefetch_bucket, probe, store
from gamesenv.search.exact.history import Weights, change_of, learn, list_bits, merit_of
from gamesenv.search.exact.ordering import Ordering, logit_of, predict

_FEWEST_NODES_TO_LEARN = 16
"""The size that a subtree must exceed for its cutoff to update the ordering weights.

Ordering hardly matters in smaller subtrees, and they are so numerous that they would dominate the weights.
"""
_MERIT_A_LOGIT = 1 << 20
"""The merit that each unit of a guide's logit adds. The history heuristic can outweigh a guide that is often wrong."""
_GAIN_FROM_A_GUIDE = 8
_SIZES_REMEMBERED = 64
FEWEST_NODES_TO_SHARE = 100
"""The average size of a ply's subtrees from which threads keep out of each other's way."""
DEEPEST = 300
"""The depth limit, in plies. A longer line is likely to be a cycle."""
_TRIED = -(1 << 62)
"""The merit that marks a child as needing no further search."""
_DEFERRED = 1 << 50
"""The merit that a child loses while another thread is searching it."""
_NODES, _FAILURE, _NOT_ZERO_SUM, LAST_WIN = range(4)
TOO_DEEP, TOO_NARROW = 1, 2
"""The values of the counter `_FAILURE`: a line was too long, or a game ended in a way that `NARROW` cannot hold."""
MARGINS = 2


class Workspace(NamedTuple):
    """The working memory of one thread. The first six arrays are a stack of the children along the current line."""

    rows: Rows
    actions: Ints
    keys: Row
    changes: Ints
    merits: Ints
    tried: Ints
    bits: Ints
    """`bits[ply]` lists the bits that are set in the row at that ply."""
    weights: Weights
    sizes: Floats
    """`sizes[ply]` is a moving average of the number of nodes in the subtrees at that ply."""
    counters: Ints
    """The counters `_NODES`, `_FAILURE` and `_NOT_ZERO_SUM`, and each mover's killer move at `LAST_WIN + mover`.

    The killer move is the mover's latest action that ended the game with a cutoff.
    """


class _Search(NamedTuple):
    params: Row
    legal: Any
    apply: Any
    actions: int
    table: Any
    seat: int
    column: int
    """The value that is searched for: `NARROW` or `seat` for the return, and `MARGINS + seat` for the margin."""
    threshold: float
    most_nodes: int
    guided_from: float
    """The entry of `work.sizes` from which the guide is asked."""
    busy: Row
    """A small table of the keys of the positions that threads are searching. It is empty with only one thread."""
    work: Workspace
    stop: Ints


# Move ordering.


@inline
def _add_advice(search: _Search, ordering: Ordering | None, row: Row, top: int, end: int) -> None:
    """Add the guide's logits to the merits of the open children in the slots from `top` to `end`."""
    if ordering is not None:
        work = search.work
        predict(ordering, search.params, row, work.actions[top:end])
        for slot in range(top, end):
            if work.merits[slot] != _TRIED:
                work.merits[slot] += int(_MERIT_A_LOGIT * logit_of(ordering, work.actions[slot]))


@inline
def _learn_from_advice(work: Workspace, row: Row, bits: Ints, top: int, end: int, pick: int) -> None:
    """Reward the child `pick` for a cutoff, at the cost of each sibling that the history heuristic alone preferred."""
    weights = work.weights[int64(row[MOVER])]
    merit = merit_of(weights[work.changes[pick]], bits)
    preferred = 0
    for slot in range(top, end):
        if slot != pick and not work.rows[slot, RESULT]:
            sibling = weights[change_of(row, work.rows[slot], work.actions[slot])]
            if merit_of(sibling, bits) >= merit:
                learn(sibling, bits, -_GAIN_FROM_A_GUIDE)
                preferred += 1
    learn(weights[work.changes[pick]], bits, _GAIN_FROM_A_GUIDE * preferred)


@inline
def _busy_slot(search: _Search, key: Bits) -> Bits:
    return key & Bits(len(search.busy) - 1)


@inline
def _next_child(search: _Search, top: int, end: int, may_defer: bool) -> int:
    """Return the slot of the open child with the highest merit, and mark it as tried."""
    merits = search.work.merits
    while True:
        pick = top
        for slot in range(top + 1, end):
            pick = slot if merits[slot] > merits[pick] else pick
        key = search.work.keys[pick]
        if not may_defer or merits[pick] < -_DEFERRED // 2 or search.busy[_busy_slot(search, key)] != key:
            merits[pick] = _TRIED
            return pick
        merits[pick] -= _DEFERRED


# The search.


@inline
def _is_cut_off(search: _Search, maximising: bool, value: float) -> bool:
    return (value >= search.threshold) == maximising


@inline
def _has_ended(search: _Search) -> bool:
    return bool(search.stop[0] or search.work.counters[_FAILURE] or search.work.counters[_NODES] > search.most_nodes)


@inline
def _final_value(row: Row, seat: int, column: int, counters: Ints) -> float:
    """Return the value of a finished position, and note in `counters` if its returns do not suit the search."""
    if column >= MARGINS:
        return stored_margin(row, seat)
    value = payoff(row, seat, 2)
    if column != NARROW or has_own_returns(row):
        is_zero_sum = value == -payoff(row, 1 - seat, 2)
        counters[_NOT_ZERO_SUM] |= not is_zero_sum
        if column == NARROW and not (is_zero_sum and (value == 0 or abs(value) == 1)):
            counters[_FAILURE] = TOO_NARROW
    return value


@inline
def _stored_bound(search: _Search, row: Row, key: Bits) -> tuple[bool, float]:
    """Return whether the table answers the test for a position, and if so the bound that does."""
    lower, upper = probe(search.table, row, key, search.seat, search.column)
    if lower >= search.threshold:
        return True, lower
    return upper < search.threshold, upper


@kernel
def _bound(search: _Search, ordering: Ordering | None, row: Row, key: Bits, top: int, ply: int) -> float:
    """Search a live position, and return a fail-soft bound on the value of `search.seat`.

    A result of at least `search.threshold` is a lower bound, and a smaller one is an upper bound. The result is
    meaningless if `_has_ended`. `top` is the first free slot of the workspace's stack.
    """
    work = search.work
    counters = work.counters
    if ply == DEEPEST or top + search.actions > len(work.rows):
        counters[_FAILURE] = TOO_DEEP
        return 0.0
    nodes_before = counters[_NODES]
    counters[_NODES] += 1
    mover = int64(row[MOVER])
    maximising = mover == search.seat
    best = -np.inf if maximising else np.inf
    end = top + search.legal(search.params, row, work.actions[top:])

    # Generate the children, killer move first, and look for one that ends the game with a cutoff.
    for slot in range(top, end):
        if work.actions[slot] == counters[LAST_WIN + mover]:
            work.actions[slot], work.actions[top] = work.actions[top], work.actions[slot]
    for slot in range(top, end):
        child = work.rows[slot]
        copy_row(row, child)
        search.apply(search.params, child, work.actions[slot])
        work.merits[slot] = 0
        if child[RESULT]:
            value = _final_value(child, search.seat, search.column, counters)
            if counters[_FAILURE]:
                return 0.0
            if _is_cut_off(search, maximising, value):
                counters[LAST_WIN + mover] = work.actions[slot]
                return value
            best = max(best, value) if maximising else min(best, value)
            work.merits[slot] = _TRIED

    # Look the children up in the table (enhanced transposition cutoff), and give merits to those that remain open.
    for slot in range(top, end):
        work.keys[slot] = hash_row(work.rows[slot])
        prefetch_bucket(search.table, work.keys[slot], search.column)
    bits = work.bits[ply, : list_bits(row, work.bits[ply])]
    weights = work.weights[mover]
    open_children = 0
    for slot in range(top, end):
        if work.merits[slot] == _TRIED:
            continue
        is_known, value = _stored_bound(search, work.rows[slot], work.keys[slot])
        if is_known:
            if _is_cut_off(search, maximising, value):
                return value
            best = max(best, value) if maximising else min(best, value)
            work.merits[slot] = _TRIED
        else:
            work.changes[slot] = change_of(row, work.rows[slot], work.actions[slot])
            work.merits[slot] = merit_of(weights[work.changes[slot]], bits)
            open_children += 1

    is_guided = open_children > 1 and work.sizes[ply] >= search.guided_from
    if is_guided:
        _add_advice(search, ordering, row, top, end)
    is_shared = len(search.busy) > 0 and work.sizes[ply] >= FEWEST_NODES_TO_SHARE
    for turn in range(open_children):
        pick = _next_child(search, top, end, is_shared and turn > 0)
        work.tried[top + turn] = pick
        is_known, value = False, 0.0
        if is_shared:  # Another thread may have settled this position or the child in the meantime.
            is_known, value = _stored_bound(search, row, key)
            if is_known:
                return value
            is_known, value = _stored_bound(search, work.rows[pick], work.keys[pick])
            search.busy[_busy_slot(search, work.keys[pick])] = work.keys[pick]
        if not is_known:
            value = _bound(search, ordering, work.rows[pick], work.keys[pick], end, ply + 1)
        if is_shared:
            search.busy[_busy_slot(search, work.keys[pick])] = ZERO
        if _has_ended(search):
            return 0.0
        best = max(best, value) if maximising else min(best, value)
        if _is_cut_off(search, maximising, value):
            if is_guided:
                _learn_from_advice(work, row, bits, top, end, pick)
            if turn and counters[_NODES] - nodes_before > _FEWEST_NODES_TO_LEARN:
                gain = bit_length(counters[_NODES] - nodes_before)
                learn(weights[work.changes[pick]], bits, gain * turn)
                for earlier in work.tried[top : top + turn]:
                    learn(weights[work.changes[earlier]], bits, -gain)
            break

    work.sizes[ply] += (counters[_NODES] - nodes_before - work.sizes[ply]) / _SIZES_REMEMBERED
    lower, upper = probe(search.table, row, key, search.seat, search.column)
    if best >= search.threshold:
        lower = max(lower, best)
    else:
        upper = min(upper, best)
    store(search.table, row, key, search.seat, search.column, lower, upper, counters[_NODES] - nodes_before)
    return best


@allocating_kernel
def run_test(
    rules: Rules,
    ordering: Ordering | None,
    table: Any,
    row: Row,
    question: tuple[int, int, float, int, float],
    busy: Row,
    work: Workspace,
    stop: Ints,
) -> float:
    """Return `_bound` for a live or finished position, or NaN if the search was cut short.

    `question` holds the fields of `_Search` from `seat` to `guided_from`.
    """
    seat, column, threshold, most_nodes, guided_from = question
    if row[RESULT]:
        return _final_value(row, seat, column, work.counters)
    game = rules.params, rules.legal, rules.apply, rules.actions
    search = _Search(*game, table, seat, column, threshold, most_nodes, guided_from, busy, work, stop)
    key = hash_row(row)
    is_known, bound = _stored_bound(search, row, key)
    if is_known:
        return bound
    bound = _bound(search, ordering, row, key, int64(0), int64(0))
    return np.nan if _has_ended(search) else bound
