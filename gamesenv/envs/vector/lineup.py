"""The opponents of a vector environment, as the tables that compiled code reads."""

import math
from collections.abc import Sequence

import numpy as np

from gamesenv.envs.vector import searches
from gamesenv.envs.vector.stepping import ALPHABETA, MCTS, OPPONENT, OUTSIDE, RANDOM, SEATED, Book
from gamesenv.games.rows import Ints
from gamesenv.players.adapters import Mixture
from gamesenv.players.base import Player
from gamesenv.players.baselines import AlphaBetaPlayer, MCTSPlayer, RandomPlayer


def _members(opponent: Player) -> list[Player]:
    """Equally likely. Where mixtures hold mixtures, some stand several times."""
    if not isinstance(opponent, Mixture):
        return [opponent]
    parts = [_members(player) for player in opponent.players]
    return [member for part in parts for member in part * (math.lcm(*map(len, parts)) // len(part))]


def _kind(member: Player) -> tuple[int, int]:
    if type(member) is AlphaBetaPlayer:
        return ALPHABETA, member.depth
    if type(member) is MCTSPlayer:
        return MCTS, member.simulations
    return RANDOM if type(member) is RandomPlayer else OUTSIDE, 0


class Lineup:
    """The members of all `opponents`, and then the `retired`, who only finish the games that they sit in."""

    def __init__(self, opponents: Sequence[Player], retired: Sequence[Player] = ()) -> None:
        self.opponents, self.members, spans = list(opponents), list[Player](), []
        for opponent in opponents:
            members = _members(opponent)
            spans.append((len(self.members), len(members) * isinstance(opponent, Mixture)))
            self.members += members
        current = set(map(id, self.members))
        self.members += {id(member): member for member in retired if id(member) not in current}.values()
        self.spans, self.kinds = np.array(spans, np.int64), np.array(list(map(_kind, self.members)), np.int64)
        self.effort: float = max(getattr(m, "effort", 1.0) if _kind(m)[0] != OUTSIDE else 1.0 for m in self.members)
        """A rough count of the positions that a built-in reply visits."""
        self._uses = bool(ALPHABETA in self.kinds[:, 0]), bool(MCTS in self.kinds[:, 0])

    @property
    def searches(self) -> searches.Searches:
        return searches.bind(*self._uses)

    def with_opponent(self, opponent: Player, indices: Ints, book: Book) -> "Lineup":
        """The line-up once those games have a new opponent. Their numbers in `book` change in place."""
        book[indices, OPPONENT] = len(self.opponents)
        kept, book[:, OPPONENT] = np.unique(book[:, OPPONENT], return_inverse=True)
        seated = np.unique(book[:, SEATED:])
        lineup = Lineup([[*self.opponents, opponent][n] for n in kept], [self.members[n] for n in seated])
        numbers = {id(member): number for number, member in enumerate(lineup.members)}
        book[:, SEATED:] = np.array([numbers.get(id(member), 0) for member in self.members])[book[:, SEATED:]]
        return lineup
