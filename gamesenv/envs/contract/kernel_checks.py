"""Checks of a game's kernels, notation and symmetries."""

import numpy as np

from gamesenv.core.game import Game, State
from gamesenv.core.game.trials import checked_symmetries
from gamesenv.core.jit.interpreter import interpreted
from gamesenv.core.simulator.chance import MAX_OUTCOMES, outcome_for
from gamesenv.core.simulator.rows import RESULT, SCORED, SECRET
from gamesenv.envs.contract.support import expect, random_records, random_states, where

_MARGIN = 4096
"""The number of guard elements after an array, so that a kernel that overruns it is caught and does no harm."""
_DRAWS_PER_ACTION = 30


def _check_observe(game: Game, state: State, seat: int) -> None:
    padded = np.full(game.observation_size + _MARGIN, np.nan, np.float32)
    observation = padded[:-_MARGIN]
    game.calls.observe(game.params, state.row, seat, observation)
    expect(np.isnan(padded[-_MARGIN:]).all(), "observe writes past the observation's end.")
    in_range = (observation >= 0) & (observation <= 1)
    expect(in_range.all(), f"observe must set every entry, from 0 to 1; {in_range.argmin()} is not {where(state)}.")


def _checked_legal_actions(game: Game, state: State) -> list[int]:
    padded = np.full(game.num_actions + _MARGIN, -1)
    count = game.calls.legal(game.params, state.row, padded[:-_MARGIN])
    listed: list[int] = padded[:count].tolist()
    expect(listed, f"no action is legal {where(state)}. End the game there, or add a pass.")
    distinct_and_known = len(set(listed) & set(range(game.num_actions))) == len(listed)
    expect(distinct_and_known, f"legal lists {listed} {where(state)}.")
    return listed


def _check_mask(game: Game, state: State, legal_actions: list[int]) -> None:
    if game.calls.mask:
        padded = np.full(game.num_actions + _MARGIN, 2, np.int8)
        game.calls.mask(game.params, state.row, padded[:-_MARGIN])
        agrees = np.flatnonzero(padded[:-_MARGIN]).tolist() == sorted(legal_actions)
        expect(agrees and (padded[-_MARGIN:] == 2).all(), f"mask and legal disagree {where(state)}.")


def _check_apply(game: Game, state: State, action: int) -> None:
    padded = np.concatenate([state.row, np.zeros(_MARGIN, np.uint64)])
    game.calls.apply(game.params, padded[:-_MARGIN], action)
    expect(not padded[-_MARGIN:].any(), "apply writes past the row's end: make start_row longer.")


def kernels_stay_within_their_arrays(game: Game) -> None:
    for state in random_states(game):
        expect(state.mover < game.num_players, f"the mover is seat {state.mover} {where(state)}.")
        for seat in range(game.num_players):
            _check_observe(game, state, seat)
        if not state.done:
            legal_actions = _checked_legal_actions(game, state)
            _check_mask(game, state, legal_actions)
            for action in legal_actions:
                _check_apply(game, state, action)


def the_start_is_live(game: Game) -> None:
    expect(not game.new(0).done, "the start is a finished game.")


def results_are_well_formed(game: Game) -> None:
    for state in random_states(game):
        result = int(state.row[RESULT])
        well_formed = result in (0, SCORED) or (result & 1 and result < 2 ** (game.num_players + 1) - 1)
        expect(well_formed, f"RESULT is {result} {where(state)}; set it to DRAWN, won_by or lost_by.")
        in_range = all(-1 <= value <= 1 for value in state.returns)
        expect(in_range, f"the returns are {state.returns} {where(state)}; each must be from -1 to 1.")


def the_odds_are_those_that_apply_draws_from(game: Game) -> None:
    rng = np.random.default_rng(0)
    for state in random_states(game, games=5) if game.has_dice else ():
        for action in state.legal_actions():
            odds = state.odds(action)
            is_valid = 0 < len(odds) <= game.most_outcomes and min(odds) > 0 and abs(sum(odds) - 1) < 1e-6
            expect(is_valid, f"odds gives {odds} {where(state)}; up to most_outcomes, above 0, must sum to 1.")
            outcomes = [after for _, after in state.chances(action)]
            for word in rng.integers(MAX_OUTCOMES + 1, 2**64, _DRAWS_PER_ACTION, np.uint64):
                row = state.row
                row[SECRET] = word
                game.calls.apply(game.params, row, action)
                agrees = game.state_at(row) == outcomes[interpreted(outcome_for)(odds, word)]
                expect(agrees, f"apply and odds disagree about action {action} {where(state)}.")


def sample_draws_every_legal_action_and_no_other(game: Game) -> None:
    for state in random_states(game, games=3):
        if not state.done:
            rows = np.tile(state.row, (_DRAWS_PER_ACTION * len(state.legal_actions()), 1))
            drawn = sorted(set(game.simulator.random_actions(rows, 0).tolist()))
            expect(drawn == state.legal_actions(), f"it draws {drawn} {where(state)}.")


def the_heuristic_lies_between_a_loss_and_a_win(game: Game) -> None:
    for state in random_states(game):
        if game.kernels.heuristic and not state.done:
            values = [game.kernels.heuristic(game.params, state.row, seat) for seat in range(game.num_players)]
            expect(all(-1 < value < 1 for value in values), f"it gives {values} {where(state)}.")


def records_and_positions_read_back(game: Game) -> None:
    for state, record in random_records(game, games=3):
        again = game.replay(record, seed=0)
        expect(again.history == state.history, f"the record reads as {again.history} {where(state)}.")
        if type(game).parse_row is not Game.parse_row and not state.done:
            expect(
                game.position(state.text()).public() == state.public(), f"{state.text()!r} reads as another position."
            )


def symmetries_commute_with_play(game: Game) -> None:
    checked_symmetries(game.public)


KERNEL_CHECKS = [
    kernels_stay_within_their_arrays,
    results_are_well_formed,
    the_odds_are_those_that_apply_draws_from,
    sample_draws_every_legal_action_and_no_other,
    the_heuristic_lies_between_a_loss_and_a_win,
]
"""The checks that apply only to a game with kernels."""
CHECKS = [
    the_start_is_live,
    records_and_positions_read_back,
    symmetries_commute_with_play,
]
"""The checks that apply to every game."""
