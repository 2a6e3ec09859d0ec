"""Makes a `Player` from a spec: a name such as "greedy", a run folder, or a user's object."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from gamesenv.core.errors import GamesenvError, short_repr, unknown_name
from gamesenv.core.game import Game
from gamesenv.core.hooks import from_agents
from gamesenv.core.seeding import Seed, make_rng
from gamesenv.games.catalog import as_game
from gamesenv.players.adapters import ActorPlayer, FunctionPlayer, Mixture
from gamesenv.players.base import Player
from gamesenv.players.baselines import AlphaBetaPlayer, MCTSPlayer, RandomPlayer
from gamesenv.players.gtp import GTPPlayer
from gamesenv.players.levels import level_player
from gamesenv.players.models import ModelPlayer, with_memory_if_needed
from gamesenv.players.nboard import NBoardPlayer
from gamesenv.players.openspiel_bots import BotPlayer, is_bot
from gamesenv.players.perfect import PerfectPlayer


def _number(text: str) -> Any:
    """Return the text as an int if it is one.

    Other text is returned unchanged, so that the player's error can name it.
    """
    return int(text) if text.isdecimal() and len(text) < 20 else text


_BUILT_IN: dict[str, Callable[[Game, str], Player]] = {
    "random": lambda game, _: RandomPlayer(),
    "greedy": lambda game, _: AlphaBetaPlayer(game, 1),
    "alphabeta:DEPTH": lambda game, depth: AlphaBetaPlayer(game, _number(depth)),
    "mcts:SIMULATIONS": lambda game, simulations: MCTSPlayer(game, _number(simulations)),
    "perfect": lambda game, _: PerfectPlayer(game),
    "level:1-8": lambda game, number: level_player(
        game, _number(number), partial(_pretrained, game) if pretrained_run(game) else None
    ),
    "gtp:COMMAND": GTPPlayer,
    "nboard:COMMAND": NBoardPlayer,
}


def starts_a_program(spec: str) -> bool:
    """Return whether a spec runs an outside command. Such a spec must never be used if it comes from a stored file."""
    kind, colon, _ = spec.partition(":")
    return f"{kind}{colon}COMMAND" in _BUILT_IN


def _effort(text: str) -> dict[str, Any]:
    """Parse the text after a spec's "@" into the `seconds` or `simulations` keyword of a searching player."""
    if timed := re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+)(ms|s)", text):
        return {"seconds": float(timed[1]) / (1000 if timed[2] == "ms" else 1)}
    if not text.isdecimal():
        raise GamesenvError(
            f"After @, the simulations must be a whole number, like @400, or a time, like @100ms or @2s, "
            f"or a run's earlier weights, like @step:5000; got {short_repr(text)}."
        )
    return {"simulations": _number(text)}


def _from_run(
    path: Path, game: Game, effort: str | None = None, steps: int | None = None, code: Mapping[str, Any] | None = None
) -> Player:
    loaded: Player = from_agents("load_player")(
        path, game, {} if effort is None else _effort(effort), steps, code or {}
    )
    return loaded


def pretrained_run(game: Game) -> Path | None:
    """Return the folder of the packaged weights that fit this game, or None if there are none."""
    folder: Path | None = from_agents("pretrained_run")(game)
    return folder


def _pretrained(game: Game, effort: str | None) -> Player:
    loaded: Player = from_agents("load_player")(None, game, {} if effort is None else _effort(effort))
    return loaded


def _split_effort(spec: str) -> tuple[str, str | None]:
    """Split FOLDER@EFFORT. A folder whose own name holds an "@" is taken whole."""
    folder, at, effort = spec.rpartition("@")
    # Unlike Path.exists, this never raises on an odd name.
    if at and os.path.exists(folder) and not os.path.exists(spec):  # noqa: PTH110
        return folder, effort
    return spec, None


def is_baseline(spec: str) -> bool:
    """Return whether a spec is `random`, `greedy`, `alphabeta:N` or `mcts:N`, or several of them joined by "+"."""
    return all(re.fullmatch(r"random|greedy|(alphabeta|mcts):[0-9]+", part) for part in spec.split("+"))


def _from_text(spec: str, game: Game) -> Player:
    if "+" in spec and is_baseline(spec):
        return Mixture(player(part, game) for part in spec.split("+"))
    kind, colon, argument = spec.partition(":")
    for form, build in _BUILT_IN.items():
        if form.partition(":")[:2] == (kind, colon):
            return build(game, argument)
    name, at, suffix = spec.partition("@")
    if name == "pretrained" and "/" not in spec:
        return _pretrained(game, suffix if at else None)
    if (earlier := re.fullmatch(r"(.+)@step:(\d{1,18})(?:@(.*))?", spec)) and not os.path.exists(spec):  # noqa: PTH110
        return _from_run(Path(earlier[1]), game, earlier[3], int(earlier[2]))
    folder, effort = _split_effort(spec)
    if "/" in folder or os.sep in folder or any(map(os.path.exists, (folder, f"{folder}.zip"))):
        return _from_run(Path(folder), game, effort)
    raise unknown_name("player", spec, [*_BUILT_IN, "pretrained", "a run folder"])


def _make_player(spec: Any, game: Game) -> Player:
    if isinstance(spec, Player):
        return spec.for_game(game)
    if isinstance(spec, str | os.PathLike):
        code = getattr(spec, "code", None)  # A path that `train` or `sweep` returned carries the user's objects.
        made = _from_text(spec, game) if isinstance(spec, str) else _from_run(Path(spec), game, code=code)
        made.name = os.fspath(spec)
        return made
    if isinstance(spec, list | tuple):
        return Mixture(player(member, game) for member in spec)
    if is_bot(spec):
        return BotPlayer(game, dict.fromkeys(range(game.num_players), spec))
    if isinstance(spec, dict) and spec and all(map(is_bot, spec.values())):
        return BotPlayer(game, spec)
    if hasattr(spec, "predict"):
        return with_memory_if_needed(ModelPlayer(game, spec))
    if hasattr(spec, "act"):
        return ActorPlayer(spec)
    if callable(spec):
        return FunctionPlayer(spec)
    raise GamesenvError(
        f"A player is a spec, a run folder, a Player, a model, a function or a list; got {short_repr(spec)}."
    )


def player(spec: Any, game: Game | str, seed: Seed = None) -> Player:
    """Make a `Player` for a game.

    Args:
        spec: A name such as "greedy" or "mcts:200", a run folder, anything with SB3's `predict`, a function
            from the Dict observation to an action, or a list of these to draw from for each game.
            A `Player` is returned as it is. For a game from OpenSpiel, it may also be a `pyspiel.Bot`, or a dict
            with a bot for each seat.
        game: A game, or its name.
        seed: The seed of the new player's random choices.

    Returns:
        The player.

    Raises:
        GamesenvError: If the spec is unknown, or does not fit the game.

    Examples:
        >>> state = gamesenv.load("Stones-21").replay("2")
        >>> gamesenv.player("perfect", "Stones-21").act(state)
        1
    """
    made = _make_player(spec, as_game(game).public)
    if made is not spec:
        made.rng = make_rng(seed)
    return made


@contextmanager
def open_players(specs: Sequence[Any], game: Game) -> Iterator[list[Player]]:
    """Yield a player for each spec, and afterwards close those that were made here. The caller's own stay open."""
    with ExitStack() as stack:
        players = []
        for spec in specs:
            players.append(player(spec, game))
            if players[-1] is not spec:
                stack.callback(players[-1].close)
        yield players
