"""The declaration of a game's options, and the validation of the values that a user passes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from gamesenv.core.errors import GamesenvError, short_repr, unknown_name


@dataclass(frozen=True)
class Option:
    """One option of a game, such as its number of walls.

    Attributes:
        name: The keyword argument of `gamesenv.load` and `gym.make` that sets the option.
        allowed: The allowed values, as a range or a sequence of whole numbers or strings. `(False, True)` is stored as
            0 or 1.
        help: A few words that say what the option means.
        optional: True if None is allowed too.
    """

    name: str
    allowed: Sequence[int | str]
    help: str
    optional: bool = False

    def describe(self) -> str:
        """Return the allowed values in words, such as "a whole number from 2 to 4"."""
        if isinstance(self.allowed, range):
            steps = "" if self.allowed.step == 1 else f" in steps of {abs(self.allowed.step)}"
            return f"a whole number from {self.allowed[0]} to {self.allowed[-1]}{steps}"
        *most, last = (repr(int(each) if isinstance(each, bool) else each) for each in self.allowed)
        return f"{', '.join(most)} or {last}" if most else last

    def check(self, game: str, value: object) -> int | str | None:
        """Return `value` if it is allowed. Otherwise raise a `GamesenvError` that names the game `game`."""
        if value is None and self.optional:
            return None
        is_a_flag = isinstance(self.allowed[0], bool)
        if isinstance(value, Integral) and (is_a_flag or not isinstance(value, bool)) and int(value) in self.allowed:
            return int(value)
        if isinstance(value, str) and value in self.allowed:
            return value
        raise GamesenvError(f"{game} needs {self.name} to be {self.describe()}, got {short_repr(value)}.")


def resolve(
    game: str, options: Sequence[Option], defaults: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the values of a game's options: `defaults`, overridden by `given`.

    A game accepts only the options that it has defaults for.

    Raises:
        GamesenvError: An option is unknown, or its value is not allowed.
    """
    by_name = {option.name: option for option in options}
    for name in given:
        if name not in defaults:
            raise unknown_name(f"{game} option", name, defaults)
    return {name: by_name[name].check(game, value) for name, value in {**defaults, **given}.items()}
