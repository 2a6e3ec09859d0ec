"""Players made from what users already have: a model, a function, or several players to draw from."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from gymnasium import spaces

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.rows import Ints, Rows
from gamesenv.core.seeding import Seed
from gamesenv.players.base import Player, RowPlayer, ask, require_live


def _check_spaces(game: Game, model: Any) -> None:
    """Refuse a model whose declared spaces are not the game's. A flat `Box` will do."""
    space = getattr(model, "observation_space", None)
    board = space.spaces.get("observation") if isinstance(space, spaces.Dict) else space
    shape = getattr(board, "shape", None)
    is_flat = isinstance(space, spaces.Box) and shape == (game.observation_size,)
    shape_fits = space is None or is_flat or shape == game.observation_shape
    actions = getattr(getattr(model, "action_space", None), "n", game.num_actions)
    if not shape_fits or actions != game.num_actions:
        raise GamesenvError(
            f"The {type(model).__name__} takes observations of shape {shape} and has {actions} actions, "
            f"but {game} has {game.observation_shape} and {game.num_actions}."
        )


class ModelPlayer(RowPlayer):
    """Anything with SB3's `predict`, played deterministically."""

    def __init__(self, game: Game, model: Any, seed: Seed = None) -> None:
        super().__init__(seed)
        _check_spaces(game, model)
        self.game = game.public
        self.model = model
        self.name = type(model).__name__
        self._space = getattr(model, "observation_space", None)
        parameters = inspect.signature(model.predict).parameters
        self._takes_masks = "action_masks" in parameters
        takes_any_keyword = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        self._keywords = {"deterministic": True} if takes_any_keyword or "deterministic" in parameters else {}

    def prepare(self, observation: Any) -> Any:
        """What the model is shown. A subclass may change it."""
        return observation

    def _predict(self, boards: Any, masks: Any) -> Ints:
        observation: Any = {"observation": boards, "action_mask": masks}
        if isinstance(self._space, spaces.Box):
            observation = boards.reshape(-1, *self._space.shape)
        keywords = {**self._keywords, "action_masks": masks.astype(bool)} if self._takes_masks else self._keywords
        answer = self.model.predict(self.prepare(observation), **keywords)
        return np.ravel(answer[0] if isinstance(answer, tuple) else answer)

    def choose_rows(self, rows: Rows) -> Ints:
        boards, masks = self.game.observe_rows(rows)
        boards = boards.reshape(-1, *self.game.observation_shape)
        # Only a model that declares its space, as SB3's do, is trusted to take a batch.
        if self._space is None:
            return np.array([self._predict(board, mask)[0] for board, mask in zip(boards, masks, strict=True)])
        return self._predict(boards, masks)


class FunctionPlayer(Player):
    """A function from the Dict observation to an action."""

    def __init__(self, function: Callable[[dict[str, Any]], int], seed: Seed = None) -> None:
        super().__init__(seed)
        self.function = function
        self.name = getattr(function, "__name__", "")

    def act(self, state: State) -> int:
        return self.function({"observation": require_live(state).observation(), "action_mask": state.action_mask()})


class ActorPlayer(Player):
    """An object that has `act(state)` without being a `Player`."""

    def __init__(self, actor: Any, seed: Seed = None) -> None:
        super().__init__(seed)
        self.actor = actor
        self.name = type(actor).__name__

    def act(self, state: State) -> int:
        return state.action(self.actor.act(require_live(state).public()))


class Mixture(Player):
    """Several players, of which one is drawn for each game, or for each move if it is asked directly."""

    def __init__(self, players: Iterable[Player], seed: Seed = None) -> None:
        super().__init__(seed)
        self.players = list(players)
        if not self.players:
            raise GamesenvError("A list of players must hold at least one.")

    def for_episode(self, rng: np.random.Generator) -> Player:
        return self.players[int(rng.random() * len(self.players))].for_episode(rng)

    def act(self, state: State) -> int:
        return ask(self.for_episode(self.rng), [state], self.rng)[0]

    def close(self) -> None:
        for player in self.players:
            player.close()
