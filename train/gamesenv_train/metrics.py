"""A run's metrics, as CSV and for TensorBoard, through SB3's logger."""

import csv
import io
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat

from gamesenv_agents import runs
from gamesenv_agents.files import write_atomically
from gamesenv_train.texts import decode, read_limited

MAX_BYTES = 50_000_000

Row = dict[str, float]


def read(folder: Path) -> list[Row]:
    """The rows without their empty cells. None, if the run has no metrics."""
    path = folder / runs.METRICS
    if not path.is_file():
        return []
    try:
        rows = csv.DictReader(decode(read_limited(path, MAX_BYTES), path).splitlines())
        numbers = [{name: float(text) for name, text in row.items() if text} for row in rows]
        return [row | {"steps": round(row["steps"])} for row in numbers]
    except (csv.Error, KeyError, OverflowError, TypeError, ValueError) as error:
        raise runs.damaged(folder, f"{runs.METRICS} is not a table of numbers with steps ({error}).") from None


def last(folder: Path) -> Row:
    return [{}, *read(folder)][-1]


class _AtomicCSV(KVWriter):
    """SB3's own writer edits the file in place when a column appears, which a crash would leave torn."""

    def __init__(self, path: Path, rows: list[Row]) -> None:
        self._path = path
        self._rows = rows

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        self._rows.append({"steps": step, **dict(sorted(key_values.items()))})
        text = io.StringIO()
        writer = csv.DictWriter(text, dict.fromkeys(key for row in self._rows for key in row), lineterminator="\n")
        writer.writeheader()
        writer.writerows({key: f"{row[key]:.{15 if key == 'steps' else 8}g}" for key in row} for row in self._rows)
        write_atomically(self._path, text.getvalue().encode())

    def close(self) -> None:
        """Nothing stays open between writes."""


def open_logger(folder: Path, steps: int) -> Logger:
    """It goes on from the rows up to so many steps."""
    table = _AtomicCSV(folder / runs.METRICS, [row for row in read(folder) if row["steps"] <= steps])
    return Logger(str(folder), [table, TensorBoardOutputFormat(str(folder / runs.TENSORBOARD))])
