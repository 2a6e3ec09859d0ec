"""How a game declares its chance, and how one number, the *secret*, fixes all the chance in one play of it.

The secret is drawn uniformly when the game starts. It selects the start, and it seeds the dice.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from gamesenv.core.errors import GamesenvError, checked_int, short_repr
from gamesenv.core.seeding import MAX_SEED, Seed, make_rng
from gamesenv.core.simulator.rows import Ints

_SECRETS = 2**31
START_TAG = "deal"
"""The name of the tag in which a record gives the index of a random start."""


class Chance:
    """The part of a game that describes its chance."""

    options: Mapping[str, Any]

    most_outcomes: int = 1
    """The largest number of chance outcomes that one action can have, up to 256."""
    start_odds: Sequence[float] = (1.0,)
    """The probability of each of the game's starts."""
    secret_option: ClassVar[str | None] = None
    """The name of the option that fixes the start, in a game whose starts look alike until a move reveals which it is.

    Those starts are equally likely, and that move is the only one with several outcomes.
    """
    hides_chance: bool = False
    """True if the game has further chance whose odds it does not tell, as an external environment may."""

    @cached_property
    def has_dice(self) -> bool:
        """True if outcomes are drawn as the game goes on. Its history then names them, as in "roll/3"."""
        return self.most_outcomes > 1 and self.secret_option is None

    @cached_property
    def has_chance(self) -> bool:
        """True if chance decides anything, so that each play of the game needs a secret."""
        return self.most_outcomes > 1 or len(self.start_odds) > 1 or self.hides_chance

    @cached_property
    def _secrets(self) -> range:
        return range(_SECRETS if self.has_chance and self.secret_option is None else len(self.start_odds))

    def possible_secrets(self) -> Sequence[int]:
        """Return the equally likely secrets. There is only one without chance, or if an option fixes it."""
        fixed = self.options.get(self.secret_option or "")
        return self._secrets if fixed is None else [fixed]

    def draw_secret(self, seed: Seed) -> int:
        """Draw the secret of a new play of the game.

        In a game with one start, an integer seed is itself the secret. A random number is consumed even if an option
        fixes the secret, so that later draws from the same generator do not reveal it.
        """
        if not self.has_chance:
            return 0
        if isinstance(seed, Integral) and len(self.start_odds) == 1:
            return checked_int("The seed", seed, 0, MAX_SEED)
        return self.possible_secrets()[self.draw_secret_index(make_rng(seed))]

    def draw_secret_index(self, rng: np.random.Generator) -> int:
        """Draw an index into `possible_secrets()`, as the kernel `draw_start` does."""
        return int(rng.random() * len(self.possible_secrets()))

    @cached_property
    def start_bounds(self) -> Ints:
        """The secrets in `range(start_bounds[i - 1], start_bounds[i])` select start `i`."""
        starts = len(self.start_odds)
        shares = np.cumsum(self.start_odds) / np.sum(self.start_odds)
        # Every start gets one secret, however unlikely it is, and the rest are shared out by the odds.
        bounds: Ints = np.arange(1, starts + 1) + np.rint(shares * (len(self._secrets) - starts)).astype(np.int64)
        return bounds

    def start_index(self, secret: int) -> int:
        """Return the index in `start_odds` of the start that a secret selects."""
        return 0 if len(self.start_odds) == 1 else int(self.start_bounds.searchsorted(secret, "right"))

    def _secrets_of_start(self, index: int) -> range:
        return range(self.start_bounds[index - 1] if index else 0, self.start_bounds[index])

    def start_secrets(self) -> Sequence[int]:
        """Return a secret for each start that is possible under the game's options."""
        return self.possible_secrets() if self.secret_option else [0, *self.start_bounds[:-1].tolist()]

    def secret_tags(self, secret: int) -> dict[str, str]:
        """Return the tags that a record needs beside its moves, so that it replays with the same chance."""
        if self.hides_chance:
            return {"Seed": str(secret)}
        name = (self.secret_option or START_TAG).capitalize()
        return {name: str(self.start_index(secret))} if len(self.start_odds) > 1 else {}

    def secrets_for(self, tags: Mapping[str, str], preferred: int) -> list[int]:
        """Return the secrets with which to try a record that has these tags. `preferred` comes first if it fits them.

        Raises:
            GamesenvError: A tag names a start or a seed that the game does not have.
        """
        if self.hides_chance and "seed" in tags:
            return [checked_int("The record's seed", _as_number(tags["seed"]), 0, MAX_SEED)]
        if len(self.start_odds) == 1:
            return [preferred]
        name = self.secret_option or START_TAG
        if name not in tags:  # Only the moves can tell starts apart that look alike.
            others = self.possible_secrets() if self.secret_option else ()
            return sorted(others, key=lambda secret: secret != preferred) or [preferred]
        index = _as_number(tags[name])
        secrets = self._secrets_of_start(index) if isinstance(index, int) and index < len(self.start_odds) else ()
        if not secrets or secrets[0] not in self.possible_secrets():
            raise GamesenvError(f"The record's {name} {short_repr(tags[name])} is impossible in {self}.")
        return [preferred if preferred in secrets else secrets[preferred % len(secrets)]]


def _as_number(text: str) -> int | str:
    return int(text) if text.isdecimal() and len(text) < 21 else text
