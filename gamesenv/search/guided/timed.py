"""A guided search against the clock. It keeps its tree from move to move, and solves endgames exactly."""

from functools import partial

import numpy as np

from gamesenv.core.game import State
from gamesenv.core.game.openings import MAX_PLIES, random_opening
from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.rows import Ints, Rows
from gamesenv.core.system import workers
from gamesenv.core.system.clock import clock
from gamesenv.networks.forward import CompiledNetwork
from gamesenv.search.exact import timed_endgames
from gamesenv.search.exact.chooser import Chooser
from gamesenv.search.exact.guides import guide_of_margins
from gamesenv.search.guided import editing, roots
from gamesenv.search.guided.roots import SearchResult
from gamesenv.search.guided.search import Evaluator, make_expander, new_trees_for
from gamesenv.search.guided.settings import SearchSettings
from gamesenv.search.guided.tree import EDGE, NODE, NODES, ROOT, SIMULATIONS, clear

TREE_BYTES = 400_000_000
"""The memory limit of the tree. A tree that fills up drops its least visited lines, and the search goes on."""
_MOST_NODES_A_SECOND = 500_000
_LONGEST_SLICE = 0.02
"""The longest run of simulations, in seconds. Between slices the search reads the clock, and Ctrl-C can reach it."""
_RESERVE = 0.0005
"""The time that is set aside for reading the result, in seconds."""
_SHARE_BEFORE_SOLVER = 0.15
"""The share of the time in which the tree search orders the moves for the solver.

It is a share of the move's time, or of the solver's expected time if that is shorter.
"""
_RIVALS_SHARE = 0.4
"""The largest share of the remaining simulations that the second-best move is assumed to get."""
_NEARLY_FULL = 0.9
_USUAL_MOVES = 192
_USUAL_OUTCOMES = 6
_FEWEST_SLICES = 16
_MOST_VISITS = 1 << 30
"""The visit count at which a search stops, because an edge counts its visits in 32 bits."""
_MOST_LANES = 64
_SIMULATIONS_PER_LANE = 16
"""A batch gets one more leaf for each so many simulations of the move, because a small tree has few good leaves."""
_NODES_PER_LANE = 16
"""The smallest number of the widest nodes that a lane must have room for."""


class TimedSearch:
    """A search with a fixed time for each move, for one caller at a time.

    After an exception its tree may be half edited, so the object must be discarded.

    Args:
        simulator: The game's simulator.
        evaluator: The source of priors and values.
        settings: The parameters of the tree search.
        seconds: The time for each move.
        threads: The number of threads. The tree search uses more than one only with a compiled network. Any other
            evaluator gets many leaves of the tree in each batch instead.
    """

    def __init__(
        self, simulator: Simulator, evaluator: Evaluator, settings: SearchSettings, seconds: float, threads: int
    ) -> None:
        game = simulator.game
        like = simulator.empty_rows()
        self.evaluator = evaluator
        self.seconds = seconds
        self.threads = threads
        self._game = game
        self._solvers = Chooser(game, timed_endgames.MEMORY, guide=guide_of_margins(game, evaluator), threads=threads)
        self._is_batched = not isinstance(evaluator, CompiledNetwork)
        growers = 1 if self._is_batched else min(threads, _MOST_LANES)

        # Most positions have under half of all actions legal. Otherwise the edges run out first, which is harmless.
        edges_per_node = max(min(game.num_actions // 2, _USUAL_MOVES), 2, min(simulator.most_outcomes, _USUAL_OUTCOMES))
        table_and_values = 12 + 8 * (game.num_players + 2)
        node_bytes = NODE.itemsize + table_and_values + simulator.row_bytes + edges_per_node * EDGE.itemsize
        nodes = min(growers * (int(seconds * _MOST_NODES_A_SECOND) + 10_000), TREE_BYTES // node_bytes)
        tree, self._rows = new_trees_for(simulator, like, 1, nodes, nodes * edges_per_node)
        clear(tree)
        fitting = min(tree.edges.size // tree.scores.size, nodes) // _NODES_PER_LANE
        lanes = min(max(fitting, 1), _MOST_LANES) if self._is_batched else growers
        self._trees = editing.with_lanes(tree, lanes)
        self._views = [editing.some_lanes(self._trees, thread, thread + 1) for thread in range(growers)]
        """The first lane of each thread."""
        self._settings = settings._replace(shared=lanes > 1)
        self._expanders = [make_expander(simulator, evaluator, self._settings) for _ in range(growers)]
        self._earlier_simulations = 0
        """The simulations of this move that the lanes' counters no longer hold."""
        self._has_root = False

    def think(self, root: Rows, stop: Ints) -> SearchResult:
        """Search a batch of one live, public position, and return the result. Setting `stop` cuts the search short."""
        started = clock()
        self._move_root(root)
        if self._trees.nodes["size"][0, self._trees.counters[0, ROOT]] == 1:  # The move is forced.
            self._simulate_until(started + min(_SHARE_BEFORE_SOLVER * self.seconds, _LONGEST_SLICE), stop)
            return self._result()
        state = self._state(root)
        method = self._solvers.method_for(state)
        if share := method.share_for(state, self.seconds):
            seconds_at_stake = min(self.seconds, method.likely_seconds(state))
            self._simulate_until(started + _SHARE_BEFORE_SOLVER * seconds_at_stake, stop)
            is_open = method.tells_wins_apart or not self._is_proven()
            if is_open and (solved := self._solve(root, started + (_SHARE_BEFORE_SOLVER + share) * self.seconds, stop)):
                return solved
        self._simulate_until(started + self.seconds - _RESERVE, stop)
        return self._result()

    def warm_up(self) -> None:
        """Compile the exact solver now, by running it on the last move of a random game."""
        last = random_opening(self._game.new(seed=0), MAX_PLIES, np.random.default_rng(0))
        root = self._game.stack([last.public()])
        self._move_root(root)
        state = self._state(root)
        if self._solvers.method_for(state).share_for(state, self.seconds):
            self._solve(root, clock() + _LONGEST_SLICE, workers.new_stop())

    def best_line(self, root: Rows, stop: Ints) -> tuple[SearchResult, list[int]]:
        """Return the result of `think`, and the actions of the principal variation."""
        result = self.think(root, stop)
        return result, roots.best_line(self._trees, self._settings, int(result.actions[0]))

    @property
    def simulations(self) -> int:
        """The number of simulations in the last search, over all threads."""
        return self._earlier_simulations + int(self._trees.counters[:, SIMULATIONS].sum())

    def _state(self, root: Rows) -> State:
        return self._game.state_at(root[0].copy())

    def _is_proven(self) -> bool:
        return bool(self._trees.nodes["proven"][0, self._trees.counters[0, ROOT]])

    def _result(self) -> SearchResult:
        return roots.results(self._trees, self._settings)

    def _move_root(self, root: Rows) -> None:
        if self._has_root:
            self._make_room()
        self._expanders[0].set_roots(self._views[0], self._rows, root)
        self._has_root = True
        editing.prune(self._trees, self._rows, fewest_visits=0)
        roots.open_roots(self._trees, self._settings, roots.NO_NOISE, 1.0)
        self._trees.counters[:, SIMULATIONS] = self._earlier_simulations = 0

    def _make_room(self) -> None:
        if editing.share_used(self._trees) < _NEARLY_FULL:
            return
        fewest_visits = 1 if self._is_batched else 4  # One lane of a batch may be full while the others are not.
        while editing.share_used(self._trees) > 0.5:
            editing.prune(self._trees, self._rows, fewest_visits)
            fewest_visits *= 4

    def _batch_size(self) -> int:
        """Return the largest number of leaves that this thread should evaluate at once."""
        if not self._is_batched:
            return 1
        return min(1 + self.simulations // _SIMULATIONS_PER_LANE, len(self._trees.counters))

    def _own_nodes(self) -> int:
        """Return a count that rises by one for each node that the calling thread adds."""
        return int((self._trees if self._is_batched else self._views[0]).counters[:, NODES].sum())

    def _simulate(self, thread: int, count: int, stop: Ints) -> None:
        """Run up to `count` more simulations on a thread's lanes."""
        if self._is_batched:
            lanes = min(self._batch_size(), count)
            self._earlier_simulations = self.simulations
            self._trees.counters[:, SIMULATIONS] = 0
            self._expanders[0].simulate(editing.some_lanes(self._trees, 0, lanes), self._rows, count // lanes, stop)
        else:
            view = self._views[thread]
            self._expanders[thread].simulate(view, self._rows, int(view.counters[0, SIMULATIONS]) + count, stop)

    def _simulate_until(self, deadline: float, stop: Ints) -> None:
        """Simulate on this thread until the deadline, and on the helper threads for just as long."""
        helpers = [partial(self._simulate, thread, _MOST_VISITS) for thread in range(1, len(self._views))]
        is_finished = False
        while not is_finished:
            self._make_room()
            is_finished = workers.with_helpers(partial(self._simulate_in_slices, deadline, stop), helpers)

    def _simulate_in_slices(self, deadline: float, stop: Ints) -> bool:
        """Simulate until the deadline, in slices that each take at most about half of the remaining time.

        The result is False if the tree must be pruned before the search can go on, and True if the search is over.
        """
        longest = min(_LONGEST_SLICE, self.seconds / _FEWEST_SLICES)
        started = clock()
        simulations_before = self.simulations
        # A simulation that ends in a known node costs next to nothing, so only the others tell how many fit.
        evaluations = 0
        count = 1
        while not stop[0] and not self._is_proven():
            if editing.share_used(self._trees) >= _NEARLY_FULL:
                return False
            before = clock()
            nodes_before = self._own_nodes()
            self._simulate(0, count, stop)
            now = clock()
            evaluations += min(self._own_nodes() - nodes_before, count)
            elapsed = max(now - started, 1e-6)
            rate = evaluations / elapsed
            affordable = min(rate * (deadline - now) / 2, max(rate * longest, self._batch_size()))
            count = min(int(affordable), 16 * count)
            if count < 1 and 2 * now - before > deadline:
                break
            count = max(count, 1)
            simulations_left = (self.simulations - simulations_before) / elapsed * (deadline - now)
            if elapsed > longest and self._is_decided(_RIVALS_SHARE * simulations_left):
                break
        return True

    def _is_decided(self, simulations_left: float) -> bool:
        """Return whether the chosen move stays the most visited even if another gets all of `simulations_left`.

        Moves that are proven to lose do not count.
        """
        root = self._trees.nodes[0, self._trees.counters[0, ROOT]]
        edges = self._trees.edges[0, root["first"] : root["first"] + root["size"]]
        result = self._result()
        is_chosen = edges["action"] == result.actions[0]
        is_rival = (result.policies[0, edges["action"]] > 0) & ~is_chosen
        lead = int(edges["visits"][is_chosen][0]) - int(edges["visits"][is_rival].max(initial=0))
        return bool(lead > simulations_left or edges["visits"].max() > _MOST_VISITS)

    def _solve(self, root: Rows, deadline: float, stop: Ints) -> SearchResult | None:
        """Run the exact solver, and return the result with its best move, or None if it finds none in time.

        In both cases, the values of the moves that it has solved are recorded in the tree.
        """
        policy = self._result().policies[0]
        legal = np.flatnonzero(self._game.simulator.observe(root)[1][0])
        likeliest_first = legal[np.argsort(-policy[legal], kind="stable")].tolist()
        state = self._state(root)
        verdict = self._solvers.method_for(state).judge(state, likeliest_first, deadline, stop)
        for action, value in verdict.values.items():
            editing.settle_move(self._trees, self._settings, action, float(value))
        if verdict.best_action is None:
            return None
        result = self._result()
        result.actions[0] = verdict.best_action
        result.policies[0] = np.arange(len(policy)) == verdict.best_action
        return result
