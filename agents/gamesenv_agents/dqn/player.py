"""Makes trained DQNs into a `Player`, which also offers their Q-values for analysis."""

from collections.abc import Sequence

import numpy as np
import torch
from stable_baselines3 import DQN

from gamesenv import Game, State
from gamesenv.core.simulator.rows import Ints, Rows
from gamesenv.players.base import Opinion, RowPlayer
from gamesenv.players.models import ModelPlayer


class DQNPlayer(RowPlayer):
    """A player that takes the greedy action of a DQN. `models` holds one model for all seats, or one for each."""

    def __init__(self, game: Game, models: Sequence[DQN]) -> None:
        super().__init__()
        self.game = game.public
        self.players = [ModelPlayer(game, model) for model in models]

    @property
    def is_deterministic(self) -> bool:
        return True

    def choose_rows(self, rows: Rows) -> Ints:
        chosen = np.zeros(len(rows), np.int64)
        for index, player in enumerate(self.players):
            its_turn = self.game.simulator.movers(rows) % len(self.players) == index
            if its_turn.any():
                chosen[its_turn] = player.choose_rows(rows[its_turn])
        return chosen

    def opinions(self, states: Sequence[State], stop: Ints) -> list[Opinion]:
        return [self._opinion(state) for state in states]

    def _opinion(self, state: State) -> Opinion:
        player = self.players[state.mover % len(self.players)]
        policy = player.model.policy
        observation = {"observation": state.public().observation(), "action_mask": state.action_mask()}
        batch, _ = policy.obs_to_tensor(player.prepare(observation))
        with torch.no_grad():
            q_values = policy.q_net(batch)[0].tolist()
        # A DQN has no values for the other seats, so they share the opposite of its own.
        value = float(np.clip(max(q_values), -1, 1))
        seats = self.game.num_players
        seat_values = tuple(value if seat == state.mover else -value / (seats - 1) for seat in range(seats))
        by_action = {action: q_values[action] for action in state.legal_actions()}
        # Against a fixed opponent, gamma applies only once in each round of moves, so this errs towards fewer mistakes.
        return Opinion(by_action, are_values=True, seat_values=seat_values, discount=float(player.model.gamma))
