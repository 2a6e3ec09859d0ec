"""The search loop. Each simulation takes one call of the evaluator, for all the trees of a batch."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.rows import Floats, Ints, Mask, Observation
from gamesenv.search.guided import selection
from gamesenv.search.guided.simulator import Flags, Positions, Simulator
from gamesenv.search.guided.tree import NONE, BatchedTree, add_leaves, new_tree

Evaluator = Callable[[Observation, Mask], tuple[NDArray[np.float32], NDArray[np.float32]]]
"""From flat observations and masks to logits (positions, actions) and values (positions, seats from the mover on)."""

_MOST_EDGES = 8_000_000
"""About 250 MB. More positions than fit are searched in turn."""
_DIRICHLET_MASS = 10.0
_DIRICHLET_SHARE = 0.25


class SearchResult(NamedTuple):
    actions: Ints
    policies: NDArray[np.float32]
    """Shape (positions, actions): the search's improvement on the evaluator's policy."""
    values: Floats
    """Shape (positions, seats)."""
    proven: Flags


@dataclass(frozen=True)
class Search:
    simulator: Simulator
    simulations: int
    gumbel: bool = True
    """Gumbel search with proofs, or else plain PUCT."""
    candidates: int = 16
    scale: float = 0.2
    discount: float = 1.0
    prior_temperature: float = 1.0
    """Divides the logits at the roots of a search with noise, so that no move is given up for good."""
    _spare: list[BatchedTree] = field(default_factory=list, repr=False, compare=False)
    """Trees to use again: the system takes a third as long to hand out their memory as a search to fill it."""

    def run(
        self, roots: Positions, evaluate: Evaluator, rng: np.random.Generator | None = None, stop: Ints | None = None
    ) -> SearchResult:
        """Search live positions: with noise from `rng`, or deterministically. Setting `stop` cuts it short."""
        size = max(1, _MOST_EDGES // ((self.simulations + 1) * self.simulator.actions))
        parts = [self._run(roots[start : start + size], evaluate, rng, stop) for start in range(0, len(roots), size)]
        return SearchResult(*map(np.concatenate, zip(*parts, strict=True)))

    def _new_state(self, masks: Mask, rng: np.random.Generator | None) -> selection.SearchState:
        noise = np.zeros(masks.shape)
        if rng is not None and self.gumbel:
            noise = rng.gumbel(size=masks.shape)
        elif rng is not None:
            noise = rng.gamma(_DIRICHLET_MASS / masks.sum(axis=1, keepdims=True), size=masks.shape)
        return selection.SearchState(
            self.gumbel,
            self.simulations,
            self.candidates,
            float(self.scale),
            noise,
            0.0 if rng is None else _DIRICHLET_SHARE,
            running=np.zeros(masks.shape, np.bool_),
            used=np.zeros(len(masks), np.int64),
            scores=np.empty(self.simulator.actions),
        )

    def _add(self, tree: BatchedTree, nodes: Ints, positions: Positions, outcomes: Ints, evaluate: Evaluator) -> Mask:
        status = self.simulator.status(positions)
        observations, masks = self.simulator.observe(positions[~status.done])
        add_leaves(
            tree, nodes, outcomes, status.movers, status.done, status.returns, masks, *evaluate(observations, masks)
        )
        return masks

    def _empty_tree(self, num_trees: int) -> BatchedTree:
        with suppress(IndexError):
            if len((tree := self._spare.pop()).size) == num_trees:
                return tree
        sizes = self.simulations + 1, self.simulator.actions, self.simulator.seats, self.simulator.most_outcomes
        return new_tree(num_trees, *sizes, float(self.discount), self.gumbel)

    def _run(
        self, roots: Positions, evaluate: Evaluator, rng: np.random.Generator | None, stop: Ints | None
    ) -> SearchResult:
        simulator = self.simulator
        num_trees = len(roots)
        capacity = self.simulations + 1
        tree = self._empty_tree(num_trees)
        positions = np.empty((num_trees * capacity, *roots.shape[1:]), roots.dtype)
        root_nodes = np.arange(num_trees) * capacity
        positions[root_nodes] = roots
        tree.parent[root_nodes] = NONE
        tree.size[:] = 1

        def at_roots(observations: Observation, masks: Mask) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
            logits, values = evaluate(observations, masks)
            return logits if rng is None else logits / np.float32(self.prior_temperature), values

        search = self._new_state(self._add(tree, root_nodes, roots, np.ones(num_trees, np.int64), at_roots), rng)
        requests = np.empty((4, num_trees), np.int64)
        while (stop is None or not stop[0]) and (count := selection.select_leaves(tree, search, requests)):
            nodes, parents, actions, picks = requests[:, :count]
            leaves, outcomes = simulator.play(positions[parents], actions, picks)
            positions[nodes] = leaves
            self._add(tree, nodes, leaves, outcomes, evaluate)
        result = SearchResult(
            np.empty(num_trees, np.int64),
            np.zeros((num_trees, simulator.actions), np.float32),
            np.zeros((num_trees, simulator.seats)),
            tree.proven[root_nodes],
        )
        selection.write_results(tree, search, result.actions, result.policies, result.values)
        self._spare.append(tree)
        return result
