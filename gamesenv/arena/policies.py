"""A player's probability of each action: what it states, or else what it is seen to do."""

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
"""Roughly how often a random player that states no probabilities is asked, over a whole game."""
_MIN_SAMPLES = 16
_MAX_SAMPLES = 1024
_PROBES = 1000
"""Questions that are repeated, to see whether the answers change."""


def action_probabilities(player: Player, states: Sequence[State], rng: np.random.Generator, draws: int = 1) -> Floats:
    """Shape (states, actions): what the player states, or else the shares of so many answers."""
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
    """The chance of each edge of a graph, filled in for the nodes that turn out to matter."""

    def __init__(self, graph: Graph, player: Player, rng: np.random.Generator, draws: int) -> None:
        self.draws = draws
        self._graph = graph
        self._player = player
        self._rng = rng
        self.edges = np.zeros(len(graph.actions))
        self.asked = np.zeros(len(graph), bool)

    @classmethod
    def wherever_reached(cls, graph: Graph, player: Player, rng: np.random.Generator, roots: Ints) -> Self:
        """In every position that the player can meet, whatever the others do."""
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
        """A player may have a source of chance of its own."""
        graph = self._graph
        nodes = np.resize(self._rng.permutation(np.flatnonzero(self.asked)), _PROBES)
        table = action_probabilities(self._player, [graph.states[node] for node in nodes.tolist()], self._rng)
        edges, owners = graph.edges_of(nodes)
        return np.array_equal(self.edges[edges], table[owners, graph.actions[edges]])

    def _ask_in_all_seats(self, roots: Ints) -> None:
        for seat in range(self._graph.game.num_players):
            self._ask_in_seat(roots, seat)

    def ask_at(self, nodes: Ints) -> None:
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
        """At each node, the sum over its edges of chance times weight."""
        return np.bincount(self._graph.parents, self.edges * weights, len(self.asked)).astype(np.float64)
