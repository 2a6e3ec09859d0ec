"""Checks a sweep's arms, turns them into one job for each arm and seed, and runs those jobs."""

import itertools
import math
import re
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from gamesenv import Game, GamesenvError
from gamesenv.core.errors import short_repr
from gamesenv.core.system import workers
from gamesenv.games import catalog
from gamesenv.games.openspiel.names import NAME_PREFIX
from gamesenv_agents.common import user_code
from gamesenv_agents.common.run_settings import RunSettings
from gamesenv_agents.common.user_code import Code
from gamesenv_agents.runs import folders
from gamesenv_agents.runs.config import CONFIG, read_config
from gamesenv_train.sweeps.launching import Job, Launcher, RunProcess
from gamesenv_train.training import run_log
from gamesenv_train.training.settings import as_text
from gamesenv_train.training.stopping import StopRequest
from gamesenv_train.training.training_run import Training

MAX_RUNS = 1000
_LONGEST_NAME = 200
_POLL_SECONDS = 0.5


class Arm(NamedTuple):
    """One combination of settings in a sweep. Its runs differ only by their seeds."""

    values: dict[str, Any]
    """The settings that were given for this arm."""
    code: Code
    """The user's objects that those settings name, keyed by setting."""
    launcher: Launcher


def _users_parts(training: Training) -> list[str]:
    """Name the parts of a run that are the user's code, and so may have been edited since the run was trained."""
    settings = training.settings
    parts = [name for name in sorted(settings.own_code) if ":" in (getattr(settings, name) or "")]
    is_our_agent = type(settings).__module__.startswith("gamesenv_agents.")
    is_users_game = training.game.name not in catalog.BUILT_IN and not training.game.name.startswith(NAME_PREFIX)
    return [*parts, *["game"] * is_users_game, *["agent"] * (not is_our_agent)]


def _check_existing(job: Job, game: Game, training: Training, rebuild: Callable[..., Training]) -> None:
    """Refuse the job's folder unless it is free or holds a run with the job's settings, finished or not."""
    folders.check_free(job.folder, overwrite=True)
    if not (job.folder / CONFIG).exists():
        return
    config = read_config(job.folder)
    folders.Run(job.folder, config, {}, {}).check_game(game)
    stored = (config.training or {}) | run_log.changed_settings(job.folder)
    if "actors" in stored.keys() - job.values.keys() and stored["actors"] != training.settings.model_dump().get(
        "actors"
    ):
        training = rebuild(actors=stored["actors"])  # That default depends on the machine, and others follow from it.
    wanted = training.settings.model_dump() | {"seed": job.values["seed"]}
    for name, value in wanted.items():
        if stored.get(name) != value:
            raise GamesenvError(
                f"{job.folder} holds another run, with {name} = {short_repr(stored.get(name))} and not "
                f"{short_repr(value)}. Choose another --out (out=)."
            )
    training.agent.check_continues(job.folder, config)


def _training(settings_class: type[RunSettings], game: Game, arm: Arm, seed: int, **values: Any) -> Training:
    named, _ = user_code.with_names({**arm.values, **arm.code, "seed": seed, **values})
    with user_code.offering(arm.code.values()):  # An opponent may be a run with the same network.
        return Training(game, settings_class.for_new_run(named), code=arm.code)


def _check_count(runs: int) -> None:
    if runs > MAX_RUNS:
        raise GamesenvError(f"That makes {runs:,} runs, and the limit is {MAX_RUNS:,}.")


def folder_name(text: str) -> str:
    """Return `text` escaped as a folder name. Different texts get different names, and no name starts with a dot."""
    return re.sub(r"^\.", "%2E", quote(text, safe="[],+@"))


def grid_arms(fixed: Mapping[str, Any], grid: Mapping[str, Sequence[Any]], seeds: int) -> dict[str, dict[str, Any]]:
    """Return the settings of every combination of the values in `grid`, keyed by the name of its folder.

    Args:
        fixed: The settings that all combinations share.
        grid: The values to try for each setting that varies.
        seeds: The number of runs of each combination, which counts toward `MAX_RUNS`.

    Raises:
        GamesenvError: If a value is listed twice, or there would be too many runs.
    """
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
    settings_class: type[RunSettings], game: Game, arms: Mapping[str, Arm], seeds: range, out: Path, resume: bool
) -> list[Job]:
    """Check every arm as `train` would, and return one job for each arm and seed, ordered by seed. Nothing is written.

    Args:
        settings_class: The settings class of the agent to train.
        game: The game to train on.
        arms: The arms, keyed by the names of their folders.
        seeds: The seeds of each arm's runs.
        out: The sweep's folder.
        resume: Accept existing runs in `out` even if they used the user's code.

    Raises:
        GamesenvError: If a setting is invalid, or `out` holds something that does not belong to this sweep.
    """
    _check_count(len(arms) * len(seeds))
    if out.is_file() or (out / CONFIG).exists():
        raise GamesenvError(f"{out} is a file or a run, so it is left alone. Choose another folder.")
    jobs = []
    for name, arm in arms.items():
        if len(name) > _LONGEST_NAME:
            raise GamesenvError(f"The folder's name {short_repr(name)} is over {_LONGEST_NAME} characters.")
        build = cache(partial(_training, settings_class, game, arm, seeds[-1]))
        training = build()
        yours = _users_parts(training)
        for seed in seeds:
            job = Job(out / name / f"seed-{seed}", arm.values | {"seed": seed}, arm.launcher)
            _check_existing(job, game, training, build)
            if yours and not resume and (job.folder / CONFIG).exists():
                raise GamesenvError(
                    f"{job.folder} already holds a run that used your own {' and '.join(yours)}, and gamesenv cannot "
                    "tell whether that code has changed since. If it has not, give --resume (resume=True) to keep "
                    "the runs and finish the sweep. If it has, choose another --out (out=)."
                )
            jobs.append(job)
    return sorted(jobs, key=lambda job: job.values["seed"])


@dataclass
class LocalRunner:
    """Runs a sweep's jobs on this machine, in `parallel` processes at a time with `threads` threads each."""

    parallel: int
    threads: int
    _processes: list[RunProcess] = field(default_factory=list)
    _stopping: bool = False

    def _wait_for_other_trainer(self, folder: Path) -> None:
        """Wait until the run is unlocked. A process that outlived a killed sweep may still be training it."""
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
            process = job.launcher.start(job.values, job.folder, exists, self.threads)
            self._processes.append(process)
            if self._stopping:
                process.stop()
            error = process.error()
            job.error = None if run_log.is_finished(job.folder) else error or "It ended before it had finished."
        job.has_ended = True

    def run(self, jobs: Sequence[Job], show: Callable[[], None]) -> None:
        """Run the jobs, calling `show` regularly. After an interruption, each active run first saves a checkpoint."""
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


def run(planned: Sequence[Job], jobs: int | None, ray: str | None, show: Callable[[float, str], None]) -> None:
    """Train the planned runs, and record each one's outcome in its `Job`.

    Args:
        planned: The jobs that `plan` returned.
        jobs: The number of runs to train at a time on this machine, or None for one for each core.
        ray: The address of a Ray cluster to train on instead, or None.
        show: A function that is called with the completed fraction of the sweep and a status text.

    Raises:
        Stopped: If Ctrl-C or SIGTERM stops the sweep.
    """

    def show_all() -> None:
        failed = sum(job.error is not None for job in planned)
        remark = f"{sum(job.has_ended for job in planned)} of {len(planned)} runs" + f", {failed} failed" * bool(failed)
        show(sum(job.share for job in planned) / len(planned), remark)

    stop = StopRequest()
    with stop.listening(), stop.all_saved():
        if ray is None:
            parallel = min(jobs or workers.cores(), len(planned))
            LocalRunner(parallel, max(workers.cores() // parallel, 1)).run(planned, show_all)
            return
        from gamesenv_train.cluster import connection
        from gamesenv_train.sweeps import on_ray

        with connection.connect(ray):
            on_ray.run(planned, show_all)
