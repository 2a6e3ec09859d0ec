"""What a page is told. Everything is worked out from public states, so no reply can betray a secret."""

from functools import lru_cache
from typing import Any

from gamesenv.games.game import Game
from gamesenv.games.shapes import Shape
from gamesenv.games.solving import SolverLimitError
from gamesenv.games.state import State
from gamesenv.play.sitting import Sitting
from gamesenv.players.base import Opinion, Player
from gamesenv.search import workers
from gamesenv.search.solver import Solver, is_small

Json = dict[str, Any]
SOLVER_SECONDS, SOLVER_GIGABYTES = 2.0, 0.3


def of_game(game: Game) -> Json:
    options = []
    for option in game.OPTIONS:
        if option.name in game.options and option.name != game.secret_option:
            allowed, ranged = option.allowed, isinstance(option.allowed, range)
            values = {"low": allowed[0], "high": allowed[-1]} if ranged else {"choices": list(allowed)}
            options.append({"name": option.name, "help": option.help, "value": game.options[option.name], **values})
    return {"name": game.name, "options": options}


def _shape(shape: Shape) -> Json:
    return {"kind": type(shape).__name__.lower()} | {
        key: value for key, value in vars(shape).items() if value is not None
    }


def of_board(state: State, memory: bool = True) -> Json:
    state = state.public()
    game = state.game
    picture = (game if memory else game.on_the_table).picture(state)
    targets = [_shape(shape) for shape in picture.shapes if getattr(shape, "move", None)]
    targets += [
        _shape(shape) | {"refusal": game.refusal(state, state.action(shape.move or ""))} for shape in picture.refused
    ]
    return {
        "width": picture.width,
        "height": picture.height,
        "shapes": list(map(_shape, picture.shapes)),
        "targets": [target | {"way": game.way_of(target["move"])} for target in targets],
    }


def of_sitting(sitting: Sitting, ply: int, memory: bool) -> Json:
    game, state, latest = sitting.game, sitting.states[ply].public(), sitting.state
    return {
        "game": game.name,
        "options": game.changed_options,
        "seatNames": game.seat_names,
        "ways": game.ways,
        "hasMemoryAid": game.on_the_table is not game,
        "moves": [{"seat": s.mover, "move": move} for s, move in zip(sitting.states, latest.history, strict=False)],
        "record": sitting.record(),
        "canUndo": sitting.undo_point() is not None,
        "agentToMove": sitting.player_to_move is not None,
        "ply": ply,
        "mover": state.mover,
        "done": state.done,
        "returns": state.returns,
        "status": state.status(),
        "news": sitting.news(ply),
        "legal": state.legal_moves(),
        "board": of_board(state, memory),
    }


@lru_cache(maxsize=4)
def _quick_solver(game: Game) -> Solver:
    return Solver(game, SOLVER_SECONDS, SOLVER_GIGABYTES)


@lru_cache(maxsize=1024)
def _verdicts(state: State) -> dict[int, float]:
    if not (is_small(state.game) or state.game.is_endgame(state)):
        return {}
    try:
        return _quick_solver(state.game).move_values([state])[0]
    except SolverLimitError:
        return {}


def of_analysis(states: list[State], ply: int, analyst: Player, known: dict[State, Opinion], seconds: float) -> Json:
    """The analyst's view of one ply and of the whole game, and the solver's of that ply. It adds to `known`."""
    states = [state.public() for state in states]
    state, found = states[ply], dict(known)
    with workers.stop_after(seconds) as stop:
        first = states[max(ply - state.done, 0)]
        if not first.done and first not in found:
            found[first] = analyst.opinions([first], stop)[0]
        others = [each for each in states if not each.done and each not in found]
        if others and first in found and found[first].seat_values:
            found |= zip(others, analyst.opinions(others, stop), strict=True)
        if not stop[0]:
            known.clear()
            known |= {each: found[each] for each in states if each in found}
    values = [each.returns if each.done else found[each].seat_values if each in found else None for each in states]
    analysis: Json = {"values": values if all(values) else None, "moves": [], "areValues": False}
    if not state.done:
        opinion, verdicts, names = found[state], _verdicts(state), state.game.moves[state.mover]
        ranked = sorted(opinion.by_action.items(), key=lambda pair: -pair[1])
        analysis["moves"] = [{"move": names[a], "worth": worth, "verdict": verdicts.get(a)} for a, worth in ranked]
        analysis["areValues"] = opinion.are_values
    return analysis
