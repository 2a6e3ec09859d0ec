"""Replay of a record: checking its tags, inserting forced passes, and finding a secret that fits its moves."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, Self, TypeVar

from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.game import notation
from gamesenv.core.game.spec import GameSpec

FORMAT = 1
"""The version in the `Format` tag of the records that gamesenv writes."""

_PASSES = {"pass", "pa", "ps", "--"}
_CONVINCING_MOVES = 3
"""A record must get more than this many moves further with the other side first for an error to suggest that."""
_USUAL_VARIANTS = ("", "?", "standard", "normal", "othello", "xot", "from position")


class _Playable(Protocol):
    """The part of `State` that replay needs. Importing `State` itself would be circular."""

    mover: int
    done: bool

    def legal_actions(self) -> list[int]: ...
    def action(self, move: str | int) -> int: ...
    def play(self, move: str | int) -> Self: ...


S = TypeVar("S", bound=_Playable)


class _BadMoveError(Exception):
    def __init__(self, number: int, cause: Exception) -> None:
        super().__init__(f"Move {number} of the record: {cause}")
        self.number = number


def options_tag(game: GameSpec) -> str:
    """Return the value of a record's `Options` tag, which lists the options that differ from their defaults."""
    return " ".join(f"{name}={value}" for name, value in game.public.changed_options.items())


def _check_tags(game: GameSpec, tags: Mapping[str, str]) -> None:
    if "fen" in tags:
        raise GamesenvError('The FEN tag is not read: give the start as [Position "..."] instead.')
    variant = tags.get("variant", "")
    if variant.lower() not in (*_USUAL_VARIANTS, game.name.lower(), game.name.lower().partition("-")[0]):
        raise GamesenvError(f"The record is a game of {short_repr(variant)}, whose rules are not those of {game}.")
    if game.gtp_size and tags.get("size", str(game.gtp_size)) != str(game.gtp_size):
        raise GamesenvError(f"The record is for a board of size {short_repr(tags['size'])}, not for {game}.")
    if "format" not in tags or "environment" not in tags:
        return
    if tags["format"] != str(FORMAT):
        raise GamesenvError(f"The record has format {short_repr(tags['format'])}; this gamesenv reads {FORMAT}.")
    written_for = f"{tags['environment']} {tags.get('options', '')}".strip()
    expected = f"{game.id} {options_tag(game)}".strip()
    if written_for != expected:
        raise GamesenvError(f"The record is a game of {short_repr(written_for)}, not of {expected!r}.")


def _omits_forced_pass(game: GameSpec, state: _Playable, move: str | int) -> bool:
    pass_action = game.actions[state.mover].get("pass")
    return state.legal_actions() == [pass_action] and state.action(move) != pass_action


def _is_score(game: GameSpec, words: Sequence[str | int]) -> bool:
    """Return whether `words`, which follow the last move of a game, are its final score."""
    is_numbers = all(isinstance(word, str) and word.isdecimal() for word in words)
    return is_numbers and len(words) <= 2 and not notation.has_numeric_moves(game)


def _played(state: S, move: str | int) -> S | None:
    """Return the state after `move`, or None if the move cannot be played."""
    try:
        return state.play(move)
    except GamesenvError:
        return None


def _play_moves(game: GameSpec, start: S, record: notation.Record) -> list[S]:
    """Return every state of a record from `start` on, inserting the forced passes that the record leaves out."""
    states = [start]
    for number, written in enumerate(record.moves, start=1):
        if states[-1].done and _is_score(game, record.moves[number - 1 :]):
            break
        try:
            move = "pass" if isinstance(written, str) and written in _PASSES else written
            after = _played(states[-1], move)
            while after is None and _omits_forced_pass(game, states[-1], move):
                states.append(states[-1].play("pass"))
            mover = states[-1].mover
            if record.movers and record.movers[number - 1] != mover and not states[-1].done:
                raise GamesenvError(
                    f"{short_repr(move)} is marked as the other side's, but {game.seat_names[mover]} is to move."
                )
            states.append(states[-1].play(move) if after is None else after)
        except GamesenvError as error:
            raise _BadMoveError(number, error) from None
    return states


def _check_side(
    game: GameSpec, record: notation.Record, error: _BadMoveError, start: Callable[[int, str | None], _Playable]
) -> None:
    """Raise a more helpful error if the invalid record would get clearly further with the other side moving first."""
    if "position" in record.tags or (other := game.other_side_first()) is None:
        return
    position, reason = other
    try:
        _play_moves(game, start(0, position), record)
    except _BadMoveError as later:
        if later.number <= error.number + _CONVINCING_MOVES:
            return
    move = short_repr(record.moves[error.number - 1])
    raise GamesenvError(
        f"Move {error.number} of the record: {move} fits a game that starts from the other side. {reason}"
    )


def play_record(
    game: GameSpec,
    record: str | Sequence[str | int] | notation.Record,
    secret: int,
    start: Callable[[int, str | None], S],
) -> list[S]:
    """Return every state of a record, from the start to the end.

    Args:
        game: The game that the record must belong to.
        record: The record as text, as a list of moves, or already parsed.
        secret: The secret to use, unless a tag or the moves rule it out.
        start: A function that makes the first state from a secret and the record's starting position, which is text or
            None.

    Raises:
        GamesenvError: The record cannot be read, is of another game, or has an illegal move under every secret.
    """
    record = notation.parse(game, record)
    tags = {name: notation.normalize_text(value) for name, value in record.tags.items()}
    _check_tags(game, tags)
    errors = []
    for candidate in game.secrets_for(tags, secret):
        first = start(candidate, tags.get("position"))
        try:
            return _play_moves(game, first, record)
        except _BadMoveError as error:
            errors.append(error)
    # The attempt that got furthest is the most likely to show the real mistake.
    furthest = max(errors, key=lambda error: error.number)
    _check_side(game, record, furthest, start)
    raise GamesenvError(str(furthest))
