"""The review of a game for a page: the mistakes that `gamesenv analyze` finds, a few moves in each request."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial

from gamesenv.core import workers
from gamesenv.core.game import Game, State
from gamesenv.core.solving import SolverLimitError
from gamesenv.core.trials import what_is_hidden
from gamesenv.play.web.views import Json, labels
from gamesenv.players import review
from gamesenv.players.base import Player
from gamesenv.players.guided import GuidedPlayer
from gamesenv.players.review import Mistake, Review
from gamesenv.search.solver import Solver, is_small

_SECONDS_A_REQUEST = 0.1
_LONGEST_LINE = 8


@lru_cache(maxsize=2)
def _solver(game: Game) -> Solver:
    return Solver(game, review.SOLVER_SECONDS)


def _solvers_line(state: State) -> list[str]:
    """Perfect play from here, up to a chance event."""
    line: list[str] = []
    with suppress(SolverLimitError):
        while not state.done and len(line) < _LONGEST_LINE:
            line.append(_solver(state.game).solve(state).best_moves[0])
            chances = state.chances(line[-1])
            if len(chances) > 1:
                break
            _, state = chances[0]
    return line


def _agents_line(agent: Player, state: State, better: str) -> list[str]:
    chances = state.chances(better)
    _, after = chances[0]
    if not isinstance(agent, GuidedPlayer) or len(chances) > 1 or after.done:
        return [better]
    return [better, *agent.best_line(after)][:_LONGEST_LINE]


class RunningReview:
    """Of one list of states. The solver judges first; on request the agent judges the moves that it left."""

    def __init__(self, states: Sequence[State], agent: Player | None) -> None:
        self.states = list(states)
        self._agent = agent
        self._lock = threading.Lock()
        self._public = [state.public() for state in states]
        game = self._public[0].game
        self._moves = len(review.last_moves(states, None))
        self._total = 0 if what_is_hidden(game) else self._moves
        self._steps: Iterator[Review] | None = (
            None if what_is_hidden(game) else review.solver_steps(states, _solver(game), None)
        )
        self._verdict = Review([], 0)
        self._described: dict[int, Json] = {}
        self._agents_mistakes: list[Json] | None = None
        self._values: list[Sequence[float]] | None = None

    def _describe(self, mistake: Mistake, judge: str, find_line: Callable[[State], list[str]]) -> Json:
        state = self._public[mistake.ply - 1]
        game = state.game
        return {
            "ply": mistake.ply,
            "seat": mistake.seat,
            "judge": judge,
            "move": mistake.move,
            "better": mistake.better,
            "label": game.move_label(state, mistake.move),
            "betterLabels": [game.move_label(state, move) for move in mistake.better],
            "cost": mistake.cost(game),
            "line": labels(state, find_line(state)),
        }

    def _advance_solver(self) -> None:
        deadline = time.monotonic() + _SECONDS_A_REQUEST
        while self._steps and time.monotonic() < deadline:
            if (verdict := next(self._steps, None)) is None:
                self._steps = None
                return
            self._verdict = verdict
            for mistake in verdict.mistakes:
                if mistake.ply not in self._described:
                    self._described[mistake.ply] = self._describe(mistake, "solver", _solvers_line)

    def _ask_agent(self, agent: Player) -> list[Json]:
        solved = review.last_moves(self.states, None)[self._moves - self._verdict.judged :]
        earlier = self.states[: solved[0] + 1] if solved else self.states
        return [
            self._describe(mistake, "agent", partial(_agents_line, agent, better=mistake.better[0]))
            for mistake in review.by_player(earlier, agent, None, review.THRESHOLD).mistakes
        ]

    def _seat_values(self) -> list[Sequence[float]] | None:
        """For the chart: the solver's in a small game, or else the agent's."""
        live = [state for state in self._public if not state.done]
        end = [self._public[-1].returns] if self._public[-1].done else []
        game = self._public[0].game
        if is_small(game):
            return [*(_solver(game).solve(state).seat_values for state in live), *end]
        if not isinstance(self._agent, GuidedPlayer) or not live:
            return None
        return [*(opinion.seat_values or () for opinion in self._agent.opinions(live, workers.new_stop())), *end]

    def advance(self, with_agent: bool) -> Json:
        """Work for a moment, and return the review as far as it has come."""
        with self._lock:
            self._advance_solver()
            done = self._steps is None
            if done and self._values is None:
                self._values = self._seat_values()
            if done and with_agent and self._agent and self._agents_mistakes is None:
                self._agents_mistakes = self._ask_agent(self._agent)
            mistakes = [*self._described.values(), *((self._agents_mistakes or []) if with_agent else [])]
            return {
                "done": done,
                "judged": self._verdict.judged,
                "total": self._total,
                "earlier": self._moves - self._verdict.judged,
                "hasAgent": self._agent is not None,
                "mistakes": sorted(mistakes, key=lambda mistake: mistake["ply"]),
                "values": self._values,
            }
