"""The strongest move that can be found in a given time, with a tree that is kept from move to move."""

import threading

import numpy as np

from gamesenv.core import workers
from gamesenv.core.game import State
from gamesenv.core.jit import clock
from gamesenv.core.openings import MAX_PLIES, random_opening
from gamesenv.core.rows import Ints, Rows
from gamesenv.core.simulator import Simulator
from gamesenv.search.endgames import Endgames
from gamesenv.search.guided import editing, roots
from gamesenv.search.guided.roots import SearchResult
from gamesenv.search.guided.search import Evaluator, Expander, make_expander, new_trees_for
from gamesenv.search.guided.tree import EDGE, NODE, ROOT, SIMULATIONS, SearchSettings, clear

TREE_BYTES = 400_000_000
"""A tree that is this full forgets its least visited lines, and goes on."""
_MOST_NODES_A_SECOND = 500_000
_LONGEST_SLICE = 0.02
"""Seconds. Between slices the search looks at the clock, and Ctrl-C can reach it."""
_RESERVE = 0.0005
"""Seconds that are left for reading the result."""
_SHARE_BEFORE_SOLVER = 0.15
_NEARLY_FULL = 0.9
_USUAL_OUTCOMES = 6


class TimedSearch:
    """It thinks on one thread, and is for one caller at a time: the one that holds `in_use`."""

    def __init__(self, simulator: Simulator, evaluator: Evaluator, settings: SearchSettings, seconds: float) -> None:
        game = simulator.game
        like = game.stack(game.starts())
        self.evaluator = evaluator
        self.seconds = seconds
        self.in_use = threading.Lock()
        self._game = game
        self._settings = settings
        self._expander: Expander = make_expander(simulator, evaluator, settings)
        self._endgames = Endgames(game)

        # Few positions have half of all actions legal. If these do, the edges run out first, which is as good.
        edges_per_node = max(game.num_actions // 2, 2, min(simulator.most_outcomes, _USUAL_OUTCOMES))
        table_and_values = 12 + 8 * game.num_players
        node_bytes = NODE.itemsize + table_and_values + simulator.row_bytes + edges_per_node * EDGE.itemsize
        nodes = min(int(seconds * _MOST_NODES_A_SECOND) + 10_000, TREE_BYTES // node_bytes)
        self._trees, self._rows = new_trees_for(simulator, like, 1, nodes, nodes * edges_per_node)
        clear(self._trees)

    def think(self, root: Rows, stop: Ints) -> SearchResult:
        """Search a batch of one live, public position. Setting `stop` cuts it short."""
        started = clock()
        self._move_root(root)
        if self._trees.nodes["size"][0, self._trees.counters[0, ROOT]] == 1:  # The move is forced.
            self._simulate_until(started + min(_SHARE_BEFORE_SOLVER * self.seconds, _LONGEST_SLICE), stop)
            return self._result()
        if share := self._endgames.share_for(self._state(root), self.seconds):
            self._simulate_until(started + _SHARE_BEFORE_SOLVER * self.seconds, stop)
            is_open = self._endgames.tells_wins_apart or not self._is_proven()
            if is_open and (solved := self._solve(root, started + (_SHARE_BEFORE_SOLVER + share) * self.seconds, stop)):
                return solved
        self._simulate_until(started + self.seconds - _RESERVE, stop)
        return self._result()

    def warm_up(self) -> None:
        """Think about the last move of a game, which compiles the solver too."""
        last = random_opening(self._game.new(seed=0), MAX_PLIES, np.random.default_rng(0))
        root = self._game.stack([last.public()])
        self._move_root(root)
        if self._endgames.share_for(self._state(root), self.seconds):
            self._solve(root, clock() + _LONGEST_SLICE, workers.new_stop())

    def best_line(self, action: int) -> list[int]:
        """The actions that the last search expects, from this one on."""
        return roots.best_line(self._trees, self._settings, action)

    @property
    def simulations(self) -> int:
        """How many the last search made."""
        return int(self._trees.counters[0, SIMULATIONS])

    def _state(self, root: Rows) -> State:
        return self._game.state_at(root[0].copy())

    def _is_proven(self) -> bool:
        return bool(self._trees.nodes["proven"][0, self._trees.counters[0, ROOT]])

    def _result(self) -> SearchResult:
        return roots.results(self._trees, self._settings)

    def _move_root(self, root: Rows) -> None:
        self._make_room()
        self._expander.set_roots(self._trees, self._rows, root)
        editing.prune(self._trees, self._rows, fewest_visits=0)
        roots.open_roots(self._trees, self._settings)

    def _make_room(self) -> None:
        if editing.share_used(self._trees) < _NEARLY_FULL:
            return
        fewest_visits = 4
        while editing.share_used(self._trees) > 0.5:
            editing.prune(self._trees, self._rows, fewest_visits)
            fewest_visits *= 4

    def _simulate_until(self, deadline: float, stop: Ints) -> None:
        """In slices, each of which should take half of the time that is left."""
        count = 1
        while not stop[0] and not self._is_proven():
            self._make_room()
            before = clock()
            self._expander.simulate(self._trees, self._rows, self.simulations + count, stop)
            now = clock()
            affordable = count * min((deadline - now) / 2, _LONGEST_SLICE) / max(now - before, 1e-6)
            count = min(int(affordable), 16 * count)
            if count < 1 and 2 * now - before > deadline:
                return
            count = max(count, 1)

    def _solve(self, root: Rows, deadline: float, stop: Ints) -> SearchResult | None:
        """The result, if the solver finds a best move in time. The moves that it settles stay in the tree anyway."""
        policy = self._result().policies[0]
        legal = np.flatnonzero(self._game.simulator.observe(root)[1][0])
        likeliest_first = legal[np.argsort(-policy[legal], kind="stable")].tolist()
        verdict = self._endgames.judge(self._state(root), likeliest_first, deadline, stop)
        for action, value in verdict.values.items():
            editing.settle_move(self._trees, self._settings, action, float(value))
        if verdict.best_action is None:
            return None
        result = self._result()
        result.actions[0] = verdict.best_action
        result.policies[0] = np.arange(len(policy)) == verdict.best_action
        return result
