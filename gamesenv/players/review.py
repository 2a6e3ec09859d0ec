"""The mistakes in a game that was played, by the solver or by a player."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from gamesenv.core import workers
from gamesenv.core.game import Game, State
from gamesenv.core.solving import SolverLimitError
from gamesenv.players.base import Player
from gamesenv.search.graph import TOLERANCE
from gamesenv.search.solver import Solution, Solver

SOLVER_SECONDS = 1.0
"""For one position."""
THRESHOLD = 0.3
_RESULTS = {1.0: "a win", 0.0: "a draw", -1.0: "a loss"}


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
    mistakes: list[Mistake]
    judged: int
    """Moves that were looked at."""
    out_of_reach: int = 0
    """Earlier moves that were asked for too, and that the solver could not settle within its limits."""


def last_moves(states: Sequence[State], last: int | None) -> list[int]:
    """Indices of the states in which they were made."""
    made = [index for index, after in enumerate(states[1:]) if after.history[-1] != "pass"]
    return made if last is None else made[-last:]


def _move_at(states: Sequence[State], index: int) -> str:
    """The move that was made in that state, without the outcome of its dice."""
    state = states[index]
    return state.game.moves[state.mover][state.action(states[index + 1].history[-1])]


def _mistake_by_solver(state: State, move: str, ply: int, solve: Callable[[State], Solution]) -> Mistake | None:
    best = solve(state)
    if move in best.best_moves:
        return None
    solutions = [(odds, solve(after)) for odds, after in state.chances(move)]
    value = sum(odds * solution.seat_values[state.mover] for odds, solution in solutions)
    score_lost = None
    if best.score is not None:  # The scores after the move are the other side's.
        score_lost = best.score + sum(odds * (solution.score or 0) for odds, solution in solutions)
    if value < best.value - TOLERANCE or (score_lost or 0) > TOLERANCE:
        return Mistake(ply, state.mover, move, best.best_moves, best.value, value, score_lost)
    return None


def solver_steps(states: Sequence[State], solver: Solver, last: int | None) -> Iterator[Review]:
    """The review so far, at the start and after each move. It works back from the end until a limit is met."""
    solved = cache(lambda state, plies_left: solver.solve(state))

    def solve(state: State) -> Solution:
        return solved(state, state.plies_left)

    indices = last_moves(states, last)
    mistakes: list[Mistake] = []
    yield Review(mistakes, 0)
    for judged, index in enumerate(reversed(indices)):
        try:
            mistake = _mistake_by_solver(states[index].public(), _move_at(states, index), index + 1, solve)
        except SolverLimitError:
            yield Review(mistakes, judged, out_of_reach=len(indices) - judged)
            return
        if mistake:
            mistakes = [mistake, *mistakes]
        yield Review(mistakes, judged + 1)


def by_solver(states: Sequence[State], solver: Solver, last: int | None) -> Review:
    """A mistake loses value or, in a game with a margin, score."""
    *_, whole = solver_steps(states, solver, last)
    return whole


def by_player(states: Sequence[State], player: Player, last: int | None, threshold: float) -> Review:
    """A mistake is a move that the player would not make and that, if it has values, costs at least `threshold`."""
    indices = last_moves(states, last)
    stop = workers.new_stop()
    mistakes = []
    opinions = player.opinions([states[index].public() for index in indices], stop) if indices else []
    for index, opinion in zip(indices, opinions, strict=True):
        state = states[index].public()
        move = _move_at(states, index)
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
    outcomes = [state.chances(action) for action in actions]
    live = [after for chances in outcomes for _, after in chances if not after.done]
    opinions = dict(zip(live, player.opinions(live, workers.new_stop()) if live else [], strict=True))

    def value(after: State) -> float:
        seat_values = after.returns if after.done else opinions[after].seat_values
        assert seat_values is not None
        return seat_values[state.mover]

    return [sum(odds * value(after) for odds, after in chances) for chances in outcomes]
