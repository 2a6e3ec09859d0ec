"""Which group of runs is the stronger, as far as their seeds can tell."""

import math
from collections.abc import Mapping

import numpy as np

from gamesenv.core.rows import Floats

_ERROR_RATE = 0.05


def _interval_of_the_lead(ahead: Floats, behind: Floats, error_rate: float) -> tuple[float, float]:
    """Welch's, for the difference of two means. Each side needs two runs."""
    from scipy import stats  # It takes a second to import.

    low, high = stats.ttest_ind(ahead, behind, equal_var=False).confidence_interval(1 - error_rate)
    return float(low), float(high)


def verdict(final_elo: Mapping[str, Floats]) -> list[str]:
    """From each group's final ratings, a sentence on the best group against each other one.

    The best was picked by looking, so the intervals are widened for all the pairs that could have been compared.
    """
    if len(final_elo) < 2:
        return []
    best, *others = sorted(final_elo, key=lambda label: -np.mean(final_elo[label]))
    error_rate = _ERROR_RATE / math.comb(len(final_elo), 2)
    sentences = []
    for other in others:
        gap = np.mean(final_elo[best]) - np.mean(final_elo[other])
        undecided = f"The seeds cannot tell whether {best} or {other} is stronger"
        if min(len(final_elo[best]), len(final_elo[other])) < 2:
            sentences.append(
                f"{undecided}: {best} leads by {gap:.0f} Elo, but one run shows no spread. Train more seeds."
            )
            continue
        low, high = _interval_of_the_lead(final_elo[best], final_elo[other], error_rate)
        figures = f"by {gap:.0f} Elo (95% interval {low:.0f} to {high:.0f})"
        sentences.append(
            f"{best} is stronger than {other}, {figures}." if low > 0 else f"{undecided}: {best} leads {figures}."
        )
    return sentences
