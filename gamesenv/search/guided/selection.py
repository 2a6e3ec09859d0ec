"""Which move a simulation follows: Gumbel search (Danihelka et al., 2022) or PUCT.

Gumbel search starts with the best few root moves by noise plus logit, shares each phase's simulations
evenly among them, and keeps the better half by noise + logit + sigma(Q). Below the root it visits
moves in proportion to softmax(logit + sigma(Q)), which at the root is also the policy to learn.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.games.bits import int64
from gamesenv.games.jit import inline, kernel
from gamesenv.games.rows import Floats, Ints
from gamesenv.search.guided.forest import NONE, Forest, back_up, sure_sign

_VISIT_OFFSET = 50.0
_PROOF_LOGIT = 8.0
"""Added for a proven win and taken for a proven loss, so that no confident guess outranks a proof."""


class Plan(NamedTuple):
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
def _improve(forest: Forest, plan: Plan, node: int) -> int:
    """Write logit + sigma(Q) for each move into `plan.scores`, and return the node's visits."""
    first, last, mover = forest.first[node], forest.last[node], forest.mover[node]
    total, most, weighted, mass = 0, 0, 0.0, 1e-30
    for edge in range(first, last):
        if forest.visits[edge]:
            total, most = total + forest.visits[edge], max(most, forest.visits[edge])
            weighted += forest.prior[edge] * forest.worth[edge, mover]
            mass += forest.prior[edge]
    unvisited = (forest.estimate[node, mover] + total * weighted / mass) / (1 + total)
    for edge in range(first, last):
        q = forest.worth[edge, mover] if forest.visits[edge] else unvisited
        sigma = (_VISIT_OFFSET + most) * plan.scale * q + _PROOF_LOGIT * sure_sign(forest, edge, mover)
        plan.scores[edge - first] = forest.logit[edge] + sigma
    return total


@inline
def _softmax(scores: Floats, count: int) -> None:
    top, total = -np.inf, 0.0
    for slot in range(count):
        top = max(top, scores[slot])
    for slot in range(count):
        scores[slot] = np.exp(np.float32(scores[slot] - top)) if scores[slot] > top - 20 else 0.0
        total += scores[slot]
    for slot in range(count):
        scores[slot] /= total


@kernel
def _below_root(forest: Forest, plan: Plan, node: int) -> int:
    first, count = forest.first[node], forest.last[node] - forest.first[node]
    total = _improve(forest, plan, node)
    _softmax(plan.scores, count)
    best, chosen = -np.inf, first
    for slot in range(count):
        shortfall = plan.scores[slot] - forest.visits[first + slot] / (1 + total)
        if shortfall > best:
            best, chosen = shortfall, first + slot
    return int64(chosen)


@inline
def _width(plan: Plan, moves: int, used: int) -> int:
    """How many root moves are in the running after so many simulations."""
    start = max(min(plan.candidates, moves, plan.simulations // 2), 2)
    phases = int(np.ceil(np.log2(start)))
    phase = used * phases // plan.simulations
    return max((start + (1 << phase) - 1) >> phase, 2)


@kernel
def _at_root(forest: Forest, plan: Plan, tree: int) -> int:
    """The least visited of the moves in the running. A move whose worth is settled gives up its place."""
    root = tree * forest.capacity
    first, count = forest.first[root], forest.last[root] - forest.first[root]
    running, width, size = plan.running[tree], _width(plan, count, plan.used[tree]), 0
    _improve(forest, plan, root)
    for slot in range(count):
        plan.scores[slot] += plan.noise[tree, slot]
        running[slot] &= not forest.settled[first + slot]
        size += running[slot]
    while size != width:
        step, pick = 1 if size < width else -1, NONE
        for slot in range(count):
            movable = running[slot] == (step < 0) and not forest.settled[first + slot]
            if movable and (pick == NONE or step * plan.scores[slot] > step * plan.scores[pick]):
                pick = slot
        if pick == NONE:
            break
        running[pick], size = step > 0, size + step
    best, chosen = -np.inf, first
    for slot in range(count):
        rank = plan.scores[slot] - 1e10 * forest.visits[first + slot]
        if running[slot] and rank > best:
            best, chosen = rank, first + slot
    return int64(chosen)


@kernel
def _puct(forest: Forest, plan: Plan, tree: int, node: int) -> int:
    first, last, total = forest.first[node], forest.last[node], 1
    share, noise = plan.noise_share if forest.parent[node] == NONE else 0.0, 1e-30
    for edge in range(first, last):
        total, noise = total + forest.visits[edge], noise + plan.noise[tree, edge - first]
    best, chosen = -np.inf, first
    for edge in range(first, last):
        prior = (1 - share) * forest.prior[edge] + share * plan.noise[tree, edge - first] / noise
        q = forest.worth[edge, forest.mover[node]] if forest.visits[edge] else 0.0
        bound = q + plan.scale * prior * np.sqrt(total) / (1 + forest.visits[edge])
        if bound > best:
            best, chosen = bound, edge
    return int64(chosen)


@kernel
def descend(forest: Forest, plan: Plan, requests: Ints) -> int:
    """Find a new leaf in each tree that has simulations left, and return how many there are.

    `requests[:, i]` is (the new node, its parent, the action, the outcome). A simulation that meets a
    proven node needs no evaluator, and is finished here.
    """
    count = 0
    for tree in range(len(forest.size)):
        root = tree * forest.capacity
        node = root
        while plan.used[tree] < plan.simulations and not forest.proven[root]:
            if not plan.gumbel:
                edge = _puct(forest, plan, tree, node)
            else:
                edge = _at_root(forest, plan, tree) if node == root else _below_root(forest, plan, node)
            outcome = forest.visits[edge] % forest.outcomes[edge]
            child = forest.child[edge, outcome]
            if child == NONE:
                leaf = root + forest.size[tree]
                forest.child[edge, outcome], forest.parent[leaf], forest.parent_edge[leaf] = leaf, node, edge
                requests[0, count], requests[1, count] = leaf, node
                requests[2, count], requests[3, count] = forest.action[edge], outcome
                forest.size[tree] += 1
                plan.used[tree] += 1
                count += 1
                break
            node = child
            if forest.proven[node]:
                back_up(forest, node)
                plan.used[tree] += 1
                node = root
    return count


@kernel
def conclude(forest: Forest, plan: Plan, actions: Ints, policies: NDArray[np.float32], values: Floats) -> None:
    """Write each tree's move, its policy over zeroed actions, and its value for each seat."""
    for tree in range(len(forest.size)):
        root = tree * forest.capacity
        first, count, mover = forest.first[root], forest.last[root] - forest.first[root], forest.mover[root]
        total = _improve(forest, plan, root)
        best, chosen = (-2, -np.inf), first
        for slot in range(count):
            edge = first + slot
            if plan.gumbel:
                finalist = forest.visits[edge] > 0 and (plan.running[tree, slot] or forest.settled[edge])
                sign = sure_sign(forest, edge, mover)
                rank = (2 * sign + 1 if sign else int(finalist), plan.scores[slot] + plan.noise[tree, slot])
            else:
                rank = (0, forest.visits[edge] + 0.5 * forest.prior[edge])
            if rank > best:
                best, chosen = rank, edge
        actions[tree] = forest.action[chosen]
        _softmax(plan.scores, count)
        mass = 0.0
        for slot in range(count):
            edge = first + slot
            share = plan.scores[slot] if plan.gumbel or total == 0 else forest.visits[edge] / total
            policies[tree, forest.action[edge]] = share
            if forest.visits[edge]:
                mass += share
                for seat in range(values.shape[1]):
                    values[tree, seat] += share * forest.worth[edge, seat]
        for seat in range(values.shape[1]):
            whole = forest.proven[root] or mass < 0.01
            values[tree, seat] = forest.value[root, seat] if whole else values[tree, seat] / mass
