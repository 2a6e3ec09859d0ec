"""Two DQNs, one a seat, that learn against each other.

In each position that a DQN visits, every legal move is tried and answered by the other DQN, and all
those outcomes go into its replay buffer. The game then goes on along one of them.
"""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from stable_baselines3.common.buffers import DictReplayBuffer
from stable_baselines3.common.logger import Logger

import gamesenv
from gamesenv import Game, GamesenvError, Player, State
from gamesenv.core.openings import random_opening
from gamesenv_agents import runs
from gamesenv_agents.checkpoints import Snapshot
from gamesenv_agents.dqn import snapshots
from gamesenv_agents.dqn.model import MaskedDQN
from gamesenv_agents.files import Tensors
from gamesenv_agents.players import DQNPlayer
from gamesenv_agents.progress import Progress
from gamesenv_agents.vec import make_vec_env


def _store(
    buffer: DictReplayBuffer, game: Game, before: Sequence[State], actions: Sequence[int], after: Sequence[State]
) -> None:
    """Many transitions at once, where SB3's `add` takes one for each environment."""
    seat = before[0].mover
    slots = (buffer.pos + np.arange(len(before))) % buffer.buffer_size
    for stored, states in ((buffer.observations, before), (buffer.next_observations, after)):
        stored["observation"][slots, 0], stored["action_mask"][slots, 0] = game.observe(states)
    buffer.actions[slots, 0, 0] = actions
    buffer.rewards[slots, 0] = [state.returns[seat] for state in after]
    buffer.dones[slots, 0] = [state.done for state in after]
    buffer.full |= buffer.pos + len(before) >= buffer.buffer_size
    buffer.pos = (buffer.pos + len(before)) % buffer.buffer_size


class Duel(runs.Learner):
    def __init__(self, game: Game, *, games: int, opening_plies: int, seed: int, **keywords: Any) -> None:
        """Plays `games` side by side. `keywords` go to each `MaskedDQN`."""
        if game.num_players != 2:
            raise GamesenvError(f"A duel needs a game for two players; {game} has {game.num_players}.")
        self.game = game
        self._opening_plies = opening_plies
        self.models = [MaskedDQN(make_vec_env(game, 1), seed=(seed + seat) % 2**32, **keywords) for seat in range(2)]
        self._players = [gamesenv.player(model, game) for model in self.models]
        self._rng = np.random.default_rng(seed)
        self._states = [self._new_game() for _ in range(games)]
        self._synced_at = 0
        self.num_timesteps = 0
        """Positions visited, by both seats together."""

    def player(self) -> Player:
        return DQNPlayer(self.game, self.models)

    def _new_game(self) -> State:
        plies = int(self._rng.integers(self._opening_plies + 1))
        return random_opening(self.game.new(self._rng), plies, self._rng)

    def _visit(self, seat: int) -> None:
        """Move on every game in which it is this seat's turn."""
        indices = [index for index, state in enumerate(self._states) if state.mover == seat]
        if not indices:
            return
        model = self.models[seat]
        states = [self._states[index] for index in indices]
        before = [state for state in states for _ in state.legal_actions()]
        actions = [action for state in states for action in state.legal_actions()]
        after = [state.play(action) for state, action in zip(before, actions, strict=True)]
        replies = iter(self._players[1 - seat].act_batch([state for state in after if not state.done]))
        answered = [state if state.done else state.play(next(replies)) for state in after]
        _store(cast(DictReplayBuffer, model.replay_buffer), self.game, before, actions, answered)
        boards, masks = self.game.observe(states)
        chosen, _ = model.predict({"observation": boards, "action_mask": masks})
        for index, state, action in zip(indices, states, chosen.tolist(), strict=True):
            played = state.play(action)
            self._states[index] = self._new_game() if played.done else played
        model.num_timesteps += len(states)
        self.num_timesteps += len(states)

    def learn(self, logger: Logger, progress: Progress, after_round: Callable[[], None]) -> None:
        for model in self.models:
            model.set_logger(logger)
        while progress.share < 1:
            for seat, model in enumerate(self.models):
                model.set_progress(progress.share)
                self._visit(seat)
                if cast(DictReplayBuffer, model.replay_buffer).size() and self.num_timesteps > model.learning_starts:
                    model.train(model.gradient_steps, model.batch_size)
            if self.num_timesteps - self._synced_at >= self.models[0].target_update_interval:
                self._synced_at = self.num_timesteps
                for model in self.models:
                    model.q_net_target.load_state_dict(model.q_net.state_dict())
            logger.record("rollout/exploration_rate", self.models[0].exploration_rate)
            progress.advance(self.num_timesteps - progress.done)
            after_round()

    def run_config(self) -> runs.RunConfig:
        return self.models[0].run_config().model_copy(update={"agent": "dqn-duel"})

    def tensors(self) -> Tensors:
        return {
            f"seat{seat}.{name}": tensor
            for seat, model in enumerate(self.models)
            for name, tensor in model.tensors().items()
        }

    def counters(self) -> dict[str, Any]:
        return {**self.models[0].counters(), "steps": self.num_timesteps}

    def snapshot(self) -> Snapshot:
        return {
            "models": [snapshots.of_model(model) for model in self.models],
            "rows": self.game.stack(self._states),
            "rng": self._rng.bit_generator.state,
            "counts": [self.num_timesteps, self._synced_at],
        }

    def restore(self, snapshot: Snapshot) -> None:
        if "models" not in snapshot:
            for seat, model in enumerate(self.models):
                prefix = f"seat{seat}."
                weights = snapshot["weights"]
                own = {name.removeprefix(prefix): weights[name] for name in weights if name.startswith(prefix)}
                snapshots.weights_into_model(own, snapshot["counters"], model)
            self.num_timesteps = snapshot["counters"]["steps"]
            return
        for stored, model in zip(snapshot["models"], self.models, strict=True):
            snapshots.into_model(stored, model)
        rows = self.game.checked_rows(snapshot["rows"])
        self._states = [State(self.game, row) for row in rows]
        self._rng.bit_generator.state = snapshot["rng"]
        self.num_timesteps, self._synced_at = snapshot["counts"]
