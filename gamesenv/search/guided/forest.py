"""A batch of search trees in shared arrays, and how a new leaf changes them.

Every node has a value for each seat, and its mover maximises its own. A node's value is the mean of
the evaluator's and of its moves', weighted by their visits. It is *proven* once it is exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.games.jit import inline, kernel
from gamesenv.games.rows import Floats, Ints, Mask

NONE = -1
SURE = 0.75
"""A proven value beyond this is a sure win or loss, though discounted. Chance cannot mix its way this far."""


class Forest(NamedTuple):
    """Tree `t` owns the nodes from `t * capacity` on, and the first is its root."""

    capacity: int
    discount: float
    proving: bool

    # By tree.
    size: Ints
    # By node.
    parent: Ints
    parent_edge: Ints
    mover: Ints
    first: Ints
    last: Ints
    """A node's edges are `range(first, last)`."""
    proven: NDArray[np.bool_]
    estimate: Floats
    """Shape (nodes, seats): the evaluator's value."""
    value: Floats
    # By edge.
    action: NDArray[np.int32]
    visits: NDArray[np.int32]
    logit: NDArray[np.float32]
    prior: NDArray[np.float32]
    worth: NDArray[np.float32]
    """Shape (edges, seats); meaningful once visited."""
    settled: NDArray[np.bool_]
    """Whether `worth` is exact."""
    outcomes: NDArray[np.int8]
    child: NDArray[np.int32]
    """Shape (edges, most outcomes)."""


def new_forest(
    trees: int, capacity: int, actions: int, seats: int, outcomes: int, discount: float, proving: bool
) -> Forest:
    nodes, edges = trees * capacity, trees * capacity * actions
    return Forest(
        capacity,
        discount,
        proving,
        size=np.zeros(trees, np.int64),
        parent=np.empty(nodes, np.int64),
        parent_edge=np.empty(nodes, np.int64),
        mover=np.empty(nodes, np.int64),
        first=np.empty(nodes, np.int64),
        last=np.empty(nodes, np.int64),
        proven=np.empty(nodes, np.bool_),
        estimate=np.empty((nodes, seats)),
        value=np.empty((nodes, seats)),
        action=np.empty(edges, np.int32),
        visits=np.empty(edges, np.int32),
        logit=np.empty(edges, np.float32),
        prior=np.empty(edges, np.float32),
        worth=np.empty((edges, seats), np.float32),
        settled=np.empty(edges, np.bool_),
        outcomes=np.empty(edges, np.int8),
        child=np.empty((edges, outcomes), np.int32),
    )


@inline
def sure_sign(forest: Forest, edge: int, mover: int) -> int:
    """1 if the move is proven to win, -1 if to lose, and otherwise 0."""
    if not forest.settled[edge] or abs(forest.worth[edge, mover]) < SURE:
        return 0
    return 1 if forest.worth[edge, mover] > 0 else -1


@inline
def _update_edge(forest: Forest, edge: int) -> None:
    known, exact = 0, 0
    for outcome in range(forest.outcomes[edge]):
        child = forest.child[edge, outcome]
        if child != NONE:
            known, exact = known + 1, exact + forest.proven[child]
            for seat in range(forest.value.shape[1]):
                mean = forest.worth[edge, seat] if known > 1 else 0.0
                forest.worth[edge, seat] = mean + (forest.discount * forest.value[child, seat] - mean) / known
    forest.visits[edge] += 1
    forest.settled[edge] = forest.proving and exact == forest.outcomes[edge]


@inline
def _update_node(forest: Forest, node: int) -> None:
    mover, seats = forest.mover[node], forest.value.shape[1]
    best, all_settled, weight = NONE, True, 1.0
    for seat in range(seats):
        forest.value[node, seat] = forest.estimate[node, seat]
    for edge in range(forest.first[node], forest.last[node]):
        all_settled &= forest.settled[edge]
        if forest.settled[edge] and (best == NONE or forest.worth[edge, mover] > forest.worth[best, mover]):
            best = edge
        # A move that is known to lose will not be played, so it says nothing of the position.
        if forest.visits[edge] and sure_sign(forest, edge, mover) >= 0:
            weight += forest.visits[edge]
            for seat in range(seats):
                forest.value[node, seat] += forest.visits[edge] * forest.worth[edge, seat]
    forest.proven[node] = all_settled or (best != NONE and sure_sign(forest, best, mover) > 0)
    for seat in range(seats):
        forest.value[node, seat] = (
            forest.worth[best, seat] if forest.proven[node] else forest.value[node, seat] / weight
        )


@kernel
def back_up(forest: Forest, node: int) -> None:
    """Count one visit to each move above a node, and bring the values above it up to date."""
    while forest.parent[node] != NONE:
        _update_edge(forest, forest.parent_edge[node])
        node = forest.parent[node]
        _update_node(forest, node)


@inline
def _add_edges(forest: Forest, node: int, logits: NDArray[np.float32], mask: Mask) -> None:
    first, edge, top = forest.first[node], forest.first[node], -np.inf
    for action in range(len(mask)):
        if mask[action]:
            forest.action[edge], forest.logit[edge] = action, logits[action] if logits[action] > -1e9 else -1e9
            forest.visits[edge], forest.settled[edge], forest.outcomes[edge] = 0, False, 1
            for outcome in range(forest.child.shape[1]):
                forest.child[edge, outcome] = NONE
            top, edge = max(top, forest.logit[edge]), edge + 1
    forest.last[node], total = edge, 0.0
    for edge in range(first, forest.last[node]):
        forest.logit[edge] -= top
        forest.prior[edge] = np.exp(max(forest.logit[edge], np.float32(-30)))
        total += forest.prior[edge]
    for edge in range(first, forest.last[node]):
        forest.prior[edge] /= total


@kernel
def add_leaves(
    forest: Forest,
    nodes: Ints,
    outcomes: Ints,
    movers: Ints,
    done: NDArray[np.bool_],
    returns: Floats,
    masks: Mask,
    logits: NDArray[np.float32],
    values: NDArray[np.float32],
) -> None:
    """Fill in new nodes. `masks`, `logits` and `values` (from the mover's seat on) hold the live ones only."""
    seats, live = returns.shape[1], 0
    for index in range(len(nodes)):
        node, mover = nodes[index], movers[index]
        start = node * masks.shape[1] if node % forest.capacity == 0 else forest.last[node - 1]
        forest.mover[node], forest.proven[node] = mover, done[index]
        forest.first[node], forest.last[node] = start, start
        for seat in range(seats):
            forest.value[node, seat] = returns[index, seat] if done[index] else values[live, (seat - mover) % seats]
            forest.estimate[node, seat] = forest.value[node, seat]
        if not done[index]:
            _add_edges(forest, node, logits[live], masks[live])
            live += 1
        if forest.parent[node] != NONE:
            forest.outcomes[forest.parent_edge[node]] = outcomes[index]
        back_up(forest, node)
