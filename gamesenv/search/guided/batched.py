"""Simulations with an evaluator in Python, which is called once for a batch that holds a leaf from each tree."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gamesenv.core.jit import allocating_kernel
from gamesenv.core.jit.bits import int64
from gamesenv.core.jit.decorators import EntryPoint
from gamesenv.core.simulator.chance import list_odds, play_outcome
from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.rows import MOVER, RESULT, Ints, Mask, Observation, Rows, copy_row, hash_row, payoff
from gamesenv.core.system import workers
from gamesenv.core.system.deadlines import check_time_limit
from gamesenv.networks.layers import Matrix
from gamesenv.search.baselines import alphabeta
from gamesenv.search.guided.leaves import Leaves, add_evaluated, new_leaves, select_leaves, sort_leaves
from gamesenv.search.guided.settings import SearchSettings
from gamesenv.search.guided.tree import NONE, SEAT, Tree
from gamesenv.search.margins import Margins, final_margin, margins_of

BatchEvaluator = Callable[[Observation, Mask], tuple[Matrix, Matrix]]
"""A function from flat observations and masks to logits and values.

The logits have the shape (positions, actions). The values have the shape (positions, seats), in turn order from the
mover on, and may have the mover's margin as a further column. Compiled code does not check their shapes. The next batch
overwrites the observations and masks.
"""


class PositionEvaluator(NamedTuple):
    """An evaluator whose `function` takes rows in place of observations, and is otherwise a `BatchEvaluator`."""

    function: Callable[[Rows, Mask], tuple[Matrix, Matrix]]


_NEW_ROOTS = -1
"""The number of simulations which tells `_advance` that the leaves' rows are the trees' new roots."""
_NO_ANSWERS = np.empty((0, 0), np.float32), np.empty((0, 0), np.float32)


@allocating_kernel
def _reach_leaves(
    rules: Rules, margins: Margins, positions: Rows, leaves: Leaves, rows: Rows, count: int, are_roots: bool
) -> None:
    """Play the selected move in the first `count` trees of the queue, and describe the positions that result."""
    params = rules.params
    odds_of = rules.odds
    apply = rules.apply
    finish = margins.finish
    seats = rules.players
    for index in leaves.queue[:count]:
        row = rows[index]
        if not are_roots:
            action = leaves.moves[index, 1]
            copy_row(positions[min(index, len(positions) - 1), leaves.moves[index, 0]], row)
            leaves.outcomes[index] = list_odds(odds_of, params, row, action, leaves.odds[index])
            play_outcome(apply, params, row, action, leaves.moves[index, 2])
        leaves.keys[index] = hash_row(row)
        leaves.movers[index] = row[MOVER]
        leaves.done[index] = bool(row[RESULT])
        if row[RESULT]:
            for seat in range(seats):
                leaves.results[index, seat] = payoff(row, seat, seats)
            leaves.results[index, seats] = final_margin(finish, margins.unit, params, row)


@allocating_kernel
def _keep_rows(positions: Rows, rows: Rows, added: Ints, indices: Ints) -> None:
    """Store the row of each node that has just been added to one of the trees in `indices`."""
    for index in indices:
        if added[index] != NONE:
            copy_row(rows[index], positions[min(index, len(positions) - 1), added[index]])


@allocating_kernel
def _observe_batch(rules: Rules, leaves: Leaves, rows: Rows, count: int) -> None:
    params = rules.params
    observe = rules.observe
    legal = rules.legal
    leaves.masks[:count] = 0
    for slot in range(count):
        row = rows[leaves.batch[slot]]
        observe(params, row, int64(row[MOVER]), leaves.observations[slot])
        for action in leaves.actions[: legal(params, row, leaves.actions)]:
            leaves.masks[slot, action] = 1


@allocating_kernel
def _advance(
    rules: Rules,
    margins: Margins,
    trees: Tree,
    settings: SearchSettings,
    positions: Rows,
    leaves: Leaves,
    rows: Rows,
    logits: Matrix,
    values: Matrix,
    simulations: int,
    stop: Ints,
) -> int:
    """Take in the answers for the last batch, fill the next batch, and return its size.

    This is all the work between two calls of the evaluator, so the GIL is free for nearly all of a search.
    """
    add_evaluated(trees, settings, leaves, logits, values)
    _keep_rows(positions, rows, leaves.added, leaves.batch[: len(logits)])

    are_roots = simulations == _NEW_ROOTS
    queued = len(trees.counters)
    for index in range(queued):
        leaves.queue[index] = index
    batched = 0
    while queued:
        if not are_roots:
            queued = select_leaves(trees, settings, leaves, queued, simulations, stop)
        _reach_leaves(rules, margins, positions, leaves, rows, queued, are_roots)
        finished = sort_leaves(trees, settings, leaves, queued, batched)
        _keep_rows(positions, rows, leaves.added, leaves.queue[:finished])
        batched += queued - finished
        queued = 0 if are_roots else finished
    _observe_batch(rules, leaves, rows, batched)
    return batched


_compiled_advance = EntryPoint(_advance)


class BatchedExpander:
    """An expander that grows the trees of a batch, or the lanes of one tree, in step. They share each evaluation."""

    def __init__(
        self, simulator: Simulator, evaluate: BatchEvaluator | PositionEvaluator, settings: SearchSettings
    ) -> None:
        self._simulator = simulator
        self._evaluate = evaluate
        self._settings = settings.with_declared_types()
        self._margins = margins_of(simulator.game)
        self._leaves = new_leaves(simulator, 0)
        self._rows = simulator.empty_rows()

    def _make_room(self, trees: Tree) -> None:
        if len(trees.counters) > len(self._rows):
            self._leaves = new_leaves(self._simulator, len(trees.counters))
            self._rows = self._simulator.empty_rows(len(trees.counters))

    def _answers(self, count: int) -> tuple[Matrix, Matrix]:
        """Evaluate the batch, which has `count` leaves."""
        simulator = self._simulator
        leaves = self._leaves
        if self._settings.greedy_rivals:
            rate = simulator.runnable(alphabeta.rate_actions)
            rate(simulator.rules, self._rows[leaves.batch[:count]], 1, leaves.ratings[:count], workers.new_stop())
        if isinstance(self._evaluate, PositionEvaluator):
            logits, values = self._evaluate.function(self._rows[leaves.batch[:count]], leaves.masks[:count])
        else:
            logits, values = self._evaluate(leaves.observations[:count], leaves.masks[:count])
        return np.require(logits, np.float32, ["C", "W"]), np.require(values, np.float32, ["C", "W"])

    def _step(self, trees: Tree, positions: Rows, answers: tuple[Matrix, Matrix], simulations: int, stop: Ints) -> int:
        simulator = self._simulator
        advance = _compiled_advance.call if simulator.is_compiled else simulator.runnable(_advance)
        memory = trees, self._settings, positions, self._leaves, self._rows
        return advance(simulator.rules, self._margins, *memory, *answers, simulations, stop)

    def set_roots(self, trees: Tree, positions: Rows, roots: Rows) -> None:
        """Make `roots[i]` the root of tree i. `positions` holds each node's row, shape (trees, nodes, words)."""
        self._make_room(trees)
        self._rows[: len(roots)] = roots
        trees.counters[:, SEAT] = self._simulator.movers(roots)
        stop = workers.new_stop()
        if count := self._step(trees, positions, _NO_ANSWERS, _NEW_ROOTS, stop):
            self._step(trees, positions, self._answers(count), 0, stop)

    def simulate(self, trees: Tree, positions: Rows, simulations: int, stop: Ints) -> None:
        """Grow each tree until it has had `simulations` in all, is full or proven, or `stop` is set."""
        self._make_room(trees)
        answers = _NO_ANSWERS
        while count := self._step(trees, positions, answers, simulations, stop):
            check_time_limit()
            answers = self._answers(count)
