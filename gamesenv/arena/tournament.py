"""`tournament`: a round robin in which each opening is played once from every seat."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, islice
from math import comb
from typing import Any

import numpy as np

from gamesenv.arena import openings, sequential
from gamesenv.arena.matches import BATCH, MAX_GAMES, Played, play_games
from gamesenv.arena.sequential import SequentialTest
from gamesenv.arena.tally import Matchup, Pairing, Standing, Tally
from gamesenv.core.drawing import display
from gamesenv.core.errors import GamesenvError, checked_int, short_repr
from gamesenv.core.game import Game
from gamesenv.core.seeding import Seed, make_rng
from gamesenv.games.catalog import as_game
from gamesenv.players.base import Player
from gamesenv.players.specs import open_players

MAX_PLAYERS = 64
_MOST_ELO = 400
_SEQUENTIAL_ROUNDS = 4
"""The number of openings that are played between two checks of a sequential test."""
_BATCH_FOR_MANY_CORES = 256
"""The fewest games that deterministic players play at once. It gives many cores, or a GPU, enough to do at each ply."""

Referee = Callable[
    [Sequence[Any], Game, Iterator[list[Matchup]], np.random.Generator], Iterator[tuple[Matchup, Played]]
]
"""A function that plays a tournament's games, for example on a cluster.

It takes the players' specs, the game, batches of matchups and a generator. It yields each matchup with its result, in
order.
"""


@dataclass(frozen=True)
class Tournament:
    """The results of a round robin, as `tournament` returns them."""

    game: str
    games: int
    distinct_games: int
    """The number of games that differ in their moves or in their seating."""
    opening_plies: int
    standings: list[Standing]
    """The players' results and ratings, with the highest rating first."""
    pairings: list[Pairing]
    records: list[str]
    """A line of PGN for each game, which `Game.replay` reads."""
    balanced_openings: bool = False
    """True if the solver or the game's heuristic found the openings balanced."""
    sequential_test: SequentialTest | None = None
    """The result of the sequential test, if `sprt` was given."""

    def table(self) -> tuple[list[str], list[list[object]]]:
        """Return the standings formatted for display, as a header and a row for each player."""
        rows: list[list[object]] = [
            [
                *(each.player, each.wins, each.draws, each.losses),
                f"{each.mean_return:+.2f}",
                f"{each.elo:+.0f}",
                f"{each.elo_low:+.0f} to {each.elo_high:+.0f}",
            ]
            for each in self.standings
        ]
        return ["Player", "Wins", "Draws", "Losses", "Return", "Elo", "95% interval"], rows

    def summary(self) -> str:
        """Return sentences that say how many games were played, and from which openings."""
        plies = self.opening_plies
        games = f"{self.games:,} games of {self.game} were played, and {self.distinct_games:,} of them were distinct."
        if not plies:
            return f"{games} Each began at the usual start."
        moves = "1 move" if plies == 1 else f"{plies} moves"
        return f"{games} Each began with a {'balanced' if self.balanced_openings else 'random'} opening of {moves}."

    def _repr_html_(self) -> str:
        return display.table(*self.table(), self.summary())


def _groupings(players: int, seats: int) -> list[tuple[int, ...]]:
    """Return the groups of players that meet. With fewer players than seats, players take turns to fill several."""
    if players >= seats:
        return list(combinations(range(players), seats))
    return [group for group in combinations_with_replacement(range(players), seats) if len(set(group)) == players]


def _distinct_names(names: Sequence[str]) -> list[str]:
    counts = Counter(names)
    return [f"{name} #{names[: i + 1].count(name)}" if counts[name] > 1 else name for i, name in enumerate(names)]


def matchups_of(
    groupings: list[tuple[int, ...]], rounds: int, chosen: openings.Choice, rng: np.random.Generator
) -> Iterator[Matchup]:
    """Yield the schedule. In each round, each grouping gets one opening and rotates its players through the seats."""
    for number, (members, opening) in enumerate(zip(groupings * rounds, chosen.openings, strict=False)):
        order = rng.permutation(members).tolist()
        for turn in range(len(order)):
            yield Matchup(chosen.group(number), (*order[turn:], *order[:turn]), opening)


def play_batch(players: Sequence[Player], batch: Sequence[Matchup], rng: np.random.Generator) -> list[Played]:
    seatings = [[players[player] for player in matchup.seating] for matchup in batch]
    return play_games([matchup.opening.state for matchup in batch], seatings, rng)


def _check_sequential(elo: Any, players: int) -> None:
    if not isinstance(elo, int | float) or not 0 < elo <= _MOST_ELO:
        raise GamesenvError(f"sprt must be an Elo lead above 0 and up to {_MOST_ELO}, got {short_repr(elo)}.")
    if players != 2:
        raise GamesenvError(f"A sequential test chooses between two players, got {players}.")


def run_tournament(
    players: Sequence[Any],
    game: Game,
    games: int,
    opening_plies: int | None,
    sprt: float | None,
    rng: np.random.Generator,
    progress: Callable[[int, int], None] | None,
    referee: Referee | None = None,
) -> Tournament:
    """Run a tournament as `tournament` does. If `referee` is given, it plays the games in place of this process."""
    seats = game.num_players
    if isinstance(players, str) or not 2 <= len(players) <= MAX_PLAYERS:
        raise GamesenvError(f"The arena needs a list of 2 to {MAX_PLAYERS} players, got {players!r:.60}.")
    if sprt is not None:
        _check_sequential(sprt, len(players))
    rounds = math.ceil(checked_int("The number of games", games, 1, MAX_GAMES) / seats)
    total = rounds * seats * (comb(len(players), seats) or len(_groupings(len(players), seats)))
    if total > MAX_GAMES:
        raise GamesenvError(f"That makes {total:,} games in all, and the limit is {MAX_GAMES:,}.")

    with open_players(players, game) as contestants:
        # The openings have their own generator, so that they do not depend on the players' use of random numbers.
        opening_rng = rng.spawn(1)[0]
        chosen = openings.choose(game, opening_plies, total // seats, opening_rng)
        matchups = matchups_of(_groupings(len(players), seats), rounds, chosen, opening_rng)

        batch_size = min(max(total // 20, 64), BATCH)  # Small enough for a progress bar to move.
        if all(player.is_deterministic for player in contestants):
            batch_size = max(batch_size, _BATCH_FOR_MANY_CORES)
        if sprt or referee or any(player.plays_one_game_at_a_time for player in contestants):
            batch_size = seats * _SEQUENTIAL_ROUNDS
        batches = iter(lambda: list(islice(matchups, batch_size)), [])
        if referee:
            results = referee(players, game, batches, rng)
        else:
            results = (
                pair for batch in batches for pair in zip(batch, play_batch(contestants, batch, rng), strict=True)
            )

        tally = Tally(_distinct_names([str(contestant) for contestant in contestants]), contestants)
        test = None
        for played, (matchup, result) in enumerate(results, start=1):
            tally.add(matchup, *result)
            if played % batch_size and played < total:
                continue
            if progress:
                progress(played, total)
            if sprt and (test := sequential.judge(tally.first_players_scores(), sprt, tally.names)).stronger:
                break
    return Tournament(
        game=str(game),
        games=len(tally.records),
        distinct_games=len(tally.distinct),
        opening_plies=chosen.plies,
        standings=tally.standings(),
        pairings=tally.pairings(),
        records=tally.records,
        balanced_openings=chosen.is_balanced,
        sequential_test=test,
    )


def tournament(
    players: Sequence[Any],
    game: Game | str,
    *,
    games: int = 100,
    opening_plies: int | None = None,
    sprt: float | None = None,
    seed: Seed = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Tournament:
    """Play a round robin, and rate the players. Each opening is played once from every seat.

    Args:
        players: Two or more players, each as anything that `gamesenv.player` takes.
        game: A game, or its name.
        games: The number of games for each group of players that meets, rounded up to a multiple of the seats.
        opening_plies: The number of random moves that start each game. By default, the most balanced of many openings
            are chosen, if the game has a heuristic or is solved.
        sprt: The smallest Elo lead that matters. If given, a match of two players stops as soon as a sequential
            probability ratio test has found the stronger one, and `games` is an upper limit.
        seed: The random seed. The same seed gives the same games.
        progress: A function that is called with the number of games played so far and the total.

    Returns:
        The standings with Elo ratings, the results of each pair, and the records of the games.

    Raises:
        GamesenvError: If a player or the game is unknown, or the number of players or games is out of range.

    Examples:
        >>> gamesenv.tournament(["random", "mcts:200"], "Reversi-6x6", games=20).standings[0].player
        'mcts:200'
    """
    return run_tournament(players, as_game(game), games, opening_plies, sprt, make_rng(seed), progress)
