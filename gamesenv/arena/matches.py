"""The match loop."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from gamesenv.core.game import State
from gamesenv.players.base import Player, ask

MAX_GAMES = 1_000_000
BATCH = 512


class Position(Protocol):
    """All that the match loop needs to know of a game in progress."""

    @property
    def mover(self) -> int: ...
    @property
    def done(self) -> bool: ...


S = TypeVar("S", bound=Position)
P = TypeVar("P")


def run_games(
    starts: Sequence[S], seatings: Sequence[Sequence[P]], move: Callable[[P, list[S]], Sequence[S]]
) -> list[S]:
    """Play many games side by side to their ends, with `seatings[game][seat]` in each seat.

    In each round, `move(player, positions)` is called once for each player that is to move somewhere.
    It returns the positions after that player's moves.
    """
    positions = list(starts)
    live = [index for index, position in enumerate(positions) if not position.done]
    while live:
        players: dict[int, P] = {}
        games_of: dict[int, list[int]] = {}
        for index in live:
            player = seatings[index][positions[index].mover]
            players[id(player)] = player
            games_of.setdefault(id(player), []).append(index)
        for key, indices in games_of.items():
            moved = move(players[key], [positions[index] for index in indices])
            for index, position in zip(indices, moved, strict=True):
                positions[index] = position
        live = [index for index in live if not positions[index].done]
    return positions


class Played(NamedTuple):
    state: State
    offender: int | None = None
    """The seat that lost by an illegal action, if one did."""

    @property
    def mover(self) -> int:
        return self.state.mover

    @property
    def done(self) -> bool:
        return self.state.done


def play_games(starts: Sequence[State], seatings: Sequence[Sequence[Player]], rng: np.random.Generator) -> list[Played]:
    """`run_games` for states and `Player`s. An illegal action loses the game."""

    def move(player: Player, games: list[Played]) -> list[Played]:
        states = [game.state for game in games]
        return [
            Played(state.play(action)) if state.is_legal(action) else Played(state.forfeit(), offender=state.mover)
            for state, action in zip(states, ask(player, states, rng), strict=True)
        ]

    seated = [[player.for_episode(rng) for player in seating] for seating in seatings]
    games = [Played(state) for state in starts]
    if any(player.plays_one_game_at_a_time for seating in seated for player in seating):
        return [run_games([game], [seating], move)[0] for game, seating in zip(games, seated, strict=True)]
    return run_games(games, seated, move)
