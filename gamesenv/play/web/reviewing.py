"""The review of a game for the browser, computed a few moves at a time over several requests.

The solver works back from the end, and an agent starts with the moves that look worst. They take turns, so that the
first marks appear at once. If both have judged a move, the solver's judgement is used.
"""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial

from gamesenv.core.game import Game, State
from gamesenv.core.game.solver_support import SolverLimitError
from gamesenv.core.game.verdicts import verdicts
from gamesenv.core.system import workers
from gamesenv.core.system.clock import clock
from gamesenv.play.web import lessons
from gamesenv.play.web.views import Json, labels
from gamesenv.players import review
from gamesenv.players.base import Opinion, Player
from gamesenv.players.guided import GuidedPlayer
from gamesenv.players.review import JudgedMove
from gamesenv.search.exact.solutions import Solution
from gamesenv.search.exact.solver import Solver

SOLVER_SECONDS = 8.0
"""The solver's time for a whole game."""
AGENT_SECONDS = 4.5
"""The agent's time for a whole game."""
THRESHOLD = 0.15
"""The loss of expected return from which the agent calls a move a mistake. Its searches are less noisy than this."""
_SHORTEST_TRY = 0.25
"""The solver's first time limit for a move, in seconds. The limit doubles after each failed attempt."""
_SEARCHES_A_MOVE = 2
_GLANCE = 0.08
"""The share of a full search's time that a position gets in the first pass, which finds the likely mistakes."""
_SECONDS_A_REQUEST = 0.15
_LONGEST_LINE = 8


@lru_cache(maxsize=2)
def _solver(game: Game) -> Solver:
    return Solver(game)


class _Judge:
    """The progress and the findings of one judge. All its collections refer to states by their index in `states`."""

    def __init__(self, states: Sequence[State]) -> None:
        self.states = states
        self.waiting = review.last_moves(states, None)
        """The indices of the states whose moves have yet to be judged."""
        self.moves: dict[int, JudgedMove] = {}
        self.seat_values: dict[int, Sequence[float]] = {}
        self.lines: dict[int, list[str]] = {}
        """The best line of play that could have replaced each mistake."""
        self.seconds = 0.0


class _SolverJudge(_Judge):
    def __init__(self, states: Sequence[State]) -> None:
        super().__init__(states)
        self._solutions = review.SolutionCache(_solver(states[0].game))
        self._try_seconds = _SHORTEST_TRY

    def _solve(self, state: State, deadline: float) -> Solution:
        return self._solutions.solve(state, max(deadline - clock(), 1e-3))

    def _line(self, state: State) -> list[str]:
        """Return a short line of perfect play from a state. It ends early at a chance event or at the time limit."""
        line: list[str] = []
        deadline = clock() + _SHORTEST_TRY
        with suppress(SolverLimitError):
            while not state.done and len(line) < _LONGEST_LINE:
                line.append(self._solve(state, deadline).best_moves[0])
                chances = state.chances(line[-1])
                if len(chances) > 1:
                    break
                _, state = chances[0]
        return line

    def judge_one(self) -> None:
        index = self.waiting[-1]
        started = clock()
        deadline = started + min(self._try_seconds, SOLVER_SECONDS - self.seconds)
        solve = partial(self._solve, deadline=deadline)
        try:
            self.moves[index] = review.judge_by_solver(self.states, index, solve)
        except SolverLimitError:
            self._try_seconds *= 2
            if clock() < deadline:  # The solver ran out of memory, so more time would not help.
                self.waiting = []
        else:
            self.waiting.pop()
            self.seat_values[index] = solve(self.states[index]).seat_values
            if self.moves[index].better:
                self.lines[index] = self._line(self.states[index])
        self.seconds += clock() - started
        if self.seconds >= SOLVER_SECONDS:
            self.waiting = []


class _AgentJudge(_Judge):
    def __init__(self, states: Sequence[State], agent: Player) -> None:
        super().__init__(states)
        self._agent = agent
        self._opinion_of = cache(self._search)
        self._seconds_a_search = AGENT_SECONDS / (_SEARCHES_A_MOVE * max(len(self.waiting), 1))

    def _search(self, state: State, share: float = 1.0) -> Opinion:
        with workers.stop_after(share * self._seconds_a_search) as stop:
            return self._agent.opinions([state], stop)[0]

    def _put_suspects_first(self) -> None:
        glance = cache(partial(self._search, share=_GLANCE))
        self.waiting.sort(key=lambda index: -review.judge_by_player(self.states, index, glance).value_lost)

    def _line(self, state: State, better: str) -> list[str]:
        chances = state.chances(better)
        _, after = chances[0]
        if not isinstance(self._agent, GuidedPlayer) or len(chances) > 1 or after.done:
            return [better]
        with workers.stop_after(self._seconds_a_search / 2) as stop:
            return [better, *self._agent.line_and_value(after, stop)[0]][:_LONGEST_LINE]

    def judge_one(self) -> None:
        started = clock()
        if not self.moves:
            self._put_suspects_first()
        index = self.waiting.pop(0)
        move = self.moves[index] = review.judge_by_player(self.states, index, self._opinion_of)
        self.seat_values[index] = self._opinion_of(self.states[index]).seat_values or ()
        if review.is_mistake(move, THRESHOLD):
            self.lines[index] = self._line(self.states[index], move.better[0])
        self.seconds += clock() - started


class RunningReview:
    """A review in progress. Each call of `advance` judges a few more moves.

    Args:
        states: The positions of the game, in order.
        agent: The player that judges the moves that the solver cannot. It must estimate values.
        agent_name: The agent's name on the page.
        people: The seats of the human players. The summary is about one of them if one has lost.
    """

    def __init__(self, states: Sequence[State], agent: Player, agent_name: str, people: Sequence[int]) -> None:
        self.states = list(states)
        self._public = [state.public() for state in states]
        self._game = self._public[0].game
        self._agent_name = agent_name
        self._people = people
        self._lock = threading.Lock()
        self._solver = _SolverJudge(self._public)
        self._agent = _AgentJudge(self._public, agent)
        self._total = len(self._agent.waiting)

    def _next_judge(self) -> _SolverJudge | _AgentJudge | None:
        """Return the judge that has used the least time among those with work left, or None if both are done."""
        self._agent.waiting = [index for index in self._agent.waiting if index not in self._solver.moves]
        judges: list[_SolverJudge | _AgentJudge] = [self._solver, self._agent]
        return min((judge for judge in judges if judge.waiting), key=lambda judge: judge.seconds, default=None)

    def _is_exact(self, move: JudgedMove) -> bool:
        return move.ply - 1 in self._solver.moves

    def _is_mistake(self, move: JudgedMove) -> bool:
        return bool(move.better) if self._is_exact(move) else review.is_mistake(move, THRESHOLD)

    def _describe(self, move: JudgedMove) -> Json:
        game = self._game
        state = self._public[move.ply - 1]
        judge = self._solver if self._is_exact(move) else self._agent
        return {
            "ply": move.ply,
            "seat": move.seat,
            "judge": "solver" if judge is self._solver else "agent",
            "move": move.move,
            "better": move.better,
            "label": game.move_label(state, move.move),
            "betterLabels": [game.move_label(state, better) for better in move.better],
            "cost": move.cost(game),
            "line": labels(state, judge.lines.get(move.ply - 1, move.better[:1])),
        }

    def _lead(self, moves: Sequence[JudgedMove]) -> tuple[str, JudgedMove | None]:
        """Return the opening sentence of the review, and the move that it is about, if any."""
        end = self._public[-1]
        losers = [seat for seat, verdict in enumerate(verdicts(end.returns)) if end.done and verdict < 0]
        if not losers:
            mistakes = [move for move in moves if self._is_mistake(move)]
            worst = lessons.costliest(mistakes) or max(mistakes, key=lambda move: move.score_lost or 0, default=None)
            return f"Move {worst.ply} cost the most." if worst else "", worst
        seat = next((seat for seat in losers if seat in self._people), losers[0])
        name = self._game.seat_names[seat]
        own = [move for move in moves if move.seat == seat]
        lesson = lessons.lesson_of_a_loss(own, THRESHOLD)
        if lesson.move and self._is_mistake(lesson.move):
            return f"Move {lesson.move.ply} decided the game.", lesson.move
        if lesson.move:
            return f"{name} lost little by little. Move {lesson.move.ply} cost the most.", lesson.move
        judge = "" if all(map(self._is_exact, own)) else f", by {self._agent_name}'s estimate"
        if lesson.was_lost_from_the_start or not own:
            return f"{name} was lost from the start against the best play{judge}.", None
        return f"No move of {name}'s made its chances worse{judge}.", None

    def _seat_values(self) -> list[Sequence[float]] | None:
        """Return each seat's value in each position, for the chart, or None if no position has values.

        A position that was not judged takes the values of the next one that was, or else of the last one.
        """
        known = self._agent.seat_values | self._solver.seat_values
        if self._public[-1].done:
            known[len(self._public) - 1] = self._public[-1].returns
        if not known:
            return None
        indices = range(len(self._public))
        return [known[min((later for later in known if later >= index), default=max(known))] for index in indices]

    def advance(self) -> Json:
        """Judge moves for a fraction of a second, and return the review so far as JSON for the page."""
        with self._lock:
            deadline = clock() + _SECONDS_A_REQUEST
            while (judge := self._next_judge()) and clock() < deadline:
                judge.judge_one()
            done = judge is None
            moves = [move for _, move in sorted((self._agent.moves | self._solver.moves).items())]
            lead, lead_move = self._lead(moves) if done else ("", None)
            by_seat = ([move for move in moves if move.seat == seat] for seat in range(self._game.num_players))
            return {
                "done": done,
                "judged": len(moves),
                "solved": len(self._solver.moves),
                "total": self._total,
                "agent": self._agent_name,
                "lead": lead,
                "leadPly": lead_move and lead_move.ply,
                "bestMoves": [lessons.best_moves(self._public, own) for own in by_seat],
                "mistakes": [self._describe(move) for move in moves if self._is_mistake(move) or move is lead_move],
                "values": self._seat_values() if done else None,
            }
