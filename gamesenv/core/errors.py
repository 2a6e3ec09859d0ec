"""The error for a caller's mistake, and helpers that word it."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral


class GamesenvError(ValueError):
    """Bad input. The message is one line that names the bad value and the way out. It is a `ValueError`."""


def short_repr(value: object, limit: int = 60) -> str:
    """`repr(value)`, cut short so that a huge input does not become a huge message."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def unknown_name(kind: str, name: object, known: Iterable[str]) -> GamesenvError:
    """The error for a name that is not in `known`. It suggests the nearest one that is."""

    def stem(text: str) -> str:
        return text.lower().partition(":")[0]  # So that "mtcs:50" is near "mcts:SIMULATIONS".

    choices = {stem(choice): choice for choice in known}
    if not choices:
        return GamesenvError(f"Unknown {kind} {short_repr(name)}: there are none.")
    nearest = get_close_matches(stem(str(name)[:100]), choices, n=1, cutoff=0.5)
    hint = f" Did you mean {choices[nearest[0]]!r}?" if nearest else ""
    return GamesenvError(f"Unknown {kind} {short_repr(name)}.{hint} Choose from: {', '.join(choices.values())}.")


def checked_int(name: str, value: object, low: int, high: int) -> int:
    """`value` as an int, if it is a whole number from `low` to `high`."""
    if isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high:
        return int(value)
    raise GamesenvError(f"{name} must be a whole number from {low} to {high}, got {short_repr(value)}.")
