"""A run folder as a `Player`. The suite reaches this through the entry point `gamesenv.agents`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gamesenv import Game, GamesenvError, Player
from gamesenv_agents import pretrained, registry, runs


def load_player(path: Path | None, game: Game, effort: Mapping[str, Any]) -> Player:
    """Without a path, it is the pretrained player."""
    if path is None:
        return registry.agent_class("alphazero").load(pretrained.NAME, game, **effort)
    run = runs.read(path)
    run.check_game(game)
    if run.config.agent not in registry.CLASSES:
        raise GamesenvError(f"The run {path} holds a {run.config.agent!r} agent, which this gamesenv lacks.")
    return registry.agent_class(run.config.agent).player_from_run(run, game, effort)
