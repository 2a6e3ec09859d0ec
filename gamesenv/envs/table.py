"""What the Gymnasium and PettingZoo environments share: a game in progress, spaces, and illegal actions."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from gamesenv.envs import rendering
from gamesenv.errors import GamesenvError, unknown, whole_number
from gamesenv.games.catalog import load
from gamesenv.games.game import Game
from gamesenv.games.openings import MAX_PLIES, random_opening
from gamesenv.games.state import State

Observation = dict[str, NDArray[Any]]
METADATA: dict[str, Any] = {"render_modes": list(rendering.MODES), "render_fps": rendering.FPS}


def observation_space(game: Game) -> spaces.Dict:
    return spaces.Dict(
        {
            "observation": spaces.Box(0.0, 1.0, game.observation_shape, np.float32),
            "action_mask": spaces.Box(0, 1, (game.num_actions,), np.int8),
        }
    )


class Table:
    """Base of both environments."""

    metadata: dict[str, Any] = METADATA

    def __init__(
        self, game: str, render_mode: str | None, illegal: str, opening_plies: int, options: Mapping[str, Any]
    ) -> None:
        self.game = load(game, **options)
        if illegal not in ("lose", "raise"):
            raise unknown("value for illegal", illegal, ("lose", "raise"))
        self.illegal = illegal
        self.opening_plies = whole_number("opening_plies", opening_plies, 0, MAX_PLIES)
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_modes": list(rendering.MODES), "name": self.game.id}
        self._renderer = rendering.Renderer(render_mode)
        self._state: State | None = None
        self._warned = False

    @property
    def game_state(self) -> State:
        """The current position. It is the referee's: hand `game_state.public()` to a player."""
        if self._state is None:
            raise ResetNeeded("Call reset() before using the environment.")
        return self._state

    def action_masks(self) -> NDArray[np.bool_]:
        """The mover's legal actions, as sb3-contrib asks for them."""
        return self.game_state.action_mask().view(np.bool_)

    def render(self) -> Any:
        return self._renderer.render(self.game_state, self.metadata["render_fps"])

    def close(self) -> None:
        self._renderer.close()

    def _chosen_start(self, options: Mapping[str, Any] | None, rng: np.random.Generator) -> State | None:
        """The position that `reset`'s options ask for, if any."""
        moves: Any = options.get("moves") if options else None
        position = options.get("position") if options else None
        if moves is None and position is None:
            return None
        if moves is not None and position is not None:
            raise GamesenvError("Give reset either 'moves' or 'position', not both.")
        state = self.game.position(position, rng) if position is not None else self.game.replay(moves, rng)
        if state.done:
            raise GamesenvError("reset needs a position with a move to play, but that game is over.")
        return state

    def _usual_start(self, rng: np.random.Generator) -> State:
        state = self.game.new(rng)
        if self.opening_plies:
            return random_opening(state, int(rng.random() * (self.opening_plies + 1)), rng)
        return state

    def _move_to(self, state: State) -> None:
        self._state = state
        if self.render_mode == "human":
            self.render()

    def _play(self, action: Any) -> bool:
        """Play the mover's action, and say whether it was illegal, which loses the game."""
        state = self.game_state
        if isinstance(action, str):
            raise GamesenvError(f"step takes an action number; {action!r} is {state.action(action)} here.")
        try:
            after = state.play(action)
        except GamesenvError as error:
            state.action(action)  # An action outside the space raises in either mode.
            if self.illegal == "raise":
                raise
            if not self._warned:
                self._warned = True
                warnings.warn(f"{error} An illegal action loses the game: use the action mask.", stacklevel=3)
            self._move_to(state.forfeit())
            return True
        self._move_to(after)
        return False
