"""`SavedDQN`: the half of `MaskedDQN` that is saved, loaded and checkpointed without pickle."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import DictReplayBuffer
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.utils import get_system_info

from gamesenv import Game, GamesenvError, Player
from gamesenv.envs.episodes.batch import Batch
from gamesenv_agents import origins
from gamesenv_agents.agent import Agent, refuse_effort
from gamesenv_agents.dqn import description
from gamesenv_agents.dqn.description import StoredNormalizer
from gamesenv_agents.dqn.player import DQNPlayer
from gamesenv_agents.pool import SnapshotPool
from gamesenv_agents.runs import archives, checkpoints, folders
from gamesenv_agents.runs.checkpoints import Checkpoint
from gamesenv_agents.runs.config import GameReference, RunConfig, damaged
from gamesenv_agents.runs.tensor_files import Tensors
from gamesenv_agents.vec import SB3VecEnv, game_of

_BEST_MODEL = "best_model"
"""The name under which SB3's `EvalCallback` saves."""


_COUNTS = ("num_timesteps", "_n_updates", "_n_calls", "_episode_num", "exploration_rate")


def _columns(buffer: DictReplayBuffer) -> list[np.ndarray[Any, Any]]:
    observations = [*buffer.observations.values(), *buffer.next_observations.values()]
    return [*observations, buffer.actions, buffer.rewards, buffer.dones, buffer.timeouts]


class SavedDQN(DQN, Agent):
    stored_normalizer: StoredNormalizer | None = None
    """Of a loaded model that was trained under `VecNormalize`. `gamesenv.player` applies it."""
    trained_under: Sequence[str] = ()
    """The wrappers that changed its observations. `gamesenv.player` cannot apply them, and so refuses the model."""
    _game_reference: GameReference | None = None
    _is_learning = False
    _pool: SnapshotPool | None = None
    """Its opponents, if they are its own earlier selves."""

    def run_config(self) -> RunConfig:
        game = self.policy_kwargs.get("features_of")
        return RunConfig(
            agent="dqn",
            game=self._game_reference,
            model=description.describe(self),
            init_from=self.origin,
            features=game and game.features.version,
        )

    def tensors(self) -> Tensors:
        normalizer = StoredNormalizer.of(self.get_vec_normalize_env()) or self.stored_normalizer
        return {**self.q_net.state_dict(), **(normalizer.tensors() if normalizer else {})}

    def counters(self) -> dict[str, Any]:
        return {"steps": self.num_timesteps, "updates": self._n_updates, "exploration_rate": self.exploration_rate}

    def _batch(self) -> Batch:
        env = None if self.env is None else self.env.unwrapped
        if not isinstance(env, SB3VecEnv):
            raise GamesenvError("A checkpoint holds the games in flight, so it needs an environment from make_vec_env.")
        return env.envs.batch

    def checkpoint(self) -> Checkpoint:
        batch = self._batch()
        checkpoint: Checkpoint = {"model": self.model_checkpoint()}
        if self._pool:
            checkpoint["pool"] = self._pool.checkpoint(batch)
        if games := batch.checkpoint():  # Otherwise new games start after a resume.
            checkpoint |= {"games": games, "rng": batch.rng.bit_generator.state}
        return checkpoint

    def restore(self, checkpoint: Checkpoint) -> None:
        if "model" not in checkpoint:
            self.restore_weights(checkpoint["weights"], checkpoint["counters"])
            return
        batch = self._batch()
        assert self.env is not None
        self.env.reset()
        self.restore_model(checkpoint["model"])
        if self._pool and "pool" in checkpoint:
            self._pool.restore(checkpoint["pool"], batch, self.policy)
        if "games" not in checkpoint:
            return
        batch.restore(checkpoint["games"])
        batch.rng.bit_generator.state = checkpoint["rng"]
        observations, masks = batch.game.simulator.observe(batch.games.rows)
        self._last_obs = {"action_mask": masks, "observation": observations.reshape(-1, *batch.game.observation_shape)}

    def model_checkpoint(self) -> Checkpoint:
        """Of the networks, the optimizer and the replay buffer."""
        buffer = cast(DictReplayBuffer, self.replay_buffer)
        return {
            "policy": checkpoints.network_checkpoint(self.policy, self.policy.optimizer),
            "replay": [buffer.pos, buffer.full, [column[: buffer.size()] for column in _columns(buffer)]],
            "counts": {name: getattr(self, name) for name in _COUNTS},
            "rng": self.rng.bit_generator.state,
            "numpy": np.random.get_state(legacy=False),  # SB3 draws its batches from the global generator.
        }

    def restore_model(self, checkpoint: Checkpoint) -> None:
        checkpoints.restore_network(checkpoint["policy"], self.policy, self.policy.optimizer)
        buffer = cast(DictReplayBuffer, self.replay_buffer)
        buffer.pos, buffer.full, columns = checkpoint["replay"]
        for column, stored in zip(_columns(buffer), columns, strict=True):
            column[: len(stored)] = stored
        for name in _COUNTS:
            setattr(self, name, checkpoint["counts"][name])
        self.rng.bit_generator.state = checkpoint["rng"]
        np.random.set_state(checkpoint["numpy"])

    def restore_weights(self, weights: Checkpoint, counters: Checkpoint) -> None:
        """For a run without a checkpoint. The replay buffer is empty, so learning waits until it has filled again."""
        self.set_weights(checkpoints.to_tensors(weights))
        self.num_timesteps = counters["steps"]
        self._n_updates = counters["updates"]
        self.learning_starts += self.num_timesteps

    def save(self, path: Any, exclude: Any = None, include: Any = None, *, overwrite: bool = False) -> None:
        """Write a run folder, or a zip file if the name ends in ".zip" or `path` is an open file.

        A zip file is replaced, as in SB3, and SB3's callbacks write such files. A run folder that this
        object did not write is replaced only with `overwrite`.
        """
        if include:
            raise GamesenvError("MaskedDQN.save stores the weights and the settings, and cannot include more.")
        if isinstance(path, str | os.PathLike):
            path = Path(path)
            if self._is_learning and path.name == _BEST_MODEL:
                path = path.with_suffix(archives.SUFFIX)
            overwrite |= path.suffix == archives.SUFFIX and path.is_file()
        Agent.save(self, path, overwrite=overwrite)

    def set_weights(self, tensors: Tensors) -> None:
        """Of the online and of the target network."""
        self.q_net.load_state_dict(tensors)
        self.q_net_target.load_state_dict(tensors)

    def _start_from(self, source: Any, stored: description.Stored) -> None:
        """Take over the weights of another run."""
        if stored.spaces != (self.observation_space, self.action_space):
            raise origins.misfit(source, "the spaces", stored.spaces, (self.observation_space, self.action_space))
        try:
            self.set_weights(stored.tensors)
        except RuntimeError as error:
            raise GamesenvError(f"The weights of {source} do not fit this network. {_one_line(error)}") from None

    def set_parameters(self, load_path_or_dict: Any, exact_match: bool = True, device: Any = "auto") -> None:
        """SB3's call. From a saved run it takes the weights, and leaves the optimizer as it is."""
        if isinstance(load_path_or_dict, dict):
            super().set_parameters(load_path_or_dict, exact_match, device)
            return
        run = folders.read(load_path_or_dict)
        self._start_from(run.path, description.read(run, None, self.policy_kwargs))

    @classmethod
    def player_from_run(cls, run: folders.Run, game: Game, effort: Mapping[str, Any]) -> Player:
        refuse_effort(run, effort)
        return DQNPlayer(game, [cls.from_run(run, game=game, device="cpu")])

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
        """The agent that `save` wrote. Loading runs no code.

        Keywords and `custom_objects` replace stored settings, and `seat` picks one network of a duel.
        The environment is always reset before learning goes on.
        """
        if print_system_info:
            get_system_info()
        keywords = description.custom_keywords(custom_objects or {}) | kwargs
        return cls.from_run(folders.read(path), env=env, device=device, **keywords)

    @classmethod
    def from_run(
        cls, run: folders.Run, env: Any = None, *, seat: int | None = None, game: Game | None = None, **kwargs: Any
    ) -> Self:
        """`game` is for a run that does not name its own."""
        own_policy_kwargs = kwargs.pop("policy_kwargs", None)
        stored = description.read(run, seat, own_policy_kwargs)
        keywords = stored.keywords | kwargs
        for name, keyword in description.GAME_KEYWORD_OF.items():
            if env is None and keywords[name]:
                keywords["policy_kwargs"][keyword] = game or run.game()
        model = cls("MultiInputPolicy", env, _init_setup_model=False, **keywords)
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
            model.trained_under = stored.trained_under
        try:
            # Building a network draws its first weights; that must not move the caller's random stream.
            with torch.random.fork_rng(devices=[], enabled=model.seed is None):
                model._setup_model()
            model.set_weights(stored.tensors)
        except GamesenvError:
            raise
        except (RuntimeError, TypeError, ValueError) as error:
            if names := ", ".join(sorted({*kwargs, *(own_policy_kwargs or ())} - {"device"})):
                raise GamesenvError(f"The run {run.path} does not fit the given {names}. {_one_line(error)}") from None
            raise damaged(run.path, f"its weights and settings do not fit together ({error}).") from None
        model.num_timesteps = stored.steps
        model._n_updates = stored.updates
        model.exploration_rate = stored.exploration_rate
        model.stored_normalizer = stored.normalizer
        model.origin = run.config.init_from
        return model


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:300]
