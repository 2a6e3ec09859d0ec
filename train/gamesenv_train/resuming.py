"""What `--resume` goes on with: which folder, and with which settings."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from gamesenv import Game, GamesenvError
from gamesenv.core.errors import short_repr
from gamesenv_agents import runs
from gamesenv_train.settings import Length, RunSettings

S = TypeVar("S", bound=RunSettings)
CHANGEABLE = ("device", "threads", "actors", "learning_rate")


def latest_folder(stem: str) -> Path:
    numbered = [
        (int(found[1]), path)
        for path in Path("runs").glob("*")
        if (found := re.fullmatch(re.escape(stem) + r"-([0-9]+)", path.name))
    ]
    if not numbered:
        raise GamesenvError(f"There is no run to resume in runs/{stem}-N. Name its folder with --out.")
    return max(numbered)[1]


def _of_an_agent(folder: Path, config: runs.RunConfig, has_length: bool) -> dict[str, Any]:
    """The settings of a run that was saved from Python, and so has no plan of its own."""
    if config.agent == "dqn" or config.game is None or not isinstance(config.model.get("settings"), dict):
        raise GamesenvError(f"The run {folder} was saved from Python without its environment: load it there instead.")
    if not has_length:
        raise GamesenvError(f"The run {folder} has no planned length. Give --minutes.")
    return {**config.model["settings"], **{name: config.model[name] for name in config.model.keys() & {"opponent"}}}


def stored_settings(folder: Path, agent: str, game: Game, kind: type[S], given: Mapping[str, Any]) -> tuple[S, Length]:
    """The run's own settings, and the new length if one is given. What else is given must agree with them."""
    config = runs.read_config(folder)
    if config.agent.partition("-")[0] != agent:
        raise GamesenvError(f"The run {folder} holds a {config.agent!r} agent, so `train {agent}` cannot resume it.")
    training = config.training or _of_an_agent(folder, config, kind.unit in given or "minutes" in given)
    runs.Run(folder, config, {}, {}).check_game(game)
    asked = kind.checked(given)
    stored = kind.checked(training).model_dump()
    for name in given.keys() - {"minutes", asked.unit, *CHANGEABLE}:
        if getattr(asked, name) != stored[name]:
            raise GamesenvError(
                f"The run {folder} has {name} = {short_repr(stored[name])}; "
                f"--resume cannot make it {short_repr(given[name])}."
            )
    if str(stored.get("opponent")).startswith("gtp:") and "opponent" not in given:
        raise GamesenvError(f"A run never starts a command: give --opponent {short_repr(stored['opponent'])} again.")
    return kind.checked(stored | {name: given[name] for name in CHANGEABLE if name in given}), asked.length
