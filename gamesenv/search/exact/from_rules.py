"""Exact alpha-beta from the rules alone, for two players without chance.

Each search is a null-window test of whether a seat can guarantee a given return. Moves are ordered by the history
heuristic (`history.py`): a move that causes a cutoff is rewarded for each sibling that was tried before it. A guide's
policy is added at the plies whose subtrees have lately been large enough to pay for asking it. The cutoffs there also
teach the history heuristic, which so carries the guide's knowledge on to the leaves.

Threads share the work by running the same search (ABDADA; Weill, 1996). After a node's first move, each thread defers
the moves that another is searching.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.game.solver_support import SolverLimitError
from gamesenv.core.jit import allocating_kernel, inline, kernel
from gamesenv.core.jit.bits import ZERO, Bits, int64
from gamesenv.core.jit.interpreter import stands_in_for
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.rows import (
    MOVER,
    MUST_DECLARE_RETURNS,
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
from gamesenv.core.system import workers
from gamesenv.search.exact.bounds_table import NARROW, bit_length, new_table, prefetch_bucket, probe, store
from gamesenv.search.exact.guides import Guide
from gamesenv.search.exact.history import Weights, change_of, learn, list_bits, merit_of, new_weights
from gamesenv.search.exact.ordering import Ordering, logit_of, new_ordering, predict

_FEWEST_NODES_TO_LEARN = 16
"""The size that a subtree must exceed for its cutoff to update the ordering weights.

Ordering hardly matters in smaller subtrees, and they are so numerous that they would dominate the weights.
"""
_MERIT_A_LOGIT = 1 << 20
"""The merit that each unit of a guide's logit adds. The history heuristic can outweigh a guide that is often wrong."""
_GAIN_FROM_A_GUIDE = 8
_FEWEST_NODES_TO_GUIDE = 30
"""The average size of a ply's subtrees from which it pays to ask a compiled network."""
_SECONDS_A_NODE = 4e-7
"""The typical time of a node. A slower guide is asked where a subtree takes at least as long as its answer."""
_SLOWDOWN_IN_PYTHON = 20
"""The factor by which a node of an interpreted game takes longer, at least."""
_SIZES_REMEMBERED = 64
_FEWEST_NODES_TO_SHARE = 100
"""The average size of a ply's subtrees from which threads keep out of each other's way."""
_NODES_BEFORE_HELPERS = 2000
"""A search of up to this many nodes ends before other threads could start."""
_BUSY_SLOTS = 4096
_DEEPEST = 300
"""The depth limit, in plies. A longer line is likely to be a cycle."""
_TRIED = -(1 << 62)
"""The merit that marks a child as needing no further search."""
_DEFERRED = 1 << 50
"""The merit that a child loses while another thread is searching it."""
_NODES, _FAILURE, _NOT_ZERO_SUM, _LAST_WIN = range(4)
_TOO_DEEP, _TOO_NARROW = 1, 2
"""The values of the counter `_FAILURE`: a line was too long, or a game ended in a way that `NARROW` cannot hold."""
_MARGINS = 2


class TooDeepError(SolverLimitError):
    """A line of play was too long for this search."""


class _Workspace(NamedTuple):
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
    """The counters `_NODES`, `_FAILURE` and `_NOT_ZERO_SUM`, and each mover's killer move at `_LAST_WIN + mover`.

    The killer move is the mover's latest action that ended the game with a cutoff.
    """


class _Question(NamedTuple):
    seat: int
    threshold: float
    of_margin: bool


class _Search(NamedTuple):
    params: Row
    legal: Any
    apply: Any
    actions: int
    table: Any
    seat: int
    column: int
    """The value that is searched for: `NARROW` or `seat` for the return, and `_MARGINS + seat` for the margin."""
    threshold: float
    most_nodes: int
    guided_from: float
    """The entry of `work.sizes` from which the guide is asked."""
    busy: Row
    """A small table of the keys of the positions that threads are searching. It is empty with only one thread."""
    work: _Workspace
    stop: Ints


@inline
def _key_of(row: Row) -> Bits:
    return hash_row(row)


@stands_in_for(_key_of)
def _no_key(row: Any) -> int:
    return 0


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
def _learn_from_advice(work: _Workspace, row: Row, bits: Ints, top: int, end: int, pick: int) -> None:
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
    if column >= _MARGINS:
        return stored_margin(row, seat)
    value = payoff(row, seat, 2)
    if column != NARROW or has_own_returns(row):
        is_zero_sum = value == -payoff(row, 1 - seat, 2)
        counters[_NOT_ZERO_SUM] |= not is_zero_sum
        if column == NARROW and not (is_zero_sum and (value == 0 or abs(value) == 1)):
            counters[_FAILURE] = _TOO_NARROW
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
    if ply == _DEEPEST or top + search.actions > len(work.rows):
        counters[_FAILURE] = _TOO_DEEP
        return 0.0
    nodes_before = counters[_NODES]
    counters[_NODES] += 1
    mover = int64(row[MOVER])
    maximising = mover == search.seat
    best = -np.inf if maximising else np.inf
    end = top + search.legal(search.params, row, work.actions[top:])

    # Generate the children, killer move first, and look for one that ends the game with a cutoff.
    for slot in range(top, end):
        if work.actions[slot] == counters[_LAST_WIN + mover]:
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
                counters[_LAST_WIN + mover] = work.actions[slot]
                return value
            best = max(best, value) if maximising else min(best, value)
            work.merits[slot] = _TRIED

    # Look the children up in the table (enhanced transposition cutoff), and give merits to those that remain open.
    for slot in range(top, end):
        work.keys[slot] = _key_of(work.rows[slot])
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
    is_shared = len(search.busy) > 0 and work.sizes[ply] >= _FEWEST_NODES_TO_SHARE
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
def _test(
    rules: Rules,
    ordering: Ordering | None,
    table: Any,
    row: Row,
    question: tuple[int, int, float, int, float],
    busy: Row,
    work: _Workspace,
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
    key = _key_of(row)
    is_known, bound = _stored_bound(search, row, key)
    if is_known:
        return bound
    bound = _bound(search, ordering, row, key, int64(0), int64(0))
    return np.nan if _has_ended(search) else bound


def _guided_from(guide: Guide | None) -> float:
    """Return the average size of a ply's subtrees from which it pays to ask the guide."""
    if guide is None:
        return np.inf
    nodes = max(guide.seconds / _SECONDS_A_NODE, _FEWEST_NODES_TO_GUIDE)
    return nodes / (_SLOWDOWN_IN_PYTHON if guide.game.is_slow else 1)


def can_prove(state: State) -> bool:
    """Return whether a `Prover` can search the position: the game has two players, and no chance lies ahead."""
    game = state.game
    return game.num_players == 2 and not (state.has_secret or game.hides_chance)


class Prover:
    """An exact alpha-beta that keeps its table and move ordering between positions. Several threads may use it at once.

    Args:
        game: A game whose positions satisfy `can_prove`.
        memory: The size limit of the transposition table, in bytes.
        most_nodes: The node limit for all its searches together.
    """

    def __init__(self, game: Game, memory: float, most_nodes: int = 2**62) -> None:
        self._game = game
        self.is_zero_sum_so_far = True
        """False once a search has met a finished game whose returns do not sum to zero."""
        self._memory = memory
        # Most games only end in a win, a loss or a draw, and then the narrow form holds four times as many positions.
        # A compiled game that does not declare this starts in that form too, until a search meets another ending.
        is_narrow = game.is_zero_sum or (game.simulator.is_compiled and not game.has_margin)
        self._table = is_narrow, game.simulator.runnable(new_table)(memory)
        self._idle: list[tuple[_Workspace, Guide | None, Ordering | None]] = []
        self._nodes_left = most_nodes

    def _new_workspace(self) -> _Workspace:
        size = min(_DEEPEST * self._game.num_actions, 20_000 + 10 * self._game.num_actions)
        actions, changes, merits, tried = np.empty((4, size), np.int64)
        return _Workspace(
            rows=self._game.simulator.empty_rows(size),
            actions=actions,
            keys=np.empty(size, np.uint64),
            changes=changes,
            merits=merits,
            tried=tried,
            bits=np.empty((_DEEPEST, 128), np.int64),
            weights=new_weights(),
            sizes=np.empty(_DEEPEST),
            counters=np.zeros(_LAST_WIN + 2, np.int64),
        )

    def _search(
        self, state: State, question: _Question, guide: Guide | None, most_nodes: int, busy: Row, stop: Ints
    ) -> float:
        """Run `_test` on this thread, in an idle workspace. The search starts again if the table has to be widened."""
        simulator = self._game.simulator
        is_narrow, table = self._table
        column = _MARGINS + question.seat if question.of_margin else NARROW if is_narrow else question.seat
        try:
            work, last_guide, ordering = self._idle.pop()
        except IndexError:
            work, last_guide, ordering = self._new_workspace(), None, None
        if guide is not last_guide:
            ordering = None if guide is None else simulator.runnable(new_ordering)(guide)
        guided_from = _guided_from(guide)
        work.counters[:] = 0
        # Every ply counts as large at first. Those near the leaves soon prove to be small.
        work.sizes[:] = 1.25 * max(_FEWEST_NODES_TO_SHARE, guided_from if guide else 0)
        fields = question.seat, column, question.threshold, most_nodes, guided_from
        bound = simulator.runnable(_test)(simulator.rules, ordering, table, state.row, fields, busy, work, stop)
        nodes, failure, not_zero_sum = work.counters[:_LAST_WIN].tolist()
        self._idle.append((work, guide, ordering))
        self._nodes_left -= nodes
        if not_zero_sum:
            self.is_zero_sum_so_far = False
        if failure == _TOO_DEEP:
            raise TooDeepError
        if failure == _TOO_NARROW:
            self._widen_table()
            return self._search(state, question, guide, most_nodes - nodes, busy, stop)
        return bound

    def _widen_table(self) -> None:
        if self._game.is_zero_sum:
            raise GamesenvError(MUST_DECLARE_RETURNS)
        if self._table[0]:
            self._table = False, new_table(self._memory)

    def bound(
        self,
        state: State,
        seat: int,
        threshold: float,
        stop: Ints,
        *,
        of_margin: bool = False,
        guide: Guide | None = None,
        threads: int = 1,
    ) -> float:
        """Test whether a seat can guarantee a given return or margin.

        Args:
            state: The position.
            seat: The seat whose value is tested.
            threshold: The return or margin to reach.
            stop: A flag that ends the search when it is set.
            of_margin: If true, test the final margin in place of the return.
            guide: The guide that helps to order the moves.
            threads: The number of threads that share the search. An interpreted game uses only one.

        Returns:
            A lower bound on the seat's value that is at least `threshold` if it can, and otherwise an upper bound that
                is below `threshold`.

        Raises:
            SolverLimitError: If `stop` is set, or the node limit is reached.
            TooDeepError: If a line of play is too long for the search.
        """
        search = partial(self._search, state, _Question(seat, float(threshold), of_margin), guide)
        has_helpers = threads > 1 and self._game.simulator.is_compiled
        most_nodes = min(self._nodes_left, _NODES_BEFORE_HELPERS) if has_helpers else self._nodes_left
        bound = search(most_nodes, np.zeros(0, np.uint64), stop)
        if np.isnan(bound) and has_helpers and not stop[0]:
            shared = partial(search, self._nodes_left, np.zeros(_BUSY_SLOTS, np.uint64))
            bound = workers.with_helpers(partial(shared, stop), [shared] * (threads - 1))
        if np.isnan(bound):
            raise SolverLimitError
        return bound

    def value(self, state: State, seat: int, stop: Ints, *, guide: Guide | None = None, threads: int = 1) -> float:
        """Return the exact return that `seat` can guarantee, by tests with falling thresholds.

        Its arguments and errors are those of `bound`.
        """
        threshold = 1.0
        # No return is below -1. Proving that would take a search to the end of every line.
        while -1 < (bound := self.bound(state, seat, threshold, stop, guide=guide, threads=threads)) < threshold:
            threshold = bound
        return bound + 0.0

    def move_values(self, state: State, stop: Ints, guide: Guide | None = None) -> dict[int, float]:
        """Return the mover's exact value after each legal action. It raises like `bound`."""
        actions = state.legal_actions()
        return {action: self.value(state.play(action), state.mover, stop, guide=guide) for action in actions}
