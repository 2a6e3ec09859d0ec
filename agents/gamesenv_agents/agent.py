"""`Agent`: what `gamesenv train`, `sweep` and `report` need of an agent, ours or another package's."""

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
    """The game that it plays."""
    run_settings: RunSettings
    """Set by `from_settings`: the settings it was given, with the defaults for its game filled in."""
    origin: Origin | None = None
    """The run that `init_from` named."""

    # Learning.

    @classmethod
    @abstractmethod
    def from_settings(cls, game: Game, settings: Any) -> Self:
        """An untrained agent, from its own subclass of `RunSettings`. All bad input is refused here."""

    def learn_round(self, share: float) -> dict[str, float]:
        """One round of training, of which this share is done. Returns its metrics."""
        raise NotImplementedError

    def _learn(self, progress: Progress, callback: Callback | None) -> Self:
        while progress.share < 1:
            metrics = self.learn_round(progress.share)
            progress.advance()
            if callback:
                callback(progress.share, metrics)
        return self

    def learn_on_schedule(self, progress: Progress, logger: "Logger", after_round: Callable[[], None]) -> None:
        """Learn until `progress` is complete. It may already be under way, as in a resumed run.

        Metrics go to `logger`. `after_round` is called between rounds, where a `checkpoint` is safe to take.
        """

        def log(share: float, metrics: dict[str, float]) -> None:
            for name, value in metrics.items():
                self._log_metric(logger, name, value)
            after_round()

        self._learn(progress, log)

    def _log_metric(self, logger: "Logger", name: str, value: float) -> None:
        logger.record_mean(name, value)

    def chart(self) -> str:
        """A text chart of what has been learnt so far, to show under the progress bar."""
        return ""

    def exports(self) -> dict[str, bytes]:
        """Files for people to read, by name, which are written into the run folder when training ends."""
        return {}

    # What is stored.

    @abstractmethod
    def tensors(self) -> Tensors:
        """The weights, by name."""

    def tensors_for_history(self) -> Tensors:
        """`tensors`, without anything large that it does not need in order to play."""
        return self.tensors()

    @abstractmethod
    def counters(self) -> dict[str, Any]:
        """How far training has come. It holds `steps`, and the `unit` of the agent's settings."""

    def checkpoint(self) -> Checkpoint:
        """All that is needed to go on learning as if it had never stopped: nested arrays and what JSON holds."""
        return {"weights": checkpoints.to_arrays(self.tensors()), "counters": self.counters()}

    @abstractmethod
    def restore(self, checkpoint: Checkpoint) -> None:
        """Take up a `checkpoint`. That of a run without checkpoints holds only `weights` and `counters`."""

    def run_config(self) -> RunConfig:
        """What is needed to build this agent again. It never changes in training."""
        settings = self.run_settings
        return RunConfig(
            agent=settings.agent, game=GameReference.of(self.game), model={"settings": settings.model_dump()}
        )

    def check_continues(self, folder: Path, config: RunConfig) -> None:
        """Refuse to go on with a run whose settings are this agent's, but that was made with other code."""

    # Loading and saving.

    @classmethod
    def from_run(cls, run: folders.Run, env: Any = None, **keywords: Any) -> Self:
        """`load`, for a run that has been read."""
        settings = registry.settings_class(run.config.command).checked(run.config.model["settings"] | keywords)
        agent = cls.from_settings(run.game() if env is None else env, settings)
        agent.restore({"weights": checkpoints.to_arrays(run.tensors), "counters": run.counters})
        return agent

    @classmethod
    def player_from_run(cls, run: folders.Run, game: Game, effort: Mapping[str, Any]) -> Player:
        """The player that a spec stands for. `effort` holds the `simulations` or `seconds` that follow its "@"."""
        refuse_effort(run, effort)
        return cls.from_run(run, game).for_game(game)

    @classmethod
    def load(cls, path: str | os.PathLike[str], env: Any = None, **keywords: Any) -> Self:
        """The agent in a run folder or a zip file. Loading runs no code.

        Args:
            path: What `save` or `gamesenv train` wrote.
            env: The environment again, if the agent was trained on an external one.
            **keywords: Replace stored settings.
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
    """For an agent that does not search."""
    if effort:
        raise GamesenvError(f"@ sets AlphaZero's simulations or time, but {run.path} holds a {run.config.agent}.")


def check_opponent(opponent: Any, game: Game) -> None:
    """Play one game from each seat, so that an opponent that cannot play fails before training starts."""
    measure("random", game, opponent, games=game.num_players)
