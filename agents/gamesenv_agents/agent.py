"""`Agent`: the one interface of the DQN, AlphaZero and the genetic agent."""

import os
from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from gamesenv import Game, GamesenvError, Player
from gamesenv.arena.evaluation import measure
from gamesenv.players.run_config import Origin, RunConfig
from gamesenv_agents import runs
from gamesenv_agents.checkpoints import Snapshot
from gamesenv_agents.files import Tensors
from gamesenv_agents.progress import Progress
from gamesenv_agents.settings import RunSettings

if TYPE_CHECKING:
    from stable_baselines3.common.logger import Logger


class Agent(Player):
    """A `Player` that can learn, be saved and loaded, and be checkpointed.

    `gamesenv train` uses this interface and nothing else, so it works the same for every agent.
    """

    run_settings: RunSettings
    """Set by `from_settings`: the settings it was given, with the defaults for its game filled in."""
    origin: Origin | None = None
    """The run that `init_from` named."""

    # Learning.

    @classmethod
    @abstractmethod
    def from_settings(cls, game: Game, settings: Any) -> Self:
        """An untrained agent, from its own subclass of `RunSettings`. All bad input is refused here."""

    @abstractmethod
    def learn(self, *, minutes: float | None = None) -> Self:
        """Learn for so many minutes. Each agent also takes a count of its own rounds, and a callback."""

    @abstractmethod
    def learn_on_schedule(self, progress: Progress, logger: "Logger", after_round: Callable[[], None]) -> None:
        """Learn until `progress` is complete. It may already be under way, as in a resumed run.

        Metrics go to `logger`. `after_round` is called between rounds, where a `snapshot` is safe to take.
        """

    def chart(self) -> str:
        """A text chart of what has been learnt so far, to show under the progress bar."""
        return ""

    def exports(self) -> dict[str, bytes]:
        """Files for people to read, by name, which are written into the run folder when training ends."""
        return {}

    # Checkpoints.

    @abstractmethod
    def snapshot(self) -> Snapshot:
        """All that is needed to go on learning as if it had never stopped."""

    @abstractmethod
    def restore(self, snapshot: Snapshot) -> None:
        """Take up a `snapshot`. For a run without checkpoints, it holds only `weights` and `counters`."""

    def check_continues(self, folder: Path, config: RunConfig) -> None:
        """Refuse to go on with a run whose settings are this agent's, but that was made with other code."""

    # Run folders.

    @abstractmethod
    def run_config(self) -> RunConfig:
        """What is needed to build this agent again. It never changes in training."""

    @abstractmethod
    def tensors(self) -> Tensors:
        """The weights, or the genes."""

    @abstractmethod
    def counters(self) -> dict[str, Any]:
        """How far training has come. Every agent counts `steps`."""

    @classmethod
    @abstractmethod
    def from_run(cls, run: runs.Run, env: Any = None, **keywords: Any) -> Self:
        """`load`, for a run that has been read."""

    @classmethod
    def player_from_run(cls, run: runs.Run, game: Game, effort: Mapping[str, Any]) -> Player:
        """The player that a spec stands for. `effort` holds the `simulations` or `seconds` that follow its "@"."""
        refuse_effort(run, effort)
        return cls.from_run(run, game).for_game(game)

    @classmethod
    def load(cls, path: str | os.PathLike[str], env: Any = None, **keywords: Any) -> Self:
        """The agent in a run folder. Loading runs no code.

        Args:
            path: The run folder.
            env: The environment again, if the agent was trained on an external one.
            **keywords: Replace stored settings.
        """
        return cls.from_run(runs.read(path), env, **keywords)

    @cached_property
    def _saved_to(self) -> set[Path]:
        return set()

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a run folder.

        Args:
            path: A new or empty folder, or a run that this object wrote.
            overwrite: Also replace a run that something else wrote.
        """
        path = Path(path)
        may_replace = overwrite or path.resolve() in self._saved_to
        runs.create(path, self.run_config(), self.tensors(), self.counters(), may_replace)
        self._saved_to.add(path.resolve())


def refuse_effort(run: runs.Run, effort: Mapping[str, Any]) -> None:
    """For an agent that does not search."""
    if effort:
        raise GamesenvError(f"@ sets AlphaZero's simulations or time, but {run.path} holds a {run.config.agent}.")


def check_opponent(opponent: Any, game: Game) -> None:
    """Play one game from each seat, so that an opponent that cannot play fails before training starts."""
    measure("random", game, opponent, games=game.num_players)
