"""Reads the runs of a report, and puts those that differ only by their seeds into one group."""

import hashlib
import json
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gamesenv import GamesenvError
from gamesenv_agents import registry
from gamesenv_agents.runs import folders
from gamesenv_agents.runs.config import CONFIG, GameReference, RunConfig, holds_a_run, read_config
from gamesenv_train.training import final_evaluation, metrics, run_log
from gamesenv_train.training.final_evaluation import Estimate
from gamesenv_train.training.monitor import EvaluationPlan
from gamesenv_train.training.settings import as_text

MOST_RUNS = 1000
_UNITS = ("steps", "iterations", "generations")
_FUNCTIONS = ("targets", "loss", "optimizer", "selection")
"""The AlphaZero settings that take a user's function, of which a run stores only the name."""
_log = logging.getLogger("gamesenv")


class Member(NamedTuple):
    """One run in a group, with the rows of its `metrics.csv`."""

    path: Path
    seed: int | None
    rows: list[metrics.Row]
    evaluation: dict[str, Estimate]
    """The final evaluation by metric. It is empty for a run that was stopped, or is from before format 5."""
    code_digest: str | None
    """A digest of the user's functions. It is None except in runs of format 4."""


@dataclass
class Group:
    """A set of runs that differ only by their seeds. It is one row and one curve in a report."""

    agent: str
    game: str
    settings: dict[str, Any]
    """The settings that the runs share, including the game's options."""
    plan: EvaluationPlan
    """The numbers of games and positions behind each row of its runs' metrics."""
    seats: int
    reference: GameReference | None
    """The game with its version and options, or None for an external environment."""
    finished: bool = True
    """False for a run that was stopped early. Such a run forms a group by itself."""
    members: list[Member] = field(default_factory=list)
    label: str = ""
    differing: dict[str, Any] = field(default_factory=dict)
    """The settings in which this group differs from another group of the same agent and game."""


def _run_folders(paths: Sequence[Path]) -> list[Path]:
    """Return the distinct runs at `paths`. A folder that is not a run stands for the non-hidden runs below it."""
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
    """Return everything that distinguishes a run, except its seed. A run saved from Python has only its path."""
    if config.training is None:
        return {"run": str(folder)}
    options = config.game.options if config.game else {}
    training = config.training | run_log.changed_settings(folder) | {"features": config.features}
    if behaviour := config.model.get("behaviour"):  # Two of a user's networks may have one name.
        training["network_code"] = hashlib.sha256((np.round(behaviour, 2) + 0.0).tobytes()).hexdigest()[:8]
    if arguments := config.model.get("network_arguments"):
        training["network_arguments"] = arguments
    return {**options, **{name: value for name, value in training.items() if name != "seed"}}


def _label(groups: Sequence[Group]) -> None:
    """Set each group's `differing` settings, and a `label` that tells it apart from the other groups."""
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
    counts = Counter(group.label for group in groups)
    for group in groups:
        if counts[group.label] > 1:  # Comparisons tell groups apart by their labels.
            group.label += f" ({group.members[0].path})"


def _is_finished(folder: Path, config: RunConfig, last: metrics.Row) -> bool:
    if config.training is None or (folder / folders.LOG).exists():
        return config.training is None or run_log.is_finished(folder)
    # A run from before format 3 has no log.
    if minutes := config.training.get("minutes"):
        return bool(last.get("time/seconds", 0) >= 60 * minutes)
    counters = folders.read(folder).counters
    return all(counters.get(unit, 0) >= (config.training.get(unit) or 0) for unit in _UNITS)


class Reading(NamedTuple):
    """The groups that `read` found, and its remarks about them."""

    groups: list[Group]
    remarks: list[str]
    """Sentences about the runs that are in no group, or that could not be pooled."""


def _new_group(folder: Path, config: RunConfig, last: metrics.Row) -> Group:
    """Return an empty group for a run. If its agent or game is not installed, the wider intervals are assumed."""
    searches, seats = True, 4
    with suppress(GamesenvError):
        searches = registry.settings_class(config.command).searches
    with suppress(GamesenvError):
        seats = folders.Run(folder, config, {}, {}).game().num_players
    plan = EvaluationPlan.sized(searches, (config.training or {}).get("eval_games"))
    game = config.game.id.rpartition("-v")[0] if config.game else "-"
    finished = _is_finished(folder, config, last)
    return Group(config.agent, game, _settings(folder, config), plan, seats, config.game, finished)


def _repeats(member: Member, other: Member, is_timed: bool) -> bool:
    """Return whether two runs with equal settings are duplicates. Timed runs must also have equal metrics."""
    if member.seed != other.seed or member.code_digest != other.code_digest or (is_timed and member.rows != other.rows):
        return False
    ours, theirs = (folders.read(each.path).tensors for each in (member, other))
    return ours.keys() == theirs.keys() and all(tensor.equal(theirs[name]) for name, tensor in ours.items())


def _split_by_code(group: Group) -> list[Group]:
    """Split a group whose runs may have used different functions under one name.

    Runs with the same label are trusted to share their code, unless they show otherwise: their digests differ, or
    one seed gave two results although a fixed number of iterations makes training repeatable.
    """
    if group.agent != "alphazero" or not any(map(group.settings.get, _FUNCTIONS)):
        return [group]
    digests = {member.code_digest for member in group.members} - {None}
    repeats_a_seed = len({member.seed for member in group.members}) < len(group.members)
    if group.settings.get("label") and len(digests) < 2 and (group.settings.get("minutes") or not repeats_a_seed):
        return [group]
    by_code = defaultdict(list)
    for member in group.members:
        by_code[member.code_digest or str(member.path)].append(member)
    if len(by_code) == 1:
        return [group]
    return [replace(group, settings=group.settings | {"code": code}, members=runs) for code, runs in by_code.items()]


def read(paths: Sequence[Path]) -> Reading:
    """Read the runs at or below these paths, and group them. The remarks are also logged.

    Raises:
        GamesenvError: If there is no trained run, there are more than `MOST_RUNS`, or a run is damaged.
    """
    groups: dict[str, Group] = {}
    remarks = []
    for folder in _run_folders(paths):
        config = read_config(folder)
        rows = metrics.read(folder)
        last = rows[-1] if rows else {}
        if config.training is not None and not last.get("steps"):
            remarks.append(f"{folder} is left out: it was stopped before it had trained.")
            continue
        digests = config.model.get("code_digests")
        digest = hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest()[:8] if digests else None
        evaluation = final_evaluation.read(folder, int(last.get("steps", -1)))
        member = Member(folder, (config.training or {}).get("seed"), rows, evaluation, digest)
        new = _new_group(folder, config, last)
        given = {name: value for name, value in new.settings.items() if value is not None}
        key = json.dumps([new.agent, new.game, given, new.finished or str(folder)], sort_keys=True)
        members = groups.setdefault(key, new).members
        if twin := next((other for other in members if _repeats(member, other, "minutes" in given)), None):
            remarks.append(f"{folder} is left out: it has the same settings, seed and weights as {twin.path}.")
        else:
            members.append(member)
    if not groups:
        raise GamesenvError(f"There is no run to report on. {' '.join(remarks[:1])}")
    listed = [part for group in groups.values() for part in _split_by_code(group)]
    if any("code" in group.settings and not group.settings.get("label") for group in listed):
        remarks.append(
            "Runs that use your own functions and have no label are not pooled, because one name can stand for "
            "different code. Train them with one label= to pool their seeds."
        )
    for sentence in remarks:
        _log.warning("gamesenv: %s", sentence)
    _label(listed)
    return Reading(listed, remarks)


def by_game(groups: Sequence[Group]) -> dict[str, list[Group]]:
    """Partition the groups by their game and its options, since only such groups can be compared.

    Each key is the game's name, with the options in which it differs from another part. A group that was trained on an
    external environment is a part by itself.
    """
    parts = defaultdict(list)
    for group in groups:
        if (ours := group.reference) is None:
            parts[f"The environment of {group.members[0].path}"].append(group)
            continue
        kin = [other.reference for other in groups if other.reference and other.game == group.game]
        name = group.game if all(other.id == ours.id for other in kin) else ours.id
        options = ", ".join(
            f"{option}={value}"
            for option, value in ours.options.items()
            if any(other.options.get(option) != value for other in kin)
        )
        parts[f"{name} ({options})" if options else name].append(group)
    return dict(parts)
