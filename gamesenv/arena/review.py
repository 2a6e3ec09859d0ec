"""The mistakes in a game that was played, by the solver or by a player."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from gamesenv.games.solving import SolverLimitError
from gamesenv.games.state import State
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


def by_solver(states: Sequence[State], solver: Solver, last: int | None) -> Review:
    """A mistake loses value or, in a game with a margin, score. It works back from the end until a limit is met."""
    known: dict[State, Solution] = {}

    def solved(state: State) -> Solution:
        if state not in known:
            known[state] = solver.solve(state)
        return known[state]

    mistakes, indices = list[Mistake](), _last_moves(states, last)
    for judged, index in enumerate(reversed(indices)):
        state, move = states[index].public(), states[index + 1].history[-1]
        try:
            best = solved(state)
            afters = [] if move in best.best_moves else [(after, solved(after)) for after in state.outcomes(move)]
        except SolverLimitError:
            return Review(mistakes[::-1], judged, len(indices) - judged)
        if afters:
            value, lost = fmean(solution.seat_values[state.mover] for _, solution in afters), None
            if best.score is not None:
                lost = best.score + fmean(solution.score or 0 for _, solution in afters)
            if value < best.value - TOLERANCE or (lost or 0) > TOLERANCE:
                mistakes.append(Mistake(index + 1, state.mover, move, best.best_moves, best.value, value, lost))
    return Review(mistakes[::-1], len(indices))


def by_player(states: Sequence[State], player: Player, last: int | None, threshold: float) -> Review:
    """A mistake is a move that the player would not make and that, if it has values, costs at least `threshold`."""
    indices, stop, mistakes = _last_moves(states, last), workers.new_stop(), []
    opinions = player.opinions([states[index].public() for index in indices], stop) if indices else []
    for index, opinion in zip(indices, opinions, strict=True):
        state, move, worth = states[index].public(), states[index + 1].history[-1], opinion.by_action
        played, best = state.action(move), max(worth, key=worth.__getitem__)
        if worth[played] >= worth[best]:
            continue
        before, after = (worth[best], worth[played]) if opinion.are_values else (None, None)
        if not opinion.are_values and opinion.seat_values:
            before, after = _values_after(player, state, [best, played])
        if before is None or after is None or before - after >= threshold:
            mistakes.append(Mistake(index + 1, state.mover, move, [state.game.moves[state.mover][best]], before, after))
    return Review(mistakes, len(indices))


def _values_after(player: Player, state: State, actions: list[int]) -> list[float]:
    """For the mover, each from a search of its own, so that they compare."""
    outcomes = [state.outcomes(action) for action in actions]
    live = [after for afters in outcomes for after in afters if not after.done]
    opinions = dict(zip(live, player.opinions(live, workers.new_stop()) if live else [], strict=True))
    return [
        fmean((after.returns if after.done else opinions[after].seat_values or ())[state.mover] for after in afters)
        for afters in outcomes
    ]
