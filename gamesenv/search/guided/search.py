"""The loop that ties a world, an evaluator and a forest together: one evaluator call a simulation, for all trees."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.games.rows import Floats, Ints, Mask, Observation
from gamesenv.search.guided import selection
from gamesenv.search.guided.forest import NONE, Forest, add_leaves, new_forest
from gamesenv.search.guided.world import Flags, Positions, World

Evaluator = Callable[[Observation, Mask], tuple[NDArray[np.float32], NDArray[np.float32]]]
"""From flat observations and masks to logits (positions, actions) and values (positions, seats from the mover on)."""

_MOST_EDGES = 8_000_000
"""About 250 MB. More positions than fit are searched in turn."""
_DIRICHLET_MASS, _DIRICHLET_SHARE = 10.0, 0.25


class Result(NamedTuple):
    actions: Ints
    policies: NDArray[np.float32]
    """Shape (positions, actions): the search's improvement on the evaluator's policy."""
    values: Floats
    """Shape (positions, seats)."""
    proven: Flags


@dataclass(frozen=True)
class Search:
    world: World
    simulations: int
    gumbel: bool = True
    """Gumbel search with proofs, or else plain PUCT."""
    candidates: int = 16
    scale: float = 0.2
    discount: float = 1.0
    prior_temperature: float = 1.0
    """Divides the logits at the roots of a search with noise, so that no move is given up for good."""
    _spare: list[Forest] = field(default_factory=list, repr=False, compare=False)
    """Forests to use again: the system takes a third as long to hand out their memory as a search to fill it."""

    def run(
        self, roots: Positions, evaluate: Evaluator, rng: np.random.Generator | None = None, stop: Ints | None = None
    ) -> Result:
        """Search live positions: with noise from `rng`, or deterministically. Setting `stop` cuts it short."""
        size = max(1, _MOST_EDGES // ((self.simulations + 1) * self.world.actions))
        parts = [self._run(roots[start : start + size], evaluate, rng, stop) for start in range(0, len(roots), size)]
        return Result(*map(np.concatenate, zip(*parts, strict=True)))

    def _plan(self, masks: Mask, rng: np.random.Generator | None) -> selection.Plan:
        noise = np.zeros(masks.shape)
        if rng is not None and self.gumbel:
            noise = rng.gumbel(size=masks.shape)
        elif rng is not None:
            noise = rng.gamma(_DIRICHLET_MASS / masks.sum(axis=1, keepdims=True), size=masks.shape)
        return selection.Plan(
            self.gumbel,
            self.simulations,
            self.candidates,
            float(self.scale),
            noise,
            0.0 if rng is None else _DIRICHLET_SHARE,
            running=np.zeros(masks.shape, np.bool_),
            used=np.zeros(len(masks), np.int64),
            scores=np.empty(self.world.actions),
        )

    def _add(self, forest: Forest, nodes: Ints, positions: Positions, outcomes: Ints, evaluate: Evaluator) -> Mask:
        status = self.world.status(positions)
        observations, masks = self.world.observe(positions[~status.done])
        add_leaves(
            forest, nodes, outcomes, status.movers, status.done, status.returns, masks, *evaluate(observations, masks)
        )
        return masks

    def _forest(self, trees: int) -> Forest:
        with suppress(IndexError):
            if len((forest := self._spare.pop()).size) == trees:
                return forest
        sizes = self.simulations + 1, self.world.actions, self.world.seats, self.world.most_outcomes
        return new_forest(trees, *sizes, float(self.discount), self.gumbel)

    def _run(self, roots: Positions, evaluate: Evaluator, rng: np.random.Generator | None, stop: Ints | None) -> Result:
        world, trees, capacity = self.world, len(roots), self.simulations + 1
        forest = self._forest(trees)
        positions = np.empty((trees * capacity, *roots.shape[1:]), roots.dtype)
        tops = np.arange(trees) * capacity
        positions[tops], forest.parent[tops], forest.size[:] = roots, NONE, 1

        def at_roots(observations: Observation, masks: Mask) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
            logits, values = evaluate(observations, masks)
            return logits if rng is None else logits / np.float32(self.prior_temperature), values

        plan = self._plan(self._add(forest, tops, roots, np.ones(trees, np.int64), at_roots), rng)
        requests = np.empty((4, trees), np.int64)
        while (stop is None or not stop[0]) and (count := selection.descend(forest, plan, requests)):
            nodes, parents, actions, picks = requests[:, :count]
            leaves, outcomes = world.play(positions[parents], actions, picks)
            positions[nodes] = leaves
            self._add(forest, nodes, leaves, outcomes, evaluate)
        result = Result(
            np.empty(trees, np.int64),
            np.zeros((trees, world.actions), np.float32),
            np.zeros((trees, world.seats)),
            forest.proven[tops],
        )
        selection.conclude(forest, plan, result.actions, result.policies, result.values)
        self._spare.append(forest)
        return result
