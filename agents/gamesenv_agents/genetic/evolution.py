"""Evolution as a machine that can stop after any game.

All that is random in a generation comes from the seed and the generation's number, and each game
from a seed of its own. So the steps in which it is run change nothing.
"""

from typing import NamedTuple

import numpy as np

from gamesenv import GamesenvError
from gamesenv.core.rows import Floats, Ints
from gamesenv_agents.genetic.fitness import Candidates, FitnessEvaluator
from gamesenv_agents.genetic.genomes import Genome
from gamesenv_agents.genetic.history import History, Population
from gamesenv_agents.genetic.operators import Operators, ranked
from gamesenv_agents.genetic.policy import Genes
from gamesenv_agents.genetic.schedule import Schedule, make_schedule
from gamesenv_agents.genetic.settings import GeneticSettings

_FOUNDERS, _GAMES, _PLAYOFF, _BREEDING = range(4)
_PLAYOFF_MARGIN = 1.5
"""Standard errors, over the same games, by which a challenger must beat the champion."""


class PlayedGame(NamedTuple):
    seating: tuple[int, ...]
    """By seat: an individual, -1 for the opponent, or from the population's size on, a past champion."""
    actions: tuple[int, ...]
    returns: tuple[float, ...]


class Evolution:
    def __init__(
        self,
        evaluator: FitnessEvaluator | None,
        genome: Genome,
        settings: GeneticSettings,
        operators: Operators,
        seed: int,
    ) -> None:
        self._evaluator = evaluator
        self._genome = genome
        self._settings = settings
        self._operators = operators
        self.seed = seed
        self.history = History(genome)
        self.games = 0
        self.genes = genome.random(settings.population, self._rng(_FOUNDERS))
        self.hall = self.genes[:1].copy()
        """Past champions, the latest first."""
        self.last_game: PlayedGame | None = None
        self._schedule: Schedule | None = None
        self._returns: list[Floats] = []
        self.played = self.rated = 0
        """Of this generation: the games that are over, and the individuals that have none left."""

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, len(self.history), purpose])

    @property
    def evaluator(self) -> FitnessEvaluator:
        if self._evaluator is None:
            raise GamesenvError("This agent was trained on someone else's environment: to go on, load it with env.")
        return self._evaluator

    @property
    def schedule(self) -> Schedule:
        if self._schedule is None:
            sizes = len(self.genes), len(self.hall), self.evaluator.seats
            self._schedule = make_schedule(self._settings, *sizes, self._rng(_GAMES))
        return self._schedule

    def standings(self) -> Population:
        """This generation, with its results so far."""
        if not self._returns:
            return Population(self.genes, np.zeros(len(self.genes)), np.zeros(len(self.genes), np.int64))
        return Population(self.genes, *self.schedule.tally(np.concatenate(self._returns)))

    def _candidates(self, genes: Genes) -> Candidates:
        return Candidates(self._genome, np.concatenate([genes, self.hall]), len(genes), self._settings.hall_noise)

    def _play_to(self, end: int, keep_last: bool) -> None:
        candidates = self._candidates(self.genes)
        matchups = self.schedule.matchups
        if self.played < end - keep_last:
            self._returns.append(self.evaluator.play(candidates, matchups.part(slice(self.played, end - keep_last))))
            self.played = end - keep_last
        if self.played < end:
            actions = list[int]()
            last = matchups.part(slice(self.played, end))
            self._returns.append(self.evaluator.play(candidates, last, actions))
            seating = tuple(last.seating[0].tolist())
            returns = tuple(self._returns[-1][0].tolist())
            self.played = end
            self.last_game = PlayedGame(seating, tuple(actions), returns)

    def _rated(self, individuals: int) -> None:
        self.rated = individuals
        if individuals == len(self.genes):
            self._turn_over()

    def step_game(self) -> None:
        self._play_to(min(self.played + 1, self.schedule.ends[-1]), keep_last=True)
        self._rated(int(np.searchsorted(self.schedule.ends, self.played, side="right")))

    def step_individual(self) -> None:
        individual = min(self.rated, len(self.genes) - 1)
        self._play_to(int(self.schedule.ends[individual]), keep_last=True)
        self._rated(individual + 1)

    def step_generation(self, keep_last: bool = True) -> None:
        self._play_to(int(self.schedule.ends[-1]), keep_last)
        self._rated(len(self.genes))

    def _challengers(self, order: Ints) -> Genes:
        if self._genome.by_count:
            return self.genes[order[:2]]
        # The mean of the fittest has their weights without their mutations, and plays better than any of them.
        mean = self.genes[order[: -(-len(order) // 4)]].mean(axis=0)
        kept = self._settings.smoothing
        return np.array([kept * self.hall[0] + (1 - kept) * mean], np.float32)

    def _champion(self, order: Ints) -> tuple[Genes, int]:
        """With the games of its playoff, which is there because the best of many scores is partly luck."""
        settings = self._settings
        challengers = self._challengers(order)
        if not settings.playoff or not settings.games + settings.hall_games:
            return challengers[0], 0
        contenders = np.vstack([self.hall[0], challengers])
        sizes = len(contenders), len(self.hall), self.evaluator.seats
        playoff = make_schedule(settings, *sizes, self._rng(_PLAYOFF), settings.playoff)
        results = self.evaluator.play(self._candidates(contenders), playoff.matchups)[playoff.credited]
        gains = results.reshape(len(contenders), -1) - results[: playoff.ends[0]]
        clear_leads = gains.sum(axis=1) - _PLAYOFF_MARGIN * np.sqrt(np.square(gains).sum(axis=1))
        return contenders[clear_leads.argmax()], int(playoff.ends[-1])

    def _bred(self, fitness: Floats) -> Genes:
        s = self._settings
        rng = self._rng(_BREEDING)
        select, cross, mutate = self._operators
        count = s.population - s.elite - s.survivors - s.immigrants
        picks = np.asarray(select(fitness.copy(), s.survivors + 2 * count, rng))
        if picks.shape != (s.survivors + 2 * count,) or not np.isin(picks, range(s.population)).all():
            raise GamesenvError(f"Selection must return {s.survivors + 2 * count} indices below {s.population}.")
        survivors, mothers, fathers = np.split(self.genes[picks.astype(np.int64)], [s.survivors, s.survivors + count])
        children = cross(mothers, fathers, rng)
        if s.shrink:
            children = children * np.float32(1 - s.shrink)
        if s.mutation_rate:
            children = mutate(children, self._genome, s.mutation_rate, rng)
        if np.shape(children) != mothers.shape or not np.isfinite(children).all():
            raise GamesenvError(f"Crossover and mutation must return finite genes of shape {mothers.shape}.")
        parts = self.genes[ranked(fitness)[: s.elite]], survivors, children, self._genome.random(s.immigrants, rng)
        return np.concatenate(parts, dtype=np.float32)

    def _turn_over(self) -> None:
        """Changes nothing until all that can fail, or take long, is done."""
        rated = self.standings()
        champion, games = self._champion(ranked(rated.fitness))
        genes = self._bred(rated.fitness)
        if not np.array_equal(champion, self.hall[0]):
            self.hall = np.vstack([champion, self.hall])[: self._settings.hall_size]
        self.history.add(rated)
        self.genes = genes
        self.games = self.games + self.played + games
        self._schedule = None
        self._returns = []
        self.played = 0
        self.rated = 0
