"""All play all, with each random opening played once from every seat."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, islice
from math import comb
from typing import Any, NamedTuple

import numpy as np

from gamesenv.arena.matches import BATCH, MAX_GAMES, play_games
from gamesenv.core import openings
from gamesenv.core.errors import GamesenvError, checked_int
from gamesenv.core.game import Game, State
from gamesenv.core.seeding import Seed, make_rng
from gamesenv.games.catalog import as_game
from gamesenv.players.specs import open_players
from gamesenv.records import pgn

MAX_PLAYERS = 64
_OPENING_DRAWS = 20


@dataclass(frozen=True)
class Standing:
    """One player's results. A win is a return above zero. A player in two seats of a game has two results."""

    player: str
    wins: int
    draws: int
    losses: int
    mean_return: float
    illegal_moves: int
    elo: float
    elo_low: float
    elo_high: float


@dataclass(frozen=True)
class Pairing:
    """How often `player` finished ahead of `opponent`, drew, and finished behind."""

    player: str
    opponent: str
    wins: int
    draws: int
    losses: int


@dataclass(frozen=True)
class Tournament:
    """What `tournament` returns."""

    game: str
    games: int
    distinct_games: int
    """Games that differ in their moves or in who sat where."""
    opening_plies: int
    standings: list[Standing]
    """The highest rating first."""
    pairings: list[Pairing]
    records: list[str]
    """A line of PGN for each game, which `Game.replay` reads."""


class _Matchup(NamedTuple):
    group: int
    seating: tuple[int, ...]
    secret: int
    start: State


def _groupings(players: int, seats: int) -> list[tuple[int, ...]]:
    """Who meets whom. With too few players for the seats, each takes its turn to fill several."""
    if players >= seats:
        return list(combinations(range(players), seats))
    return [group for group in combinations_with_replacement(range(players), seats) if len(set(group)) == players]


def _fair_opening(start: State, plies: int, rng: np.random.Generator) -> State:
    """Drawn again if the mover can win at once: such a game would say nothing about either player."""
    for _ in range(_OPENING_DRAWS if plies else 1):
        state = openings.random_opening(start, plies, rng)
        afters = (after for action in state.legal_actions() for after in state.public().outcomes(action))
        if not any(after.returns[state.mover] > 0 for after in afters):
            break
    return state


def _matchups(game: Game, players: int, rounds: int, plies: int, rng: np.random.Generator) -> Iterator[_Matchup]:
    """Each group of games shares one opening, and rotates its players through the seats."""
    for group, members in enumerate(_groupings(players, game.num_players) * rounds):
        secret = game.draw_secret(rng)
        order = rng.permutation(members).tolist()
        start = _fair_opening(State(game, game.start_row(secret)), plies, rng)
        for turn in range(len(order)):
            yield _Matchup(group, (*order[turn:], *order[:turn]), secret, start)


def _distinct_names(names: Sequence[str]) -> list[str]:
    counts = Counter(names)
    return [f"{name} #{names[: i + 1].count(name)}" if counts[name] > 1 else name for i, name in enumerate(names)]


class _Tally:
    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.returns: list[list[float]] = [[] for _ in names]
        self.illegal = [0] * len(names)
        self.comparisons: list[tuple[int, int, int, int]] = []
        """(player, a later player, the first one's half-points, group)"""
        self.distinct: set[tuple[Any, ...]] = set()
        self.records: list[str] = []

    def add(self, matchup: _Matchup, end: State, offender: int | None) -> None:
        results = sorted(zip(matchup.seating, end.returns, strict=True))
        for player, value in results:
            self.returns[player].append(value)
        for (one, ours), (other, theirs) in combinations(results, 2):
            # Sharing a win or a loss says nothing about which of the two is stronger.
            if one != other and (ours != theirs or ours == 0):
                half_points = 1 + int(np.sign(ours - theirs))
                self.comparisons.append((one, other, half_points, matchup.group))
        tags = {f"Seat{seat}": self.names[player] for seat, player in enumerate(matchup.seating)}
        tags["Returns"] = " ".join(f"{value:.3g}" for value in end.returns)
        if offender is not None:
            self.illegal[matchup.seating[offender]] += 1
            tags["Termination"] = f"illegal action by seat {offender}"
        self.distinct.add((matchup.seating, end.history, end))
        self.records.append(pgn.write(end, matchup.secret, tags))

    def standings(self) -> list[Standing]:
        from gamesenv.arena.ratings import rate  # SciPy takes a second to import.

        table = np.array(self.comparisons, np.int64).reshape(-1, 4)
        ratings = rate(len(self.names), table[:, :2], table[:, 2] / 2, table[:, 3])
        standings = []
        for name, returns, illegal, rating in zip(self.names, self.returns, self.illegal, ratings, strict=True):
            signs = Counter(np.sign(returns).tolist())
            standings.append(Standing(name, signs[1], signs[0], signs[-1], float(np.mean(returns)), illegal, *rating))
        return sorted(standings, key=lambda standing: -standing.elo)

    def pairings(self) -> list[Pairing]:
        counts = Counter(comparison[:3] for comparison in self.comparisons)
        return [
            Pairing(self.names[a], self.names[b], counts[a, b, 2], counts[a, b, 1], counts[a, b, 0])
            for a, b in combinations(range(len(self.names)), 2)
        ]


def tournament(
    players: Sequence[Any],
    game: Game | str,
    *,
    games: int = 100,
    opening_plies: int | None = None,
    seed: Seed = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Tournament:
    """Play all against all, and rate the players. Each random opening is played once from every seat.

    Args:
        players: Two or more of anything that `gamesenv.player` takes.
        game: A game, or its name.
        games: Games for each group of players that meets, rounded up to a multiple of the seats.
        opening_plies: Random first moves. By default a fifth of a random game, from 2 to 6.
        seed: The same seed gives the same games.
        progress: Is called with the games played so far, and the total.

    Examples:
        >>> gamesenv.tournament(["random", "mcts:200"], "Reversi-6x6", games=20).standings[0].player
        'mcts:200'
    """
    game = as_game(game)
    rng = make_rng(seed)
    seats = game.num_players
    if isinstance(players, str) or not 2 <= len(players) <= MAX_PLAYERS:
        raise GamesenvError(f"The arena needs a list of 2 to {MAX_PLAYERS} players, got {players!r:.60}.")
    rounds = math.ceil(checked_int("The number of games", games, 1, MAX_GAMES) / seats)
    total = rounds * seats * (comb(len(players), seats) or len(_groupings(len(players), seats)))
    if total > MAX_GAMES:
        raise GamesenvError(f"That makes {total:,} games in all, and the limit is {MAX_GAMES:,}.")
    if opening_plies is None:
        opening_plies = min(max(round(openings.typical_length(game) / 5), 2), 6)
    opening_plies = checked_int("opening_plies", opening_plies, 0, openings.MAX_PLIES)
    # A stream of their own, so that the openings do not depend on what the players draw.
    matchups = _matchups(game, len(players), rounds, opening_plies, rng.spawn(1)[0])
    with open_players(players, game) as contestants:
        tally = _Tally(_distinct_names([str(contestant) for contestant in contestants]))
        batch_size = min(max(total // 20, 64), BATCH)  # Small enough for a progress bar to move.
        while batch := list(islice(matchups, batch_size)):
            seatings = [[contestants[player] for player in matchup.seating] for matchup in batch]
            for matchup, played in zip(batch, play_games([f.start for f in batch], seatings, rng), strict=True):
                tally.add(matchup, *played)
            if progress:
                progress(len(tally.records), total)
    return Tournament(
        str(game), total, len(tally.distinct), opening_plies, tally.standings(), tally.pairings(), tally.records
    )
