"""Where the settings of a run come from: an agent's defaults, then a config file, then flags and `--set`."""

import json
import os
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin

import numpy as np
import yaml
from pydantic import TypeAdapter

from gamesenv.core.errors import GamesenvError, short_repr, unknown_name
from gamesenv.core.game.notation import normalize_characters
from gamesenv.players.specs import starts_a_program
from gamesenv.records.text import decode, read_limited
from gamesenv_agents.common import user_code
from gamesenv_agents.common.run_settings import RunSettings
from gamesenv_agents.common.user_code import Code
from gamesenv_agents.runs.config import CONFIG, GameReference, read_config

MAX_FILE_BYTES = 1_000_000
_BACKSLASHES = (
    "In double quotes a backslash starts an escape: put a Windows path in 'single quotes', or write it with /."
)


def _texts(value: Any) -> Iterator[str]:
    """A value's own text, or that of its items."""
    return (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str))


def read_file(path: Path, encoding: str | None = None) -> dict[str, Any]:
    """The values of a TOML file."""
    text = decode(read_limited(path, MAX_FILE_BYTES), path, encoding)
    try:
        values = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = ""
        if any("\\" in line.partition('"')[2].partition('"')[0] for line in text.splitlines()):
            hint = f" {_BACKSLASHES}"
        elif normalize_characters(text) != text:
            hint = " It holds typographic quotes, dashes or spaces: type them again in a plain text editor."
        raise GamesenvError(f"The config {path} is not TOML: {error}.{hint}") from None
    for name, value in values.items():
        if any(character in "\b\t\n\f\r" for item in _texts(value) for character in item):
            raise GamesenvError(f"In the config {path}, {name} reads as {short_repr(value)}. {_BACKSLASHES}")
    return values


def check_no_stored_command(stored: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """Refuse a run's setting that names an outside program, unless the user gives that setting too."""
    for name in ("opponent", "eval_opponents"):
        if name not in given and any(map(starts_a_program, _texts(stored.get(name)))):
            flag = "--opponent " if name == "opponent" else f"--set {name}="
            raise GamesenvError(f"A run never starts a command: give {flag}{short_repr(stored[name])} again.")


class Config(NamedTuple):
    values: dict[str, Any]
    game: GameReference | None = None
    """That of a run which is to be repeated."""


def read_config_file(
    path: Path, settings_class: type[RunSettings], given: Mapping[str, Any], encoding: str | None
) -> Config:
    """A TOML file, or a run's folder or config.json."""
    if path.suffix != ".json" and not path.is_dir():
        return Config(read_file(path, encoding))
    folder, name = (path, CONFIG) if path.is_dir() else (path.parent, path.name)
    config = read_config(folder, name)
    if config.command != settings_class.command:
        raise GamesenvError(f"{path} is the config of a {config.agent!r} run, not of {settings_class.command!r}.")
    if config.training is None:
        raise GamesenvError(f"The run {folder} was saved from Python, so its config does not say how it was trained.")
    check_no_stored_command(config.training, given)
    values = {name: value for name, value in config.training.items() if value is not None}
    return Config(values, config.game)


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


def split_assignment(settings_class: type[RunSettings], assignment: str) -> tuple[str, str]:
    """The name and the text of `--set NAME=VALUE`."""
    name, equals, text = assignment.partition("=")
    name = name.strip().replace("-", "_")
    if not equals or not text.strip():
        raise GamesenvError(f"Write --set as NAME=VALUE, like learning_rate=0.001; got {short_repr(assignment)}.")
    if name not in settings_class.model_fields:
        raise unknown_name("setting", name, settings_class.model_fields)
    return name, text.strip()


def listed(text: str) -> list[Any]:
    """The texts, and the lists of texts in brackets, that commas separate. It is YAML's flow style."""
    with suppress(yaml.YAMLError, RecursionError):
        return list(yaml.load(f"[{text}]", yaml.BaseLoader))  # This loader makes nothing but texts and collections.
    return [text]


def typed(settings_class: type[RunSettings], name: str, written: Any) -> Any:
    """One of `listed` as the setting's kind of value. What is wrong is left for the settings to refuse by name."""
    kind: Any = settings_class.model_fields[name].annotation
    adapter = TypeAdapter(kind)
    readings: list[Callable[[Any], Any]] = [lambda same: same, lambda item: [item], float]
    for reading in readings:
        with suppress(TypeError, ValueError):
            return adapter.validate_python(reading(written))
    return written


def _takes_text(settings_class: type[RunSettings], name: str) -> bool:
    kind = settings_class.model_fields[name].annotation
    return str in (kind, *get_args(kind)) and get_origin(kind) is not list


def parse_value(settings_class: type[RunSettings], name: str, text: str) -> Any:
    """One value. A list may come without its brackets, and a text may hold commas."""
    items = listed(text)
    value = typed(settings_class, name, items[0] if len(items) == 1 else items)
    return text if _takes_text(settings_class, name) and not isinstance(value, str) else value


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def from_python(settings_class: type[RunSettings], given: Mapping[str, Any]) -> tuple[dict[str, Any], Code]:
    """Split a call's keywords into storable settings and the user's objects. A text is read as `--set` reads it."""
    values, objects = user_code.with_names(given)
    for name in objects.keys() - settings_class.own_code:
        raise GamesenvError(f"{name} cannot be {short_repr(given[name])} here, since a run could not store it.")
    values = {name: _plain(value) for name, value in values.items()}
    for name, value in values.items():
        if isinstance(value, str) and name in settings_class.model_fields and not _takes_text(settings_class, name):
            values[name] = parse_value(settings_class, name, value)
    return values, objects


def as_text(value: Any) -> str:
    """As `--set` reads it."""
    if isinstance(value, list):
        return f"[{','.join(map(as_text, value))}]"
    return value if isinstance(value, str) else json.dumps(value)
