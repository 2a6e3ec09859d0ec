"""Compares groups of runs by one measure, and says how far their seeds and their games support each lead."""

import math
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from gamesenv.arena.intervals import ERROR_RATE
from gamesenv.core.simulator.rows import Floats
from gamesenv_train.reports import measures

LeadInterval = Callable[[str, str, float], tuple[float, float]]
"""A function of two groups' labels and an error rate that returns an interval for the first group's lead.

The interval allows for the limited number of games or positions, but not for the spread between seeds.
"""


class Certainty(IntEnum):
    """How much a lead shows, from least to most."""

    LEVEL = 0
    """There is no lead: the two groups have exactly the same value."""
    UNSURE = 1
    """The lead may be due to chance."""
    THESE_RUNS = 2
    """These trained agents differ, but there are too few seeds to say that new runs would."""
    SURE = 3
    """The lead is larger than both the games and the seeds explain."""


class Comparison(NamedTuple):
    """The comparison of the best group with one other."""

    ahead: str
    behind: str
    certainty: Certainty
    needs_games: bool
    """True if the limited number of games or positions could alone explain the lead."""
    sentence: str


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


def _lead_in_words(metric: str, gap: float, low: float, high: float) -> str:
    """Return a lead with its unit and its interval, such as "200 Elo (95% interval 177 to 223)"."""
    size, lowest, highest = (measures.number(metric, value).removeprefix("+") for value in (gap, low, high))
    unit = "Elo" if metric == measures.ELO else f"in {measures.describe(metric).title.lower()}"
    if size.endswith("%"):
        size, lowest, highest = (text.removesuffix("%") for text in (size, lowest, highest))
        unit = "percentage points"
    return f"{size} {unit}" if low == high else f"{size} {unit} (95% interval {lowest} to {highest})"


def _compare(
    metric: str, ahead: str, behind: str, scores: Mapping[str, Floats], from_games: LeadInterval, error_rate: float
) -> Comparison:
    gap = float(np.mean(scores[ahead]) - np.mean(scores[behind]))
    low, high = from_games(ahead, behind, error_rate)
    needs_games = low <= 0 and low < high
    seeds = len(scores[ahead]), len(scores[behind])
    has_enough_seeds = min(seeds) > 1
    if has_enough_seeds:
        seeds_low, seeds_high = _welch_interval(scores[ahead], scores[behind], error_rate)
        low, high = min(low, seeds_low), max(high, seeds_high)
        if low == high:
            # Exact values that agree within each group have no spread. If the groups were alike, their seeds would
            # still fall that way with a probability of up to 2 ** (1 - seeds).
            has_enough_seeds = 2.0 ** (1 - sum(seeds)) < error_rate
    lead = _lead_in_words(metric, gap, low, high)
    if low == high == 0:
        certainty = Certainty.LEVEL
        sentence = f"{ahead} and {behind} have exactly the same {measures.describe(metric).title.lower()}."
    elif low <= 0:
        certainty = Certainty.UNSURE
        sentence = f"The results cannot tell whether {ahead} or {behind} is stronger: {ahead} leads by {lead}."
    elif has_enough_seeds:
        certainty = Certainty.SURE
        sentence = f"{ahead} is stronger than {behind}, by {lead}."
    else:
        certainty = Certainty.THESE_RUNS
        too_few = "One seed" if min(seeds) == 1 else "So few seeds"
        sentence = f"{ahead} is ahead of {behind} by {lead}. {too_few} cannot tell whether it would lead again."
    return Comparison(ahead, behind, certainty, needs_games, sentence)


def compare(
    metric: str, by_seed: Mapping[str, Floats], from_games: LeadInterval, error_rate: float = ERROR_RATE
) -> list[Comparison]:
    """Compare the best group with each other group, from the second best to the worst.

    The interval of a lead is Welch's over the seeds, but never narrower than the games allow. The best group is chosen
    after seeing the results, so the intervals have a Bonferroni correction for all pairs of groups.

    Args:
        metric: The measure to compare by.
        by_seed: Each group's final values, one for each seed, keyed by the group's label. There are two groups or more.
        from_games: The function that gives the interval of a lead from the games alone. A lead is positive for the
            better group, also where lower values are better.
        error_rate: The accepted probability of finding any difference between groups that are alike.
    """
    sign = -1 if measures.describe(metric).direction == measures.LOWER else 1
    scores = {label: sign * values for label, values in by_seed.items()}
    best, *others = sorted(scores, key=lambda label: -np.mean(scores[label]))
    return [
        _compare(metric, best, other, scores, from_games, error_rate / math.comb(len(scores), 2)) for other in others
    ]
