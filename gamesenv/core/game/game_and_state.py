"""`Game` and `State`. They share a module because each makes or holds the other.

Kernels check no bounds. These two classes check all input before a kernel sees it.
"""

import operator
from abc import abstractmethod
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, Self, SupportsIndex, cast

import numpy as np

from gamesenv.core.drawing import display, shapes
from gamesenv.core.drawing.shapes import Picture
from gamesenv.core.errors import GamesenvError, checked_int, short_repr
from gamesenv.core.game import notation, replay
from gamesenv.core.game.spec import GameSpec
from gamesenv.core.seeding import Seed
from gamesenv.core.simulator import row_loops
from gamesenv.core.simulator.compiled_backend import CompiledSimulator
from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.rows import MOVER, RESULT, SECRET, Ints, Mask, Observation, Row, Rows, lost_by, payoff

MAX_POSITION_LENGTH = 10_000
_MOVES_LISTED = 12
_FLOAT = np.dtype(np.float32)
_BYTE = np.dtype(np.int8)


class Game(GameSpec):
    """One set of rules with its options fixed. `gamesenv.load` makes one, and a new game is a subclass.

    A game is immutable, and equal to any game with the same name and options.

    Examples:
        >>> game = gamesenv.load("Reversi-8x8")
        >>> game.replay("f5 d6").legal_moves()
        ['c3', 'c4', 'c5', 'c6', 'c7']
    """

    # What a subclass must define, beside the abstract methods of `GameSpec`.

    @abstractmethod
    def diagram(self, state: "State") -> str:
        """The board as text, for a terminal."""

    # What a subclass may define.

    def picture(self, state: "State") -> Picture:
        """The board as shapes, for frames and the browser. By default it is the diagram over a row of buttons."""
        return shapes.picture_of_diagram(self.diagram(state), self.moves[state.mover], state.legal_moves())

    @cached_property
    def on_the_table(self) -> "Game":
        """This game with pictures of only what lies face up. Its own may also show what a player could remember."""
        return self

    def refusal(self, state: "State", action: int) -> str:
        """Why an action is not legal in a live position, as a sentence for a person."""
        return "That move is not legal here."

    def describe_rules(self) -> str:
        """The rules with this game's options, in a few sentences for a beginner. By default the class's docstring."""
        return " ".join((type(self).__doc__ or "").split())

    def describe_ending(self, state: "State") -> str:
        """Why a finished game is over, in one sentence."""
        return ""

    def describe_position(self, state: "State") -> str:
        """A position in a few words, in a game where that can be done."""
        return state.status()

    def describe_move(self, state: "State", move: str) -> str:
        """What follows a seat's name when it makes this move, such as "played f5"."""
        return f"played {move}"

    def move_label(self, state: "State", move: str) -> str:
        """What the picture of this state calls a move. By default its name."""
        return move

    def is_endgame(self, state: "State") -> bool | None:
        """Whether a position is quick to solve. A large game is graded on such positions. None means: try it."""
        return None

    # What every game offers.

    @cached_property
    def simulator(self) -> Simulator:
        """The rules for many positions at once, as the library's own searches and environments use them."""
        return CompiledSimulator(self)

    def new(self, seed: Seed = None) -> "State":
        """The starting position. The seed matters only in a game with chance."""
        return self.start_state(self.draw_secret(seed))

    def start_state(self, secret: int) -> "State":
        """Like `new`, with the secret given and not drawn."""
        return State(self, self.start_row(secret))

    def starts(self) -> list["State"]:
        """The equally likely starting positions as players know them, one for each possible secret."""
        return [self.start_state(secret).public() for secret in self.possible_secrets()]

    def position(self, text: str, seed: Seed = None) -> "State":
        """The position that `text` describes, in the form that `State.text` writes."""
        return self.set_up(text, self.draw_secret(seed))

    def set_up(self, text: str, secret: int) -> "State":
        """Like `position`, with the secret given and not drawn."""
        if not isinstance(text, str) or len(text) > MAX_POSITION_LENGTH:
            raise GamesenvError(f"A position is up to {MAX_POSITION_LENGTH:,} characters, got {short_repr(text)}.")
        return State(self, self.parse_row(notation.normalize_text(text), secret))

    def replay(self, record: str | Sequence[str | int], seed: Seed = None) -> "State":
        """The position at the end of a record.

        Args:
            record: One game as text (plain moves, PGN or GGF), or a list of moves or actions.
                Forced passes may be left out.
            seed: Draws the secret of a game with chance, unless the record settles it.
        """
        return replay_states(self, record, self.draw_secret(seed))[-1]

    def perft(self, depth: int, state: "State | None" = None) -> int:
        """The number of move sequences that are `depth` plies long. A pass is a ply. A finished game counts once."""
        if checked_int("The depth", depth, 0, 1000) == 0:
            return 1
        rows = np.tile(self.stack([state or self.new(seed=0)]), (depth, 1))
        return row_loops.count_leaves(self.simulator.rules, rows, np.empty((depth, self.num_actions), np.int64), 0)

    def stack(self, states: Sequence["State"]) -> Rows:
        """A copy of the states' rows, shape (states, words). It refuses a state of another game."""
        self.check_own(states)
        return np.array([state.row for state in states], np.uint64)

    def state_at(self, row: Row, history: tuple[str, ...] = ()) -> "State":
        """Undoes `stack` for one row, which the state keeps."""
        return State(self, row, history)

    def check_own(self, states: Sequence["State"]) -> None:
        """Raise `GamesenvError` if a state is of another game."""
        for state in states:
            if state.game is not self and state.game.public != self.public:
                raise GamesenvError(f"Expected a position of {self}, got one of {state.game}.")

    def observe(self, states: Sequence["State"]) -> tuple[Observation, Mask]:
        """The movers' observations, shape (states, *observation_shape), and masks, shape (states, actions)."""
        observations, masks = self.simulator.observe(self.stack(states))
        return observations.reshape(-1, *self.observation_shape), masks


def replay_states(game: Game, record: str | Sequence[str | int] | notation.Record, secret: int) -> list["State"]:
    """Every state of a record, from its start. `secret` is used unless the record rules it out."""

    def start(secret: int, position: str | None) -> State:
        return game.start_state(secret) if position is None else game.set_up(position, secret)

    return replay.play_record(game, record, secret, start)


@cache
def _returns(result: int, players: int) -> tuple[float, ...]:
    return tuple(payoff(np.uint64(result), seat, players) for seat in range(players))


class State:
    """One position of a game. Get one from `Game.new`, `Game.replay` or `Game.position`.

    A state is immutable, hashable and picklable. Two states are equal if they hold the same position.

    Examples:
        >>> state = gamesenv.load("Stones-21").new().play("3")
        >>> state.mover, state.legal_actions(), state.done
        (1, [0, 1, 2], False)
    """

    __slots__ = ("_done", "_game", "_history", "_legal", "_mask", "_mover", "_row")

    def __init__(self, game: Game, row: Row, history: tuple[str, ...] = ()) -> None:
        """The state keeps `row`, so the caller must not change it afterwards."""
        self._game = game
        self._row = row
        self._history = history
        self._mover = row.item(MOVER)
        self._done = row.item(RESULT) != 0
        self._legal: Ints | None = None
        self._mask: Mask | None = None

    @property
    def game(self) -> Game:
        """The game that this is a position of."""
        return self._game

    @property
    def row(self) -> Row:
        """A copy of the words that the kernels work on. Their layout is not public."""
        return self._row.copy()

    @property
    def history(self) -> tuple[str, ...]:
        """The moves that led here, passes included."""
        return self._history

    # `attrgetter` is quicker than a method, and these two are read several times a ply.
    mover = cast(int, property(operator.attrgetter("_mover"), doc="The seat to move."))
    """The seat to move, from 0."""
    done = cast(bool, property(operator.attrgetter("_done"), doc="Whether the game is over."))
    """Whether the game is over."""

    @property
    def returns(self) -> tuple[float, ...]:
        """One for each seat. All are zero until the game ends. In our own games they sum to zero."""
        return _returns(self._row.item(RESULT), self._game.num_players)

    @property
    def plies_left(self) -> int | None:
        """Until the game is drawn, where its position does not count the plies itself. Otherwise None."""
        return None

    @property
    def has_secret(self) -> bool:
        """Whether chance has fixed something that nobody has seen yet."""
        return bool(self._row.item(SECRET))

    def _legal_array(self) -> Ints:
        if self._legal is None:
            game = self._game
            actions = np.empty(game.num_actions, np.int64)
            count = 0 if self._done else game.calls.legal(game.params, self._row, actions)
            self._legal = actions[:count]
        return self._legal

    def legal_actions(self) -> list[int]:
        """The mover's legal actions, in rising order. A finished game has none."""
        return sorted(self._legal_array().tolist())

    def legal_moves(self) -> list[str]:
        """The names of `legal_actions()`, in the same order."""
        names = self._game.moves[self.mover]
        return [names[action] for action in self.legal_actions()]

    def is_legal(self, action: int) -> bool:
        """Whether the mover may play this action."""
        return action in self._legal_array().tolist()

    def action_mask(self) -> Mask:
        """An int8 array of shape (actions,), with 1 for each legal action."""
        mask = self._mask
        if mask is None:
            game = self._game
            mask = np.zeros(game.num_actions, _BYTE)
            write_mask = game.calls.mask
            if write_mask and not self._done:
                write_mask(game.params, self._row, mask)
            else:
                mask[self._legal_array()] = 1
            self._mask = mask
        return mask.copy()

    def observation(self, seat: int | None = None) -> Observation:
        """What a seat sees, from its own side: a float32 array of `game.observation_shape`. By default the mover's."""
        game = self._game
        if seat is None:
            seat = self.mover
        elif type(seat) is not int or not 0 <= seat < game.num_players:
            seat = checked_int("The seat", seat, 0, game.num_players - 1)
        observation = np.empty(game.observation_shape, _FLOAT)
        game.calls.observe(game.params, self._row, seat, observation.ravel())
        return observation

    def action(self, move: str | SupportsIndex) -> int:
        """The mover's action for a move's name or number, whether or not it is legal here."""
        game = self._game
        if isinstance(move, str):
            action = game.actions[self.mover].get(move.strip().lower())
            if action is None:
                raise GamesenvError(f"{short_repr(move)} is not a move of {game}.{self._advice()}")
            return action
        try:
            action = operator.index(move)
        except TypeError:
            action = -1
        if not 0 <= action < game.num_actions:
            raise GamesenvError(
                f"An action of {game} is a whole number from 0 to {game.num_actions - 1}, got {short_repr(move)}."
            )
        return action

    def play(self, move: str | SupportsIndex) -> "State":
        """The state after a move, given by name or as an action. Raises `GamesenvError` if it is illegal."""
        game = self._game
        action = move if type(move) is int and 0 <= move < game.num_actions else self.action(move)
        name = game.moves[self._mover][action]
        legal = self.is_legal(action) if self._mask is None else self._mask.item(action)
        if not legal:
            raise self._illegal(move, action)
        row = self._row.copy()
        game.calls.apply(game.params, row, action)
        return State(game, row, self._history + (name,))  # noqa: RUF005 (unpacking takes twice as long)

    def _illegal(self, move: str | SupportsIndex, action: int) -> GamesenvError:
        name = self._game.moves[self._mover][action]
        what = repr(name) if isinstance(move, str) else f"Action {action} ({name})"
        return GamesenvError(f"{what} is not legal here.{self._advice()}")

    def _advice(self) -> str:
        moves = self.legal_moves()
        if not moves:
            return " The game is over."
        more = f" and {len(moves) - _MOVES_LISTED} more" if len(moves) > _MOVES_LISTED else ""
        return f" Legal moves: {' '.join(moves[:_MOVES_LISTED])}{more}."

    def forfeit(self) -> "State":
        """The same board, with the game lost by the mover. A finished game keeps its result."""
        row = self._row.copy()
        if not self._done:
            row[RESULT] = lost_by(self.mover, self._game.num_players)
        return State(self._game, row, self._history)

    def public(self) -> "State":
        """The state as players are given it: nothing in it depends on a secret that nobody has seen."""
        if self._game.secrets == 1:
            return self
        row = self._row.copy()
        row[SECRET] = min(row.item(SECRET), 1)
        return State(self._game.public, row, self._history)

    def chances(self, move: str | SupportsIndex) -> list[tuple[float, "State"]]:
        """The public states that a move can lead to, each after its probability."""
        known = self.public()
        outcomes = [known.play(move)]
        reveals_secret = known._row[SECRET] and not outcomes[0]._row[SECRET]
        if reveals_secret:
            for secret in range(1, self._game.secrets):
                row = known.row
                row[SECRET] = 1 + secret
                outcomes.append(State(known._game, row, self._history).play(move))
        return [(1 / len(outcomes), outcome) for outcome in outcomes]

    def transformed(self, symmetry: int) -> "State":
        """The image under `game.symmetries[symmetry]`, without a history."""
        symmetry = checked_int("The symmetry", symmetry, 0, len(self._game.symmetries) - 1)
        return State(self._game, self._game.transform_row(self.row, symmetry))

    def text(self) -> str:
        """The position on one line, as `Game.position` reads it."""
        return self._game.format_row(self._row)

    def status(self) -> str:
        """Whose turn it is, or how the game ended, in words."""
        names = self._game.seat_names
        if not self.done:
            return f"{names[self.mover]} to move"
        winners = [name for name, value in zip(names, self.returns, strict=True) if value > 0]
        if len(winners) > 1:
            return f"{names[self.returns.index(-1.0)]} loses"
        return f"{winners[0]} wins" if winners else "Draw"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._row.tobytes() == other._row.tobytes() and self._game == other._game

    def __hash__(self) -> int:
        return hash(self._row.tobytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return State, (self._game, self.row, self._history)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __str__(self) -> str:
        return f"{self._game.diagram(self)}\n{self.status()}"

    def _repr_html_(self) -> str:
        return display.board(self._game.picture(self), str(self))

    def __repr__(self) -> str:
        return f"<State of {self._game.public}: {self.text()}>"
