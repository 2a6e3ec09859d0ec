"""Computes the figures of a group of runs, with 95% intervals.

A figure is uncertain for two reasons: another seed gives another agent, and an agent is measured on a limited number
of games or positions. Student's interval over the seeds contains both, but a few seeds can agree by chance. So a
group's interval reaches at least as far as the measurements' own interval does. One seed has only the latter.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gamesenv.arena.intervals import return_interval, share_interval
from gamesenv.core.simulator.rows import Floats
from gamesenv_train.reports.groups import Group, Member
from gamesenv_train.training.final_evaluation import Estimate
from gamesenv_train.training.metrics import Row, games_column

FINAL_METRICS = ("steps", "time/seconds", "eval/", "grade/")
"""The prefixes of the metrics that appear in the final table."""
_OUR_AGENTS = ("dqn", "dqn-duel", "alphazero", "genetic")
"""The built-in agents. Their players are deterministic, so the solver's figures for them are exact."""


class Interval(NamedTuple):
    """A mean with the bounds of its 95% interval, as three arrays of the same shape."""

    mean: Floats
    low: Floats
    high: Floats


def _limits_of(metric: str) -> tuple[float, float]:
    """Return the smallest and the largest value that a metric can have."""
    if metric.startswith(("eval/", "grade/worst_case")):
        return -1, 1
    if metric.startswith("grade/"):
        return 0, 1 if "share" in metric else 2
    return -math.inf, math.inf


def interval(values: Floats, metric: str = "") -> Interval:
    """Return the mean over the first axis, which holds the seeds, with Student's 95% interval. One seed gives NaN."""
    from scipy import stats  # It takes a second to import.

    count = len(values)
    mean = values.mean(axis=0)
    margin = stats.t.ppf(0.975, count - 1) * values.std(axis=0, ddof=1) / math.sqrt(count) if count > 1 else math.nan
    return Interval(mean, np.clip(mean - margin, *_limits_of(metric)), np.clip(mean + margin, *_limits_of(metric)))


def by_seed(members: Sequence[Member], values: Sequence[Any]) -> Floats:
    """Return the mean of the members' `values` for each distinct seed, with the seeds along the first axis.

    Timed runs with one seed differ, but they are not independent samples.
    """
    lists = defaultdict(list)
    for member, value in zip(members, values, strict=True):
        lists[member.seed].append(value)
    return np.array([np.mean(each, axis=0) for each in lists.values()], float)


def _logged(group: Group, metric: str, value: float, rows: Sequence[Row], seeds: int = 1) -> Estimate:
    """Give a value from `metrics.csv`, or its mean over `seeds` seeds, the interval of the fewest games in `rows`."""
    low, high = _limits_of(metric)
    if metric.startswith("eval/") and low <= value <= high:
        # Against any opponent but `random`, the games of one opening count as one.
        column = games_column(metric)
        fewest = min(row.get(column, group.plan.games) for row in rows)
        games = fewest / (1 if metric.endswith("_vs_random") else group.seats)
        return Estimate(value, *return_interval(value, seeds * max(games, 1)))
    if metric.endswith("optimal_share") and low <= value <= high:
        return Estimate(value, *share_interval(value, seeds * group.plan.positions))
    bound = value if metric.startswith("grade/") and group.agent in _OUR_AGENTS else math.nan
    return Estimate(value, bound, bound)


def final_figures(group: Group, member: Member) -> dict[str, Estimate]:
    """Return a run's final evaluation, and its last row of metrics for the figures that the evaluation lacks."""
    last = member.rows[-1] if member.rows else {}
    logged = {
        name: _logged(group, name, value, [last]) for name, value in last.items() if name.startswith(FINAL_METRICS)
    }
    return logged | member.evaluation


def measuring_margins(figures: Floats) -> tuple[float, float]:
    """Return how far the limited games leave the mean over seeds uncertain, downwards and upwards.

    `figures` has shape (seeds, 3), with rows like `Estimate`.
    """
    values, lows, highs = figures.T
    return float(np.linalg.norm(values - lows) / len(values)), float(np.linalg.norm(highs - values) / len(values))


def over_seeds(figures: Floats, metric: str) -> Estimate:
    """Combine one independent estimate for each seed. `figures` has shape (seeds, 3), with rows like `Estimate`."""
    values = figures[:, 0]
    if len(figures) == 1:
        return Estimate(*figures[0].tolist())
    mean, low, high = map(float, interval(values, metric))
    down, up = measuring_margins(figures)
    low, high = np.fmin(low, mean - down), np.fmax(high, mean + up)
    if np.ptp(figures[~np.isnan(figures)]) == 0:  # Equal seeds show no spread, which does not mean that there is none.
        return Estimate(float(values[0]), math.nan, math.nan)
    return Estimate(mean, float(low), float(high))


def mean_curve(members: Sequence[Member], series: Sequence[Any], metric: str = "") -> tuple[Floats, Interval]:
    """Average the members' series, each a pair of xs and ys, over the range of x that they all cover."""
    start = max(xs[0] for xs, _ in series)
    end = min(xs[-1] for xs, _ in series)
    densest = max((xs for xs, _ in series), key=len)
    grid = np.unique(np.clip(densest, min(start, end), end))
    return grid, interval(by_seed(members, [np.interp(grid, xs, ys) for xs, ys in series]), metric)


def curve(group: Group, metric: str, x_metric: str) -> tuple[Floats, Interval] | None:
    """Return the group's learning curve for a metric, or None if none of its runs logged that metric."""
    members = [member for member in group.members if any(metric in row for row in member.rows)]
    if not members:
        return None
    series = [
        np.array([(row.get(x_metric, 0), row[metric]) for row in member.rows if metric in row]).T for member in members
    ]
    grid, (mean, low, high) = mean_curve(members, series, metric)
    seeds = len({member.seed for member in members})
    rows = [row for member in members for row in member.rows]
    _, lows, highs = np.array([_logged(group, metric, value, rows, seeds) for value in mean.tolist()]).T
    return grid, Interval(mean, np.fmin(low, lows), np.fmax(high, highs))


def final_by_seed(group: Group) -> dict[str, Floats]:
    """Return the group's final figures by metric, each of shape (seeds, 3), with rows like `Estimate`."""
    figures = {member.path: final_figures(group, member) for member in group.members}
    found = {}
    for metric in dict.fromkeys(name for each in figures.values() for name in each):
        members = [member for member in group.members if metric in figures[member.path]]
        found[metric] = by_seed(members, [figures[each.path][metric] for each in members])
    return found


def final_row(group: Group) -> dict[str, Any]:
    """Return the group's row of the final table, as `summarize` describes it."""
    row = {"label": group.label, "agent": group.agent, "game": group.game, "runs": len(group.members)}
    row["paths"] = [str(member.path) for member in group.members]
    row["seeds"] = [member.seed for member in group.members]
    row["finished"] = group.finished
    row |= {name: value for name, value in group.differing.items() if name != "label"}
    for metric, figures in final_by_seed(group).items():
        # `steps` may be a setting too. As a metric it is how far the runs have come.
        row |= columns("steps_done" if metric == "steps" else metric, over_seeds(figures, metric))
    return row


def columns(name: str, estimate: Estimate) -> dict[str, float]:
    """Return an estimate as the three columns `NAME`, `NAME_low` and `NAME_high` of the final table."""
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
