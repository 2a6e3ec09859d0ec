"""Selection, crossover and mutation. Each works on a whole generation at once, and can be swapped for your own."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gamesenv.core.simulator.rows import Floats, Ints
from gamesenv_agents.genetic.genomes import Genome
from gamesenv_agents.genetic.policy import Genes

Selection = Callable[[Floats, int, np.random.Generator], Ints]
"""From every individual's fitness to so many indices."""
Crossover = Callable[[Genes, Genes, np.random.Generator], Genes]
"""From two arrays of parents to a child for each pair of rows."""
Mutation = Callable[[Genes, Genome, float, np.random.Generator], Genes]
"""From children and the chance for each gene to the changed children."""

_TOURNAMENT_SIZE = 4


def ranked(fitness: Floats) -> Ints:
    """The fittest first; of equals, the earlier."""
    return np.argsort(-fitness, kind="stable")


def fittest_quarter(ranking: Ints) -> Ints:
    return ranking[: math.ceil(len(ranking) / 4)]


def elite(fitness: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Uniformly from the fittest quarter."""
    return rng.choice(fittest_quarter(ranked(fitness)), count)


def roulette(fitness: Floats, count: int, rng: np.random.Generator) -> Ints:
    """In proportion to fitness, counted from the lowest if that is below 0. Evenly if nobody has any."""
    weights = fitness - min(fitness.min(), 0)
    return rng.choice(len(fitness), count, p=weights / weights.sum() if weights.any() else None)


def tournament(fitness: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Each is the fittest of four drawn at random."""
    drawn = rng.integers(len(fitness), size=(count, _TOURNAMENT_SIZE))
    winners: Ints = drawn[np.arange(count), fitness[drawn].argmax(axis=1)]
    return winners


def uniform(mothers: Genes, fathers: Genes, rng: np.random.Generator) -> Genes:
    return np.where(rng.integers(2, size=mothers.shape, dtype=np.bool_), mothers, fathers)


def one_point(mothers: Genes, fathers: Genes, rng: np.random.Generator) -> Genes:
    cuts = rng.integers(1, max(mothers.shape[1], 2), size=(len(mothers), 1))
    return np.where(np.arange(mothers.shape[1]) < cuts, mothers, fathers)


def blend(mothers: Genes, fathers: Genes, rng: np.random.Generator) -> Genes:
    """The mean of two weights."""
    return (mothers + fathers) * np.float32(0.5)


def redraw(children: Genes, genome: Genome, rate: float, rng: np.random.Generator) -> Genes:
    """A gene is replaced by a random one."""
    return np.where(rng.random(children.shape, np.float32) < rate, genome.random(len(children), rng), children)


def nudge(children: Genes, genome: Genome, rate: float, rng: np.random.Generator) -> Genes:
    """A weight moves by a standard normal step."""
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
