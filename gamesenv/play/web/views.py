"""The JSON that is sent to the pages. It is computed from public states, so that no response reveals a secret."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from gamesenv.core.drawing.shapes import Shape
from gamesenv.core.game import Game, State
from gamesenv.core.game.solver_support import SolverLimitError
from gamesenv.core.game.trials import what_is_hidden
from gamesenv.core.game.verdicts import verdicts
from gamesenv.core.system import workers
from gamesenv.core.system.clock import clock
from gamesenv.play.session import GameSession
from gamesenv.players.base import Opinion, Player
from gamesenv.players.baselines import SearchPlayer
from gamesenv.players.guided import GuidedPlayer
from gamesenv.search.exact.solver import Solver, is_quick

Json = dict[str, Any]
SOLVER_SECONDS = 2.0
SOLVER_GIGABYTES = 0.3
_QUICK_BATCH = 0.005
"""The share of an analysis's time within which a batch of positions must finish for the next batch to be larger."""


def game_json(game: Game) -> Json:
    """Return a game's name and the options that a page may set, with their allowed values."""
    options = []
    for option in game.OPTIONS:
        if option.name in game.options and option.name != game.secret_option:
            allowed = option.allowed
            ranged = isinstance(option.allowed, range)
            values = {"low": allowed[0], "high": allowed[-1]} if ranged else {"choices": list(allowed)}
            options.append({"name": option.name, "help": option.help, "value": game.options[option.name], **values})
    return {"name": game.name, "options": options}


def _shape(shape: Shape) -> Json:
    """Return a shape as JSON. A user's picture may hold NumPy's numbers, which the JSON encoder refuses."""
    fields = {key: value.item() if isinstance(value, np.generic) else value for key, value in vars(shape).items()}
    return {"kind": type(shape).__name__.lower()} | {key: value for key, value in fields.items() if value is not None}


def board_json(state: State, memory: bool = True) -> Json:
    """Return the shapes of a position's picture, the targets that can be clicked, and the pieces that can be selected.

    An illegal target carries the reason as its "refusal". With `memory`, the picture also shows what a person would
    otherwise have to remember.
    """
    state = state.public()
    game = state.game
    picture = (game if memory else game.on_the_table).picture(state)
    targets = list(map(_shape, picture.marks()))
    targets += [
        _shape(shape) | {"refusal": game.refusal(state, state.action(shape.move or ""))} for shape in picture.refused
    ]
    return {
        "width": float(picture.width),
        "height": float(picture.height),
        "shapes": list(map(_shape, picture.shapes)),
        "targets": [
            target | {"way": game.way_of(target["move"]), "label": game.move_label(state, target["move"])}
            for target in targets
        ],
        "origins": list(map(_shape, picture.origins().values())),
    }


def labels(state: State, moves: Sequence[str]) -> list[str]:
    """Return the label that the board shows for each of `moves`, when they are played in order from `state`."""
    named = []
    for move in moves:
        named.append(state.game.move_label(state, move))
        _, state = state.chances(move)[0]
    return named


def result_in_words(end: State, own_seat: int | None) -> str:
    """Return a game's result, such as "You won as Red" or "Blue won", or "" if the game is not over.

    `own_seat` is the seat of the only person who played, if there was exactly one.
    """
    if not end.done:
        return ""
    names = end.game.seat_names
    standings = verdicts(end.returns).tolist()
    if own_seat is not None:
        return f"You {('lost', 'drew', 'won')[1 + standings[own_seat]]} as {names[own_seat]}"
    winners = [name for name, standing in zip(names, standings, strict=True) if standing > 0]
    return f"{' and '.join(winners)} won" if winners else "Draw"


def session_json(session: GameSession, ply: int, memory: bool) -> Json:
    """Return what a page needs to draw a session, showing the position after `ply` plies."""
    game = session.game
    state = session.states[ply].public()
    latest = session.state
    return {
        "game": game.name,
        "options": game.changed_options,
        "seatNames": game.seat_names,
        "ways": game.ways,
        "hasMemoryAid": game.on_the_table is not game,
        "rules": game.describe_rules(),
        "moves": [
            {"seat": before.mover, "move": move, "label": game.move_label(before, move)}
            for before, move in zip(session.states, latest.history, strict=False)
        ],
        "canUndo": session.undo_point() is not None,
        "canRedo": bool(session.undone),
        "agentToMove": session.player_to_move is not None,
        "ply": ply,
        "mover": state.mover,
        "done": state.done,
        "returns": state.returns,
        "verdicts": verdicts(state.returns).tolist(),
        "status": state.status(),
        "ending": game.describe_ending(state) if state.done else "",
        "news": session.news(ply),
        "hasPass": session.news_has_a_pass(ply),
        "legal": state.legal_moves(),
        "board": board_json(state, memory),
    }


@lru_cache(maxsize=4)
def _quick_solver(game: Game) -> Solver:
    return Solver(game, SOLVER_SECONDS, SOLVER_GIGABYTES)


@lru_cache(maxsize=1024)
def _exact_values(state: State, plies_left: int | None) -> dict[int, float]:
    """Return the solver's value of each action, or an empty dictionary if the position cannot be solved quickly.

    `plies_left` is only part of the cache key. Equal states can differ in it, and then in their values.
    """
    if what_is_hidden(state.game) or not is_quick(state):
        return {}
    try:
        return _quick_solver(state.game).move_values([state])[0]
    except SolverLimitError:
        return {}


def _gather_opinions(
    states: list[State], first: State, analyst: Player, known: dict[State, Opinion], seconds: float
) -> tuple[dict[State, Opinion], bool]:
    """Return the analyst's opinion of `first` and, if it estimates values, of the other `states` that time allows.

    The second result says whether the time ran out on `first` itself. `known` is a cache of finished opinions. It is
    updated, so that the next call goes on where this one stopped.
    """
    found = {state: known[state] for state in states if state in known}
    with workers.stop_after(seconds) as stop:
        is_cut_short = False
        if not first.done and first not in found:
            found[first] = analyst.opinions([first], stop)[0]
            is_cut_short = bool(stop[0]) and isinstance(analyst, SearchPlayer | GuidedPlayer)  # Others ignore `stop`.
        has_values = first in found and found[first].seat_values
        missing = [state for state in states if has_values and not state.done and state not in found]
        size = 1
        while missing and not stop[0]:
            batch, missing = missing[:size], missing[size:]
            started = clock()
            opinions = analyst.opinions(batch, stop)
            if not stop[0]:
                found |= zip(batch, opinions, strict=True)
            if clock() - started < _QUICK_BATCH * seconds:  # A network is faster on batches, but a late one is lost.
                size *= 4
    known.clear()
    known |= {state: opinion for state, opinion in found.items() if not (is_cut_short and state == first)}
    return found, is_cut_short


def analysis_json(states: list[State], ply: int, analyst: Player, known: dict[State, Opinion], seconds: float) -> Json:
    """Return the analyst's value of every position, and its ranking of the moves in `states[ply]`.

    A position that the analyst had no time for has None as its value. Each move also has its exact value if the solver
    is quick enough. `known` is a cache of the analyst's opinions, which is updated, and `seconds` limits its time.
    """
    states = [state.public() for state in states]
    shown = states[ply]
    last_live = states[max(ply - 1, 0)] if shown.done else shown
    opinions, is_cut_short = _gather_opinions(states, last_live, analyst, known, seconds)

    def seat_values(state: State) -> tuple[float, ...] | None:
        if state.done:
            return state.returns
        return opinions[state].seat_values if state in opinions else None

    has_values = any(opinion.seat_values for opinion in opinions.values())
    analysis: Json = {
        "values": list(map(seat_values, states)) if has_values else None,
        "moves": [],
        "areValues": False,
        "isCutShort": is_cut_short,
        "seconds": seconds,
    }
    if not shown.done:
        opinion = opinions[shown]
        exact = _exact_values(shown, shown.plies_left)
        names = shown.game.moves[shown.mover]
        ranked = sorted(opinion.by_action.items(), key=lambda pair: -pair[1])
        analysis["moves"] = [
            {
                "move": names[action],
                "label": shown.game.move_label(shown, names[action]),
                "worth": value,
                "verdict": exact.get(action),
            }
            for action, value in ranked
        ]
        analysis["areValues"] = opinion.are_values
    return analysis
