"""21 stones as a `PythonGame`, beside the same rules as kernels, on one core."""

from environments import single_steps, vector_steps
from timing import rates, use_one_core

import gamesenv

SIMULATIONS = 2000


class Stones(gamesenv.PythonGame):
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
        ("A batch of 1,024, steps", lambda name: vector_steps(name, least=20_000)),
        ("`mcts`, simulations", simulations),
    ):
        python, kernels = rates({name: make(name) for name in ("PythonStones", "Stones-21")}).values()
        print(f"| {work} | {python:,.0f} | {kernels:,.0f} | {kernels / python:.0f} |")


if __name__ == "__main__":
    main()
