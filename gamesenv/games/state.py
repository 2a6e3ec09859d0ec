"""`State`: one position of a game, and the checked edge in front of the kernels."""

import operator
from functools import cache
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, cast

import numpy as np

from gamesenv.errors import GamesenvError, quoted, whole_number
from gamesenv.games.rows import MOVER, RESULT, SECRET, Ints, Mask, Observation, Row, lost_by, payoff

if TYPE_CHECKING:
    from gamesenv.games.game import Game

_MOVES_LISTED = 12
_FLOAT, _BYTE = np.dtype(np.float32), np.dtype(np.int8)


@cache
def _returns(result: int, players: int) -> tuple[float, ...]:
    return tuple(payoff(np.uint64(result), seat, players) for seat in range(players))


class State:
    """Immutable, hashable and picklable. Two states are equal if they hold the same position."""

    __slots__ = ("_done", "_game", "_history", "_legal", "_mask", "_mover", "_row")

    def __init__(self, game: "Game", row: Row, history: tuple[str, ...] = ()) -> None:
        """Takes over `row`. Users get states from `Game.new`, `replay` and `position`."""
        self._game = game
        self._row = row
        self._history = history
        self._mover, self._done = row.item(MOVER), row.item(RESULT) != 0
        self._legal: Ints | None = None
        self._mask: Mask | None = None

    @property
    def game(self) -> "Game":
        return self._game

    @property
    def row(self) -> Row:
        """A copy of the words that the kernels work on. Their layout is not public."""
        return self._row.copy()

    @property
    def history(self) -> tuple[str, ...]:
        """The moves that led here, passes included."""
        return self._history

    # Read in C, as they are asked for several times a ply.
    mover = cast(int, property(operator.attrgetter("_mover"), doc="The seat to move."))
    done = cast(bool, property(operator.attrgetter("_done"), doc="Whether the game is over."))

    @property
    def returns(self) -> tuple[float, ...]:
        """One per seat. They sum to zero, and all are zero until the game ends."""
        return _returns(self._row.item(RESULT), self._game.num_players)

    def _legal_array(self) -> Ints:
        if self._legal is None:
            game = self._game
            actions = np.empty(game.num_actions, np.int64)
            self._legal = actions[: 0 if self._done else game.calls.legal(game.params, self._row, actions)]
        return self._legal

    def legal_actions(self) -> list[int]:
        return sorted(self._legal_array().tolist())

    def legal_moves(self) -> list[str]:
        """The names of `legal_actions()`, in the same order."""
        names = self._game.moves[self.mover]
        return [names[action] for action in self.legal_actions()]

    def is_legal(self, action: int) -> bool:
        return action in self._legal_array().tolist()

    def action_mask(self) -> Mask:
        """Shape (actions,), 1 where legal."""
        mask = self._mask
        if mask is None:
            game = self._game
            mask, write = np.zeros(game.num_actions, _BYTE), game.calls.mask
            if write and not self._done:
                write(game.params, self._row, mask)
            else:
                mask[self._legal_array()] = 1
            self._mask = mask
        return mask.copy()

    def observation(self, seat: int | None = None) -> Observation:
        """What a seat sees, from its own side; by default the mover."""
        game = self._game
        if seat is None:
            seat = self.mover
        elif type(seat) is not int or not 0 <= seat < game.num_players:
            seat = whole_number("The seat", seat, 0, game.num_players - 1)
        observation = np.empty(game.observation_shape, _FLOAT)
        game.calls.observe(game.params, self._row, seat, observation.ravel())
        return observation

    def action(self, move: str | SupportsIndex) -> int:
        """The mover's action number for a move's name or number, legal here or not."""
        game = self._game
        if isinstance(move, str):
            action = game.actions[self.mover].get(move.strip().lower())
            if action is None:
                raise GamesenvError(f"{quoted(move)} is not a move of {game}.{self._advice()}")
            return action
        try:
            action = operator.index(move)
        except TypeError:
            action = -1
        if not 0 <= action < game.num_actions:
            raise GamesenvError(
                f"An action of {game} is a whole number from 0 to {game.num_actions - 1}, got {quoted(move)}."
            )
        return action

    def play(self, move: str | SupportsIndex) -> "State":
        """The state after a move, given by name or as an action number. ValueError if it is illegal."""
        game = self._game
        action = move if type(move) is int and 0 <= move < game.num_actions else self.action(move)
        name = game.moves[self._mover][action]
        if not (self.is_legal(action) if self._mask is None else self._mask.item(action)):
            what = repr(name) if isinstance(move, str) else f"Action {action} ({name})"
            raise GamesenvError(f"{what} is not legal here.{self._advice()}")
        row = self._row.copy()
        game.calls.apply(game.params, row, action)
        return State(game, row, self._history + (name,))  # noqa: RUF005 (unpacking takes twice as long)

    def _advice(self) -> str:
        moves = self.legal_moves()
        if not moves:
            return " The game is over."
        more = f" and {len(moves) - _MOVES_LISTED} more" if len(moves) > _MOVES_LISTED else ""
        return f" Legal moves: {' '.join(moves[:_MOVES_LISTED])}{more}."

    def forfeit(self) -> "State":
        """The same board, with the game lost by the mover."""
        row = self._row.copy()
        row[RESULT] = row[RESULT] or lost_by(self.mover, self._game.num_players)
        return State(self._game, row, self._history)

    def public(self) -> "State":
        """The state as players are given it: nothing in it depends on what nobody has seen."""
        if self._game.secrets == 1:
            return self
        row = self._row.copy()
        row[SECRET] = min(row.item(SECRET), 1)
        return State(self._game.public, row, self._history)

    def outcomes(self, move: str | SupportsIndex) -> list["State"]:
        """The equally likely states after a move, as a player must see it: one, unless it reveals chance."""
        known = self.public()
        outcomes = [known.play(move)]
        if known._row[SECRET] and not outcomes[0]._row[SECRET]:
            for secret in range(1, self._game.secrets):
                row = known.row
                row[SECRET] = 1 + secret
                outcomes.append(State(known._game, row, self._history).play(move))
        return outcomes

    def transformed(self, symmetry: int) -> "State":
        """The image under `game.symmetries[symmetry]`, without a history."""
        symmetry = whole_number("The symmetry", symmetry, 0, len(self._game.symmetries) - 1)
        return State(self._game, self._game.transform_row(self.row, symmetry))

    def text(self) -> str:
        """The position on one line, as `Game.position` reads it."""
        return self._game.format_row(self._row)

    def status(self) -> str:
        """Whose turn it is, or how the game ended."""
        names = self._game.seat_names
        if not self.done:
            return f"{names[self.mover]} to move"
        winners = [name for name, value in zip(names, self.returns, strict=True) if value > 0]
        if len(winners) > 1:
            return f"{names[self.returns.index(-1.0)]} loses"
        return f"{winners[0]} wins" if winners else "Draw"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._row.tobytes() == other._row.tobytes() and self._game == other._game

    def __hash__(self) -> int:
        return hash(self._row.tobytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return State, (self._game, self.row, self._history)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __str__(self) -> str:
        return f"{self._game.diagram(self)}\n{self.status()}"

    def __repr__(self) -> str:
        return f"<State of {self._game.public}: {self.text()}>"
