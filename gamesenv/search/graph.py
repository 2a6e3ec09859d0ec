"""Every position that can follow from some roots, as a graph in arrays, and values backed up through it.

Positions are as the players know them. An edge has a child for each value of the secret: the
same one throughout, unless the move reveals it. Play must not be able to repeat a row.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.bits import Bits, int64
from gamesenv.core.game import Game, State
from gamesenv.core.jit import inline, kernel, routine
from gamesenv.core.rows import MOVER, RESULT, SECRET, Floats, Ints, Row, Rows, copy_row, hash_row, payoff, reveals
from gamesenv.core.rules import Rules

Nodes: TypeAlias = NDArray[np.int32]
TOLERANCE = 1e-9
_EDGES_PER_NODE = 12


@inline
def _slot(rows: Rows, slots: Nodes, row: Row) -> int:
    """Where the hash table holds the row's node plus one, or the empty slot for it."""
    slot = int64(hash_row(row) % Bits(len(slots)))
    while slots[slot]:
        same = True
        for word in range(len(row)):
            same &= rows[slots[slot] - 1, word] == row[word]
        if same:
            break
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@kernel
def _find_or_add(rows: Rows, slots: Nodes, size: int, row: Row) -> int:
    """The row's node; `size` if it is new."""
    slot = _slot(rows, slots, row)
    if not slots[slot]:
        copy_row(row, rows[size])
        slots[slot] = size + 1
    return int64(slots[slot] - 1)


@routine
def _expand(
    rules: Rules, roots: Rows, rows: Rows, slots: Nodes, first: Nodes, actions: Nodes, children: Nodes, stop: Ints
) -> int:
    """Breadth first. Returns the number of nodes, or -1 if the arrays are too small."""
    size = 0
    edges = 0
    node = 0
    legal = np.empty(rules.actions, np.int64)
    child = np.empty(roots.shape[1], np.uint64)
    for root in roots:
        if _find_or_add(rows, slots, size, root) == size:
            size += 1
    while node < size:
        row = rows[node]
        first[node] = edges
        count = 0 if row[RESULT] else rules.legal(rules.params, row, legal)
        if stop[0] or edges + count > len(actions) or size + count * rules.secrets > len(rows):
            return -1
        for index in range(count):
            actions[edges] = legal[index]
            for secret in range(rules.secrets):
                if secret == 0 or reveals(row, child):
                    copy_row(row, child)
                    child[SECRET] += Bits(secret)
                    rules.apply(rules.params, child, legal[index])
                    children[edges, secret] = _find_or_add(rows, slots, size, child)
                    if children[edges, secret] == size:
                        size += 1
                else:
                    children[edges, secret] = children[edges, 0]
            edges += 1
        node += 1
    first[size] = edges
    return size


@routine
def _parents_first(first: Nodes, children: Nodes) -> Nodes:
    """The nodes in topological order."""
    size = len(first) - 1
    waiting = np.zeros(size, np.int32)
    order = np.empty(size, np.int32)
    count = 0
    for child in children.ravel():
        waiting[child] += 1
    for node in range(size):
        if waiting[node] == 0:
            order[count] = node
            count += 1
    for index in range(size):
        for child in children[first[order[index]] : first[order[index] + 1]].ravel():
            waiting[child] -= 1
            if waiting[child] == 0:
                order[count] = child
                count += 1
    return order


@kernel
def _back_up(
    rows: Rows,
    first: Nodes,
    children: Nodes,
    order: Nodes,
    seat: int,
    players: int,
    policy: Floats,
    values: Floats,
    scores: Floats,
) -> None:
    """Fill `values` and `scores` as `Graph.back_up` describes. An empty `policy` means best play."""
    for index in range(len(order) - 1, -1, -1):
        node = order[index]
        if rows[node, RESULT]:
            values[node] = payoff(rows[node, RESULT], seat, players)
            continue
        side = 1.0 if int64(rows[node, MOVER]) == seat else -1.0
        follows_policy = side > 0 and len(policy) > 0
        best = -1.0 if follows_policy else -np.inf
        best_score = 0.0
        for edge in range(first[node], first[node + 1]):
            value = 0.0
            score = 0.0
            for child in children[edge]:
                value += side * values[child] / children.shape[1]
                score += side * scores[child] / children.shape[1]
            if follows_policy:  # Whatever chance is missing went to illegal actions, which lose.
                best += policy[edge] * (value + 1.0)
            elif value > best + TOLERANCE or (value > best - TOLERANCE and score > best_score):
                best = value
                best_score = score
        values[node] = side * best + 0.0  # Adding zero turns -0.0 into 0.0.
        scores[node] = side * best_score + 0.0


@dataclass(frozen=True, eq=False)
class Graph:
    game: Game
    rows: Rows
    """Shape (nodes, words). The roots come first, and no node comes before the one that found it."""
    slots: Nodes
    first: Nodes
    """A node's edges are `first[node] : first[node + 1]`."""
    actions: Nodes
    children: Nodes
    """Shape (edges, secrets)."""

    def find(self, row: Row) -> int | None:
        node = int(self.slots[_slot(self.rows, self.slots, row)])
        return node - 1 if node else None

    def edges(self, node: int) -> slice:
        return slice(self.first[node], self.first[node + 1])

    def edges_of(self, nodes: Ints) -> tuple[Ints, Ints]:
        """All the edges that leave some nodes, and for each edge the index in `nodes` of the node that it leaves."""
        counts = self.first[nodes + 1] - self.first[nodes]
        owners = np.repeat(np.arange(len(nodes)), counts)
        starts_in_result = counts.cumsum() - counts
        offsets = np.arange(len(owners)) - starts_in_result[owners]
        return self.first[nodes][owners] + offsets, owners

    @cached_property
    def parents(self) -> Ints:
        """The node that each edge leaves."""
        return np.repeat(np.arange(len(self.rows)), np.diff(self.first))

    @cached_property
    def movers(self) -> Ints:
        return self.rows[:, MOVER].astype(np.int64)

    @cached_property
    def _order(self) -> Nodes:
        return _parents_first(self.first, self.children)

    def back_up(self, seat: int, policy: Floats | None = None) -> tuple[Floats, Floats]:
        """The seat's expected (returns, margins) at every node, with all the others against it.

        It plays its best, for the return and then the margin; or, given a chance for each edge, by that policy.
        """
        game = self.game
        values = np.zeros(len(self.rows))
        scores = np.zeros(len(self.rows))
        if game.scoring and policy is None:
            for node in np.flatnonzero(self.rows[:, RESULT]):
                margin = game.scoring.finish(game.params, self.rows[node], -127, 127)
                scores[node] = margin if self.movers[node] == seat else -margin
        chances = np.empty(0) if policy is None else policy
        _back_up(self.rows, self.first, self.children, self._order, seat, game.num_players, chances, values, scores)
        return values, scores

    @cached_property
    def best_play(self) -> Floats:
        """Shape (seats, 2, nodes): `back_up` for every seat."""
        return np.array([self.back_up(seat) for seat in range(self.game.num_players)])

    @cached_property
    def edge_values(self) -> Floats:
        """Shape (edges, 2): the mover's expected return and margin after each move."""
        seats = self.movers[self.parents, None]
        values: Floats = self.best_play[seats, :, self.children].mean(axis=1)
        return values

    @cached_property
    def states(self) -> list[State]:
        """Each node as a state, with a shortest history from a root."""
        nodes, found_by = np.unique(self.children, return_index=True)
        edges = dict(zip(nodes.tolist(), (found_by // self.children.shape[1]).tolist(), strict=True))
        parents = self.parents.tolist()
        actions = self.actions.tolist()
        states = list[State]()
        for node, row in enumerate(self.rows):
            history: tuple[str, ...] = ()
            if node in edges and parents[edges[node]] < node:
                parent = states[parents[edges[node]]]
                history = (*parent.history, self.game.moves[parent.mover][actions[edges[node]]])
            states.append(State(self.game, row, history))
        return states


def node_bytes(game: Game, words: int) -> int:
    """What a node costs, with its share of the edges and of the values backed up later."""
    return 8 * words + 32 + 32 * game.num_players + _EDGES_PER_NODE * (28 + 20 * game.secrets)


def build(game: Game, roots: Rows, max_nodes: int, stop: Ints) -> Graph | None:
    """The graph below public `roots`, or None if it has over `max_nodes` nodes or `stop` is set."""
    capacity = 0
    max_nodes = min(max_nodes, 2**31 // _EDGES_PER_NODE - 1)
    while capacity < max_nodes and not stop[0]:
        capacity = min(max(8 * capacity, 16_384), max_nodes)
        rows = np.empty((capacity + len(roots), roots.shape[1]), np.uint64)
        slots = np.zeros(2 * len(rows) + 1, np.int32)
        first = np.empty(len(rows) + 1, np.int32)
        actions = np.empty(capacity * _EDGES_PER_NODE, np.int32)
        children = np.empty((len(actions), game.secrets), np.int32)
        size = _expand(game.rules, roots, rows, slots, first, actions, children, stop)
        if size >= 0:
            return Graph(game, rows[:size], slots, first[: size + 1], actions[: first[size]], children[: first[size]])
    return None
