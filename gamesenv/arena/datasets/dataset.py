"""`dataset`: builds the arrays of a data set, and writes them to a .npz file."""

import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from gamesenv.arena import openings
from gamesenv.arena.datasets.labels import Labeller, Labels, Part, Repeats
from gamesenv.arena.datasets.sources import GAMES_A_BATCH, Trajectory, played_games, recorded_games
from gamesenv.arena.matches import MAX_GAMES
from gamesenv.core.errors import GamesenvError, checked_int, unknown_name
from gamesenv.core.game import Game
from gamesenv.core.game.openings import MAX_PLIES
from gamesenv.core.game.trials import require_fair_search
from gamesenv.core.seeding import Seed, make_rng
from gamesenv.core.system.file_locks import claimed
from gamesenv.core.system.files import write_atomically
from gamesenv.games.catalog import as_game
from gamesenv.players.specs import open_players
from gamesenv.records import reader

FORMAT = 1
MAX_BYTES = 8_000_000_000
Arrays = dict[str, NDArray[Any]]


def _empty_arrays(game: Game, count: int) -> Arrays:
    return {
        "observations": np.empty((count, *game.observation_shape), np.float32),
        "action_masks": np.empty((count, game.num_actions), np.int8),
        "actions": np.empty(count, np.int64),
        "policies": np.zeros((count, game.num_actions), np.float32),
        "values": np.empty(count, np.float32),
        "seats": np.empty(count, np.int64),
        "games": np.empty(count, np.int64),
        "keys": np.empty(count, np.uint64),
    }


def _assembled(game: Game, parts: list[Part]) -> Arrays:
    """Join `parts` into the data set's arrays. The list is emptied along the way, so that no data is held twice."""
    end = sum(len(part.keys) for part in parts)
    arrays = _empty_arrays(game, end)
    while parts:
        part = parts.pop()
        span = slice(end - len(part.keys), end)
        end = span.start
        observations, arrays["action_masks"][span] = game.simulator.observe(part.rows)
        arrays["observations"][span] = observations.reshape(-1, *game.observation_shape)
        arrays["seats"][span] = game.simulator.movers(part.rows)
        for name in ("actions", "values", "games", "keys"):
            arrays[name][span] = getattr(part, name)
        if part.policies is None:
            arrays["policies"][np.arange(span.start, span.stop), part.actions] = 1
        else:
            arrays["policies"][span] = part.policies
    return arrays


def _collect(
    game: Game, games: Iterator[Trajectory], labeller: Labeller, progress: Callable[[int, int], None]
) -> list[Part]:
    most_positions = MAX_BYTES // sum(array.nbytes for array in _empty_arrays(game, 1).values())
    parts = []
    done = 0
    positions = 0
    while batch := list(islice(games, GAMES_A_BATCH)):
        if part := labeller.part(batch, done):
            parts.append(part)
            positions += len(part.keys)
        done += len(batch)
        if positions > most_positions:
            raise GamesenvError(
                f"After {done:,} games the arrays pass the limit of {MAX_BYTES / 1e9:g} GB, which is "
                f"{most_positions:,} positions of {game}. Write several files, each with its own seed."
            )
        progress(done, positions)
    return parts


def _write(path: Path, game: Game, arrays: Arrays) -> None:
    contents: dict[str, Any] = {**arrays, "format": FORMAT, "game": str(game.public)}
    write_atomically(path, lambda file: np.savez(file, **contents))


def dataset(
    game: Game | str,
    player: Any = None,
    *,
    games: int | None = None,
    records: reader.Source | None = None,
    labels: Labels = "outcome",
    repeats: Repeats = "drop-symmetric",
    opening_plies: int | None = None,
    out: str | os.PathLike[str] | None = None,
    seed: Seed = 0,
    encoding: str | None = None,
    column: str | int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Arrays:
    """Make a data set of labelled positions, of up to 8 GB.

    Args:
        game: A game, or its name.
        player: The player that fills every seat, or that searches the positions of `records`. It can be anything that
            `gamesenv.player` takes.
        games: The number of games to play, or the most to take from `records`.
        records: A file of games, in any form that `read_records` takes.
        labels: "outcome" gives the move that was played and the mover's final return. "search" gives the player's
            search policy and that return. "solver" gives all optimal moves and the exact value; in a large game it
            keeps only the endgames.
        repeats: "drop-symmetric" keeps only the first of positions that are equal up to symmetry, so that no position
            can be in both a training and a test split. "drop" keeps only the first of equal positions, and "keep" keeps
            all.
        opening_plies: The largest number of random moves that start each played game. They are not in the data set. The
            default is twice the length of the arena's openings.
        out: The path of a new .npz file to write the arrays to.
        seed: The random seed. The same seed gives the same data set.
        encoding: The text encoding of `records`, as for `read_records`.
        column: The column of `records` that holds the moves, as for `read_records`.
        progress: A function that is called with the numbers of games and of positions so far.

    Returns:
        A dictionary of arrays with one row for each position: `observations`, `action_masks`, `actions`, `policies`,
        `values` (from the mover's point of view), `seats` (the mover), `games` (the number of the position's game) and
        `keys` (a hash that is equal for equal positions).

    Raises:
        GamesenvError: If an argument is invalid, no position can be labelled, or the arrays exceed the size limit.

    Examples:
        >>> arrays = gamesenv.dataset("Stones-21", "random", games=200, labels="solver")
        >>> arrays["policies"].shape
        (21, 3)
    """
    game = as_game(game)
    rng = make_rng(seed)
    for name, value, choices in (("labels", labels, Labels), ("repeats", repeats, Repeats)):
        if value not in get_args(choices):
            raise unknown_name(f"value for {name}", value, get_args(choices))
    if records is None and (player is None or games is None):
        raise GamesenvError("A data set needs a player and a number of games, or a file of records.")
    if games is not None:
        games = checked_int("The number of games", games, 1, MAX_GAMES)
    if labels == "solver":
        require_fair_search(game, "The solver")
    if out is not None and Path(out).suffix != ".npz":
        raise GamesenvError(f"A data set goes into a new file whose name ends in .npz, got {out}.")

    claim = nullcontext() if out is None else claimed(Path(out), "--out")
    with claim, open_players([] if player is None else [player], game) as players:
        ready = players[0] if players else None
        if labels == "search" and not hasattr(ready, "search_policies"):
            raise GamesenvError(f"Search labels need a player that searches, like pretrained or mcts:200; got {ready}.")
        if records is not None:
            entries = reader.read_records(records, game, encoding=encoding, column=column)
            source = recorded_games(game, islice(entries, games), needs_outcome=labels != "solver")
        else:
            assert ready is not None
            assert games is not None
            plies = 2 * openings.default_plies(game) if opening_plies is None else opening_plies
            plies = checked_int("opening_plies", plies, 0, MAX_PLIES)
            source = played_games(game, ready, games, plies, labels == "search", rng)
        labeller = Labeller(game, labels, repeats, ready, rng)
        parts = _collect(game, source, labeller, progress or (lambda games, positions: None))
        if not parts:
            raise GamesenvError(f"No position of {game} was found that can have {labels} labels.")
        arrays = _assembled(game, parts)
        if out is not None:
            _write(Path(out), game, arrays)
    return arrays
