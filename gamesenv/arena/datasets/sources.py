"""The games that a data set is made of: played now, or read from records."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.arena.matches import run_games
from gamesenv.core.errors import GamesenvError
from gamesenv.core.game import Game, State
from gamesenv.core.openings import random_opening
from gamesenv.core.rows import Ints
from gamesenv.players.base import Player, ask
from gamesenv.records import reader

GAMES_A_BATCH = 128


class Turn(NamedTuple):
    state: State
    action: int
    policy: NDArray[Any] | None
    """The search's, if it is known already."""


class Trajectory(NamedTuple):
    turns: list[Turn]
    state: State

    @property
    def mover(self) -> int:
        return self.state.mover

    @property
    def done(self) -> bool:
        return self.state.done


def search_policies(player: Any, states: Sequence[State], rng: np.random.Generator) -> tuple[Ints, NDArray[Any]]:
    own_rng = player.rng
    player.rng = rng
    try:
        found: tuple[Ints, NDArray[Any]] = player.search_policies([state.public() for state in states])
        return found
    finally:
        player.rng = own_rng


def played_games(
    game: Game, player: Player, count: int, most_opening_plies: int, with_policies: bool, rng: np.random.Generator
) -> Iterator[Trajectory]:
    def move(player: Player, games: list[Trajectory]) -> list[Trajectory]:
        states = [each.state for each in games]
        actions, policies = search_policies(player, states, rng) if with_policies else (ask(player, states, rng), None)
        for index, each in enumerate(games):
            if not each.state.is_legal(actions[index]):
                raise GamesenvError(
                    f"The player {player} chose an illegal action after {' '.join(each.state.history)!r}."
                )
            each.turns.append(Turn(each.state, int(actions[index]), None if policies is None else policies[index]))
        return [Trajectory(each.turns, each.state.play(each.turns[-1].action)) for each in games]

    batch = 1 if player.plays_one_game_at_a_time else GAMES_A_BATCH
    for first in range(0, count, batch):
        plies = rng.integers(most_opening_plies + 1, size=min(batch, count - first)).tolist()
        starts = [Trajectory([], random_opening(game.new(rng), each, rng)) for each in plies]
        yield from run_games(starts, [[player.for_episode(rng) for _ in game.seat_names] for _ in starts], move)


def recorded_games(game: Game, entries: Iterator[reader.Entry], needs_outcome: bool) -> Iterator[Trajectory]:
    """A record that cannot be used is reported, and keeps its number."""
    for entry in entries:
        states = entry.states
        if entry.error or (needs_outcome and not states[-1].done):
            reason = entry.error or "The game is not finished, so it has no outcome."
            warnings.warn(f"The record on line {entry.line} is left out. {reason}", stacklevel=2)
            yield Trajectory([], game.start_state(0))
            continue
        turns = [Turn(state, state.action(after.history[-1]), None) for state, after in pairwise(states)]
        yield Trajectory(turns, states[-1])
