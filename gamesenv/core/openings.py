"""Random openings, which keep deterministic players from repeating one game.

`play_opening` is the one source of them in compiled games: the environments, the arena and the agents differ
only in where its random numbers come from.
"""

from typing import Any

import numpy as np

from gamesenv.core import batch
from gamesenv.core.bits import Bits, int64, next_random
from gamesenv.core.game import Game, State
from gamesenv.core.jit import inline, kernel, routine
from gamesenv.core.move_log import MoveLog, append_ply, logged_moves
from gamesenv.core.rows import MOVER, RESULT, Floats, Ints, Mask, Row, Rows, copy_row
from gamesenv.core.rules import Rules

MAX_PLIES = 10_000
_SAMPLE_GAMES = 200
_SAMPLE_GAMES_IN_PYTHON = 40


def random_action(state: State, rng: np.random.Generator) -> int:
    actions = state.legal_actions()
    return actions[int(rng.random() * len(actions))]


@inline
def drawn_action(legal: Any, params: Row, row: Row, draw: float, actions: Ints, marks: Mask) -> int:
    """What `random_action` gives when `rng.random()` is `draw`. `actions` and `marks` are scratch, one an action."""
    count = legal(params, row, actions)
    rank = int64(draw * count)
    # Most games list their actions in rising order, and then this is the answer.
    lower = 0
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
        rank -= marks[Bits(action)]
        action += 1
    return action


@kernel
def play_opening(
    legal: Any,
    apply: Any,
    params: Row,
    players: int,
    row: Row,
    draws: Floats,
    log: MoveLog,
    scratch: tuple[Ints, Mask, Row],
) -> int:
    """Play a random move in `row` for each of `draws`, but stop before one that would end the game.

    Returns the number of plies played, which are also written into `log` as far as it has room.
    """
    actions, marks, after = scratch
    for ply in range(len(draws)):
        action = drawn_action(legal, params, row, draws[ply], actions, marks)
        copy_row(row, after)
        apply(params, after, action)
        if after[RESULT]:
            return ply
        append_ply(log, ply, action, int64(row[MOVER]), players)
        copy_row(after, row)
    return len(draws)


@routine
def _new_scratch(rules: Rules, words: int) -> tuple[Ints, Mask, Row]:
    return np.empty(rules.actions, np.int64), np.empty(rules.actions, np.int8), np.empty(words, np.uint64)


@routine
def _play_one(rules: Rules, row: Row, draws: Floats, log: MoveLog) -> int:
    scratch = _new_scratch(rules, len(row))
    return play_opening(rules.legal, rules.apply, rules.params, rules.players, row, draws, log, scratch)


def _opening_in_python(state: State, plies: int, rng: np.random.Generator) -> State:
    for _ in range(plies):
        after = state.play(random_action(state, rng))
        if after.done:
            break
        state = after
    return state


def random_opening(state: State, plies: int, rng: np.random.Generator) -> State:
    """The state after so many random moves, or fewer where the next would end the game."""
    if plies == 0:
        return state
    game = state.game
    if not game.compiled:
        return _opening_in_python(state, plies, rng)
    row = state.row
    log = np.empty(plies, np.uint16)
    rng_before = rng.bit_generator.state
    played = _play_one(game.rules, row, rng.random(plies), log)
    if played < plies:  # Take from the generator only the numbers that were used.
        rng.bit_generator.state = rng_before
        rng.random(played + 1)
    return State(game, row, state.history + logged_moves(game, log[:played]))


@routine
def play_openings(rules: Rules, rows: Rows, plies: Ints, seeds: Row, logs: MoveLog) -> Ints:
    """An opening in each row, in place, from a seed of its own. Returns the plies played in each.

    Each seed is advanced past the numbers that were used. `logs` has a row, possibly empty, for each game.
    """
    scratch = _new_scratch(rules, rows.shape[1])
    played = np.zeros(len(rows), np.int64)
    draws = np.empty(MAX_PLIES)
    for index in range(len(rows)):
        wanted = min(plies[index], MAX_PLIES)
        random = seeds[index]
        for ply in range(wanted):
            random = next_random(random)
            draws[ply] = (random >> Bits(32)) * 2.0**-32
        played[index] = play_opening(
            rules.legal, rules.apply, rules.params, rules.players, rows[index], draws[:wanted], logs[index], scratch
        )
        for _ in range(min(played[index] + 1, wanted)):
            seeds[index] = next_random(seeds[index])
    return played


def typical_length(game: Game) -> float:
    """The mean number of plies in a fixed sample of random games."""
    if not game.compiled:
        rng = np.random.default_rng(0)
        last_live = [random_opening(game.new(rng), MAX_PLIES, rng) for _ in range(_SAMPLE_GAMES_IN_PYTHON)]
        return 1 + sum(len(state.history) for state in last_live) / len(last_live)
    rows = game.stack([game.public.new(seed) for seed in range(_SAMPLE_GAMES)])
    return batch.play_out_rows(game.rules, rows, np.arange(_SAMPLE_GAMES, dtype=np.uint64)) / _SAMPLE_GAMES
