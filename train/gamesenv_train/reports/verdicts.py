"""Decides which group of runs is stronger, as far as their seeds and their games can show."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from gamesenv.arena.intervals import ERROR_RATE
from gamesenv.core.simulator.rows import Floats

LeadInterval = Callable[[str, str, float], tuple[float, float]]
"""A function of two groups' labels and an error rate that returns an interval for the first group's Elo lead.

The interval allows for the limited number of games, but not for the spread between seeds.
"""


def _welch_interval(ahead: Floats, behind: Floats, error_rate: float) -> tuple[float, float]:
    """Return Welch's interval for the difference of two means. Each side needs two values."""
    from scipy import stats  # It takes a second to import.

    gap = float(np.mean(ahead) - np.mean(behind))
    variances = np.array([np.var(each, ddof=1) / len(each) for each in (ahead, behind)])
    if not variances.any():
        return gap, gap
    freedom = variances.sum() ** 2 / np.sum(variances**2 / [len(ahead) - 1, len(behind) - 1])
    margin = float(stats.t.ppf(1 - error_rate / 2, freedom) * np.sqrt(variances.sum()))
    return gap - margin, gap + margin


def verdict(final_elo: Mapping[str, Floats], from_games: LeadInterval) -> list[str]:
    """Return a sentence that compares the best group with each other group.

    The interval of a lead is Welch's over the seeds, but never narrower than the games allow. The best group is chosen
    after seeing the results, so the intervals have a Bonferroni correction for all pairs of groups.

    Args:
        final_elo: The final ratings of each group, one for each seed, keyed by the group's label.
        from_games: The function that gives the interval of a lead from the games alone.
    """
    if len(final_elo) < 2:
        return []
    best, *others = sorted(final_elo, key=lambda label: -np.mean(final_elo[label]))
    error_rate = ERROR_RATE / math.comb(len(final_elo), 2)
    sentences = []
    for other in others:
        gap = np.mean(final_elo[best]) - np.mean(final_elo[other])
        undecided = f"The seeds cannot tell whether {best} or {other} is stronger"
        low, high = from_games(best, other, error_rate)
        if min(len(final_elo[best]), len(final_elo[other])) < 2:
            sentences.append(
                f"{undecided}: {best} leads by {gap:.0f} Elo (95% interval {low:.0f} to {high:.0f} for these runs), "
                "but one seed shows no spread. Train more seeds."
            )
            continue
        seeds_low, seeds_high = _welch_interval(final_elo[best], final_elo[other], error_rate)
        low, high = min(low, seeds_low), max(high, seeds_high)
        figures = f"by {gap:.0f} Elo (95% interval {low:.0f} to {high:.0f})"
        sentences.append(
            f"{best} is stronger than {other}, {figures}." if low > 0 else f"{undecided}: {best} leads {figures}."
        )
    return sentences
