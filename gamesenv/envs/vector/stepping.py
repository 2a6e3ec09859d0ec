"""One step of many games: the agents' actions, the opponents' replies, resets, observations and masks.

Each game draws from its own stream, in the order that `GameEnv` does. A game stops at the turn of
an opponent that is not built in, and goes on in a later call that brings the reply.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesenv.envs.vector.searches import Choose, Searches
from gamesenv.envs.vector.streams import pick, raw
from gamesenv.games.bits import Bits, int64
from gamesenv.games.jit import inline, kernel, routine
from gamesenv.games.rows import (
    MOVER,
    RESULT,
    SECRET,
    Floats,
    Ints,
    Mask,
    Observation,
    Row,
    Rows,
    copy_row,
    lost_by,
    payoff,
)
from gamesenv.games.rules import Rules

PHASE, SEAT, STEPS, PLIES, START, CHOSEN, ATTEMPTS, OPPONENT, REPLY, SEATED = range(10)
"""A game's line in the book. SEATED is the first of an entry for each seat: a member of the line-up."""
READY, OVER, NEW, STUCK, STEPPING, OPENING = range(6)
"""Phases. In the last two the game waits for a REPLY."""
RANDOM, ALPHABETA, MCTS, OUTSIDE = range(4)
NEXT_STEP, SAME_STEP, DISABLED = range(3)
ANY_SEAT, EVERY_SEAT, NO_REPLY = -1, -2, -1
TERMINATED, TRUNCATED, ILLEGAL = range(3)

Flags = NDArray[np.bool_]
Book = NDArray[np.int32]


class Games(NamedTuple):
    """All that changes, with a row for each game."""

    rows: Rows
    book: Book
    streams: Rows
    masks: Mask
    log: NDArray[np.uint16]
    """The plies so far, each as `action * players + mover`."""


class Setup(NamedTuple):
    starts: Rows
    """One for each secret that can be drawn."""
    chosen: bool
    """Whether the caller chose them: then there is no opening, and a random seat is the mover's."""
    opponents: Ints
    """For each: its first member, and how many to draw from, or 0 if it is that one."""
    members: Ints
    """For each: its kind, and its depth or simulations."""
    seat: int
    opening_plies: int
    mode: int
    max_steps: int
    strict: bool
    attempts: int


class Outputs(NamedTuple):
    observations: Observation
    flags: Flags
    """Shape (3, games), zeroed."""
    seats: Ints
    rewards: Floats
    """Zeroed, as is the next."""
    returns: Floats
    """Shape (games, seats), in self-play."""
    final_rows: Rows
    """For a game that ended and was reset in one step: its last row, and then the seat."""


class _Tools(NamedTuple):
    """`Rules` and `Searches` taken apart, for kernels that count no references; and scratch."""

    rules: Rules
    params: Row
    players: int
    secrets: int
    legal: Callable[[Row, Row, Ints], int]
    apply: Callable[[Row, Row, int], None]
    observe: Callable[[Row, Row, int, Observation], None]
    has_mask: bool
    mask: Callable[[Row, Row, Mask], None]
    alphabeta: Choose
    mcts: Choose
    actions: Ints
    marks: Mask
    spare: Rows
    seed: Row
    stop: Ints


@inline
def _note(games: Games, index: int, entry: int) -> None:
    if games.book[index, PLIES] < games.log.shape[1]:
        games.log[index, Bits(games.book[index, PLIES])] = entry
        games.book[index, PLIES] += 1


@inline
def _play(tools: _Tools, games: Games, index: int, action: int) -> None:
    _note(games, index, action * tools.players + int64(games.rows[index, MOVER]))
    tools.apply(tools.params, games.rows[index], action)


@inline
def _at_random(tools: _Tools, row: Row, stream: Row) -> int:
    """By its rank among the legal actions, in whatever order the game lists them."""
    actions, marks, count = tools.actions, tools.marks, tools.legal(tools.params, row, tools.actions)
    rank, lower = pick(stream, count), 0
    for slot in range(count):
        lower += actions[slot] < actions[rank]
    if lower == rank:
        return int64(actions[rank])
    for action in range(len(marks)):
        marks[action] = 0
    for slot in range(count):
        marks[Bits(actions[slot])] = 1
    action = 0
    while rank >= marks[Bits(action)]:
        rank, action = rank - marks[Bits(action)], action + 1
    return action


@kernel
def _search(tools: _Tools, row: Row, stream: Row, kind: int, effort: int) -> int:
    copy_row(row, tools.spare[0])
    tools.spare[0, SECRET], tools.seed[0] = row[SECRET] != 0, raw(stream)
    if kind == ALPHABETA:
        tools.alphabeta(tools.rules, tools.spare, tools.seed, effort, tools.actions, tools.stop)
    else:
        tools.mcts(tools.rules, tools.spare, tools.seed, effort, tools.actions, tools.stop)
    return NO_REPLY if tools.stop[0] else int64(tools.actions[0])


@inline
def _reply(tools: _Tools, setup: Setup, games: Games, index: int) -> bool:
    """Play up to the agent's turn or the end. False if the game has to wait."""
    row, line = games.rows[index], games.book[index]
    while setup.seat != EVERY_SEAT and not row[RESULT] and int64(row[MOVER]) != line[SEAT]:
        member = line[SEATED + int64(row[MOVER])]
        if setup.members[member, 0] == RANDOM:
            action = _at_random(tools, row, games.streams[index])
        elif setup.members[member, 0] == OUTSIDE:
            action, line[REPLY] = int64(line[REPLY]), NO_REPLY
        else:
            action = _search(tools, row, games.streams[index], setup.members[member, 0], setup.members[member, 1])
        if action == NO_REPLY:
            return False
        _play(tools, games, index, action)
    return True


@inline
def _draw_start(tools: _Tools, setup: Setup, stream: Row) -> int:
    return pick(stream, len(setup.starts)) if tools.secrets > 1 else 0


@kernel
def _deal(tools: _Tools, setup: Setup, games: Games, index: int) -> None:
    """Seat the players, and set up the start with its random opening."""
    row, line, stream = games.rows[index], games.book[index], games.streams[index]
    if setup.chosen and not line[ATTEMPTS]:
        line[START] = _draw_start(tools, setup, stream)
    line[SEAT], line[STEPS], line[PLIES], line[REPLY], line[CHOSEN] = setup.seat, 0, 0, NO_REPLY, setup.chosen
    if setup.seat == ANY_SEAT:
        line[SEAT] = int64(setup.starts[line[START], MOVER]) if setup.chosen else pick(stream, tools.players)
    first, count = setup.opponents[line[OPPONENT], 0], setup.opponents[line[OPPONENT], 1]
    for seat in range(tools.players):
        line[SEATED + seat] = first + pick(stream, count) if count and seat != line[SEAT] else first
    if not setup.chosen:
        line[START] = _draw_start(tools, setup, stream)
    copy_row(setup.starts[line[START]], row)
    for _ in range(pick(stream, setup.opening_plies + 1) if setup.opening_plies and not setup.chosen else 0):
        action, after = _at_random(tools, row, stream), tools.spare[0]
        copy_row(row, after)
        tools.apply(tools.params, after, action)
        if after[RESULT]:
            break
        _note(games, index, action * tools.players + int64(row[MOVER]))
        copy_row(after, row)
    line[ATTEMPTS] += 1


@inline
def _show(tools: _Tools, row: Row, seat: int, observation: Observation, mask: Mask) -> None:
    tools.observe(tools.params, row, seat, observation)
    if tools.has_mask and not row[RESULT]:
        tools.mask(tools.params, row, mask)
        return
    for action in range(len(mask)):
        mask[action] = 0
    if not row[RESULT]:
        for slot in range(tools.legal(tools.params, row, tools.actions)):
            mask[Bits(tools.actions[slot])] = 1


@inline
def _settle(tools: _Tools, setup: Setup, games: Games, out: Outputs, index: int) -> int:
    """Count a step that is complete, and return the game's next phase."""
    row, line = games.rows[index], games.book[index]
    line[STEPS] += 1
    return READY if not row[RESULT] and line[STEPS] < setup.max_steps else _pay(tools, setup, games, out, index)


@kernel
def _pay(tools: _Tools, setup: Setup, games: Games, out: Outputs, index: int) -> int:
    row, line = games.rows[index], games.book[index]
    out.flags[TERMINATED, index], out.flags[TRUNCATED, index] = row[RESULT] != 0, line[STEPS] >= setup.max_steps
    out.rewards[index] = payoff(row[RESULT], line[SEAT], tools.players)
    for seat in range(out.returns.shape[1]):
        out.returns[index, seat] = payoff(row[RESULT], seat, tools.players)
    if setup.mode != SAME_STEP:
        return OVER
    copy_row(row, out.final_rows[index])
    out.final_rows[index, len(row)] = row[MOVER] if setup.seat == EVERY_SEAT else Bits(line[SEAT])
    return NEW


@kernel
def _run(tools: _Tools, setup: Setup, games: Games, out: Outputs, actions: Ints, first: int, last: int) -> int:
    unfinished = 0
    for index in range(Bits(first), Bits(last)):
        row, line = games.rows[index], games.book[index]
        phase = line[PHASE]
        if phase <= OVER and not len(actions):
            continue
        if phase == READY and games.masks[index, Bits(actions[index])]:
            _play(tools, games, index, actions[index])
            if setup.seat == EVERY_SEAT and not row[RESULT] and line[STEPS] + 1 < setup.max_steps:
                # Nearly every step of self-play: nobody replies and nothing ends.
                line[STEPS], line[SEAT], out.seats[index] = line[STEPS] + 1, row[MOVER], row[MOVER]
                _show(tools, row, int64(row[MOVER]), out.observations[index], games.masks[index])
                continue
        elif phase == READY:
            row[RESULT], out.flags[ILLEGAL, index] = lost_by(line[SEAT], tools.players), True
        phase = STEPPING if phase == READY else NEW if phase == OVER else phase
        while phase > OVER and phase != STUCK:
            if phase == NEW:
                _deal(tools, setup, games, index)
                phase = OPENING
            if not _reply(tools, setup, games, index):
                break
            if phase == STEPPING:
                phase, line[ATTEMPTS] = _settle(tools, setup, games, out, index), 0
            else:
                phase = READY if not row[RESULT] else NEW if line[ATTEMPTS] < setup.attempts else STUCK
        line[PHASE] = phase
        if phase > OVER:
            unfinished += 1
            continue
        if setup.seat == EVERY_SEAT:
            line[SEAT] = row[MOVER]
        out.seats[index] = line[SEAT]
        _show(tools, row, int64(line[SEAT]), out.observations[index], games.masks[index])
    return unfinished


@kernel
def first_refused(book: Book, masks: Mask, actions: Ints, mode: int, strict: bool) -> int:
    """The first game that cannot take its action, or -1."""
    doubtful = strict or mode == DISABLED
    for index in range(len(actions)):
        doubtful |= bool(Bits(actions[index]) >= Bits(masks.shape[1]))
    for index in range(len(actions) * doubtful):
        if book[index, PHASE] == OVER:
            if mode == DISABLED:
                return index
        elif not 0 <= actions[index] < masks.shape[1] or (strict and not masks[index, actions[index]]):
            return index
    return -1


@routine
def advance(rules: Rules, searches: Searches, flat: Any, actions: Ints, first: int, last: int, stop: Ints) -> int:
    """Step games `first` to `last`, or with no actions, go on with those that wait. Returns how many still do.

    `flat` is `(*setup, *games, *outputs)`: Numba takes far longer to recognise a named tuple than a plain one.
    """
    setup, games, out = Setup(*flat[:10]), Games(*flat[10:15]), Outputs(*flat[15:])
    tools = _Tools(
        rules,
        rules.params,
        rules.players,
        rules.secrets,
        rules.legal,
        rules.apply,
        rules.observe,
        rules.has_mask,
        rules.mask,
        searches.alphabeta,
        searches.mcts,
        np.empty(rules.actions, np.int64),
        np.empty(rules.actions, np.int8),
        np.empty((1, games.rows.shape[1]), np.uint64),
        np.empty(1, np.uint64),
        stop,
    )
    return _run(tools, setup, games, out, actions, first, last)
