"""Draws a report's charts. A panel is one plot, narrow enough for a phone. A sheet holds several, for a file."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from gamesenv.core.drawing.shapes import INK
from gamesenv.core.simulator.rows import Floats
from gamesenv_agents import Genetic
from gamesenv_train.reports import estimates, measures
from gamesenv_train.reports.elo import Ratings
from gamesenv_train.reports.groups import Group

_GREY = "#565e67"
_COLOURS = ("#2563b8", "#d1403a", "#2e9663", "#8a55b5", "#c98a00", "#1b9aaa", "#7b828a", "#27303a")
_MARKERS = (("o", "●"), ("s", "■"), ("^", "▲"), ("D", "◆"), ("v", "▼"))
"""The markers of curves, each as Matplotlib's name and as a character for the page's legend."""
_COLUMNS = 3
_PANEL_INCHES = (3.9, 2.7)
"""The size of a panel. A phone shows it at about this size, so its 10-point text stays readable."""
_LONGEST_LABEL = 60
_TITLE_WIDTH = 42
_RANGES = {"eval/": (-1, 1), "grade/worst_case": (-1, 1), "grade/exploitability": (0, 1), "grade/bare_exp": (0, 1)}
"""The y-ranges that are always shown in full, by metric prefix, so that noise does not look like progress."""


def _title(metric: str) -> str:
    """Return a metric's title with its better direction, for a chart in a file of its own."""
    title, direction, _ = measures.describe(metric)
    return f"{title} ({direction})" if direction else title


def _style(axes: Any, title: str, x_label: str) -> None:
    axes.set_title(textwrap.fill(title, _TITLE_WIDTH), loc="left", fontsize=11, color=INK, parse_math=False)
    axes.set_xlabel(x_label, color=_GREY)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color("#c9c5b9")
    axes.tick_params(colors=_GREY, labelsize=10)
    axes.grid(axis="y", color="#ebe7dc")
    axes.set_axisbelow(True)


def as_file(figure: Figure, kind: str) -> bytes:
    """Return the figure as the content of a file of the format `kind`, "png" or "svg"."""
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The colours still tell such groups apart.
        figure.savefig(content, format=kind, dpi=130)
    return content.getvalue()


def _with_run_count(group: Group) -> str:
    return f"{group.label} ({len(group.members)} runs)" if len(group.members) > 1 else group.label


def _add_legend(figure: Figure, lines: Sequence[Any], labels: Sequence[str], columns: int) -> None:
    wrapped = [textwrap.fill(f" {label}", _LONGEST_LABEL) for label in labels]
    for text in figure.legend(lines, wrapped, loc="outside lower center", ncols=columns, frameon=False).get_texts():
        text.set_parse_math(False)


class _Look(NamedTuple):
    """How a group's curve is drawn. `marker` is Matplotlib's name for the text character `symbol`."""

    colour: str
    marker: str
    symbol: str


def _look_of(index: int) -> _Look:
    return _Look(_COLOURS[index % len(_COLOURS)], *_MARKERS[index % len(_MARKERS)])


class Panel(NamedTuple):
    """A chart for the page."""

    svg: bytes
    legend: list[tuple[str, str, str]]
    """The CSS colour, the marker symbol and the label of each curve."""


def _legend_entries(shown: Sequence[Group], indices: Iterable[int]) -> list[tuple[str, str, str]]:
    return [(_look_of(index).colour, _look_of(index).symbol, _with_run_count(shown[index])) for index in indices]


def _draw_curve(axes: Any, index: int, xs: Floats, curve: estimates.Interval, name: str) -> Any:
    """Draw the mean of the group with this index, in a band for its interval, and return the line.

    The band's id in an SVG file is `band-NAME-INDEX`. An exact curve has no band.
    """
    colour, marker, _ = _look_of(index)
    if np.any(curve.low < curve.high):
        axes.fill_between(xs, curve.low, curve.high, color=colour, alpha=0.18, linewidth=0, gid=f"band-{name}-{index}")
    return axes.plot(xs, curve.mean, color=colour, marker=marker, linewidth=1.6, markersize=3.5)[0]


class Curves:
    """Draws learning curves: a line for each group's mean, in a band for its 95% interval."""

    def __init__(self, shown: Sequence[Group], x: str | None) -> None:
        """Choose the x-axis for the groups `shown`. `x` is "steps", "seconds" or None.

        With None, runs of one agent are drawn over steps. Different agents are drawn over time, because a step means
        something else for each of them.
        """
        self._groups = shown
        by_steps = x == "steps" or (x is None and len({group.agent for group in shown}) == 1)
        self._x_metric = "steps" if by_steps else "time/seconds"
        times = [row.get("time/seconds", 0) for group in shown for member in group.members for row in member.rows]
        self._x_unit = 60 if x is None and not by_steps and max(times, default=0) > 180 else 1
        self._x_label = f"{'Steps' if by_steps else 'Minutes' if self._x_unit == 60 else 'Seconds'} of training"

    def _draw(self, axes: Any, metric: str, title: str) -> dict[int, Any]:
        """Draw one metric, and return its lines keyed by the index of their group."""
        _style(axes, title, self._x_label)
        axes.xaxis.set_major_formatter(EngFormatter(sep="") if self._x_metric == "steps" else "{x:g}")
        if metric.endswith("optimal_share"):
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        lines = {}
        for index, group in enumerate(self._groups):
            if found := estimates.curve(group, metric, self._x_metric):
                xs, curve = found
                lines[index] = _draw_curve(axes, index, xs / self._x_unit, curve, metric)
        for prefix, whole_range in _RANGES.items():
            if metric.startswith(prefix):
                axes.update_datalim([(0, end) for end in whole_range], updatex=False)
                axes.autoscale_view()
        return lines

    def panel(self, metric: str) -> Panel:
        """Return a chart of one metric for the page, which adds its title and its legend as text."""
        figure = Figure(_PANEL_INCHES, layout="constrained")
        lines = self._draw(figure.add_subplot(), metric, "")
        return Panel(as_file(figure, "svg"), _legend_entries(self._groups, lines))

    def sheet(self, metrics: Sequence[str]) -> Figure:
        """Return a figure with a panel for each metric and one shared legend."""
        columns = 2 if len(metrics) == 4 else min(len(metrics), _COLUMNS)
        panel_rows = math.ceil(len(metrics) / columns)
        is_short = max(len(group.label) for group in self._groups) < _LONGEST_LABEL // 2
        legend_columns = 2 + (columns > 1) if is_short else 1 + (columns > 1)
        height = 2.9 * panel_rows + 0.3 * math.ceil(len(self._groups) / legend_columns)
        figure = Figure((8.4 if columns == 1 else 12.6, height), layout="constrained")
        lines: dict[int, Any] = {}
        for number, metric in enumerate(metrics, start=1):
            lines |= self._draw(figure.add_subplot(panel_rows, columns, number), metric, _title(metric))
        handles = [lines[index] for index in sorted(lines)]
        _add_legend(figure, handles, [_with_run_count(self._groups[index]) for index in sorted(lines)], legend_columns)
        return figure


def _draw_elo(axes: Any, shown: Sequence[Group], ratings: Ratings, title: str) -> list[Any]:
    """Draw each group's mean rating over its training time, in a band for its 95% interval, and return the lines."""
    unit = 60 if ratings.cpu_seconds.max() > 180 else 1
    _style(axes, title, f"CPU {'minutes' if unit == 60 else 'seconds'} of training")
    lines = []
    for index, group in enumerate(shown):
        seconds, curve = ratings.curve(group)
        lines.append(_draw_curve(axes, index, seconds / unit, curve, "elo"))
    for name, elo in ratings.baselines.items():
        axes.axhline(elo, color=_GREY, linestyle=":", linewidth=1)
        axes.text(1.01, elo, name, color=_GREY, fontsize=10, va="center", transform=axes.get_yaxis_transform())
    return lines


def elo_sheet(shown: Sequence[Group], ratings: Ratings) -> Figure:
    """Return a figure of the groups' ratings over their training, with its title and its legend."""
    figure = Figure((8.4, 4.8), layout="constrained")
    lines = _draw_elo(figure.add_subplot(), shown, ratings, f"Elo in {ratings.game} ({measures.HIGHER})")
    _add_legend(figure, lines, list(map(_with_run_count, shown)), columns=2)
    return figure


def elo_panel(shown: Sequence[Group], ratings: Ratings) -> Panel:
    """Return the chart of `elo_sheet` for the page."""
    figure = Figure(_PANEL_INCHES, layout="constrained")
    _draw_elo(figure.add_subplot(), shown, ratings, "")
    return Panel(as_file(figure, "svg"), _legend_entries(shown, range(len(shown))))


def _draw_champion(axes: Any, agent: Genetic) -> None:
    genome = agent.genome
    title, numbers, heights = genome.bars(agent.champion)
    x_label = "Count" if genome.by_count else "Feature" if genome.kind == "features" else "Action"
    _style(axes, f"The champion's {title}", x_label)
    axes.bar(numbers, heights * (genome.actions if genome.kind == "actions" else 1), color=_COLOURS[0])
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    if genome.kind == "actions":
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def _draw_agreement(axes: Any, agent: Genetic) -> None:
    """Draw a heat map of the share of the population that has each gene's commonest allele, by generation."""
    genome = agent.genome
    generations, shares = agent.history.allele_shares()
    _style(axes, "Share of each gene's commonest allele", "Generation")
    axes.grid(False)
    first = int(genome.kind == "values")
    extent = (-0.5, max(generations, default=0) + 0.5, first - 0.5, first + genome.size - 0.5)
    common = shares.max(axis=2).T if generations else np.zeros((genome.size, 1))
    image = axes.imshow(
        common, "viridis", aspect="auto", origin="lower", extent=extent, vmin=1 / genome.alleles, vmax=1
    )
    axes.set_ylabel("Count" if genome.by_count else "Gene", color=_GREY)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.figure.colorbar(image).outline.set_visible(False)


def genes_sheet(agent: Genetic) -> Figure:
    """Return a figure with the champion's genes and the population's agreement on each gene over time."""
    figure = Figure((12.6, 3.4), layout="constrained")
    champion, agreement = figure.subplots(1, 2)
    _draw_champion(champion, agent)
    _draw_agreement(agreement, agent)
    return figure


def genes_panels(agent: Genetic) -> list[bytes]:
    """Return the two panels of `genes_sheet` as separate SVG charts."""
    panels = []
    for draw in (_draw_champion, _draw_agreement):
        figure = Figure(_PANEL_INCHES, layout="constrained")
        draw(figure.add_subplot(), agent)
        panels.append(as_file(figure, "svg"))
    return panels
