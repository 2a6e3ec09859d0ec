"""The opponents of a batch of games, as the tables that the stepping kernel reads.

An opponent is one player or a `Mixture`. Its *members* are the players that can take a seat.
"""

import math
from collections.abc import Sequence

import numpy as np

from gamesenv.core.simulator.rows import Ints
from gamesenv.envs.episodes.arrays import ALPHABETA, IN_PYTHON, MCTS, OPPONENT, RANDOM, SEATED, StatusTable
from gamesenv.players.adapters import Mixture
from gamesenv.players.base import Player
from gamesenv.players.baselines import AlphaBetaPlayer, MCTSPlayer, RandomPlayer


def _members(opponent: Player) -> list[Player]:
    """Flatten an opponent into equally likely players. Nested mixtures repeat players to keep their probabilities."""
    if not isinstance(opponent, Mixture):
        return [opponent]
    parts = [_members(player) for player in opponent.players]
    common_length = math.lcm(*map(len, parts))
    return [member for part in parts for member in part * (common_length // len(part))]


def _kind(member: Player) -> tuple[int, int]:
    """Return a player's row of `Setup.members`. A subclass of a baseline may play differently, so it runs in Python."""
    if type(member) is AlphaBetaPlayer:
        return ALPHABETA, member.depth
    if type(member) is MCTSPlayer:
        return MCTS, member.simulations
    if type(member) is RandomPlayer:
        return RANDOM, 0
    return IN_PYTHON, 0


def _effort(member: Player) -> float:
    return member.effort if type(member) is AlphaBetaPlayer or type(member) is MCTSPlayer else 1.0


class OpponentSet:
    """The opponents of a batch, with the `spans` and `kinds` tables for `Setup.opponents` and `Setup.members`.

    `members` lists the members of all `opponents`, followed by the `retired` players. Those have been replaced, and
    only finish the games that they are in.
    """

    def __init__(self, opponents: Sequence[Player], retired: Sequence[Player] = ()) -> None:
        self.opponents = list(opponents)
        self.members: list[Player] = []
        spans = []
        for opponent in opponents:
            members = _members(opponent)
            spans.append((len(self.members), len(members) if isinstance(opponent, Mixture) else 0))
            self.members += members
        current = set(map(id, self.members))
        distinct_retired = {id(member): member for member in retired if id(member) not in current}
        self.members += distinct_retired.values()
        self.spans = np.array(spans, np.int64)
        self.kinds = np.array([_kind(member) for member in self.members], np.int64)
        self.effort = max(map(_effort, self.members))
        """A rough count of the positions that the most expensive compiled opponent visits for one reply."""

    def with_opponent(self, opponent: Player, indices: Ints, status: StatusTable) -> "OpponentSet":
        """Return a new set in which the games at `indices` have `opponent`, and renumber `status` in place to match."""
        all_opponents = [*self.opponents, opponent]
        status[indices, OPPONENT] = len(all_opponents) - 1
        in_use, status[:, OPPONENT] = np.unique(status[:, OPPONENT], return_inverse=True)
        seated = [self.members[number] for number in np.unique(status[:, SEATED:])]
        updated = OpponentSet([all_opponents[number] for number in in_use], seated)
        new_numbers = {id(member): number for number, member in enumerate(updated.members)}
        renumbering = np.array([new_numbers.get(id(member), 0) for member in self.members])
        status[:, SEATED:] = renumbering[status[:, SEATED:]]
        return updated
