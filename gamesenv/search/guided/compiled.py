"""Simulations with a `CompiledNetwork`, which run entirely in compiled code."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gamesenv.core.game import Game
from gamesenv.core.game.features import ActionKernel, FeatureKernels, PositionKernel
from gamesenv.core.jit import allocating_kernel, kernel
from gamesenv.core.jit.bits import int64
from gamesenv.core.simulator.chance import list_odds, play_outcome
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.rows import (
    MOVER,
    RESULT,
    Floats,
    Ints,
    Observation,
    Row,
    Rows,
    copy_row,
    hash_row,
    payoff,
)
from gamesenv.networks.forward import Activations, CompiledNetwork, evaluate, feature_kernels, new_activations
from gamesenv.search.guided.rivals import expect_greedy, key_for, rate_like_greedy
from gamesenv.search.guided.selection import find_leaf
from gamesenv.search.guided.settings import SearchSettings
from gamesenv.search.guided.tree import (
    NONE,
    ROOT,
    SEAT,
    Tree,
    add_final_node,
    add_live_node,
    branch_on_chance,
    find,
    is_at_chance_node,
    pending_move,
    publish,
    seats_of,
    tree_at,
)
from gamesenv.search.guided.values import finish_simulation, is_modelled
from gamesenv.search.margins import Margins, final_margin, margins_of


class GameKernels(NamedTuple):
    """The game's kernels as a tuple, with scratch arrays for calling them. Only allocating kernels can read `Rules`."""

    params: Row
    odds_of: Callable[[Row, Row, int, Floats], int]
    legal: Callable[[Row, Row, Ints], int]
    apply: Callable[[Row, Row, int], None]
    observe: Callable[[Row, Row, int, Observation], None]
    heuristic: Callable[[Row, Row, int], float]
    of_position: PositionKernel
    of_actions: ActionKernel
    finish: Callable[[Row, Row, int, int], int]
    margin_unit: float
    actions: Ints
    odds: Floats
    row: Row


@kernel
def _find_or_add(
    game: GameKernels, network: CompiledNetwork, work: Activations, tree: Tree, settings: SearchSettings, rows: Rows
) -> int:
    """Return the node of the position in `game.row`. A position that is new to the tree is evaluated and added."""
    row = game.row
    key = key_for(tree, settings, hash_row(row))
    node = find(tree, key)
    if node != NONE:
        return node
    mover = int64(row[MOVER])
    seats = seats_of(tree)
    if row[RESULT]:
        for seat in range(seats):
            tree.sums[seat] = payoff(row, seat, seats)
        node = add_final_node(tree, key, mover, final_margin(game.finish, game.margin_unit, game.params, row))
    else:
        legal = game.actions[: game.legal(game.params, row, game.actions)]
        game.observe(game.params, row, mover, work.observation)
        evaluate(network, work, game.params, game.of_position, game.of_actions, legal, seats)
        values = work.outputs[len(game.actions) : len(game.actions) + seats + network.has_margin]
        node = add_live_node(tree, settings, key, mover, legal, work.outputs, values)
        if is_modelled(tree, settings, mover):
            rate_like_greedy(game, tree, row, legal, rows[node])
            expect_greedy(tree, settings, node, tree.scores)
    copy_row(row, rows[node])
    publish(tree, node)
    return node


@kernel
def grow_trees(
    game: GameKernels,
    network: CompiledNetwork,
    work: Activations,
    trees: Tree,
    settings: SearchSettings,
    rows: Rows,
    roots: Rows,
    simulations: int,
    stop: Ints,
) -> None:
    """Set the trees' roots if `roots` has rows, and otherwise simulate. A single kernel is compiled only once."""
    for index in range(len(rows)):
        tree = tree_at(trees, index)
        if len(roots):
            copy_row(roots[index], game.row)
            tree.counters[SEAT] = game.row[MOVER]
            tree.counters[ROOT] = _find_or_add(game, network, work, tree, settings, rows[index])
            continue
        while find_leaf(tree, settings, simulations, stop, True):
            parent, action, outcome = pending_move(tree)
            copy_row(rows[index, parent], game.row)
            if not is_at_chance_node(tree):
                outcomes = list_odds(game.odds_of, game.params, game.row, action, game.odds)
                branch_on_chance(tree, settings, game.odds[:outcomes])
            play_outcome(game.apply, game.params, game.row, action, outcome)
            finish_simulation(tree, settings, _find_or_add(game, network, work, tree, settings, rows[index]))


@allocating_kernel
def game_kernels(rules: Rules, features: FeatureKernels, margins: Margins, words: int) -> GameKernels:
    """Return the `GameKernels` of a game whose rows have `words` words."""
    return GameKernels(
        rules.params,
        rules.odds,
        rules.legal,
        rules.apply,
        rules.observe,
        rules.heuristic,
        features.of_position,
        features.of_actions,
        margins.finish,
        margins.unit,
        np.empty(rules.actions, np.int64),
        np.empty(rules.outcomes),
        np.empty(words, np.uint64),
    )


@allocating_kernel
def _grow(
    rules: Rules,
    features: FeatureKernels,
    margins: Margins,
    network: CompiledNetwork,
    work: Activations,
    trees: Tree,
    settings: SearchSettings,
    rows: Rows,
    roots: Rows,
    simulations: int,
    stop: Ints,
) -> None:
    game = game_kernels(rules, features, margins, rows.shape[2])
    grow_trees(game, network, work, trees, settings, rows, roots, simulations, stop)


class CompiledExpander:
    """An expander that grows the trees of a batch one after another. Each thread needs its own."""

    def __init__(self, game: Game, network: CompiledNetwork, settings: SearchSettings) -> None:
        self._kernels = game.simulator.rules, feature_kernels(game, network), margins_of(game)
        self._network = network
        self._work = new_activations(game, network)
        self._settings = settings

    def set_roots(self, trees: Tree, positions: Rows, roots: Rows) -> None:
        """Make `roots[i]` the root of tree i. `positions` holds each node's row, shape (trees, nodes, words)."""
        roots = np.require(roots, requirements=["C", "W"])
        stop = np.zeros(1, np.int64)
        _grow(*self._kernels, self._network, self._work, trees, self._settings, positions, roots, 0, stop)

    def simulate(self, trees: Tree, positions: Rows, simulations: int, stop: Ints) -> None:
        """Grow each tree until it has had `simulations` in all, is full or proven, or `stop` is set."""
        no_roots = positions[0, :0]
        _grow(*self._kernels, self._network, self._work, trees, self._settings, positions, no_roots, simulations, stop)
