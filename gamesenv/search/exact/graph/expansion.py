"""Builds the `Graph` of a game, breadth first."""

from typing import NamedTuple

import numpy as np

from gamesenv.core.game import Game
from gamesenv.core.jit import allocating_kernel, kernel
from gamesenv.core.jit.bits import int64
from gamesenv.core.simulator.chance import MAX_OUTCOMES, list_odds, play_outcome
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.row_loops import slot_of
from gamesenv.core.simulator.rows import RESULT, Floats, Ints, Row, Rows, copy_row
from gamesenv.search.exact.graph.graph_values import Graph, Nodes

_EDGES_PER_NODE = 12
_FIRST_CAPACITY = 16_384
_USUAL_OUTCOMES = 6
_FULL = -1
_TOO_NARROW = -2


class _Arrays(NamedTuple):
    """Preallocated arrays for the fields of a `Graph`."""

    rows: Rows
    slots: Nodes
    first: Nodes
    actions: Nodes
    children: Nodes
    odds: Floats


@kernel
def _find_or_add(rows: Rows, slots: Nodes, size: int, row: Row, words: tuple[int, int]) -> int:
    """Return the index of the row's node. A new row is added as node `size`."""
    slot = slot_of(rows, slots, row, words)
    if not slots[slot]:
        copy_row(row, rows[size])
        slots[slot] = size + 1
    return int64(slots[slot] - 1)


@allocating_kernel
def _expand(rules: Rules, roots: Rows, words: tuple[int, int], arrays: _Arrays, stop: Ints) -> int:
    """Fill the arrays with the graph below `roots`, and return the number of nodes.

    The result is `_FULL` if the arrays run out of room or `stop` is set, and `_TOO_NARROW` if a move has more outcomes
    than `children` has columns.
    """
    rows, slots, first, actions, children, odds = arrays
    width = children.shape[1]
    size = 0
    edges = 0
    node = 0
    legal = np.empty(rules.actions, np.int64)
    listed = np.empty(rules.outcomes)
    child = np.empty(roots.shape[1], roots.dtype)
    for root in roots:
        if _find_or_add(rows, slots, size, root, words) == size:
            size += 1
    while node < size:
        row = rows[node]
        first[node] = edges
        count = 0 if row[RESULT] else rules.legal(rules.params, row, legal)
        if stop[0] or edges + count > len(actions) or size + count * width > len(rows):
            return _FULL
        for index in range(count):
            actions[edges] = legal[index]
            outcomes = list_odds(rules.odds, rules.params, row, legal[index], listed)
            if outcomes > width:
                return _TOO_NARROW
            for outcome in range(width):
                if outcome >= outcomes:
                    children[edges, outcome] = children[edges, 0]
                    continue
                copy_row(row, child)
                play_outcome(rules.apply, rules.params, child, legal[index], outcome)
                children[edges, outcome] = _find_or_add(rows, slots, size, child, words)
                if children[edges, outcome] == size:
                    size += 1
                if len(odds) > 1:
                    odds[edges, outcome] = listed[outcome]
            edges += 1
        node += 1
    first[size] = edges
    return size


def node_bytes(game: Game) -> int:
    """Estimate the bytes that one node needs, including its edges and the values that are computed later."""
    outcomes = min(game.simulator.most_outcomes, _USUAL_OUTCOMES)
    return game.simulator.row_bytes + 32 + 32 * game.num_players + _EDGES_PER_NODE * (28 + 20 * outcomes)


def _new_arrays(roots: Rows, capacity: int, width: int) -> _Arrays:
    rows = np.empty((capacity + len(roots), roots.shape[1]), roots.dtype)
    edges = capacity * _EDGES_PER_NODE
    return _Arrays(
        rows=rows,
        slots=np.zeros(2 * len(rows) + 1, np.int32),
        first=np.empty(len(rows) + 1, np.int32),
        actions=np.empty(edges, np.int32),
        children=np.empty((edges, width), np.int32),
        odds=np.zeros((edges, width)) if width > 1 else np.ones((1, 1)),
    )


def build(game: Game, roots: Rows, max_nodes: int, stop: Ints) -> Graph | None:
    """Return the graph of all that can follow the public `roots`, or None if it exceeds `max_nodes` or is stopped."""
    simulator = game.simulator
    max_nodes = min(max_nodes, 2**31 // _EDGES_PER_NODE - 1)
    capacity = min(_FIRST_CAPACITY, max_nodes)
    width = min(simulator.most_outcomes, _USUAL_OUTCOMES)
    while not stop[0]:
        arrays = _new_arrays(roots, capacity, width)
        size = simulator.runnable(_expand)(simulator.rules, roots, simulator.position_words, arrays, stop)
        if size >= 0:
            rows, slots, first, actions, children, odds = arrays
            edges = first[size]
            return Graph(game, rows[:size], slots, first[: size + 1], actions[:edges], children[:edges], odds[:edges])
        if size == _TOO_NARROW and width >= MAX_OUTCOMES:
            break  # Every edge has room for the most outcomes, so thousands of them would take gigabytes.
        if size == _TOO_NARROW:
            width = min(2 * width, simulator.most_outcomes)
        elif capacity == max_nodes:
            break
        else:
            capacity = min(8 * capacity, max_nodes)
    return None
