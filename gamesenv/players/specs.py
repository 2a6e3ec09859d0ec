"""From a spec such as "greedy", a run folder or a user's object to a `Player`."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from gamesenv.errors import GamesenvError, quoted, unknown
from gamesenv.games.catalog import as_game
from gamesenv.games.game import Game, Seed, generator
from gamesenv.players.adapters import ActorPlayer, FunctionPlayer, Mixture, ModelPlayer
from gamesenv.players.base import Player
from gamesenv.players.baselines import AlphaBetaPlayer, MCTSPlayer, RandomPlayer
from gamesenv.players.gtp import GTPPlayer
from gamesenv.players.perfect import PerfectPlayer


def _number(text: str) -> Any:
    """The text as an int if it is one; otherwise as it is, for the player to refuse by name."""
    return int(text) if text.isdecimal() and len(text) < 20 else text


_BUILT_IN: dict[str, Callable[[Game, str], Player]] = {
    "random": lambda game, _: RandomPlayer(),
    "greedy": lambda game, _: AlphaBetaPlayer(game, 1),
    "alphabeta:DEPTH": lambda game, depth: AlphaBetaPlayer(game, _number(depth)),
    "mcts:SIMULATIONS": lambda game, simulations: MCTSPlayer(game, _number(simulations)),
    "perfect": lambda game, _: PerfectPlayer(game),
    "gtp:COMMAND": GTPPlayer,
}


def _from_agents(name: str) -> Any:
    """The suite does not import the agents, which need torch: they announce themselves by entry points."""
    for entry in entry_points(group="gamesenv.agents", name=name):
        return entry.load()
    raise GamesenvError("Trained agents need gamesenv to be installed, and up to date. Run `pip install .` first.")


def _from_run(path: Path, game: Game, simulations: int | None = None) -> Player:
    loaded: Player = _from_agents("run")(path, game, simulations)
    return loaded


def pretrained_run(game: Game) -> Path | None:
    """The folder of the weights that come with the package, if there are any for this game and its options."""
    folder: Path | None = _from_agents("pretrained")(game)
    return folder


def _pretrained(game: Game, simulations: Any) -> Player:
    if (folder := pretrained_run(game)) is None:
        raise GamesenvError(
            f"There is no pretrained player for {game}, only for gamesenv's own ids with their default options. "
            "Use mcts:1000, or train one."
        )
    return _from_run(folder, game, simulations)


def _from_text(spec: str, game: Game) -> Player:
    kind, colon, argument = spec.partition(":")
    for form, build in _BUILT_IN.items():
        if form.partition(":")[:2] == (kind, colon):
            return build(game, argument)
    if spec.partition("@")[0] == "pretrained" and "/" not in spec:
        return _pretrained(game, _number(spec.partition("@")[2]) if "@" in spec else None)
    exists = os.path.exists  # Unlike Path's, it never raises.
    folder, at, count = spec.rpartition("@")
    if not at or exists(spec) or not exists(folder):
        folder = spec
    if folder and (exists(folder) or "/" in folder or os.sep in folder):
        return _from_run(Path(folder), game, None if folder == spec else _number(count))
    raise unknown("player", spec, [*_BUILT_IN, "pretrained", "a run folder"])


def player(spec: Any, game: Game | str, seed: Seed = None) -> Player:
    """A player for `game`.

    `spec` is a name such as "greedy", a run folder, a `Player` (returned as it is), anything with SB3's
    `predict`, a function of the Dict observation, or a list of these to draw from for each game.
    """
    game = as_game(game).public
    if isinstance(spec, Player):
        if getattr(spec, "game", game).public != game:
            raise GamesenvError(f"The player {spec} was made for {vars(spec)['game']}, not for {game}.")
        return spec
    made: Player
    if isinstance(spec, str | os.PathLike):
        made = _from_text(spec, game) if isinstance(spec, str) else _from_run(Path(spec), game)
        made.name = os.fspath(spec)
    elif isinstance(spec, list | tuple):
        made = Mixture(player(member, game) for member in spec)
    elif hasattr(spec, "predict"):
        made = ModelPlayer(game, spec)
    elif hasattr(spec, "act"):
        made = ActorPlayer(spec)
    elif callable(spec):
        made = FunctionPlayer(spec)
    else:
        raise GamesenvError(
            f"A player is a spec, a run folder, a Player, a model, a function or a list; got {quoted(spec)}."
        )
    made.rng = generator(seed)
    return made


@contextmanager
def borrowed(specs: Sequence[Any], game: Game) -> Iterator[list[Player]]:
    """Players for the specs. Those made here are closed afterwards; a caller's own are left open."""
    with ExitStack() as stack:
        players = []
        for spec in specs:
            players.append(player(spec, game))
            if players[-1] is not spec:
                stack.callback(players[-1].close)
        yield players
