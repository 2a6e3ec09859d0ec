"""Play in a terminal, where a person types moves and commands."""

import textwrap
from collections.abc import Callable
from contextlib import suppress

from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import State
from gamesenv.core.game.notation import normalize_text
from gamesenv.play.session import GameSession
from gamesenv.players.base import Player

HELP = "Type a move, or: moves, hint, undo, rules, record, quit."
_LISTED = 12
_LINE_WIDTH = 79


def _shown(state: State, move: str) -> str:
    """Return a move as a person types it: by its label, unless that is a number, which would be read as a name."""
    label = state.game.move_label(state, move)
    return move if label.isdecimal() else label


def _list_moves(state: State, most: int | None = None) -> str:
    """Return a line that lists up to `most` legal moves, with action numbers unless the moves are numbers too."""
    pairs = zip((_shown(state, move) for move in state.legal_moves()), state.legal_actions(), strict=True)
    listed = [move if move.isdecimal() else f"{move} ({action})" for move, action in pairs]
    more = f" and {len(listed) - most} more" if most and len(listed) > most else ""
    return f"Moves: {', '.join(listed[:most])}{more}"


def _rules(session: GameSession) -> str:
    return textwrap.fill(session.game.describe_rules() or "This game has no text of its rules.", _LINE_WIDTH)


def _parse_move(state: State, typed: str) -> str | int:
    named_by_numbers = state.game.moves[state.mover][0].isdecimal()
    return int(typed) if typed.isdecimal() and len(typed) < 10 and not named_by_numbers else typed


def _run_command(session: GameSession, typed: str, adviser: Callable[[], Player]) -> str | None:
    """Run a typed command or move. Return the text to show before asking again, or None if the position changed."""
    state = session.state
    command = typed.lower()  # A move keeps its case, which matters in chess.
    if command in ("", "help", "?"):
        return HELP
    if command == "rules":
        return _rules(session)
    if command == "record":
        return session.record()
    if command == "moves":
        return _list_moves(state)
    if command == "hint":
        return f"Hint: {_shown(state, state.game.moves[state.mover][adviser().act(state.public())])}"
    if command == "undo":
        session.undo()
    else:
        session.play(_parse_move(state, typed))
    return None


def _take_turn(
    session: GameSession, adviser: Callable[[], Player], ask: Callable[[str], str], say: Callable[[str], None]
) -> None:
    """Prompt a person until the position has changed. Raise EOFError if they quit."""
    state = session.state
    while session.state is state:
        typed = normalize_text(ask(f"{session.game.seat_names[state.mover]}> "))
        if typed.lower() in ("quit", "exit", "q"):
            raise EOFError
        try:
            answer = _run_command(session, typed, adviser)
        except GamesenvError as error:
            answer = str(error)
        if answer:
            say(answer)


def play(
    session: GameSession,
    adviser: Callable[[], Player],
    ask: Callable[[str], str],
    say: Callable[[str], None],
    memory: bool,
) -> None:
    """Play until the game ends, a person quits, or the input ends.

    Args:
        session: The game and its seats. It is updated in place.
        adviser: A function that returns the player that gives hints.
        ask: A function like `input`, which shows a prompt and returns the typed line.
        say: A function like `print`, which shows text.
        memory: If True, the board also shows what a person would otherwise have to remember.
    """
    shown_game = session.game if memory else session.game.on_the_table
    if session.game.describe_rules():
        say(_rules(session))
    say(f"{session.game}. {HELP}")
    if not all(_shown(session.state, move).isdecimal() for move in session.state.legal_moves()):
        say("The number in brackets after a move is its action number. You can type either.")
    with suppress(EOFError):
        while True:
            state = session.state
            for line in session.last_moves_in_words(len(session.states) - 1):
                say(line)
            if player := session.player_to_move:
                session.play(player.act(state.public()))
                continue
            footer = _list_moves(state, _LISTED)
            if state.done:
                footer = f"{session.game.describe_ending(state)} {state.status()}.".strip()
            say(f"\n{shown_game.diagram(state)}\n{footer}")
            if state.done:
                break
            _take_turn(session, adviser, ask, say)
    say(f"Record: {session.record()}")
