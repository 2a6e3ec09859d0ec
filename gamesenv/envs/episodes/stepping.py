"""The kernels that step a batch of games: the agents' actions, the opponents' replies, resets, observations and masks.

Every environment runs its episodes through this code. Each game has its own random stream. A game pauses at the turn of
an opponent that runs in Python, and continues in a later call that supplies the reply.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from gamesenv.core.jit import allocating_kernel, inline, kernel
from gamesenv.core.jit.bits import Bits, int64
from gamesenv.core.jit.structs import fields_of
from gamesenv.core.simulator.kernel_table import Rules
from gamesenv.core.simulator.move_log import append_ply
from gamesenv.core.simulator.row_loops import copy_start, draw_start, drawn_action, fill_samples, try_opening_move
from gamesenv.core.simulator.rows import (
    MOVER,
    RESULT,
    Ints,
    Mask,
    Observation,
    Row,
    Rows,
    copy_row,
    forfeit,
    make_public,
    payoff,
)
from gamesenv.core.simulator.streams import next_float, next_index, next_word
from gamesenv.envs.episodes.arrays import (
    ALPHABETA,
    ANY_SEAT,
    ATTEMPTS,
    CHOSEN,
    DISABLED,
    ENDED,
    EVERY_SEAT,
    GO_ON,
    ILLEGAL,
    IN_PYTHON,
    NEW,
    NO_REPLY,
    OPENING,
    OPPONENT,
    OVER,
    PHASE,
    PLAYED,
    PLIES,
    RANDOM,
    READY,
    REFUSED,
    REPLY,
    RESET,
    SAME_STEP,
    SEAT,
    SEATED,
    START,
    STARTED,
    STEPPING,
    STEPS,
    STUCK,
    TERMINATED,
    TRUNCATED,
    WAITING,
    Games,
    Outputs,
    PlainOutputs,
    Setup,
    StatusTable,
)
from gamesenv.envs.episodes.bound import Bound, Choose, One, Searches


class _Context(NamedTuple):
    """The fields of `Rules` and `Searches`, unpacked for kernels without reference counting, and scratch arrays."""

    rules: Rules
    params: Row
    players: int
    legal: Callable[[Row, Row, Ints], int]
    apply: Callable[[Row, Row, int], None]
    observe: Callable[[Row, Row, int, Observation], None]
    has_mask: bool
    mask: Callable[[Row, Row, Mask], None]
    alphabeta: Choose
    mcts: Choose
    stop: Ints
    actions: Ints
    marks: Mask
    spare: Rows
    seed: Row
    secrets: int
    start_bounds: Ints


@inline
def _play(context: _Context, games: Games, index: int, action: int) -> None:
    row = games.rows[index]
    plies = int64(games.status[index, PLIES])
    games.status[index, PLIES] = append_ply(games.log[index], plies, action, int64(row[MOVER]), context.players)
    context.apply(context.params, row, action)


@kernel
def _search(context: _Context, row: Row, stream: Row, kind: int, effort: int) -> int:
    """Return the action of an alpha-beta or MCTS opponent, or NO_REPLY if the search was stopped."""
    copy_row(row, context.spare[0])
    make_public(context.spare[0])
    context.seed[0] = next_word(stream)
    if kind == ALPHABETA:
        context.alphabeta(context.rules, context.spare, context.seed, effort, context.actions, context.stop)
    else:
        context.mcts(context.rules, context.spare, context.seed, effort, context.actions, context.stop)
    return NO_REPLY if context.stop[0] else int64(context.actions[0])


@inline
def _play_opponents(context: _Context, setup: Setup, games: Games, index: int) -> bool:
    """Play the opponents' moves up to the agent's turn or the end of the game.

    Returns:
        False if the game must wait for a reply or for a longer move log, and otherwise True.
    """
    row = games.rows[index]
    status = games.status[index]
    while not row[RESULT]:
        if status[PLIES] == games.log.shape[1]:
            return False
        if setup.seat == EVERY_SEAT or int64(row[MOVER]) == status[SEAT]:
            break
        member = status[SEATED + int64(row[MOVER])]
        kind = setup.members[member, 0]
        if kind == RANDOM:
            draw = next_float(games.streams[index])
            action = drawn_action(context.legal, context.params, row, draw, context.actions, context.marks)
        elif kind == IN_PYTHON:
            action = int64(status[REPLY])
            status[REPLY] = NO_REPLY
        else:
            action = _search(context, row, games.streams[index], kind, setup.members[member, 1])
        if action == NO_REPLY:
            return False
        _play(context, games, index, action)
    return True


@kernel
def _play_random_opening(context: _Context, setup: Setup, games: Games, index: int) -> None:
    stream = games.streams[index]
    row = games.rows[index]
    log = games.log[index]
    scratch = (context.actions, context.marks, context.spare[0])
    for ply in range(next_index(stream, setup.opening_plies + 1)):
        draw = next_float(stream)
        if not try_opening_move(
            context.legal, context.apply, context.params, context.players, row, draw, log, ply, scratch
        ):
            return
        games.status[index, PLIES] += 1


@kernel
def _start_game(context: _Context, setup: Setup, games: Games, index: int) -> None:
    """Assign the seats, and set up the start position with its random opening."""
    status = games.status[index]
    stream = games.streams[index]
    row = games.rows[index]
    if setup.chosen:
        copy_row(setup.starts[index], row)
    status[ATTEMPTS] += 1
    status[STEPS] = 0
    status[PLIES] = 0
    status[REPLY] = NO_REPLY
    status[CHOSEN] = setup.chosen
    if setup.seat != ANY_SEAT:
        status[SEAT] = setup.seat
    elif setup.chosen:
        status[SEAT] = int64(row[MOVER])
    else:
        status[SEAT] = next_index(stream, context.players)
    first_member = setup.opponents[status[OPPONENT], 0]
    members = setup.opponents[status[OPPONENT], 1]
    for seat in range(context.players):
        drawn = next_index(stream, members) if members and seat != status[SEAT] else 0
        status[SEATED + seat] = first_member + drawn
    if setup.chosen:
        return
    status[START] = draw_start(setup.starts, context.secrets, stream)
    copy_start(setup.starts, context.start_bounds, status[START], row)
    if setup.opening_plies:
        _play_random_opening(context, setup, games, index)


@inline
def _observe(context: _Context, row: Row, seat: int, observation: Observation, mask: Mask) -> None:
    context.observe(context.params, row, seat, observation)
    if context.has_mask and not row[RESULT]:
        context.mask(context.params, row, mask)
        return
    for action in range(len(mask)):
        mask[action] = 0
    if not row[RESULT]:
        for slot in range(context.legal(context.params, row, context.actions)):
            mask[Bits(context.actions[slot])] = 1


@inline
def _end_step(context: _Context, setup: Setup, games: Games, out: Outputs, index: int) -> int:
    """Count a completed step, end the episode if it is over, and return the game's next phase."""
    status = games.status[index]
    status[STEPS] += 1
    if not games.rows[index, RESULT] and status[STEPS] < setup.max_steps:
        return READY
    return _end_episode(context, setup, games, out, index)


@kernel
def _end_episode(context: _Context, setup: Setup, games: Games, out: Outputs, index: int) -> int:
    """Write an episode's flags and rewards, and return the game's next phase."""
    row = games.rows[index]
    status = games.status[index]
    out.flags[TERMINATED, index] = bool(row[RESULT])
    out.flags[TRUNCATED, index] = status[STEPS] >= setup.max_steps
    out.rewards[index] = payoff(row, status[SEAT], context.players)
    for seat in range(out.returns.shape[1]):
        out.returns[index, seat] = payoff(row, seat, context.players)
    if setup.mode != SAME_STEP:
        return OVER
    copy_row(row, out.final_rows[index])
    out.final_rows[index, len(row)] = row[MOVER] if setup.seat == EVERY_SEAT else Bits(status[SEAT])
    return NEW


@kernel
def _step_games(
    context: _Context, setup: Setup, games: Games, out: Outputs, actions: Ints, first: int, last: int
) -> int:
    """Step the games in `range(first, last)`, and return how many of them are left waiting."""
    waiting = 0
    for index in range(Bits(first), Bits(last)):
        row = games.rows[index]
        status = games.status[index]
        phase = status[PHASE]
        if phase <= OVER and not len(actions):  # An earlier call has finished this game's step.
            continue

        # Play the agent's action.
        if phase == READY and games.masks[index, Bits(actions[index])]:
            _play(context, games, index, actions[index])
            goes_on = not row[RESULT] and status[STEPS] + 1 < setup.max_steps and status[PLIES] < games.log.shape[1]
            if setup.seat == EVERY_SEAT and goes_on:
                # This fast path covers most self-play steps, where nobody replies and the game continues.
                status[STEPS] += 1
                status[SEAT] = row[MOVER]
                out.seats[index] = row[MOVER]
                _observe(context, row, int64(row[MOVER]), out.observations[index], games.masks[index])
                continue
            phase = STEPPING
        elif phase == READY:
            forfeit(row, context.players)
            out.flags[ILLEGAL, index] = True
            phase = STEPPING
        elif phase == OVER:
            phase = NEW

        # Play replies and do resets until the agent is to move.
        while phase > OVER and phase != STUCK:
            if phase == NEW:
                _start_game(context, setup, games, index)
                out.flags[STARTED, index] = True
                phase = OPENING
            if not _play_opponents(context, setup, games, index):
                break
            if phase == STEPPING:
                phase = _end_step(context, setup, games, out, index)
                status[ATTEMPTS] = 0
            elif not row[RESULT]:
                phase = READY
            else:  # The game ended before the agent's first turn.
                phase = NEW if status[ATTEMPTS] < setup.attempts else STUCK
        status[PHASE] = phase
        if phase > OVER:
            waiting += 1
            continue

        if setup.seat == EVERY_SEAT:
            status[SEAT] = row[MOVER]
        out.seats[index] = status[SEAT]
        _observe(context, row, int64(status[SEAT]), out.observations[index], games.masks[index])
    return waiting


@kernel
def first_refused(status: StatusTable, masks: Mask, actions: Ints, mode: int, strict: bool) -> int:
    """Return the index of the first game whose action must be rejected, or -1 if there is none.

    An action is rejected if it is out of range, if it is illegal and `strict` is set, or if its game is over and
    automatic resets are disabled.
    """
    any_out_of_range = False
    for index in range(len(actions)):
        any_out_of_range |= bool(Bits(actions[index]) >= Bits(masks.shape[1]))
    if not (any_out_of_range or strict or mode == DISABLED):
        return -1
    for index in range(len(actions)):
        if status[index, PHASE] == OVER:
            if mode == DISABLED:
                return index
        elif not 0 <= actions[index] < masks.shape[1] or (strict and not masks[index, actions[index]]):
            return index
    return -1


@allocating_kernel
def sample(bound: Bound, seed: int, actions: Ints) -> None:
    """Write a random legal action for each game into `actions`."""
    rules = bound.context.rules
    fill_samples(rules.sample, rules.params, bound.games.rows, Bits(seed), actions)


@allocating_kernel
def bind(rules: Rules, searches: Searches, setup: Setup, games: Games, stop: Ints, scratch: Any) -> Bound:
    """Pack a batch into a `Bound` struct. `scratch` is a tuple of the last six fields of `_Context`."""
    actions, marks, spare, seed, secrets, start_bounds = scratch
    context = _Context(
        rules,
        rules.params,
        rules.players,
        rules.legal,
        rules.apply,
        rules.observe,
        rules.has_mask,
        rules.mask,
        searches.alphabeta,
        searches.mcts,
        stop,
        actions,
        marks,
        spare,
        seed,
        secrets,
        start_bounds,
    )
    return Bound(context, setup, games)


@allocating_kernel
def advance(bound: Bound, outputs: PlainOutputs, actions: Ints, first: int, last: int) -> int:
    """Step the games in `range(first, last)`, and write their results into `outputs`.

    If `actions` is empty, only the games that are waiting or marked `NEW` continue. A call that covers all games checks
    the actions before it plays any.

    Returns:
        The number of games that are still waiting, or `-1 - index` if the action of game `index` was rejected.
    """
    return _advance(bound, outputs, actions, first, last)


@inline
def _advance(bound: Bound, outputs: PlainOutputs, actions: Ints, first: int, last: int) -> int:
    context, setup, games = fields_of(bound)
    if last - first == len(actions):
        refused = first_refused(games.status, games.masks, actions, setup.mode, setup.strict)
        if refused >= 0:
            return -1 - refused
    return _step_games(context, setup, games, Outputs(*outputs), actions, first, last)


@allocating_kernel
def keep_for_one(bound: Any, out: Outputs, actions: Ints) -> Any:
    """Pack the arguments of `advance_one` into a `One` struct, which is built once and reused for every step."""
    return One(bound.context, bound.setup, bound.games, out, actions)


@allocating_kernel
def advance_one(one: Any, action: int) -> int:
    """Step a batch of one game. `action` is an action number, `GO_ON` to resume after waiting, or `RESET`.

    Returns:
        `PLAYED` if the agent is to move again, and otherwise `ENDED`, `WAITING` or `REFUSED`.
    """
    return _advance_one(one, action)


@kernel
def _advance_one(one: Any, action: int) -> int:
    context, setup, games, out, actions = fields_of(one)
    status = games.status[0]
    if action == RESET:
        status[PHASE] = NEW
        status[ATTEMPTS] = 0
    elif action != GO_ON and (status[PHASE] != READY or (setup.strict and not games.masks[0, action])):
        return REFUSED
    if action != GO_ON:
        out.flags[:] = False
    actions[0] = action
    if _step_games(context, setup, games, out, actions[: int64(action >= 0)], 0, 1):
        return WAITING
    return ENDED if status[PHASE] == OVER else PLAYED
