"""Which move a simulation follows: Gumbel search (Danihelka et al., 2022) or PUCT.

Gumbel search starts with the best few root moves by noise plus logit, shares each phase's simulations
evenly among them, and keeps the better half by noise + logit + sigma(Q). Below the root it visits
moves in proportion to softmax(logit + sigma(Q)), which at the root is also the policy to learn.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.bits import int64
from gamesenv.core.jit import inline, kernel
from gamesenv.core.rows import Floats, Ints
from gamesenv.search.guided.tree import NONE, BatchedTree, back_up, sure_sign

_VISIT_OFFSET = 50.0
_PROOF_LOGIT = 8.0
"""Added for a proven win and taken for a proven loss, so that no confident guess outranks a proof."""


class SearchState(NamedTuple):
    """The settings of one search, and its state at the roots."""

    gumbel: bool
    simulations: int
    candidates: int
    scale: float
    """Gumbel search's weight of Q in sigma, over its fixed range of -1 to 1; or PUCT's c."""
    noise: Floats
    """Shape (trees, actions): Gumbel noise, or the Dirichlet noise to mix into PUCT's priors."""
    noise_share: float
    running: NDArray[np.bool_]
    """Shape (trees, actions): the root moves still in the running, by their order among the legal ones."""
    used: Ints
    """Simulations so far, by tree."""
    scores: Floats
    """Scratch, one for each action."""


@inline
def _improve(tree: BatchedTree, search: SearchState, node: int) -> int:
    """Write logit + sigma(Q) for each move into `search.scores`, and return the node's visits."""
    first = tree.first[node]
    last = tree.last[node]
    mover = tree.mover[node]
    total = 0
    most = 0
    weighted = 0.0
    mass = 1e-30
    for edge in range(first, last):
        if tree.visits[edge]:
            total = total + tree.visits[edge]
            most = max(most, tree.visits[edge])
            weighted += tree.prior[edge] * tree.q_value[edge, mover]
            mass += tree.prior[edge]
    unvisited = (tree.estimate[node, mover] + total * weighted / mass) / (1 + total)
    for edge in range(first, last):
        q = tree.q_value[edge, mover] if tree.visits[edge] else unvisited
        sigma = (_VISIT_OFFSET + most) * search.scale * q + _PROOF_LOGIT * sure_sign(tree, edge, mover)
        search.scores[edge - first] = tree.prior_logit[edge] + sigma
    return total


@inline
def _softmax(scores: Floats, count: int) -> None:
    top = -np.inf
    total = 0.0
    for slot in range(count):
        top = max(top, scores[slot])
    for slot in range(count):
        scores[slot] = np.exp(np.float32(scores[slot] - top)) if scores[slot] > top - 20 else 0.0
        total += scores[slot]
    for slot in range(count):
        scores[slot] /= total


@kernel
def _below_root(tree: BatchedTree, search: SearchState, node: int) -> int:
    first = tree.first[node]
    count = tree.last[node] - tree.first[node]
    total = _improve(tree, search, node)
    _softmax(search.scores, count)
    best = -np.inf
    chosen = first
    for slot in range(count):
        shortfall = search.scores[slot] - tree.visits[first + slot] / (1 + total)
        if shortfall > best:
            best = shortfall
            chosen = first + slot
    return int64(chosen)


@inline
def _width(search: SearchState, moves: int, used: int) -> int:
    """How many root moves are in the running after so many simulations."""
    start = max(min(search.candidates, moves, search.simulations // 2), 2)
    phases = int(np.ceil(np.log2(start)))
    phase = used * phases // search.simulations
    return max((start + (1 << phase) - 1) >> phase, 2)


@kernel
def _at_root(tree: BatchedTree, search: SearchState, index: int) -> int:
    """The least visited of the moves in the running. A move whose value is exact gives up its place."""
    root = index * tree.capacity
    first = tree.first[root]
    count = tree.last[root] - tree.first[root]
    running = search.running[index]
    width = _width(search, count, search.used[index])
    size = 0
    _improve(tree, search, root)
    for slot in range(count):
        search.scores[slot] += search.noise[index, slot]
        running[slot] &= not tree.settled[first + slot]
        size += running[slot]
    while size != width:
        step = 1 if size < width else -1
        pick = NONE
        for slot in range(count):
            movable = running[slot] == (step < 0) and not tree.settled[first + slot]
            if movable and (pick == NONE or step * search.scores[slot] > step * search.scores[pick]):
                pick = slot
        if pick == NONE:
            break
        running[pick] = step > 0
        size = size + step
    best = -np.inf
    chosen = first
    for slot in range(count):
        rank = search.scores[slot] - 1e10 * tree.visits[first + slot]
        if running[slot] and rank > best:
            best = rank
            chosen = first + slot
    return int64(chosen)


@kernel
def _puct(tree: BatchedTree, search: SearchState, index: int, node: int) -> int:
    first = tree.first[node]
    last = tree.last[node]
    total = 1
    share = search.noise_share if tree.parent[node] == NONE else 0.0
    noise = 1e-30
    for edge in range(first, last):
        total = total + tree.visits[edge]
        noise = noise + search.noise[index, edge - first]
    best = -np.inf
    chosen = first
    for edge in range(first, last):
        prior = (1 - share) * tree.prior[edge] + share * search.noise[index, edge - first] / noise
        q = tree.q_value[edge, tree.mover[node]] if tree.visits[edge] else 0.0
        bound = q + search.scale * prior * np.sqrt(total) / (1 + tree.visits[edge])
        if bound > best:
            best = bound
            chosen = edge
    return int64(chosen)


@kernel
def select_leaves(tree: BatchedTree, search: SearchState, requests: Ints) -> int:
    """Find a new leaf in each tree that has simulations left, and return how many there are.

    `requests[:, i]` is (the new node, its parent, the action, the outcome). A simulation that meets a
    proven node needs no evaluator, and is finished here.
    """
    count = 0
    for index in range(len(tree.size)):
        root = index * tree.capacity
        node = root
        while search.used[index] < search.simulations and not tree.proven[root]:
            if not search.gumbel:
                edge = _puct(tree, search, index, node)
            else:
                edge = _at_root(tree, search, index) if node == root else _below_root(tree, search, node)
            outcome = tree.visits[edge] % tree.outcomes[edge]
            child = tree.child[edge, outcome]
            if child == NONE:
                leaf = root + tree.size[index]
                tree.child[edge, outcome] = leaf
                tree.parent[leaf] = node
                tree.parent_edge[leaf] = edge
                requests[0, count] = leaf
                requests[1, count] = node
                requests[2, count] = tree.action[edge]
                requests[3, count] = outcome
                tree.size[index] += 1
                search.used[index] += 1
                count += 1
                break
            node = child
            if tree.proven[node]:
                back_up(tree, node)
                search.used[index] += 1
                node = root
    return count


@kernel
def write_results(
    tree: BatchedTree, search: SearchState, actions: Ints, policies: NDArray[np.float32], values: Floats
) -> None:
    """Write each tree's move, its policy over zeroed actions, and its value for each seat."""
    for index in range(len(tree.size)):
        root = index * tree.capacity
        first = tree.first[root]
        count = tree.last[root] - tree.first[root]
        mover = tree.mover[root]
        total = _improve(tree, search, root)
        best = (-2, -np.inf)
        chosen = first
        for slot in range(count):
            edge = first + slot
            if search.gumbel:
                finalist = tree.visits[edge] > 0 and (search.running[index, slot] or tree.settled[edge])
                sign = sure_sign(tree, edge, mover)
                rank = (2 * sign + 1 if sign else int(finalist), search.scores[slot] + search.noise[index, slot])
            else:
                rank = (0, tree.visits[edge] + 0.5 * tree.prior[edge])
            if rank > best:
                best = rank
                chosen = edge
        actions[index] = tree.action[chosen]
        _softmax(search.scores, count)
        mass = 0.0
        for slot in range(count):
            edge = first + slot
            share = search.scores[slot] if search.gumbel or total == 0 else tree.visits[edge] / total
            policies[index, tree.action[edge]] = share
            if tree.visits[edge]:
                mass += share
                for seat in range(values.shape[1]):
                    values[index, seat] += share * tree.q_value[edge, seat]
        for seat in range(values.shape[1]):
            whole = tree.proven[root] or mass < 0.01
            values[index, seat] = tree.value[root, seat] if whole else values[index, seat] / mass
