"""The agents of all installed packages. Each names its `RunSettings` class in the entry points `gamesenv.agents`."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gamesenv import Game, GamesenvError, Player
from gamesenv.core.errors import unknown_name
from gamesenv_agents import pretrained
from gamesenv_agents.common.run_settings import RunSettings
from gamesenv_agents.common.user_code import Code

if TYPE_CHECKING:
    from gamesenv_agents.runs.folders import Run


@cache
def _entries() -> dict[str, Any]:
    return {entry.name: entry for entry in entry_points(group="gamesenv.agents")}


def settings_class(command: str) -> type[RunSettings]:
    """Return the settings class of the agent that `gamesenv train` calls `command`, without importing torch."""
    if command not in _entries():
        raise unknown_name("agent", command, sorted(_entries()))
    found: type[RunSettings] = _entries()[command].load()
    return found


def load_player(
    path: Path | None, game: Game, effort: Mapping[str, Any], steps: int | None = None, code: Code | None = None
) -> Player:
    """Return the player that a run stands for, or the pretrained one if `path` is None.

    `steps` selects earlier weights from the run's history. `code` holds the user's objects for this run.
    """
    from gamesenv_agents.runs import folders

    if path is None:
        return settings_class("alphazero").agent_class("alphazero").load(pretrained.NAME, game, **effort)
    run = folders.read(path) if steps is None else folders.read_at(path, steps)
    return player_of(run, game, {**(code or {}), **effort})


def player_of(run: "Run", game: Game, keywords: Mapping[str, Any]) -> Player:
    """Return the player of a run that has been read. `keywords` hold the user's objects and the search's effort."""
    run.check_game(game)
    if run.config.command not in _entries():
        raise GamesenvError(f"The run {run.path} holds a {run.config.agent!r} agent, which is not installed.")
    agent_class = settings_class(run.config.command).agent_class(run.config.agent)
    return agent_class.player_from_run(run, game, dict(keywords))
