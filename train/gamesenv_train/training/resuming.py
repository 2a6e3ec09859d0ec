"""Finds the run that `--resume` continues, and the settings that it continues with."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gamesenv import Game, GamesenvError
from gamesenv.core.errors import short_repr
from gamesenv_agents.common.run_settings import Length, RunSettings
from gamesenv_agents.runs import folders
from gamesenv_agents.runs.config import CONFIG, RunConfig, read_config
from gamesenv_train.training import run_log
from gamesenv_train.training.settings import check_no_stored_command


def latest_folder(stem: str) -> Path:
    """Return the run `runs/STEM-N` with the highest N. Raise a `GamesenvError` if there is none."""
    numbered = [
        (int(match[1]), path)
        for path in Path("runs").glob("*")
        if (match := re.fullmatch(re.escape(stem) + r"-([0-9]+)", path.name)) and (path / CONFIG).exists()
    ]
    if not numbered:
        raise GamesenvError(f"There is no run to resume in runs/{stem}-N. Name its folder with --out.")
    return max(numbered)[1]


def _settings_saved_from_python(folder: Path, config: RunConfig, has_length: bool) -> dict[str, Any]:
    """Return the settings of a run that an agent's `save` wrote. Such a run stores no length of training."""
    if config.agent == "dqn" or config.game is None or not isinstance(config.model.get("settings"), dict):
        raise GamesenvError(f"The run {folder} was saved from Python without its environment: load it there instead.")
    if not has_length:
        raise GamesenvError(f"The run {folder} has no planned length. Give --minutes.")
    if yours := config.model.get("yours"):
        raise GamesenvError(f"The run {folder} needs your own {', '.join(map(str, yours))}: load it in Python instead.")
    settings = dict(config.model["settings"])
    if "opponent" in config.model:
        settings["opponent"] = config.model["opponent"]
    return settings


def stored_settings(
    folder: Path, game: Game, settings_class: type[RunSettings], given: Mapping[str, Any]
) -> tuple[RunSettings, Length]:
    """Return the settings with which to resume a run, and the new length of training if `given` has one.

    Args:
        folder: The run folder.
        game: The game, which must be the run's.
        settings_class: The settings class of the agent, which must be the run's.
        given: The settings that the user gave. Except for the length and `run_log.CHANGEABLE`, they must equal the
            stored ones.

    Raises:
        GamesenvError: If the run cannot be resumed with this agent, game or settings.
    """
    config = read_config(folder)
    command = settings_class.command
    if config.command != command:
        raise GamesenvError(f"The run {folder} holds a {config.agent!r} agent, so `train {command}` cannot resume it.")
    lengths = {"minutes", settings_class.unit}
    training = config.training or _settings_saved_from_python(folder, config, has_length=bool(lengths & given.keys()))
    folders.Run(folder, config, {}, {}).check_game(game)
    training = training | {
        name: value for name, value in run_log.changed_settings(folder).items() if name == "learning_rate"
    }

    asked = settings_class.checked(given)
    stored = settings_class.checked(training).model_dump()
    for name in given.keys() - {*lengths, *run_log.CHANGEABLE}:
        if getattr(asked, name) != stored[name]:
            raise GamesenvError(
                f"The run {folder} has {name} = {short_repr(stored[name])}; "
                f"--resume cannot make it {short_repr(given[name])}."
            )
    check_no_stored_command(stored, given)
    changes = {name: given[name] for name in run_log.CHANGEABLE if name in given}
    changes["init_from"] = None  # The run has its own weights by now, and the other run may be gone.
    return settings_class.checked(stored).continued_with(changes), asked.length
