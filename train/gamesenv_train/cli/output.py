"""Prints results to standard output and progress to standard error. No text is interpreted as markup."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from gamesenv.core.jit import progress as compiler

_LINES_WITHOUT_A_TERMINAL = 10
_REFRESHES = 4


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_line(text: str = "") -> None:
    """Print `text` to standard output without wrapping it."""
    _console().print(text, soft_wrap=True)


def printable(text: str) -> str:
    """Return `text` with a space in place of each line break or other control character."""
    return "".join(character if character.isprintable() else " " for character in text)


def print_error(message: str) -> None:
    """Print `message` to standard error, on one line that starts with "gamesenv: "."""
    print(f"gamesenv: {printable(message)}", file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_json_with_list(before: dict[str, Any], name: str, items: Iterable[Any], after: dict[str, Any]) -> None:
    """Print one JSON object, streaming the list under the key `name` while `items` produces it.

    The entries of `before` precede the list, and those of `after` follow it. Neither may be empty. `after` is read only
    once `items` is exhausted, so it may be filled in the meantime.
    """
    print(f"{json.dumps(before)[:-1]}, {json.dumps(name)}: [", end="")
    for index, item in enumerate(items):
        print("," if index else "", json.dumps(item), sep="\n", end="", flush=True)
    print(f"\n], {json.dumps(after)[1:]}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: Sequence[int] = (0,)) -> None:
    """Print a table. The columns whose indices are in `left` are aligned left, and the others right."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, title in enumerate(header):
        table.add_column(title, justify="left" if index in left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    console = _console()
    if not console.is_terminal:
        console.width = 200
    console.print(table)


class _BarOverChart(Progress):
    """A progress bar that also shows what is being compiled, and a text chart."""

    chart = ""
    compiling: compiler.Work | None = None

    def note_compiling(self, work: compiler.Work | None) -> None:
        self.compiling = work

    def get_renderables(self) -> Iterable[RenderableType]:
        yield from super().get_renderables()
        if self.compiling:
            yield Text(str(self.compiling), no_wrap=True)
        if self.chart:
            yield Text(self.chart, no_wrap=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Show a progress bar on standard error, and yield `show(share, remark, chart=None)`, which updates it.

    `share` is the completed fraction, or None if the total is unknown. `chart` returns text to draw below the bar.
    Without a terminal, a line is printed for each tenth of the work instead.
    """
    console = _console(stderr=True)
    printed = 0
    drawn_at = 0.0
    columns = (BarColumn(16), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    bar = _BarOverChart(*columns, console=console, refresh_per_second=_REFRESHES)
    task = bar.add_task(title, total=1.0)
    blocks_show = console.encoding.startswith("utf")

    def show(share: float | None, remark: str, chart: Callable[[], str] | None = None) -> None:
        nonlocal printed, drawn_at
        if share is None:  # The total is not known, so the bar only pulses.
            bar.tasks[0].total = None
            bar.update(task, description=remark)
            return
        if chart and (share == 1 or time.perf_counter() - drawn_at > 1 / _REFRESHES):
            bar.chart = chart() if blocks_show else re.sub("[^\x00-\x7f]", "#", chart())
            drawn_at = time.perf_counter()
        bar.update(task, completed=share, description=remark)
        if not console.is_terminal and int(share * _LINES_WITHOUT_A_TERMINAL) > printed:
            printed = int(share * _LINES_WITHOUT_A_TERMINAL)
            console.print(f"{title} {share:4.0%}  {remark}", soft_wrap=True)

    with bar if console.is_terminal else nullcontext(), compiler.shown_by(bar.note_compiling):
        yield show
    if bar.chart and not console.is_terminal:
        console.print(bar.chart, soft_wrap=True)
