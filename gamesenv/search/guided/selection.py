"""The selection step of a simulation, by Gumbel search (Danihelka et al., 2022), PUCT or a user's rule.

Gumbel search uses sequential halving at the root. It starts with the best few moves by noise + logit, shares each
phase's simulations evenly among them, and keeps the better half by noise + logit + sigma(Q). Below the root it visits
moves in proportion to softmax(logit + sigma(Q)). At the root, that improved policy is the training target.
"""

import numpy as np

from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import int64
from gamesenv.core.simulator.rows import Ints
from gamesenv.search.guided.locks import yield_processor
from gamesenv.search.guided.settings import SearchSettings
from gamesenv.search.guided.tree import (
    CHANCE,
    CLAIMED,
    DEPTH,
    ESTIMATE,
    MEAN,
    NONE,
    ROOT,
    SIMULATIONS,
    SQUARE,
    Tree,
    extend_path,
    has_room,
    hold,
    last_step,
    release,
)
from gamesenv.search.guided.user_selection import call_rule
from gamesenv.search.guided.values import back_up, is_modelled, is_settled, q_value, sure_sign, utility

_VISIT_OFFSET = 50.0
_PROOF_BONUS = 8.0
"""The bonus for a proven win and the penalty for a proven loss, so that no confident estimate outranks a proof."""
_VISITS_BEFORE_GROWTH = 100.0
_USUAL_VARIANCE = 0.25**2
"""The variance of the returns below a node at which `by_spread` leaves PUCT's c unchanged."""
_VISITS_OF_THE_USUAL_SPREAD = 4
"""The weight, in visits, of `_USUAL_VARIANCE` as a prior for a node's variance."""


@inline
def fill_sigmas(tree: Tree, settings: SearchSettings, index: int) -> tuple[int, float]:
    """Write sigma(Q) for each opened edge into `tree.scores`. Return the total visits and an untried move's sigma."""
    node = tree.nodes[index]
    first = node["first"]
    mover = int64(node["mover"])
    total = 0
    most = 0
    weighted = 0.0
    mass = 1e-30
    for edge in range(first, first + node["opened"]):
        visits = tree.edges[edge]["visits"]
        if visits:
            total += visits
            most = max(most, visits)
            weighted += tree.edges[edge]["prior"] * q_value(tree, settings, edge, mover)
            mass += tree.edges[edge]["prior"]
    weight = (_VISIT_OFFSET + most) * settings.scale
    estimate = utility(tree, index, ESTIMATE, mover, settings.margin_weight)
    untried = weight * (estimate + total * weighted / mass) / (1 + total)
    for edge in range(first, first + node["opened"]):
        sigma = untried
        if tree.edges[edge]["visits"]:
            sigma = weight * q_value(tree, settings, edge, mover)
            sigma += _PROOF_BONUS * sure_sign(tree, settings, edge, mover)
        tree.scores[edge - first] = sigma
    return total, untried


@inline
def fill_improved_policy(tree: Tree, settings: SearchSettings, index: int) -> int:
    """Write softmax(logit + sigma(Q)) for each opened edge into `tree.scores`, and return the node's visits."""
    node = tree.nodes[index]
    edges = tree.edges[node["first"] :]
    scores = tree.scores[: node["opened"]]
    visits, untried = fill_sigmas(tree, settings, index)
    top = -np.inf
    for slot in range(len(scores)):
        top = max(top, scores[slot])
    total = 0.0
    unopened_prior = 1.0
    for slot in range(len(scores)):
        scores[slot] = edges[slot]["prior"] * np.exp(np.float32(max(scores[slot] - top, -60.0)))
        total += scores[slot]
        unopened_prior -= edges[slot]["prior"]
    if node["opened"] < node["size"]:
        total += max(unopened_prior, 0.0) * np.exp(np.float32(max(untried - top, -60.0)))
    for slot in range(len(scores)):
        scores[slot] /= total
    return visits


@inline
def _gumbel_below_root(tree: Tree, settings: SearchSettings, index: int) -> int:
    node = tree.nodes[index]
    first = int64(node["first"])
    total = fill_improved_policy(tree, settings, index)
    best = -np.inf
    chosen = first
    for slot in range(node["opened"]):
        shortfall = tree.scores[slot] - tree.edges[first + slot]["visits"] / (1 + total)
        if shortfall > best:
            best = shortfall
            chosen = first + slot
    return chosen


@inline
def _candidate_count(settings: SearchSettings, moves: int, used: int, simulations: int) -> int:
    """Return the number of root moves that sequential halving keeps after `used` of the `simulations`."""
    start = max(min(settings.candidates, moves, simulations // 2), 2)
    phases = int(np.ceil(np.log2(start)))
    phase = used * phases // simulations
    return max((start + (1 << phase) - 1) >> phase, 2)


@inline
def _gumbel_at_root(tree: Tree, settings: SearchSettings, simulations: int) -> int:
    """Update the root's candidates, and return the least visited one's edge. A settled move stops being a candidate."""
    root = tree.counters[ROOT]
    first = int64(tree.nodes[root]["first"])
    moves = int64(tree.nodes[root]["size"])
    running = tree.running
    scores = tree.scores
    fill_sigmas(tree, settings, root)
    size = 0
    for slot in range(moves):
        scores[slot] += tree.root_scores[slot]
        if running[slot] and is_settled(tree, settings, first + slot):
            running[slot] = False
        size += running[slot]

    # Add the best move that is not running, or drop the worst that is, until their number is right.
    wanted = _candidate_count(settings, moves, tree.counters[SIMULATIONS], simulations)
    while size != wanted:
        step = 1 if size < wanted else -1
        pick = NONE
        for slot in range(moves):
            movable = running[slot] == (step < 0) and not is_settled(tree, settings, first + slot)
            if movable and (pick == NONE or step * scores[slot] > step * scores[pick]):
                pick = slot
        if pick == NONE:
            break
        running[pick] = step > 0
        size += step

    best = -np.inf
    chosen = first
    for slot in range(moves):
        rank = scores[slot] - 1e10 * tree.edges[first + slot]["visits"]
        if running[slot] and rank > best:
            best = rank
            chosen = first + slot
    return chosen


@inline
def _visits_and_untried_value(tree: Tree, settings: SearchSettings, index: int) -> tuple[int, float]:
    """Return a node's visits, and the Q-value that is assumed for its untried moves (first-play urgency)."""
    node = tree.nodes[index]
    first = int64(node["first"])
    total = 1
    tried_prior = 0.0
    for edge in range(first, first + node["opened"]):
        total += tree.edges[edge]["visits"]
        tried_prior += tree.edges[edge]["prior"] if tree.edges[edge]["visits"] else 0.0
    value = utility(tree, index, MEAN, int64(node["mover"]), settings.margin_weight)
    untried = value - settings.first_play_reduction * np.sqrt(tried_prior)
    return total, 0.0 if settings.plain else untried


@inline
def _by_own_rule(tree: Tree, settings: SearchSettings, index: int) -> int:
    """Return the edge that the user's selection rule scores highest. Moves that are proven to lose are skipped."""
    node = tree.nodes[index]
    first = int64(node["first"])
    total, untried = _visits_and_untried_value(tree, settings, index)
    best = -np.inf
    chosen = NONE
    for edge in range(first, first + node["opened"]):
        if tree.edges[edge]["child"] == CLAIMED or sure_sign(tree, settings, edge, int64(node["mover"])) < 0:
            continue
        visits = int64(tree.edges[edge]["visits"])
        value = q_value(tree, settings, edge, int64(node["mover"])) if visits else untried
        score = call_rule(settings.rule, float(tree.edges[edge]["prior"]), value, visits, total)
        if chosen == NONE or score > best:
            best = score
            chosen = edge
    return max(chosen, first)


@inline
def _exploration(tree: Tree, settings: SearchSettings, index: int, visits: int) -> float:
    """Return PUCT's `c * sqrt(visits)` for a node, with c adjusted by `settings.growth` and `settings.by_spread`."""
    scale = settings.scale
    if settings.growth and visits > _VISITS_BEFORE_GROWTH:
        scale *= 1 + settings.growth * np.log(np.float32(visits / _VISITS_BEFORE_GROWTH))
    if settings.by_spread:
        variance = max(tree.values[index, MEAN, SQUARE] - np.square(tree.values[index, MEAN, 0]), 0.0)
        weight = visits - 1
        relative = (weight * variance / _USUAL_VARIANCE + _VISITS_OF_THE_USUAL_SPREAD) / (
            weight + _VISITS_OF_THE_USUAL_SPREAD
        )
        scale *= 1 + settings.by_spread * (np.sqrt(relative) - 1)
    return float(scale * np.sqrt(visits))


@inline
def _puct(tree: Tree, settings: SearchSettings, index: int) -> int:
    node = tree.nodes[index]
    first = int64(node["first"])
    mover = int64(node["mover"])
    total, untried = _visits_and_untried_value(tree, settings, index)
    exploration = _exploration(tree, settings, index, total)
    best = -np.inf
    chosen = first
    for edge in range(first, first + node["opened"]):
        child = tree.edges[edge]["child"]
        if child == CLAIMED:
            continue
        visits = tree.edges[edge]["visits"]
        bound = exploration * tree.edges[edge]["prior"] / (1 + visits)
        if visits == 0:
            bound += untried
        elif is_settled(tree, settings, edge):  # There is nothing left to explore.
            bound = q_value(tree, settings, edge, mover) + _PROOF_BONUS * sure_sign(tree, settings, edge, mover)
        else:
            # Each thread below the child counts as a virtual loss, which steers this thread to a close alternative.
            bound += q_value(tree, settings, edge, mover) - tree.nodes[child]["virtual_losses"] / (1 + visits)
        if bound > best:
            best = bound
            chosen = edge
    return chosen


@inline
def _most_neglected(tree: Tree, index: int) -> int:
    """Return the edge with the fewest visits relative to its prior, so that the visits follow the priors."""
    first = int64(tree.nodes[index]["first"])
    best = 0.0
    chosen = first
    for edge in range(first, first + tree.nodes[index]["opened"]):
        claim = tree.edges[edge]["prior"] / (0.5 + tree.edges[edge]["visits"])
        if claim > best:
            best = claim
            chosen = edge
    return chosen


@inline
def _select(tree: Tree, settings: SearchSettings, index: int, simulations: int) -> int:
    mover = int64(tree.nodes[index]["mover"])
    if mover == CHANCE or is_modelled(tree, settings, mover):
        return _most_neglected(tree, index)
    if settings.rule:
        return _by_own_rule(tree, settings, index)
    if not settings.gumbel:
        return _puct(tree, settings, index)
    if tree.counters[DEPTH] == 0:
        return _gumbel_at_root(tree, settings, simulations)
    return _gumbel_below_root(tree, settings, index)


@inline
def _descend(tree: Tree, settings: SearchSettings, simulations: int) -> int:
    """Extend the path by selection as far as it goes, and return the node at its end.

    The result is `NONE` if the last edge needs a new child, and `CLAIMED` if another thread is evaluating that child.
    """
    counters = tree.counters
    node = int64(counters[ROOT])
    until = simulations
    if counters[DEPTH]:
        node = int64(tree.edges[last_step(tree)["edge"]]["child"])
        until = int64(last_step(tree)["until"])
    while node >= 0 and not tree.nodes[node]["proven"] and counters[DEPTH] < len(tree.path) - 1:
        parent = node
        hold(tree, settings, parent)
        edge = _select(tree, settings, parent, simulations)
        node = int64(tree.edges[edge]["child"])
        if node != CLAIMED:
            until = min(until, counters[SIMULATIONS] + 1 + int(settings.stride * tree.edges[edge]["visits"]))
            extend_path(tree, settings, parent, edge, until)
        release(tree, settings, parent)
    return node


@kernel
def find_leaf(tree: Tree, settings: SearchSettings, simulations: int, stop: Ints, may_wait: bool) -> bool:
    """Back up the last simulation, and descend to an edge that has no child yet. `tree.path` then leads to that edge.

    A simulation that meets a proven node needs no evaluator, and is finished here. One that meets a leaf of another
    lane tries again if it `may_wait`, which is right only if another thread will evaluate that leaf.

    Returns:
        True if there is a leaf to evaluate. False once the tree has had `simulations` in all, is full or has a proven
            root, once `stop` is set, or if the simulation would have to wait and may not.
    """
    root = tree.nodes[tree.counters[ROOT]]
    end = int64(NONE)
    while True:
        is_over = tree.counters[SIMULATIONS] >= simulations or root["proven"] or stop[0] != 0 or not has_room(tree)
        is_over = is_over or (end == CLAIMED and not may_wait)
        back_up(tree, settings, is_over or end == CLAIMED)
        if is_over or (root["proven"] and tree.counters[DEPTH] == 0):
            return False
        end = _descend(tree, settings, simulations)
        if end == NONE:
            return True
        if end != CLAIMED:
            tree.counters[SIMULATIONS] += 1
        elif may_wait:
            yield_processor()
