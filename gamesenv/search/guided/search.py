"""A search of a fixed number of simulations, from many positions."""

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
"""About 250 MB. More positions than fit are searched in turn."""
_COMPILED_EDGES = 500_000
"""A compiled network gains nothing from a batch, so its trees are kept few enough for the processor's cache."""


def make_expander(simulator: Simulator, evaluator: Evaluator, settings: SearchSettings) -> Expander:
    if isinstance(evaluator, CompiledNetwork):
        return CompiledExpander(simulator.game, evaluator, settings)
    return BatchedExpander(simulator, evaluator, settings)


def new_trees_for(simulator: Simulator, like: Rows, count: int, nodes: int, edges: int) -> tuple[Tree, Rows]:
    """A batch of trees, and room for each node's position."""
    trees = new_trees(count, nodes, edges, simulator.actions, simulator.seats, simulator.most_outcomes)
    return trees, np.empty((count, nodes, *like.shape[1:]), like.dtype)


@dataclass(frozen=True)
class Search:
    """Any number of threads may run it at once."""

    simulator: Simulator
    simulations: int
    settings: SearchSettings
    root_temperature: float = 1.0
    """Divides the logits at the roots of a search with noise, so that no move is given up for good."""
    _spare: list[tuple[Tree, Rows]] = field(default_factory=list, repr=False, compare=False)
    """Trees to use again, because the system takes long to hand out fresh memory."""

    def run(
        self, roots: Rows, evaluator: Evaluator, rng: np.random.Generator | None = None, stop: Ints | None = None
    ) -> SearchResult:
        """Search live positions: with noise from `rng`, or deterministically. Setting `stop` cuts it short."""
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
        """The result of searching one position, and the actions that the search expects."""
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
