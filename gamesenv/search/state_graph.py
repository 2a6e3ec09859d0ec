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
    plies_left: Ints
    nodes: dict[Any, int]
    """By position."""
    positions: list[Any]
    returns: Floats
    """Shape (nodes, seats). At a live node, those that the limit on plies would give."""
    is_cut: bool
    """Whether it leaves out positions that lie beyond the limit on plies."""

    def find(self, state: State) -> int | None:
        state = cast(InterpretedState, state)
        node = self.nodes.get(state.position)
        if node is None or (self.is_cut and state.plies_left > self.plies_left[node]):
            return None
        return node

    def _results(self, seat: int, with_scores: bool) -> Floats:
        return np.column_stack([self.returns[:, seat], np.zeros(len(self))])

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
    plies_left = [cast(InterpretedState, roots[0]).plies_left] * len(positions)
    is_cut = False
    # The lists grow while they are read, so this is breadth first.
    for position, left in zip(positions, plies_left, strict=True):
        if len(positions) > max_nodes or stop[0]:
            return None
        result = game.returns_of(position)
        first.append(len(actions))
        returns.extend(result or game.returns_at_limit(position))
        is_cut |= not (result or left)
        movers.append(0 if result else game.mover_of(position))
        for action in () if result or not left else game.legal_actions_of(position):
            outcomes = game.outcomes_of(position, action)
            actions.append(action)
            outcome_counts.append(len(outcomes))
            for probability, after in outcomes:
                children.append(nodes.setdefault(after, len(positions)))
                odds.append(probability)
                if children[-1] == len(positions):
                    positions.append(after)
                    plies_left.append(left - 1)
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
        plies_left=np.array(plies_left),
        is_cut=is_cut,
        nodes=nodes,
        positions=positions,
        returns=np.array(returns).reshape(len(positions), -1),
    )
