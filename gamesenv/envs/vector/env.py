"""The Gymnasium `VectorEnv`. From the same seed and actions, it plays the games that `SyncVectorEnv` would."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from gamesenv.envs import rendering, table
from gamesenv.envs.vector import stepping
from gamesenv.envs.vector.batch import Batch
from gamesenv.envs.vector.recycling import Recycler
from gamesenv.errors import GamesenvError, quoted, unknown, whole_number
from gamesenv.games.catalog import load
from gamesenv.games.openings import MAX_PLIES
from gamesenv.games.rows import Floats, Ints, Mask, Observation
from gamesenv.games.state import State
from gamesenv.players.base import Player
from gamesenv.players.specs import player

MAX_ENVS = 2**20
_MODES = {
    AutoresetMode.NEXT_STEP: stepping.NEXT_STEP,
    AutoresetMode.SAME_STEP: stepping.SAME_STEP,
    AutoresetMode.DISABLED: stepping.DISABLED,
}
Info = dict[str, Any]


class GameVectorEnv(VectorEnv[table.Observation, Any, Any]):
    """With `opponent=None` the caller moves for every seat: it sees as the mover, and is paid as the actor."""

    def __init__(
        self,
        game: str,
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
        self.game, self.num_envs = load(game, **options), whole_number("num_envs", num_envs, 1, MAX_ENVS)
        if autoreset_mode not in (*AutoresetMode, *(mode.value for mode in AutoresetMode)):
            raise unknown("autoreset mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode, self.render_mode = AutoresetMode(autoreset_mode), render_mode
        self.metadata = table.metadata(self.game) | {"autoreset_mode": self.autoreset_mode}
        self._renderer, self._self_play, self._warned = rendering.Renderer(render_mode), opponent is None, False
        fixed, unlimited = table.fixed_seat(self.game, seat), 2**31 - 1
        if self._self_play and fixed is not None:
            raise GamesenvError(f"With opponent=None the caller plays every seat, so leave out seat={fixed}.")
        limit = unlimited if max_episode_steps in (None, -1) else max_episode_steps
        self.batch = Batch(
            self.game,
            self.num_envs,
            player("random" if opponent is None else opponent, self.game),
            seat=stepping.EVERY_SEAT if self._self_play else stepping.ANY_SEAT if fixed is None else fixed,
            opening_plies=whole_number("opening_plies", opening_plies, 0, MAX_PLIES),
            mode=_MODES[self.autoreset_mode],
            max_steps=whole_number("max_episode_steps", limit, 1, unlimited),
            strict=table.is_strict(illegal),
            attempts=table.RESET_ATTEMPTS,
        )
        self._masks = Recycler((2, self.num_envs, self.game.num_actions), np.int8)
        self._shape, self._everywhere = (-1, *self.game.observation_shape), np.ones((4, self.num_envs), bool)
        self.single_observation_space = table.observation_space(self.game)
        self.single_action_space = gym.spaces.Discrete(self.game.num_actions)
        self.observation_space = table.observation_space(self.game, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[table.Observation, Info]:
        """Environment `i` gets `seed + i`. Options are those of a single one, and Gymnasium's `reset_mask`."""
        seeds: Any = range(int(seed), int(seed) + self.num_envs) if isinstance(seed, Integral) else seed
        seeds = [None] * self.num_envs if seed is None else seeds
        if not isinstance(seeds, Sequence | np.ndarray) or len(seeds) != self.num_envs:
            raise GamesenvError(f"The seed is a whole number or a list of {self.num_envs}, got {quoted(seed)}.")
        which = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if which.shape != (self.num_envs,) or which.dtype != bool:
            raise GamesenvError(f"reset_mask must hold {self.num_envs} booleans, got {quoted(which)}.")
        indices = np.flatnonzero(which)
        observations = self.batch.reset(indices, [seeds[index] for index in indices.tolist()], options)
        returns = np.zeros((self.num_envs, self.game.num_players))
        return self._shown(observations, self.batch.seats(), np.zeros(self.num_envs, bool), returns)

    def step(self, actions: Any) -> tuple[table.Observation, Floats, NDArray[np.bool_], NDArray[np.bool_], Info]:
        out = self._play(actions)
        flags, same_step = out.flags, self.autoreset_mode is AutoresetMode.SAME_STEP
        terminated, truncated, illegal = flags[stepping.TERMINATED], flags[stepping.TRUNCATED], flags[stepping.ILLEGAL]
        flagged = np.zeros_like(illegal) if same_step else illegal  # A game that was reset has it in `final_info`.
        observations, info = self._shown(out.observations, out.seats, flagged, out.returns)
        if same_step and np.count_nonzero(ended := terminated | truncated):
            info |= self._finals(ended, illegal, out.returns)
        return observations, out.rewards, terminated, truncated, info

    def _play(self, actions: Any) -> stepping.Outputs:
        given = np.asarray(actions)
        if given.shape != (self.num_envs,) or given.dtype.kind not in "iu":
            raise GamesenvError(
                f"step takes {self.num_envs} whole numbers, got an array of shape {given.shape} and type {given.dtype}."
            )
        out = self.batch.step(given.astype(np.int64))
        if not self._warned and np.count_nonzero(out.flags[stepping.ILLEGAL]):
            self._warned, index = True, out.flags[stepping.ILLEGAL].argmax()
            warnings.warn(
                f"Action {given[index]} is not legal in environment {index}. {table.ILLEGAL_ADVICE}", stacklevel=3
            )
        if self.render_mode == "human":
            self.render()
        return out

    def _shown(
        self, flat: Observation, seats: Ints, illegal: NDArray[np.bool_], returns: Floats
    ) -> tuple[table.Observation, Info]:
        masks = self._masks.take()
        masks[...] = self.batch.games.masks
        observations = {"action_mask": masks[0], "observation": flat.reshape(self._shape)}
        return observations, self._info(masks[1], seats, illegal, returns, self._everywhere)

    def _info(self, masks: Mask, seats: Ints, illegal: NDArray[np.bool_], returns: Floats, held: Any) -> Info:
        """Gymnasium's form: beside each key, `_key` says which environments hold it."""
        held = held.copy()
        info = {"action_mask": masks, "_action_mask": held[0], "illegal_action": illegal, "_illegal_action": held[1]}
        if self._self_play:
            return info | {"mover": seats, "_mover": held[2], "returns": returns, "_returns": held[3]}
        return info | {"seat": seats, "_seat": held[2]}

    def _finals(self, ended: NDArray[np.bool_], illegal: NDArray[np.bool_], returns: Floats) -> Info:
        indices, finals = np.flatnonzero(ended), np.empty(self.num_envs, object)
        observations, masks, seats = self.batch.finals(indices)
        boards = observations.reshape(-1, *self.game.observation_shape)
        finals[indices] = [{"observation": b, "action_mask": m} for b, m in zip(boards, masks, strict=True)]
        all_masks, all_seats = np.zeros_like(self.batch.games.masks), np.zeros(self.num_envs, np.int64)
        all_masks[indices], all_seats[indices] = masks, seats
        final_info = self._info(all_masks, all_seats, illegal, returns.copy(), self._everywhere & ended)
        return {"final_obs": finals, "_final_obs": ended.copy(), "final_info": final_info, "_final_info": ended.copy()}

    # Beside Gymnasium's API.

    def action_masks(self) -> NDArray[np.bool_]:
        self.batch.check_ready()
        return self.batch.games.masks.astype(bool)

    def random_actions(self) -> Ints:
        """A uniformly random legal action for each environment. It leaves the games' own random streams alone."""
        return self.batch.random_actions()

    def game_state(self, index: int) -> State:
        self.batch.check_ready()
        return self.batch.state(whole_number("The index", index, 0, self.num_envs - 1))

    @property
    def opponent(self) -> Player | None:
        """The first environment's. May be set, for all; it plays from each one's next reset on."""
        return None if self._self_play else self.get_attr("opponent", [0])[0]

    @opponent.setter
    def opponent(self, spec: Any) -> None:
        self.set_attr("opponent", [spec], range(self.num_envs))

    # What `SyncVectorEnv` would pass on to its environments.

    def get_attr(self, name: str, indices: Sequence[int] | None = None) -> tuple[Any, ...]:
        book, chosen = self.batch.games.book, range(self.num_envs) if indices is None else indices
        if name in ("game_state", "state"):
            return tuple(map(self.game_state, chosen))
        if name == "action_masks":
            return tuple(self.action_masks()[list(chosen)])
        if name == "opponent":
            return tuple(self.batch.lineup.opponents[book[index, stepping.OPPONENT]] for index in chosen)
        if name == "seat":
            return tuple(book[list(chosen), stepping.SEAT].tolist())
        if name in ("observation_space", "action_space"):
            return (getattr(self, f"single_{name}"),) * len(chosen)
        if name in ("game", "metadata", "render_mode", "spec"):
            return (getattr(self, name),) * len(chosen)
        raise AttributeError(f"The batched environments have no {name!r}; vectorization_mode='sync' makes single ones.")

    def call(self, name: str) -> tuple[Any, ...]:
        return self.render() or () if name == "render" else self.get_attr(name)

    def set_attr(self, name: str, values: Any, indices: Sequence[int] | None = None) -> None:
        """Only `opponent`: one for all, or a list with one for each."""
        if name != "opponent" or self._self_play:
            raise GamesenvError(f"Only an opponent can be set on batched environments that have one, not {name!r}.")
        chosen = np.arange(self.num_envs) if indices is None else np.array(indices, np.int64)
        specs = values if isinstance(values, list | tuple) else [values]
        if len(specs) not in (1, len(chosen)):
            raise GamesenvError(f"Give one opponent, or a list of {len(chosen)}; got {len(specs)}.")
        made = {key: player(spec, self.game) for key, spec in {id(spec): spec for spec in specs}.items()}
        for key, opponent in made.items():
            theirs = np.broadcast_to([id(spec) == key for spec in specs], len(chosen))
            self.batch.seat_opponent(opponent, chosen[theirs])

    def render(self) -> tuple[Any, ...] | None:
        """A frame of each environment. The `human` window shows the first."""
        shown = range(1 if self.render_mode == "human" else self.num_envs if self.render_mode else 0)
        frames = tuple(self._renderer.render(self.game_state(index), self.metadata["render_fps"]) for index in shown)
        return frames if self.render_mode in ("ansi", "rgb_array") else None

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "batch"):
            self._renderer.close()
            for member in self.batch.lineup.members:
                member.close()
