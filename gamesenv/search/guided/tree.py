"""A batch of search trees in shared arrays, and how a new leaf changes them.

Every node has a value for each seat, and its mover maximises its own. A node's value is the mean of
the evaluator's and of its moves', weighted by their visits. It is *proven* once it is exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import inline, kernel
from gamesenv.core.rows import Floats, Ints, Mask

NONE = -1
SURE = 0.75
"""A proven value beyond this is a sure win or loss, though discounted. Chance cannot mix its way this far."""


class BatchedTree(NamedTuple):
    """A tree for each root of a batch. Tree `t` owns the nodes from `t * capacity` on, and the first is its root."""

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
    prior_logit: NDArray[np.float32]
    prior: NDArray[np.float32]
    q_value: NDArray[np.float32]
    """Shape (edges, seats); meaningful once visited."""
    settled: NDArray[np.bool_]
    """Whether `q_value` is exact."""
    outcomes: NDArray[np.int8]
    child: NDArray[np.int32]
    """Shape (edges, most outcomes)."""


def new_tree(
    num_trees: int, capacity: int, actions: int, seats: int, outcomes: int, discount: float, proving: bool
) -> BatchedTree:
    nodes = num_trees * capacity
    edges = num_trees * capacity * actions
    return BatchedTree(
        capacity,
        discount,
        proving,
        size=np.zeros(num_trees, np.int64),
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
        prior_logit=np.empty(edges, np.float32),
        prior=np.empty(edges, np.float32),
        q_value=np.empty((edges, seats), np.float32),
        settled=np.empty(edges, np.bool_),
        outcomes=np.empty(edges, np.int8),
        child=np.empty((edges, outcomes), np.int32),
    )


@inline
def sure_sign(tree: BatchedTree, edge: int, mover: int) -> int:
    """1 if the move is proven to win, -1 if to lose, and otherwise 0."""
    if not tree.settled[edge] or abs(tree.q_value[edge, mover]) < SURE:
        return 0
    return 1 if tree.q_value[edge, mover] > 0 else -1


@inline
def _update_edge(tree: BatchedTree, edge: int) -> None:
    known = 0
    exact = 0
    for outcome in range(tree.outcomes[edge]):
        child = tree.child[edge, outcome]
        if child != NONE:
            known = known + 1
            exact = exact + tree.proven[child]
            for seat in range(tree.value.shape[1]):
                mean = tree.q_value[edge, seat] if known > 1 else 0.0
                tree.q_value[edge, seat] = mean + (tree.discount * tree.value[child, seat] - mean) / known
    tree.visits[edge] += 1
    tree.settled[edge] = tree.proving and exact == tree.outcomes[edge]


@inline
def _update_node(tree: BatchedTree, node: int) -> None:
    mover = tree.mover[node]
    seats = tree.value.shape[1]
    best = NONE
    all_settled = True
    weight = 1.0
    for seat in range(seats):
        tree.value[node, seat] = tree.estimate[node, seat]
    for edge in range(tree.first[node], tree.last[node]):
        all_settled &= tree.settled[edge]
        if tree.settled[edge] and (best == NONE or tree.q_value[edge, mover] > tree.q_value[best, mover]):
            best = edge
        # A move that is known to lose will not be played, so it says nothing of the position.
        if tree.visits[edge] and sure_sign(tree, edge, mover) >= 0:
            weight += tree.visits[edge]
            for seat in range(seats):
                tree.value[node, seat] += tree.visits[edge] * tree.q_value[edge, seat]
    tree.proven[node] = all_settled or (best != NONE and sure_sign(tree, best, mover) > 0)
    for seat in range(seats):
        tree.value[node, seat] = tree.q_value[best, seat] if tree.proven[node] else tree.value[node, seat] / weight


@kernel
def back_up(tree: BatchedTree, node: int) -> None:
    """Count one visit to each move above a node, and bring the values above it up to date."""
    while tree.parent[node] != NONE:
        _update_edge(tree, tree.parent_edge[node])
        node = tree.parent[node]
        _update_node(tree, node)


@inline
def _add_edges(tree: BatchedTree, node: int, logits: NDArray[np.float32], mask: Mask) -> None:
    first = tree.first[node]
    edge = tree.first[node]
    top = -np.inf
    for action in range(len(mask)):
        if mask[action]:
            tree.action[edge] = action
            tree.prior_logit[edge] = logits[action] if logits[action] > -1e9 else -1e9
            tree.visits[edge] = 0
            tree.settled[edge] = False
            tree.outcomes[edge] = 1
            for outcome in range(tree.child.shape[1]):
                tree.child[edge, outcome] = NONE
            top = max(top, tree.prior_logit[edge])
            edge = edge + 1
    tree.last[node] = edge
    total = 0.0
    for edge in range(first, tree.last[node]):
        tree.prior_logit[edge] -= top
        tree.prior[edge] = np.exp(max(tree.prior_logit[edge], np.float32(-30)))
        total += tree.prior[edge]
    for edge in range(first, tree.last[node]):
        tree.prior[edge] /= total


@kernel
def add_leaves(
    tree: BatchedTree,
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
    seats = returns.shape[1]
    live = 0
    for index in range(len(nodes)):
        node = nodes[index]
        mover = movers[index]
        start = node * masks.shape[1] if node % tree.capacity == 0 else tree.last[node - 1]
        tree.mover[node] = mover
        tree.proven[node] = done[index]
        tree.first[node] = start
        tree.last[node] = start
        for seat in range(seats):
            tree.value[node, seat] = returns[index, seat] if done[index] else values[live, (seat - mover) % seats]
            tree.estimate[node, seat] = tree.value[node, seat]
        if not done[index]:
            _add_edges(tree, node, logits[live], masks[live])
            live += 1
        if tree.parent[node] != NONE:
            tree.outcomes[tree.parent_edge[node]] = outcomes[index]
        back_up(tree, node)
