"""An OpenSpiel game's rules as a `PythonGame`.

OpenSpiel gives chance nodes of its own. Here they are folded into the action before them, so every position is either
finished or has a seat to move.
"""

import hashlib
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np

from gamesenv.core.errors import GamesenvError
from gamesenv.core.jit.interpreter import interpreted
from gamesenv.core.python_games.python_game import PythonGame
from gamesenv.core.simulator.chance import outcome_for
from gamesenv.core.simulator.rows import Observation
from gamesenv.core.simulator.stand_ins import next_random
from gamesenv.games.openspiel import names
from gamesenv.games.openspiel.known_games import Identity, traits_of
from gamesenv.games.openspiel.requirements import MOST_OUTCOMES, import_pyspiel

CHANCE = -1
"""OpenSpiel's number for the player at a chance node."""
_TERMINAL = -4
_MOST_OUTCOMES_OF_A_CHAIN = 1296
"""The room that an unknown game gets for several chance nodes in a row. It is enough for four dice."""
_DEALS = 1_000_000
_NO_HORIZON = 999_999


class Position:
    """An OpenSpiel state that is never changed, and that is compared by what its future depends on."""

    __slots__ = ("_key", "mover", "rules", "state")

    def __init__(self, rules: "OpenSpielRules", state: Any) -> None:
        self.rules = rules
        self.state = state
        self.mover: int = _TERMINAL if state.is_terminal() else state.current_player()
        self._key: bytes | None = None

    @property
    def key(self) -> bytes:
        """A digest that is equal for equal positions. It is computed on demand, since playouts never need it."""
        if self._key is None:
            self._key = self.rules.key_of(self)
        return self._key

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Position) and (self is other or self.key == other.key)

    def __hash__(self) -> int:
        return hash(self.key)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return self.rules.position_after, (self.state.history(),)

    def __repr__(self) -> str:
        return f"after OpenSpiel's actions {self.state.history()}"


class Outcomes:
    """The (probability, position) pairs that an action can lead to. A position is only built when it is asked for.

    Attributes:
        odds: The probability of each outcome, in OpenSpiel's order.
    """

    __slots__ = ("_build", "odds")

    def __init__(self, odds: list[float], build: Callable[[int], Position]) -> None:
        self.odds = odds
        self._build = build

    def __getitem__(self, index: int) -> tuple[float, Position]:
        return self.odds[index], self._build(index)

    def __iter__(self) -> Iterator[tuple[float, Position]]:
        return zip(self.odds, map(self._build, range(len(self.odds))), strict=True)


def _roll(node: Position) -> Outcomes:
    """Return the outcomes of one chance node. They may be chance nodes too."""
    pairs = node.state.chance_outcomes()
    return Outcomes([odds for _, odds in pairs], lambda index: Position(node.rules, node.state.child(pairs[index][0])))


def _chain(position: Position, probability: float = 1.0) -> Iterator[tuple[float, Position]]:
    """Yield the positions in which a chain of chance nodes can end, with their probabilities."""
    if position.mover != CHANCE:
        yield probability, position
        return
    for odds, after in _roll(position):
        if odds > 0:
            yield from _chain(after, probability * odds)


def _listed(position: Position, most: int) -> Outcomes | None:
    """Return the ends of a chain of chance nodes, or None if there are more than `most`."""
    pairs = list(islice(_chain(position), most + 1))
    return Outcomes([odds for odds, _ in pairs], lambda index: pairs[index][1]) if len(pairs) <= most else None


class OpenSpielRules(PythonGame):
    """The rules of a `pyspiel.Game` that `check_supported` has accepted.

    Attributes:
        source: The `pyspiel.Game`.
        parameters: The parameters that load it by name, or None if it cannot be loaded by name.
        scale: The number by which OpenSpiel's returns are divided, so that they lie from -1 to 1.
    """

    perfect_information = True

    def __init__(self, source: Any, parameters: names.Parameters | None) -> None:
        from open_spiel.python.observation import make_observation

        pyspiel = import_pyspiel()
        self.source = source
        self.parameters = parameters
        self.traits = traits_of(parameters)
        self.num_players = source.num_players()
        self.seat_names = [f"Player {seat}" for seat in range(self.num_players)]
        self.num_actions = source.num_distinct_actions()
        self.observation_shape = tuple(source.observation_tensor_shape())
        self.scale = max(1.0, abs(source.min_utility()), abs(source.max_utility()))
        self.most_outcomes = self.traits.most_outcomes or max(source.max_chance_outcomes(), 1)
        if not self.traits.is_reviewed and source.get_type().chance_mode != pyspiel.GameType.ChanceMode.DETERMINISTIC:
            self.most_outcomes = max(self.most_outcomes, _MOST_OUTCOMES_OF_A_CHAIN)
        # OpenSpiel ends its games itself, and some of them outlast their declared length.
        self.ply_limit = max(2 * source.max_game_length(), 10_000)
        if parameters and parameters["name"] == "pig":
            # Pig's horizon is a draw after a number of plies. As our ply limit it stays out of the positions, which
            # leaves the solver a thousand times fewer.
            self.ply_limit = source.max_game_length()
            self.traits = self.traits._replace(identity=Identity.BOARD)
            source = names.load_source(parameters | {"horizon": _NO_HORIZON})
        self._root = Position(self, source.new_initial_state())
        self._observer = make_observation(source)
        self._observing = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenSpielRules, (self.source, self.parameters)

    def position_after(self, history: Sequence[int]) -> Position:
        """Return the position after a legal sequence of OpenSpiel's actions, including those of chance."""
        state = self._root.state.clone()
        for action in history:
            state.apply_action(action)
        return Position(self, state)

    def key_of(self, position: Position) -> bytes:
        state = position.state
        identity = self.traits.identity
        if identity is Identity.HISTORY:
            return hashlib.blake2b(state.history_str().encode(), digest_size=16).digest()
        ply = state.move_number() if identity is Identity.BOARD_AND_PLY else 0
        facts = f"{state} {position.mover} {ply} {state.legal_actions() or state.returns()}"
        digest = hashlib.blake2b(facts.encode(), digest_size=16)
        # A policy may read what the string leaves out, such as who drew each line in Dots and Boxes.
        digest.update(self.observe(position, 0).tobytes())
        return digest.digest()

    @cached_property
    def _starts(self) -> Outcomes | None:
        return _listed(self._root, MOST_OUTCOMES)

    def start_odds(self) -> Sequence[float]:
        """Return the probability of each start. If there are too many to list, `_DEALS` random ones stand for them."""
        return [1 / _DEALS] * _DEALS if self._starts is None else self._starts.odds

    def start_at(self, index: int) -> Position:
        """Return the start that has this index in `start_odds()`. A random one is drawn with its index as the seed."""
        if self._starts is not None:
            return self._starts[index][1]
        position = self._root
        word = index
        while position.mover == CHANCE:
            word = next_random(word)
            outcomes = _roll(position)
            position = outcomes[interpreted(outcome_for)(outcomes.odds, np.uint64(word))][1]
        return position

    def start(self) -> Position:
        return self.start_at(0)

    def mover(self, position: Position) -> int:
        return position.mover

    def legal_actions(self, position: Position) -> list[int]:
        actions: list[int] = position.state.legal_actions()
        return actions

    def before_chance(self, position: Position, action: int) -> Outcomes:
        """Return the state right after an action as its only outcome, even if that state is a chance node."""
        after = Position(self, position.state.child(action))
        return Outcomes([1.0], lambda _: after)

    def outcomes(self, position: Position, action: int) -> Outcomes:
        after = Position(self, position.state.child(action))
        if after.mover != CHANCE:
            return Outcomes([1.0], lambda _: after)
        outcomes = _roll(after) if self.traits.is_reviewed else _listed(after, self.most_outcomes)
        if outcomes is None:
            raise GamesenvError(
                f"Action {action} of OpenSpiel's {self.source} has more than {self.most_outcomes:,} chance outcomes."
            )
        return outcomes

    def returns(self, position: Position) -> list[float] | None:
        return [value / self.scale for value in position.state.returns()] if position.mover == _TERMINAL else None

    def observe(self, position: Position, seat: int) -> Observation:
        with self._observing:  # The observer has one buffer. It is up to 100 times as fast as `observation_tensor`.
            self._observer.set_from(position.state, seat)
            observation: Observation = self._observer.tensor.reshape(self.observation_shape).astype(np.float32)
        return observation
