"""Simulations with an evaluator in Python, which is called once for a batch that holds a leaf from each tree."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gamesenv.core.jit import kernel
from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.rows import Flags, Floats, Ints, Mask, Observation, Row, Rows
from gamesenv.core.system import workers
from gamesenv.core.system.deadlines import check_time_limit
from gamesenv.networks.layers import Matrix
from gamesenv.search.baselines import alphabeta
from gamesenv.search.guided.rivals import expect_greedy, key_for
from gamesenv.search.guided.selection import find_leaf
from gamesenv.search.guided.tree import (
    NONE,
    ROOT,
    SEAT,
    SearchSettings,
    Tree,
    add_final_node,
    add_live_node,
    branch_on_chance,
    find,
    pending_move,
    publish,
    tree_at,
)
from gamesenv.search.guided.values import finish_simulation, is_modelled
from gamesenv.search.margins import final_margins

BatchEvaluator = Callable[[Observation, Mask], tuple[Matrix, Matrix]]
"""A function from flat observations and masks to logits and values.

The logits have the shape (positions, actions). The values have the shape (positions, seats), in turn order from the
mover on, and may have the mover's margin as a further column. Both must be contiguous float32 arrays. Compiled code
does not check their shapes.
"""


class PositionEvaluator(NamedTuple):
    """An evaluator whose `function` takes rows in place of observations, and is otherwise a `BatchEvaluator`."""

    function: Callable[[Rows, Mask], tuple[Matrix, Matrix]]


@kernel
def _find_leaves(trees: Tree, settings: SearchSettings, simulations: int, stop: Ints, requests: Ints) -> int:
    """Select a leaf in each unfinished tree, and return their number.

    The move that leads to leaf i is written to `requests[:, i]`, as (tree, parent node, action, outcome).
    """
    count = 0
    for index in range(len(trees.counters)):
        tree = tree_at(trees, index)
        if find_leaf(tree, settings, simulations, stop):
            requests[0, count] = index
            requests[1, count], requests[2, count], requests[3, count] = pending_move(tree)
            count += 1
    return count


@kernel
def _look_up(trees: Tree, settings: SearchSettings, indices: Ints, keys: Row, nodes: Ints) -> None:
    """Write each position's node, or `NONE`, into `nodes`. Its entry in `keys` is replaced by its key in that tree."""
    for request in range(len(indices)):
        tree = tree_at(trees, indices[request])
        keys[request] = key_for(tree, settings, keys[request])
        nodes[request] = find(tree, keys[request])


@kernel
def _add_nodes(
    trees: Tree,
    settings: SearchSettings,
    indices: Ints,
    keys: Row,
    status: tuple[Ints, Flags, Floats, Floats],
    evaluated: tuple[Mask, Matrix, Matrix, Floats],
    legal: Ints,
    nodes: Ints,
) -> None:
    """Add a node to each of the trees in `indices`, and write its index into `nodes`.

    `status` has an entry for every position, and `evaluated` only for the live ones. `legal` is scratch space.
    """
    movers, done, returns, margins = status
    masks, logits, values, ratings = evaluated
    live = 0
    for request in range(len(indices)):
        tree = tree_at(trees, indices[request])
        if done[request]:
            for seat in range(returns.shape[1]):
                tree.sums[seat] = returns[request, seat]
            nodes[request] = add_final_node(tree, keys[request], movers[request], margins[request])
            publish(tree, nodes[request])
            continue
        count = 0
        for action in range(masks.shape[1]):
            legal[count] = action
            count += masks[live, action] != 0
        nodes[request] = add_live_node(
            tree, settings, keys[request], movers[request], legal[:count], logits[live], values[live]
        )
        if is_modelled(tree, settings, movers[request]):
            expect_greedy(tree, settings, nodes[request], ratings[live])
        publish(tree, nodes[request])
        live += 1


@kernel
def _attach_leaves(
    trees: Tree, settings: SearchSettings, indices: Ints, outcomes: Ints, odds: Floats, nodes: Ints
) -> None:
    for request in range(len(indices)):
        tree = tree_at(trees, indices[request])
        branch_on_chance(tree, settings, odds[request, : outcomes[request]])
        finish_simulation(tree, settings, nodes[request])


class BatchedExpander:
    """An expander that grows all the trees of a batch in step, so that they share each call of the evaluator."""

    def __init__(
        self, simulator: Simulator, evaluate: BatchEvaluator | PositionEvaluator, settings: SearchSettings
    ) -> None:
        self._simulator = simulator
        self._evaluate = evaluate
        self._settings = settings

    def _evaluated(self, live: Rows) -> tuple[Mask, Matrix, Matrix]:
        observations, masks = self._simulator.observe(live)
        if len(live) == 0:
            nothing = np.empty((0, 0), np.float32)
            return masks, nothing, nothing
        if isinstance(self._evaluate, PositionEvaluator):
            return masks, *self._evaluate.function(live, masks)
        return masks, *self._evaluate(observations, masks)

    def _greedy_ratings(self, live: Rows) -> Floats:
        """Return `greedy`'s ratings, shape (positions, actions).

        They are uninitialised unless opponents are modelled.
        """
        simulator = self._simulator
        ratings = np.empty((len(live), simulator.actions))
        if self._settings.greedy_rivals:
            simulator.runnable(alphabeta.rate_actions)(simulator.rules, live, 1, ratings, workers.new_stop())
        return ratings

    def _find_or_add(self, trees: Tree, positions: Rows, indices: Ints, leaves: Rows) -> Ints:
        """Return the node of each leaf in its tree. Leaves that are new to their trees are evaluated and added."""
        keys = self._simulator.keys(leaves)
        nodes = np.empty(len(indices), np.int64)
        _look_up(trees, self._settings, indices, keys, nodes)
        new = np.flatnonzero(nodes == NONE)
        leaves = leaves[new]
        status = self._simulator.status(leaves)
        live = leaves[~status.done]
        evaluated = *self._evaluated(live), self._greedy_ratings(live)
        added = np.empty(len(new), np.int64)
        scratch = np.empty(self._simulator.actions, np.int64)
        _add_nodes(
            trees,
            self._settings,
            indices[new],
            keys[new],
            (*status, final_margins(self._simulator.game, leaves)),
            evaluated,
            scratch,
            added,
        )
        positions[indices[new], added] = leaves
        nodes[new] = added
        return nodes

    def set_roots(self, trees: Tree, positions: Rows, roots: Rows) -> None:
        """Make `roots[i]` the root of tree i. `positions` holds each node's row, shape (trees, nodes, words)."""
        trees.counters[:, SEAT] = self._simulator.movers(roots)
        trees.counters[:, ROOT] = self._find_or_add(trees, positions, np.arange(len(roots)), roots)

    def simulate(self, trees: Tree, positions: Rows, simulations: int, stop: Ints) -> None:
        """Grow each tree until it has had `simulations` in all, is full or proven, or `stop` is set."""
        requests = np.empty((4, len(positions)), np.int64)
        while count := _find_leaves(trees, self._settings, simulations, stop, requests):
            check_time_limit()
            indices, parents, actions, picks = requests[:, :count].copy()
            leaves, outcomes, odds = self._simulator.play(positions[indices, parents], actions, picks)
            nodes = self._find_or_add(trees, positions, indices, leaves)
            _attach_leaves(trees, self._settings, indices, outcomes, odds, nodes)
