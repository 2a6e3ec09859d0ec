"""The three agents on every game, with their defaults and the same minute of one thread's processor time.

python benchmarks/results.py [SECONDS] [GAME...] [AGENT...]    by default, all games and all agents
"""

import os
import sys
import time

import torch
from stable_baselines3.common.logger import Logger

import gamesenv
from gamesenv.core.openings import typical_length
from gamesenv.search.solver import is_small
from gamesenv_agents import AlphaZero, Genetic, MaskedDQN, make_vec_env
from gamesenv_agents.progress import Progress

GAMES = 100
MAKERS = {
    "DQN": lambda game: MaskedDQN(make_vec_env(game, 64), augment=True, seed=0),
    "AlphaZero": lambda game: AlphaZero(game, seed=0, actors=1),
    "Genetic": lambda game: Genetic(game, seed=0),
}


def trained(agent, seconds: float):
    """By processor time, so that other work takes nothing from an agent."""
    progress = Progress("rounds", None, seconds / 60, clock=time.process_time)
    agent.learn_on_schedule(progress, Logger(None, []), after_round=lambda: None)
    return agent


def measured(agent: object, game: gamesenv.Game) -> str:
    """Against `random` from the start, then against `greedy` after random openings, then the exploitability."""
    player = gamesenv.player(agent, game)
    player.name = "ours"
    table = [player, *["greedy"] * (game.num_players - 1)]
    plies = min(round(typical_length(game) / 5), 6)
    standings = gamesenv.tournament(table, game, games=GAMES, opening_plies=plies).standings
    (ours,) = [standing for standing in standings if standing.player == "ours"]
    figures = [f"{gamesenv.evaluate(player, game, games=GAMES).mean_return:+.2f}", f"{ours.mean_return:+.2f}"]
    if game.num_players == 2 and is_small(game):
        figures.append(f"{gamesenv.grade(player, game, positions=1).exploitability:.2f}")
    return " / ".join(figures)


def main(seconds: float, words: list[str]) -> None:
    makers = {word: MAKERS[word] for word in words if word in MAKERS} or MAKERS
    names = [word for word in words if word not in MAKERS] or gamesenv.names()
    os.environ["GAMESENV_THREADS"] = "1"
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    print(f"| Game | {' | '.join(makers)} |")
    for game in map(gamesenv.load, names):
        for make in makers.values():
            make(game).learn(1)  # Compiles, off the clock.
        cells = [measured(trained(make(game), seconds), game) for make in makers.values()]
        print(f"| `{game.name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(float("".join(sys.argv[1:2]) or 60), sys.argv[2:])
