"""A sweep: arms of settings, each with several seeds. Each run has a process of its own."""

import itertools
import math
import re
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gamesenv import Game, GamesenvError
from gamesenv.core import workers
from gamesenv.core.errors import short_repr
from gamesenv_agents.runs import folders
from gamesenv_agents.runs.config import CONFIG, read_config
from gamesenv_agents.settings import RunSettings
from gamesenv_train import run_log
from gamesenv_train.launching import Job, Launcher, RunProcess
from gamesenv_train.settings import as_text
from gamesenv_train.stopping import StopRequest
from gamesenv_train.training import Training

MAX_RUNS = 1000
_LONGEST_NAME = 200
_POLL_SECONDS = 0.5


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
                f"{short_repr(value)}. Choose another --out (out=)."
            )
    training.agent.check_continues(job.folder, config)


def _check_count(runs: int) -> None:
    if runs > MAX_RUNS:
        raise GamesenvError(f"That makes {runs:,} runs, and the limit is {MAX_RUNS:,}.")


def folder_name(text: str) -> str:
    """Different texts get different names, and none leaves its parent folder or is hidden."""
    return re.sub(r"^\.", "%2E", quote(text, safe="[],+@"))


def grid_arms(fixed: Mapping[str, Any], grid: Mapping[str, Sequence[Any]], seeds: int) -> dict[str, dict[str, Any]]:
    """The settings of every combination, by the name of its folder."""
    for name, choices in grid.items():
        if len(set(map(as_text, choices))) < len(choices):
            raise GamesenvError(f"--set {name} lists a value twice.")
    _check_count(seeds * math.prod(map(len, grid.values())))
    combinations = (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))
    return {
        ",".join(f"{name}={folder_name(as_text(value))}" for name, value in varied.items()): {**fixed, **varied}
        for varied in combinations
    }


def plan(
    settings_class: type[RunSettings],
    game: Game,
    arms: Mapping[str, dict[str, Any]],
    seeds: range,
    out: Path,
    resolve: Callable[[dict[str, Any]], dict[str, Any]] = dict,
) -> list[Job]:
    """Every run, seed by seed. Each arm's settings are passed through `resolve`, and checked as `train` would."""
    _check_count(len(arms) * len(seeds))
    if out.is_file() or (out / CONFIG).exists():
        raise GamesenvError(f"{out} is a file or a run, so it is left alone. Choose another folder.")
    jobs = []
    for name, values in arms.items():
        if len(name) > _LONGEST_NAME:
            raise GamesenvError(f"The folder's name {short_repr(name)} is over {_LONGEST_NAME} characters.")
        training = Training(game, settings_class.for_new_run(resolve(values | {"seed": seeds[-1]})))
        for seed in seeds:
            jobs.append(Job(out / name / f"seed-{seed}", values | {"seed": seed}))
            _check_existing(jobs[-1], game, training)
    return sorted(jobs, key=lambda job: job.values["seed"])


@dataclass
class LocalRunner:
    launcher: Launcher
    parallel: int
    threads: int
    _processes: list[RunProcess] = field(default_factory=list)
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
            process = self.launcher.start(job.values, job.folder, exists, self.threads)
            self._processes.append(process)
            if self._stopping:
                process.stop()
            error = process.error()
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
                process.stop()
            pool.shutdown(cancel_futures=True)


def run(
    launcher: Launcher, planned: Sequence[Job], jobs: int | None, ray: str | None, show: Callable[[float, str], None]
) -> None:
    """`jobs` runs at a time, or on a Ray cluster. `show` is given the share that is done, and a remark."""

    def show_all() -> None:
        failed = sum(job.error is not None for job in planned)
        remark = f"{sum(job.has_ended for job in planned)} of {len(planned)} runs" + f", {failed} failed" * bool(failed)
        show(sum(job.share for job in planned) / len(planned), remark)

    stop = StopRequest()
    with stop.listening(), stop.all_saved():
        if ray is None:
            parallel = min(jobs or workers.cores(), len(planned))
            LocalRunner(launcher, parallel, max(workers.cores() // parallel, 1)).run(planned, show_all)
            return
        from gamesenv_train import cluster, cluster_sweep

        with cluster.connect(ray):
            cluster_sweep.run(launcher, planned, show_all)
