"""A generation's games: a league, a gauntlet against the opponent, and one against the hall of fame."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.rows import Floats, Ints
from gamesenv_agents.genetic.fitness import OPPONENT, Matchups
from gamesenv_agents.genetic.settings import GeneticSettings


class Schedule(NamedTuple):
    matchups: Matchups
    credited: NDArray[np.bool_]
    """Shape (games, seats): whose result counts."""
    ends: Ints
    """Individual `i` has played all its games once so many are over."""

    def tally(self, returns: Floats) -> tuple[Floats, Ints]:
        """Fitness and wins after the first games, which had these returns. A win is 1, a draw a half."""
        credited = self.credited[: len(returns)]
        who = self.matchups.seating[: len(returns)][credited]
        results = returns[credited]
        fitness = np.bincount(who, (1 + results) / 2, len(self.ends)).astype(np.float64)
        return fitness, np.bincount(who[results > 0], minlength=len(self.ends))


def make_schedule(
    settings: GeneticSettings, individuals: int, hall: int, seats: int, rng: np.random.Generator, rounds: int = 0
) -> Schedule:
    """With `rounds`, a playoff: no league, and the other games so many times.

    All individuals get the same seeds, openings and seats, so that luck does not set them apart.
    """
    games = settings.games * (rounds or 1)
    hall_games = settings.hall_games * (rounds or 1)
    rivals = np.r_[np.full(games, OPPONENT), individuals + np.arange(hall_games) // seats % hall]
    slots = np.tile(np.arange(len(rivals)), individuals)
    owners = np.repeat(np.arange(individuals), len(rivals))
    rivals = rivals[slots]
    both = np.zeros(len(owners), bool)
    if settings.league and not rounds:
        # With two seats a game counts for both. With more, the rival fills all the other seats.
        pairs = np.tri(individuals, k=-1, dtype=bool).T if seats == 2 else ~np.eye(individuals, dtype=bool)
        first, second = (np.repeat(side, seats) for side in np.nonzero(pairs))
        owners = np.r_[owners, first]
        rivals = np.r_[rivals, second]
        slots = np.r_[slots, games + hall_games + np.arange(len(first))]
        both = np.r_[both, np.full(len(first), seats == 2)]
        order = np.argsort(owners, kind="stable")
        owners = owners[order]
        rivals = rivals[order]
        slots = slots[order]
        both = both[order]
    own_seat = slots[:, None] % seats == np.arange(seats)
    # Each opening is played from every seat.
    deals = slots // seats
    count = slots.max() // seats + 1
    seeds = rng.bit_generator.random_raw(count)
    plies = rng.integers(settings.opening_plies + 1, size=count)
    matchups = Matchups(np.where(own_seat, owners[:, None], rivals[:, None]), seeds[deals], plies[deals])
    return Schedule(matchups, own_seat | both[:, None], np.cumsum(np.bincount(owners, minlength=individuals)))
