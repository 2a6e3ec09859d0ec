"""Trains a sweep's runs on a Ray cluster. Each run is a task with one CPU, which returns the run's files."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ray

from gamesenv.core.system.files import move, temporary_path, write_atomically
from gamesenv_train.sweeps.launching import Job, Launcher
from gamesenv_train.training import run_log


def _train(launcher: Launcher, values: dict[str, Any], folder: Path) -> str | dict[str, bytes]:
    """Train one run on this node. Return its files' contents by relative path, or its error message."""
    if folder.is_dir():  # Relative paths in settings refer to the sweep's working directory.
        os.chdir(folder)
    with tempfile.TemporaryDirectory() as out:
        if error := launcher.start(values, Path(out), resume=False, threads=1).error():
            return error
        paths = [path for path in Path(out).rglob("*") if path.is_file()]
        return {path.relative_to(out).as_posix(): path.read_bytes() for path in paths}


def _store(folder: Path, contents: dict[str, bytes]) -> None:
    """Write a finished run's files to `folder`, replacing any unfinished run there."""
    temporary = temporary_path(folder)
    for name, content in contents.items():
        (temporary / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(temporary / name, content)
    shutil.rmtree(folder, ignore_errors=True)
    move(temporary, folder)


def run(jobs: Sequence[Job], show: Callable[[], None]) -> None:
    """Train every unfinished job on the cluster, from its beginning. `show` is called about once a second."""
    remote: Any = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_train)
    pending = {}
    for job in jobs:
        if run_log.is_finished(job.folder):
            job.has_ended = True
        else:
            pending[remote.remote(job.launcher, job.values, Path.cwd())] = job
    while pending:
        for task in ray.wait(list(pending), timeout=1)[0]:
            job = pending.pop(task)
            try:
                result = ray.get(task)
            except ray.exceptions.RayError as error:
                result = str(error).strip().splitlines()[-1]
            if isinstance(result, str):
                job.error = result
            else:
                _store(job.folder, result)
            job.has_ended = True
        show()
