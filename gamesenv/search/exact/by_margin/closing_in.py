"""Exact scores in games with a `Scoring`, by a series of null-window searches that close in from a guess, as in MTD(f).

The *height* of a position is its number of remaining moves minus `Scoring.reach`, the depth threshold at which the
game's own endgame kernel takes over.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from gamesenv.core.game import Game
from gamesenv.core.game.solver_support import SCORE_LIMIT, Scoring
from gamesenv.core.simulator.rows import Ints, Row, Rows
from gamesenv.core.system import workers
from gamesenv.search.exact.by_margin import null_window, transpositions
from gamesenv.search.exact.by_margin.null_window import FAR, MOVES, POINTS, TURN, Workspace
from gamesenv.search.exact.guides import COMPILED_SECONDS, Guide
from gamesenv.search.exact.ordering import Ordering, new_ordering

_THREADS_FROM = 7
"""The height from which helper threads are used. A shorter search ends before a thread has started."""
GROWTH_PER_MOVE = 2.3
"""The factor by which each further move lengthens a search."""
_GUIDED_FROM = 5
"""The height from which it pays to ask a compiled network. A slower guide is asked further from the end."""
_BUSY_SLOTS = 4096
_SMALL_STEPS = 3
"""The number of null-window tests after which the step between windows starts to grow."""
_PLIES_OF_PROGRESS = 12
_LEADERS_WEIGHT = 3
"""The time that the first move takes, as a multiple of each other move's. It serves only the progress estimate."""
_SELECTIVE_FROM = 9
"""The height from which a selective search first estimates the score and the best moves."""
_PRUNE_MARGIN = 6
"""The `Workspace.prune_margin` of that selective search, in points of the score."""
_ASPIRATION = 6
"""The aspiration window: the points by which a move may fall short of the guess before the others are tried."""
_DEEPEST_AT_THE_ROOT = 3
_MOST_BUCKET_BITS = 22


@dataclass
class Progress:
    """The state of a running `AlphaBeta.best_child` or `children_that_reach`, for another thread to read."""

    child: int = 0
    """The index of the child that is being searched."""
    low: int = -SCORE_LIMIT
    """A score that this child's mover is proven to reach."""
    start: float = 0.0
    end: float = 1.0
    """The rest of this child's search covers the shares from `start` to `end` of the whole work."""
    steps: Ints | None = None
    """The `Workspace.progress` of the running null-window search, if there is one."""

    def share(self) -> float:
        """Return a rough estimate of the share of the work that is done, from 0 to 1.

        It counts the finished moves at every other ply, because alpha-beta spends its time where all moves are tried.
        """
        steps = np.zeros((0, 2), np.int64) if self.steps is None else self.steps[:_PLIES_OF_PROGRESS].copy()
        done = 0.0
        for turn, moves in max(steps[::2], steps[1::2], key=lambda plies: plies[:, TURN].sum())[::-1].tolist():
            done = (turn + done) / max(moves, 1)
        return self.start + (self.end - self.start) * done / 2


class AlphaBeta:
    """An exact search for final scores, which keeps its transposition table from one position to the next.

    Call `prepare` before searching. Several threads may then search at once.
    """

    def __init__(self, game: Game, scoring: Scoring) -> None:
        self._game = game
        self._scoring = scoring
        self._scorers = null_window.scorers_of(game, scoring)
        self._guide: Guide | None = None
        self._guided_from = 0
        self._table = transpositions.new_table(1)
        self._plies = 0
        self._idle: list[tuple[Workspace, Ordering | None]] = []
        self.progress = Progress()

    def prepare(self, rows: Rows, memory: float, guide: Guide | None) -> None:
        """Enlarge the table and the stacks as far as searches from `rows` need.

        Args:
            rows: The positions that will be searched.
            memory: The size limit of the transposition table, in bytes.
            guide: The guide that orders the moves from now on, or None.
        """
        remaining = max(map(self._remaining, rows))
        plies = 2 * remaining + 4  # Every move may be followed by a pass.
        affordable_bits = max(int(memory // transpositions.BUCKET_BYTES).bit_length() - 1, 0)
        buckets = 1 << min(max(remaining - 3, 12), _MOST_BUCKET_BITS, affordable_bits)
        if buckets > len(self._table) or plies > self._plies or guide is not self._guide:
            self._idle = []
        if buckets > len(self._table):
            self._table = transpositions.new_table(buckets)
        self._plies = max(self._plies, plies)
        self._guide = guide
        if guide is not None:
            self._guided_from = _GUIDED_FROM + round(math.log(guide.seconds / COMPILED_SECONDS, GROWTH_PER_MOVE))

    @property
    def _has_margins(self) -> bool:
        return self._guide is not None and self._guide.has_margin

    def _remaining(self, row: Row) -> int:
        return self._scoring.remaining(self._game.params, row)

    @contextmanager
    def _workspace(self, row: Row, stop: Ints) -> Iterator[tuple[Workspace, Ordering | None]]:
        idle = self._idle  # If `prepare` replaces this list, the workspace must not join the new one.
        try:
            work, ordering = idle.pop()
        except IndexError:
            shape = self._plies, self._game.num_actions
            work = Workspace(
                table=self._table,
                busy=np.zeros(0, np.uint64),
                rows=np.empty((*shape, len(row)), np.uint64),
                actions=np.empty(shape, np.int64),
                hashes=np.zeros(shape, np.uint64),
                keys=np.empty(shape, np.int64),
                progress=np.zeros((self._plies, MOVES + 1), np.int64),
                stop=stop,
                prune_margin=0,
                guided_from=self._guided_from,
                has_margins=self._has_margins,
            )
            ordering = None if self._guide is None else new_ordering(self._guide)
        work.progress.fill(0)
        yield work._replace(stop=stop), ordering
        idle.append((work, ordering))

    def _bound(self, row: Row, beta: int, stop: Ints, threads: int, prune_margin: int) -> int:
        helpers = threads - 1 if self._remaining(row) - self._scoring.reach >= _THREADS_FROM else 0
        busy = np.zeros(_BUSY_SLOTS if helpers else 0, np.uint64)

        def search(thread: int, stop: Ints) -> int:
            with self._workspace(row, stop) as (work, ordering):
                if thread == 0:
                    self.progress.steps = work.progress
                return null_window.bound(
                    self._scorers, ordering, work._replace(busy=busy, prune_margin=prune_margin), row, 0, beta
                )

        return workers.with_helpers(partial(search, 0, stop), [partial(search, 1 + each) for each in range(helpers)])

    def score(
        self,
        row: Row,
        stop: Ints,
        low: int = -SCORE_LIMIT,
        high: int = SCORE_LIMIT,
        guess: int = 0,
        threads: int = 1,
        prune_margin: int = 0,
    ) -> int:
        """Return the mover's exact score, clamped to [low, high].

        The null window moves away from `guess` in growing steps until the score is bracketed, and then bisects.

        Args:
            row: The position.
            stop: A stop flag. Once it is set, the result is meaningless.
            low: The lowest score of interest.
            high: The highest score of interest.
            guess: The score to test first.
            threads: The number of threads that share each null-window search.
            prune_margin: A value above 0 makes the search selective (see `Workspace`), and the score only an estimate.
        """
        progress = self.progress
        beta = guess
        outcomes: list[bool] = []
        while low < high and not stop[0]:
            progress.low = -SCORE_LIMIT if prune_margin else low
            beta = min(max(beta, low + 1), high)
            bound = self._bound(row, beta, stop, threads, prune_margin)
            progress.steps = None
            progress.start = (progress.start + progress.end) / 2
            outcomes.append(bound >= beta)
            leap = 2 * (1 << max(len(outcomes) - _SMALL_STEPS, 0)) - 2
            if outcomes[-1]:
                low = min(bound, high)
                beta = low + 1 + leap
            else:
                high = max(bound, low)
                beta = high - leap
            if any(outcomes) and not all(outcomes):
                beta = (low + high + 1) // 2
        return low

    def _likeliest_first(self, children: Rows, stop: Ints) -> tuple[list[int], int]:
        """Order the children by iterative deepening. Return their indices, and an estimate of the first's own score."""
        height = self._remaining(children[0]) - self._scoring.reach
        order = list(range(len(children)))
        best = 0
        with self._workspace(children[0], stop) as (work, ordering):
            deepest = _DEEPEST_AT_THE_ROOT * (1 if self._has_margins else 2)
            for depth in range(min(max((height - 3) // 2, 0), deepest) + 1):
                best = FAR
                for index in list(order):
                    score = null_window.shallow_score(
                        self._scorers, ordering, work, children[index], 0, depth, -FAR, best, False
                    )
                    if score < best:
                        best = score
                        order.insert(0, order.pop(order.index(index)))
        return order, round(best / POINTS) if self._has_margins else 0

    def best_child(self, children: Rows, stop: Ints, threads: int) -> tuple[int, int]:
        """Return the index of one best child of a position, and the exact score for the mover of that position."""
        order, guess = self._likeliest_first(children, stop)
        if self._has_margins and self._remaining(children[0]) - self._scoring.reach >= _SELECTIVE_FROM:
            likely, score = self._best_in_turn(children, order, guess, stop, threads, _PRUNE_MARGIN)
            order.sort(key=lambda index: index != likely)
            guess = -score
        return self._best_in_turn(children, order, guess, stop, threads, 0)

    def children_that_reach(self, children: Rows, score: int, stop: Ints, threads: int) -> list[int]:
        """Return the indices of the children with which the mover of their parent gets at least `score`."""
        found = []
        for index, child in enumerate(children):
            self.progress = Progress(index, start=index / len(children), end=(index + 1) / len(children))
            if self.score(child, stop, low=-score, high=1 - score, threads=threads) == -score:
                found.append(index)
        return found

    def _best_in_turn(
        self, children: Rows, order: list[int], guess: int, stop: Ints, threads: int, prune_margin: int
    ) -> tuple[int, int]:
        """Return what `best_child` does, by scoring the first child and testing the others against the best so far.

        `guess` is for the first child's mover. A child that falls outside the aspiration window gets only a bound. If
        all children do, the window is widened and the search repeats.
        """
        ends = (np.arange(len(order) + 1) + _LEADERS_WEIGHT - 1) / (len(order) + _LEADERS_WEIGHT - 1)
        ends[0] = 0
        ends *= not prune_margin  # A selective search is too short to count as progress.
        aspiration = _ASPIRATION
        while True:
            best = order[0]
            high = worst = min(guess + aspiration, SCORE_LIMIT)
            for turn, index in enumerate(order):
                self.progress = Progress(index, start=ends[turn], end=ends[turn + 1])
                start = high if turn else guess
                score = self.score(
                    children[index], stop, high=high, guess=start, threads=threads, prune_margin=prune_margin
                )
                if score < high:
                    best, high = index, score
            if high < worst or worst == SCORE_LIMIT or stop[0]:
                return best, -high
            guess = worst + 1
            aspiration *= 2
