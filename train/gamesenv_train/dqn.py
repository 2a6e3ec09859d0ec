"""The DQN recipes: against a fixed opponent, against its own snapshots, and a duel of two."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule

import gamesenv
from gamesenv import Game, GamesenvError, Player
from gamesenv.games.openings import typical_length
from gamesenv_agents import MaskedDQN, SnapshotPool, make_vec_env, runs
from gamesenv_agents.dqn.duel import Duel
from gamesenv_train.monitor import Learner, Monitor, Watcher
from gamesenv_train.settings import DQNSettings

_PASSED_ON = {
    *("double", "dueling", "augment", "batch_size", "buffer_size", "learning_starts", "gamma", "device"),
    *("target_update_interval", "exploration_fraction", "exploration_final_eps"),
}
_LONGEST_OPENING = 12


@dataclass(frozen=True)
class Training:
    """A run that is ready to start: all its input has been checked, and nothing has been written."""

    game: Game
    settings: DQNSettings
    learner: Learner
    player: Player
    """Plays with the learner's weights as they are at that moment."""
    learn: Callable[[Monitor], None]

    def run(self, folder: Path, *, overwrite: bool = False, watcher: Watcher | None = None) -> None:
        """If it is interrupted, the folder holds the weights of that moment."""
        config = self.learner.run_config().model_copy(update={"training": self.settings.model_dump()})
        runs.create(folder, config, self.learner.tensors(), self.learner.counters(), overwrite)
        monitor = Monitor(folder, self.game, self.learner, self.player, watcher)
        try:
            monitor.start()
            self.learn(monitor)
            monitor.finish(self.learner.counters()["steps"])
        except KeyboardInterrupt:
            monitor.save()
            raise
        finally:
            monitor.logger.close()


class _Report(BaseCallback):
    def __init__(self, model: MaskedDQN, monitor: Monitor) -> None:
        super().__init__()
        self._dqn, self._monitor = model, monitor

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        if episodes := self._dqn.ep_info_buffer:
            self.logger.record("rollout/ep_rew_mean", sum(float(episode["r"]) for episode in episodes) / len(episodes))
        self._monitor.update(self._dqn.progress, self._dqn.num_timesteps)


def _keywords(settings: DQNSettings) -> dict[str, Any]:
    try:
        torch.zeros(1, device=settings.device).item()
    except (AssertionError, ImportError, RuntimeError) as error:
        reason = str(error).splitlines()[0][:120]
        raise GamesenvError(f"The device {settings.device!r} cannot be used here: {reason}") from None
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
    # One game first, so that an opponent that cannot play fails before a folder is made.
    gamesenv.evaluate("random", game, env.get_attr("opponent", 0)[0], games=game.num_players)

    def learn(monitor: Monitor) -> None:
        pool = [SnapshotPool(settings.pool_size, settings.snapshot_every)] if self_play else []
        model.set_logger(monitor.logger)
        try:
            model.learn(settings.steps, [_Report(model, monitor), *pool], log_interval=None, minutes=settings.minutes)
        finally:
            env.close()

    return Training(game, settings, model, gamesenv.player(model, game), learn)


def _duel(game: Game, settings: DQNSettings, opening_plies: int) -> Training:
    games = max(settings.envs // 2, 1)  # Each game moves twice a round.
    duel = Duel(game, games=games, opening_plies=opening_plies, seed=settings.seed, **_keywords(settings))

    def learn(monitor: Monitor) -> None:
        def report(steps: int) -> float:
            done = monitor.seconds / (60 * settings.minutes) if settings.minutes else steps / (settings.steps or 1)
            monitor.update(min(done, 1.0), steps)
            return done

        duel.learn(monitor.logger, report)

    return Training(game, settings, duel, duel.player(), learn)


def prepare(game: Game, settings: DQNSettings) -> Training:
    if settings.buffer_size < settings.envs:
        raise GamesenvError(f"buffer_size must be at least envs, {settings.envs}; got {settings.buffer_size}.")
    torch.set_num_threads(settings.threads)
    torch.set_flush_denormal(True)  # Adam's averages for dead units decay into numbers that CPUs are slow at.
    opening_plies = settings.opening_plies
    if opening_plies is None:
        most_of_a_game = min(round(0.6 * typical_length(game)), _LONGEST_OPENING)
        opening_plies = most_of_a_game if settings.opponent == "self" else 0
    settings = settings.model_copy(update={"opening_plies": opening_plies})
    return (_duel if settings.recipe == "duel" else _single)(game, settings, opening_plies)
