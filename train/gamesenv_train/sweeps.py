"""A sweep: a grid of settings by seeds. Each run is a `gamesenv train` command in a process of its own."""

import itertools
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gamesenv import Game, GamesenvError
from gamesenv.core.errors import short_repr
from gamesenv_agents.runs import folders
from gamesenv_agents.runs.config import CONFIG, read_config
from gamesenv_agents.settings import RunSettings
from gamesenv_train import metrics, run_log
from gamesenv_train.training import Training

MAX_RUNS = 1000
_LONGEST_NAME = 200
_POLL_SECONDS = 0.5


@dataclass
class Job:
    folder: Path
    values: dict[str, Any]
    """Every setting that was given for this run."""
    has_ended: bool = False
    error: str | None = None

    @property
    def share(self) -> float:
        """Of its training, as far as its metrics show."""
        if self.has_ended:
            return 1.0
        with suppress(GamesenvError):  # The run itself will say that it is damaged.
            return min(metrics.last(self.folder).get(metrics.SHARE, 0.0), 0.99)
        return 0.0

    def words(self, settings_class: type[RunSettings], resume: bool) -> list[str]:
        """For `gamesenv train AGENT GAME`. A resumed run knows its own length."""
        left_out = ("minutes", settings_class.unit) if resume else ()
        settings = [f"--set={name}={as_text(value)}" for name, value in self.values.items() if name not in left_out]
        return [*settings, *(["--resume"] if resume else [])]


def as_text(value: Any) -> str:
    """As `--set` reads it."""
    if isinstance(value, list):
        return f"[{','.join(map(as_text, value))}]"
    return value if isinstance(value, str) else json.dumps(value)


def _check_existing(job: Job, game: Game, training: Training) -> None:
    """A folder may hold this very run, finished or not."""
    folders.check_free(job.folder, overwrite=True)
    if not (job.folder / CONFIG).exists():
        return
    config = read_config(job.folder)
    folders.Run(job.folder, config, {}, {}).check_game(game)
    stored = (config.training or {}) | run_log.changed_settings(job.folder)
    # The number of actors follows the machine, unless it is given.
    wanted = training.settings.model_dump(exclude={"actors"} - job.values.keys()) | {"seed": job.values["seed"]}
    for name, value in wanted.items():
        if stored.get(name) != value:
            raise GamesenvError(
                f"{job.folder} holds another run, with {name} = {short_repr(stored.get(name))} and not "
                f"{short_repr(value)}. Choose another --out."
            )
    training.agent.check_continues(job.folder, config)


def plan(
    settings_class: type[RunSettings],
    game: Game,
    fixed: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    seeds: range,
    out: Path,
    resolve: Callable[[dict[str, Any]], dict[str, Any]],
) -> list[Job]:
    """Every run, seed by seed. Each combination is passed through `resolve`, and checked as `train` would."""
    count = len(seeds)
    for name, choices in grid.items():
        count *= len(choices)
        if len(set(map(as_text, choices))) < len(choices):
            raise GamesenvError(f"--set {name} lists a value twice.")
    if count > MAX_RUNS:
        raise GamesenvError(f"That makes {count:,} runs, and the limit is {MAX_RUNS:,}.")
    if out.is_file() or (out / CONFIG).exists():
        raise GamesenvError(f"{out} is a file or a run, so it is left alone. Choose another folder.")
    jobs = []
    for combination in itertools.product(*grid.values()):
        varied = dict(zip(grid, combination, strict=True))
        name = ",".join(f"{name}={quote(as_text(value), safe='[],+@')}" for name, value in varied.items())
        if len(name) > _LONGEST_NAME:
            raise GamesenvError(f"The folder's name {short_repr(name)} is over {_LONGEST_NAME} characters.")
        values = {**fixed, **varied}
        training = Training(game, settings_class.for_new_run(resolve(values | {"seed": seeds[-1]})))
        for seed in seeds:
            jobs.append(Job(out / name / f"seed-{seed}", values | {"seed": seed}))
            _check_existing(jobs[-1], game, training)
    return sorted(jobs, key=lambda job: job.values["seed"])


def start_command(words: Sequence[str], threads: int) -> "subprocess.Popen[str]":
    """A `gamesenv` command, whose standard error can be read."""
    environment = os.environ | {"GAMESENV_THREADS": str(threads), "OMP_NUM_THREADS": str(threads), "PYTHONUTF8": "1"}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "gamesenv_train", *words],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=environment,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,  # Ctrl-C reaches it through the sweep, and so only once.
    )


def error_of(process: "subprocess.Popen[str]") -> str | None:
    """Wait for a command to end. Returns its error, if it failed."""
    *_, last_line = process.communicate()[1].strip().splitlines() or [""]
    if process.returncode == 0:
        return None
    if process.returncode < 0:
        return f"It was killed by signal {-process.returncode}."
    return last_line.removeprefix("gamesenv: ") or f"It ended with the status {process.returncode}."


@dataclass
class LocalRunner:
    settings_class: type[RunSettings]
    command: list[str]
    """The words of `gamesenv train AGENT GAME`, with the game's options."""
    parallel: int
    threads: int
    _processes: list["subprocess.Popen[str]"] = field(default_factory=list)
    _stopping: bool = False

    def _wait_for_other_trainer(self, folder: Path) -> None:
        """One that a killed sweep has left behind goes on to the end of its run."""
        while not self._stopping:
            try:
                with folders.locked(folder):
                    return
            except GamesenvError:
                time.sleep(_POLL_SECONDS)

    def _run(self, job: Job) -> None:
        exists = (job.folder / CONFIG).exists()
        if exists:
            self._wait_for_other_trainer(job.folder)
        if self._stopping:
            return
        if not run_log.is_finished(job.folder):
            words = [*self.command, *job.words(self.settings_class, exists), f"--out={job.folder}"]
            self._processes.append(process := start_command(words, self.threads))
            if self._stopping:
                process.terminate()
            error = error_of(process)
            job.error = None if run_log.is_finished(job.folder) else error or "It ended before it had finished."
        job.has_ended = True

    def run(self, jobs: Sequence[Job], show: Callable[[], None]) -> None:
        """If it is interrupted, each run saves a checkpoint first."""
        pool = ThreadPoolExecutor(self.parallel)
        try:
            pending = {pool.submit(self._run, job) for job in jobs}
            while pending:
                finished, pending = wait(pending, _POLL_SECONDS)
                for future in finished:
                    future.result()
                show()
        finally:
            self._stopping = True
            for process in self._processes:
                process.terminate()
            pool.shutdown(cancel_futures=True)
