"""Default settings as data: a table of presets, of which a game gets the first that fits it.

A preset is chosen by a game's traits and not by its name, so other options and users' games get sound defaults too.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gamesenv import Game
from gamesenv.core.openings import typical_length


@dataclass
class Traits:
    """What a preset may depend on."""

    game: Game | None
    """None for an external Gymnasium environment."""
    observation_shape: tuple[int, ...]
    actions: int
    count_genes: int | None = None
    """The size of the genetic agent's genome, if that has one gene for each count."""
    scores_features: bool = False
    """Whether the genetic agent's genome is `features`."""

    @property
    def external(self) -> bool:
        """Whether each step runs in Python: in an external environment, or by a game's own rules."""
        return self.game is None or not self.game.compiled

    @property
    def has_dice(self) -> bool:
        return self.game is not None and self.game.has_dice

    @property
    def has_action_features(self) -> bool:
        return self.game is not None and self.game.feature_kernels.kinds > 0

    @property
    def has_planes(self) -> bool:
        return len(self.observation_shape) == 3

    @property
    def cells(self) -> int:
        return math.prod(self.observation_shape[1:])

    @property
    def has_more_than_two_seats(self) -> bool:
        return self.game is not None and self.game.num_players > 2

    @property
    def can_repeat(self) -> bool:
        """Whether play can go round in circles."""
        return self.game is not None and self.game.max_plies is not None

    @property
    def has_cell_groups(self) -> bool:
        return self.game is not None and bool(self.game.cell_groups)

    @property
    def gene_per_count(self) -> bool:
        return self.count_genes is not None

    @cached_property
    def length(self) -> float:
        """The mean number of plies in a random game."""
        assert self.game is not None
        return typical_length(self.game)


@dataclass(frozen=True)
class Preset:
    when: Mapping[str, bool | range]
    """By trait: the value that it must have, or the range that it must lie in."""
    settings: Mapping[str, Any]
    """A value that is a function is called with the `Traits`."""
    games: Sequence[str] = field(default=(), kw_only=True)
    """For the reader: the built-in games that get this preset. A test keeps it true."""

    def fits(self, traits: Traits) -> bool:
        return all(
            getattr(traits, trait) in wanted if isinstance(wanted, range) else getattr(traits, trait) == wanted
            for trait, wanted in self.when.items()
        )


def up_to(most: int) -> range:
    return range(most + 1)


def first_fit(presets: Sequence[Preset], traits: Traits) -> Preset:
    """A table ends with a preset that fits everything."""
    return next(preset for preset in presets if preset.fits(traits))


def settings_for(presets: Sequence[Preset], traits: Traits) -> dict[str, Any]:
    settings = first_fit(presets, traits).settings
    return {name: value(traits) if callable(value) else value for name, value in settings.items()}
