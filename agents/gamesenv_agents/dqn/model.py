"""`MaskedDQN`: SB3's DQN, with action masks in the warm-up, exploration, the greedy choice and the TD target."""

import math
import random
import sys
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
    RolloutReturn,
)
from stable_baselines3.common.vec_env import unwrap_vec_normalize
from torch.nn import functional

from gamesenv import Game, GamesenvError, Player, State
from gamesenv.games.catalog import as_game
from gamesenv.players.models import ModelPlayer, wrappers_that_change_observations
from gamesenv_agents.agent import check_opponent
from gamesenv_agents.common import origins
from gamesenv_agents.common.augmentation import SymmetryAugmenter
from gamesenv_agents.common.devices import usable_device
from gamesenv_agents.common.process_state import seed_torch
from gamesenv_agents.common.progress import Progress, finite_loss
from gamesenv_agents.common.snapshot_pool import SnapshotPool
from gamesenv_agents.common.vec_env import batched, game_of, self_play_env
from gamesenv_agents.dqn import description, fitting, replay
from gamesenv_agents.dqn.defaults import suits_self_play
from gamesenv_agents.dqn.policy import MaskedDQNPolicy, MaskedQNetwork
from gamesenv_agents.dqn.saving import SavedDQN
from gamesenv_agents.dqn.self_play import Examples, Rollout
from gamesenv_agents.dqn.settings import DQNRunSettings
from gamesenv_agents.dqn.training import (
    RoundCallback,
    augmented,
    filled_in,
    model_keywords,
    network_defaults,
    normalized,
    own_game,
    sb3_keywords,
)
from gamesenv_agents.runs.config import GameReference

_DEFAULTS = DQNRunSettings.checked({})
"""The default settings, which suit short games with one reward at the end."""
_ENDLESS = sys.maxsize // 2
"""The number of steps that SB3 is asked for when a time limit ends training instead."""
_STEPS_PER_UPDATE = 16
"""The default number of transitions to collect, over all environments, between two updates."""
_HUBER_DELTA = 2.0
"""The threshold of the Huber loss.

Errors in returns from -1 to 1 stay within its quadratic part, so the Q-values learn the mean return.
"""


def _narrowed(legal: NDArray[np.bool_], action_masks: Any) -> NDArray[np.bool_]:
    """Return the legal actions that `action_masks` allows too."""
    if np.size(action_masks) != legal.size:
        raise GamesenvError(f"action_masks must have the shape {legal.shape}, got {np.shape(action_masks)}.")
    allowed: NDArray[np.bool_] = legal & (np.reshape(action_masks, legal.shape) > 0)
    if (legal.any(axis=-1) & ~allowed.any(axis=-1)).any():
        raise GamesenvError("action_masks rules out every legal action of an observation. Allow at least one.")
    return allowed


class MaskedDQN(SavedDQN):
    """SB3's DQN for any environment whose Dict observation holds an `action_mask`.

    It never picks an illegal action: not in warm-up, in exploration, in the greedy choice or in the target.
    `MaskedDQN(env)` and SB3's usual `MaskedDQN("MultiInputPolicy", env)` are the same.

    Args:
        policy: "MultiInputPolicy", or the environment.
        env: A Gymnasium environment or a `VecEnv`.
        double: Use double DQN: the online network picks the next action, and the target network values it.
        dueling: Use a dueling head: Q is a state value plus advantages that are centred over the legal actions.
            It is on by default.
        augment: Augment the transitions with the symmetries of the starting position. This needs a gamesenv game,
            and is correct only against an opponent that favours no side of the board.
        action_features: Value each action with shared weights, from features of that action. It is the default
            in a large game that has such features, unless `policy_kwargs` or `dueling` are given.
        patterns: Read the board through pattern tables. It is the default on a large board, unless one of
            those or `action_features` is given.
        init_from: A run whose architecture and weights the model starts from. From a duel, it takes seat 0's.
        **kwargs: The keywords of SB3's `DQN`, with defaults for short games. `device` defaults to "cpu", where
            small networks are fastest.

    Raises:
        GamesenvError: If the environment has no action mask, or does not support the chosen options.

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
        policy_kwargs.setdefault("net_arch", list(settings.layers))  # A run records only explicit values.
        policy_kwargs["dueling"] = policy_kwargs.get("dueling", _DEFAULTS.dueling) if dueling is None else dueling
        self.double = double
        self.augment = augment
        self.rng = np.random.default_rng()
        self._augmenter: SymmetryAugmenter | None = None
        self._timer: Progress | None = None
        keywords: dict[str, Any] = sb3_keywords(settings) | {"device": _DEFAULTS.device} | kwargs
        if keywords["device"] != "auto":  # SB3 would silently use the CPU in place of a missing GPU.
            keywords["device"] = usable_device(keywords["device"])
        if init_from is not None:  # A trained network does not need to start with a high exploration rate.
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
        """Return an untrained model, with its own vector environment, for the settings of `gamesenv train dqn`."""
        settings = filled_in(settings, game)
        torch.set_num_threads(settings.threads)
        keywords = {"seed": settings.seed, "train_freq": 1, **model_keywords(settings)}
        opponent: str | None = settings.opponent
        if opponent == "self":
            opponent = None
        elif opponent == "snapshots":
            opponent = "random"
        env = batched(game, settings.envs, opponent=opponent, opening_plies=settings.opening_plies)
        model = cls(env, **keywords)
        check_opponent(env.get_attr("opponent", 0)[0], game)
        if settings.opponent == "snapshots":
            model._pool = SnapshotPool(settings.pool_size, settings.snapshot_every, settings.pool_noise)
        model.run_settings = settings
        return model

    @classmethod
    def self_play(cls, game: Game | str, **settings: Any) -> Self:
        """Return an untrained model whose `learn` moves for both seats of a two-player game.

        The model has no replay buffer, and its environment has no opponent. To measure it, use `gamesenv.evaluate`,
        or give SB3's `evaluate_policy` an environment from `make_vec_env`.

        Args:
            game: A game, or its name.
            **settings: Any of the settings of `gamesenv train dqn`.

        Raises:
            GamesenvError: If the game is not a two-player zero-sum game, or a setting is invalid.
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
        replay.check_settings(self)
        if self.env is not None:
            fitting.check_env(self, self.env, self.augment)
        if self_play_env(self.env):
            # SB3 allocates a whole replay buffer unless it finds one, and self-play needs none.
            self.replay_buffer = DictReplayBuffer(1, cast(spaces.Dict, space), self.action_space, self.device)
            super()._setup_model()
            self.replay_buffer = None
        else:
            super()._setup_model()
        self._adopt_env()

    def set_env(self, env: GymEnv, force_reset: bool = True) -> None:
        """Switch to another training environment. If it is refused with a `GamesenvError`, the model is unchanged.

        A model from self-play gets an empty replay buffer of `buffer_size` when it first has an opponent.
        The number of environments may change as long as the replay buffer is empty.

        Args:
            env: An environment with the same spaces, and with the wrappers that the model was trained under.
            force_reset: If False, the games in progress go on, provided that `env` holds the same games as before.
        """
        env = self._wrap_env(env, self.verbose)
        fitting.check_env(self, env, self.augment)
        buffer = self.replay_buffer
        if self_play_env(env):  # Stored transitions are kept for the next opponent.
            buffer = buffer if buffer is not None and buffer.size() else None
        elif buffer is None or buffer.n_envs != env.num_envs:
            if buffer is not None and buffer.size():
                raise GamesenvError(
                    f"The replay buffer was filled by {buffer.n_envs} environments, and this VecEnv has "
                    f"{env.num_envs}. Give it n_envs={buffer.n_envs}, or save the model and load it with env=."
                )
            buffer = replay.new_buffer(self, env.num_envs)
        self._expect_observations(env, self.trained_under, self._statistics(), self.num_timesteps)
        same_games = self.env is not None and self.env.unwrapped is env.unwrapped
        same_scale = self.get_vec_normalize_env() is unwrap_vec_normalize(env)
        self.replay_buffer = buffer
        self.n_envs = env.num_envs
        super().set_env(env, force_reset or not (same_games and same_scale))
        if self._last_obs is None:
            self._mark = None
            self._steps = ()
        self._adopt_env()

    def _adopt_env(self) -> None:
        """Note the environment's game and wrappers, which a saved run describes."""
        if self.env is None:
            return
        game = game_of(self.env)
        self._game_reference = GameReference.of(game)
        self.trained_under = wrappers_that_change_observations(self.env)
        self._augmenter = None
        if game and self.augment and len(game.symmetries) > 1:
            self._augmenter = SymmetryAugmenter(game, self.device)

    def set_random_seed(self, seed: int | None = None) -> None:
        """Seed the model, its environment and, as SB3 does, the global generators.

        A model on the CPU leaves the generators of the GPUs alone.
        """
        if seed is None:
            return
        self.rng = np.random.default_rng([seed, 1])  # This stream must differ from the environment's.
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

    def for_game(self, game: Game) -> Player:
        """Return a `Player` of `game` that takes this model's greedy actions."""
        return ModelPlayer(game, self)

    def act(self, state: State) -> int:
        """Return the legal action with the highest Q-value in a state of a gamesenv game."""
        return self.for_game(state.game).act(state)

    def close(self) -> None:
        """Close the environment."""
        if self.env is not None:
            self.env.close()

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Return a legal action for one observation or for each of a batch, and `state`, as in SB3.

        Args:
            observation: A Dict observation with an `action_mask`, or a batch of them.
            state: SB3's recurrent state, which is returned unchanged.
            episode_start: SB3's episode flags, which only recurrent policies use.
            deterministic: Always take the greedy action. Otherwise each action is a random legal one with the
                probability `exploration_rate`.
            action_masks: Masks that rule out further actions. The tools of sb3-contrib pass them.

        Raises:
            GamesenvError: If `action_masks` has the wrong size, or rules out every legal action.
        """
        actions, state = self.policy.predict(observation, state, episode_start, deterministic=True)
        allowed = np.asarray(observation["action_mask"]) > 0
        if action_masks is not None:
            allowed = _narrowed(allowed, action_masks)
            if not np.take_along_axis(allowed, actions[..., None], axis=-1).all():
                with torch.no_grad():
                    q_values = self.q_net(self.policy.obs_to_tensor(observation)[0]).cpu().numpy()
                actions = np.asarray(np.where(allowed, q_values.reshape(allowed.shape), -np.inf).argmax(axis=-1))
        if not deterministic:
            explore = self.rng.random(actions.shape) < self.exploration_rate
            actions = np.where(explore, self._random_legal(allowed), actions)
        return actions, state

    # Learning.

    @torch.no_grad()
    def targets(self, batch: DictReplayBufferSamples) -> torch.Tensor:
        """Return the reward plus the discounted value of the best legal next action, with the shape (batch, 1).

        The discount is the batch's `discounts` if it has them, as an n-step buffer's does, and otherwise `gamma`.
        """
        next_observations = batch.next_observations
        next_q_values = self.q_net_target(next_observations)
        choosing_q_values = self.q_net(next_observations) if self.double else next_q_values
        next_actions = choosing_q_values.argmax(dim=1, keepdim=True)
        has_next_action = (next_observations["action_mask"] > 0).any(dim=1, keepdim=True)
        next_values = torch.where((batch.dones == 0) & has_next_action, next_q_values.gather(1, next_actions), 0.0)
        return batch.rewards + (self.gamma if batch.discounts is None else batch.discounts) * next_values

    def _sample_batch(self, size: int) -> DictReplayBufferSamples:
        assert self.replay_buffer is not None
        normalizer = self._vec_normalize_env
        if self._augmenter is None:
            return cast(DictReplayBufferSamples, self.replay_buffer.sample(size, normalizer))
        # Each cell has its own statistics, so a board is transformed before it is normalized.
        batch = augmented(cast(DictReplayBufferSamples, self.replay_buffer.sample(size, None)), self._augmenter)
        return normalized(batch, normalizer) if normalizer else batch

    def _examples_from_replay(self, count: int, size: int) -> Iterator[Examples]:
        if self.replay_buffer is None or not self.replay_buffer.size():
            return
        for _ in range(count):
            batch = self._sample_batch(size)
            yield batch.observations, batch.actions.long(), self.targets(batch)

    def _examples_from_self_play(self, size: int) -> Iterator[Examples]:
        if not self._steps:
            return
        rollout = Rollout.of(self._steps, self.device)
        q_values = np.stack([*(step.q_values for step in self._steps), self._current_q_values()])
        yield from rollout.examples(rollout.targets(q_values, self.gamma), size, self._augmenter, self.rng)

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        """Update the network on `gradient_steps` replayed batches or, in self-play, on each step of the rollout."""
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        network = cast(MaskedQNetwork, self.q_net)
        if self_play_env(self.env):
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
        """Train for a number of steps or of minutes, and return the model. The other arguments are SB3's.

        The schedules of the learning rate and of exploration stretch over either length.

        Args:
            total_timesteps: The number of steps to train for. With a seed, the run is then exactly repeatable.
            callback: An SB3 callback, or a list of them.
            log_interval: The number of episodes between two dumps of the log.
            tb_log_name: The name of the run in TensorBoard.
            reset_num_timesteps: Count the steps from 0 again, and reset the environment.
            progress_bar: Show SB3's progress bar.
            minutes: The time to train for, in place of `total_timesteps`.

        Raises:
            GamesenvError: Unless exactly one of `total_timesteps` and `minutes` is given.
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
        """Return the completed fraction of the current `learn` call, from 0 to 1."""
        return 1.0 - self._current_progress_remaining

    def set_progress(self, progress: float) -> None:
        """Move the schedules to this completed fraction of training. It is for loops that call `train` directly."""
        self._current_progress_remaining = 1.0 - progress
        self.exploration_rate = self.exploration_schedule(self._current_progress_remaining)

    def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
        done = num_timesteps / total_timesteps
        if self._timer:
            self._timer.advance(0)
            done = self._timer.share
        self._current_progress_remaining = max(1.0 - done, 0.0)

    def collect_rollouts(self, *args: Any, **kwargs: Any) -> RolloutReturn:
        """Play until the next update is due, and end training if its minutes are over."""
        rollout = super().collect_rollouts(*args, **kwargs)
        out_of_time = self._timer is not None and self.progress >= 1
        return rollout._replace(continue_training=False) if out_of_time else rollout
