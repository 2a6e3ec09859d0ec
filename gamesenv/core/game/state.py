"""`State`, one position of a game. It validates all input, because kernels check no bounds."""

import operator
import random
from collections.abc import Hashable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, cast

import numpy as np

from gamesenv.core.drawing import display
from gamesenv.core.errors import GamesenvError, checked_int, short_repr
from gamesenv.core.game import notation
from gamesenv.core.jit.interpreter import interpreted
from gamesenv.core.simulator.chance import MAX_OUTCOMES, outcome_for
from gamesenv.core.simulator.rows import (
    HEADER,
    MOVER,
    MUST_DECLARE_RETURNS,
    RESULT,
    SCORED,
    SECRET,
    Ints,
    Mask,
    Observation,
    Row,
    lost_by,
    payoff,
    public_rows,
)
from gamesenv.core.simulator.stand_ins import next_random

if TYPE_CHECKING:
    from gamesenv.core.game.game import Game

OUTCOME_MARK = "/"
"""The separator between a move and its chance outcome. In a history, "roll/3" is "roll" with its third outcome."""
_SCORED = int(SCORED)
_MOVES_LISTED = 12
_FLOAT = np.dtype(np.float32)
_BYTE = np.dtype(np.int8)


@cache
def _returns(result: int, players: int) -> tuple[float, ...]:
    header = np.zeros(HEADER, np.uint64)
    header[RESULT] = result
    return tuple(payoff(header, seat, players) for seat in range(players))


def named_outcome(move: object, outcomes: int) -> int | None:
    """Return the index of the outcome in a move such as "roll/3", or None if it names none."""
    named = move.strip().partition(OUTCOME_MARK)[2] if isinstance(move, str) else ""
    if not named:
        return None
    number = int(named) if named.isdecimal() and len(named) < 9 else named
    return checked_int(f"The outcome in {short_repr(move)}", number, 1, outcomes) - 1


class State:
    """One position of a game, with the moves that led to it.

    Get a state from `Game.new`, `Game.replay` or `Game.position`. A state is immutable, hashable and picklable. Two
    states are equal if they hold the same position, whatever their histories.

    Examples:
        >>> state = gamesenv.load("Stones-21").new().play("3")
        >>> state.mover, state.legal_actions(), state.done
        (1, [0, 1, 2], False)
    """

    __slots__ = ("_done", "_game", "_history", "_legal", "_mask", "_mover", "_row")

    def __init__(self, game: "Game", row: Row, history: tuple[str, ...] = ()) -> None:
        """Wrap `row` without copying it. The caller must not change it afterwards."""
        self._game = game
        self._row = row
        self._history = history
        self._mover = row.item(MOVER)
        self._done = row.item(RESULT) != 0
        self._legal: Ints | None = None
        self._mask: Mask | None = None

    @property
    def game(self) -> "Game":
        """The game that this position belongs to."""
        return self._game

    @property
    def row(self) -> Row:
        """A copy of the position as the 64-bit words that kernels work on. Their layout is not public."""
        return self._row.copy()

    @property
    def history(self) -> tuple[str, ...]:
        """The names of the moves that led to this position, including passes."""
        return self._history

    # These two properties are read several times per ply, and `attrgetter` is faster than a method.
    mover = cast(int, property(operator.attrgetter("_mover"), doc="The seat to move."))
    """The seat to move, counted from 0."""
    done = cast(bool, property(operator.attrgetter("_done"), doc="Whether the game is over."))
    """True if the game is over."""

    @property
    def returns(self) -> tuple[float, ...]:
        """The return of each seat, from -1 to 1.

        All returns are zero until the game ends. In the built-in games they sum to zero.
        """
        result = self._row.item(RESULT)
        players = self._game.num_players
        if result == _SCORED:
            if self._game.is_zero_sum:
                raise GamesenvError(MUST_DECLARE_RETURNS)
            return tuple(self._row[-players:].view(np.float64)[::-1].tolist())
        return _returns(result, players)

    @property
    def plies_left(self) -> int | None:
        """The number of plies until a game written in Python reaches its ply limit.

        It is None in a game with kernels, where any ply counter is part of the position.
        """
        return None

    @property
    def has_secret(self) -> bool:
        """True if chance lies ahead that no player can know yet, such as dice or the owner of Tricolore's centre."""
        return bool(self._row.item(SECRET))

    def _legal_array(self) -> Ints:
        if self._legal is None:
            game = self._game
            actions = np.empty(game.num_actions, np.int64)
            count = 0 if self._done else game.calls.legal(game.params, self._row, actions)
            self._legal = actions[:count]
        return self._legal

    def legal_actions(self) -> list[int]:
        """Return the mover's legal actions in ascending order. A finished game has none."""
        return sorted(self._legal_array().tolist())

    def legal_moves(self) -> list[str]:
        """Return the names of the legal actions, in the order of `legal_actions()`."""
        names = self._game.moves[self.mover]
        return [names[action] for action in self.legal_actions()]

    def is_legal(self, action: int) -> bool:
        """Return whether the mover may play `action`."""
        return action in self._legal_array().tolist()

    def action_mask(self) -> Mask:
        """Return an int8 array of shape (actions,), with 1 for each legal action and 0 for the others."""
        mask = self._mask
        if mask is None:
            game = self._game
            mask = np.zeros(game.num_actions, _BYTE)
            write_mask = game.calls.mask
            if write_mask and not self._done:
                write_mask(game.params, self._row, mask)
            else:
                mask[self._legal_array()] = 1
            self._mask = mask
        return mask.copy()

    def observation(self, seat: int | None = None) -> Observation:
        """Return the position as one seat sees it, from that seat's point of view.

        Args:
            seat: The observing seat. The default is the mover.

        Returns:
            A float32 array of shape `game.observation_shape`.
        """
        game = self._game
        if seat is None:
            seat = self.mover
        elif type(seat) is not int or not 0 <= seat < game.num_players:
            seat = checked_int("The seat", seat, 0, game.num_players - 1)
        observation = np.empty(game.observation_shape, _FLOAT)
        game.calls.observe(game.params, self._row, seat, observation.ravel())
        return observation

    def action(self, move: str | SupportsIndex) -> int:
        """Return the mover's action for a move's name or number, whether or not it is legal in this position.

        A move between two cells may have a hyphen or an x between them, as in "b2-b3".

        Raises:
            GamesenvError: The game has no such move.
        """
        game = self._game
        if isinstance(move, str):
            name = move.partition(OUTCOME_MARK)[0] if game.has_dice else move
            action = game.actions[self.mover].get(name.strip().lower())
            return self._action_by_cells(name) if action is None else action
        try:
            action = operator.index(move)
        except TypeError:
            action = -1
        if not 0 <= action < game.num_actions:
            raise GamesenvError(
                f"An action of {game} is a whole number from 0 to {game.num_actions - 1}, got {short_repr(move)}."
            )
        return action

    def _action_by_cells(self, move: str) -> int:
        """Return the action of a move that is written with its cells, but not exactly as it is named.

        In a game whose moves are numbered, the labels that the picture gives to the legal moves count as names.
        """
        game = self._game
        spellings = notation.spellings(move)
        known = game.actions[self.mover]
        labels = None
        if spellings and notation.has_numeric_moves(game):
            labelled = {game.move_label(self, name): known[name] for name in self.legal_moves()}
            if any(map(notation.spellings, labelled)):
                known = labels = labelled
        for spelling in spellings:
            if spelling in known:
                return known[spelling]
        problem = "is not legal here" if labels else f"is not a move of {game}"
        raise GamesenvError(f"{short_repr(move)} {problem}.{self._advice(list(labels or ()))}")

    def play(self, move: str | SupportsIndex) -> "State":
        """Return the state after a move. This state does not change.

        Args:
            move: The move's name, such as "f5", or its action number. In a game with dice, the state's own seed decides
                the outcome, unless the move names one, as in "roll/3". A public state draws a new one on every call.

        Raises:
            GamesenvError: The move is unknown or illegal.
        """
        game = self._game
        action = move if type(move) is int and 0 <= move < game.num_actions else self.action(move)
        name = game.moves[self._mover][action]
        legal = self.is_legal(action) if self._mask is None else self._mask.item(action)
        if not legal:
            raise self._illegal(move, action)
        if game.has_dice:
            return self._roll(move, action)
        row = self._row.copy()
        game.calls.apply(game.params, row, action)
        return type(self)(game, row, self._history + (name,))  # noqa: RUF005 (unpacking takes twice as long)

    def odds(self, action: int) -> list[float]:
        """Return the probability of each outcome of an action, which the caller has checked to be legal."""
        game = self._game
        if not (game.calls.odds and self.has_secret):
            return [1.0]
        odds = np.empty(MAX_OUTCOMES)
        listed: list[float] = odds[: game.calls.odds(game.params, self._row, action, odds)].tolist()
        return listed

    def _dice_word(self) -> int | None:
        """Return the random word that decides the next outcome, or None in a public state."""
        word: int = self._row.item(SECRET)
        return word if word > MAX_OUTCOMES else None

    def _roll(self, move: object, action: int) -> "State":
        """Return the state after a legal action in a game with dice."""
        odds = self.odds(action)
        outcome = named_outcome(move, len(odds))
        word = self._dice_word()
        if outcome is None:
            draw: Any = random.getrandbits(64) if word is None else word
            outcome = interpreted(outcome_for)(odds, draw)
        return self._after(action, outcome, len(odds), keeps_dice=word is not None)

    def _history_after(self, action: int, outcome: int, outcomes: int) -> tuple[str, ...]:
        name = self._game.moves[self._mover][action]
        return *self._history, f"{name}{OUTCOME_MARK}{outcome + 1}" if outcomes > 1 and self._game.has_dice else name

    def _after(self, action: int, outcome: int, outcomes: int, *, keeps_dice: bool = False) -> "State":
        """Return the state after a legal action with one of its `outcomes`. It is public unless it `keeps_dice`."""
        game = self._game
        row = self._row.copy()
        word = row.item(SECRET)
        row[SECRET] = word and 1 + outcome
        game.calls.apply(game.params, row, action)
        if keeps_dice:
            row[SECRET] = next_random(word) if outcomes > 1 else word
        elif row[SECRET]:
            row[SECRET] = 1
        return type(self)(game, row, self._history_after(action, outcome, outcomes))

    def _illegal(self, move: str | SupportsIndex, action: int) -> GamesenvError:
        name = self._game.moves[self._mover][action]
        what = repr(name) if isinstance(move, str) else f"Action {action} ({name})"
        return GamesenvError(f"{what} is not legal here.{self._advice()}")

    def _advice(self, labels: Sequence[str] = ()) -> str:
        moves = labels or self.legal_moves()
        if not moves:
            return " The game is over."
        more = f" and {len(moves) - _MOVES_LISTED} more" if len(moves) > _MOVES_LISTED else ""
        return f" Legal moves: {' '.join(moves[:_MOVES_LISTED])}{more}."

    def forfeit(self) -> "State":
        """Return a state with the same board, in which the mover has lost. A finished game keeps its result."""
        row = self._row.copy()
        if not self._done:
            row[RESULT] = lost_by(self.mover, self._game.num_players)
        return type(self)(self._game, row, self._history)

    def public(self) -> "State":
        """Return the state as players receive it, with the value of any unseen secret removed."""
        if not self._game.has_chance:
            return self
        row = self._row.copy()
        row[SECRET] = min(row.item(SECRET), 1)
        return type(self)(self._game.public, row, self._history)

    def chances(self, move: str | SupportsIndex) -> list[tuple[float, "State"]]:
        """Return the possible outcomes of a move, as pairs of a probability and a public state.

        A move that involves no chance has one outcome, with probability 1.

        Raises:
            GamesenvError: The move is unknown or illegal.
        """
        action = self.action(move)
        if not self.is_legal(action):
            raise self._illegal(move, action)
        known = self.public()
        odds = known.odds(action)
        return [(probability, known._after(action, index, len(odds))) for index, probability in enumerate(odds)]

    def transformed(self, symmetry: int) -> "State":
        """Return the position rotated or mirrored by `game.symmetries[symmetry]`. The result has no history."""
        symmetry = checked_int("The symmetry", symmetry, 0, len(self._game.symmetries) - 1)
        return type(self)(self._game, self._game.transform_row(self.row, symmetry))

    def text(self) -> str:
        """Return the position as one line of text, in the notation that `Game.position` reads."""
        return self._game.format_row(self._row)

    def status(self) -> str:
        """Return a phrase that says whose turn it is or how the game ended, such as "Black to move"."""
        names = self._game.seat_names
        if not self.done:
            return f"{names[self.mover]} to move"
        returns = self.returns
        if not self._game.is_zero_sum and any(returns) and sorted(returns) != [-1, 1]:
            return ", ".join(f"{name} {value:+.3g}" for name, value in zip(names, returns, strict=True))
        winners = [name for name, value in zip(names, returns, strict=True) if value > 0]
        if len(winners) > 1:
            return f"{names[returns.index(-1.0)]} loses"
        return f"{winners[0]} wins" if winners else "Draw"

    def _identity(self) -> Hashable:
        """Return what equal states of one game have in common. The seed of the dice is not a part of it."""
        return (public_rows(self._row) if self._game.has_dice else self._row).tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._identity() == other._identity() and self._game == other._game

    def __hash__(self) -> int:
        return hash(self._identity())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._game, self.row, self._history)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __str__(self) -> str:
        return f"{self._game.diagram(self)}\n{self.status()}"

    def _repr_html_(self) -> str:
        return display.board(self._game.picture(self), str(self))

    def __repr__(self) -> str:
        return f"<State of {self._game.public}: {self.text()}>"
