"""The exception for invalid input, and helpers that write its messages."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral


class GamesenvError(ValueError):
    """The `ValueError` that gamesenv raises for invalid input.

    Its message is one line that names the bad value and says how to correct it.
    """


def short_repr(value: object, limit: int = 60) -> str:
    """Return `repr(value)` cut to `limit` characters, so that a huge input does not become a huge message."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def unknown_name(kind: str, name: object, known: Iterable[str]) -> GamesenvError:
    """Return an error which says that `name` is not in `known`, and suggests the closest match.

    `kind` says what sort of name it is, such as "game". The caller raises the error.
    """

    def stem(text: str) -> str:
        return text.lower().partition(":")[0]  # Without its argument, "mtcs:50" matches "mcts:SIMULATIONS".

    choices = {stem(choice): choice for choice in known}
    if not choices:
        return GamesenvError(f"Unknown {kind} {short_repr(name)}: there are none.")
    nearest = get_close_matches(stem(str(name)[:100]), choices, n=1, cutoff=0.5)
    hint = f" Did you mean {choices[nearest[0]]!r}?" if nearest else ""
    return GamesenvError(f"Unknown {kind} {short_repr(name)}.{hint} Choose from: {', '.join(choices.values())}.")


def checked_int(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int, after checking that it is an integer from `low` to `high` inclusive.

    Raises:
        GamesenvError: The value is out of range, is a bool, or is not an integer. The message calls it `name`.
    """
    if isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high:
        return int(value)
    raise GamesenvError(f"{name} must be a whole number from {low} to {high}, got {short_repr(value)}.")
