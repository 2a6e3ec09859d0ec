"""The record of past generations, which is thinned so that its memory stays bounded."""

import csv
import io
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv import GamesenvError
from gamesenv.core.errors import short_repr
from gamesenv.core.simulator.rows import Floats, Ints
from gamesenv_agents.genetic.genomes import Genome
from gamesenv_agents.genetic.policy import Genes

BUDGET = 16_000_000
"""The number of bytes allowed for past populations. The allele counts have a separate budget of the same size."""

Arrays = Mapping[str, NDArray[Any]]


class Population(NamedTuple):
    """One generation, with a row for each individual.

    Attributes:
        genes: The genes, with the shape (individuals, genes).
        fitness: The points so far. A game scores `(1 + return) / 2`, which is 1 for a win and 0.5 for a draw.
        wins: The number of games won so far.
    """

    genes: Genes
    fitness: Floats
    wins: Ints


class _Thinned:
    """A store of named arrays for each generation.

    When it would exceed `BUDGET`, every second generation is dropped. The first and the latest are always kept.
    """

    def __init__(self, *names: str) -> None:
        self.names = names
        self.kept = dict[int, tuple[NDArray[Any], ...]]()

    def add(self, generation: int, *arrays: NDArray[Any]) -> None:
        capacity = max(BUDGET // sum(array.nbytes for array in arrays), 2)
        stride = 1
        while math.ceil(generation / stride) >= capacity:
            stride *= 2
        if (generation - 1) % stride:  # The previous generation was kept only because it was the latest.
            self.kept.pop(generation - 1, None)
        if len(self.kept) >= capacity:
            self.kept = {number: kept for number, kept in self.kept.items() if number % stride == 0}
        self.kept[generation] = arrays

    def at(self, generation: int) -> tuple[NDArray[Any], ...]:
        if generation not in self.kept:
            raise GamesenvError(
                f"Generation {short_repr(generation)} is not kept. These are: {short_repr(list(self.kept))}."
            )
        return self.kept[generation]

    def arrays(self) -> Arrays:
        columns = zip(*self.kept.values(), strict=True)
        arrays = {name: np.stack(column) for name, column in zip(self.names, columns, strict=False)}
        arrays[f"{self.names[0]}_generations"] = np.array(list(self.kept), np.int64)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        numbers = arrays[f"{self.names[0]}_generations"].tolist()
        self.kept = {number: tuple(arrays[name][row] for name in self.names) for row, number in enumerate(numbers)}


class History:
    """The record of the finished generations, which are numbered from 0.

    The fitness statistics of every generation are kept. Populations and allele shares are each thinned evenly once they
    exceed 16 MB.
    """

    def __init__(self, genome: Genome) -> None:
        self._genome = genome
        self._fitness = list[tuple[float, float, float]]()
        self._populations = _Thinned("genes", "points", "wins")
        self._alleles = _Thinned("alleles")

    def __len__(self) -> int:
        return len(self._fitness)

    def add(self, population: Population) -> None:
        """Record a finished generation."""
        self._populations.add(len(self), *population)
        self._alleles.add(len(self), self._genome.allele_counts(population.genes))
        self._fitness.append((population.fitness.max(), population.fitness.mean(), population.fitness.min()))

    @property
    def fitness(self) -> Floats:
        """The best, mean and worst fitness of each generation, with the shape (generations, 3)."""
        return np.array(self._fitness, np.float64).reshape(-1, 3)

    @property
    def kept(self) -> list[int]:
        """The numbers of the generations that `population` can return."""
        return list(self._populations.kept)

    def population(self, generation: int | None = None) -> Population:
        """Return a generation, by default the latest. Raise `GamesenvError` if it is not in `kept`."""
        return Population(*self._populations.at(len(self) - 1 if generation is None else generation))

    def allele_shares(self) -> tuple[list[int], Floats]:
        """Return how common each allele of each gene was in past generations.

        Returns:
            The numbers of the generations whose alleles are kept, and the fraction of individuals that carried each
                allele, with the shape (generations, genes, alleles).
        """
        genome = self._genome
        kept = self._alleles.kept
        counts = np.array([each for (each,) in kept.values()], np.float64).reshape(-1, genome.size, genome.alleles)
        return list(kept), counts / counts.sum(axis=2, keepdims=True)

    def csv(self, generation: int | None = None) -> str:
        """Return a kept generation, by default the latest, as CSV text with a row for each individual."""
        text = io.StringIO()
        number = len(self) - 1 if generation is None else generation
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["generation", "individual", "fitness", "wins", *self._genome.gene_names()])
        for index, (genes, fitness, wins) in enumerate(zip(*self.population(number), strict=True)):
            writer.writerow([number, index, f"{fitness:.9g}", wins, *(f"{gene:.9g}" for gene in genes.tolist())])
        return text.getvalue()

    def arrays(self) -> Arrays:
        """Return the history as named arrays, for a run to store."""
        return {"fitness": self.fitness, **self._populations.arrays(), **self._alleles.arrays()}

    def restore(self, arrays: Arrays) -> None:
        """Replace the history with one that `arrays()` returned."""
        self._fitness = [(best, mean, worst) for best, mean, worst in arrays["fitness"].tolist()]
        self._populations.restore(arrays)
        self._alleles.restore(arrays)
