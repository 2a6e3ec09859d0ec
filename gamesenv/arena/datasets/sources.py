"""The sources of a data set's games: self-play by a player, or a file of records."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.arena.matches import Boards, numbered, run_games
from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.game.openings import random_opening
from gamesenv.core.simulator.rows import Ints
from gamesenv.players.base import Player
from gamesenv.records.entries import Entry

GAMES_A_BATCH = 128


class Turn(NamedTuple):
    """A position, and the action that was played in it."""

    state: State
    action: int
    policy: NDArray[Any] | None
    """The search policy in this position, if it was recorded while the game was played."""


class Trajectory(NamedTuple):
    """The turns of one game, and its last state."""

    turns: list[Turn]
    state: State


def search_policies(player: Any, states: Sequence[State], rng: np.random.Generator) -> tuple[Ints, NDArray[Any]]:
    """Return the player's actions and search policies in `states`, using `rng` in place of its own generator."""
    own_rng = player.rng
    player.rng = rng
    try:
        found: tuple[Ints, NDArray[Any]] = player.search_policies([state.public() for state in states])
        return found
    finally:
        player.rng = own_rng


def _played_batch(
    starts: list[State], player: Player, with_policies: bool, rng: np.random.Generator
) -> list[Trajectory]:
    game = starts[0].game
    boards = Boards(game, game.simulator.with_dice(game.stack(starts), rng), [state.history for state in starts])
    players, seating = numbered([[player] * game.num_players] * len(starts), rng)
    turns: list[list[Turn]] = [[] for _ in starts]

    def choose(number: int, indices: Ints) -> Ints:
        states = [boards.state(index) for index in indices.tolist()]
        mover = players[number]
        found = search_policies(mover, states, rng) if with_policies else None
        actions = boards.ask(mover, indices, rng) if found is None else found[0]
        for turn, (index, state) in enumerate(zip(indices.tolist(), states, strict=True)):
            turns[index].append(Turn(state, int(actions[turn]), None if found is None else found[1][turn]))
        return actions

    run_games(boards, seating, choose)
    for index in boards.offenders:
        history = " ".join(boards.state(index).history)
        raise GamesenvError(f"The player {player} chose an illegal action after {history!r}.")
    return [Trajectory(each, boards.state(index)) for index, each in enumerate(turns)]


def played_games(
    game: Game, player: Player, count: int, most_opening_plies: int, with_policies: bool, rng: np.random.Generator
) -> Iterator[Trajectory]:
    """Yield `count` games of self-play, each after a random opening of 0 to `most_opening_plies` moves."""
    batch = 1 if player.plays_one_game_at_a_time else GAMES_A_BATCH
    for first in range(0, count, batch):
        plies = rng.integers(most_opening_plies + 1, size=min(batch, count - first)).tolist()
        starts = [random_opening(game.new(rng), each, rng) for each in plies]
        yield from _played_batch(starts, player, with_policies, rng)


def recorded_games(game: Game, entries: Iterator[Entry], needs_outcome: bool) -> Iterator[Trajectory]:
    """Yield the game of each entry, without the moves of an opening that the arena made.

    A record that cannot be used gives a warning and an empty trajectory, so that later games keep their numbers.
    """
    for entry in entries:
        states = entry.states
        reason = entry.error
        if len(states) == 1:
            reason = "It has no moves, and a data set holds only positions in which a move was played."
        elif states and needs_outcome and not states[-1].done:
            reason = "The game is not finished, so it has no outcome."
        if reason:
            warnings.warn(f"The record on line {entry.line} is left out. {reason}", stacklevel=2)
            yield Trajectory([], game.start_state(0))
            continue
        turns = [Turn(state, state.action(after.history[-1]), None) for state, after in pairwise(states)]
        yield Trajectory(turns[entry.opening_plies :], states[-1])
