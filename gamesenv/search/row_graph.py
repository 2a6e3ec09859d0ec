"""The graph of a compiled game.

An edge has a child for each value of the secret: the same one throughout, unless the move reveals it.
"""

from dataclasses import dataclass

import numpy as np

from gamesenv.core.bits import Bits, int64
from gamesenv.core.game import Game, State
from gamesenv.core.jit import inline, kernel, routine
from gamesenv.core.rows import RESULT, SECRET, Floats, Ints, Row, Rows, copy_row, hash_row, payoff, reveals
from gamesenv.core.rules import Rules
from gamesenv.search.graph import Graph, Nodes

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


@kernel
def _fill_returns(rows: Rows, seat: int, players: int, results: Floats) -> None:
    for node in range(len(rows)):
        results[node, 0] = payoff(rows[node, RESULT], seat, players)


@dataclass(frozen=True, eq=False)
class RowGraph(Graph):
    rows: Rows
    """Shape (nodes, words)."""
    slots: Nodes
    """A hash table of the nodes, by their rows."""

    def find(self, state: State) -> int | None:
        node = int(self.slots[_slot(self.rows, self.slots, state.row)])
        return node - 1 if node else None

    def _results(self, seat: int, with_scores: bool) -> Floats:
        game = self.game
        results = np.zeros((len(self), 2))
        _fill_returns(self.rows, seat, game.num_players, results)
        if game.scoring and with_scores:
            for node in np.flatnonzero(self.rows[:, RESULT]):
                margin = game.scoring.finish(game.params, self.rows[node], -127, 127)
                results[node, 1] = margin if self.movers[node] == seat else -margin
        return results

    def _state(self, node: int, history: tuple[str, ...]) -> State:
        return State(self.game, self.rows[node], history)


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
            return RowGraph(
                game=game,
                movers=game.movers(rows[:size]),
                first=first[: size + 1],
                actions=actions[: first[size]],
                children=children[: first[size]],
                odds=np.full((1, game.secrets), 1 / game.secrets),
                plies_left=None,
                rows=rows[:size],
                slots=slots,
            )
    return None
