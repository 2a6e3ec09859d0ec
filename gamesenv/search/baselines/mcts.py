"""Plain Monte Carlo tree search: UCT with one random playout for each simulation, for any number of players.

A node stands for a move, and holds the mean return of the seat that played it. Each simulation samples chance afresh,
and a move has a separate set of children for each of its outcomes. With two players, proven results are backed up the
tree, as in MCTS-Solver.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import allocating_kernel, inline, kernel
from gamesenv.core.jit.bits import Bits, int64, next_random, random_below
from gamesenv.core.simulator.chance import imagine_chance, outcome_for
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.row_loops import play_out
from gamesenv.core.simulator.rows import (
    MOVER,
    RESULT,
    SECRET,
    Flags,
    Floats,
    Ints,
    Row,
    Rows,
    copy_row,
    payoff,
)

EXPLORATION = 1.4
"""The constant c in UCT's bound, `mean + c * sqrt(log(parent visits) / visits)`."""
MAX_NODES = 8_000_000
"""The largest size of a tree, about 350 MB. A full tree stops growing, and the search goes on."""
_MAX_DEPTH = 1024
_FIRST, _COUNT, _TRIED = range(3)
_CHANCE = -1
"""The `_TRIED` of a move with several outcomes."""
_NODE, _SEAT, _REVEALED = range(3)
"""The columns of a simulation's path: the node, the seat that moved into it, and whether that move met chance."""


class _Tree(NamedTuple):
    children: NDArray[np.int32]
    """The index of the first child, the number of children (0 before expansion) and the number that were tried.

    The shape is (nodes, 3). The children of a move with several outcomes are those outcomes, whose own children are the
    moves that follow. An outcome's node also keeps its probability, in `exact[node, 0]`.
    """
    action: NDArray[np.int32]
    visits: NDArray[np.int32]
    mean: NDArray[np.float32]
    uncertainty: NDArray[np.float32]
    """`1 / sqrt(visits)`, or 0 once the node is proven."""
    proven: Flags
    exact: Floats
    """Each seat's return under perfect play after a proven node, with shape (nodes, seats)."""


@inline
def _clear(tree: _Tree, node: int) -> None:
    tree.visits[node] = 0
    tree.mean[node] = 0.0
    tree.proven[node] = False
    tree.children[node] = 0


@inline
def _select(tree: _Tree, node: int, parent: int, random: Bits) -> int:
    """Return a random untried child of `parent`, or else the child with the highest upper confidence bound.

    `parent` is `node`, or one of its outcomes.
    """
    first = int64(tree.children[parent, _FIRST])
    count = int64(tree.children[parent, _COUNT])
    tried = int64(tree.children[parent, _TRIED])
    if tried < count:
        child = first + tried
        pick = first + tried + random_below(random, count - tried)
        tree.action[child], tree.action[pick] = tree.action[pick], tree.action[child]
        tree.children[parent, _TRIED] += 1
        _clear(tree, child)
        return child
    weight = np.float32(EXPLORATION * np.sqrt(np.log(float(tree.visits[node]))))
    best = np.float32(-2.0)
    chosen = first
    for child in range(first, first + count):
        bound = tree.mean[Bits(child)] + weight * tree.uncertainty[Bits(child)]
        if bound > best:
            best = bound
            chosen = child
    return chosen


@inline
def _prove(tree: _Tree, node: int, mover: int) -> bool:
    """Mark a node of a two-player game as proven if its children prove it, and return whether they do."""
    first = int64(tree.children[node, _FIRST])
    tried = tree.children[node, _TRIED]
    complete = tried == tree.children[node, _COUNT]
    best = -2.0
    best_child = first
    for child in range(first, first + tried):
        if not tree.proven[child]:
            complete = False
        elif tree.exact[child, mover] > best:
            best = tree.exact[child, mover]
            best_child = child
    if not (complete or best >= 1):
        return False
    tree.proven[node] = True
    for seat in range(2):
        tree.exact[node, seat] = tree.exact[best_child, seat]
    return True


@kernel
def _back_up(tree: _Tree, path: Ints, depth: int, returns: Floats) -> None:
    """Back up a simulation's `returns` along its path, and propagate a proof upwards as far as it holds."""
    proving = bool(tree.proven[path[depth, _NODE]]) and len(returns) == 2
    for step in range(depth, -1, -1):
        node = path[step, _NODE]
        seat = path[step, _SEAT]
        if proving and step < depth:
            proving = not path[step, _REVEALED] and _prove(tree, node, path[step + 1, _SEAT])
        tree.visits[node] += 1
        if tree.proven[node]:
            tree.mean[node] = tree.exact[node, seat]
            tree.uncertainty[node] = 0.0
        else:
            tree.mean[node] += (returns[seat] - tree.mean[node]) / tree.visits[node]
            tree.uncertainty[node] = 1.0 / np.sqrt(float(tree.visits[node]))


@kernel
def _update_means(tree: _Tree, means: Floats, returns: Floats) -> None:
    """Update each seat's mean return with those of the latest simulation. A proof at the root replaces the means."""
    for seat in range(len(means)):
        if tree.proven[0]:
            means[seat] = tree.exact[0, seat]
        else:
            means[seat] += (returns[seat] - means[seat]) / (tree.visits[0] - 1)


@kernel
def _best_action(tree: _Tree) -> int:
    """Return a root action that is proven to win, or else the most visited one. Proven losses come last."""
    first = tree.children[0, _FIRST]
    best = -np.inf
    action = 0
    for child in range(first, first + tree.children[0, _TRIED]):
        rank = tree.visits[child] + 0.4 * tree.mean[child]
        if tree.proven[child] and (bool(tree.proven[0]) or abs(tree.mean[child]) == 1):
            rank += 1e12 * tree.mean[child]
        if rank > best:
            best = rank
            action = tree.action[child]
    return action


@allocating_kernel
def search(
    rules: Rules, roots: Rows, seeds: Row, simulations: int, chosen: Ints, counts: Floats, values: Floats, stop: Ints
) -> None:
    """Search each live root, and write its best action into `chosen`.

    A search ends early once its root is proven. All `simulations` then count as visits of the best action.

    Args:
        rules: The game's rules.
        roots: The public positions.
        seeds: A random seed for each root.
        simulations: The number of simulations for each root.
        chosen: The output for the actions, shape (roots,).
        counts: A zeroed output for each action's visits, shape (roots, actions), or an empty array.
        values: A zeroed output for each seat's mean return, shape (roots, seats), or an empty array.
        stop: A stop flag. A root that gets no simulation gets a random legal action, and no visits.
    """
    params = rules.params
    legal = rules.legal
    apply = rules.apply
    players = rules.players
    most_outcomes = rules.outcomes if rules.outcomes > 1 else 0
    capacity = min(1 + simulations * (rules.actions + most_outcomes), MAX_NODES)
    tree = _Tree(
        np.empty((capacity, 3), np.int32),
        np.empty(capacity, np.int32),
        np.empty(capacity, np.int32),
        np.empty(capacity, np.float32),
        np.empty(capacity, np.float32),
        np.empty(capacity, np.bool_),
        np.empty((capacity, players)),
    )
    odds = np.empty(rules.outcomes)
    returns = np.empty(players)
    children = tree.children
    moves = tree.action
    visits = tree.visits
    proven = tree.proven
    row = np.empty(roots.shape[1], roots.dtype)
    actions = np.empty(rules.actions, np.int64)
    path = np.zeros((_MAX_DEPTH + 1, 3), np.int64)
    for index in range(len(roots)):
        root = roots[index]
        random = seeds[index]
        size = 1
        _clear(tree, 0)
        visits[0] = 1
        for _ in range(simulations):
            if stop[0] or proven[0]:
                break
            copy_row(root, row)
            random = next_random(random)
            imagine_chance(row, random)
            # Walk down to a node that has not been visited, expanding on the way.
            node = 0
            depth = 0
            parent = 0
            while visits[node] and not (proven[node] or row[RESULT]) and depth < _MAX_DEPTH:
                if size + len(actions) + most_outcomes > capacity and (most_outcomes or not children[parent, _COUNT]):
                    break
                if children[parent, _COUNT] == 0:
                    count = legal(params, row, actions)
                    children[parent, _FIRST] = size
                    children[parent, _TRIED] = 0
                    children[parent, _COUNT] = count
                    for slot in range(count):
                        moves[size + slot] = actions[slot]
                    size += count
                random = next_random(random)
                node = parent = _select(tree, node, parent, random)
                depth = depth + 1
                action = int64(moves[node])
                outcomes = rules.odds(params, row, action, odds) if row[SECRET] and not visits[node] else 1
                if outcomes > 1:
                    children[node, _FIRST] = size
                    children[node, _COUNT] = outcomes
                    children[node, _TRIED] = _CHANCE
                    for outcome in range(outcomes):
                        children[size + outcome, _COUNT] = 0
                        tree.exact[size + outcome, 0] = odds[outcome]
                    size += outcomes
                meets_chance = children[node, _TRIED] == _CHANCE
                if meets_chance:
                    first = int64(children[node, _FIRST])
                    parent = first + outcome_for(tree.exact[first : first + children[node, _COUNT], 0], row[SECRET])
                path[depth, _NODE] = node
                path[depth, _SEAT] = row[MOVER]
                path[depth, _REVEALED] = meets_chance
                apply(params, row, action)
                if row[RESULT] and not meets_chance:
                    proven[node] = True
                    for seat in range(players):
                        tree.exact[node, seat] = payoff(row, seat, players)
            # Play on at random from there, and count the result.
            if not proven[node]:
                play_out(rules, row, random ^ Bits(0x5555555555555555))
            for seat in range(players):
                returns[seat] = tree.exact[node, seat] if proven[node] else payoff(row, seat, players)
            _back_up(tree, path, depth, returns)
            if len(values):
                _update_means(tree, values[index], returns)
        chosen[index] = _best_action(tree) if children[0, _TRIED] else rules.sample(params, root, random)
        if len(counts):
            counts[index, chosen[index]] = simulations if proven[0] else 0
            for child in range(1, 1 if proven[0] else 1 + children[0, _TRIED]):
                counts[index, moves[child]] = visits[child]


@allocating_kernel
def choose(rules: Rules, roots: Rows, seeds: Row, simulations: int, chosen: Ints, stop: Ints) -> None:
    """Run `search` for the actions only, with the same signature as `alphabeta.choose`."""
    search(rules, roots, seeds, simulations, chosen, np.empty((0, 0)), np.empty((0, 0)), stop)
