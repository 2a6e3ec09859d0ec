"""The exact solvers as a timed player uses them: keeping whatever is known when time is up."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

from gamesenv.core.game import Game, State
from gamesenv.core.game.solver_support import SolverLimitError
from gamesenv.core.simulator.rows import Ints, Row
from gamesenv.core.system import workers
from gamesenv.core.system.clock import clock
from gamesenv.networks.forward import CompiledNetwork
from gamesenv.search.exact.by_margin.closing_in import AlphaBeta
from gamesenv.search.exact.from_rules import Prover, can_prove
from gamesenv.search.exact.solutions import MoveValue, values_by_tablebase

MEMORY = 100_000_000
"""Bytes for a solver's tables."""
_TABLE_POSITIONS_A_SECOND = 10_000_000
_MOVES_IN_A_TENTH_OF_A_SECOND = 14
"""How far from the end alpha-beta has a fair chance in that time."""
_MOVES_FOR_EACH_OF_REACH = 0.8
"""What a game's `Scoring.reach` adds to that."""
_GROWTH_PER_MOVE = 2.3
_HOPELESS_MOVES = 100
"""So many moves beyond that take longer than any limit. More could overflow a float."""
_SHARE_IN_REACH = 0.7
_SHARE_TO_TRY = 0.15
"""Where only trying shows how far the solver reaches. Its table keeps what it found for the next move."""
_SHARE_FOR_THE_MARGIN = 0.25
"""Of the solver's time. The result is known by then, and the margin cannot change it."""
_MARGIN_COST = 5
"""The best margin takes about so many times as long to find as the winner."""


@dataclass
class Verdict:
    values: dict[int, float] = field(default_factory=dict)
    """The mover's value after each action that has been solved."""
    best_action: int | None = None
    """One that is known to have the best value."""


class Endgames:
    def __init__(self, game: Game, guide: CompiledNetwork | None, threads: int) -> None:
        """The `guide` and the `threads` serve games with a `Scoring`."""
        self._game = game
        self._guide = guide
        self._threads = threads
        self._tablebase = game.tablebase()
        self.tells_wins_apart = bool(self._tablebase or game.scoring)
        """By their lengths or their margins. Otherwise it has nothing to add to a tree's own proof."""

    def share_for(self, state: State, seconds: float) -> float:
        """The share of this much time that is well spent on trying to solve a position. It may be 0."""
        game = self._game
        if self._tablebase:
            limit = int(min(seconds * _TABLE_POSITIONS_A_SECOND, MEMORY))
            return _SHARE_IN_REACH * (self._tablebase.count(state.row, limit) <= limit)
        if game.scoring is None or state.has_secret:
            return _SHARE_TO_TRY * can_prove(state)
        return _SHARE_IN_REACH * (self.likely_seconds(state) <= seconds)

    def likely_seconds(self, state: State) -> float:
        """The time in which alpha-beta has a fair chance to find out who wins. Infinite without a `Scoring`."""
        scoring = self._game.scoring
        if scoring is None:
            return math.inf
        reach = _MOVES_IN_A_TENTH_OF_A_SECOND + _MOVES_FOR_EACH_OF_REACH * scoring.reach
        moves_beyond = min(scoring.remaining(self._game.params, state.row) - reach, _HOPELESS_MOVES)
        return 0.1 * math.pow(_GROWTH_PER_MOVE, moves_beyond)

    def judge(self, state: State, actions: Sequence[int], deadline: float, stop: Ints) -> Verdict:
        """Solve a position that has a share of the time, trying its legal actions in this order."""
        verdict = Verdict()
        if self._tablebase:
            workers.run([partial(self._by_tablebase, state, actions, verdict)], deadline, stop)
        elif self._game.scoring:
            self._by_alphabeta(state, actions, verdict, deadline, stop)
        else:
            workers.run([partial(self._by_proof, state, actions, verdict)], deadline, stop)
        return verdict

    @cached_property
    def _prover(self) -> Prover:
        return Prover(self._game, MEMORY)

    def _by_proof(self, state: State, actions: Sequence[int], verdict: Verdict, stop: Ints) -> None:
        values = {}
        with suppress(SolverLimitError):
            for action in actions:
                values[action] = self._prover.value(state.play(action), state.mover, stop)
                if values[action] >= 1:
                    break
            verdict.best_action = max(values, key=values.__getitem__)
        if self._game.is_zero_sum:  # The tree takes the other seat's value to be the opposite.
            verdict.values = values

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

    def _by_alphabeta(
        self, state: State, actions: Sequence[int], verdict: Verdict, deadline: float, stop: Ints
    ) -> None:
        """First finds out who wins, which is far quicker than by how much."""
        margin_seconds = _SHARE_FOR_THE_MARGIN * (deadline - clock())
        rows = self._game.stack([state.play(action) for action in actions])
        self._alphabeta.prepare(rows, MEMORY, self._guide)
        children = dict(zip(actions, rows, strict=True))
        workers.run([partial(self._find_winner, children, verdict)], deadline, stop)
        if verdict.best_action is not None and _MARGIN_COST * self.likely_seconds(state) <= margin_seconds:
            deadline = min(deadline, clock() + margin_seconds)
            workers.run([partial(self._improve_margin, children, verdict)], deadline, stop)

    def _find_winner(self, children: Mapping[int, Row], verdict: Verdict, stop: Ints) -> None:
        for action, child in children.items():
            value = -self._alphabeta.score(child, stop, low=-1, high=1, threads=self._threads)
            if stop[0]:
                return
            verdict.values[action] = value
            if value > 0:
                break
        verdict.best_action = max(verdict.values, key=verdict.values.__getitem__)

    def _improve_margin(self, children: Mapping[int, Row], verdict: Verdict, stop: Ints) -> None:
        """Replace the best action by each that is proven to have a better margin."""
        assert verdict.best_action is not None
        score = partial(self._alphabeta.score, stop=stop, threads=self._threads)
        margin = -score(children[verdict.best_action])
        for action, child in children.items():
            at_least = -score(child, high=-margin, guess=-margin)
            if stop[0]:
                return
            if at_least > margin:
                margin = at_least
                verdict.best_action = action
