"""What a player does at each count of a counting game, and what the solver says of that."""

from functools import lru_cache
from typing import NamedTuple

from gamesenv.core.game import Game, State
from gamesenv.players.base import Player
from gamesenv.search.exact.graph.graph_values import TOLERANCE
from gamesenv.search.exact.solver import Solver, whole_game


class Count(NamedTuple):
    state: State
    best: list[int]
    """The actions that keep the mover's value."""

    @property
    def matters(self) -> bool:
        return len(self.best) < len(self.state.legal_actions())


def number_on_board(state: State) -> str:
    """The count, or the stones that are left."""
    return state.text().split()[0]


@lru_cache(maxsize=8)
def counts(game: Game) -> list[Count]:
    """A live position for each count, from the start on."""
    graph = whole_game(game)
    assert graph is not None
    by_count = {int(state.observation().argmax()): state for state in graph.states if not state.done}
    states = [by_count[count] for count in sorted(by_count)]
    return [
        Count(state, sorted(action for action, value in values.items() if value > max(values.values()) - TOLERANCE))
        for state, values in zip(states, Solver(game).move_values(states), strict=True)
    ]


def rule_json(player: Player, game: Game) -> dict[str, object]:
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
