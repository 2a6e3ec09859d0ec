"""The exact value of a position, by whichever method suits it.

- A game that can repeat positions brings its own `Tablebase`.
- A small game is solved whole, as a graph.
- A game with a `Scoring` goes to the alpha-beta that uses it, once no secret is left.
- Any other position of two players without chance goes to the `Prover`, which needs only the rules.
- What is left is solved as the graph of all that can follow.
"""

import math
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache, partial
from typing import TypeVar

import numpy as np

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import Game, State
from gamesenv.core.game.solver_support import SCORE_LIMIT, SolverLimitError
from gamesenv.core.game.trials import checked_symmetries, require_fair_search, what_is_hidden
from gamesenv.core.simulator.rows import Ints, Rows
from gamesenv.core.system import workers
from gamesenv.core.system.clock import clock
from gamesenv.core.system.deadlines import OutOfTimeError, cached_with_deadline, check_deadline
from gamesenv.networks.forward import CompiledNetwork
from gamesenv.search.exact.by_margin.closing_in import AlphaBeta, Progress
from gamesenv.search.exact.by_margin.ordering_network import pretrained_guide
from gamesenv.search.exact.from_rules import Prover, TooDeepError, can_prove
from gamesenv.search.exact.graph import expansion
from gamesenv.search.exact.graph.graph_values import TOLERANCE, Graph
from gamesenv.search.exact.solutions import MoveValue, Solution, values_by_tablebase

T = TypeVar("T")

SECONDS = 300.0
GIGABYTES = 2.0
_LAST_MOVES = 2
"""Too few to be an endgame that is worth grading."""
_QUICK_NODES = 20_000
_QUICK_NODES_IN_PYTHON = 100
_GUIDE_FROM = 10
"""Moves beyond the game's `reach`. A shorter search ends before the pretrained network has been loaded."""
_SECONDS_WORTH_LOADING_TORCH = 5.0
"""With less time than this, loading torch for the guide would cost more than the guide saves."""
_SECONDS_FOR_TRIALS = 1.0
"""The trial games of a new game may take this long even under a shorter limit, or no such call could ever succeed."""
_EXPLORING_SHARE = 0.4
"""The share of a call's time that may be spent on finding out whether the whole game is small."""
_TABLE_SHARE = 0.15
"""Of the memory, for the `Prover`. A larger table gains little."""

Report = Callable[[float, str], object]
"""Is given a guess at the share of the work that is done, and a remark."""


def _graph_below(game: Game, roots: Rows, max_nodes: int, deadline: float) -> Graph | None:
    """Return the graph of all positions that can follow the roots, or None if it has more than `max_nodes`."""
    built: list[Graph | None] = []
    if not workers.run([lambda stop: built.append(expansion.build(game, roots, max_nodes, stop))], deadline):
        raise OutOfTimeError
    return built[0]


@cached_with_deadline(4)
def whole_game(game: Game, deadline: float) -> Graph | None:
    """Return the graph of a public game, or None if the game is not small."""
    if what_is_hidden(game, deadline):
        return None
    return _graph_below(game, game.stack(game.starts()), game.most_positions_held, deadline)


@cached_with_deadline(256)
def is_small(game: Game, deadline: float) -> bool:
    """Return whether the solver can hold all of the game's positions, so that any of them is solved at once."""
    return whole_game(game.public, deadline) is not None


def quick_move_values(state: State, stop: Ints) -> dict[int, float] | None:
    """The mover's value after each action, if the `Prover` needs few nodes. That depends on the position alone."""
    if not can_prove(state):
        return None
    with suppress(SolverLimitError):
        return Prover(state.game, 0, _QUICK_NODES_IN_PYTHON if state.game.is_slow else _QUICK_NODES).move_values(
            state, stop
        )
    return None


def is_quick(state: State) -> bool:
    """Whether a live position can be expected to be solved at once."""
    game = state.game
    is_nearly_over = game.scoring is not None and game.scoring.remaining(game.params, state.row) <= _LAST_MOVES
    is_endgame = game.is_endgame(state)
    if is_nearly_over or is_endgame or is_small(game):
        return True
    return is_endgame is None and quick_move_values(state.public(), workers.new_stop()) is not None


def _first_of_its_images(state: State) -> dict[int, int]:
    """For each legal action, the lowest one that a symmetry of the position makes equal to it."""
    symmetries = checked_symmetries(state.game)
    own = [symmetry for index, symmetry in enumerate(symmetries) if index == 0 or state.transformed(index) == state]
    return {action: min(int(symmetry.actions[action]) for symmetry in own) for action in state.legal_actions()}


def _ignore(share: float, remark: str) -> None:
    """Nobody has asked for the progress."""


class Solver:
    """Solves positions of one game, and keeps what it has worked out. The limits hold for each call."""

    def __init__(self, game: Game, seconds: float = SECONDS, gigabytes: float = GIGABYTES) -> None:
        for name, limit in (("seconds", seconds), ("gigabytes", gigabytes)):
            if not isinstance(limit, int | float) or not 0 < limit < math.inf:
                raise GamesenvError(f"The solver's limit in {name} must be a number above 0, got {short_repr(limit)}.")
        self.game = game.public
        self.seconds = seconds
        self.gigabytes = gigabytes
        self._memory = gigabytes * 1e9
        self._tablebase = self.game.tablebase()
        self._whole_game: Graph | None = None
        self._explored_seconds = 0.0
        """The length of the longest attempt to explore the whole game that ran out of time."""
        self._guide: CompiledNetwork | None = None
        self._graph: Graph | None = None
        self._goes_in_circles = False
        self._deadline = math.inf
        self._report: Report = _ignore
        self._in_use = threading.Lock()

    def solve(self, state: State, seconds: float | None = None, progress: Report | None = None) -> Solution:
        """Solve one position. `seconds` replaces the time limit for this call."""
        return self._within(seconds or self.seconds, [state], lambda public: self._solve(public[0]), progress)

    def move_values(self, states: Sequence[State]) -> list[dict[int, float]]:
        """Return the mover's value after each legal action, for each live state. This is cheaper than scores."""
        return self._within(self.seconds, states, self._move_values, None)

    def warm_up(self, state: State) -> None:
        """Do the one-time work for this game and position now, so that it does not use up a short limit."""
        with self._in_use:
            self._deadline = math.inf
            self._study_game()
            if self.game.scoring:
                self._load_guide(self.game.stack([state]))

    def _within(
        self, seconds: float, states: Sequence[State], work: Callable[[list[State]], T], progress: Report | None
    ) -> T:
        """Start the clock, and return `work` of the states as the players know them."""
        self.game.check_own(states)
        deadline = clock() + seconds
        with self._in_use:
            self._deadline = deadline
            self._report = progress or _ignore
            try:
                self._study_game()
                return work([state.public() for state in states])
            except OutOfTimeError:
                raise SolverLimitError(
                    f"{self.game} was not solved from this position within the limit of {seconds:g} seconds. "
                    "Raise the limit, or start later in the game."
                ) from None

    def _study_game(self) -> None:
        """Check the game by trial games, and find out whether it is small if that takes only a part of the time."""
        deadline_for_trials = max(self._deadline, clock() + _SECONDS_FOR_TRIALS)
        require_fair_search(self.game, "The solver", deadline_for_trials)
        if self._tablebase:
            return
        checked_symmetries(self.game, deadline_for_trials)
        seconds = _EXPLORING_SHARE * (self._deadline - clock())
        if seconds < 2 * self._explored_seconds:  # Another attempt would fail too, so only a cached answer is taken.
            seconds = 0
        deadline = clock() + seconds
        try:
            if self._whole_game is None and is_small(self.game, deadline):
                self._whole_game = whole_game(self.game, deadline)
        except OutOfTimeError:
            self._explored_seconds = max(self._explored_seconds, seconds)

    def _solve(self, state: State) -> Solution:
        game = self.game
        if state.done:
            score = game.scoring.finish(game.params, state.row, -SCORE_LIMIT, SCORE_LIMIT) if game.scoring else None
            return Solution(state.returns[state.mover], score, 0 if self._tablebase else None, [], state.returns)
        if self._is_for_prover(state):
            with self._unless_it_goes_in_circles():
                return self._prove(state)
        move_values = self._values_without_alphabeta(state) or self._best_by_alphabeta(state)
        best = max(move_values.values(), key=MoveValue.rank)
        moves = [game.moves[state.mover][a] for a in sorted(move_values) if move_values[a].rank() == best.rank()]
        if game.num_players == 2 and game.is_zero_sum:
            values = tuple((best.value if seat == state.mover else -best.value) + 0.0 for seat in range(2))
        else:
            solved, node = self._node(state)
            values = tuple(solved.best_play(node, state.plies_left, self._deadline).values[:, node].tolist())
        plies = None if best.plies is None or game.has_dice else round(best.plies)
        return Solution(best.value + 0.0, best.score, plies, moves, values)

    def _move_values(self, states: Sequence[State]) -> list[dict[int, float]]:
        values: list[dict[int, float]] = [{} for _ in states]

        def prove(index: int, stop: Ints) -> None:
            values[index] = prover.move_values(states[index], stop)

        if for_prover := [index for index, state in enumerate(states) if self._is_for_prover(state)]:
            prover = self._prover
            with self._unless_it_goes_in_circles():
                self._run(prove, for_prover)
        for index, state in enumerate(states):
            if not values[index]:
                check_deadline(self._deadline)
                values[index] = {action: each.value for action, each in self._values_without_alphabeta(state).items()}
        unsolved = [
            (index, action)
            for index, state in enumerate(states)
            if not values[index]
            for action in state.legal_actions()
        ]
        if unsolved:
            signs = self._score_signs([states[index].play(action) for index, action in unsolved])
            for (index, action), sign in zip(unsolved, signs, strict=True):
                values[index][action] = float(-sign)
        return values

    def _score_signs(self, states: Sequence[State]) -> list[int]:
        """By alpha-beta: 1 where the mover wins, -1 where it loses, and 0 for a draw."""
        rows = self.game.stack(states)
        search = self._prepared_alphabeta(rows)
        signs = np.zeros(len(rows), np.int64)

        def solve_part(part: slice, stop: Ints) -> None:
            signs[part] = [search.score(row, stop, low=-1, high=1) for row in rows[part]]

        self._parallel_for(len(rows), solve_part)
        return [int(sign) for sign in signs]

    def _parallel_for(self, count: int, job: Callable[[slice, Ints], object]) -> None:
        self._check_time(workers.parallel_for(count, job, self._deadline))

    def _run(self, job: Callable[[int, Ints], object], items: Iterable[int]) -> None:
        self._check_time(workers.run([partial(job, item) for item in items], self._deadline))

    def _check_time(self, finished: bool) -> None:
        if not finished:
            raise OutOfTimeError

    def _out_of_memory(self) -> SolverLimitError:
        return SolverLimitError(
            f"{self.game} cannot be solved from this position within the limit of {self.gigabytes:g} GB. "
            "Raise the limit, or start later in the game."
        )

    def _values_without_alphabeta(self, state: State) -> dict[int, MoveValue]:
        """The value of every move, from a tablebase or a graph. It is empty for a position that needs alpha-beta."""
        if self._tablebase:
            return self._by_tablebase(state)
        if self.game.scoring and not state.has_secret and not self._is_in_whole_game(state):
            return {}
        solved, node = self._node(state)
        edges = solved.edges(node)
        best_play = solved.best_play(node, state.plies_left, self._deadline)
        move_values = {}
        for action, (value, score) in zip(solved.actions[edges].tolist(), best_play.edges[edges].tolist(), strict=True):
            if best_play.settled_after:
                move_values[action] = MoveValue(value, plies=-score / value if abs(value) > TOLERANCE else None)
            else:
                move_values[action] = MoveValue(value, score + 0.0 if self.game.scoring else None)
        return move_values

    def _is_in_whole_game(self, state: State) -> bool:
        return self._whole_game is not None and self._whole_game.find(state) is not None

    def _node(self, state: State) -> tuple[Graph, int]:
        """A graph that holds the state, which is built if need be, and the state's node in it."""
        for known in (self._whole_game, self._graph):
            if known and (node := known.find(state)) is not None:
                return known, node
        self._graph = None  # Free its memory before the next one is built.
        max_nodes = int(self._memory // expansion.node_bytes(self.game))
        self._graph = _graph_below(self.game, self.game.stack([state]), max_nodes, self._deadline)
        if self._graph is None:
            raise self._out_of_memory()
        return self._graph, 0

    def _by_tablebase(self, state: State) -> dict[int, MoveValue]:
        assert self._tablebase is not None
        try:
            self._tablebase.prepare(state.row, self._memory, self._parallel_for)
        except MemoryError:
            raise self._out_of_memory() from None
        return values_by_tablebase(self._tablebase, state)

    def _is_for_prover(self, state: State) -> bool:
        has_its_own = self._tablebase or self.game.scoring
        return can_prove(state) and not (has_its_own or self._goes_in_circles or self._is_in_whole_game(state))

    @contextmanager
    def _unless_it_goes_in_circles(self) -> Iterator[None]:
        """A graph holds each position once, however often play comes back to it."""
        try:
            yield
        except TooDeepError:
            self._goes_in_circles = True

    @cached_property
    def _prover(self) -> Prover:
        return Prover(self.game, _TABLE_SHARE * self._memory)

    def _prove(self, state: State) -> Solution:
        """Tests on all cores whether any move reaches the most that one could, and lowers that until one does."""
        prover = self._prover
        images = _first_of_its_images(state)
        bounds = dict.fromkeys(images.values(), 1.0)

        def test(threshold: float, action: int, stop: Ints) -> None:
            bounds[action] = prover.bound(state.play(action), state.mover, threshold, stop)

        value = math.inf
        while max(bounds.values()) < value:
            value = max(bounds.values())
            self._run(partial(test, value), [action for action in bounds if bounds[action] == value])
        names = self.game.moves[state.mover]
        best_moves = [names[action] for action, image in images.items() if bounds[image] >= value]
        values = [value + 0.0 if seat == state.mover else -value + 0.0 for seat in range(2)]

        def prove_for(seat: int, stop: Ints) -> None:
            values[seat] = prover.value(state, seat, stop)

        if not self.game.is_zero_sum:
            self._run(prove_for, [1 - state.mover])
        return Solution(value + 0.0, None, None, best_moves, tuple(values))

    @cached_property
    def _alphabeta(self) -> AlphaBeta:
        assert self.game.scoring is not None
        return AlphaBeta(self.game, self.game.scoring)

    def _load_guide(self, rows: Rows) -> CompiledNetwork | None:
        """Return the network that orders the moves, if the search from these rows is long enough to gain from it."""
        scoring = self.game.scoring
        assert scoring is not None
        if max(scoring.remaining(self.game.params, row) for row in rows) - scoring.reach < _GUIDE_FROM:
            return None
        has_time = "torch" in sys.modules or self._deadline - clock() >= _SECONDS_WORTH_LOADING_TORCH
        if self._guide is None and has_time:
            self._guide = pretrained_guide(self.game)
        return self._guide

    def _prepared_alphabeta(self, rows: Rows) -> AlphaBeta:
        self._alphabeta.prepare(rows, self._memory, self._load_guide(rows))
        return self._alphabeta

    def _best_by_alphabeta(self, state: State) -> dict[int, MoveValue]:
        """The values of moves that are not the best are only bounds."""
        images = _first_of_its_images(state)
        actions = sorted(set(images.values()))
        rows = self.game.stack([state.play(action) for action in actions])
        search = self._prepared_alphabeta(rows)
        scores: dict[int, int] = {}

        def score_all(stop: Ints) -> None:
            scores.update(zip(actions, search.best_scores(rows, stop, workers.cores()), strict=True))

        shares = [0.0]

        def report() -> None:
            progress = search.progress
            shares.append(max(shares[-1], progress.share()))
            remark = f"Move {self.game.moves[state.mover][actions[progress.child]]}"
            if progress.low > -SCORE_LIMIT:
                remark += f" scores at most {-progress.low:+}"
            self._report(shares[-1], remark)

        search.progress = Progress()
        self._check_time(workers.run([score_all], self._deadline, on_wait=report))
        return {action: MoveValue(float(np.sign(scores[image])), scores[image]) for action, image in images.items()}


@lru_cache(maxsize=2)
def shared_solver(game: Game, seconds: float, gigabytes: float) -> Solver:
    """One solver for all callers in a process, so that a large table is built and held once."""
    return Solver(game, seconds, gigabytes)


def solve(
    state: State, *, seconds: float = SECONDS, gigabytes: float = GIGABYTES, progress: Report | None = None
) -> Solution:
    """Find the exact value and the best moves of a position, as its players know it.

    Args:
        state: The position.
        seconds: The time limit. It covers everything but compiling.
        gigabytes: The memory limit.
        progress: In a long search of a game with a margin, it is called ten times a second with a guess at the share
            that is done, and a remark.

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
