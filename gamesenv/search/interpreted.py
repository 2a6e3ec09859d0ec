"""The baselines' searches for a game whose rules are in Python: MCTS, and alpha-beta with chance."""

import math
import random
from typing import cast

from gamesenv.core.game import State
from gamesenv.core.interpreted import InterpretedGame, InterpretedState
from gamesenv.core.rows import Ints
from gamesenv.search.alphabeta import TIE_MARGIN
from gamesenv.search.mcts import EXPLORATION

_HURRY = 1e-6
"""For each ply sooner, a result counts for so much more."""


class Node:
    """A position in the tree of MCTS. Each list has an entry for each action that has been tried."""

    def __init__(self, state: State, rng: random.Random) -> None:
        self.state = cast(InterpretedState, state)
        self.actions = state.legal_actions()
        rng.shuffle(self.actions)
        self.visits: list[int] = []
        self.totals: list[float] = []
        """The mover's returns."""
        self.children: dict[tuple[int, State], Node] = {}

    def select(self) -> int:
        """The index of an untried action, or else of the one with the highest upper bound."""
        if len(self.visits) < len(self.actions):
            self.visits.append(0)
            self.totals.append(0.0)
            return len(self.visits) - 1
        weight = EXPLORATION * math.sqrt(math.log(sum(self.visits)))
        bounds = [total / n + weight / math.sqrt(n) for total, n in zip(self.totals, self.visits, strict=True)]
        return bounds.index(max(bounds))

    def best_action(self) -> int:
        """The most visited, and of those the one with the best results."""
        ranks = list(zip(self.visits, self.totals, strict=True))
        return self.actions[ranks.index(max(ranks)) if ranks else 0]


def _play_out(state: InterpretedState, rng: random.Random) -> tuple[float, ...]:
    while not state.done:
        state = cast(InterpretedState, state.play_drawn(rng.choice(state.legal_actions()), rng.random()))
    return state.returns


def mcts(state: State, seed: int, simulations: int, stop: Ints) -> Node:
    """The root of the tree, after UCT with one random playout a simulation."""
    rng = random.Random(seed)
    root = Node(state, rng)
    for _ in range(simulations):
        if stop[0]:
            break
        node = root
        path = []
        is_new = False
        while not is_new and not node.state.done:
            index = node.select()
            path.append((node, index))
            after = node.state.play_drawn(node.actions[index], rng.random())
            is_new = (index, after) not in node.children
            if is_new:
                node.children[index, after] = Node(after, rng)
            node = node.children[index, after]
        returns = _play_out(node.state, rng)
        for visited, index in path:
            visited.visits[index] += 1
            visited.totals[index] += returns[visited.state.mover]
    return root


def _state_value(state: State, seat: int, depth: int, alpha: float, beta: float, stop: Ints) -> float:
    """The value to a seat, with all the others against it."""
    if state.done:
        return state.returns[seat] * (1 + _HURRY * depth)
    if depth == 0 or stop[0]:
        return cast(InterpretedGame, state.game).heuristic_of(cast(InterpretedState, state).position, seat)
    maximising = state.mover == seat
    for action in state.legal_actions():
        value = _action_value(state, action, seat, depth, alpha, beta, stop)
        if maximising:
            alpha = max(alpha, value)
        else:
            beta = min(beta, value)
        if alpha >= beta:
            break
    return alpha if maximising else beta


def _action_value(state: State, action: int, seat: int, depth: int, alpha: float, beta: float, stop: Ints) -> float:
    chances = state.chances(action)
    if len(chances) > 1:  # A mean needs exact values, so the window is opened.
        alpha = -math.inf
        beta = math.inf
    return sum(odds * _state_value(after, seat, depth - 1, alpha, beta, stop) for odds, after in chances)


def alphabeta(state: State, seed: int, depth: int, stop: Ints) -> int:
    """The best action. The seed decides among equal ones."""
    actions = state.legal_actions()
    random.Random(seed).shuffle(actions)
    best = -math.inf
    chosen = actions[0]
    for action in actions:
        value = _action_value(state, action, state.mover, depth, best, math.inf, stop)
        if value > best:
            best = value
            chosen = action
    return chosen


def rate_actions(state: State, depth: int, stop: Ints) -> list[float]:
    """The value of each legal action. Only those of the best ones are exact."""
    values: list[float] = []
    for action in state.legal_actions():
        low = max(values, default=-math.inf) - TIE_MARGIN
        values.append(_action_value(state, action, state.mover, depth, low, math.inf, stop))
    return values
