"""The mistakes in a game that was played, by the solver or by a player."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from gamesenv.core.game import State
from gamesenv.core.solving import SolverLimitError
from gamesenv.players.base import Player
from gamesenv.search import workers
from gamesenv.search.graph import TOLERANCE
from gamesenv.search.solver import Solution, Solver


@dataclass(frozen=True)
class Mistake:
    ply: int
    """From 1, passes included."""
    seat: int
    move: str
    better: list[str]
    value_before: float | None
    """The mover's expected return with a better move, and then with this one. None from a player without values."""
    value_after: float | None
    score_lost: float | None = None


@dataclass(frozen=True)
class Review:
    mistakes: list[Mistake]
    judged: int
    """Moves that were looked at."""
    out_of_reach: int = 0
    """Earlier moves that were asked for too, and that the solver could not settle within its limits."""


def _last_moves(states: Sequence[State], last: int | None) -> list[int]:
    """Indices of the states in which they were made."""
    made = [index for index, after in enumerate(states[1:]) if after.history[-1] != "pass"]
    return made if last is None else made[-last:]


def _mistake_by_solver(state: State, move: str, ply: int, solve: Callable[[State], Solution]) -> Mistake | None:
    best = solve(state)
    if move in best.best_moves:
        return None
    solutions = [solve(after) for after in state.outcomes(move)]
    value = fmean(solution.seat_values[state.mover] for solution in solutions)
    score_lost = None
    if best.score is not None:  # The scores after the move are the other side's.
        score_lost = best.score + fmean(solution.score or 0 for solution in solutions)
    if value < best.value - TOLERANCE or (score_lost or 0) > TOLERANCE:
        return Mistake(ply, state.mover, move, best.best_moves, best.value, value, score_lost)
    return None


def by_solver(states: Sequence[State], solver: Solver, last: int | None) -> Review:
    """A mistake loses value or, in a game with a margin, score. It works back from the end until a limit is met."""
    solve = cache(solver.solve)
    indices = _last_moves(states, last)
    mistakes: list[Mistake] = []
    for judged, index in enumerate(reversed(indices)):
        try:
            mistake = _mistake_by_solver(states[index].public(), states[index + 1].history[-1], index + 1, solve)
        except SolverLimitError:
            return Review(mistakes, judged, out_of_reach=len(indices) - judged)
        if mistake:
            mistakes.insert(0, mistake)
    return Review(mistakes, len(indices))


def by_player(states: Sequence[State], player: Player, last: int | None, threshold: float) -> Review:
    """A mistake is a move that the player would not make and that, if it has values, costs at least `threshold`."""
    indices = _last_moves(states, last)
    stop = workers.new_stop()
    mistakes = []
    opinions = player.opinions([states[index].public() for index in indices], stop) if indices else []
    for index, opinion in zip(indices, opinions, strict=True):
        state = states[index].public()
        move = states[index + 1].history[-1]
        by_action = opinion.by_action
        played = state.action(move)
        best = max(by_action, key=by_action.__getitem__)
        if by_action[played] >= by_action[best]:
            continue
        before, after = (by_action[best], by_action[played]) if opinion.are_values else (None, None)
        if not opinion.are_values and opinion.seat_values:
            before, after = _values_after(player, state, [best, played])
        if before is None or after is None or before - after >= threshold:
            mistakes.append(Mistake(index + 1, state.mover, move, [state.game.moves[state.mover][best]], before, after))
    return Review(mistakes, len(indices))


def _values_after(player: Player, state: State, actions: list[int]) -> list[float]:
    """The mover's value after each action. Each comes from a search of its own, so that they compare."""
    outcomes = [state.outcomes(action) for action in actions]
    live = [after for afters in outcomes for after in afters if not after.done]
    opinions = dict(zip(live, player.opinions(live, workers.new_stop()) if live else [], strict=True))

    def value(after: State) -> float:
        seat_values = after.returns if after.done else opinions[after].seat_values
        assert seat_values is not None
        return seat_values[state.mover]

    return [fmean(map(value, afters)) for afters in outcomes]
