"""A guided search with a fixed number of simulations, for a batch of positions."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.rows import Ints, Rows
from gamesenv.core.system import workers
from gamesenv.networks.forward import CompiledNetwork
from gamesenv.search.guided import roots as tree_roots
from gamesenv.search.guided.batched import BatchedExpander, BatchEvaluator, PositionEvaluator
from gamesenv.search.guided.compiled import CompiledExpander
from gamesenv.search.guided.roots import SearchResult
from gamesenv.search.guided.settings import SearchSettings
from gamesenv.search.guided.tree import EDGE, EDGE_LIMIT, EDGES, Tree, clear, new_trees

Evaluator: TypeAlias = CompiledNetwork | BatchEvaluator | PositionEvaluator
Expander: TypeAlias = CompiledExpander | BatchedExpander

_BATCHED_EDGES = 16_000_000
"""The most edges that a batch of trees starts with, about 250 MB. Positions that do not fit go into further batches."""
_COMPILED_EDGES = 500_000
"""The same limit for a compiled network. That gains nothing from batching, so its trees should fit the CPU's cache."""
_USUAL_EDGES = 256
"""The number of edges per node that a tree starts with, unless the game has fewer actions or a root has more moves."""


def make_expander(simulator: Simulator, evaluator: Evaluator, settings: SearchSettings) -> Expander:
    """Return the object that runs simulations with this kind of evaluator."""
    if isinstance(evaluator, CompiledNetwork):
        return CompiledExpander(simulator.game, evaluator, settings)
    return BatchedExpander(simulator, evaluator, settings)


def new_trees_for(simulator: Simulator, like: Rows, count: int, nodes: int, edges: int) -> tuple[Tree, Rows]:
    """Allocate a batch of `count` trees, and an array for their nodes' positions with the row layout of `like`."""
    trees = new_trees(count, nodes, edges, simulator.actions, simulator.seats, simulator.most_outcomes)
    return trees, np.empty((count, nodes, *like.shape[1:]), like.dtype)


def _with_more_edges(trees: Tree, edges: int) -> Tree:
    """Return a batch of trees with room for `edges` edges each. It shares its other arrays with `trees`."""
    used = trees.counters[:, EDGES].max()
    larger = np.empty((len(trees.edges), edges), EDGE)
    larger[:, :used] = trees.edges[:, :used]
    trees.counters[:, EDGE_LIMIT] = edges
    return trees._replace(edges=larger)


@dataclass(frozen=True)
class Search:
    """A guided search with a fixed number of simulations for each position. Several threads may run it at once."""

    simulator: Simulator
    simulations: int
    settings: SearchSettings
    root_temperature: float = 1.0
    """The divisor of the root's logits in a search with noise. Above 1, it keeps unlikely moves being explored."""
    _spare: list[tuple[Tree, Rows]] = field(default_factory=list, repr=False, compare=False)
    """Trees that are kept for reuse, because the operating system is slow to provide fresh memory."""
    _spare_expanders: list[tuple[Evaluator, Expander]] = field(default_factory=list, repr=False, compare=False)
    """Expanders that are kept for reuse, with their evaluators. Making one takes as long as a short search."""

    def run(
        self, roots: Rows, evaluator: Evaluator, rng: np.random.Generator | None = None, stop: Ints | None = None
    ) -> SearchResult:
        """Search a batch of positions, and return the result for each.

        Args:
            roots: The rows of live, public positions.
            evaluator: The source of priors and values.
            rng: The source of exploration noise at the roots. Without it, the search is deterministic.
            stop: A stop flag that cuts the search short.
        """
        expander = self._take_expander(evaluator)
        most_edges = _COMPILED_EDGES if isinstance(evaluator, CompiledNetwork) else _BATCHED_EDGES
        edges = self._expected_edges(roots)
        size = min(max(most_edges // edges, 1), len(roots))
        memory = self._take_trees(roots, size, edges)
        parts = []
        for start in range(0, len(roots), size):
            trees = self._grow(memory, roots[start : start + size], expander, rng, stop)
            parts.append(tree_roots.results(trees, self.settings))
        self._spare.append(memory)
        self._spare_expanders.append((evaluator, expander))
        return tree_roots.concatenated(parts)

    def best_line(self, root: Rows, evaluator: Evaluator, stop: Ints) -> tuple[SearchResult, list[int]]:
        """Search a batch of one position without noise. Return the result, and the principal variation's actions."""
        expander = make_expander(self.simulator, evaluator, self.settings)
        trees = self._grow(self._take_trees(root, 1, self._expected_edges(root)), root, expander, None, stop)
        result = tree_roots.results(trees, self.settings)
        return result, tree_roots.best_line(trees, self.settings, int(result.actions[0]))

    @property
    def nodes_needed(self) -> int:
        """The largest number of nodes that one search can add to a tree."""
        nodes_per_simulation = 2 if self.simulator.most_outcomes > 1 else 1
        return nodes_per_simulation * self.simulations + 2

    @property
    def widest(self) -> int:
        """The largest number of edges that one node can have."""
        return max(self.simulator.actions, self.simulator.most_outcomes)

    def _expected_edges(self, roots: Rows) -> int:
        """Return the number of edges to allocate for each tree. In a large action space, few actions are legal."""
        widest = self.widest
        if widest <= _USUAL_EDGES:
            return self.nodes_needed * widest
        moves = int(np.count_nonzero(self.simulator.observe(roots)[1], axis=1).max())
        return min(self.nodes_needed * widest, self.nodes_needed * max(moves, _USUAL_EDGES) + 2 * widest)

    def _take_expander(self, evaluator: Evaluator) -> Expander:
        with suppress(IndexError):
            earlier, expander = self._spare_expanders.pop()
            if earlier is evaluator:
                return expander
        return make_expander(self.simulator, evaluator, self.settings)

    def _take_trees(self, like: Rows, count: int, edges: int) -> tuple[Tree, Rows]:
        with suppress(IndexError):
            spare = self._spare.pop()
            if len(spare[1]) >= count and spare[0].edges.shape[1] == edges:
                return spare
        return new_trees_for(self.simulator, like, count, self.nodes_needed, edges)

    def _grow(
        self,
        memory: tuple[Tree, Rows],
        roots: Rows,
        expander: Expander,
        rng: np.random.Generator | None,
        stop: Ints | None,
    ) -> Tree:
        trees = Tree._make(array[: len(roots)] for array in memory[0])
        positions = memory[1][: len(roots)]
        clear(trees)
        expander.set_roots(trees, positions, roots)
        if rng is None:
            tree_roots.open_roots(trees, self.settings, tree_roots.NO_NOISE, 1.0)
        else:
            seeds = rng.bit_generator.random_raw(len(roots))
            tree_roots.open_roots(trees, self.settings, seeds, float(self.root_temperature))
        stop = workers.new_stop() if stop is None else stop
        most_edges = self.nodes_needed * self.widest
        while True:
            expander.simulate(trees, positions, self.simulations, stop)
            edges = trees.edges.shape[1]
            if edges >= most_edges or trees.counters[:, EDGES].max() + 2 * self.widest <= edges:
                return trees
            trees = _with_more_edges(trees, min(2 * edges, most_edges))  # A tree ran out of edges, and now goes on.

    def __reduce__(self) -> tuple[object, ...]:
        return Search, (self.simulator, self.simulations, self.settings, self.root_temperature)
