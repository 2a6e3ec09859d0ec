"""Formats a report's final table: in full as CSV, and in a shorter form for Markdown and the HTML page."""

import csv
import io
import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from gamesenv_train.reports.charts import title_of

Row = Mapping[str, Any]
_FINAL_EVALUATION = ("eval/return_vs_random", "eval/return_vs_greedy", "grade/exploitability", "grade/optimal_share")
"""The metrics of the final evaluation. Their columns come first, since they are measured most precisely."""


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


def _figure(row: Row, metric: str) -> str:
    """Format a figure with its interval, or with the reason why it has none."""
    if metric not in row:
        return "-"
    form = "+.2f" if metric.startswith("eval/") else ".1%" if "share" in metric else ".0f" if metric == "elo" else ".3f"
    mean, low, high = (format(row[metric + suffix], form) for suffix in ("", "_low", "_high"))
    if math.isnan(row[f"{metric}_low"]):
        return f"{mean} ({'in every seed' if len(set(row['seeds'])) > 1 else 'estimate'})"
    return f"{mean} ({'exact' if row[f'{metric}_low'] == row[f'{metric}_high'] else f'{low} to {high}'})"


def for_people(rows: Sequence[Row]) -> tuple[list[str], list[list[str]]]:
    """Return the header and the formatted cells of the final table, with only its main columns."""
    names = dict.fromkeys(name for row in rows for name in row)
    shown = [name for name in names if name.startswith(("eval/", "grade/")) and f"{name}_low" in names]
    first = [name for name in _FINAL_EVALUATION if name in shown]
    others = [name for name in shown if name not in first and "worst_case" not in name]
    shown = [*first, *sorted(others, key=lambda name: "/bare_" in name)]
    shown = ["elo", *shown] if "elo" in names else shown
    header = ["Group", "Agent", "Game", "Runs", *map(title_of, shown), "Steps", "Seconds"]
    cells = [
        [
            *(str(row[name]) for name in ("label", "agent", "game", "runs")),
            *(_figure(row, metric) for metric in shown),
            *(f"{row[name]:,.0f}" if name in row else "-" for name in ("steps_done", "time/seconds")),
        ]
        for row in rows
    ]
    return header, cells


def runs_for_people(rows: Sequence[Row]) -> tuple[list[str], list[list[str]]]:
    """Return the header and the cells of a table that lists each group's runs and their seeds."""
    cells = [
        [row["label"], path, "-" if seed is None else str(seed)]
        for row in rows
        for path, seed in zip(row["paths"], row["seeds"], strict=True)
    ]
    return ["Group", "Run", "Seed"], cells


def as_markdown(rows: Sequence[Row]) -> bytes:
    """Return the final table and the table of runs as the content of a Markdown file."""

    def line(cells: Sequence[str]) -> str:
        escaped = (re.sub(r"[\\`*|<>\[\]&$~]|\b_|_\b", r"\\\g<0>", " ".join(cell.split())) for cell in cells)
        return f"| {' | '.join(escaped)} |\n"

    header, cells = for_people(rows)
    run_header, run_cells = runs_for_people(rows)
    tables = [[header, ["---"] * len(header), *cells], [run_header, ["---"] * len(run_header), *run_cells]]
    return "\n".join("".join(map(line, table)) for table in tables).encode(errors="replace")
