"""Changes to one tree between simulations: pruning nodes, dividing the tree into lanes, and adding a solver's proofs.

The public functions take a batch of one tree, which may have several lanes.
"""

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import inline, kernel
from gamesenv.core.simulator.rows import Rows
from gamesenv.search.guided.settings import SearchSettings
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
    SEAT,
    Tree,
    add_final_node,
    has_room,
    publish,
    tree_at,
)
from gamesenv.search.guided.values import update_node

_OWN_FIELDS = ("counters", "path", "scores", "sums")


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


def with_lanes(trees: Tree, count: int) -> Tree:
    """Return a batch of one tree as `count` lanes, each with its own counters, path and scratch arrays.

    All lanes but the first have no room for nodes until `prune` is called.
    """
    own = {name: np.repeat(getattr(trees, name), count, axis=0) for name in _OWN_FIELDS}
    own["counters"][1:] = 0
    return trees._replace(**own)


def some_lanes(lanes: Tree, start: int, end: int) -> Tree:
    """Return a view of the lanes from `start` up to `end`."""
    return lanes._replace(**{name: getattr(lanes, name)[start:end] for name in _OWN_FIELDS})


def prune(lanes: Tree, positions: Rows, fewest_visits: int) -> None:
    """Keep only the nodes that the root reaches by edges with at least `fewest_visits`, and compact the arrays.

    `positions`, the rows of the nodes, is compacted too. The free room is then divided evenly among the lanes.
    """
    counters = lanes.counters
    new_index = np.full(counters[:, NODES].max(), NONE, np.int32)
    _prune(lanes, fewest_visits, new_index, np.empty_like(new_index))
    kept = np.flatnonzero(new_index != NONE)
    positions[0, : len(kept)] = positions[0].take(kept, axis=0)

    for used, limit, array in (NODES, NODE_LIMIT, lanes.nodes), (EDGES, EDGE_LIMIT, lanes.edges):
        bounds = np.linspace(counters[0, used], array.shape[1], len(counters) + 1, dtype=np.int64)
        counters[:, used] = bounds[:-1]
        counters[:, limit] = bounds[1:]
    counters[:, [ROOT, SEAT]] = counters[0, [ROOT, SEAT]]
    counters[:, DEPTH] = 0


def share_used(lanes: Tree) -> float:
    """Return how full the tree is, from 0 to 1, judged by the lane that has the least room left."""
    counters = lanes.counters
    nodes_left = (counters[:, NODE_LIMIT] - counters[:, NODES]).min() / lanes.nodes.shape[1]
    edges_left = (counters[:, EDGE_LIMIT] - counters[:, EDGES]).min() / lanes.edges.shape[1]
    return float(1 - len(counters) * min(nodes_left, edges_left))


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
