"""`Game`, the rules of a game as its users see them. It validates all input, because kernels check no bounds."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gamesenv.core.drawing import buttons
from gamesenv.core.drawing.shapes import Picture
from gamesenv.core.errors import GamesenvError, checked_int, short_repr
from gamesenv.core.game import notation, replay
from gamesenv.core.game.spec import GameSpec
from gamesenv.core.game.state import State
from gamesenv.core.seeding import Seed
from gamesenv.core.simulator import row_loops
from gamesenv.core.simulator.compiled_backend import CompiledSimulator
from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.rows import (
    SECRET,
    Mask,
    Observation,
    Row,
    Rows,
)
from gamesenv.core.simulator.stand_ins import next_random

MAX_POSITION_LENGTH = 10_000


class Game(GameSpec):
    """The rules of a game, with its options fixed.

    Call `gamesenv.load` to get a game. To add a game with compiled kernels, subclass this class. A game is immutable,
    and equal to any game with the same name and options.

    Examples:
        >>> game = gamesenv.load("Reversi-8x8")
        >>> game.replay("f5 d6").legal_moves()
        ['c3', 'c4', 'c5', 'c6', 'c7']
    """

    # A subclass must define this method, as well as the abstract methods of `GameSpec`.

    @abstractmethod
    def diagram(self, state: State) -> str:
        """Return the board of `state` as text, for a terminal."""

    # A subclass may override these methods.

    def picture(self, state: State) -> Picture:
        """Return the board of `state` as shapes, for rendered frames and the browser.

        The default is the text diagram above a button for each legal move.
        """
        return buttons.picture_of_diagram(self.diagram(state), None, self.moves, self._buttons(state))

    def _buttons(self, state: State) -> dict[int, buttons.Button]:
        pairs = zip(state.legal_actions(), state.legal_moves(), strict=True)
        return {action: buttons.Button(move, self.move_label(state, move)) for action, move in pairs}

    @cached_property
    def on_the_table(self) -> "Game":
        """The variant of this game whose pictures show only what would be visible on a real table.

        The game's own pictures may also show what a player could remember, such as the backs of Tricolore's discs. The
        default is the game itself.
        """
        return self

    def refusal(self, state: State, action: int) -> str:
        """Return a sentence that tells a person why `action` is illegal in the unfinished position `state`."""
        return "That move is not legal here."

    def describe_rules(self) -> str:
        """Return the rules under this game's options, in a few sentences for a beginner.

        The default is the docstring of the game's class.
        """
        return " ".join((type(self).__doc__ or "").split())

    def describe_ending(self, state: State) -> str:
        """Return one sentence that says why the finished game `state` ended. The default is an empty string."""
        return ""

    def describe_position(self, state: State) -> str:
        """Return a few words that sum up the position `state`. The default is `state.status()`."""
        return state.status()

    def describe_move(self, state: State, move: str) -> str:
        """Return the phrase that follows a seat's name when it makes `move` in `state`, such as "played f5"."""
        return f"played {move}"

    def move_label(self, state: State, move: str) -> str:
        """Return the label that `move` has in the picture of `state`. The default is the move's name."""
        return move

    def is_endgame(self, state: State) -> bool | None:
        """Return whether `state` is quick to solve exactly, or None if the solver has to try it to find out.

        In a game that is too large to solve, players are graded on such positions.
        """
        return None

    # Every game inherits these methods.

    @cached_property
    def simulator(self) -> Simulator:
        """The `Simulator` that applies the rules to batches of positions. Searches and environments use it."""
        return CompiledSimulator(self)

    def new(self, seed: Seed = None) -> State:
        """Return the starting position.

        Args:
            seed: An integer or a NumPy generator that decides the game's chance events, or None for unpredictable ones.
                A game without chance ignores it.
        """
        return self.start_state(self.draw_secret(seed))

    def start_state(self, secret: int) -> State:
        """Return the starting position for a given `secret`, the outcome of chance that `new` would draw."""
        return self._with_dice(self.start_row(self.start_index(secret)), secret)

    def _with_dice(self, row: Row, secret: int) -> State:
        if self.has_dice:
            row[SECRET] = next_random(secret)
        return self.state_at(row)

    def starts(self) -> list[State]:
        """Return the possible starting positions as public states, one for each of `start_secrets()`."""
        return [self.start_state(secret).public() for secret in self.start_secrets()]

    def position(self, text: str, seed: Seed = None) -> State:
        """Return the position that a text describes.

        Args:
            text: A position in the notation that `State.text` writes.
            seed: In a game with chance, the seed that decides whatever the text leaves unknown.

        Raises:
            GamesenvError: The text is not a valid position, or the game has no notation for positions.
        """
        return self.set_up(text, self.draw_secret(seed))

    def set_up(self, text: str, secret: int) -> State:
        """Return the position that `text` describes, like `position`, but with a given `secret` in place of a seed."""
        if not isinstance(text, str) or len(text) > MAX_POSITION_LENGTH:
            raise GamesenvError(f"A position is up to {MAX_POSITION_LENGTH:,} characters, got {short_repr(text)}.")
        return self._with_dice(self.parse_row(notation.normalize_text(text), self.start_index(secret)), secret)

    def replay(self, record: str | Sequence[str | int], seed: Seed = None) -> State:
        """Play through the record of a game, and return the position at its end.

        Args:
            record: One game as text (plain moves, PGN or GGF), or a list of move names or actions. Forced passes may be
                left out.
            seed: In a game with chance, the seed that decides whatever the record leaves unknown.

        Raises:
            GamesenvError: The record cannot be read, is of another game, or has an illegal move.
        """
        return replay_states(self, record, self.draw_secret(seed))[-1]

    def perft(self, depth: int, state: State | None = None) -> int:
        """Count the move sequences of a given length, which is the usual check of a rules engine.

        Args:
            depth: The length in plies. A pass counts as a ply, and a game that ends sooner counts as one sequence.
                Each outcome of a roll of dice starts a sequence of its own.
            state: The position to start from. The default is the starting position with seed 0.
        """
        if checked_int("The depth", depth, 0, 1000) == 0:
            return 1
        state = state or self.new(seed=0)
        if self.has_dice or not self.simulator.is_compiled:
            afters = (after for action in state.legal_actions() for _, after in state.chances(action))
            return 1 if state.done else sum(self.perft(depth - 1, after) for after in afters)
        rows = np.tile(self.stack([state]), (depth, 1))
        return row_loops.count_leaves(self.simulator.rules, rows, np.empty((depth, self.num_actions), np.int64), 0)

    def stack(self, states: Sequence[State]) -> Rows:
        """Return copies of the rows of `states` as one array of shape (states, words).

        Raises:
            GamesenvError: A state belongs to another game.
        """
        self.check_own(states)
        return np.array([state.row for state in states], np.uint64)

    def state_at(self, row: Row, history: tuple[str, ...] = ()) -> State:
        """Return the state for one row of `stack`. The row is not copied, so do not change it afterwards."""
        return State(self, row, history)

    def check_own(self, states: Sequence[State]) -> None:
        """Raise `GamesenvError` if any of `states` belongs to another game."""
        for state in states:
            if state.game is not self and state.game.public != self.public:
                raise GamesenvError(f"Expected a position of {self}, got one of {state.game}.")

    def observe(self, states: Sequence[State]) -> tuple[Observation, Mask]:
        """Return the observation and the action mask of the seat to move, for each of `states`.

        Returns:
            The observations, as a float32 array of shape `(states, *observation_shape)`.
            The masks, as an int8 array of shape `(states, actions)` in which 1 marks a legal action.
        """
        observations, masks = self.simulator.observe(self.stack(states))
        return observations.reshape(-1, *self.observation_shape), masks


def replay_states(game: Game, record: str | Sequence[str | int] | notation.Record, secret: int) -> list[State]:
    """Return every state of a record, from the start to the end. `secret` is used unless the record rules it out."""

    def start(secret: int, position: str | None) -> State:
        return game.start_state(secret) if position is None else game.set_up(position, secret)

    return replay.play_record(game, record, secret, start)
