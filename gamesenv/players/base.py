"""`Player`, and the one way in which environments, the arena and the grader ask it for moves."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from gamesenv.errors import GamesenvError
from gamesenv.games.game import Seed, generator
from gamesenv.games.rows import Floats
from gamesenv.games.state import State


class Player(ABC):
    """Chooses actions. A subclass writes `act`, and draws whatever is random from `self.rng`."""

    name = ""
    """What tables call the player; its class's name if empty."""
    rng: np.random.Generator = np.random.default_rng()

    def __init__(self, seed: Seed = None) -> None:
        self.rng = generator(seed)

    @abstractmethod
    def act(self, state: State) -> int:
        """A legal action for the mover."""

    def act_batch(self, states: Sequence[State]) -> list[int]:
        """An action for each state. Override it where many at once are cheaper."""
        return [self.act(state) for state in states]

    def probabilities(self, states: Sequence[State]) -> Floats | None:
        """The chance of each action, shape (states, actions), or None if the player does not state it."""
        return None

    def for_episode(self, rng: np.random.Generator) -> "Player":
        """Who sits down for one whole game: this player, unless it is a pool of several."""
        return self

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
        return self.choose([live(state).public() for state in states]) if states else []


def live(state: State) -> State:
    if state.done:
        raise GamesenvError("The game is over, so there is no move to choose.")
    return state


def ask(player: Player, states: Sequence[State], rng: np.random.Generator) -> list[int]:
    """The player's actions, legal or not. It sees only what is public, and draws from the caller's `rng`."""
    own, player.rng = player.rng, rng
    try:
        answers = player.act_batch([state.public() for state in states])
    finally:
        player.rng = own
    try:
        return [state.action(answer) for state, answer in zip(states, answers, strict=True)]
    except GamesenvError as error:
        raise GamesenvError(f"The player {player} gave a bad answer. {error}") from None
