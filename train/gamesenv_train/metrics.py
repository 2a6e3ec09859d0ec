"""A run's metrics, as CSV and for TensorBoard, through SB3's logger."""

import csv
import io
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat

from gamesenv_agents import runs


class _AtomicCSV(KVWriter):
    """SB3's own writer edits the file in place when a column appears, which a crash would leave torn."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows: list[dict[str, Any]] = []

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        self._rows.append({"steps": step, **{key: f"{value:.8g}" for key, value in sorted(key_values.items())}})
        text = io.StringIO()
        writer = csv.DictWriter(text, dict.fromkeys(key for row in self._rows for key in row), lineterminator="\n")
        writer.writeheader()
        writer.writerows(self._rows)
        runs.write_atomically(self._path, text.getvalue().encode())

    def close(self) -> None:
        """Nothing stays open between writes."""


def open_logger(folder: Path) -> Logger:
    writers = [_AtomicCSV(folder / runs.METRICS), TensorBoardOutputFormat(str(folder / runs.TENSORBOARD))]
    return Logger(str(folder), writers)
