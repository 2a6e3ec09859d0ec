"""The review of a game for the browser, computed a few moves at a time over several requests.

The solver works back from the end, and an agent starts with the moves that look worst. They take turns, so that the
first marks appear at once. If both have judged a move, the solver's judgement is used.
"""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache, partial

from gamesenv.core.game import Game, State
from gamesenv.core.game.solver_support import SolverLimitError
from gamesenv.core.system import workers
from gamesenv.core.system.clock import clock
from gamesenv.play.web import lessons
from gamesenv.play.web.views import Json, labels
from gamesenv.players import review
from gamesenv.players.base import Opinion, Player
from gamesenv.players.chances import undiscounted
from gamesenv.players.guided import GuidedPlayer
from gamesenv.players.review import JudgedMove
from gamesenv.search.exact.solutions import Solution
from gamesenv.search.exact.solver import Solver

SOLVER_SECONDS = 8.0
"""The solver's time for a whole game."""
TABLE_POSITIONS = 400_000_000
"""The size up to which a tablebase of the whole game is built. Quoridor-5x5 has 364 million positions."""
TABLE_SECONDS = 180.0
"""The time limit for building that tablebase. It takes some seconds on an idle machine, and later reviews reuse it."""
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
    """Return the game's solver. Only this cache may hold it, because its tables can take gigabytes."""
    return Solver(game)


def _fits_in_a_table(state: State) -> bool:
    tablebase = state.game.tablebase()
    return tablebase is not None and tablebase.count(state.row, TABLE_POSITIONS) <= TABLE_POSITIONS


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
        self._solutions = review.SolutionCache()
        self._try_seconds = _SHORTEST_TRY
        self._may_build_table = True
        self.needs_table = False
        """True if the next step is the long one that builds a tablebase of the whole game."""

    def _solve(self, solver: Solver, state: State, deadline: float) -> Solution:
        return self._solutions.solve(solver, state, max(deadline - clock(), 1e-3))

    def _line(self, solver: Solver, state: State) -> list[str]:
        """Return a short line of perfect play from a state. It ends early at a chance event or at the time limit."""
        line: list[str] = []
        deadline = clock() + _SHORTEST_TRY
        with suppress(SolverLimitError):
            while not state.done and len(line) < _LONGEST_LINE:
                line.append(self._solve(solver, state, deadline).best_moves[0])
                chances = state.chances(line[-1])
                if len(chances) > 1:
                    break
                _, state = chances[0]
        return line

    def judge_one(self) -> None:
        """Try to judge the last move that waits, or else build the tablebase and look up all the moves that wait."""
        solver = _solver(self.states[0].game)
        if not self.needs_table:
            self._judge_last(solver)
            return
        self.needs_table = False
        with suppress(SolverLimitError):
            self._solutions.solve(solver, self.states[0], TABLE_SECONDS)
            self.seconds = 0.0
        while self.waiting and self.seconds < SOLVER_SECONDS:
            self._judge_last(solver)
        self.waiting = []

    def _judge_last(self, solver: Solver) -> None:
        index = self.waiting[-1]
        started = clock()
        deadline = started + min(self._try_seconds, SOLVER_SECONDS - self.seconds)
        solve = partial(self._solve, solver, deadline=deadline)
        try:
            self.moves[index] = review.judge_by_solver(self.states, index, solve)
        except SolverLimitError:
            self._try_seconds *= 2
            if clock() < deadline:  # The solver ran out of memory, so more time would not help.
                self.waiting = []
            elif self._may_build_table:
                self._may_build_table = False
                self.needs_table = _fits_in_a_table(self.states[0])
        else:
            self.waiting.pop()
            self.seat_values[index] = solve(self.states[index]).seat_values
            if self.moves[index].better:
                self.lines[index] = self._line(solver, self.states[index])
        self.seconds += clock() - started
        if self.seconds >= SOLVER_SECONDS and not self.needs_table:
            self.waiting = []


class _AgentJudge(_Judge):
    def __init__(self, states: Sequence[State], agent: Player) -> None:
        super().__init__(states)
        self._agent = agent
        self._opinion_of = cache(self._search)
        self._seconds_a_search = AGENT_SECONDS / (_SEARCHES_A_MOVE * max(len(self.waiting), 1))

    def _search(self, state: State, share: float = 1.0) -> Opinion:
        """Return the agent's opinion. On a busy machine the time can run out before it has any, so it tries again."""
        with workers.stop_after(share * self._seconds_a_search) as stop:
            opinion = self._agent.opinions([state], stop)[0]
        return self._search(state, 2 * share) if stop[0] and not opinion.seat_values else opinion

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
        state = self.states[index]
        move = self.moves[index] = review.judge_by_player(self.states, index, self._opinion_of)
        self.seat_values[index] = undiscounted(self._opinion_of(state), state.game).seat_values or ()
        if review.is_mistake(move, THRESHOLD):
            self.lines[index] = self._line(state, move.better[0])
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
        """Return the judge that has used the least time among those with work left, or None if both are done.

        The solver has a head start, in which it finishes a small game. A tablebase is built only when the agent is
        done, so that the page has marks to show meanwhile.
        """
        self._agent.waiting = [index for index in self._agent.waiting if index not in self._solver.moves]
        if self._solver.needs_table and self._agent.waiting:
            return self._agent
        if self._solver.waiting and self._solver.seconds < _SHORTEST_TRY:
            return self._solver
        judges: list[_SolverJudge | _AgentJudge] = [self._solver, self._agent]
        return min((judge for judge in judges if judge.waiting), key=lambda judge: judge.seconds, default=None)

    def _judged_moves(self) -> list[JudgedMove]:
        """Return the judged moves in order. The solver clears an estimated mistake that leads to a position as good."""
        moves = self._agent.moves | self._solver.moves
        for index, move in moves.items():
            exact = self._solver.seat_values.get(index + 1)
            if exact and move.better and not self._is_exact(move) and exact[move.seat] >= (move.value_before or 0):
                moves[index] = replace(move, better=[], value_after=move.value_before)
        return [move for _, move in sorted(moves.items())]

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

    def _known_values(self) -> dict[int, Sequence[float]]:
        """Return each seat's value in the judged positions and in the final one, by the position's index."""
        known = self._agent.seat_values | self._solver.seat_values
        if self._public[-1].done:
            known[len(self._public) - 1] = self._public[-1].returns
        return known

    def _chart_values(self) -> list[Sequence[float]] | None:
        """Return each seat's value in each position, or None if no position has values.

        A position that was not judged takes the values of the next one that was, or else of the last one.
        """
        known = self._known_values()
        if not known:
            return None
        indices = range(len(self._public))
        return [known[min((later for later in known if later >= index), default=max(known))] for index in indices]

    def _lesson(self, moves: Sequence[JudgedMove]) -> lessons.Lesson:
        mistakes = [move for move in moves if self._is_mistake(move)]
        first_exact = min(self._solver.moves, default=len(self._public))
        findings = lessons.Findings(self._public, moves, mistakes, self._known_values(), first_exact, self._agent_name)
        return lessons.lesson(findings, self._people)

    def advance(self) -> Json:
        """Judge moves for a fraction of a second, and return the review so far as JSON for the page."""
        with self._lock:
            deadline = clock() + _SECONDS_A_REQUEST
            while (judge := self._next_judge()) and clock() < deadline:
                judge.judge_one()
                if self._solver.needs_table and not self._agent.waiting:
                    break  # The page gets the agent's marks before the long wait.
            done = judge is None
            moves = self._judged_moves()
            lead, lead_move = self._lesson(moves) if done else ("", None)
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
                "values": self._chart_values() if done else None,
            }
