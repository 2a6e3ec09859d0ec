"""The results of reading a file: an entry for each record, and a note of each line that belongs to no record."""

import logging
import re
from bisect import insort
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple

from gamesenv.core.drawing import display
from gamesenv.core.errors import short_repr
from gamesenv.core.game import State

_MOST_LOGGED_TITLES = 20
_log = logging.getLogger("gamesenv")

Kind = Literal["title", "header", "remark", "filler"]


class Entry(NamedTuple):
    """One game of a file.

    Attributes:
        line: The line on which the record begins, from 1. In a WTHOR file, it is the number of the game.
        states: Every state of the game from its start, or an empty list if the record cannot be read.
        error: The reason why the record cannot be read, or None if it was read.
        names: The name of the player in each seat, or "" where the record names none.
        tags: The record's tags, by their names in lower case.
    """

    line: int
    states: list[State]
    error: str | None = None
    names: tuple[str, ...] = ()
    tags: Mapping[str, str] = {}

    @property
    def is_empty(self) -> bool:
        """True if the record was read, but has neither a move nor a start position."""
        return len(self.states) == 1 and not self.tags.get("position")

    @property
    def opening_plies(self) -> int:
        """The number of moves at the start that the arena made, and not the players. It is 0 in any other record."""
        text = self.tags.get("openingplies", "")
        return int(text) if re.fullmatch("[0-9]{1,6}", text) else 0

    def _repr_html_(self) -> str:
        if self.error:
            return display.text(f"Line {self.line} cannot be read: {self.error}")
        end = self.states[-1]
        seats = display.table(["Seat", "Player"], zip(end.game.seat_names, self.names, strict=False)) * any(self.names)
        return display.side_by_side(
            end._repr_html_(), seats + display.text(f"{' '.join(end.history)}. {end.status()}.")
        )


class Skipped(NamedTuple):
    """A non-empty line of a file that is not part of any record.

    Attributes:
        line: The line number, from 1.
        text: The line's text, without surrounding white space.
        kind: "title" for words without moves, "header" for a table's headings, "remark" for a line that starts
            with # or %, and "filler" for an empty row, a ruled line, or a result or comment on its own.
    """

    line: int
    text: str
    kind: Kind


Skip = Callable[[int, str, Kind], None]
"""A callback that reports skipped text. It takes the number of the first line, the text and its kind."""


class Records(Iterator[Entry]):
    """An iterator over the entries of a file.

    Attributes:
        skipped: The lines so far that belong to no record, in the file's order. The list is complete once the
            last entry has been read.
    """

    def __init__(self, read: Callable[[Skip], Iterator[Entry]], name: object, log_titles: bool) -> None:
        self.skipped: list[Skipped] = []
        self._name = name
        self._titles_to_log = _MOST_LOGGED_TITLES if log_titles else 0
        self._entries = read(self._skip)

    def __next__(self) -> Entry:
        return next(self._entries)

    def _skip(self, first_line: int, text: str, kind: Kind) -> None:
        for number, line in enumerate(text.split("\n"), start=first_line):
            if line.strip():
                insort(self.skipped, Skipped(number, line.strip(), kind))
        if kind == "title" and self._titles_to_log:
            self._titles_to_log -= 1
            more = "" if self._titles_to_log else " Further titles are not shown."
            _log.warning("%s, line %d: skipped the title %s.%s", self._name, first_line, short_repr(text.strip()), more)
