"""The names and ids of OpenSpiel's games, and the loading of a game by name.

A name may come from a stored run, a record or a web page, so it is never passed to OpenSpiel as text. It is parsed
here, and may hold only numbers, flags and the few text parameters that are known not to name a file.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import numpy as np

from gamesenv.core.errors import GamesenvError, short_repr, unknown_name
from gamesenv.core.simulator.move_log import MOST_ENTRIES
from gamesenv.games.openspiel.requirements import (
    check_supported,
    import_pyspiel,
    refusal,
    setting_up,
    unsupported_feature,
)

NAME_PREFIX = "openspiel:"
ID_PREFIX = "openspiel-"
Parameters = dict[str, Any]
"""A game's parameters as OpenSpiel takes them. "name" holds the game's name, and "game" those of a wrapped game."""

WRAPPERS = ("misere", "start_at", "zerosum")
"""The games that change another game, and whose registered type therefore says nothing about the result."""
_NUMBER_LIST = r"[0-9]{1,6}(;[0-9]{1,6})*"
_TEXT_PARAMETERS = {
    ("backgammon", "scoring_type"): r"[a-z_]+",
    ("hex", "string_rep"): r"[a-z_]+",
    ("nim", "pile_sizes"): _NUMBER_LIST,
    ("start_at", "history"): _NUMBER_LIST,
}
"""The pattern of each text parameter that a name may set."""
_LONGEST_NAME = 200
"""The length limit of a name, which keeps the name of a run folder within what file systems allow."""
_MOST_DIMENSIONS = 8
_NAME = re.compile(r"(\w+)(?:\((.*)\))?", re.ASCII)
_PARAMETER = re.compile(r"(\w+)=([^,()]*(?:\(.*\))?)(?:,|$)", re.ASCII)
_PARAMETER_OF_AN_ID = re.compile(r"-(\w+)-(-?[\w.]+)", re.ASCII)


@cache
def _find_type(name: str) -> Any:
    """Return the registered `pyspiel.GameType` of this name. Raise `GamesenvError` if it is unknown or refused."""
    types = {game_type.short_name: game_type for game_type in import_pyspiel().registered_games()}
    if name not in types:
        raise unknown_name("OpenSpiel game", name, sorted(n for n in types if not unsupported_feature(types[n])))
    specification = types[name].parameter_specification
    if name in WRAPPERS:
        return types[name]
    if "filename" in specification or any(isinstance(default, dict) for default in specification.values()):
        raise GamesenvError(
            f"OpenSpiel's {name} is made from a file or another game, so it cannot be loaded by name. Load it with "
            "pyspiel, and pass the result to gamesenv.from_openspiel."
        )
    if reason := unsupported_feature(types[name]):
        raise refusal(name, reason)
    return types[name]


def _split_name(text: str) -> Parameters:
    """Split text such as "go(komi=6.5)" into parameters whose values are still text."""
    match = _NAME.fullmatch(text)
    if match is None or _PARAMETER.sub("", match[2] or ""):
        _find_type(text.partition("(")[0])  # An unknown or refused game is the more useful error.
        raise GamesenvError(f"Write an OpenSpiel game like breakthrough(rows=6,columns=6); got {short_repr(text)}.")
    return {**dict(_PARAMETER.findall(match[2] or "")), "name": match[1]}


def _split_id(text: str) -> Parameters:
    """Split an id without its prefix and version, such as "go-komi-6.5", into parameters whose values are text."""
    own, wraps, wrapped = text.partition("-game-")
    name = own.partition("-")[0]
    if _PARAMETER_OF_AN_ID.sub("", own) != name:
        raise GamesenvError(f"{short_repr(ID_PREFIX + text)} is not the id of an OpenSpiel game.")
    parameters: Parameters = {
        key: value.replace(".", ";") if (name, key) in _TEXT_PARAMETERS else value
        for key, value in _PARAMETER_OF_AN_ID.findall(own)
    }
    return parameters | {"name": name} | ({"game": _split_id(wrapped)} if wraps else {})


def _checked_value(name: str, key: str, value: Any, default: Any) -> Any:
    """Convert a parameter's value, which may be text, to the type of its default."""
    if isinstance(default, dict):
        return _checked(value if isinstance(value, dict) else _split_name(str(value)))
    text = str(value)
    convert: Callable[[str], Any]
    if isinstance(default, bool):
        wanted, pattern, convert = "True or False", "(?i)true|false", lambda text: text.lower() == "true"
    elif isinstance(default, int):
        wanted, pattern, convert = "a whole number from 0 to 999,999", "[0-9]{1,6}", int
    elif isinstance(default, float):
        wanted, pattern, convert = "a decimal number", r"-?[0-9]{1,9}(\.[0-9]+)?", float
    elif (name, key) in _TEXT_PARAMETERS:
        wanted, pattern, convert = f"text like {default or '4;0'!r}", _TEXT_PARAMETERS[name, key], str
    else:
        raise GamesenvError(
            f"A name cannot set the text parameter {key} of OpenSpiel's {name}, because text may name a file. Load the "
            "game with pyspiel, and pass the result to gamesenv.from_openspiel."
        )
    if not re.fullmatch(pattern, text):
        raise GamesenvError(f"OpenSpiel's {name} needs {key} to be {wanted}, got {short_repr(value)}.")
    return convert(text)


def _checked(given: Mapping[str, Any]) -> Parameters:
    name = str(given.get("name"))
    specification = _find_type(name).parameter_specification
    parameters = {"name": name}
    for key in sorted(given.keys() - {"name"}):
        if key not in specification:
            raise unknown_name(f"{name} parameter", key, specification)
        parameters[key] = _checked_value(name, key, given[key], specification[key])
    if name in WRAPPERS and (missing := sorted(specification.keys() - given.keys())):
        raise GamesenvError(f"OpenSpiel's {name} needs the parameter {missing[0]}, as in misere(game=tic_tac_toe()).")
    return parameters


def parse(text: str, options: Mapping[str, Any]) -> Parameters:
    """Return the checked parameters for a game's name or id.

    Args:
        text: A name, with or without "openspiel:", or an id without its version.
        options: Parameters that override those in `text`.

    Raises:
        GamesenvError: If the game or a parameter is unknown or refused, or a value has the wrong type.
    """
    if len(text) > 2 * _LONGEST_NAME:
        raise GamesenvError(f"The name of an OpenSpiel game is too long: {short_repr(text)}.")
    if text.startswith(ID_PREFIX):
        given = _split_id(text.removeprefix(ID_PREFIX))
    else:
        given = _split_name("".join(text.removeprefix(NAME_PREFIX).split()))
    if "name" in options:
        raise unknown_name(f"{given['name']} parameter", "name", _find_type(given["name"]).parameter_specification)
    return _checked({**given, **options})


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return to_text(value) if len(value) > 1 else f"{value['name']}()"
    return np.format_float_positional(value, trim="0") if isinstance(value, float) else str(value)


def to_text(parameters: Parameters) -> str:
    """Return the parameters in OpenSpiel's notation, such as "breakthrough(columns=6,rows=6)"."""
    pairs = ",".join(f"{key}={_written(value)}" for key, value in sorted(parameters.items()) if key != "name")
    return f"{parameters['name']}({pairs})" if pairs else parameters["name"]


def to_id(parameters: Parameters) -> str:
    """Return the parameters in a form that suits Gymnasium's ids and file names, such as "go-board_size-9"."""
    words = [parameters["name"]]
    for key in sorted(parameters.keys() - {"name", "game"}):
        words += [key, _written(parameters[key]).replace(";", ".")]
    return "-".join([*words, "game", to_id(parameters["game"])] if "game" in parameters else words)


def _check_before_loading(parameters: Parameters) -> None:
    """Refuse the parameters that OpenSpiel uses unchecked while it loads a game, and could crash or hang on."""
    if parameters["name"] == "gomoku":
        sizes = _find_type("gomoku").parameter_specification | parameters
        if sizes["dims"] > _MOST_DIMENSIONS or sizes["size"] ** sizes["dims"] > MOST_ENTRIES:
            raise GamesenvError(f"The board of OpenSpiel's {to_text(parameters)} is too large. Choose a smaller one.")
    if "game" in parameters:
        wrapped = load_source(parameters["game"])
        state = wrapped.new_initial_state()
        for action in map(int, re.findall("[0-9]+", parameters.get("history", ""))):
            if action not in state.legal_actions():
                raise GamesenvError(f"Action {action} in the history of {to_text(parameters)} is not legal.")
            state.apply_action(action)


def load_source(parameters: Parameters) -> Any:
    """Return the `pyspiel.Game` for what `parse` returned. Raise `GamesenvError` if it is invalid or unsupported."""
    return _loaded(to_text(parameters))


@lru_cache(maxsize=256)  # Some games print a warning each time that they are loaded.
def _loaded(text: str) -> Any:
    parameters = parse(text, {})
    with setting_up(text):
        _check_before_loading(parameters)
        source = import_pyspiel().load_game(parameters["name"], {k: v for k, v in parameters.items() if k != "name"})
        check_supported(source)
    return source


def without_defaults(parameters: Parameters) -> Parameters:
    """Return the parameters without those that make no difference, so that one game has one name.

    OpenSpiel is asked about each one, because a default may depend on other parameters, as Hex's num_rows does on
    board_size.

    Raises:
        GamesenvError: If the parameters are invalid, or if the name would be too long.
    """
    if parameters["name"] in WRAPPERS:
        kept = parameters | {"game": without_defaults(parameters["game"])}
    else:
        kept = _needed(parameters) if len(parameters) > 1 else parameters
    if len(to_text(kept)) > _LONGEST_NAME:
        raise GamesenvError(f"The name of an OpenSpiel game is too long: {short_repr(to_text(kept))}.")
    return kept


def _needed(parameters: Parameters) -> Parameters:
    defaults = _find_type(parameters["name"]).parameter_specification
    in_full = defaults | load_source(parameters).get_parameters()
    kept = parameters
    for key in sorted(parameters.keys() - {"name"}):
        fewer = {other: value for other, value in kept.items() if other != key}
        with suppress(GamesenvError):
            if defaults | load_source(fewer).get_parameters() == in_full:
                kept = fewer
    return kept
