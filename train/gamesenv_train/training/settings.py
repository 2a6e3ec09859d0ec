"""Reads a run's settings from config files, flags, `--set` and Python keywords, and merges them."""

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
from gamesenv.core.system import command_lines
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
    """Yield `value` if it is a string, or the strings in it if it is a list."""
    return (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str))


def read_file(path: Path, encoding: str | None = None) -> dict[str, Any]:
    """Return the settings in a TOML file. By default its encoding is detected.

    Raises:
        GamesenvError: If the file is not TOML, or a backslash in it was probably not meant as an escape.
    """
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


def _commands_in(values: Mapping[str, Any]) -> list[str]:
    """Return the names of the settings in `values` that start an outside program."""
    return [name for name in ("opponent", "eval_opponents") if any(map(starts_a_program, _texts(values.get(name))))]


def check_no_stored_command(stored: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """Refuse a run's setting that names an outside program, unless the user gives that setting too."""
    for name in _commands_in(stored):
        if name not in given:
            flag = command_lines.join(["--set", f"{name}={as_text(stored[name])}"])
            raise GamesenvError(f"A run never starts a command by itself. If you trust it, give {flag} again.")


def needed_to_resume(given: Mapping[str, Any], was_resumed: bool) -> dict[str, Any]:
    """Return those of a stopped training's `given` settings that must be given again to continue it in the same way.

    These are the outside programs, and the machine's settings if a resume changed them: the next resume would otherwise
    go back to those that the run started with.
    """
    names = [*_commands_in(given), *(("device", "precision", "threads", "actors") if was_resumed else ())]
    return {name: given[name] for name in names if name in given}


class Config(NamedTuple):
    """The settings that were read from a config file."""

    values: dict[str, Any]
    game: GameReference | None = None
    """The game and its options, if the file is the `config.json` of a run to repeat."""


def read_config_file(
    path: Path, settings_class: type[RunSettings], given: Mapping[str, Any], encoding: str | None
) -> Config:
    """Return the settings in a TOML file, or those of an earlier run, given as its folder or its `config.json`.

    Args:
        path: The file or the folder.
        settings_class: The settings class of the agent to train.
        given: The settings that the user gave directly. A stored setting that starts a program must be among them.
        encoding: The encoding of a TOML file, or None to detect it.

    Raises:
        GamesenvError: If the file cannot be read, or the run cannot be repeated with this agent.
    """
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
    """Return the settings in `file`, overridden by those in `flags`. A flag that is None counts as not given.

    A length of training in the flags, in minutes or in `unit`, replaces either kind of length in the file.

    Raises:
        GamesenvError: If both kinds of length remain.
    """
    given = {name: value for name, value in flags.items() if value is not None}
    lengths = {"minutes", unit}
    replaced = lengths if lengths & given.keys() else set()
    values = {name: value for name, value in file.items() if name not in replaced} | given
    if lengths <= values.keys():
        raise GamesenvError(f"Give minutes or {unit}, not both.")
    return values


def split_assignment(settings_class: type[RunSettings], assignment: str) -> tuple[str, str]:
    """Split the argument of `--set NAME=VALUE` into the name of a known setting and its unparsed value."""
    name, equals, text = assignment.partition("=")
    name = name.strip().replace("-", "_")
    if not equals or not text.strip():
        raise GamesenvError(f"Write --set as NAME=VALUE, like learning_rate=0.001; got {short_repr(assignment)}.")
    if name not in settings_class.model_fields:
        raise unknown_name("setting", name, settings_class.model_fields)
    return name, text.strip()


def listed(text: str) -> list[Any]:
    """Split comma-separated text into strings, and into lists where it has brackets, as in YAML's flow style."""
    with suppress(yaml.YAMLError, RecursionError):
        return list(yaml.load(f"[{text}]", yaml.BaseLoader))  # This loader makes nothing but texts and collections.
    return [text]


def typed(settings_class: type[RunSettings], name: str, written: Any) -> Any:
    """Convert an item from `listed` to the type of the setting `name`.

    An item that cannot be converted is returned unchanged, so that the settings' validation refuses it by name.
    """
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
    """Parse one value of the setting `name`. A list may omit its brackets, and a string may hold commas."""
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
    """Split a call's keywords into storable settings and the user's objects. Strings are parsed as after `--set`.

    Raises:
        GamesenvError: If an object is given for a setting that does not take one.
    """
    values, objects = user_code.with_names(given)
    for name in objects.keys() - settings_class.own_code:
        raise GamesenvError(f"{name} cannot be {short_repr(given[name])} here, since a run could not store it.")
    values = {name: _plain(value) for name, value in values.items()}
    for name, value in values.items():
        if isinstance(value, str) and name in settings_class.model_fields and not _takes_text(settings_class, name):
            values[name] = parse_value(settings_class, name, value)
    return values, objects


def as_text(value: Any) -> str:
    """Return a setting's value as the text that `--set` would take for it. A list quotes the items that need it."""
    if isinstance(value, list):
        items = (json.dumps(each) if listed(as_text(each)) != [as_text(each)] else as_text(each) for each in value)
        return f"[{','.join(items)}]"
    return value if isinstance(value, str) else json.dumps(value)
