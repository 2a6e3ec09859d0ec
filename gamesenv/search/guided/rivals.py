"""A model of the other seats, for a network that has learnt against a mix of `greedy` and itself.

With more than two seats, rivals that search like oneself are a poor guess: they would do the work of stopping the
leader. So a rival's node gives each move the chance that it had in training, and its value is the mean over those.
"""

from typing import Any

import numpy as np

from gamesenv.core.jit import inline
from gamesenv.core.jit.bits import Bits, int64, next_random
from gamesenv.core.simulator.rows import MOVER, Floats, Ints, Row, copy_row, play_outcome
from gamesenv.search.baselines.alphabeta import static_value
from gamesenv.search.guided.tree import NO_KEY, SEAT, SearchSettings, Tree, open_next_edge, seats_of


@inline
def key_for(tree: Tree, settings: SearchSettings, key: Bits) -> Bits:
    """A position's key in this tree. Where rivals are modelled, its value depends on which seat searches."""
    return key ^ next_random(Bits(tree.counters[SEAT])) if settings.greedy_rivals > 0 and key != NO_KEY else key


@inline
def rate_like_greedy(game: Any, tree: Tree, row: Row, legal: Ints, child: Row) -> None:
    """Write the heuristic after each legal action into `tree.scores`, by action. `child` is scratch."""
    mover = int64(row[MOVER])
    for action in legal:
        copy_row(row, child)
        play_outcome(game.apply, game.params, game.secrets, child, action, 0)
        tree.scores[action] = static_value(game.heuristic, game.params, seats_of(tree), child, mover, 1)


@inline
def expect_greedy(tree: Tree, settings: SearchSettings, index: int, ratings: Floats) -> None:
    """In a new node, give `greedy`'s share of the priors to the actions with the best rating, evenly."""
    node = tree.nodes[index]
    edges = tree.edges[node["first"] : node["first"] + node["size"]]
    best = -np.inf
    for slot in range(len(edges)):
        best = max(best, ratings[edges[slot]["action"]])
    ties = 0
    for slot in range(len(edges)):
        ties += ratings[edges[slot]["action"]] == best
    for slot in range(len(edges)):
        greedy = (ratings[edges[slot]["action"]] == best) / ties
        edges[slot]["prior"] += settings.greedy_rivals * (greedy - edges[slot]["prior"])
    node["opened"] = 0
    open_next_edge(tree, index)
