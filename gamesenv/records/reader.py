"""The entry point for reading files of records. It detects the format, and replays each game to check it."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import Game, State, notation
from gamesenv.core.game.game import replay_states
from gamesenv.core.game.secrets import START_TAG
from gamesenv.games.catalog import as_game
from gamesenv.records import ggf, lines, sgf, starts, tables, wthor
from gamesenv.records.chunks import Chunk
from gamesenv.records.entries import Entry, Records, Skip
from gamesenv.records.text import decode, read_limited

MAX_FILE_BYTES = 50_000_000
_MOST_HEADING_LINES = 20
_FIRST_MOVE_NUMBER = re.compile(r"\s*1 ?[.:)]")
_FILLER = re.compile(r'[ \t,;|"`]*+|(?=.*?[-=_*~]{3})[-=_*~ \t|:+]++')
"""A line without content: an empty table row, a Markdown code fence, or a horizontal rule."""

Source = str | os.PathLike[str] | bytes | IO[Any]


def _states_of(game: Game, record: notation.Record) -> list[State]:
    """Replay a record. Numbers that are not legal as names are tried as the board's labels, such as counts reached.

    If neither reading fits, the error is that of the reading that got further.
    """
    secret = game.possible_secrets()[0]
    try:
        return replay_states(game, record, secret)
    except GamesenvError as error:
        bad_move = re.match(r"Move (\d+)", str(error))
        if not bad_move or not notation.has_numeric_moves(game) or game.has_chance or game.reads_labels:
            raise
        states = replay_states(game, notation.Record([], record.tags), secret)
        for number, label in enumerate(record.moves, start=1):
            state = states[-1]
            by_label = {game.move_label(state, move): move for move in state.legal_moves()}
            if label not in by_label:
                if number <= int(bad_move[1]):
                    raise
                advice = f"Legal moves: {' '.join(by_label)}." if by_label else "The game is over."
                problem = f"{short_repr(label)} is not legal here. {advice}"
                raise GamesenvError(f"Move {number} of the record: {problem}") from None
            states.append(state.play(by_label[str(label)]))
        return states


def _replayed(game: Game, line: int, content: str | notation.Record, more_tags: Mapping[str, str] = {}) -> Entry:
    """Replay one record, and return its states or its error. `more_tags` holds tags from other cells of its row."""
    try:
        record = notation.parse(game, content)
        tags = {**more_tags, **record.tags}
        if len(game.start_odds) > 1 and not game.secret_option and START_TAG not in tags:
            raise GamesenvError(f'{game} has a random start, so a record needs a tag such as [Deal "0"].')
        states = _states_of(game, notation.Record(record.moves, tags, record.movers))
    except GamesenvError as error:
        return Entry(line, [], str(error))
    names = (tags.get(f"seat{seat}") or tags.get(name.lower(), "") for seat, name in enumerate(game.seat_names))
    return Entry(line, states, None, tuple("" if name == "?" else name for name in names), tags)


def _moves_of_line(game: Game, number: int, line: str, table: tables.Table, start: Mapping[str, str]) -> Entry:
    """Play the moves of a plain line or a table row. `start` holds the position tag, if there is one."""
    try:
        if (cell := table.known_cell(line)) is not None:
            entry = _replayed(game, number, cell, {**table.tags(line), **start})
            return Entry(number, [], "The row has no moves.") if entry.is_empty else entry
        whole = _replayed(game, number, line, start)
        if not whole.error and len(whole.states) > 1:
            if notation.has_numeric_moves(game):
                table.check_no_column_of_numbers(line)
            return whole
        guess = table.guessed_cell(line)
    except GamesenvError as error:
        return Entry(number, [], str(error))
    if guess is None:
        return whole
    cell, may_go_on = guess
    entry = _replayed(game, number, cell, {**table.tags(line), **start})
    is_cut_short = may_go_on and entry.states and not entry.states[-1].done
    return whole._replace(error=f"{whole.error} {tables.ADVICE}") if is_cut_short else entry


def _row_or_line(game: Game, number: int, line: str, table: tables.Table) -> Entry:
    """Read text without tags, which may be a row of a table, and may give a start position."""
    try:
        row = table.split_positions(line)
        if row.positions and table.is_only_a_position(row):
            return _replayed(game, number, "", {**table.tags(row.rest), "position": row.positions[0]})
    except GamesenvError as error:
        return Entry(number, [], str(error))
    if not row.positions:
        entry = _moves_of_line(game, number, row.rest, table, {})
        if entry.error and notation.is_part_of_a_board(notation.normalize_text(line)):
            return Entry(
                number, [], "This is only part of a board. Write a position on one line, with the side to move."
            )
        return entry
    entry = _moves_of_line(game, number, row.rest, table, {"position": row.positions[0]})
    if entry.error:  # The position may be one that the game arrives at, and not its start.
        usual = _moves_of_line(game, number, row.rest, table, {})
        if not usual.error and starts.is_reached(row.positions[0], usual.states):
            return usual
    return entry


def _looks_wrapped(text: str, entry: Entry, previous_text: str, follows_directly: bool) -> bool:
    """Return whether a line that is a valid game by itself more likely continues the game before it."""
    if not follows_directly or _FIRST_MOVE_NUMBER.match(text):
        return False
    is_one_move = len(entry.states) == 2
    return is_one_move or "\n" in previous_text


def _split_after_the_end(game: Game, entry: Entry, text: str) -> list[Entry]:
    """Split a failed entry into a finished game and an error for the lines after it, if that explains the failure.

    This happens when a record has lost its beginning, so that its lines seem to belong to the game above them. Any
    other entry is returned unchanged, as a list of one.
    """
    if not entry.error or "\n" not in text or len(text) > notation.MAX_BYTES:
        return [entry]
    rows = text.split("\n")

    def first_rows(count: int) -> Entry:
        return _replayed(game, entry.line, "\n".join(rows[:count]))

    def is_over(count: int) -> bool:
        part = first_rows(count)
        return bool(part.error) or part.states[-1].done

    count = bisect_left(range(len(rows)), True, key=is_over)
    if count == len(rows) or (finished := first_rows(count)).error:
        return [entry]
    first, last = entry.line + count, entry.line + len(rows) - 1
    where = f"Line {first} follows" if first == last else f"Lines {first} to {last} follow"
    error = f"{where} the end of a game. If a new game starts there, give it tags, or end the last with its result."
    return [finished, Entry(first, [], error)]


def _entries(game: Game, chunks: Iterator[Chunk], column: str | None, skip: Skip) -> Iterator[Entry]:
    """Yield the entries that the chunks make up, and pass every chunk that is part of no record to `skip`.

    A line is joined to the unfinished game before it if it is valid only there, or looks like a wrapped line.
    """
    table = tables.Table(game, column)
    headings: list[Chunk] = []
    held: Entry | None = None
    held_text = ""
    next_line = 0
    for chunk in chunks:
        text = chunk.content if isinstance(chunk.content, str) else ""
        is_above_games = held is None and len(headings) < _MOST_HEADING_LINES
        if chunk.is_remark and not table.is_row(text):
            if is_above_games:
                table.take_remark(text)
            skip(chunk.line, text, "remark")
            continue
        follows_directly = chunk.line == next_line
        next_line = chunk.line + text.count("\n") + 1
        if chunk.error:
            entry = Entry(chunk.line, [], chunk.error)
        elif chunk.tagged or len(text) > notation.MAX_BYTES:
            entry = _replayed(game, chunk.line, chunk.content)
        elif _FILLER.fullmatch(notation.normalize_text(text)):
            skip(chunk.line, text, "filler")
            continue
        elif is_above_games and table.take_heading(text):
            headings.append(chunk)
            continue
        elif chunk.is_between_games and not (table.holds_moves(text) or table.shows_a_board(text)):
            skip(chunk.line, text, "title")
            continue
        else:
            entry = _row_or_line(game, chunk.line, text, table)
            if entry.error and held and table.take_later_header(text):
                skip(chunk.line, text, "header")
                continue
        if entry.is_empty and not chunk.tagged:
            skip(chunk.line, text, "filler")
            continue
        if held is None:
            for heading in headings:
                is_header = heading is headings[-1] and table.has_known_headings()
                skip(heading.line, str(heading.content), "header" if is_header else "title")

        if held and held.states and not held.states[-1].done and held_text and not (chunk.tagged or table.has_rows):
            joined_text = f"{held_text}\n{text}"
            if entry.error or _looks_wrapped(text, entry, held_text, follows_directly):
                joined = _replayed(game, held.line, joined_text)
                if not joined.error and tables.ADVICE not in (entry.error or ""):
                    held = joined
                    held_text = joined_text
                    continue
        if held:
            yield from _split_after_the_end(game, held, held_text)
        held = entry
        held_text = text
    if held:
        yield from _split_after_the_end(game, held, held_text)
        return
    for heading in headings:  # Without a game below them, these lines are bad records.
        entry = _replayed(game, heading.line, heading.content)
        if heading is headings[-1] and table.has_known_headings():
            skip(heading.line, str(heading.content), "header")
        elif entry.is_empty:
            skip(heading.line, str(heading.content), "filler")
        else:
            yield entry


def as_text(content: bytes | str, name: object, encoding: str | None = None) -> bytes | str:
    """Decode a file's content to text. A binary WTHOR file is returned as bytes. Errors call the file `name`."""
    if isinstance(content, str) or wthor.is_wthor(content):
        return content
    return decode(content, name, encoding, sgf.declared_encoding(content))


def _chunks(game: Game, content: bytes | str) -> Iterator[Chunk]:
    if isinstance(content, bytes):
        return wthor.split(content)
    text = content.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")
    if sgf.is_sgf(text):
        return sgf.split(game, text)
    return ggf.split(game, text) if ggf.is_ggf(text) else lines.split(game, text)


def read(
    game: Game,
    content: bytes | str,
    name: object = "The record",
    encoding: str | None = None,
    column: str | None = None,
    log_titles: bool = False,
) -> Records:
    """Return the entries of a file's content, one at a time. `name` is what messages call the file."""
    chunks = _chunks(game, as_text(content, name, encoding))
    return Records(partial(_entries, game, chunks, column), name, log_titles)


def content_of(source: Source) -> tuple[bytes | str, object]:
    """Return the content of a path, bytes or an open file, and the name that messages should use for it.

    Raises:
        GamesenvError: If the source is of another type, cannot be read, or exceeds `MAX_FILE_BYTES`.
    """
    if isinstance(source, str | os.PathLike):
        return read_limited(Path(source), MAX_FILE_BYTES), source
    if not isinstance(source, bytes) and not hasattr(source, "read"):
        raise GamesenvError(f"Records come from a path, bytes or an open file, got {short_repr(source)}.")
    content = source if isinstance(source, bytes) else source.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise GamesenvError(f"The file is over the limit of {MAX_FILE_BYTES / 1e6:g} MB.")
    return content, "The file"


def read_records(
    source: Source, game: Game | str, *, encoding: str | None = None, column: str | int | None = None
) -> Records:
    """Read the games of a file, one at a time. A bad record gives an entry with an error, and reading continues.

    The supported formats are plain, numbered and signed moves, PGN, GGF, SGF, WTHOR's .wtb, and tables such as CSV. A
    line that belongs to no record, such as a title, is listed in the result's `skipped`. Titles are also logged.

    Args:
        source: A path, the bytes of a file, or an open file, of up to 50 MB.
        game: A game, or its name.
        encoding: The encoding of a text file. By default it is detected.
        column: The column of a table that holds the moves, given by its heading or by its number from 1.

    Returns:
        An iterator with an `Entry` for each record.

    Raises:
        GamesenvError: If the file cannot be opened or decoded, or is too large.

    Examples:
        >>> entries = gamesenv.read_records(b"id,moves\\n7,f5d6c3\\n", "Reversi-8x8")
        >>> [entry.states[-1].history for entry in entries]
        [('f5', 'd6', 'c3')]
    """
    content, name = content_of(source)
    return read(as_game(game), content, name, encoding, None if column is None else str(column), log_titles=True)
