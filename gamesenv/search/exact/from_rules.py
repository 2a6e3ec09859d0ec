"""Exact alpha-beta from the rules alone, for two players without chance.

Each search is a null-window test of whether a seat can guarantee a given return. Move ordering is learned during the
search, as in the history heuristic: a move that causes a cutoff is rewarded for each sibling that was tried before it.
A move is identified by the bits that it changes in the row, which separates the cells on which one action can land. It
has a weight for each bit of the row, so its ordering score ("merit") depends on the rest of the board.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.game.solver_support import SolverLimitError
from gamesenv.core.jit import allocating_kernel, inline, kernel
from gamesenv.core.jit.bits import ONE, ZERO, Bits, int64, lowest
from gamesenv.core.jit.interpreter import stands_in_for
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.rows import (
    HEADER,
    MOVER,
    MUST_DECLARE_RETURNS,
    RESULT,
    Ints,
    Row,
    Rows,
    copy_row,
    has_own_returns,
    hash_row,
    payoff,
    stored_margin,
)
from gamesenv.search.exact.bounds_table import NARROW, bit_length, new_table, probe, store

_CHANGE_BITS = 10
_ROW_BITS = 256
"""The number of bits of a row that have their own ordering weights. Later bits share these weights."""
_MIXER = Bits(0x9E3779B97F4A7C15)
_FEWEST_NODES_TO_LEARN = 16
"""The size that a subtree must exceed for its cutoff to update the ordering weights.

Ordering hardly matters in smaller subtrees, and they are so numerous that they would dominate the weights.
"""
_MEMORY_BITS = 14
"""The decay of the ordering weights: a weight forgets its past after gains of about `2**_MEMORY_BITS` in all."""
_DEEPEST = 300
"""The depth limit, in plies. A longer line is likely to be a cycle."""
_TRIED = -(1 << 62)
"""The merit that marks a child as needing no further search."""
_NODES, _TOO_DEEP, _NOT_ZERO_SUM, _LAST_WIN = range(4)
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
    weights: NDArray[np.int32]
    """The move-ordering weights, indexed by mover, `_change` and bit."""
    counters: Ints
    """The node count `_NODES`, two flags, and each mover's killer move at `_LAST_WIN + mover`.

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
    """The value that is searched for: `NARROW` or `seat` for the return, and `_MARGINS + seat` for the margin."""
    threshold: float
    most_nodes: int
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
def _change(row: Row, child: Row, action: int) -> int:
    """Return a hash of a move: its action, the bits that it sets, and the words in which it clears any bits."""
    mixed = Bits(action)
    for word in range(HEADER, len(row)):
        mixed = (mixed * _MIXER + (child[word] & ~row[word]) + Bits(row[word] & ~child[word] != ZERO)) * _MIXER
        mixed ^= mixed >> Bits(32)
    return int64(mixed * _MIXER >> Bits(64 - _CHANGE_BITS))


@stands_in_for(_change)
def _action_as_change(row: Any, child: Any, action: int) -> int:
    return action % (1 << _CHANGE_BITS)


@inline
def _list_bits(row: Row, bits: Ints) -> int:
    """Write a bias feature and then the indices of the row's set bits into `bits`, and return their number."""
    bits[0] = _ROW_BITS
    count = 1
    for word in range(HEADER, len(row)):
        rest = row[word]
        while rest and count < len(bits):
            bits[count] = (64 * (word - HEADER) + lowest(rest)) % _ROW_BITS
            rest &= rest - ONE
            count += 1
    return count


@stands_in_for(_list_bits)
def _only_the_bias(row: Any, bits: Ints) -> int:
    bits[0] = _ROW_BITS
    return 1


@inline
def _merit(weights: NDArray[np.int32], bits: Ints) -> int:
    merit = 0
    for bit in bits:
        merit += int64(weights[Bits(bit)])
    return merit


@inline
def _learn(weights: NDArray[np.int32], bits: Ints, gain: int) -> None:
    gain = min(gain, 1 << _MEMORY_BITS)
    for bit in bits:
        weights[Bits(bit)] += (gain << 12) - (int64(weights[Bits(bit)]) * abs(gain) >> _MEMORY_BITS)


# The search.


@inline
def _is_cut_off(search: _Search, maximising: bool, value: float) -> bool:
    return (value >= search.threshold) == maximising


@inline
def _has_ended(search: _Search) -> bool:
    return bool(search.stop[0] or search.work.counters[_TOO_DEEP] or search.work.counters[_NODES] > search.most_nodes)


@inline
def _final_value(row: Row, seat: int, column: int, counters: Ints) -> float:
    """Return the value of a finished position, and note in `counters` if its returns do not sum to zero."""
    if column >= _MARGINS:
        return stored_margin(row, seat)
    if column == NARROW and has_own_returns(row):
        raise GamesenvError(MUST_DECLARE_RETURNS)
    value = payoff(row, seat, 2)
    if column != NARROW and value != -payoff(row, 1 - seat, 2):
        counters[_NOT_ZERO_SUM] = True
    return value


@kernel
def _bound(search: _Search, row: Row, key: Bits, top: int, ply: int) -> float:
    """Search a live position, and return a fail-soft bound on the value of `search.seat`.

    A result of at least `search.threshold` is a lower bound, and a smaller one is an upper bound. The result is
    meaningless if `_has_ended`. `top` is the first free slot of the workspace's stack.
    """
    work = search.work
    counters = work.counters
    if ply == _DEEPEST or top + search.actions > len(work.rows):
        counters[_TOO_DEEP] = True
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
            if _is_cut_off(search, maximising, value):
                counters[_LAST_WIN + mover] = work.actions[slot]
                return value
            best = max(best, value) if maximising else min(best, value)
            work.merits[slot] = _TRIED

    # Look the children up in the table (enhanced transposition cutoff), and give merits to those that remain open.
    bits = work.bits[ply, : _list_bits(row, work.bits[ply])]
    weights = work.weights[mover]
    for slot in range(top, end):
        work.keys[slot] = _key_of(work.rows[slot])
    for slot in range(top, end):
        if work.merits[slot] == _TRIED:
            continue
        lower, upper = probe(search.table, work.rows[slot], work.keys[slot], search.seat, search.column)
        if lower >= search.threshold or upper < search.threshold:
            value = lower if lower >= search.threshold else upper
            if _is_cut_off(search, maximising, value):
                return value
            best = max(best, value) if maximising else min(best, value)
            work.merits[slot] = _TRIED
        else:
            work.changes[slot] = _change(row, work.rows[slot], work.actions[slot])
            work.merits[slot] = _merit(weights[work.changes[slot]], bits)

    for turn in range(end - top):
        pick = top
        for slot in range(top + 1, end):
            pick = slot if work.merits[slot] > work.merits[pick] else pick
        if work.merits[pick] == _TRIED:
            break
        work.merits[pick] = _TRIED
        work.tried[top + turn] = pick
        value = _bound(search, work.rows[pick], work.keys[pick], end, ply + 1)
        if _has_ended(search):
            return 0.0
        best = max(best, value) if maximising else min(best, value)
        if _is_cut_off(search, maximising, value):
            if turn and counters[_NODES] - nodes_before > _FEWEST_NODES_TO_LEARN:
                gain = bit_length(counters[_NODES] - nodes_before)
                _learn(weights[work.changes[pick]], bits, gain * turn)
                for earlier in work.tried[top : top + turn]:
                    _learn(weights[work.changes[earlier]], bits, -gain)
            break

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
    table: Any,
    row: Row,
    question: tuple[int, int, float, int],
    work: _Workspace,
    stop: Ints,
) -> float:
    """Return `_bound` for a live or finished position, or NaN if the search was cut short.

    `question` is (seat, column, threshold, node limit).
    """
    seat, column, threshold, most_nodes = question
    if row[RESULT]:
        return _final_value(row, seat, column, work.counters)
    key = _key_of(row)
    lower, upper = probe(table, row, key, seat, column)
    if lower >= threshold or upper < threshold:
        return lower if lower >= threshold else upper
    game = rules.params, rules.legal, rules.apply, rules.actions
    search = _Search(*game, table, seat, column, threshold, most_nodes, work, stop)
    bound = _bound(search, row, key, int64(0), int64(0))
    return np.nan if _has_ended(search) else bound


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
        self._table = game.simulator.runnable(new_table)(memory)
        self._idle: list[_Workspace] = []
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
            weights=np.zeros((2, 2**_CHANGE_BITS, _ROW_BITS + 1), np.int32),
            counters=np.zeros(_LAST_WIN + 2, np.int64),
        )

    def bound(self, state: State, seat: int, threshold: float, stop: Ints, *, of_margin: bool = False) -> float:
        """Test whether `seat` can guarantee a return of `threshold` from a position, or with `of_margin` a margin.

        Returns:
            A lower bound on the seat's value that is at least `threshold` if it can, and otherwise an upper bound that
                is below `threshold`.

        Raises:
            SolverLimitError: If `stop` is set, or the node limit is reached.
            TooDeepError: If a line of play is too long for the search.
        """
        simulator = self._game.simulator
        try:
            work = self._idle.pop()
        except IndexError:
            work = self._new_workspace()
        work.counters[:] = 0
        column = _MARGINS + seat if of_margin else NARROW if self._game.is_zero_sum else seat
        question = seat, column, float(threshold), self._nodes_left
        bound = simulator.runnable(_test)(simulator.rules, self._table, state.row, question, work, stop)
        nodes, too_deep, not_zero_sum = work.counters[:_LAST_WIN].tolist()
        self._idle.append(work)
        self._nodes_left -= nodes
        if not_zero_sum:
            self.is_zero_sum_so_far = False
        if too_deep:
            raise TooDeepError
        if np.isnan(bound):
            raise SolverLimitError
        return bound

    def value(self, state: State, seat: int, stop: Ints) -> float:
        """Return the exact return that `seat` can guarantee, by tests with falling thresholds.

        It raises like `bound`.
        """
        threshold = 1.0
        # No return is below -1. Proving that would take a search to the end of every line.
        while -1 < (bound := self.bound(state, seat, threshold, stop)) < threshold:
            threshold = bound
        return bound + 0.0

    def move_values(self, state: State, stop: Ints) -> dict[int, float]:
        """Return the mover's exact value after each legal action. It raises like `bound`."""
        return {action: self.value(state.play(action), state.mover, stop) for action in state.legal_actions()}
