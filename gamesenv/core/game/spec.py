"""`GameSpec`, the part of `Game` that works on rows and arrays and does not depend on `State`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np

from gamesenv.core.drawing import shapes
from gamesenv.core.errors import GamesenvError, checked_int
from gamesenv.core.game.features import NO_FEATURES, FeatureReader, Features
from gamesenv.core.game.options import Option, resolve
from gamesenv.core.game.secrets import Chance
from gamesenv.core.game.solver_support import SCORE_LIMIT, Scoring, Tablebase
from gamesenv.core.game.symmetries import Symmetry
from gamesenv.core.simulator.chance import MAX_OUTCOMES
from gamesenv.core.simulator.kernel_table import Calls, Kernels
from gamesenv.core.simulator.rows import HEADER, Row, Rows, public_rows


class GameSpec(Chance, ABC):
    """A game's options, sizes, move names and kernels. To add a game, subclass `Game`, which extends this class."""

    OPTIONS: ClassVar[tuple[Option, ...]] = ()
    """The options that `gamesenv.load` accepts. Their values are in `options`."""
    kernels: ClassVar[Kernels]
    """The kernels that implement the rules."""
    version: ClassVar[int] = 0
    """The version number in the game's id. Increase it when the rules, observations or actions change."""
    scoring: ClassVar[Scoring | None] = None
    """The kernels that let the exact solver use alpha-beta, in a two-player game that ends with a margin."""
    score_unit: ClassVar[str] = "point"
    """The unit of the final margin in messages, in the singular, such as "disc" for "costs 4 discs"."""

    is_slow: ClassVar[bool] = False
    """True if a ply takes microseconds rather than nanoseconds. Default settings then play fewer games."""
    is_zero_sum: ClassVar[bool] = True
    """True if every game is known to end in a win, a loss or a draw, with returns that sum to zero.

    A game whose kernels call `set_return` must set it to False.
    """
    plays_one_game_at_a_time: ClassVar[bool] = False
    """True if switching between games in progress is costly, so that matches should finish each before the next."""
    most_positions_held: ClassVar[int] = 600_000
    """The largest number of positions for which the game counts as small, so that the solver stores them all."""

    has_heuristic: bool = False
    """True if the game defines a heuristic that estimates who is ahead."""
    has_margin: bool = False
    """True if a finished two-player game has a final margin, such as a difference in discs."""
    reads_labels: bool = False
    """True if a state also accepts the labels of `Game.move_label` as moves. Their case may matter, as in chess."""
    needs_memory: bool = False
    """True if an observation leaves out information that its seat saw earlier in the game."""
    perfect_information: bool = False
    """A flag that declares that every seat knows the whole position, even if its observation shows only a part.

    If it is False, gamesenv plays a few test games to look for hidden information, and searches refuse the game if any
    is found.
    """
    observation_bounds: tuple[float, float] = (0.0, 1.0)
    """The lowest and the highest value that an observation can contain."""
    num_players: int = 2
    """The number of seats, from 2 to 4."""
    num_actions: int
    """The number of actions. An action is an integer from 0 to `num_actions - 1`."""
    observation_shape: tuple[int, ...]
    """The shape of one observation."""
    seat_names: tuple[str, ...]
    """The display name of each seat, such as "Black"."""
    params: Row = np.zeros(1, np.uint64)
    """The constants that every kernel receives as its first argument, such as options and lookup tables."""
    max_plies: int | None = None
    """The number of plies after which the game is drawn, or None if its rules always end it."""
    gtp_size: int | None = None
    """The board size to send to an external engine, or None if such engines do not play this game."""
    ways: tuple[str, ...] = ()
    """Labels for the different ways to place a piece on a cell, such as "White side up".

    In the browser, a person picks the way first and then the cell.
    """
    features: Features = NO_FEATURES
    """Extra inputs for the agents, which are computed from the observation."""

    def __init__(self, name: str, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        self.name = name
        self.defaults = MappingProxyType(dict(defaults))
        self.options = MappingProxyType(resolve(name, self.OPTIONS, defaults, given))
        self._key: tuple[Any, ...] = (type(self), self.id, *self.options.items())
        kernels = getattr(type(self), "kernels", None)
        self.has_heuristic = getattr(kernels, "heuristic", None) is not None
        self.has_margin = self.scoring is not None
        self.configure()
        if not hasattr(self, "seat_names"):
            self.seat_names = shapes.SEAT_NAMES[: self.num_players]

    # A subclass must define these methods.

    @abstractmethod
    def configure(self) -> None:
        """Set `num_actions`, `observation_shape`, `params` and any other attributes that depend on `self.options`."""

    @abstractmethod
    def start_row(self, secret: int) -> Row:
        """Return a new row for the starting position. `secret` is its index in `start_odds`, and so usually 0."""

    @abstractmethod
    def name_moves(self, seat: int) -> Sequence[str]:
        """Return the name of each action when `seat` plays it, in the order of the actions."""

    # A subclass may override these methods.

    def parse_row(self, text: str, secret: int) -> Row:
        """Return the row for a position written as text. `secret` decides whatever the text leaves unknown.

        Raises:
            GamesenvError: The text is invalid. The default always raises, because a game need not have a notation.
        """
        raise GamesenvError(f"{self} has no notation for positions. Give the moves that lead there instead.")

    def format_row(self, row: Row) -> str:
        """Return a row as the text that `parse_row` reads. The default lists the public words in hexadecimal."""
        return " ".join(f"{word:x}" for word in public_rows(row).tolist())

    def other_side_first(self) -> tuple[str, str] | None:
        """Describe the start of programs that let the other side move first, so that errors in records can mention it.

        Returns:
            That start as text and a sentence that says who starts in this game, or None if no program does that.
        """
        return None

    def describe_observation(self) -> list[tuple[str, str]]:
        """Return the manual's table of the observation: pairs of indices on the first axis and what they hold."""
        return []

    def describe_actions(self) -> list[tuple[range, str]]:
        """Return the manual's table of the actions: pairs of a range of actions and what they do."""
        return []

    def way_of(self, move: str) -> int:
        """Return the index in `ways` of the way in which `move` places its piece."""
        return 0

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        """The rotations and reflections under which the rules are the same. The first is the identity."""
        return (Symmetry(np.arange(self.observation_size), np.arange(self.num_actions)),)

    def transform_row(self, row: Row, symmetry: int) -> Row:
        """Return `row` rotated or mirrored by `symmetries[symmetry]`."""
        return row

    def sound(self, rows: Rows) -> bool:
        """Return whether rows that were read from a file are safe: no kernel would index out of bounds on them."""
        return True

    def tablebase(self) -> Tablebase | None:
        """Return a new, empty instance of the game's own exact solver, or None if it has none."""
        return None

    # Every game inherits these methods.

    def check_definition(self) -> None:
        """Raise `GamesenvError` if a required attribute is missing, or the start row or `params` is malformed.

        Kernels do no bounds checking, so a user's game is checked before any of them runs.
        """
        for name in ("kernels", "num_actions", "observation_shape"):
            if not hasattr(self, name):
                raise GamesenvError(f"{self} must set {name}.")
        for what, words, least in (("start_row()", self.start_row(0), HEADER), ("params", self.params, 0)):
            is_flat_uint64 = getattr(words, "dtype", None) == np.uint64 and words.ndim == 1 and words.flags.carray
            if not is_flat_uint64 or len(words) < least:
                raise GamesenvError(f"{what} of {self} must be a flat uint64 array of {least} words or more.")
        checked_int("most_outcomes", self.most_outcomes, 1, MAX_OUTCOMES)
        if self.most_outcomes > 1 and self.kernels.odds is None:
            raise GamesenvError(f"{self} sets most_outcomes, so it needs an odds kernel.")
        if self.most_outcomes == 1 and self.kernels.odds and not self.secret_option:
            raise GamesenvError(f"{self} has an odds kernel, so it must set most_outcomes.")
        if not (abs(sum(self.start_odds) - 1) < 1e-6 and min(self.start_odds) > 0):
            raise GamesenvError(f"The start_odds of {self} must be above 0 and sum to 1.")

    @property
    def id(self) -> str:
        """The name under which the game is registered with Gymnasium and PettingZoo, such as "Reversi-8x8-v0"."""
        return f"{self.name}-v{self.version}"

    @property
    def changed_options(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {name: value for name, value in self.options.items() if value != self.defaults[name]}

    @cached_property
    def observation_size(self) -> int:
        """The length of a flattened observation."""
        return int(np.prod(self.observation_shape))

    @cached_property
    def moves(self) -> tuple[tuple[str, ...], ...]:
        """The names of the actions: `moves[seat][action]` is the name of that action when that seat plays it."""
        return tuple(tuple(self.name_moves(seat)) for seat in range(self.num_players))

    @cached_property
    def actions(self) -> tuple[dict[str, int], ...]:
        """The inverse of `moves`: `actions[seat][move]` is the action that has that name for that seat."""
        return tuple({move: action for action, move in enumerate(names)} for names in self.moves)

    @cached_property
    def feature_reader(self) -> FeatureReader:
        """The `FeatureReader` that computes `features`."""
        return FeatureReader(self.features, self.params, self.num_actions)

    @cached_property
    def search_feature_reader(self) -> FeatureReader:
        """The `FeatureReader` that computes a network's inputs inside a tree search."""
        return FeatureReader(self.features.for_search or self.features, self.params, self.num_actions)

    @cached_property
    def calls(self) -> Calls:
        """The compiled entry points through which Python code calls the kernels."""
        return Calls.of(self.kernels)

    @cached_property
    def public(self) -> Self:
        """The game as its players know it, which is without any option that fixes the secret."""
        if self.secret_option is None or self.options.get(self.secret_option) is None:
            return self
        return type(self)(self.name, self.defaults, {**self.options, self.secret_option: None})

    def final_margin(self, row: Row) -> float:
        """Return the mover's margin in a finished position of a game that `has_margin`."""
        assert self.scoring is not None
        return self.scoring.finish(self.params, row, -SCORE_LIMIT, SCORE_LIMIT)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GameSpec) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, dict(self.defaults), dict(self.options))

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __str__(self) -> str:
        changed = ", ".join(f"{name}={value}" for name, value in self.changed_options.items())
        return f"{self.name} ({changed})" if changed else self.name

    def __repr__(self) -> str:
        return f"<Game {self}>"
