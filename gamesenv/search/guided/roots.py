"""The roots of a batch of trees: adding exploration noise before a search, and reading the results after it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import inline, kernel
from gamesenv.core.jit.bits import int64
from gamesenv.core.simulator.rows import Floats, Ints, Row
from gamesenv.search.guided.noise import gamma, gumbel
from gamesenv.search.guided.selection import fill_improved_policy, fill_sigmas
from gamesenv.search.guided.settings import SearchSettings
from gamesenv.search.guided.tree import CHANCE, MARGIN, MEAN, NONE, ROOT, SIMULATIONS, Tree, tree_at
from gamesenv.search.guided.values import exact_q_value, is_settled, q_value, sure_sign, update_node, value_after

_DIRICHLET_MASS = 10.0
"""The sum of the concentration parameters of PUCT's Dirichlet noise over the legal moves."""
_DIRICHLET_SHARE = 0.25
_BELOW_ANY_BOUND = -100.0
_JUST_BELOW = 0.99
NO_NOISE = np.zeros(0, np.uint64)


class SearchResult(NamedTuple):
    """The results of a guided search, with one entry for each root position."""

    actions: Ints
    """The chosen actions, shape (positions,)."""
    policies: NDArray[np.float32]
    """The search's improvement on the evaluator's policy, shape (positions, actions)."""
    values: Floats
    """The expected return of each seat, shape (positions, seats)."""
    proven: NDArray[np.bool_]
    """A flag for each position whose values are exact."""
    margins: Floats
    """Seat 0's expected final margin, in units of `margins.unit_of`. It needs an evaluator that predicts margins."""


def concatenated(parts: Sequence[SearchResult]) -> SearchResult:
    return SearchResult(*map(np.concatenate, zip(*parts, strict=True)))


@inline
def _draw_noise(tree: Tree, settings: SearchSettings, seeds: Row, index: int) -> None:
    """Write Gumbel noise, or for PUCT a sample of the Dirichlet distribution, for the root's edges into `scores`."""
    moves = tree.nodes[tree.counters[ROOT]]["size"]
    total = 1e-300
    for slot in range(moves):
        tree.scores[slot] = gumbel(seeds, index) if settings.gumbel else gamma(seeds, index, _DIRICHLET_MASS / moves)
        total += tree.scores[slot]
    for slot in range(0 if settings.gumbel else moves):
        tree.scores[slot] /= total


@inline
def _flatten_priors(tree: Tree, temperature: float) -> None:
    root = tree.nodes[tree.counters[ROOT]]
    edges = tree.edges[root["first"] : root["first"] + root["size"]]
    total = 0.0
    for slot in range(len(edges)):
        if temperature != 1:
            edges[slot]["prior"] **= np.float32(1 / temperature)
        total += edges[slot]["prior"]
    for slot in range(len(edges)):
        edges[slot]["prior"] /= total


@kernel
def open_roots(trees: Tree, settings: SearchSettings, seeds: Row, temperature: float) -> None:
    """Prepare the roots of a batch of trees for a search, and divide their logits by `temperature`.

    `seeds` holds a random word for each tree, from which its root's exploration noise is drawn. The words are advanced
    in place. With `NO_NOISE`, which is empty, the search is deterministic.
    """
    for index in range(len(trees.nodes)):
        tree = tree_at(trees, index)
        root = tree.nodes[tree.counters[ROOT]]
        root["opened"] = root["size"]
        tree.counters[SIMULATIONS] = 0
        update_node(tree, settings, tree.counters[ROOT])
        _flatten_priors(tree, temperature)
        if len(seeds):
            _draw_noise(tree, settings, seeds, index)
        for slot in range(root["size"]):
            edge = tree.edges[root["first"] + slot]
            noise = tree.scores[slot] if len(seeds) else 0.0
            if len(seeds) and not settings.gumbel:
                edge["prior"] += _DIRICHLET_SHARE * (noise - edge["prior"])
            tree.root_scores[slot] = np.log(edge["prior"]) + noise
            tree.running[slot] = False


@inline
def _gumbel_choice(tree: Tree, settings: SearchSettings) -> int:
    """Return the root edge that Gumbel search plays: a proven win, or else the best of the remaining candidates."""
    root = tree.nodes[tree.counters[ROOT]]
    fill_sigmas(tree, settings, tree.counters[ROOT])
    best = (-2, -np.inf)
    chosen = root["first"]
    for slot in range(root["size"]):
        edge = root["first"] + slot
        finalist = tree.edges[edge]["visits"] > 0 and (tree.running[slot] or is_settled(tree, settings, edge))
        sign = sure_sign(tree, settings, edge, int64(root["mover"]))
        rank = (2 * sign + 1 if sign else int(finalist), tree.scores[slot] + tree.root_scores[slot])
        if rank > best:
            best = rank
            chosen = edge
    return int(chosen)


@inline
def _choice_score(tree: Tree, settings: SearchSettings, edge: int, mover: int) -> float:
    """Return the score by which PUCT chooses its final move: the visits, or a lower confidence bound on Q.

    The bound is used with `settings.caution`. It favours a move that turns out best too late to get the most visits.
    """
    visits = tree.edges[edge]["visits"]
    weight = visits + 0.5 * tree.edges[edge]["prior"]
    if not settings.caution or mover == CHANCE:
        return float(weight)
    if not visits:
        return float(_BELOW_ANY_BOUND + weight)
    doubt = 0.0 if is_settled(tree, settings, edge) else settings.caution / np.sqrt(weight)
    return float(q_value(tree, settings, edge, mover) - doubt)


@inline
def _puct_choice(tree: Tree, settings: SearchSettings, index: int) -> int:
    """Return the edge that PUCT plays at a node.

    At a proven node this is the move with the best exact value. Elsewhere it is the one with the highest
    `_choice_score`, with proven wins first and proven losses last.
    """
    node = tree.nodes[index]
    best = (-np.inf, -np.inf)
    chosen = node["first"]
    for edge in range(node["first"], node["first"] + node["opened"]):
        if node["mover"] == CHANCE:
            merit = 0.0
        elif node["proven"]:
            merit = (
                exact_q_value(tree, settings, edge, int64(node["mover"])) if is_settled(tree, settings, edge) else -2.0
            )
        else:
            merit = float(sure_sign(tree, settings, edge, int64(node["mover"])))
        rank = (merit, _choice_score(tree, settings, edge, int64(node["mover"])))
        if rank > best:
            best = rank
            chosen = edge
    return int(chosen)


@inline
def _fill_visit_shares(tree: Tree, settings: SearchSettings, chosen: int) -> None:
    """Write PUCT's policy, the root's normalised visit counts, into `tree.scores`.

    No move gets more than the `chosen` edge. Proven losses get 0, and so do all the other moves of a proven root.
    """
    root = tree.nodes[tree.counters[ROOT]]
    most = tree.edges[chosen]["visits"] + 1e-3 * tree.edges[chosen]["prior"]
    total = 0.0
    for slot in range(root["size"]):
        edge = root["first"] + slot
        ruled_out = edge != chosen and (root["proven"] or sure_sign(tree, settings, edge, int64(root["mover"])) < 0)
        weight = tree.edges[edge]["visits"] + 1e-3 * tree.edges[edge]["prior"]
        tree.scores[slot] = 0.0 if ruled_out else _JUST_BELOW * most if weight > most else weight
        total += tree.scores[slot]
    for slot in range(root["size"]):
        tree.scores[slot] /= total


@inline
def _policy_value(tree: Tree, settings: SearchSettings, entry: int) -> float:
    """Return one of the root's values, averaged over its tried moves with the policy in `tree.scores`."""
    root = tree.nodes[tree.counters[ROOT]]
    total = 0.0
    tried = 0.0
    for slot in range(root["size"]):
        if tree.edges[root["first"] + slot]["visits"]:
            tried += tree.scores[slot]
            total += tree.scores[slot] * value_after(tree, settings, root["first"] + slot, entry)
    return float(tree.values[tree.counters[ROOT], MEAN, entry]) if root["proven"] or tried < 0.01 else total / tried


@kernel
def write_results(trees: Tree, settings: SearchSettings, result: SearchResult) -> None:
    """Write what the search has found at each root into `result`. Illegal actions keep their entries of `policies`."""
    for index in range(len(trees.nodes)):
        tree = tree_at(trees, index)
        node = tree.counters[ROOT]
        root = tree.nodes[node]
        if settings.gumbel:
            chosen = _gumbel_choice(tree, settings)
            fill_improved_policy(tree, settings, node)
        else:
            chosen = _puct_choice(tree, settings, node)
            _fill_visit_shares(tree, settings, chosen)
        result.actions[index] = tree.edges[chosen]["action"]
        result.proven[index] = root["proven"]

        for slot in range(root["size"]):
            result.policies[index, tree.edges[root["first"] + slot]["action"]] = tree.scores[slot]
        for seat in range(result.values.shape[1]):
            result.values[index, seat] = _policy_value(tree, settings, seat)
        result.margins[index] = _policy_value(tree, settings, int64(MARGIN))


def new_result(count: int, actions: int, seats: int) -> SearchResult:
    return SearchResult(
        actions=np.empty(count, np.int64),
        policies=np.zeros((count, actions), np.float32),
        values=np.empty((count, seats)),
        proven=np.empty(count, np.bool_),
        margins=np.empty(count),
    )


def results(trees: Tree, settings: SearchSettings) -> SearchResult:
    """Return what the search has found at the root of each tree of a batch."""
    count, actions = trees.root_scores.shape
    result = new_result(count, actions, seats=trees.values.shape[-1] - 2)
    write_results(trees, settings, result)
    return result


@kernel
def _follow_best_line(trees: Tree, settings: SearchSettings, actions: Ints) -> int:
    tree = tree_at(trees, 0)
    edge = int(tree.nodes[tree.counters[ROOT]]["first"])
    while tree.edges[edge]["action"] != actions[0]:
        edge += 1
    for length in range(1, len(actions)):
        node = tree.edges[edge]["child"]
        if node == NONE or tree.nodes[node]["size"] == 0 or tree.nodes[node]["mover"] == CHANCE:
            return length
        edge = _puct_choice(tree, settings, node)
        actions[length] = tree.edges[edge]["action"]
    return len(actions)


def best_line(trees: Tree, settings: SearchSettings, action: int) -> list[int]:
    """Return the principal variation of the first tree that starts with the legal `action`, up to a chance event."""
    actions = np.full(trees.path.shape[1], action, np.int64)
    line: list[int] = actions[: _follow_best_line(trees, settings, actions)].tolist()
    return line
