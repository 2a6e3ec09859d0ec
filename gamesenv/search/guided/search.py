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
from gamesenv.search.guided.tree import SearchSettings, Tree, clear, new_trees

Evaluator: TypeAlias = CompiledNetwork | BatchEvaluator | PositionEvaluator
Expander: TypeAlias = CompiledExpander | BatchedExpander

_BATCHED_EDGES = 16_000_000
"""The most edges in one batch of trees, about 250 MB. Positions that do not fit are searched in further batches."""
_COMPILED_EDGES = 500_000
"""The same limit for a compiled network. That gains nothing from batching, so its trees should fit the CPU's cache."""


def make_expander(simulator: Simulator, evaluator: Evaluator, settings: SearchSettings) -> Expander:
    """Return the object that runs simulations with this kind of evaluator."""
    if isinstance(evaluator, CompiledNetwork):
        return CompiledExpander(simulator.game, evaluator, settings)
    return BatchedExpander(simulator, evaluator, settings)


def new_trees_for(simulator: Simulator, like: Rows, count: int, nodes: int, edges: int) -> tuple[Tree, Rows]:
    """Allocate a batch of `count` trees, and an array for their nodes' positions with the row layout of `like`."""
    trees = new_trees(count, nodes, edges, simulator.actions, simulator.seats, simulator.most_outcomes)
    return trees, np.empty((count, nodes, *like.shape[1:]), like.dtype)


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
        expander = make_expander(self.simulator, evaluator, self.settings)
        most_edges = _COMPILED_EDGES if isinstance(evaluator, CompiledNetwork) else _BATCHED_EDGES
        size = min(max(most_edges // self._edges, 1), len(roots))
        memory = self._take_trees(roots, size)
        parts = []
        for start in range(0, len(roots), size):
            trees = self._grow(memory, roots[start : start + size], expander, rng, stop)
            parts.append(tree_roots.results(trees, self.settings))
        self._spare.append(memory)
        return tree_roots.concatenated(parts)

    def best_line(self, root: Rows, evaluator: Evaluator, stop: Ints) -> tuple[SearchResult, list[int]]:
        """Search a batch of one position without noise. Return the result, and the principal variation's actions."""
        expander = make_expander(self.simulator, evaluator, self.settings)
        trees = self._grow(self._take_trees(root, 1), root, expander, None, stop)
        result = tree_roots.results(trees, self.settings)
        return result, tree_roots.best_line(trees, self.settings, int(result.actions[0]))

    @property
    def _nodes(self) -> int:
        nodes_per_simulation = 2 if self.simulator.most_outcomes > 1 else 1
        return nodes_per_simulation * self.simulations + 2

    @property
    def _edges(self) -> int:
        return self._nodes * max(self.simulator.actions, self.simulator.most_outcomes)

    def _take_trees(self, like: Rows, count: int) -> tuple[Tree, Rows]:
        with suppress(IndexError):
            spare = self._spare.pop()
            if len(spare[1]) >= count:
                return spare
        return new_trees_for(self.simulator, like, count, self._nodes, self._edges)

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
        tree_roots.open_roots(trees, self.settings, rng, self.root_temperature)
        expander.simulate(trees, positions, self.simulations, workers.new_stop() if stop is None else stop)
        return trees

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_spare": []}
