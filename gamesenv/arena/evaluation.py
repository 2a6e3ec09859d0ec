"""`evaluate`: one player's results against one opponent."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np

from gamesenv.arena import openings
from gamesenv.arena.matches import BATCH, MAX_GAMES, play_games
from gamesenv.core.errors import checked_int
from gamesenv.core.game import Game, State
from gamesenv.core.rows import Floats
from gamesenv.core.seeding import Seed, make_rng
from gamesenv.games.catalog import as_game
from gamesenv.players.specs import open_players

_FEW_GAMES = 30


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` returns.

    Attributes:
        games: The games played.
        wins: Games with a return above zero.
        draws: Games with a return of zero.
        losses: Games with a return below zero.
        mean_return: From -1 to 1.
        standard_error: Of `mean_return`, as if only the distinct games had been played, and one more win and loss.
        by_seat: The mean return from each seat; NaN for a seat that the player never took.
        illegal_moves: Games that the player lost by an illegal action.
        distinct_games: Games that differ in their moves or in the player's seat.
    """

    games: int
    wins: int
    draws: int
    losses: int
    mean_return: float
    standard_error: float
    by_seat: tuple[float, ...]
    illegal_moves: int
    distinct_games: int = 0


def _standard_error(returns: Floats, distinct: int) -> float:
    """The added win and loss are Agresti and Coull's: without them, two games that are both won would be certainty."""
    size = distinct + 2
    mean = distinct * returns.mean() / size
    mean_square = (distinct * np.square(returns).mean() + 2) / size
    return math.sqrt((mean_square - mean**2) / size)


def _starts(game: Game, opening_plies: int | None, games: int, seats: int, rng: np.random.Generator) -> Iterator[State]:
    """An opening is played once from each of the player's seats."""
    if opening_plies == 0:
        return (game.new(rng) for _ in count())
    chosen = openings.choose(game, opening_plies, math.ceil(games / seats), rng.spawn(1)[0])
    return (opening.state for opening in chosen.openings for _ in range(seats))


def measure(
    player: Any,
    game: Game,
    opponent: Any,
    games: int,
    seed: Seed = 0,
    seat: int | None = None,
    opening_plies: int | None = 0,
) -> Evaluation:
    """`evaluate`, without its warning."""
    rng = make_rng(seed)
    all_seats = range(game.num_players)
    seats = all_seats if seat is None else [checked_int("The seat", seat, 0, game.num_players - 1)]
    games = checked_int("The number of games", games, len(seats), MAX_GAMES)
    our_seats = np.resize(seats, games)
    returns = np.zeros(games)
    illegal = 0
    distinct = set()
    with open_players([player, opponent], game) as (ours, theirs):
        starts = _starts(game, opening_plies, games, len(seats), rng)
        for first in range(0, games, BATCH):
            batch = our_seats[first : first + BATCH].tolist()
            seatings = [[ours if each == own else theirs for each in all_seats] for own in batch]
            results = play_games(list(islice(starts, len(batch))), seatings, rng)
            for number, (own, played) in enumerate(zip(batch, results, strict=True), start=first):
                returns[number] = played.state.returns[own]
                illegal += played.offender == own
                distinct.add(hash((own, played.state.history, played.state.public())))
    return Evaluation(
        games=games,
        wins=int(np.sum(returns > 0)),
        draws=int(np.sum(returns == 0)),
        losses=int(np.sum(returns < 0)),
        mean_return=float(returns.mean()),
        standard_error=_standard_error(returns, len(distinct)),
        by_seat=tuple(float(returns[our_seats == each].mean()) if each in seats else math.nan for each in all_seats),
        illegal_moves=illegal,
        distinct_games=len(distinct),
    )


def evaluate(
    player: Any,
    game: Game | str,
    opponent: Any = "random",
    *,
    games: int = 1000,
    seat: int | None = None,
    opening_plies: int | None = 0,
    seed: Seed = 0,
) -> Evaluation:
    """Measure a player against one opponent, who takes all the other seats.

    Deterministic players repeat the same few games from the usual start. It warns of that.

    Args:
        player: Anything that `gamesenv.player` takes.
        game: A game, or its name.
        opponent: Likewise a player.
        games: How many games to play.
        seat: The player's. By default it takes each in turn.
        opening_plies: Start after so many random moves, or with None from the arena's level openings.
        seed: The same seed gives the same games.

    Examples:
        >>> gamesenv.evaluate("perfect", "Counting-30", "perfect", games=10).by_seat
        (1.0, -1.0)
    """
    result = measure(player, as_game(game), opponent, games, seed, seat, opening_plies)
    if result.distinct_games < min(_FEW_GAMES, result.games / 2):
        advice = "Give opening_plies=None for the arena's openings." if opening_plies == 0 else "Try longer openings."
        warnings.warn(
            f"Only {result.distinct_games} of {result.games:,} games were distinct, which says little. {advice}",
            stacklevel=2,
        )
    return result
