"""Random numbers for kernels that explore. Each function advances the random word `seeds[index]` in place."""

import numpy as np

from gamesenv.core.jit import inline
from gamesenv.core.jit.bits import Bits, int64, next_random
from gamesenv.core.simulator.rows import Row


@inline
def uniform(seeds: Row, index: int) -> float:
    """Return a number that lies strictly between 0 and 1."""
    seeds[index] = next_random(seeds[index])
    return (int64(seeds[index] >> Bits(12)) + 0.5) * 2.0**-52


@inline
def gumbel(seeds: Row, index: int) -> float:
    return float(-np.log(-np.log(uniform(seeds, index))))


@inline
def gamma(seeds: Row, index: int, shape: float) -> float:
    """Return a sample of the gamma distribution with scale 1, by the method of Marsaglia and Tsang (2000).

    That method needs a shape of at least 1, so this uses `Gamma(shape) = Gamma(shape + 1) * U ** (1 / shape)`.
    """
    middle = shape + 2 / 3
    while True:
        normal = np.sqrt(-2 * np.log(uniform(seeds, index))) * np.cos(2 * np.pi * uniform(seeds, index))
        cube = (1 + normal / np.sqrt(9 * middle)) ** 3
        if cube > 0 and np.log(uniform(seeds, index)) < normal**2 / 2 + middle * (1 - cube + np.log(cube)):
            return float(middle * cube * uniform(seeds, index) ** (1 / shape))
