"""A player's move at each count of a counting game, compared with the solver's optimal moves."""

from functools import lru_cache
from typing import NamedTuple

from gamesenv.core.game import Game, State
from gamesenv.players.base import Player
from gamesenv.search.exact.graph.graph_values import TOLERANCE
from gamesenv.search.exact.solver import Solver, whole_game


class Count(NamedTuple):
    """A position of a counting game, with its optimal actions."""

    state: State
    best: list[int]
    """The actions that keep the mover's value."""

    @property
    def matters(self) -> bool:
        """True if it is possible to make a mistake in this position."""
        return len(self.best) < len(self.state.legal_actions())


def number_on_board(state: State) -> str:
    """Return the number that the board shows: the count, or the stones that are left."""
    return state.text().split()[0]


@lru_cache(maxsize=8)
def counts(game: Game) -> list[Count]:
    """Return one unfinished position for each count, in order from the start of the game."""
    graph = whole_game(game)
    assert graph is not None
    by_count = {int(state.observation().argmax()): state for state in graph.states if not state.done}
    states = [by_count[count] for count in sorted(by_count)]
    return [
        Count(state, sorted(action for action, value in values.items() if value > max(values.values()) - TOLERANCE))
        for state, values in zip(states, Solver(game).move_values(states), strict=True)
    ]


def rule_json(player: Player, game: Game) -> dict[str, object]:
    """Return the player's move at each count with the solver's verdict on it, as JSON for the evolution page."""
    positions = counts(game)
    actions = player.act_batch([count.state for count in positions])
    rows = []
    stops = []
    for count, action in zip(positions, actions, strict=True):
        state = count.state
        names = game.moves[state.mover]
        verdict = "any" if not count.matters else "right" if action in count.best else "wrong"
        if count.matters:
            stops.append(number_on_board(state.play(action)))
        rows.append(
            {
                "number": number_on_board(state),
                "position": game.describe_position(state),
                "move": game.move_label(state, names[action]),
                "best": [game.move_label(state, names[best]) for best in count.best],
                "verdict": verdict,
            }
        )
    verdicts = [row["verdict"] for row in rows]
    return {
        "counts": rows,
        "stops": list(dict.fromkeys(stops)),
        "right": verdicts.count("right"),
        "wrong": verdicts.count("wrong"),
        "perfect": "wrong" not in verdicts,
    }
