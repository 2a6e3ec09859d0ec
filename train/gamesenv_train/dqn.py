"""The DQN recipes: against a fixed opponent, against its own snapshots, and a duel of two."""

from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule

import gamesenv
from gamesenv import Game, GamesenvError
from gamesenv.core.openings import typical_length
from gamesenv_agents import MaskedDQN, SnapshotPool, make_vec_env
from gamesenv_agents.devices import usable_device
from gamesenv_agents.dqn.duel import Duel
from gamesenv_agents.dqn.snapshots import DQNState
from gamesenv_train.monitor import Monitor
from gamesenv_train.settings import DQNSettings
from gamesenv_train.training import Training, try_opponent

_PASSED_ON = {
    *("double", "dueling", "augment", "batch_size", "buffer_size", "learning_starts", "gamma", "device"),
    *("target_update_interval", "exploration_fraction", "exploration_final_eps"),
}
_LONGEST_OPENING = 12


class _Report(BaseCallback):
    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self._monitor = monitor

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        """Here the last update is over and the next step has not begun, so the state is whole."""
        if self.model.num_timesteps > self._monitor.progress.done:
            self._on_training_end()
            self._monitor.update(self._monitor.progress.done)

    def _on_training_end(self) -> None:
        if episodes := self.model.ep_info_buffer:
            self.logger.record("rollout/ep_rew_mean", sum(float(episode["r"]) for episode in episodes) / len(episodes))
        self._monitor.progress.advance(self.model.num_timesteps - self._monitor.progress.done)


def _keywords(settings: DQNSettings) -> dict[str, Any]:
    usable_device(settings.device)
    return {
        **settings.model_dump(include=_PASSED_ON),
        "learning_rate": LinearSchedule(settings.learning_rate, settings.learning_rate / 100, 1.0),
        "policy_kwargs": {"net_arch": settings.layers, "features_extractor_kwargs": {"channels": settings.channels}},
    }


def _single(game: Game, settings: DQNSettings, opening_plies: int) -> Training:
    self_play = settings.opponent == "self"
    opponent = "random" if self_play else settings.opponent
    env = make_vec_env(game, settings.envs, opponent=opponent, opening_plies=opening_plies)
    model = MaskedDQN(env, seed=settings.seed, train_freq=1, **_keywords(settings))
    try_opponent(env.get_attr("opponent", 0)[0], game)
    pool = SnapshotPool(settings.pool_size, settings.snapshot_every, settings.pool_noise) if self_play else None

    def learn(monitor: Monitor) -> None:
        model.set_logger(monitor.logger)
        try:
            model.follow(monitor.progress, [_Report(monitor), pool] if pool else _Report(monitor))
        finally:
            env.close()

    return Training(game, settings, model, DQNState(model, pool), gamesenv.player(model, game), learn)


def _duel(game: Game, settings: DQNSettings, opening_plies: int) -> Training:
    games = max(settings.envs // 2, 1)  # Each game moves twice a round.
    duel = Duel(game, games=games, opening_plies=opening_plies, seed=settings.seed, **_keywords(settings))

    def learn(monitor: Monitor) -> None:
        duel.learn(monitor.logger, monitor.progress, lambda: monitor.update(duel.num_timesteps))

    return Training(game, settings, duel, duel, duel.player(), learn)


def prepare(game: Game, settings: DQNSettings) -> Training:
    if settings.buffer_size < settings.envs:
        raise GamesenvError(f"buffer_size must be at least envs, {settings.envs}; got {settings.buffer_size}.")
    torch.set_num_threads(settings.threads)
    torch.set_flush_denormal(True)  # Adam's averages for dead units decay into numbers that CPUs are slow at.
    opening_plies = settings.opening_plies
    if opening_plies is None and settings.recipe == "duel":
        opening_plies = min(round(0.6 * typical_length(game)), _LONGEST_OPENING)
    elif opening_plies is None:
        # The pool's random moves vary the games already. Long openings would spend the network on
        # positions that its own play never reaches.
        opening_plies = 2 if settings.opponent == "self" else 0
    settings = settings.model_copy(update={"opening_plies": opening_plies})
    return (_duel if settings.recipe == "duel" else _single)(game, settings, opening_plies)
