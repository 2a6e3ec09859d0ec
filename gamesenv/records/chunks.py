"""`Chunk`: the common output of the format modules, each of which splits a file into pieces of at most one game."""

from typing import NamedTuple

from gamesenv.core.game.notation import Record


class Chunk(NamedTuple):
    """A piece of a file that may hold one game, and has not been replayed yet."""

    line: int
    """The line on which the chunk begins, from 1. In a binary file, it is the number of the game."""
    content: str | Record
    """Text that `Game.replay` reads, or the moves and tags that a format's own parser has found."""
    tagged: bool = False
    """True if tags or brackets mark the chunk as a separate game."""
    error: str | None = None
    """The reason why the chunk cannot be read, if that is already known."""
    is_remark: bool = False
    """True if the chunk starts with # or %, like a comment line. It may still be a row of a table."""
    is_between_games: bool = False
    """True if the chunk lies outside the brackets of an SGF or GGF file's games, where any text is allowed."""
