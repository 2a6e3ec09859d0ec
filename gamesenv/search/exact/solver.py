"""`solve` and `Solver`: the exact value of a position, within limits on time and memory.

`chooser.py` picks the method for each position.
"""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import Game, State
from gamesenv.core.game.solver_support import SolverLimitError
from gamesenv.core.game.trials import checked_symmetries, require_fair_search, what_is_hidden
from gamesenv.core.simulator.rows import Ints
from gamesenv.core.system import workers
from gamesenv.core.system.clock import clock
from gamesenv.core.system.deadlines import OutOfTimeError, cached_with_deadline
from gamesenv.search.exact.chooser import Chooser
from gamesenv.search.exact.from_rules import Prover, can_prove
from gamesenv.search.exact.graph.graph_values import Graph
from gamesenv.search.exact.methods.base import Call, OutOfMemoryError
from gamesenv.search.exact.methods.base import Report as Report
from gamesenv.search.exact.methods.graph_method import graph_below
from gamesenv.search.exact.solutions import Solution

T = TypeVar("T")

SECONDS = 300.0
"""The default time limit of one call."""
GIGABYTES = 2.0
"""The default memory limit for the solver's tables."""
_LAST_MOVES = 2
"""A scored game with at most this many moves left is solved at once, though it is too short to count as an endgame."""
_QUICK_NODES = 20_000
"""The number of nodes that `quick_move_values` may search. A slow game gets `_QUICK_NODES_IN_PYTHON`."""
_QUICK_NODES_IN_PYTHON = 100
_SECONDS_FOR_TRIALS = 1.0
"""The trial games of a new game may take this long even under a shorter limit, or no such call could ever succeed."""
_EXPLORING_SHARE = 0.4
"""The share of a call's time that may be spent on finding out whether the whole game is small."""
_TABLE_SHARE = 0.15
"""The share of the memory limit that the `Prover`'s transposition table gets. A larger table gains little."""


@cached_with_deadline(4)
def whole_game(game: Game, deadline: float) -> Graph | None:
    """Return the graph of a public game, or None if the game is not small."""
    if len(game.start_odds) > game.most_positions_held or what_is_hidden(game, deadline):
        return None
    return graph_below(game, game.stack(game.starts()), game.most_positions_held, Call(deadline))


@cached_with_deadline(256)
def is_small(game: Game, deadline: float) -> bool:
    """Return whether the solver can hold all of the game's positions, so that any of them is solved at once."""
    return whole_game(game.public, deadline) is not None


def quick_move_values(state: State, stop: Ints) -> dict[int, float] | None:
    """Return the mover's value after each legal action, or None if a short search from the rules does not find them.

    The search is limited by nodes and starts from an empty table, so the answer depends only on the position. Setting
    `stop` also gives None.
    """
    if not can_prove(state):
        return None
    with suppress(SolverLimitError):
        return Prover(state.game, 0, _QUICK_NODES_IN_PYTHON if state.game.is_slow else _QUICK_NODES).move_values(
            state, stop
        )
    return None


def is_quick(state: State) -> bool:
    """Return whether the solver can be expected to solve a live position at once."""
    game = state.game
    is_nearly_over = game.scoring is not None and game.scoring.remaining(game.params, state.row) <= _LAST_MOVES
    is_endgame = game.is_endgame(state)
    if is_nearly_over or is_endgame or is_small(game):
        return True
    return is_endgame is None and quick_move_values(state.public(), workers.new_stop()) is not None


class Solver:
    """An exact solver for one game, which keeps its tables from one call to the next. Threads that share it take turns.

    Args:
        game: The game.
        seconds: The time limit of each call. It covers everything but compiling.
        gigabytes: The memory limit for the tables.

    Raises:
        GamesenvError: If a limit is not a finite number above 0.
    """

    def __init__(self, game: Game, seconds: float = SECONDS, gigabytes: float = GIGABYTES) -> None:
        for name, limit in (("seconds", seconds), ("gigabytes", gigabytes)):
            if not isinstance(limit, int | float) or not 0 < limit < math.inf:
                raise GamesenvError(f"The solver's limit in {name} must be a number above 0, got {short_repr(limit)}.")
        self.game = game.public
        self.seconds = seconds
        self.gigabytes = gigabytes
        self._chooser = Chooser(self.game, gigabytes * 1e9, rules_share=_TABLE_SHARE)
        self._explored_seconds = 0.0
        """The length of the longest attempt to explore the whole game that ran out of time."""
        self._in_use = threading.Lock()

    def solve(self, state: State, seconds: float | None = None, progress: Report | None = None) -> Solution:
        """Return the solution of a position, as its players know it.

        Args:
            state: The position.
            seconds: A time limit that replaces the solver's own for this call.
            progress: A progress callback, as in `gamesenv.solve`.

        Raises:
            SolverLimitError: If it would take more time or memory.
        """
        return self._within_limits(
            seconds or self.seconds, [state], lambda public, call: self._solve(public[0], call), progress
        )

    def move_values(self, states: Sequence[State]) -> list[dict[int, float]]:
        """Return the mover's value after each legal action, for each live state. This is cheaper than scores.

        Raises:
            SolverLimitError: If the states together would take more time or memory.
        """
        return self._within_limits(self.seconds, states, self._move_values, None)

    def warm_up(self, state: State) -> None:
        """Do the one-time work for this game and position now, so that it does not use up a short limit."""
        with self._in_use:
            self._study_game(math.inf)
            for method in self._chooser.methods:
                method.warm_up(state)

    def _within_limits(
        self, seconds: float, states: Sequence[State], work: Callable[[list[State], Call], T], progress: Report | None
    ) -> T:
        """Start the clock and return `work(public states, call)`. A limit that is reached raises `SolverLimitError`."""
        self.game.check_own(states)
        call = Call(clock() + seconds, progress)
        with self._in_use:
            try:
                self._study_game(call.deadline)
                return work([state.public() for state in states], call)
            except OutOfTimeError:
                problem = f"was not solved from this position within the limit of {seconds:g} seconds"
            except OutOfMemoryError:
                problem = f"cannot be solved from this position within the limit of {self.gigabytes:g} GB"
        raise SolverLimitError(f"{self.game} {problem}. Raise the limit, or start later in the game.")

    def _study_game(self, deadline: float) -> None:
        """Check the game by trial games, and find out whether it is small if that takes only a part of the time."""
        deadline_for_trials = max(deadline, clock() + _SECONDS_FOR_TRIALS)
        require_fair_search(self.game, "The solver", deadline_for_trials)
        if self._chooser.has_tablebase:
            return
        checked_symmetries(self.game, deadline_for_trials)
        seconds = _EXPLORING_SHARE * (deadline - clock())
        if seconds < 2 * self._explored_seconds:  # Another attempt would fail too, so only a cached answer is taken.
            seconds = 0
        deadline_for_exploring = clock() + seconds
        try:
            if self._chooser.whole_game.graph is None and is_small(self.game, deadline_for_exploring):
                self._chooser.whole_game.graph = whole_game(self.game, deadline_for_exploring)
        except OutOfTimeError:
            self._explored_seconds = max(self._explored_seconds, seconds)

    def _solve(self, state: State, call: Call) -> Solution:
        game = self.game
        if state.done:
            score = game.final_margin(state.row) if game.has_margin else None
            plies = 0 if self._chooser.has_tablebase else None
            return Solution(state.returns[state.mover], score, plies, [], state.returns)
        solution = None
        while solution is None:  # A method that gives up no longer applies, so the next one is chosen.
            solution = self._chooser.method_for(state).solve(state, call)
        return solution

    def _move_values(self, states: Sequence[State], call: Call) -> list[dict[int, float]]:
        solved: dict[int, dict[int, float]] = {}
        for method in self._chooser.methods:
            indices = [index for index, state in enumerate(states) if index not in solved and method.applies_to(state)]
            if indices:
                found = method.move_values([states[index] for index in indices], call)
                solved |= {index: values for index, values in zip(indices, found, strict=True) if values is not None}
        return [solved[index] for index in range(len(states))]


@lru_cache(maxsize=2)
def shared_solver(game: Game, seconds: float, gigabytes: float) -> Solver:
    """Return the solver that all callers in this process share, so that a large table is built and held once."""
    return Solver(game, seconds, gigabytes)


def solve(
    state: State, *, seconds: float = SECONDS, gigabytes: float = GIGABYTES, progress: Report | None = None
) -> Solution:
    """Find the exact value and the best moves of a position, as its players know it.

    Args:
        state: The position.
        seconds: The time limit. It covers everything but compiling.
        gigabytes: The memory limit.
        progress: A callback for long searches of a game with a margin. It is called ten times a second with an
            estimate of the share that is done, from 0 to 1, and a remark.

    Returns:
        The `Solution`, from the point of view of the mover.

    Raises:
        SolverLimitError: If it would take more time or memory.

    Examples:
        >>> solution = gamesenv.solve(gamesenv.load("Counting-30").new())
        >>> solution.value, solution.best_moves
        (1.0, ['1'])
    """
    if not isinstance(state, State):
        raise GamesenvError(f"solve takes a state, like gamesenv.load('Reversi-4x4').new(); got {short_repr(state)}.")
    return shared_solver(state.game.public, seconds, gigabytes).solve(state, progress=progress)
