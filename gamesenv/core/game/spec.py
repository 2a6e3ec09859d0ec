"""`GameSpec`: the half of `Game` that works on rows and arrays, and so needs no `State`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np

from gamesenv.core.drawing import shapes
from gamesenv.core.errors import GamesenvError
from gamesenv.core.game.features import NO_FEATURES, FeatureReader, Features
from gamesenv.core.game.options import Option, resolve
from gamesenv.core.game.solver_support import Scoring, Tablebase
from gamesenv.core.game.symmetries import Symmetry
from gamesenv.core.seeding import Seed, make_rng
from gamesenv.core.simulator.kernel_table import Calls, Kernels
from gamesenv.core.simulator.rows import HEADER, Row, Rows, public_rows


class GameSpec(ABC):
    """A game's options, sizes, move names and kernels. Games subclass `Game`, which extends this."""

    OPTIONS: ClassVar[tuple[Option, ...]] = ()
    """The options that `gamesenv.load` takes. Their values are in `options`."""
    kernels: ClassVar[Kernels]
    """The compiled rules."""
    version: ClassVar[int] = 0
    """The number in the game's id. Raise it when rules, observations or actions change."""
    scoring: ClassVar[Scoring | None] = None
    """Lets the solver use alpha-beta, in a two-player game that ends in a margin."""
    score_unit: ClassVar[str] = "in score"
    """Follows a margin, as in "loses 4 discs"."""
    secret_option: ClassVar[str | None] = None
    """The option that fixes what chance would draw at the start, in a game that has chance."""

    is_slow: ClassVar[bool] = False
    """Whether a ply takes microseconds and not nanoseconds, so that defaults must play fewer games."""
    is_zero_sum: ClassVar[bool] = True
    """Whether the game is sure to end in a win, a loss or a draw, with returns that sum to zero."""
    plays_one_game_at_a_time: ClassVar[bool] = False
    """Whether it is costly to turn from one of its games to another."""
    most_positions_held: ClassVar[int] = 600_000
    """A game with no more positions than this counts as small: the solver holds it whole."""

    has_dice: bool = False
    """Whether actions have outcomes with stated odds, as in a `PythonGame`."""
    has_heuristic: bool = False
    hides_chance: bool = False
    """Whether there is chance whose odds are not stated, as in some external environments."""
    needs_memory: bool = False
    """Whether an observation leaves out some of what its seat has seen earlier."""
    perfect_information: bool = False
    """Set it if every seat knows the whole position, though its observation shows only a part.

    Otherwise trial games look for hidden information, and searches refuse the game if they find any.
    """
    observation_bounds: tuple[float, float] = (0.0, 1.0)
    """The lowest and the highest number in an observation."""
    num_players: int = 2
    """The number of seats, from 2 to 4."""
    num_actions: int
    """Actions are the numbers below this."""
    observation_shape: tuple[int, ...]
    """The shape of one observation."""
    seat_names: tuple[str, ...]
    """What people call each seat, such as "Black"."""
    params: Row = np.zeros(1, np.uint64)
    """The options and tables that every kernel is given."""
    secrets: int = 1
    """How many equally likely ways there are to start."""
    max_plies: int | None = None
    """After this many plies the game is drawn, in a game that could otherwise go on for ever."""
    gtp_size: int | None = None
    """The board size to tell an outside engine, in a game that such engines play."""
    ways: tuple[str, ...] = ()
    """Labels for the ways to place a piece on one cell, such as "White side up". A person picks the way first."""
    features: Features = NO_FEATURES
    """Further inputs for the agents."""

    def __init__(self, name: str, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        self.name = name
        self.defaults = MappingProxyType(dict(defaults))
        self.options = MappingProxyType(resolve(name, self.OPTIONS, defaults, given))
        self._key: tuple[Any, ...] = (type(self), self.id, *self.options.items())
        self.has_heuristic = hasattr(self, "kernels") and self.kernels.heuristic is not None
        self.configure()
        if not hasattr(self, "seat_names"):
            self.seat_names = shapes.SEAT_NAMES[: self.num_players]

    # What a subclass must define.

    @abstractmethod
    def configure(self) -> None:
        """Set the sizes and `params` from `self.options`."""

    @abstractmethod
    def start_row(self, secret: int) -> Row:
        """A new row for the starting position. `secret` is what chance drew, and 0 in a game without chance."""

    @abstractmethod
    def name_moves(self, seat: int) -> Sequence[str]:
        """The move that each action stands for when `seat` plays it."""

    # What a subclass may define.

    def parse_row(self, text: str, secret: int) -> Row:
        """The row for a position's text. `secret` fills in what the text leaves unknown."""
        raise GamesenvError(f"{self} has no notation for positions. Give the moves that lead there instead.")

    def format_row(self, row: Row) -> str:
        """The text that `parse_row` reads."""
        words = row if self.secrets == 1 else public_rows(row)
        return " ".join(f"{word:x}" for word in words.tolist())

    def other_side_first(self) -> tuple[str, str] | None:
        """If some programs let the other side begin: the text of that start, and a sentence on who begins here."""
        return None

    def describe_observation(self) -> list[tuple[str, str]]:
        """For the manual: pairs of indices on the first axis and what they hold."""
        return []

    def describe_actions(self) -> list[tuple[range, str]]:
        """For the manual: pairs of actions and what they do."""
        return []

    def way_of(self, move: str) -> int:
        """The index in `ways` of the way in which a move places its piece."""
        return 0

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        """The rotations and reflections under which the rules are the same. The first is the identity."""
        return (Symmetry(np.arange(self.observation_size), np.arange(self.num_actions)),)

    def transform_row(self, row: Row, symmetry: int) -> Row:
        """A row's image under `symmetries[symmetry]`."""
        return row

    def sound(self, rows: Rows) -> bool:
        """Whether rows from a file are safe to use: the kernels would stay within their arrays."""
        return True

    def tablebase(self) -> Tablebase | None:
        """A new, empty solver of the game's own, if it has one."""
        return None

    # What every game offers.

    def check_definition(self) -> None:
        """Kernels check no bounds, so the sizes and arrays of a user's game are checked before any kernel runs."""
        for name in ("kernels", "num_actions", "observation_shape"):
            if not hasattr(self, name):
                raise GamesenvError(f"{self} must set {name}.")
        for what, words, least in (("start_row()", self.start_row(0), HEADER), ("params", self.params, 0)):
            is_flat_uint64 = getattr(words, "dtype", None) == np.uint64 and words.ndim == 1 and words.flags.carray
            if not is_flat_uint64 or len(words) < least:
                raise GamesenvError(f"{what} of {self} must be a flat uint64 array of {least} words or more.")

    @property
    def id(self) -> str:
        """The name under which Gymnasium and PettingZoo know the game, such as "Reversi-8x8-v0"."""
        return f"{self.name}-v{self.version}"

    @property
    def changed_options(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {name: value for name, value in self.options.items() if value != self.defaults[name]}

    @cached_property
    def observation_size(self) -> int:
        """The length of a flat observation."""
        return int(np.prod(self.observation_shape))

    @cached_property
    def moves(self) -> tuple[tuple[str, ...], ...]:
        """`moves[seat][action]` is the name of that action for that seat."""
        return tuple(tuple(self.name_moves(seat)) for seat in range(self.num_players))

    @cached_property
    def actions(self) -> tuple[dict[str, int], ...]:
        """`actions[seat][move]` is the number of that move for that seat."""
        return tuple({move: action for action, move in enumerate(names)} for names in self.moves)

    @cached_property
    def feature_reader(self) -> FeatureReader:
        """Of `features`."""
        return FeatureReader(self.features, self.params, self.num_actions)

    @cached_property
    def search_feature_reader(self) -> FeatureReader:
        """Of the features that a network reads inside a search."""
        return FeatureReader(self.features.for_search or self.features, self.params, self.num_actions)

    @cached_property
    def calls(self) -> Calls:
        """The kernels, for Python to call."""
        return Calls.of(self.kernels)

    @cached_property
    def public(self) -> Self:
        """The game as its players know it: without an option that fixes the secret."""
        if self.secret_option is None or self.options.get(self.secret_option) is None:
            return self
        return type(self)(self.name, self.defaults, {**self.options, self.secret_option: None})

    def possible_secrets(self) -> list[int]:
        """The values that chance may draw at the start. There is only one if an option fixes it."""
        fixed = self.options.get(self.secret_option or "")
        return list(range(self.secrets)) if fixed is None else [fixed]

    def draw_secret(self, seed: Seed) -> int:
        """One of `possible_secrets`. It draws a number even if the secret is fixed, so later draws do not betray it."""
        if self.secrets == 1:
            return 0
        possible = self.possible_secrets()
        return possible[int(make_rng(seed).random() * len(possible))]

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
