"""The graph of all positions that can follow some roots, stored in arrays, and backward induction on it.

A node is a public position. An edge is an action, and has a child for each of its chance outcomes. `expansion.py`
builds the graph.
"""

import math
import weakref
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.game import Game, State
from gamesenv.core.game.openings import MAX_PLIES
from gamesenv.core.game.state import OUTCOME_MARK
from gamesenv.core.jit import allocating_kernel, kernel
from gamesenv.core.simulator.row_loops import slot_of
from gamesenv.core.simulator.rows import Floats, Ints, Rows
from gamesenv.core.system.deadlines import Cached, cached_with_deadline, check_deadline

Nodes: TypeAlias = NDArray[np.int32]
TOLERANCE = 1e-9
"""Two values that differ by less than this count as equal."""
_SETTLED = 1e-13
"""Value iteration has converged when no value changes by this much in a sweep."""
_SCORE_SETTLED = 1e-4
"""The weight of a change in a score, relative to a change in a value, in that test of convergence."""
HURRY_WITH_MARGINS = 1e-5
"""The cost of a ply in a game with a margin. Even 10,000 plies count for less than half a point."""
_KEPT_DELAYS = 32


class BestPlay(NamedTuple):
    """The values of a graph's nodes and edges under perfect play."""

    values: Floats
    """The expected return that each seat can guarantee against all the others, shape (seats, nodes)."""
    edges: Floats
    """The mover's expected return and score after each edge, shape (edges, 2)."""
    settled_after: float
    """The number of plies left from which the ply limit changes no value, or 0 if the limit cannot end a game.

    If it is not 0, a score in `edges` is `-return * plies to the end`, so that a winner prefers the quickest win. In
    a game with a margin, it is that margin, less `HURRY_WITH_MARGINS` times as much unless the game has dice.
    """


@allocating_kernel
def _parents_first(first: Nodes, children: Nodes) -> Nodes:
    """Return the nodes in topological order, without those that lie on or after a cycle."""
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
def _fill_heights(first: Nodes, children: Nodes, order: Nodes, heights: Ints) -> None:
    for node in order[::-1]:
        for edge in range(first[node], first[node + 1]):
            for child in children[edge]:
                heights[node] = max(heights[node], heights[child] + 1)


@kernel
def _sweep(
    edges: tuple[Nodes, Nodes, Floats],
    movers: Ints,
    order: Nodes,
    seat: int,
    policy: Floats,
    hurry: float,
    before: Floats,
    after: Floats,
    due: NDArray[np.bool_],
    edge_values: Floats,
) -> float:
    """Compute each live node's value for `seat` from its children, in reverse `order`, and return the largest change.

    It reads each node's (value, score) from `before` and writes them to `after`, which may be the same array. The other
    seats minimise the value. The seat plays each edge with its probability in `policy`, or plays best if `policy` is
    empty. In best play, its nodes that are `due` also fill in `edge_values`. Each ply subtracts `hurry * value` from
    the score.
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
                value += weight * before[children[edge, outcome], 0]
                score += weight * before[children[edge, outcome], 1]
            score -= hurry * value
            if follows_policy:  # Any missing probability belongs to illegal actions, which lose.
                best += policy[edge] * (value + 1.0)
                continue
            if value > best + TOLERANCE or (value > best - TOLERANCE and score > best_score):
                best_score = score
            best = max(best, value)
            if side > 0 and due[node]:
                edge_values[edge, 0] = value
                edge_values[edge, 1] = score
        change = max(change, abs(side * best - before[node, 0]))
        change = max(change, _SCORE_SETTLED * abs(side * best_score - before[node, 1]))
        after[node, 0] = side * best + 0.0  # Adding zero turns -0.0 into 0.0.
        after[node, 1] = side * best_score + 0.0
    return change


@dataclass(frozen=True, eq=False)
class Graph:
    """A game graph in arrays. The nodes are in breadth-first order, starting with the roots."""

    game: Game
    rows: Rows
    """The position of each node."""
    slots: Nodes
    """A hash table from rows to nodes. It stores the node's index plus 1, or 0 in an empty slot."""
    first: Nodes
    """A node's edges are `first[node] : first[node + 1]`. A finished game has none."""
    actions: Nodes
    """The action of each edge."""
    children: Nodes
    """The node after each outcome, shape (edges, outcomes). An edge with fewer outcomes repeats its first child."""
    odds: Floats
    """The probability of each outcome, shape (edges, outcomes), or (1, outcomes) if all edges have the same."""

    @cached_property
    def movers(self) -> Ints:
        return self.game.simulator.movers(self.rows)

    @cached_property
    def plies_left(self) -> Ints | None:
        """The plies left at each node when it is reached by a shortest path, or None if positions count their plies."""
        return self.game.simulator.plies_left(self.rows)

    def find(self, state: State) -> int | None:
        """Return the node of a public state, or None unless the graph holds everything that can follow the state."""
        simulator = self.game.simulator
        slot = simulator.runnable(slot_of)(self.rows, self.slots, state.row, simulator.position_words)
        node = int(self.slots[slot]) - 1
        if node < 0:
            return None
        plies_left = self.plies_left
        if plies_left is not None and (state.plies_left or 0) > plies_left[node] and not plies_left.all():
            return None
        return node

    def _results(self, seat: int, with_scores: bool) -> Floats:
        """Return the seat's return and final margin if the game ends at each node, shape (nodes, 2)."""
        game = self.game
        results = np.zeros((len(self), 2))
        results[:, 0] = game.simulator.returns_at_limit(self.rows)[:, seat]
        if game.has_margin and with_scores:
            for node in np.flatnonzero(game.simulator.done(self.rows)):
                margin = game.final_margin(self.rows[node])
                results[node, 1] = margin if self.movers[node] == seat else -margin
        return results

    def __len__(self) -> int:
        return len(self.rows)

    def edges(self, node: int) -> slice:
        """Return the slice of the edges that leave a node."""
        return slice(self.first[node], self.first[node + 1])

    def edges_of(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Return all the edges that leave `nodes`, and for each edge the index in `nodes` of its parent."""
        counts = self.first[nodes + 1] - self.first[nodes]
        owners = np.repeat(np.arange(len(nodes)), counts)
        starts_in_result = counts.cumsum() - counts
        offsets = np.arange(len(owners)) - starts_in_result[owners]
        return self.first[nodes][owners] + offsets, owners

    def expected(self, values: Floats, edges: Ints) -> Floats:
        """Return the expected value of the child of each of `edges`, given `values` for all the nodes."""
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

    @cached_property
    def _heights(self) -> Floats | Ints:
        """The length in plies of the longest line from each node. All are infinite if the graph has a cycle."""
        if len(self._order) < len(self):
            return np.full(len(self), np.inf)
        heights = np.zeros(len(self), np.int64)
        _fill_heights(self.first, self.children, self._order, heights)
        return heights

    @cached_property
    def _can_run_out(self) -> bool:
        """True if the limit on plies can end a game."""
        if self.plies_left is None:
            return len(self._order) < len(self)
        return bool((self._heights > self.plies_left).any())

    def _back_up(
        self, seat: int, policy: Floats, delay: int | None, edge_values: Floats, deadline: float = math.inf
    ) -> tuple[Floats, float]:
        """Return the seat's value at each node, and the number of plies after which the values converge.

        If `delay` is None, the ply limit is ignored and the second result is 0. Otherwise each node is taken to be
        reached `delay` plies later than by its shortest path. `policy` and `edge_values` are as in `_sweep`.
        """
        edges = (self.first, self.children, self.odds)
        is_best_play = len(policy) == 0
        values = self._results(seat, with_scores=is_best_play)
        if delay is None:
            due = np.full(len(self), is_best_play)
            _sweep(edges, self.movers, self._order, seat, policy, 0.0, values, values, due, edge_values)
            return values[:, 0].copy(), 0

        # Each sweep gives the values with one more ply left. A node keeps those for its own number of plies.
        plies_left = np.full(len(self), MAX_PLIES) if self.plies_left is None else self.plies_left - delay
        hurry = HURRY_WITH_MARGINS * (not self.game.has_dice) if self.game.has_margin else 1.0
        order = np.arange(len(self), dtype=np.int32)
        kept = values[:, 0].copy()
        later = values.copy()
        for plies in range(1, plies_left.max() + 1):
            check_deadline(deadline)
            values, later = later, values
            due = plies_left >= plies
            arrays = (later, values, due & is_best_play, edge_values)
            change = _sweep(edges, self.movers, order, seat, policy, hurry * is_best_play, *arrays)
            kept[due] = values[due, 0]
            if change < _SETTLED:
                return kept, plies
        return kept, math.inf

    def against_best_response(self, seat: int, policy: Floats) -> Floats:
        """Return the seat's expected return at each node when the other seats play a best response to its policy.

        `policy` is the probability with which the seat plays each edge, shape (edges,).
        """
        values, _ = self._back_up(seat, policy, 0 if self._can_run_out else None, np.empty((0, 2)))
        return values

    def _work_out_best_play(self, delay: int | None, deadline: float) -> BestPlay:
        edges = np.zeros((len(self.actions), 2))
        by_seat = [self._back_up(seat, np.empty(0), delay, edges, deadline) for seat in range(self.game.num_players)]
        values, settled_after = zip(*by_seat, strict=True)
        return BestPlay(np.array(values), edges, max(settled_after))

    @cached_property
    def _best_play(self) -> Cached[int | None, BestPlay]:
        # The weak reference avoids a cycle, so that a large graph is freed as soon as it is dropped.
        return cached_with_deadline(_KEPT_DELAYS)(partial(Graph._work_out_best_play, weakref.proxy(self)))

    def best_play(self, node: int = 0, plies_left: int | None = None, deadline: float = math.inf) -> BestPlay:
        """Return the values under perfect play that are valid for `node` with `plies_left` plies left.

        By default, they are valid for every node when it is reached by a shortest path.

        Raises:
            OutOfTimeError: If `deadline` passes first.
        """
        soonest = self._best_play(0 if self._can_run_out else None, deadline)
        if plies_left is None or self.plies_left is None:
            return soonest
        own_plies_left = int(self.plies_left[node])
        enough = soonest.settled_after if self._can_run_out else self._heights[node]
        if min(plies_left, own_plies_left) >= enough:
            return soonest
        return self._best_play(own_plies_left - plies_left, deadline)

    @cached_property
    def states(self) -> list[State]:
        """The `State` of each node, whose history is a shortest line from a root."""
        nodes, found_by = np.unique(self.children, return_index=True)
        links = dict(zip(nodes.tolist(), found_by.tolist(), strict=True))
        parents = self.parents.tolist()
        states = list[State]()
        for node in range(len(self)):
            history: tuple[str, ...] = ()
            edge = links.get(node, 0) // self.children.shape[1]
            if node in links and parents[edge] < node:
                parent = states[parents[edge]]
                name = self.game.moves[parent.mover][self.actions[edge]]
                if self.game.has_dice and self.odds[edge, 0] < 1:
                    name += f"{OUTCOME_MARK}{links[node] % self.children.shape[1] + 1}"
                history = (*parent.history, name)
            states.append(self.game.state_at(self.rows[node], history))
        return states
