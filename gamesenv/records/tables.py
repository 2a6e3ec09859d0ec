"""Tables such as CSV, with a game's moves in the first column of each row."""

import csv

from gamesenv.core.game import Game

_DELIMITERS = "\t;,"


def _is_table_row(game: Game, first: str, others: list[str]) -> bool:
    """False for a line that merely separates its moves by a table's delimiter."""
    known_moves = game.actions[0]
    without_move_number = first.split(".")[-1].strip().lower()
    if not others or without_move_number in known_moves:
        return False
    if game.moves[0][0].isdigit():  # Where moves are numbers, a score in another column would look like one.
        return True
    first_words = (cell.lower().partition(" ")[0] for cell in others)
    return not any(word in known_moves for word in first_words)


def first_column(game: Game, line: str) -> str:
    """The moves of a table's row, or the whole line if it is no such row."""
    is_one_quoted_cell = line.startswith('"') and line.endswith('"') and line.count('"') == 2
    for delimiter in _DELIMITERS:
        try:
            first, *others = (cell.strip() for cell in next(csv.reader([line], delimiter=delimiter)))
        except csv.Error:
            continue
        if is_one_quoted_cell:
            return line[1:-1]
        if _is_table_row(game, first, others):
            return first
    return line
