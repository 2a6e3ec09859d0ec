"""Trains AlphaZero from scratch, and measures it at 64 simulations and as a bare network.

python benchmarks/alphazero.py CASE [SEED]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pettingzoo

import gamesenv
from gamesenv_agents import AlphaZero
from gamesenv_agents.alphazero.settings import AlphaZeroRunSettings
from gamesenv_train.training import Training

SMALL = ["Counting-30", "Stones-21", "Reversi-4x4", "Quoridor-3x3", "Tricolore-5x5"]
PLAIN = {"network": "mlp", "action_hints": False}
"""The network that a game from outside gets."""


def trained(game: gamesenv.Game, minutes: float, seed: int, recipe: str = "default") -> AlphaZero:
    """As `gamesenv train alphazero` does it, metrics included."""
    settings = AlphaZeroRunSettings(minutes=minutes, seed=seed, recipe=recipe, **(PLAIN if recipe == "default" else {}))
    folder = Path(tempfile.mkdtemp(prefix="gamesenv-"))
    Training(game, settings).run(folder)
    agent = AlphaZero.load(folder)
    print(f"{game}, {recipe}, {minutes} min, seed {seed}: {agent.games:,} games, in {folder}", flush=True)
    return agent


def grades(agent: AlphaZero) -> None:
    for agent.simulations in (0, 64):
        grade = gamesenv.grade(agent, agent.game, positions=1000)
        print(f"  @{agent.simulations}: worst case {grade.worst_case}, optimal share {grade.optimal_share:.3f}")


def match(agent: AlphaZero, opponent: object, games: int) -> None:
    result = gamesenv.tournament([agent, opponent], agent.game, games=games)
    ours = next(s for s in result.standings if s.player in ("AlphaZero", "AlphaZero #1"))
    print(
        f"  against {opponent}: {ours.wins}-{ours.draws}-{ours.losses}, score {(1 + ours.mean_return) / 2:.3f}, "
        f"{2 * ours.elo:+.0f} Elo ({2 * ours.elo_low:+.0f} to {2 * ours.elo_high:+.0f})"
    )
    if isinstance(opponent, str):
        start = gamesenv.evaluate(agent, agent.game, opponent, games=games)
        print(f"  from the usual start: score {(1 + start.mean_return) / 2:.3f}, returns by seat {start.by_seat}")


def tic_tac_toe_losses(agent: AlphaZero, seat: int, actions: tuple[int, ...] = ()) -> np.ndarray:
    """(lost games, games) over every line that an opponent can choose."""
    env = pettingzoo.make("aec", "classic/tictactoe-v3").unwrapped
    env.reset(seed=0)
    for action in actions:
        env.step(action)
    if any(env.terminations.values()):
        return np.array([env.rewards[env.possible_agents[seat]] < 0, 1])
    ours = len(actions) % 2 == seat
    choices = [agent.analyze(actions).action] if ours else np.flatnonzero(env.last()[0]["action_mask"]).tolist()
    return sum(tic_tac_toe_losses(agent, seat, (*actions, action)) for action in choices)


def main(case: str, seed: int) -> None:
    if case in SMALL:
        grades(trained(gamesenv.load(case), 1, seed))
    elif case == "Quoridor-5x5":
        agent = trained(gamesenv.load(case), 10, seed)
        result = gamesenv.evaluate(agent, case, "perfect", games=400)
        print(f"  mean return against perfect from the winning seat, 200 games: {result.by_seat[1]:.3f}")
    elif case == "Reversi-6x6":
        agent = trained(gamesenv.load(case), 20, seed)
        grades(agent)
        match(agent, "mcts:10000", 200)
    elif case == "Tricolore-6x6":
        match(trained(gamesenv.load(case), 5, seed), "mcts:200", 400)
    elif case == "four-players":
        game = gamesenv.load("Quoridor-5x5", players=4)
        agent = trained(game, 5, seed)
        standings = gamesenv.tournament([agent, *["greedy"] * 3], game, games=1000).standings
        print("  wins in 1,000 games:", {standing.player: standing.wins for standing in standings})
        print(f"  from the usual start, by seat: {gamesenv.evaluate(agent, game, 'greedy', games=400).by_seat}")
    elif case == "classic":
        game = gamesenv.load("Quoridor-3x3")
        print(f"  against random: {gamesenv.evaluate(trained(game, 1, seed, 'classic'), game, games=400)}")
        game = gamesenv.load("Reversi-6x6")
        match(trained(game, 2, seed), trained(game, 2, seed, "classic"), 100)
    elif case == "tic-tac-toe":
        agent = AlphaZero(pettingzoo.make("aec", "classic/tictactoe-v3"), seed=seed).learn(minutes=5)
        print(f"{case}, seed {seed}: lost and played, by seat:", *(tic_tac_toe_losses(agent, seat) for seat in (0, 1)))
    else:
        cases = [*SMALL, "Quoridor-5x5", "Reversi-6x6", "Tricolore-6x6", "four-players", "classic", "tic-tac-toe"]
        sys.exit(f"{__doc__}\nCases: {', '.join(cases)}")


if __name__ == "__main__":
    main("".join(sys.argv[1:2]), int("".join(sys.argv[2:3]) or 0))
