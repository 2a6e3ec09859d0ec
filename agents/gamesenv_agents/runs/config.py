"""The schema of a run folder's `config.json`, and the only code that reads it.

This module does not import torch, so that the browser app can list the runs that fit a game.
"""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game
from gamesenv.games.catalog import is_registered
from gamesenv_agents.runs import migrations

FORMAT = 5
"""The version of the run folder's format."""
CONFIG = "config.json"
MAX_BYTES = 10_000_000


class GameReference(BaseModel):
    """The game that a run was trained on."""

    id: str
    options: dict[str, int | str | None]

    @classmethod
    def of(cls, game: Game | None) -> Self | None:
        """Return a reference to a game, or None for an external environment or a game that is not registered."""
        return cls(id=game.id, options=dict(game.public.options)) if game and is_registered(game) else None


class Origin(BaseModel):
    """The run whose weights another one started from."""

    run: str
    """The run's folder, or "pretrained"."""
    game: GameReference | None
    steps: int


class RunConfig(BaseModel):
    """The contents of `config.json`."""

    format: int = FORMAT
    agent: str
    game: GameReference | None
    """The game, or None if the agent was trained on an external environment."""
    model: dict[str, Any]
    """The agent's own description, from which it rebuilds its networks."""
    training: dict[str, Any] | None = None
    """The settings of `gamesenv train`, if that made the run."""
    init_from: Origin | None = None
    features: int | None = None
    """The version of the game's `Features`, if the weights read them."""

    @property
    def command(self) -> str:
        """The agent's name in `gamesenv train`. It is `agent` without a variant's suffix: "dqn" for "dqn-duel"."""
        return self.agent.partition("-")[0]


def damaged(folder: Path, reason: str) -> GamesenvError:
    """Return the error for a damaged run, with the reason shortened to one line."""
    return GamesenvError(f"The run {folder} is damaged: {' '.join(reason.split())[:300]}")


def _read_json(folder: Path, name: str = CONFIG) -> dict[str, Any]:
    if not folder.exists():
        raise GamesenvError(f"There is no run at {folder}.")
    if not folder.is_dir():
        raise GamesenvError(
            f"{folder} is a file; a run is a folder. SB3's zip files can run code, so they are not loaded."
        )
    path = folder / name
    if not path.is_file():
        raise GamesenvError(f"{folder} is not a run, or is damaged: it has no {name}.")
    if path.stat().st_size > MAX_BYTES:
        raise damaged(folder, f"{CONFIG} is over {MAX_BYTES:,} bytes.")
    try:
        stored = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise damaged(folder, f"{CONFIG} is not JSON ({error}).") from None
    if not isinstance(stored, dict):
        raise damaged(folder, f"{CONFIG} is not a JSON object.")
    return stored


def read_config(folder: Path, name: str = CONFIG) -> RunConfig:
    """Read a run's config, and upgrade it to the current format.

    Raises:
        GamesenvError: If there is no run in `folder`, or it is damaged or has a newer format.
    """
    stored = _read_json(folder, name)
    version = stored.get("format")
    if type(version) is not int or version < 1:
        raise damaged(folder, f"{CONFIG} has no format version.")
    if version > FORMAT:
        raise GamesenvError(f"The run {folder} has format {version}; this gamesenv reads up to {FORMAT}. Upgrade it.")
    try:
        RunConfig.model_validate(stored)
        return RunConfig.model_validate(migrations.upgraded(stored))
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(folder, f"in {CONFIG}, {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise damaged(folder, f"{CONFIG} does not describe a {stored['agent']!r} agent ({error!r}).") from None


def holds_a_run(folder: Path) -> bool:
    """Return whether a folder holds a run of any format, even a damaged or a newer one."""
    try:
        return {"format", "agent"} <= set(_read_json(folder))
    except GamesenvError:
        return False


def is_run_for(folder: Path, game: Game) -> bool:
    """Return whether a folder holds a readable run for this game with these options."""
    try:
        trained_on = read_config(folder).game
        return trained_on is not None and trained_on == GameReference.of(game)
    except (GamesenvError, OSError):
        return False
