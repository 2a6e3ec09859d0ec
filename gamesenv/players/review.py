"""Finds the mistakes in a played game, with the exact solver or a player as the judge.

The functions take `states`, the positions of the game in order, including the one after the last move.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

from gamesenv.core.game import Game, State
from gamesenv.core.game.solver_support import SolverLimitError
from gamesenv.core.system import workers
from gamesenv.players.base import Opinion, Player, value_after
from gamesenv.players.chances import stakes_of, undiscounted
from gamesenv.search.exact.graph.graph_values import TOLERANCE
from gamesenv.search.exact.solutions import Solution
from gamesenv.search.exact.solver import Solver

SOLVER_SECONDS = 1.0
"""The solver's default time limit for one position."""
THRESHOLD = 0.3
"""The default loss of expected return from which a judging player calls a move a mistake."""
_STANDARD_ERRORS = 3.5
"""A move is better only if its lead is this many standard errors of one value, or 2.5 of their difference."""


@dataclass(frozen=True)
class JudgedMove:
    """A move of a game, and how it compares with the judge's best moves."""

    ply: int
    """The move's number in the game, counted from 1 and including passes."""
    seat: int
    move: str
    better: list[str]
    """The moves that the judge prefers. The list is empty if the played move is as good as any."""
    value_before: float | None
    """The mover's expected return with the best move, or None if the judge estimates no values."""
    value_after: float | None
    """The mover's expected return with the played move, or None if the judge estimates no values."""
    score_lost: float | None = None
    """The points of final margin that a mistake gives away, if the solver judged it in a game with a margin."""
    is_certain: bool = False
    """True if the values are results that best play is certain to reach: the solver judged, and no luck lies ahead."""

    @property
    def value_lost(self) -> float:
        return 0.0 if self.value_before is None or self.value_after is None else self.value_before - self.value_after

    def _value_in_words(self, game: Game) -> str | None:
        """Return a phrase for the value that the move loses, or None if it loses none."""
        before, after = self.value_before, self.value_after
        if before is None or after is None or self.value_lost <= TOLERANCE:
            return None
        stakes = stakes_of(game)
        if stakes is None or not (stakes.covers(before) and stakes.covers(after)):
            return f"lowers the expected return from {before:+.2f} to {after:+.2f}, on a scale from -1 to +1"
        if self.is_certain and stakes.result(before) and stakes.result(after):
            rivals = " if all the others play against it" if game.num_players > 2 else ""
            return f"turns {stakes.result(before)} into {stakes.result(after)}{rivals}"
        return f"cuts the chance of winning from {abs(stakes.chance(before)):.0%} to {abs(stakes.chance(after)):.0%}"

    def cost(self, game: Game) -> str:
        """Return a phrase to follow the move's name, such as "turns a win into a loss, and costs 4 discs"."""
        value = self._value_in_words(game)
        if (self.score_lost or 0) <= TOLERANCE:
            return value or "is not the judge's choice"
        amount = f"{self.score_lost:.3g}"
        score = f"{amount} {game.score_unit}{'' if amount == '1' else 's'}"
        if not self.is_certain:
            score += " on average"
        if value:
            return f"{value}, and costs {score}"
        return f"does not change the {'result' if self.is_certain else 'chance of winning'}, but costs {score}"


@dataclass(frozen=True)
class Review:
    """The result of reviewing one game."""

    mistakes: list[JudgedMove]
    judged: int
    """The number of moves that were judged."""
    out_of_reach: int = 0
    """The number of earlier moves that were requested too, but that the solver could not judge within its limits."""


class SolutionCache:
    """The solutions that one review has found, so that it solves no position twice.

    It does not hold the solver, so a review that is kept does not keep the solver's large tables alive.
    """

    def __init__(self) -> None:
        self._solutions: dict[tuple[State, int | None], Solution] = {}

    def solve(self, solver: Solver, state: State, seconds: float | None = None) -> Solution:
        """Return the stored solution of a position, or else call `solver.solve` and store its result."""
        key = state, state.plies_left  # Equal states can differ in the plies left, and so in their values.
        if key not in self._solutions:
            self._solutions[key] = solver.solve(state, seconds)
        return self._solutions[key]


def last_moves(states: Sequence[State], last: int | None, opening_plies: int = 0) -> list[int]:
    """Return the indices of the states in which the `last` moves were made, or all moves if None.

    Forced passes are skipped, and so are the first `opening_plies` moves, because the players did not choose them.
    """
    made = [index for index in range(opening_plies, len(states) - 1) if states[index].legal_moves() != ["pass"]]
    return made if last is None else made[-last:]


def _move_at(states: Sequence[State], index: int) -> str:
    """Return the name of the move that was made in `states[index]`, without the outcome of its dice."""
    state = states[index]
    return state.game.moves[state.mover][state.action(states[index + 1].history[-1])]


def judge_by_solver(states: Sequence[State], index: int, solve: Callable[[State], Solution]) -> JudgedMove:
    """Judge the move made in `states[index]` exactly. It is a mistake if it loses value, or points of the margin."""
    state = states[index].public()
    move = _move_at(states, index)
    best = solve(state)
    is_certain = not state.has_secret
    as_good_as_any = JudgedMove(index + 1, state.mover, move, [], best.value, best.value, None, is_certain)
    if move in best.best_moves:
        return as_good_as_any
    solutions = [(odds, solve(after)) for odds, after in state.chances(move)]
    value = sum(odds * solution.seat_values[state.mover] for odds, solution in solutions)
    score_lost = None
    if best.score is not None:  # The scores after the move are the other side's.
        score_lost = best.score + sum(odds * (solution.score or 0) for odds, solution in solutions)
    if value < best.value - TOLERANCE or (score_lost or 0) > TOLERANCE:
        return JudgedMove(index + 1, state.mover, move, best.best_moves, best.value, value, score_lost, is_certain)
    return as_good_as_any


def judge_by_player(states: Sequence[State], index: int, opinion_of: Callable[[State], Opinion]) -> JudgedMove:
    """Judge the move made in `states[index]` by a player's opinions.

    The player's own choice counts as better, unless the player estimates values and finds that it does not raise the
    expected return. A move that only delays a loss or hastens a win does not, and nor does a lead that is within the
    noise of random playouts.
    """
    state = states[index].public()
    move = _move_at(states, index)
    opinion = opinion_of(state)
    played = state.action(move)
    best = max(opinion.by_action, key=lambda action: (opinion.by_action[action], action == played))
    better = [] if best == played else [state.game.moves[state.mover][best]]
    errors = [0.0]

    def estimate(position: State) -> Opinion:
        errors.append(opinion_of(position).error)
        return undiscounted(opinion_of(position), state.game)

    if opinion.are_values:
        before, after = (undiscounted(opinion, state.game).by_action[action] for action in (best, played))
    elif opinion.seat_values:
        before, after = (value_after(state, action, estimate) for action in (best, played))
    else:
        return JudgedMove(index + 1, state.mover, move, better, None, None)
    if before - after <= _STANDARD_ERRORS * max(errors):
        return JudgedMove(index + 1, state.mover, move, [], after, after)
    return JudgedMove(index + 1, state.mover, move, better, before, after)


def is_mistake(move: JudgedMove, threshold: float) -> bool:
    """Return whether there was a better move. If the judge estimates values, it must gain at least `threshold`."""
    return bool(move.better) and (move.value_before is None or move.value_lost >= threshold)


def by_solver(states: Sequence[State], solver: Solver, last: int | None, opening_plies: int = 0) -> Review:
    """Review the `last` moves, or all if None, exactly. It works back from the end until the solver reaches a limit."""
    solve = partial(SolutionCache().solve, solver)
    indices = last_moves(states, last, opening_plies)
    judged: list[JudgedMove] = []
    solver.warm_up(states[indices[0] if indices else 0])
    with suppress(SolverLimitError):
        for index in reversed(indices):
            judged.append(judge_by_solver(states, index, solve))
    return Review([move for move in reversed(judged) if move.better], len(judged), len(indices) - len(judged))


def by_player(
    states: Sequence[State], player: Player, last: int | None, threshold: float, opening_plies: int = 0
) -> Review:
    """Review the `last` moves, or all if None, with a player as the judge. `threshold` is as in `is_mistake`."""
    opinion_of = cache(lambda state: player.opinions([state], workers.new_stop())[0])
    judged = [judge_by_player(states, index, opinion_of) for index in last_moves(states, last, opening_plies)]
    return Review([move for move in judged if is_mistake(move, threshold)], len(judged))
