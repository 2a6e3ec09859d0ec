"""`MaskedDQN`: SB3's DQN with masks in warm-up, exploration, the greedy choice and the target."""

import math
import random
import sys
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self, cast

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.buffers import DictReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import (
    DictReplayBufferSamples,
    GymEnv,
    MaybeCallback,
    TrainFreq,
    TrainFrequencyUnit,
)
from stable_baselines3.common.utils import obs_as_tensor
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize
from torch.nn import functional

from gamesenv import Game, GamesenvError, Player, State
from gamesenv.envs.base import observation_space
from gamesenv.games.catalog import as_game
from gamesenv.players.models import ModelPlayer, wrappers_that_change_observations
from gamesenv_agents import origins
from gamesenv_agents.agent import check_opponent
from gamesenv_agents.augmentation import SymmetryAugmenter
from gamesenv_agents.devices import usable_device
from gamesenv_agents.dqn import description
from gamesenv_agents.dqn.defaults import suits_self_play
from gamesenv_agents.dqn.policy import MaskedDQNPolicy, MaskedQNetwork
from gamesenv_agents.dqn.saving import SavedDQN
from gamesenv_agents.dqn.self_play import OTHER_SEAT_MOVES, ROLLOUT, Examples, Rollout, explore
from gamesenv_agents.dqn.settings import DQNRunSettings
from gamesenv_agents.dqn.training import (
    RoundCallback,
    augmented,
    filled_in,
    model_keywords,
    network_defaults,
    own_game,
    sb3_keywords,
)
from gamesenv_agents.pool import SnapshotPool
from gamesenv_agents.process_state import seed_torch
from gamesenv_agents.progress import Progress, finite_loss
from gamesenv_agents.runs.config import GameReference
from gamesenv_agents.vec import SB3VecEnv, batched, game_of

_DEFAULTS = DQNRunSettings.checked({})
"""They suit short games with one reward at the end."""
_ENDLESS = sys.maxsize // 2
"""The steps that SB3 is asked for when the clock ends training."""
_STEPS_PER_UPDATE = 16
_HUBER_DELTA = 2.0
"""Errors in returns from -1 to 1 stay within the squared part, so Q learns their mean."""


class MaskedDQN(SavedDQN):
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
        action_features: Value each action with shared weights, from features of that action. It is the default
            in a large game that has such features, unless `policy_kwargs` or `dueling` are given.
        patterns: Read the board through pattern tables. It is the default on a large board, unless one of
            those or `action_features` is given.
        init_from: A run whose network and weights it starts from. Of a duel, it takes seat 0's.
        **kwargs: The keywords of SB3's `DQN`, with defaults for short games. `device` is "cpu", where small
            networks are fastest.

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
        action_features: bool | None = None,
        patterns: bool | None = None,
        init_from: origins.Source | None = None,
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
        env = gym.make(env) if isinstance(env, str) else env
        if init_from is not None:
            source, self.origin = origins.read(init_from, own_game(env), "dqn")
            stored = description.read(source, 0, policy_kwargs)
            policy_kwargs = stored.keywords["policy_kwargs"]
            action_features = stored.keywords["action_features"] if action_features is None else action_features
            patterns = stored.keywords["patterns"] if patterns is None else patterns
        defaults = {}
        if not policy_kwargs.keys() & description.GAME_KEYWORDS:
            defaults = network_defaults(env, action_features, patterns, is_plain=bool(policy_kwargs or dueling))
        policy_kwargs |= {name: defaults.pop(name) for name in description.GAME_KEYWORDS if name in defaults}
        settings = DQNRunSettings.checked(defaults)
        policy_kwargs.setdefault("net_arch", list(settings.layers))  # Set here, so that a run records it.
        policy_kwargs["dueling"] = policy_kwargs.get("dueling", _DEFAULTS.dueling) if dueling is None else dueling
        self.double = double
        self.augment = augment
        self.rng = np.random.default_rng()
        self._augmenter: SymmetryAugmenter | None = None
        self._plays_every_seat = False
        self._latest_q_values: deque[NDArray[np.float32]] = deque(maxlen=ROLLOUT)
        self._timer: Progress | None = None
        keywords: dict[str, Any] = sb3_keywords(settings) | {"device": _DEFAULTS.device} | kwargs
        if keywords["device"] != "auto":  # SB3 would take the CPU, without a word, for a GPU that is not there.
            keywords["device"] = usable_device(keywords["device"])
        if init_from is not None:  # It can play already, so it has no need to begin with random moves.
            keywords.setdefault("exploration_initial_eps", keywords["exploration_final_eps"])
        super().__init__(policy, cast(GymEnv, env), policy_kwargs=policy_kwargs, _init_setup_model=False, **keywords)
        if "train_freq" not in kwargs and self.env is not None:
            self.train_freq = max(1, _STEPS_PER_UPDATE // self.n_envs)
        if set_up:
            self._setup_model()
            if init_from is not None:
                self._start_from(init_from, stored)

    @classmethod
    def from_settings(cls, game: Game, settings: DQNRunSettings) -> Self:
        settings = filled_in(settings, game)
        torch.set_num_threads(settings.threads)
        keywords = {"seed": settings.seed, "train_freq": 1, **model_keywords(settings)}
        opponent: str | None = settings.opponent
        if opponent == "self":
            opponent = None
            keywords["buffer_size"] = ROLLOUT * settings.envs
        elif opponent == "snapshots":
            opponent = "random"
        env = batched(game, settings.envs, opponent=opponent, opening_plies=settings.opening_plies)
        model = cls(env, **keywords)
        model.buffer_size = settings.buffer_size  # Once loaded, it may go on against an opponent.
        check_opponent(env.get_attr("opponent", 0)[0], game)
        if settings.opponent == "snapshots":
            model._pool = SnapshotPool(settings.pool_size, settings.snapshot_every, settings.pool_noise)
        model.run_settings = settings
        return model

    @classmethod
    def self_play(cls, game: Game | str, **settings: Any) -> Self:
        """An untrained model whose `learn` moves for both seats of a two-player game.

        Args:
            game: A game, or its name.
            **settings: Any of the settings of `gamesenv train dqn`.
        """
        checked = DQNRunSettings.checked({"threads": torch.get_num_threads(), **settings, "opponent": "self"})
        if not suits_self_play(as_game(game)):
            raise GamesenvError(f"Self-play needs two players whose returns sum to zero. For {game}, see SnapshotPool.")
        return cls.from_settings(as_game(game), checked)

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
        self._game_reference = GameReference.of(game)
        self.trained_under = wrappers_that_change_observations(self.env)
        self._plays_every_seat = isinstance(self.env.unwrapped, SB3VecEnv) and self.env.unwrapped.envs.opponent is None
        self._augmenter = None
        if game and self.augment and len(game.symmetries) > 1:
            self._augmenter = SymmetryAugmenter(game, self.device)

    def set_random_seed(self, seed: int | None = None) -> None:
        """As in SB3, it seeds the global generators. But on the CPU it leaves those of the GPUs alone."""
        if seed is None:
            return
        self.rng = np.random.default_rng([seed, 1])  # Another stream than the environment's.
        if self.device.type != "cpu":
            super().set_random_seed(seed)
            return
        random.seed(seed)
        np.random.seed(seed)
        seed_torch(seed, self.device)
        self.action_space.seed(seed)
        if self.env is not None:
            self.env.seed(seed)

    # Choosing actions.

    def _random_legal(self, masks: Any) -> NDArray[np.int64]:
        scores = np.where(np.asarray(masks) > 0, self.rng.random(np.shape(masks)), -1)
        return np.asarray(scores.argmax(axis=-1))

    def _sample_action(self, learning_starts: int, action_noise: Any = None, n_envs: int = 1) -> tuple[Any, Any]:
        observation = cast(dict[str, Any], self._last_obs)
        if self._plays_every_seat:
            self._latest_q_values.append(self._current_q_values())
            actions = explore(self._latest_q_values[-1], observation["action_mask"], self.exploration_rate, self.rng)
        elif self.num_timesteps < learning_starts:
            actions = self._random_legal(observation["action_mask"])
        else:
            actions, _ = self.predict(observation)
        return actions, actions

    @torch.no_grad()
    def _current_q_values(self) -> NDArray[np.float32]:
        q_values = self.q_net(obs_as_tensor(cast(dict[str, Any], self._last_obs), self.device))
        return np.asarray(q_values.cpu().numpy())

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

    def _store_transition(
        self, replay_buffer: Any, buffer_action: Any, new_obs: Any, reward: Any, dones: Any, infos: Any
    ) -> None:
        super()._store_transition(replay_buffer, buffer_action, new_obs, reward, dones, infos)
        if self._plays_every_seat:
            batch = self._batch()
            turn_passed = (batch.last_movers() != batch.seats()) & ~dones
            replay_buffer.dones[replay_buffer.pos - 1, turn_passed] = OTHER_SEAT_MOVES

    def _examples_from_replay(self, count: int, size: int) -> Iterator[Examples]:
        for _ in range(count):
            batch = self._sample_batch(size)
            yield batch.observations, batch.actions.long(), self.targets(batch)

    def _examples_from_self_play(self, size: int) -> Iterator[Examples]:
        rollout = Rollout.latest(cast(DictReplayBuffer, self.replay_buffer), len(self._latest_q_values))
        q_values = np.stack([*self._latest_q_values, self._current_q_values()])
        return rollout.examples(rollout.targets(q_values, self.gamma), size, self._augmenter, self.rng)

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        network = cast(MaskedQNetwork, self.q_net)
        if self._plays_every_seat:
            examples = self._examples_from_self_play(batch_size)
        else:
            examples = self._examples_from_replay(gradient_steps, batch_size)
        for observations, actions, targets in examples:
            loss = functional.huber_loss(network.of_actions(observations, actions), targets, delta=_HUBER_DELTA)
            self.logger.record_mean("train/loss", finite_loss(loss.item()))
            self.policy.optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(self.q_net.parameters(), self.max_grad_norm)
            if network.patterns:
                network.patterns.step(self.policy.optimizer)
            self.policy.optimizer.step()
            self._n_updates += 1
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
        interval = cast(int, log_interval)
        self._is_learning = True
        try:
            return super().learn(steps, callback, interval, tb_log_name, reset_num_timesteps, progress_bar)
        finally:
            self._is_learning = False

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

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, train_freq: TrainFreq, *args: Any, **kwargs: Any
    ) -> Any:
        if self._plays_every_seat:
            train_freq = TrainFreq(ROLLOUT, TrainFrequencyUnit.STEP)
        rollout = super().collect_rollouts(env, callback, train_freq, *args, **kwargs)
        out_of_time = self._timer is not None and self.progress >= 1
        return rollout._replace(continue_training=False) if out_of_time else rollout
