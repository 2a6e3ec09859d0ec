"""A run folder as a `Player`. The suite reaches this through the entry point `gamesenv.agents`."""

from collections.abc import Sequence
from pathlib import Path

import gamesenv
from gamesenv import Game, GamesenvError, Player, State
from gamesenv.players.base import BatchPlayer
from gamesenv_agents import runs
from gamesenv_agents.alphazero.agent import SIMULATIONS, AlphaZero
from gamesenv_agents.dqn.model import MaskedDQN
from gamesenv_agents.genetic.agent import Genetic


class SeatPlayers(BatchPlayer):
    """A different player for each seat."""

    def __init__(self, game: Game, players: Sequence[Player]) -> None:
        super().__init__()
        self.game, self.players = game.public, players

    def choose(self, states: Sequence[State]) -> list[int]:
        answers = [
            iter(player.act_batch([state for state in states if state.mover == seat]))
            for seat, player in enumerate(self.players)
        ]
        return [next(answers[state.mover]) for state in states]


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
    players = [gamesenv.player(MaskedDQN.from_run(run, seat=seat, device="cpu"), game) for seat in seats]
    return SeatPlayers(game, players) if len(players) > 1 else players[0]
