"""The Gymnasium environment: the agent takes one seat, and an opponent plays the others."""

from typing import Any, cast

import gymnasium as gym
import numpy as np

from gamesenv.envs.base import METADATA, BaseGameEnv, Observation, episode_options, observation_space
from gamesenv.envs.episodes.arrays import DISABLED
from gamesenv.envs.episodes.episode import Episode
from gamesenv.games.catalog import as_game
from gamesenv.players.base import Player
from gamesenv.players.specs import player


class GameEnv(BaseGameEnv, gym.Env[Observation, Any]):
    """A game as a single-agent Gymnasium environment.

    A step plays the agent's action and then every reply, up to the agent's next turn. The reward is 0 until the game
    ends, and then it is the agent's return.

    Args:
        game: The game's name or id.
        opponent: The player for all other seats, as anything that `gamesenv.player` takes.
        seat: The agent's seat, or "random" to draw one for each episode.
        illegal: "lose" makes an illegal action lose the game, and "raise" makes it raise an error.
        opening_plies: The largest number of random moves that start each game.
        render_mode: "ansi", "rgb_array", "human" or None.
        **options: The game's options.
    """

    metadata = METADATA

    def __init__(
        self,
        game: str,
        *,
        opponent: Any = "random",
        seat: int | str = "random",
        illegal: str = "lose",
        opening_plies: int = 0,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        loaded = as_game(game, **options)
        checked = episode_options(loaded, seat, illegal, opening_plies, None, DISABLED)
        super().__init__(Episode(loaded, player(opponent, loaded), checked), render_mode)
        self.seat = max(checked.seat, 0)
        """The agent's seat in the current game."""
        self.observation_space = cast("gym.Space[Observation]", observation_space(loaded))
        self.action_space = gym.spaces.Discrete(loaded.num_actions)

    @property
    def opponent(self) -> Player:
        """The player for the other seats.

        It can be set to anything that `gamesenv.player` takes. The change takes effect at the next reset.
        """
        return self._episode.opponent_of(0)

    @opponent.setter
    def opponent(self, spec: Any) -> None:
        self._episode.set_opponent(player(spec, self.game), np.arange(1))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        gym.Env.reset(self, seed=seed)
        self._episode.begin(self.np_random, options)
        self.seat = self._episode.out.seats.item()
        return self._observe(illegal=False)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        episode = self._episode
        done = episode.play(action, self._np_random or self.np_random)
        observation, info = self._observe(done and episode.was_illegal)
        return observation, episode.out.rewards.item() if done else 0.0, done, False, info

    def _observe(self, illegal: bool) -> tuple[Observation, dict[str, Any]]:
        episode = self._episode
        if episode.watcher:
            episode.watcher()
        mask = episode.mask
        info = {"action_mask": mask.copy(), "seat": self.seat, "illegal_action": illegal}
        return {"observation": episode.board.copy(), "action_mask": mask.copy()}, info
