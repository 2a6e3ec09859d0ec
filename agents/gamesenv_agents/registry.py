"""The agents of all installed packages. Each names its `RunSettings` class in the entry points `gamesenv.agents`."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from gamesenv import Game, GamesenvError, Player
from gamesenv.core.errors import unknown_name
from gamesenv_agents import pretrained, user_code
from gamesenv_agents.settings import RunSettings


@cache
def _entries() -> dict[str, Any]:
    return {entry.name: entry for entry in entry_points(group="gamesenv.agents")}


def settings_class(command: str) -> type[RunSettings]:
    """It does not import torch."""
    if command not in _entries():
        raise unknown_name("agent", command, sorted(_entries()))
    found: type[RunSettings] = _entries()[command].load()
    return found


def load_player(
    path: Path | None, game: Game, effort: Mapping[str, Any], steps: int | None = None, code: Sequence[Any] = ()
) -> Player:
    """The player that a run stands for, now or after so many steps. Without a path, the pretrained one."""
    from gamesenv_agents.runs import folders

    if path is None:
        return settings_class("alphazero").agent_class("alphazero").load(pretrained.NAME, game, **effort)
    run = folders.read(path) if steps is None else folders.read_at(path, steps)
    run.check_game(game)
    if run.config.command not in _entries():
        raise GamesenvError(f"The run {path} holds a {run.config.agent!r} agent, which is not installed.")
    with user_code.offering(code):
        return settings_class(run.config.command).agent_class(run.config.agent).player_from_run(run, game, effort)
