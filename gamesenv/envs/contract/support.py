"""Helpers that the checks share. They avoid `assert`, which `python -O` would remove."""

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo
from gymnasium.utils.env_checker import data_equivalence

from gamesenv.core.game import Game, State
from gamesenv.core.game.random_games import random_plies
from gamesenv.records import pgn

LONGEST_GAME = 10_000
"""The number of plies after which an unfinished random game fails the contract."""


def expect(holds: object, otherwise: str) -> None:
    """Raise `AssertionError` with the message `otherwise` unless `holds` is true."""
    if not holds:
        raise AssertionError(otherwise)


def expect_same(one: Any, other: Any, otherwise: str) -> None:
    """Raise `AssertionError` with the message `otherwise` unless two nested values are exactly equal."""
    expect(data_equivalence(one, other, exact=True), otherwise)


def expect_error(kind: type[Exception], call: Callable[..., Any], *arguments: Any) -> None:
    """Raise `AssertionError` unless `call(*arguments)` raises an exception of the type `kind`."""
    try:
        call(*arguments)
    except kind:
        return
    raise AssertionError(f"{call.__name__}{arguments} raised no {kind.__name__}.")


def where(state: State) -> str:
    """Return a phrase for an error message that lists the moves leading to `state`."""
    return f"after the moves {' '.join(state.history)!r}"


def random_records(game: Game, games: int = 20) -> Iterator[tuple[State, str]]:
    """Yield every state of `games` seeded random games, including the finished ones, with a record that leads to it.

    Each state is yielded before a move is played in it, so a check can catch a faulty kernel before it does harm.
    """
    rng = np.random.default_rng(0)
    for _ in range(games):
        secret = game.draw_secret(rng)
        start = game.start_state(secret)
        yield start, pgn.write(start, secret, {})
        for _, _, state in random_plies(start, rng):
            yield state, pgn.write(state, secret, {})
            may_go_on = len(state.history) < LONGEST_GAME
            expect(state.done or may_go_on, f"a random game went on for {LONGEST_GAME:,} plies.")


def random_states(game: Game, games: int = 20) -> Iterator[State]:
    """Yield the states of `random_records`."""
    return (state for state, _ in random_records(game, games))


def with_an_illegal_action(game: Game) -> dict[str, Any] | None:
    """Return options for `reset` that lead to a position in which some action is illegal.

    The result is None if random games find no such position.
    """
    for state, record in random_records(game):
        if not state.done and not state.action_mask().all():
            return {"moves": record}
    return None


def single(game: Game, **keywords: Any) -> Any:
    """Make the game's Gymnasium environment by its id. `keywords` are passed to `gym.make`."""
    return gym.make(game.id, **game.changed_options, **keywords)


def aec(game: Game, **keywords: Any) -> Any:
    """Make the game's PettingZoo AEC environment by its id. `keywords` are passed to `pettingzoo.make`."""
    env = pettingzoo.make("aec", game.id, **game.changed_options, **keywords)
    env.metadata["render_fps"] = 0  # Rendering must not pause between frames.
    return env
