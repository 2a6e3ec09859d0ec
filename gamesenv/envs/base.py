"""Code that the environments share: observation spaces, argument checks and rendering."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gamesenv.core.errors import GamesenvError, checked_int, unknown_name
from gamesenv.core.game import Game, State
from gamesenv.core.game.openings import MAX_PLIES
from gamesenv.envs import rendering
from gamesenv.envs.episodes import arrays
from gamesenv.envs.episodes.episode import Episode

Observation = dict[str, NDArray[Any]]
UNLIMITED = 2**31 - 1
"""The step limit that stands for no truncation."""
_RESET_ATTEMPTS = 200
"""The most starts that one reset tries. A game that ends before the agent's first turn is started again."""
METADATA: dict[str, Any] = {"render_modes": list(rendering.MODES), "render_fps": rendering.FPS}


def observation_space(game: Game, *batch: int) -> spaces.Dict:
    """Return the game's space of observations and action masks, with `batch` as the leading dimensions."""
    return spaces.Dict(
        {
            "observation": spaces.Box(*game.observation_bounds, (*batch, *game.observation_shape), np.float32),
            "action_mask": spaces.Box(0, 1, (*batch, game.num_actions), np.int8),
        }
    )


def metadata(game: Game, shared: Mapping[str, Any] = METADATA) -> dict[str, Any]:
    """Return a copy of `shared` for one environment, with the game's id as its name.

    Each environment needs its own copy because Gymnasium 1.2 writes into it.
    """
    return {**shared, "render_modes": list(rendering.MODES), "name": game.id}


def episode_options(
    game: Game,
    seat: int | str,
    illegal: str,
    opening_plies: int,
    max_steps: int | None,
    mode: int,
    self_play: bool = False,
) -> arrays.Options:
    """Check an environment's constructor arguments, and convert them for the stepping kernel.

    Args:
        game: The game to be played.
        seat: The agent's seat, or "random" to draw one for each episode.
        illegal: "lose" or "raise", which is what an illegal action does.
        opening_plies: The largest number of random moves that start each game.
        max_steps: The number of steps after which an episode is truncated, or None for no limit.
        mode: The autoreset mode: `arrays.NEXT_STEP`, `SAME_STEP` or `DISABLED`.
        self_play: True if the caller moves for every seat. `seat` must then be "random".

    Raises:
        GamesenvError: If an argument is invalid.
    """
    if illegal not in ("lose", "raise"):
        raise unknown_name("value for illegal", illegal, ("lose", "raise"))
    if seat == "random":
        seat = arrays.EVERY_SEAT if self_play else arrays.ANY_SEAT
    elif self_play:
        raise GamesenvError(f"With opponent=None the caller plays every seat, so leave out seat={seat}.")
    else:
        seat = checked_int("seat, unless 'random',", seat, 0, game.num_players - 1)
    return arrays.Options(
        seat=seat,
        opening_plies=checked_int("opening_plies", opening_plies, 0, MAX_PLIES),
        mode=mode,
        max_steps=UNLIMITED if max_steps is None else checked_int("max_episode_steps", max_steps, 1, UNLIMITED),
        strict=illegal == "raise",
        attempts=_RESET_ATTEMPTS,
    )


class BaseGameEnv:
    """The base class of the Gymnasium and PettingZoo environments, which handles masks and rendering."""

    metadata: dict[str, Any] = METADATA

    def __init__(self, episode: Episode, render_mode: str | None) -> None:
        self.game = episode.game
        self.render_mode = render_mode
        self.metadata = metadata(self.game, self.metadata)
        self._renderer = rendering.Renderer(render_mode)
        self._episode = episode
        if render_mode == "human":
            episode.watcher = self._show

    @property
    def game_state(self) -> State:
        """The current position, including any hidden information. Give a player `game_state.public()`."""
        self._episode.check_ready()
        return self._episode.state(0)

    def action_masks(self) -> NDArray[np.bool_]:
        """Return the mover's legal actions as booleans of shape (num_actions,), as sb3-contrib expects."""
        self._episode.check_ready()
        mask: NDArray[np.bool_] = self._episode.mask.astype(bool)
        return mask

    def render(self) -> Any:
        self._episode.check_ready()
        return self._show()

    def _show(self) -> Any:
        return self._renderer.render(self._episode.state(0), self.metadata["render_fps"])

    def close(self) -> None:
        self._renderer.close()
        self._episode.close()
