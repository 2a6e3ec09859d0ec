"""The players `level:1` to `level:8`: a ladder of opponents for every game, from a beginner's level to our best."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gamesenv.core.errors import checked_int
from gamesenv.core.game import Game, State
from gamesenv.core.simulator.rows import Floats, Ints, Row, Rows
from gamesenv.core.system import workers
from gamesenv.games.tuned_settings import tuned_settings
from gamesenv.players.base import BatchPlayer, Opinion, Player, ask, value_after
from gamesenv.players.baselines import MCTSPlayer
from gamesenv.players.guided import GuidedPlayer
from gamesenv.players.perfect import PerfectPlayer
from gamesenv.search.exact.solver import is_small


class Level(NamedTuple):
    """The strength of one level."""

    effort: str
    """The pretrained player's simulations or time, written as after the "@" of a player spec."""
    slips: float
    """The probability that the player passes over its favourite move."""
    playouts: int
    """The simulations of plain MCTS, which stands in for games that have no pretrained player."""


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
_FIRST_PERFECT_LEVEL = 7
"""The lowest level that plays perfectly in a game that is small enough to solve."""
_OPENING_ROUNDS = 8
_FAVOURITES = 3
_FAR_BEHIND = -0.7
_LEEWAY = 0.2
"""The most value that a move of `VariedPlayer` may lose against the best, unless the game has a tuned limit."""
_LONGEST_THOUGHT = 1.5
"""The longest time that MCTS may take for a move, in seconds."""


class DrawingPlayer(BatchPlayer):
    """A player that samples its moves, so that a win against it cannot be repeated move for move."""

    def __init__(self, network: GuidedPlayer) -> None:
        super().__init__()
        self.game = network.game
        self._network = network

    @abstractmethod
    def _chances(self, state: State, action: int, policy: Floats) -> Floats:
        """Return the probability of each action, given the action and the policy that the network or search found."""

    def probabilities(self, states: Sequence[State]) -> Floats:
        actions, policies = self._network.search_policies(states)
        return np.array([self._chances(*each) for each in zip(states, actions, policies.astype(float), strict=True)])

    def choose(self, states: Sequence[State]) -> list[int]:
        return [int(self.rng.choice(len(chances), p=chances)) for chances in self.probabilities(states)]

    def warm_up(self) -> None:
        self._network.warm_up()


class VariedPlayer(DrawingPlayer):
    """A player that picks at random among its nearly best moves in the opening, and whenever it is far behind."""

    def _chances(self, state: State, action: int, policy: Floats) -> Floats:
        def opinion_of(after: State) -> Opinion:
            return self._network.opinions([after], workers.new_stop())[0]

        values = {action: value_after(state, action, opinion_of)}
        is_far_behind = values[action] < _FAR_BEHIND
        if is_far_behind or len(state.history) < _OPENING_ROUNDS * state.game.num_players:
            others = sorted(set(state.legal_actions()) - {action}, key=lambda other: -policy[other])
            values |= {other: value_after(state, other, opinion_of) for other in others[: _FAVOURITES - 1]}
        leeway = _LEEWAY if is_far_behind else tuned_settings(state.game, "levels").get("leeway", _LEEWAY)
        least = max(values.values()) - leeway
        choices = [each for each, value in values.items() if value >= least]
        return np.bincount(choices, minlength=len(policy)) / len(choices)


class SlippingPlayer(DrawingPlayer):
    """A player that takes the network's favourite move, or at times one of the next few, which look natural too.

    Like a person, it sees what ends the game at once: it takes a win, and does not slip into a loss.
    """

    def __init__(self, network: GuidedPlayer, slips: float) -> None:
        super().__init__(network)
        self._slips = slips

    def _chances(self, state: State, action: int, policy: Floats) -> Floats:
        ranked = sorted(state.legal_actions(), key=lambda legal: -policy[legal])[: 1 + _TEMPTING_MOVES]
        at_once = {a: sum(odds * after.returns[state.mover] for odds, after in state.chances(a)) for a in ranked}
        favourite, *others = [a for a in ranked if at_once[a] == max(at_once.values())]
        chances = np.zeros(len(policy))
        if others:
            weights = policy[others] ** (1 / _TEMPERATURE) + 1e-9
            slips = min(self._slips, len(others) / (len(others) + 1))  # Any more would be worse than guessing.
            chances[others] = slips * weights / weights.sum()
        chances[favourite] = 1 - chances.sum()
        return chances


class CheckedPlayer(BatchPlayer):
    """A perfect player that plays another player's choice if the solver finds it optimal.

    So its play looks natural where many moves are optimal, as in a lost game.
    """

    def __init__(self, game: Game, chooser: Player) -> None:
        super().__init__()
        self.game = game
        self._chooser = chooser
        self._perfect = PerfectPlayer(game)

    def choose(self, states: Sequence[State]) -> list[int]:
        wishes = ask(self._chooser, states, self.rng)
        return [
            wish if chances[wish] else int(self.rng.choice(len(chances), p=chances))
            for wish, chances in zip(wishes, self._perfect.probabilities(states), strict=True)
        ]

    def warm_up(self) -> None:
        self._chooser.warm_up()


class HurriedMCTSPlayer(MCTSPlayer):
    """An MCTS player that cuts a search short before it would keep a person waiting."""

    def search(self, rows: Rows, seeds: Row, chosen: Ints, stop: Ints) -> None:
        for index in range(len(rows)):
            part = slice(index, index + 1)
            with workers.stop_after(_LONGEST_THOUGHT) as timer:
                super().search(rows[part], seeds[part], chosen[part], stop if stop[0] else timer)


def level_player(game: Game, number: object, pretrained: Callable[[str], Player] | None) -> Player:
    """Return the player `level:number`.

    Args:
        game: The game to play.
        number: The level, from 1 to 8.
        pretrained: A function that makes the game's pretrained player from a `Level.effort`, or None if it has none.

    Raises:
        GamesenvError: If `number` is not a level.
    """
    number = checked_int("A level", number, 1, len(LEVELS))
    if number >= _FIRST_PERFECT_LEVEL and is_small(game):
        return CheckedPlayer(game, level_player(game, _FIRST_PERFECT_LEVEL - 1, pretrained))
    level = LEVELS[number - 1]
    if pretrained is None:
        return HurriedMCTSPlayer(game, level.playouts)
    player = pretrained(level.effort)
    assert isinstance(player, GuidedPlayer)
    if level.slips:
        return SlippingPlayer(player, level.slips)
    return VariedPlayer(player) if player.is_deterministic else player
