"""Every position that can follow from some roots, as a graph in arrays, and values backed up through it.

Positions are as the players know them. An edge is an action, and has a child for each of its outcomes.
`row_graph` builds the graph of a compiled game, and `state_graph` that of a game in Python.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.jit import kernel, routine
from gamesenv.core.rows import Floats, Ints

Nodes: TypeAlias = NDArray[np.int32]
TOLERANCE = 1e-9
_SETTLED = 1e-14
_BOUNDS_AGREE = 1e-7
_MOST_SWEEPS = 100_000


class EndlessPlayError(GamesenvError):
    """A value depends on how likely it is that play never ends."""


@routine
def _parents_first(first: Nodes, children: Nodes) -> Nodes:
    """The nodes in topological order. Those on or after a cycle are left out."""
    size = len(first) - 1
    waiting = np.zeros(size, np.int32)
    order = np.empty(size, np.int32)
    count = 0
    for child in children.ravel():
        waiting[child] += 1
    for node in range(size):
        if waiting[node] == 0:
            order[count] = node
            count += 1
    index = 0
    while index < count:
        for child in children[first[order[index]] : first[order[index] + 1]].ravel():
            waiting[child] -= 1
            if waiting[child] == 0:
                order[count] = child
                count += 1
        index += 1
    return order[:count]


@kernel
def _sweep(
    edges: tuple[Nodes, Nodes, Floats],
    movers: Ints,
    order: Nodes,
    seat: int,
    policy: Floats,
    values: Floats,
    scores: Floats,
) -> float:
    """Work out each live node from its children, the last in `order` first. Returns the largest change of a value.

    An empty `policy` means best play.
    """
    first, children, odds = edges
    change = 0.0
    for index in range(len(order) - 1, -1, -1):
        node = order[index]
        if first[node] == first[node + 1]:
            continue
        side = 1.0 if movers[node] == seat else -1.0
        follows_policy = side > 0 and len(policy) > 0
        best = -1.0 if follows_policy else -np.inf
        best_score = 0.0
        for edge in range(first[node], first[node + 1]):
            value = 0.0
            score = 0.0
            for outcome in range(children.shape[1]):
                weight = side * odds[min(edge, len(odds) - 1), outcome]
                value += weight * values[children[edge, outcome]]
                score += weight * scores[children[edge, outcome]]
            if follows_policy:  # Whatever chance is missing went to illegal actions, which lose.
                best += policy[edge] * (value + 1.0)
            elif value > best + TOLERANCE or (value > best - TOLERANCE and (score, value) > (best_score, best)):
                best = value
                best_score = score
        change = max(change, abs(side * best - values[node]))
        values[node] = side * best + 0.0  # Adding zero turns -0.0 into 0.0.
        scores[node] = side * best_score + 0.0
    return change


@dataclass(frozen=True, eq=False)
class Graph(ABC):
    """The roots come first, and no node comes before the one that found it."""

    game: Game
    movers: Ints
    first: Nodes
    """A node's edges are `first[node] : first[node + 1]`. A finished game has none."""
    actions: Nodes
    children: Nodes
    """Shape (edges, outcomes). An edge with fewer outcomes repeats its first child."""
    odds: Floats
    """Shape (edges, outcomes), or one row for all edges."""

    @abstractmethod
    def find(self, state: State) -> int | None:
        """The node of a public state."""

    @abstractmethod
    def _results(self, seat: int, with_scores: bool) -> tuple[Floats, Floats]:
        """A seat's return and margin at each node where the game is over, and zeros elsewhere."""

    @abstractmethod
    def _state(self, node: int, history: tuple[str, ...]) -> State: ...

    def _move(self, mover: int, edge: int, outcome: int) -> str:
        """As a history has it."""
        return self.game.moves[mover][int(self.actions[edge])]

    def __len__(self) -> int:
        return len(self.movers)

    def edges(self, node: int) -> slice:
        return slice(self.first[node], self.first[node + 1])

    def edges_of(self, nodes: Ints) -> tuple[Ints, Ints]:
        """All the edges that leave some nodes, and for each edge the index in `nodes` of the node that it leaves."""
        counts = self.first[nodes + 1] - self.first[nodes]
        owners = np.repeat(np.arange(len(nodes)), counts)
        starts_in_result = counts.cumsum() - counts
        offsets = np.arange(len(owners)) - starts_in_result[owners]
        return self.first[nodes][owners] + offsets, owners

    def expected(self, values: Floats, edges: Ints) -> Floats:
        """The mean of the nodes' values over the outcomes of each of these edges."""
        odds = self.odds[np.minimum(edges, len(self.odds) - 1)]
        means: Floats = (values[self.children[edges]] * odds).sum(axis=1)
        return means

    @cached_property
    def parents(self) -> Ints:
        """The node that each edge leaves."""
        return np.repeat(np.arange(len(self)), np.diff(self.first))

    @cached_property
    def _order(self) -> Nodes:
        return _parents_first(self.first, self.children)

    def back_up(self, seat: int, policy: Floats | None = None) -> tuple[Floats, Floats]:
        """The seat's expected (returns, margins) at every node, with all the others against it.

        It plays its best, for the return and then the margin; or, given a chance for each edge, by that policy.
        """
        values, scores = self._results(seat, with_scores=policy is None)
        chances = np.empty(0) if policy is None else policy
        if len(self._order) < len(self):
            return self._value_iteration(seat, chances, values), scores
        _sweep((self.first, self.children, self.odds), self.movers, self._order, seat, chances, values, scores)
        return values, scores

    def _value_iteration(self, seat: int, policy: Floats, results: Floats) -> Floats:
        """For a game that can repeat positions. Endless play counts first as a loss, and then as a win."""
        edges = (self.first, self.children, self.odds)
        order = np.arange(len(self), dtype=np.int32)
        no_scores = np.zeros(len(self))
        lower, upper = (np.where(np.diff(self.first) > 0, start, results) for start in (-1.0, 1.0))
        for values in (lower, upper):
            for _ in range(_MOST_SWEEPS):
                if _sweep(edges, self.movers, order, seat, policy, values, no_scores) < _SETTLED:
                    break
        has_chance = self.children.shape[1] > 1 or ((policy > 0) & (policy < 1)).any()
        if has_chance and (upper - lower).max() > _BOUNDS_AGREE:
            raise EndlessPlayError(
                f"{self.game} can go on for ever, and with chance the value of that cannot be worked out. "
                "Count the plies in the position, and end the game at a limit."
            )
        # Endless play is a draw, which a player takes or leaves as suits it.
        with_draws: Floats = np.clip(0.0, lower, upper)
        return with_draws

    @cached_property
    def best_play(self) -> Floats:
        """Shape (seats, 2, nodes): `back_up` for every seat."""
        return np.array([self.back_up(seat) for seat in range(self.game.num_players)])

    @cached_property
    def edge_values(self) -> Floats:
        """Shape (edges, 2): the mover's expected return and margin after each move."""
        seats = self.movers[self.parents, None]
        values: Floats = (self.best_play[seats, :, self.children] * self.odds[:, :, None]).sum(axis=1)
        return values

    @cached_property
    def states(self) -> list[State]:
        """Each node as a state, with a shortest history from a root."""
        nodes, found_by = np.unique(self.children, return_index=True)
        links = dict(zip(nodes.tolist(), found_by.tolist(), strict=True))
        parents = self.parents.tolist()
        states = list[State]()
        for node in range(len(self)):
            history: tuple[str, ...] = ()
            edge, outcome = divmod(links.get(node, 0), self.children.shape[1])
            if node in links and parents[edge] < node:
                parent = states[parents[edge]]
                history = (*parent.history, self._move(parent.mover, edge, outcome))
            states.append(self._state(node, history))
        return states
