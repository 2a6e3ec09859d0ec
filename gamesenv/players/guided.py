"""Players that search with an evaluator: `GuidedSearch`, and the base class that it shares with AlphaZero."""

import threading
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.errors import GamesenvError, checked_int, short_repr
from gamesenv.core.game import Game, State
from gamesenv.core.game.trials import require_fair_search
from gamesenv.core.seeding import Seed
from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.rows import Ints, Mask, Observation, Rows
from gamesenv.core.system import workers
from gamesenv.core.tensors import as_numpy
from gamesenv.games.catalog import as_game
from gamesenv.games.tuned_settings import tuned_settings
from gamesenv.networks.forward import CompiledNetwork
from gamesenv.networks.layers import Matrix
from gamesenv.players.analysis import Analysis
from gamesenv.players.base import Opinion, RowPlayer, require_live
from gamesenv.search.guided.batched import PositionEvaluator
from gamesenv.search.guided.roots import SearchResult, concatenated
from gamesenv.search.guided.search import Evaluator, Search
from gamesenv.search.guided.settings import SearchSettings
from gamesenv.search.guided.timed import TimedSearch
from gamesenv.search.guided.user_selection import NO_RULE, SelectionRule, address_of

T = TypeVar("T")

MAX_SIMULATIONS = 100_000
MAX_SECONDS = 86_400.0
LONGEST_SHORT_SEARCH = 100
"""The most simulations for which Gumbel search is used. Beyond that it grows narrow, and PUCT does better."""
_MARGIN_WEIGHT_IN_A_LONG_SEARCH = 0.8
_DEFAULT_SIMULATIONS = 200
_BATCH = 256
"""The number of positions in each call of an evaluator. It is fixed, so that results do not depend on the threads."""
_SIMULATIONS_A_JOB = 400
"""The fewest simulations for which a compiled search is worth a thread."""
_VALUE_TOLERANCE = 1e-4


class PuctConstants(NamedTuple):
    """The constants of a long search that may be tuned for a game. `SearchSettings` explains each of them.

    The defaults flatten the policy, so that moves which it dislikes are tried too. Visit counts then say less, so the
    move is chosen by a lower confidence bound on its value.
    """

    scale: float = 1.1
    policy_temperature: float = 2.2
    caution: float = 1.3


class GuidedPlayer(RowPlayer):
    """A player that searches with an evaluator: for `seconds` a move if that is set, or else for `simulations`."""

    _calls_in_threads = True
    """True if several threads may call the evaluator at once."""

    def __init__(
        self,
        simulator: Simulator,
        short_search: SearchSettings,
        simulations: int,
        seconds: float | None,
        seed: Seed,
        selection: SelectionRule | None,
    ) -> None:
        super().__init__(seed)
        self._rule = NO_RULE if selection is None else address_of(selection)
        self.game = simulator.game.public
        self.simulations = simulations
        self.seconds = seconds
        self.threads: int | None = None
        """The largest number of threads that a timed search uses. None stands for all cores."""
        self._simulator = simulator
        self._short_search = self._fitted(short_search)
        self._timed: TimedSearch | None = None
        self._timed_lock = threading.Lock()
        self._check_effort()

    def _fitted(self, settings: SearchSettings) -> SearchSettings:
        """Return the search settings, adapted to a user's selection rule and to returns that are not zero-sum."""
        if self._rule:
            settings = settings._replace(gumbel=False, rule=self._rule, stride=0.0, caution=0.0)
        return settings if self.game.is_zero_sum and not self.game.has_dice else settings.with_any_odds()

    @abstractmethod
    def current_evaluator(self) -> Evaluator:
        """Return the evaluator to search with. It must be the same object for as long as its answers stay the same."""

    @property
    def plays_one_game_at_a_time(self) -> bool:
        return self.seconds is not None

    @property
    def is_deterministic(self) -> bool:
        return self.seconds is None

    def _check_effort(self) -> None:
        checked_int("simulations", self.simulations, 0, MAX_SIMULATIONS)
        if self.seconds is None:
            return
        if not isinstance(self.seconds, int | float) or not 0 < self.seconds <= MAX_SECONDS:
            raise GamesenvError(f"seconds must be above 0 and up to {MAX_SECONDS:g}, got {short_repr(self.seconds)}.")

    def _check_search(self) -> None:
        self._check_effort()
        if self.simulations or self.seconds is not None:
            require_fair_search(self.game, "A player that searches")

    @cached_property
    def _puct(self) -> PuctConstants:
        """The constants of a long search. A loaded run replaces them with those that it has stored."""
        return PuctConstants(**tuned_settings(self.game, "puct"))

    def _search_settings(self, long: bool) -> SearchSettings:
        """Return the settings of a long search, which is PUCT, or else those of the short search."""
        if not long:
            return self._short_search
        short = self._short_search
        settings = SearchSettings(
            gumbel=False,
            first_play_reduction=0.2,
            growth=0.12,
            by_spread=0.7,
            stride=0.03,
            discount=short.discount,
            margin_weight=_MARGIN_WEIGHT_IN_A_LONG_SEARCH * (short.margin_weight > 0),
            greedy_rivals=short.greedy_rivals,
            **self._puct._asdict(),
        )
        return self._fitted(settings)

    def _counted_search(self) -> Search:
        settings = self._search_settings(long=self.simulations > LONGEST_SHORT_SEARCH)
        return _shared_search(self._simulator, int(self.simulations), settings)

    def _with_timed_search(self, seconds: float, use: Callable[[TimedSearch], T]) -> T:
        """Return `use(search)` for the timed search. Threads that share this player take turns.

        The search is kept for the next move only if `use` returns. After Ctrl-C or an error, a new one is made.
        """
        evaluator = self.current_evaluator()
        threads = min(workers.cores(), 1024 if self.threads is None else checked_int("threads", self.threads, 1, 1024))
        with self._timed_lock:
            timed, self._timed = self._timed, None
            if not timed or timed.evaluator is not evaluator or (timed.seconds, timed.threads) != (seconds, threads):
                timed = TimedSearch(self._simulator, evaluator, self._search_settings(long=True), seconds, threads)
            result = use(timed)
            self._timed = timed
        return result

    def _search_positions(self, positions: Rows, stop: Ints | None = None) -> SearchResult:
        self._check_search()
        if self.seconds is not None:
            flag = workers.new_stop() if stop is None else stop
            roots = np.split(positions, len(positions))
            return self._with_timed_search(
                self.seconds, lambda timed: concatenated([timed.think(root, flag) for root in roots])
            )

        search = self._counted_search()
        evaluator = self.current_evaluator()
        if isinstance(evaluator, CompiledNetwork):  # It evaluates one by one, so the split changes no result.
            parts = workers.pieces(len(positions), smallest=_SIMULATIONS_A_JOB / (1 + self.simulations))
        else:
            parts = workers.slices(len(positions), _BATCH)
        batches = [positions[part] for part in parts]
        if stop is not None or len(batches) == 1 or not self._calls_in_threads:
            return concatenated([search.run(batch, evaluator, None, stop) for batch in batches])
        return concatenated(workers.map_jobs(lambda batch, stop: search.run(batch, evaluator, None, stop), batches))

    def _positions(self, states: Sequence[State]) -> Rows:
        for state in states:
            if not isinstance(state, State):
                raise GamesenvError(f"Expected a State, like game.new(); got {short_repr(state)}.")
        return self.game.stack([require_live(state).public() for state in states])

    def _analysis(self, position: Rows) -> Analysis:
        status = self._simulator.status(position)
        if status.done[0]:
            raise GamesenvError("The game is over, so there is no move to choose.")
        result = self._search_positions(position)
        values = tuple(result.values[0].tolist())
        analysis = Analysis(int(result.actions[0]), result.policies[0], values[status.movers[0]], values)
        analysis.state = self._simulator.states(position)[0]
        return analysis

    def choose_rows(self, rows: Rows) -> Ints:
        return self._search_positions(rows).actions

    def search_policies(self, states: Sequence[State]) -> tuple[Ints, NDArray[np.float32]]:
        """Search each state, and return the chosen actions and the search's policies, of shape (states, actions)."""
        result = self._search_positions(self._positions(states))
        return result.actions, result.policies

    def act_until(self, state: State, stop: Ints) -> int:
        return int(self._search_positions(self._positions([state]), stop).actions[0])

    def opinions(self, states: Sequence[State], stop: Ints) -> list[Opinion]:
        result = self._search_positions(self._positions(states), stop)
        discount = float(self._short_search.discount)
        return [
            Opinion({action: policy[action] for action in state.legal_actions()}, False, tuple(values), discount)
            for state, policy, values in zip(states, result.policies.tolist(), result.values.tolist(), strict=True)
        ]

    def best_line(self, state: State) -> list[str]:
        """Search a state, and return the principal variation as move names. It stops at a chance node."""
        return self.line_and_value(state, workers.new_stop())[0]

    def line_and_value(self, state: State, stop: Ints) -> tuple[list[str], float]:
        """Return `best_line` and the mover's expected return from one search, which the flag `stop` cuts short."""
        position = self._positions([state])
        self._check_search()
        if self.seconds is None:
            result, actions = self._counted_search().best_line(position, self.current_evaluator(), stop)
        else:
            result, actions = self._with_timed_search(self.seconds, lambda timed: timed.best_line(position, stop))
        value = float(result.values[0, state.mover])
        moves = []
        for action in actions:
            moves.append(self.game.moves[state.mover][action])
            _, state = state.chances(action)[0]
        return moves, value

    def warm_up(self) -> None:
        start = self.game.stack([self.game.start_state(0).public()])
        self._search_positions(start, stop=np.ones(1, np.int64))
        if self.seconds is not None:
            self._with_timed_search(self.seconds, TimedSearch.warm_up)

    def close(self) -> None:
        """Discard the tree that timed search keeps between moves."""
        self._timed = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_timed": None, "_timed_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _timed_lock=threading.Lock())


@lru_cache(maxsize=2)
def _shared_search(simulator: Simulator, simulations: int, settings: SearchSettings) -> Search:
    """Return a cached `Search`, so that the memory of its trees is reused for the next move."""
    return Search(simulator, simulations, settings)


def check_answers(game: Game, count: int, logits: Matrix, values: Matrix, source: str) -> None:
    """Check an evaluator's results for `count` positions, since compiled code reads them without checks.

    Raises:
        GamesenvError: If a shape is wrong, a number is NaN or plus infinity, or a value is outside -1 to 1. The message
            calls the evaluator `source`.
    """
    for name, array, columns in (("logits", logits, game.num_actions), ("values", values, game.num_players)):
        if array.shape != (count, columns):
            raise GamesenvError(f"{source}'s {name} must have the shape {(count, columns)}, got {array.shape}.")
        if not (array < np.inf).all():
            raise GamesenvError(f"{source}'s {name} hold NaN or infinity.")
    if np.abs(values).max(initial=0) > 1 + _VALUE_TOLERANCE:
        raise GamesenvError(
            f"{source}'s values must be from -1 to 1, got {values.flat[np.abs(values).argmax()]:g}. Try tanh."
        )


class _CheckedEvaluator:
    """A wrapper that checks the results of a user's evaluator function."""

    def __init__(self, simulator: Simulator, function: Callable[[Any, Mask], Any]) -> None:
        self._simulator = simulator
        self._function = function

    def of_observations(self, observations: Observation, masks: Mask) -> tuple[Matrix, Matrix]:
        return self._ask(observations.reshape(-1, *self._simulator.observation_shape).copy(), masks)

    def of_positions(self, positions: Rows, masks: Mask) -> tuple[Matrix, Matrix]:
        return self._ask(self._simulator.states(positions), masks)

    def _ask(self, inputs: Any, masks: Mask) -> tuple[Matrix, Matrix]:
        game = self._simulator.game
        answer = self._function(inputs, masks.copy())
        try:
            logits, values = (np.array(as_numpy(part), np.float32, order="C") for part in answer)
        except (TypeError, ValueError, RuntimeError) as error:
            raise GamesenvError(f"The evaluator must return two arrays, logits and values: {error}") from None
        check_answers(game, len(masks), logits, values, "The evaluator")
        return logits, values


class GuidedSearch(GuidedPlayer):
    """A tree search that is guided by any function from positions to logits and values. It is a `Player`.

    Args:
        game: A game, or its name.
        evaluator: A function of the movers' observations, of shape (n, *observation_shape), and their masks, of
            shape (n, actions). It returns logits of shape (n, actions), and values of shape (n, seats). Values are
            expected returns from -1 to 1: first the mover's, and then the other seats' in turn order. Either may be
            a torch tensor on any device.
        simulations: Simulations for each move; 200 by default. The search is then deterministic, and uses no solver.
        seconds: A time for each move, in place of `simulations`. The search then reuses its tree and solves endgames.
        states: Give the evaluator a list of `State`s in place of their observations. Their histories may be empty.
        selection: Your own rule for the move that a simulation follows, as `AlphaZero` takes it.

    Examples:
        >>> import numpy as np
        >>> def no_idea(observations, masks):
        ...     return np.zeros(masks.shape), np.zeros((len(masks), 2))
        >>> player = gamesenv.GuidedSearch("Stones-21", no_idea, simulations=50)
        >>> player.best_line(gamesenv.load("Stones-21").position("4 0"))
        ['3', '1']
    """

    _calls_in_threads = False

    def __init__(
        self,
        game: Game | str,
        evaluator: Callable[[Any, Mask], Any],
        simulations: int | None = None,
        *,
        seconds: float | None = None,
        states: bool = False,
        selection: SelectionRule | None = None,
    ) -> None:
        game = as_game(game).public
        if not callable(evaluator):
            raise GamesenvError(
                f"The evaluator must be a function of observations and masks, got {short_repr(evaluator)}."
            )
        if simulations is not None and seconds is not None:
            raise GamesenvError("Give simulations or seconds, not both.")
        short_search = SearchSettings(gumbel=True, scale=0.4, **tuned_settings(game, "gumbel"))
        simulations = _DEFAULT_SIMULATIONS if simulations is None else simulations
        super().__init__(game.simulator, short_search, simulations, seconds, None, selection)
        self._check_search()
        checked = _CheckedEvaluator(self._simulator, evaluator)
        self._checked: Evaluator = PositionEvaluator(checked.of_positions) if states else checked.of_observations

    def current_evaluator(self) -> Evaluator:
        return self._checked

    def analyze(self, state: State) -> Analysis:
        """Search one unfinished state, and return the chosen action, the search's policy and the expected returns."""
        return self._analysis(self._positions([state]))
