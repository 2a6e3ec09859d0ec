"""Runs in groups that differ only by their seeds, with means and bootstrap intervals over those."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gamesenv import GamesenvError
from gamesenv.core.rows import Floats
from gamesenv.core.seeding import make_rng
from gamesenv.players.run_config import CONFIG, RunConfig, holds_a_run, read_config
from gamesenv_train import metrics

MOST_RUNS = 1000
FINAL_METRICS = ("steps", "time/seconds", "eval/", "grade/")
_RESAMPLES = 2000


class Member(NamedTuple):
    path: Path
    rows: list[metrics.Row]


@dataclass
class Group:
    agent: str
    game: str
    settings: dict[str, Any]
    """With the game's options."""
    members: list[Member] = field(default_factory=list)
    label: str = ""
    differing: dict[str, Any] = field(default_factory=dict)
    """The settings in which it differs from a group of the same agent and game."""


class Interval(NamedTuple):
    mean: Floats
    low: Floats
    high: Floats


def bootstrap(values: Floats, seed: int) -> Interval:
    """The mean over the first axis, which holds the runs, with its 95% percentile interval."""
    count = len(values)
    weights = make_rng(seed).multinomial(count, np.full(count, 1 / count), _RESAMPLES) / count
    low, high = np.percentile(weights @ values, [2.5, 97.5], axis=0)
    return Interval(values.mean(axis=0), low, high)


def curve(group: Group, metric: str, x_metric: str, seed: int) -> tuple[Floats, Interval] | None:
    """The group's metric where all its runs have it. Between its own rows, each run is interpolated."""
    series = []
    for member in group.members:
        if points := [(row.get(x_metric, 0), row[metric]) for row in member.rows if metric in row]:
            series.append(np.array(points).T)
    if not series:
        return None
    start = max(xs[0] for xs, _ in series)
    end = min(xs[-1] for xs, _ in series)
    densest = max((xs for xs, _ in series), key=len)
    grid = np.unique(np.clip(densest, min(start, end), end))
    return grid, bootstrap(np.array([np.interp(grid, xs, ys) for xs, ys in series]), seed)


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
    return {**options, **{name: value for name, value in config.training.items() if name != "seed"}}


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _label(groups: Sequence[Group]) -> None:
    for group in groups:
        kin = [other for other in groups if (other.agent, other.game) == (group.agent, group.game)]
        trained = [other for other in kin if "run" not in other.settings]
        group.differing = {
            name: value
            for name, value in group.settings.items()
            if name == "run" or (value is not None and any(other.settings.get(name) != value for other in trained))
        }
        words = [f"{name}={_as_text(value)}" for name, value in group.differing.items() if name != "run"]
        if any(other.game != group.game for other in groups):
            words.insert(0, group.game)
        if not words or any(other.agent != group.agent for other in groups):
            words.insert(0, group.agent)
        group.label = group.settings.get("run") or " ".join(words)


def read(paths: Sequence[Path]) -> list[Group]:
    groups: dict[str, Group] = {}
    for folder in _run_folders(paths):
        config = read_config(folder)
        game = config.game.id.rpartition("-v")[0] if config.game else "-"
        group = Group(config.agent, game, _settings(folder, config))
        given = {name: value for name, value in group.settings.items() if value is not None}
        key = json.dumps([group.agent, group.game, given], sort_keys=True)
        groups.setdefault(key, group).members.append(Member(folder, metrics.read(folder)))
    listed = list(groups.values())
    _label(listed)
    return listed


def final_rows(groups: Sequence[Group], seed: int) -> list[dict[str, Any]]:
    rows = []
    for group in groups:
        row = {"label": group.label, "agent": group.agent, "game": group.game, "runs": len(group.members)}
        row |= group.differing
        lasts = [member.rows[-1] for member in group.members if member.rows]
        for metric in dict.fromkeys(name for last in lasts for name in last if name.startswith(FINAL_METRICS)):
            mean, low, high = bootstrap(np.array([last[metric] for last in lasts if metric in last], float), seed)
            # `steps` may be a setting too. As a metric it is how far the runs have come.
            name = "steps_done" if metric == "steps" else metric
            row |= {name: float(mean), f"{name}_low": float(low), f"{name}_high": float(high)}
        rows.append(row)
    return rows
