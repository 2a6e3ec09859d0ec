"""Two DQNs, one for each seat, that learn against each other.

In each position that a DQN visits, every legal move is tried and answered by the other DQN, and all
those outcomes go into its replay buffer. The game then goes on along one of them.
"""

from collections.abc import Callable, Sequence
from typing import Any, Self, cast

import numpy as np
import torch
from stable_baselines3.common.buffers import DictReplayBuffer
from stable_baselines3.common.logger import Logger

from gamesenv import Game, GamesenvError, Player, State
from gamesenv.arena.matches import NOBODY, Boards, run_games
from gamesenv.core.simulator.rows import Ints, Mask, Rows
from gamesenv_agents.agent import Agent
from gamesenv_agents.common.progress import Progress
from gamesenv_agents.common.vec_env import make_vec_env
from gamesenv_agents.dqn import description
from gamesenv_agents.dqn.model import MaskedDQN
from gamesenv_agents.dqn.player import DQNPlayer
from gamesenv_agents.dqn.settings import DQNRunSettings
from gamesenv_agents.dqn.training import filled_in, model_keywords
from gamesenv_agents.runs import folders
from gamesenv_agents.runs.checkpoints import Checkpoint
from gamesenv_agents.runs.config import RunConfig
from gamesenv_agents.runs.tensor_files import Tensors

_SEATS = range(2)


def _store(buffer: DictReplayBuffer, game: Game, seat: int, before: Rows, actions: Ints, after: Rows) -> None:
    """Add many transitions of one seat to a replay buffer at once. SB3's `add` takes only one per environment."""
    slots = (buffer.pos + np.arange(len(before))) % buffer.buffer_size
    for stored, rows in ((buffer.observations, before), (buffer.next_observations, after)):
        observations, stored["action_mask"][slots, 0] = game.simulator.observe(rows)
        stored["observation"][slots, 0] = observations.reshape(-1, *game.observation_shape)
    status = game.simulator.status(after)
    buffer.actions[slots, 0, 0] = actions
    buffer.rewards[slots, 0] = status.returns[:, seat]
    buffer.dones[slots, 0] = status.done
    buffer.full |= buffer.pos + len(before) >= buffer.buffer_size
    buffer.pos = (buffer.pos + len(before)) % buffer.buffer_size


class Duel(Agent):
    """An agent with a DQN for each of two seats, which learn by playing each other.

    Args:
        game: A two-player game.
        models: The DQN of each seat.
        games: The number of training games to play side by side.
        opening_plies: The largest number of random moves with which a training game starts.
        seed: The random seed of the training games.
    """

    def __init__(
        self, game: Game, models: Sequence[MaskedDQN], *, games: int = 1, opening_plies: int = 0, seed: int = 0
    ) -> None:
        super().__init__(seed)
        self.game = game
        self.models = models
        self.num_timesteps = 0
        """The number of positions visited in training, by both seats together."""
        self._player = DQNPlayer(game, models)
        self._opening_plies = opening_plies
        self._games_rng = np.random.default_rng(seed)
        self._boards = Boards(game, self._new_games(games))
        self._targets_updated_at = 0

    @classmethod
    def from_settings(cls, game: Game, settings: DQNRunSettings) -> Self:
        if game.num_players != 2:
            raise GamesenvError(f"A duel needs a game for two players; {game} has {game.num_players}.")
        settings = filled_in(settings, game)
        torch.set_num_threads(settings.threads)
        keywords = model_keywords(settings)
        models = [MaskedDQN(make_vec_env(game, 1), seed=settings.seed + seat, **keywords) for seat in _SEATS]
        if settings.init_from is not None:
            models[1].set_weights(description.read(folders.read(settings.init_from), 1, None).tensors)
        games = max(settings.envs // 2, 1)  # Each game moves twice a round.
        duel = cls(game, models, games=games, opening_plies=settings.opening_plies or 0, seed=settings.seed)
        duel.run_settings = settings
        return duel

    # Playing.

    def for_game(self, game: Game) -> Player:
        return self._player.for_game(game)

    def act(self, state: State) -> int:
        return self._player.act(state)

    # Learning.

    def _new_games(self, count: int) -> Rows:
        plies = self._games_rng.integers(self._opening_plies + 1, size=count)
        return self.game.simulator.openings(plies, self._games_rng)

    def _store_every_move(self, seat: int, rows: Rows, masks: Mask) -> None:
        """Try each legal move in the positions `rows`, let the other DQN reply, and store those transitions."""
        positions, actions = np.nonzero(masks)
        actions = np.ascontiguousarray(actions)
        tried = Boards(self.game, rows[positions])
        tried.play(np.arange(len(actions)), actions)
        seating = np.tile([NOBODY if each == seat else each for each in _SEATS], (len(actions), 1))
        run_games(tried, seating, lambda _, indices: tried.ask(self._player, indices, self.rng))
        buffer = cast(DictReplayBuffer, self.models[seat].replay_buffer)
        _store(buffer, self.game, seat, rows[positions], actions, tried.rows)

    def _visit(self, seat: int) -> None:
        """Move in every game in which it is this seat's turn."""
        simulator = self.game.simulator
        rows = self._boards.rows
        indices = np.flatnonzero(simulator.movers(rows) == seat)
        if len(indices) == 0:
            return
        model = self.models[seat]
        observations, masks = simulator.observe(rows[indices])
        self._store_every_move(seat, rows[indices], masks)
        boards = observations.reshape(-1, *self.game.observation_shape)
        self._boards.play(indices, model.predict({"observation": boards, "action_mask": masks})[0])
        ended = simulator.done(rows)
        for first_seats_return in simulator.status(rows[ended]).returns[:, 0].tolist():
            model.logger.record_mean("duel/first_seat_return", first_seats_return)
        rows[ended] = self._new_games(int(ended.sum()))
        model.num_timesteps += len(indices)
        self.num_timesteps += len(indices)

    def learn(self, steps: int | None = None, *, minutes: float | None = None) -> Self:
        """Train until both seats together have visited `steps` more positions, or for `minutes`. Return the duel."""
        progress = Progress("steps", steps, minutes)
        self.learn_on_schedule(progress, Logger(None, []), after_round=lambda: None)
        return self

    def learn_on_schedule(self, progress: Progress, logger: Logger, after_round: Callable[[], None]) -> None:
        for model in self.models:
            model.set_logger(logger)
        while progress.share < 1:
            steps_before = self.num_timesteps
            for seat, model in enumerate(self.models):
                model.set_progress(progress.share)
                self._visit(seat)
                has_transitions = cast(DictReplayBuffer, model.replay_buffer).size() > 0
                if has_transitions and self.num_timesteps > model.learning_starts:
                    model.train(model.gradient_steps, model.batch_size)
            if self.num_timesteps - self._targets_updated_at >= self.models[0].target_update_interval:
                self._targets_updated_at = self.num_timesteps
                for model in self.models:
                    model.q_net_target.load_state_dict(model.q_net.state_dict())
            logger.record("rollout/exploration_rate", self.models[0].exploration_rate)
            progress.advance(self.num_timesteps - steps_before)
            after_round()

    # Storing.

    def checkpoint(self) -> Checkpoint:
        return {
            "models": [model.model_checkpoint() for model in self.models],
            "rows": self.game.simulator.stored(self._boards.rows),
            "rng": self._games_rng.bit_generator.state,
            "counts": [self.num_timesteps, self._targets_updated_at],
        }

    def restore(self, checkpoint: Checkpoint) -> None:
        if "models" not in checkpoint:
            for seat, model in enumerate(self.models):
                model.restore_weights(description.of_seat(checkpoint["weights"], seat), checkpoint["counters"])
            self.num_timesteps = checkpoint["counters"]["steps"]
            return
        for stored, model in zip(checkpoint["models"], self.models, strict=True):
            model.restore_model(stored)
        if checkpoint["rows"] is not None:
            self._boards = Boards(self.game, self.game.simulator.checked(checkpoint["rows"]).copy())
        self._games_rng.bit_generator.state = checkpoint["rng"]
        self.num_timesteps, self._targets_updated_at = checkpoint["counts"]

    def run_config(self) -> RunConfig:
        return self.models[0].run_config().model_copy(update={"agent": "dqn-duel"})

    def tensors(self) -> Tensors:
        return {
            f"seat{seat}.{name}": tensor
            for seat, model in enumerate(self.models)
            for name, tensor in model.tensors().items()
        }

    def counters(self) -> dict[str, Any]:
        return {**self.models[0].counters(), "steps": self.num_timesteps}

    @classmethod
    def from_run(cls, run: folders.Run, env: Any = None, **keywords: Any) -> Self:
        """Return the duel that a run holds. `env` is the `Game`, and `keywords` go to each `MaskedDQN`."""
        models = [MaskedDQN.from_run(run, seat=seat, game=env, **{"device": "cpu", **keywords}) for seat in _SEATS]
        duel = cls(run.game() if env is None else env, models)
        duel.num_timesteps = models[0].num_timesteps
        return duel
