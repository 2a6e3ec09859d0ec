"""The trees' side of a batched search: selecting a leaf in each tree, and adding the leaves once they are evaluated.

These kernels know neither rules nor rows, so they stay compiled even for a game in Python.
"""

from typing import NamedTuple

import numpy as np

from gamesenv.core.jit import inline, kernel
from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.rows import Flags, Floats, Ints, Mask, Observation, Row
from gamesenv.networks.layers import Matrix
from gamesenv.search.guided.rivals import expect_greedy, key_for
from gamesenv.search.guided.selection import find_leaf
from gamesenv.search.guided.settings import SearchSettings
from gamesenv.search.guided.tree import (
    DEPTH,
    NONE,
    ROOT,
    Tree,
    add_final_node,
    add_live_node,
    branch_on_chance,
    find,
    pending_move,
    publish,
    tree_at,
)
from gamesenv.search.guided.values import back_up, finish_simulation, is_modelled


class Leaves(NamedTuple):
    """The working memory of a batched search. Unless a field says otherwise, it has a row for each tree's leaf."""

    moves: Ints
    """The move that leads to the leaf, as (parent node, action, outcome)."""
    outcomes: Ints
    """The number of chance outcomes of that action."""
    odds: Floats
    keys: Row
    movers: Ints
    done: Flags
    results: Floats
    """Each seat's return, and then the mover's margin, if the leaf ends the game."""
    added: Ints
    """The node that was last added for the leaf, or `NONE` if the tree had the position already."""
    batch: Ints
    """The tree that each row of the evaluator's batch belongs to. The next three fields have those rows too."""
    observations: Observation
    masks: Mask
    ratings: Floats
    """The ratings that `greedy` gives the actions. They are read only if opponents are modelled."""
    queue: Ints
    """The trees that are looking for a leaf."""
    actions: Ints
    """Scratch space for a list of actions."""


def new_leaves(simulator: Simulator, count: int) -> Leaves:
    """Allocate the working memory for `count` trees."""
    return Leaves(
        moves=np.empty((count, 3), np.int64),
        outcomes=np.empty(count, np.int64),
        odds=np.empty((count, simulator.most_outcomes)),
        keys=np.empty(count, np.uint64),
        movers=np.empty(count, np.int64),
        done=np.empty(count, np.bool_),
        results=np.empty((count, simulator.seats + 1)),
        added=np.empty(count, np.int64),
        batch=np.empty(count, np.int64),
        observations=np.empty((count, simulator.game.observation_size), np.float32),
        masks=np.empty((count, simulator.actions), np.int8),
        ratings=np.empty((count, simulator.actions)),
        queue=np.empty(count, np.int64),
        actions=np.empty(simulator.actions, np.int64),
    )


@kernel
def select_leaves(trees: Tree, settings: SearchSettings, leaves: Leaves, count: int, limit: int, stop: Ints) -> int:
    """Select a leaf in the first `count` trees of the queue. Keep those that have one, and return their number.

    `limit` is the number of simulations after which a tree is finished.
    """
    kept = 0
    for index in leaves.queue[:count]:
        tree = tree_at(trees, index)
        if find_leaf(tree, settings, limit, stop, False):
            leaves.moves[index, 0], leaves.moves[index, 1], leaves.moves[index, 2] = pending_move(tree)
            leaves.queue[kept] = index
            kept += 1
    return kept


@inline
def _attach(tree: Tree, settings: SearchSettings, node: int) -> None:
    """Finish the simulation that ends in `node`. If none is under way, the node is the new root."""
    if tree.counters[DEPTH] == 0:
        tree.counters[ROOT] = node
    else:
        finish_simulation(tree, settings, node)
        back_up(tree, settings, False)  # Other lanes of the tree should see the result at once.


@kernel
def sort_leaves(trees: Tree, settings: SearchSettings, leaves: Leaves, count: int, batched: int) -> int:
    """Sort the leaves of the first `count` trees of the queue into those that need the evaluator and the rest.

    The former are appended to the batch, which holds `batched` trees so far. The others are known positions or end the
    game. Their simulations are finished here, their trees stay in the queue, and the result is their number.
    """
    kept = 0
    for index in leaves.queue[:count]:
        tree = tree_at(trees, index)
        if tree.counters[DEPTH]:
            branch_on_chance(tree, settings, leaves.odds[index, : leaves.outcomes[index]])
        leaves.keys[index] = key_for(tree, settings, leaves.keys[index])
        node = find(tree, leaves.keys[index])
        leaves.added[index] = NONE
        if node == NONE and not leaves.done[index]:
            leaves.batch[batched] = index
            batched += 1
            continue
        if node == NONE:
            for seat in range(leaves.results.shape[1] - 1):
                tree.sums[seat] = leaves.results[index, seat]
            node = add_final_node(tree, leaves.keys[index], leaves.movers[index], leaves.results[index, -1])
            leaves.added[index] = node
            publish(tree, node)
        _attach(tree, settings, node)
        leaves.queue[kept] = index
        kept += 1
    return kept


@kernel
def add_evaluated(trees: Tree, settings: SearchSettings, leaves: Leaves, logits: Matrix, values: Matrix) -> None:
    """Add a node for each leaf of the batch, from the evaluator's answers, and finish its simulation."""
    for slot in range(len(logits)):
        index = leaves.batch[slot]
        tree = tree_at(trees, index)
        count = 0
        for action in range(len(leaves.actions)):
            leaves.actions[count] = action
            count += leaves.masks[slot, action] != 0
        mover = leaves.movers[index]
        legal = leaves.actions[:count]
        node = add_live_node(tree, settings, leaves.keys[index], mover, legal, logits[slot], values[slot])
        if is_modelled(tree, settings, mover):
            expect_greedy(tree, settings, node, leaves.ratings[slot])
        leaves.added[index] = node
        publish(tree, node)
        _attach(tree, settings, node)
