"""Reads and writes a run's `log.jsonl`, which has a line for its start, for each resume and for each finish."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gamesenv
from gamesenv.core.system.files import write_atomically
from gamesenv_agents.runs import folders

FINISH = "finish"
CHANGEABLE = ("device", "precision", "threads", "actors", "learning_rate")
"""The settings that a resume may change, beside the length of training."""


def _content(folder: Path) -> bytes:
    path = folder / folders.LOG
    return path.read_bytes() if path.is_file() else b""


def _entries(folder: Path) -> list[dict[str, Any]]:
    entries = []
    for line in _content(folder).splitlines():
        with suppress(RecursionError, TypeError, ValueError):
            entries.append(dict(json.loads(line)))
    return entries


def add(folder: Path, event: str, command: str, steps: int, changes: Mapping[str, Any] | None = None) -> None:
    """Append an entry to the run's log, with the time and the versions of gamesenv and torch.

    Args:
        folder: The run folder.
        event: "start", "resume" or `FINISH`.
        command: The command or call that is training the run.
        steps: The number of steps trained so far.
        changes: The settings that have new values from this point on.
    """
    entry = {
        "event": event,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "steps": steps,
        "command": command,
        "gamesenv": gamesenv.__version__,
        "torch": version("torch"),
        **({"changes": changes} if changes else {}),
    }
    write_atomically(folder / folders.LOG, _content(folder) + json.dumps(entry).encode() + b"\n")


def is_finished(folder: Path) -> bool:
    """Return whether the last entry of the run's log says that training finished."""
    return any(entry.get("event") == FINISH for entry in _entries(folder)[-1:])


def changed_settings(folder: Path) -> dict[str, Any]:
    """Return the latest value of each setting that a resume has changed since `config.json` was written."""
    changes = (entry.get("changes") for entry in _entries(folder))
    return {name: value for each in changes if isinstance(each, dict) for name, value in each.items()}
