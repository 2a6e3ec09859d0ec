"""Changes to a tree between simulations: forgetting nodes, and taking in what a solver has proved."""

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import inline, kernel
from gamesenv.core.rows import Rows
from gamesenv.search.guided.tree import (
    CHANCE,
    EDGES,
    NO_KEY,
    NODES,
    NONE,
    ROOT,
    SearchSettings,
    Tree,
    add_node,
    has_room,
    table_slot,
    tree_at,
    update_node,
)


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
            for seat in range(tree.values.shape[2]):
                tree.values[nodes, kind, seat] = tree.values[old, kind, seat]
        if node["key"] != NO_KEY:
            tree.table[table_slot(tree, node["key"])] = nodes
        nodes += 1
        edges += node["size"]

    for edge in range(edges):
        if tree.edges[edge]["child"] != NONE:
            tree.edges[edge]["child"] = new_index[tree.edges[edge]["child"]]
    tree.counters[ROOT] = new_index[tree.counters[ROOT]]
    tree.counters[NODES] = nodes
    tree.counters[EDGES] = edges


def prune(trees: Tree, positions: Rows, fewest_visits: int) -> None:
    """In a batch of one tree, keep only what the root reaches by edges with at least so many visits."""
    new_index = np.full(trees.counters[0, NODES], NONE, np.int32)
    _prune(trees, fewest_visits, new_index, np.empty_like(new_index))
    kept = np.flatnonzero(new_index != NONE)
    positions[0, : len(kept)] = positions[0].take(kept, axis=0)


def share_used(trees: Tree) -> float:
    """How full a batch of one tree is, from 0 to 1."""
    counters = trees.counters[0]
    return float(max(counters[NODES] / trees.nodes.shape[1], counters[EDGES] / trees.edges.shape[1]))


@kernel
def settle_move(trees: Tree, settings: SearchSettings, action: int, value: float) -> None:
    """In a batch of one tree of a two-player game, fix the mover's value after one of the root's actions."""
    tree = tree_at(trees, 0)
    root = tree.nodes[tree.counters[ROOT]]
    for edge in range(root["first"], root["first"] + root["size"]):
        if tree.edges[edge]["action"] == action and has_room(tree):
            child = add_node(tree, NO_KEY, 1 - root["mover"], 0)
            tree.values[child, 0, root["mover"]] = value
            tree.values[child, 0, 1 - root["mover"]] = -value
            tree.edges[edge]["child"] = child
            tree.edges[edge]["visits"] += 1
    update_node(tree, settings, tree.counters[ROOT])
