"""An actor plays the moves of one iteration in some of the games, in the way that suits its evaluator."""

from typing import NamedTuple

import numpy as np

from gamesenv.core.game.features import FeatureKernels
from gamesenv.core.jit import allocating_kernel
from gamesenv.core.jit.bits import int64
from gamesenv.core.jit.decorators import EntryPoint
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.rows import MOVER, Flags, Ints, Rows
from gamesenv.networks.forward import Activations, CompiledNetwork, feature_kernels, new_activations
from gamesenv.search.baselines import alphabeta
from gamesenv.search.guided.compiled import game_kernels, grow_trees
from gamesenv.search.guided.roots import SearchResult, new_result, open_roots, write_results
from gamesenv.search.guided.search import Evaluator, Search, new_trees_for
from gamesenv.search.guided.settings import SearchSettings
from gamesenv.search.guided.tree import EDGE_LIMIT, EDGES, NODE_LIMIT, NODES, Tree, clear
from gamesenv.search.margins import Margins, margins_of
from gamesenv_agents.alphazero.self_play.moves import Exploration, Games, Moves, Openings, part_of, play_moves
from gamesenv_agents.alphazero.settings import AlphaZeroSettings

_KEPT_NODES = 1000
"""The number of nodes from earlier moves that a tree has room for. It is emptied when that room is used up."""
_KEPT_EDGES = 100_000


class _Plan(NamedTuple):
    """The search of each move."""

    settings: SearchSettings
    simulations: int
    root_temperature: float
    nodes: int
    """The largest number of nodes that one search can add."""


class _Memory(NamedTuple):
    """The working memory of one thread: a batch of one tree, with its rows and its result."""

    work: Activations
    trees: Tree
    rows: Rows
    result: SearchResult


@allocating_kernel
def _play_one_by_one(
    rules: Rules,
    features: FeatureKernels,
    margins: Margins,
    network: CompiledNetwork,
    plan: _Plan,
    memory: _Memory,
    how: Exploration,
    games: Games,
    openings: Openings,
    moves: Moves,
    first: int,
    end: int,
    stop: Ints,
) -> None:
    """Play all the plies of each slot from `first` up to `end`. Each search starts from the tree of the last one."""
    work, trees, rows, result = memory
    game = game_kernels(rules, features, margins, rows.shape[2])
    counters = trees.counters[0]
    edges = plan.nodes * trees.scores.shape[1]
    at = np.empty(2, np.int64)
    for slot in range(first, end):
        root = games.positions[slot : slot + 1]
        seed = games.seeds[slot : slot + 1]
        for ply in range(moves.done.shape[1]):
            if stop[0]:
                return
            has_nodes = counters[NODES] + plan.nodes <= counters[NODE_LIMIT]
            has_edges = counters[EDGES] + edges <= counters[EDGE_LIMIT]
            if ply == 0 or games.lengths[slot] == 0 or not (has_nodes and has_edges):
                clear(trees)
            is_greedy = games.greedy[slot, int64(root[0, MOVER])]
            simulations = 0 if is_greedy else plan.simulations  # That move has no policy to learn.
            grow_trees(game, network, work, trees, plan.settings, rows, root, simulations, stop)
            open_roots(trees, plan.settings, seed, plan.root_temperature)
            grow_trees(game, network, work, trees, plan.settings, rows, root[:0], simulations, stop)
            write_results(trees, plan.settings, result)
            if is_greedy:
                alphabeta.choose(rules, root, seed, int64(1), result.actions, stop)
            at[0] = slot
            at[1] = ply
            play_moves(rules, how, games, openings, moves, result, at)


_compiled_play = EntryPoint(_play_one_by_one)


class Actor:
    """Plays self-play games. Several threads may use one actor at once, each for its own slots."""

    def __init__(self, search: Search, settings: AlphaZeroSettings) -> None:
        self._search = search
        self._no_search = Search(search.simulator, 0, search.settings)
        self._simulator = search.simulator
        self._how = Exploration.of(settings)
        self._plan = _Plan(
            search.settings.with_declared_types(),
            search.simulations,
            float(search.root_temperature),
            search.nodes_needed,
        )
        self._spare: list[_Memory] = []

    def play(
        self, evaluator: Evaluator, games: Games, openings: Openings, moves: Moves, slots: slice, stop: Ints
    ) -> None:
        """Play one iteration in these slots of `games`, in place, and fill in their part of `moves`.

        A compiled network plays one game after another without the GIL. Any other evaluator gets all the games at once.
        If another thread sets `stop`, the record is left incomplete.
        """
        if isinstance(evaluator, CompiledNetwork):
            simulator = self._simulator
            kernels = simulator.rules, feature_kernels(simulator.game, evaluator), margins_of(simulator.game)
            memory = self._take_memory(evaluator)
            arrays = games, openings, moves, slots.start, slots.stop
            _compiled_play.call(*kernels, evaluator, self._plan, memory, self._how, *arrays, stop)
            self._spare.append(memory)
        else:
            self._play_side_by_side(evaluator, part_of(games, slots), openings, part_of(moves, slots), stop)

    def _take_memory(self, network: CompiledNetwork) -> _Memory:
        try:
            return self._spare.pop()
        except IndexError:
            simulator = self._simulator
            nodes = self._plan.nodes
            edges = nodes * self._search.widest + _KEPT_EDGES
            trees, rows = new_trees_for(simulator, simulator.empty_rows(), 1, nodes + _KEPT_NODES, edges)
            result = new_result(1, simulator.actions, simulator.seats)
            return _Memory(new_activations(simulator.game, network), trees, rows, result)

    def _play_side_by_side(
        self, evaluator: Evaluator, games: Games, openings: Openings, moves: Moves, stop: Ints
    ) -> None:
        simulator = self._simulator
        rng = np.random.default_rng(games.seeds[0])
        for ply in range(moves.done.shape[1]):
            greedy = games.greedy[np.arange(len(games.greedy)), simulator.movers(games.positions)]
            result = self._searched(evaluator, games, greedy, rng, stop)
            if stop[0]:
                return
            at = np.array([0, ply], np.int64)
            simulator.runnable(play_moves)(simulator.rules, self._how, games, openings, moves, result, at)

    def _searched(
        self, evaluator: Evaluator, games: Games, greedy: Flags, rng: np.random.Generator, stop: Ints
    ) -> SearchResult:
        """Search the positions. Where `greedy` is to move, return the network's values and that player's action."""
        positions = games.positions
        if not greedy.any():
            return self._search.run(positions, evaluator, rng, stop)
        simulator = self._simulator
        result = self._no_search.run(positions, evaluator, None, stop)
        actions = result.actions[greedy]
        simulator.runnable(alphabeta.choose)(simulator.rules, positions[greedy], games.seeds[greedy], 1, actions, stop)
        result.actions[greedy] = actions
        if not greedy.all():
            searched = self._search.run(positions[~greedy], evaluator, rng, stop)
            for name in SearchResult._fields:
                getattr(result, name)[~greedy] = getattr(searched, name)
        return result

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_spare": []}
