"""The match loop, and `evaluate`, which is its simplest use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from gamesenv.core.errors import checked_int
from gamesenv.core.game import Game, State
from gamesenv.core.seeding import Seed, make_rng
from gamesenv.games.catalog import as_game
from gamesenv.players.base import Player, ask
from gamesenv.players.specs import open_players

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


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` returns: one player's results over games from the usual start.

    Attributes:
        games: The games played.
        wins: Games with a return above zero.
        draws: Games with a return of zero.
        losses: Games with a return below zero.
        mean_return: From -1 to 1.
        standard_error: Of `mean_return`.
        by_seat: The mean return from each seat.
        illegal_moves: Games that the player lost by an illegal action.
    """

    games: int
    wins: int
    draws: int
    losses: int
    mean_return: float
    standard_error: float
    by_seat: tuple[float, ...]
    illegal_moves: int


def evaluate(
    player: Any, game: Game | str, opponent: Any = "random", *, games: int = 1000, seed: Seed = 0
) -> Evaluation:
    """Measure a player against one opponent. The player takes each seat in turn, and the opponent all the others.

    Args:
        player: Anything that `gamesenv.player` takes.
        game: A game, or its name.
        opponent: Likewise a player.
        games: How many games to play.
        seed: The same seed gives the same games.

    Examples:
        >>> gamesenv.evaluate("perfect", "Counting-30", "perfect", games=10).by_seat
        (1.0, -1.0)
    """
    game = as_game(game)
    rng = make_rng(seed)
    seats = game.num_players
    games = checked_int("The number of games", games, seats, MAX_GAMES)
    returns = np.zeros(games)
    illegal = 0
    with open_players([player, opponent], game) as (ours, theirs):
        for first in range(0, games, BATCH):
            numbers = range(first, min(first + BATCH, games))
            seatings = [[ours if seat == number % seats else theirs for seat in range(seats)] for number in numbers]
            for number, played in zip(
                numbers, play_games([game.new(rng) for _ in numbers], seatings, rng), strict=True
            ):
                returns[number] = played.state.returns[number % seats]
                illegal += played.offender == number % seats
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
