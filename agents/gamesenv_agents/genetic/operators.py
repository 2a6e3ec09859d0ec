"""Selection, crossover and mutation. Each operator works on a whole generation, and users can supply their own."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gamesenv.core.simulator.rows import Floats, Ints
from gamesenv_agents.genetic.genomes import Genome
from gamesenv_agents.genetic.policy import Genes

Selection = Callable[[Floats, int, np.random.Generator], Ints]
"""A function `(fitness, count, rng)` that returns the indices of `count` selected individuals."""
Crossover = Callable[[Genes, Genes, np.random.Generator], Genes]
"""A function `(mothers, fathers, rng)` that returns one child for each pair of rows of the two parent arrays."""
Mutation = Callable[[Genes, Genome, float, np.random.Generator], Genes]
"""A function `(children, genome, rate, rng)` that returns the children, with each gene mutated at that rate."""

_TOURNAMENT_SIZE = 4


def ranked(fitness: Floats) -> Ints:
    """Return the individuals' indices from the fittest to the least fit. Ties keep their original order."""
    return np.argsort(-fitness, kind="stable")


def fittest_quarter(ranking: Ints) -> Ints:
    return ranking[: math.ceil(len(ranking) / 4)]


def elite(fitness: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Select `count` individuals uniformly, with replacement, from the fittest quarter (truncation selection)."""
    return rng.choice(fittest_quarter(ranked(fitness)), count)


def roulette(fitness: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Select `count` individuals with probabilities proportional to their fitness.

    If some fitness is negative, the lowest is first subtracted from all. If all weights are 0, the draw is uniform.
    """
    weights = fitness - min(fitness.min(), 0)
    return rng.choice(len(fitness), count, p=weights / weights.sum() if weights.any() else None)


def tournament(fitness: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Select `count` individuals, each as the fittest of four that are drawn at random."""
    drawn = rng.integers(len(fitness), size=(count, _TOURNAMENT_SIZE))
    winners: Ints = drawn[np.arange(count), fitness[drawn].argmax(axis=1)]
    return winners


def uniform(mothers: Genes, fathers: Genes, rng: np.random.Generator) -> Genes:
    """Return children that take each gene from either parent with equal probability."""
    return np.where(rng.integers(2, size=mothers.shape, dtype=np.bool_), mothers, fathers)


def one_point(mothers: Genes, fathers: Genes, rng: np.random.Generator) -> Genes:
    """Return children that take the mother's genes before a random cut, and the father's from there on."""
    cuts = rng.integers(1, max(mothers.shape[1], 2), size=(len(mothers), 1))
    return np.where(np.arange(mothers.shape[1]) < cuts, mothers, fathers)


def blend(mothers: Genes, fathers: Genes, rng: np.random.Generator) -> Genes:
    """Return children whose genes are the mean of their parents' genes."""
    return (mothers + fathers) * np.float32(0.5)


def redraw(children: Genes, genome: Genome, rate: float, rng: np.random.Generator) -> Genes:
    """Return the children with each gene replaced by a new random one with probability `rate`."""
    return np.where(rng.random(children.shape, np.float32) < rate, genome.random(len(children), rng), children)


def nudge(children: Genes, genome: Genome, rate: float, rng: np.random.Generator) -> Genes:
    """Return the children with standard normal noise added to randomly chosen genes.

    The number of draws is `Binomial(genes, rate)`. They are made with replacement, and a gene that is drawn twice
    changes once, so the expected fraction of changed genes is about `1 - exp(-rate)`.
    """
    genes = children.flatten()
    indices = rng.integers(max(len(genes), 1), size=rng.binomial(len(genes), rate))
    genes[indices] += rng.standard_normal(len(indices), np.float32)
    return genes.reshape(children.shape)


class Operators(NamedTuple):
    selection: Selection
    crossover: Crossover
    mutation: Mutation


BY_NAME: dict[str, Any] = {
    each.__name__: each for each in (elite, roulette, tournament, uniform, one_point, blend, redraw, nudge)
}
