"""Plain Monte Carlo tree search: UCT with one random playout a simulation, for any number of players.

A node is a move, and holds the mean return of the seat that played it. Each simulation draws the
secret afresh, and a move that reveals it has a separate set of children for each value. With two
players, proven results are backed up the tree.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.games.batch import play_out
from gamesenv.games.bits import ZERO, Bits, below, int64, next_random
from gamesenv.games.jit import inline, kernel, routine
from gamesenv.games.rows import MOVER, RESULT, SECRET, Ints, Row, Rows, copy_row, payoff
from gamesenv.games.rules import Rules

EXPLORATION = 1.4
MAX_NODES = 8_000_000
"""About 300 MB. A full tree stops growing, and the search goes on."""
_MAX_DEPTH = 1024
_FIRST, _COUNT, _TRIED = range(3)


class _Tree(NamedTuple):
    children: NDArray[np.int32]
    """Shape (nodes, secrets, 3): the first child, how many there are (0 if not expanded), how many were tried."""
    action: NDArray[np.int32]
    visits: NDArray[np.int32]
    mean: NDArray[np.float32]
    doubt: NDArray[np.float32]
    """1 / sqrt(visits), or 0 once proven."""
    proven: NDArray[np.uint8]
    """The RESULT that best play gives, or 0."""


@inline
def _clear(tree: _Tree, node: int) -> None:
    tree.visits[node], tree.mean[node], tree.proven[node] = 0, 0.0, 0
    for secret in range(tree.children.shape[1]):
        tree.children[node, secret, _COUNT] = 0


@inline
def _select(tree: _Tree, node: int, secret: int, random: Bits) -> int:
    """An untried child at random, or else the one with the highest upper bound."""
    first, count = int64(tree.children[node, secret, _FIRST]), int64(tree.children[node, secret, _COUNT])
    tried = int64(tree.children[node, secret, _TRIED])
    if tried < count:
        child, pick = first + tried, first + tried + below(random, count - tried)
        tree.action[child], tree.action[pick] = tree.action[pick], tree.action[child]
        tree.children[node, secret, _TRIED] += 1
        _clear(tree, child)
        return child
    weight = np.float32(EXPLORATION * np.sqrt(np.log(float(tree.visits[node]))))
    best, chosen = np.float32(-2.0), first
    for child in range(first, first + count):
        bound = tree.mean[Bits(child)] + weight * tree.doubt[Bits(child)]
        if bound > best:
            best, chosen = bound, child
    return chosen


@inline
def _proof(tree: _Tree, node: int, mover: int) -> int:
    """The RESULT that a two-player node's children prove, or 0."""
    first, tried = tree.children[node, 0, _FIRST], tree.children[node, 0, _TRIED]
    complete, best, result = tried == tree.children[node, 0, _COUNT], -2.0, 0
    for child in range(first, first + tried):
        value = payoff(Bits(tree.proven[child]), mover, 2)
        if not tree.proven[child]:
            complete = False
        elif value > best:
            best, result = value, int64(tree.proven[child])
    return result if complete or best > 0 else 0


@kernel
def _back_up(tree: _Tree, path: Ints, depth: int, result: Bits, players: int) -> None:
    """`path[depth]` is (node, the seat that moved into it, whether that move revealed the secret)."""
    proving = tree.proven[path[depth, 0]] != 0 and players == 2
    for step in range(depth, -1, -1):
        node, seat = path[step, 0], path[step, 1]
        if proving and step < depth:
            tree.proven[node] = 0 if path[step, 2] else _proof(tree, node, path[step + 1, 1])
            proving = tree.proven[node] != 0
        tree.visits[node] += 1
        if tree.proven[node]:
            tree.mean[node], tree.doubt[node] = payoff(Bits(tree.proven[node]), seat, players), 0.0
        else:
            tree.mean[node] += (payoff(result, seat, players) - tree.mean[node]) / tree.visits[node]
            tree.doubt[node] = 1.0 / np.sqrt(float(tree.visits[node]))


@kernel
def _best_action(tree: _Tree) -> int:
    """A proven win; else the most visited move, a proven loss last."""
    first = tree.children[0, 0, _FIRST]
    best, action = -np.inf, 0
    for child in range(first, first + tree.children[0, 0, _TRIED]):
        rank = tree.visits[child] + 0.4 * tree.mean[child]
        if tree.proven[child]:
            rank += 1e12 * tree.mean[child]
        if rank > best:
            best, action = rank, tree.action[child]
    return action


@routine
def choose(rules: Rules, roots: Rows, seeds: Row, simulations: int, chosen: Ints, stop: Ints) -> None:
    """Write each live root's best action into `chosen`. A search ends early once its root is proven."""
    params, legal, apply, secrets = rules.params, rules.legal, rules.apply, rules.secrets
    capacity = min(1 + simulations * rules.actions, MAX_NODES)
    tree = _Tree(
        np.empty((capacity, secrets, 3), np.int32),
        np.empty(capacity, np.int32),
        np.empty(capacity, np.int32),
        np.empty(capacity, np.float32),
        np.empty(capacity, np.float32),
        np.empty(capacity, np.uint8),
    )
    children, moves, visits, proven = tree.children, tree.action, tree.visits, tree.proven
    row, actions = np.empty(roots.shape[1], np.uint64), np.empty(rules.actions, np.int64)
    path = np.zeros((_MAX_DEPTH + 1, 3), np.int64)
    for index in range(len(roots)):
        root, random, size = roots[index], seeds[index], 1
        _clear(tree, 0)
        visits[0] = 1
        for _ in range(simulations):
            if stop[0] or proven[0]:
                break
            copy_row(root, row)
            random = next_random(random)
            secret = below(random, secrets)
            if row[SECRET]:
                row[SECRET] = 1 + secret
            node, depth, branch = 0, 0, 0
            while visits[node] and not (proven[node] or row[RESULT]) and depth < _MAX_DEPTH:
                if children[node, branch, _COUNT] == 0:
                    if size + len(actions) > capacity:
                        break
                    count = legal(params, row, actions)
                    children[node, branch, _FIRST], children[node, branch, _TRIED] = size, 0
                    children[node, branch, _COUNT] = count
                    for slot in range(count):
                        moves[size + slot] = actions[slot]
                    size += count
                random = next_random(random)
                node, depth, hidden = _select(tree, node, branch, random), depth + 1, row[SECRET]
                path[depth, 0], path[depth, 1] = node, row[MOVER]
                apply(params, row, int64(moves[node]))
                revealed = hidden != ZERO and row[SECRET] == ZERO
                path[depth, 2], branch = revealed, secret if revealed else 0
                if row[RESULT] and not revealed:
                    proven[node] = row[RESULT]
            if not proven[node]:
                play_out(rules, row, random ^ Bits(0x5555555555555555))
            _back_up(tree, path, depth, Bits(proven[node]) if proven[node] else row[RESULT], rules.players)
        chosen[index] = _best_action(tree)
