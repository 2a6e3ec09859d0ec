"""`Prover`: exact values from the rules alone, for two players without chance.

It owns the transposition table and each thread's memory. The search itself is in `threshold_search.py`.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.game.solver_support import SolverLimitError
from gamesenv.core.simulator.rows import (
    MUST_DECLARE_RETURNS,
    Ints,
    Row,
)
from gamesenv.core.system import workers
from gamesenv.search.exact.bounds_table import NARROW, new_table
from gamesenv.search.exact.guides import Guide
from gamesenv.search.exact.history import new_weights
from gamesenv.search.exact.ordering import Ordering, new_ordering
from gamesenv.search.exact.threshold_search import (
    DEEPEST,
    FEWEST_NODES_TO_SHARE,
    LAST_WIN,
    MARGINS,
    TOO_DEEP,
    TOO_NARROW,
    Workspace,
    run_test,
)

_FEWEST_NODES_TO_GUIDE = 30
"""The average size of a ply's subtrees from which it pays to ask a compiled network."""
_SECONDS_A_NODE = 4e-7
"""The typical time of a node. A slower guide is asked where a subtree takes at least as long as its answer."""
_SLOWDOWN_IN_PYTHON = 20
"""The factor by which a node of an interpreted game takes longer, at least."""
_NODES_BEFORE_HELPERS = 2000
"""A search of up to this many nodes ends before other threads could start."""
_BUSY_SLOTS = 4096


class TooDeepError(SolverLimitError):
    """A line of play was too long for this search."""


class _Question(NamedTuple):
    seat: int
    threshold: float
    of_margin: bool


def _guided_from(guide: Guide | None) -> float:
    """Return the average size of a ply's subtrees from which it pays to ask the guide."""
    if guide is None:
        return np.inf
    nodes = max(guide.seconds / _SECONDS_A_NODE, _FEWEST_NODES_TO_GUIDE)
    return nodes / (_SLOWDOWN_IN_PYTHON if guide.game.is_slow else 1)


def can_prove(state: State) -> bool:
    """Return whether a `Prover` can search the position: the game has two players, and no chance lies ahead."""
    game = state.game
    return game.num_players == 2 and not (state.has_secret or game.hides_chance)


class Prover:
    """An exact alpha-beta that keeps its table and move ordering between positions. Several threads may use it at once.

    Args:
        game: A game whose positions satisfy `can_prove`.
        memory: The size limit of the transposition table, in bytes.
        most_nodes: The node limit for all its searches together.
    """

    def __init__(self, game: Game, memory: float, most_nodes: int = 2**62) -> None:
        self._game = game
        self.is_zero_sum_so_far = True
        """False once a search has met a finished game whose returns do not sum to zero."""
        self._memory = memory
        # Most games only end in a win, a loss or a draw, and then the narrow form holds four times as many positions.
        # A compiled game that does not declare this starts in that form too, until a search meets another ending.
        is_narrow = game.is_zero_sum or (game.simulator.is_compiled and not game.has_margin)
        self._table = is_narrow, game.simulator.runnable(new_table)(memory)
        self._idle: list[tuple[Workspace, Guide | None, Ordering | None]] = []
        self._nodes_left = most_nodes

    def _new_workspace(self) -> Workspace:
        size = min(DEEPEST * self._game.num_actions, 20_000 + 10 * self._game.num_actions)
        actions, changes, merits, tried = np.empty((4, size), np.int64)
        return Workspace(
            rows=self._game.simulator.empty_rows(size),
            actions=actions,
            keys=np.empty(size, np.uint64),
            changes=changes,
            merits=merits,
            tried=tried,
            bits=np.empty((DEEPEST, 128), np.int64),
            weights=new_weights(),
            sizes=np.empty(DEEPEST),
            counters=np.zeros(LAST_WIN + 2, np.int64),
        )

    def _search(
        self, state: State, question: _Question, guide: Guide | None, most_nodes: int, busy: Row, stop: Ints
    ) -> float:
        """Search on this thread, in an idle workspace. The search starts again if the table has to be widened."""
        simulator = self._game.simulator
        is_narrow, table = self._table
        column = MARGINS + question.seat if question.of_margin else NARROW if is_narrow else question.seat
        try:
            work, last_guide, ordering = self._idle.pop()
        except IndexError:
            work, last_guide, ordering = self._new_workspace(), None, None
        if guide is not last_guide:
            ordering = None if guide is None else simulator.runnable(new_ordering)(guide)
        guided_from = _guided_from(guide)
        work.counters[:] = 0
        # Every ply counts as large at first. Those near the leaves soon prove to be small.
        work.sizes[:] = 1.25 * max(FEWEST_NODES_TO_SHARE, guided_from if guide else 0)
        fields = question.seat, column, question.threshold, most_nodes, guided_from
        bound = simulator.runnable(run_test)(simulator.rules, ordering, table, state.row, fields, busy, work, stop)
        nodes, failure, not_zero_sum = work.counters[:LAST_WIN].tolist()
        self._idle.append((work, guide, ordering))
        self._nodes_left -= nodes
        if not_zero_sum:
            self.is_zero_sum_so_far = False
        if failure == TOO_DEEP:
            raise TooDeepError
        if failure == TOO_NARROW:
            self._widen_table()
            return self._search(state, question, guide, most_nodes - nodes, busy, stop)
        return bound

    def _widen_table(self) -> None:
        if self._game.is_zero_sum:
            raise GamesenvError(MUST_DECLARE_RETURNS)
        if self._table[0]:
            self._table = False, new_table(self._memory)

    def bound(
        self,
        state: State,
        seat: int,
        threshold: float,
        stop: Ints,
        *,
        of_margin: bool = False,
        guide: Guide | None = None,
        threads: int = 1,
    ) -> float:
        """Test whether a seat can guarantee a given return or margin.

        Args:
            state: The position.
            seat: The seat whose value is tested.
            threshold: The return or margin to reach.
            stop: A flag that ends the search when it is set.
            of_margin: If true, test the final margin in place of the return.
            guide: The guide that helps to order the moves.
            threads: The number of threads that share the search. An interpreted game uses only one.

        Returns:
            A lower bound on the seat's value that is at least `threshold` if it can, and otherwise an upper bound that
                is below `threshold`.

        Raises:
            SolverLimitError: If `stop` is set, or the node limit is reached.
            TooDeepError: If a line of play is too long for the search.
        """
        search = partial(self._search, state, _Question(seat, float(threshold), of_margin), guide)
        has_helpers = threads > 1 and self._game.simulator.is_compiled
        most_nodes = min(self._nodes_left, _NODES_BEFORE_HELPERS) if has_helpers else self._nodes_left
        bound = search(most_nodes, np.zeros(0, np.uint64), stop)
        if np.isnan(bound) and has_helpers and not stop[0]:
            shared = partial(search, self._nodes_left, np.zeros(_BUSY_SLOTS, np.uint64))
            bound = workers.with_helpers(partial(shared, stop), [shared] * (threads - 1))
        if np.isnan(bound):
            raise SolverLimitError
        return bound

    def value(self, state: State, seat: int, stop: Ints, *, guide: Guide | None = None, threads: int = 1) -> float:
        """Return the exact return that `seat` can guarantee, by tests with falling thresholds.

        Its arguments and errors are those of `bound`.
        """
        threshold = 1.0
        # No return is below -1. Proving that would take a search to the end of every line.
        while -1 < (bound := self.bound(state, seat, threshold, stop, guide=guide, threads=threads)) < threshold:
            threshold = bound
        return bound + 0.0

    def move_values(self, state: State, stop: Ints, guide: Guide | None = None) -> dict[int, float]:
        """Return the mover's exact value after each legal action. It raises like `bound`."""
        actions = state.legal_actions()
        return {action: self.value(state.play(action), state.mover, stop, guide=guide) for action in actions}
