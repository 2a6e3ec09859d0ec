"""Time two games that are written in plain Python, on one core: compiled, not compiled, and beside OpenSpiel's C++.

python benchmarks/python_rules.py
"""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
from common import peers
from common.timing import rates, use_one_core
from common.tiny import pick
from environments import BATCH, single_steps, vector_steps

import gamesenv

GAMES = {
    "Breakthrough": ("breakthrough.py", {"size": 6}, "breakthrough(rows=6,columns=6)"),
    "EinStein": ("einstein.py", {}, "einstein_wurfelt_nicht"),
}
"""The script, the options and OpenSpiel's name of each game."""
SIMULATIONS = pick(2000, 10)
STARTS = pick(5, 1)


def search_all(search, states: list, simulations: int = SIMULATIONS) -> int:
    """Search each state, and return the total number of simulations. No search can prove so early a position."""
    for state in states:
        search(state)
    return simulations * len(states)


def our_search(name: str, simulations: int) -> peers.Job:
    states = [gamesenv.load(name).new(seed) for seed in range(STARTS)]
    return partial(search_all, gamesenv.player(f"mcts:{simulations}", name).act, states, simulations)


def their_search(name: str) -> peers.Job:
    """Return the same job for OpenSpiel's MCTSBot, with one rollout a simulation."""
    import pyspiel

    game, rng = pyspiel.load_game(name), np.random.default_rng(0)
    states = [game.new_initial_state() for _ in range(STARTS)]
    for state in states:
        while state.is_chance_node():
            state.apply_action(rng.choice(state.legal_actions()))
    bot = pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, 0), 2.0, SIMULATIONS, 1000, True, 0, False)
    return partial(search_all, bot.step, states)


def main() -> None:
    use_one_core()
    print("| Game | A second | Compiled | `compiled = False` | Ratio | OpenSpiel | Ratio |")
    for name, (script, options, their_name) in GAMES.items():
        rules = runpy.run_path(str(Path(__file__).parents[1] / "train" / "scripts" / script))[name]
        plain = f"Plain{name}"
        gamesenv.register(plain, type(plain, (rules,), {"compiled": False}), **options)
        searches = [our_search(name, SIMULATIONS), our_search(plain, SIMULATIONS // 10)]
        work = {
            "Simulations of `mcts`": searches + ([their_search(their_name)] if peers.wanted("pyspiel") else []),
            f"Steps of a batch of {BATCH:,}": [vector_steps(name), vector_steps(plain, least=pick(5000, 16))],
            "Steps of one environment": [single_steps(name), single_steps(plain)],
        }
        for label, jobs in work.items():
            compiled, *others = rates({str(index): job for index, job in enumerate(jobs)}).values()
            cells = "".join(f" {other:,.0f} | {compiled / other:.1f} |" for other in others)
            print(f"| {name} | {label} | {compiled:,.0f} |{cells}{' | |' * (2 - len(others))}", flush=True)


if __name__ == "__main__":
    main()
