"""The arrays of self-play, and the kernel that plays and records a move once it has been searched."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gamesenv.core.jit import allocating_kernel, kernel
from gamesenv.core.jit.bits import int64, next_random, random_below
from gamesenv.core.simulator.chance import imagine_chance
from gamesenv.core.simulator.interface import Simulator
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.rows import MOVER, RESULT, Flags, Ints, Row, Rows, copy_row, make_public
from gamesenv.search.guided.roots import SearchResult
from gamesenv_agents.alphazero.settings import AlphaZeroSettings

_DETOUR_TEMPERATURE = 3.0
_RESIGN_CHANCE = 0.3
"""The probability of resigning at each ply of a decided game. Games that go on correct wrong values."""
_STEPS = 1 << 30


class Games(NamedTuple):
    """The games in flight. Each has a *slot*, in which a new game starts as soon as it ends."""

    positions: Rows
    lengths: Ints
    """The number of plies that each game has had since its opening."""
    greedy: Flags
    """The seats that the baseline `greedy` plays, of shape (games, seats)."""
    seeds: Row
    """A random word for each slot. A game therefore does not depend on which thread or machine plays it."""


class Openings(NamedTuple):
    """The beginnings from which new games are drawn, with fields as in `Games`."""

    positions: Rows
    greedy: Flags


class Moves(NamedTuple):
    """The record of one iteration. Each array starts with the axes (games, plies)."""

    before: Rows
    after: Rows
    lengths: Ints
    """The length of the game after the move."""
    counts: NDArray[np.int32]
    """The number of legal actions."""
    probabilities: NDArray[np.float32]
    """The search's policy for those actions in ascending order, in the first `counts` entries of the last axis."""
    values: NDArray[np.float32]
    """The search's value for each seat, which is NaN if `greedy` plays it, and then the margin of seat 0."""
    use_search_value: Flags
    """True where the search's value is the value target as it stands.

    That is so if the value is proven, if the move was not the search's choice, or if the game was resigned.
    """
    done: Flags
    """True where the move ended its game, by the rules or by resigning."""


class Exploration(NamedTuple):
    """The settings that decide which move is played. `AlphaZeroSettings` describes them."""

    temperature_plies: int
    detours: float
    random_moves: float
    greedy_seats: float
    decided: float

    @classmethod
    def of(cls, settings: AlphaZeroSettings) -> "Exploration":
        return cls(*(kind(getattr(settings, name)) for name, kind in cls.__annotations__.items()))


T = TypeVar("T", Games, Moves)


def part_of(arrays: T, slots: slice) -> T:
    """Return views of some slots."""
    return type(arrays)._make(array[slots] for array in arrays)


def new_moves(simulator: Simulator, games: int, plies: int) -> Moves:
    """Return an uninitialised record."""
    shape = games, plies
    return Moves(
        before=simulator.empty_rows(games * plies).reshape(*shape, -1),
        after=simulator.empty_rows(games * plies).reshape(*shape, -1),
        lengths=np.empty(shape, np.int64),
        counts=np.empty(shape, np.int32),
        probabilities=np.empty((*shape, simulator.actions), np.float32),
        values=np.empty((*shape, simulator.seats + 1), np.float32),
        use_search_value=np.empty(shape, np.bool_),
        done=np.empty(shape, np.bool_),
    )


@kernel
def _below(seeds: Row, slot: int, bound: int) -> int:
    seeds[slot] = next_random(seeds[slot])
    return random_below(seeds[slot], bound)


@kernel
def _happens(seeds: Row, slot: int, probability: float) -> bool:
    return _below(seeds, slot, _STEPS) < probability * _STEPS


@kernel
def _sampled(seeds: Row, slot: int, weights: NDArray[np.float32], power: float) -> int:
    """Return an index of `weights`, drawn with a probability in proportion to `weight ** power`."""
    total = 0.0
    chosen = 0
    for index in range(len(weights)):
        weight = float(weights[index]) ** power
        total += weight
        if weight > 0 and _happens(seeds, slot, weight / total):
            chosen = index
    return chosen


@kernel
def _sort(actions: Ints) -> None:
    """Sort in place by insertion, since most games list their actions in order already."""
    for end in range(1, len(actions)):
        action = actions[end]
        while end and actions[end - 1] > action:
            actions[end] = actions[end - 1]
            end -= 1
        actions[end] = action


@allocating_kernel
def play_moves(
    rules: Rules, how: Exploration, games: Games, openings: Openings, moves: Moves, result: SearchResult, at: Ints
) -> None:
    """Play and record one move in each of some games, and start a new game in place of each one that ends.

    Args:
        rules: The game's rules.
        how: The settings of exploration.
        games: The games in flight, which are updated in place.
        openings: The beginnings of new games.
        moves: The record to write to.
        result: The search's result for each of the games. Where `greedy` is to move, it holds that player's action and
            the network's policy.
        at: The slot of the first of the games, and the ply of the iteration.
    """
    actions = np.empty(rules.actions, np.int64)
    seats = rules.players
    seeds = games.seeds
    ply = at[1]
    for index in range(len(result.actions)):
        slot = at[0] + index
        row = games.positions[slot]
        is_greedy = games.greedy[slot, int64(row[MOVER])]
        legal = actions[: rules.legal(rules.params, row, actions)]
        _sort(legal)
        policy = moves.probabilities[slot, ply, : len(legal)]
        for number in range(len(legal)):
            policy[number] = result.policies[index, legal[number]]

        action = chosen = result.actions[index]
        if is_greedy:
            # An agent that meets only the real `greedy` learns its habits, and fails against anyone else.
            if not _happens(seeds, slot, how.greedy_seats):
                action = legal[_sampled(seeds, slot, policy, 1.0)]
            policy[:] = 0  # Zeros add nothing to the loss.
        elif games.lengths[slot] < how.temperature_plies:
            action = chosen = legal[_sampled(seeds, slot, policy, 1.0)]
        if _happens(seeds, slot, how.random_moves):
            action = legal[_below(seeds, slot, len(legal))]
        elif not is_greedy and _happens(seeds, slot, how.detours):
            action = legal[_sampled(seeds, slot, policy, 1 / _DETOUR_TEMPERATURE)]

        is_decided = False
        for seat in range(seats):
            # What `greedy` gets from a position does not show what the agent would get in its seat.
            moves.values[slot, ply, seat] = np.nan if games.greedy[slot, seat] else result.values[index, seat]
            is_decided = is_decided or result.values[index, seat] > how.decided
        moves.values[slot, ply, seats] = result.margins[index]
        resigns = is_decided and how.decided < 1 and _happens(seeds, slot, _RESIGN_CHANCE)

        copy_row(row, moves.before[slot, ply])
        seeds[slot] = next_random(seeds[slot])
        imagine_chance(row, seeds[slot])
        rules.apply(rules.params, row, action)
        make_public(row)
        copy_row(row, moves.after[slot, ply])
        games.lengths[slot] += 1
        moves.lengths[slot, ply] = games.lengths[slot]
        moves.counts[slot, ply] = len(legal)
        moves.use_search_value[slot, ply] = resigns or (not is_greedy and (result.proven[index] or action != chosen))
        moves.done[slot, ply] = resigns or bool(row[RESULT])

        if moves.done[slot, ply]:
            opening = _below(seeds, slot, len(openings.positions))
            copy_row(openings.positions[opening], row)
            games.lengths[slot] = 0
            for seat in range(seats):
                games.greedy[slot, seat] = openings.greedy[opening, seat]
