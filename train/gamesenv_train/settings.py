"""Where the settings of `gamesenv train` come from: an agent's defaults, then a config file, then flags."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gamesenv.core.errors import GamesenvError
from gamesenv_agents.alphazero.settings import AlphaZeroRunSettings
from gamesenv_agents.dqn.settings import DQNRunSettings
from gamesenv_agents.genetic.settings import GeneticRunSettings
from gamesenv_agents.settings import RunSettings
from gamesenv_train.texts import decode, read_limited

MAX_FILE_BYTES = 1_000_000
BY_COMMAND: dict[str, type[RunSettings]] = {
    settings_class.command: settings_class
    for settings_class in (DQNRunSettings, AlphaZeroRunSettings, GeneticRunSettings)
}
"""There is a `train` command for each."""


def read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(read_limited(path, MAX_FILE_BYTES), path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise GamesenvError(f"The config {path} is not TOML: {error}.") from None


def merged(file: Mapping[str, Any], flags: Mapping[str, Any], unit: str) -> dict[str, Any]:
    """A file's values with the flags over them. A flag that is None was not given.

    A length of training in the flags, in minutes or in `unit`, replaces either kind in the file.
    """
    given = {name: value for name, value in flags.items() if value is not None}
    lengths = {"minutes", unit}
    replaced = lengths if lengths & given.keys() else set()
    values = {name: value for name, value in file.items() if name not in replaced} | given
    if lengths <= values.keys():
        raise GamesenvError(f"Give minutes or {unit}, not both.")
    return values
