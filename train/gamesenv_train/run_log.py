"""A run's `log.jsonl`: a line for its start, for each resume, and for each time that it finished."""

import json
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import gamesenv
from gamesenv_agents import runs
from gamesenv_agents.files import write_atomically

FINISH = "finish"


def _content(folder: Path) -> bytes:
    path = folder / runs.LOG
    return path.read_bytes() if path.is_file() else b""


def add(folder: Path, event: str, command: str, steps: int) -> None:
    entry = {
        "event": event,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "steps": steps,
        "command": command,
        "gamesenv": gamesenv.__version__,
        "torch": version("torch"),
    }
    write_atomically(folder / runs.LOG, _content(folder) + json.dumps(entry).encode() + b"\n")


def is_finished(folder: Path) -> bool:
    """Whether the last entry says so."""
    *_, last = _content(folder).splitlines() or [b""]
    return last.startswith(json.dumps({"event": FINISH}).encode()[:-1])
