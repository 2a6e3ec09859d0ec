"""Exact alpha-beta for games with a `Scoring`: null-window search with a transposition table.

Moves are ordered by the table, then by a shallow search far from the end, and by the game's
`promise` near it. An entry is the position's 64-bit hash, xor-ed with its data, and the data.
Threads share the table without locks: an entry torn between two of them matches no hash.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numba import types
from numba.core.errors import NumbaExperimentalFeatureWarning

from gamesenv.core.bits import ZERO, Bits, int64
from gamesenv.core.game import Game
from gamesenv.core.jit import compiled, inline, kernel
from gamesenv.core.rows import RESULT, Ints, Row, Rows, copy_row, hash_row
from gamesenv.core.rules import ROW, SIGNATURES
from gamesenv.core.solving import Scoring

LIMIT = 127
"""No score lies further from zero."""
_WAYS = 4
"""Entries in a bucket of the table."""
_MAX_SHALLOW_DEPTH = 6
_FAR = 1 << 20
_TRIED = 1 << 30
_BUCKET_BYTES = 16 * _WAYS
_NO_ACTION = 0xFFFF
_TABLE_FROM = 1
_PROBE_CHILDREN_FROM = 5
"""How far beyond the game's own `reach` the table, and looking up children in it, pay for their cache misses."""


class _Search(NamedTuple):
    params: Row
    legal: Callable[[Row, Row, Ints], int]
    apply: Callable[[Row, Row, int], None]
    remaining: Callable[[Row, Row], int]
    promise: Callable[[Row, Row], int]
    lopsided_promise: Callable[[Row, Row], int]
    finish: Callable[[Row, Row, int, int], int]
    ceiling: Callable[[Row, Row, int], int]
    reach: int
    lopsided_from: int
    """A window this far from zero asks whether one side wins by nearly all that it can."""
    table: Rows
    rows: Rows
    """Shape (plies, actions, words): the children of the position at each ply."""
    actions: Ints
    keys: Ints
    stop: Ints


@kernel
def _no_ceiling(params: Row, row: Row, beta: int) -> int:
    return LIMIT


@inline
def _probe(table: Rows, key: Bits) -> tuple[int, int, int]:
    """The stored (lower bound, upper bound, best action)."""
    bucket = key & Bits(len(table) - 1)
    for way in range(_WAYS):
        data = table[bucket, 2 * way + 1]
        if table[bucket, 2 * way] ^ data == key and data:
            packed = int64(data)
            return (packed & 255) - LIMIT, (packed >> 8 & 255) - LIMIT, packed >> 16 & _NO_ACTION
    return -LIMIT, LIMIT, _NO_ACTION


@inline
def _store(table: Rows, key: Bits, lower: int, upper: int, action: int, remaining: int) -> None:
    """Replaces the position's own entry, or else the one nearest the end of the game."""
    bucket = key & Bits(len(table) - 1)
    victim = 0
    least = ~ZERO
    for way in range(_WAYS):
        data = table[bucket, 2 * way + 1]
        if table[bucket, 2 * way] ^ data == key:
            victim = way
            break
        if data >> Bits(32) < least:
            victim = way
            least = data >> Bits(32)
    data = Bits((lower + LIMIT) | (upper + LIMIT) << 8 | action << 16 | (remaining + 1) << 32)
    table[bucket, 2 * victim] = key ^ data
    table[bucket, 2 * victim + 1] = data


@inline
def _quick_ceiling(search: _Search, row: Row, beta: int) -> int:
    """An upper bound on the score that takes no search. It is exact once the game is over."""
    if row[RESULT]:
        return search.finish(search.params, row, int64(-LIMIT), int64(LIMIT))
    return search.ceiling(search.params, row, beta)


@inline
def _promise(search: _Search, row: Row, lopsided: bool) -> int:
    return search.lopsided_promise(search.params, row) if lopsided else search.promise(search.params, row)


@inline
def _shallow_depth(height: int, lopsided: bool) -> int:
    """In a lopsided window `ceiling` keeps the exact search small, so ordering it is worth less effort."""
    return min(max(0, (height - 7) // 3 if lopsided else (height - 6) // 2), _MAX_SHALLOW_DEPTH)


@kernel
def _shallow_score(search: _Search, row: Row, ply: int, depth: int, alpha: int, beta: int, lopsided: bool) -> int:
    """Alpha-beta over `promise`, to order moves by."""
    if row[RESULT]:
        return 1000 * search.finish(search.params, row, -LIMIT, LIMIT)
    if depth == 0:
        return _promise(search, row, lopsided)
    actions = search.actions[ply]
    child = search.rows[ply, 0]
    for slot in range(search.legal(search.params, row, actions)):
        copy_row(row, child)
        search.apply(search.params, child, actions[slot])
        alpha = max(alpha, -_shallow_score(search, child, ply + 1, depth - 1, -beta, -alpha, lopsided))
        if alpha >= beta:
            break
    return alpha


@kernel
def _null_window(search: _Search, row: Row, ply: int, beta: int) -> int:
    """A lower bound on the score if it is at least `beta`, and otherwise an upper bound."""
    params = search.params
    table = search.table
    remaining = search.remaining(params, row)
    height = remaining - search.reach
    ceiling = _quick_ceiling(search, row, beta)
    if row[RESULT] or ceiling < beta:
        return ceiling
    if height <= 0:
        return search.finish(params, row, beta - 1, beta)

    key = ZERO
    lower = -LIMIT
    upper = LIMIT
    table_action = _NO_ACTION
    if height > _TABLE_FROM:
        key = hash_row(row)
        lower, upper, table_action = _probe(table, key)
        if lower >= beta:
            return lower
        if upper < beta:
            return upper

    # Make the children. The one with the lowest key is searched first.
    lopsided = abs(beta) >= search.lopsided_from
    actions = search.actions[ply]
    keys = search.keys[ply]
    count = search.legal(params, row, actions)
    for slot in range(count):
        child = search.rows[ply, slot]
        copy_row(row, child)
        search.apply(params, child, actions[slot])
        at_least = -_quick_ceiling(search, child, 1 - beta)
        if at_least < beta and height > _PROBE_CHILDREN_FROM:
            at_least = -_probe(table, hash_row(child))[1]
        if at_least >= beta:
            return at_least
        keys[slot] = _promise(search, child, lopsided) if actions[slot] != table_action else -_TRIED

    # Shallow searches refine the order, but only once the table's action has failed to cut off.
    shallow_depth = _shallow_depth(height, lopsided)
    refine_at = 0 if table_action == _NO_ACTION else 1
    best = -LIMIT
    best_action = table_action
    for turn in range(count):
        if shallow_depth and turn == refine_at and turn + 1 < count:
            for slot in range(count):
                if keys[slot] < _TRIED:
                    child = search.rows[ply, slot]
                    score = _shallow_score(search, child, ply + 1, shallow_depth, int64(-_FAR), int64(_FAR), lopsided)
                    keys[slot] += 2 * score
        pick = 0
        for slot in range(1, count):
            pick = slot if keys[slot] < keys[pick] else pick
        keys[pick] = _TRIED
        score = -_null_window(search, search.rows[ply, pick], ply + 1, 1 - beta)
        if search.stop[0]:
            return 0
        best = max(best, score)
        if best >= beta:
            best_action = actions[pick]
            break

    if height > _TABLE_FROM:
        if best >= beta:
            lower = best
        else:
            upper = best
        _store(table, key, lower, upper, best_action, remaining)
    return best


@kernel
def _score(search: _Search, row: Row, low: int, high: int, guess: int) -> int:
    """The score, clamped to [low, high]. Null windows step away from `guess`, and then halve what is left."""
    beta = guess
    step = 2
    failed_high = False
    failed_low = False
    while low < high and not search.stop[0]:
        beta = min(max(beta, low + 1), high)
        bound = _null_window(search, row, int64(0), beta)
        if bound >= beta:
            low = min(bound, high)
            beta = bound + step - 1
            failed_high = True
        else:
            high = max(bound, low)
            beta = bound - step + 2
            failed_low = True
        if failed_high and failed_low:
            beta = (low + high + 1) // 2
        step *= 2
    return low


@kernel
def _score_rows(
    params: Row,
    legal: Any,
    apply: Any,
    remaining: Any,
    promise: Any,
    lopsided_promise: Any,
    finish: Any,
    ceiling: Any,
    reach: int,
    table: Rows,
    rows: Rows,
    actions: Ints,
    keys: Ints,
    stop: Ints,
    roots: Rows,
    window: tuple[int, int, int],
    scores: Ints,
) -> None:
    """`window` is (low, high, guess); an empty one asks for a shallow search of depth `guess` instead."""
    lopsided_from = ceiling(params, roots[0], int64(-LIMIT)) * 3 // 4
    search = _Search(
        params,
        legal,
        apply,
        remaining,
        promise,
        lopsided_promise,
        finish,
        ceiling,
        reach,
        lopsided_from,
        table,
        rows,
        actions,
        keys,
        stop,
    )
    for index in range(len(roots)):
        if window[0] > window[1]:
            lopsided = bool(np.bool_(False))  # A literal would make Numba compile the search a second time.
            scores[index] = _shallow_score(
                search, roots[index], int64(0), window[2], int64(-_FAR), int64(_FAR), lopsided
            )
        else:
            scores[index] = _score(search, roots[index], window[0], window[1], window[2])


_INTS = types.int64[::1]
_GRID = types.int64[:, ::1]
_POINTERS = (
    SIGNATURES["legal"],
    SIGNATURES["apply"],
    types.int64(ROW, ROW),
    types.int64(ROW, ROW),
    types.int64(ROW, ROW),
    types.int64(ROW, ROW, types.int64, types.int64),
    types.int64(ROW, ROW, types.int64),
)
_ARGUMENTS = (
    ROW,  # params
    *map(types.FunctionType, _POINTERS),
    types.int64,  # reach
    types.uint64[:, ::1],  # table
    types.uint64[:, :, ::1],  # rows
    _GRID,  # actions
    _GRID,  # keys
    _INTS,  # stop
    types.uint64[:, ::1],  # roots
    types.UniTuple(types.int64, 3),  # window
    _INTS,  # scores
)


class AlphaBeta:
    """Keeps its table from one position to the next. Its methods may run in several threads at once."""

    def __init__(self, game: Game, scoring: Scoring) -> None:
        self._game = game
        self._scoring = scoring
        promises = (scoring.promise, scoring.lopsided_promise or scoring.promise)
        scorers = (scoring.remaining, *promises, scoring.finish, scoring.ceiling or _no_ceiling)
        kernels: Any = (game.kernels.legal, game.kernels.apply, *scorers)
        self._pointers = [compiled(k, signature.args) for k, signature in zip(kernels, _POINTERS, strict=True)]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NumbaExperimentalFeatureWarning)
            self._entry = cast(Any, compiled(_score_rows, _ARGUMENTS)).get_overload(_ARGUMENTS)
        self._table: Rows = np.zeros((0, 2 * _WAYS), np.uint64)
        self._plies = 0

    def prepare(self, rows: Rows, memory: float) -> None:
        """Size the table and the stack for searches from these rows."""
        remaining = max(self._scoring.remaining(self._game.params, row) for row in rows)
        self._plies = max(self._plies, 2 * remaining + 4)  # Every move may be followed by a pass.
        wanted_bits = min(max(remaining, 12), 22)
        affordable_bits = max(int(memory // _BUCKET_BYTES).bit_length() - 1, 0)
        buckets = 1 << min(wanted_bits, affordable_bits)
        if buckets > len(self._table):
            self._table = np.zeros((buckets, 2 * _WAYS), np.uint64)

    def _run(self, roots: Rows, window: tuple[int, int, int], stop: Ints) -> Ints:
        shape = (self._plies, self._game.num_actions)
        scores = np.zeros(len(roots), np.int64)
        scratch = (np.empty((*shape, roots.shape[1]), np.uint64), np.empty(shape, np.int64), np.empty(shape, np.int64))
        self._entry(
            self._game.params, *self._pointers, self._scoring.reach, self._table, *scratch, stop, roots, window, scores
        )
        return scores

    def scores(self, rows: Rows, stop: Ints, low: int = -LIMIT, high: int = LIMIT, guess: int = 0) -> Ints:
        """Each mover's exact score, clamped to [low, high]. Meaningless once `stop` is set."""
        return self._run(rows, (low, high, guess), stop)

    def likeliest_first(self, children: Rows) -> list[int]:
        """The indices of a position's children, the best for its mover first as far as a shallow search can tell."""
        depth = min(max(0, (self._scoring.remaining(self._game.params, children[0]) - 10) // 2), _MAX_SHALLOW_DEPTH)
        order: list[int] = np.argsort(self._run(children, (1, 0, depth), np.zeros(1, np.int64))).tolist()
        return order
