"""A run folder as a `Player`. The suite reaches this through the entry point `gamesenv.agents`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from gamesenv import Game, GamesenvError, Player, State
from gamesenv.core.rows import MOVER, Ints, Rows
from gamesenv.players.adapters import ModelPlayer
from gamesenv.players.base import Opinion, RowPlayer
from gamesenv_agents import runs
from gamesenv_agents.alphazero.agent import SIMULATIONS, AlphaZero
from gamesenv_agents.dqn.model import MaskedDQN
from gamesenv_agents.genetic.agent import Genetic


class DQNPlayer(RowPlayer):
    """One model for all seats, or one for each."""

    def __init__(self, game: Game, models: Sequence[MaskedDQN]) -> None:
        super().__init__()
        self.game = game.public
        self.players = [ModelPlayer(game, model) for model in models]

    def choose_rows(self, rows: Rows) -> Ints:
        chosen = np.zeros(len(rows), np.int64)
        for seat, player in enumerate(self.players):
            if (theirs := rows[:, MOVER] % len(self.players) == seat).any():
                chosen[theirs] = player.choose_rows(rows[theirs])
        return chosen

    def opinions(self, states: Sequence[State], stop: Ints) -> list[Opinion]:
        """Its Q-values. It has none for the other seats, so they share the opposite of its own."""
        opinions = []
        for state in states:
            policy = self.players[state.mover % len(self.players)].model.policy
            seen = {"observation": state.public().observation(), "action_mask": state.action_mask()}
            with torch.no_grad():
                values = policy.q_net(policy.obs_to_tensor(seen)[0])[0].tolist()
            best = float(np.clip(max(values), -1, 1))
            seats = self.game.num_players
            by_seat = tuple(best if seat == state.mover else -best / (seats - 1) for seat in range(seats))
            opinions.append(Opinion({action: values[action] for action in state.legal_actions()}, True, by_seat))
        return opinions


def load_player(path: Path, game: Game, simulations: int | None) -> Player:
    run = runs.read(path)
    run.check_game(game)
    if run.config.agent == "alphazero":
        return AlphaZero.from_run(run, game, simulations=SIMULATIONS if simulations is None else simulations)
    if simulations is not None:
        raise GamesenvError(f"@{simulations} sets AlphaZero's simulations, but {path} holds a {run.config.agent}.")
    if run.config.agent == "genetic":
        return Genetic.from_run(run, game)
    if run.config.agent not in ("dqn", "dqn-duel"):
        raise GamesenvError(f"The run {path} holds a {run.config.agent!r} agent, which this gamesenv lacks.")
    seats = range(game.num_players) if run.config.agent == "dqn-duel" else [None]
    return DQNPlayer(game, [MaskedDQN.from_run(run, seat=seat, device="cpu") for seat in seats])
