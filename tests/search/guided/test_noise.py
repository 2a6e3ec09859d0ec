"""The exploration noise that kernels draw follows the distributions that SciPy describes."""

import numpy as np
import pytest
from scipy import stats

from gamesenv.core.jit import kernel
from gamesenv.search.guided.noise import gamma, gumbel


@kernel
def fill(seeds, shape, samples):
    for index in range(len(samples)):
        samples[index] = gamma(seeds, 0, shape) if shape else gumbel(seeds, 0)


@pytest.mark.parametrize("shape", [0.0, 0.05, 0.3, 1.0, 10.0])
def test_samples_pass_the_kolmogorov_smirnov_test(shape):
    samples = np.empty(20_000)
    fill(np.array([7], np.uint64), shape, samples)
    assert stats.kstest(samples, (stats.gamma(shape) if shape else stats.gumbel_r).cdf).pvalue > 1e-3
