"""`Agent`: the interface that `gamesenv train`, `sweep` and `report` use, for our agents and other packages'."""

import os
from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self

from gamesenv import Game, GamesenvError, Player
from gamesenv.arena.evaluation import measure
from gamesenv.core.system.files import write_atomically
from gamesenv_agents import registry
from gamesenv_agents.common.progress import Callback, Progress
from gamesenv_agents.common.run_settings import RunSettings
from gamesenv_agents.runs import archives, checkpoints, folders
from gamesenv_agents.runs.checkpoints import Checkpoint
from gamesenv_agents.runs.config import GameReference, Origin, RunConfig
from gamesenv_agents.runs.tensor_files import Tensors

if TYPE_CHECKING:
    from stable_baselines3.common.logger import Logger


class Agent(Player):
    """A `Player` that can learn, be saved and loaded, and be checkpointed.

    A subclass defines `act`, `from_settings`, `learn_round`, `tensors`, `counters` and `restore`.
    """

    game: Game
    """The game that the agent plays."""
    run_settings: RunSettings
    """The settings that `from_settings` was given, with the game's defaults filled in. That method sets them."""
    origin: Origin | None = None
    """The run that `init_from` named."""

    # Learning.

    @classmethod
    @abstractmethod
    def from_settings(cls, game: Game, settings: Any) -> Self:
        """Return an untrained agent. All bad input must be refused here, before anything is written.

        Args:
            game: The game to learn.
            settings: An instance of the agent's own subclass of `RunSettings`.
        """

    def learn_round(self, share: float) -> dict[str, float]:
        """Run one round of training.

        Args:
            share: The share of the whole training that is done, from 0 to 1.

        Returns:
            The round's metrics by name.
        """
        raise NotImplementedError

    def _learn(self, progress: Progress, callback: Callback | None) -> Self:
        while progress.share < 1:
            metrics = self.learn_round(progress.share)
            progress.advance()
            if callback:
                callback(progress.share, metrics)
        return self

    def learn_on_schedule(self, progress: Progress, logger: "Logger", after_round: Callable[[], None]) -> None:
        """Learn until the schedule is complete.

        Args:
            progress: The schedule. It may already be under way, as in a resumed run.
            logger: The SB3 logger that receives the metrics.
            after_round: A function to call between rounds, where it is safe to take a `checkpoint`.
        """

        def log(share: float, metrics: dict[str, float]) -> None:
            for name, value in metrics.items():
                self._log_metric(logger, name, value)
            after_round()

        self._learn(progress, log)

    def _log_metric(self, logger: "Logger", name: str, value: float) -> None:
        logger.record_mean(name, value)

    def chart(self) -> str:
        """Return a text chart of what has been learnt so far, to show under the progress bar."""
        return ""

    def exports(self) -> dict[str, bytes]:
        """Return files for people to read, by file name. They are written into the run folder when training ends."""
        return {}

    # What is stored.

    @abstractmethod
    def tensors(self) -> Tensors:
        """Return the weights by name."""

    def tensors_for_history(self) -> Tensors:
        """Return the weights to keep in the run's history: `tensors`, less anything large that play does not need."""
        return self.tensors()

    @abstractmethod
    def counters(self) -> dict[str, Any]:
        """Return counters of how far training has come. They include `steps`, and the `unit` of the settings."""

    def checkpoint(self) -> Checkpoint:
        """Return all that is needed to continue learning as if it had never stopped, as nested arrays and JSON."""
        return {"weights": checkpoints.to_arrays(self.tensors()), "counters": self.counters()}

    @abstractmethod
    def restore(self, checkpoint: Checkpoint) -> None:
        """Continue from a `checkpoint`. For a run without checkpoints, it holds only `weights` and `counters`."""

    def run_config(self) -> RunConfig:
        """Return the description from which this agent can be built again. It must not change during training."""
        settings = self.run_settings
        return RunConfig(
            agent=settings.agent, game=GameReference.of(self.game), model={"settings": settings.model_dump()}
        )

    def check_continues(self, folder: Path, config: RunConfig) -> None:
        """Compare the agent with the stored run that it is about to resume, and refuse one made with other code.

        The agent has been built from the run's settings. Here it may also adopt what else the config stores.

        Args:
            folder: The run folder.
            config: The run's stored config.
        """

    # Loading and saving.

    @classmethod
    def from_run(cls, run: folders.Run, env: Any = None, **keywords: Any) -> Self:
        """Return the agent in a run that `folders.read` has read. The other arguments are those of `load`."""
        settings = registry.settings_class(run.config.command).checked(run.config.model["settings"] | keywords)
        agent = cls.from_settings(run.game() if env is None else env, settings)
        agent.restore({"weights": checkpoints.to_arrays(run.tensors), "counters": run.counters})
        return agent

    @classmethod
    def player_from_run(cls, run: folders.Run, game: Game, effort: Mapping[str, Any]) -> Player:
        """Return the player that a run stands for in a player spec.

        Args:
            run: The run, as `folders.read` returns it.
            game: The game to play.
            effort: The `simulations` or `seconds` that follow the spec's "@". It is empty if there is none.
        """
        refuse_effort(run, effort)
        return cls.from_run(run, game).for_game(game)

    @classmethod
    def load(cls, path: str | os.PathLike[str], env: Any = None, **keywords: Any) -> Self:
        """Load the agent in a run folder or a zip file. Loading runs no code.

        Args:
            path: The folder or file that `save` or `gamesenv train` wrote.
            env: The environment, if the agent was trained on an external one.
            **keywords: Replacements for stored settings.

        Raises:
            GamesenvError: If there is no such run, or it is damaged, or its game is not registered.
        """
        return cls.from_run(folders.read(path), env, **keywords)

    @cached_property
    def _saved_to(self) -> set[Path]:
        return set()

    def save(self, path: str | os.PathLike[str] | BinaryIO, *, overwrite: bool = False) -> None:
        """Write a run folder, or a zip file of one if the name ends in ".zip" or `path` is an open file.

        Args:
            path: A new or empty folder, a new zip file, or a run that this object wrote.
            overwrite: Also replace a run that something else wrote.

        Raises:
            GamesenvError: If something is at `path` that may not be replaced.
        """
        content = self.run_config(), self.tensors(), self.counters()
        if not isinstance(path, str | os.PathLike):
            path.write(folders.zipped(*content))
            return
        path = Path(path)
        may_replace = overwrite or path.resolve() in self._saved_to
        if path.suffix != archives.SUFFIX or path.is_dir():
            folders.create(path, *content, may_replace)
        elif path.exists() and not may_replace:
            raise GamesenvError(f"{path} exists. Choose another name, or replace it with overwrite=True.")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, folders.zipped(*content))
        self._saved_to.add(path.resolve())


def refuse_effort(run: folders.Run, effort: Mapping[str, Any]) -> None:
    """Raise `GamesenvError` if a spec gives simulations or seconds to an agent that does not search."""
    if effort:
        raise GamesenvError(f"@ sets AlphaZero's simulations or time, but {run.path} holds a {run.config.agent}.")


def check_opponent(opponent: Any, game: Game) -> None:
    """Play one game from each seat, so that an opponent that cannot play fails before training starts."""
    measure("random", game, opponent, games=game.num_players)
