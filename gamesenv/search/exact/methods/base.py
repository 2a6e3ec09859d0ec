"""The interface of an exact method, and the code that several methods share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from gamesenv.core.game import Game, State
from gamesenv.core.game.trials import checked_symmetries
from gamesenv.core.simulator.rows import Ints
from gamesenv.core.system import workers
from gamesenv.core.system.deadlines import OutOfTimeError, check_deadline
from gamesenv.search.exact.guides import Guide
from gamesenv.search.exact.solutions import MoveValue, Solution
from gamesenv.search.exact.timed_endgames import Verdict

T = TypeVar("T")
Report = Callable[[float, str], object]
"""A progress callback. It receives an estimate of the share of the work that is done, from 0 to 1, and a remark."""


class OutOfMemoryError(Exception):
    """A method needs more than its memory limit. `Solver` turns this into an error for the user."""


@dataclass(frozen=True)
class Call:
    """The deadline, the guide and the callbacks of one call of the solver.

    Its methods run jobs on all cores, where Ctrl-C can stop them, and raise `OutOfTimeError` at the deadline.
    """

    deadline: float
    """The time on `clock()` at which the work must stop."""
    report: Report | None = None
    guide: Guide | None = None
    """The guide that orders the moves of alpha-beta. The other methods try every move, and have no use for it."""
    on_value: Callable[[Solution], object] = lambda solution: None
    """Alpha-beta calls this with a solution that has only one best move, before it looks for the others."""
    all_moves: bool = True
    """If this is False, a method may return a solution that has only one best move."""

    def run(self, jobs: Sequence[Callable[[Ints], object]], on_wait: Callable[[], object] | None = None) -> None:
        """Call each job with a stop flag. This thread calls `on_wait` ten times a second meanwhile."""
        if not workers.run(jobs, self.deadline, on_wait=on_wait):
            raise OutOfTimeError

    def result(self, job: Callable[[Ints], T], on_wait: Callable[[], object] | None = None) -> T:
        """Return `job(stop)`. This thread calls `on_wait` ten times a second meanwhile."""
        results: list[T] = []
        self.run([lambda stop: results.append(job(stop))], on_wait)
        return results[0]

    def for_each(self, job: Callable[[int, Ints], object], items: Iterable[int]) -> None:
        """Call `job(item, stop)` for each item."""
        self.run([partial(job, item) for item in items])

    def parallel_for(self, count: int, job: Callable[[slice, Ints], object]) -> None:
        """Call `job(part, stop)` for slices that cover `range(count)`."""
        if not workers.parallel_for(count, job, self.deadline):
            raise OutOfTimeError


class Method(ABC):
    """One way to solve the positions of a game. It keeps its tables from one call to the next.

    `Solver` calls `solve` and `move_values`, which raise `OutOfTimeError` or `OutOfMemoryError` at a limit.
    Timed play calls `share_for`, `likely_seconds` and `judge`. All states are live and public.

    Args:
        game: The game.
        memory: The limit for the method's tables, in bytes.
    """

    tells_wins_apart = False
    """True if `judge` ranks moves of equal value by their margins or lengths, which a proof in a search tree cannot."""

    def __init__(self, game: Game, memory: float) -> None:
        self._game = game
        self._memory = memory

    @abstractmethod
    def applies_to(self, state: State) -> bool:
        """Return whether this method can solve the position, given enough time and memory."""

    @abstractmethod
    def solve(self, state: State, call: Call) -> Solution | None:
        """Return the solution of a position, or None if it finds that it does not apply, as `applies_to` then says."""

    @abstractmethod
    def move_values(self, states: Sequence[State], call: Call) -> Sequence[dict[int, float] | None]:
        """Return the mover's value after each legal action, for each state. None has the same meaning as in `solve`."""

    def warm_up(self, state: State) -> None:  # noqa: B027
        """Load now whatever solving this position would have to wait for."""

    def share_for(self, state: State, seconds: float) -> float:
        """Return the share of a move's `seconds` to spend on `judge`. It is 0 if the method should not be tried."""
        return 0.0

    def likely_seconds(self, state: State) -> float:
        """Return the time in which `judge` has a fair chance to find the value, or infinity if that is unknown."""
        return math.inf

    def judge(self, state: State, actions: Sequence[int], deadline: float, stop: Ints) -> Verdict:
        """Return what can be proven about a position before `deadline` passes or `stop` is set.

        `actions` are all the legal actions, in the order in which to try them.
        """
        return Verdict()


class TableMethod(Method):
    """A method that builds a table of positions, and then looks up the value of every move in it."""

    @abstractmethod
    def _look_up(self, state: State, call: Call) -> dict[int, MoveValue]:
        """Return the value of each legal action, after building the table if that is needed."""

    def solve(self, state: State, call: Call) -> Solution:
        return solution_from(state, self._look_up(state, call))

    def move_values(self, states: Sequence[State], call: Call) -> list[dict[int, float]]:
        values = []
        for state in states:
            check_deadline(call.deadline)
            values.append({action: move.value for action, move in self._look_up(state, call).items()})
        return values


def zero_sum_values(state: State, value: float) -> tuple[float, ...]:
    """Return the values of both seats of a zero-sum game, given the mover's."""
    return tuple((value if seat == state.mover else -value) + 0.0 for seat in range(2))  # -0.0 + 0.0 is 0.0.


def solution_from(state: State, move_values: Mapping[int, MoveValue]) -> Solution:
    """Return the solution that follows from the values of all moves. Its `seat_values` assume two zero-sum seats."""
    best = max(move_values.values(), key=MoveValue.rank)
    names = state.game.moves[state.mover]
    best_moves = [names[action] for action in sorted(move_values) if move_values[action].rank() == best.rank()]
    plies = None if best.plies is None or state.game.has_dice else round(best.plies)
    return Solution(best.value + 0.0, best.score, plies, best_moves, zero_sum_values(state, best.value))


def symmetry_representatives(state: State) -> dict[int, int]:
    """Map each legal action to the lowest action that is equivalent to it under a symmetry of the position."""
    symmetries = checked_symmetries(state.game)
    own = [symmetry for index, symmetry in enumerate(symmetries) if index == 0 or state.transformed(index) == state]
    return {action: min(int(symmetry.actions[action]) for symmetry in own) for action in state.legal_actions()}
