"""`MaskedDQN`: SB3's DQN with masks in warm-up, exploration, the greedy choice and the target."""

import math
import os
import sys
from typing import Any, ClassVar, Self, cast

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3 import DQN
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import DictReplayBufferSamples, GymEnv, MaybeCallback
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import unwrap_vec_normalize
from torch.nn import functional

from gamesenv import GamesenvError
from gamesenv.envs.base import observation_space
from gamesenv_agents import runs
from gamesenv_agents.augmentation import SymmetryAugmenter
from gamesenv_agents.dqn import storage
from gamesenv_agents.dqn.policy import MaskedDQNPolicy
from gamesenv_agents.dqn.symmetries import augmented
from gamesenv_agents.files import Tensors
from gamesenv_agents.progress import Progress, finite_loss
from gamesenv_agents.vec import game_of

DEFAULTS: dict[str, Any] = {
    "learning_rate": LinearSchedule(2e-3, 2e-5, 1.0),
    "buffer_size": 100_000,
    "learning_starts": 1000,
    "batch_size": 256,
    "tau": 1.0,
    "gamma": 0.99,
    "gradient_steps": 1,
    "target_update_interval": 2000,
    "exploration_fraction": 0.3,
    "exploration_initial_eps": 1.0,
    "exploration_final_eps": 0.2,
    "max_grad_norm": 10.0,
}
"""Where they differ from SB3's, these suit short games with one reward at the end."""

_STEPS_PER_UPDATE = 16
_HUBER_DELTA = 2.0
"""Errors in returns from -1 to 1 stay within the squared part, so Q learns their mean."""


class MaskedDQN(DQN, runs.Learner):
    """DQN for a Dict observation that holds an `action_mask`.

    `MaskedDQN(env)` and SB3's `MaskedDQN("MultiInputPolicy", env)` are the same. Beside DQN's keywords:

    - `double`: the online network picks the next action, and the target network values it.
    - `dueling`: Q is a value plus advantages, centred over the legal actions. On by default.
    - `augment`: replay each transition under the symmetries of the start. Only for gamesenv's games, and
      only right against an opponent that favours no side of the board.
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"MultiInputPolicy": MaskedDQNPolicy}

    def __init__(
        self,
        policy: Any = "MultiInputPolicy",
        env: GymEnv | str | None = None,
        *,
        double: bool = False,
        dueling: bool | None = None,
        augment: bool = False,
        **kwargs: Any,
    ) -> None:
        if env is None and not isinstance(policy, type) and not str(policy).endswith("Policy"):
            policy, env = "MultiInputPolicy", policy
        if policy not in self.policy_aliases and not (isinstance(policy, type) and issubclass(policy, MaskedDQNPolicy)):
            raise GamesenvError(f"MaskedDQN needs the policy 'MultiInputPolicy', got {policy!r}.")
        set_up = kwargs.pop("_init_setup_model", True)
        if env is None and set_up:
            raise GamesenvError("MaskedDQN needs an environment, like MaskedDQN(gym.make('Tricolore-5x5-v0')).")
        policy_kwargs = dict(kwargs.pop("policy_kwargs", None) or {})
        policy_kwargs.setdefault("net_arch", [256, 128])  # Here, so that a run records it.
        policy_kwargs["dueling"] = policy_kwargs.get("dueling", True) if dueling is None else dueling
        self.double = double
        self.augment = augment
        self.rng = np.random.default_rng()
        self._symmetries: SymmetryAugmenter | None = None
        self._timed: Progress | None = None
        self._stamp: runs.GameReference | None = None
        super().__init__(
            policy, cast(GymEnv, env), policy_kwargs=policy_kwargs, _init_setup_model=False, **(DEFAULTS | kwargs)
        )
        if "train_freq" not in kwargs and self.env is not None:
            self.train_freq = max(1, _STEPS_PER_UPDATE // self.n_envs)
        if set_up:
            self._setup_model()

    def _setup_model(self) -> None:
        space = self.observation_space
        actions = int(cast("spaces.Discrete[Any]", self.action_space).n)
        mask = space.spaces.get("action_mask") if isinstance(space, spaces.Dict) else None
        if mask is None or mask.shape != (actions,):
            raise GamesenvError(
                f"MaskedDQN needs a Dict observation with an 'action_mask' of shape ({actions},), got {space}."
            )
        super()._setup_model()
        self._adopt_env()

    def set_env(self, env: GymEnv, force_reset: bool = True) -> None:
        super().set_env(env, force_reset)
        self._adopt_env()

    def _adopt_env(self) -> None:
        if self.env is None:
            return
        normalizer = unwrap_vec_normalize(self.env)
        if normalizer and normalizer.norm_obs and "action_mask" in (normalizer.norm_obs_keys or ()):
            raise GamesenvError("VecNormalize would scale the mask: pass it norm_obs_keys=['observation'].")
        game = game_of(self.env)
        if self.augment and (game is None or self.observation_space != observation_space(game)):
            raise GamesenvError("augment=True needs a gamesenv environment with its own observations.")
        self._stamp = runs.GameReference.of(game) if game else None
        self._symmetries = (
            SymmetryAugmenter(game, self.device) if game and self.augment and game.symmetries[1:] else None
        )

    def set_random_seed(self, seed: int | None = None) -> None:
        super().set_random_seed(seed)
        if seed is not None:
            self.rng = np.random.default_rng([seed, 1])  # Another stream than the environment's.

    # Choosing actions.

    def _random_legal(self, masks: Any) -> NDArray[np.int64]:
        return np.asarray(np.where(np.asarray(masks) > 0, self.rng.random(np.shape(masks)), -1).argmax(axis=-1))

    def _sample_action(self, learning_starts: int, action_noise: Any = None, n_envs: int = 1) -> tuple[Any, Any]:
        observation = cast(dict[str, Any], self._last_obs)
        if self.num_timesteps < learning_starts:
            actions = self._random_legal(observation["action_mask"])
        else:
            actions, _ = self.predict(observation)
        return actions, actions

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, Any]:
        """Legal actions. Unless `deterministic`, each is random with the chance `exploration_rate`."""
        actions, state = self.policy.predict(observation, state, episode_start, deterministic=True)
        if not deterministic:
            explore = self.rng.random(actions.shape) < self.exploration_rate
            actions = np.where(explore, self._random_legal(observation["action_mask"]), actions)
        return actions, state

    # Learning.

    @torch.no_grad()
    def targets(self, batch: DictReplayBufferSamples) -> torch.Tensor:
        """Shape (batch, 1): the reward, plus the discounted value of the best legal next action."""
        after = batch.next_observations
        values = self.q_net_target(after)
        best = (self.q_net(after) if self.double else values).argmax(dim=1, keepdim=True)
        goes_on = (batch.dones == 0) & (after["action_mask"] > 0).any(dim=1, keepdim=True)
        return batch.rewards + self.gamma * torch.where(goes_on, values.gather(1, best), 0.0)

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        assert self.replay_buffer is not None
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        for _ in range(gradient_steps):
            batch = cast(DictReplayBufferSamples, self.replay_buffer.sample(batch_size, self._vec_normalize_env))
            if self._symmetries:
                batch = augmented(batch, self._symmetries)
            values = self.q_net(batch.observations).gather(1, batch.actions.long())
            loss = functional.huber_loss(values, self.targets(batch), delta=_HUBER_DELTA)
            self.logger.record_mean("train/loss", finite_loss(loss.item()))
            self.policy.optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(self.q_net.parameters(), self.max_grad_norm, foreach=True)
            self.policy.optimizer.step()
        self._n_updates += gradient_steps
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def learn(
        self,
        total_timesteps: int | None = None,
        callback: MaybeCallback = None,
        log_interval: int | None = 1000,
        tb_log_name: str = "MaskedDQN",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
        *,
        minutes: float | None = None,
    ) -> Self:
        """Learn for so many steps, which a seed repeats exactly, or so many minutes. Schedules follow either."""
        if (total_timesteps is None) == (minutes is None) or (minutes is not None and not 0 < minutes < math.inf):
            raise GamesenvError(f"learn needs total_timesteps or minutes above 0, got {total_timesteps} and {minutes}.")
        self._timed = None if minutes is None else Progress("steps", None, minutes)
        self._current_progress_remaining = 1.0
        steps = sys.maxsize // 2 if total_timesteps is None else total_timesteps
        return super().learn(steps, callback, cast(int, log_interval), tb_log_name, reset_num_timesteps, progress_bar)

    def follow(self, progress: Progress, callback: MaybeCallback) -> Self:
        """`learn`, for a schedule that may have begun. The callback advances it."""
        self._timed = progress if progress.minutes else None
        steps = sys.maxsize // 2 if progress.rounds is None else progress.rounds - self.num_timesteps
        return super().learn(steps, callback, cast(int, None), reset_num_timesteps=False)

    @property
    def progress(self) -> float:
        """The share of the current `learn` call that is done."""
        return 1.0 - self._current_progress_remaining

    def set_progress(self, progress: float) -> None:
        """Move the schedules, for a loop that calls `train` itself."""
        self._current_progress_remaining = 1.0 - progress
        self.exploration_rate = self.exploration_schedule(self._current_progress_remaining)

    def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
        done = num_timesteps / total_timesteps
        if self._timed:
            self._timed.advance(0)
            done = self._timed.share
        self._current_progress_remaining = max(1.0 - done, 0.0)

    def collect_rollouts(self, *args: Any, **kwargs: Any) -> Any:
        rollout = super().collect_rollouts(*args, **kwargs)
        return rollout._replace(continue_training=False) if self._timed and self.progress >= 1 else rollout

    # Storing.

    def run_config(self) -> runs.RunConfig:
        """A learning-rate schedule is code, so it is stored as its first value."""
        settings = {name: getattr(self, name) for name in storage.SETTINGS}
        settings["learning_rate"] = float(self.lr_schedule(1.0))
        frequency: Any = self.train_freq
        settings["train_freq"] = [frequency.frequency, frequency.unit.value]
        model = {
            "observation_space": storage.space_to_json(self.observation_space),
            "action_space": storage.space_to_json(self.action_space),
            "settings": storage.keywords_to_json(settings),
            "policy_kwargs": storage.keywords_to_json(self.policy_kwargs),
        }
        return runs.RunConfig(agent="dqn", game=self._stamp, model=model)

    def tensors(self) -> Tensors:
        return self.q_net.state_dict()

    def counters(self) -> dict[str, Any]:
        return {"steps": self.num_timesteps, "updates": self._n_updates, "exploration_rate": self.exploration_rate}

    def save(self, path: Any, exclude: Any = None, include: Any = None, *, overwrite: bool = False) -> None:
        """Write a run folder. A run that this object did not write is replaced only with `overwrite`."""
        if not isinstance(path, str | os.PathLike) or exclude or include:
            raise GamesenvError("MaskedDQN.save writes a folder: give it a path, and no exclude or include.")
        runs.Learner.save(self, path, overwrite=overwrite)

    @classmethod
    def load(cls, path: Any, env: GymEnv | None = None, device: Any = "auto", **kwargs: Any) -> Self:  # type: ignore[override]
        """The agent in a run folder. Keywords replace stored settings; `seat` picks one network of a duel."""
        return cls.from_run(runs.read(path), env=env, device=device, **kwargs)

    @classmethod
    def from_run(cls, run: runs.Run, *, seat: int | None = None, env: GymEnv | None = None, **kwargs: Any) -> Self:
        stored = storage.read(run, seat, kwargs.pop("policy_kwargs", None))
        model = cls("MultiInputPolicy", env, _init_setup_model=False, **(stored.keywords | kwargs))
        if game := game_of(model.env):
            run.check_game(game)
        if env is not None and (model.observation_space, model.action_space) != stored.spaces:
            raise GamesenvError(
                f"The run {run.path} was trained on the spaces {stored.spaces}, not this environment's."
            )
        if env is None:
            model.observation_space, model.action_space = stored.spaces
            model.n_envs = 1
            model._stamp = run.config.game
        try:
            # Building a network draws its first weights; that must not move the caller's random stream.
            with torch.random.fork_rng(devices=[], enabled=model.seed is None):
                model._setup_model()
            model.q_net.load_state_dict(stored.tensors)
            model.q_net_target.load_state_dict(stored.tensors)
        except (RuntimeError, TypeError, ValueError) as error:
            if isinstance(error, GamesenvError):
                raise
            raise runs.damaged(run.path, f"its weights and settings do not fit together ({error}).") from None
        model.num_timesteps, model._n_updates, model.exploration_rate = stored.counters
        return model
