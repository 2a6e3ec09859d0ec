"""The results of an arena's games, added up into standings and pairings."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gamesenv.arena.openings import Opening
from gamesenv.core.game import State
from gamesenv.core.game.verdicts import leads, verdicts
from gamesenv.core.simulator.rows import Ints
from gamesenv.players.base import Player
from gamesenv.records import pgn

if TYPE_CHECKING:
    from gamesenv.arena.ratings import Fit


@dataclass(frozen=True)
class Standing:
    """One player's results in a tournament, and its Elo rating with a 95% confidence interval.

    A win is a return above the mean of all seats' returns in that game. A player that fills several seats of a game
    gets a result for each.
    """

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
    """The numbers of times that `player` finished ahead of `opponent`, drew, and finished behind."""

    player: str
    opponent: str
    wins: int
    draws: int
    losses: int


class Matchup(NamedTuple):
    """One scheduled game: who sits where, and from which opening it starts."""

    group: int
    """A number that is the same for games that share an opening."""
    seating: tuple[int, ...]
    """The index of the player in each seat."""
    opening: Opening


class Tally:
    """The accumulated results and records of a tournament's games."""

    def __init__(self, names: list[str], players: Sequence[Player]) -> None:
        self.names = names
        self._deterministic = {index for index, player in enumerate(players) if player.is_deterministic}
        self.returns: list[list[float]] = [[] for _ in names]
        self.verdicts = [Counter[int]() for _ in names]
        self.illegal = [0] * len(names)
        self.comparisons: list[tuple[int, int, int, int]] = []
        """The pairwise results, as (player, player with a higher index, the first one's half-points, group)."""
        self._evidence: list[tuple[int, int, int, int]] = []
        """The comparisons that ratings and tests use. They omit repeats of a game between deterministic players."""
        self.distinct: set[tuple[Any, ...]] = set()
        self.records: list[str] = []

    def add(self, matchup: Matchup, end: State, offender: int | None) -> None:
        """Count a game that finished in state `end`. `offender` is the seat that made an illegal move, if any."""
        results = sorted(zip(matchup.seating, leads(end.returns).tolist(), strict=True))
        for player, value, verdict in zip(matchup.seating, end.returns, verdicts(end.returns).tolist(), strict=True):
            self.returns[player].append(value)
            self.verdicts[player][verdict] += 1
        game = matchup.seating, end.history, end
        is_evidence = game not in self.distinct or not self._deterministic.issuperset(matchup.seating)
        self.distinct.add(game)
        for (one, ours), (other, theirs) in combinations(results, 2):
            # Sharing a win or a loss says nothing about which of the two is stronger.
            if one != other and (ours != theirs or ours == 0):
                half_points = 1 + int(np.sign(ours - theirs))
                self.comparisons.append((one, other, half_points, matchup.group))
                if is_evidence:
                    self._evidence.append(self.comparisons[-1])
        tags = {f"Seat{seat}": self.names[player] for seat, player in enumerate(matchup.seating)}
        tags["OpeningPlies"] = str(len(matchup.opening.state.history) or "")
        tags["Returns"] = " ".join(f"{value:.3g}" for value in end.returns)
        if offender is not None:
            self.illegal[matchup.seating[offender]] += 1
            tags["Termination"] = f"illegal action by seat {offender}"
        self.records.append(pgn.write(end, matchup.opening.secret, tags))

    def fit(self, met: Ints | None = None) -> "Fit":
        """Fit ratings to the games so far. `met` lists the pairs that played, if not all did."""
        from gamesenv.arena.ratings import Fit  # SciPy takes a second to import.

        table = np.array(self._evidence, np.int64).reshape(-1, 4)
        return Fit(len(self.names), table[:, :2], table[:, 2] / 2, table[:, 3], met)

    def standings(self) -> list[Standing]:
        """Return each player's results, the highest rating first."""
        ratings = self.fit().ratings()
        standings = []
        for player, name in enumerate(self.names):
            counts = self.verdicts[player]
            mean = float(np.mean(self.returns[player]))
            standings.append(
                Standing(name, counts[1], counts[0], counts[-1], mean, self.illegal[player], *ratings[player])
            )
        return sorted(standings, key=lambda standing: -standing.elo)

    def pairings(self) -> list[Pairing]:
        counts = Counter(comparison[:3] for comparison in self.comparisons)
        return [
            Pairing(self.names[a], self.names[b], counts[a, b, 2], counts[a, b, 1], counts[a, b, 0])
            for a, b in combinations(range(len(self.names)), 2)
        ]

    def first_players_scores(self) -> list[float]:
        """Return the first player's mean score, from 0 to 1, in each group of games of a two-player match."""
        by_group = defaultdict(list)
        for _, _, half_points, group in self._evidence:
            by_group[group].append(half_points / 2)
        return [fmean(scores) for scores in by_group.values()]
