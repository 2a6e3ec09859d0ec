"""`SavedDQN`: the part of `MaskedDQN` that saves, loads and checkpoints it without pickle."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import torch
from stable_baselines3.common.buffers import DictReplayBuffer
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.utils import get_system_info
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize

from gamesenv import Game, GamesenvError, Player
from gamesenv.envs.episodes.batch import Batch
from gamesenv_agents.agent import Agent, refuse_effort
from gamesenv_agents.common import origins
from gamesenv_agents.common.snapshot_pool import SnapshotPool
from gamesenv_agents.common.vec_env import SB3VecEnv, game_of, self_play_env
from gamesenv_agents.dqn import description, fitting, replay
from gamesenv_agents.dqn.collecting import CollectingDQN
from gamesenv_agents.dqn.description import StoredNormalizer
from gamesenv_agents.dqn.player import DQNPlayer
from gamesenv_agents.dqn.self_play import Step
from gamesenv_agents.runs import archives, checkpoints, folders
from gamesenv_agents.runs.checkpoints import Checkpoint
from gamesenv_agents.runs.config import GameReference, RunConfig, damaged
from gamesenv_agents.runs.tensor_files import Tensors

_BEST_MODEL = "best_model"
"""The name under which SB3's `EvalCallback` saves."""


_PLAYING_ONLY: dict[str, Any] = {
    "replay_buffer_class": None,
    "replay_buffer_kwargs": None,
    "optimize_memory_usage": False,
}
"""The keywords that load a model without its own kind of replay buffer, which it does not need in order to play."""
_COUNTS = ("num_timesteps", "_n_updates", "_n_calls", "_episode_num", "exploration_rate")


def _columns(buffer: DictReplayBuffer) -> list[np.ndarray[Any, Any]]:
    observations = [*buffer.observations.values(), *buffer.next_observations.values()]
    return [*observations, buffer.actions, buffer.rewards, buffer.dones, buffer.timeouts]


class SavedDQN(CollectingDQN, Agent):
    """A DQN that is stored as a run folder, and whose whole training state can be checkpointed."""

    stored_normalizer: StoredNormalizer | None = None
    """The `VecNormalize` statistics that a loaded model was trained with, if any. `gamesenv.player` applies them."""
    trained_under: Sequence[str] = ()
    """The names of the wrappers that changed the observations in training.

    `gamesenv.player` cannot apply them, and so refuses a model that has any.
    """
    _game_reference: GameReference | None = None
    _is_learning = False
    _pool: SnapshotPool | None = None
    """The pool of the model's earlier snapshots, if it trains against them."""

    def run_config(self) -> RunConfig:
        game = self.policy_kwargs.get("features_of")
        return RunConfig(
            agent="dqn",
            game=self._game_reference,
            model=description.describe(self),
            init_from=self.origin,
            features=game and game.features.version,
        )

    def _statistics(self) -> StoredNormalizer | None:
        """Return the statistics by which the network's observations are normalized, if they are."""
        return StoredNormalizer.of(self.get_vec_normalize_env()) or self.stored_normalizer

    def _expect_observations(
        self, env: VecEnv | None, trained_under: Sequence[str], statistics: StoredNormalizer | None, steps: int
    ) -> None:
        """Prepare for weights that were trained for `steps` steps under these wrappers and statistics.

        An environment that lacks such a wrapper is refused, and a new `VecNormalize` receives the statistics.
        """
        if env is None:
            self.trained_under = trained_under
        else:
            fitting.check_wrappers(env, trained_under, statistics)
            if statistics and (normalizer := unwrap_vec_normalize(env)):
                statistics.give_to(normalizer, steps)
        self.stored_normalizer = statistics

    def tensors(self) -> Tensors:
        normalizer = self._statistics()
        return {**self.q_net.state_dict(), **(normalizer.tensors() if normalizer else {})}

    def counters(self) -> dict[str, Any]:
        return {"steps": self.num_timesteps, "updates": self._n_updates, "exploration_rate": self.exploration_rate}

    def _batch(self) -> Batch:
        """Return the environment's batch of games. Refuse an environment whose state cannot be checkpointed."""
        env = None if self.env is None else self.env.unwrapped
        if not isinstance(env, SB3VecEnv):
            raise GamesenvError("A checkpoint holds the games in flight, so it needs an environment from make_vec_env.")
        if self.get_vec_normalize_env():
            raise GamesenvError("A checkpoint cannot hold the state of VecNormalize. Use save and save_replay_buffer.")
        return env.envs.batch

    def checkpoint(self) -> Checkpoint:
        batch = self._batch()
        checkpoint: Checkpoint = {"model": self.model_checkpoint()}
        if self._pool:
            checkpoint["pool"] = self._pool.checkpoint(batch)
        if games := batch.checkpoint():  # Otherwise new games start after a resume.
            checkpoint |= {"games": games, "rng": batch.rng.bit_generator.state}
            if self._steps and not self._rollout_is_complete and self._is_in_step_with_env():
                checkpoint["steps"] = [list(step) for step in self._steps]
        return checkpoint

    def restore(self, checkpoint: Checkpoint) -> None:
        if "model" not in checkpoint:
            self.restore_weights(checkpoint["weights"], checkpoint["counters"])
            return
        batch = self._batch()
        assert self.env is not None
        self.env.reset()
        self._mark = None
        self.restore_model(checkpoint["model"])
        if self._pool and "pool" in checkpoint:
            self._pool.restore(checkpoint["pool"], batch, self.policy)
        if "games" not in checkpoint:
            return
        batch.restore(checkpoint["games"])
        batch.rng.bit_generator.state = checkpoint["rng"]
        observations, masks = batch.game.simulator.observe(batch.games.rows)
        self._go_on_from({"action_mask": masks, "observation": observations.reshape(-1, *batch.game.observation_shape)})
        self._steps = tuple(Step(*step) for step in checkpoint.get("steps", ()))
        self._rollout_is_complete = False

    def model_checkpoint(self) -> Checkpoint:
        """Return the checkpoint of the networks, the optimizer and the replay buffer, without the environment."""
        buffer = cast(DictReplayBuffer | None, self.replay_buffer)
        return {
            "policy": checkpoints.network_checkpoint(self.policy, self.policy.optimizer),
            "replay": None
            if buffer is None
            else [buffer.pos, buffer.full, [column[: buffer.size()] for column in _columns(buffer)]],
            "counts": {name: getattr(self, name) for name in _COUNTS},
            "rng": self.rng.bit_generator.state,
            "numpy": np.random.get_state(legacy=False),  # SB3 draws its batches from the global generator.
        }

    def restore_model(self, checkpoint: Checkpoint) -> None:
        """Restore the networks, the optimizer, the replay buffer and the counters from a `model_checkpoint`."""
        checkpoints.restore_network(checkpoint["policy"], self.policy, self.policy.optimizer)
        buffer = cast(DictReplayBuffer | None, self.replay_buffer)
        if buffer is not None and checkpoint["replay"]:
            buffer.pos, buffer.full, columns = checkpoint["replay"]
            for column, stored in zip(_columns(buffer), columns, strict=True):
                column[: len(stored)] = stored
        for name in _COUNTS:
            setattr(self, name, checkpoint["counts"][name])
        self.rng.bit_generator.state = checkpoint["rng"]
        np.random.set_state(checkpoint["numpy"])

    def restore_weights(self, weights: Checkpoint, counters: Checkpoint) -> None:
        """Restore only the weights and the counters, for a run that has no checkpoint.

        The replay buffer is empty, so updates wait for another `learning_starts` steps.
        """
        self.set_weights(checkpoints.to_tensors(weights))
        self.num_timesteps = counters["steps"]
        self._n_updates = counters["updates"]
        self.learning_starts += self.num_timesteps

    def save(self, path: Any, exclude: Any = None, include: Any = None, *, overwrite: bool = False) -> None:
        """Write a run folder, or a zip file if the name ends in ".zip" or `path` is an open file.

        Args:
            path: The folder or file to write. An existing zip file is replaced, as in SB3, whose callbacks write such
                files.
            exclude: SB3's argument, which is ignored.
            include: SB3's argument, which must be empty.
            overwrite: Replace a run folder that this object did not write.

        Raises:
            GamesenvError: If `include` is given, or `path` holds something that may not be replaced.
        """
        if include:
            raise GamesenvError("MaskedDQN.save stores the weights and the settings, and cannot include more.")
        if isinstance(path, str | os.PathLike):
            path = Path(path)
            if self._is_learning and path.name == _BEST_MODEL:
                path = path.with_suffix(archives.SUFFIX)
            overwrite |= path.suffix == archives.SUFFIX and path.is_file()
        Agent.save(self, path, overwrite=overwrite)

    def save_replay_buffer(self, path: Any) -> None:
        """Write the replay buffer in SB3's format. A model that has only played itself has none."""
        if self.replay_buffer is None:
            raise GamesenvError("Self-play uses no replay buffer, so there is none to save. `save` alone is enough.")
        super().save_replay_buffer(path)

    def load_replay_buffer(self, path: Any, truncate_last_traj: bool = True) -> None:
        """Replace the replay buffer and its settings with those of a saved one. Loading runs no code."""
        if self_play_env(self.env):
            raise GamesenvError(
                f"Self-play uses no replay buffer, so it cannot learn from {path}. "
                "First give the model an opponent, with set_env(make_vec_env(...))."
            )
        buffer = replay.read_buffer(path, self)
        if type(buffer) is not self.replay_buffer_class:
            self.replay_buffer_class = type(buffer)
            self.replay_buffer_kwargs = {}
        if buffer.handle_timeout_termination != self.replay_buffer_kwargs.get("handle_timeout_termination", True):
            self.replay_buffer_kwargs = self.replay_buffer_kwargs | {
                "handle_timeout_termination": buffer.handle_timeout_termination
            }
        if self.buffer_size // buffer.n_envs != buffer.buffer_size:
            self.buffer_size = buffer.buffer_size * buffer.n_envs
        self.replay_buffer = buffer

    def set_weights(self, tensors: Tensors) -> None:
        """Set the weights of both the online and the target network."""
        self.q_net.load_state_dict(tensors)
        self.q_net_target.load_state_dict(tensors)
        self._steps = ()  # The rollout so far holds Q-values from the old weights.

    def _start_from(self, source: Any, stored: description.Stored) -> None:
        """Take over the weights of another run, if they were trained on this model's observations."""
        if stored.spaces != (self.observation_space, self.action_space):
            raise origins.misfit(source, "the spaces", stored.spaces, (self.observation_space, self.action_space))
        if self.env is not None:
            fitting.check_wrappers(self.env, stored.trained_under, stored.normalizer)
        try:
            self.set_weights(stored.tensors)
        except RuntimeError as error:
            raise GamesenvError(f"The weights of {source} do not fit this network. {_one_line(error)}") from None
        self._expect_observations(self.env, stored.trained_under, stored.normalizer, stored.steps)

    def set_parameters(self, load_path_or_dict: Any, exact_match: bool = True, device: Any = "auto") -> None:
        """Load parameters from a dict, as SB3 does, or load only the weights from the path of a saved run."""
        if isinstance(load_path_or_dict, dict):
            super().set_parameters(load_path_or_dict, exact_match, device)
            return
        run = folders.read(load_path_or_dict)
        self._start_from(run.path, description.read(run, None, self.policy_kwargs))

    @classmethod
    def player_from_run(cls, run: folders.Run, game: Game, effort: Mapping[str, Any]) -> Player:
        refuse_effort(run, effort)
        return DQNPlayer(game, [cls.from_run(run, game=game, device="cpu", **_PLAYING_ONLY)])

    @classmethod
    def load(
        cls,
        path: Any,
        env: GymEnv | None = None,
        device: Any = "cpu",
        custom_objects: dict[str, Any] | None = None,
        print_system_info: bool = False,
        force_reset: bool = True,
        **kwargs: Any,
    ) -> Self:
        """Return the model that `save` wrote. Loading runs no code.

        Args:
            path: A run folder, a zip file, or an open zip file.
            env: The environment for further training. A model can play without one.
            device: The torch device for the networks.
            custom_objects: Values that replace stored settings, as in SB3.
            print_system_info: Print SB3's description of this system.
            force_reset: SB3's argument, which is ignored. The environment is always reset before learning goes on.
            **kwargs: Keywords that replace stored settings. `seat` selects one network of a duel.

        Raises:
            GamesenvError: If the run is damaged, does not fit `env` or the keywords, or needs code that was not given.
        """
        if print_system_info:
            get_system_info()
        keywords = description.custom_keywords(custom_objects or {}) | kwargs
        return cls.from_run(folders.read(path), env=env, device=device, **keywords)

    @classmethod
    def from_run(
        cls, run: folders.Run, env: Any = None, *, seat: int | None = None, game: Game | None = None, **kwargs: Any
    ) -> Self:
        """Return the model of a run that has been read, as `load` does. Give `game` if the run names none."""
        if "policy_class" not in kwargs:
            description.check_needs_no_policy_class(run)
        policy = kwargs.pop("policy_class", "MultiInputPolicy")
        own_policy_kwargs = kwargs.pop("policy_kwargs", None)
        stored = description.read(run, seat, own_policy_kwargs, set(description.OPTIONAL_SETTINGS) - kwargs.keys())
        keywords = stored.keywords | kwargs
        for name, keyword in description.GAME_KEYWORD_OF.items():
            if env is None and keywords[name]:
                keywords["policy_kwargs"][keyword] = game or run.game()
        model = cls(policy, env, _init_setup_model=False, **keywords)
        if game := game_of(model.env):
            run.check_game(game)
        if env is not None and (model.observation_space, model.action_space) != stored.spaces:
            raise GamesenvError(
                f"The run {run.path} was trained on the spaces {stored.spaces}, not this environment's "
                f"{model.observation_space, model.action_space}. Give it the game and the wrappers that it had."
            )
        if env is None:
            model.observation_space, model.action_space = stored.spaces
            model.n_envs = 1
            model._game_reference = run.config.game
        try:
            # Building a network draws its first weights; that must not move the caller's random stream.
            with torch.random.fork_rng(devices=[], enabled=model.seed is None):
                model._setup_model()
            model.set_weights(stored.tensors)
        except GamesenvError:
            raise
        except (RuntimeError, TypeError, ValueError) as error:
            given = {name for name, value in kwargs.items() if value or name not in _PLAYING_ONLY}
            if names := ", ".join(sorted({*given, *(own_policy_kwargs or ())} - {"device"})):
                raise GamesenvError(f"The run {run.path} does not fit the given {names}. {_one_line(error)}") from None
            raise damaged(run.path, f"its weights and settings do not fit together ({error}).") from None
        model.num_timesteps = stored.steps
        model._n_updates = stored.updates
        model.exploration_rate = stored.exploration_rate
        model._expect_observations(model.env, stored.trained_under, stored.normalizer, stored.steps)
        model.origin = run.config.init_from
        return model


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:300]
