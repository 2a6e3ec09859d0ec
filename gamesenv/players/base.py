"""`Player`, and the one way in which environments, the arena and the grader ask it for moves."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.seeding import Seed, make_rng
from gamesenv.core.simulator.rows import Floats, Ints, Rows


class Opinion(NamedTuple):
    """What a player thinks of a live position."""

    by_action: dict[int, float]
    """A number for each legal action: its probability, or with `are_values` the mover's expected return."""
    are_values: bool = False
    seat_values: tuple[float, ...] | None = None
    """Each seat's expected return, if the player estimates that."""


def value_after(state: State, action: int, opinion_of: Callable[[State], Opinion]) -> float:
    """The mover's, from opinions with values. Each action gets a search of its own, so that they compare."""
    value = 0.0
    for odds, after in state.chances(action):
        seat_values = after.returns if after.done else opinion_of(after).seat_values
        assert seat_values is not None
        value += odds * seat_values[state.mover]
    return value


class Player(ABC):
    """Chooses actions. A subclass writes `act`, and draws whatever is random from `self.rng`.

    Args:
        seed: Seeds `self.rng`. Environments and matches lend the player a generator of their own.

    Examples:
        >>> class First(gamesenv.Player):
        ...     def act(self, state):
        ...         return state.legal_actions()[0]
        >>> gamesenv.evaluate(First(), "Stones-21", games=10).games
        10
    """

    name = ""
    """What tables call the player; its class's name if empty."""
    rng: np.random.Generator = np.random.default_rng()

    def __init__(self, seed: Seed = None) -> None:
        self.rng = make_rng(seed)

    @abstractmethod
    def act(self, state: State) -> int:
        """A legal action for the mover."""

    def act_batch(self, states: Sequence[State]) -> list[int]:
        """An action for each state. Override it where many at once are cheaper."""
        return [self.act(state) for state in states]

    def probabilities(self, states: Sequence[State]) -> Floats | None:
        """The probability of each action, shape (states, actions), or None if the player does not state it.

        With it, `grade` is exact about a player that draws random numbers. Without it, `grade` asks many times.
        """
        return None

    @property
    def is_deterministic(self) -> bool:
        """Whether it is known to give the same action whenever it is asked about a position."""
        return False

    def act_until(self, state: State, stop: Ints) -> int:
        """Like `act`. A player that searches returns its best action so far once another thread sets `stop[0]`."""
        return self.act(state)

    def opinions(self, states: Sequence[State], stop: Ints) -> list[Opinion]:
        """For analysis. By default its `probabilities`, or else certainty in the action that it plays."""
        stated = self.probabilities(states)
        opinions = []
        for index, state in enumerate(states):
            if stated is None:
                probabilities = np.zeros(state.game.num_actions)
                probabilities[np.arange(len(probabilities)) == self.act_until(state, stop)] = 1.0
            else:
                probabilities = stated[index]
            opinions.append(Opinion({action: float(probabilities[action]) for action in state.legal_actions()}))
        return opinions

    @property
    def plays_one_game_at_a_time(self) -> bool:
        """Whether matches should play its games in turn, because it keeps work from one move for the next."""
        return False

    def for_game(self, game: Game) -> "Player":
        """The player to use for this game: itself, unless it must be adapted. It refuses a game that it cannot play."""
        own_game = getattr(self, "game", game)
        if own_game.public != game.public:
            raise GamesenvError(f"The player {self} was made for {own_game}, not for {game}.")
        return self

    def for_episode(self, rng: np.random.Generator) -> "Player":
        """The player for one seat of one whole game: itself, unless it is a pool of several or has memory."""
        if not self.has_memory:
            return self
        fresh = copy.copy(self)
        fresh.reset_memory()
        return fresh

    def reset_memory(self) -> None:  # noqa: B027
        """A player with memory defines this, and sets new, empty attributes in it.

        Each game and seat then gets a shallow copy of the player, on which this is called first.
        """

    @property
    def has_memory(self) -> bool:
        """Whether its moves depend on what it has seen earlier in the game."""
        return type(self).reset_memory is not Player.reset_memory

    def warm_up(self) -> None:  # noqa: B027
        """Compile now whatever a later move would have to wait for."""

    def close(self) -> None:  # noqa: B027
        """Release what the player holds outside Python. It may be used again afterwards."""

    def __str__(self) -> str:
        return self.name or type(self).__name__


class BatchPlayer(Player):
    """A player whose natural unit of work is a batch."""

    @abstractmethod
    def choose(self, states: Sequence[State]) -> list[int]:
        """`act_batch` for at least one state, all of them live and public."""

    def act(self, state: State) -> int:
        return self.act_batch([state])[0]

    def act_batch(self, states: Sequence[State]) -> list[int]:
        return self.choose([require_live(state).public() for state in states]) if states else []


class RowPlayer(BatchPlayer):
    """A player that needs positions without their histories, so that a vector environment need not make states."""

    game: Game

    @abstractmethod
    def choose_rows(self, rows: Rows) -> Ints:
        """`choose`, for rows of `self.game`."""

    def choose(self, states: Sequence[State]) -> list[int]:
        if not hasattr(self, "game"):  # A genetic agent may have been loaded without its external environment.
            raise GamesenvError(f"This {self} was built on an external environment, so it cannot play a State.")
        actions: list[int] = self.choose_rows(self.game.stack(states)).tolist()
        return actions


def require_live(state: State) -> State:
    if state.done:
        raise GamesenvError("The game is over, so there is no move to choose.")
    return state


@contextmanager
def _using_rng(player: Player, rng: np.random.Generator) -> Iterator[None]:
    own = player.rng
    player.rng = rng
    try:
        yield
    finally:
        player.rng = own


def ask_rows(player: RowPlayer, rows: Rows, rng: np.random.Generator) -> Ints:
    """Like `ask`, for live rows. The answers may lie outside the action space."""
    with _using_rng(player, rng):
        answers = np.asarray(player.choose_rows(player.game.simulator.public(rows)))
    if answers.shape != (len(rows),) or answers.dtype.kind not in "iu":
        raise GamesenvError(f"The player {player} gave a bad answer: not a whole number for each position.")
    return answers.astype(np.int64)


def ask(player: Player, states: Sequence[State], rng: np.random.Generator) -> list[int]:
    """The player's actions, legal or not. It sees only what is public, and draws from the caller's `rng`."""
    with _using_rng(player, rng):
        answers = player.act_batch([state.public() for state in states])
    try:
        return [state.action(answer) for state, answer in zip(states, answers, strict=True)]
    except GamesenvError as error:
        raise GamesenvError(f"The player {player} gave a bad answer. {error}") from None
