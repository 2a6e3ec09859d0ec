"""`level:1` to `level:8`: a ladder of opponents for every game, from a beginner's match to our best."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gamesenv.core import workers
from gamesenv.core.errors import checked_int
from gamesenv.core.game import Game, State
from gamesenv.core.rows import Floats, Ints, Row, Rows
from gamesenv.players.base import BatchPlayer, Player
from gamesenv.players.baselines import MCTSPlayer
from gamesenv.players.guided import GuidedPlayer


class Level(NamedTuple):
    effort: str
    """Of the pretrained player, as it follows the "@" of a spec."""
    slips: float
    """The chance that it passes over the move that it likes best."""
    playouts: int
    """Of plain MCTS, which stands in where there is no pretrained player."""


LEVELS = (
    Level("0", 0.85, 3),
    Level("0", 0.55, 10),
    Level("0", 0.3, 30),
    Level("0", 0.1, 100),
    Level("8", 0.0, 300),
    Level("48", 0.0, 1500),
    Level("400", 0.0, 8000),
    Level("500ms", 0.0, 50_000),
)
_TEMPTING_MOVES = 6
_TEMPERATURE = 4.0
_LONGEST_THOUGHT = 1.5
"""Seconds, for MCTS."""


class SlippingPlayer(BatchPlayer):
    """Plays a network's first idea, or at times one of its next few, which look natural too.

    Like a person, it sees what ends the game at once: it takes a win, and does not slip into a loss.
    """

    def __init__(self, network: GuidedPlayer, slips: float) -> None:
        super().__init__()
        self.game = network.game
        self._network = network
        self._slips = slips

    def _chances(self, state: State, policy: Floats) -> Floats:
        ranked = sorted(state.legal_actions(), key=lambda action: -policy[action])[: 1 + _TEMPTING_MOVES]
        at_once = {a: sum(odds * after.returns[state.mover] for odds, after in state.chances(a)) for a in ranked}
        favourite, *others = [action for action in ranked if at_once[action] == max(at_once.values())]
        chances = np.zeros(len(policy))
        if others:
            weights = policy[others] ** (1 / _TEMPERATURE) + 1e-9
            slips = min(self._slips, len(others) / (len(others) + 1))  # Any more would be worse than guessing.
            chances[others] = slips * weights / weights.sum()
        chances[favourite] = 1 - chances.sum()
        return chances

    def probabilities(self, states: Sequence[State]) -> Floats:
        _, policies = self._network.search_policies(states)
        return np.array([self._chances(*pair) for pair in zip(states, policies.astype(np.float64), strict=True)])

    def choose(self, states: Sequence[State]) -> list[int]:
        return [int(self.rng.choice(len(chances), p=chances)) for chances in self.probabilities(states)]

    def warm_up(self) -> None:
        self._network.warm_up()


class HurriedMCTSPlayer(MCTSPlayer):
    """It cuts a search short that would keep a person waiting."""

    def search(self, rows: Rows, seeds: Row, chosen: Ints, stop: Ints) -> None:
        for index in range(len(rows)):
            part = slice(index, index + 1)
            with workers.stop_after(_LONGEST_THOUGHT) as timer:
                super().search(rows[part], seeds[part], chosen[part], stop if stop[0] else timer)


def level_player(game: Game, number: object, pretrained: Callable[[str], Player] | None) -> Player:
    """`pretrained` makes the game's pretrained player with an effort, if it has one."""
    level = LEVELS[checked_int("A level", number, 1, len(LEVELS)) - 1]
    if pretrained is None:
        return HurriedMCTSPlayer(game, level.playouts)
    player = pretrained(level.effort)
    assert isinstance(player, GuidedPlayer)
    return SlippingPlayer(player, level.slips) if level.slips else player
