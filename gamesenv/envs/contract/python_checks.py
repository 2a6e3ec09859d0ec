"""Checks of rules that are written in Python."""

import copy
from typing import Any

import numpy as np

from gamesenv.core.errors import short_repr
from gamesenv.core.game import Game
from gamesenv.core.game.random_games import random_plies
from gamesenv.core.python_games.compiled_game import CompiledGame
from gamesenv.core.python_games.interpreted_game import InterpretedGame
from gamesenv.envs.contract.support import expect, random_states, where


def the_rules_run(game: Game) -> None:
    for state in random_states(game, games=3):
        state.observation()


def positions_are_hashable(game: Game) -> None:
    for state in random_states(game, games=3):
        hash(state)


def every_action_has_outcomes_that_keep_the_rules(game: Game) -> None:
    """Play every legal action, so that `InterpretedGame` validates the rules' answers and names any broken rule."""
    for state in random_states(game):
        for action in state.legal_actions():
            for _, after in state.chances(action):
                after.legal_actions()


def the_rules_give_the_same_answer_twice(game: Game) -> None:
    if game.hides_chance:
        return
    state: Any
    for state in random_states(game, games=5):
        before = copy.deepcopy(state.position)
        for action in state.legal_actions():
            same = state.chances(action) == state.chances(action)
            expect(same, f"action {action} does not {where(state)}. State chance in outcomes, and give positions ==.")
        is_unchanged = isinstance(before, np.ndarray) or state.position == before  # A method gets a copy of an array.
        expect(is_unchanged, f"playing changes the position {where(state)}.")


def observations_keep_their_bounds(game: Game) -> None:
    low, high = game.observation_bounds
    for state in random_states(game):
        for seat in range(game.num_players):
            observation = state.observation(seat)
            in_range = (observation >= low) & (observation <= high)
            expect(in_range.all(), f"entry {in_range.argmin()} is not from {low:g} to {high:g} {where(state)}.")


def the_heuristic_lies_between_a_loss_and_a_win(game: Any) -> None:
    state: Any
    for state in random_states(game, games=5):
        if not state.done:
            values = [game.definition.heuristic(state.position, seat) for seat in range(game.num_players)]
            expect(all(-1 <= value <= 1 for value in values), f"it gives {values} {where(state)}.")


def _facts(state: Any) -> dict[str, Any]:
    """Return all that the rules say about a state, by the method that says it."""
    game = state.game
    seats = range(game.num_players)
    return {
        "play or outcomes": state.position.tolist(),
        "returns": (state.done, np.round(state.returns, 9).tolist()),
        "mover": state.mover,
        "legal_actions": state.legal_actions(),
        "observe": [state.observation(seat).tolist() for seat in seats],
    }


def the_compiled_rules_agree_with_plain_python(game: Game) -> None:
    """Compare the two ways of running the rules. They differ if, for example, NumPy overflows where Numba does not."""
    if not isinstance(game, CompiledGame):
        return
    plain = InterpretedGame(game.family, game.name, game.defaults, game.options)
    rng = np.random.default_rng(0)
    for seed in range(10):
        twin = plain.new(seed)
        for _, step, state in random_plies(game.new(seed), rng):
            twin = step.play(twin)
            for (method, compiled), in_python in zip(_facts(state).items(), _facts(twin).values(), strict=True):
                agrees = np.allclose(compiled, in_python, atol=1e-6) if method == "observe" else compiled == in_python
                expect(
                    agrees,
                    f"{method} gives {short_repr(compiled)} when compiled, but {short_repr(in_python)} in Python, "
                    f"{where(state)}. Arithmetic on {game.layout.dtype} may overflow in Python: use int(...) first.",
                )


CHECKS = [
    the_rules_run,
    positions_are_hashable,
    every_action_has_outcomes_that_keep_the_rules,
    the_rules_give_the_same_answer_twice,
    observations_keep_their_bounds,
    the_compiled_rules_agree_with_plain_python,
    the_heuristic_lies_between_a_loss_and_a_win,
]
