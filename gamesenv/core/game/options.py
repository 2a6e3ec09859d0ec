"""A game's options: what each may be, and the check of what a user passed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from gamesenv.core.errors import GamesenvError, short_repr, unknown_name


@dataclass(frozen=True)
class Option:
    """One option of a game, such as its number of walls.

    Attributes:
        name: The keyword of `gamesenv.load` and `gym.make`.
        allowed: A range, or a sequence of numbers or strings.
        help: What it means, in a few words.
        optional: Whether None is allowed too.
    """

    name: str
    allowed: Sequence[int | str]
    help: str
    optional: bool = False

    def describe(self) -> str:
        """The allowed values in words."""
        if isinstance(self.allowed, range):
            return f"a whole number from {self.allowed[0]} to {self.allowed[-1]}"
        *most, last = map(repr, self.allowed)
        return f"{', '.join(most)} or {last}"

    def check(self, game: str, value: object) -> int | str | None:
        if value is None and self.optional:
            return None
        if isinstance(value, Integral) and not isinstance(value, bool) and int(value) in self.allowed:
            return int(value)
        if isinstance(value, str) and value in self.allowed:
            return value
        raise GamesenvError(f"{game} needs {self.name} to be {self.describe()}, got {short_repr(value)}.")


def resolve(
    game: str, options: Sequence[Option], defaults: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """The defaults with the checked `given` values over them. A game has the options that it has defaults for."""
    by_name = {option.name: option for option in options}
    for name in given:
        if name not in defaults:
            raise unknown_name(f"{game} option", name, defaults)
    return {name: by_name[name].check(game, value) for name, value in {**defaults, **given}.items()}
