"""Formats a report's final table: in full as CSV, and in a shorter form for Markdown and the HTML page."""

import csv
import io
import json
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from gamesenv_train.reports import measures

Row = Mapping[str, Any]
_MOST_MEASURES = 5
"""The largest number of measures that fit beside the other columns on a laptop's screen."""


def _csv_cell(value: Any) -> Any:
    """Return a value as a CSV cell. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, list):
        return json.dumps(value)
    if isinstance(value, float) and math.isnan(value):
        return ""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def as_csv(rows: Sequence[Row]) -> bytes:
    """Return every column of the final table as the content of a CSV file."""
    text = io.StringIO()
    columns = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_csv_cell, columns))
    writer.writerows([_csv_cell(row.get(name, "")) for name in columns] for row in rows)
    return text.getvalue().encode(errors="replace")


def figure(row: Row, metric: str) -> str:
    """Format a row's figure with its interval, or with the reason why it has none."""
    if metric not in row:
        return "-"
    return measures.with_interval(
        metric, row[metric], row[f"{metric}_low"], row[f"{metric}_high"], len(set(row["seeds"]))
    )


def main_measures(rows: Sequence[Row]) -> list[str]:
    """Return the few metrics that people are shown: those that most rows have, with the most telling one first."""
    measured = [
        [name for name in row if name.startswith(("eval/", "grade/", measures.ELO)) and f"{name}_low" in row]
        for row in rows
    ]
    counts = Counter(name for names in measured for name in names)
    common = [name for name, count in counts.items() if 2 * count > sum(map(bool, measured))]
    first = [name for name in (measures.ELO, *measures.FINAL_EVALUATION) if name in common]
    others = [name for name in common if name not in first and "worst_case" not in name and "/bare_" not in name]
    return [*first, *others][:_MOST_MEASURES]


def _folders(row: Row) -> str:
    """Return a line for each of the row's runs, with its folder, and its seed unless the folder is named after it."""
    lines = (
        path if seed is None or path.endswith(f"seed-{seed}") else f"{path} (seed {seed})"
        for path, seed in zip(row["paths"], row["seeds"], strict=True)
    )
    return "\n".join(lines)


def amount(value: float) -> str:
    """Format a number of steps or seconds. Only a small fractional one gets a decimal."""
    return f"{value:.1f}" if value < 10 and value % 1 else f"{value:,.0f}"


def for_people(rows: Sequence[Row]) -> tuple[list[str], list[list[str]]]:
    """Return the header and the formatted cells of one game's final table, with only its main columns."""
    shown = main_measures(rows)
    effort = {"Steps": "steps_done", "Seconds": "time/seconds"}
    effort = {title: name for title, name in effort.items() if 2 * sum(name in row for row in rows) > len(rows)}
    header = ["Group", "Run folders", "Agent", *(measures.describe(metric).title for metric in shown), *effort]
    cells = [
        [
            *(row["label"], _folders(row), row["agent"]),
            *(figure(row, metric) for metric in shown),
            *(amount(row[name]) if name in row else "-" for name in effort.values()),
        ]
        for row in rows
    ]
    return header, cells


def markdown_text(text: str) -> str:
    """Return `text` on one line, with everything escaped that Markdown would take for markup."""
    return re.sub(r"[\\`*|<>\[\]&$~#]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))


def as_markdown(rows: Sequence[Row]) -> str:
    """Return one game's final table as Markdown."""
    header, cells = for_people(rows)
    lines = (
        [markdown_text(cell.replace("\n", ", ")) for cell in row] for row in (header, ["---"] * len(header), *cells)
    )
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
