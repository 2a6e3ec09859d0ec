"""A run's `log.jsonl`: a line for its start, for each resume, and for each time that it finished."""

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
    """`changes` are the settings that hold from here on."""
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
    """Whether the last entry says so."""
    return any(entry.get("event") == FINISH for entry in _entries(folder)[-1:])


def changed_settings(folder: Path) -> dict[str, Any]:
    """Those that resumes have changed since the config was written."""
    changes = (entry.get("changes") for entry in _entries(folder))
    return {name: value for each in changes if isinstance(each, dict) for name, value in each.items()}
