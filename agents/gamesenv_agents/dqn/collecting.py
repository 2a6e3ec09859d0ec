"""`CollectingDQN`: the part of `MaskedDQN` that plays the training games and stores their transitions."""

from typing import Any, NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback
from stable_baselines3.common.type_aliases import MaybeCallback, RolloutReturn, TrainFreq, TrainFrequencyUnit
from stable_baselines3.common.utils import obs_as_tensor, should_collect_more_steps
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from gamesenv import GamesenvError
from gamesenv.envs.base import BaseGameEnv
from gamesenv_agents.common.vec_env import SB3VecEnv, no_opponent, self_play_env
from gamesenv_agents.dqn.self_play import ROLLOUT, Step, explore


class _Mark(NamedTuple):
    """A record of an environment's state, which shows whether other code has since stepped or reset it.

    SB3's `evaluate_policy` does that if it is given the training environment.
    """

    infos: list[Any]
    """The info objects that a `VecEnv` replaces on each reset or step. They are compared by identity."""
    states: list[Any]
    """The states of our own games inside a `DummyVecEnv`, which the user can also step directly."""

    @classmethod
    def of(cls, env: VecEnv) -> "_Mark":
        inner = env.unwrapped
        singles = [single.unwrapped for single in inner.envs] if isinstance(inner, DummyVecEnv) else []
        states = [single.game_state for single in singles if isinstance(single, BaseGameEnv)]
        return cls([inner.reset_infos[0], getattr(inner, "buf_infos", [None])[0]], states)

    def still_holds(self, env: VecEnv) -> bool:
        """Return whether `env` has been neither stepped nor reset since this record was made."""
        now = self.of(env)
        return all(old is new for old, new in zip(self.infos, now.infos, strict=True)) and self.states == now.states


def _refuse_evaluation_in_self_play(callback: BaseCallback | None) -> None:
    """Refuse an `EvalCallback` on a self-play environment now, and not at its first evaluation."""
    if callback is None:
        return
    if isinstance(callback, EvalCallback) and (env := self_play_env(callback.eval_env)):
        raise no_opponent(env)
    for child in (*getattr(callback, "callbacks", ()), getattr(callback, "callback", None)):
        if isinstance(child, BaseCallback):
            _refuse_evaluation_in_self_play(child)


class CollectingDQN(DQN):
    """A DQN that chooses only legal actions in its training games.

    Against an opponent, each step goes into the replay buffer. In self-play it goes into `_steps`, and the replay
    buffer is not used.
    """

    rng: np.random.Generator
    _steps: tuple[Step, ...] = ()
    """The consecutive steps of the current self-play rollout."""
    _rollout_is_complete = False
    _mark: _Mark | None = None
    """The record of the environment at the time when it returned `_last_obs`."""

    def _random_legal(self, masks: Any) -> NDArray[np.int64]:
        """Return a uniformly random legal action for each mask. The actions are along the last axis of `masks`."""
        scores = np.where(np.asarray(masks) > 0, self.rng.random(np.shape(masks)), -1)
        return np.asarray(scores.argmax(axis=-1))

    def _sample_action(self, learning_starts: int, action_noise: Any = None, n_envs: int = 1) -> tuple[Any, Any]:
        observation = cast(dict[str, Any], self._last_obs)
        if self.num_timesteps < learning_starts:
            actions = self._random_legal(observation["action_mask"])
        else:
            actions, _ = self.predict(observation)
        return actions, actions

    @torch.no_grad()
    def _current_q_values(self) -> NDArray[np.float32]:
        q_values = self.q_net(obs_as_tensor(cast(dict[str, Any], self._last_obs), self.device))
        return np.asarray(q_values.cpu().numpy())

    def _go_on_from(self, observation: Any) -> None:
        """Start a new rollout from `observation`, which the environment has just given."""
        self._last_obs = observation
        if self._vec_normalize_env is not None:
            self._last_original_obs = self._vec_normalize_env.get_original_obs()
        self._steps = ()
        self._mark = _Mark.of(cast(VecEnv, self.env))

    def _is_in_step_with_env(self) -> bool:
        """Return whether `_last_obs` is still what the environment shows."""
        return self._mark is not None and self._mark.still_holds(cast(VecEnv, self.env))

    def _setup_learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        reset_num_timesteps: bool = True,
        tb_log_name: str = "run",
        progress_bar: bool = False,
    ) -> tuple[int, BaseCallback]:
        if self.env is None:
            raise GamesenvError("This model has no environment to learn in. Pass env= to load, or call set_env.")
        for each in callback if isinstance(callback, list) else [callback]:
            _refuse_evaluation_in_self_play(each if isinstance(each, BaseCallback) else None)
        resets = reset_num_timesteps or self._last_obs is None
        result = super()._setup_learn(total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar)
        if resets:
            self._go_on_from(self._last_obs)
        return result

    def _self_play_step(self, env: VecEnv, games: SB3VecEnv) -> tuple[Step, tuple[Any, ...]]:
        """Move in every game. Return the step to learn from, and what `env.step` returned."""
        observation = cast(dict[str, Any], self._last_obs)
        q_values = self._current_q_values()
        actions = explore(q_values, observation["action_mask"], self.exploration_rate, self.rng)
        movers = games.mover_signs()
        with games.moving_for_both_seats():
            result = env.step(actions)
        _, rewards, dones, _ = result
        signs = np.where(dones, np.float32(0), movers * games.mover_signs())
        return Step(observation, q_values, actions, movers, rewards, signs), result

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        train_freq: TrainFreq,
        replay_buffer: ReplayBuffer,
        action_noise: Any = None,
        learning_starts: int = 0,
        log_interval: int | None = None,
    ) -> RolloutReturn:
        """Play until the next update is due, and keep the steps.

        This is SB3's loop, changed so that `_last_obs` never holds an outdated action mask. A step is kept even if
        a callback stops training at it, and new games start if other code has stepped or reset the environment.
        """
        self.policy.set_training_mode(False)
        if self._rollout_is_complete:
            self._steps = ()
            self._rollout_is_complete = False
        callback.on_rollout_start()
        # The callback may have called set_env.
        env, replay_buffer = cast(VecEnv, self.env), cast(ReplayBuffer, self.replay_buffer)
        if not self._is_in_step_with_env():
            self._go_on_from(env.reset())
        if games := self_play_env(env):  # A rollout that a callback has interrupted is completed first.
            train_freq = TrainFreq(ROLLOUT - len(self._steps), TrainFrequencyUnit.STEP)
        elif env.num_envs > 1 and train_freq.unit == TrainFrequencyUnit.EPISODE:
            raise GamesenvError(f"A train_freq in episodes needs one environment, not {env.num_envs}. Use steps.")

        # Callbacks read these variables by SB3's names, from `locals`.
        num_collected_steps = num_collected_episodes = 0
        continue_training = True
        while continue_training and should_collect_more_steps(train_freq, num_collected_steps, num_collected_episodes):
            self._mark = None  # If this step is not finished, the next rollout starts new games.
            if games:
                step, (new_obs, rewards, dones, infos) = self._self_play_step(env, games)
                actions = buffer_actions = step.actions
            else:
                actions, buffer_actions = self._sample_action(learning_starts, action_noise, env.num_envs)
                new_obs, rewards, dones, infos = env.step(actions)
            mark = _Mark.of(env)
            self.num_timesteps += env.num_envs
            num_collected_steps += 1
            callback.update_locals(locals())
            continue_training = bool(callback.on_step())
            if self.env is not env or self._last_obs is None:  # The callback has called set_env.
                break

            self._update_info_buffer(infos, dones)
            was_moved = not mark.still_holds(env)
            if games:
                self._steps += (step,)
                self._last_obs = new_obs
            elif not (was_moved and self._vec_normalize_env):  # VecNormalize remembers only its latest raw step.
                self._store_transition(replay_buffer, buffer_actions, new_obs, rewards, dones, infos)
            self._mark = mark
            if was_moved:
                self._go_on_from(env.reset())
            self._update_current_progress_remaining(self.num_timesteps, self._total_timesteps)
            self._on_step()
            for _ in range(np.count_nonzero(dones)):
                num_collected_episodes += 1
                self._episode_num += 1
                if log_interval is not None and self._episode_num % log_interval == 0:
                    self.dump_logs()
        if continue_training:
            callback.on_rollout_end()
            self._rollout_is_complete = True
        return RolloutReturn(num_collected_steps * env.num_envs, num_collected_episodes, continue_training)
