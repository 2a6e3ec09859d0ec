"""Many games at once: each player is asked once a round for all the games in which it is to move."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gamesenv.errors import whole_number
from gamesenv.games.catalog import as_game
from gamesenv.games.game import Game, Seed, generator
from gamesenv.games.state import State
from gamesenv.players.base import Player, ask
from gamesenv.players.specs import borrowed

MAX_GAMES = 1_000_000
BATCH = 512


class Played(NamedTuple):
    state: State
    offender: int | None
    """The seat that lost by an illegal action, if one did."""


def play_games(starts: Sequence[State], seatings: Sequence[Sequence[Player]], rng: np.random.Generator) -> list[Played]:
    """Play each start to its end, with `seatings[game][seat]` in each seat."""
    seated = [[player.for_episode(rng) for player in seating] for seating in seatings]
    games = [Played(state, None) for state in starts]
    live = [index for index, state in enumerate(starts) if not state.done]
    while live:
        waiting: dict[int, tuple[Player, list[int]]] = {}
        for index in live:
            mover = seated[index][games[index].state.mover]
            waiting.setdefault(id(mover), (mover, []))[1].append(index)
        for mover, indices in waiting.values():
            states = [games[index].state for index in indices]
            for index, state, action in zip(indices, states, ask(mover, states, rng), strict=True):
                legal = state.is_legal(action)
                games[index] = Played(state.play(action), None) if legal else Played(state.forfeit(), state.mover)
        live = [index for index in live if not games[index].state.done]
    return games


@dataclass(frozen=True)
class Evaluation:
    """One player's results over games from the usual start."""

    games: int
    wins: int
    draws: int
    losses: int
    mean_return: float
    standard_error: float
    by_seat: tuple[float, ...]
    """The mean return from each seat."""
    illegal_moves: int
    """Games that the player lost by an illegal action."""


def evaluate(
    player: Any, game: Game | str, opponent: Any = "random", *, games: int = 1000, seed: Seed = 0
) -> Evaluation:
    """Play `player` in each seat in turn, with `opponent` in all the others."""
    game, rng = as_game(game), generator(seed)
    seats = game.num_players
    games = whole_number("The number of games", games, seats, MAX_GAMES)
    returns, illegal = np.zeros(games), 0
    with borrowed([player, opponent], game) as (ours, theirs):
        for first in range(0, games, BATCH):
            numbers = range(first, min(first + BATCH, games))
            seatings = [[ours if seat == n % seats else theirs for seat in range(seats)] for n in numbers]
            for n, played in zip(numbers, play_games([game.new(rng) for _ in numbers], seatings, rng), strict=True):
                returns[n] = played.state.returns[n % seats]
                illegal += played.offender == n % seats
    return Evaluation(
        games=games,
        wins=int(np.sum(returns > 0)),
        draws=int(np.sum(returns == 0)),
        losses=int(np.sum(returns < 0)),
        mean_return=float(returns.mean()),
        standard_error=float(returns.std(ddof=1) / np.sqrt(games)),
        by_seat=tuple(float(returns[seat::seats].mean()) for seat in range(seats)),
        illegal_moves=illegal,
    )
