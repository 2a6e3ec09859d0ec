"""Random generators from the seeds that users pass."""

import numpy as np

from gamesenv.core.errors import checked_int

Seed = int | np.random.Generator | None
MAX_SEED = 2**64 - 1


def make_rng(seed: Seed) -> np.random.Generator:
    """A generator is returned as it is, and None gives an unpredictable one."""
    if seed is None or isinstance(seed, np.random.Generator):
        return np.random.default_rng(seed)
    return np.random.default_rng(checked_int("The seed", seed, 0, MAX_SEED))
