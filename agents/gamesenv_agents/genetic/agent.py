"""`Genetic`, the public class of the genetic agent. It evolves a population and plays with its champion's genes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from gamesenv import Game, GamesenvError
from gamesenv.core.errors import short_repr, unknown_name
from gamesenv.core.seeding import Seed
from gamesenv.core.simulator.rows import Ints, Rows
from gamesenv.envs.external.game import ExternalGame
from gamesenv.envs.external.one_seat import OneSeat
from gamesenv.envs.single import GameEnv
from gamesenv.games.catalog import as_game, is_registered
from gamesenv.players.base import RowPlayer
from gamesenv_agents.agent import Agent, check_opponent
from gamesenv_agents.common import origins
from gamesenv_agents.common.progress import Callback, Progress
from gamesenv_agents.common.run_settings import DEFAULT_MINUTES
from gamesenv_agents.common.wrappers import our_game, wrappers_that_matter
from gamesenv_agents.genetic import operators, storage
from gamesenv_agents.genetic.chart import champion_chart
from gamesenv_agents.genetic.defaults import default_genome, default_opponent, default_settings
from gamesenv_agents.genetic.evolution import Evolution, PlayedGame
from gamesenv_agents.genetic.fitness import SELF, Fitness
from gamesenv_agents.genetic.genomes import Genome, choose_genome
from gamesenv_agents.genetic.history import History, Population
from gamesenv_agents.genetic.policy import Genes
from gamesenv_agents.genetic.settings import GENERATIONS, GeneticRunSettings, GeneticSettings
from gamesenv_agents.runs import checkpoints, folders
from gamesenv_agents.runs.config import GameReference, RunConfig, damaged
from gamesenv_agents.runs.tensor_files import Tensors

if TYPE_CHECKING:
    from stable_baselines3.common.logger import Logger

_STAND_INS = {"selection": "elite", "crossover": "uniform", "mutation": "redraw"}
"""The built-in operator names that a run stores in place of operators that the user gave as functions."""


def _own_operators(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the operators in `settings` that the user gave as functions, by the setting's name."""
    return {name: settings[name] for name in operators.Operators._fields if callable(settings.get(name))}


def _checked(settings: dict[str, Any]) -> GeneticSettings:
    """Validate the settings, with a built-in name standing in for each operator that is a function."""
    return GeneticSettings.checked(settings | {name: _STAND_INS[name] for name in _own_operators(settings)})


def _game_of(env: Any) -> Game:
    """Return the game to evolve on, given a game, its name or an environment.

    One of gamesenv's own environments gives its game, unless a wrapper may have changed its behaviour. Any other
    environment becomes an `ExternalGame`.
    """
    if isinstance(env, str | Game):
        return as_game(env)
    if not hasattr(env, "observation_space") or not hasattr(env, "unwrapped") or hasattr(env, "num_envs"):
        raise GamesenvError(f"Genetic needs one Gymnasium or PettingZoo AEC environment, got {short_repr(env)}.")
    if (ours := our_game(env)) and not wrappers_that_matter(env):
        return ours
    return ExternalGame.of(env if hasattr(env, "agent_iter") else OneSeat(env))


class Genetic(RowPlayer, Agent):
    """A genetic algorithm that evolves a population of players. As a `Player`, it plays with its champion's genes.

    Args:
        env: A masked Gymnasium or PettingZoo AEC environment, one of our games or its name.
        opponent: Anything that `gamesenv.player` takes, or `self` for the population itself. The default is the
            opponent of `env` if that is one of our Gymnasium environments. Otherwise it is `self`, or `random` for a
            recipe other than the default and for a game that is in Python, has one seat or hides information.
        init_from: A run folder whose genome, population and champion the agent starts from.
        seed: The random seed. The same seed gives the same evolution.
        **settings: Any of the genetic agent's settings, in place of the defaults for this game.
            `selection`, `crossover` and `mutation` may also be functions.

    Examples:
        >>> agent = Genetic("Stones-21", recipe="gauntlet", seed=0).learn(generations=3)
        >>> agent.generation, agent.champion.shape
        (3, (21,))
    """

    _ancestors: checkpoints.Checkpoint | None = None
    """The population and the hall of fame of the run that `init_from` named."""
    _lacks: Mapping[str, str] = {}
    """The user's objects that a loaded agent needs in order to evolve but was not given, as {keyword: name}."""
    _is_seated = False

    def __init__(
        self,
        env: Any,
        *,
        opponent: Any = None,
        init_from: origins.Source | None = None,
        seed: Seed = None,
        **settings: Any,
    ) -> None:
        super().__init__(seed)
        game = _game_of(env)
        given = _checked(settings)
        if init_from is None:
            kind: Any = given.genome or default_genome(game, given.recipe)
            genome = Genome(choose_genome(game, kind), game)
        else:
            source, self.origin = origins.read(init_from, game, "genetic")
            genome, self._ancestors = storage.read_genes(source, game, given.genome)
        if opponent is None:
            has_opponent = isinstance(getattr(env, "unwrapped", None), GameEnv) and game.num_players > 1
            opponent = env.unwrapped.opponent if has_opponent else default_opponent(game, given.recipe)
        defaults = default_settings(game, genome, given.recipe, self_play=opponent == SELF)
        self._set_up(game, genome, opponent, int(self.rng.integers(2**63)), defaults | settings)
        self._get_ready()

    def _set_up(self, game: Game | None, genome: Genome, opponent: Any, seed: int, given: dict[str, Any]) -> None:
        """Do the initialisation that a new agent and a loaded one share.

        `game` is None for an agent that was trained on an external environment and is loaded without it.
        """
        self.genome = genome
        self.settings = _checked(given | {"genome": genome.kind})
        self.settings.check_together(genome, seats=game.num_players if game else 2)
        if game:
            self.game = game.public
        self.opponent = opponent
        self._fitness = Fitness(game) if game else None
        named: dict[str, Any] = {
            name: operators.BY_NAME[getattr(self.settings, name)] for name in operators.Operators._fields
        }
        self._own_operators = _own_operators(given)
        self._operators = operators.Operators(**(named | self._own_operators))
        self._begin(seed)

    def _begin(self, seed: int) -> None:
        """Start a new evolution from `seed`, with the genes of `init_from` if there are any."""
        self._evolution = Evolution(self._fitness, self.genome, self.settings, self._operators, seed)
        if self._ancestors:
            self._evolution.genes = np.resize(self._ancestors["population"], self._evolution.genes.shape)
            self._evolution.hall = self._ancestors["hall"][: self.settings.hall_size]

    # Evolving.

    def _get_ready(self) -> None:
        """Create the opponent before evolving. A loaded agent that only plays never needs it."""
        if self._lacks:
            lacking = " and ".join(f"{keyword}={short_repr(name)}" for keyword, name in self._lacks.items())
            raise GamesenvError(f"This agent evolved with {lacking}, which a run cannot hold. Pass that to load.")
        if self._fitness and not self._is_seated:
            self._fitness.seat_opponent(self.opponent)
            self._is_seated = True

    @classmethod
    def from_settings(cls, game: Game, settings: GeneticRunSettings) -> Self:
        """Create an untrained agent for a training run, and fill in the run's default settings and length."""
        given = settings.given(among=GeneticSettings)
        agent = cls(game, opponent=settings.opponent, init_from=settings.init_from, seed=settings.seed, **given)
        if agent.opponent != SELF:
            check_opponent(agent.opponent, game)
        filled_in = agent.settings.model_dump() | {"opponent": agent.opponent}
        if settings.minutes is None and settings.generations is None:
            filled_in |= {"generations": GENERATIONS} if agent.genome.by_count else {"minutes": DEFAULT_MINUTES}
        agent.run_settings = settings.model_copy(update=filled_in)
        return agent

    def learn_round(self, share: float) -> dict[str, float]:
        """Evolve one generation, and return its best and mean fitness and the number of finished generations."""
        self._get_ready()
        self._evolution.step_generation(keep_last=False)
        fitness = self.history.population().fitness
        return {"fitness/best": fitness.max(), "fitness/mean": fitness.mean(), "generation": self.generation}

    def learn(
        self, generations: int | None = None, callback: Callback | None = None, *, minutes: float | None = None
    ) -> Self:
        """Evolve the population.

        Args:
            generations: The number of generations to evolve, 200 by default. The same seed repeats them exactly.
            callback: A function that is called after each generation with the fraction of training that is done and a
                dict of metrics.
            minutes: A time to evolve for, in place of `generations`.

        Returns:
            This agent.
        """
        if generations is None and minutes is None:
            generations = GENERATIONS
        return self._learn(Progress("generations", generations, minutes), callback)

    def _log_metric(self, logger: "Logger", name: str, value: float) -> None:
        """Log the latest generation's value, and not the mean since the previous row of the log."""
        logger.record(name, value)

    def chart(self) -> str:
        """Return the champion's genes as a text bar chart."""
        return champion_chart(self.genome, self.champion, self.generation)

    def exports(self) -> dict[str, bytes]:
        """Return the last finished generation as a CSV file for the run folder, if there is one."""
        return {folders.INDIVIDUALS: self.history.csv().encode()} if self.generation else {}

    def step(self, unit: str = "generation") -> Self:
        """Advance the evolution by one game, one individual or one generation.

        The last game of a generation also breeds the next generation. Any mix of steps gives the same result as
        `learn`.

        Args:
            unit: "game" plays one game. "individual" and "generation" play the remaining games of the current
                individual or generation.

        Returns:
            This agent.

        Raises:
            GamesenvError: If `unit` is none of these.
        """
        evolution = self._evolution
        steps = {
            "game": evolution.step_game,
            "individual": evolution.step_individual,
            "generation": evolution.step_generation,
        }
        if unit not in steps:
            raise unknown_name("step", unit, steps)
        self._get_ready()
        steps[unit]()
        return self

    def reset(self) -> Self:
        """Go back to the first generation and return this agent. The same evolution then follows again."""
        self._begin(self._evolution.seed)
        return self

    @property
    def history(self) -> History:
        """The record of the finished generations."""
        return self._evolution.history

    @property
    def generation(self) -> int:
        """The number of the current generation, from 0, which is also the number of finished generations."""
        return len(self.history)

    @property
    def population(self) -> Population:
        """The current generation, with the results of its games so far."""
        return self._evolution.standings()

    @property
    def progress(self) -> tuple[int, int, int]:
        """The current generation's progress, as (games played, games in total, individuals that have finished)."""
        evolution = self._evolution
        return int(evolution.played), int(evolution.schedule.ends[-1]), evolution.rated

    @property
    def champion(self) -> Genes:
        """A copy of the genes that this agent plays with."""
        return np.array(self._evolution.hall[0])

    @property
    def last_game(self) -> PlayedGame | None:
        """The last game that `step` played, or None if `step` has not been called."""
        return self._evolution.last_game

    # Playing.

    @property
    def is_deterministic(self) -> bool:
        return True

    def choose_rows(self, rows: Rows) -> Ints:
        return self.genome.act(self.champion, *self.game.simulator.observe(rows))

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[NDArray[np.int64], None]:
        """Return the champion's action for one observation or a batch, like Stable-Baselines3's `predict`.

        Args:
            observation: An observation, or a dict with the keys "observation" and "action_mask".
            state: Ignored.
            episode_start: Ignored.
            deterministic: Ignored, because the champion always plays deterministically.
            action_masks: The action masks, if `observation` does not hold them.

        Returns:
            The actions, with the shape of the batch, and None in place of a recurrent state.

        Raises:
            GamesenvError: If the mask is missing, or if it or the observation has the wrong shape.
        """
        genome = self.genome
        named = observation if isinstance(observation, dict) else {"observation": observation}
        boards = np.asarray(named["observation"])
        masks = np.asarray(named.get("action_mask", action_masks))
        if masks.shape[-1:] != (genome.actions,):
            raise GamesenvError(f"predict needs a mask of {genome.actions} actions: 'action_mask' or action_masks=.")
        if boards.shape == masks.shape[:-1]:  # A Discrete observation is converted to one-hot.
            boards = boards[..., None] == np.arange(genome.inputs)
        if boards.shape != (*masks.shape[:-1], *genome.spec.shape):
            raise GamesenvError(f"Expected observations of shape {genome.spec.shape}, got {boards.shape}.")
        return genome.act(self.champion, boards, masks).reshape(masks.shape[:-1]), None

    # Storing.

    def run_config(self) -> RunConfig:
        game = self.genome.game
        model = {
            "genome": self.genome.spec.model_dump(),
            "settings": self.settings.model_dump(),
            "opponent": storage.spec_of(self.opponent),
            "yours": {**storage.names_of_own(self.opponent, self._own_operators), **self._lacks},
        }
        features = game.features.version if game and self.genome.reads_features else None
        return RunConfig(
            agent="genetic", game=GameReference.of(game), model=model, init_from=self.origin, features=features
        )

    def tensors(self) -> Tensors:
        arrays = {"population": self._evolution.genes, "hall": self._evolution.hall, **self.history.arrays()}
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def tensors_for_history(self) -> Tensors:
        arrays = {"population": self._evolution.genes, "hall": self._evolution.hall, **History(self.genome).arrays()}
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def counters(self) -> dict[str, Any]:
        return {"steps": self._evolution.games, "generations": self.generation, "seed": self._evolution.seed}

    def restore(self, checkpoint: checkpoints.Checkpoint) -> None:
        """Continue from a checkpoint.

        No random state is stored, because a generation's random numbers follow from the seed and its number.
        """
        evolution = self._evolution
        arrays = checkpoint["weights"]
        storage.check_genes(arrays, self.genome)
        if len(arrays["population"]) != len(evolution.genes):
            raise ValueError("its population has another size")
        evolution.genes = arrays["population"]
        evolution.hall = arrays["hall"]
        evolution.games = checkpoint["counters"]["steps"]
        evolution.seed = checkpoint["counters"]["seed"]
        evolution.history.restore(arrays)

    @classmethod
    def from_run(cls, run: folders.Run, env: Any = None, **keywords: Any) -> Self:
        config = run.config
        if config.agent != "genetic":
            raise GamesenvError(f"The run {run.path} holds a {config.agent!r} agent, not Genetic.")
        if env is None and config.game:
            env = run.game()
        game = None if env is None else _game_of(env)
        if game and is_registered(game):
            run.check_game(game)

        genome, arrays = storage.read_genes(run, game, keywords.get("genome"))
        try:
            stored_settings = dict(config.model["settings"])
            opponent, yours = storage.opponent_and_own(config)
            seed = abs(int(run.counters["seed"]))
            games = int(run.counters["steps"])
            history = History(genome)
            history.restore(arrays)
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise damaged(run.path, f"it does not describe a genetic agent ({error}).") from None

        agent = cls.__new__(cls)
        RowPlayer.__init__(agent, seed)
        agent._lacks = {keyword: name for keyword, name in yours.items() if keyword not in keywords}
        opponent = keywords.pop("opponent", opponent)
        agent._set_up(game, genome, opponent, seed, stored_settings | keywords)
        population = arrays["population"]
        if len(population) != agent.settings.population:
            raise GamesenvError(f"The run {run.path} has a population of {len(population)}, which cannot be changed.")
        evolution = agent._evolution
        evolution.genes = population
        evolution.hall = arrays["hall"]
        evolution.history = history
        evolution.games = games
        agent.origin = config.init_from
        return agent
