"""A player's probability of each action, asked for once a position."""

from collections.abc import Sequence

import numpy as np

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import State
from gamesenv.core.rows import Floats, Ints
from gamesenv.players.base import Player, ask
from gamesenv.search.graph import Graph

_BATCH = 4096


def action_probabilities(player: Player, states: Sequence[State], rng: np.random.Generator) -> Floats:
    """Shape (states, actions): what the player states, or else certainty in the action that it gives."""
    table = np.zeros((len(states), states[0].game.num_actions))
    stated = player.probabilities([state.public() for state in states])
    if stated is None:
        table[np.arange(len(states)), ask(player, states, rng)] = 1.0
        return table
    stated = np.asarray(stated, np.float64)
    if stated.shape != table.shape or not (np.all(stated >= 0) and np.allclose(stated.sum(axis=1), 1, atol=1e-4)):
        raise GamesenvError(f"The probabilities of {player} must have shape {table.shape}, in rows that sum to 1.")
    normalised: Floats = stated / stated.sum(axis=1, keepdims=True)
    return normalised


class GraphPolicy:
    """The chance of each edge of a graph, filled in for the nodes that turn out to matter."""

    def __init__(self, graph: Graph, player: Player, rng: np.random.Generator) -> None:
        self._graph = graph
        self._player = player
        self._rng = rng
        self.edges = np.zeros(len(graph.actions))
        self.asked = np.zeros(len(graph), bool)

    def ask_at(self, nodes: Ints) -> None:
        graph = self._graph
        new = nodes[~self.asked[nodes]]
        for start in range(0, len(new), _BATCH):
            part = new[start : start + _BATCH]
            table = action_probabilities(self._player, [graph.states[node] for node in part.tolist()], self._rng)
            edges, owners = graph.edges_of(part)
            self.edges[edges] = table[owners, graph.actions[edges]]
        self.asked[new] = True

    def ask_wherever_reached(self, roots: Ints, seat: int) -> None:
        """Ask in every position that the player can meet in this seat, whatever the others do."""
        graph = self._graph
        seen = np.zeros(len(self.asked), bool)
        frontier = np.unique(roots)
        while len(frontier):
            seen[frontier] = True
            frontier = frontier[graph.first[frontier + 1] > graph.first[frontier]]
            ours = graph.movers[frontier] == seat
            self.ask_at(frontier[ours])
            edges, owners = graph.edges_of(frontier)
            reached = np.unique(graph.children[edges[~ours[owners] | (self.edges[edges] > 0)]])
            frontier = reached[~seen[reached]].astype(np.int64)

    def per_node(self, weights: Floats | float = 1.0) -> Floats:
        """At each node, the sum over its edges of chance times weight."""
        return np.bincount(self._graph.parents, self.edges * weights, len(self.asked)).astype(np.float64)
