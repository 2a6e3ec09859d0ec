"""`Game`: one set of rules with its options fixed. Each family of games subclasses it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from gamesenv.errors import GamesenvError, quoted, whole_number
from gamesenv.games import batch, records, shapes
from gamesenv.games.options import Option, resolve
from gamesenv.games.rows import HEADER, MOVER, Ints, Mask, Observation, Row, Rows
from gamesenv.games.rules import Calls, Kernels, Rules, bind
from gamesenv.games.shapes import Picture
from gamesenv.games.solving import Scoring, Tablebase
from gamesenv.games.state import State

Seed = int | np.random.Generator | None
MAX_POSITION_LENGTH = 10_000


def generator(seed: Seed) -> np.random.Generator:
    if seed is None or isinstance(seed, np.random.Generator):
        return np.random.default_rng(seed)
    return np.random.default_rng(whole_number("The seed", seed, 0, 2**64 - 1))


class Symmetry(NamedTuple):
    """Two permutations, used as indices, that turn a position into its image.

    The image's flat observation is `observation.ravel()[symmetry.observation]`. Its mask, or a policy,
    is `mask[symmetry.actions]`: action `a` in the image is action `symmetry.actions[a]` in the original.
    """

    observation: Ints
    actions: Ints


class Game(ABC):
    """Made by `gamesenv.load`. Immutable; equal to any game with the same name and options."""

    OPTIONS: ClassVar[tuple[Option, ...]] = ()
    kernels: ClassVar[Kernels]
    version: ClassVar[int] = 0
    scoring: ClassVar[Scoring | None] = None
    secret_option: ClassVar[str | None] = None
    """The option that fixes what chance would draw at the start, in a game that has chance."""

    num_players: int = 2
    num_actions: int
    observation_shape: tuple[int, ...]
    seat_names: tuple[str, ...]
    params: Row = np.zeros(1, np.uint64)
    secrets: int = 1
    """How many equally likely ways there are to start."""
    max_plies: int | None = None
    """After this many plies the game is drawn, in a game that could otherwise go on for ever."""
    gtp_size: int | None = None
    """The board size to tell an outside engine, in a game that such engines play."""
    ways: tuple[str, ...] = ()
    """Labels, where a piece can be put on one spot in several ways and a player picks the way first."""
    cell_groups: tuple[tuple[int, ...], ...] = ()
    """Cells worth judging together, up to symmetry. For a board where a cell is on one plane or none, and action `c`
    places on cell `c`."""

    def __init__(self, name: str, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        self.name = name
        self.defaults = MappingProxyType(dict(defaults))
        self.options = MappingProxyType(resolve(name, self.OPTIONS, defaults, given))
        self._key = (type(self), self.id, *self.options.items())
        self.configure()
        if not hasattr(self, "seat_names"):
            self.seat_names = shapes.SEAT_NAMES[: self.num_players]

    # What a family provides.

    @abstractmethod
    def configure(self) -> None:
        """Set the sizes and `params` from `self.options`."""

    @abstractmethod
    def start_row(self, secret: int) -> Row: ...

    @abstractmethod
    def name_moves(self, seat: int) -> Sequence[str]:
        """The move that each action stands for when `seat` plays it."""

    @abstractmethod
    def diagram(self, state: State) -> str:
        """The board for a terminal."""

    # What a family may provide.

    def parse_row(self, text: str, secret: int) -> Row:
        """The row for a position's text; `secret` fills in what the text leaves unknown."""
        raise GamesenvError(f"{self} has no notation for positions. Give the moves that lead there instead.")

    def format_row(self, row: Row) -> str:
        """The text that `parse_row` reads."""
        return " ".join(f"{word:x}" for word in State(self, row).public().row.tolist())

    def picture(self, state: State) -> Picture:
        return shapes.lettered(self.diagram(state), self.moves[state.mover], state.legal_moves())

    def describe_observation(self) -> list[tuple[str, str]]:
        """For the manual: (indices on the first axis, what they hold)."""
        return []

    def describe_actions(self) -> list[tuple[range, str]]:
        """For the manual: (actions, what they do)."""
        return []

    def way_of(self, move: str) -> int:
        """An index into `ways`."""
        return 0

    @cached_property
    def on_the_table(self) -> "Game":
        """The game whose pictures show only what a person sees, where ours also show what one could remember."""
        return self

    def refusal(self, state: State, action: int) -> str:
        """Why an action is not legal in a live position, as a sentence for a player."""
        return "That move is not legal here."

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        """The turns and mirrors that commute with play; the first is the identity."""
        return (Symmetry(np.arange(self.observation_size), np.arange(self.num_actions)),)

    def transform_row(self, row: Row, symmetry: int) -> Row:
        """A row's image under `symmetries[symmetry]`."""
        return row

    def hints(self, observations: Observation) -> Observation:
        """For flat observations, shape (positions, any): what follows from them that a network is slow to work out."""
        return observations[:, :0]

    def action_hints(self, observations: Observation) -> Observation:
        """Likewise, shape (positions, kinds, actions): what each action would bring about, as numbers from 0 up."""
        return np.zeros((len(observations), 0, self.num_actions), np.float32)

    def sound(self, rows: Rows) -> bool:
        """Whether the kernels stay within their arrays on these rows, which come from a file."""
        return True

    def tablebase(self) -> Tablebase | None:
        """A new, empty solver of the game's own, if it has one."""
        return None

    def is_endgame(self, state: State) -> bool:
        """Whether a position is quick to solve. A large game is graded on these."""
        return False

    # What every game offers.

    @property
    def id(self) -> str:
        """The name under which Gymnasium and PettingZoo know the game."""
        return f"{self.name}-v{self.version}"

    @property
    def changed_options(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if value != self.defaults[name]}

    @cached_property
    def observation_size(self) -> int:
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
    def rules(self) -> Rules:
        return bind(self.kernels, self.params, self.num_players, self.num_actions, self.secrets)

    @cached_property
    def calls(self) -> Calls:
        return Calls.of(self.kernels)

    @cached_property
    def public(self) -> Self:
        """The game as its players know it: without an option that fixes the secret."""
        if self.secret_option is None or self.options.get(self.secret_option) is None:
            return self
        return type(self)(self.name, self.defaults, {**self.options, self.secret_option: None})

    def possible_secrets(self) -> list[int]:
        fixed = self.options.get(self.secret_option or "")
        return list(range(self.secrets)) if fixed is None else [fixed]

    def draw_secret(self, seed: Seed) -> int:
        """Uses the generator alike whether or not the secret is fixed, so later draws do not betray it."""
        if self.secrets == 1:
            return 0
        possible = self.possible_secrets()
        return possible[int(generator(seed).random() * len(possible))]

    def new(self, seed: Seed = None) -> State:
        """The starting position. The seed matters only in a game with chance."""
        return State(self, self.start_row(self.draw_secret(seed)))

    def starts(self) -> list[State]:
        """The equally likely starting positions as players know them, one for each possible secret."""
        return [State(self, self.start_row(secret)).public() for secret in self.possible_secrets()]

    def position(self, text: str, seed: Seed = None) -> State:
        """The position that `text` describes, in the form that `State.text` writes."""
        return self.set_up(text, self.draw_secret(seed))

    def set_up(self, text: str, secret: int) -> State:
        if not isinstance(text, str) or len(text) > MAX_POSITION_LENGTH:
            raise GamesenvError(f"A position is up to {MAX_POSITION_LENGTH:,} characters, got {quoted(text)}.")
        return State(self, self.parse_row(records.plain(text), secret))

    def replay(self, record: str | Sequence[str | int], seed: Seed = None) -> State:
        """The position after a record of one game, or a list of moves. Forced passes may be left out."""
        return records.replay(self, record, self.draw_secret(seed))

    def perft(self, depth: int, state: State | None = None) -> int:
        """The number of lines `depth` plies long. A pass is a ply, and a finished game is one line."""
        if whole_number("The depth", depth, 0, 1000) == 0:
            return 1
        rows = np.tile(self.stack([state or self.new(seed=0)]), (depth, 1))
        return batch.count_leaves(self.rules, rows, np.empty((depth, self.num_actions), np.int64), 0)

    def stack(self, states: Sequence[State]) -> Rows:
        """A copy of the states' rows, one under the other, checked to be safe for this game's kernels."""
        for state in states:
            if state.game is not self and state.game.public != self.public:
                raise GamesenvError(f"Expected a position of {self}, got one of {state.game}.")
        return np.array([state.row for state in states], np.uint64)

    def checked_rows(self, rows: Rows) -> Rows:
        """Rows from a file, if they are of live positions with this game's shape and header."""
        if rows.dtype != np.uint64 or rows.shape[1:] != self.start_row(0).shape:
            raise ValueError(f"these are not rows of {self}")
        if (rows[:, :HEADER] >= np.array([self.num_players, 1, 1 + self.secrets], np.uint64)).any() or not self.sound(
            rows
        ):
            raise ValueError(f"a stored position is impossible in {self}")
        return rows

    def observe(self, states: Sequence[State]) -> tuple[Observation, Mask]:
        """The movers' observations (states, *shape) and masks (states, actions)."""
        observations, masks = self.observe_rows(self.stack(states))
        return observations.reshape(-1, *self.observation_shape), masks

    def observe_rows(self, rows: Rows, seats: Ints | None = None) -> tuple[Observation, Mask]:
        """Flat observations, by default the movers', and masks. The rows must be this game's."""
        observations = np.empty((len(rows), self.observation_size), np.float32)
        masks = np.zeros((len(rows), self.num_actions), np.int8)
        if len(rows):
            seats = rows[:, MOVER].astype(np.int64) if seats is None else seats
            batch.observe_rows(self.rules, np.ascontiguousarray(rows), seats, observations, masks)
        return observations, masks

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and self._key == other._key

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
