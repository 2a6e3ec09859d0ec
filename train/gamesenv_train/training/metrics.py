"""Reads a run's `metrics.csv`, and writes metrics to it and to TensorBoard through SB3's logger."""

import csv
import io
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat

from gamesenv.core.system.files import write_atomically
from gamesenv.records.text import decode, read_limited
from gamesenv_agents.runs import folders
from gamesenv_agents.runs.config import damaged

MAX_BYTES = 50_000_000
SHARE = "time/share"
"""The name of the metric that holds the completed fraction of the planned training, from 0 to 1."""
CPU_SECONDS = "time/cpu_seconds"
"""The name of the metric that holds the CPU time of all the trainer's threads, without compiling and evaluating."""

Row = dict[str, float]


def games_column(metric: str) -> str:
    """Return the name of the column for the number of games behind an `eval/` metric. It is empty for a full sample."""
    return metric.replace("eval/", "games/", 1)


def read(folder: Path) -> list[Row]:
    """Return the rows of a run's metrics, without their empty cells. A run without the file has no rows.

    Raises:
        GamesenvError: If the file is damaged.
    """
    path = folder / folders.METRICS
    if not path.is_file():
        return []
    try:
        rows = csv.DictReader(decode(read_limited(path, MAX_BYTES), path).splitlines())
        numbers = [{name: float(text) for name, text in row.items() if text} for row in rows]
        return [row | {"steps": round(row["steps"])} for row in numbers]
    except (csv.Error, KeyError, OverflowError, TypeError, ValueError) as error:
        raise damaged(folder, f"{folders.METRICS} is not a table of numbers with steps ({error}).") from None


def last(folder: Path) -> Row:
    """Return the last row of a run's metrics, or `{}` if there is none."""
    rows = read(folder)
    return rows[-1] if rows else {}


class _AtomicCSV(KVWriter):
    """A CSV writer that replaces the whole file for each row.

    SB3's own writer edits the file in place when a column appears, so a crash could leave it corrupt.
    """

    def __init__(self, path: Path, rows: list[Row]) -> None:
        self._path = path
        self._rows = rows

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        self._rows.append({"steps": step, **dict(sorted(key_values.items()))})
        text = io.StringIO()
        columns = dict.fromkeys(name for row in self._rows for name in row)
        writer = csv.DictWriter(text, columns, lineterminator="\n")
        writer.writeheader()
        for row in self._rows:
            writer.writerow({name: _cell(name, value) for name, value in row.items()})
        write_atomically(self._path, text.getvalue().encode())

    def close(self) -> None:
        """Do nothing, because the file is not kept open between writes."""


def _cell(name: str, value: float) -> str:
    return f"{value:.15g}" if name == "steps" else f"{value:.8g}"


def open_logger(folder: Path, steps: int) -> Logger:
    """Return a logger that appends to the run's metrics. Its first write drops any rows from after step `steps`."""
    table = _AtomicCSV(folder / folders.METRICS, [row for row in read(folder) if row["steps"] <= steps])
    return Logger(str(folder), [table, TensorBoardOutputFormat(str(folder / folders.TENSORBOARD))])
