"""The `Player` interface, and the functions through which environments, the arena and the grader ask for moves."""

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
    """A player's assessment of a live position."""

    by_action: dict[int, float]
    """The probability of each legal action or, if `are_values` is True, the mover's expected return after it."""
    are_values: bool = False
    seat_values: tuple[float, ...] | None = None
    """The expected return of each seat, or None if the player estimates no values or was stopped before it had any."""
    discount: float = 1.0
    """The factor by which the player's values shrink for each ply that remains. Below 1, a quick win is worth more."""
    error: float = 0.0
    """An upper bound on the standard error of `seat_values`, if they are the means of random playouts."""


def value_after(state: State, action: int, opinion_of: Callable[[State], Opinion]) -> float:
    """Return the mover's expected return after `action`, averaged over its chance outcomes.

    `opinion_of` must give `seat_values`. It is asked about each resulting position, so that every action gets the same
    amount of search and their values are comparable.
    """
    value = 0.0
    for odds, after in state.chances(action):
        seat_values = after.returns if after.done else opinion_of(after).seat_values
        assert seat_values is not None
        value += odds * seat_values[state.mover]
    return value


class Player(ABC):
    """The base class of everything that chooses moves.

    A subclass implements `act`, and draws all its random numbers from `self.rng`.

    Args:
        seed: The seed of `self.rng`. Environments and matches substitute their own generator while they ask for moves.

    Examples:
        >>> class First(gamesenv.Player):
        ...     def act(self, state):
        ...         return state.legal_actions()[0]
        >>> gamesenv.evaluate(First(), "Stones-21", games=10).games
        10
    """

    name = ""
    """The player's name in tables. If it is empty, the name of the class is used."""
    rng: np.random.Generator = np.random.default_rng()

    def __init__(self, seed: Seed = None) -> None:
        self.rng = make_rng(seed)

    @abstractmethod
    def act(self, state: State) -> int:
        """Return a legal action for the mover of a live state."""

    def act_batch(self, states: Sequence[State]) -> list[int]:
        """Return an action for each state. Override this if a batch is cheaper than separate calls of `act`."""
        return [self.act(state) for state in states]

    def probabilities(self, states: Sequence[State]) -> Floats | None:
        """Return the probability of each action, shape (states, actions), or None if the player does not state them.

        With probabilities, `grade` is exact for a player that draws random numbers. Without them, it samples many
        moves.
        """
        return None

    @property
    def is_deterministic(self) -> bool:
        """True if the player is known to choose the same action whenever it is asked about the same position."""
        return False

    def act_until(self, state: State, stop: Ints) -> int:
        """Return an action as `act` does. A searching player returns its best so far once `stop[0]` is set to 1."""
        return self.act(state)

    def opinions(self, states: Sequence[State], stop: Ints) -> list[Opinion]:
        """Return the player's `Opinion` of each live state, for analysis. Setting `stop[0]` cuts a search short.

        The default uses `probabilities`, or else gives probability 1 to the action that the player chooses.
        """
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
        """True if matches should play this player's games one after another, because it reuses work between moves."""
        return False

    def for_game(self, game: Game) -> "Player":
        """Return the player to use for `game`, which is this one unless a subclass has to adapt itself.

        Raises:
            GamesenvError: If the player was made for another game.
        """
        own_game = getattr(self, "game", game)
        if own_game.public != game.public:
            raise GamesenvError(f"The player {self} was made for {own_game}, not for {game}.")
        return self

    def for_episode(self, rng: np.random.Generator) -> "Player":
        """Return the player to use for one seat of one whole game.

        This is the player itself, or a fresh copy if it has memory. A pool of players draws a member with `rng`.
        """
        if not self.has_memory:
            return self
        fresh = copy.copy(self)
        fresh.reset_memory()
        return fresh

    def reset_memory(self) -> None:  # noqa: B027
        """Forget the current game. A player with memory overrides this, and assigns new, empty attributes in it.

        Each game and seat then gets a shallow copy of the player, on which this is called first.
        """

    @property
    def has_memory(self) -> bool:
        """True if the player's moves depend on what it has seen earlier in the game."""
        return type(self).reset_memory is not Player.reset_memory

    def warm_up(self) -> None:  # noqa: B027
        """Compile now whatever a later move would have to wait for."""

    def close(self) -> None:  # noqa: B027
        """Release the player's outside resources, such as an engine's process. The player can still be used later."""

    def __str__(self) -> str:
        return self.name or type(self).__name__


class BatchPlayer(Player):
    """A player that chooses actions for a whole batch of states at once. A subclass implements `choose`."""

    @abstractmethod
    def choose(self, states: Sequence[State]) -> list[int]:
        """Return an action for each state. There is at least one state, and all are live and public."""

    def act(self, state: State) -> int:
        return self.act_batch([state])[0]

    def act_batch(self, states: Sequence[State]) -> list[int]:
        return self.choose([require_live(state).public() for state in states]) if states else []


class RowPlayer(BatchPlayer):
    """A player that works on rows and needs no histories, so that a vector environment need not build states for it."""

    game: Game

    @abstractmethod
    def choose_rows(self, rows: Rows) -> Ints:
        """Return an action for each live, public row of `self.game`, shape (rows,)."""

    def choose(self, states: Sequence[State]) -> list[int]:
        if not hasattr(self, "game"):  # A genetic agent may have been loaded without its external environment.
            raise GamesenvError(f"This {self} was built on an external environment, so it cannot play a State.")
        actions: list[int] = self.choose_rows(self.game.stack(states)).tolist()
        return actions


def require_live(state: State) -> State:
    """Return the state, or raise `GamesenvError` if its game is over."""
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
    """Return the player's actions for live rows, as `ask` does for states. They may lie outside the action space.

    Raises:
        GamesenvError: If the answer is not one integer for each row.
    """
    with _using_rng(player, rng):
        answers = np.asarray(player.choose_rows(player.game.simulator.public(rows)))
    if answers.shape != (len(rows),) or answers.dtype.kind not in "iu":
        raise GamesenvError(f"The player {player} gave a bad answer: not a whole number for each position.")
    return answers.astype(np.int64)


def ask(player: Player, states: Sequence[State], rng: np.random.Generator) -> list[int]:
    """Return the player's action for each state, without checking that it is legal.

    The player sees only the public states, and draws its random numbers from the caller's `rng`.

    Raises:
        GamesenvError: If an answer is not one of the game's actions.
    """
    with _using_rng(player, rng):
        answers = player.act_batch([state.public() for state in states])
    try:
        return [state.action(answer) for state, answer in zip(states, answers, strict=True)]
    except GamesenvError as error:
        raise GamesenvError(f"The player {player} gave a bad answer. {error}") from None
