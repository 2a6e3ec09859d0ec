"""Solves positions with the `Tablebase` that a game provides."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from gamesenv.core.game import Game, State
from gamesenv.core.game.solver_support import ParallelFor, SolverLimitError, Tablebase
from gamesenv.core.simulator.rows import Ints
from gamesenv.core.system import workers
from gamesenv.search.exact.methods.base import Call, OutOfMemoryError, TableMethod
from gamesenv.search.exact.solutions import MoveValue
from gamesenv.search.exact.timed_endgames import SHARE_IF_FEASIBLE, Verdict

_POSITIONS_A_SECOND = 10_000_000
"""The rough speed at which a tablebase is built."""


class TablebaseMethod(TableMethod):
    """The game's own solver, which gives the value of every move and the number of plies to the end."""

    tells_wins_apart = True

    def __init__(self, game: Game, memory: float, tablebase: Tablebase) -> None:
        super().__init__(game, memory)
        self._tablebase = tablebase

    def applies_to(self, state: State) -> bool:
        return True

    def _look_up(self, state: State, call: Call) -> dict[int, MoveValue]:
        return self._build_and_look_up(state, call.parallel_for)

    def _build_and_look_up(self, state: State, parallel_for: ParallelFor) -> dict[int, MoveValue]:
        try:
            self._tablebase.prepare(state.row, self._memory, parallel_for)
        except MemoryError:
            raise OutOfMemoryError from None
        move_values = {}
        for action in state.legal_actions():
            after = state.play(action)
            won = after.returns[state.mover] > 0
            value, plies = (-1, 0) if won else self._tablebase.look_up(after.row)
            move_values[action] = MoveValue(float(-value), plies=None if plies is None else plies + 1)
        return move_values

    def share_for(self, state: State, seconds: float) -> float:
        limit = int(min(seconds * _POSITIONS_A_SECOND, self._memory))
        return SHARE_IF_FEASIBLE * (self._tablebase.count(state.row, limit) <= limit)

    def judge(self, state: State, actions: Sequence[int], deadline: float, stop: Ints) -> Verdict:
        verdict = Verdict()

        def fill_verdict(stop: Ints) -> None:
            def on_this_thread(count: int, job: Callable[[slice, Ints], object]) -> None:
                job(slice(0, count), stop)
                if stop[0]:
                    raise SolverLimitError

            with suppress(SolverLimitError, OutOfMemoryError):
                found = self._build_and_look_up(state, on_this_thread)
                verdict.values = {action: move.value for action, move in found.items()}
                verdict.best_action = max(actions, key=lambda action: found[action].rank())

        workers.run([fill_verdict], deadline, stop)
        return verdict
