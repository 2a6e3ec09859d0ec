"""Count simulations a second on one core with the built-in PUCT, and with the same formula as a user's rule.

python benchmarks/selection.py
"""

from functools import partial
from math import sqrt

import numpy as np
from common.timing import rates, use_one_core
from common.tiny import pick

import gamesenv
from gamesenv.core.game.openings import random_opening
from gamesenv.games import kit
from gamesenv_agents import AlphaZero

SIMULATIONS = pick(800, 80)
POSITIONS = pick(64, 2)


@kit.kernel
def puct(prior: float, q_value: float, visits: int, parent_visits: int) -> float:
    return q_value + 1.5 * prior * sqrt(parent_visits) / (1 + visits)


def search(player: AlphaZero, states: list[gamesenv.State]) -> int:
    """Search the states as one batch, and return the total number of simulations."""
    return SIMULATIONS * len(player.act_batch(states))


def main() -> None:
    use_one_core()
    for game in map(gamesenv.load, ("Reversi-8x8", "Quoridor-9x9", "Tricolore-6x6")):
        rng = np.random.default_rng(0)
        states = [random_opening(game.new(0), 6, rng) for _ in range(POSITIONS)]
        players = {
            name: AlphaZero.load("pretrained", game, simulations=SIMULATIONS, selection=rule)
            for name, rule in (("built in", None), ("own", puct))
        }
        built_in, own = rates({name: partial(search, player, states) for name, player in players.items()}).values()
        print(f"{game}: {built_in:,.0f} built in, and {own:,.0f} with a user's rule: {own / built_in:.0%}")


if __name__ == "__main__":
    main()
