"""The reader for tables such as CSV, which have a game's moves in one column, and may have a title and a header.

The delimiters of tables can also separate moves, so a line is treated as a row only if that cannot drop a move.
"""

import csv
import re
from dataclasses import dataclass

from gamesenv.core.errors import GamesenvError, short_repr, unknown_name
from gamesenv.core.game import Game, notation
from gamesenv.records import starts

ADVICE = "If this is a table, name the column of the moves with --column."
_DELIMITERS = "\t;,|"
_MOVE_SHAPE = re.compile(r"[hv]?[a-z]\d[hvw]?|pass|pa|ps|--")
_MISTYPED_MOVE = re.compile(r"[a-z]{1,2}\d{1,2}[a-z]?|\d[a-z]|[a-z]{2}")
_WORD = re.compile(r"[^\W\d_]{3}|[^\x00-\x7f]")
_CURLY_QUOTE = re.compile(r"(?:^|[,;\t|]) *[\u201c\uff02]")
_MARKED_CELL = re.compile(r"\s*+[#%][^\s,;|]*+[,;\t|]")
_HEADING_OF_MOVES = re.compile(r"(?:game.?)?(?:moves?(?:.?list)?|record|transcript|sequence|kifu)")
_HEADING_OF_NAMES = re.compile(r"(black|white|red|blue)(?:.?(?:player|name))*")
_PERCENT_REMARK = re.compile(r"(?<![^\s;])%.*")
_OTHER_RULES = re.compile(r"anti|mis[e\u00e8]re|komi|revers(?:e|ed)\b", re.IGNORECASE)


def _cells(line: str, delimiter: str) -> list[str]:
    """Split a line into cells, or return an empty list if it is not valid CSV.

    To preserve names, characters are normalised only if the line lacks the plain delimiter, or a cell opens with a
    full-width or curly quote.
    """
    if delimiter not in line or _CURLY_QUOTE.search(line):
        line = notation.normalize_characters(line)
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
    except csv.Error:
        return []


@dataclass
class Table:
    """The column layout of a file, as inferred from the lines read so far."""

    game: Game
    column: str | None
    """The column of moves that the user chose, given by its heading or by its number from 1."""
    headings: list[str] | None = None
    delimiter: str = ""
    index: int | None = None
    """The index of the column of moves, once a row or the user has determined it."""
    has_rows: bool = False
    """True once a line has been read as a row whose column of moves is known."""

    def _is_move(self, word: str) -> bool:
        if notation.has_numeric_moves(self.game):
            return word.partition("/")[0].isdecimal()
        is_known = word.partition("/")[0] in self.game.actions[0]
        return is_known or (notation.has_usual_move_names(self.game) and bool(_MOVE_SHAPE.fullmatch(word)))

    def _words(self, cell: str) -> list[str]:
        return notation.split_moves(self.game, notation.normalize_text(cell).lower().replace("+", " "))

    def _count_moves(self, cell: str) -> int:
        """Count the words of a cell that look like moves. If moves are numbers, return 0 unless most words are."""
        words = self._words(cell)
        moves = sum(map(self._is_move, words))
        return moves if moves > len(words) - moves or not notation.has_numeric_moves(self.game) else 0

    def _named_columns(self) -> list[int]:
        return [index for index, heading in enumerate(self.headings or ()) if _HEADING_OF_MOVES.fullmatch(heading)]

    def _has_position_column(self) -> bool:
        return any(map(starts.names_a_position, self.headings or ()))

    def take_later_header(self, line: str) -> bool:
        """Return whether a line below the first record is a header, as in joined files. If so, adopt its headings."""
        new = Table(self.game, self.column)
        if not (new.take_heading(line) and new.has_known_headings()):
            return False
        if self.has_known_headings() and new.headings != self.headings and not new._named_columns():
            return False
        self.headings, self.delimiter, self.index = new.headings, new.delimiter, None
        return True

    def has_known_headings(self) -> bool:
        """Return whether a heading names the moves or a position, which shows that the header is not a title."""
        is_chosen = self.column is not None and self.column.lower() in (self.headings or ())
        return is_chosen or bool(self._named_columns()) or self._has_position_column()

    def shows_a_board(self, line: str) -> bool:
        """Return whether a line holds a position, or is one row of a board."""
        text = notation.normalize_text(line)
        return bool(notation.find_positions(self.game, text)) or notation.is_part_of_a_board(text)

    def holds_moves(self, line: str) -> bool:
        """Return whether any word of a line is a move of the game. Where moves are numbers, a cell needs several."""
        if notation.has_numeric_moves(self.game):
            return any(self._count_moves(cell) > 1 for cell in _cells(line, self.delimiter or ","))
        words = self._words(re.sub(r'[|":]', " ", line))
        return any(word.partition("/")[0] in self.game.actions[0] for word in words)

    def is_only_a_position(self, row: starts.Row) -> bool:
        """Return whether a row has no moves to play beside its position, not even mistyped ones."""
        rest = notation.SCORED_MOVE.sub("", row.rest)
        if self.column is not None or self._named_columns():
            cell = self.known_cell(rest)
            if cell is not None:
                return not cell.strip(" ,;")
        first_words = self._words(rest)[:1] if rest[:1] in " \t,;|" and not self.headings else []
        return not self.holds_moves(rest) and not any(map(_MISTYPED_MOVE.fullmatch, first_words))

    def split_positions(self, line: str) -> starts.Row:
        """Separate the positions of a row or a plain line from the rest of it."""
        normal = notation.normalize_characters(line)
        found = starts.split_line(self.game, normal)
        if not self.headings:
            found = found._replace(rest=_PERCENT_REMARK.sub("", found.rest))
            return found if found.positions else starts.Row([], line)
        if not (found.positions or self._has_position_column()):
            return starts.Row([], line)
        chosen = (self.column or "").lower()
        of_moves = [
            index for index, heading in enumerate(self.headings) if chosen and chosen in (heading, str(index + 1))
        ]
        cells = _cells(line, self.delimiter)
        row = starts.split_row(self.game, self.headings, cells, self.delimiter, of_moves or self._named_columns())
        return row or (found if found.positions else starts.Row([], line))

    def is_row(self, remark: str) -> bool:
        """Return whether a line that starts with # or % is a table row whose first cell starts with that sign."""
        has_position = bool(notation.find_positions(self.game, remark))
        if self.headings and len(cells := _cells(remark, self.delimiter)) == len(self.headings):
            return has_position or any(self._count_moves(cell) > 1 for cell in cells[1:])
        marked = _MARKED_CELL.match(remark)
        if not marked or any(map(_MOVE_SHAPE.fullmatch, self._words(marked[0].strip()[1:-1]))):
            return False
        return has_position or sum(self._count_moves(cell) > 1 for cell in _cells(remark, marked[0][-1])[1:]) == 1

    def take_remark(self, remark: str) -> None:
        """Adopt a remark above the first game as the header, if it looks like one.

        A header can look like a remark because its first heading is "#", or because NumPy wrote a # before it.
        """
        header = Table(self.game, self.column)
        if not header.take_heading(remark if _MARKED_CELL.match(remark) else remark.strip()[1:]):
            return
        if (
            header._named_columns()
            or _MARKED_CELL.match(remark)
            or (self.column or "").lower() in (header.headings or ())
        ):
            self.headings = header.headings
            self.delimiter = header.delimiter

    def take_heading(self, line: str) -> bool:
        """Return whether a line above the first game is a title or a header. The last header's headings are kept."""
        if self.shows_a_board(line):
            return False
        cells, delimiter = max(((_cells(line, each), each) for each in _DELIMITERS), key=lambda pair: len(pair[0]))
        has_words = _WORD.search(notation.normalize_text(line)) or (self.column or "").lower() in map(
            str.lower, filter(None, cells)
        )
        most_moves = max(map(self._count_moves, cells), default=0)
        has_numbers = notation.has_numeric_moves(self.game)
        if not has_words or most_moves > 1 or (has_numbers and any(cell.isdecimal() for cell in cells)):
            return False
        if any(word in self.game.actions[0] for cell in cells for word in self._words(cell)[:1]):
            return False
        headings = [notation.normalize_text(cell).lower() for cell in cells]
        is_known = any(_HEADING_OF_MOVES.fullmatch(each) or starts.names_a_position(each) for each in headings)
        names_moves = any(map(_HEADING_OF_MOVES.fullmatch, headings))
        if (self._named_columns() and not names_moves) or (self._has_position_column() and not is_known):
            return False  # Below such a header, it is a row that lacks its moves.
        heads_numbers = has_numbers and "pos" in line.lower() and any(map(starts.names_a_position, headings))
        self.headings = headings if len(cells) > 1 or heads_numbers else None
        self.delimiter = delimiter if self.headings else ""
        return True

    def _chosen_cell(self, line: str, column: str) -> str:
        if column.lower() in (self.headings or ()):
            self.index = (self.headings or []).index(column.lower())
        elif column.isdecimal() and len(column) < 9 and int(column) > 0:
            self.index = int(column) - 1
        else:
            raise unknown_name("column", column, self.headings or ["a number from 1"])
        for delimiter in self.delimiter or _DELIMITERS:
            cells = _cells(line, delimiter)
            if len(cells) > max(self.index, 1):
                return cells[self.index]
        if self.index > 0:
            raise GamesenvError(f"The line has no column {short_repr(column)}.")
        return line.strip().strip('"')

    def _column_that_extends_the_others(self, cells: list[str], candidates: list[int]) -> int | None:
        """Return the candidate column whose moves start with those of every other candidate, or None.

        This picks the whole game when another column holds only its opening.
        """
        moves = {index: self._words(cells[index]) for index in candidates}
        longest = max(candidates, key=lambda index: len(moves[index]))
        return longest if all(moves[longest][: len(each)] == each for each in moves.values()) else None

    def _column_of(self, cells: list[str], candidates: list[int]) -> int | None:
        """Return the index of this row's column of moves, or None. `candidates` are the columns with several moves."""
        named = self._named_columns()
        if self.index in named:
            return self.index
        if self.index is not None:
            longer = self._column_that_extends_the_others(cells, candidates) if self.index in candidates else None
            return self.index if longer is None else longer
        choices = [index for index in candidates if index in named] or candidates
        if not choices:
            return named[0] if len(named) == 1 else None
        return self._column_that_extends_the_others(cells, choices)

    def _cell_under_header(self, line: str, headings: list[str]) -> str | None:
        """Return the row's cell of moves, or None if the moves span several columns or the header is only a title."""
        cells = _cells(line, self.delimiter)
        is_settled = self.index in self._named_columns()
        candidates = [] if is_settled else [index for index, cell in enumerate(cells) if self._count_moves(cell) > 1]
        index = self._column_of(cells, candidates)
        if index is None:
            return None
        if len(cells) <= index or any(cells[len(headings) :]):
            if not self._named_columns():
                return None
            raise GamesenvError(
                f"The line has {len(cells)} columns and the header {len(headings)}. "
                f"Put a cell that holds {self.delimiter!r} in quotes."
            )
        if len(cells) < len(headings) and self._named_columns() and index not in self._named_columns():
            raise GamesenvError(f"The line has {len(cells)} columns and the header {len(headings)}. Is a quote open?")
        if index in candidates and len(cells) >= len(headings):
            self.index = index
        return cells[index]

    def known_cell(self, line: str) -> str | None:
        """Return a row's cell of moves if the user or a header identifies its column, and otherwise None."""
        if self.column is not None:
            cell: str | None = self._chosen_cell(line, self.column)
        else:
            cell = self._cell_under_header(line, self.headings) if self.headings else None
        self.has_rows |= cell is not None
        return cell

    def tags(self, line: str) -> dict[str, str]:
        """Return the tags that a row gives: the players' names, a variant with other rules, and the game's secret."""
        tags: dict[str, str] = {}
        if not self.headings:
            return tags
        for heading, cell in zip(self.headings, _cells(line, self.delimiter), strict=False):
            if (side := _HEADING_OF_NAMES.fullmatch(heading)) and not cell.isdecimal():
                tags[side[1]] = cell
            elif heading in ("variant", "rules") and _OTHER_RULES.search(cell):
                tags["variant"] = cell
            elif heading == self.game.secret_option and cell:
                tags[heading] = cell
        return tags

    def check_no_column_of_numbers(self, line: str) -> None:
        """Raise `GamesenvError` if a line of numeric moves could also be a table row with an id or a score."""
        for delimiter in _DELIMITERS:
            counts = [self._count_moves(cell) for cell in _cells(line, delimiter) if cell]
            if self.headings is None and (len(counts) < 2 or max(counts) < 2):
                continue
            is_rounds = len(counts) > 1 and set(counts[:-1]) == {self.game.num_players} and counts[-1] <= counts[0]
            is_typed = delimiter != "\t" and f"{delimiter} " in line
            if len(counts) > 1 and (self.headings or not (is_rounds and (is_typed or counts[-1] == counts[0]))):
                raise GamesenvError(f"A column of numbers cannot be told from moves in {short_repr(line)}. {ADVICE}")

    def _is_a_game(self, cell: str) -> bool:
        try:
            self.game.replay(cell, seed=0)
        except GamesenvError:
            return False
        return True

    def _one_of_several(self, cells: list[str]) -> tuple[str, bool] | None:
        """Choose among a row's cells that hold moves, by taking the one whose moves continue those of the others.

        Return that cell, and False to say that the next cell does not continue its game.
        Return None unless each of those cells is a valid game by itself. Raise `GamesenvError` if the choice is
        ambiguous.
        """
        candidates = [index for index, cell in enumerate(cells) if self._count_moves(cell) > 1]
        if not all(self._is_a_game(cells[index]) for index in candidates):
            return None
        index = self._column_that_extends_the_others(cells, candidates)
        if not notation.has_numeric_moves(self.game) and index is not None:
            return cells[index], False
        names = [short_repr(heading) for heading in self.headings or ()]
        listed = " and ".join(names[index] if index < len(names) else str(index + 1) for index in candidates[:4])
        raise GamesenvError(f"The columns {listed} could each hold the moves. {ADVICE}")

    def guessed_cell(self, line: str) -> tuple[str, bool] | None:
        """Guess which cell of a row holds the moves, by taking the one that has the most.

        Returns:
            The cell, and whether the next cell might continue its game. None means that the line is not a row.
        """
        for delimiter in _DELIMITERS:
            cells = [cell for cell in _cells(line, delimiter) if cell]
            counts = [self._count_moves(cell) for cell in cells]
            is_one_quoted_cell = len(cells) == 1 and line.strip(_DELIMITERS + " ") == f'"{cells[0]}"'
            if not any(counts) or (len(_cells(line, delimiter)) < 2 and not is_one_quoted_cell):
                continue
            index = counts.index(max(counts))
            if sum(count > 1 for count in counts) > 1:
                return self._one_of_several(_cells(line, delimiter))
            if notation.has_numeric_moves(self.game):
                return (cells[index], False) if counts[index] > 1 or sum(counts) == 1 else None
            following = self._words(cells[index + 1]) if index + 1 < len(cells) else []
            is_typed_number = f"{delimiter} " in line and following[:1] != [] and following[0].isdecimal()
            may_go_on = any(self._is_move(word) or _MISTYPED_MOVE.fullmatch(word) for word in following[:2])
            return cells[index], may_go_on or is_typed_number
        return None
