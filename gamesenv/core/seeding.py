"""Conversion of the seeds that users pass into random generators."""

import numpy as np

from gamesenv.core.errors import checked_int

Seed = int | np.random.Generator | None
MAX_SEED = 2**64 - 1


def make_rng(seed: Seed) -> np.random.Generator:
    """Return a NumPy generator for `seed`. A generator is returned unchanged, and None gives an unpredictable one.

    Raises:
        GamesenvError: The seed is not an integer from 0 to `MAX_SEED`.
    """
    if seed is None or isinstance(seed, np.random.Generator):
        return np.random.default_rng(seed)
    return np.random.default_rng(checked_int("The seed", seed, 0, MAX_SEED))
