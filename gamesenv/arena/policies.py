"""A player's action probabilities: those that it reports, or else estimates from sampling its actions."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import State
from gamesenv.core.simulator.rows import Floats, Ints
from gamesenv.players.base import Player, ask
from gamesenv.search.exact.graph.graph_values import Graph

_BATCH = 4096
_TOTAL_SAMPLES = 1_000_000
"""The approximate number of actions sampled, over a whole game, from a random player that reports no policy."""
_MIN_SAMPLES = 16
_MAX_SAMPLES = 1024
_PROBES = 1000
"""The number of queries that are repeated to test whether a player is deterministic."""


def action_probabilities(player: Player, states: Sequence[State], rng: np.random.Generator, draws: int = 1) -> Floats:
    """Return the player's probability of each action in each state, with shape (states, actions).

    If the player reports no probabilities, they are estimated from `draws` sampled actions in each state.

    Raises:
        GamesenvError: If the reported probabilities have the wrong shape, or are not distributions.
    """
    table = np.zeros((len(states), states[0].game.num_actions))
    stated = player.probabilities([state.public() for state in states])
    if stated is None:
        for _ in range(draws):
            table[np.arange(len(states)), ask(player, states, rng)] += 1
        return table / draws
    stated = np.asarray(stated, np.float64)
    if stated.shape != table.shape or not (np.all(stated >= 0) and np.allclose(stated.sum(axis=1), 1, atol=1e-4)):
        raise GamesenvError(f"The probabilities of {player} must have shape {table.shape}, in rows that sum to 1.")
    normalised: Floats = stated / stated.sum(axis=1, keepdims=True)
    return normalised


class GraphPolicy:
    """A player's policy on a game graph, which is filled in only for the nodes that are needed.

    Attributes:
        draws: The number of actions sampled at each node, if the player reports no probabilities.
        edges: The probability that the player takes each edge. Shape (edges,).
        asked: True for each node at which the player has been queried. Shape (nodes,).
    """

    def __init__(self, graph: Graph, player: Player, rng: np.random.Generator, draws: int) -> None:
        self.draws = draws
        self._graph = graph
        self._player = player
        self._rng = rng
        self.edges = np.zeros(len(graph.actions))
        self.asked = np.zeros(len(graph), bool)

    @classmethod
    def wherever_reached(cls, graph: Graph, player: Player, rng: np.random.Generator, roots: Ints) -> Self:
        """Return the policy at every node that the player can reach from `roots`, in any seat, against any opponent.

        A player that turns out to be random, and reports no probabilities, is sampled many times at each node.
        """
        rng_before = rng.bit_generator.state
        policy = cls(graph, player, rng, draws=1)
        policy._ask_in_all_seats(roots)
        if player.is_deterministic or player.probabilities([graph.states[roots[0]]]) is not None:
            return policy
        if rng.bit_generator.state == rng_before and policy._answers_repeat():
            return policy
        policy = cls(graph, player, rng, draws=min(max(_TOTAL_SAMPLES // len(graph), _MIN_SAMPLES), _MAX_SAMPLES))
        policy._ask_in_all_seats(roots)
        return policy

    def _answers_repeat(self) -> bool:
        """Return True if repeated queries give the same actions. A player may have its own source of randomness."""
        graph = self._graph
        nodes = np.resize(self._rng.permutation(np.flatnonzero(self.asked)), _PROBES)
        table = action_probabilities(self._player, [graph.states[node] for node in nodes.tolist()], self._rng)
        edges, owners = graph.edges_of(nodes)
        return np.array_equal(self.edges[edges], table[owners, graph.actions[edges]])

    def _ask_in_all_seats(self, roots: Ints) -> None:
        for seat in range(self._graph.game.num_players):
            self._ask_in_seat(roots, seat)

    def ask_at(self, nodes: Ints) -> None:
        """Fill in the policy at those of `nodes` where the player has not been queried yet."""
        graph = self._graph
        new = nodes[~self.asked[nodes]]
        for start in range(0, len(new), _BATCH):
            part = new[start : start + _BATCH]
            table = action_probabilities(
                self._player, [graph.states[node] for node in part.tolist()], self._rng, self.draws
            )
            edges, owners = graph.edges_of(part)
            self.edges[edges] = table[owners, graph.actions[edges]]
        self.asked[new] = True

    def _ask_in_seat(self, roots: Ints, seat: int) -> None:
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
        """Return `sum(probability * weight)` over each node's edges. By default this is the chance of a legal move."""
        return np.bincount(self._graph.parents, self.edges * weights, len(self.asked)).astype(np.float64)
