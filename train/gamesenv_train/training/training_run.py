"""Runs the training of any agent, from creating or reopening its folder to writing its last checkpoint."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Protocol

import gamesenv
from gamesenv import Game, GamesenvError
from gamesenv.core.system.files import putting_off_files_in_use, remove_temporaries, write_atomically
from gamesenv_agents.agent import Agent, check_opponent
from gamesenv_agents.common.progress import DivergedError, Progress
from gamesenv_agents.common.run_settings import Length, RunSettings
from gamesenv_agents.common.user_code import Code
from gamesenv_agents.runs import checkpoints, folders, history
from gamesenv_agents.runs.config import damaged, read_config
from gamesenv_train.training import metrics, run_log
from gamesenv_train.training.monitor import EvaluationPlan, Monitor
from gamesenv_train.training.stopping import Stopped, StopRequest


class FinishedError(GamesenvError):
    """The error for resuming a run that has no training left to do."""


class ProgressDisplay(Protocol):
    """A function that shows the progress of a run."""

    def __call__(self, share: float, remark: str, chart: Callable[[], str]) -> None:
        """Show the completed fraction of training and the latest figures. `chart` returns text to go below them."""


class Training:
    """A run that is ready to start: all its input has been checked, and nothing has been written."""

    def __init__(self, game: Game, settings: RunSettings, command: str = "", code: Code | None = None) -> None:
        """Build the agent and check its opponents.

        Args:
            game: The game to train on.
            settings: The run's settings.
            command: The command or call to record in the run's log.
            code: The user's objects that the settings name, keyed by setting.
        """
        self._command = command
        self._code = code
        self.game = game
        self.agent = settings.agent_class(settings.agent).from_settings(game, settings, **(code or {}))
        self.settings = self.agent.run_settings
        self.player = gamesenv.player(self.agent, game)
        """A player that always uses the agent's current weights."""
        self.folder: Path | None = None
        """The run folder, from the moment at which it holds this training's run."""
        for opponent in self.settings.eval_opponents or ():
            check_opponent(opponent, game)

    def run(self, folder: Path, *, overwrite: bool = False, display: ProgressDisplay | None = None) -> None:
        """Create the run in `folder` and train it to its end. An existing run is replaced only with `overwrite`.

        Raises:
            GamesenvError: If the folder cannot be used, or training diverges.
            Stopped: If a signal stops the training.
        """
        config = self.agent.run_config().model_copy(update={"training": self.settings.model_dump()})
        folders.create(folder, config, self.agent.tensors(), self.agent.counters(), overwrite)
        with folders.locked(folder):
            if read_config(folder).model_dump_json() != config.model_dump_json():
                raise GamesenvError(f"Another trainer has just taken the run {folder}. Choose another folder.")
            self.folder = folder
            run_log.add(folder, "start", self._command, self._steps())
            self._train(folder, Progress(self.settings.unit, *self.settings.length), display)

    def resume(self, folder: Path, length: Length, display: ProgressDisplay | None = None) -> None:
        """Continue the run in `folder` from its last checkpoint, or from its weights if it has none.

        Args:
            folder: The run folder.
            length: The total number of rounds, or the number of extra minutes. With neither, the run trains to its
                planned end.
            display: The function that shows progress, if any.

        Raises:
            FinishedError: If there is no training left to do.
            Stopped: If a signal stops the training.
        """
        unit = self.settings.unit
        with folders.locked(folder):
            config = read_config(folder)
            self.agent.check_continues(folder, config)
            planned, done, seconds = self._restore(folder)
            if length.rounds:
                planned = length
            elif length.minutes:
                planned = Length(None, length.minutes + seconds / 60)
            progress = Progress(unit, planned.rounds, planned.minutes, done, seconds)
            if progress.share == 1 and metrics.last(folder).get("steps") == self._steps():
                if not run_log.is_finished(folder):  # The trainer was killed just before it logged its finish.
                    run_log.add(folder, run_log.FINISH, self._command, self._steps())
                raise FinishedError(
                    f"The run {folder} is finished, after {done:,} {unit}. To train it further, give --minutes "
                    f"(minutes=) for the extra time, or --{unit} ({unit}=) for a higher total."
                )
            remove_temporaries(folder)
            history.forget_after(folder, self._steps())
            before = (config.training or {}) | run_log.changed_settings(folder)
            now = self.settings.model_dump(include=set(run_log.CHANGEABLE)) | {
                unit: planned.rounds,
                "minutes": planned.minutes,
            }
            changes = {name: value for name, value in now.items() if before.get(name, value) != value}
            run_log.add(folder, "resume", self._command, self._steps(), changes)
            self.folder = folder
            self._train(folder, progress, display)

    def saved_agent(self, folder: Path) -> Agent:
        """Return a new agent with the state of the last checkpoint in `folder`, which holds this training's run."""
        other = Training(self.game, self.settings, code=self._code)
        other._restore(folder)
        return other.agent

    def _steps(self) -> int:
        return int(self.agent.counters()["steps"])

    def _restore(self, folder: Path) -> tuple[Length, int, float]:
        """Restore the agent, and return the run's planned length and the rounds and seconds that it has trained."""
        checkpoint = checkpoints.latest(folder)
        try:
            if checkpoint is not None:
                self.agent.restore(checkpoint["state"])
                return Length(*checkpoint["length"]), int(checkpoint["done"]), float(checkpoint["seconds"])
            run = folders.read(folder)
            self.agent.restore({"weights": checkpoints.to_arrays(run.tensors), "counters": run.counters})
            return self.settings.length, run.counters[self.settings.unit], metrics.last(folder).get("time/seconds", 0)
        except GamesenvError:
            raise
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise damaged(folder, f"what it stores does not fit its settings ({error!r}).") from None

    def _save(self, folder: Path, progress: Progress) -> None:
        """Write a checkpoint and then the weights. In that order, a resumed run is never behind its weights file."""
        tensors = self.agent.tensors()
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise DivergedError("A weight became NaN or infinite, so training stopped. Try a lower learning_rate.")
        if progress.done:
            checkpoint = {
                "state": self.agent.checkpoint(),
                "length": [progress.rounds, progress.minutes],
                "done": progress.done,
                "seconds": progress.seconds,
            }
            checkpoints.write(folder, checkpoint)
        folders.write_weights(folder, tensors, self.agent.counters())

    def _keep(self, folder: Path, cpu_seconds: float) -> None:
        """Add the agent's current weights to the run's history."""
        history.add(folder, self.agent.tensors_for_history(), self.agent.counters() | {"cpu_seconds": cpu_seconds})

    def _train(self, folder: Path, progress: Progress, display: ProgressDisplay | None) -> None:
        agent = self.agent
        stop = StopRequest()
        plan = EvaluationPlan.of(self.settings, self.game)
        save = partial(self._save, folder, progress)
        monitor = Monitor(
            folder, self.game, self.player, plan, progress, self._steps(), save, partial(self._keep, folder), stop
        )
        if display:
            monitor.show = partial(display, chart=agent.chart)
        with putting_off_files_in_use(), stop.listening(), closing(monitor.logger), closing(agent):
            monitor.start(self._steps())
            try:
                agent.learn_on_schedule(progress, monitor.logger, lambda: monitor.update(self._steps()))
                monitor.finish(self._steps())
            except DivergedError as error:
                raise DivergedError(f"{error} The last good checkpoint is in {folder}.") from None
            finally:
                for name, content in agent.exports().items():
                    write_atomically(folder / name, content)
        with putting_off_files_in_use():
            run_log.add(folder, run_log.FINISH, self._command, self._steps())
        if stop.number:  # The signal came after the last round. It must still stop a script's loop of trainings.
            raise Stopped(stop.number, saved=True)
