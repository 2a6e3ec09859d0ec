"""The Gymnasium `VectorEnv`. Given the same seed and actions, it plays the same games as `SyncVectorEnv` would."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from gamesenv.core.errors import GamesenvError, checked_int, short_repr, unknown_name
from gamesenv.core.game import Game, State
from gamesenv.core.simulator.rows import Floats, Ints, Mask, Observation
from gamesenv.core.tensors import as_numpy
from gamesenv.envs import base, rendering
from gamesenv.envs.episodes import arrays
from gamesenv.envs.episodes.array_pool import ArrayPool
from gamesenv.envs.episodes.batch import Batch
from gamesenv.envs.episodes.episode import ILLEGAL_ADVICE
from gamesenv.games.catalog import as_game
from gamesenv.players.base import Player
from gamesenv.players.specs import player

MAX_ENVS = 2**20
_MODES = {
    AutoresetMode.NEXT_STEP: arrays.NEXT_STEP,
    AutoresetMode.SAME_STEP: arrays.SAME_STEP,
    AutoresetMode.DISABLED: arrays.DISABLED,
}
_MANY_MASK_ENTRIES = 32_768
"""The size of a batch of masks, in entries, from which the output arrays are reused through an `ArrayPool`."""
# These are looked up once, because Python overhead takes most of the time of a small batch's step.
_SAME_STEP = AutoresetMode.SAME_STEP
_INT = np.dtype(np.int64)
_TRUE = b"\1"
Info = dict[str, Any]


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        raise unknown_name("autoreset mode", mode, [known.value for known in AutoresetMode]) from None


class GameVectorEnv(VectorEnv[base.Observation, Any, Any]):
    """A Gymnasium vector environment that steps many games in one call.

    With `opponent=None` the caller moves for every seat. An observation is then from the next mover's point of view,
    and a reward belongs to the seat that has just moved.

    The arguments are those of `GameEnv`, and Gymnasium's `num_envs`, `autoreset_mode` and `max_episode_steps`.
    """

    def __init__(
        self,
        game: Game | str,
        num_envs: int = 1,
        *,
        opponent: Any = "random",
        seat: int | str = "random",
        illegal: str = "lose",
        opening_plies: int = 0,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.game = as_game(game, **options)
        self.num_envs = checked_int("num_envs", num_envs, 1, MAX_ENVS)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.render_mode = render_mode
        self.metadata = base.metadata(self.game) | {"autoreset_mode": self.autoreset_mode}
        self._renderer = rendering.Renderer(render_mode)
        self._self_play = opponent is None
        self._warned = False
        max_steps = None if max_episode_steps == -1 else max_episode_steps
        mode = _MODES[self.autoreset_mode]
        checked = base.episode_options(self.game, seat, illegal, opening_plies, max_steps, mode, self._self_play)
        self.batch = Batch(
            self.game, self.num_envs, player("random" if self._self_play else opponent, self.game), checked
        )
        self._masks = ArrayPool((2, self.num_envs, self.game.num_actions), np.int8)
        self._shape = (-1, *self.game.observation_shape)
        self._everywhere = np.ones((4, self.num_envs), bool)
        self.single_observation_space = base.observation_space(self.game)
        self.single_action_space = gym.spaces.Discrete(self.game.num_actions)
        self.observation_space = base.observation_space(self.game, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def _seeds(self, seed: int | Sequence[int | None] | None) -> Any:
        if seed is None:
            return [None] * self.num_envs
        if isinstance(seed, Integral):
            return range(int(seed), int(seed) + self.num_envs)
        if not isinstance(seed, Sequence | np.ndarray) or len(seed) != self.num_envs:
            raise GamesenvError(f"The seed is a whole number or a list of {self.num_envs}, got {short_repr(seed)}.")
        return seed

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[base.Observation, Info]:
        """Start new games, and return the observations and info of all environments.

        Args:
            seed: An integer, which seeds environment `i` with `seed + i`, or a list with a seed for each environment.
            options: The options of a single environment ("moves" or "position"), and Gymnasium's "reset_mask", a
                boolean array of shape (num_envs,) that selects the environments to reset.

        Raises:
            GamesenvError: If the seed or an option is invalid.
        """
        seeds = self._seeds(seed)
        reset_mask = as_numpy((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if reset_mask.shape != (self.num_envs,) or reset_mask.dtype != bool:
            raise GamesenvError(f"reset_mask must hold {self.num_envs} booleans, got {short_repr(reset_mask)}.")
        indices = np.flatnonzero(reset_mask)
        observations = self.batch.reset(indices, [seeds[index] for index in indices.tolist()], options)
        returns = np.zeros((self.num_envs, self.game.num_players))
        return self._observations_and_info(observations, self.batch.seats(), np.zeros(self.num_envs, bool), returns)

    def step(self, actions: Any) -> tuple[base.Observation, Floats, NDArray[np.bool_], NDArray[np.bool_], Info]:
        given = as_numpy(actions)
        if given.shape != (self.num_envs,) or given.dtype.kind not in "iu":
            raise GamesenvError(
                f"step takes {self.num_envs} whole numbers, got an array of shape {given.shape} and type {given.dtype}."
            )
        out = self.batch.step(given.astype(_INT))
        board, flags, seats, rewards, returns, _ = out
        terminated = flags[arrays.TERMINATED]
        truncated = flags[arrays.TRUNCATED]
        illegal = flags[arrays.ILLEGAL]
        if not self._warned and _TRUE in illegal.tobytes():
            self._warn(given, illegal.argmax())
        if self.render_mode == "human":
            self.render()
        same_step = self.autoreset_mode is _SAME_STEP
        # An illegal action ends the game, so after a same-step reset it is reported in `final_info` instead.
        flagged = np.zeros(len(illegal), bool) if same_step else illegal
        observations, info = self._observations_and_info(board, seats, flagged, returns)
        if same_step:
            ended = terminated | truncated
            if np.count_nonzero(ended):
                info |= self._finals(ended, illegal, returns)
        return observations, rewards, terminated, truncated, info

    def _warn(self, actions: NDArray[Any], index: np.intp) -> None:
        self._warned = True
        action = actions[index]
        warnings.warn(f"Action {action} is not legal in environment {index}. {ILLEGAL_ADVICE}", stacklevel=3)

    def _observations_and_info(
        self, flat: Observation, seats: Ints, illegal: NDArray[np.bool_], returns: Floats
    ) -> tuple[base.Observation, Info]:
        current = self.batch.games.masks
        if current.size < _MANY_MASK_ENTRIES:
            masks: Any = current.copy(), current.copy()
        else:
            masks = self._masks.take()
            masks[...] = current
        observations = {"action_mask": masks[0], "observation": flat.reshape(self._shape)}
        return observations, self._info(masks[1], seats, illegal, returns, self._everywhere[0])

    def _info(self, masks: Mask, seats: Ints, illegal: NDArray[np.bool_], returns: Floats, held: Any) -> Info:
        """Build an info in Gymnasium's vector format, where `_key` marks the environments that have `key`."""
        info = {
            "action_mask": masks,
            "_action_mask": held.copy(),
            "illegal_action": illegal,
            "_illegal_action": held.copy(),
        }
        if self._self_play:
            return info | {"mover": seats, "_mover": held.copy(), "returns": returns, "_returns": held.copy()}
        info["seat"] = seats
        info["_seat"] = held.copy()
        return info

    def _finals(self, ended: NDArray[np.bool_], illegal: NDArray[np.bool_], returns: Floats) -> Info:
        """Return the "final_obs" and "final_info" entries for the games that ended and were reset in this step."""
        indices = np.flatnonzero(ended)
        finals = np.empty(self.num_envs, object)
        observations, masks, seats = self.batch.finals(indices)
        boards = observations.reshape(-1, *self.game.observation_shape)
        finals[indices] = [{"observation": b, "action_mask": m} for b, m in zip(boards, masks, strict=True)]
        all_masks = np.zeros_like(self.batch.games.masks)
        all_seats = np.zeros(self.num_envs, np.int64)
        all_masks[indices] = masks
        all_seats[indices] = seats
        final_info = self._info(all_masks, all_seats, illegal, returns.copy(), ended)
        return {"final_obs": finals, "_final_obs": ended.copy(), "final_info": final_info, "_final_info": ended.copy()}

    # The following methods extend Gymnasium's API.

    def action_masks(self) -> NDArray[np.bool_]:
        """Return the legal actions as booleans of shape (num_envs, num_actions)."""
        self.batch.check_ready()
        return self.batch.games.masks.astype(bool)

    def random_actions(self) -> Ints:
        """Return a uniformly random legal action for each environment, without using the games' random streams."""
        return self.batch.random_actions()

    def game_state(self, index: int) -> State:
        """Return the current position of environment `index`, including any hidden information."""
        self.batch.check_ready()
        return self.batch.state(checked_int("The index", index, 0, self.num_envs - 1))

    @property
    def opponent(self) -> Player | None:
        """The first environment's opponent, or None in self-play.

        Setting it changes the opponent of every environment, starting at that environment's next reset.
        """
        return None if self._self_play else self.get_attr("opponent", [0])[0]

    @opponent.setter
    def opponent(self, spec: Any) -> None:
        self.set_attr("opponent", [spec], range(self.num_envs))

    # The following methods emulate the calls that `SyncVectorEnv` forwards to its sub-environments.

    def get_attr(self, name: str, indices: Sequence[int] | None = None) -> tuple[Any, ...]:
        chosen = range(self.num_envs) if indices is None else indices
        if name == "game_state":
            return tuple(map(self.game_state, chosen))
        if name == "action_masks":
            return tuple(self.action_masks()[list(chosen)])
        if name == "opponent":
            return tuple(map(self.batch.opponent_of, chosen))
        if name == "seat":
            return tuple(self.batch.seats()[list(chosen)].tolist())
        if name in ("observation_space", "action_space"):
            return (getattr(self, f"single_{name}"),) * len(chosen)
        if name in ("game", "metadata", "render_mode", "spec"):
            return (getattr(self, name),) * len(chosen)
        raise AttributeError(f"The batched environments have no {name!r}; vectorization_mode='sync' makes single ones.")

    def call(self, name: str) -> tuple[Any, ...]:
        return self.render() or () if name == "render" else self.get_attr(name)

    def set_attr(self, name: str, values: Any, indices: Sequence[int] | None = None) -> None:
        """Set the opponent of some environments, starting at their next reset.

        Args:
            name: The attribute's name, which must be "opponent".
            values: One opponent for all the selected environments, or a list with one for each.
            indices: The environments to change. The default is all of them.

        Raises:
            GamesenvError: If `name` is another attribute, there is no opponent (self-play), or the list has the wrong
                length.
        """
        if name != "opponent" or self._self_play:
            raise GamesenvError(f"Only an opponent can be set on batched environments that have one, not {name!r}.")
        chosen = np.arange(self.num_envs) if indices is None else np.array(indices, np.int64)
        specs = values if isinstance(values, list | tuple) else [values]
        if len(specs) not in (1, len(chosen)):
            raise GamesenvError(f"Give one opponent, or a list of {len(chosen)}; got {len(specs)}.")
        # Environments that are given the same object share one player, which is then asked for all of them at once.
        distinct_specs = {id(spec): spec for spec in specs}
        players = {key: player(spec, self.game) for key, spec in distinct_specs.items()}
        for key, opponent in players.items():
            uses_it = np.broadcast_to([id(spec) == key for spec in specs], len(chosen))
            self.batch.set_opponent(opponent, chosen[uses_it])

    def render(self) -> tuple[Any, ...] | None:
        """Return a frame for each environment. In "human" mode, show the first environment and return None."""
        if self.render_mode is None:
            return None
        fps = self.metadata["render_fps"]
        if self.render_mode == "human":
            self._renderer.render(self.game_state(0), fps)
            return None
        return tuple(self._renderer.render(self.game_state(index), fps) for index in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "batch"):
            self._renderer.close()
            self.batch.close()
