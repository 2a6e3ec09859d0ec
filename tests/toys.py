"""Tiny games that each have one awkward property."""

import gymnasium as gym
import numpy as np
from pettingzoo import AECEnv

import gamesenv
from gamesenv.games import kit


class TwoSeats(AECEnv):
    """The seats alternate. A subclass gives `seen(moves)`, and `result(moves)`: seat 0's return, or None."""

    def __init__(self):
        self.metadata = {"name": "two_seats"}
        self.possible_agents = ["first", "second"]

    def observation_space(self, agent):
        board = gym.spaces.Box(0, 1, (len(self.seen([])),), np.float32)
        return gym.spaces.Dict(observation=board, action_mask=gym.spaces.Box(0, 1, (2,), np.int8))

    def action_space(self, agent):
        return gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[0]
        self.moves = []
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        return {"observation": np.array(self.seen(self.moves), np.float32), "action_mask": np.ones(2, np.int8)}

    def step(self, action):
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        self.moves.append(int(action))
        if (result := self.result(self.moves)) is not None:
            self.rewards = {"first": result, "second": -result}
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()
        self.agent_selection = self.possible_agents[len(self.moves) % 2]


class PenniesEnv(TwoSeats):
    """The second seat wins by matching a coin that it cannot see."""

    def seen(self, moves):
        return [len(moves) / 2]

    def result(self, moves):
        return None if len(moves) < 2 else (-1 if moves[0] == moves[1] else 1)


class LockEnv(TwoSeats):
    """One line in 4,096 wins, and the observation shows the ply alone."""

    LINE = (1, 0, 1, 1, 0, 1, 0, 0, 1, 1, 1, 0)

    def seen(self, moves):
        return [len(moves) / len(self.LINE)]

    def result(self, moves):
        return None if len(moves) < len(self.LINE) else int(tuple(moves) == self.LINE)


class Moves(gamesenv.PythonGame):
    """A position is the moves so far, and the seats alternate."""

    num_players = 2
    num_actions = 2
    observation_shape = (2,)

    def start(self):
        return ()

    def mover(self, position):
        return len(position) % 2

    def legal_actions(self, position):
        return [0, 1]

    def play(self, position, action):
        return (*position, action)

    def observe(self, position, seat):
        return [len(position) / 2, sum(position[:1])]


class Pennies(Moves):
    def returns(self, position):
        return None if len(position) < 2 else (-1, 1) if position[0] == position[1] else (1, -1)

    def observe(self, position, seat):
        return [len(position) / 2, 0]


class Share(Moves):
    """The first seat is ahead after action 0, level after action 1, and both always gain."""

    def returns(self, position):
        return [(0.9, 0.1), (0.5, 0.5)][position[0]] if position else None


class Walk(gamesenv.PythonGame):
    """A step or two up, or one back. Whoever reaches the top wins, if the game lasts that long."""

    OPTIONS = (kit.Option("limit", range(1, 100), "Plies"),)
    num_players = 2
    num_actions = 3
    observation_shape = (2,)

    def __init__(self, limit):
        self.max_plies = limit

    def start(self):
        return 0, 0, 0

    def mover(self, position):
        return position[2]

    def legal_actions(self, position):
        return [0, 1, 2]

    def play(self, position, action):
        *heights, mover = position
        heights[mover] = min(max(heights[mover] + (1, 2, -1)[action], 0), 5)
        return *heights, 1 - mover

    def returns(self, position):
        return (1, -1) if position[0] == 5 else (-1, 1) if position[1] == 5 else None

    def observe(self, position, seat):
        return [position[seat] / 5, position[1 - seat] / 5]


def loaded(family, **options):
    name = "-".join([family.__name__, *map(str, options.values())])
    gamesenv.register(name, family, **options)
    return gamesenv.load(name)


@kit.kernel
def _legal(params, row, actions):
    actions[0] = 0
    actions[1] = 1
    return 2


@kit.kernel
def _apply(params, row, action):
    row[kit.HEADER] += 1
    row[kit.MOVER] = action
    if row[kit.HEADER] == 1500:
        row[kit.RESULT] = kit.won_by(action)


@kit.kernel
def _observe(params, row, seat, observation):
    observation[0] = row[kit.HEADER] / 1500


class Marathon(kit.Game):
    """It lasts 1,500 plies, which nothing about it shows. An action names the next mover."""

    kernels = kit.Kernels(_legal, _apply, _observe)

    def configure(self):
        self.num_actions = 2
        self.observation_shape = (1,)
        self.params = np.zeros(1, np.uint64)

    def start_row(self, secret):
        return np.zeros(kit.HEADER + 1, np.uint64)

    def name_moves(self, seat):
        return ["a", "b"]

    def diagram(self, state):
        return str(len(state.history))
