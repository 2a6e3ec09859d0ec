"""Solves positions with a graph of all the positions that can follow them."""

from dataclasses import replace

from gamesenv.core.game import Game, State
from gamesenv.core.simulator.rows import Rows
from gamesenv.search.exact.graph import expansion
from gamesenv.search.exact.graph.graph_values import HURRY_WITH_MARGINS, TOLERANCE, Graph
from gamesenv.search.exact.methods.base import Call, OutOfMemoryError, TableMethod
from gamesenv.search.exact.solutions import MoveValue, Solution


def graph_below(game: Game, roots: Rows, max_nodes: int, call: Call) -> Graph | None:
    """Return the graph of all positions that can follow the roots, or None if it has more than `max_nodes`."""
    return call.result(lambda stop: expansion.build(game, roots, max_nodes, stop))


class GraphMethod(TableMethod):
    """Backward induction on a graph. It handles chance, cycles and any number of seats, but holds every position."""

    graph: Graph | None = None
    """The graph that was built last. It also serves later positions that it contains."""

    def applies_to(self, state: State) -> bool:
        return True

    def _find(self, state: State) -> int | None:
        return None if self.graph is None else self.graph.find(state)

    def _node(self, state: State, call: Call) -> tuple[Graph, int]:
        """Return a graph that contains the state, and the state's node. A new graph is built if necessary."""
        node = self._find(state)
        if node is None:
            self.graph = None  # Free its memory before the next one is built.
            max_nodes = int(self._memory // expansion.node_bytes(self._game))
            self.graph = graph_below(self._game, self._game.stack([state]), max_nodes, call)
            node = 0
        if self.graph is None:
            raise OutOfMemoryError
        return self.graph, node

    def _look_up(self, state: State, call: Call) -> dict[int, MoveValue]:
        graph, node = self._node(state, call)
        edges = graph.edges(node)
        best_play = graph.best_play(node, state.plies_left, call.deadline)
        move_values = {}
        for action, (value, score) in zip(graph.actions[edges].tolist(), best_play.edges[edges].tolist(), strict=True):
            if best_play.settled_after and self._game.has_margin:
                move_values[action] = self._with_margin(value, score)
            elif best_play.settled_after:
                move_values[action] = MoveValue(value, plies=-score / value if abs(value) > TOLERANCE else None)
            else:
                move_values[action] = MoveValue(value, score + 0.0 if self._game.has_margin else None)
        return move_values

    def _with_margin(self, value: float, score: float) -> MoveValue:
        """Split the score of a game that can repeat into the margin and the plies to the end. See `BestPlay`."""
        if self._game.has_dice:
            return MoveValue(value, score + 0.0)
        margin = round(score)
        plies = round((margin - score) / HURRY_WITH_MARGINS / value) if abs(value) > TOLERANCE else None
        return MoveValue(value, float(margin), plies)

    def solve(self, state: State, call: Call) -> Solution:
        solution = super().solve(state, call)
        if self._game.num_players == 2 and self._game.is_zero_sum:
            return solution
        graph, node = self._node(state, call)
        seat_values = graph.best_play(node, state.plies_left, call.deadline).values[:, node]
        return replace(solution, seat_values=tuple(seat_values.tolist()))


class WholeGameMethod(GraphMethod):
    """Look-ups in the graph of a whole small game. It applies to no position until `graph` has been set to that."""

    def applies_to(self, state: State) -> bool:
        return self._find(state) is not None
