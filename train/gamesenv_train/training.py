"""A training run of any agent, from its folder being made or reopened to its last checkpoint."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gamesenv
from gamesenv import Game, GamesenvError, Player
from gamesenv_agents import checkpoints, files, runs
from gamesenv_agents.progress import DivergedError, Progress
from gamesenv_train import metrics
from gamesenv_train.monitor import EvaluationPlan, Monitor, ProgressDisplay
from gamesenv_train.settings import Length, RunSettings
from gamesenv_train.stopping import StopRequest


def try_opponent(opponent: Any, game: Game) -> None:
    """One game from each seat, so that an opponent that cannot play fails before a folder is made."""
    gamesenv.evaluate("random", game, opponent, games=game.num_players)


@dataclass(frozen=True)
class Training:
    """A run that is ready to start: all its input has been checked, and nothing has been written."""

    game: Game
    settings: RunSettings
    learner: runs.Learner
    state: checkpoints.Resumable
    """It can also be restored from the learner's `weights` and `counters` alone."""
    player: Player
    """Plays with the learner's weights as they are at that moment."""
    learn: Callable[[Monitor], None]
    measures: EvaluationPlan = field(default_factory=EvaluationPlan)

    def run(self, folder: Path, *, overwrite: bool = False, watcher: ProgressDisplay | None = None) -> None:
        config = self.learner.run_config().model_copy(update={"training": self.settings.model_dump()})
        runs.create(folder, config, self.learner.tensors(), self.learner.counters(), overwrite)
        with runs.locked(folder):
            if runs.read_config(folder).model_dump_json() != config.model_dump_json():
                raise GamesenvError(f"Another trainer has just taken the run {folder}. Choose another folder.")
            self._follow(folder, Progress(self.settings.unit, *self.settings.length), watcher)

    def resume(self, folder: Path, length: Length, watcher: ProgressDisplay | None = None) -> None:
        """Go on to the planned end, or to `length`: a count in all, or minutes more."""
        with runs.locked(folder):
            (rounds, minutes), done, seconds = self._restore(folder)
            if length.rounds or length.minutes:
                rounds = length.rounds
                minutes = length.minutes and length.minutes + seconds / 60
            progress = Progress(self.settings.unit, rounds, minutes, done, seconds)
            unit = self.settings.unit
            if progress.share == 1 and metrics.last(folder).get("steps") == self.learner.counters()["steps"]:
                raise GamesenvError(
                    f"The run {folder} is finished, after {done:,} {unit}. To go on, give --minutes, or more --{unit}."
                )
            files.remove_temporaries(folder)
            self._follow(folder, progress, watcher)

    def _restore(self, folder: Path) -> tuple[Length, int, float]:
        """The planned length, and the rounds and seconds that lie behind."""
        checkpoint = checkpoints.latest(folder)
        try:
            if checkpoint is not None:
                self.state.restore(checkpoint["state"])
                return Length(*checkpoint["length"]), int(checkpoint["done"]), float(checkpoint["seconds"])
            run = runs.read(folder)
            self.state.restore({"weights": checkpoints.to_arrays(run.tensors), "counters": run.counters})
            return self.settings.length, run.counters[self.settings.unit], metrics.last(folder).get("time/seconds", 0)
        except GamesenvError:
            raise
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise runs.damaged(folder, f"what it stores does not fit its settings ({error!r}).") from None

    def _save(self, folder: Path, progress: Progress) -> None:
        """The checkpoint first: whatever the folder then shows, resuming does not fall behind it."""
        tensors = self.learner.tensors()
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise DivergedError("A weight became NaN or infinite, so training stopped. Try a lower learning_rate.")
        if progress.done:
            behind = {"length": [progress.rounds, progress.minutes], "done": progress.done, "seconds": progress.seconds}
            checkpoints.write(folder, {"state": self.state.snapshot(), **behind})
        runs.write_weights(folder, tensors, self.learner.counters())

    def _follow(self, folder: Path, progress: Progress, watcher: ProgressDisplay | None) -> None:
        stop = StopRequest()
        steps = self.learner.counters()["steps"]
        monitor = Monitor(
            folder, self.game, self.player, self.measures, progress, steps, lambda: self._save(folder, progress), stop
        )
        monitor.watcher = watcher
        with stop.listening(), closing(monitor.logger):
            monitor.start(steps)
            try:
                self.learn(monitor)
                monitor.finish(self.learner.counters()["steps"])
            except DivergedError as error:
                raise DivergedError(f"{error} The last good checkpoint is in {folder}.") from None
