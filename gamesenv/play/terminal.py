"""A game by typed lines."""

from collections.abc import Callable
from contextlib import suppress

from gamesenv.errors import GamesenvError
from gamesenv.games.records import plain
from gamesenv.games.state import State
from gamesenv.play.sitting import Sitting
from gamesenv.players.base import Player

HELP = "Type a move, or: moves, hint, undo, record, quit."
_LISTED = 12


def _moves(state: State, most: int | None = None) -> str:
    """With their numbers, unless the names are numbers themselves."""
    pairs = zip(state.legal_moves(), state.legal_actions(), strict=True)
    listed = [move if move.isdecimal() else f"{move} ({action})" for move, action in pairs]
    more = f" and {len(listed) - most} more" if most and len(listed) > most else ""
    return f"Moves: {', '.join(listed[:most])}{more}"


def _move(state: State, typed: str) -> str | int:
    named_by_numbers = state.game.moves[state.mover][0].isdecimal()
    return int(typed) if typed.isdecimal() and len(typed) < 10 and not named_by_numbers else typed


def _answer(sitting: Sitting, typed: str, adviser: Callable[[], Player]) -> str | None:
    """What to say before asking again; None once the position has changed."""
    state = sitting.state
    if typed in ("", "help", "?"):
        return HELP
    if typed == "record":
        return sitting.record()
    if typed == "moves":
        return _moves(state)
    if typed == "hint":
        return f"Hint: {state.game.moves[state.mover][adviser().act(state.public())]}"
    if typed == "undo":
        sitting.undo()
    else:
        sitting.play(_move(state, typed))
    return None


def play(
    sitting: Sitting, adviser: Callable[[], Player], ask: Callable[[str], str], say: Callable[[str], None], memory: bool
) -> None:
    """Until the game ends, or a person quits or the input does. `memory` shows what a person would have to remember."""
    game = sitting.game if memory else sitting.game.on_the_table
    say(f"{sitting.game}. {HELP}")
    with suppress(EOFError):
        while True:
            state = sitting.state
            for line in sitting.news(len(sitting.states) - 1):
                say(line)
            if player := sitting.player_to_move:
                sitting.play(player.act(state.public()))
                continue
            say(f"\n{game.diagram(state)}\n{f'{state.status()}.' if state.done else _moves(state, _LISTED)}")
            if state.done:
                break
            while sitting.state is state:
                if (typed := plain(ask(f"{game.seat_names[state.mover]}> ")).lower()) in ("quit", "exit", "q"):
                    raise EOFError
                try:
                    said = _answer(sitting, typed, adviser)
                except GamesenvError as error:
                    said = str(error)
                if said:
                    say(said)
    say(f"Record: {sitting.record()}")
