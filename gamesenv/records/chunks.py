"""What the formats have in common: each cuts a file into chunks of text that hold one game."""

from typing import NamedTuple


class Chunk(NamedTuple):
    line: int
    """Where it begins in the file, from 1."""
    text: str
    tagged: bool = False
    """Whether tags or brackets mark it as a game of its own."""
