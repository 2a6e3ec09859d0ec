"""The exact solvers as a timed player uses them: on one thread, and keeping whatever is known when time is up."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

from gamesenv.core import workers
from gamesenv.core.game import Game, State
from gamesenv.core.rows import SECRET, Ints, Row
from gamesenv.core.solving import SolverLimitError
from gamesenv.search.exact import AlphaBeta
from gamesenv.search.solver import MoveValue, values_by_tablebase

MEMORY = 100_000_000
"""Bytes for a solver's tables."""
_TABLE_POSITIONS_A_SECOND = 10_000_000
_MOVES_IN_A_TENTH_OF_A_SECOND = 14
"""How far beyond its game's `Scoring.reach` alpha-beta has a fair chance in that time."""
_GROWTH_PER_MOVE = 2.3


@dataclass
class Verdict:
    values: dict[int, float] = field(default_factory=dict)
    """The mover's value after each action that has been solved."""
    best_action: int | None = None
    """One that is known to have the best value."""


class Endgames:
    def __init__(self, game: Game) -> None:
        self._game = game
        self._tablebase = game.tablebase()

    def in_reach(self, row: Row, seconds: float) -> bool:
        """Whether trying to solve a position is a good use of this much time."""
        game = self._game
        if self._tablebase:
            limit = int(min(seconds * _TABLE_POSITIONS_A_SECOND, MEMORY))
            return self._tablebase.count(row, limit) <= limit
        if game.scoring is None or row[SECRET]:
            return False
        reach = game.scoring.reach + _MOVES_IN_A_TENTH_OF_A_SECOND + math.log(10 * seconds, _GROWTH_PER_MOVE)
        return game.scoring.remaining(game.params, row) <= reach

    def judge(self, row: Row, actions: Sequence[int], deadline: float, stop: Ints) -> Verdict:
        """Solve a position that is in reach, trying its legal actions in this order."""
        verdict = Verdict()
        method = self._by_tablebase if self._tablebase else self._by_alphabeta
        workers.run([partial(method, State(self._game, row.copy()), actions, verdict)], deadline, stop)
        return verdict

    def _by_tablebase(self, state: State, actions: Sequence[int], verdict: Verdict, stop: Ints) -> None:
        def on_this_thread(count: int, job: Callable[[slice, Ints], object]) -> None:
            job(slice(0, count), stop)
            if stop[0]:
                raise SolverLimitError

        assert self._tablebase is not None
        with suppress(SolverLimitError, MemoryError):
            self._tablebase.prepare(state.row, MEMORY, on_this_thread)
            found = values_by_tablebase(self._tablebase, state)
            verdict.values = {action: move.value for action, move in found.items()}
            verdict.best_action = max(actions, key=lambda action: MoveValue.rank(found[action]))

    @cached_property
    def _alphabeta(self) -> AlphaBeta:
        assert self._game.scoring is not None
        return AlphaBeta(self._game, self._game.scoring)

    def _by_alphabeta(self, state: State, actions: Sequence[int], verdict: Verdict, stop: Ints) -> None:
        """First it finds out who wins, which is quick. The rest of the time goes to the best margin."""
        search = self._alphabeta
        children = self._game.stack([state.play(action) for action in actions])
        search.prepare(children, MEMORY)
        for action, child in zip(actions, children, strict=True):
            value = -int(search.scores(child[None], stop, low=-1, high=1)[0])
            if stop[0]:
                return
            verdict.values[action] = value
            if value > 0:
                break
        verdict.best_action = max(verdict.values, key=verdict.values.__getitem__)

        margin = -int(search.scores(children[None, actions.index(verdict.best_action)], stop)[0])
        for action, child in zip(actions, children, strict=True):
            at_least = -int(search.scores(child[None], stop, high=-margin, guess=-margin)[0])
            if stop[0]:
                return
            if at_least > margin:
                margin = at_least
                verdict.best_action = action
