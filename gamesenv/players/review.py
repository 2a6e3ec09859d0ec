"""The mistakes in a game that was played, by the solver or by a player."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from gamesenv.core.game import Game, State
from gamesenv.core.game.solver_support import SolverLimitError
from gamesenv.core.system import workers
from gamesenv.players.base import Opinion, Player, value_after
from gamesenv.search.exact.graph.graph_values import TOLERANCE
from gamesenv.search.exact.solutions import Solution
from gamesenv.search.exact.solver import Solver

SOLVER_SECONDS = 1.0
"""For one position."""
THRESHOLD = 0.3
_RESULTS = {1.0: "a win", 0.0: "a draw", -1.0: "a loss"}


@dataclass(frozen=True)
class JudgedMove:
    ply: int
    """From 1, passes included."""
    seat: int
    move: str
    better: list[str]
    """Empty if the move is as good as any."""
    value_before: float | None
    """The mover's expected return with a better move, and then with this one. None from a player without values."""
    value_after: float | None
    score_lost: float | None = None

    @property
    def value_lost(self) -> float:
        return 0.0 if self.value_before is None or self.value_after is None else self.value_before - self.value_after

    def cost(self, game: Game) -> str:
        """In words that follow the move, such as "turns a win into a loss and loses 4 discs"."""
        before = self.value_before
        after = self.value_after
        costs = []
        if before is not None and after is not None and before != after:
            if before in _RESULTS and after in _RESULTS:
                costs.append(f"turns {_RESULTS[before]} into {_RESULTS[after]}")
            else:
                costs.append(f"goes from {before:+.2f} to {after:+.2f}")
        if (self.score_lost or 0) > 0:
            costs.append(f"loses {self.score_lost:g} {game.score_unit}")
        return " and ".join(costs) or "is not its choice"


@dataclass(frozen=True)
class Review:
    mistakes: list[JudgedMove]
    judged: int
    """Moves that were looked at."""
    out_of_reach: int = 0
    """Earlier moves that were asked for too, and that the solver could not settle within its limits."""


class SolutionCache:
    """The solutions that one review has found, so that it solves no position twice."""

    def __init__(self, solver: Solver) -> None:
        self._solver = solver
        self._solutions: dict[tuple[State, int | None], Solution] = {}

    def solve(self, state: State, seconds: float | None = None) -> Solution:
        """Return the stored solution of a position, or else call `Solver.solve` and store its result."""
        key = state, state.plies_left  # Equal states can differ in the plies left, and so in their values.
        if key not in self._solutions:
            self._solutions[key] = self._solver.solve(state, seconds)
        return self._solutions[key]


def last_moves(states: Sequence[State], last: int | None) -> list[int]:
    """Indices of the states in which they were made."""
    made = [index for index, after in enumerate(states[1:]) if after.history[-1] != "pass"]
    return made if last is None else made[-last:]


def _move_at(states: Sequence[State], index: int) -> str:
    """The move that was made in that state, without the outcome of its dice."""
    state = states[index]
    return state.game.moves[state.mover][state.action(states[index + 1].history[-1])]


def judge_by_solver(states: Sequence[State], index: int, solve: Callable[[State], Solution]) -> JudgedMove:
    """Of the move that was made in `states[index]`. A better move has more value or, in a game with a margin, score."""
    state = states[index].public()
    move = _move_at(states, index)
    best = solve(state)
    as_good_as_any = JudgedMove(index + 1, state.mover, move, [], best.value, best.value)
    if move in best.best_moves:
        return as_good_as_any
    solutions = [(odds, solve(after)) for odds, after in state.chances(move)]
    value = sum(odds * solution.seat_values[state.mover] for odds, solution in solutions)
    score_lost = None
    if best.score is not None:  # The scores after the move are the other side's.
        score_lost = best.score + sum(odds * (solution.score or 0) for odds, solution in solutions)
    if value < best.value - TOLERANCE or (score_lost or 0) > TOLERANCE:
        return JudgedMove(index + 1, state.mover, move, best.best_moves, best.value, value, score_lost)
    return as_good_as_any


def judge_by_player(states: Sequence[State], index: int, opinion_of: Callable[[State], Opinion]) -> JudgedMove:
    """A better move is the one that the player would make, unless the player has values and finds no gain in it."""
    state = states[index].public()
    move = _move_at(states, index)
    opinion = opinion_of(state)
    by_action = opinion.by_action
    played = state.action(move)
    best = max(by_action, key=lambda action: (by_action[action], action == played))
    better = [] if best == played else [state.game.moves[state.mover][best]]
    if opinion.are_values:
        before, after = by_action[best], by_action[played]
    elif opinion.seat_values:
        before, after = (value_after(state, action, opinion_of) for action in (best, played))
    else:
        return JudgedMove(index + 1, state.mover, move, better, None, None)
    return JudgedMove(index + 1, state.mover, move, better if before > after else [], max(before, after), after)


def is_mistake(move: JudgedMove, threshold: float) -> bool:
    """Whether there was a better move, by at least `threshold` if the judge has values."""
    return bool(move.better) and (move.value_before is None or move.value_lost >= threshold)


def by_solver(states: Sequence[State], solver: Solver, last: int | None) -> Review:
    """It works back from the end, until a position is beyond the solver's limits."""
    solutions = SolutionCache(solver)
    indices = last_moves(states, last)
    judged: list[JudgedMove] = []
    solver.warm_up(states[indices[0] if indices else 0])
    with suppress(SolverLimitError):
        for index in reversed(indices):
            judged.append(judge_by_solver(states, index, solutions.solve))
    return Review([move for move in reversed(judged) if move.better], len(judged), len(indices) - len(judged))


def by_player(states: Sequence[State], player: Player, last: int | None, threshold: float) -> Review:
    opinion_of = cache(lambda state: player.opinions([state], workers.new_stop())[0])
    judged = [judge_by_player(states, index, opinion_of) for index in last_moves(states, last)]
    return Review([move for move in judged if is_mistake(move, threshold)], len(judged))
