"""`MaskedDQN`: SB3's DQN with masks in warm-up, exploration, the greedy choice and the target."""

import math
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self, cast

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import DictReplayBufferSamples, GymEnv, MaybeCallback
from stable_baselines3.common.vec_env import unwrap_vec_normalize
from torch.nn import functional

from gamesenv import Game, GamesenvError, Player, State
from gamesenv.envs.base import observation_space
from gamesenv.envs.vector.batch import Batch
from gamesenv.players.adapters import ModelPlayer
from gamesenv.players.run_config import GameReference, RunConfig, damaged
from gamesenv_agents import runs
from gamesenv_agents.agent import Agent, check_opponent, refuse_effort
from gamesenv_agents.augmentation import SymmetryAugmenter
from gamesenv_agents.checkpoints import Snapshot
from gamesenv_agents.dqn import snapshots, storage
from gamesenv_agents.dqn.player import DQNPlayer
from gamesenv_agents.dqn.policy import MaskedDQNPolicy
from gamesenv_agents.dqn.settings import DQNRunSettings
from gamesenv_agents.dqn.training import RoundCallback, augmented, model_keywords, sb3_keywords
from gamesenv_agents.files import Tensors
from gamesenv_agents.pool import SnapshotPool
from gamesenv_agents.progress import Progress, finite_loss
from gamesenv_agents.vec import GameVecEnv, game_of, make_vec_env

_DEFAULTS = DQNRunSettings.checked({})
"""They suit short games with one reward at the end."""
_ENDLESS = sys.maxsize // 2
"""The steps that SB3 is asked for when the clock ends training."""
_STEPS_PER_UPDATE = 16
_HUBER_DELTA = 2.0
"""Errors in returns from -1 to 1 stay within the squared part, so Q learns their mean."""


class MaskedDQN(DQN, Agent):
    """SB3's DQN for any environment whose Dict observation holds an `action_mask`.

    It never picks an illegal action: not in warm-up, in exploration, in the greedy choice or in the target.
    `MaskedDQN(env)` and SB3's usual `MaskedDQN("MultiInputPolicy", env)` are the same.

    Args:
        policy: "MultiInputPolicy", or the environment.
        env: A Gymnasium environment or a `VecEnv`.
        double: The online network picks the next action, and the target network values it.
        dueling: Q is a value plus advantages that are centred over the legal actions. On by default.
        augment: Replay each transition under the symmetries of the start. It needs one of our games,
            and is right only against an opponent that favours no side of the board.
        **kwargs: The keywords of SB3's `DQN`, with defaults for short games.

    Examples:
        >>> model = MaskedDQN(make_vec_env("Stones-21"), seed=0).learn(2000)
        >>> gamesenv.evaluate(model, "Stones-21", games=10).illegal_moves
        0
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
        names_a_policy = isinstance(policy, type) or str(policy).endswith("Policy")
        if env is None and not names_a_policy:
            env = policy
            policy = "MultiInputPolicy"
        if policy not in self.policy_aliases and not (isinstance(policy, type) and issubclass(policy, MaskedDQNPolicy)):
            raise GamesenvError(f"MaskedDQN needs the policy 'MultiInputPolicy', got {policy!r}.")
        set_up = kwargs.pop("_init_setup_model", True)
        if env is None and set_up:
            raise GamesenvError("MaskedDQN needs an environment, like MaskedDQN(gym.make('Tricolore-5x5-v0')).")
        policy_kwargs = dict(kwargs.pop("policy_kwargs", None) or {})
        policy_kwargs.setdefault("net_arch", list(_DEFAULTS.layers))  # Set here, so that a run records it.
        policy_kwargs["dueling"] = policy_kwargs.get("dueling", _DEFAULTS.dueling) if dueling is None else dueling
        self.double = double
        self.augment = augment
        self.rng = np.random.default_rng()
        self._augmenter: SymmetryAugmenter | None = None
        self._timer: Progress | None = None
        self._game_reference: GameReference | None = None
        self._pool: SnapshotPool | None = None
        keywords = sb3_keywords(_DEFAULTS) | kwargs
        super().__init__(policy, cast(GymEnv, env), policy_kwargs=policy_kwargs, _init_setup_model=False, **keywords)
        if "train_freq" not in kwargs and self.env is not None:
            self.train_freq = max(1, _STEPS_PER_UPDATE // self.n_envs)
        if set_up:
            self._setup_model()

    @classmethod
    def from_settings(cls, game: Game, settings: DQNRunSettings) -> Self:
        settings = settings.for_game(game)
        torch.set_num_threads(settings.threads)
        self_play = settings.opponent == "self"
        opponent = "random" if self_play else settings.opponent
        env = make_vec_env(game, settings.envs, opponent=opponent, opening_plies=settings.opening_plies)
        model = cls(env, seed=settings.seed, train_freq=1, **model_keywords(settings))
        check_opponent(env.get_attr("opponent", 0)[0], game)
        if self_play:
            model._pool = SnapshotPool(settings.pool_size, settings.snapshot_every, settings.pool_noise)
        model.run_settings = settings
        return model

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
        self._game_reference = GameReference.of(game) if game else None
        self._augmenter = None
        if game and self.augment and len(game.symmetries) > 1:
            self._augmenter = SymmetryAugmenter(game, self.device)

    def set_random_seed(self, seed: int | None = None) -> None:
        super().set_random_seed(seed)
        if seed is not None:
            self.rng = np.random.default_rng([seed, 1])  # Another stream than the environment's.

    # Choosing actions.

    def _random_legal(self, masks: Any) -> NDArray[np.int64]:
        scores = np.where(np.asarray(masks) > 0, self.rng.random(np.shape(masks)), -1)
        return np.asarray(scores.argmax(axis=-1))

    def _sample_action(self, learning_starts: int, action_noise: Any = None, n_envs: int = 1) -> tuple[Any, Any]:
        observation = cast(dict[str, Any], self._last_obs)
        if self.num_timesteps < learning_starts:
            actions = self._random_legal(observation["action_mask"])
        else:
            actions, _ = self.predict(observation)
        return actions, actions

    def for_game(self, game: Game) -> Player:
        return ModelPlayer(game, self)

    def act(self, state: State) -> int:
        """The greedy action for a state of one of our games."""
        return self.for_game(state.game).act(state)

    def close(self) -> None:
        """Close the environment."""
        if self.env is not None:
            self.env.close()

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, Any]:
        """SB3's call. Unless `deterministic`, each action is a random legal one with the chance `exploration_rate`."""
        actions, state = self.policy.predict(observation, state, episode_start, deterministic=True)
        if not deterministic:
            explore = self.rng.random(actions.shape) < self.exploration_rate
            actions = np.where(explore, self._random_legal(observation["action_mask"]), actions)
        return actions, state

    # Learning.

    @torch.no_grad()
    def targets(self, batch: DictReplayBufferSamples) -> torch.Tensor:
        """Shape (batch, 1): the reward, plus the discounted value of the best legal next action."""
        next_observations = batch.next_observations
        next_q_values = self.q_net_target(next_observations)
        choosing_q_values = self.q_net(next_observations) if self.double else next_q_values
        next_actions = choosing_q_values.argmax(dim=1, keepdim=True)
        has_next_action = (next_observations["action_mask"] > 0).any(dim=1, keepdim=True)
        next_values = torch.where((batch.dones == 0) & has_next_action, next_q_values.gather(1, next_actions), 0.0)
        return batch.rewards + self.gamma * next_values

    def _sample_batch(self, size: int) -> DictReplayBufferSamples:
        assert self.replay_buffer is not None
        batch = cast(DictReplayBufferSamples, self.replay_buffer.sample(size, self._vec_normalize_env))
        return augmented(batch, self._augmenter) if self._augmenter else batch

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        for _ in range(gradient_steps):
            batch = self._sample_batch(batch_size)
            q_values = self.q_net(batch.observations).gather(1, batch.actions.long())
            loss = functional.huber_loss(q_values, self.targets(batch), delta=_HUBER_DELTA)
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
        """SB3's `learn`, for so many steps or so many `minutes`. The schedules follow either.

        A seed repeats a run of so many steps exactly.
        """
        bad_minutes = minutes is not None and not 0 < minutes < math.inf
        if (total_timesteps is None) == (minutes is None) or bad_minutes:
            raise GamesenvError(f"learn needs total_timesteps or minutes above 0, got {total_timesteps} and {minutes}.")
        self._timer = None if minutes is None else Progress("steps", None, minutes)
        self._current_progress_remaining = 1.0
        steps = _ENDLESS if total_timesteps is None else total_timesteps
        return super().learn(steps, callback, cast(int, log_interval), tb_log_name, reset_num_timesteps, progress_bar)

    def learn_on_schedule(self, progress: Progress, logger: Logger, after_round: Callable[[], None]) -> None:
        self.set_logger(logger)
        self._timer = progress if progress.minutes else None
        steps = _ENDLESS if progress.rounds is None else progress.rounds - self.num_timesteps
        callbacks: list[BaseCallback] = [RoundCallback(progress, after_round)]
        if self._pool:
            callbacks.append(self._pool)
        super().learn(steps, callbacks, log_interval=cast(int, None), reset_num_timesteps=False)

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
        if self._timer:
            self._timer.advance(0)
            done = self._timer.share
        self._current_progress_remaining = max(1.0 - done, 0.0)

    def collect_rollouts(self, *args: Any, **kwargs: Any) -> Any:
        rollout = super().collect_rollouts(*args, **kwargs)
        out_of_time = self._timer is not None and self.progress >= 1
        return rollout._replace(continue_training=False) if out_of_time else rollout

    # Storing.

    def _batch(self) -> Batch:
        env = None if self.env is None else self.env.unwrapped
        if not isinstance(env, GameVecEnv):
            raise GamesenvError("A checkpoint holds the games in flight, so it needs an environment from make_vec_env.")
        return env.envs.batch

    def snapshot(self) -> Snapshot:
        batch = self._batch()
        snapshot = {
            "model": snapshots.model_snapshot(self, self.rng),
            "games": list(batch.games),
            "rng": batch.rng.bit_generator.state,
        }
        if self._pool:
            snapshot["pool"] = snapshots.pool_snapshot(self._pool, batch)
        return snapshot

    def restore(self, snapshot: Snapshot) -> None:
        if "model" not in snapshot:
            snapshots.restore_weights(snapshot["weights"], snapshot["counters"], self)
            return
        batch = self._batch()
        assert self.env is not None
        self.env.reset()
        snapshots.restore_model(snapshot["model"], self, self.rng)
        if self._pool:
            snapshots.restore_pool(snapshot["pool"], self._pool, batch, self)
        batch.restore(snapshot["games"])
        batch.rng.bit_generator.state = snapshot["rng"]
        observations, masks = batch.game.observe_rows(batch.games.rows)
        self._last_obs = {"action_mask": masks, "observation": observations.reshape(-1, *batch.game.observation_shape)}

    def run_config(self) -> RunConfig:
        return RunConfig(agent="dqn", game=self._game_reference, model=storage.describe(self))

    def tensors(self) -> Tensors:
        return self.q_net.state_dict()

    def counters(self) -> dict[str, Any]:
        return {"steps": self.num_timesteps, "updates": self._n_updates, "exploration_rate": self.exploration_rate}

    def save(self, path: Any, exclude: Any = None, include: Any = None, *, overwrite: bool = False) -> None:
        """Write a run folder. A run that this object did not write is replaced only with `overwrite`."""
        if not isinstance(path, str | os.PathLike) or exclude or include:
            raise GamesenvError("MaskedDQN.save writes a folder: give it a path, and no exclude or include.")
        Agent.save(self, path, overwrite=overwrite)

    @classmethod
    def player_from_run(cls, run: runs.Run, game: Game, effort: Mapping[str, Any]) -> Player:
        refuse_effort(run, effort)
        return DQNPlayer(game, [cls.from_run(run, device="cpu")])

    @classmethod
    def load(cls, path: Any, env: GymEnv | None = None, device: Any = "auto", **kwargs: Any) -> Self:  # type: ignore[override]
        """The agent in a run folder. Keywords replace stored settings; `seat` picks one network of a duel."""
        return cls.from_run(runs.read(path), env=env, device=device, **kwargs)

    @classmethod
    def from_run(cls, run: runs.Run, env: Any = None, *, seat: int | None = None, **kwargs: Any) -> Self:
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
            model._game_reference = run.config.game
        try:
            # Building a network draws its first weights; that must not move the caller's random stream.
            with torch.random.fork_rng(devices=[], enabled=model.seed is None):
                model._setup_model()
            model.q_net.load_state_dict(stored.tensors)
            model.q_net_target.load_state_dict(stored.tensors)
        except GamesenvError:
            raise
        except (RuntimeError, TypeError, ValueError) as error:
            raise damaged(run.path, f"its weights and settings do not fit together ({error}).") from None
        model.num_timesteps = stored.steps
        model._n_updates = stored.updates
        model.exploration_rate = stored.exploration_rate
        return model
