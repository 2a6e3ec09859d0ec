"""`solve` and `Solver`: the exact value of a position, within limits on time and memory.

`chooser.py` picks the method for each position.
"""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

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
from gamesenv.search.exact.guides import guide_from
from gamesenv.search.exact.methods.base import Call, OutOfMemoryError
from gamesenv.search.exact.methods.base import Report as Report
from gamesenv.search.exact.methods.graph_method import graph_below
from gamesenv.search.exact.solutions import Solution

T = TypeVar("T")
OnValue = Callable[[Solution], object]
"""A callback that receives a solution with only one best move, as soon as the value is proved."""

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
        guide: A run or an agent that orders the moves, as in `gamesenv.solve`. It is loaded once, here.

    Raises:
        GamesenvError: If a limit is not a finite number above 0, or if the guide does not fit the game.
    """

    def __init__(
        self, game: Game, seconds: float = SECONDS, gigabytes: float = GIGABYTES, *, guide: Any = None
    ) -> None:
        for name, limit in (("seconds", seconds), ("gigabytes", gigabytes)):
            if not isinstance(limit, int | float) or not 0 < limit < math.inf:
                raise GamesenvError(f"The solver's limit in {name} must be a number above 0, got {short_repr(limit)}.")
        self.game = game.public
        self.seconds = seconds
        self.gigabytes = gigabytes
        self._guide = guide_from(guide, self.game)
        self._chooser = Chooser(self.game, gigabytes * 1e9, rules_share=_TABLE_SHARE)
        self._explored_seconds = 0.0
        """The length of the longest attempt to explore the whole game that ran out of time."""
        self._in_use = threading.RLock()  # A callback may ask the solver about another position.

    def solve(
        self,
        state: State,
        seconds: float | None = None,
        progress: Report | None = None,
        *,
        guide: Any = None,
        on_value: OnValue | None = None,
        all_moves: bool = True,
    ) -> Solution:
        """Return the solution of a position, as its players know it.

        Args:
            state: The position.
            seconds: A time limit that replaces the solver's own for this call.
            progress: A progress callback, as in `gamesenv.solve`.
            guide: A guide that replaces the solver's own for this call.
            on_value: A callback for the value and one best move, as in `gamesenv.solve`.
            all_moves: If false, stop at the first best move.

        Raises:
            SolverLimitError: If it would take more time or memory.
            GamesenvError: If the guide does not fit the game.
        """
        if not (on_value is None or callable(on_value)):
            raise GamesenvError(f"on_value must be a function that takes a Solution, got {short_repr(on_value)}.")
        proved: list[Solution] = []

        def note_value(solution: Solution) -> None:
            if not proved:
                proved.append(replace(solution, best_moves=solution.best_moves[:1]))
                if on_value:
                    on_value(proved[0])

        own_guide = self._guide if guide is None else guide_from(guide, self.game)
        seconds = seconds or self.seconds
        call = Call(clock() + seconds, progress, own_guide, note_value, all_moves)
        solution = self._within_limits(seconds, call, [state], lambda public: self._solve(public[0], call), proved)
        note_value(solution)  # A method that looks the position up in a table finds everything at once.
        return solution if all_moves else proved[0]

    def move_values(self, states: Sequence[State]) -> list[dict[int, float]]:
        """Return the mover's value after each legal action, for each live state. This is cheaper than scores.

        Raises:
            SolverLimitError: If the states together would take more time or memory.
        """
        call = Call(clock() + self.seconds, guide=self._guide)
        return self._within_limits(self.seconds, call, states, lambda public: self._move_values(public, call), [])

    def warm_up(self, state: State) -> None:
        """Do the one-time work for this game and position now, so that it does not use up a short limit."""
        with self._in_use:
            self._study_game(math.inf)
            for method in self._chooser.methods:
                method.warm_up(state)

    def _within_limits(
        self,
        seconds: float,
        call: Call,
        states: Sequence[State],
        work: Callable[[list[State]], T],
        proved: list[Solution],
    ) -> T:
        """Return `work(public states)`. At a limit, raise a `SolverLimitError` with any solution in `proved`."""
        self.game.check_own(states)
        with self._in_use:
            try:
                self._study_game(call.deadline)
                return work([state.public() for state in states])
            except OutOfTimeError:
                verb, limit = "was not", f"{seconds:g} seconds"
            except OutOfMemoryError:
                verb, limit = "cannot be", f"{self.gigabytes:g} GB"
        if not proved:
            raise SolverLimitError(
                f"{self.game} {verb} solved from this position within the limit of {limit}. "
                "Raise the limit, or start later in the game."
            )
        error = SolverLimitError(
            f"This position of {self.game} has the value {proved[0].value:+.4g}, and {proved[0].best_moves[0]} is a "
            f"best move, but the other moves were not all solved within the limit of {limit}. Raise the limit, or "
            "ask for only one best move with all_moves=False or --one-move."
        )
        error.solution = proved[0]
        raise error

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
    state: State,
    *,
    guide: Any = None,
    seconds: float = SECONDS,
    gigabytes: float = GIGABYTES,
    progress: Report | None = None,
    on_value: OnValue | None = None,
    all_moves: bool = True,
) -> Solution:
    """Find the exact value and the best moves of a position, as its players know it.

    Args:
        state: The position.
        guide: A run folder, a run that `train` returned, "pretrained", an agent such as an `AlphaZero`, or a
            `GuidedSearch`. Alpha-beta tries its favourite moves first. That changes the time, and never the result.
        seconds: The time limit. It covers everything but compiling and loading the guide.
        gigabytes: The memory limit.
        progress: A callback that alpha-beta calls ten times a second, with an estimate of the share that is done, from
            0 to 1, and a remark.
        on_value: A callback that is called once, as soon as the value and any score are proved. It gets a `Solution`
            that lists only one of the best moves.
        all_moves: If false, return that first solution, and do not look for the other best moves.

    Returns:
        The `Solution`, from the point of view of the mover.

    Raises:
        SolverLimitError: If it would take more time or memory. If the value was proved by then, the error's `solution`
            holds it, with one best move.
        GamesenvError: If the guide cannot be loaded, or was made for another game or for other options.

    Examples:
        >>> solution = gamesenv.solve(gamesenv.load("Counting-30").new())
        >>> solution.value, solution.best_moves
        (1.0, ['1'])
    """
    if not isinstance(state, State):
        raise GamesenvError(f"solve takes a state, like gamesenv.load('Reversi-4x4').new(); got {short_repr(state)}.")
    solver = shared_solver(state.game.public, seconds, gigabytes)
    return solver.solve(state, progress=progress, guide=guide, on_value=on_value, all_moves=all_moves)
