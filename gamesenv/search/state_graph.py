"""The graph of a game whose rules are in Python."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from gamesenv.core.game import State
from gamesenv.core.interpreted import OUTCOME_MARK, InterpretedGame, InterpretedState
from gamesenv.core.rows import Floats, Ints
from gamesenv.search.graph import Graph

NODE_BYTES = 1000
"""A rough size of a small position in Python, with its edges and its values."""


@dataclass(frozen=True, eq=False)
class StateGraph(Graph):
    game: InterpretedGame
    nodes: dict[Any, int]
    """By position."""
    positions: list[Any]
    returns: Floats
    """Shape (nodes, seats)."""

    def find(self, state: State) -> int | None:
        return self.nodes.get(cast(InterpretedState, state).position)

    def _results(self, seat: int, with_scores: bool) -> tuple[Floats, Floats]:
        return self.returns[:, seat].copy(), np.zeros(len(self))

    def _state(self, node: int, history: tuple[str, ...]) -> State:
        return InterpretedState(self.game, self.positions[node], history)

    def _move(self, mover: int, edge: int, outcome: int) -> str:
        name = super()._move(mover, edge, outcome)
        return f"{name}{OUTCOME_MARK}{outcome + 1}" if self.odds[edge, 1:].any() else name


def build(game: InterpretedGame, roots: Sequence[State], max_nodes: int, stop: Ints) -> Graph | None:
    """The graph below `roots`, or None if it has over `max_nodes` nodes or `stop` is set."""
    positions = list(dict.fromkeys(cast(InterpretedState, root).position for root in roots))
    nodes = {position: node for node, position in enumerate(positions)}
    movers, first, actions, outcome_counts, children = (array("i") for _ in range(5))
    odds = array("d")
    returns = array("d")
    for position in positions:  # The list grows while it is read, so this is breadth first.
        if len(positions) > max_nodes or stop[0]:
            return None
        result = game.returns_of(position)
        first.append(len(actions))
        returns.extend(result or [0.0] * game.num_players)
        movers.append(0 if result else game.mover_of(position))
        for action in () if result else game.legal_actions_of(position):
            outcomes = game.outcomes_of(position, action)
            actions.append(action)
            outcome_counts.append(len(outcomes))
            for probability, after in outcomes:
                children.append(nodes.setdefault(after, len(positions)))
                odds.append(probability)
                if children[-1] == len(positions):
                    positions.append(after)
    first.append(len(actions))

    counts = np.array(outcome_counts)
    is_outcome = np.arange(max(outcome_counts, default=1)) < counts[:, None]
    first_children = np.array(children)[counts.cumsum() - counts]
    padded_children = np.repeat(first_children[:, None], is_outcome.shape[1], axis=1)
    padded_children[is_outcome] = children
    padded_odds = np.zeros(is_outcome.shape)
    padded_odds[is_outcome] = odds
    return StateGraph(
        game=game,
        movers=np.array(movers, np.int64),
        first=np.array(first),
        actions=np.array(actions),
        children=padded_children,
        odds=padded_odds,
        nodes=nodes,
        positions=positions,
        returns=np.array(returns).reshape(len(positions), -1),
    )
