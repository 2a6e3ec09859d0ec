"""What the formats have in common: each cuts a file into chunks that hold one game."""

from typing import NamedTuple

from gamesenv.core.game.notation import Record


class Chunk(NamedTuple):
    line: int
    """Where it begins in the file, from 1. In a binary file, the number of the game."""
    content: str | Record
    """Text that `Game.replay` reads, or the moves and tags that a format's own parser has found."""
    tagged: bool = False
    """Whether tags or brackets mark it as a game of its own."""
    error: str | None = None
    """Why it cannot be read, if that is known already."""
    is_remark: bool = False
    """It starts as a remark does, though it may be a row of a table."""
    is_between_games: bool = False
    """It stands outside the brackets of an SGF or GGF file's games, where any text is allowed."""
