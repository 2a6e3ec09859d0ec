"""A report's charts, as PNGs."""

import io
import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from gamesenv.core.shapes import FADED, INK
from gamesenv_agents import Genetic
from gamesenv_train.metrics import Row

_COLOURS = ("#2563b8", "#d1403a", "#2e9663", "#8a55b5", "#c98a00", "#1b9aaa", "#7b828a", "#27303a")
_MARKERS = "os^Dv"
_COLUMNS = 3
_LONGEST_LABEL = 40
_TITLES = {
    "grade/exploitability": "Exploitability (0 is unbeatable)",
    "grade/optimal_share": "Share of optimal moves",
    "rollout/ep_rew_mean": "Return in training games",
    "selfplay/length": "Plies in a self-play game",
    "selfplay/ended_by_limit": "Self-play games ended by the ply limit",
    "selfplay/games_per_second": "Self-play games a second",
    "promotion/return": "Challenger's return",
    "fitness/best": "Best fitness",
    "fitness/mean": "Mean fitness",
}
_RANGES = {"eval/": (-1, 1), "grade/worst_case": (-1, 1), "grade/exploitability": (0, 1)}
"""Shown in full, so that noise does not look like progress."""


class Curve(NamedTuple):
    label: str
    rows: list[Row]


def _title(metric: str) -> str:
    worded = metric.rpartition("/")[2].replace("_vs_", " against ").replace("case_", "case from seat ")
    return _TITLES.get(metric, worded.replace("_", " ").capitalize())


def _style(axes: Any, title: str, x_label: str) -> None:
    axes.set_title(title, loc="left", fontsize=11, color=INK, parse_math=False)
    axes.set_xlabel(x_label, color=FADED)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#c9c5b9")
    axes.tick_params(colors=FADED, labelsize=9)
    axes.grid(axis="y", color="#ebe7dc")
    axes.set_axisbelow(True)


def _png(figure: Figure) -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The legend's numbers still tell such runs apart.
        figure.savefig(content, format="png", dpi=130)
    return content.getvalue()


class _XAxis(NamedTuple):
    label: str
    metric: str
    unit: float = 1


def _x_axis(runs: Sequence[Curve]) -> _XAxis:
    """One run is drawn by its steps. Several are drawn by the clock, since their steps differ in kind."""
    if len(runs) == 1:
        return _XAxis("Steps", "steps")
    longest = max(row.get("time/seconds", 0) for run in runs for row in run.rows)
    return _XAxis("Minutes", "time/seconds", 60) if longest > 180 else _XAxis("Seconds", "time/seconds")


def curves(runs: Sequence[Curve], metrics: Sequence[str]) -> bytes:
    """A panel for each metric, with a line for each run."""
    columns = 2 if len(metrics) == 4 else min(len(metrics), _COLUMNS)
    panel_rows = math.ceil(len(metrics) / columns)
    legend_rows = math.ceil(len(runs) / _COLUMNS)
    figure = Figure((8.4 if columns == 1 else 12.6, 2.9 * panel_rows + 0.3 * legend_rows), layout="constrained")
    x_axis = _x_axis(runs)
    line_of_run = {}
    for index, metric in enumerate(metrics):
        axes = figure.add_subplot(panel_rows, columns, index + 1)
        _style(axes, _title(metric), x_axis.label)
        axes.xaxis.set_major_formatter(EngFormatter(sep="") if x_axis.metric == "steps" else "{x:g}")
        for number, run in enumerate(runs):
            rows = [row for row in run.rows if metric in row]
            if rows:
                (line_of_run[number],) = axes.plot(
                    [row.get(x_axis.metric, 0) / x_axis.unit for row in rows],
                    [row[metric] for row in rows],
                    color=_COLOURS[number % len(_COLOURS)],
                    marker=_MARKERS[number % len(_MARKERS)],
                    linewidth=1.6,
                    markersize=3.5,
                )
        for prefix, whole_range in _RANGES.items():
            if metric.startswith(prefix):
                axes.update_datalim([(0, end) for end in whole_range], updatex=False)
                axes.autoscale_view()
    numbers = sorted(line_of_run)
    lines = [line_of_run[number] for number in numbers]
    labels = [f"{number + 1}  {runs[number].label[-_LONGEST_LABEL:]}" for number in numbers]
    legend = figure.legend(lines, labels, loc="outside lower center", ncols=_COLUMNS, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return _png(figure)


def genes(agent: Genetic) -> bytes:
    """The champion, and how far the population agrees on each gene from generation to generation."""
    figure = Figure((12.6, 3.4), layout="constrained")
    genome = agent.genome
    bars, agreement = figure.subplots(1, 2)
    title, numbers, heights = genome.bars(agent.champion)
    _style(bars, f"The champion's {title}", "Count" if genome.by_count else "Action")
    scale = genome.actions if genome.kind == "actions" else 1
    bars.bar(numbers, heights * scale, color=_COLOURS[0])
    bars.xaxis.set_major_locator(MaxNLocator(15, integer=True))
    if genome.kind == "actions":
        bars.yaxis.set_major_locator(MaxNLocator(integer=True))
    generations, shares = agent.history.allele_shares()
    _style(agreement, "Share of each gene's commonest allele", "Generation")
    agreement.grid(False)
    first = numbers[0] if genome.by_count else 0
    extent = (-0.5, max(generations, default=0) + 0.5, first - 0.5, first + genome.size - 0.5)
    common = shares.max(axis=2).T if generations else np.zeros((genome.size, 1))
    image = agreement.imshow(
        common, "viridis", aspect="auto", origin="lower", extent=extent, vmin=1 / genome.alleles, vmax=1
    )
    agreement.set_ylabel("Count" if genome.by_count else "Gene", color=FADED)
    agreement.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.colorbar(image).outline.set_visible(False)
    return _png(figure)
