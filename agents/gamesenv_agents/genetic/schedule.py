"""A generation's games: a league, a gauntlet against the opponent, and one against the hall of fame."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.game.verdicts import verdicts
from gamesenv.core.simulator.rows import Floats, Ints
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
        individuals = self.matchups.seating[: len(returns)][credited]
        results = returns[credited]
        fitness = np.bincount(individuals, (1 + results) / 2, len(self.ends)).astype(np.float64)
        return fitness, np.bincount(individuals[verdicts(returns)[credited] > 0], minlength=len(self.ends))


def _league_pairs(individuals: int, seats: int) -> tuple[Ints, Ints]:
    """Who meets whom, once for each seat. With two seats, one game counts for both, so each pair is listed once."""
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
    """A generation's games. With `rounds` it is a playoff: no league, and the other games that many times over.

    Each game has an owner, who takes one seat, and a rival, who fills the others. Its slot decides the owner's
    seat, the opening and the seed. All individuals get the same slots, so that luck does not set them apart.
    In self-play the opponent of each opening is one of the individuals, or in a playoff a past champion.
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
