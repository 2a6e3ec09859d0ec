"""`evaluate`: one player's results against one opponent."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np

from gamesenv.arena import intervals, openings
from gamesenv.arena.matches import BATCH, MAX_GAMES, play_games
from gamesenv.core.drawing import display
from gamesenv.core.errors import checked_int
from gamesenv.core.game import Game, State
from gamesenv.core.game.verdicts import verdicts
from gamesenv.core.seeding import Seed, make_rng
from gamesenv.core.simulator.rows import Floats, Ints
from gamesenv.games.catalog import as_game
from gamesenv.players.specs import open_players

_FEW_GAMES = 30
COLUMNS = ("Wins", "Draws", "Losses", "Distinct", "Mean return", "95% interval", "Illegal moves")


@dataclass(frozen=True)
class Evaluation:
    """A player's results against one opponent, as `evaluate` returns them.

    Attributes:
        games: The number of games played.
        wins: The number of games in which the player's return was above the mean of all seats' returns.
        draws: The number of games in which the player's return equalled that mean.
        losses: The number of games in which the player's return was below that mean.
        mean_return: The player's mean return, from -1 to 1. Higher is better.
        standard_error: The standard deviation that `mean_return` would have over seeds.
        by_seat: The mean return from each seat, or NaN for a seat that the player never took.
        illegal_moves: The number of games that the player lost by an illegal action.
        distinct_games: The number of games that differ in their moves or in the player's seat.
        mean_return_low: The lower end of the 95% confidence interval of `mean_return`. Near -1 and 1 the interval is
            far from symmetric, so use it and not a multiple of `standard_error`.
        mean_return_high: The upper end of that interval.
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
    mean_return_low: float = -1.0
    mean_return_high: float = 1.0

    def cells(self) -> list[object]:
        """Return these results as a table row whose headings are `COLUMNS`."""
        mean_return = f"{self.mean_return:+.3f}", f"{self.mean_return_low:+.3f} to {self.mean_return_high:+.3f}"
        return [self.wins, self.draws, self.losses, self.distinct_games, *mean_return, self.illegal_moves]

    def _repr_html_(self) -> str:
        return display.table(COLUMNS, [self.cells()])


def _residuals(returns: Floats, seats: Ints) -> Floats:
    """Return each game's return minus the mean of its seat. Seats are taken in turn, so their gap adds no variance."""
    games_by_seat = np.bincount(seats)
    seat_means = np.bincount(seats, returns) / np.maximum(games_by_seat, 1)
    residuals: Floats = returns - (seat_means[seats] if games_by_seat.max() > 1 else returns.mean())
    return residuals


def _independent_games(returns: Floats, seats: Ints, groups: Ints) -> float:
    """Return the effective sample size: the number of independent wins and losses that give the same precision."""
    chances = np.full(len(returns), (returns.mean() + 1) / 2)
    residuals = _residuals(returns, seats) / 2
    fitted = len(np.unique(seats))
    return len(returns) / intervals.design_effect(residuals, chances, np.ones(len(returns)), groups, fitted)


def _standard_error(returns: Floats, seats: Ints, groups: Ints) -> float:
    """Return the standard error of the mean return. Games of one group share an opening.

    One win and one loss are added, after Agresti and Coull: without them, two won games would give an error of zero.
    """
    by_group = np.bincount(groups, _residuals(returns, seats))
    added = 2 + 2 * returns.mean() ** 2
    return math.sqrt(np.square(by_group).sum() + added) / (len(returns) + 2)


def _starts(game: Game, chosen: openings.Choice | None, seats: int, rng: np.random.Generator) -> Iterator[State]:
    """Return an endless iterator of start states, which repeats each opening once for each of the player's seats."""
    if chosen is None:
        return (game.new(rng) for _ in count())
    return (opening.state for opening in chosen.openings for _ in range(seats))


def measure(
    player: Any,
    game: Game,
    opponent: Any,
    games: int,
    seed: Seed = 0,
    seat: int | None = None,
    opening_plies: int | None = 0,
    chosen: openings.Choice | None = None,
) -> Evaluation:
    """Evaluate a player as `evaluate` does, but without warning about repeated games.

    If `chosen` is given, its openings are used and `opening_plies` is ignored.
    """
    rng = make_rng(seed)
    all_seats = range(game.num_players)
    seats = all_seats if seat is None else [checked_int("The seat", seat, 0, game.num_players - 1)]
    games = checked_int("The number of games", games, len(seats), MAX_GAMES)
    our_seats = np.resize(seats, games)
    ends = np.zeros((games, game.num_players))
    illegal = 0
    first_of_each: dict[int, int] = {}
    with open_players([player, opponent], game) as (ours, theirs):
        are_deterministic = ours.is_deterministic and theirs.is_deterministic
        if chosen is None and opening_plies != 0:
            chosen = openings.choose(game, opening_plies, math.ceil(games / len(seats)), rng.spawn(1)[0])
        starts = _starts(game, chosen, len(seats), rng)
        for first in range(0, games, BATCH):
            batch = our_seats[first : first + BATCH].tolist()
            seatings = [[ours if each == own else theirs for each in all_seats] for own in batch]
            finished = play_games(list(islice(starts, len(batch))), seatings, rng)
            for number, (own, played) in enumerate(zip(batch, finished, strict=True), start=first):
                ends[number] = played.state.returns
                illegal += played.offender == own
                first_of_each.setdefault(hash((own, played.state.history, played.state.public())), number)
    returns = ends[np.arange(games), our_seats]
    results = verdicts(ends)[np.arange(games), our_seats]
    groups = np.array([chosen.group(number // len(seats)) if chosen else number for number in range(games)])
    # Repeated games add no information if both players are deterministic, or if each seat only ever played one game.
    must_repeat = are_deterministic or len(first_of_each) == len(seats)
    evidence = np.array(list(first_of_each.values()) if must_repeat else range(games))
    independent_games = _independent_games(returns[evidence], our_seats[evidence], groups[evidence])
    low, high = intervals.return_interval(float(returns.mean()), independent_games)
    return Evaluation(
        games=games,
        wins=int(np.sum(results > 0)),
        draws=int(np.sum(results == 0)),
        losses=int(np.sum(results < 0)),
        mean_return=float(returns.mean()),
        standard_error=_standard_error(returns[evidence], our_seats[evidence], groups[evidence]),
        by_seat=tuple(float(returns[our_seats == each].mean()) if each in seats else math.nan for each in all_seats),
        illegal_moves=illegal,
        distinct_games=len(first_of_each),
        mean_return_low=low,
        mean_return_high=high,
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

    Deterministic players repeat the same few games from the usual start. A warning is given if few games are distinct.

    Args:
        player: The player to measure, as anything that `gamesenv.player` takes.
        game: A game, or its name.
        opponent: The opponent, as anything that `gamesenv.player` takes.
        games: The number of games to play.
        seat: The player's seat. By default the player takes each seat in turn.
        opening_plies: The number of random moves that start each game, or None for the arena's balanced openings.
        seed: The random seed. The same seed gives the same games.

    Returns:
        The results, from the point of view of `player`.

    Raises:
        GamesenvError: If a player or the game is unknown, or a number is out of range.

    Examples:
        >>> gamesenv.evaluate("perfect", "Counting-30", "perfect", games=10).by_seat
        (1.0, -1.0)
    """
    result = measure(player, as_game(game), opponent, games, seed, seat, opening_plies)
    if result.distinct_games < min(_FEW_GAMES, result.games / 2):
        warnings.warn(
            f"Only {result.distinct_games} of {result.games:,} games were distinct, so the result is unreliable. "
            "To vary the games, raise opening_plies, which is the number of random moves that begin each game.",
            stacklevel=2,
        )
    return result
