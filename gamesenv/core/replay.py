"""Plays through a record: checks its tags, fills in forced passes, and finds a secret that fits its moves."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, Self, TypeVar

from gamesenv.core import notation
from gamesenv.core.errors import GamesenvError, short_repr
from gamesenv.core.rows import Row
from gamesenv.core.spec import GameSpec

FORMAT = 1
"""The version in the `Format` tag of the records that we write."""

_PASSES = {"pass", "pa", "ps", "--"}


class _Playable(Protocol):
    """What replaying needs of a `State`, whose own module imports this one."""

    mover: int

    def legal_actions(self) -> list[int]: ...
    def action(self, move: str | int) -> int: ...
    def play(self, move: str | int) -> Self: ...


S = TypeVar("S", bound=_Playable)


class _BadMoveError(Exception):
    def __init__(self, number: int, cause: Exception) -> None:
        super().__init__(f"Move {number} of the record: {cause}")
        self.number = number


def options_tag(game: GameSpec) -> str:
    """The value of a record's `Options` tag."""
    return " ".join(f"{name}={value}" for name, value in game.public.changed_options.items())


def _check_tags(game: GameSpec, tags: Mapping[str, str]) -> None:
    if "fen" in tags:
        raise GamesenvError('The FEN tag is not read: give the start as [Position "..."] instead.')
    if "format" not in tags or "environment" not in tags:
        return
    if tags["format"] != str(FORMAT):
        raise GamesenvError(f"The record has format {short_repr(tags['format'])}; this gamesenv reads {FORMAT}.")
    written_for = f"{tags['environment']} {tags.get('options', '')}".strip()
    expected = f"{game.id} {options_tag(game)}".strip()
    if written_for != expected:
        raise GamesenvError(f"The record is a game of {short_repr(written_for)}, not of {expected!r}.")


def _secrets_to_try(game: GameSpec, tags: Mapping[str, str], preferred: int) -> list[int]:
    secrets = sorted(game.possible_secrets(), key=lambda secret: secret != preferred)
    stated = tags.get(game.secret_option or "")
    if game.secrets == 1 or stated is None:
        return secrets
    secrets = [secret for secret in secrets if str(secret) == stated]
    if not secrets:
        raise GamesenvError(f"The record's {game.secret_option} {short_repr(stated)} is impossible in {game}.")
    return secrets


def _omits_forced_pass(game: GameSpec, state: _Playable, move: str | int) -> bool:
    pass_action = game.actions[state.mover].get("pass")
    return state.legal_actions() == [pass_action] and state.action(move) != pass_action


def _play_moves(game: GameSpec, start: S, moves: Sequence[str | int]) -> list[S]:
    states = [start]
    for number, written in enumerate(moves, start=1):
        try:
            move = "pass" if written in _PASSES else written
            while _omits_forced_pass(game, states[-1], move):
                states.append(states[-1].play("pass"))
            states.append(states[-1].play(move))
        except (GamesenvError, TypeError) as error:
            raise _BadMoveError(number, error) from None
    return states


def play_record(
    game: GameSpec, record: str | Sequence[str | int], secret: int, make_state: Callable[[Row], S]
) -> list[S]:
    """Every state of a record, from its start. `secret` is used unless a tag or the moves rule it out."""
    moves, tags = notation.parse(game, record)
    _check_tags(game, tags)
    errors = []
    for candidate in _secrets_to_try(game, tags, secret):
        row = game.parse_row(tags["position"], candidate) if "position" in tags else game.start_row(candidate)
        try:
            return _play_moves(game, make_state(row), moves)
        except _BadMoveError as error:
            errors.append(error)
    # The attempt that got furthest names the real mistake.
    raise GamesenvError(str(max(errors, key=lambda error: error.number)))
