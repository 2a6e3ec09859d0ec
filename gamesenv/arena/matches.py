"""The loop that plays games between players. The arena, data sets and the matches of all three agents use it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gamesenv.core.game import Game, State
from gamesenv.core.simulator import row_loops
from gamesenv.core.simulator.move_log import first_length, logged_state, widened
from gamesenv.core.simulator.rows import Ints, Rows
from gamesenv.core.system.deadlines import check_time_limit
from gamesenv.players.base import Player, RowPlayer, ask, ask_rows
from gamesenv.players.baselines import RandomPlayer

MAX_GAMES = 1_000_000
BATCH = 512
"""The largest number of games that the arena plays at once."""
NOBODY = -1
"""The entry of a seating that makes a game stop when this seat is to move."""


class Boards:
    """A batch of games in progress. An illegal action loses its game."""

    def __init__(self, game: Game, rows: Rows, histories: Sequence[tuple[str, ...]] | None = None) -> None:
        """Start from the positions in `rows`, which are then updated in place.

        `histories` holds the moves that led to each position. If it is None, moves are not logged.
        """
        self.game = game
        self.rows = rows
        self.logs = np.zeros((len(rows), 0 if histories is None else first_length(game)), np.uint16)
        self.lengths = np.zeros(len(rows), np.int64)
        """The number of plies in each game's move log."""
        self.offenders: dict[int, int] = {}
        """The seat that lost by an illegal action, by game index."""
        self._first_rows = rows.copy()
        self._histories = histories
        self._latest: dict[int, tuple[int, State]] = {}
        """The length of a game's log when `state` was last called for it, and the result, by game index."""

    def make_room(self, plies: int = 1) -> bool:
        """Widen the move logs until every game has room for `plies` more. Return True if they had to be widened."""
        is_short = self.logs.size > 0 and self.lengths.max() + plies > self.logs.shape[1]
        while is_short and self.lengths.max() + plies > self.logs.shape[1]:
            self.logs = widened(self.logs)
        return is_short

    def state(self, index: int) -> State:
        """Return game `index` as a `State`, with its move history."""
        plies = self.lengths.item(index)
        earlier_plies, earlier = self._latest.get(index) or (0, self._first_state(index))
        state = logged_state(self.game, earlier, self.logs[index, earlier_plies:plies], self.rows[index])
        self._latest[index] = plies, state
        return state

    def _first_state(self, index: int) -> State:
        return self.game.state_at(self._first_rows[index], self._histories[index] if self._histories else ())

    def ask(self, player: Player, indices: Ints, rng: np.random.Generator) -> Ints:
        """Return the player's actions in the games at `indices`, through the fastest interface that it supports."""
        simulator = self.game.simulator
        if type(player) is RandomPlayer:
            return simulator.runnable(row_loops.drawn_actions)(
                simulator.rules, self.rows[indices], rng.random(len(indices))
            )
        if isinstance(player, RowPlayer):
            return ask_rows(player, self.rows[indices], rng)
        return np.array(ask(player, [self.state(index) for index in indices.tolist()], rng), np.int64)

    def play(self, indices: Ints, actions: Ints) -> None:
        """Play one action in each of the games at `indices`. An illegal action forfeits its game."""
        simulator = self.game.simulator
        self.make_room()
        is_legal = simulator.are_legal(self.rows[indices], actions)
        if not is_legal.all():
            offending = indices[~is_legal]
            self.offenders |= zip(offending.tolist(), simulator.movers(self.rows[offending]).tolist(), strict=True)
        play = simulator.runnable(row_loops.play_or_forfeit)
        play(simulator.rules, self.rows, indices, actions, is_legal, self.logs, self.lengths)


def run_games(
    boards: Boards,
    seating: Ints,
    choose: Callable[[int, Ints], Ints],
    play_on: Callable[[], None] = lambda: None,
    one_at_a_time: bool = False,
) -> None:
    """Play each game of `boards` until it ends, or until a seat that holds `NOBODY` is to move.

    Args:
        boards: The games, which are updated in place.
        seating: The number of the player in each seat. Shape (games, seats).
        choose: A function `choose(player, indices)` that returns a player's actions in the games at `indices`. In each
            round it is called once for each player that is to move.
        play_on: A function that is called before each round, and may make moves in compiled code.
        one_at_a_time: If True, finish each game before starting the next.
    """
    simulator = boards.game.simulator
    live = np.arange(len(seating))
    while True:
        check_time_limit()
        play_on()
        rows = boards.rows[live]
        players = np.where(simulator.done(rows), NOBODY, seating[live, simulator.movers(rows)])
        live = live[players != NOBODY]
        players = players[players != NOBODY]
        if len(live) == 0:
            return
        if one_at_a_time or boards.game.plays_one_game_at_a_time:
            players[1:] = NOBODY
        for player in dict.fromkeys(players[players != NOBODY].tolist()):
            indices = live[players == player]
            boards.play(indices, choose(player, indices))


def numbered(seatings: Sequence[Sequence[Player]], rng: np.random.Generator) -> tuple[list[Player], Ints]:
    """Convert seatings of `Player` objects to the form that `run_games` takes.

    Each seat gets the instance that `Player.for_episode` returns.

    Returns:
        The distinct instances, and an array of shape (games, seats) that holds indices into that list.
    """
    seated = [[player.for_episode(rng) for player in seating] for seating in seatings]
    players = list({id(player): player for seating in seated for player in seating}.values())
    numbers = {id(player): number for number, player in enumerate(players)}
    return players, np.array([[numbers[id(player)] for player in seating] for seating in seated], np.int64)


class Played(NamedTuple):
    """A finished game: its final state, and the seat that forfeited it, if any."""

    state: State
    offender: int | None = None
    """The seat that lost by an illegal action, if one did."""


def play_games(starts: Sequence[State], seatings: Sequence[Sequence[Player]], rng: np.random.Generator) -> list[Played]:
    """Play a game from each state of `starts`, with `seatings[game][seat]` in each seat, and return the results."""
    game = starts[0].game
    rows = game.simulator.with_dice(game.stack(starts), rng)
    boards = Boards(game, rows, [state.history for state in starts])
    players, seating = numbered(seatings, rng)
    one_at_a_time = any(player.plays_one_game_at_a_time for player in players)
    run_games(
        boards, seating, lambda number, indices: boards.ask(players[number], indices, rng), one_at_a_time=one_at_a_time
    )
    return [Played(boards.state(index), boards.offenders.get(index)) for index in range(len(starts))]
