"""Solves positions of a game with a `Scoring`, by alpha-beta on the final margin."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from gamesenv.core.game import Game, State
from gamesenv.core.game.solver_support import SCORE_LIMIT, Scoring
from gamesenv.core.simulator.rows import Ints, Row, Rows
from gamesenv.core.system import workers
from gamesenv.core.system.clock import clock
from gamesenv.search.exact.by_margin.closing_in import GROWTH_PER_MOVE, AlphaBeta, Progress
from gamesenv.search.exact.guides import Guide, pretrained_guide
from gamesenv.search.exact.methods.base import Call, Method, symmetry_representatives, zero_sum_values
from gamesenv.search.exact.solutions import Solution
from gamesenv.search.exact.timed_endgames import SHARE_IF_FEASIBLE, Verdict

_NETWORK_FROM = 10
"""The height (moves left minus `Scoring.reach`) from which a search outlasts loading the pretrained network."""
_SECONDS_TO_LOAD_TORCH = 5.0
"""The shortest time limit under which the network saves more time than importing torch costs."""
_SHARE_UNTIL_THE_SCORE = 0.8
"""The share of a search for all best moves that has typically passed when the score is proved."""
_MOVES_IN_A_TENTH_OF_A_SECOND = 14
"""The number of moves from the end at which alpha-beta has a fair chance to find the winner in 0.1 seconds."""
_MOVES_PER_REACH = 0.8
"""The number of moves that each unit of `Scoring.reach` adds to that distance."""
_HOPELESS_MOVES = 100
"""A cap on the exponent of `GROWTH_PER_MOVE`. It exceeds any time limit, and keeps the power from overflowing."""
_SHARE_FOR_THE_MARGIN = 0.25
"""The largest share of the time of `judge` that goes to the best margin, which cannot change who wins."""
_MARGIN_COST = 5
"""The time to find the best margin, as a multiple of the time to find the winner."""


class MarginMethod(Method):
    """Null-window alpha-beta with an `AlphaBeta`, for positions without a secret.

    Args:
        game: The game.
        memory: The limit for the transposition table, in bytes.
        scoring: The game's `Scoring`.
        guide: The guide of `judge`, and of calls that bring none. Without one, a long `solve` or `move_values` loads
            the pretrained network, and `judge` does without.
        threads: The number of threads of `judge`. The other searches use all cores.
    """

    tells_wins_apart = True

    def __init__(self, game: Game, memory: float, scoring: Scoring, guide: Guide | None, threads: int) -> None:
        super().__init__(game, memory)
        self._scoring = scoring
        self._guide = guide
        self._threads = threads

    @cached_property
    def _alphabeta(self) -> AlphaBeta:
        return AlphaBeta(self._game, self._scoring)

    def applies_to(self, state: State) -> bool:
        return not state.has_secret

    def warm_up(self, state: State) -> None:
        self._own_guide(self._game.stack([state]), math.inf)

    def _own_guide(self, rows: Rows, deadline: float) -> Guide | None:
        """Return the guide for a call that brings none. It is loaded once a search is long enough to gain from it."""
        height = max(self._scoring.remaining(self._game.params, row) for row in rows) - self._scoring.reach
        has_time = "torch" in sys.modules or deadline - clock() >= _SECONDS_TO_LOAD_TORCH
        if self._guide is None and height >= _NETWORK_FROM and has_time:
            self._guide = pretrained_guide(self._game)
        return self._guide

    def _prepared(self, rows: Rows, call: Call) -> AlphaBeta:
        self._alphabeta.prepare(rows, self._memory, call.guide or self._own_guide(rows, call.deadline))
        return self._alphabeta

    def solve(self, state: State, call: Call) -> Solution:
        representatives = symmetry_representatives(state)
        actions = sorted(set(representatives.values()))
        names = self._game.moves[state.mover]
        rows = self._game.stack([state.play(action) for action in actions])
        search = self._prepared(rows, call)
        share_done = 0.0

        def report(start: float, end: float) -> None:
            nonlocal share_done
            progress = search.progress
            share_done = max(share_done, start + (end - start) * progress.share())
            remark = f"Move {names[actions[progress.child]]}"
            if progress.low > -SCORE_LIMIT:
                remark += f" scores at most {-progress.low:+}"
            if call.report:
                call.report(share_done, remark)

        split = _SHARE_UNTIL_THE_SCORE if call.all_moves and len(actions) > 1 else 1.0
        search.progress = Progress()
        first, score = call.result(partial(search.best_child, rows, threads=workers.cores()), partial(report, 0, split))
        value = float(np.sign(score))
        solution = Solution(value, score, None, [names[actions[first]]], zero_sum_values(state, value))
        call.on_value(solution)
        if not call.all_moves:
            return solution
        find_ties = partial(search.children_that_reach, rows, score, threads=workers.cores())
        best = {actions[index] for index in call.result(find_ties, partial(report, split, 1))}
        return replace(solution, best_moves=[names[each] for each, like in representatives.items() if like in best])

    def move_values(self, states: Sequence[State], call: Call) -> list[dict[int, float]]:
        values: list[dict[int, float]] = [{} for _ in states]
        moves = [(index, action) for index, state in enumerate(states) for action in state.legal_actions()]
        if not moves:
            return values
        rows = self._game.stack([states[index].play(action) for index, action in moves])
        search = self._prepared(rows, call)
        signs = np.zeros(len(rows), np.int64)

        def solve_part(part: slice, stop: Ints) -> None:
            signs[part] = [search.score(row, stop, low=-1, high=1) for row in rows[part]]

        call.parallel_for(len(rows), solve_part)
        for (index, action), sign in zip(moves, signs.tolist(), strict=True):
            values[index][action] = float(-sign)
        return values

    def share_for(self, state: State, seconds: float) -> float:
        return SHARE_IF_FEASIBLE * (self.likely_seconds(state) <= seconds)

    def likely_seconds(self, state: State) -> float:
        quick_moves = _MOVES_IN_A_TENTH_OF_A_SECOND + _MOVES_PER_REACH * self._scoring.reach
        moves_beyond = min(self._scoring.remaining(self._game.params, state.row) - quick_moves, _HOPELESS_MOVES)
        return 0.1 * math.pow(GROWTH_PER_MOVE, moves_beyond)

    def judge(self, state: State, actions: Sequence[int], deadline: float, stop: Ints) -> Verdict:
        """Find out who wins, which is quick, and then look for the best margin if there is time."""
        verdict = Verdict()
        margin_seconds = _SHARE_FOR_THE_MARGIN * (deadline - clock())
        rows = self._game.stack([state.play(action) for action in actions])
        self._alphabeta.prepare(rows, self._memory, self._guide)
        children = dict(zip(actions, rows, strict=True))
        workers.run([partial(self._find_winner, children, verdict)], deadline, stop)
        if verdict.best_action is not None and _MARGIN_COST * self.likely_seconds(state) <= margin_seconds:
            deadline = min(deadline, clock() + margin_seconds)
            workers.run([partial(self._improve_margin, children, verdict)], deadline, stop)
        return verdict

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
        """Replace the best action whenever another is proven to have a better margin."""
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
