"""A training run of any agent, from its folder being made to its last checkpoint."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from gamesenv import Game, Player
from gamesenv_agents import runs
from gamesenv_train.monitor import Measures, Monitor, Watcher
from gamesenv_train.settings import RunSettings


@dataclass(frozen=True)
class Training:
    """A run that is ready to start: all its input has been checked, and nothing has been written."""

    game: Game
    settings: RunSettings
    learner: runs.Learner
    player: Player
    """Plays with the learner's weights as they are at that moment."""
    learn: Callable[[Monitor], None]
    measures: Measures = field(default_factory=Measures)

    def run(self, folder: Path, *, overwrite: bool = False, watcher: Watcher | None = None) -> None:
        """If it is interrupted, the folder holds the weights of that moment."""
        config = self.learner.run_config().model_copy(update={"training": self.settings.model_dump()})
        runs.create(folder, config, self.learner.tensors(), self.learner.counters(), overwrite)
        monitor = Monitor(folder, self.game, self.learner, self.player, self.measures, watcher)
        try:
            monitor.start()
            self.learn(monitor)
            monitor.finish(self.learner.counters()["steps"])
        except KeyboardInterrupt:
            monitor.save()
            raise
        finally:
            monitor.logger.close()
