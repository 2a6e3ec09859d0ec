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
from gamesenv.core.openings import random_opening
from gamesenv.players.run_config import RunConfig
from gamesenv_agents import runs
from gamesenv_agents.agent import Agent
from gamesenv_agents.checkpoints import Snapshot
from gamesenv_agents.dqn import snapshots, storage
from gamesenv_agents.dqn.model import MaskedDQN
from gamesenv_agents.dqn.player import DQNPlayer
from gamesenv_agents.dqn.settings import DQNRunSettings
from gamesenv_agents.dqn.training import filled_in, model_keywords
from gamesenv_agents.files import Tensors
from gamesenv_agents.progress import Progress
from gamesenv_agents.vec import make_vec_env

_SEATS = range(2)


def _store(
    buffer: DictReplayBuffer, game: Game, before: Sequence[State], actions: Sequence[int], after: Sequence[State]
) -> None:
    """Add many transitions at once, where SB3's `add` takes one for each environment."""
    seat = before[0].mover
    slots = (buffer.pos + np.arange(len(before))) % buffer.buffer_size
    for stored, states in ((buffer.observations, before), (buffer.next_observations, after)):
        observations, masks = game.observe(states)
        stored["observation"][slots, 0] = observations
        stored["action_mask"][slots, 0] = masks
    buffer.actions[slots, 0, 0] = actions
    buffer.rewards[slots, 0] = [state.returns[seat] for state in after]
    buffer.dones[slots, 0] = [state.done for state in after]
    buffer.full |= buffer.pos + len(before) >= buffer.buffer_size
    buffer.pos = (buffer.pos + len(before)) % buffer.buffer_size


class Duel(Agent):
    """It plays `games` games side by side, each from a random opening of up to `opening_plies`."""

    def __init__(
        self, game: Game, models: Sequence[MaskedDQN], *, games: int = 1, opening_plies: int = 0, seed: int = 0
    ) -> None:
        super().__init__(seed)
        self.game = game
        self.models = models
        self.num_timesteps = 0
        """Positions visited, by both seats together."""
        self._player = DQNPlayer(game, models)
        self._opening_plies = opening_plies
        self._games_rng = np.random.default_rng(seed)
        self._states = [self._new_game() for _ in range(games)]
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
            models[1].set_weights(storage.read(runs.read(settings.init_from), 1, None).tensors)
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

    def _new_game(self) -> State:
        rng = self._games_rng
        plies = int(rng.integers(self._opening_plies + 1))
        return random_opening(self.game.new(rng), plies, rng)

    def _store_every_move(self, model: MaskedDQN, states: Sequence[State]) -> None:
        before = [state for state in states for _ in state.legal_actions()]
        actions = [action for state in states for action in state.legal_actions()]
        moved = [state.play(action) for state, action in zip(before, actions, strict=True)]
        seat = states[0].mover
        while waiting := [index for index, state in enumerate(moved) if not state.done and state.mover != seat]:
            for index, reply in zip(waiting, self._player.act_batch([moved[index] for index in waiting]), strict=True):
                moved[index] = moved[index].play(reply)
        _store(cast(DictReplayBuffer, model.replay_buffer), self.game, before, actions, moved)

    def _visit(self, seat: int) -> None:
        """Move in every game in which it is this seat's turn."""
        indices = [index for index, state in enumerate(self._states) if state.mover == seat]
        if not indices:
            return
        model = self.models[seat]
        states = [self._states[index] for index in indices]
        self._store_every_move(model, states)
        observations, masks = self.game.observe(states)
        actions, _ = model.predict({"observation": observations, "action_mask": masks})
        for index, state, action in zip(indices, states, actions.tolist(), strict=True):
            moved = state.play(action)
            self._states[index] = self._new_game() if moved.done else moved
        model.num_timesteps += len(states)
        self.num_timesteps += len(states)

    def learn(self, steps: int | None = None, *, minutes: float | None = None) -> Self:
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

    def snapshot(self) -> Snapshot:
        return {
            "models": [snapshots.model_snapshot(model, model.rng) for model in self.models],
            "rows": self.game.stack(self._states) if self.game.compiled else None,
            "rng": self._games_rng.bit_generator.state,
            "counts": [self.num_timesteps, self._targets_updated_at],
        }

    def restore(self, snapshot: Snapshot) -> None:
        if "models" not in snapshot:
            for seat, model in enumerate(self.models):
                snapshots.restore_weights(storage.of_seat(snapshot["weights"], seat), snapshot["counters"], model)
            self.num_timesteps = snapshot["counters"]["steps"]
            return
        for stored, model in zip(snapshot["models"], self.models, strict=True):
            snapshots.restore_model(stored, model, model.rng)
        if self.game.compiled:
            self._states = [State(self.game, row) for row in self.game.checked_rows(snapshot["rows"])]
        self._games_rng.bit_generator.state = snapshot["rng"]
        self.num_timesteps, self._targets_updated_at = snapshot["counts"]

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
    def from_run(cls, run: runs.Run, env: Any = None, **keywords: Any) -> Self:
        """`env` is the `Game`, and `keywords` go to each `MaskedDQN`."""
        models = [MaskedDQN.from_run(run, seat=seat, **{"device": "cpu", **keywords}) for seat in _SEATS]
        duel = cls(run.game() if env is None else env, models)
        duel.num_timesteps = models[0].num_timesteps
        return duel
