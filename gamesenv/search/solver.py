"""The exact value of a position, by whichever method suits it.

- A game that can repeat positions brings its own `Tablebase`.
- A small game is solved whole, as a graph.
- A game with a `Scoring` goes to the alpha-beta that uses it, once no secret is left.
- Any other position of two players without chance goes to the `Prover`, which needs only the rules.
- What is left is solved as the graph of all that can follow.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache, partial

import numpy as np

from gamesenv.core import workers
from gamesenv.core.compiling.clock import clock
from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import Game, State
from gamesenv.core.rows import Ints, Rows
from gamesenv.core.solving import SCORE_LIMIT, SolverLimitError
from gamesenv.core.trials import checked_symmetries, require_fair_search, what_is_hidden
from gamesenv.networks.forward import CompiledNetwork
from gamesenv.search import expansion
from gamesenv.search.exact import AlphaBeta, Progress
from gamesenv.search.graph import TOLERANCE, Graph
from gamesenv.search.guides import pretrained_guide
from gamesenv.search.proofs import Prover, TooDeepError, can_prove
from gamesenv.search.solutions import MoveValue, Solution, values_by_tablebase

SECONDS = 300.0
GIGABYTES = 2.0
_LAST_MOVES = 2
"""Too few to be an endgame that is worth grading."""
_QUICK_NODES = 20_000
_QUICK_NODES_IN_PYTHON = 100
_GUIDE_FROM = 10
"""Moves beyond the game's `reach`. A shorter search ends before the pretrained network has been loaded."""
_TABLE_SHARE = 0.15
"""Of the memory, for the `Prover`. A larger table gains little."""

Report = Callable[[float, str], object]
"""Is given a guess at the share of the work that is done, and a remark."""


@lru_cache(maxsize=4)
def whole_game(game: Game) -> Graph | None:
    """The graph of a public game, if it is small."""
    if what_is_hidden(game):
        return None
    return expansion.build(game, game.stack(game.starts()), game.most_positions_held, workers.new_stop())


@lru_cache(maxsize=256)
def is_small(game: Game) -> bool:
    """Whether any position of the game is solved at once."""
    return whole_game(game.public) is not None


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
        require_fair_search(game, "The solver")
        self.game = game.public
        self.seconds = seconds
        self.gigabytes = gigabytes
        self._memory = gigabytes * 1e9
        self._tablebase = self.game.tablebase()
        self._graph: Graph | None = None
        self._goes_in_circles = False
        self._limit = seconds
        self._deadline = math.inf
        self._report: Report = _ignore
        self._in_use = threading.Lock()

    def solve(self, state: State, seconds: float | None = None, progress: Report | None = None) -> Solution:
        """`seconds` replaces the limit for this call."""
        with self._in_use:
            self._limit = seconds or self.seconds
            self._report = progress or _ignore
            return self._solve(state)

    def move_values(self, states: Sequence[State]) -> list[dict[int, float]]:
        """For each live state, the mover's value after each legal action. Cheaper than scores."""
        with self._in_use:
            self._limit = self.seconds
            return self._move_values(states)

    def _solve(self, state: State) -> Solution:
        state = self._begin([state])[0]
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
            values = tuple(solved.best_play(node, state.plies_left).values[:, node].tolist())
        plies = None if best.plies is None or game.has_dice else round(best.plies)
        return Solution(best.value + 0.0, best.score, plies, moves, values)

    def _move_values(self, states: Sequence[State]) -> list[dict[int, float]]:
        states = self._begin(states)
        values: list[dict[int, float]] = [{} for _ in states]

        def prove(index: int, stop: Ints) -> None:
            values[index] = prover.move_values(states[index], stop)

        if for_prover := [index for index, state in enumerate(states) if self._is_for_prover(state)]:
            prover = self._prover
            with self._unless_it_goes_in_circles():
                self._run(prove, for_prover)
        for index, state in enumerate(states):
            if not values[index]:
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

    def _begin(self, states: Sequence[State]) -> list[State]:
        """Start the clock, and return the states as players know them."""
        self.game.check_own(states)
        if not self._tablebase:  # What is found out once about a game must not use up a short limit.
            is_small(self.game)
            checked_symmetries(self.game)
        self._deadline = clock() + self._limit
        return [state.public() for state in states]

    def _parallel_for(self, count: int, job: Callable[[slice, Ints], object]) -> None:
        self._check_time(workers.parallel_for(count, job, self._deadline))

    def _run(self, job: Callable[[int, Ints], object], items: Iterable[int]) -> None:
        self._check_time(workers.run([partial(job, item) for item in items], self._deadline))

    def _check_time(self, finished: bool) -> None:
        if not finished:
            raise SolverLimitError(
                f"{self.game} was not solved from this position within the limit of {self._limit:g} seconds. "
                "Raise the limit, or start later in the game."
            )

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
        best_play = solved.best_play(node, state.plies_left)
        move_values = {}
        for action, (value, score) in zip(solved.actions[edges].tolist(), best_play.edges[edges].tolist(), strict=True):
            if best_play.settled_after:
                move_values[action] = MoveValue(value, plies=-score / value if abs(value) > TOLERANCE else None)
            else:
                move_values[action] = MoveValue(value, score + 0.0 if self.game.scoring else None)
        return move_values

    def _is_in_whole_game(self, state: State) -> bool:
        whole = whole_game(self.game)
        return whole is not None and whole.find(state) is not None

    def _node(self, state: State) -> tuple[Graph, int]:
        """A graph that holds the state, which is built if need be, and the state's node in it."""
        for known in (whole_game(self.game), self._graph):
            if known and (node := known.find(state)) is not None:
                return known, node
        self._graph = None  # Free its memory before the next one is built.
        max_nodes = int(self._memory // expansion.node_bytes(self.game))
        root = self.game.stack([state])
        built: list[Graph | None] = []
        # In a thread, where the deadline and Ctrl-C can stop it.
        self._parallel_for(1, lambda _, stop: built.append(expansion.build(self.game, root, max_nodes, stop)))
        if built[0] is None:
            raise self._out_of_memory()
        self._graph = built[0]
        return built[0], 0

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

    @cached_property
    def _guide(self) -> CompiledNetwork | None:
        return pretrained_guide(self.game)

    def _prepared_alphabeta(self, rows: Rows) -> AlphaBeta:
        scoring = self.game.scoring
        assert scoring is not None
        guide = None
        if max(scoring.remaining(self.game.params, row) for row in rows) - scoring.reach >= _GUIDE_FROM:
            seconds_left = self._deadline - clock()
            guide = self._guide
            self._deadline = clock() + seconds_left  # Loading it must not use up a short limit.
        self._alphabeta.prepare(rows, self._memory, guide)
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
        self._check_time(workers.run([score_all], self._deadline, meanwhile=report))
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
        seconds: The time limit.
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
