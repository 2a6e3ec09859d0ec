"""The evolution loop, which can pause after any game.

A generation's random numbers come from the seed and the generation's number, and each game has its own seed. The result
therefore does not depend on the size of the steps in which the loop is run.
"""

from typing import NamedTuple

import numpy as np

from gamesenv import GamesenvError
from gamesenv.core.simulator.rows import Floats, Ints
from gamesenv_agents.genetic.fitness import Candidates, Fitness
from gamesenv_agents.genetic.genomes import Genome
from gamesenv_agents.genetic.history import History, Population
from gamesenv_agents.genetic.operators import Operators, fittest_quarter, ranked
from gamesenv_agents.genetic.policy import Genes
from gamesenv_agents.genetic.schedule import Schedule, make_schedule
from gamesenv_agents.genetic.settings import GeneticSettings

_FOUNDERS, _GAMES, _PLAYOFF, _BREEDING = range(4)
"""The numbers of a generation's independent random streams, one for each purpose."""
_PLAYOFF_MARGIN = 1.5
"""The number of standard errors by which a challenger must beat the champion over the same games."""


class PlayedGame(NamedTuple):
    """One game of a generation.

    Attributes:
        seating: The index of the individual in each seat. The opponent is -1, and past champions are numbered from the
            size of the population upwards.
        actions: Every action of the game, including those of the opening.
        returns: The return of each seat.
    """

    seating: tuple[int, ...]
    actions: tuple[int, ...]
    returns: tuple[float, ...]


class Evolution:
    """The state of a run: the population, the hall of fame, and the progress of the current generation."""

    def __init__(
        self,
        referee: Fitness | None,
        genome: Genome,
        settings: GeneticSettings,
        operators: Operators,
        seed: int,
    ) -> None:
        self._referee = referee
        self._genome = genome
        self._settings = settings
        self._operators = operators
        self.seed = seed
        self.history = History(genome)
        self.games = 0
        """The number of games played in the finished generations, including playoffs."""
        self.genes = genome.random(settings.population, self._rng(_FOUNDERS))
        self.hall = self.genes[:1].copy()
        """The hall of fame: the genes of the current champion, and then of earlier ones, latest first."""
        self.last_game: PlayedGame | None = None
        self._schedule: Schedule | None = None
        self._returns: list[Floats] = []
        self.played = 0
        """The number of the current generation's games that have been played."""
        self.rated = 0
        """The number of the current generation's individuals that have played all their games."""

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, len(self.history), purpose])

    @property
    def referee(self) -> Fitness:
        """The `Fitness` that plays the games. Reading it raises if the agent was loaded without its environment."""
        if self._referee is None:
            raise GamesenvError("This agent was trained on an external environment: to go on, load it with env.")
        return self._referee

    @property
    def schedule(self) -> Schedule:
        """The current generation's games, which are drawn on first use."""
        if self._schedule is None:
            self._schedule = self._new_schedule(len(self.genes), _GAMES)
        return self._schedule

    def _new_schedule(self, individuals: int, purpose: int, rounds: int = 0) -> Schedule:
        seats = self.referee.game.num_players
        self_play = self.referee.is_self_play
        return make_schedule(self._settings, individuals, len(self.hall), seats, self._rng(purpose), self_play, rounds)

    def standings(self) -> Population:
        """Return the current generation with the results of its games so far."""
        if not self._returns:
            return Population(self.genes, np.zeros(len(self.genes)), np.zeros(len(self.genes), np.int64))
        return Population(self.genes, *self.schedule.tally(np.concatenate(self._returns)))

    def _candidates(self, genes: Genes) -> Candidates:
        return Candidates(self._genome, np.concatenate([genes, self.hall]), len(genes), self._settings.hall_noise)

    def _play_to(self, end: int, keep_last: bool) -> None:
        """Play the scheduled games before index `end`. With `keep_last`, record the last of them in `last_game`."""
        candidates = self._candidates(self.genes)
        matchups = self.schedule.matchups
        batch_end = end - 1 if keep_last else end
        if self.played < batch_end:
            self._returns.append(self.referee.play(candidates, matchups.part(slice(self.played, batch_end))))
            self.played = batch_end
        if self.played < end:
            actions: list[int] = []
            last = matchups.part(slice(self.played, end))
            returns = self.referee.play(candidates, last, actions)
            self._returns.append(returns)
            self.played = end
            self.last_game = PlayedGame(tuple(last.seating[0].tolist()), tuple(actions), tuple(returns[0].tolist()))

    def _mark_rated(self, individuals: int) -> None:
        """Record how many individuals have finished, and breed the next generation once all have."""
        self.rated = individuals
        if individuals == len(self.genes):
            self._next_generation()

    def step_game(self) -> None:
        """Play the next scheduled game."""
        self._play_to(min(self.played + 1, self.schedule.ends[-1]), keep_last=True)
        self._mark_rated(int(np.searchsorted(self.schedule.ends, self.played, side="right")))

    def step_individual(self) -> None:
        """Play the remaining games of the first individual that has not finished."""
        individual = min(self.rated, len(self.genes) - 1)
        self._play_to(int(self.schedule.ends[individual]), keep_last=True)
        self._mark_rated(individual + 1)

    def step_generation(self, keep_last: bool = True) -> None:
        """Play the generation's remaining games and breed the next one. `keep_last` also sets `last_game`."""
        self._play_to(int(self.schedule.ends[-1]), keep_last)
        self._mark_rated(len(self.genes))

    def _challengers(self, ranking: Ints) -> Genes:
        """Return the genes that may replace the champion.

        For a genome with a gene for each count, they are the two fittest individuals. For a genome of weights, the only
        challenger is `smoothing * champion + (1 - smoothing) * mean of the fittest quarter`.
        """
        if self._genome.by_count:
            return self.genes[ranking[:2]]
        # Averaging the fittest individuals cancels their mutations, so the mean plays better than any of them.
        mean = self.genes[fittest_quarter(ranking)].mean(axis=0)
        generation = len(self.history)
        smoothing = min(self._settings.smoothing, generation / (generation + 1))  # The first champion is random.
        return np.array([smoothing * self.hall[0] + (1 - smoothing) * mean], np.float32)

    def _champion(self, ranking: Ints) -> tuple[Genes, int]:
        """Return the next champion, and the number of playoff games that were played to choose it.

        The best of many scores is partly luck, so in a playoff a challenger must also do clearly better than the
        champion over the same new games.
        """
        settings = self._settings
        challengers = self._challengers(ranking)
        if not settings.playoff or settings.games + settings.hall_games == 0:
            return challengers[0], 0
        contenders = np.vstack([self.hall[0], challengers])
        playoff = self._new_schedule(len(contenders), _PLAYOFF, settings.playoff)
        returns = self.referee.play(self._candidates(contenders), playoff.matchups)[playoff.credited]
        returns = returns.reshape(len(contenders), -1)
        gains = returns - returns[0]
        standard_errors = np.sqrt(np.square(gains).sum(axis=1))
        clear_leads = gains.sum(axis=1) - _PLAYOFF_MARGIN * standard_errors
        return contenders[clear_leads.argmax()], int(playoff.ends[-1])

    def _breed(self, fitness: Floats) -> Genes:
        """Return the next generation's genes: the elite, the survivors, the children and the immigrants."""
        settings = self._settings
        rng = self._rng(_BREEDING)
        child_count = settings.population - settings.elite - settings.survivors - settings.immigrants

        wanted = settings.survivors + 2 * child_count
        selected = np.asarray(self._operators.selection(fitness.copy(), wanted, rng))
        if selected.shape != (wanted,) or not np.isin(selected, range(settings.population)).all():
            raise GamesenvError(f"Selection must return {wanted} indices below {settings.population}.")
        splits = [settings.survivors, settings.survivors + child_count]
        survivors, mothers, fathers = np.split(self.genes[selected.astype(np.int64)], splits)

        children = self._operators.crossover(mothers, fathers, rng)
        if settings.shrink:
            children = children * np.float32(1 - settings.shrink)
        if settings.mutation_rate:
            children = self._operators.mutation(children, self._genome, settings.mutation_rate, rng)
        if np.shape(children) != mothers.shape or not np.isfinite(children).all():
            raise GamesenvError(f"Crossover and mutation must return finite genes of shape {mothers.shape}.")

        elite = self.genes[ranked(fitness)[: settings.elite]]
        immigrants = self._genome.random(settings.immigrants, rng)
        return np.concatenate([elite, survivors, children, immigrants], dtype=np.float32)

    def _next_generation(self) -> None:
        """Choose the champion, breed, and start the next generation.

        No state changes until everything slow or fallible is done, so an error or Ctrl-C there loses nothing.
        """
        finished = self.standings()
        champion, playoff_games = self._champion(ranked(finished.fitness))
        genes = self._breed(finished.fitness)

        if not np.array_equal(champion, self.hall[0]):
            self.hall = np.vstack([champion, self.hall])[: self._settings.hall_size]
        self.history.add(finished)
        self.genes = genes
        self.games += self.played + playoff_games
        self._schedule = None
        self._returns = []
        self.played = 0
        self.rated = 0
