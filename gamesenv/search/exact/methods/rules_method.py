"""Solves positions by the alpha-beta that needs only a game's rules."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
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
    _tests_done = 0
    _share_done = 0.0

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

    def _best(
        self, state: State, actions: Iterable[int], call: Call, *, of_margin: bool = False
    ) -> Iterator[tuple[float, int]]:
        """Yield the best return or margin that the actions reach, with each action that reaches it, as it is proved.

        It tests in turn whether an action reaches the highest upper bound, and lowers that until one does.
        """
        bounds = dict.fromkeys(actions, float(MAX_MARGIN) if of_margin else 1.0)
        test = partial(self._prover.bound, of_margin=of_margin, guide=call.guide, threads=workers.cores())
        names = self._game.moves[state.mover]
        value = math.inf
        while max(bounds.values()) < value:
            value = max(bounds.values()) + 0.0
            candidates = [action for action in bounds if bounds[action] == value]
            for turn, action in enumerate(candidates):
                if of_margin or value > -1:  # Every move reaches a return of -1.
                    remark = f"Does move {names[action]} reach {value:+.4g}?"
                    report = partial(self._report, call, turn, len(candidates), remark)
                    bounds[action] = call.result(partial(test, state.play(action), state.mover, value), report)
                    self._tests_done += 1
                if bounds[action] >= value:
                    yield value, action

    def _report(self, call: Call, turn: int, turns: int, remark: str) -> None:
        """Report progress, on the assumption that one more round of tests follows this one."""
        self._share_done = max(self._share_done, self._tests_done / (self._tests_done + 2 * turns - turn))
        if call.report:
            call.report(self._share_done, remark)

    def _prove(self, state: State, call: Call) -> Solution:
        self._tests_done, self._share_done = 0, 0.0
        representatives = symmetry_representatives(state)
        actions = list(dict.fromkeys(representatives.values()))
        if call.guide:
            logits = call.guide.logits(self._game.stack([state]))
            actions.sort(key=lambda action: -logits[action])
        found = self._best(state, actions, call)
        value, first = next(found)
        score = None
        if self._game.has_margin:
            found = self._best(state, [first, *(action for _, action in found)], call, of_margin=True)
            score, first = next(found)

        seat_values = list(zero_sum_values(state, value))
        # If every ending in the proof sums to zero, then the same proof shows the other seat's value.
        if not self._prover.is_zero_sum_so_far:
            other = 1 - state.mover
            prove = partial(self._prover.value, state, other, guide=call.guide, threads=workers.cores())
            seat_values[other] = call.result(prove)
        names = self._game.moves[state.mover]
        solution = Solution(value, score, None, [names[first]], tuple(seat_values))
        call.on_value(solution)
        if not call.all_moves:
            return solution
        best = {first, *(action for _, action in found)}
        return replace(solution, best_moves=[names[each] for each, like in representatives.items() if like in best])

    def move_values(self, states: Sequence[State], call: Call) -> list[dict[int, float] | None]:
        prover = self._prover
        values: list[dict[int, float] | None] = [None] * len(states)

        def prove(index: int, stop: Ints) -> None:
            values[index] = prover.move_values(states[index], stop, call.guide)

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
