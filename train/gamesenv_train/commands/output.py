"""Printing. Results go to standard output, progress to standard error, and no text is read as markup."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

_LINES_WITHOUT_A_TERMINAL = 10


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(text: str = "") -> None:
    _console().print(text, soft_wrap=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: Sequence[int] = (0,)) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, title in enumerate(header):
        table.add_column(title, justify="left" if index in left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    console = _console()
    if not console.is_terminal:
        console.width = 200
    console.print(table)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, str], None]]:
    """Yields a function that takes the share done and a remark. Without a terminal it prints a few lines."""
    console = _console(stderr=True)
    if not console.is_terminal:
        printed = 0

        def print_line(share: float, remark: str) -> None:
            nonlocal printed
            if int(share * _LINES_WITHOUT_A_TERMINAL) > printed:
                printed = int(share * _LINES_WITHOUT_A_TERMINAL)
                console.print(f"{title} {share:4.0%}  {remark}", soft_wrap=True)

        yield print_line
        return
    columns = (BarColumn(16), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=console, refresh_per_second=4) as bar:
        task = bar.add_task(title, total=1.0)
        yield lambda share, remark: bar.update(task, completed=share, description=remark)
