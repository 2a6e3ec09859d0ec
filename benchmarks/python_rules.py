"""Time the game of 21 stones as a `PythonGame`, beside the same rules as kernels, on one core.

python benchmarks/python_rules.py

A row shows the work, its rate a second in Python, its rate with kernels, and the ratio of the two.
"""

from common.timing import rates, use_one_core
from common.tiny import pick
from environments import BATCH, single_steps, vector_steps

import gamesenv

SIMULATIONS = pick(2000, 20)


class Stones(gamesenv.PythonGame):
    """The rules of Stones-21 in plain Python. A position is the number of stones left and the seat to move."""

    num_actions = 3
    observation_shape = (22,)

    def start(self):
        return 21, 0

    def mover(self, position):
        return position[1]

    def legal_actions(self, position):
        return range(min(position[0], 3))

    def play(self, position, action):
        return position[0] - action - 1, 1 - position[1]

    def returns(self, position):
        return None if position[0] else [(1, -1), (-1, 1)][position[1]]

    def observe(self, position, seat):
        return [stones == position[0] for stones in range(22)]


def simulations(name: str):
    """Return a job in which `mcts` searches the game's first position, and which counts the simulations."""
    player = gamesenv.player(f"mcts:{SIMULATIONS}", name)
    start = gamesenv.load(name).new()

    def job() -> int:
        player.act(start)
        return SIMULATIONS

    return job


def main() -> None:
    use_one_core()
    gamesenv.register("PythonStones", Stones)
    for work, make in (
        ("One Gymnasium environment, steps", single_steps),
        (f"A batch of {BATCH:,}, steps", lambda name: vector_steps(name, least=pick(20_000, 100))),
        ("`mcts`, simulations", simulations),
    ):
        python, kernels = rates({name: make(name) for name in ("PythonStones", "Stones-21")}).values()
        print(f"| {work} | {python:,.0f} | {kernels:,.0f} | {kernels / python:.0f} |")


if __name__ == "__main__":
    main()
