"""Runs in groups that differ only by their seeds, with means and intervals over those."""

import hashlib
import json
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gamesenv import GamesenvError
from gamesenv.core.rows import Floats
from gamesenv_agents.runs import folders
from gamesenv_agents.runs.config import CONFIG, RunConfig, holds_a_run, read_config
from gamesenv_train import metrics, run_log
from gamesenv_train.settings import as_text

MOST_RUNS = 1000
FINAL_METRICS = ("steps", "time/seconds", "eval/", "grade/", "elo")
_UNITS = ("steps", "iterations", "generations")
_log = logging.getLogger("gamesenv")


class Member(NamedTuple):
    path: Path
    seed: int | None
    rows: list[metrics.Row]


@dataclass
class Group:
    agent: str
    game: str
    settings: dict[str, Any]
    """With the game's options."""
    finished: bool = True
    """A run that was stopped early is a group by itself."""
    members: list[Member] = field(default_factory=list)
    label: str = ""
    differing: dict[str, Any] = field(default_factory=dict)
    """The settings in which it differs from a group of the same agent and game."""


class Interval(NamedTuple):
    mean: Floats
    low: Floats
    high: Floats


def limits_of(metric: str) -> tuple[float, float]:
    """What a metric can be at all."""
    if metric.startswith(("eval/", "grade/worst_case")):
        return -1, 1
    if metric.startswith("grade/"):
        return 0, 1 if "share" in metric else 2
    return -math.inf, math.inf


def interval(values: Floats, metric: str = "") -> Interval:
    """The mean over the first axis, which holds the runs, with Student's 95% interval. One run has none."""
    from scipy import stats  # It takes a second to import.

    count = len(values)
    mean = values.mean(axis=0)
    margin = stats.t.ppf(0.975, count - 1) * values.std(axis=0, ddof=1) / math.sqrt(count) if count > 1 else math.nan
    return Interval(mean, np.clip(mean - margin, *limits_of(metric)), np.clip(mean + margin, *limits_of(metric)))


def curve(group: Group, metric: str, x_metric: str) -> tuple[Floats, Interval] | None:
    """The group's metric where all its runs have it. Between its own rows, each run is interpolated."""
    series = []
    for member in group.members:
        if points := [(row.get(x_metric, 0), row[metric]) for row in member.rows if metric in row]:
            series.append(np.array(points).T)
    return mean_curve(series, metric) if series else None


def mean_curve(series: Sequence[Any], metric: str = "") -> tuple[Floats, Interval]:
    """Each series is a run's xs and its ys."""
    start = max(xs[0] for xs, _ in series)
    end = min(xs[-1] for xs, _ in series)
    densest = max((xs for xs, _ in series), key=len)
    grid = np.unique(np.clip(densest, min(start, end), end))
    return grid, interval(np.array([np.interp(grid, xs, ys) for xs, ys in series]), metric)


def _run_folders(paths: Sequence[Path]) -> list[Path]:
    """A folder that is no run stands for all the runs below it, except hidden ones."""
    folders = []
    for path in paths:
        configs = [] if (path / CONFIG).exists() else sorted(path.rglob(CONFIG))
        visible = [each.parent for each in configs if not any(part[0] == "." for part in each.relative_to(path).parts)]
        folders += list(filter(holds_a_run, visible)) or [path]
    distinct = list({folder.resolve(): folder for folder in folders}.values())
    if len(distinct) > MOST_RUNS:
        raise GamesenvError(f"A report takes up to {MOST_RUNS:,} runs, got {len(distinct):,}.")
    return distinct


def _settings(folder: Path, config: RunConfig) -> dict[str, Any]:
    """All that tells a run from others, its seed aside. One that was saved from Python has only its path for that."""
    if config.training is None:
        return {"run": str(folder)}
    options = config.game.options if config.game else {}
    training = config.training | run_log.changed_settings(folder) | {"features": config.features}
    if behaviour := config.model.get("behaviour"):  # Two of a user's networks may have one name.
        training["network_code"] = hashlib.sha256((np.round(behaviour, 2) + 0.0).tobytes()).hexdigest()[:8]
    return {**options, **{name: value for name, value in training.items() if name != "seed"}}


def _label(groups: Sequence[Group]) -> None:
    for group in groups:
        kin = [other for other in groups if (other.agent, other.game) == (group.agent, group.game)]
        trained = [other for other in kin if "run" not in other.settings]
        group.differing = {
            name: value
            for name, value in group.settings.items()
            if name == "run" or (value is not None and any(other.settings.get(name) != value for other in trained))
        }
        words = [f"{name}={as_text(value)}" for name, value in group.differing.items() if name not in ("run", "label")]
        if any(other.game != group.game for other in groups):
            words.insert(0, group.game)
        if not words or any(other.agent != group.agent for other in groups):
            words.insert(0, group.agent)
        group.label = group.settings.get("run") or " ".join(words)
        if label := group.settings.get("label"):
            namesakes = [other for other in groups if other.settings.get("label") == label and other is not group]
            unlike = {
                name
                for other in namesakes
                for name in group.differing
                if other.settings.get(name) != group.settings[name]
            }
            words = [word for word in words if "=" not in word or word.partition("=")[0] in unlike]
            group.label = " ".join([label, *words]) if namesakes else label
        if not group.finished:
            group.label += f" (unfinished: {group.members[0].path})"


def _is_finished(folder: Path, config: RunConfig, last: metrics.Row) -> bool:
    if config.training is None or (folder / folders.LOG).exists():
        return config.training is None or run_log.is_finished(folder)
    # A run from before format 3 has no log.
    if minutes := config.training.get("minutes"):
        return bool(last.get("time/seconds", 0) >= 60 * minutes)
    counters = folders.read(folder).counters
    return all(counters.get(unit, 0) >= (config.training.get(unit) or 0) for unit in _UNITS)


class Reading(NamedTuple):
    groups: list[Group]
    left_out: list[str]
    """A sentence about each run that is in no group."""


def read(paths: Sequence[Path]) -> Reading:
    groups: dict[str, Group] = {}
    left_out = []
    for folder in _run_folders(paths):
        config = read_config(folder)
        member = Member(folder, (config.training or {}).get("seed"), metrics.read(folder))
        last = member.rows[-1] if member.rows else {}
        if config.training is not None and not last.get("steps"):
            left_out.append(f"{folder} is left out: it was stopped before it had trained.")
            continue
        game = config.game.id.rpartition("-v")[0] if config.game else "-"
        new = Group(config.agent, game, _settings(folder, config), _is_finished(folder, config, last))
        given = {name: value for name, value in new.settings.items() if value is not None}
        key = json.dumps([new.agent, new.game, given, new.finished or str(folder)], sort_keys=True)
        members = groups.setdefault(key, new).members
        if twin := next((other for other in members if other.seed == member.seed), None):
            left_out.append(f"{folder} is left out: it has the same settings and seed as {twin.path}.")
        else:
            members.append(member)
    if not groups:
        raise GamesenvError(f"There is no run to report on. {' '.join(left_out[:1])}")
    for sentence in left_out:
        _log.warning("gamesenv: %s", sentence)
    listed = list(groups.values())
    _label(listed)
    return Reading(listed, left_out)


def final_rows(groups: Sequence[Group]) -> list[dict[str, Any]]:
    rows = []
    for group in groups:
        row = {"label": group.label, "agent": group.agent, "game": group.game, "runs": len(group.members)}
        row["paths"] = [str(member.path) for member in group.members]
        row["seeds"] = [member.seed for member in group.members]
        row["finished"] = group.finished
        row |= {name: value for name, value in group.differing.items() if name != "label"}
        lasts = [member.rows[-1] for member in group.members if member.rows]
        for metric in dict.fromkeys(name for last in lasts for name in last if name.startswith(FINAL_METRICS)):
            mean, low, high = interval(np.array([last[metric] for last in lasts if metric in last], float), metric)
            # `steps` may be a setting too. As a metric it is how far the runs have come.
            name = "steps_done" if metric == "steps" else metric
            row |= {name: float(mean), f"{name}_low": float(low), f"{name}_high": float(high)}
        rows.append(row)
    return rows
