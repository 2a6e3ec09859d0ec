"""Changes to one tree between simulations: pruning nodes, sharing the tree among threads, and adding a solver's proofs.

The public functions take either a batch of one tree, or `views`: one such batch for each thread that shares the tree.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import inline, kernel
from gamesenv.core.simulator.rows import Rows
from gamesenv.search.guided.tree import (
    CHANCE,
    DEPTH,
    EDGE_LIMIT,
    EDGES,
    NO_KEY,
    NODE_LIMIT,
    NODES,
    NONE,
    ROOT,
    SIMULATIONS,
    SearchSettings,
    Tree,
    add_final_node,
    has_room,
    publish,
    tree_at,
)
from gamesenv.search.guided.values import update_node


@inline
def _mark_kept(tree: Tree, fewest_visits: int, new_index: NDArray[np.int32], stack: NDArray[np.int32]) -> None:
    """Set `new_index` to 0 for each node that is kept, and cut the edges to the others."""
    stack[0] = tree.counters[ROOT]
    new_index[stack[0]] = 0
    height = 1
    while height:
        height -= 1
        node = tree.nodes[stack[height]]
        for index in range(node["first"], node["first"] + node["opened"]):
            edge = tree.edges[index]
            if edge["child"] == NONE:
                continue
            if edge["visits"] < fewest_visits and node["mover"] != CHANCE:
                edge["child"] = NONE
                edge["visits"] = 0
            elif new_index[edge["child"]] == NONE:
                new_index[edge["child"]] = 0
                stack[height] = edge["child"]
                height += 1


@kernel
def _prune(trees: Tree, fewest_visits: int, new_index: NDArray[np.int32], stack: NDArray[np.int32]) -> None:
    tree = tree_at(trees, 0)
    _mark_kept(tree, fewest_visits, new_index, stack)
    for slot in range(len(tree.table)):
        tree.table[slot] = NONE

    # Nodes and edges keep their order, so each moves to a place that has been left already.
    nodes = 0
    edges = 0
    for old in range(len(new_index)):
        if new_index[old] == NONE:
            continue
        new_index[old] = nodes
        tree.nodes[nodes] = tree.nodes[old]
        node = tree.nodes[nodes]
        for slot in range(node["size"]):
            tree.edges[edges + slot] = tree.edges[node["first"] + slot]
        node["first"] = edges
        for kind in range(2):
            for entry in range(len(tree.sums)):
                tree.values[nodes, kind, entry] = tree.values[old, kind, entry]
        publish(tree, nodes)
        nodes += 1
        edges += node["size"]

    for edge in range(edges):
        if tree.edges[edge]["child"] != NONE:
            tree.edges[edge]["child"] = new_index[tree.edges[edge]["child"]]
    tree.counters[ROOT] = new_index[tree.counters[ROOT]]
    tree.counters[NODES] = nodes
    tree.counters[EDGES] = edges


def views_for_threads(trees: Tree, threads: int) -> list[Tree]:
    """Return a view of the tree for each thread, with its own counters, path and scratch arrays.

    The first view is the tree itself. The others have no room for nodes until `prune` is called.
    """
    own_fields = ("counters", "path", "scores", "sums")
    others = [{name: np.zeros_like(getattr(trees, name)) for name in own_fields} for _ in range(threads - 1)]
    return [trees, *(trees._replace(**fields) for fields in others)]


def prune(views: Sequence[Tree], positions: Rows, fewest_visits: int) -> None:
    """Keep only the nodes that the root reaches by edges with at least `fewest_visits`, and compact the arrays.

    `positions`, the rows of the nodes, is compacted too. The free room is then divided evenly among the views.
    """
    trees = views[0]
    new_index = np.full(max(view.counters[0, NODES] for view in views), NONE, np.int32)
    _prune(trees, fewest_visits, new_index, np.empty_like(new_index))
    kept = np.flatnonzero(new_index != NONE)
    positions[0, : len(kept)] = positions[0].take(kept, axis=0)

    counters = trees.counters[0].copy()
    node_bounds = np.linspace(counters[NODES], trees.nodes.shape[1], len(views) + 1, dtype=np.int64)
    edge_bounds = np.linspace(counters[EDGES], trees.edges.shape[1], len(views) + 1, dtype=np.int64)
    for number, view in enumerate(views):
        counters[[NODES, NODE_LIMIT]] = node_bounds[number : number + 2]
        counters[[EDGES, EDGE_LIMIT]] = edge_bounds[number : number + 2]
        counters[[DEPTH, SIMULATIONS]] = 0, view.counters[0, SIMULATIONS]
        view.counters[0] = counters


def share_used(views: Sequence[Tree]) -> float:
    """Return how full the tree is, from 0 to 1, judged by the thread that has the least room left."""
    nodes_left = min(view.counters[0, NODE_LIMIT] - view.counters[0, NODES] for view in views)
    edges_left = min(view.counters[0, EDGE_LIMIT] - view.counters[0, EDGES] for view in views)
    return float(1 - len(views) * min(nodes_left / views[0].nodes.shape[1], edges_left / views[0].edges.shape[1]))


@kernel
def settle_move(trees: Tree, settings: SearchSettings, action: int, value: float) -> None:
    """Record the mover's exact `value` after one of the root's actions, in a two-player zero-sum game."""
    tree = tree_at(trees, 0)
    root = tree.nodes[tree.counters[ROOT]]
    for edge in range(root["first"], root["first"] + root["size"]):
        if tree.edges[edge]["action"] == action and has_room(tree):
            tree.sums[root["mover"]] = value
            tree.sums[1 - root["mover"]] = -value
            tree.edges[edge]["child"] = add_final_node(tree, NO_KEY, 1 - root["mover"], 0.0)
            tree.edges[edge]["visits"] += 1
    update_node(tree, settings, tree.counters[ROOT])
