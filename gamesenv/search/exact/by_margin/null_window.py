"""The kernels of the exact alpha-beta on the margin: a null-window search of a game with a `Scoring`.

Moves are ordered by the transposition table, and by the game's move-ordering heuristic, `Scoring.promise`. Further from
the end, the policy of a guide is added. Furthest from the end, shallow searches are added too. They evaluate positions
by the guide's margins, or by the heuristic if there are none.

Threads share the work by running the same search (ABDADA; Weill, 1996). After a node's first move, each thread defers
the moves that another is searching.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba import types

from gamesenv.core.game import Game
from gamesenv.core.game.solver_support import SCORE_LIMIT, Scoring
from gamesenv.core.jit import allocating_kernel, inline, kernel, structs
from gamesenv.core.jit.bits import ZERO, Bits, int64
from gamesenv.core.jit.memory import prefetch
from gamesenv.core.simulator.kernel_table import ROW, SIGNATURES
from gamesenv.core.simulator.rows import RESULT, Ints, Row, Rows, copy_row, hash_row
from gamesenv.search.exact.by_margin.transpositions import NO_ACTION, bucket_index, probe, store
from gamesenv.search.exact.ordering import Ordering, logit_of, predict

POINTS = 8
"""The fixed-point scale of a shallow search with a network: the number of units in one point of the score."""
FAR = 1 << 20
"""A value beyond any result of a shallow search."""
TURN, MOVES = range(2)
"""The columns of `Workspace.progress`."""
_SELECTIVE = Bits(0x5E1EC71FE5E1EC71)
"""A mask that is xor-ed into the hashes of a selective search, so that an exact search never uses its bounds."""
_DEFERRED = 1 << 26
_TRIED = 1 << 30
_MAX_SHALLOW_DEPTH = 6

# A position's height is its number of remaining moves minus `Scoring.reach`, the threshold of the endgame kernel.
# These are the heights from which it pays to prune selectively, to share a node among threads, to call
# `_refine_order`, and to run shallow searches with the network.
_PRUNED_FROM = 2
_SHARED_FROM = 5
_REFINED_FROM = 5
_NETWORK_SEARCHES_FROM = 10

_KEYS_A_LOGIT = 12
"""The change in a move's sort key for each unit of its policy logit."""
_DOUBT_A_PLY = 2 * POINTS
"""A shallow search is pruned where the network's estimate lies `_DOUBT_A_PLY * (depth + 2)` outside the window."""
_DOUBT = 8
"""The distance from the window, in points of the score, within which a move's estimate affects the ordering."""

_OF_A_ROW = types.FunctionType(types.int64(ROW, ROW))
_OF_A_WINDOW = types.FunctionType(types.int64(ROW, ROW, types.int64, types.int64))
_FIELDS = {
    "params": ROW,
    "legal": types.FunctionType(SIGNATURES["legal"]),
    "apply": types.FunctionType(SIGNATURES["apply"]),
    "remaining": _OF_A_ROW,
    "promise": _OF_A_ROW,
    "lopsided_promise": _OF_A_ROW,
    "finish": _OF_A_WINDOW,
    "ending": _OF_A_WINDOW,
    "ceiling": types.FunctionType(types.int64(ROW, ROW, types.int64)),
    "reach": types.int64,
    "lopsided_from": types.int64,
}


class _Game(NamedTuple):
    """A game's rules and the fields of its `Scoring`, as the kernels read them."""

    params: Row
    legal: Callable[[Row, Row, Ints], int]
    apply: Callable[[Row, Row, int], None]
    remaining: Callable[[Row, Row], int]
    promise: Callable[[Row, Row], int]
    """The move-ordering heuristic: a quick estimate of how well the mover stands."""
    lopsided_promise: Callable[[Row, Row], int]
    finish: Callable[[Row, Row, int, int], int]
    ending: Callable[[Row, Row, int, int], int]
    ceiling: Callable[[Row, Row, int], int]
    reach: int
    """The number of remaining moves at which `ending` takes over from this search."""
    lopsided_from: int
    """The size of `beta` from which a window is lopsided: it tests whether one side wins by nearly the maximum."""


class Scorers(structs.Struct):
    """A struct with the fields of `_Game`, so that a recursive call has only one pointer to pass."""


class _ScorersType(structs.StructType): ...


structs.define(Scorers, _ScorersType, list(_FIELDS))


@allocating_kernel
def _new_scorers(
    params: Row,
    legal: Any,
    apply: Any,
    remaining: Any,
    promise: Any,
    lopsided_promise: Any,
    finish: Any,
    ending: Any,
    ceiling: Any,
    reach: int,
    lopsided_from: int,
) -> Scorers:
    return Scorers(
        params, legal, apply, remaining, promise, lopsided_promise, finish, ending, ceiling, reach, lopsided_from
    )


@kernel
def _no_ceiling(params: Row, row: Row, beta: int) -> int:
    return SCORE_LIMIT


def scorers_of(game: Game, scoring: Scoring) -> Scorers:
    """Return the game's `Scorers`, with defaults for the optional kernels of its `Scoring`."""
    ceiling = scoring.ceiling or _no_ceiling
    rules = game.params, game.kernels.legal, game.kernels.apply
    heuristics = scoring.promise, scoring.lopsided_promise or scoring.promise
    scores = scoring.finish, scoring.ending or scoring.finish, ceiling
    lopsided_from = ceiling(game.params, game.new(seed=0).row, -SCORE_LIMIT) * 3 // 4
    fields = *rules, scoring.remaining, *heuristics, *scores, scoring.reach, lopsided_from
    scorers: Scorers = structs.with_pointers(_new_scorers, _FIELDS, *fields)
    return scorers


class Workspace(NamedTuple):
    """The memory of a search.

    Threads share `table` and `busy`, and each has its own arrays with an entry for each ply.
    """

    table: Rows
    """The transposition table."""
    busy: Row
    """A small table of the hashes of the positions that are being searched. It is empty with only one thread."""
    rows: Rows
    """The children of the position at each ply, shape (plies, actions, words)."""
    actions: Ints
    hashes: Rows
    keys: Ints
    """The sort key of each child, shape (plies, actions). The child with the lowest key is searched next."""
    progress: Ints
    """The number of moves that have been searched (`TURN`) and that exist (`MOVES`) at each ply, shape (plies, 2)."""
    stop: Ints
    prune_margin: int
    """The margin for forward pruning, in points of the score, or 0 for an exact search.

    A selective search prunes a node if the network's estimate lies further than this from the window.
    """
    guided_from: int
    """The height from which the guide is asked for its policy."""
    has_margins: bool
    """True if there is a guide, and it predicts margins."""


@inline
def _quick_ceiling(game: _Game, row: Row, beta: int) -> int:
    """Return an upper bound on the mover's score without searching. It is exact if the game is over."""
    if row[RESULT]:
        return game.finish(game.params, row, int64(-SCORE_LIMIT), int64(SCORE_LIMIT))
    return game.ceiling(game.params, row, beta)


@inline
def _hash(work: Workspace, row: Row) -> Bits:
    return hash_row(row) ^ (_SELECTIVE if work.prune_margin else ZERO)


@inline
def _ordering_heuristic(game: _Game, row: Row, lopsided: bool) -> int:
    return game.lopsided_promise(game.params, row) if lopsided else game.promise(game.params, row)


@inline
def _take_lowest(keys: Ints, count: int) -> tuple[int, int]:
    """Return the slot with the lowest key and that key, and mark the slot as tried."""
    pick = 0
    for slot in range(1, count):
        pick = slot if keys[slot] < keys[pick] else pick
    key = keys[pick]
    keys[pick] = _TRIED
    return pick, key


@kernel
def shallow_score(
    scorers: Scorers,
    ordering: Ordering | None,
    work: Workspace,
    row: Row,
    ply: int,
    depth: int,
    alpha: int,
    beta: int,
    lopsided: bool,
) -> int:
    """Estimate the mover's score by alpha-beta to `depth` plies, for move ordering.

    If the guide predicts margins, the result is its predicted score times `POINTS`. Otherwise it is in the units of
    the game's move-ordering heuristic.
    """
    game = _Game(*structs.fields_of(scorers))
    if row[RESULT]:
        return (POINTS if work.has_margins else 1000) * _quick_ceiling(game, row, int64(0))
    if not work.has_margins and depth == 0:
        return _ordering_heuristic(game, row, lopsided)
    actions = work.actions[ply]
    keys = work.keys[ply]
    count = game.legal(game.params, row, actions)
    for slot in range(count):
        keys[slot] = 0
    if ordering is not None and work.has_margins:
        estimate = int(POINTS * predict(ordering, game.params, row, actions[:count]))
        doubt = _DOUBT_A_PLY * (depth + 2)
        if depth == 0 or not alpha - doubt < estimate < beta + doubt:
            return estimate
        for slot in range(count):
            keys[slot] = -int(POINTS * logit_of(ordering, actions[slot]))
    child = work.rows[ply, 0]
    for _ in range(count):
        copy_row(row, child)
        game.apply(game.params, child, actions[_take_lowest(keys, count)[0]])
        alpha = max(alpha, -shallow_score(scorers, ordering, work, child, ply + 1, depth - 1, -beta, -alpha, lopsided))
        if alpha >= beta or work.stop[0]:
            break
    return alpha


@kernel
def _refine_order(
    scorers: Scorers, ordering: Ordering | None, work: Workspace, row: Row, ply: int, count: int, height: int, beta: int
) -> None:
    """Add the guide's policy and the results of shallow searches to the sort keys of the untried children."""
    game = _Game(*structs.fields_of(scorers))
    lopsided = abs(beta) >= game.lopsided_from
    keys = work.keys[ply]
    estimate = 0.0
    if ordering is not None and height >= work.guided_from:
        estimate = predict(ordering, game.params, row, work.actions[ply, :count])
        for slot in range(count):
            if keys[slot] < _TRIED:
                keys[slot] -= int(_KEYS_A_LOGIT * logit_of(ordering, work.actions[ply, slot]))
    if work.has_margins:
        depth = (height - _NETWORK_SEARCHES_FROM) // 3
        is_worth_it = depth >= 0 and estimate > beta - _DOUBT  # If every move will fail, any order will do.
        weight = 1
        doubt = POINTS * _DOUBT
    else:
        # In a lopsided window `ceiling` keeps the exact search small, so ordering it is worth less effort.
        depth = (height - 7) // 3 if lopsided else (height - 6) // 2
        is_worth_it = depth > 0
        weight = 2
        doubt = FAR
    depth = min(depth, _MAX_SHALLOW_DEPTH)
    low = -POINTS * beta - doubt
    high = -POINTS * beta + doubt
    for slot in range(count if is_worth_it else 0):
        if keys[slot] < _TRIED:
            child = work.rows[ply, slot]
            keys[slot] += weight * shallow_score(scorers, ordering, work, child, ply + 1, depth, low, high, lopsided)


@inline
def _surplus(game: _Game, ordering: Ordering | None, row: Row, legal: Ints, beta: int) -> float:
    """Return the points by which the network's estimate lies above the null window, or 0 without a network."""
    if ordering is None:
        return 0.0
    return predict(ordering, game.params, row, legal) - beta + 0.5


@inline
def _make_children(game: _Game, work: Workspace, row: Row, ply: int, count: int, height: int, beta: int) -> int:
    """Write the children of a position into the workspace, with their hashes and sort keys.

    If a child causes a cutoff without a search, this returns early with a lower bound of at least `beta` on the mover's
    score. Otherwise it returns `-SCORE_LIMIT`.
    """
    lopsided = abs(beta) >= game.lopsided_from
    for slot in range(count):
        child = work.rows[ply, slot]
        copy_row(row, child)
        game.apply(game.params, child, work.actions[ply, slot])
        if height > 1:
            work.hashes[ply, slot] = _hash(work, child)
            prefetch(work.table[bucket_index(work.table, work.hashes[ply, slot])])
        at_least = -_quick_ceiling(game, child, 1 - beta)
        if at_least >= beta:
            return at_least
        work.keys[ply, slot] = _ordering_heuristic(game, child, lopsided)
    for slot in range(count if height > 1 else 0):
        at_least = -probe(work.table, work.hashes[ply, slot])[1]
        if at_least >= beta:
            return at_least
    return -SCORE_LIMIT


@inline
def _next_child(work: Workspace, ply: int, count: int, may_defer: bool) -> int:
    while True:
        pick, key = _take_lowest(work.keys[ply], count)
        hashed = work.hashes[ply, pick]
        if not may_defer or key > _DEFERRED // 2 or work.busy[hashed & Bits(len(work.busy) - 1)] != hashed:
            return pick
        work.keys[ply, pick] = key + _DEFERRED


@kernel
def bound(scorers: Scorers, ordering: Ordering | None, work: Workspace, row: Row, ply: int, beta: int) -> int:
    """Search with a null window at `beta`, and return a fail-soft bound on the mover's score.

    A result of at least `beta` is a lower bound, and a smaller one is an upper bound. The result is meaningless once
    `work.stop` is set.
    """
    game = _Game(*structs.fields_of(scorers))
    if ply == 0 or row[RESULT]:  # For any other position, the parent has already checked the ceiling.
        ceiling = _quick_ceiling(game, row, beta)
        if ceiling < beta or row[RESULT]:
            return ceiling
    remaining = game.remaining(game.params, row)
    height = remaining - game.reach
    if height <= 0:
        return game.ending(game.params, row, beta - 1, beta)

    hashed = _hash(work, row)
    lower, upper, best_action = probe(work.table, hashed)
    if lower >= beta or upper < beta:
        return lower if lower >= beta else upper
    actions = work.actions[ply]
    count = game.legal(game.params, row, actions)
    if work.prune_margin and ply and height >= _PRUNED_FROM:
        surplus = _surplus(game, ordering, row, actions[:count], beta)
        if abs(surplus) > work.prune_margin:
            return beta if surplus > 0 else beta - 1
    if best_action == NO_ACTION and height >= _REFINED_FROM:
        best_action = probe(work.table, hashed ^ _SELECTIVE)[2]
    at_least = _make_children(game, work, row, ply, count, height, beta)
    if at_least >= beta:
        return at_least
    for slot in range(count):
        if actions[slot] == best_action:
            work.keys[ply, slot] = -_DEFERRED

    is_shared = len(work.busy) > 0 and height >= _SHARED_FROM
    refine_at = int(best_action != NO_ACTION)  # The table's action is tried first, as it often cuts off.
    best = -SCORE_LIMIT
    work.progress[ply, MOVES] = count
    for turn in range(count):
        work.progress[ply, TURN] = turn
        if turn == refine_at and turn + 1 < count and height >= _REFINED_FROM:
            _refine_order(scorers, ordering, work, row, ply, count, height, beta)
        pick = _next_child(work, ply, count, is_shared and turn > 0)
        busy_slot = work.hashes[ply, pick] & Bits(len(work.busy) - 1)
        if is_shared:
            work.busy[busy_slot] = work.hashes[ply, pick]
        best = max(best, -bound(scorers, ordering, work, work.rows[ply, pick], ply + 1, 1 - beta))
        if is_shared:
            work.busy[busy_slot] = ZERO
        if work.stop[0]:
            return 0
        if best >= beta:
            best_action = actions[pick]
            break
        found_meanwhile = probe(work.table, hashed)[0] if is_shared else lower
        if found_meanwhile >= beta:
            return found_meanwhile

    work.progress[ply, TURN] = 0
    store(work.table, hashed, best if best >= beta else lower, upper if best >= beta else best, best_action, remaining)
    return best
