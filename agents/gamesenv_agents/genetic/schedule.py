"""The schedule of a generation's games: a round-robin league, and games against the opponent and the hall of fame."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.game.verdicts import verdicts
from gamesenv.core.simulator.rows import Floats, Ints
from gamesenv_agents.genetic.fitness import OPPONENT, Matchups
from gamesenv_agents.genetic.settings import GeneticSettings


class Schedule(NamedTuple):
    """A generation's games, sorted by the individual that they are played for."""

    matchups: Matchups
    credited: NDArray[np.bool_]
    """`credited[game, seat]` is true if that seat's result counts towards its individual's fitness."""
    ends: Ints
    """Individual `i` has played all its games once the first `ends[i]` games are over."""

    def tally(self, returns: Floats) -> tuple[Floats, Ints]:
        """Return each individual's fitness and number of wins, given the returns of the first games.

        A game adds `(1 + return) / 2` to the fitness, which is 1 for a win and 0.5 for a draw.
        """
        credited = self.credited[: len(returns)]
        individuals = self.matchups.seating[: len(returns)][credited]
        results = returns[credited]
        fitness = np.bincount(individuals, (1 + results) / 2, len(self.ends)).astype(np.float64)
        return fitness, np.bincount(individuals[verdicts(returns)[credited] > 0], minlength=len(self.ends))


def _league_pairs(individuals: int, seats: int) -> tuple[Ints, Ints]:
    """Return the owner and the rival of each league game. Each pair is repeated once for each seat.

    With two seats a game counts for both players, so only one order of each pair is listed.
    """
    meets = np.tri(individuals, k=-1, dtype=bool).T if seats == 2 else ~np.eye(individuals, dtype=bool)
    owners, rivals = np.nonzero(meets)
    return np.repeat(owners, seats), np.repeat(rivals, seats)


def make_schedule(
    settings: GeneticSettings,
    individuals: int,
    hall: int,
    seats: int,
    rng: np.random.Generator,
    self_play: bool,
    rounds: int = 0,
) -> Schedule:
    """Draw the games of a generation or of a playoff.

    Each game has an *owner*, who takes one seat, and a *rival*, who fills the others. The game's *slot* decides the
    owner's seat, the opening and the seed. Outside the league, all individuals get the same slots (common random
    numbers), so that luck does not set them apart.

    Args:
        settings: The settings, which give the numbers of games and the longest opening.
        individuals: The number of individuals to rate.
        hall: The number of past champions in the hall of fame.
        seats: The number of players in a game.
        rng: The source of the seeds, the openings' lengths and the rivals in self-play.
        self_play: If true, the opponent is replaced by a random individual for each opening, or in a playoff by a past
            champion.
        rounds: If positive, the schedule is a playoff, which has no league and this many times the other games.
    """
    games = settings.games * (rounds or 1)
    hall_games = settings.hall_games * (rounds or 1)
    if self_play and rounds:
        games, hall_games = 0, games + hall_games
    past_champions = individuals + np.arange(hall_games) // seats % hall
    opponents = (
        rng.integers(individuals, size=games)[np.arange(games) // seats] if self_play else np.full(games, OPPONENT)
    )
    rival_by_slot = np.concatenate([opponents, past_champions])
    slots = np.tile(np.arange(len(rival_by_slot)), individuals)
    owners = np.repeat(np.arange(individuals), len(rival_by_slot))
    rivals = rival_by_slot[slots]
    counts_for_rival = np.zeros(len(owners), bool)

    if settings.league and not rounds:
        league_owners, league_rivals = _league_pairs(individuals, seats)
        league_slots = len(rival_by_slot) + np.arange(len(league_owners))
        owners = np.concatenate([owners, league_owners])
        by_owner = np.argsort(owners, kind="stable")
        owners = owners[by_owner]
        rivals = np.concatenate([rivals, league_rivals])[by_owner]
        slots = np.concatenate([slots, league_slots])[by_owner]
        counts_for_rival = np.concatenate([counts_for_rival, np.full(len(league_owners), seats == 2)])[by_owner]

    is_owners_seat = slots[:, None] % seats == np.arange(seats)
    seating = np.where(is_owners_seat, owners[:, None], rivals[:, None])
    # Consecutive slots play one opening from every seat.
    openings = slots // seats
    seeds = rng.bit_generator.random_raw(openings.max() + 1)
    plies = rng.integers(settings.opening_plies + 1, size=len(seeds))
    return Schedule(
        matchups=Matchups(seating, seeds[openings], plies[openings]),
        credited=is_owners_seat | counts_for_rival[:, None],
        ends=np.cumsum(np.bincount(owners, minlength=individuals)),
    )
