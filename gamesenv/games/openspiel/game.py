"""`OpenSpielGame`, which `from_openspiel` returns, and its states."""

import math
import re
import uuid
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, SupportsIndex, cast

from gamesenv.core.drawing import buttons
from gamesenv.core.drawing.shapes import Picture
from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import State
from gamesenv.core.python_games.interpreted_game import InterpretedGame, InterpretedState
from gamesenv.core.simulator.rows import Observation
from gamesenv.games.openspiel import diagrams, move_names, names
from gamesenv.games.openspiel.known_games import Identity
from gamesenv.games.openspiel.requirements import MOST_OUTCOMES, check_supported, import_pyspiel, setting_up
from gamesenv.games.openspiel.rules import OpenSpielRules, Outcomes, Position

_PROCESS = uuid.uuid4().int
_OWN_NOTATION = re.compile(r"\s*([0-9]{1,9})(/[0-9]+)?\s*")
"""The pattern of a move in a history: an action number, and perhaps the number of its chance outcome."""
_STATE_BYTES = 1000
_STATE_BYTES_WITH_HISTORY = 20_000
"""The rough size of a state in chess or Go, which remembers the earlier positions of its game."""
_MOST_HISTORIES_HELD = 10_000


class OpenSpielGame(InterpretedGame):
    """A game whose rules are those of a `pyspiel.Game`. Two such games are equal if their parameters are."""

    definition: OpenSpielRules
    reads_labels = True
    grid_view = None

    def __init__(self, name: str, definition: OpenSpielRules, token: Hashable) -> None:
        self.definition = definition
        self._token = token
        super().__init__(OpenSpielRules, name, {}, {})
        self._key = (OpenSpielGame, name, token)

    @staticmethod
    def named(text: str, options: Mapping[str, Any]) -> "OpenSpielGame":
        """Return the game of a name or an id. `options` overrides its parameters."""
        return _named(names.to_text(names.parse(text, options)))

    @staticmethod
    def of(source: Any) -> "OpenSpielGame":
        """Return the game for a loaded `pyspiel.Game`. It is a named game if some name loads the same rules."""
        if not isinstance(source, import_pyspiel().Game):
            raise GamesenvError(f"Expected the name of an OpenSpiel game or a pyspiel.Game, got {short_repr(source)}.")
        check_supported(source)
        # A game in Python may hold rules in attributes that its name does not show.
        if type(source).__module__.startswith("pyspiel"):
            with suppress(GamesenvError):
                if names.load_source(names.parse(str(source), {})).get_parameters() == source.get_parameters():
                    return OpenSpielGame.named(str(source), {})
        return _checked_game(source.get_type().short_name, source, None, (_PROCESS, id(source)))

    def renamed(self, name: str) -> "OpenSpielGame":
        """Return a game with the same rules under another name."""
        return OpenSpielGame(name, self.definition, self._token)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.name.startswith(names.NAME_PREFIX):
            return _named, (self.name,)
        return OpenSpielGame, (self.name, self.definition, self._token)

    @property
    def id(self) -> str:
        """The name under which the game is registered with Gymnasium, such as "openspiel-go-board_size-9-v0"."""
        parameters = self.definition.parameters
        if parameters and self.name.startswith(names.NAME_PREFIX):
            return f"{names.ID_PREFIX}{names.to_id(parameters)}-v{self.version}"
        return super().id

    def make_definition(self) -> OpenSpielRules:
        return self.definition

    def configure(self) -> None:
        super().configure()
        rules = self.definition
        source = rules.source
        traits = rules.traits
        self.ply_limit = rules.ply_limit
        self.most_outcomes = rules.most_outcomes
        self.observation_bounds = (0.0, 1.0) if traits.has_unit_observations else (-math.inf, math.inf)
        by_history = traits.identity is Identity.HISTORY
        self.position_bytes = (_STATE_BYTES_WITH_HISTORY if by_history else _STATE_BYTES) + self.observation_size
        wins_or_loses = (source.min_utility(), source.max_utility(), source.utility_sum()) == (-1, 1, 0)
        vars(self).update(
            is_zero_sum=traits.is_reviewed and self.num_players == 2 and wins_or_loses,
            most_positions_held=_MOST_HISTORIES_HELD if by_history else InterpretedGame.most_positions_held,
        )

    def pyspiel_state(self, state: State) -> Any:
        """Return a new `pyspiel.State` for one of this game's states."""
        self.check_own([state])
        made = self.definition.source.new_initial_state()
        for action in cast(OpenSpielState, state).position.state.history():
            made.apply_action(action)
        return made

    # The rules are asked directly. The base class's checks of a user's methods would take longer than OpenSpiel does.

    @cached_property
    def start_odds(self) -> Sequence[float]:  # type: ignore[override]
        return self.definition.start_odds()

    def start_position(self, index: int) -> Position:
        return self.definition.start_at(index)

    def start_state(self, secret: int) -> State:
        position = self.start_position(self.start_index(secret))
        return OpenSpielState(self, position, dice=secret if self.has_dice else None)

    def starts(self) -> list[State]:
        if len(self.start_odds) > MOST_OUTCOMES:
            raise GamesenvError(f"{self} has too many starts to list. Draw one with new(seed).")
        return super().starts()

    def mover_of(self, position: Position) -> int:
        return position.mover

    def returns_of(self, position: Position) -> tuple[float, ...] | None:
        return None if position.mover >= 0 else super().returns_of(position)

    def legal_actions_of(self, position: Position) -> list[int]:
        return self.definition.legal_actions(position) or super().legal_actions_of(position)

    def outcomes_of(self, position: Position, action: int) -> Outcomes:  # type: ignore[override]
        return self.definition.outcomes(position, action)

    def heuristic_of(self, position: Position, seat: int) -> float:
        return 0.0 if self.is_zero_sum else super().heuristic_of(position, seat)

    def observation_of(self, position: Position, seat: int) -> Observation:
        return self.definition.observe(position, seat)

    # These methods show the game to people.

    def move_label(self, state: State, move: str) -> str:
        """Return OpenSpiel's name for a legal move in `state`, and the action number of any other move."""
        action = state.action(move)
        position = cast(OpenSpielState, state).position
        return move_names.name_of(position.state, action) if state.is_legal(action) else str(action)

    def describe_rules(self) -> str:
        return f"This is OpenSpiel's {self.definition.source.get_type().long_name}."

    def diagram(self, state: State) -> str:
        return diagrams.diagram_of(cast(OpenSpielState, state).position.state)

    @cached_property
    def _button_room(self) -> list[list[str]]:
        """A stand-in for `moves` that makes the buttons as wide as OpenSpiel's names at the start."""
        labels = [button.label for button in self._buttons(self.new(0)).values()]
        return [[max(labels, key=len)] * self.num_actions]

    def picture(self, state: State) -> Picture:
        text = "\n".join([*self._diagram_lines(state), state.status()])
        return buttons.picture_of_diagram(text, self._diagram_size, self._button_room, self._buttons(state))


class OpenSpielState(InterpretedState):
    """A state of an `OpenSpielGame`. A move is an action number, or OpenSpiel's name for it in this position."""

    __slots__ = ()
    position: Position

    @property
    def key(self) -> bytes:
        """The position's digest. A table that holds it does not keep OpenSpiel's much larger state alive."""
        return self.position.key

    def _is_own_notation(self, move: str) -> bool:
        """Return whether `move` names a legal action by number. A name in backgammon may have the same form."""
        own = _OWN_NOTATION.fullmatch(move)
        return own is not None and self.is_legal(int(own[1]))

    def action(self, move: str | SupportsIndex) -> int:
        if isinstance(move, str) and not self.done and not self._is_own_notation(move):
            action = move_names.find_action(self.position.state, move)
            if action is not None:
                return action
            if not _OWN_NOTATION.fullmatch(move):
                labels = [move_names.name_of(self.position.state, legal) for legal in self.legal_actions()]
                raise GamesenvError(f"{short_repr(move)} is not a legal move here.{self._advice(labels)}")
        return super().action(move)

    def play(self, move: str | SupportsIndex) -> State:
        return super().play(self.action(move) if isinstance(move, str) and not self._is_own_notation(move) else move)

    def _outcomes(self, action: int) -> Outcomes:  # type: ignore[override]
        if self.plies_left == 1:  # At its horizon, Pig ends before the die is rolled.
            return self.position.rules.before_chance(self.position, action)
        return cast(Outcomes, super()._outcomes(action))

    def odds(self, action: int) -> list[float]:
        return self._outcomes(action).odds if self._game.has_dice else [1.0]


def _checked_game(name: str, source: Any, parameters: names.Parameters | None, token: Hashable) -> OpenSpielGame:
    """Make the game, and check that OpenSpiel can set up its start and has a move to play there."""
    with setting_up(str(source)):
        game = OpenSpielGame(name, OpenSpielRules(source, parameters), token)
        start = game.start_state(0)
        if not start.legal_actions():
            raise GamesenvError(f"OpenSpiel's {source} is over before the first move. Choose other parameters.")
        start.observation()
        game.picture(start)  # On a very wide board, OpenSpiel runs out of letters and its text cannot be decoded.
    return game


@lru_cache(maxsize=256)
def _named(text: str) -> OpenSpielGame:
    parameters = names.without_defaults(names.parse(text, {}))
    name = names.NAME_PREFIX + names.to_text(parameters)
    return _checked_game(name, names.load_source(parameters), parameters, name) if text == name else _named(name)
