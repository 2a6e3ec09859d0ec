"""Other ways to search with the pretrained network, each against the PUCT search that long searches use.

python benchmarks/searches.py GAME EVALUATIONS GAMES

Every side may evaluate the network equally often for a move. The game must have two seats and no chance.
"""

import sys
from typing import NamedTuple

import numpy as np
import scores

import gamesenv
from gamesenv.core.jit import routine
from gamesenv.core.rows import MOVER, RESULT, hash_row, payoff
from gamesenv.search.guided.network import evaluate, new_activations
from gamesenv.search.guided.search import Search
from gamesenv.search.guided.simulator import GameSimulator
from gamesenv_agents import AlphaZero, pretrained
from gamesenv_agents.alphazero.inference import compile_network

MOVES_TRIED = 16
"""Alpha-beta looks only at the moves that the policy likes most."""
MAX_DEPTH = 40


class Cache(NamedTuple):
    """The network's answers, by a hash of the position."""

    keys: np.ndarray
    values: np.ndarray
    moves: np.ndarray
    """The best move of the last search first, and then the policy's order. Filled up with -1."""
    budget: np.ndarray
    """The evaluations, and the visits of positions, that are left."""


@routine
def look_up(rules, network, work, cache, row):
    key = hash_row(row)
    slot = np.int64(key % np.uint64(len(cache.keys)))
    if cache.keys[slot] != key:
        legal = np.empty(rules.actions, np.int64)
        legal = legal[: rules.legal(rules.params, row, legal)]
        rules.observe(rules.params, row, np.int64(row[MOVER]), work.observation)
        evaluate(network, work, rules.params, rules.hints, rules.action_hints, legal, 2)
        likeliest = legal[np.argsort(-work.outputs[legal])][:MOVES_TRIED]
        cache.keys[slot] = key
        cache.values[slot] = (work.outputs[rules.actions] - work.outputs[rules.actions + 1]) / 2
        cache.moves[slot] = -1
        cache.moves[slot, : len(likeliest)] = likeliest
        cache.budget[0] -= 1
    return slot


@routine
def negamax(rules, network, work, cache, row, depth, alpha, beta):
    """The mover's value. Late moves are searched less deep, and again in full if they then look good."""
    if row[RESULT]:
        return payoff(row[RESULT], np.int64(row[MOVER]), 2) * (1 + 0.01 * max(depth, 0))
    slot = look_up(rules, network, work, cache, row)
    cache.budget[1] -= 1
    if depth <= 0:
        return cache.values[slot]
    moves = cache.moves[slot].copy()
    best_rank = 0
    for rank in range(np.sum(moves >= 0)):
        child = row.copy()
        rules.apply(rules.params, child, moves[rank])
        same_mover = child[MOVER] == row[MOVER]
        value = np.inf
        for child_depth in (depth - 1 - min(rank // 2, 3), depth - 1):
            if value > alpha and same_mover:
                value = negamax(rules, network, work, cache, child, child_depth, alpha, beta)
            elif value > alpha:
                value = -negamax(rules, network, work, cache, child, child_depth, -beta, -alpha)
        if cache.budget.min() < 0:
            break
        if value > alpha:
            alpha = value
            best_rank = rank
        if alpha >= beta:
            break
    slot = look_up(rules, network, work, cache, row)
    cache.moves[slot, 0] = moves[best_rank]
    cache.moves[slot, 1 : best_rank + 1] = moves[:best_rank]
    return alpha


class AlphaBeta(gamesenv.Player):
    """Iterative deepening over the network's values, with its policy for the order of moves."""

    def __init__(self, agent: AlphaZero) -> None:
        super().__init__()
        network = compile_network(agent.network)
        self._evaluations = agent.simulations
        self._context = agent.game.rules_with_hints, network, new_activations(agent.game, network)

    def act(self, state: gamesenv.State) -> int:
        slots = 16 * self._evaluations + 1
        budget = np.array([self._evaluations, 20 * self._evaluations])
        cache = Cache(np.zeros(slots, np.uint64), np.zeros(slots), np.empty((slots, MOVES_TRIED), np.int64), budget)
        row = state.row.copy()
        for depth in range(1, MAX_DEPTH):
            negamax(*self._context, cache, row, depth, -2.0, 2.0)
            if budget.min() < 0:
                break
        return int(cache.moves[look_up(*self._context, cache, row), 0])


class Gumbel(gamesenv.Player):
    """The search of self-play and of short searches, made long."""

    def __init__(self, agent: AlphaZero) -> None:
        super().__init__()
        self._network = compile_network(agent.network)
        self._search = Search(GameSimulator(agent.game), agent.simulations, agent._short_search)

    def act(self, state: gamesenv.State) -> int:
        return int(self._search.run(state.game.stack([state]), self._network).actions[0])


def main(name: str, evaluations: str, games: str) -> None:
    game = gamesenv.load(name)
    agent = AlphaZero.load(pretrained.folder_for(game), simulations=int(evaluations))
    for rival in (Gumbel, AlphaBeta):
        result = scores.match(rival(agent), agent, game, int(games))
        print(f"{name}, {rival.__name__} against PUCT at {evaluations}: {scores.summary(*result)}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
