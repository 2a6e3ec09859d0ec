"""`Genetic`: the agent that users hold. It evolves, plays as its champion, and is saved and loaded."""

import os
import re
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from gamesenv import Game, GamesenvError
from gamesenv.core.errors import short_repr, unknown_name
from gamesenv.core.rows import Ints, Rows
from gamesenv.core.seeding import Seed
from gamesenv.envs.base import observation_space
from gamesenv.games.catalog import as_game
from gamesenv.players.base import RowPlayer
from gamesenv_agents import checkpoints, runs
from gamesenv_agents.files import Tensors
from gamesenv_agents.genetic import operators
from gamesenv_agents.genetic import settings as recipes
from gamesenv_agents.genetic.compiled import CompiledFitnessEvaluator
from gamesenv_agents.genetic.evolution import Evolution, PlayedGame
from gamesenv_agents.genetic.external import ExternalFitnessEvaluator
from gamesenv_agents.genetic.fitness import FitnessEvaluator
from gamesenv_agents.genetic.genomes import Genome, GenomeSpec, choose_genome
from gamesenv_agents.genetic.history import History, Population
from gamesenv_agents.genetic.policy import Genes
from gamesenv_agents.genetic.settings import GeneticSettings
from gamesenv_agents.progress import Callback, Progress

_FOR_ANY_GENOME = {"selection": "elite", "crossover": "uniform", "mutation": "redraw"}
"""What a run stores in place of an operator that is code."""


def _own_operators(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: settings[name] for name in operators.Operators._fields if callable(settings.get(name))}


def _checked(settings: dict[str, Any]) -> GeneticSettings:
    return GeneticSettings.checked(settings | {name: _FOR_ANY_GENOME[name] for name in _own_operators(settings)})


def _evaluator(env: Any) -> FitnessEvaluator:
    """One of our environments is played through its game, unless a wrapper has changed what it shows."""
    if isinstance(env, str | Game):
        return CompiledFitnessEvaluator(as_game(env))
    if not hasattr(env, "observation_space") or not hasattr(env, "unwrapped") or hasattr(env, "num_envs"):
        raise GamesenvError(f"Genetic needs one Gymnasium or PettingZoo AEC environment, got {short_repr(env)}.")
    game = getattr(env.unwrapped, "game", None)
    space = env.observation_space(env.possible_agents[0]) if hasattr(env, "agent_iter") else env.observation_space
    return (
        CompiledFitnessEvaluator(game)
        if isinstance(game, Game) and space == observation_space(game)
        else ExternalFitnessEvaluator(env)
    )


class Genetic(RowPlayer, runs.Learner):
    """Built on a masked Gymnasium or PettingZoo AEC environment, or one of our games or its name.

    `opponent` is what `gamesenv.player` takes. Other keywords are `GeneticSettings`; `selection`,
    `crossover` and `mutation` may also be functions like those in `operators`.
    """

    def __init__(self, env: Any, *, opponent: Any = None, seed: Seed = None, **settings: Any) -> None:
        super().__init__(seed)
        evaluator = _evaluator(env)
        given = _checked(settings)
        genome = Genome(
            choose_genome(evaluator.random_play(), given.genome or recipes.RECIPES[given.recipe].get("genome"))
        )
        if opponent is None and evaluator.game:
            usual = "greedy" if given.recipe == "default" and recipes.is_large(genome, evaluator) else "random"
            opponent = getattr(getattr(env, "unwrapped", None), "opponent", usual)
        settings = recipes.defaults(given.recipe, genome, evaluator) | settings
        self._set_up(evaluator, genome, opponent, int(self.rng.integers(2**63)), settings)

    def _set_up(
        self, evaluator: FitnessEvaluator | None, genome: Genome, opponent: Any, seed: int, given: dict[str, Any]
    ) -> None:
        self.genome = genome
        self.settings = _checked(given | {"genome": genome.kind})
        recipes.check(self.settings, genome, evaluator)
        if isinstance(evaluator, CompiledFitnessEvaluator):
            self.game = evaluator.game.public
            evaluator.seat_opponent(opponent)
        elif opponent not in (None, "random"):
            raise GamesenvError(f"On someone else's environment the opponent is 'random', got {short_repr(opponent)}.")
        self.opponent = opponent
        self._evaluator = evaluator
        named: dict[str, Any] = {
            name: operators.BY_NAME[getattr(self.settings, name)] for name in operators.Operators._fields
        }
        self._operators = operators.Operators(**(named | _own_operators(given)))
        self._evolution = Evolution(evaluator, genome, self.settings, self._operators, seed)

    # Evolving.

    def learn(
        self, generations: int | None = None, callback: Callback | None = None, *, minutes: float | None = None
    ) -> Self:
        """Evolve for so many generations, 200 by default, which a seed repeats exactly; or for so many minutes."""
        length = recipes.GENERATIONS if generations is None and minutes is None else generations
        return self.follow(Progress("generations", length, minutes), callback)

    def follow(self, progress: Progress, callback: Callback | None) -> Self:
        """`learn`, for a schedule that may have begun."""
        while progress.share < 1:
            self._evolution.step_generation(keep_last=False)
            progress.advance()
            if callback:
                fitness = self.history.population().fitness
                callback(progress.share, {"fitness/best": fitness.max(), "fitness/mean": fitness.mean()})
        return self

    def step(self, unit: str = "generation") -> Self:
        """Play one `game`, or the rest of an `individual`'s or a `generation`'s. The last game breeds the next."""
        evolution = self._evolution
        steps = {
            "game": evolution.step_game,
            "individual": evolution.step_individual,
            "generation": evolution.step_generation,
        }
        if unit not in steps:
            raise unknown_name("step", unit, steps)
        steps[unit]()
        return self

    def reset(self) -> Self:
        """Back to the first generation, from which the same run follows."""
        self._evolution = Evolution(self._evaluator, self.genome, self.settings, self._operators, self._evolution.seed)
        return self

    @property
    def history(self) -> History:
        return self._evolution.history

    @property
    def generation(self) -> int:
        """The one that is playing, from 0: also how many are finished."""
        return len(self.history)

    @property
    def population(self) -> Population:
        """The generation that is playing, with its results so far."""
        return self._evolution.standings()

    @property
    def progress(self) -> tuple[int, int, int]:
        """Of the generation that is playing: its games so far, its games in all, and the individuals that are done."""
        evolution = self._evolution
        return int(evolution.played), int(evolution.schedule.ends[-1]), evolution.rated

    @property
    def champion(self) -> Genes:
        """The genes that this agent plays by."""
        return np.array(self._evolution.hall[0])

    @property
    def last_game(self) -> PlayedGame | None:
        """The last that `step` played."""
        return self._evolution.last_game

    # Playing.

    def choose_rows(self, rows: Rows) -> Ints:
        return self.genome.act(self.champion, *self.game.observe_rows(rows))

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[NDArray[np.int64], None]:
        """SB3's call, for one observation or a batch. The mask is in the observation, or else in `action_masks`."""
        genome = self.genome
        named = observation if isinstance(observation, dict) else {"observation": observation}
        boards = np.asarray(named["observation"])
        masks = np.asarray(named.get("action_mask", action_masks))
        if masks.shape[-1:] != (genome.actions,):
            raise GamesenvError(f"predict needs a mask of {genome.actions} actions: 'action_mask' or action_masks=.")
        if boards.shape == masks.shape[:-1]:  # A Discrete observation.
            boards = boards[..., None] == np.arange(genome.inputs)
        if boards.shape != (*masks.shape[:-1], *genome.spec.shape):
            raise GamesenvError(f"Expected observations of shape {genome.spec.shape}, got {boards.shape}.")
        return genome.act(self.champion, boards, masks).reshape(masks.shape[:-1]), None

    # Storing.

    def run_config(self) -> runs.RunConfig:
        game = self._evaluator.game if self._evaluator else None
        model = {
            "genome": self.genome.spec.model_dump(),
            "settings": self.settings.model_dump(),
            "opponent": _built_in(self.opponent),
        }
        return runs.RunConfig(agent="genetic", game=runs.GameReference.of(game) if game else None, model=model)

    def tensors(self) -> Tensors:
        arrays = {"population": self._evolution.genes, "hall": self._evolution.hall, **self.history.arrays()}
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def counters(self) -> dict[str, Any]:
        return {"steps": self._evolution.games, "generations": self.generation, "seed": self._evolution.seed}

    def snapshot(self) -> checkpoints.Snapshot:
        """Its weights are all there is: a generation's chance follows from the seed and the generation's number."""
        return {"weights": checkpoints.to_arrays(self.tensors()), "counters": self.counters()}

    def restore(self, snapshot: checkpoints.Snapshot) -> None:
        evolution = self._evolution
        arrays = snapshot["weights"]
        counters = snapshot["counters"]
        if (arrays["population"].shape, arrays["hall"].shape[1:]) != (evolution.genes.shape, (self.genome.size,)):
            raise ValueError("its genes do not fit its genome")
        evolution.genes = arrays["population"]
        evolution.hall = arrays["hall"]
        evolution.games = counters["steps"]
        evolution.seed = counters["seed"]
        evolution.history.restore(arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str], env: Any = None, **keywords: Any) -> Self:
        """The agent in a run folder, at the start of its generation. Give `env` to evolve on someone else's again."""
        return cls.from_run(runs.read(path), env, **keywords)

    @classmethod
    def from_run(cls, run: runs.Run, env: Any = None, **keywords: Any) -> Self:
        config = run.config
        arrays = {name: tensor.numpy() for name, tensor in run.tensors.items()}
        if config.agent != "genetic":
            raise GamesenvError(f"The run {run.path} holds a {config.agent!r} agent, not Genetic.")
        evaluator = _evaluator(run.game() if env is None else env) if config.game or env is not None else None
        if evaluator and evaluator.game:
            run.check_game(evaluator.game)
        try:
            genome = Genome(GenomeSpec.checked(config.model["genome"]))
            stored = dict(config.model["settings"])
            opponent = _built_in(config.model["opponent"])
            seed = run.counters["seed"]
            games = run.counters["steps"]
            genes = arrays["population"]
            hall = arrays["hall"]
            if not len(hall) or {(a.shape[1:], a.dtype.name) for a in (genes, hall)} != {((genome.size,), "float32")}:
                raise ValueError("its genes do not fit its genome")
            history = History(genome)
            seed = abs(int(seed))
            games = int(games)
            history.restore(arrays)
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise runs.damaged(run.path, f"it does not describe a genetic agent ({error}).") from None
        if evaluator and evaluator.sizes() != (tuple(genome.spec.shape), genome.actions):
            raise GamesenvError(
                f"The run {run.path} was not trained on observations and actions of {evaluator.sizes()}."
            )
        agent = cls.__new__(cls)
        RowPlayer.__init__(agent, seed)
        agent._set_up(evaluator, genome, keywords.pop("opponent", opponent), seed, stored | keywords)
        if len(genes) != agent.settings.population:
            raise GamesenvError(f"The run {run.path} has a population of {len(genes)}, which cannot be changed.")
        evolution = agent._evolution
        evolution.genes = genes
        evolution.hall = hall
        evolution.history = history
        evolution.games = games
        return agent


def _built_in(opponent: Any) -> str:
    """What a run stores of an opponent. Only a built-in search: loading must not start a command or read a path."""
    name = opponent if isinstance(opponent, str) else getattr(opponent, "name", "")
    return name if re.fullmatch(r"greedy|(alphabeta|mcts):[0-9]+", str(name)) else "random"
