"""Players made from what users already have: a function, an object that acts, or several players to draw from."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import State
from gamesenv.core.seeding import Seed
from gamesenv.players.base import Player, ask, require_live


class FunctionPlayer(Player):
    """A player that calls a function from the Dict observation to an action."""

    def __init__(self, function: Callable[[dict[str, Any]], int], seed: Seed = None) -> None:
        super().__init__(seed)
        self.function = function
        self.name = getattr(function, "__name__", "")

    def act(self, state: State) -> int:
        return self.function({"observation": require_live(state).observation(), "action_mask": state.action_mask()})


class ActorPlayer(Player):
    """A player that wraps an object which has `act(state)` but is not a `Player`."""

    def __init__(self, actor: Any, seed: Seed = None) -> None:
        super().__init__(seed)
        self.actor = actor
        self.name = type(actor).__name__

    def act(self, state: State) -> int:
        return state.action(self.actor.act(require_live(state).public()))


class Mixture(Player):
    """A pool of players. One is drawn uniformly for each game, or for each move if `act` is called directly."""

    def __init__(self, players: Iterable[Player], seed: Seed = None) -> None:
        super().__init__(seed)
        self.players = list(players)
        if not self.players:
            raise GamesenvError("A list of players must hold at least one.")

    def for_episode(self, rng: np.random.Generator) -> Player:
        return self.players[int(rng.random() * len(self.players))].for_episode(rng)

    @property
    def has_memory(self) -> bool:
        return any(player.has_memory for player in self.players)

    def act(self, state: State) -> int:
        return ask(self.for_episode(self.rng), [state], self.rng)[0]

    def close(self) -> None:
        for player in self.players:
            player.close()
