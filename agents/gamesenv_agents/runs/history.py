"""A run's earlier weights, in `history/STEPS.safetensors`. Each has about twice the training of the one before."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from gamesenv.core.system.files import remove, remove_temporaries
from gamesenv_agents.runs import tensor_files
from gamesenv_agents.runs.tensor_files import Tensors

FOLDER = "history"


class Snapshot(NamedTuple):
    """A file of earlier weights, and the number of training steps that they had."""

    steps: int
    path: Path


def snapshots(run: Path) -> list[Snapshot]:
    """Return a run's snapshots, from the earliest to the latest."""
    paths = [path for path in (run / FOLDER).glob("*") if re.fullmatch(r"[0-9]{1,18}\.safetensors", path.name)]
    return sorted(Snapshot(int(path.stem), path) for path in paths)


def add(run: Path, tensors: Tensors, counters: dict[str, Any]) -> None:
    """Store weights as a snapshot, named after `counters["steps"]`."""
    (run / FOLDER).mkdir(exist_ok=True)
    remove_temporaries(run / FOLDER)
    tensor_files.write_tensors(run / FOLDER / f"{counters['steps']}.safetensors", tensors, {"counters": counters})


def forget_after(run: Path, steps: int) -> None:
    """Delete the snapshots from after `steps`. A run that resumes from there has lost that later training."""
    for snapshot in snapshots(run):
        if snapshot.steps > steps:
            remove(snapshot.path)
