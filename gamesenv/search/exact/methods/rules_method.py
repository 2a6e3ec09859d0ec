"""Solves positions by the alpha-beta that needs only a game's rules."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial

from gamesenv.core.game import State
from gamesenv.core.game.solver_support import SolverLimitError
from gamesenv.core.python_games.checked_rules import MAX_MARGIN
from gamesenv.core.simulator.rows import Ints
from gamesenv.core.system import workers
from gamesenv.search.exact.from_rules import Prover, TooDeepError, can_prove
from gamesenv.search.exact.methods.base import Call, Method, symmetry_representatives, zero_sum_values
from gamesenv.search.exact.solutions import Solution
from gamesenv.search.exact.timed_endgames import SHARE_TO_TRY, Verdict


class RulesMethod(Method):
    """Alpha-beta with a `Prover`, for two players without chance."""

    _has_cycles = False
    """True once `Solver` has met a line that is too deep. The game is then left to a graph, which handles cycles."""

    @cached_property
    def _prover(self) -> Prover:
        return Prover(self._game, self._memory)

    def applies_to(self, state: State) -> bool:
        return can_prove(state) and not self._has_cycles

    def solve(self, state: State, call: Call) -> Solution | None:
        try:
            return self._prove(state, call)
        except TooDeepError:
            self._has_cycles = True
            return None

    def _best(self, state: State, actions: Iterable[int], call: Call, *, of_margin: bool) -> tuple[float, list[int]]:
        """Return the best return or margin that the actions reach, and those that reach it.

        It tests on all cores whether any action reaches the highest upper bound, and lowers that until one does.
        """
        prover = self._prover
        bounds = dict.fromkeys(actions, float(MAX_MARGIN) if of_margin else 1.0)

        def test(threshold: float, action: int, stop: Ints) -> None:
            bounds[action] = prover.bound(state.play(action), state.mover, threshold, stop, of_margin=of_margin)

        value = math.inf
        while max(bounds.values()) < value:
            value = max(bounds.values())
            call.for_each(partial(test, value), [action for action in bounds if bounds[action] == value])
        return value + 0.0, [action for action in bounds if bounds[action] >= value]

    def _prove(self, state: State, call: Call) -> Solution:
        prover = self._prover
        representatives = symmetry_representatives(state)
        value, best = self._best(state, representatives.values(), call, of_margin=False)
        score = None
        if self._game.has_margin:
            score, best = self._best(state, best, call, of_margin=True)
        names = self._game.moves[state.mover]
        best_moves = [names[action] for action, searched in representatives.items() if searched in best]
        seat_values = list(zero_sum_values(state, value))

        def prove_for(seat: int, stop: Ints) -> None:
            seat_values[seat] = prover.value(state, seat, stop)

        # If every ending in the proof sums to zero, then the same proof shows the other seat's value.
        if not prover.is_zero_sum_so_far:
            call.for_each(prove_for, [1 - state.mover])
        return Solution(value, score, None, best_moves, tuple(seat_values))

    def move_values(self, states: Sequence[State], call: Call) -> list[dict[int, float] | None]:
        prover = self._prover
        values: list[dict[int, float] | None] = [None] * len(states)

        def prove(index: int, stop: Ints) -> None:
            values[index] = prover.move_values(states[index], stop)

        try:
            call.for_each(prove, range(len(states)))
        except TooDeepError:
            self._has_cycles = True
        return values

    def share_for(self, state: State, seconds: float) -> float:
        return SHARE_TO_TRY  # A failed attempt still leaves its results in the table for the next move.

    def judge(self, state: State, actions: Sequence[int], deadline: float, stop: Ints) -> Verdict:
        verdict = Verdict()

        def fill_verdict(stop: Ints) -> None:
            values = {}
            with suppress(SolverLimitError):
                for action in actions:
                    values[action] = self._prover.value(state.play(action), state.mover, stop)
                    if values[action] >= 1:
                        break
                verdict.best_action = max(values, key=values.__getitem__)
            if self._game.is_zero_sum:  # The search tree takes the other seat's value to be the opposite.
                verdict.values = values

        workers.run([fill_verdict], deadline, stop)
        return verdict
