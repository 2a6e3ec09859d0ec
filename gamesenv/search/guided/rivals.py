"""An opponent model, for a network that was trained against a mix of `greedy` and itself.

With more than two seats, it is a poor assumption that the opponents search as we do: the search would count on them to
stop the leader. So an opponent's node gives each move the probability that it had in training, and its value is the
expectation over those moves.
"""

from typing import Any

import numpy as np

from gamesenv.core.jit import inline
from gamesenv.core.jit.bits import Bits, int64, next_random
from gamesenv.core.simulator.chance import list_odds, play_outcome
from gamesenv.core.simulator.rows import MOVER, Floats, Ints, Row, copy_row
from gamesenv.search.baselines.alphabeta import static_value
from gamesenv.search.guided.settings import SearchSettings
from gamesenv.search.guided.tree import NO_KEY, SEAT, Tree, open_next_edge, seats_of


@inline
def key_for(tree: Tree, settings: SearchSettings, key: Bits) -> Bits:
    """Return a position's key in this tree. With modelled opponents it includes the searching seat, as values do."""
    return key ^ next_random(Bits(tree.counters[SEAT])) if settings.greedy_rivals > 0 and key != NO_KEY else key


@inline
def rate_like_greedy(game: Any, tree: Tree, row: Row, legal: Ints, child: Row) -> None:
    """Write the mover's static value after each legal action into `tree.scores`, indexed by action.

    A move that meets chance gets the expected value of its outcomes. `child` is scratch space.
    """
    mover = int64(row[MOVER])
    for action in legal:
        tree.scores[action] = 0.0
        for outcome in range(list_odds(game.odds_of, game.params, row, action, game.odds)):
            copy_row(row, child)
            play_outcome(game.apply, game.params, child, action, outcome)
            value = static_value(game.heuristic, game.params, seats_of(tree), child, mover, 1)
            tree.scores[action] += game.odds[outcome] * value


@inline
def expect_greedy(tree: Tree, settings: SearchSettings, index: int, ratings: Floats) -> None:
    """Mix `greedy`'s policy, which is uniform over the best `ratings`, into the priors of a new node.

    `ratings` is indexed by action, and `greedy`'s weight in the mix is `settings.greedy_rivals`.
    """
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
