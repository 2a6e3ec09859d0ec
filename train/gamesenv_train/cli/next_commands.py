"""Builds the commands that are printed for the user to paste. Each repeats the options that it needs."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gamesenv import Game
from gamesenv.core.game.trials import what_is_hidden
from gamesenv.core.system import command_lines
from gamesenv_train.cli.arguments import GlobalOptions, global_options
from gamesenv_train.training import settings


def path_word(path: Path) -> str:
    """Return a path as a word that no command mistakes for a flag, or for a player such as `greedy` or `mcts:5`."""
    if path.is_absolute() or (len(path.parts) > 1 and re.fullmatch(r"\w[^:]*", path.parts[0])):
        return str(path)
    return f"{os.curdir}{os.sep}{path}"


def game_words(game: Game) -> list[str]:
    """Return the game's name, followed by an `--option` for each option that differs from its default."""
    options = (word for name, value in game.changed_options.items() for word in ("--option", f"{name}={value}"))
    return [game.name, *options]


def network_words(networks: list[str]) -> list[str]:
    """Return a `--network` option for each of the user's networks, as the user typed them."""
    return [word for name in networks for word in ("--network", name)]


def command(*words: str | Path) -> str:
    """Return a `gamesenv` command line with these words, after the `--games` and `--network` of the running command."""
    typed = global_options.get(GlobalOptions((), ()))
    texts = (path_word(word) if isinstance(word, Path) else word for word in words)
    return command_lines.join(["gamesenv", *typed.words(), *texts])


def arena(game: Game, run: Path, networks: list[str]) -> str:
    """Return the command that rates a run against baselines that can play its game in a reasonable time."""
    searching = ["greedy", "random" if game.is_slow else "mcts:200"]
    rivals = ["random"] if what_is_hidden(game.public) else searching
    return command("arena", *game_words(game), run, *rivals, *network_words(networks))


def resume(agent: str, game: Game, run: Path, values: Mapping[str, Any], ray: str | None = None) -> str:
    """Return the command that trains a stopped run to its planned end. `values` are the settings to give again."""
    sets = (f"--set={name}={settings.as_text(value)}" for name, value in values.items())
    return command("train", agent, *game_words(game), "--out", run, "--resume", *sets, *(["--ray", ray] if ray else []))
